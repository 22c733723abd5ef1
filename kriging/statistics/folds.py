"""Ways to divide the samples for validation. None depends on the input's order or units."""

import numpy as np

from ..arrays import Floats, Integers
from ..solvers.samples import Samples


def numbered(labels: Floats | Integers) -> Integers:
    """From 0, for labels or for columns of them."""
    if labels.ndim == 1:
        return np.unique(labels, return_inverse=True)[1]
    numbers = np.zeros(labels.shape[1], np.intp)
    for row in labels:
        numbers = numbered(numbers * len(row) + numbered(row))
    return numbers


def dealt(groups: Integers, count: int, seed: int) -> Integers:
    """Deals whole groups at random into `count` folds."""
    return np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % count


def blocks(samples: Samples, size: float, offset: float = 0.0) -> Integers:
    """Squares on the ground, or cubes where the samples go round the globe or fill a volume.
    Each lasts through all the times.
    """
    domain = samples.domain
    positions = domain.ground(samples.positions) if domain.mixes_units else samples.positions
    # An irrational start keeps the edges off any grid of samples.
    low = positions.min(axis=1, keepdims=True)
    return numbered(np.floor((positions - low) / size + offset + 1e-4 * np.pi))
