"""A result remembers the files that it was made from, so that `write` never replaces one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd
import xarray as xr

from ..tables.provenance import PrivateAttribute, Stamp, provenance_of
from .array_sources import source_of, sources_of
from .marks import marks_of, set_mark, variables_of
from .paths import stamps_at

Result = TypeVar("Result", pd.DataFrame, xr.Dataset, xr.DataArray)

_KEY = "kriging_inputs"  # in a table's attrs, or among a grid's marks


@dataclass(frozen=True)
class _Inputs(PrivateAttribute):
    """Two that are equal survive `pandas.concat`."""

    stamps: tuple[Stamp, ...]

    def __ne__(self, other: object) -> bool:
        return not self == other  # as dicts, any two would be equal


def inputs_of(*sources: object) -> list[Stamp]:
    """The files that some paths name, or that some tables and grids were made or opened from.

    Anything else among the sources is passed over.
    """
    stamps = stamps_at(*sources)
    for source in sources:
        if isinstance(source, pd.DataFrame | pd.Series):
            stamps += _inputs_of_table(source)
        elif isinstance(source, xr.Dataset | xr.DataArray):
            stamps += _inputs_of_grid(source)
    return list(dict.fromkeys(stamps))


def _recorded(mark: object) -> list[Stamp]:
    if isinstance(mark, _Inputs):
        return list(mark.stamps)
    return []


def _inputs_of_table(table: pd.DataFrame | pd.Series) -> list[Stamp]:
    stamps = _recorded(table.attrs.get(_KEY))
    file = provenance_of(table).stamp
    if file is not None:
        stamps.append(file)
    return stamps


def _inputs_of_grid(grid: xr.Dataset | xr.DataArray) -> list[Stamp]:
    stamps = [stamp for mark in marks_of(grid, _KEY) for stamp in _recorded(mark)]
    files = {source_of(grid)}
    for variable in variables_of(grid):
        files.update(sources_of(variable))
    return stamps + stamps_at(*files)


def with_inputs(result: Result, stamps: Iterable[Stamp]) -> Result:
    """Marks a new table or grid, in place, as made from these files."""
    mark = _Inputs(tuple(dict.fromkeys(stamps)))
    if not mark.stamps:
        return result
    if isinstance(result, pd.DataFrame):
        result.attrs[_KEY] = mark
    else:
        set_mark(result, _KEY, mark)
    return result
