"""Scores candidates on held-out blocks of the size of the gaps that the map will have to fill."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..covariance.description import nugget_of
from ..solvers.choice import choose_solver
from ..solvers.neighborhoods import Neighbors
from ..solvers.samples import Samples
from ..statistics import limits
from ..statistics.scores import Forecast
from . import policy
from .candidates import Candidate
from .splits import splits_of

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
        self._splits, self.has_wide_gaps = splits_of(raw, threads)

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
