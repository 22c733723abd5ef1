"""The scores of held-out readings that are bounds or counts."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincc, ndtr, ndtri, pdtr

from ...arrays import Booleans, Floats, Integers
from ..scores import Z_95, Forecast
from .likelihoods import likelihood_of
from .model import ObservationModel

# The field's normal scores over which a count's cumulative probability is summed. They give its own
# normal score to within half their step.
_SCORES = np.linspace(-6, 6, 97)[:, None]
_DRAWS = 64  # of each count, for its CRPS. Their error averages out over the samples
_BATCH = 1 << 12
_LEAST_CHANCE = 1e-16
_LARGEST_EXPECTED_COUNT = 1e15  # that can be drawn from


@dataclass(frozen=True, eq=False, kw_only=True)
class InexactForecast(Forecast):
    """A forecast of readings of which some take up a whole range of the cumulative probability.

    Such a reading's normal score is taken at a random point of that range (Dunn and Smyth, 1996).
    The scores are then standard normal if the forecasts are right.

    Attributes
    ----------
    observation, rows
        How the values were observed, and the rows of the input that are forecast.
    uniforms
        For each of those rows, a number from 0 to 1 that picks the point.
    """

    observation: ObservationModel
    rows: Integers
    uniforms: Floats

    @abstractmethod
    def _cumulative_range(self) -> tuple[Floats, Floats]:
        """The chances of less than each reading, and of no more than it."""

    @cached_property
    def _range(self) -> Floats:
        return np.clip(self._cumulative_range(), 0, 1)

    @property
    def _is_range(self) -> Booleans:
        return self.observation.is_censored[self.rows] | self.observation.is_of_counts

    def _scores_at(self, chances: Floats) -> Floats:
        scores = ndtri(np.clip(chances, _LEAST_CHANCE, 1 - _LEAST_CHANCE))
        if self._is_range.all():
            return scores
        return np.where(self._is_range, scores, super().standardised())

    def probabilities(self) -> Floats:
        """The chance of each bound or count, and NaN for an exact reading."""
        low, high = self._range
        return np.where(self._is_range, high - low, np.nan)

    def standardised(self) -> Floats:
        """The readings' normal scores."""
        low, high = self._range
        return self._scores_at(low + self.uniforms * (high - low))

    def surprises(self) -> Floats:
        """The normal score nearest to 0 that each reading allows."""
        return self._scores_at(np.clip(0.5, *self._range))

    def covered(self) -> Booleans:
        """Which readings' normal scores are within their central 95% intervals."""
        return np.abs(self.standardised()) <= Z_95


class CensoredForecast(InexactForecast):
    """A forecast of readings of which some are non-detects or lie at a limit.

    A non-detect cannot tell values beyond its limit apart. So its errors are those of the forecast
    as the laboratory would report it, with all such values at the limit. The other readings are
    treated alike, with the farthest limit, or a forecast would gain by being too low.
    """

    def _cumulative_range(self) -> tuple[Floats, Floats]:
        is_below = self.observation.is_below[self.rows]
        least, largest = self.transform.span(self.observed)
        errors = np.where(is_below, largest, least) - self.mean
        errors /= np.sqrt(np.maximum(self.variance, 1e-300))
        chances = ndtr(self.transform.normal_scores(errors))
        return np.where(is_below, 0, chances), np.where(is_below, chances, 1)

    @cached_property
    def _reported_range(self) -> tuple[Floats, Floats] | None:
        sides = self.observation.sides
        if sides is None:
            return None
        values = self.observation.values
        lowest = values[sides < 0].min() if np.any(sides < 0) else -np.inf
        highest = values[sides > 0].max() if np.any(sides > 0) else np.inf
        low = np.where(sides < 0, values, np.minimum(lowest, values))
        high = np.where(sides > 0, values, np.maximum(highest, values))
        return low[self.rows], high[self.rows]

    def _as_reported(self, quantiles: Floats, rows: slice) -> Floats:
        if self._reported_range is None:
            return quantiles
        low, high = self._reported_range
        return np.clip(quantiles, low[rows], high[rows])

    def errors(self) -> Floats:
        """The means of the values as they would be reported, less the readings."""
        errors = super().errors()
        if self._reported_range is not None:
            for rows, weights, quantiles in self._quantiles():
                errors[rows] += weights @ (self._as_reported(quantiles, rows) - quantiles)
        return errors

    def crps(self) -> Floats:
        """The CRPS of the values as they would be reported."""
        return self._crps_from_quantiles()


class CountForecast(InexactForecast):
    """A forecast of counts, which are scored as proportions or rates."""

    @cached_property
    def _sizes(self) -> Floats:
        assert self.observation.sizes is not None
        return self.observation.sizes[self.rows]

    @cached_property
    def log_probabilities(self) -> Floats:
        """The logarithm of each count's chance."""
        likelihood = likelihood_of(self.observation, self.rows, self.transform)
        return likelihood.tilt(self.mean, np.maximum(self.variance, 1e-100)).log_probabilities

    def _rates(self, scores: Floats, rows: Integers) -> Floats:
        field = self.mean[rows] + scores * np.sqrt(self.variance[rows])
        return self.transform.inverse(field, self.threads)

    def _cumulative_range(self) -> tuple[Floats, Floats]:
        counts = self.observation.counts[self.rows]
        chances = np.exp(self.log_probabilities)
        is_binomial = self.observation.distribution == "binomial"
        is_full = is_binomial & (counts == self._sizes)
        below = np.where(is_full, 1 - chances, 0)
        weights = np.exp(-(_SCORES[:, 0] ** 2) / 2)
        between = np.flatnonzero((counts > 0) & ~is_full)
        for start in range(0, len(between), _BATCH):
            rows = between[start : start + _BATCH]
            rates = self._rates(_SCORES, rows)
            if is_binomial:
                fewer = betaincc(counts[rows], self._sizes[rows] - counts[rows] + 1, rates)
            else:
                fewer = pdtr(counts[rows] - 1, self._sizes[rows] * rates)
            below[rows] = weights @ fewer / weights.sum()
        return below, below + chances

    def crps(self) -> Floats:
        """The CRPS of the counts over their sizes. For single trials, that is Brier's score."""
        if self.observation.is_binary:
            return self.errors() ** 2
        rng = np.random.default_rng(0)
        levels = (np.arange(_DRAWS)[:, None] + 0.5) / _DRAWS
        order = np.argsort(self.uniforms)  # which does not depend on the order of the input
        scores = np.empty(len(order))
        for start in range(0, len(order), _BATCH):
            rows = order[start : start + _BATCH]
            rates = self._rates(ndtri(levels), rows)
            sizes = self._sizes[rows]
            if self.observation.distribution == "binomial":
                draws = rng.binomial(sizes.astype(np.int64), rates)
            else:
                draws = rng.poisson(np.minimum(sizes * rates, _LARGEST_EXPECTED_COUNT))
            errors = self.observed[rows] - np.sort(draws, axis=0) / sizes
            scores[rows] = 2 * np.mean(levels * errors - np.minimum(errors, 0), axis=0)
        return scores
