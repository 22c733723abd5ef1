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
from .gdal_paths import literal_path
from .paths import is_path, split_layer, stamp_of
from .readers.archives import data_sets_in, preferred, unpacked
from .readers.delimited import decoded, table_of_text

TEXT = {".csv", ".tsv", ".tab", ".txt", ".dat", ".xyz", ".gslib", ".eas", ".out", ".prn", ""}
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_COMPRESSED = {".gz", ".bz2", ".zst"}
_MEMORY_PER_BYTE = 12  # of text, at the peak of parsing it; an estimate
_PIECE_BYTES = 1 << 26  # of text that is read between two checks of the memory
_MOST_NAMES = 30  # of layers or sheets in a message

# What the libraries raise for a file that they cannot make sense of.
_READ_ERRORS = (
    OSError,
    ValueError,
    RuntimeError,
    EOFError,
    zlib.error,
    zipfile.BadZipFile,
    ShapelyError,
    pa.ArrowException,
)

POLYGONS = object()  # in place of a column's name: what is wanted of a layer

_TableAndNotes = tuple[pd.DataFrame, list[str]]


def _choose(
    names: Iterable[str], kind: str, given: str | None, suits: Callable[[str], bool]
) -> tuple[str, list[str]]:
    """The layer, sheet or file that was named, or the only one that suits; and a note on that."""
    names = list(names)
    if given is not None:
        alike = [name for name in names if name.lower() == str(given).lower()]
        if not alike:
            raise KrigingError(
                f"it has no {kind} {given!r}, only {listing(names, _MOST_NAMES)}."
                f"{suggestion(given, names)}"
            )
        if given in alike:
            return given, []
        return alike[0], []
    if not names:
        raise KrigingError(f"it holds no {kind} of a kind that can be read")
    if len(names) == 1:
        return names[0], []
    suited = list(filter(suits, names))
    if len(suited) != 1:
        choices = suited or names
        raise KrigingError(
            f"it has several {kind}s, {listing(choices, _MOST_NAMES)}. Name one, as in "
            f"layer={choices[0]!r}, or after the file's name and a colon"
        )
    return suited[0], [f"Read the {kind} {suited[0]!r}."]


def _has_column(table: pd.DataFrame, wanted: object) -> bool:
    return not isinstance(wanted, str) or bool(names_for(table, wanted))


def _from_text(path: Path, read_options: ReadOptions) -> pd.DataFrame:
    most_bytes = available_bytes() // _MEMORY_PER_BYTE
    pieces = []
    with pa.input_stream(os.fspath(path), compression="detect") as stream:
        while piece := stream.read(_PIECE_BYTES):
            pieces.append(piece)
            if sum(map(len, pieces)) > most_bytes:
                raise KrigingError(
                    f"it has over {most_bytes / 1e9:.2g} GB of text, too much for the memory. "
                    "Save the columns that are needed as GeoParquet"
                )
    return table_of_text(decoded(b"".join(pieces), read_options.encoding), read_options)


def _from_workbook(path: Path, read_options: ReadOptions, wanted: object) -> _TableAndNotes:
    from .readers.workbooks import Workbook

    book = Workbook(path)
    tables = {}
    unreadable = []
    if read_options.layer is None:
        for name in book.names:
            try:
                sheet = book.sheet(name)
                if sheet.cells.size:
                    tables[name] = table_of(sheet, read_options)
            except KrigingError:
                unreadable.append(name)
    suited = [name for name, table in tables.items() if len(table) and _has_column(table, wanted)]
    with_coordinates = [name for name in suited if pairs_among(tables[name].columns)]
    # If no sheet suits, one that could not be read is the likeliest, and its error says why.
    choices = with_coordinates or suited or unreadable or list(tables)
    name, notes = _choose(book.names, "sheet", read_options.layer, choices.__contains__)
    if name in tables:
        return tables[name], notes
    return table_of(book.sheet(name), read_options), notes


def _from_layers(source: str, read_options: ReadOptions, wanted: object) -> _TableAndNotes:
    from .readers.vectors import fields_in, layers_in, read_layer

    layers = layers_in(source)
    if wanted is POLYGONS:
        geometry = "Polygon"
    elif wanted:
        geometry = "Point"
    else:
        geometry = ""  # which is a part of every kind's name

    def suits(name: str) -> bool:
        if source.lower().endswith(".gpx") and len(read_layer(source, name, None)) == 0:
            return False
        if geometry not in layers[name] and not layers[name].startswith("Unknown"):
            return False
        return _has_column(pd.DataFrame(columns=fields_in(source, name)), wanted)

    # GDAL takes each folder of a KML file for a layer, though they are parts of one data set.
    if source.lower().endswith((".kml", ".kmz")) and read_options.layer is None:
        folders = list(filter(suits, layers))
        if len(folders) > 1:
            tables = [read_layer(source, name, read_options.encoding) for name in folders]
            return pd.concat(tables, ignore_index=True), [f"Read the folders {listing(folders)}."]
    name, notes = _choose(layers, "layer", read_options.layer, suits)
    return read_layer(source, name, read_options.encoding), notes


