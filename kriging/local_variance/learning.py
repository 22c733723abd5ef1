"""Learns a model's local variance from its own held-out errors."""

import numpy as np

from ..arrays import Floats
from ..covariance.description import Description
from ..solvers.choice import choose_solver
from ..solvers.groups import typical_error_variance
from ..solvers.neighborhoods import Neighbors
from ..solvers.samples import Samples
from ..statistics import limits
from ..statistics.transforms import Transform
from . import policy
from .factor import LocalVariance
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


def _assembled(
    metric: Floats,
    fields: tuple[RoughnessField, ...],
    regression: Regression,
    tails: TailFit,
    group_variance: float,
) -> LocalVariance:
    """Leaves out the fields that tell nothing, and adds a knot beyond the held-out variances."""
    coefficients = regression.coefficients.copy()
    coefficients[0] += np.log(tails.factor)
    # Far beyond the held-out variances, nothing shows that the roughness still tells, or that
    # the errors are smaller than the kernel says.
    knots = np.r_[regression.knots, regression.knots[-1] + np.log(policy.FAR_VARIANCE_RATIO)]
    far = np.zeros(len(coefficients))
    far[0] = max(coefficients[0, -1], 0)
    coefficients = np.c_[coefficients, far]
    is_used = coefficients[1:].any(axis=1)
    used = tuple(field for field, use in zip(fields, is_used, strict=True) if use)
    return LocalVariance(
        metric, used, knots, coefficients[np.r_[True, is_used]], tails.ratio, group_variance
    )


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
    the kernel's own variance does.
    """
    main = samples.subset(np.flatnonzero(samples.variables == 0))
    if len(np.unique(main.places)) < policy.MIN_PLACES:
        return None
    most_exact = limits.MAX_SAMPLES_FOR_EXACT_HOLDOUT
    solver = choose_solver(description, samples, neighbors, threads, most_exact)
    held = held_out_errors(solver)
    if np.count_nonzero(held.errors) < policy.MIN_PLACES:
        return None
    error_count = held.weights.sum()
    if only_if_needed and error_count < policy.MIN_EFFECTIVE_ERRORS:
        return None

    survey = RoughnessSurvey(solver.description, main, threads)
    regression = regress(held, _roughness_at_errors(survey, samples, held, threads))
    tails = fit_tails(held, regression.factors, transform)
    needed_gain = policy.MIN_GAIN + policy.MIN_GAIN_PER_ERROR * error_count
    if only_if_needed and regression.gain + tails.gain < needed_gain:
        return None
    inflation = policy.INFLATION + policy.INFLATION_TIMES_ERRORS / error_count
    tails = tails._replace(factor=inflation * tails.factor)
    fields = survey.fields(np.ones(len(main), bool))
    return _assembled(survey.metric, fields, regression, tails, typical_error_variance(samples))
