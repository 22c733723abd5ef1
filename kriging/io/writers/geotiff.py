"""Cloud-optimised GeoTIFF output, by way of a plain draft that is filled window by window."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import disk_usage
from typing import Any
from xml.etree import ElementTree

import numpy as np
import rasterio
import xarray as xr
from rasterio import shutil
from rasterio.enums import Resampling
from rasterio.transform import Affine
from rasterio.windows import Window

from ...core.threads import count_threads
from ...geography.grid import Grid
from .bands import Bands
from .read_back import crs_refusal, keeps_places
from .stored_notes import notes_attribute

BLOCK = 256  # cells on a side of a tile; the default of GDAL
_LEAST_BLOCK = 16  # TIFF's tiles are multiples of this

# A tile of a cloud-optimised GeoTIFF holds all the bands, and GDAL keeps several in memory for
# each thread. Tiles shrink to stay within this size: that of 8 bands in tiles of 512 cells.
_TILE_BYTES = 16 << 20

_CACHE_BYTES = 128 << 20  # by default GDAL takes 5% of the machine's memory
_CELL_BYTES = np.dtype("float64").itemsize

# The draft is compressed, which is slower, unless the disk has this many times its plain size
# free. A judgement: the finished file and its overviews need room beside it.
_ROOM_FOR_PLAIN_DRAFT = 4


@contextmanager
def _gdal() -> Iterator[None]:
    try:
        # A CRS that GeoTIFF's keys cannot express goes to an .aux.xml, where GDAL looks first.
        with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES, GDAL_PAM_ENABLED=True):
            yield
    except Exception as error:
        # rasterio passes some of GDAL's errors on in classes that have no public base.
        if isinstance(error, SystemError) or type(error).__name__.startswith("CPLE_"):
            raise OSError(str(error)) from None
        raise


class _Writer(rasterio.io.DatasetWriter):  # type: ignore[misc]
    """rasterio lists all the bands anew for each one that it writes: 17 s for 20,000 of them."""

    @property
    def indexes(self) -> range:
        """The bands' numbers, from 1."""
        return range(1, self.count + 1)


def _draft_block(cells: int) -> int:
    """The side of a tile that pads a small map no more than it must."""
    return min(BLOCK, -(-cells // _LEAST_BLOCK) * _LEAST_BLOCK)


@contextmanager
def drafted(
    bands: Bands, beside: Path, *, overviews: bool = False
) -> Iterator[rasterio.DatasetReader]:
    """Computes the bands into a plain GeoTIFF, and yields that, open. It is removed after."""
    grid = bands.grid
    rows, columns = grid.shape
    options: dict[str, Any] = {}
    plain_bytes = _CELL_BYTES * rows * columns * len(bands.titles)
    if _ROOM_FOR_PLAIN_DRAFT * plain_bytes > disk_usage(beside.parent).free:
        options = {"compress": "zstd", "zstd_level": 1, "predictor": 3}
    path = beside.with_name(f"draft-{beside.suffix}.gtiff")
    with _gdal():
        with _Writer(
            str(path),
            "w",
            driver="GTiff",
            width=columns,
            height=rows,
            count=len(bands.titles),
            dtype="float64",
            nodata=np.nan,
            crs=grid.crs.to_wkt() if grid.crs else None,
            transform=Affine.from_gdal(*grid.geotransform),
            tiled=True,
            blockxsize=_draft_block(columns),
            blockysize=_draft_block(rows),
            interleave="band",
            bigtiff="if_safer",
            num_threads=count_threads(None),
            **options,
        ) as raster:
            raster.descriptions = tuple(bands.titles)
            raster.update_tags(ns=None, **bands.tags)
            for numbers, window, values in bands.blocks():
                raster.write(values, numbers, window=Window.from_slices(*window))
            raster.update_tags(ns=None, **notes_attribute(bands.surface))
            if overviews:
                _add_overviews(raster)
        with rasterio.open(path) as raster:
            _require_whole(raster, path)
            yield raster
    path.unlink()
    Path(f"{path}.aux.xml").unlink(missing_ok=True)


def _require_whole(raster: rasterio.DatasetReader, path: Path) -> None:
    """GDAL says nothing of a disk that fills up as a file is closed."""
    size = path.stat().st_size
    tiles = [tile for tile, _ in raster.block_windows(1)]
    bands = raster.indexes if raster.interleaving.name == "band" else [1]
    for band in bands:
        for row, column in tiles:
            start, length = (
                int(raster.get_tag_item(f"BLOCK_{part}_{column}_{row}", "TIFF", band) or 0)
                for part in ("OFFSET", "SIZE")
            )
            if not 0 < start < start + length <= size:
                raise OSError("it came out incomplete. Is the disk full?")


def keeps_crs(raster: rasterio.DatasetReader, grid: Grid) -> bool:
    """Whether GDAL puts a new raster's corners and centre where the grid has them."""
    x, y = (axis[[0, len(axis) // 2, -1]] for axis in (grid.x, grid.y))
    wkt = raster.crs.to_wkt(version="WKT2_2019") if raster.crs else None
    return keeps_places(grid.crs, wkt, np.reshape(np.meshgrid(x, y), (2, -1)))


def _full_tile(shape: tuple[int, int]) -> int:
    return 2 * BLOCK if max(shape) > BLOCK else BLOCK


def _tile(shape: tuple[int, int], count: int) -> int:
    """The side of the finished file's tiles, for so many bands."""
    side = _full_tile(shape)
    most_cells = _TILE_BYTES / (_CELL_BYTES * count)
    if side**2 > most_cells:
        while side > _LEAST_BLOCK and (side**2 > most_cells or side >= 2 * min(shape)):
            side //= 2
    return side


def _add_overviews(draft: rasterio.io.DatasetWriter) -> None:
    """Halves the map until it fits a full tile. In the draft, that is done a band at a time."""
    factors = [2**level for level in range(1, 32) if max(draft.shape) > BLOCK * 2**level]
    if draft.width * draft.height > (2 * BLOCK) ** 2:  # a narrow strip needs none
        draft.build_overviews(factors, Resampling.nearest)


def write_geotiff(surface: xr.Dataset, path: Path) -> None:
    """Writes a float64 band for each variable, level, time and draw."""
    bands = Bands.of(surface)
    tile = _tile(bands.grid.shape, len(bands.titles))
    # GDAL's own overviews would have large tiles of all the bands, and go on down to one small one.
    many_bands = tile < _full_tile(bands.grid.shape)
    with drafted(bands, path, overviews=many_bands) as draft:
        shutil.copy(
            draft,
            path,
            driver="COG",
            compress="deflate",
            level=1,
            predictor="floating_point",
            resampling="nearest",
            bigtiff="if_safer",
            num_threads=count_threads(None),
            blocksize=tile,
            overviews="force_use_existing" if many_bands else "auto",
        )
        with rasterio.open(path) as written:
            _require_whole(written, path)
            if keeps_crs(written, bands.grid):
                return
        _write_crs_beside(path, bands.grid)
        with rasterio.open(path) as written:
            if not keeps_crs(written, bands.grid):
                raise crs_refusal(bands.grid.crs, "GeoTIFF", "NetCDF (.nc)")


def _write_crs_beside(path: Path, grid: Grid) -> None:
    root = ElementTree.Element("PAMDataset")
    ElementTree.SubElement(root, "SRS").text = grid.crs.to_wkt() if grid.crs else None
    ElementTree.ElementTree(root).write(f"{path}.aux.xml", encoding="utf-8")
