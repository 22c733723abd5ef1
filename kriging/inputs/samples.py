"""From the user's table to a survey. Models and variograms start here."""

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
from ..tables.locations import Layout, Locations, locate, locate_like
from ..tables.missing_codes import screen_codes
from ..tables.observations import Observations, observe
from ..tables.plausibility import require_no_strays
from ..tables.provenance import Stamp, row_labels
from ..tables.read_options import ReadOptions
from ..tables.source import Source

MOST_SECONDARY = 7


@dataclass(frozen=True, eq=False)
class Secondary:
    """A further variable of a cokriging, in the samples' CRS."""

    name: str
    coordinates: Floats
    values: Floats
    rows: Integers  # of the samples' table; those of other tables are numbered on from its end
    inputs: tuple[Stamp, ...] = ()  # the file of such another table


@dataclass(frozen=True, eq=False)
class InputData:
    source: Source
    layout: Layout
    observed: Observations
    secondary: tuple[Secondary, ...]
    rasters: Mapping[Hashable, Raster]
    space: Space
    training: TrainingData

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
        coordinates, values, noise = observed.coordinates, observed.values, observed.noise
        columns, origins = observed.columns, None
        if secondary:
            rows = [np.flatnonzero(observed.kept), *(own.rows for own in secondary)]
            origins = np.hstack([[np.full(len(own), k), own] for k, own in enumerate(rows)])
            coordinates = np.hstack([coordinates, *(own.coordinates for own in secondary)])
            values = np.hstack([values, *(own.values for own in secondary)])
            noise = np.pad(noise, (0, len(values) - len(noise)))
            # The trend ignores the covariates of the secondary variables, so any will do.
            columns = {name: np.resize(own, len(values)) for name, own in columns.items()}
        space = Space.around(
            coordinates, crs, layout.time is not None, distances, layout.has_heights
        )
        positions = space.scatter(coordinates, threads).positions
        domain = Domain.around(positions, space.dims, space.tolerance, space.timed)
        training = TrainingData.of(
            domain, coordinates, positions, values, noise, columns, space.trend_axes, origins
        )
        return cls(source, layout, observed, secondary, rasters, space, training)


def _sample(
    name: Hashable,
    raster: Raster,
    locations: Locations,
    read_options: ReadOptions,
    threads: int | None,
) -> NDArray[Any]:
    if len(locations.coordinates) < 2:
        raise KrigingError(f"The raster of {name!r} needs samples with an x and a y.")
    values = raster.at(locations.coordinates, locations.crs, threads)
    what = f"The raster of {name!r}"
    if raster.untagged and not raster.categorical:
        # A sample that lies on a code is refused, just as if the code were in a column.
        as_stored = replace(raster, categorical=True, read_options=ReadOptions(trusting=True))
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


def _named_tables(given: Any) -> list[tuple[Any, Any]]:
    """Each secondary variable's column, and its table if it has one of its own."""
    items = given if isinstance(given, list | tuple) else [given] * (given is not None)
    pairs = [
        pair
        for item in items
        for pair in (item.items() if isinstance(item, Mapping) else [(item, None)])
    ]
    if not all(isinstance(name, str) for name, _ in pairs):
        raise KrigingError("secondary takes columns' names, or {name: another table or file}.")
    if len(pairs) > MOST_SECONDARY:
        raise KrigingError(
            f"There may be {MOST_SECONDARY} secondary variables, not {len(pairs)}. Keep those "
            "that are best correlated with the value."
        )
    return pairs


