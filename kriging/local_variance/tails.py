"""Fits the weight of the tails, and the errors' overall size under it."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..statistics.transforms import HeavyTailed, Transform
from ..statistics.transforms.heavy_tailed import chance_beyond
from . import policy

_RATIOS = np.geomspace(1, policy.MAX_TAIL_RATIO, 19)
_SCALES = np.exp(np.linspace(-0.3, 1.2, 101))  # of the deviations; 1 is among them


class TailFit(NamedTuple):
    """The tails' ratio, a factor on the variances, and the log-likelihood that both gain."""

    ratio: float
    factor: float
    gain: float


def _moves_the_mean(transform: Transform, ratio: float, values: Floats) -> bool:
    """Whether such tails would move the mean of a target that no sample is near."""
    if ratio == 1 or transform.is_identity:
        return False
    results = np.array([[[values.mean()], [values.var()]]] * 2)
    transform.summarise(results[0], np.zeros(0), 1)
    HeavyTailed(transform, ratio).summarise(results[1], np.zeros(0), 1)
    (mean, variance), (heavy_mean, _) = results[..., 0]
    return bool(abs(heavy_mean - mean) > policy.MAX_SHIFT_BY_TAILS * np.sqrt(variance))


def fit_tails(
    standardised: Floats, weights: Floats, transform: Transform, values: Floats
) -> TailFit:
    """Maximises the likelihood of the numbers of errors between some of their own quantiles.

    So it is the central intervals that hold, however far out the very largest errors lie.

    Parameters
    ----------
    standardised, weights
        The held-out errors over their deviations, and how much each counts.
    transform, values
        The model's transform, and its samples in transformed units.
    """
    levels = np.array(policy.MATCHED_INTERVALS)
    counts = weights.sum() * np.diff(levels, prepend=0, append=1)
    sizes = np.quantile(np.abs(standardised), levels, weights=weights, method="inverted_cdf")
    edges = sizes / _SCALES[:, None]

    def log_likelihoods(ratio: float) -> Floats:
        within = 1 - 2 * chance_beyond(edges, ratio)
        return np.log(np.maximum(np.diff(within, prepend=0, append=1), 1e-12)) @ counts

    as_it_is = log_likelihoods(1.0)[np.argmin(np.abs(_SCALES - 1))]

    def fit_with(ratio: float) -> TailFit:
        gains = log_likelihoods(ratio) - as_it_is
        if ratio > 1:
            gains -= policy.TAIL_PENALTY
        return TailFit(float(ratio), float(_SCALES[gains.argmax()] ** 2), float(gains.max()))

    fits = sorted(map(fit_with, _RATIOS), key=lambda fit: -fit.gain)
    return next(fit for fit in fits if not _moves_the_mean(transform, fit.ratio, values))
