"""The cells and the CRS of a raster file, for a map that is to be like it."""

import os

from ...geography.dataset import grid_of
from ...geography.grid import Grid
from ..paths import split_layer
from .array_files import is_array_file, layers_of, open_arrays
from .gdal_files import grid_from_gdal, open_with_gdal


def read_grid(path: str | os.PathLike[str]) -> Grid:
    """The grid of a raster file, or of one variable in it, as in "file.nc:variable"."""
    file, variable = split_layer(path)
    if is_array_file(file):
        dataset, name = open_arrays(file, variable)
        with dataset:
            return grid_of(layers_of(dataset, name))
    with open_with_gdal(file) as raster:
        return grid_from_gdal(raster)
