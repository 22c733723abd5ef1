"""Writes a grid in the format that the path's suffix names."""

from collections.abc import Iterable
from pathlib import Path

import xarray as xr

from ..tables.provenance import Stamp
from .atomic_writes import replacing

RASTER_SUFFIXES = ".tif", ".tiff", ".nc", ".zarr", ".asc"


def write_grid(surface: xr.Dataset, output: Path, inputs: Iterable[Stamp] = ()) -> None:
    """Writes a grid to a checked path, replacing none of the `inputs`."""
    suffix = output.suffix.lower()
    with replacing(output, inputs) as draft:
        if suffix == ".nc":
            from .netcdf import write_netcdf

            write_netcdf(surface, draft)
        elif suffix == ".zarr":
            from .zarr_store import write_zarr

            write_zarr(surface, draft)
        elif suffix == ".asc":
            from .esri_ascii import write_ascii

            write_ascii(surface, draft)
        else:
            from .geotiff import write_geotiff

            write_geotiff(surface, draft)
