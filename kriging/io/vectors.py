"""The layers of GIS files, and GeoParquet."""

import re
import warnings
from collections import Counter
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio

from ..errors import KrigingError
from ..geography.locations import has_geometry
from ..geography.provenance import KEY, Provenance


def layers_in(source: str) -> dict[str, str]:
    """Each one's kind of geometry. Plain tables count only where there is nothing else."""
    layers = {str(name): kind or "" for name, kind in pyogrio.list_layers(source)}
    return {name: kind for name, kind in layers.items() if kind} or layers


def fields_in(source: str, layer: str) -> list[str]:
    return list(pyogrio.read_info(source, layer=layer)["fields"])


def _checked_geojson(
    table: pd.DataFrame, path: Path, complaints: list[str]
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
            f"{' '.join(complaints[:1])}"
        )
    if table.crs and table.crs.is_geographic and len(table) and np.nanmedian(sizes) > 360:
        note = "The coordinates are out of range for degrees, and were taken as planar."
        return table.set_crs(None, allow_override=True), [note]
    return table, []


def read_layer(source: str, layer: str, encoding: str | None) -> pd.DataFrame:
    with warnings.catch_warnings(action="always", record=True) as heard:
        table, notes = pyogrio.read_dataframe(source, layer=layer, encoding=encoding), list[str]()
    if has_geometry(table) and source.lower().endswith("json"):
        table, notes = _checked_geojson(table, Path(source), [str(own.message) for own in heard])
    table.attrs[KEY] = Provenance(rows=np.arange(1, len(table) + 1), notes=tuple(notes))
    return table


def read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    if not path.is_file():
        raise KrigingError("it is a folder. Name one of its files")
    spatial = b"geo" in (parquet.read_schema(path).metadata or {})
    return (gpd.read_parquet if spatial else pd.read_parquet)(path)
