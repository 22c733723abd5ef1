"""Leads a grid to the solver a window at a time: as a lattice if it can, or else cell by cell."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Booleans, Floats
from ..core.progress import progress
from ..geography.crs import same_crs
from ..geography.grid import Grid, Window
from .point_kriging import PointKriging
from .raster_covariates import RasterCovariates

# A lattice with a constant trend holds nothing for each cell but its results, so its windows can
# be so many batches large. The number is a judgement.
_BATCHES_IN_A_PLAIN_WINDOW = 16


@dataclass(frozen=True, eq=False)
class GridKriging:
    """One call's kriging of the transformed field in a grid's cells."""

    points: PointKriging
    covariates: RasterCovariates

    def fill(self, grid: Grid, inside_of: Callable[[Window], Booleans | None], out: Floats) -> None:
        """Fills a layer of `out` for each mean and for the variance, with NaN in unwanted cells.

        `inside_of` gives the wanted cells of a window of the grid, or None for all of them.
        """
        is_lattice = self._is_lattice(grid)
        fill_window = self._fill_lattice if is_lattice else self._fill_cell_by_cell
        window_size = self.points.batch_size
        if is_lattice and not (self.points.trend.has_slope or self._needs_coordinates):
            window_size *= _BATCHES_IN_A_PLAIN_WINDOW
        with progress("Kriging", out[0].size) as stage:
            for window in grid.windows(window_size):
                part = out[:, *window]
                inside = inside_of(window)
                if inside is not None or self.covariates.rasters or not is_lattice:
                    part[:] = np.nan
                with stage.part(part[0].size):
                    if inside is None or inside.any():
                        fill_window(grid[window], inside, part)

    def _is_lattice(self, grid: Grid) -> bool:
        """Whether the grid's rows and columns are lines of the samples' chart."""
        space = self.points.space
        if grid.crs is not None and space.crs is not None and not same_crs(grid.crs, space.crs):
            return False
        return self.points.solver.samples.domain.features is None and space.serves_as_lattice(grid)

    @property
    def _needs_coordinates(self) -> bool:
        """Whether a raster, or a function for the mean, must be read at each cell."""
        return bool(self.covariates.rasters) or callable(self.points.trend.given)

    def _fill_lattice(self, grid: Grid, inside: Booleans | None, out: Floats) -> None:
        points = self.points
        trend = points.trend
        columns = {}
        if self._needs_coordinates:
            inside, coordinates, known = self.covariates.complete_cells(
                grid, inside, points.threads
            )
            if not inside.any():
                return
            for name, values in known.items():  # any value serves in the cells that are left out
                columns[name] = np.full(inside.size, values[0], values.dtype)
                columns[name][inside.ravel()] = values
        mask = None if inside is None or inside.all() else inside
        lattice = points.space.lattice(grid, mask, points.solver.samples.domain.is_cokriging)
        points.solve(lattice, columns, out)
        if callable(trend.given):
            out[: points.sets, inside] += trend.known_mean(coordinates)
        elif not isinstance(trend.given, str):
            out[: points.sets] += trend.given

    def _fill_cell_by_cell(self, grid: Grid, inside: Booleans | None, out: Floats) -> None:
        threads = self.points.threads
        chosen, coordinates, columns = self.covariates.complete_cells(grid, inside, threads)
        results = np.empty((len(out), coordinates.shape[1]))
        self.points.fill(coordinates, columns, results)
        for layer, values in zip(out, results, strict=True):
            layer[chosen] = values
