"""Ways to divide the samples for validation. None depends on the input's order or units."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Integers
from ..solvers.samples import Samples

_OFF_GRID = 1e-4 * np.pi  # an irrational start keeps the blocks' edges off any grid of samples


def number_labels(labels: Floats | Integers) -> Integers:
    """Numbers the distinct labels from 0. In two dimensions, each column is one label."""
    if labels.ndim == 1:
        return np.unique(labels, return_inverse=True)[1]
    numbers = np.zeros(labels.shape[1], np.intp)
    for row in labels:
        numbers = number_labels(numbers * len(row) + number_labels(row))
    return numbers


def deal_into_folds(groups: Integers, count: int, seed: int) -> Integers:
    """Deals whole groups at random into `count` folds."""
    return np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % count


def blocks(samples: Samples, size: float, offset: float = 0.0) -> Integers:
    """Numbers each sample's block, of side `size`, on a lattice that is moved by `offset` sides.

    The blocks are squares on the ground, or cubes where the samples go round the globe or fill a
    volume. Each lasts through all the times.
    """
    positions = on_the_ground(samples).positions
    low = positions.min(axis=1, keepdims=True)
    return number_labels(np.floor((positions - low) / size + offset + _OFF_GRID))


def on_the_ground(samples: Samples) -> Samples:
    """The samples without their times, unless time is their only coordinate."""
    if samples.domain.mixes_units:
        return replace(samples, positions=samples.domain.ground(samples.positions))
    return samples


def thinned(weights: Floats, count: int) -> tuple[Integers, Floats]:
    """At most `count` rows, and weights under which they stand for all the rows.

    Past that count they are a systematic sample, with chances in proportion to the weights.
    """
    rows = np.flatnonzero(weights > 0)
    if len(rows) <= count:
        return rows, weights[rows]
    totals = np.cumsum(weights)
    step = totals[-1] / count
    picks = np.searchsorted(totals, (np.arange(count) + 0.5 + _OFF_GRID) * step)
    rows, repeats = np.unique(picks, return_counts=True)
    return rows, repeats * step


def with_secondary(samples: Samples, labels: Integers, keep_secondary: bool) -> Integers:
    """The folds of all variables' samples, from the `labels` of the main variable's.

    A secondary sample goes with the main one at its site, or else stays in as fold -1.
    """
    folds = np.full(len(samples), -1)
    is_main = samples.variables == 0
    if not keep_secondary and not is_main.all():
        sites = samples.site_numbers()
        folds[sites[is_main]] = labels
        folds = folds[sites]
    folds[is_main] = labels
    return folds
