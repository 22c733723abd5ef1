"""Learns a model's local variance from its own held-out errors."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..covariance.description import Description
from ..solvers.base import Solver
from ..solvers.choice import choose_solver
from ..solvers.neighborhoods import Neighbors
from ..solvers.samples import Samples
from ..statistics import limits
from ..statistics.scores import Forecast
from ..statistics.transforms import Transform
from . import policy
from .factor import LocalVariance
from .groups import levelled_samples, levelling_variance
from .held_out import HeldOutErrors, held_out_errors
from .regression import Regression, regress
from .roughness import RoughnessField, RoughnessSurvey
from .tails import TailFit, fit_tails


def _logarithm(
    field: RoughnessField, metric: Floats, positions: Floats, threads: int | None
) -> Floats:
    alone = LocalVariance(metric, (field,), np.zeros(1), np.array([[0.0], [1.0]]), 1.0)
    return np.log(alone.at(positions, np.ones(positions.shape[1]), threads))


def _roughness_at_errors(
    survey: RoughnessSurvey, samples: Samples, held: HeldOutErrors, threads: int | None
) -> Floats:
    """The logarithm of each field at each held-out error, from the samples outside its fold."""
    is_main = samples.variables == 0
    logarithms = np.empty((len(survey), len(held.rows)))
    for fold in np.unique(held.folds[held.rows]):
        is_in_fold = held.folds[held.rows] == fold
        positions = samples.positions[:, held.rows[is_in_fold]]
        for row, field in zip(logarithms, survey.fields(held.folds[is_main] != fold), strict=True):
            row[is_in_fold] = _logarithm(field, survey.metric, positions, threads)
    return logarithms


def _strength(transform: Transform, held: HeldOutErrors, factors: Floats) -> float:
    """The largest power of the factors that keeps the held-out means and their total about right.

    Under a curved transform the mean grows quickly with the variance, and so with its errors.
    """
    if transform.is_linear:
        return 1.0
    observed = transform.inverse(held.values, 1)

    def bias_and_rmse(power: float) -> tuple[float, float]:
        variances = factors**power * held.variances
        forecast = Forecast(transform, held.values - held.errors, variances, observed, 1)
        errors = forecast.moments()[0] - observed
        bias = np.average(errors, weights=held.weights)
        return abs(bias), np.sqrt(np.average(errors**2, weights=held.weights))

    bias, rmse = bias_and_rmse(0.0)
    allowed = bias + policy.MAX_ADDED_BIAS * rmse, policy.MAX_RMSE_RATIO * rmse
    for power in policy.STRENGTHS:
        if np.all(np.less_equal(bias_and_rmse(power), allowed)):
            return power
    return 0.0


def _assembled(
    survey: RoughnessSurvey, regression: Regression, tails: TailFit, strength: float
) -> LocalVariance:
    """Leaves out the fields that tell nothing, and adds a knot beyond the held-out variances."""
    coefficients = regression.coefficients.copy()
    coefficients[0] += np.log(tails.factor)
    coefficients *= strength
    # Far beyond the held-out variances, nothing shows that the roughness still tells, or that
    # the errors are smaller than the kernel says.
    knots = np.r_[regression.knots, regression.knots[-1] + np.log(policy.FAR_VARIANCE_RATIO)]
    far = np.zeros(len(coefficients))
    far[0] = max(coefficients[0, -1], 0)
    coefficients = np.c_[coefficients, far]
    is_used = coefficients[1:].any(axis=1)
    used = tuple(field for field, use in zip(survey.fields(), is_used, strict=True) if use)
    coefficients = coefficients[np.r_[True, is_used]]
    return LocalVariance(survey.metric, used, knots, coefficients, tails.ratio)


def _learnt_with(
    solver: Solver, transform: Transform, only_if_needed: bool
) -> LocalVariance | None:
    held = held_out_errors(solver)
    if np.count_nonzero(held.errors) < policy.MIN_PLACES:
        return None
    error_count = held.weights.sum()
    if only_if_needed and error_count < policy.MIN_EFFECTIVE_ERRORS:
        return None

    samples = solver.samples
    main = samples.subset(np.flatnonzero(samples.variables == 0))
    survey = RoughnessSurvey(solver.description, main, solver.threads)
    regression = regress(held, _roughness_at_errors(survey, samples, held, solver.threads))
    tails = fit_tails(held, regression.factors, transform)
    needed_gain = policy.MIN_GAIN + policy.MIN_GAIN_PER_ERROR * error_count
    if only_if_needed and regression.gain + tails.gain < needed_gain:
        return None
    inflation = policy.INFLATION + policy.INFLATION_TIMES_ERRORS / error_count
    tails = tails._replace(factor=inflation * tails.factor)
    strength = _strength(transform, held, tails.factor * regression.factors)
    if only_if_needed and strength == 0:
        return None
    return _assembled(survey, regression, tails, strength)


def learn_local_variance(
    description: Description,
    samples: Samples,
    transform: Transform,
    neighbors: Neighbors,
    threads: int | None,
    *,
    only_if_needed: bool = False,
) -> LocalVariance | None:
    """The local variance of a model, or None if its samples are too few to show any.

    With `only_if_needed`, it is also None unless it clearly fits the held-out errors better than
    the kernel's own variance does, or if many samples tie at their least value.
    """
    is_main = samples.variables == 0
    if np.count_nonzero(np.bincount(samples.places[is_main])) < policy.MIN_PLACES:
        return None
    values = samples.values[0, is_main]
    if only_if_needed and np.mean(values == values.min()) > policy.MAX_SHARE_AT_THE_FLOOR:
        return None

    def solver_of(samples: Samples) -> Solver:
        most_exact = limits.MAX_SAMPLES_FOR_EXACT_LOCAL_VARIANCE
        return choose_solver(description, samples, neighbors, threads, most_exact)

    solver = solver_of(samples)
    if not samples.group_variances:
        return _learnt_with(solver, transform, only_if_needed)
    levelled = solver_of(levelled_samples(solver))
    learnt = _learnt_with(levelled, transform, only_if_needed)
    if learnt is None:
        return None
    return replace(learnt, levelling_variance=levelling_variance(solver, levelled))
