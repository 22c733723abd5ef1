"""From the user's table to a survey. Models and variograms start here."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import KrigingError
from .geography.columns import screened
from .geography.crs import crs_label
from .geography.locations import Layout, Locations, locate
from .geography.observations import Observations, observe
from .geography.space import Space
from .io.rasters import Raster, as_levels, split_covariates
from .io.reading import read_table
from .kernels.description import Domain
from .statistics.survey import Survey


@dataclass(frozen=True, eq=False)
class Intake:
    locations: Locations
    observed: Observations
    space: Space
    survey: Survey
    rasters: dict[Hashable, Raster]


def _sample(
    name: Hashable, raster: Raster, locations: Locations, missing: Any, threads: int | None
) -> NDArray[Any]:
    if len(locations.coordinates) < 2:
        raise KrigingError(f"The raster of {name!r} needs samples with an x and a y.")
    values = raster.at(locations.coordinates, locations.crs, threads)
    if len(values) and np.isnan(values).all():
        raise KrigingError(
            f"The raster of {name!r}, in {crs_label(raster.grid.crs)}, has no data at any of the "
            f"samples, in {crs_label(locations.crs)}. Check that both have the right CRS."
        )
    if raster.categorical:
        return as_levels(values)
    return screened(values, f"The raster of {name!r}", locations.frame.index, missing)


def take_in(
    data: Any,
    value: Any,
    layout: Layout,
    *,
    crs: Any,
    noise: Any,
    covariates: Any,
    missing: Any,
    threads: int | None,
) -> Intake:
    locations = locate(read_table(data), layout, crs, "the samples")
    names, rasters = split_covariates(covariates)
    sampled = {
        name: _sample(name, raster, locations, missing, threads) for name, raster in rasters.items()
    }
    observed = observe(locations, value, noise, names, sampled, missing)
    space = Space.around(observed.coordinates, locations.crs)
    positions = space.scatter(observed.coordinates, threads).positions
    survey = Survey.of(
        Domain.around(positions, space.dims, space.tolerance),
        observed.coordinates,
        positions,
        observed.values,
        observed.noise,
        observed.columns,
        space.trend_axes,
    )
    return Intake(locations, observed, space, survey, rasters)
