"""The layers of GIS files, and GeoParquet."""

import warnings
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


def read_layer(source: str, layer: str, encoding: str | None) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):  # of ids and measures, which play no part
        table = pyogrio.read_dataframe(source, layer=layer, encoding=encoding)
    notes = []
    # GeoJSON that names no CRS is declared to be in degrees, whatever it holds.
    if (
        (
            has_geometry(table)
            and source.lower().endswith("json")
            and table.crs
            and table.crs.is_geographic
        )
        and len(table)
        and np.nanmedian(np.abs(table.bounds.to_numpy()[:, :2]).max(axis=1)) > 360
    ):
        table = table.set_crs(None, allow_override=True)
        notes.append("The coordinates are out of range for degrees, and were taken as planar.")
    table.attrs[KEY] = Provenance(rows=np.arange(1, len(table) + 1), notes=tuple(notes))
    return table


def read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    if not path.is_file():
        raise KrigingError("it is a folder. Name one of its files")
    spatial = b"geo" in (parquet.read_schema(path).metadata or {})
    return (gpd.read_parquet if spatial else pd.read_parquet)(path)
