"""`write`, for every kind of result."""

import os

import pandas as pd
import xarray as xr

from ..errors import KrigingError
from ..io import tables
from ..io.atomic_writes import checked_output
from ..io.inputs import inputs_of
from ..io.writing import RASTER_SUFFIXES, write_grid

PICTURE_SUFFIXES = ".png", ".pdf", ".svg"
GRID_SUFFIXES, TABLE_SUFFIXES = RASTER_SUFFIXES + PICTURE_SUFFIXES, tables.SUFFIXES

# The attributes that say how one variable is stored, and would be false of a whole file.
_OF_A_VARIABLE = "grid_mapping", "_FillValue", "missing_value", "scale_factor", "add_offset"


def write(result: xr.Dataset | xr.DataArray | pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Writes a grid or a table in the format that the suffix of `path` names.

    Grids go to cloud-optimised GeoTIFF (.tif), CF NetCDF (.nc), Zarr (.zarr), ESRI ASCII (.asc) or
    a picture (.png, .pdf, .svg). Tables go to .gpkg, .parquet, .geojson or .csv.

    A file is replaced only once the new one is whole, and never if the result was made from it.
    A lazy grid is computed and written a chunk at a time, on the Dask cluster if one is active.
    """
    if not isinstance(result, pd.DataFrame | xr.Dataset | xr.DataArray):
        raise KrigingError(f"write takes a grid or a table, not a {type(result).__name__}.")
    inputs = inputs_of(result)
    if isinstance(result, pd.DataFrame):
        tables.write_table(result, checked_output(path, TABLE_SUFFIXES, inputs), inputs)
        return
    output = checked_output(path, GRID_SUFFIXES, inputs)
    if output.suffix.lower() in PICTURE_SUFFIXES:
        from .. import plots

        plots.save(plots.map_figure(result), output, inputs)
        return
    if isinstance(result, xr.DataArray):
        attrs = {key: value for key, value in result.attrs.items() if key not in _OF_A_VARIABLE}
        result = result.to_dataset(name=result.name or "value").assign_attrs(attrs)
    write_grid(result, output, inputs)
