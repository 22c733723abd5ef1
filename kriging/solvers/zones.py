"""How far from a tile a sample must be for its covariance to be a polynomial there.

It is found by trial for each structure and size of tile: the covariance is sampled along
segments at several gaps from a sample, and its Chebyshev coefficients show the error.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import chebyshev

from .. import core
from ..arrays import Floats
from ..covariance.description import (
    Description,
    Family,
    Structure,
    is_plain,
    radial_profile,
    spatial_structures,
)
from .index import leading_metric

_SIZES = 2 ** ((np.arange(core.native.Reach.SIZES) + core.native.Reach.SMALLEST_SIZE) / 2)
_GAPS = np.array([0, 0.3, 0.6, 0.8, 1, 1.2, 1.45, 1.7, 2, 2.5, 3, 4])  # in tile radii
_KINK_GAP = 0.8  # any nearer to a kink, raising the order would gain too little
_NODES = chebyshev.chebpts2(24)  # with the ends, where a short range acts
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, 23)).T
_BOUNDED, _WAVES = (Family.SPHERICAL, Family.CUBIC), (Family.HOLE, Family.PERIODIC)
_DISTANCES = np.geomspace(0.5, 1e4, 200)


@dataclass(frozen=True, eq=False)
class Zone:
    metric: Floats  # from differences of position to ranges
    reach: Floats  # for each size of tile, in its radii; negative if no sample is near
    cutoff: float  # in ranges: beyond it, the covariance is negligible
    edge: float  # in ranges: a kink away from the sample
    tolerance: float  # in ranges: the round-off in a position


def _reach(structure: Structure, degree: int, error: float) -> Floats:
    if structure.family == Family.SPHERICAL:  # within its range, it has an exponential's cusp
        structure = replace(structure, family=Family.EXPONENTIAL, sill=1.5 * structure.sill)
    if structure.family == Family.CUBIC:  # and this one, a cube's
        structure = replace(structure, family=Family.MATERN_3_2, sill=27 * structure.sill)
    gaps = _GAPS[:, None]
    segments = np.stack([np.hypot(gaps, _NODES), gaps + 1 + _NODES])  # across, and towards
    values = radial_profile(structure, _SIZES[:, None, None, None] * segments)
    tail = np.abs(values @ _TO_COEFFICIENTS[:, degree + 1 :])
    # The tail must also fall steadily, for a tile's own estimate of its error to hold. That
    # estimate sees less of a tile that is many ranges wide, so such a tile gets a margin.
    errors = np.maximum(tail.sum(axis=3), 100 * tail[..., 6:].sum(axis=3)).max(axis=1)
    allowed = np.maximum(error / np.clip(_SIZES**2, 1, 100), 1e-12 * structure.sill)
    failing = np.logical_or.accumulate(errors[:, ::-1] > allowed[:, None], axis=1).sum(axis=1)
    reach = _GAPS[np.minimum(failing, len(_GAPS) - 1)]
    if structure.family in _WAVES:  # no smoother far away than near
        return np.where(np.logical_or.accumulate(failing > 0), np.inf, -1)
    if structure.family in (Family.GAUSSIAN, Family.RATIONAL):
        return np.where(failing == 0, -1, reach)
    return np.maximum(reach, _KINK_GAP)


def _cutoff(structure: Structure, negligible: float) -> float:
    if structure.family in _BOUNDED:
        return 1.0
    if structure.family in (Family.POWER, *_WAVES):
        return np.inf
    matters = np.abs(radial_profile(structure, _DISTANCES)) > negligible
    return np.inf if matters[-1] else float(_DISTANCES[matters.sum()])


def _at_its_largest(part: Structure) -> Structure:
    """A target's covariance with another variable may exceed that with its own."""
    if part.family != Family.COREGION or part.table is None:
        return part
    return replace(part, level=float(np.abs(part.table[0]).max()))


def zones_of(
    description: Description,
    dims: int,
    tolerance: float,
    degree: int,
    error: float,
    negligible: float,
) -> list[Zone]:
    """A zone for each structure, the one of largest sill first."""
    zones = []
    description = tuple(map(_at_its_largest, description))
    if not is_plain(description, dims):  # no one structure can shape the tiles
        shape = leading_metric(description, dims)
        shape = np.eye(dims) if shape is None else shape
        zones.append(Zone(shape, np.full(len(_SIZES), -1.0), -np.inf, np.inf, 0.0))
    for part in sorted(spatial_structures(description), key=lambda part: -part.sill):
        metric = part.full_map(dims)
        edge = 1.0 if part.family in _BOUNDED else np.inf
        cutoff = _cutoff(part, negligible)
        slack = 2 * tolerance * float(np.linalg.norm(metric))
        zones.append(Zone(metric, _reach(part, degree, error), cutoff, edge, slack))
    # A nugget is a spike on each sample. Any structure with a kink keeps those near already.
    spiked = any(part.family == Family.NUGGET for part in description)
    if spiked and not any(zone.reach.min() >= 0 for zone in zones):
        zones.append(Zone(np.eye(dims), np.zeros(len(_SIZES)), 0.0, np.inf, 2 * tolerance))
    for part in description:
        if part.family == Family.SHARED:
            metric = part.range * part.full_map(dims + 1)[:dims, :dims]
            zones.append(Zone(metric, np.zeros(len(_SIZES)), 0.0, np.inf, 2 * tolerance))
    return zones
