"""CF NetCDF output, for maps, volumes and draws."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import xarray as xr

from ..errors import KrigingError
from ..geography.dataset import MAPPING, grid_of


def _in_this_process(surface: xr.Dataset) -> AbstractContextManager[object]:
    if not surface.chunks:
        return nullcontext()
    import dask

    return dask.config.set(scheduler="threads")


def write_netcdf(surface: xr.Dataset, path: Path) -> None:
    surface = surface.drop_encoding().copy().assign_attrs(Conventions="CF-1.8")
    if MAPPING in surface.variables:  # the grid may have been sliced since it was made
        surface[MAPPING].attrs["GeoTransform"] = " ".join(map(repr, grid_of(surface).geotransform))
    encoding = {name: {"zlib": True, "complevel": 1} for name in surface if surface[name].ndim}
    axes = {name: {"_FillValue": None} for name in surface.indexes}
    try:
        # One process writes: a cluster's workers need not see the disk.
        with _in_this_process(surface):
            surface.to_netcdf(path, engine="netcdf4", encoding=encoding | axes)
    except (ValueError, TypeError, RuntimeError) as error:
        raise KrigingError(f"Cannot write {path.name!r}: {error}") from error
