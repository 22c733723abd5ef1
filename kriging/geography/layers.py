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
from ..tables.dates import as_times, dates_of, require_same_kind
from .dataset import axis_names
from .grid import SLACK, Grid, round_size

DEFAULT_LEVELS, MOST_LEVELS = 20, 10_000
MOST_DEFAULT_TIMES = 1000


@dataclass(frozen=True, eq=False)
class Layers:
    z: Floats | None = None
    times: Floats | None = None
    dated: bool = False

    @property
    def axes(self) -> dict[str, Any]:
        """The result's dimensions before y and x, with their coordinates."""
        times = dates_of(self.times) if self.dated and self.times is not None else self.times
        return {name: own for name, own in (("time", times), ("z", self.z)) if own is not None}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    def __len__(self) -> int:
        return prod(self.shape)

    def levels(self) -> list[tuple[float, ...]]:
        """Each layer's coordinates after x and y."""
        axes = [own.tolist() for own in (self.times, self.z) if own is not None]
        return [level[::-1] for level in product(*axes)]

    def grids(self, grid: Grid) -> Iterator[Grid]:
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
    """By default, the middles of layers that cover the samples' heights, from the lowest up."""
    if given is not None:
        if thickness is not None or len(levels := finite_numbers("z", given)) == 0:
            raise KrigingError("Give one or more levels as z, or else a third resolution.")
        return np.array(levels)
    if thickness is None and np.ptp(heights) == 0:
        return heights[:1]
    step = round_size(np.ptp(heights), DEFAULT_LEVELS) if thickness is None else thickness
    step = positive_number("A layer's thickness", step)
    first, last = np.floor(heights.min() / step + SLACK), np.ceil(heights.max() / step - SLACK)
    if last - first > MOST_LEVELS:
        raise KrigingError(
            f"Layers {step:g} thick make more than {MOST_LEVELS:,} levels. Use thicker ones."
        )
    return (first + 0.5 + np.arange(max(last - first, 1))) * step


def times_of(given: Any, sampled: Floats, dated: bool) -> Floats:
    """By default, those of the samples."""
    if given is None:
        if len(times := np.unique(sampled)) > MOST_DEFAULT_TIMES:
            raise KrigingError(
                f"The samples are at {len(times):,} different times. Name the times to map."
            )
        return times
    entries = pd.Series(given if isinstance(given, pd.Index) else np.ravel(given).astype(object))
    if np.asarray(given).dtype.kind == "M":
        entries = pd.Series(np.ravel(given))
    times, are_dates = as_times(entries, "the grid's time")
    if len(times) == 0 or not np.isfinite(times).all():
        raise KrigingError(f"A grid's time must be one or more dates or numbers, not {given!r}.")
    require_same_kind(are_dates, dated, "the grid's")
    return times
