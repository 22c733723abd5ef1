"""Finds the rows that were entered more than once, as when a survey is merged with itself.

Such rows would be perfect evidence for a nugget of zero. An exact copy has its original's place,
value and covariates. A displaced copy has its value, at a place that rounding or a round trip
through another CRS has moved a little. Either may have lost some of the value's digits. Real
neighbours tie too, where values are whole numbers or often zero, so displaced copies are recognised
only where such ties are far too many for chance.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Booleans, Floats, Integers
from ..solvers.index import Index
from ..solvers.samples import Samples
from .rounding import EVIDENCE, REACH, with_digits_restored

# Two values tie if single precision could have parted them, unless that is a notable share of all
# the values' range, as it is for values far from zero.
SINGLE_PRECISION = 2.0**-23
NOTABLE_SHARE = 1e-4
MAX_COPIES = 3  # of one sample; a larger cluster is a profile or a sensor at rest
# A pair is close if the next place beyond its cluster is so many times as far. Among samples that
# are scattered at random on a plane, 1 in 100 has such a neighbour.
ISOLATION = 10.0
# A pair on a steep slope needs less. Along an evenly sampled track the ratio is at most 2, so a
# sensor that holds its reading for a few samples does not reach this.
ISOLATION_ON_SLOPE = 2.5
MAX_EXAMINED = 2000  # places, before all are; fewer than 1 copy in 500 hardly sways an estimate


def _value_ranks(values: Floats) -> Integers:
    """Numbers the distinct values in ascending order, with one number for values that tie."""
    order = np.argsort(values)
    ascending = values[order]
    tolerance = np.minimum(SINGLE_PRECISION * np.abs(ascending), NOTABLE_SHARE * np.ptp(values))
    ranks = np.zeros(len(values), np.intp)
    ranks[order[1:]] = np.cumsum(np.diff(ascending) > tolerance[1:])
    return ranks


def _nearest_places(index: Index, rows: Integers) -> tuple[Integers, Floats]:
    """The nearest other places to each of `rows` and the distances to them, the nearest first."""
    positions = index.samples.positions[:, np.argsort(index.ranks)]
    nearest = index.nearest(positions[:, rows], min(MAX_COPIES + 2, len(index.ranks)), 1)
    mapped = index.mapped(positions)
    distances = np.linalg.norm(mapped[:, nearest] - mapped[:, rows, None], axis=0)
    order = np.argsort(distances, axis=1, kind="stable")[:, 1:]  # the first is the place itself
    return np.take_along_axis(nearest, order, axis=1), np.take_along_axis(distances, order, axis=1)


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Some places in rows, each with its `MAX_COPIES` nearest other places in columns."""

    others: Integers
    distances: Floats
    tied: Booleans
    differing: Booleans
    barely_differing: Booleans  # no other value lies between the two
    unique: Booleans  # tied, in a value that no place outside the cluster has
    telling: Booleans  # tied, in a value that is not the commonest, nor that of the next place
    close: Booleans
    fairly_close: Booleans  # within twice the distance that counts as close, but not close
    # Even a straight slope to the next place would part the two by a whole step of the values.
    on_slope: Booleans

    @classmethod
    def of(cls, index: Index, rows: Integers, ranks: Integers, plan: Floats) -> "_Pairs":
        """`ranks` are those of the places' values, and `plan` their first two coordinates."""
        nearest, distances = _nearest_places(index, rows)

        # A place's cluster ends where the distances to the others make their largest jump.
        jumps = distances[:, 1:] / np.maximum(distances[:, :-1], index.tolerance)
        last = jumps.argmax(axis=1, keepdims=True)
        isolation = jumps.max(axis=1, keepdims=True)
        clustered = np.arange(jumps.shape[1]) <= last
        next_place = np.take_along_axis(nearest, last + 1, axis=1)

        places = rows[:, None]
        others = nearest[:, :-1]
        steps = np.abs(ranks[others] - ranks[places])
        steps_to_next = np.abs(ranks[next_place] - ranks[places])
        counts = np.bincount(ranks)
        # Readings down one borehole, or in turn at one station, are no copies of each other.
        tied = (steps == 0) & (plan[:, others] != plan[:, places]).any(axis=0)
        cluster_size = 1 + np.count_nonzero(tied & clustered, axis=1, keepdims=True)
        unusual = (ranks[places] != counts.argmax()) & (steps_to_next > 0)
        return cls(
            others,
            distances[:, :-1],
            tied,
            differing=steps > 0,
            barely_differing=steps == 1,
            unique=tied & (counts[ranks[places]] == cluster_size),
            telling=tied & unusual,
            close=clustered & (isolation >= ISOLATION),
            fairly_close=clustered & (isolation < ISOLATION) & (isolation >= ISOLATION / 2),
            on_slope=clustered & (isolation >= ISOLATION_ON_SLOPE) & (steps_to_next >= isolation),
        )

    def unique_ties(self, chance: float) -> Booleans:
        """Close pairs that alone share their value. A single one can be a copy.

        `chance` is the share of places whose values recur far away, which is near 0 for values
        with many digits.
        """
        ties = self.unique & self.close
        # Were the ties of real neighbours due to rounding, more would miss by one step than tie.
        near_misses = np.sum(self.barely_differing & self.close)
        if ties.sum() > EVIDENCE * (near_misses + 2 * chance):
            return ties
        return np.zeros_like(ties)

    def close_ties(self) -> Booleans:
        """The ties at short distances, if close pairs nearly always tie. Values may be coarse."""
        ties = self.telling & self.close
        within = self._within_reach(ties)
        # On a smooth field, pairs that are not quite so close would tie as well.
        natural = np.sum(self.telling & self.fairly_close & ~self.unique)
        if np.sum(ties & within) > EVIDENCE * (np.sum(self.differing & within) + natural + 2):
            return self.tied & within
        return np.zeros_like(ties)

    def ties_on_slopes(self) -> Booleans:
        """The ties at short distances, if pairs that ought to differ nearly always tie.

        This finds copies that were moved by a fair part of the spacing, as along a track.
        """
        ties = self.telling & self.on_slope
        within = self._within_reach(ties)
        if np.sum(ties & within) > EVIDENCE * (np.sum(self.differing & self.on_slope & within) + 2):
            return self.tied & within
        # Where only a part of the survey was copied, real neighbours may be as close as the copies.
        ties = self.unique & self.on_slope
        if ties.sum() > EVIDENCE * (np.sum(self.barely_differing & self.on_slope) + 2):
            return self.unique & self._within_reach(ties)
        return np.zeros_like(ties)

    def _within_reach(self, ties: Booleans) -> Booleans:
        """The pairs that are no farther apart than copies would be, if `ties` are copies."""
        if not ties.any():
            return ties
        return self.distances <= REACH * np.median(self.distances[ties])


