"""Piecewise polynomial tables of the Matérn correlation, for any smoothness.

With s the squared distance in ranges, the correlation is a mixture of Gaussians,

    M(s) = E[exp(−s / 4t)],  t ~ Gamma(ν).

The trapezoid rule in log t converges geometrically. With a whole number of steps to an octave,
every octave of s sees the same Gaussians, and only their weights shift. So a table is one
matrix product, accurate to a few units in the last place, and free of the overflow that the
Bessel form meets at large ν.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats
from .table_layout import CENTRES, FIRST_OCTAVE, LAST_OCTAVE, NODES, PIECES, TERMS, coefficients

LARGEST_NU = 10_000  # a judgement: by then the correlation is all but a Gaussian

_FLAT = -56  # exp(−2^k) is 1 for a smaller k
_GONE = 9  # and negligible for a larger one


@lru_cache(maxsize=4)
def _gaussians(steps: int) -> Floats:
    """Row k holds the pieces of exp(−m 2^(GONE − k / steps)) for m in [1, 2)."""
    rates = 2.0 ** (_GONE - np.arange((_GONE - _FLAT) * steps) / steps)
    # Without its constant term, a piece is small, and so is the round-off of its fit.
    fits = np.expm1(-np.outer(rates, NODES / PIECES))
    fits = coefficients(fits)
    fits[:, 0] += 1
    return (np.exp(-np.outer(rates, CENTRES))[:, :, None] * fits[:, None]).reshape(len(rates), -1)


@lru_cache(maxsize=16)
def matern_table(nu: float, derivative: bool = False) -> Floats:
    """The table of M, or of its derivative with respect to log ν, in the core's layout."""
    steps = max(6, int(np.ceil(1.2 * np.sqrt(nu))))
    step = np.log(2) / steps
    gaussians = _gaussians(steps)

    # Node j is at 4t = 2^(FIRST − GONE + j / steps), and octave i uses the nodes from i · steps.
    count = (LAST_OCTAVE - FIRST_OCTAVE) * steps + len(gaussians)
    logs = (FIRST_OCTAVE - _GONE - 2) * np.log(2) + step * np.arange(count) - np.log(nu)
    scores = np.maximum(nu * (logs - np.expm1(np.minimum(logs, 700))), -400)
    weights = np.where(scores > -400, np.exp(scores), 0)
    # The nodes before the first form a geometric series, and see only exp(-∞).
    ratio = -np.expm1(-nu * step)
    before = weights[0] * (1 - ratio) / ratio
    total = weights.sum() + before
    if derivative:
        slopes = nu * logs
        slopes -= (weights @ slopes + before * (slopes[0] - nu * step / ratio)) / total
        weights = weights * slopes
    weights /= total

    octaves = sliding_window_view(weights, len(gaussians))[:-1:steps]
    after = np.cumsum(weights[::-1])[::-1][len(gaussians) :: steps]
    pieces = (np.ascontiguousarray(octaves) @ gaussians).reshape(len(octaves), PIECES, TERMS)
    pieces[:, :, 0] += after[:, None]
    table = np.vstack([pieces.reshape(-1, TERMS), np.zeros(TERMS)])
    table[0] = 0
    table[0, 0] = 0 if derivative else 1  # s = 0 lands here
    table.flags.writeable = False
    return table
