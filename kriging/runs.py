"""Arrays that hold several runs of different lengths, one after the other."""

import numpy as np

from .arrays import Floats, Integers


def members_of(lengths: Integers) -> tuple[Integers, Integers]:
    """For each member of runs of these lengths: its run, and its place within that run.

    >>> [part.tolist() for part in members_of(np.array([2, 0, 3]))]
    [[0, 0, 2, 2, 2], [0, 1, 0, 1, 2]]
    """
    runs = np.repeat(np.arange(len(lengths)), lengths)
    return runs, np.arange(len(runs)) - bounds_of(lengths)[runs]


def bounds_of(lengths: Integers) -> Integers:
    """Where each run starts, and where the last one stops."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.intp)


def sums_by(groups: Integers, values: Floats, count: int = 0) -> Floats:
    """The sum of the values in each of at least `count` numbered groups."""
    return np.asarray(np.bincount(groups, values, count), float)


def batches_of(sizes: Integers, most: float) -> list[Integers]:
    """The numbers of the items, in consecutive batches whose sizes add up to about `most`."""
    starts = bounds_of(sizes)[:-1]
    return np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(starts // most)) + 1)
