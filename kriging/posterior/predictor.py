"""Leads targets from the user's coordinates to the solver, a window at a time."""

import warnings
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Booleans, Floats
from ..core.once import once, seed
from ..core.progress import progress
from ..core.threads import single_threaded_blas
from ..covariance.description import Description
from ..errors import KrigingError, KrigingWarning, listing
from ..geography.cover import Cover
from ..geography.crs import same_crs
from ..geography.grid import Grid, Window
from ..geography.space import Space
from ..io.rasters import Raster, as_levels
from ..notes import add_note
from ..solvers.averages import Averager
from ..solvers.base import Solver
from ..solvers.choice import Method, solver_for
from ..solvers.exact import ExactSolver
from ..solvers.neighborhoods import Neighbors
from ..solvers.samples import Samples
from ..solvers.shelf import Shelf, ShelvedSolver
from ..solvers.system import System
from ..solvers.targets import Lattice, Request, Scatter
from ..statistics.transforms import CEILING, Transform
from ..statistics.trends import Columns, Trend
from .outputs import Outputs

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
    rasters: Mapping[Hashable, Raster]
    method: Method
    shelf: tuple[Shelf, Hashable] | None = None  # for the factor, with what tells kernels apart

    @once
    def solver(self) -> Solver:
        solver = solver_for(
            self.method, self.description, self.samples, self.neighbors, self.threads
        )
        if self.shelf is None or self.method != "exact":
            return solver
        return ShelvedSolver(solver.description, self.samples, self.threads, *self.shelf)

    @once
    def averager(self) -> Averager:
        return Averager(self.solver)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def with_rasters(self, rasters: Mapping[Hashable, Raster]) -> "Predictor":
        """One for maps, which has a raster for each covariate. It shares the solver."""
        known = {own.name: bool(own.levels) for own in self.trend.covariates}
        if unknown := [name for name in rasters if name not in known]:
            raise KrigingError(f"The model has no covariate {listing(unknown)}. Give it to fit.")
        if absent := [name for name in known if name not in {*rasters, *self.rasters}]:
            raise KrigingError(
                f"A grid has no values for the covariates {listing(absent)}. Give a raster of "
                f"each, as in covariates={{{absent[0]!r}: 'map.tif'}}, or predict at points."
            )
        if not rasters:
            return self
        given = {name: replace(own, categorical=known[name]) for name, own in rasters.items()}
        return seed(replace(self, rasters={**self.rasters, **given}), "solver", self.solver)

    def sampled(self, name: Hashable, coordinates: Floats, threads: int | None) -> NDArray[Any]:
        """A covariate, from its raster."""
        values = self.rasters[name].at(coordinates, self.space.crs, threads)
        for note in self.rasters[name].notes(name):
            add_note(note)
        levels = next(own.levels for own in self.trend.covariates if own.name == name)
        if not levels:
            return values
        labels = as_levels(values, levels)
        if (pd.isna(labels) & ~np.isnan(values)).any():
            add_note(f"Classes of {name!r} that no sample has get no prediction.")
        return labels

    def of_values(self, values: Floats) -> "Predictor":
        """For other sets of values at the same samples. An exact solver keeps its factor."""
        other = replace(self, samples=replace(self.samples, values=values))
        if isinstance(self.solver, ExactSolver):
            seed(other.solver, "system", self.solver.system.over(other.samples))
        return other

    def exactly(self, system: System) -> "Predictor":
        """One that kriges from a system that is factored already."""
        if isinstance(self.solver, ExactSolver):
            return self
        exact = replace(self, samples=system.samples, neighbors="all", method="exact")
        seed(exact.solver, "system", system)
        return exact

    def _solve(
        self, targets: Scatter | Lattice, columns: Columns, results: Floats, effort: Effort
    ) -> None:
        """Fills `results`, the means and then the variance, in the targets' shape."""
        with single_threaded_blas():
            drift = self.trend.drift(targets.axes() if self.trend.degree > 0 else [], columns)
            if isinstance(targets, Lattice):  # covariates come cell after cell
                drift = [term.reshape(targets.shape) if term.ndim == 1 else term for term in drift]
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

    def finished(self, results: Floats, outputs: Outputs, threads: int | None) -> Floats:
        """Makes the outputs from the field's mean and variance, in the first two layers."""
        table = results.reshape(len(results), -1)
        if outputs.fill(table, self.transform, self.samples.spreads[0], threads):
            add_note(
                "Far from the samples, where the transform's way back would explode, the mean and "
                f"the variance were held back, at about {CEILING:g} times the largest sample."
            )
        return results

    def at_points(self, coordinates: Floats, columns: Columns, outputs: Outputs) -> Floats:
        """The outputs at finite coordinates in the samples' CRS."""
        count = coordinates.shape[1]
        results, effort = np.empty((len(outputs), count)), Effort(self.threads, count)
        self._scattered(coordinates, columns, results[:2], effort)
        return self.finished(results, outputs, effort.threads)

    def field_at(
        self,
        coordinates: Floats,
        columns: Columns,
        variance: bool = True,
        threads: int | None = None,
    ) -> Floats:
        """The mean of each set of values and then the variance, in transformed units."""
        results = np.empty((len(self.samples.values) + 1, coordinates.shape[1]))
        effort = Effort(threads or self.threads, coordinates.shape[1], variance)
        self._scattered(coordinates, columns, results, effort)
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

    def on_grid(self, grid: Grid, cover: Cover, outputs: Outputs, effort: Effort) -> Floats:
        """The outputs in each cell; NaN outside the cover."""
        results = np.empty((len(outputs), *grid.shape))
        self._gridded(
            grid,
            lambda window: cover.inside(grid[window]),
            results[:2],
            effort,
        )
        return self.finished(results, outputs, effort.threads)

    def field_on(self, grid: Grid, chosen: Booleans | None, variance: bool = True) -> Floats:
        """As `field_at`, for a grid's cells."""
        results = np.empty((len(self.samples.values) + 1, *grid.shape))
        effort = Effort(self.threads, results[0].size, variance)
        self._gridded(
            grid, lambda window: None if chosen is None else chosen[window].copy(), results, effort
        )
        return results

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
        aligned = aligned and self.space.serves_as_lattice(grid)
        plain = (
            aligned and self.trend.degree <= 0 and not (callable(self.trend.given) or self.rasters)
        )
        with progress("Kriging", results[0].size) as stage:
            for window in grid.windows(WINDOW * (16 if plain else 1)):
                part, out, inside = grid[window], results[:, *window], cover(window)
                if inside is not None or self.rasters or not aligned:
                    out[:] = np.nan
                with stage.part(out[0].size):
                    if inside is None or inside.any():
                        (self._aligned if aligned else self._cell_by_cell)(
                            part, inside, out, effort
                        )

    def _aligned(self, grid: Grid, inside: Booleans | None, out: Floats, effort: Effort) -> None:
        columns = {}
        if self.rasters or callable(self.trend.given):
            inside, coordinates, found = self.cells_of(grid, inside, effort.threads)
            if not inside.any():
                return
            for name, values in found.items():  # any value serves in the cells that are left out
                columns[name] = np.full(inside.size, values[0], values.dtype)
                columns[name][inside.ravel()] = values
        masked = None if inside is None or inside.all() else inside
        lattice = self.space.lattice(grid, masked, bool(self.samples.domain.scales))
        self._solve(lattice, columns, out, effort)
        if callable(self.trend.given):
            out[:-1, inside] += self.trend.known_mean(coordinates)
        elif not isinstance(self.trend.given, str):
            out[:-1] += self.trend.given

    def cells_of(
        self, grid: Grid, inside: Booleans | None, threads: int | None
    ) -> tuple[Booleans, Floats, Columns]:
        """The cells inside that have a place in the samples' CRS and all their covariates; and
        those places and covariates.
        """
        chosen = np.ones(grid.shape, bool) if inside is None else inside.copy()
        coordinates = grid.coordinates().compress(chosen.ravel(), axis=1)
        coordinates = self.space.from_crs(coordinates, grid.crs, threads)
        columns = {name: self.sampled(name, coordinates, threads) for name in self.rasters}
        complete = np.isfinite(coordinates).all(axis=0)  # a world map's corner is off the Earth
        for values in columns.values():
            complete &= ~pd.isna(values)
        chosen[chosen.copy()] = complete
        columns = {name: values[complete] for name, values in columns.items()}
        return chosen, coordinates.compress(complete, axis=1), columns

    def _cell_by_cell(
        self, grid: Grid, inside: Booleans | None, out: Floats, effort: Effort
    ) -> None:
        chosen, coordinates, columns = self.cells_of(grid, inside, effort.threads)
        found = np.empty((len(out), coordinates.shape[1]))
        self._scattered(coordinates, columns, found, effort)
        for layer, values in zip(out, found, strict=True):
            layer[chosen] = values

    def warn_if_unreliable(self) -> None:
        if message := self.solver.caution:
            warnings.warn(message, KrigingWarning, stacklevel=3)
