"""A transform whose field has errors with heavier tails than the normal's.

Most errors come from one normal distribution, and the rest from a wider one. Unlike Student's,
this mixture has a mean under every back-transform. The errors of several targets are joined as
normal ones would be: each is a rising function of a normal error, which is a Gaussian copula.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri_exp

from ...arrays import Floats
from .base import Transform

# The share of the errors that come from the wider distribution. Saved models depend on it. On 38
# tasks, 0.25 and mixtures of three and five normals gave the same CRPS to within 0.1%.
WIDE_SHARE = 0.15
_SHARES = np.array([1 - WIDE_SHARE, WIDE_SHARE])
# Errors at which the normal scores are tabulated. Straight lines between them are right to 1e-6.
_TABULATED = np.sinh(np.linspace(-5.5, 5.5, 8001))


def _deviations(ratio: float) -> Floats:
    """Those of the two normal distributions, whose mixture has a variance of 1."""
    deviations = np.array([1.0, ratio])
    return deviations / np.sqrt(_SHARES @ deviations**2)


def chance_beyond(errors: Floats, ratio: float) -> Floats:
    """The chance of a standardised error above each of these, under tails of this ratio."""
    return ndtr(-errors[..., None] / _deviations(ratio)) @ _SHARES


@dataclass(frozen=True, eq=False)
class HeavyTailed(Transform):
    """Another transform, with a field whose standardised errors are a mixture of two normals.

    A "score" is still a normal score, so whatever integrates over scores serves these tails too.

    Attributes
    ----------
    inner : Transform
    ratio : float
        The wider distribution's standard deviation over the narrower one's.
    """

    inner: Transform
    ratio: float

    @cached_property
    def _tabulated_scores(self) -> Floats:
        beyond = log_ndtr(-np.abs(_TABULATED)[:, None] / _deviations(self.ratio))
        return -np.sign(_TABULATED) * ndtri_exp(np.logaddexp(*(beyond + np.log(_SHARES)).T))

    @property
    def text(self) -> str | None:
        """That of the inner transform."""
        return self.inner.text

    @property
    def limits(self) -> tuple[float, float]:
        """Those of the inner transform."""
        return self.inner.limits

    def span(self, values: Floats) -> tuple[Floats, Floats]:
        """As the inner transform has it."""
        return self.inner.span(values)

    def forward(self, values: Floats) -> Floats:
        """Takes values from the data's units to the field's."""
        return self.inner.forward(values)

    def threshold(self, value: float) -> float:
        """What the field must exceed for the data to exceed `value`."""
        return self.inner.threshold(value)

    def normal_scores(self, errors: Floats) -> Floats:
        """The normal scores that have the same chance as these standardised errors."""
        return np.interp(errors, _TABULATED, self._tabulated_scores)

    def errors_at(self, scores: Floats, share: Floats | float = 1.0) -> Floats:
        """The standardised errors at normal scores.

        A part that makes only a `share` of the variance is nearer to normal, as the tail's excess
        is mostly cubic in the score.
        """
        if scores.size == 0:  # a map without quantiles needs no table
            return scores
        return scores + share * (np.interp(scores, self._tabulated_scores, _TABULATED) - scores)

    def back_transform(self, table: Floats, scores: Floats, threads: int | None) -> None:
        """The quantiles are those at other scores, and the moments are those of the mixture."""
        if self.inner.is_identity:
            self.inner.back_transform(table, self.errors_at(scores), threads)
            return
        narrow, wide = _deviations(self.ratio)
        of_wide = table[:2] * [[1], [wide**2]]
        self.inner.summarise(of_wide, np.zeros(0), threads)
        table[1] *= narrow**2
        self.inner.back_transform(table, self.errors_at(scores) / narrow, threads)
        gap = of_wide[0] - table[0]
        table[0] += WIDE_SHARE * gap
        table[1] += WIDE_SHARE * (of_wide[1] - table[1] + (1 - WIDE_SHARE) * gap**2)

    def inverse(self, field: Floats, threads: int | None, nuggets: Floats | float = 0.0) -> Floats:
        """Takes values of the field to the data's units, as means over any further errors."""
        if self.inner.is_identity or not np.any(nuggets):
            return self.inner.inverse(field, threads)
        narrow, wide = (
            self.inner.inverse(field, threads, nuggets * deviation**2)
            for deviation in _deviations(self.ratio)
        )
        return narrow + WIDE_SHARE * (wide - narrow)

    def may_need_clamping(self, moments: Floats) -> bool:
        """As the inner transform has it."""
        return self.inner.may_need_clamping(moments)

    def clamp(self, moments: Floats) -> bool:
        """As the inner transform does it."""
        return self.inner.clamp(moments)
