"""Writes results. A file appears whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
import xarray as xr

from ..errors import KrigingError
from .reading import ZARR_MARKS

RASTER_SUFFIXES = (".tif", ".tiff", ".zarr", ".nc")
TABLE_SUFFIXES = (".csv", ".gpkg", ".geojson")


def checked_output(path: Any, suffixes: tuple[str, ...]) -> Path:
    """Finds what is wrong with an output path, before there is a result to lose."""
    output = Path(path).expanduser()
    if output.suffix.lower() not in suffixes:
        raise KrigingError(f"Cannot write {str(path)!r}: it must end in {' or '.join(suffixes)}.")
    output = output.resolve()
    if not output.parent.is_dir():
        raise KrigingError(f"Cannot write {str(path)!r}: there is no folder {output.parent}.")
    if output.is_dir() and output.suffix.lower() == ".zarr":
        if any(output.iterdir()) and not any((output / name).exists() for name in ZARR_MARKS):
            raise KrigingError(f"Cannot replace {str(path)!r}: the folder is not a Zarr store.")
    elif output.is_dir() or not os.access(output if output.exists() else output.parent, os.W_OK):
        raise KrigingError(f"Cannot write {str(path)!r}: it is a folder, or is read-only.")
    return output


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix=".kriging-", dir=path.parent) as folder:
            yield Path(folder) / path.name
            if path.is_dir():  # a folder cannot be replaced in one step
                os.replace(path, Path(folder) / "old")
            os.replace(Path(folder) / path.name, path)
    except OSError as error:
        raise KrigingError(f"Cannot write {str(path)!r}: {error.__cause__ or error}") from error


def _as_text(cell: Any) -> Any:
    """Keeps a spreadsheet from taking text for a formula."""
    if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return cell if pd.notna(pd.to_numeric(cell, errors="coerce")) else "'" + cell
    return cell


def _write_table(table: pd.DataFrame, path: Path) -> None:
    has_points = isinstance(table, gpd.GeoDataFrame)
    if path.suffix.lower() != ".csv":
        if not has_points:
            raise KrigingError(f"The table has no geometry for {path.name}. Write it as .csv.")
        lonlat = path.suffix.lower() == ".geojson" and table.crs is not None
        (table.to_crs(4326) if lonlat else table).to_file(path)
        return
    flat = pd.DataFrame(table)
    if has_points:
        flat = flat.drop(columns=table.geometry.name)
        prefix = "point_" if {"x", "y"} & set(flat.columns) else ""
        places = table.geometry.representative_point()  # of a polygon, a point inside it
        flat.insert(0, f"{prefix}y", places.y)
        flat.insert(0, f"{prefix}x", places.x)
    flat = flat.apply(lambda cells: cells if cells.dtype.kind in "biuf" else cells.map(_as_text))
    flat.rename(columns=_as_text).to_csv(path, index=False)


def write(result: xr.Dataset | xr.DataArray | pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Writes a grid as a GeoTIFF, with a named band for each variable, as Zarr or as NetCDF; or a
    table as CSV, GeoPackage or GeoJSON. The suffix of `path` chooses the format.

    A lazy grid is computed and written a chunk at a time, on the Dask cluster if one is active.
    """
    if isinstance(result, pd.DataFrame):
        with _replacing(checked_output(path, TABLE_SUFFIXES)) as draft:
            _write_table(result, draft)
        return
    if not isinstance(result, xr.Dataset | xr.DataArray):
        raise KrigingError(f"write takes a grid or a table, not a {type(result).__name__}.")
    output = checked_output(path, RASTER_SUFFIXES)
    netcdf = output.suffix.lower() == ".nc"
    if isinstance(result, xr.DataArray) and "realization" in result.dims and not netcdf:
        layers = {
            f"realization_{k.item()}": result.sel(realization=k, drop=True)
            for k in result["realization"]
        }
        own = {key: item for key, item in result.attrs.items() if key != "grid_mapping"}
        result = xr.Dataset(layers, attrs=own)
    if isinstance(result, xr.DataArray):
        result = result.to_dataset(name=result.name or "value")
    with _replacing(output) as draft:
        if netcdf:
            from .netcdf import write_netcdf

            write_netcdf(result, draft)
        elif output.suffix.lower() == ".zarr":
            from .zarr_store import write_zarr

            write_zarr(result, draft)
        else:
            from .geotiff import write_geotiff

            write_geotiff(result, draft)
    # GIS programs keep statistics and overviews beside a raster; these describe the old one.
    for stale in ".aux.xml", ".ovr":
        output.with_name(output.name + stale).unlink(missing_ok=True)
