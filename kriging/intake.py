"""From the user's table to a survey. Models and variograms start here."""

from dataclasses import dataclass
from typing import Any

from .geography.locations import Layout, Locations, locate
from .geography.observations import Observations, observe
from .geography.space import Space
from .io.reading import read_table
from .kernels.description import Domain
from .statistics.survey import Survey


@dataclass(frozen=True, eq=False)
class Intake:
    locations: Locations
    observed: Observations
    space: Space
    survey: Survey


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
    observed = observe(locations, value, noise, covariates, missing)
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
    return Intake(locations, observed, space, survey)
