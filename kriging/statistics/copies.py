"""Finds the rows that were entered more than once, as when a survey is merged with itself.

Such rows would be perfect evidence for a nugget of zero. An exact copy has its original's place,
value and covariates. A displaced copy has its value, at a place that rounding or a round trip
through another CRS has moved a little. Real neighbours tie too, where values are whole numbers or
often zero, so displaced copies are recognised only where such ties are far too many for chance.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Booleans, Floats, Integers
from ..solvers.index import Index
from ..solvers.samples import Samples

# Two values tie if single precision could have parted them, unless that is a notable share of all
# the values' range, as it is for values far from zero.
SINGLE_PRECISION = 2.0**-23
NOTABLE_SHARE = 1e-4
MOST_COPIES = 3  # of one sample; a larger cluster is a profile or a sensor at rest
# A pair is close if the next place beyond its cluster is so many times as far. Among samples that
# are scattered at random on a plane, 1 in 100 has such a neighbour.
ISOLATION = 10.0
EVIDENCE = 5.0  # ties must be so many times those that chance would explain
REACH = 3.0  # median displacements; rounding moves no copy farther than twice the median
MOST_EXAMINED = 2000  # places, before all are; fewer than 1 copy in 500 hardly sways an estimate


def _value_numbers(values: Floats) -> Integers:
    """Numbers the distinct values in ascending order, with one number for values that tie."""
    order = np.argsort(values)
    ascending = values[order]
    tolerance = np.minimum(SINGLE_PRECISION * np.abs(ascending), NOTABLE_SHARE * np.ptp(values))
    numbers = np.zeros(len(values), np.intp)
    numbers[order[1:]] = np.cumsum(np.diff(ascending) > tolerance[1:])
    return numbers


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Some places in rows, each with its nearest other places in columns."""

    places: Integers  # (m, 1)
    others: Integers  # (m, MOST_COPIES)
    distances: Floats
    tied: Booleans
    differing: Booleans
    barely_differing: Booleans  # no other value lies between the two
    unique: Booleans  # tied, in a value that no place outside the cluster has
    telling: Booleans  # tied, in a value that is not the commonest, nor that of the next place
    close: Booleans
    fairly_close: Booleans  # within twice the distance that counts as close, but not close

    @classmethod
    def of(cls, index: Index, rows: Integers, numbers: Integers, plan: Floats) -> "_Pairs":
        """`numbers` are those of the places' values, and `plan` their first two coordinates."""
        positions = index.samples.positions[:, np.argsort(index.ranks)]
        nearest = index.nearest(positions[:, rows], min(MOST_COPIES + 2, len(numbers)), 1)
        mapped = index.mapped(positions)
        distances = np.linalg.norm(mapped[:, nearest] - mapped[:, rows, None], axis=0)
        order = np.argsort(distances, axis=1, kind="stable")[:, 1:]  # the first is the place itself
        nearest = np.take_along_axis(nearest, order, axis=1)
        distances = np.take_along_axis(distances, order, axis=1)

        # A place's cluster ends where the distances to the others make their largest jump.
        jumps = distances[:, 1:] / np.maximum(distances[:, :-1], index.tolerance)
        last = jumps.argmax(axis=1, keepdims=True)
        isolation = jumps.max(axis=1, keepdims=True)
        clustered = np.arange(jumps.shape[1]) <= last
        next_place = np.take_along_axis(nearest, last + 1, axis=1)

        places = rows[:, None]
        others = nearest[:, :-1]
        steps = np.abs(numbers[others] - numbers[places])
        counts = np.bincount(numbers)
        # Readings down one borehole, or in turn at one station, are no copies of each other.
        tied = (steps == 0) & (plan[:, others] != plan[:, places]).any(axis=0)
        in_cluster = 1 + np.count_nonzero(tied & clustered, axis=1, keepdims=True)
        unusual = (numbers[places] != counts.argmax()) & (numbers[places] != numbers[next_place])
        return cls(
            places,
            others,
            distances[:, :-1],
            tied,
            differing=steps > 0,
            barely_differing=steps == 1,
            unique=tied & (counts[numbers[places]] == in_cluster),
            telling=tied & unusual,
            close=clustered & (isolation >= ISOLATION),
            fairly_close=clustered & (isolation < ISOLATION) & (isolation >= ISOLATION / 2),
        )

    def copies(self, chance: float) -> Booleans:
        """Which pairs are a sample and its copy. `chance` is the share of places whose values
        recur far away, which is near 0 for values with many digits.
        """
        found = np.zeros_like(self.tied)
        # Were the ties of real neighbours due to rounding, more would miss by one step than tie.
        unique = self.unique & self.close
        if unique.sum() > EVIDENCE * (np.sum(self.barely_differing & self.close) + 2 * chance):
            found |= unique

        telling = self.telling & self.close
        if telling.any():
            within = self.distances <= REACH * np.median(self.distances[telling])
            natural = np.sum(self.telling & self.fairly_close & ~self.unique)
            if np.sum(telling & within) > EVIDENCE * (
                np.sum(self.differing & within) + natural + 2
            ):
                found |= self.tied & within
        return found


