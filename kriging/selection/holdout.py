"""Scores candidates on held-out blocks of the size of the gaps that the map will have to fill."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers
from ..covariance.description import nugget_of
from ..solvers.choice import choose_solver
from ..solvers.neighborhoods import Neighbors
from ..solvers.samples import Samples
from ..statistics import limits
from ..statistics.area_weights import area_weights, effective_count
from ..statistics.observation.forecasts import CountForecast
from ..statistics.scores import Forecast
from ..statistics.training_data import TrainingData
from . import policy
from .candidates import Candidate
from .splits import splits_of

_UNDETERMINED = 1e50  # a larger variance means that the other samples do not determine the trend


@dataclass(frozen=True, eq=False)
class HoldoutScore:
    """How well a candidate predicted the held-out blocks. The scores are NaN if it predicted none.

    Each held-out sample is weighed by the area that it stands for.

    Attributes
    ----------
    loss : float
        What the candidates are ranked by, before their penalties.
    crps, rmse : float
        Geometric means over the sizes of block, in the data's units.
    coverage : float
        The share of the held-out values within their 95% intervals.
    errors : array
        The standardised errors, from the surest prediction to the least sure.
    weights : array
        The weight of each of those errors, which is 1 outside the clusters.
    """

    loss: float
    crps: float
    rmse: float
    coverage: float
    errors: Floats
    weights: Floats


def score_weights(samples: Samples) -> Floats:
    """The area that each sample stands for, over that of a sample outside the clusters, up to 1.

    Without that limit, chance differences in an even layout's spacing would add noise to the
    scores, and a few stray samples would decide them.
    """
    weights = area_weights(samples)
    main = weights[samples.variables == 0]
    usual = np.quantile(main, policy.FULL_WEIGHT_QUANTILE, weights=main, method="inverted_cdf")
    count = min(policy.MIN_SAMPLES_AT_FULL_WEIGHT, len(main))
    most = min(usual, np.partition(main, -count)[-count])
    return np.minimum(weights / most, 1)


class BlockHoldout:
    """Square blocks of two sizes, the same for every candidate.

    Attributes
    ----------
    has_wide_gaps : bool
        Whether the samples leave gaps that are much wider than an even layout's.
    effective_share : float
        The weighted samples' effective number, over their number. Clusters take it towards 0.
    """

    def __init__(self, training: TrainingData, neighbors: Neighbors, threads: int | None) -> None:
        raw = training.raw
        self._training = training
        self._neighbors = neighbors
        self._threads = threads
        shuffled = np.random.default_rng(0).permutation(len(raw))
        self._rows = np.sort(shuffled[: policy.MAX_HOLDOUT_SAMPLES])
        raw = raw.subset(self._rows)
        self._noise = raw.noise
        self._is_credible = np.ones(len(raw), bool)
        if training.observation.suspects is not None:
            is_main = raw.variables == 0
            self._is_credible[is_main] = ~training.observation.suspects[raw.rows[is_main]]
        self._splits, self.has_wide_gaps = splits_of(raw, threads)
        self._weights = score_weights(raw)
        main = self._weights[raw.variables == 0]
        self.effective_share = effective_count(main) / len(main)

    def _forecasts(
        self, candidate: Candidate, known_mean: Floats | float
    ) -> list[tuple[Forecast, Integers]]:
        """A forecast and its rows, for each size of block in which anything could be predicted."""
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
            rows = rows[self._is_credible[rows]]
            if len(rows) == 0:
                continue
            mean = (means[0] + known)[rows]
            variance = np.maximum(variances + self._noise, nugget_of(description))[rows]
            forecast = self._training.forecast(samples.rows[rows], transform, mean, variance)
            forecasts.append((forecast, rows))
        return forecasts

    def _scores(self, forecast: Forecast, weights: Floats) -> tuple[float, float, float, float]:
        """The loss, the CRPS, the RMSE and the coverage."""
        weights = weights / weights.sum()
        errors = forecast.errors()
        crps = weights @ forecast.crps()
        rmse = np.sqrt(weights @ errors**2)
        logs = np.log([crps + 1e-300, rmse + 1e-300])
        if isinstance(forecast, CountForecast):  # whose CRPS would all but ignore the low rates
            logs[0] = -weights @ forecast.log_probabilities
        loss = np.average(logs, weights=[policy.CRPS_WEIGHT, policy.RMSE_WEIGHT])
        return float(loss), float(crps), float(rmse), float(weights @ forecast.covered())

    def score(self, candidate: Candidate, known_mean: Floats | float) -> HoldoutScore:
        """Scores a candidate. `known_mean` is the given part of its trend, at its samples."""
        forecasts = self._forecasts(candidate, known_mean)
        if not forecasts:
            return HoldoutScore(np.nan, np.nan, np.nan, np.nan, np.zeros(0), np.zeros(0))
        means = []
        for forecast, rows in forecasts:
            means.append(self._scores(forecast, self._weights[rows]))
        losses, crps, rmse, coverages = np.transpose(means)
        errors = np.concatenate([forecast.standardised() for forecast, _ in forecasts])
        weights = np.concatenate([self._weights[rows] for _, rows in forecasts])
        order = np.argsort(np.concatenate([forecast.variance for forecast, _ in forecasts]))
        return HoldoutScore(
            loss=float(losses.mean()),
            crps=_geometric_mean(crps),
            rmse=_geometric_mean(rmse),
            coverage=float(coverages.mean()),
            errors=errors[order],
            weights=weights[order],
        )


def _geometric_mean(scores: Floats) -> float:
    return float(np.prod(np.power(scores, 1 / len(scores))))
