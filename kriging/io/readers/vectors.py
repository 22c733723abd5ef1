"""The layers of GIS files, and GeoParquet."""

import re
from collections import Counter
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio

from ...errors import KrigingError, captured_warnings
from ...tables.geometries import has_geometry
from ...tables.provenance import KEY, Provenance
from .shapefiles import require_whole_shapefile, stray_text_in_shapefile
from .stray_text import stray_text_in_database, with_stray_text

_GEOJSON = ".json", ".geojson", ".geojsonl", ".geojsons"
_EXACT = 2.0**53  # a float holds every whole number below this
_MISREAD = re.compile(r"parsed incompletely|[Ii]nteger overflow")
_MOST_WARNINGS = 3  # in the notes; GDAL may make one for each feature


def layers_in(source: str) -> dict[str, str]:
    """Each layer's kind of geometry. Plain tables count only where there is nothing else."""
    layers = {str(name): kind or "" for name, kind in pyogrio.list_layers(source)}
    return {name: kind for name, kind in layers.items() if kind} or layers


def fields_in(source: str, layer: str) -> list[str]:
    """The names of a layer's columns, without reading its features."""
    return list(pyogrio.read_info(source, layer=layer)["fields"])


def _checked_geojson(
    table: pd.DataFrame, path: Path, gdal_warnings: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """GDAL passes over what it cannot read, and declares degrees wherever no CRS is named."""
    if path.is_file():
        keys = Counter(re.findall(rb'"(geometry|properties|crs)"\s*:', path.read_bytes()))
        features = min(keys[b"geometry"], keys[b"properties"] - keys[b"crs"])
        if features > len(table):
            raise KrigingError(
                f"only {len(table):,} of its {features:,} features are valid GeoJSON. Each needs "
                '"type": "Feature", spelt just so'
            )
    sizes = np.abs(table.bounds.to_numpy()[:, :2]).max(axis=1, initial=0)
    if len(table) and np.isnan(sizes).all():
        raise KrigingError(
            f"none of its geometries is valid GeoJSON, which has numbers for coordinates. "
            f"{' '.join(gdal_warnings[:1])}"
        )
    if table.crs and table.crs.is_geographic and len(table) and np.nanmedian(sizes) > 360:
        note = "The coordinates are out of range for degrees, and were taken as planar."
        return table.set_crs(None, allow_override=True), [note]
    return table, []


def _shapefile_of(source: str, layer: str) -> Path | None:
    """The file of a layer that is a shapefile or a .dbf, by itself or in a folder."""
    path = Path(source)
    if path.is_dir():
        parts = (path / f"{layer}{suffix}" for suffix in (".shp", ".SHP", ".dbf", ".DBF"))
        return next(filter(Path.is_file, parts), None)
    return path if path.suffix.lower() in (".shp", ".shx", ".dbf") else None


def _restore_whole_numbers(table: pd.DataFrame, source: str, **options: str | None) -> None:
    """pyogrio makes floats of whole numbers that have a gap, which rounds 64-bit ids."""
    names = [
        name
        for name, cells in table.items()
        if cells.dtype.kind == "f"
        and (cells.hasnans or cells.abs().max() >= _EXACT)
        and (cells.dropna().round() == cells.dropna()).all()
    ]
    if not names:
        return
    info = pyogrio.read_info(source, **options)
    for name, dtype in zip(info["fields"], info["dtypes"], strict=True):
        if name not in names or not dtype.startswith(("int", "bool")):
            continue
        if table[name].abs().max() >= _EXACT:
            _, exact = pyogrio.read_arrow(source, columns=[name], read_geometry=False, **options)
            table[name] = pd.Int64Dtype().__from_arrow__(exact[name])
        else:
            table[name] = table[name].astype("boolean" if dtype == "bool" else "Int64")


def read_layer(source: str, layer: str, encoding: str | None) -> pd.DataFrame:
    """One layer of a file that GDAL reads, with GDAL's warnings among its notes.

    `source` is a path from `literal_path`. A file from which GDAL misreads numbers is refused.
    """
    options = {"layer": layer, "encoding": encoding}
    shapefile = _shapefile_of(source, layer)
    if shapefile:
        require_whole_shapefile(shapefile)
    stray = None
    # GDAL's warnings are RuntimeWarnings. pyogrio's own say nothing that matters to a map.
    with captured_warnings(), captured_warnings(RuntimeWarning) as gdal_warnings:
        table = pyogrio.read_dataframe(source, **options)
        if shapefile:
            stray = stray_text_in_shapefile(shapefile, table.columns)
            options["ADJUST_TYPE"] = "YES"  # or else a field of 19 digits counts as real
        elif source.lower().endswith((".gpkg", ".sqlite")):
            stray = stray_text_in_database(source, layer)
        _restore_whole_numbers(table, source, **options)
    misread = list(filter(_MISREAD.search, gdal_warnings))
    if stray is None and misread:
        raise KrigingError(
            f"a numeric field holds an entry that is no such number ({misread[0].rstrip('.')}). "
            "Correct it, or save the table as CSV"
        )
    for name, entries in (stray or {}).items():
        table[name] = with_stray_text(table[name], entries)

    notes: list[str] = []
    if has_geometry(table) and source.lower().endswith(_GEOJSON):
        table, notes = _checked_geojson(table, Path(source), gdal_warnings)
    others = [text for text in dict.fromkeys(gdal_warnings) if not _MISREAD.search(text)]
    notes += [f"On reading the file: {text.rstrip('.')}." for text in others[:_MOST_WARNINGS]]
    table.attrs[KEY] = Provenance(rows=np.arange(1, len(table) + 1), notes=tuple(notes))
    return table


def read_parquet(path: Path) -> pd.DataFrame:
    """A GeoParquet or plain Parquet file. Whole numbers stay whole where they have gaps."""
    from pyarrow import parquet, types

    if not path.is_file():
        raise KrigingError("it is a folder. Name one of its files")
    with path.open("rb") as file:  # the libraries would look for a URL in a path
        schema = parquet.read_schema(file)
        has_shapes = b"geo" in (schema.metadata or {})
        table = gpd.read_parquet(file) if has_shapes else pd.read_parquet(file)
        for field in schema:
            cells = table.get(field.name)
            if types.is_integer(field.type) and cells is not None and cells.dtype.kind == "f":
                exact = parquet.read_table(file, columns=[field.name])[field.name]
                nullable = pd.UInt64Dtype() if field.type == "uint64" else pd.Int64Dtype()
                table[field.name] = nullable.__from_arrow__(exact)
    return table