def _secondary(
    given: Any, locations: Locations, value: str, read_options: ReadOptions
) -> tuple[tuple[Secondary, ...], list[str]]:
    found, notes, first = [], [], len(locations.frame)
    pairs = _named_tables(given)
    shared = [value.lower(), *(name.lower() for name, table in pairs if table is None)]
    if len(set(shared)) < len(shared):
        raise KrigingError(f"Each variable may be named once, not as in {listing(shared, 8)}.")
    for name, table in pairs:
        where, what = locations, f"the samples of {name!r}"
        if table is not None:
            where = locate_like(
                read_table(table, None, name),
                locations.layout,
                locations.crs,
                Layout(),
                None,
                what,
                read_options,
            )
        own = observe(where, name, 0, [], {}, read_options)
        coordinates, rows = own.coordinates, np.flatnonzero(own.kept)
        if table is not None:
            if len(coordinates) != len(locations.coordinates):
                raise KrigingError(f"{what.capitalize()} need the same coordinates as the value's.")
            if where.crs and locations.crs:
                coordinates = reproject(
                    coordinates,
                    where.crs,
                    locations.crs,
                    heights=where.layout.has_heights and where.layout.z is not None,
                )
                require_finite(coordinates, f"In {crs_label(locations.crs)}, {what}")
            _require_overlap(coordinates, locations, what)
            coordinates, moved = _snapped(coordinates, locations.coordinates[:2, locations.present])
            notes += [
                f"Moved {moved:,} samples of {name!r} onto the sites that they all but meet."
            ] * bool(moved)
            rows, first = rows + first, first + len(where.frame)
        if np.ptp(own.values) == 0:
            raise KrigingError(f"The secondary variable {name!r} is constant. Leave it out.")
        found.append(Secondary(name, coordinates, own.values, rows, tuple(inputs_of(where.frame))))
        notes += own.value_notes
        notes.append(f"Cokriged with {len(rows):,} samples of {name!r}.")
    return tuple(found), notes


def _snapped(coordinates: Floats, sites: Floats) -> tuple[Floats, int]:
    """Rounding and reprojection part the places of one site. Also gives how many were moved."""
    from scipy.spatial import KDTree

    tree = KDTree(np.unique(sites[:, np.isfinite(sites).all(axis=0)], axis=1).T)
    spacing = np.median(tree.query(tree.data[:: tree.n // 1000 + 1], [2])[0])
    reach = min(0.01 * spacing, 1e-4 * np.ptp(tree.data, axis=0).max())
    gaps, nearest = tree.query(coordinates[:2].T, distance_upper_bound=reach)
    near, coordinates = (gaps > 0) & np.isfinite(gaps), coordinates.copy()
    coordinates[:2, near] = tree.data[nearest[near]].T
    return coordinates, int(near.sum())


def _require_overlap(coordinates: Floats, locations: Locations, what: str) -> None:
    ends = [
        (np.nanmin(own[:2], 1), np.nanmax(own[:2], 1))
        for own in (coordinates, locations.coordinates)
    ]
    (low, high), (other_low, other_high) = ends
    gap = np.maximum(low - other_high, other_low - high).max()
    on_globe = locations.crs is not None and locations.crs.is_geographic
    if not on_globe and gap > 3 * max((high - low).max(), (other_high - other_low).max()):
        raise KrigingError(
            f"{what.capitalize()} are nowhere near the value's. Give both their CRS."
        )


def take_in(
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
) -> InputData:
    locations = locate(
        read_table(data, read_options, value),
        layout,
        crs,
        "the samples",
        read_options,
    )
    names, rasters = split_covariates(covariates, read_options)
    sampled = {
        name: _sample(name, raster, locations, read_options, threads)
        for name, raster in rasters.items()
    }
    observed = observe(locations, value, noise, names, sampled, read_options)
    others, notes = _secondary(secondary, locations, observed.name, read_options)
    for name, raster in rasters.items():
        notes += raster.notes(name)
    observed = replace(observed, notes=(*observed.notes, *notes))
    source = Source(locations.frame.copy(deep=False), observed.kept)
    input_data = InputData.of(
        source, locations.layout, observed, others, rasters, locations.crs, distances, threads
    )
    if locations.from_table and not read_options.trusting:
        ground = input_data.training.raw.domain.ground(
            input_data.training.positions[:, : len(observed.values)]
        )
        require_no_strays(ground, observed.coordinates, source.frame, observed.kept)
    return input_data
