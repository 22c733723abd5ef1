"""Reads tables, vector files and the geometry of rasters."""

import os
import warnings
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import xarray as xr

from ..errors import KrigingError, listing
from ..geography.columns import AMBIGUOUS
from ..geography.crs import parse_crs
from ..geography.dataset import grid_of
from ..geography.grid import Grid

ZARR_MARKS = ".zgroup", "zarr.json"
TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".dat"}


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def _existing(path: Any) -> Path:
    if not (found := Path(path).expanduser()).exists():
        raise KrigingError(f"There is no file {str(path)!r}.")
    return found


def _read_text(path: Path, verbatim: bool) -> pd.DataFrame:
    with path.open(encoding="utf-8-sig") as file:
        header = next((line for line in file if line.strip()), "")
    separator = max(",;\t|", key=header.count)
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        frame = pd.read_csv(
            path,
            sep=separator if separator in header else r"\s+",
            encoding="utf-8-sig",
            index_col=False,
            skipinitialspace=True,
            low_memory=False,
            dtype=str if verbatim else None,
            na_filter=not verbatim,
        )
    frame = frame.rename(columns=str.strip)
    if separator == ";" and not verbatim:
        frame.attrs[AMBIGUOUS] = _maybe_thousands(_read_text(path, verbatim=True))
    return frame


def _maybe_thousands(text: pd.DataFrame) -> dict[str, str]:
    """An entry such as 181.072 from each column, if nothing shows the point to be a decimal one."""
    dotted = {name: cells[cells.str.fullmatch(r"-?\d*\.\d+")] for name, cells in text.items()}
    if all(cells.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}").all() for cells in dotted.values()):
        return {name: cells.iloc[0] for name, cells in dotted.items() if len(cells)}
    return {}


def read_table(data: Any, verbatim: bool = False) -> Any:
    """The table in a file. Anything but a path passes through.

    `verbatim` keeps the entries of a text file as they are written, such as the code 007.
    """
    if not is_path(data):
        return data
    path = _existing(data)
    try:
        if path.suffix.lower() in TEXT_SUFFIXES:
            return _read_text(path, verbatim)
        layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
        if len(layers) > 1:
            raise KrigingError(
                f"it has several layers, {listing(layers)}. Save the one to use by itself, or "
                "read it with geopandas.read_file(path, layer=...)"
            )
        return gpd.read_file(path, layer=layers[0] if layers else None)
    except UnicodeDecodeError:
        raise KrigingError(f"{str(data)!r} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except pd.errors.ParserWarning:
        raise KrigingError(
            f"The rows of {str(data)!r} have more fields than its first line. Put the header on "
            "the first line, and write numbers with a decimal point."
        ) from None
    except (OSError, ValueError, RuntimeError) as error:
        raise KrigingError(
            f"Cannot read {str(data)!r}: {str(error).strip().rstrip('.')}."
        ) from None


def read_grid(path: Any) -> Grid:
    import rasterio

    if any((_existing(path) / mark).exists() for mark in ZARR_MARKS):
        return grid_of(xr.open_zarr(_existing(path), consolidated=False))
    quiet = warnings.catch_warnings(
        action="ignore", category=rasterio.errors.NotGeoreferencedWarning
    )
    try:
        with quiet, rasterio.open(_existing(path)) as raster:
            transform, crs, (rows, columns) = raster.transform, raster.crs, raster.shape
    except rasterio.RasterioIOError as error:
        raise KrigingError(f"Cannot read the raster {str(path)!r}: {error}") from None
    if transform.is_identity:
        raise KrigingError(
            f"The raster {str(path)!r} is not georeferenced. For a file of several variables, "
            "open it with xarray and pass that."
        )
    left, dx, shear_x, top, shear_y, dy = transform.to_gdal()
    if shear_x or shear_y:
        raise KrigingError(f"The raster {str(path)!r} is rotated. Warp it to north up first.")
    x, y = left + (np.arange(columns) + 0.5) * dx, top + (np.arange(rows) + 0.5) * dy
    return Grid(x, y, (dx, dy), parse_crs(crs.to_wkt()) if crs else None)
