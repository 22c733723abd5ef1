"""From the user's table to the training data. Models and variograms start here."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS

from ..arrays import Floats, Integers, require_finite
from ..covariance.description import Domain
from ..errors import KrigingError, listing
from ..geography.crs import crs_label, reproject
from ..geography.space import Distances, Space
from ..io.inputs import inputs_of
from ..io.rasters import Raster, as_levels, split_covariates
from ..io.reading import read_table
from ..statistics.training_data import TrainingData
from ..tables.groups import Groups, read_groups
from ..tables.locations import Layout, Locations, locate, locate_like
from ..tables.missing_codes import screen_codes
from ..tables.observations import Observations, observe
from ..tables.plausibility import require_no_strays
from ..tables.provenance import Stamp, row_labels
from ..tables.read_options import ReadOptions
from ..tables.source import Source

# The following are judgements.
_MOST_SECONDARY = 7  # the parameters of a cokriging grow as the square of the variables
_SAME_SITE_SPACINGS = 0.01  # two tables' places are one site within this share of the spacing,
_SAME_SITE_EXTENTS = 1e-4  # if they are also within this share of the extent
_SITES_FOR_SPACING = 1000  # enough to estimate the median spacing
_APART_EXTENTS = 3  # two tables that are farther apart are probably in different CRSs


@dataclass(frozen=True, eq=False)
class Secondary:
    """A further variable of a cokriging.

    Attributes
    ----------
    name
        The variable's name.
    coordinates
        Of shape (axes, samples), in the CRS of the main variable's samples.
    values
        Each sample's value.
    rows
        Each sample's row in the main table. The rows of other tables are numbered on from its end.
    inputs
        The file of such another table.
    """

    name: str
    coordinates: Floats
    values: Floats
    rows: Integers
    inputs: tuple[Stamp, ...] = ()


@dataclass(frozen=True, eq=False)
class InputData:
    """All that a model knows of its samples.

    Attributes
    ----------
    source
        The user's table.
    layout
        Its columns that hold the coordinates.
    observed
        The samples of the main variable.
    secondary
        The samples of any further variables.
    rasters
        The covariates that come from rasters, by name.
    space
        The map from coordinates to positions.
    training
        The samples of all the variables, as the statistics take them.
    """

    source: Source
    layout: Layout
    observed: Observations
    secondary: tuple[Secondary, ...]
    rasters: Mapping[Hashable, Raster]
    space: Space
    training: TrainingData

    @property
    def files(self) -> list[Stamp]:
        """The files that the samples and their covariates came from."""
        stamps = inputs_of(self.source.frame, *(raster.source for raster in self.rasters.values()))
        for variable in self.secondary:
            stamps += variable.inputs
        return stamps

    @classmethod
    def of(
        cls,
        source: Source,
        layout: Layout,
        observed: Observations,
        secondary: tuple[Secondary, ...],
        rasters: Mapping[Hashable, Raster],
        crs: CRS | None,
        distances: Distances,
        threads: int | None,
    ) -> "InputData":
        """Places the samples of all the variables in one space."""
        coordinates = observed.coordinates
        values = observed.values
        noise = observed.noise
        columns = observed.columns
        origins = None
        if secondary:
            coordinates = np.hstack([coordinates, *(other.coordinates for other in secondary)])
            values = np.hstack([values, *(other.values for other in secondary)])
            noise = np.pad(noise, (0, len(values) - len(noise)))
            # The trend ignores the covariates of the secondary variables, so any will do.
            columns = {name: np.resize(entries, len(values)) for name, entries in columns.items()}
            origins = _origins(observed, secondary)
        timed = layout.time is not None
        space = Space.around(coordinates, crs, timed, distances, layout.has_heights)
        positions = space.scatter(coordinates, threads).positions
        domain = Domain.around(positions, space.dims, space.tolerance, space.timed)
        training = TrainingData.of(
            domain, coordinates, positions, values, noise, columns, space.trend_axes, origins
        )
        if observed.censoring is not None and observed.censoring.sides.any():
            training = training.observed_as(sides=observed.censoring.sides)
        input_data = cls(source, layout, observed, secondary, rasters, space, training)
        if observed.groups is None:
            return input_data
        return input_data.with_groups(observed.groups, labelled=True)

    def with_groups(self, groups: Groups, *, labelled: bool) -> "InputData":
        """The same samples in these groups, which the user has `labelled` or which were found."""
        if self.secondary:
            raise KrigingError(
                "Cokriging cannot estimate the errors of groups. Leave out groups= or secondary=."
            )
        observed = replace(self.observed, groups=groups)
        training = self.training.with_groups(groups.numbers, labelled=labelled)
        return replace(self, observed=observed, training=training)


def _origins(observed: Observations, secondary: tuple[Secondary, ...]) -> Integers:
    """The number of each sample's variable, and its row, of shape (2, samples)."""
    rows = [np.flatnonzero(observed.kept), *(other.rows for other in secondary)]
    variables = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    return np.stack([variables, np.concatenate(rows)])


