"""Reads a table of samples, targets or polygons from a file of any kind."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd
import pyarrow as pa
from shapely.errors import ShapelyError

from ..core.memory import available_bytes
from ..errors import KrigingError, listing, suggestion
from ..tables.columns import names_for
from ..tables.coordinate_names import pairs_among
from ..tables.geometries import with_shapes, without_undefined_crs
from ..tables.provenance import KEY, provenance_of
from ..tables.read_options import ReadOptions
from ..tables.sheets import table_of
from .archives import data_sets_in, preferred, unpacked
from .delimited import decoded, table_of_text
from .gdal_paths import literal_path
from .paths import is_path, split_layer, stamp_of

TEXT = {".csv", ".tsv", ".tab", ".txt", ".dat", ".xyz", ".gslib", ".eas", ".out", ".prn", ""}
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_GROWTH = 12  # memory for each byte of text

POLYGONS = object()  # in place of a column's name: what is wanted of a layer


def _chosen(
    names: Iterable[str], what: str, given: str | None, suits: Callable[[str], bool]
) -> tuple[str, list[str]]:
    """The layer or sheet that was named, or the only one that suits; and a note on that."""
    names = list(names)
    if given is not None:
        alike = [own for own in names if own.lower() == str(given).lower()]
        if not alike:
            raise KrigingError(
                f"it has no {what} {given!r}, only {listing(names, 30)}.{suggestion(given, names)}"
            )
        return given if given in alike else alike[0], []
    if len(names) < 2:
        if not names:
            raise KrigingError(f"it holds no {what} of a kind that can be read")
        return names[0], []
    if len(suited := list(filter(suits, names))) != 1:
        raise KrigingError(
            f"it has several {what}s, {listing(suited or names, 30)}. Name one, as in "
            f"layer={(suited or names)[0]!r}, or after the file's name and a colon"
        )
    return suited[0], [f"Read the {what} {suited[0]!r}."]


def _has(table: pd.DataFrame, wanted: Any) -> bool:
    return not isinstance(wanted, str) or bool(names_for(table, wanted))


def _from_text(stream: Any, read_options: ReadOptions) -> pd.DataFrame:
    most, pieces = available_bytes() // _GROWTH, []
    with stream:
        while piece := stream.read(1 << 26):
            pieces.append(piece)
            if sum(map(len, pieces)) > most:
                raise KrigingError(
                    f"it has over {most / 1e9:.2g} GB of text, too much for the memory. Save the "
                    "columns that are needed as GeoParquet"
                )
    return table_of_text(decoded(b"".join(pieces), read_options.encoding), read_options)


def _from_workbook(
    path: Path, read_options: ReadOptions, wanted: Any
) -> tuple[pd.DataFrame, list[str]]:
    from .workbooks import Workbook

    book, tables, faults = Workbook(path), {}, []
    for name in book.names if read_options.layer is None else ():
        try:
            if (sheet := book.sheet(name)).cells.size:
                tables[name] = table_of(sheet, read_options)
        except KrigingError:
            faults.append(name)
    suited = [name for name, table in tables.items() if len(table) and _has(table, wanted)]
    placed = [name for name in suited if pairs_among(tables[name].columns)]
    choices = placed or suited or list(faults or tables)
    name, notes = _chosen(book.names, "sheet", read_options.layer, choices.__contains__)
    return tables[name] if name in tables else table_of(book.sheet(name), read_options), notes


def _from_layers(
    source: str, read_options: ReadOptions, wanted: Any
) -> tuple[pd.DataFrame, list[str]]:
    from .vectors import fields_in, layers_in, read_layer

    layers = layers_in(source)

    def suits(name: str) -> bool:
        shape = "Polygon" if wanted is POLYGONS else "Point" if wanted else ""
        if source.lower().endswith(".gpx") and len(read_layer(source, name, None)) == 0:
            return False
        shaped = shape in layers[name] or layers[name].startswith("Unknown")
        return shaped and _has(pd.DataFrame(columns=fields_in(source, name)), wanted)

    foldered = source.lower().endswith((".kml", ".kmz")) and read_options.layer is None
    if foldered and len(folders := list(filter(suits, layers))) > 1:
        tables = [read_layer(source, name, read_options.encoding) for name in folders]
        return pd.concat(tables, ignore_index=True), [f"Read the folders {listing(folders)}."]
    name, notes = _chosen(layers, "layer", read_options.layer, suits)
    return read_layer(source, name, read_options.encoding), notes


def _from_zip(path: Path, read_options: ReadOptions, wanted: Any) -> tuple[pd.DataFrame, list[str]]:
    with zipfile.ZipFile(path) as archive:
        everything = data_sets_in(archive)
        names = preferred(everything)
        files = list(map(PurePosixPath, names))
        shapefiles = {(file.parent, file.suffix.lower()) for file in files}
        if read_options.layer in everything:
            name = read_options.layer
            read_options = replace(read_options, layer=None)
        elif files and shapefiles == {(files[0].parent, ".shp")}:
            with unpacked(archive, names) as folder:  # GDAL takes them for the layers of a folder
                return _read(_inside(folder, files[0].parent), read_options, wanted)
        elif len(names) == 1:
            name = names[0]
        else:
            name, _ = _chosen(names, "file", read_options.layer, bool)
            read_options = replace(read_options, layer=None)
        with unpacked(archive, [name]) as folder:
            return _read(_inside(folder, PurePosixPath(name)), read_options, wanted)


def _inside(folder: Path, member: PurePosixPath) -> Path:
    """Where zipfile puts a member: it drops whatever would lead out of the folder."""
    return folder.joinpath(*(part for part in member.parts if part.strip("/") not in ("", "..")))


def _read(path: Path, read_options: ReadOptions, wanted: Any) -> tuple[pd.DataFrame, list[str]]:
    packed = path.suffix.lower() in (".gz", ".bz2", ".zst")
    suffix = (path.with_suffix("") if packed else path).suffix.lower()
    # MapInfo's .tab has a .map beside it.
    if (
        suffix in TEXT
        and path.is_file()
        and not (
            suffix == ".tab" and any(path.with_suffix(end).exists() for end in (".map", ".MAP"))
        )
    ):
        return _from_text(pa.input_stream(os.fspath(path), compression="detect"), read_options), []
    if suffix in WORKBOOKS:
        return _from_workbook(path, read_options, wanted)
    if suffix in (".parquet", ".geoparquet"):
        from .vectors import read_parquet

        return read_parquet(path), []
    if suffix == ".zip":
        return _from_zip(path, read_options, wanted)
    with literal_path(path) as source:
        return _from_layers(source, read_options, wanted)


def read_table(data: Any, read_options: ReadOptions | None = None, wanted: Any = None) -> Any:
    """The table in a file; anything but a path passes through. Among several layers or sheets,
    it is the one that has the `wanted` column, or POLYGONS; values in place of a name ask nothing.
    """
    if not is_path(data):
        return without_undefined_crs(data)
    path, layer = split_layer(data)
    read_options = read_options or ReadOptions()
    wanted = wanted if isinstance(wanted, str) or wanted is POLYGONS else None
    try:
        table, notes = _read(path, replace(read_options, layer=layer or read_options.layer), wanted)
        known = provenance_of(table)
        table = without_undefined_crs(with_shapes(table))
    except (
        OSError,
        ValueError,
        RuntimeError,
        EOFError,
        zlib.error,
        zipfile.BadZipFile,
        ShapelyError,
        pa.ArrowException,
    ) as error:
        cause = str(error).strip().rstrip(".")
        raise KrigingError(
            f"Cannot read {str(data)!r}: {cause}{'.' * (cause[-1:] != '?')}"
        ) from None
    table.attrs = {KEY: replace(known, stamp=stamp_of(path), notes=(*notes, *known.notes))}
    return table


def read(
    path: str | os.PathLike[str],
    *,
    layer: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """The table in a file, as `fit` reads it. It is a GeoDataFrame if the file has geometries.

    Parameters
    ----------
    layer
        The layer or sheet, where there are several. `"file.gpkg:name"` says the same.
    decimal
        "." or ",", for a column in which every entry, such as 1,234, has two readings.
    encoding
        Of text that is not in UTF-8, UTF-16 or Windows-1252.
    """
    if not is_path(path):
        raise KrigingError(f"read takes a file's path, not a {type(path).__name__}.")
    return read_table(path, ReadOptions.of(None, None, decimal, layer, encoding))
