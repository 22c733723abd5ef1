"""The cells and the CRS of a raster file."""

import warnings
from typing import Any

import numpy as np
import xarray as xr

from ..errors import KrigingError
from ..geography.crs import parse_crs
from ..geography.dataset import grid_of
from ..geography.grid import Grid
from .paths import ZARR_MARKS, existing


def read_grid(path: Any) -> Grid:
    import rasterio

    if any((existing(path) / mark).exists() for mark in ZARR_MARKS):
        return grid_of(xr.open_zarr(existing(path), consolidated=False))
    if existing(path).suffix.lower() == ".nc":
        try:
            with xr.open_dataset(existing(path), engine="netcdf4") as surface:
                return grid_of(surface)
        except OSError as error:
            raise KrigingError(f"Cannot read the raster {str(path)!r}: {error}") from None
    quiet = warnings.catch_warnings(
        action="ignore", category=rasterio.errors.NotGeoreferencedWarning
    )
    try:
        with quiet, rasterio.open(existing(path)) as raster:
            transform, crs, (rows, columns) = raster.transform, raster.crs, raster.shape
    except rasterio.RasterioIOError as error:
        raise KrigingError(f"Cannot read the raster {str(path)!r}: {error}") from None
    if transform.is_identity:
        raise KrigingError(
            f"The raster {str(path)!r} is not georeferenced. For a file of several variables, "
            "open it with xarray and pass that."
        )
    left, dx, shear_x, top, shear_y, dy = transform.to_gdal()
    if shear_x or shear_y:
        raise KrigingError(f"The raster {str(path)!r} is rotated. Warp it to north up first.")
    x, y = left + (np.arange(columns) + 0.5) * dx, top + (np.arange(rows) + 0.5) * dy
    return Grid(x, y, (dx, dy), parse_crs(crs.to_wkt()) if crs else None)
