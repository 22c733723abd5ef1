"""Zarr output, block by block."""

import warnings
from pathlib import Path

import numpy as np
import xarray as xr

from ..errors import KrigingError
from ..geography.dataset import MAPPING, axis_names, grid_of
from .blocks import SIDE, blocks, layer_names


def write_zarr(surface: xr.Dataset, path: Path) -> None:
    import zarr

    x, y = axis_names(surface)
    names, grid = layer_names(surface, y, x), grid_of(surface)
    if not all(isinstance(name, str) and "/" not in name for name in names):
        raise KrigingError(f"Zarr needs names without slashes, not {names}.")
    surface = surface.unify_chunks().transpose(y, x).copy()
    sides = {dim: min(max(surface.chunksizes.get(dim, [512])), SIDE) for dim in (y, x)}
    if MAPPING in surface.variables:  # the grid may have been sliced since it was made
        surface[MAPPING].attrs["GeoTransform"] = " ".join(map(repr, grid.geotransform))
    for name in names if grid.crs else ():
        surface[name].attrs["_CRS"] = {"wkt": grid.crs.to_wkt() if grid.crs else ""}  # for GDAL
    with warnings.catch_warnings(action="ignore"):
        # Format 2 is the one that every GDAL reads.
        surface.drop_encoding().chunk(sides).to_zarr(path, compute=False, zarr_format=2)
    group = zarr.open_group(path, mode="r+")
    for window, layers in blocks(surface, names, y, x):
        for name, values in zip(names, layers, strict=True):
            group[str(name)][window] = np.asarray(values)  # type: ignore[index]
