"""How rough the values are around a held-out sample, by a measure that no model affects."""

import numpy as np

from ..arrays import Floats, Integers
from ..solvers.index import Index
from ..solvers.samples import Samples

# These are judgements.
COMPARED_NEIGHBOURS = 8  # whose mean a sample is compared with
AVERAGED_NEIGHBOURS = (8, 100)  # the fewest and the most samples around a held-out one
AVERAGED_SHARE = 0.05  # of all the samples, within those limits

_BATCH = 2048  # held-out samples whose neighbours' neighbours are held at once


def roughness_around(
    samples: Samples, values: Floats, folds: Integers, rows: Integers, threads: int | None
) -> Floats:
    """The mean absolute difference between the samples around each of `rows` and their neighbours.

    No value of a row's own fold takes part. Under a right model, its error is then independent of
    the roughness.

    Parameters
    ----------
    samples
        The n samples, for their positions.
    values, folds : arrays of shape (n,)
        Their values, and their folds from 0.
    rows : array of shape (m,)
        The held-out samples.
    threads
        The most threads to use.
    """
    index = Index(samples, samples.domain.even_metric)
    most = int(np.clip(AVERAGED_SHARE * len(samples), *AVERAGED_NEIGHBOURS))
    around = index.nearest(samples.positions[:, rows], most, threads, (folds, folds[rows]))
    is_used = np.zeros(len(samples), bool)
    is_used[around] = True
    used = np.flatnonzero(is_used)
    entry_of_sample = np.cumsum(is_used) - 1
    each_by_itself = np.arange(len(samples)), used
    compared = index.nearest(
        samples.positions[:, used], COMPARED_NEIGHBOURS, threads, each_by_itself
    )
    differences = values[used, None] - values[compared]
    compared_folds = np.where(compared < 0, -1, folds[compared])

    roughness = np.empty(len(rows))
    for start in range(0, len(rows), _BATCH):
        batch = np.s_[start : start + _BATCH]
        entries = entry_of_sample[around[batch]]
        their_folds = compared_folds[entries]
        counts = (their_folds >= 0) & (their_folds != folds[rows[batch], None, None])
        counts &= around[batch, :, None] >= 0
        sizes = counts.sum(axis=2)
        residuals = np.abs(np.sum(differences[entries], axis=2, where=counts)) / np.maximum(
            sizes, 1
        )
        roughness[batch] = residuals.sum(axis=1) / np.maximum(np.count_nonzero(sizes, axis=1), 1)
    return roughness
