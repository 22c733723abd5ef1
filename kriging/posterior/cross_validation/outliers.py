"""The samples that their neighbours predict far worse than chance explains."""

import numpy as np
from scipy.special import ndtri

from ...arrays import Floats, Integers
from .held_out import predict_held_out
from .scoring import Measurements

OUTLIER_CHANCE = 0.05  # that a table without outliers has any sample listed as one
# Suspects are tried again only while they are fewer than this share of the samples, as the rest
# must still predict them. It is a judgement.
_MAX_SHARE_OF_SUSPECTS = 0.25


def outlier_limit(count: int) -> float:
    """The size of `z` past which one of `count` samples is listed as an outlier."""
    return float(-ndtri(OUTLIER_CHANCE / 2 / count))


def worst_first(rows: Integers, z: Floats) -> Integers:
    """`rows`, in the order of the size of their `z`, largest first."""
    return rows[np.argsort(-np.abs(z[rows]), kind="stable")]


def outlier_rows(
    measurements: Measurements, z: Floats, solver_rows: Integers, is_one_at_a_time: bool
) -> Integers:
    """The rows whose `z` is too large, worst first. `solver_rows` has each row's sample.

    A bad sample spoils its neighbours' predictions. So, if the samples were left out one at a time,
    the suspects are tried again with all of them left out.
    """
    predictor = measurements.predictor
    count = len(predictor.samples)
    limit = outlier_limit(len(z))
    rows = np.flatnonzero(np.abs(z) > limit)
    if is_one_at_a_time and 1 < len(rows) < _MAX_SHARE_OF_SUSPECTS * count:
        suspects, suspect_of_row = np.unique(solver_rows[rows], return_inverse=True)
        folds = np.full(count, -1)
        folds[suspects] = 0
        mean, variance = predict_held_out(predictor, folds, suspects)
        forecast = measurements.forecast(rows, mean[suspect_of_row], variance[suspect_of_row])
        is_cleared = np.abs(forecast.surprises()) <= limit
        rows = rows[~is_cleared]
    return worst_first(rows, z)
