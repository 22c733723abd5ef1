"""Targets that are ready to be kriged."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Booleans, Floats, Integers
from ..geography.crs import same_crs
from ..geography.grid import Grid
from ..statistics.trends import Columns
from .predictor import Predictor


@dataclass(frozen=True, eq=False)
class Sites:
    """Targets with finite coordinates, in the samples' CRS, and all their covariates."""

    coordinates: Floats
    columns: Columns

    @classmethod
    def joined(cls, parts: "list[Sites]") -> "Sites":
        """The sites of several parts, one part after the other."""
        columns = {
            name: np.concatenate([part.columns[name] for part in parts])
            for name in parts[0].columns
        }
        return cls(np.hstack([part.coordinates for part in parts]), columns)

    def __len__(self) -> int:
        return self.coordinates.shape[1]

    def __getitem__(self, rows: slice | Integers) -> "Sites":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Sites(self.coordinates[:, rows], columns)


def sites_in(
    predictor: Predictor, grid: Grid, levels: list[tuple[float, ...]], inside: Booleans
) -> tuple[Booleans, Sites]:
    """Which cells `inside` the model can predict at, and their sites, level after level.

    `inside` and the first result have shape (levels, rows, columns).
    """
    chosen = np.empty(inside.shape, bool)
    parts = []
    # A conversion to another CRS may change the height, and with it the place.
    varies = predictor.space.with_heights and not same_crs(grid.crs, predictor.space.crs)
    for number, level in enumerate(levels):
        if number == 0 or varies or not np.array_equal(inside[number], inside[number - 1]):
            layer = replace(grid, level=level)
            cells, coordinates, columns = predictor.cells_of(
                layer, inside[number], predictor.threads
            )
        else:
            coordinates = coordinates.copy()
            coordinates[2:] = np.array(level)[:, None]
        chosen[number] = cells
        parts.append(Sites(coordinates, columns))
    return chosen, parts[0] if len(parts) == 1 else Sites.joined(parts)
