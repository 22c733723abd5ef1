"""ESRI ASCII output: a file for each band, each with a .prj."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import rasterio
import xarray as xr
from rasterio.errors import CRSError
from rasterio.windows import Window

from ...errors import KrigingError
from ...geography.grid import Grid
from ..atomic_writes.sidecars import record_companions
from ..packing import Packing
from .bands import Bands
from .geotiff import BLOCK, drafted, keeps_crs
from .read_back import crs_refusal
from .spelling import legal_names

_NO_DATA = -9999.0


def write_ascii(surface: xr.Dataset, path: Path) -> None:
    """The first variable goes to `path`, and each other one beside it, with its name added."""
    bands = Bands.of(surface)
    width, height = np.abs(bands.grid.steps)
    if not np.isclose(width, height, rtol=1e-9, atol=0):
        raise KrigingError(
            f"ESRI ASCII needs square cells, not {width:g} × {height:g}. Write a .tif."
        )
    projection = _projection(bands.grid, path)
    endings = legal_names(bands.titles[1:], r"[^\w.+-]+", key=str.casefold).values()
    files = [path, *(path.with_stem(f"{path.stem}_{ending}") for ending in endings)]
    with drafted(bands, path) as draft:
        for name, numbers in bands.numbers.items():
            layer = bands.surface[name]
            packing = Packing.of(layer)
            whole = layer.dtype.kind in "biu" and (packing.scale, packing.offset) == (1, 0)
            for band in np.ravel(numbers).tolist():
                _write_band(draft, band, files[band - 1], "%d" if whole else "%#.10g")
    if projection:
        for file in files:
            file.with_suffix(".prj").write_text(projection, encoding="utf-8")
    if len(files) > 1:
        record_companions(path, files[1:])


def _projection(grid: Grid, path: Path) -> str | None:
    """The text of a .prj from which GDAL reads the CRS: ESRI's own dialect, where that serves."""
    if grid.crs is None:
        return None
    path.write_text("ncols 1\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 2\n0\n")
    try:
        for dialect in "WKT1_ESRI", "WKT1_GDAL":
            with rasterio.Env(), suppress(CRSError):
                text = rasterio.CRS.from_wkt(grid.crs.to_wkt()).to_wkt(version=dialect)
                path.with_suffix(".prj").write_text(text, encoding="utf-8")
                with rasterio.open(path) as trial:
                    if keeps_crs(trial, grid):
                        return text
    finally:
        path.unlink()
    raise crs_refusal(grid.crs, "ESRI ASCII", "a .tif or a .nc")


def _write_band(draft: rasterio.DatasetReader, band: int, path: Path, number_format: str) -> None:
    rows, columns = draft.shape
    strips = [Window(0, top, columns, min(BLOCK, rows - top)) for top in range(0, rows, BLOCK)]
    least = min(np.fmin.reduce(draft.read(band, window=strip), None, initial=0) for strip in strips)
    empty = _NO_DATA
    if least <= _NO_DATA + 1:  # a longer row of nines, well below every value
        empty = 1 - 10 ** np.ceil(np.log10(-least) + 1)
    header = {
        "ncols": columns,
        "nrows": rows,
        "xllcorner": draft.bounds.left,
        "yllcorner": draft.bounds.bottom,
        "cellsize": draft.res[0],
        "NODATA_value": empty,
    }
    with path.open("x") as file:
        file.writelines(f"{key} {value:.17g}\n" for key, value in header.items())
        for strip in strips:
            np.savetxt(
                file, np.nan_to_num(draft.read(band, window=strip), nan=empty), number_format
            )
