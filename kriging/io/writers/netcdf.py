"""CF NetCDF output, for maps, volumes and draws."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import netCDF4
import xarray as xr

from ...errors import KrigingError
from ...geography.cf import axis_names
from .cf_layout import cf_layout
from .stored_notes import notes_attribute


def _in_this_process(surface: xr.Dataset) -> AbstractContextManager[object]:
    if not any(variable.chunks for variable in surface.variables.values()):
        return nullcontext()
    import dask

    return dask.config.set(scheduler="threads")


def write_netcdf(surface: xr.Dataset, path: Path) -> None:
    """Writes all the variables and dimensions, compressed."""
    stored, grid = cf_layout(surface)
    if grid.crs is None and min(grid.shape) == 1:
        raise KrigingError(
            "A GIS cannot place a NetCDF file of a single row or column with no CRS. Write a .tif."
        )
    x = stored[axis_names(stored)[0]]
    if 180 < grid.x.min() <= 540 and x.attrs.get("units") != "degrees_east":
        # GDAL takes any axis="X" for a longitude, and would move these coordinates by 360.
        x.attrs.pop("axis", None)
        x.attrs.setdefault("standard_name", "projection_x_coordinate")
    encoding = {name: {"zlib": True, "complevel": 1} for name in stored if stored[name].ndim}
    axes = {name: {"_FillValue": None} for name in stored.indexes}
    try:
        # One process writes: a cluster's workers need not see the disk.
        with _in_this_process(stored):
            stored.to_netcdf(path, engine="netcdf4", encoding=encoding | axes)
        notes = notes_attribute(surface)
        if notes:
            with netCDF4.Dataset(path, "a") as file:
                file.setncatts(notes)
    except (ValueError, TypeError, RuntimeError, AttributeError) as error:
        raise KrigingError(f"Cannot write {path.name!r}: {error}") from error
