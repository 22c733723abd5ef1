"""GeoTIFF output, window by window."""

from pathlib import Path

import numpy as np
import rasterio
import xarray as xr
from rasterio.transform import Affine
from rasterio.windows import Window

from ..core.threads import count_threads
from ..geography.dataset import axis_names, grid_of
from .blocks import blocks, layer_names

BLOCK = 256


def write_geotiff(surface: xr.Dataset, path: Path) -> None:
    x, y = axis_names(surface)
    dx, dy = grid_of(surface).steps
    surface = surface.isel({x: np.s_[:: 1 if dx > 0 else -1], y: np.s_[:: 1 if dy < 0 else -1]})
    grid = grid_of(surface)
    names = layer_names(surface, y, x)
    rows, columns = grid.shape
    left, dx, _, top, _, dy = grid.geotransform
    transform = Affine(abs(dx), 0, min(left, left + dx), 0, -abs(dy), max(top, top + dy))
    with (
        rasterio.Env(GDAL_CACHEMAX=128 << 20),
        rasterio.open(
            path,
            "w",
            driver="GTiff",
            width=columns,
            height=rows,
            count=len(names),
            dtype="float64",
            nodata=np.nan,
            crs=grid.crs.to_wkt() if grid.crs else None,
            transform=transform,
            tiled=True,
            blockxsize=BLOCK,
            blockysize=BLOCK,
            interleave="band",
            compress="deflate",
            zlevel=1,
            predictor=3,
            bigtiff="if_safer",
            num_threads=count_threads(None),
        ) as raster,
    ):
        raster.descriptions = tuple(map(str, names))
        raster.update_tags(ns=None, **{str(key): str(item) for key, item in surface.attrs.items()})
        for window, layers in blocks(surface, names, y, x):
            for band, values in enumerate(layers, 1):
                raster.write(np.asarray(values, float), band, window=Window.from_slices(*window))
