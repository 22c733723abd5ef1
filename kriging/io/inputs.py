"""A result remembers the files that it was made from, so that `write` never replaces one."""

from collections.abc import Iterable
from typing import TypeVar

import pandas as pd
import xarray as xr

from ..tables.provenance import INPUTS, Stamp, stamps_of
from .paths import stamps_at

Result = TypeVar("Result", pd.DataFrame, xr.Dataset, xr.DataArray)


def variables_of(grid: xr.Dataset | xr.DataArray) -> list[xr.Variable]:
    """A grid's variables and its coordinates."""
    if isinstance(grid, xr.Dataset):
        return list(grid.variables.values())
    return [grid.variable, *grid.coords.variables.values()]


def inputs_of(*sources: object) -> list[Stamp]:
    """The files that some paths name, or that some tables and grids were made from.

    Anything else among the sources is passed over.
    """
    stamps = [*stamps_at(*sources), *stamps_of(*sources)]
    for source in sources:
        if isinstance(source, pd.DataFrame | pd.Series):
            stamps += source.attrs.get(INPUTS, ())
        elif isinstance(source, xr.Dataset | xr.DataArray):
            for variable in variables_of(source):
                stamps += variable.encoding.get(INPUTS, ())
    return list(dict.fromkeys((device, inode, time) for device, inode, time in stamps))


def with_inputs(result: Result, stamps: Iterable[Stamp]) -> Result:
    """Marks a new table or grid, in place, as made from these files.

    Each of a grid's variables and coordinates gets the mark, so that it survives picking one
    variable, slicing and arithmetic.
    """
    stamps = list(stamps)
    if not stamps:
        return result
    if isinstance(result, pd.DataFrame):
        result.attrs[INPUTS] = stamps
    else:
        for variable in variables_of(result):
            variable.encoding[INPUTS] = stamps
    return result
