"""Scores candidates on held-out blocks of the size of the gaps that the map will have to fill."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers
from ..covariance.description import nugget_of
from ..solvers.choice import choose_solver
from ..solvers.index import Index
from ..solvers.neighborhoods import Neighbors
from ..solvers.samples import Samples
from ..statistics import limits
from ..statistics.folds import blocks, deal_into_folds
from ..statistics.scores import Forecast
from . import policy
from .candidates import Candidate

_SMALLEST_SIDE = 1e-6  # in extents; it keeps the blocks' numbers finite
_UNDETERMINED = 1e50  # a larger variance means that the other samples do not determine the trend


@dataclass(frozen=True, eq=False)
class HoldoutScore:
    """How well a candidate predicted the held-out blocks. The scores are NaN if it predicted none.

    Attributes
    ----------
    crps, rmse : float
        Geometric means over the sizes of block, in the data's units.
    coverage : float
        The share of the held-out values within their 95% intervals.
    errors : array
        The standardised errors, from the surest prediction to the least sure.
    """

    crps: float
    rmse: float
    coverage: float
    errors: Floats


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
class _Split:
    """Each sample's fold, or -1 if it is never held out; and the rows that are scored."""

    folds: Integers
    scored: Integers


def _split_into_blocks(samples: Samples, side: float) -> _Split:
    folds = blocks(samples, side)
    is_exact = len(samples) <= limits.MAX_SAMPLES_FOR_EXACT_HOLDOUT
    if not is_exact:
        folds = deal_into_folds(folds, policy.FOLDS, seed=0)
        folds[folds >= policy.SCORED_FOLDS] = -1
    folds[samples.variables > 0] = -1
    held_out = np.flatnonzero(folds >= 0)
    if is_exact:
        return _Split(folds, held_out)
    most = policy.SCORED_FOLDS * policy.MAX_TARGETS_PER_FOLD
    return _Split(folds, np.sort(np.random.default_rng(0).permutation(held_out)[:most]))


class BlockHoldout:
    """Square blocks of two sizes, the same for every candidate.

    Attributes
    ----------
    has_wide_gaps : bool
        Whether the samples leave gaps that are much wider than an even layout's.
    """

    def __init__(self, raw: Samples, neighbors: Neighbors, threads: int | None) -> None:
        self._neighbors = neighbors
        self._threads = threads
        shuffled = np.random.default_rng(0).permutation(len(raw))
        self._rows = np.sort(shuffled[: policy.MAX_HOLDOUT_SAMPLES])
        raw = raw.subset(self._rows)
        self._observed = raw.values[0]

        extent = raw.domain.extent
        side = policy.BLOCK_SIDE_IN_GAPS * gap_size(raw, threads)
        side = float(np.clip(side, _SMALLEST_SIDE * extent, policy.MAX_BLOCK_SIDE * extent))
        spacing = extent * len(raw) ** (-1 / raw.domain.spatial_dims)
        self.has_wide_gaps = side > policy.WIDE_GAP_IN_SPACINGS * spacing
        self._splits = [
            _split_into_blocks(raw, side / policy.BLOCK_SIDE_RATIO),
            _split_into_blocks(raw, side),
        ]

    def _forecasts(self, candidate: Candidate, known_mean: Floats | float) -> list[Forecast]:
        """One for each size of block in which anything could be predicted."""
        samples = candidate.samples.subset(self._rows)
        description = candidate.kernel.describe(samples.domain)
        most_exact = limits.MAX_SAMPLES_FOR_EXACT_HOLDOUT
        solver = choose_solver(description, samples, self._neighbors, self._threads, most_exact)
        known = np.broadcast_to(known_mean, len(candidate.samples))[self._rows]
        transform = candidate.spec.transform
        forecasts = []
        for split in self._splits:
            means, variances = solver.hold_out(split.folds, split.scored)
            scored = variances[split.scored]
            rows = split.scored[np.isfinite(scored) & (scored < _UNDETERMINED)]
            if len(rows) == 0:
                continue
            mean = (means[0] + known)[rows]
            variance = np.maximum(variances + samples.noise, nugget_of(description))[rows]
            forecasts.append(Forecast(transform, mean, variance, self._observed[rows]))
        return forecasts

    def score(self, candidate: Candidate, known_mean: Floats | float) -> HoldoutScore:
        """Scores a candidate. `known_mean` is the given part of its trend, at its samples."""
        forecasts = self._forecasts(candidate, known_mean)
        if not forecasts:
            return HoldoutScore(np.nan, np.nan, np.nan, np.zeros(0))
        errors = np.concatenate([forecast.standardised() for forecast in forecasts])
        variances = np.concatenate([forecast.variance for forecast in forecasts])
        return HoldoutScore(
            crps=_geometric_mean([forecast.crps().mean() for forecast in forecasts]),
            rmse=_geometric_mean([forecast.rmse() for forecast in forecasts]),
            coverage=float(np.mean([forecast.covered().mean() for forecast in forecasts])),
            errors=errors[np.argsort(variances)],
        )


def _geometric_mean(scores: list[float]) -> float:
    return float(np.prod(np.power(scores, 1 / len(scores))))
