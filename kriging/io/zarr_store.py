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
    names, grid = [name for name in surface if surface[name].ndim], grid_of(surface)
    if not all(isinstance(name, str) and "/" not in name for name in names):
        raise KrigingError(f"Zarr needs names without slashes, not {names}.")
    surface = surface.unify_chunks().transpose(..., y, x).copy()
    sides = {dim: min(max(surface.chunksizes.get(dim, [512])), SIDE) for dim in (y, x)}
    if MAPPING in surface.variables:  # the grid may have been sliced since it was made
        surface[MAPPING].attrs["GeoTransform"] = " ".join(map(repr, grid.geotransform))
    for name in names if grid.crs else ():
        surface[name].attrs["_CRS"] = {"wkt": grid.crs.to_wkt() if grid.crs else ""}  # for GDAL
    outer = {dim: 1 for dim in surface.dims if dim not in (x, y)}
    with warnings.catch_warnings(action="ignore"):
        # Format 2 is the one that every GDAL reads.
        surface.drop_encoding().chunk(sides | outer).to_zarr(path, compute=False, zarr_format=2)
        labels = [
            name for name, own in surface.coords.items() if own.ndim and name not in surface.indexes
        ]
        if labels:
            surface[labels].drop_encoding().to_zarr(path, mode="r+", zarr_format=2)
    group = zarr.open_group(path, mode="r+")
    for picks in np.ndindex(*(surface.sizes[dim] for dim in outer)):
        level = dict(zip(outer, picks, strict=True))
        part = surface.isel(level)
        for window, layers in blocks(part, layer_names(part, y, x), y, x):
            for name, values in zip(names, layers, strict=True):
                place = (*(level[dim] for dim in surface[name].dims[:-2]), *window)
                group[str(name)][place] = np.asarray(values)  # type: ignore[index]
