"""The one step of a cross-validation that asks the solver for anything."""

from dataclasses import replace

import numpy as np

from ...arrays import Floats, Integers
from ...covariance.description import prior_variance
from ...local_variance import learn_local_variance
from ...solvers.base import Solver
from ...statistics.folds import deal_into_folds, number_labels
from ..predictor import Predictor

# A variance of this many times the prior's stands for a trend that the other samples leave open.
_NO_INFORMATION = 1e12
# The folds are dealt into so many batches, and the local variance is learnt without each in turn.
# Each takes about a tenth of an automatic fit's time. The number is a judgement.
FACTOR_BATCHES = 5


def _unseen_factors(
    predictor: Predictor, folds: Integers, rows: Integers, variances: Floats
) -> Floats:
    """The local factor at each held-out sample, learnt afresh without the sample's whole fold.

    The `variances` hold nothing of the groups' errors.
    """
    samples = predictor.samples
    batches = np.full(len(folds), -1)
    is_held = folds >= 0
    batches[is_held] = deal_into_folds(number_labels(folds[is_held]), FACTOR_BATCHES, seed=0)
    factors = np.ones(len(rows))
    for batch in np.unique(batches[rows]):
        local_variance = learn_local_variance(
            predictor.description,
            samples.subset(np.flatnonzero(batches != batch)),
            predictor.transform,
            predictor.neighbors,
            predictor.threads,
        )
        if local_variance is not None:
            is_in_batch = batches[rows] == batch
            positions = samples.positions[:, rows[is_in_batch]]
            local_variance = replace(local_variance, levelling_variance=0.0)
            factors[is_in_batch] = local_variance.at(
                positions, variances[is_in_batch], predictor.threads
            )
    return factors


def _given_the_groups_errors(predictor: Predictor) -> Solver:
    """A solver whose variances are those that would remain if the groups' errors were known."""
    return replace(predictor, samples=replace(predictor.samples, group_variances=None)).solver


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
    if predictor.local_variance is not None:
        scaled = variance
        if solver.samples.group_variances:
            scaled = np.minimum(
                _given_the_groups_errors(predictor).hold_out(folds, rows)[1][rows], variance
            )
        variance = variance + (_unseen_factors(predictor, folds, rows, scaled) - 1) * scaled
    return mean, variance
