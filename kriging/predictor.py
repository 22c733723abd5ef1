"""Leads targets from the user's coordinates to the solver, a window at a time."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arrays import Booleans, Floats
from .core.once import once
from .core.progress import progress
from .core.threads import single_threaded_blas
from .errors import KrigingWarning
from .geography.crs import reproject, same_crs
from .geography.grid import Grid, Window
from .geography.mask import Mask
from .geography.space import Space
from .kernels.description import Description
from .neighborhoods import Neighbors
from .outputs import Outputs
from .solvers.base import Solver
from .solvers.choice import choose_solver
from .solvers.exact import ExactSolver
from .solvers.samples import Samples
from .solvers.system import System
from .solvers.targets import Lattice, Request, Scatter
from .transforms import CEILING, Transform
from .trends import Columns, Trend

WINDOW = 1 << 20  # targets whose coordinates and drift are held at one time


@dataclass(frozen=True)
class Effort:
    threads: int | None
    targets: int  # in the whole map, of which a call may be one chunk
    variance: bool = True  # whether it is wanted


@dataclass(frozen=True, eq=False)
class Predictor:
    description: Description
    samples: Samples
    space: Space
    trend: Trend
    transform: Transform
    neighbors: Neighbors
    threads: int | None

    @once
    def solver(self) -> Solver:
        return choose_solver(self.description, self.samples, self.neighbors, self.threads)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def of_values(self, values: Floats) -> "Predictor":
        """For other sets of values at the same samples. An exact solver keeps its factor."""
        other = replace(self, samples=replace(self.samples, values=values))
        if isinstance(self.solver, ExactSolver):
            vars(other.solver)["system"] = self.solver.system.over(other.samples)
        return other

    def exactly(self, system: System) -> "Predictor":
        """One that kriges from a system that is factored already."""
        if isinstance(self.solver, ExactSolver):
            return self
        exact = replace(self, samples=system.samples, neighbors="all")
        vars(exact.solver)["system"] = system
        return exact

    def _solve(
        self, targets: Scatter | Lattice, columns: Columns, results: Floats, effort: Effort
    ) -> None:
        """Fills `results`, the means and then the variance, in the targets' shape."""
        with single_threaded_blas():
            drift = self.trend.drift(targets.axes() if self.trend.degree > 0 else [], columns)
            share = min(1, targets.count / effort.targets)
            self.solver.predict(
                Request(
                    targets,
                    drift,
                    results[:-1],
                    results[-1],
                    effort.threads,
                    share,
                    effort.variance,
                )
            )

    def restrain(self, table: Floats) -> bool:
        """As the transform does, with a note."""
        if held := self.transform.restrain(table):
            self.solver.alterations.add(
                "Far from the samples, where the transform's way back would explode, the field was "
                f"held back, at about {CEILING:g} times the largest sample."
            )
        return held

    def _finished(self, results: Floats, outputs: Outputs, effort: Effort) -> Floats:
        """Makes the outputs from the field's mean and variance, in the first two layers."""
        table = results.reshape(len(results), -1)
        self.restrain(table)
        outputs.fill(table, self.transform, self.samples.spreads[0], effort.threads)
        return results

    def at_points(self, coordinates: Floats, columns: Columns, outputs: Outputs) -> Floats:
        """The outputs at finite coordinates in the samples' CRS."""
        count = coordinates.shape[1]
        results, effort = np.empty((len(outputs), count)), Effort(self.threads, count)
        self._scattered(coordinates, columns, results[:2], effort)
        return self._finished(results, outputs, effort)

    def field_at(self, coordinates: Floats, columns: Columns, variance: bool = True) -> Floats:
        """The mean of each set of values and then the variance, in transformed units."""
        results = np.empty((len(self.samples.values) + 1, coordinates.shape[1]))
        self._scattered(
            coordinates, columns, results, Effort(self.threads, coordinates.shape[1], variance)
        )
        return results

    def _scattered(
        self, coordinates: Floats, columns: Columns, results: Floats, effort: Effort
    ) -> None:
        count, domain = coordinates.shape[1], self.samples.domain
        step = min(WINDOW, 8 * WINDOW // domain.rows)
        with progress("Kriging", count) as stage:
            for start in range(0, count, step):
                part = slice(start, start + step)
                targets = self.space.scatter(coordinates[:, part], effort.threads)
                targets = replace(targets, features=domain.features_at(coordinates[:, part]))
                own = {name: values[part] for name, values in columns.items()}
                with stage.part(targets.count):
                    self._solve(targets, own, results[:, None, part], effort)
                if self.trend.degree < 0:
                    results[:-1, part] += self.trend.known_mean(coordinates[:, part])

    def on_grid(
        self, grid: Grid, mask: Mask | None, outputs: Outputs, effort: Effort | None = None
    ) -> Floats:
        """The outputs in each cell; NaN outside the mask."""
        results = np.empty((len(outputs), *grid.shape))
        effort = effort or Effort(self.threads, results[0].size)
        self._gridded(
            grid,
            lambda window: None if mask is None else mask.inside(grid[window]),
            results[:2],
            effort,
        )
        return self._finished(results, outputs, effort)

    def means_on(self, grid: Grid, chosen: Booleans | None) -> Floats:
        """Of each set of values, in transformed units."""
        results = np.empty((len(self.samples.values) + 1, *grid.shape))
        effort = Effort(self.threads, results[0].size, variance=False)
        self._gridded(
            grid, lambda window: None if chosen is None else chosen[window].copy(), results, effort
        )
        return results[:-1]

    def _shares_crs(self, grid: Grid) -> bool:
        return same_crs(grid.crs, self.space.crs) or None in (grid.crs, self.space.crs)

    def _gridded(
        self,
        grid: Grid,
        cover: Callable[[Window], Booleans | None],
        results: Floats,
        effort: Effort,
    ) -> None:
        aligned = self._shares_crs(grid) and self.samples.domain.features is None
        plain = aligned and self.trend.degree <= 0 and not callable(self.trend.given)
        with progress("Kriging", results[0].size) as stage:
            for window in grid.windows(WINDOW * (16 if plain else 1)):
                part, out, inside = grid[window], results[:, *window], cover(window)
                if inside is not None or not aligned:
                    out[:] = np.nan
                with stage.part(out[0].size):
                    if inside is None or inside.any():
                        (self._aligned if aligned else self._cell_by_cell)(
                            part, inside, out, effort
                        )

    def _aligned(self, grid: Grid, inside: Booleans | None, out: Floats, effort: Effort) -> None:
        self._solve(self.space.lattice(grid.x, grid.y, inside), {}, out, effort)
        if callable(self.trend.given):
            chosen, coordinates = self.cells_of(grid, inside, effort.threads)
            out[:-1, chosen] += self.trend.known_mean(coordinates)
        elif not isinstance(self.trend.given, str):
            out[:-1] += self.trend.given

    def cells_of(
        self, grid: Grid, inside: Booleans | None, threads: int | None
    ) -> tuple[Booleans, Floats]:
        """The cells inside that exist in the samples' CRS, and their coordinates there."""
        chosen = np.ones(grid.shape, bool) if inside is None else inside.copy()
        centres = grid.coordinates().compress(chosen.ravel(), axis=1)
        if self._shares_crs(grid):
            return chosen, centres
        assert grid.crs is not None
        assert self.space.crs is not None
        coordinates = reproject(centres, grid.crs, self.space.crs, threads)
        # A corner of a world map may be off the Earth.
        chosen[chosen.copy()] = exists = np.isfinite(coordinates).all(axis=0)
        return chosen, coordinates[:, exists]

    def _cell_by_cell(
        self, grid: Grid, inside: Booleans | None, out: Floats, effort: Effort
    ) -> None:
        chosen, coordinates = self.cells_of(grid, inside, effort.threads)
        found = np.empty((len(out), coordinates.shape[1]))
        self._scattered(coordinates, {}, found, effort)
        for layer, values in zip(out, found, strict=True):
            layer[chosen] = values

    def warn_if_unreliable(self) -> None:
        if message := self.solver.caution:
            warnings.warn(message, KrigingWarning, stacklevel=3)
