"""The levels and times at which a grid is repeated."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Booleans, Floats, finite_numbers
from ..errors import KrigingError, positive_number
from .cf import axis_names
from .dates import dates_of, days_of, parse_dates, require_same_kind
from .grid import SLACK, Grid, round_size

# These are judgements. The limits catch a thickness or a time column that is plainly a mistake.
_DEFAULT_LEVELS = 20
_MOST_LEVELS = 10_000
_MOST_DEFAULT_TIMES = 1000


@dataclass(frozen=True, eq=False)
class Layers:
    """The heights and times of a map's layers. A flat map has neither, and one layer.

    Attributes
    ----------
    z
        The heights of the levels.
    times
        The times, as numbers.
    dated
        Whether those numbers are days since 1970.
    """

    z: Floats | None = None
    times: Floats | None = None
    dated: bool = False

    @property
    def axes(self) -> dict[str, Any]:
        """The result's dimensions before y and x, with their coordinates."""
        axes: dict[str, Any] = {}
        if self.times is not None:
            axes["time"] = dates_of(self.times) if self.dated else self.times
        if self.z is not None:
            axes["z"] = self.z
        return axes

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each of the `axes`."""
        return tuple(map(len, self.axes.values()))

    def __len__(self) -> int:
        return prod(self.shape)

    def levels(self) -> list[tuple[float, ...]]:
        """Each layer's coordinates after x and y: its z, and then its time."""
        axes = [axis.tolist() for axis in (self.times, self.z) if axis is not None]
        return [level[::-1] for level in product(*axes)]

    def grids(self, grid: Grid) -> Iterator[Grid]:
        """The grid at each layer."""
        return (replace(grid, level=level) for level in self.levels())


def filled_cells(surface: xr.Dataset | xr.DataArray, axes: Mapping[str, Any]) -> Booleans:
    """Where a map has a value, of shape (layers, rows, columns), for layers on these axes.

    On an axis that the map does not share, a cell counts if it has a value anywhere along it.
    """
    x, y = axis_names(surface)
    layer = surface.get("prediction") if isinstance(surface, xr.Dataset) else surface
    if layer is None:
        return np.ones((1, 1, 1), bool)
    shared = [
        name for name in axes if name in layer.dims and np.array_equal(layer[name], axes[name])
    ]
    filled = layer.notnull().any([dim for dim in layer.dims if dim not in (x, y, *shared)])
    others = {name: len(centres) for name, centres in axes.items() if name not in shared}
    cells = filled.drop_vars(filled.coords).expand_dims(others).transpose(*axes, y, x).to_numpy()
    return cells.reshape(-1, *cells.shape[-2:])


def levels_of(given: Any, thickness: Any, heights: Floats) -> Floats:
    """The `given` levels, or else the middles of layers that cover the samples' heights."""
    if given is not None:
        levels = finite_numbers("z", given)
        if thickness is not None or len(levels) == 0:
            raise KrigingError("Give one or more levels as z, or else a third resolution.")
        return np.array(levels)
    if thickness is None:
        if np.ptp(heights) == 0:
            return heights[:1]
        thickness = round_size(np.ptp(heights), _DEFAULT_LEVELS)
    step = positive_number("A layer's thickness", thickness)
    first = np.floor(heights.min() / step + SLACK)
    last = np.ceil(heights.max() / step - SLACK)
    if last - first > _MOST_LEVELS:
        raise KrigingError(
            f"Layers {step:g} thick make more than {_MOST_LEVELS:,} levels. Use thicker ones."
        )
    return (first + 0.5 + np.arange(max(last - first, 1))) * step


def _as_series(given: Any) -> pd.Series:
    if np.asarray(given).dtype.kind == "M":
        return pd.Series(np.ravel(given))
    if isinstance(given, pd.Index):
        return pd.Series(given)
    return pd.Series(np.ravel(given).astype(object))


def times_of(given: Any, sampled: Floats, dated: bool) -> Floats:
    """The `given` times as numbers, or else the `sampled` ones. `dated` says if those are dates."""
    if given is None:
        times = np.unique(sampled)
        if len(times) > _MOST_DEFAULT_TIMES:
            raise KrigingError(
                f"The samples are at {len(times):,} different times. Name the times to map."
            )
        return times
    entries = _as_series(given)
    dates = None
    if entries.dtype.kind != "m":
        dates = parse_dates(entries, "the grid's time")
    times = days_of(entries if dates is None else dates)
    if len(times) == 0 or not np.isfinite(times).all():
        raise KrigingError(
            f"A grid's time must be one or more dates or numbers, not {given!r}. Write a date as "
            "in 2020-01-31 or 2020-01-31 14:30."
        )
    require_same_kind(dates is not None, dated, "the grid's")
    return times
