"""Raster files that GDAL reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...errors import KrigingError, captured_warnings
from ...geography.crs import parse_crs
from ...geography.grid import Grid

if TYPE_CHECKING:
    from rasterio import DatasetReader

# GDAL's shortcuts for narrow or small rasters give zeros for the cells that a file lacks. Its
# ordinary way, a line at a time, reports them.
_NO_SHORTCUTS = {"GDAL_ONE_BIG_READ": "NO", "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO"}

# These report missing cells whenever they are read, and their corners are costly to reach: in
# large compressed blocks, or after all the text before them.
_SELF_CHECKING_DRIVERS = (
    *("GTiff", "JP2OpenJPEG", "JPEG"),
    *("AAIGrid", "GRASSASCIIGrid", "GSAG", "GXF", "ISG", "USGSDEM", "XYZ", "ZMap"),
)

_PCRASTER_HEADER_BYTES = 256
_SQLITE_PAGE_BYTES = 512  # every size of page is a multiple of this


@contextmanager
def open_with_gdal(path: Path) -> Iterator["DatasetReader"]:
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


def grid_from_gdal(raster: "DatasetReader") -> Grid:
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


def is_cut_short(path: Path) -> bool:
    """Whether a file lacks cells that GDAL would give as zeros, with no error.

    In whatever order a format stores its cells, the last is at a corner of the last band. The file
    is opened anew, as GDAL remembers its choice of a shortcut for as long as a file is open.
    """
    import rasterio

    with rasterio.Env(**_NO_SHORTCUTS), open_with_gdal(path) as raster:
        if raster.count == 0 or raster.driver in _SELF_CHECKING_DRIVERS:
            return False
        if raster.driver == "GPKG":  # SQLite fills a partial page with zeros
            return path.stat().st_size % _SQLITE_PAGE_BYTES != 0
        if raster.driver == "VRT":
            sources = [Path(file) for file in raster.files[1:]]
            return any(map(_is_source_cut_short, sources))
        if raster.driver in ("ENVI", "PCRaster"):  # these never report the end of the file
            return path.stat().st_size < _least_bytes(raster)
        try:
            for row, column in product((0, raster.height - 1), (0, raster.width - 1)):
                raster.read(raster.count, window=((row, row + 1), (column, column + 1)))
        except rasterio.RasterioIOError:
            return True
    return False


def _is_source_cut_short(path: Path) -> bool:
    """For a file that a virtual raster lists. A mosaic may have thousands, nearly always TIFFs."""
    if path.suffix.lower() in (".tif", ".tiff", ".jp2", ".vrt") or not path.is_file():
        return False
    try:
        return is_cut_short(path)
    except KrigingError:  # it is no raster by itself
        return False


def _least_bytes(raster: "DatasetReader") -> int:
    """The size of a whole ENVI or PCRaster file, which has bare cells after any header."""
    cells = raster.count * raster.width * raster.height
    cell_bytes = cells * np.dtype(raster.dtypes[0]).itemsize
    if raster.driver == "PCRaster":
        return _PCRASTER_HEADER_BYTES + cell_bytes
    header = raster.tags(ns="ENVI")
    if header.get("file_compression", "0") != "0":
        return 0
    return int(header.get("header_offset", 0)) + cell_bytes
