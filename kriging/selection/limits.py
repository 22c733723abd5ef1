"""The limits that the automatic model keeps its map within."""

import numpy as np

from ..arrays import Floats, Integers
from ..statistics.training_data import TrainingData
from ..statistics.transforms import Identity, Limits
from ..statistics.trends import Trend
from . import policy

_WHOLES = 1.0, 100.0  # of a proportion, and of a percentage
_COMPARED_VALUES = 3  # next to a pile


def _skewness(values: Floats) -> float:
    deviations = values - values.mean()
    return float(np.mean((deviations / (deviations.std() or 1.0)) ** 3))


def is_amount(values: Floats) -> bool:
    """Whether the values are skewed or often 0, and so near to 0 that a map might pass below it."""
    is_skewed = _skewness(values) > policy.AMOUNT_SKEWNESS
    has_zeros = np.count_nonzero(values == 0) >= policy.AMOUNT_ZEROS
    is_near_zero = values.mean() < policy.FLOOR_REACH * values.std()
    return bool(values.min() >= 0 and (is_skewed or has_zeros) and is_near_zero)


def _is_pile(counts: Integers) -> bool:
    """Whether the first of the distinct values, which have these counts, is far too common."""
    least = max(policy.MIN_SAMPLES_IN_A_PILE, policy.MIN_SHARE_IN_A_PILE * counts.sum())
    following = counts[1 : 1 + _COMPARED_VALUES]
    return len(following) == _COMPARED_VALUES and bool(
        counts[0] >= max(least, policy.PILE_RATIO * following.max())
    )


def _has_floor_at_zero(training: TrainingData, trend: Trend, zeros: int) -> bool:
    values = training.main_values
    if not is_amount(values):
        return False
    if not trend.covariates or zeros >= policy.MIN_SAMPLES_IN_A_PILE:
        return True
    residuals = training.prepare(trend, Identity()).residuals()[0]
    return min(_skewness(values), _skewness(residuals)) > policy.AMOUNT_SKEWNESS_WITH_COVARIATES


def limits_of_samples(training: TrainingData, trend: Trend, is_percentage: bool) -> Limits:
    """The limits that one variable's values show. `is_percentage` is what its name says."""
    values = training.main_values
    observation = training.observation
    sides = observation.sides
    is_measured = observation.credible_values == observation.values
    if sides is not None:
        is_measured &= sides == 0
    measured = observation.values[is_measured]
    distinct, counts = np.unique(measured, return_counts=True)
    least = float(values.min())
    largest = float(values.max())
    if len(distinct) == 0 or least == largest:
        return Limits()
    has_low_non_detects = sides is not None and bool(np.any(sides < 0))
    has_high_non_detects = sides is not None and bool(np.any(sides > 0))

    high = np.inf
    is_whole = least >= 0 and counts[-1] >= policy.MIN_SAMPLES_AT_A_WHOLE.get(largest, np.inf)
    if is_percentage and least >= 0 and largest <= _WHOLES[1]:
        high = _WHOLES[1]
    is_topped = is_whole or _is_pile(counts[::-1])
    if is_topped and len(distinct) > 2 and not has_high_non_detects:
        high = largest

    if _is_pile(counts) and not has_low_non_detects:
        return Limits(least, high)
    zeros = np.count_nonzero(values == 0)
    is_positive = least >= 0 and (has_low_non_detects or high in _WHOLES)
    if is_positive or _has_floor_at_zero(training, trend, int(zeros)):
        return Limits(0.0, high)
    return Limits(high=high)


def with_floor_if_needed(limits: Limits, values: Floats, trend: Trend, variance: float) -> Limits:
    """Adds a floor at 0 under values that are never negative, if the chosen model could reach it.

    `variance` is that model's, in the data's units. A covariate may carry the map below 0.
    """
    if limits.low > -np.inf or values.min() < 0 or trend.covariates:
        return limits
    deviation = max(values.std(), np.sqrt(variance))
    if trend.has_slope or values.mean() < policy.FLOOR_REACH * deviation:
        return limits._replace(low=0.0)
    return limits