def _raster_at_samples(
    name: Hashable,
    raster: Raster,
    locations: Locations,
    read_options: ReadOptions,
    threads: int | None,
) -> NDArray[Any]:
    """A covariate raster's entry at each row, checked as a column's would be."""
    if len(locations.coordinates) < 2:
        raise KrigingError(f"The raster of {name!r} needs samples with an x and a y.")
    values = raster.at(locations.coordinates, locations.crs, threads)
    what = f"The raster of {name!r}"
    if raster.untagged and not raster.categorical:
        # A sample that lies on a code is refused, just as if the code were in a column.
        as_stored = replace(
            raster, categorical=True, read_options=ReadOptions(keep_all_numbers=True)
        )
        cells = as_stored.at(locations.coordinates, locations.crs, threads)
        values = np.where(np.isin(cells, raster.untagged), cells, values)
    if len(values) and np.isnan(values).all():
        raise KrigingError(
            f"{what}, in {crs_label(raster.grid.crs)}, has no data at any of the "
            f"samples, in {crs_label(locations.crs)}. Check that both have the right CRS."
        )
    if raster.categorical:
        return as_levels(values)
    values, _ = screen_codes(values, what, row_labels(locations.frame), read_options)
    return np.where(np.isin(values, raster.untagged), np.nan, values)


def _secondary_tables(given: Any) -> list[tuple[str, Any]]:
    """Each secondary variable's column, and its table or None, from the `secondary` argument."""
    if given is None:
        return []
    pairs: list[tuple[Any, Any]] = []
    for item in given if isinstance(given, list | tuple) else [given]:
        if isinstance(item, Mapping):
            pairs += item.items()
        else:
            pairs.append((item, None))
    if not all(isinstance(name, str) for name, _ in pairs):
        raise KrigingError("secondary takes columns' names, or {name: another table or file}.")
    if len(pairs) > _MOST_SECONDARY:
        raise KrigingError(
            f"There may be {_MOST_SECONDARY} secondary variables, not {len(pairs)}. Keep those "
            "that are best correlated with the value."
        )
    return pairs


