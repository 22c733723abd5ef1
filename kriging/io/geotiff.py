"""Cloud-optimised GeoTIFF and ESRI ASCII output, by way of a plain draft that is filled window
by window.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import disk_usage

import numpy as np
import rasterio
import xarray as xr
from rasterio import shutil
from rasterio._err import CPLE_BaseError
from rasterio.transform import Affine
from rasterio.windows import Window

from ..core.threads import count_threads
from ..errors import KrigingError
from ..geography.dataset import axis_names, grid_of
from .blocks import blocks, layer_names

BLOCK = 256
_NO_DATA = -9999.0


@contextmanager
def _gdal() -> Iterator[None]:
    try:
        with rasterio.Env(GDAL_CACHEMAX=128 << 20, GDAL_PAM_ENABLED=False):
            yield
    except (CPLE_BaseError, SystemError) as error:
        raise OSError(str(error)) from None


@contextmanager
def _drafted(surface: xr.Dataset, beside: Path) -> Iterator[rasterio.DatasetReader]:
    x, y = axis_names(surface)
    dx, dy = grid_of(surface).steps
    surface = surface.isel({x: np.s_[:: 1 if dx > 0 else -1], y: np.s_[:: 1 if dy < 0 else -1]})
    grid, names = grid_of(surface), layer_names(surface, y, x)
    (rows, columns), (left, dx, _, top, _, dy) = grid.shape, grid.geotransform
    cramped = 4 * 8 * rows * columns * len(names) > disk_usage(beside.parent).free
    path = beside.with_name(f"draft-{beside.suffix}.tif")
    with _gdal():
        with rasterio.open(
            path,
            "w",
            driver="GTiff",
            width=columns,
            height=rows,
            count=len(names),
            dtype="float64",
            nodata=np.nan,
            crs=grid.crs.to_wkt() if grid.crs else None,
            transform=Affine(abs(dx), 0, min(left, left + dx), 0, -abs(dy), max(top, top + dy)),
            tiled=True,
            blockxsize=BLOCK,
            blockysize=BLOCK,
            interleave="band",
            bigtiff="if_safer",
            **({"compress": "zstd", "zstd_level": 1, "predictor": 3} if cramped else {}),
            num_threads=count_threads(None),
        ) as raster:
            raster.descriptions = tuple(map(str, names))
            raster.update_tags(
                ns=None, **{str(key): str(item) for key, item in surface.attrs.items()}
            )
            for window, layers in blocks(surface, names, y, x):
                for band, values in enumerate(layers, 1):
                    raster.write(
                        np.asarray(values, float), band, window=Window.from_slices(*window)
                    )
        with rasterio.open(path) as raster:
            _require_whole(raster, path)
            yield raster
    path.unlink()


def _require_whole(raster: rasterio.DatasetReader, path: Path) -> None:
    """GDAL says nothing of a disk that fills up as a file is closed."""
    size, bands = path.stat().st_size, raster.indexes if raster.interleaving.name == "band" else [1]
    for band in bands:
        for (row, column), _ in raster.block_windows(band):
            start, length = (
                int(raster.get_tag_item(f"BLOCK_{part}_{column}_{row}", "TIFF", band) or 0)
                for part in ("OFFSET", "SIZE")
            )
            if not 0 < start < start + length <= size:
                raise OSError("it came out incomplete. Is the disk full?")


def write_geotiff(surface: xr.Dataset, path: Path) -> None:
    with _drafted(surface, path) as draft:
        shutil.copy(
            draft,
            path,
            driver="COG",
            compress="deflate",
            level=1,
            predictor="floating_point",
            blocksize=2 * BLOCK if max(draft.shape) > BLOCK else BLOCK,
            resampling="nearest",
            bigtiff="if_safer",
            num_threads=count_threads(None),
        )
        with rasterio.open(path) as written:
            _require_whole(written, path)


def write_ascii(surface: xr.Dataset, path: Path) -> None:
    """The first variable goes to `path`, and each other one beside it, with its name added."""
    width, height = np.abs(grid_of(surface).steps)
    if not np.isclose(width, height, rtol=1e-9, atol=0):
        raise KrigingError(
            f"ESRI ASCII needs square cells, not {width:g} × {height:g}. Write a .tif."
        )
    with _drafted(surface, path) as draft:
        for band, name in enumerate(draft.descriptions, 1):
            ending = "" if band == 1 else "_" + re.sub(r"[^\w.+-]+", "_", name)
            _write_band(draft, band, path.with_stem(path.stem + ending))


def _write_band(draft: rasterio.DatasetReader, band: int, path: Path) -> None:
    rows, columns = draft.shape
    strips = [Window(0, top, columns, min(BLOCK, rows - top)) for top in range(0, rows, BLOCK)]
    least = min(np.fmin.reduce(draft.read(band, window=own), None, initial=0) for own in strips)
    empty = _NO_DATA if least > _NO_DATA + 1 else 1 - 10 ** np.ceil(np.log10(-least) + 1)
    head = {
        "ncols": columns,
        "nrows": rows,
        "xllcorner": draft.bounds.left,
        "yllcorner": draft.bounds.bottom,
    }
    head |= {"cellsize": draft.res[0], "NODATA_value": empty}
    with path.open("x") as file:
        file.writelines(f"{key} {value:.17g}\n" for key, value in head.items())
        for strip in strips:
            np.savetxt(file, np.nan_to_num(draft.read(band, window=strip), nan=empty), "%#.10g")
    if draft.crs:
        path.with_suffix(".prj").write_text(draft.crs.to_wkt(version="WKT1_ESRI"))
