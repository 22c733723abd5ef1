"""GeoTIFF output, window by window."""

from pathlib import Path

import numpy as np
import rasterio
import xarray as xr
from rasterio.transform import Affine
from rasterio.windows import Window

from ..core.threads import count_threads
from ..errors import KrigingError
from ..geography.dataset import axis_names, grid_of

BLOCK = 256
WINDOW = 8 * BLOCK


def write_geotiff(surface: xr.Dataset, path: Path) -> None:
    x, y = axis_names(surface)
    dx, dy = grid_of(surface).steps
    surface = surface.isel({x: np.s_[:: 1 if dx > 0 else -1], y: np.s_[:: 1 if dy < 0 else -1]})
    grid = grid_of(surface)
    names = [name for name, layer in surface.items() if layer.ndim]
    if not names or any(set(surface[name].dims) != {x, y} for name in names):
        raise KrigingError(
            f"A GeoTIFF needs variables on ({y}, {x}), and these are on "
            f"{ {name: surface[name].dims for name in names} }. Select or split them first."
        )
    rows, columns = grid.shape
    left, dx, _, top, _, dy = grid.geotransform
    transform = Affine(abs(dx), 0, min(left, left + dx), 0, -abs(dy), max(top, top + dy))
    with (
        rasterio.Env(GDAL_CACHEMAX=64),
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
        for row in range(0, rows, WINDOW):
            for column in range(0, columns, WINDOW):
                part = surface.isel(
                    {y: np.s_[row : row + WINDOW], x: np.s_[column : column + WINDOW]}
                )
                for band, name in enumerate(names, 1):
                    values = np.asarray(part[name].transpose(y, x), dtype=float)
                    raster.write(values, band, window=Window(column, row, *values.shape[::-1]))