def _sites(samples: Samples, ranks: Integers, plan: Floats) -> Integers | None:
    """A label for each sample, which the places of displaced copies share; None without any."""
    _, firsts, places = np.unique(samples.places, return_index=True, return_inverse=True)
    place_count = len(firsts)
    largest = np.zeros(place_count, np.intp)  # of repeats, the largest value stands for the place
    np.maximum.at(largest, places, ranks)
    recurs = np.bincount(largest)[largest] > 1
    if not recurs.any() or place_count < MAX_COPIES + 2:
        return None

    index = Index(samples.subset(firsts), samples.domain.even_metric)

    def examine(rows: Integers) -> tuple[_Pairs, Booleans]:
        pairs = _Pairs.of(index, rows, largest, plan[:, firsts])
        chance = float(np.mean(recurs[rows] & ~pairs.unique.any(axis=1)))
        return pairs, pairs.unique_ties(chance) | pairs.close_ties() | pairs.ties_on_slopes()

    everywhere = np.arange(place_count)
    if place_count > MAX_EXAMINED:
        _, copies = examine(np.random.default_rng(0).choice(everywhere, MAX_EXAMINED, False))
        if not copies.any():
            return None
    pairs, copies = examine(everywhere)
    if not copies.any():
        return None

    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = (np.nonzero(copies)[0], pairs.others[copies])
    links = coo_array((np.ones(len(ends[0])), ends), shape=(place_count, place_count))
    return connected_components(links, directed=False)[1][places]


def _first_equal_columns(keys: Floats | Integers) -> Integers:
    """For each column, the first column that equals it."""
    order = np.lexsort(keys)
    starts = np.r_[True, np.diff(keys[:, order]).any(axis=0)]
    firsts = np.empty_like(order)
    firsts[order] = order[starts][np.cumsum(starts) - 1]
    return firsts


def _in_least_precision(values: Floats) -> Floats:
    """Rounds each value to single precision if the result is among the values too."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32).astype(float)
    return np.where(np.isin(single, values[values != 0]), single, values)


def _originals_in_one_variable(samples: Samples, plan: Floats) -> Integers:
    originals = np.arange(len(samples))
    values = with_digits_restored(samples)
    ranks = _value_ranks(values)
    if ranks.max() == len(samples) - 1:
        return originals
    sites = _sites(samples, ranks, plan)
    if sites is not None:
        return _first_equal_columns(np.vstack([ranks, sites]))
    repeats = np.flatnonzero(np.bincount(samples.places)[samples.places] > 1)
    if len(repeats):
        readings = _in_least_precision(values[repeats])
        keys = np.vstack([samples.drift[:, repeats], readings, samples.places[repeats]])
        originals[repeats] = repeats[_first_equal_columns(keys)]
    return originals


def originals_of(samples: Samples, coordinates: Floats) -> Integers:
    """For each sample, the first one that it is a copy of, or else itself.

    Parameters
    ----------
    samples : Samples
        The samples, with their values as measured.
    coordinates : array of shape (axes, n)
        Their coordinates as they were given, in the order of `samples`.
    """
    domain = samples.domain
    plan = coordinates[: np.clip(domain.ground_dims, 1, 2)]
    if not domain.is_cokriging:
        return _originals_in_one_variable(samples, plan)
    originals = np.arange(len(samples))
    for variable in range(domain.variable_count):
        rows = np.flatnonzero(samples.variables == variable)
        originals[rows] = rows[_originals_in_one_variable(samples.subset(rows), plan[:, rows])]
    return originals
