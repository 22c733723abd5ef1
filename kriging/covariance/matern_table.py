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
from numpy.polynomial import chebyshev, polynomial

from .. import core
from ..arrays import Floats

LARGEST_NU = 10_000

_TABLE = core.native.Table
_TERMS, _PIECES = int(_TABLE.TERMS), 1 << _TABLE.SPLIT
_FIRST, _LAST = int(_TABLE.FIRST_OCTAVE), int(_TABLE.LAST_OCTAVE)
_FLAT, _GONE = -56, 9  # exp(-2^k) is 1 below the first, and negligible above the second


@lru_cache(maxsize=4)
def _gaussians(steps: int) -> Floats:
    """Row k holds the pieces of exp(−m 2^(GONE − k / steps)) for m in [1, 2)."""
    rates = 2.0 ** (_GONE - np.arange((_GONE - _FLAT) * steps) / steps)
    centres = 1 + (np.arange(_PIECES) + 0.5) / _PIECES
    nodes = chebyshev.chebpts1(_TERMS) / 2
    # Without its constant term, a piece is small, and so is the round-off of its fit.
    fits = np.expm1(-np.outer(rates, nodes / _PIECES))
    fits = np.linalg.solve(polynomial.polyvander(nodes, _TERMS - 1), fits.T).T
    fits[:, 0] += 1
    return (np.exp(-np.outer(rates, centres))[:, :, None] * fits[:, None]).reshape(len(rates), -1)


@lru_cache(maxsize=16)
def matern_table(nu: float, derivative: bool = False) -> Floats:
    """The table of M, or of its derivative with respect to log ν, in the core's layout."""
    steps = max(6, int(np.ceil(1.2 * np.sqrt(nu))))
    step, gaussians = np.log(2) / steps, _gaussians(steps)

    # Node j is at 4t = 2^(FIRST − GONE + j / steps), and octave i uses the nodes from i · steps.
    count = (_LAST - _FIRST) * steps + len(gaussians)
    logs = (_FIRST - _GONE - 2) * np.log(2) + step * np.arange(count) - np.log(nu)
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
    pieces = (np.ascontiguousarray(octaves) @ gaussians).reshape(len(octaves), _PIECES, _TERMS)
    pieces[:, :, 0] += after[:, None]
    table = np.vstack([pieces.reshape(-1, _TERMS), np.zeros(_TERMS)])
    table[0] = 0
    table[0, 0] = not derivative  # s = 0 lands here
    table.flags.writeable = False
    return table
