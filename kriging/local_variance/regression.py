"""Fits the local factor's coefficients to held-out errors, by penalised likelihood.

The likelihood is Student's, so that no single error can decide it. The penalties draw the factor
towards 1, and each coefficient towards one value for all distances.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from ..arrays import Floats
from . import policy
from .held_out import HeldOutErrors

_FREEDOM = 5
_NORMAL_SCALE = 0.733  # the squared scale of Student's distribution that best fits N(0, 1)
_KNOT_SPACING = 0.01  # the least, in the logarithm of the variance
_STEPS = 12  # of Fisher scoring
_LARGEST_STEP = 1.5  # in any coefficient


@dataclass(frozen=True, eq=False)
class Regression:
    """The result of `regress`.

    Attributes
    ----------
    knots, coefficients
        As `LocalVariance` has them.
    factors
        The factor on the variance of each held-out error.
    gain
        The penalised log-likelihood, less that of a factor of 1.
    """

    knots: Floats
    coefficients: Floats
    factors: Floats
    gain: float


def _hats(levels: Floats, knots: Floats) -> Floats:
    """Each knot's share in straight lines between the knots, of shape (levels, knots)."""
    return np.column_stack([np.interp(levels, knots, row) for row in np.eye(len(knots))])


def _penalty(knot_count: int, field_count: int, error_count: float) -> Floats:
    """The precision of the prior on c₀ at each knot, and then on each field's two coefficients."""
    growth = 1 + error_count / policy.ERRORS_THAT_DOUBLE_THE_PENALTIES
    steps = np.diff(np.eye(knot_count), axis=0)
    on_level = np.full((knot_count, knot_count), (policy.LEVEL_SPREAD * knot_count) ** -2)
    on_level += growth * steps.T @ steps / policy.LEVEL_STEP_SPREAD**2
    on_field = np.eye(2) / 2 + np.array([[1, -1], [-1, 1]])
    return block_diag(on_level, *[growth * on_field / policy.ROUGHNESS_SPREAD**2] * field_count)


def _step_within_bounds(information: Floats, goal: Floats, first_bounded: int) -> Floats:
    """Solves information · x = goal, with 0 for those from `first_bounded` that would be below."""
    is_free = np.ones(len(goal), bool)
    while True:
        solution = np.zeros(len(goal))
        solution[is_free] = np.linalg.solve(information[np.ix_(is_free, is_free)], goal[is_free])
        bounded = solution[first_bounded:]
        if not (bounded < 0).any():
            return solution
        is_free[first_bounded + np.argmin(bounded)] = False


def regress(held: HeldOutErrors, log_roughness: Floats) -> Regression:
    """Fits the coefficients, given each field's logarithm (fields, errors) without each's fold."""
    levels = np.log(held.variances)
    knots = np.quantile(levels, policy.KNOT_QUANTILES, weights=held.weights, method="inverted_cdf")
    knots += _KNOT_SPACING * np.arange(len(knots))
    ends = knots[list(policy.ROUGHNESS_KNOTS)]
    near_and_far = _hats(levels, ends)
    design = np.hstack(
        [_hats(levels, knots), *(near_and_far * row[:, None] for row in log_roughness)]
    )
    penalty = _penalty(len(knots), len(log_roughness), held.weights.sum())

    def totals_at(theta: Floats) -> Floats:
        return np.exp(design @ theta) * held.variances + held.noise

    def ratios_of(totals: Floats) -> Floats:
        return held.errors**2 / (_FREEDOM * _NORMAL_SCALE * totals)

    def log_posterior(theta: Floats) -> float:
        totals = totals_at(theta)
        deviance = held.weights @ (np.log(totals) + (_FREEDOM + 1) * np.log1p(ratios_of(totals)))
        return float(-(deviance + theta @ penalty @ theta) / 2)

    theta = np.zeros(len(penalty))
    start = log_posterior(theta)
    for _ in range(_STEPS):
        totals = totals_at(theta)
        ratios = ratios_of(totals)
        slopes = design * (1 - held.noise / totals)[:, None]
        weighted = slopes.T * held.weights
        score = weighted @ ((_FREEDOM + 1) * ratios / (1 + ratios) - 1) / 2
        information = weighted @ slopes * (_FREEDOM / (_FREEDOM + 3) / 2)
        goal = information @ theta + score
        step = _step_within_bounds(information + penalty, goal, len(knots)) - theta
        theta += step * _LARGEST_STEP / max(np.abs(step).max(), _LARGEST_STEP)

    on_fields = theta[len(knots) :].reshape(-1, 2) @ _hats(knots, ends).T
    coefficients = np.vstack([theta[: len(knots)], on_fields])
    return Regression(knots, coefficients, np.exp(design @ theta), log_posterior(theta) - start)
