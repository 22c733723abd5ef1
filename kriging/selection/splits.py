"""Which samples are held out to score the candidates: blocks as wide as the map's gaps."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Integers
from ..solvers.index import Index
from ..solvers.samples import Samples
from ..statistics import limits
from ..statistics.folds import blocks, deal_into_folds
from . import policy

_SMALLEST_SIDE = 1e-6  # in extents; it keeps the blocks' numbers finite


def gap_size(samples: Samples, threads: int | None) -> float:
    """The mean distance from places among the samples to the nearest, weighted by that distance."""
    if samples.domain.mixes_units:
        samples = replace(samples, positions=samples.domain.ground(samples.positions))
    rng = np.random.default_rng(0)
    # Each probe lies between two samples, and so within their convex hull.
    ends = samples.positions[:, rng.integers(len(samples), size=(2, policy.GAP_PROBES))]
    probes = ends[:, 0] + rng.random(policy.GAP_PROBES) * (ends[:, 1] - ends[:, 0])
    nearest = Index(samples, None).nearest(probes, 1, threads)[:, 0]
    gaps = np.linalg.norm(samples.positions[:, nearest] - probes, axis=0)
    return float(gaps @ gaps / max(gaps.sum(), 1e-300))


@dataclass(frozen=True, eq=False)
class Split:
    """Each sample's fold, or -1 if it is never held out; and the rows that are scored."""

    folds: Integers
    scored: Integers


def _split_into_blocks(samples: Samples, side: float) -> Split:
    folds = blocks(samples, side)
    is_exact = len(samples) <= limits.MAX_SAMPLES_FOR_EXACT_HOLDOUT
    if not is_exact:
        folds = deal_into_folds(folds, policy.FOLDS, seed=0)
        folds[folds >= policy.SCORED_FOLDS] = -1
    folds[samples.variables > 0] = -1
    held_out = np.flatnonzero(folds >= 0)
    if is_exact:
        return Split(folds, held_out)
    most = policy.SCORED_FOLDS * policy.MAX_TARGETS_PER_FOLD
    return Split(folds, np.sort(np.random.default_rng(0).permutation(held_out)[:most]))


def splits_of(samples: Samples, threads: int | None) -> tuple[list[Split], bool]:
    """Square blocks of two sizes, and whether the gaps are much wider than an even layout's."""
    extent = samples.domain.extent
    side = policy.BLOCK_SIDE_IN_GAPS * gap_size(samples, threads)
    side = float(np.clip(side, _SMALLEST_SIDE * extent, policy.MAX_BLOCK_SIDE * extent))
    spacing = extent * len(samples) ** (-1 / samples.domain.spatial_dims)
    splits = [
        _split_into_blocks(samples, side / policy.BLOCK_SIDE_RATIO),
        _split_into_blocks(samples, side),
    ]
    return splits, side > policy.WIDE_GAP_IN_SPACINGS * spacing
