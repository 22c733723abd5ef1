"""Leads targets from the user's coordinates to the solver, a window at a time."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Floats
from .core.threads import single_threaded_blas
from .errors import KrigingWarning
from .geography.crs import reproject, same_crs
from .geography.grid import Grid
from .geography.mask import Mask
from .geography.space import Space
from .kernels.description import Description
from .solvers.exact import ExactSolver
from .solvers.samples import Samples
from .solvers.targets import Lattice, Request, Scatter
from .trends import Columns, Trend

WINDOW = 1 << 20  # targets whose coordinates and drift are held at one time


@dataclass(frozen=True, eq=False)
class Predictor:
    description: Description
    samples: Samples
    space: Space
    trend: Trend
    threads: int | None

    @cached_property
    def solver(self) -> ExactSolver:
        return ExactSolver(self.description, self.samples, self.threads)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def _solve(
        self, targets: Scatter | Lattice, columns: Columns, mean: Floats, variance: Floats
    ) -> None:
        with single_threaded_blas():
            drift = self.trend.drift(targets.axes() if self.trend.degree > 0 else [], columns)
            self.solver.predict(Request(targets, drift, mean[None], variance))

    def at_points(self, coordinates: Floats, columns: Columns) -> tuple[Floats, Floats]:
        """The mean and variance at finite coordinates in the samples' CRS."""
        count = coordinates.shape[1]
        mean, variance = np.empty(count), np.empty(count)
        for start in range(0, count, WINDOW):
            part = slice(start, start + WINDOW)
            targets = self.space.scatter(coordinates[:, part], self.threads)
            own = {name: values[part] for name, values in columns.items()}
            self._solve(targets, own, mean[None, part], variance[None, part])
            if self.trend.degree < 0:
                mean[part] += self.trend.known_mean(coordinates[:, part])
        return mean, variance

    def on_grid(self, grid: Grid, mask: Mask | None) -> tuple[Floats, Floats]:
        """The mean and variance in each cell; NaN outside the mask."""
        mean, variance = np.empty(grid.shape), np.empty(grid.shape)
        aligned = same_crs(grid.crs, self.space.crs) or None in (grid.crs, self.space.crs)
        plain = aligned and self.trend.degree <= 0 and not callable(self.trend.given)
        for window in grid.windows(WINDOW * (16 if plain else 1)):
            part, results = grid[window], (mean[window], variance[window])
            inside = None if mask is None else mask.inside(part)
            if inside is not None or not aligned:
                mean[window] = variance[window] = np.nan
                if inside is not None and not inside.any():
                    continue
            if not aligned:
                self._reprojected(part, inside, *results)
                continue
            self._solve(self.space.lattice(part.x, part.y, inside), {}, *results)
            if callable(self.trend.given):
                chosen = np.ones(part.shape, bool) if inside is None else inside
                centres = part.coordinates()[:, chosen.ravel()]
                mean[window][chosen] += self.trend.known_mean(centres)
            elif not isinstance(self.trend.given, str):
                mean[window] += self.trend.given
        return mean, variance

    def _reprojected(self, grid: Grid, inside: Any, mean: Floats, variance: Floats) -> None:
        assert grid.crs is not None
        assert self.space.crs is not None
        chosen = np.ones(grid.shape, bool) if inside is None else inside
        centres = grid.coordinates().compress(chosen.ravel(), axis=1)
        coordinates = reproject(centres, grid.crs, self.space.crs, self.threads)
        # A corner of a world map may be off the Earth.
        chosen[chosen.copy()] = exists = np.isfinite(coordinates).all(axis=0)
        mean[chosen], variance[chosen] = self.at_points(coordinates.compress(exists, axis=1), {})

    def warn_if_unreliable(self) -> None:
        if message := self.solver.caution:
            warnings.warn(message, KrigingWarning, stacklevel=3)
