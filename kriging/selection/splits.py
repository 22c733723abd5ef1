"""Which samples are held out to score the candidates: blocks as wide as the map's gaps."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Integers
from ..solvers.index import Index
from ..solvers.samples import Samples
from ..statistics import limits
from ..statistics.folds import blocks, deal_into_folds, number_labels, on_the_ground
from . import policy

_SMALLEST_SIDE = 1e-6  # in extents; it keeps the blocks' numbers finite
# Groups are held out in place of the small blocks if this share of the samples is in long ones,
# and none has more than the second share, so that enough is left to predict from. Judgements.
_LEAST_SHARE_ON_LINES = 0.5
_MOST_SHARE_OF_A_LINE = 0.3
# Held-out lines pass through every patch of a local solver. Scoring fewer samples, in runs, takes
# fewer patches. It loses little, as the errors along a line are alike. Both are judgements.
_SCORED_IN_A_RUN = 16
_SHARE_SCORED_IN_RUNS = 0.5


def gap_size(samples: Samples, threads: int | None) -> float:
    """The mean distance from places among the samples to the nearest, weighted by that distance."""
    samples = on_the_ground(samples)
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


def lines_to_hold_out(samples: Samples) -> Integers | None:
    """Each sample's group, if the groups are lines that can be held out whole."""
    if samples.groups is None or samples.group_shapes is None:
        return None
    is_on_a_line = samples.group_shapes[1:].any(axis=0)
    largest = np.bincount(samples.groups).max()
    if is_on_a_line.mean() < _LEAST_SHARE_ON_LINES or largest > _MOST_SHARE_OF_A_LINE * len(
        samples
    ):
        return None
    return number_labels(samples.groups)


def _split_by(samples: Samples, folds: Integers, run_length: int = 1) -> Split:
    """Among many samples, only some are scored, in runs of neighbours of one fold."""
    is_exact = len(samples) <= limits.MAX_SAMPLES_FOR_EXACT_HOLDOUT
    if not is_exact:
        folds = deal_into_folds(folds, policy.FOLDS, seed=0)
        folds[folds >= policy.SCORED_FOLDS] = -1
    folds[samples.variables > 0] = -1
    held_out = np.flatnonzero(folds >= 0)
    if is_exact:
        return Split(folds, held_out)
    most = policy.SCORED_FOLDS * policy.MAX_TARGETS_PER_FOLD
    if run_length > 1:
        most = int(_SHARE_SCORED_IN_RUNS * most)
        held_out = held_out[np.argsort(folds[held_out], kind="stable")]
    runs = np.arange(len(held_out)) // run_length
    chosen = np.random.default_rng(0).permutation(runs.max(initial=-1) + 1)[: most // run_length]
    return Split(folds, np.sort(held_out[np.isin(runs, chosen)]))


def splits_of(samples: Samples, threads: int | None) -> tuple[list[Split], bool]:
    """Small blocks or whole lines, and large blocks; and whether the gaps are unusually wide."""
    extent = samples.domain.extent
    side = policy.BLOCK_SIDE_IN_GAPS * gap_size(samples, threads)
    side = float(np.clip(side, _SMALLEST_SIDE * extent, policy.MAX_BLOCK_SIDE * extent))
    spacing = extent * len(samples) ** (-1 / samples.domain.spatial_dims)
    lines = lines_to_hold_out(samples)
    if lines is None:
        fine = _split_by(samples, blocks(samples, side / policy.BLOCK_SIDE_RATIO))
    else:
        fine = _split_by(samples, lines, _SCORED_IN_A_RUN)
    splits = [fine, _split_by(samples, blocks(samples, side))]
    return splits, side > policy.WIDE_GAP_IN_SPACINGS * spacing
