"""How often intervals hold, and how surely that is known.

All of it follows from `z`, the normal score of each measurement's cumulative probability under its
forecast, which is standard normal if the forecasts are right.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from ..arrays import Floats, Integers
from .folds import number_labels

_RIDGE = 1e-300  # keeps a ratio finite where nothing varies


def coverage_at(z: Floats, weights: Floats, levels: Floats) -> Floats:
    """The weighted share of the measurements within their central intervals of each probability."""
    first_within = np.searchsorted(ndtri(0.5 + levels / 2), np.abs(z))
    totals = np.cumsum(np.bincount(first_within, weights, len(levels) + 1))
    return totals[:-1] / totals[-1]


def correlation_within(z: Floats, weights: Floats, folds: Integers) -> float:
    """The correlation, from 0 to 1, between the sizes of two errors in one fold.

    It is one less the ratio of the variance within the folds to that of all the errors, for the
    probabilities of the narrowest intervals that hold them. Each fold counts by its pairs' weight.
    """
    folds = number_labels(folds)
    sizes = 2 * ndtr(np.abs(z)) - 1
    sizes -= np.average(sizes, weights=weights)
    totals = np.bincount(folds, weights)
    pairs = np.sum(totals**2 - np.bincount(folds, weights**2))
    squares = totals * np.bincount(folds, weights * sizes**2)
    within = np.sum(squares - np.bincount(folds, weights * sizes) ** 2)
    # Few folds show less variance than there is. Right forecasts give sizes a variance of 1/12.
    variance = max(float(np.average(sizes**2, weights=weights)), 1 / 12)
    return float(np.clip(1 - within / (pairs * variance + _RIDGE), 0, 1))


def independent_count(weights: Floats, folds: Integers, correlation: float) -> float:
    """The number of independent measurements whose coverage would be as sure as these ones'.

    That allows for unequal weights and for a `correlation` within each fold (Kish 1965).
    """
    totals = np.bincount(folds, weights)
    squares = (1 - correlation) * (weights @ weights) + correlation * (totals @ totals)
    return float(weights.sum() ** 2 / squares)
