"""`write`, for every kind of result."""

import os
from pkgutil import resolve_name

import pandas as pd
import xarray as xr

from ..errors import KrigingError
from ..io.atomic_writes import checked_output, replacing
from ..io.formats import FORMAT_BY_SUFFIX, GRID_SUFFIXES, TABLE_SUFFIXES
from ..io.inputs import inputs_of

# The attributes that say how one variable is stored, and would be false of a whole file.
_OF_A_VARIABLE = "grid_mapping", "_FillValue", "missing_value", "scale_factor", "add_offset"


def write(result: xr.Dataset | xr.DataArray | pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Writes a grid or a table in the format that the suffix of `path` names.

    A file is replaced only once the new one is whole, and never if the result was made from it.

    Parameters
    ----------
    result
        A grid, one of its variables, or a table. A lazy grid is computed and written a chunk at
        a time, on the Dask cluster if one is active.
    path
        The output. A grid goes to a raster, such as a cloud-optimised GeoTIFF (.tif) or CF NetCDF
        (.nc), or to a picture, such as a .png. A table goes to a vector file, such as a .gpkg, or
        to a .csv. The page "Writing files" describes every format.

    Raises
    ------
    KrigingError
        If the suffix does not suit the result, the format cannot hold its CRS, the path is one of
        its inputs, or the file cannot be written. Any old file then stays as it was.

    Examples
    --------
    >>> import tempfile
    >>> import kriging as kg
    >>> model = kg.fit(kg.datasets.meuse(), "zinc", kernel=kg.Spherical(130_000, 900))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     kg.write(model.grid(100), f"{folder}/zinc.tif")
    ...     kg.write(model.samples, f"{folder}/samples.gpkg")
    ...     sorted(os.listdir(folder))
    ['samples.gpkg', 'zinc.tif']
    """
    if not isinstance(result, pd.DataFrame | xr.Dataset | xr.DataArray):
        raise KrigingError(f"write takes a grid or a table, not a {type(result).__name__}.")
    inputs = inputs_of(result)
    if isinstance(result, pd.DataFrame):
        suffixes = TABLE_SUFFIXES
        result = result.copy(deep=False)
        result.attrs = {}
    else:
        suffixes = GRID_SUFFIXES
        result = _with_storable_labels(_as_dataset(result))
    output = checked_output(path, suffixes, inputs)
    if output.suffix.lower() not in suffixes:
        raise KrigingError(
            f"Cannot write {str(path)!r}: it is a link to {str(output)!r}, which is another kind "
            "of file. Choose another name."
        )

    file_format = FORMAT_BY_SUFFIX[output.suffix.lower()]
    if isinstance(result, pd.DataFrame) and not file_format.keeps_index:
        result = _with_index_as_columns(result)
    writer = resolve_name(file_format.writer)
    if file_format.edits_in_place:
        writer(result, output, inputs)
    else:
        with replacing(output, inputs) as draft:
            writer(result, draft)


def _with_index_as_columns(table: pd.DataFrame) -> pd.DataFrame:
    """An index that has a name, or that is no mere numbering of the rows, is data."""
    names = [name for name in table.index.names if name is not None]
    is_numbering = not names and table.index.dtype.kind in "iu"
    taken = {str(column).lower() for column in table.columns}
    if is_numbering or any(str(name).lower() in taken for name in names):
        return table
    return table.reset_index()


def _with_storable_labels(grid: xr.Dataset) -> xr.Dataset:
    """Raster formats label their maps with numbers, text, or times that have no zone."""
    labels = {}
    for name, index in grid.indexes.items():
        if isinstance(index.dtype, pd.DatetimeTZDtype):
            local = index.tz_localize(None)
            labels[name] = local if local.is_unique else index.tz_convert(None)
        elif isinstance(index, pd.MultiIndex | xr.CFTimeIndex):
            continue
        elif index.dtype.kind == "O" and index.inferred_type != "string":
            labels[name] = [str(label) for label in index]
    return grid.assign_coords(labels) if labels else grid


def _as_dataset(grid: xr.Dataset | xr.DataArray) -> xr.Dataset:
    if isinstance(grid, xr.Dataset):
        return grid
    attrs = {key: value for key, value in grid.attrs.items() if key not in _OF_A_VARIABLE}
    return grid.to_dataset(name=grid.name or "value").assign_attrs(attrs)
