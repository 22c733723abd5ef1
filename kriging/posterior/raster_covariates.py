"""A trend's covariates at targets that have no table, read from rasters."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Booleans, Floats
from ..errors import KrigingError, listing
from ..geography.grid import Grid
from ..geography.space import Space
from ..io.rasters import Raster, as_levels
from ..notes import add_note
from ..statistics.trends import Columns, Trend


@dataclass(frozen=True, eq=False)
class RasterCovariates:
    """The rasters of some or all of a trend's covariates, and the samples' space."""

    rasters: Mapping[Hashable, Raster]
    trend: Trend
    space: Space

    def completed_by(self, further: Mapping[Hashable, Raster]) -> dict[Hashable, Raster]:
        """A raster for every covariate, of which the `further` ones take precedence."""
        levels = {covariate.name: covariate.levels for covariate in self.trend.covariates}
        unknown = [name for name in further if name not in levels]
        if unknown:
            raise KrigingError(f"The model has no covariate {listing(unknown)}. Give it to fit.")
        absent = [name for name in levels if name not in further and name not in self.rasters]
        if absent:
            raise KrigingError(
                f"A grid has no values for the covariates {listing(absent)}. Give a raster of "
                f"each, as in covariates={{{absent[0]!r}: 'map.tif'}}, or predict at points."
            )
        rasters = dict(self.rasters)
        for name, raster in further.items():
            rasters[name] = replace(raster, categorical=bool(levels[name]))
        return rasters

    def at(self, name: Hashable, coordinates: Floats, threads: int | None) -> NDArray[Any]:
        """One covariate's numbers or classes, at coordinates in the samples' CRS."""
        raster = self.rasters[name]
        values = raster.at(coordinates, self.space.crs, threads)
        for note in raster.notes(name):
            add_note(note)
        covariate = next(known for known in self.trend.covariates if known.name == name)
        if not covariate.levels:
            return values
        labels = as_levels(values, covariate.levels)
        if (pd.isna(labels) & ~np.isnan(values)).any():
            add_note(f"Classes of {name!r} that no sample has get no prediction.")
        return labels

    def complete_cells(
        self, grid: Grid, inside: Booleans | None, threads: int | None
    ) -> tuple[Booleans, Floats, Columns]:
        """The cells `inside` that have a place in the samples' CRS and all their covariates.

        Returns a mask of the grid's shape, and those cells' coordinates and covariates.
        """
        chosen = np.ones(grid.shape, bool) if inside is None else inside.copy()
        coordinates = grid.coordinates().compress(chosen.ravel(), axis=1)
        coordinates = self.space.from_crs(coordinates, grid.crs, threads)
        columns = {name: self.at(name, coordinates, threads) for name in self.rasters}
        complete = np.isfinite(coordinates).all(axis=0)  # a world map's corner is off the Earth
        for values in columns.values():
            complete &= ~pd.isna(values)
        chosen[chosen.copy()] = complete
        columns = {name: values[complete] for name, values in columns.items()}
        return chosen, coordinates.compress(complete, axis=1), columns