def _from_zip(path: Path, read_options: ReadOptions, wanted: object) -> _TableAndNotes:
    with zipfile.ZipFile(path) as archive:
        everything = data_sets_in(archive)
        names = preferred(everything)
        files = list(map(PurePosixPath, names))
        folders_and_suffixes = {(file.parent, file.suffix.lower()) for file in files}
        if read_options.layer in everything:
            name = read_options.layer
            read_options = replace(read_options, layer=None)
        elif files and folders_and_suffixes == {(files[0].parent, ".shp")}:
            with unpacked(archive, names) as folder:  # GDAL takes them for the layers of a folder
                return _read(_inside(folder, files[0].parent), read_options, wanted)
        elif len(names) == 1:
            name = names[0]
        else:
            name, _ = _choose(names, "file", read_options.layer, bool)
            read_options = replace(read_options, layer=None)
        with unpacked(archive, [name]) as folder:
            return _read(_inside(folder, PurePosixPath(name)), read_options, wanted)


def _inside(folder: Path, member: PurePosixPath) -> Path:
    """Where zipfile puts a member: it drops whatever would lead out of the folder."""
    return folder.joinpath(*(part for part in member.parts if part.strip("/") not in ("", "..")))


def _is_text(path: Path, suffix: str) -> bool:
    if suffix == ".tab" and any(path.with_suffix(end).exists() for end in (".map", ".MAP")):
        return False  # it is MapInfo's
    return suffix in TEXT and path.is_file()


def _read(path: Path, read_options: ReadOptions, wanted: object) -> _TableAndNotes:
    suffix = path.suffix.lower()
    if suffix in _COMPRESSED:
        suffix = path.with_suffix("").suffix.lower()
    if _is_text(path, suffix):
        return _from_text(path, read_options), []
    if suffix in WORKBOOKS:
        return _from_workbook(path, read_options, wanted)
    if suffix in (".parquet", ".geoparquet"):
        from .readers.vectors import read_parquet

        return read_parquet(path), []
    if suffix == ".zip":
        return _from_zip(path, read_options, wanted)
    with literal_path(path) as source:
        return _from_layers(source, read_options, wanted)


def read_table(data: Any, read_options: ReadOptions | None = None, wanted: object = None) -> Any:
    """The table in a file. Anything but a path passes through.

    Parameters
    ----------
    data
        A path, with or without a layer after a colon, or else the data themselves.
    read_options
        The user's options on how to read it.
    wanted
        What picks one of several layers or sheets: the name of a column that it must have, or
        `POLYGONS`. Anything else, such as the values in place of their name, asks nothing.
    """
    if not is_path(data):
        return without_undefined_crs(data)
    path, layer = split_layer(data)
    read_options = read_options or ReadOptions()
    if layer:
        read_options = replace(read_options, layer=layer)
    if not isinstance(wanted, str) and wanted is not POLYGONS:
        wanted = None
    try:
        table, notes = _read(path, read_options, wanted)
        provenance = provenance_of(table)
        table = without_undefined_crs(with_shapes(table))
    except _READ_ERRORS as error:
        cause = str(error).strip().rstrip(".")
        if not cause.endswith("?"):
            cause += "."
        raise KrigingError(f"Cannot read {str(data)!r}: {cause}") from None
    provenance = replace(provenance, stamp=stamp_of(path), notes=(*notes, *provenance.notes))
    table.attrs = {KEY: provenance}
    return table


def read(
    path: str | os.PathLike[str],
    *,
    layer: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Reads the table in a file, as `fit` reads it.

    Parameters
    ----------
    path
        A CSV or other delimited text file, a GeoEAS file, a workbook, a Parquet file, a vector
        file that GDAL reads, or a zip file that holds one of these.
    layer
        The layer or sheet, where there are several. `"file.gpkg:name"` says the same.
    decimal
        "." or ",", for a column in which every entry, such as 1,234, has two readings.
    encoding
        The encoding of text that is not in UTF-8, UTF-16 or Windows-1252, such as "cp1250".

    Returns
    -------
    pandas.DataFrame
        The table, without any title above it or totals below it. It is a GeoDataFrame if the file
        has geometries.

    Examples
    --------
    >>> import tempfile
    >>> import kriging as kg
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "wells.csv")
    ...     _ = path.write_text("x;y;depth\\n10;20;3,5\\n15;25;4,25\\n")
    ...     kg.read(path)
        x   y  depth
    0  10  20   3.50
    1  15  25   4.25
    """
    if not is_path(path):
        raise KrigingError(f"read takes a file's path, not a {type(path).__name__}.")
    return read_table(path, ReadOptions.of(decimal=decimal, layer=layer, encoding=encoding))