def _snapped(coordinates: Floats, sites: Floats) -> tuple[Floats, int]:
    """Moves points onto the sites that they all but meet, and counts those that it moved.

    Rounding and reprojection part the places of one site in two tables.
    """
    from scipy.spatial import KDTree

    tree = KDTree(np.unique(sites[:, np.isfinite(sites).all(axis=0)], axis=1).T)
    spacings, _ = tree.query(tree.data[:: tree.n // _SITES_FOR_SPACING + 1], k=[2])
    extent = np.ptp(tree.data, axis=0).max()
    reach = min(_SAME_SITE_SPACINGS * np.median(spacings), _SAME_SITE_EXTENTS * extent)
    gaps, nearest = tree.query(coordinates[:2].T, distance_upper_bound=reach)
    near = (gaps > 0) & np.isfinite(gaps)
    snapped = coordinates.copy()
    snapped[:2, near] = tree.data[nearest[near]].T
    return snapped, int(near.sum())


def _require_overlap(coordinates: Floats, main: Locations, what: str) -> None:
    if main.crs is not None and main.crs.is_geographic:
        return
    tables = coordinates[:2], main.known_places
    lows = np.array([np.nanmin(places, axis=1) for places in tables])
    highs = np.array([np.nanmax(places, axis=1) for places in tables])
    gap = (lows - highs[::-1]).max()
    if gap > _APART_EXTENTS * (highs - lows).max():
        raise KrigingError(
            f"{what.capitalize()} are nowhere near the value's. Give both their CRS."
        )


def _from_main_table(
    name: str, main: Locations, read_options: ReadOptions
) -> tuple[Secondary, list[str]]:
    """A secondary variable that is a column beside the main one; and notes on it."""
    observed = observe(main, name, 0, [], {}, read_options)
    rows = np.flatnonzero(observed.kept)
    variable = Secondary(name, observed.coordinates, observed.values, rows)
    return variable, list(observed.value_notes)


def _from_other_table(
    name: str, other: Locations, first_row: int, main: Locations, read_options: ReadOptions
) -> tuple[Secondary, list[str]]:
    """A secondary variable that has a table to itself, whose rows count from `first_row`."""
    what = f"the samples of {name!r}"
    observed = observe(other, name, 0, [], {}, read_options)
    coordinates = observed.coordinates
    if len(coordinates) != len(main.coordinates):
        raise KrigingError(f"{what.capitalize()} need the same coordinates as the value's.")
    if other.crs is not None and main.crs is not None:
        heights = other.layout.has_heights and other.layout.z is not None
        coordinates = reproject(coordinates, other.crs, main.crs, heights=heights)
        require_finite(coordinates, f"In {crs_label(main.crs)}, {what}")
    _require_overlap(coordinates, main, what)
    coordinates, moved = _snapped(coordinates, main.known_places)
    notes = []
    if moved:
        notes.append(f"Moved {moved:,} samples of {name!r} onto the sites that they all but meet.")
    notes += [*other.notes, *observed.value_notes]
    rows = first_row + np.flatnonzero(observed.kept)
    inputs = tuple(inputs_of(other.frame))
    return Secondary(name, coordinates, observed.values, rows, inputs), notes


def _secondary_variables(
    given: Any, main: Locations, value: str, read_options: ReadOptions
) -> tuple[tuple[Secondary, ...], list[str]]:
    """The variables that the `secondary` argument names, and notes on them."""
    pairs = _secondary_tables(given)
    columns = [value.lower(), *(name.lower() for name, table in pairs if table is None)]
    if len(set(columns)) < len(columns):
        raise KrigingError(f"Each variable may be named once, not as in {listing(columns, 8)}.")
    variables = []
    notes = []
    next_row = len(main.frame)
    for name, table in pairs:
        if table is None:
            variable, its_notes = _from_main_table(name, main, read_options)
        else:
            what = f"the samples of {name!r}"
            frame = read_table(table, None, name)
            other = locate_like(frame, main.layout, main.crs, Layout(), None, what, read_options)
            variable, its_notes = _from_other_table(name, other, next_row, main, read_options)
            next_row += len(other.frame)
        if np.ptp(variable.values) == 0:
            raise KrigingError(f"The secondary variable {name!r} is constant. Leave it out.")
        variables.append(variable)
        notes += its_notes
        notes.append(f"Cokriged with {len(variable.rows):,} samples of {name!r}.")
    return tuple(variables), notes


def read_samples(
    data: Any,
    value: Any,
    layout: Layout,
    *,
    crs: Any,
    noise: Any,
    covariates: Any,
    read_options: ReadOptions,
    threads: int | None,
    distances: Distances,
    secondary: Any = None,
    groups: Any = None,
    takes_limits: bool = False,
    sizes: tuple[str, Any] | None = None,
) -> InputData:
    """Reads, checks and places the samples that a user gives.

    Parameters
    ----------
    data, value, crs, covariates, secondary, threads
        As `fit` takes them.
    layout
        The columns of coordinates that the user named.
    noise
        The variance of the errors: a number, a column's name, or a number for each row.
    read_options
        How to read the table and any rasters.
    distances
        How to measure distances in a projected CRS.
    groups
        The labels of the rows' groups: a column's name, or a label for each row.
    takes_limits, sizes
        As `observe` takes them.
    """
    table = read_table(data, read_options, value)
    locations = locate(table, layout, crs, "the samples", read_options)
    names, rasters = split_covariates(covariates, read_options)
    sampled = {
        name: _raster_at_samples(name, raster, locations, read_options, threads)
        for name, raster in rasters.items()
    }
    observed = observe(locations, value, noise, names, sampled, read_options, takes_limits, sizes)
    if groups is not None:
        observed = replace(
            observed, groups=read_groups(locations, groups, observed.kept, read_options)
        )
    others, notes = _secondary_variables(secondary, locations, observed.name, read_options)
    for name, raster in rasters.items():
        notes += raster.notes(name)
    observed = replace(observed, notes=(*observed.notes, *notes))
    source = Source(locations.frame.copy(deep=False), observed.kept)
    input_data = InputData.of(
        source, locations.layout, observed, others, rasters, locations.crs, distances, threads
    )
    if locations.from_table and not read_options.keep_all_numbers:
        training = input_data.training
        ground = training.raw.domain.ground(training.positions[:, : len(observed.values)])
        require_no_strays(ground, observed.coordinates, source.frame, observed.kept)
    return input_data
