"""A grid's variables as the bands of one north-up raster, with a band for each map of a stack."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np
import xarray as xr

from ...arrays import Floats, Integers
from ...errors import KrigingError
from ...geography.cf import axis_names
from ...geography.dataset import grid_of
from ...geography.grid import Grid, Window
from ..packing import Packing
from .blocks import blocks, layer_names

MOST_BANDS = 20_000  # a judgement: TIFF allows 65,535, but GDAL slows down long before


def _label(value: object) -> str:
    return str(value).removesuffix(" 00:00:00")


def _titles(name: Hashable, layer: xr.DataArray) -> Iterator[str]:
    axes = [[f"{dim}_{_label(label)}" for label in layer.get_index(dim)] for dim in layer.dims[:-2]]
    for words in product(*axes):
        if words and name == "simulation":  # "realization_3" says it all
            yield " ".join(words)
        else:
            yield " ".join((str(name), *words))


@dataclass(frozen=True, eq=False)
class Bands:
    """The variables of `surface` on (..., y, x), from north to south and from west to east.

    `titles` has each band's name, and `numbers` the bands of each variable, counted from 1, in
    the shape of its dimensions before y.
    """

    surface: xr.Dataset
    grid: Grid
    titles: list[str]
    numbers: dict[Hashable, Integers]

    @classmethod
    def of(cls, surface: xr.Dataset) -> "Bands":
        """Arranges a grid as bands. No value is computed or copied yet."""
        x, y = axis_names(surface)
        names = layer_names(surface, y, x)
        grid = grid_of(surface)
        dx, dy = grid.steps
        rows = slice(None, None, 1 if dy < 0 else -1)
        columns = slice(None, None, 1 if dx > 0 else -1)
        grid = Grid(grid.x[columns], grid.y[rows], (abs(dx), -abs(dy)), grid.crs)
        surface = surface.isel({y: rows, x: columns}).transpose(..., y, x)
        if sum(prod(surface[name].shape[:-2]) for name in names) > MOST_BANDS:
            raise KrigingError(f"That makes more than {MOST_BANDS:,} bands. Write NetCDF (.nc).")
        titles: dict[str, None] = {}
        numbers = {}
        for name in names:
            shape = surface[name].shape[:-2]
            numbers[name] = len(titles) + 1 + np.arange(prod(shape)).reshape(shape)
            for title in _titles(name, surface[name]):
                if title in titles:
                    title = f"{title} ({len(titles) + 1})"
                titles[title] = None
        return cls(surface, grid, list(titles), numbers)

    @property
    def tags(self) -> dict[str, str]:
        """The grid's attributes, and the model and the notes of each member of a series."""
        tags = {str(key): str(value) for key, value in self.surface.attrs.items()}
        for name in "model", "notes":
            if name in self.surface.coords and self.surface[name].ndim == 1:
                texts = self.surface[name].to_series().items()
                tags |= {f"{name} {_label(label)}": str(text) for label, text in texts if text}
        return tags

    def blocks(self) -> Iterator[tuple[list[int], Window, Floats]]:
        """Yields some bands' numbers, a window, and the values (bands, rows, columns) in it."""
        packings = {name: Packing.of(self.surface.variables[name]) for name in self.numbers}
        for (*outer, rows, columns), layers in blocks(self.surface):
            for name, stored in layers.items():
                values = packings[name].scaled(packings[name].masked(stored))
                numbers: Any = np.ravel(self.numbers[name][tuple(outer)]).tolist()
                yield numbers, (rows, columns), values.reshape(-1, *values.shape[-2:])
