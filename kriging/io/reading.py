"""Reads tables, vector files and the geometry of rasters."""

import csv
import os
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio

from ..errors import KrigingError, listing
from ..geography.crs import parse_crs
from ..geography.grid import Grid

TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".dat"}


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def _existing(path: Any) -> Path:
    if not (found := Path(path).expanduser()).exists():
        raise KrigingError(f"There is no file {str(path)!r}.")
    return found


def _read_text(path: Path) -> pd.DataFrame:
    with path.open(encoding="utf-8-sig") as file:
        header = next((line for line in file if line.strip()), "")
    separator = max(",;\t|", key=header.count)
    frame = pd.read_csv(
        path,
        sep=separator if separator in header else r"\s+",
        encoding="utf-8-sig",
        index_col=False,
        skipinitialspace=True,
        low_memory=False,
    )
    return frame.rename(columns=str.strip)


def read_table(data: Any) -> Any:
    """The table in a file. Anything but a path passes through."""
    if not is_path(data):
        return data
    path = _existing(data)
    try:
        if path.suffix.lower() in TEXT_SUFFIXES:
            return _read_text(path)
        layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
        if len(layers) > 1:
            raise KrigingError(
                f"it has several layers, {listing(layers)}. Save the one to use by itself, or "
                "read it with geopandas.read_file(path, layer=...)"
            )
        return gpd.read_file(path, layer=layers[0] if layers else None)
    except UnicodeDecodeError:
        raise KrigingError(f"{str(data)!r} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (OSError, ValueError, RuntimeError, csv.Error) as error:
        raise KrigingError(
            f"Cannot read {str(data)!r}: {str(error).strip().rstrip('.')}."
        ) from None


def read_grid(path: Any) -> Grid:
    import rasterio

    try:
        with rasterio.open(_existing(path)) as raster:
            (left, dx, shear_x, top, shear_y, dy), crs = raster.get_transform(), raster.crs
            rows, columns = raster.shape
    except rasterio.RasterioIOError as error:
        raise KrigingError(f"Cannot read the raster {str(path)!r}: {error}") from None
    if shear_x or shear_y:
        raise KrigingError(f"The raster {str(path)!r} is rotated. Warp it to north up first.")
    x, y = left + (np.arange(columns) + 0.5) * dx, top + (np.arange(rows) + 0.5) * dy
    return Grid(x, y, (dx, dy), parse_crs(crs.to_wkt()) if crs else None)
