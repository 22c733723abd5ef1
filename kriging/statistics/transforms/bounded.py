"""Limits that no value passes, such as 0 and 100 for a percentage."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from .base import Transform
from .curved import Curved, Pieces


class Limits(NamedTuple):
    """The least and the largest value that is possible. Either may be infinite."""

    low: float = -np.inf
    high: float = np.inf

    @property
    def argument(self) -> tuple[float | None, float | None] | None:
        """The `limits` argument that gives them again."""
        if self == Limits():
            return None
        low, high = (limit if np.isfinite(limit) else None for limit in self)
        return low, high


_STRAIGHT_LINE = Pieces(np.zeros(1), np.zeros(1), np.ones(2), bend=None)


@dataclass(frozen=True, eq=False)
class Bounded(Transform):
    """Another transform, under which a field beyond a limit gives the limit itself.

    The distribution of a value then has a share of its probability at each limit, as that of rain
    has at 0. Its mean and variance are integrated with those shares.
    """

    inner: Transform
    bounds: Limits

    @classmethod
    def around(cls, inner: Transform, limits: Limits) -> Transform:
        """The bounded transform, or `inner` itself if it passes neither limit."""
        if limits.low <= inner.limits[0] and inner.limits[1] <= limits.high:
            return inner
        low = max(limits.low, inner.limits[0])
        high = min(limits.high, inner.limits[1])
        return cls(inner.unbounded, Limits(low, high))

    @property
    def text(self) -> str | None:
        """That of the inner transform."""
        return self.inner.text

    @property
    def is_linear(self) -> bool:
        """Whether the inner transform is."""
        return self.inner.is_linear

    @property
    def unbounded(self) -> Transform:
        """The inner transform."""
        return self.inner

    @property
    def offset(self) -> float:
        """That of the inner transform."""
        return self.inner.offset

    @property
    def limits(self) -> tuple[float, float]:
        """The bounds."""
        return self.bounds

    def forward(self, values: Floats) -> Floats:
        """Takes values from the data's units to the field's."""
        return self.inner.forward(values)

    def span(self, values: Floats) -> tuple[Floats, Floats]:
        """As the inner transform has it."""
        return self.inner.span(values)

    def threshold(self, value: float) -> float:
        """What the field must exceed for the data to exceed `value`, which may be infinite."""
        if value < self.bounds.low:
            return -np.inf
        if value >= self.bounds.high:
            return np.inf
        return self.inner.threshold(value)

    @cached_property
    def _pieces(self) -> Pieces:
        """The inner transform's pieces, cut off at the limits."""
        pieces = self.inner.pieces() if isinstance(self.inner, Curved) else _STRAIGHT_LINE
        field, data, slopes, bend = pieces
        low, high = self.bounds
        if low > self.inner.limits[0]:
            start = self.inner.span(np.array([low]))[1]
            first = np.searchsorted(field, start[0], "right")
            field = np.r_[start, field[first:]]
            data = np.r_[low, data[first:]]
            slopes = np.r_[0.0, slopes[first:]]
        if high < self.inner.limits[1]:
            end = self.inner.span(np.array([high]))[0]
            last = np.searchsorted(field, end[0], "left")
            field = np.r_[field[:last], end]
            data = np.r_[data[:last], high]
            slopes = np.r_[slopes[: last + 1], 0.0]
        return Pieces(field, data, slopes, bend if len(field) > 1 else None)

    def back_transform(self, table: Floats, scores: Floats, threads: int | None) -> None:
        """Integrates the moments over each piece of the curve, and maps the quantiles."""
        self._pieces.back_transform(table, scores, threads)
        for rows in table[:1], table[2:]:  # round-off must not carry any past a limit
            np.clip(rows, *self.bounds, out=rows)

    def may_need_clamping(self, moments: Floats) -> bool:
        """Nothing explodes under a ceiling. Otherwise it is as the inner transform has it."""
        return self.bounds.high == np.inf and self.inner.may_need_clamping(moments)

    def clamp(self, moments: Floats) -> bool:
        """As the inner transform does it, unless there is a ceiling."""
        return self.bounds.high == np.inf and self.inner.clamp(moments)