def _sites(samples: Samples, numbers: Integers, plan: Floats) -> Integers | None:
    """A label for each sample, which the places of displaced copies share; None without any."""
    _, firsts, places = np.unique(samples.places, return_index=True, return_inverse=True)
    largest = np.zeros(len(firsts), np.intp)  # of repeats, the largest value stands for the place
    np.maximum.at(largest, places, numbers)
    counts = np.bincount(largest)[largest]
    recurring = np.flatnonzero(counts > 1)
    if len(recurring) == 0 or len(firsts) < MOST_COPIES + 2:
        return None

    index = Index(samples.subset(firsts), samples.domain.even_metric)

    def examine(rows: Integers) -> tuple[_Pairs, Booleans]:
        pairs = _Pairs.of(index, rows, largest, plan[:, firsts])
        unexplained = (counts[rows] > 1) & ~pairs.unique.any(axis=1)
        return pairs, pairs.copies(float(unexplained.mean()))

    everywhere = np.arange(len(firsts))
    if len(firsts) > MOST_EXAMINED:
        some = np.random.default_rng(0).choice(everywhere, MOST_EXAMINED, replace=False)
        if not examine(some)[1].any():
            return None
    pairs, copies = examine(everywhere)
    if not copies.any():
        return None

    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.nonzero(copies)[0], pairs.others[copies]
    links = coo_array((np.ones(len(ends[0])), ends), shape=(len(firsts), len(firsts)))
    return connected_components(links, directed=False)[1][places]


def _firsts(keys: NDArray[Any]) -> Integers:
    """For each column, the first column that equals it."""
    order = np.lexsort(keys)
    starts = np.r_[True, np.diff(keys[:, order]).any(axis=0)]
    firsts = np.empty_like(order)
    firsts[order] = order[starts][np.cumsum(starts) - 1]
    return firsts


def originals_of(samples: Samples, coordinates: Floats) -> Integers:
    """For each sample, the first one that it is a copy of, or else itself.

    The samples hold their values as measured, and `coordinates` are theirs as they were given.
    """
    originals = np.arange(len(samples))
    repeats = np.flatnonzero(np.bincount(samples.places)[samples.places] > 1)
    if len(repeats):
        keys = samples.drift[:, repeats], samples.values[:, repeats], samples.places[repeats]
        originals[repeats] = repeats[_firsts(np.vstack(keys))]

    ground = coordinates[: min(2, samples.domain.ground_dims) or 1]
    for variable in range(len(samples.domain.scales) or 1):
        rows = np.flatnonzero(samples.variables == variable)
        numbers = _value_numbers(samples.values[0, rows])
        if numbers.max() == len(rows) - 1:
            continue
        sites = _sites(samples.subset(rows), numbers, ground[:, rows])
        if sites is not None:
            originals[rows] = rows[_firsts(np.vstack([numbers, sites]))]
    return originals
