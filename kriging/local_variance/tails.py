"""Fits the weight of the tails, and the errors' overall size under it."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..statistics.folds import thinned
from ..statistics.transforms import HeavyTailed, Transform
from ..statistics.transforms.heavy_tailed import chance_beyond
from . import policy
from .held_out import HeldOutErrors

_RATIOS = np.geomspace(1, policy.MAX_TAIL_RATIO, 19)
_SCALES = np.exp(np.linspace(-0.3, 1.2, 101))  # of the deviations; 1 is among them
_PROBES = 300  # held-out samples that stand for the map


class TailFit(NamedTuple):
    """The tails' ratio, a factor on the variances, and the log-likelihood that both gain."""

    ratio: float
    factor: float
    gain: float


class _MeanShift:
    """Tells whether tails would move the means of a curved transform too far."""

    def __init__(self, transform: Transform, held: HeldOutErrors, variances: Floats) -> None:
        self._transform = transform
        rows, self._weights = thinned(held.weights, _PROBES)
        mean = np.average(held.values, weights=held.weights)
        variance = np.average((held.values - mean) ** 2, weights=held.weights)
        # The last column is a target that no sample is near.
        self._field = np.c_[[(held.values - held.errors)[rows], variances[rows]], [mean, variance]]
        self._means = self._means_under(transform)
        observed = transform.inverse(held.values, 1)
        centre = np.average(observed, weights=held.weights)
        self._spread = np.average(np.abs(observed - centre), weights=held.weights)

    def _means_under(self, transform: Transform) -> Floats:
        table = self._field.copy()
        transform.summarise(table, np.zeros(0), 1)
        return table[0]

    def allows(self, ratio: float) -> bool:
        """Whether the mean of the map, and that of a far target, stay within their bounds."""
        if ratio == 1:
            return True
        shifts = (
            self._means_under(HeavyTailed(self._transform, ratio)) - self._means
        ) / self._spread
        of_map = np.average(shifts[:-1], weights=self._weights)
        return bool(
            abs(of_map) <= policy.MAX_SHIFT_OF_MAP and abs(shifts[-1]) <= policy.MAX_FAR_SHIFT
        )


def fit_tails(held: HeldOutErrors, factors: Floats, transform: Transform) -> TailFit:
    """Maximises the likelihood of the numbers of errors between some of their own quantiles.

    So it is the central intervals that hold, however far out the very largest errors lie.
    `factors` are those on the held-out variances, and `transform` is the model's.
    """
    variances = factors * held.variances
    standardised = held.errors / np.sqrt(variances + held.noise)
    weights = held.weights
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
    if transform.is_identity:
        return fits[0]
    shift = _MeanShift(transform, held, variances)
    return next(fit for fit in fits if shift.allows(fit.ratio))
