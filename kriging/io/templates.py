"""The cells and the CRS of a raster file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import KrigingError, captured_warnings
from ..geography.crs import parse_crs
from ..geography.dataset import grid_of
from ..geography.grid import Grid
from .array_files import is_array_file, layers_of, open_arrays
from .paths import split_layer


@contextmanager
def open_with_gdal(path: Path) -> Iterator[Any]:
    """A rasterio dataset. GDAL's errors, in reading it too, become a `KrigingError`."""
    import rasterio

    try:
        with captured_warnings(rasterio.errors.NotGeoreferencedWarning):
            raster = rasterio.open(path.absolute())  # a relative one may look like a URL
        with raster:
            yield raster
    except rasterio.RasterioIOError as error:
        raise KrigingError(
            f"Cannot read the raster {str(path)!r}: {error.__cause__ or error}"
        ) from None


def grid_from_gdal(raster: Any) -> Grid:
    """The grid of an open rasterio dataset. Refuses one that is rotated or has no place."""
    if raster.transform.is_identity:
        raise KrigingError(
            f"The raster {raster.name!r} is not georeferenced, or holds several grids. Export "
            "one grid from it as a GeoTIFF."
        )
    left, dx, shear_x, top, shear_y, dy = raster.transform.to_gdal()
    if shear_x or shear_y:
        raise KrigingError(f"The raster {raster.name!r} is rotated. Warp it to north up first.")
    x = left + (np.arange(raster.width) + 0.5) * dx
    y = top + (np.arange(raster.height) + 0.5) * dy
    return Grid(x, y, (dx, dy), parse_crs(raster.crs.to_wkt()) if raster.crs else None)


def read_grid(path: Any) -> Grid:
    """The grid of a raster file, or of one variable in it, as in "file.nc:variable"."""
    file, variable = split_layer(path)
    if is_array_file(file):
        dataset, name = open_arrays(file, variable)
        with dataset:
            return grid_of(layers_of(dataset, name))
    with open_with_gdal(file) as raster:
        return grid_from_gdal(raster)
