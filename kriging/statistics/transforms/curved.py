"""Transforms whose back-transform the core integrates piece by piece."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial, legendre
from scipy.special import erfcx

from ... import core
from ...arrays import Floats
from ...core.threads import run
from .base import Transform

# A mean that is extrapolated is clamped at so many times the largest sample. A judgement.
CEILING = 5.0
_MILLS_DEGREE = 16
_LEGENDRE_NODES = 24


class Pieces(NamedTuple):
    """A back-transform, as the core's `Curve` takes it.

    Attributes
    ----------
    field_knots, data_knots : array of shape (k,)
        The ends of the pieces, in the field's units and in the data's.
    slopes : array of shape (k + 1,)
        The slope below the first knot, between each two, and above the last.
    bend : tuple of float, or None
        For a Box-Cox curve between the first two knots: its power, pivot ** power, pivot and
        shift.
    """

    field_knots: Floats
    data_knots: Floats
    slopes: Floats
    bend: tuple[float, float, float, float] | None

    def back_transform(self, table: Floats, scores: Floats, threads: int | None) -> None:
        """Does `Transform.back_transform` for this curve."""
        curve = core.native.Curve(*self, *_quadrature())
        run(core.native.BackTransform(curve, scores, table), threads)


class Clamp(NamedTuple):
    """The bounds v ≤ max_variance and m + variance_share · v ≤ max_mean on a field's moments."""

    max_variance: float
    max_mean: float
    variance_share: float = 0.0


@cache
def _quadrature() -> tuple[Floats, Floats]:
    """Mills's ratio as a polynomial in (x − 3) / (x + 3), and the Gauss–Legendre rule."""
    ratio = Chebyshev.interpolate(
        lambda t: erfcx(3 * (1 + t) / (1 - t) / np.sqrt(2)), _MILLS_DEGREE
    )
    coefficients = ratio.convert(kind=Polynomial).coef * np.sqrt(np.pi / 2)
    return coefficients, np.array(legendre.leggauss(_LEGENDRE_NODES))


@dataclass(frozen=True, eq=False)
class Curved(Transform):
    """A transform other than the identity.

    Attributes
    ----------
    typical : float
        The samples' mean, in the data's units.
    ceiling : float
        About the largest mean that a prediction may have, in the data's units.
    """

    typical: float
    ceiling: float

    @abstractmethod
    def pieces(self) -> Pieces:
        """The back-transform, as the core takes it."""

    @property
    def limits(self) -> tuple[float, float]:
        """The values at which the curve's ends are flat, or else infinities."""
        _, knots, slopes, bend = self.pieces()
        low = knots[0] if slopes[0] == 0 else -np.inf
        high = knots[-1] if slopes[-1] == 0 and bend is None else np.inf
        return float(low), float(high)

    def _clamp(self) -> Clamp:
        typical, ceiling = self.forward(np.array([self.typical, self.ceiling]))
        return Clamp(max_variance=(ceiling - typical) ** 2, max_mean=ceiling)

    def back_transform(self, table: Floats, scores: Floats, threads: int | None) -> None:
        """Integrates the moments over each piece of the curve, and maps the quantiles."""
        self.pieces().back_transform(table, scores, threads)

    def may_need_clamping(self, moments: Floats) -> bool:
        """Whether the largest mean and the largest variance together pass a bound."""
        max_variance, max_mean, share = self._clamp()
        mean, variance = np.fmax.reduce(moments, axis=1, initial=-np.inf)
        return bool(variance > max_variance or mean + share * max(variance, 0) > max_mean)

    def clamp(self, moments: Floats) -> bool:
        """Clamps the field's moments so that the data's mean stays near or below the ceiling."""
        max_variance, max_mean, share = self._clamp()
        means, variances = moments
        if share:  # a lognormal's variance may be of any size while its mean is below the ceiling
            max_variance = np.maximum(max_variance, (max_mean - means) / share)
        is_clamped = (variances > max_variance) | (means + share * variances > max_mean)
        np.minimum(variances, max_variance, out=variances)
        np.minimum(means, max_mean - share * variances, out=means)
        return bool(is_clamped.any())
