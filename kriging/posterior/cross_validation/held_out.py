"""The one step of a cross-validation that asks the solver for anything."""

import numpy as np

from ...arrays import Floats, Integers
from ...covariance.description import prior_variance
from ..predictor import Predictor

# A variance of this many times the prior's stands for a trend that the other samples leave open.
_NO_INFORMATION = 1e12


def predict_held_out(
    predictor: Predictor, folds: Integers, rows: Integers
) -> tuple[Floats, Floats]:
    """The field's mean and variance at some samples, each from the samples outside its fold.

    Parameters
    ----------
    predictor
        The model.
    folds : array of shape (n,)
        The fold of each of the model's samples. Those of fold -1 only predict the others.
    rows : array of shape (m,)
        The samples to predict.

    Returns
    -------
    mean, variance : arrays of shape (m,)
        In transformed units, without any known mean or the samples' noise. Both are NaN where the
        other samples give no prediction.
    """
    solver = predictor.solver
    means, variances = solver.hold_out(folds, rows)
    is_predicted = variances[rows] < _NO_INFORMATION * prior_variance(solver.description)
    mean = np.where(is_predicted, means[0, rows], np.nan)
    variance = np.where(is_predicted, variances[rows], np.nan)
    return mean, variance
