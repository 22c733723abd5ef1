"""`write`, for every kind of result."""

import os

import pandas as pd
import xarray as xr

from .errors import KrigingError
from .io import tables
from .io.drafts import checked_output, replacing
from .io.inputs import inputs_of
from .io.writing import RASTER_SUFFIXES, write_grid

PICTURE_SUFFIXES = ".png", ".pdf", ".svg"
GRID_SUFFIXES, TABLE_SUFFIXES = RASTER_SUFFIXES + PICTURE_SUFFIXES, tables.SUFFIXES


def write(result: xr.Dataset | xr.DataArray | pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Writes a grid or a table in the format that the suffix of `path` names.

    Grids go to cloud-optimised GeoTIFF (.tif), CF NetCDF (.nc), Zarr (.zarr), ESRI ASCII (.asc) or
    a picture (.png, .pdf, .svg). Tables go to .gpkg, .parquet, .geojson or .csv.

    A file is replaced only once the new one is whole, and never if the result was made from it.
    A lazy grid is computed and written a chunk at a time, on the Dask cluster if one is active.
    """
    if isinstance(result, pd.DataFrame):
        output = checked_output(path, TABLE_SUFFIXES, inputs_of(result))
        with replacing(output) as draft:
            tables.write_table(result, draft, output)
        return
    if not isinstance(result, xr.Dataset | xr.DataArray):
        raise KrigingError(f"write takes a grid or a table, not a {type(result).__name__}.")
    output = checked_output(path, GRID_SUFFIXES, inputs_of(result))
    if output.suffix.lower() in PICTURE_SUFFIXES:
        from . import plots

        plots.save(plots.map_figure(result), output)
        return
    if isinstance(result, xr.DataArray):
        own = {key: item for key, item in result.attrs.items() if key != "grid_mapping"}
        result = result.to_dataset(name=result.name or "value").assign_attrs(own)
    write_grid(result, output)
