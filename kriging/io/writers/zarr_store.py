"""Zarr output, block by block."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ...errors import KrigingError, captured_warnings
from ...geography.cf import axis_names
from .blocks import SIDE, blocks, layer_names
from .cf_layout import cf_layout
from .stored_notes import notes_attribute

_CHUNK = 512  # cells on a side, for a grid that is in memory


def write_zarr(surface: xr.Dataset, path: Path) -> None:
    """Writes all the variables and dimensions in Zarr's format 2, which every GDAL reads."""
    import zarr
    from zarr.storage import LocalStore

    stored, grid = cf_layout(surface)
    if min(grid.shape) == 1:
        raise KrigingError(
            "A GIS cannot place a Zarr store of a single row or column. Write a .tif."
        )
    stored = stored.unify_chunks()
    x, y = axis_names(stored)
    names = layer_names(stored, y, x)
    if grid.crs:
        for name in names:
            stored[name].attrs["_CRS"] = {"wkt": grid.crs.to_wkt()}  # for GDAL
    chunks = dict.fromkeys(stored.dims, 1)
    for dim in y, x:
        chunks[dim] = min(max(stored.chunksizes.get(dim, [_CHUNK])), SIDE)
    # xarray writes all but the maps, which it leaves lazy. They follow a block at a time.
    skeleton = stored.copy()
    for name, variable in stored.variables.items():
        if name in names:
            skeleton[name] = variable.chunk({dim: chunks[dim] for dim in variable.dims})
        elif variable.chunks:
            skeleton[name] = variable.compute()
    store: Any = LocalStore(path)  # given as text, a path with "::" would be taken for a URL
    with captured_warnings():
        skeleton.to_zarr(store, compute=False, zarr_format=2)
    group = zarr.open_group(store, mode="r+")
    arrays: dict[Any, Any] = {name: group[str(name)] for name in names}
    for window, layers in blocks(stored):
        for name, values in layers.items():
            arrays[name][window] = np.asarray(values)
    notes = notes_attribute(surface)
    if notes:
        group.attrs.update(notes)
        with captured_warnings():
            zarr.consolidate_metadata(store, zarr_format=2)
