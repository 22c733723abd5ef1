"""The trend and the variance of a hidden field, as if its samples were independent."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ...arrays import Floats
from .likelihoods import ReadingLikelihood

# The logarithm of the variance stays so near to that of the rough values. Counts that vary no more
# than chance makes them would otherwise have a variance of 0.
_LOG_VARIANCE_BOUNDS = -4.0, 12.0
_FARTHEST_COEFFICIENT = 1e3  # in the rough values' standard deviations


class Marginal(NamedTuple):
    """The likeliest coefficients of the trend and variance about it, and their log-likelihood."""

    coefficients: Floats
    variance: float
    log_likelihood: float


def fit_marginal(
    likelihood: ReadingLikelihood,
    drift: Floats,
    known_mean: Floats,
    noise: Floats,
    weights: Floats,
    variance: float | None = None,
) -> Marginal:
    """Maximises the weighted likelihood of some readings.

    Parameters
    ----------
    likelihood
        That of the n readings.
    drift : array of shape (terms, n)
    known_mean, noise, weights : arrays of shape (n,)
    variance : float, optional
        The field's variance, if the readings cannot tell it, as single trials cannot.
    """
    rough = likelihood.rough_values() - known_mean
    start = np.linalg.lstsq(drift.T, rough)[0]
    rough_trend = start @ drift
    unit = variance or float(np.mean((rough - rough_trend) ** 2)) or float(np.mean(rough**2)) or 1.0
    shares = weights / weights.sum()

    def loss(unknowns: Floats) -> tuple[float, Floats]:
        mean = known_mean + rough_trend + np.sqrt(unit) * unknowns[1:] @ drift
        spread = unit * np.exp(unknowns[0])
        logs, slopes, curvatures = likelihood.tilt(mean, spread + noise)
        by_variance = spread * shares @ (slopes**2 - curvatures) / 2
        by_trend = np.sqrt(unit) * drift @ (shares * slopes)
        return -float(shares @ logs), -np.r_[by_variance, by_trend]

    first = loss(np.zeros(1 + len(drift)))[0]

    def relative_loss(unknowns: Floats) -> tuple[float, Floats]:  # the same in any unit
        value, gradient = loss(unknowns)
        return value - first, gradient

    bounds = [_LOG_VARIANCE_BOUNDS if variance is None else (0.0, 0.0)]
    bounds += [(-_FARTHEST_COEFFICIENT, _FARTHEST_COEFFICIENT)] * len(drift)
    best = minimize(
        relative_loss,
        np.zeros(len(bounds)),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"ftol": 1e-10, "gtol": 1e-6},
    )
    return Marginal(
        start + np.sqrt(unit) * best.x[1:],
        float(unit * np.exp(best.x[0])),
        -float((best.fun + first) * weights.sum()),
    )
