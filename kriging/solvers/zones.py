"""How far from a tile a sample must be for its covariance to be a polynomial there.

It is found by trial for each structure and size of tile: the covariance is sampled along
segments at several gaps from a sample, and its Chebyshev coefficients show the error. The margins
here are judgements, which the tests hold against the dense path in every cell.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import chebyshev

from .. import core
from ..arrays import Floats, Integers
from ..covariance.description import (
    Description,
    Family,
    Structure,
    is_plain,
    radial_profile,
    spatial_structures,
)
from .index import leading_metric

# The radii of tiles, in ranges, for which the core looks up a reach.
_SIZES = 2 ** ((np.arange(core.native.Reach.SIZES) + core.native.Reach.SMALLEST_SIZE) / 2)
_GAPS = np.array([0, 0.3, 0.6, 0.8, 1, 1.2, 1.45, 1.7, 2, 2.5, 3, 4])  # in tile radii
_KINK_GAP = 0.8  # any nearer to a kink, raising the order would gain too little
_NODES = chebyshev.chebpts2(24)  # with the ends, where a short range acts
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1)).T
# The coefficients from so many degrees on must be smaller than the allowed error by this factor.
_FAR_TAIL_START = 6
_FAR_TAIL_FACTOR = 100
_LARGEST_MARGIN = 100  # by which the allowed error shrinks in a tile that is many ranges wide
_ROUND_OFF = 1e-12  # of the sill, in the coefficients
_DISTANCES = np.geomspace(0.5, 1e4, 200)  # in ranges, at which a cutoff is sought
_NEVER_NEAR = -1.0
# In ranges. A circular model ends like (1 − u)^1.5, which is no polynomial even a little within its
# range. On maps of 600 samples, an edge at 1 failed the run's check, and edges at 0.97, 0.9 and 0.8
# left up to 80%, 19% and 12% of the bound, in a third of the time or less.
_SINGULAR_EDGE = 0.8


@dataclass(frozen=True, eq=False)
class Zone:
    """Which samples are near a tile, and which are negligible there, under one structure."""

    metric: Floats  # from differences of position to ranges
    reach: Floats  # for each size of tile, in its radii; negative if no sample is near
    cutoff: float  # in ranges: beyond it, the covariance is negligible
    edge: float  # in ranges: from here to the cutoff a sample is near, because of a kink
    tolerance: float  # in ranges: the round-off in a position


def _without_edge(structure: Structure) -> Structure:
    """A structure that is as rough at zero, but has no kink at its range."""
    if structure.traits.stand_in is None:
        return structure
    family, factor = structure.traits.stand_in
    return Structure(family, structure.axes, factor * structure.sill)


def _failing_gaps(structure: Structure, degree: int, error: float) -> Integers:
    """For each size of tile, the number of gaps up to the last at which a polynomial fails."""
    gaps = _GAPS[:, None]
    segments = np.stack([np.hypot(gaps, _NODES), gaps + 1 + _NODES])  # across, and towards
    values = radial_profile(structure, _SIZES[:, None, None, None] * segments)
    tail = np.abs(values @ _TO_COEFFICIENTS[:, degree + 1 :])
    # The tail must also fall steadily, for a tile's own estimate of its error to hold. That
    # estimate sees less of a tile that is many ranges wide, so such a tile gets a margin.
    far_tail = _FAR_TAIL_FACTOR * tail[..., _FAR_TAIL_START:].sum(axis=3)
    errors = np.maximum(tail.sum(axis=3), far_tail).max(axis=1)
    margins = np.clip(_SIZES**2, 1, _LARGEST_MARGIN)
    allowed = np.maximum(error / margins, _ROUND_OFF * structure.sill)
    return np.logical_or.accumulate(errors[:, ::-1] > allowed[:, None], axis=1).sum(axis=1)


def _reach(structure: Structure, degree: int, error: float) -> Floats:
    failing = _failing_gaps(_without_edge(structure), degree, error)
    if structure.traits.oscillates:  # no smoother far away than near
        return np.where(np.logical_or.accumulate(failing > 0), np.inf, _NEVER_NEAR)
    reach = _GAPS[np.minimum(failing, len(_GAPS) - 1)]
    if structure.traits.is_analytic:
        return np.where(failing == 0, _NEVER_NEAR, reach)
    return np.maximum(reach, _KINK_GAP)


def _cutoff(structure: Structure, negligible: float) -> float:
    if structure.traits.is_compact:
        return 1.0
    if structure.traits.is_intrinsic or structure.traits.oscillates:
        return np.inf
    matters = np.abs(radial_profile(structure, _DISTANCES)) > negligible
    return np.inf if matters[-1] else float(_DISTANCES[matters.sum()])


def _edge(structure: Structure, degree: int, error: float) -> float:
    """The distance up to which a compact structure's kink at its range does not show."""
    if not structure.traits.is_compact:
        return np.inf
    outer_half = radial_profile(structure, 0.75 + 0.25 * _NODES)
    tail = np.abs(outer_half @ _TO_COEFFICIENTS[:, degree + 1 :]).sum()
    return 1.0 if tail <= max(error, _ROUND_OFF * structure.sill) else _SINGULAR_EDGE


def _at_its_largest(part: Structure) -> Structure:
    """A target's covariance with another variable may exceed that with its own."""
    if part.family != Family.COREGION or part.table is None:
        return part
    return replace(part, level=float(np.abs(part.table[0]).max()))


def _spike(metric: Floats, tolerance: float) -> Zone:
    """The zone of a covariance that is zero except at the sample itself."""
    return Zone(metric, np.zeros(len(_SIZES)), 0.0, np.inf, 2 * tolerance)


def zones_of(
    description: Description,
    dims: int,
    tolerance: float,
    degree: int,
    error: float,
    negligible: float,
) -> list[Zone]:
    """A zone for each structure. The first one shapes the tiles.

    Parameters
    ----------
    description
        The kernel.
    dims, tolerance
        The number of a position's coordinates, and the round-off in each.
    degree, error
        A sample is far if a polynomial of this degree gives its covariance within this error.
    negligible
        A smaller covariance than this is taken as zero.
    """
    zones = []
    description = tuple(map(_at_its_largest, description))
    if not is_plain(description, dims):  # no one structure can shape the tiles
        metric = leading_metric(description, dims)
        if metric is None:
            metric = np.eye(dims)
        zones.append(Zone(metric, np.full(len(_SIZES), _NEVER_NEAR), -np.inf, np.inf, 0.0))
    for part in sorted(spatial_structures(description), key=lambda part: -part.sill):
        metric = part.full_map(dims)
        zone = Zone(
            metric,
            reach=_reach(part, degree, error),
            cutoff=_cutoff(part, negligible),
            edge=_edge(part, degree, error),
            tolerance=2 * tolerance * float(np.linalg.norm(metric)),
        )
        zones.append(zone)
    # A nugget is a spike on each sample. Any structure with a kink keeps those near already.
    has_nugget = any(part.family == Family.NUGGET for part in description)
    if has_nugget and not any(zone.reach.min() >= 0 for zone in zones):
        zones.append(_spike(np.eye(dims), tolerance))
    for part in description:
        if part.family == Family.SHARED:
            zones.append(_spike(part.range * part.full_map(dims + 1)[:dims, :dims], tolerance))
    return zones
