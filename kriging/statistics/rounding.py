"""Recognises values that are a close neighbour's value with fewer digits.

A survey that was exported with fewer decimals, and merged with its source, has pairs such as
1.23456789 and 1.2346. `copies` looks for equal values, so it first gets the lost digits back here.
"""

import numpy as np

from ..arrays import Floats, Integers
from ..solvers.index import Index
from ..solvers.samples import Samples

# The last decimal place is looked for within so many digits of the largest value. Beyond them,
# too many values of double precision would pass for round ones.
MAX_DIGITS = 10
# The others are judgements. The tests have copies that must be found, and neighbours that must not.
MAX_EXAMINED = 20_000  # values that are examined for mixed precisions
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
    if len(values) > MAX_EXAMINED:
        values = np.random.default_rng(0).choice(values, MAX_EXAMINED, replace=False)
    values = values[values != 0]
    if len(values) == 0:
        return False
    places = _decimal_places(values)
    last = _last_places(values, places)
    counts = np.count_nonzero(last >= places[:, None], axis=1)
    expected = counts[:-1] / 10
    excess = counts[1:] > expected + 3 * np.sqrt(expected)
    return bool(np.any(excess & (counts[1:] < len(values))))


def _nearest_samples(samples: Samples) -> tuple[Integers, Floats]:
    """The rows of the nearest samples to each, and their distances, with inf for itself."""
    rows = np.arange(len(samples))
    index = Index(samples, samples.domain.even_metric)
    nearest = index.nearest(samples.positions, min(NEIGHBORS + 1, len(samples)), 1)
    mapped = index.mapped(samples.positions)
    distances = np.linalg.norm(mapped[:, nearest] - mapped[:, :, None], axis=0)
    distances[nearest == rows[:, None]] = np.inf
    return nearest, np.maximum(distances, index.tolerance)


def _share_of_weak_matches(values: Floats, rounded: Floats, places: Floats, finer: Floats) -> float:
    """The share of matches that lost few digits, or that a third of the `values` would match too.

    `places` are the last decimal places of the `rounded` values, and `finer` their originals'.
    """
    ascending = np.sort(values)
    starts, stops = np.searchsorted(ascending, [rounded - places / 2, rounded + places / 2])
    return float(np.mean((stops - starts > 2) | (places < DECISIVE_LOSS * finer)))


def with_digits_restored(samples: Samples) -> Floats:
    """The samples' values, where each rounded copy of a close neighbour's value is that value.

    Real neighbours match too, as 1.2 does 1.23. So nothing is changed unless nearly all the samples
    that are as close to another as the matching ones are do match.
    """
    values = samples.values[0]
    if not _has_mixed_precision(values):
        return values
    places = _last_places(values, _decimal_places(values))
    others, distances = _nearest_samples(samples)
    differences = np.abs(values[others] - values[:, None])
    half = 0.5 + 1e-6  # an exact half may have been rounded either way
    is_rounded = (differences > 0) & (differences <= half * places[:, None])

    # The evidence comes from the samples that match the very nearest one.
    rows = np.flatnonzero(is_rounded[np.arange(len(values)), distances.argmin(axis=1)])
    if len(rows) == 0:
        return values
    originals = others[rows, distances[rows].argmin(axis=1)]
    within = distances <= REACH * np.median(distances[rows].min(axis=1))
    matched = (is_rounded & within).any(axis=1)
    matched[others[is_rounded & within]] = True
    unmatched = ~matched & (within & (differences > 0)).any(axis=1)
    chance = _share_of_weak_matches(values, values[rows], places[rows], places[originals])
    # Where the only values are 9 and 10, any two that differ match. So the matches must be various.
    variety = len(np.unique(values[originals]))
    if matched.sum() <= EVIDENCE * unmatched.sum() or variety <= 2 * EVIDENCE * chance:
        return values

    places[values == 0] = np.median(places[rows])  # a zero does not show its last place
    is_rounded = within & (differences > 0) & (differences <= half * places[:, None])
    rows = np.flatnonzero(is_rounded.any(axis=1))
    columns = np.where(is_rounded, distances, np.inf)[rows].argmin(axis=1)
    restored = values.copy()
    restored[rows] = values[others[rows, columns]]
    return restored
