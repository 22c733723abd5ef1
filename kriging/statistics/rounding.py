"""Recognises values that are a close neighbour's value with fewer digits.

A survey that was exported with fewer decimals, and merged with its source, has pairs such as
1.23456789 and 1.2346. `copies` looks for equal values, so it first gets the lost digits back here.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Booleans, Floats, Integers
from ..solvers.index import Index
from ..solvers.samples import Samples

# The last decimal place is looked for within so many digits of the largest value. Beyond them,
# too many values of double precision would pass for round ones.
MAX_DIGITS = 10
# The others are judgements. The tests have copies that must be found, and neighbours that must not.
MAX_EXAMINED = 4000  # samples, before all are
NEIGHBORS = 3  # of each sample, among which its original is looked for
EVIDENCE = 5.0  # matches must be so many times those that chance would explain
REACH = 3.0  # in median distances between a rounded value and its original
# A match after the loss of two digits or more, that no third value shares, is hardly chance.
DECISIVE_LOSS = 50.0  # as a ratio of the two values' last decimal places


def _decimal_places(values: Floats) -> Floats:
    """The powers of ten that the values' last digits may stand for, in ascending order."""
    largest = np.floor(np.log10(np.abs(values).max()))
    return 10.0 ** np.arange(largest - MAX_DIGITS + 1, largest + 1)


def _last_places(values: Floats, places: Floats) -> Floats:
    """The largest of `places` that each value is a multiple of, or else 0. For a zero it is 0."""
    last = np.zeros(len(values))
    rows = np.flatnonzero(values)
    for place in places:
        multiples = values[rows] / place
        rows = rows[np.abs(multiples - np.rint(multiples)) <= 1e-15 * np.abs(multiples)]
        last[rows] = place
    return last


def _has_mixed_precision(values: Floats) -> bool:
    """Whether more values end early than the one in ten whose last digit happens to be 0."""
    values = values[values != 0]
    if len(values) == 0:
        return False
    places = _decimal_places(values)
    last = _last_places(values, places)
    counts = np.count_nonzero(last >= places[:, None], axis=1)
    expected = counts[:-1] / 10
    excess = counts[1:] > expected + 3 * np.sqrt(expected)
    return bool(np.any(excess & (counts[1:] < len(values))))


@dataclass(frozen=True, eq=False)
class _Neighbors:
    """Some samples in rows, each with its nearest samples in columns."""

    rows: Integers
    others: Integers
    distances: Floats  # infinite from a sample to itself
    differences: Floats  # between the values

    @classmethod
    def of(cls, samples: Samples, index: Index, rows: Integers) -> "_Neighbors":
        others = index.nearest(samples.positions[:, rows], min(NEIGHBORS + 1, len(samples)), 1)
        mapped = index.mapped(samples.positions)
        distances = np.linalg.norm(mapped[:, others] - mapped[:, rows, None], axis=0)
        distances[others == rows[:, None]] = np.inf
        values = samples.values[0]
        differences = np.abs(values[others] - values[rows, None])
        return cls(rows, others, np.maximum(distances, index.tolerance), differences)

    def differ_by_rounding(self, places: Floats) -> Booleans:
        """Which pairs differ, but by no more than rounding to these decimal places would."""
        half = 0.5 + 1e-6  # an exact half may have been rounded either way
        return (self.differences > 0) & (self.differences <= half * places)


def _share_of_weak_matches(values: Floats, rounded: Floats, places: Floats, finer: Floats) -> float:
    """The share of matches that lost few digits, or that a third of the `values` would match too.

    `places` are the last decimal places of the `rounded` values, and `finer` their originals'.
    """
    ascending = np.sort(values)
    starts, stops = np.searchsorted(ascending, [rounded - places / 2, rounded + places / 2])
    return float(np.mean((stops - starts > 2) | (places < DECISIVE_LOSS * finer)))


class _Rounding(NamedTuple):
    """How far the rounded copies are from their originals at most, and their usual last place."""

    reach: float
    place: float


def _find_rounding(pairs: _Neighbors, values: Floats, places: Floats) -> _Rounding | None:
    """The rounding that these pairs show, if they show any beyond doubt.

    Real neighbours match too, as 1.2 does 1.23. So nearly all the samples that are as close to
    another as the matching ones are must match.
    """
    is_rounded = pairs.differ_by_rounding(places[pairs.rows, None])
    is_original = pairs.differ_by_rounding(places[pairs.others])
    nearest = (np.arange(len(pairs.rows)), pairs.distances.argmin(axis=1))
    rounds_nearest = is_rounded[nearest]
    if not rounds_nearest.any():
        return None
    rounded = pairs.rows[rounds_nearest]
    originals = pairs.others[nearest][rounds_nearest]
    reach = REACH * float(np.median(pairs.distances[nearest][rounds_nearest]))

    within = pairs.distances <= reach
    matched = (within & (is_rounded | is_original)).any(axis=1)
    unmatched = ~matched & (within & (pairs.differences > 0)).any(axis=1)
    if matched.sum() <= EVIDENCE * unmatched.sum():
        return None
    # Where the only values are 9 and 10, any two that differ match. So the matches must be various.
    chance = _share_of_weak_matches(values, values[rounded], places[rounded], places[originals])
    if len(np.unique(values[originals])) <= 2 * EVIDENCE * chance:
        return None
    return _Rounding(reach, float(np.median(places[rounded])))


def with_digits_restored(samples: Samples) -> Floats:
    """The samples' values, where each rounded copy of a close neighbour's value is that value."""
    values = samples.values[0]
    rows = np.arange(len(values))
    examined = rows
    if len(rows) > MAX_EXAMINED:
        examined = np.random.default_rng(0).choice(rows, MAX_EXAMINED, replace=False)
    if not _has_mixed_precision(values[examined]):
        return values
    places = _last_places(values, _decimal_places(values))
    index = Index(samples, samples.domain.even_metric)
    rounding = _find_rounding(_Neighbors.of(samples, index, examined), values, places)
    if rounding is None:
        return values

    pairs = _Neighbors.of(samples, index, rows)
    places[values == 0] = rounding.place  # a zero does not show its last place
    is_rounded = pairs.differ_by_rounding(places[:, None]) & (pairs.distances <= rounding.reach)
    nearest_match = np.where(is_rounded, pairs.distances, np.inf).argmin(axis=1)
    return np.where(is_rounded.any(axis=1), values[pairs.others[rows, nearest_match]], values)
