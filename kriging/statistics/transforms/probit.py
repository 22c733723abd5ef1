"""The link from a field to a proportion."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri, owens_t

from ...arrays import Floats
from ...core.threads import Calls, run
from .base import Transform

_FARTHEST_SCORE = 37.0  # beyond it, a chance is 0 in double precision
_POINTS_IN_A_TASK = 1 << 14
_COST_PER_POINT = 500.0  # in multiply-adds


@dataclass(frozen=True)
class Probit(Transform):
    """The proportion is Φ(field), for the normal distribution function Φ."""

    @property
    def text(self) -> None:
        """None, as a binomial distribution brings this link with it."""
        return None

    @property
    def limits(self) -> tuple[float, float]:
        """0 and 1."""
        return 0.0, 1.0

    def forward(self, values: Floats) -> Floats:
        """The normal scores of proportions."""
        return np.clip(ndtri(np.clip(values, 0, 1)), -_FARTHEST_SCORE, _FARTHEST_SCORE)

    def threshold(self, value: float) -> float:
        """The normal score of a proportion, which is infinite from 0 down and from 1 up."""
        return float(ndtri(np.clip(value, 0, 1)))

    def back_transform(self, table: Floats, scores: Floats, threads: int | None) -> None:
        """The moments have closed forms, the second one by Owen's T function."""

        def fill(part: Floats) -> None:
            mean, variance = part[:2]
            part[2:] = ndtr(mean + scores[:, None] * np.sqrt(variance))
            height = mean / np.sqrt(1 + variance)
            rarer = ndtr(-np.abs(height))
            spread = rarer * (1 - rarer) - 2 * owens_t(height, 1 / np.sqrt(1 + 2 * variance))
            part[1] = np.where(variance == 0, 0, np.maximum(spread, 0))
            part[0] = ndtr(height)

        starts = range(0, table.shape[1], _POINTS_IN_A_TASK)
        calls = [partial(fill, table[:, start : start + _POINTS_IN_A_TASK]) for start in starts]
        if calls:
            run(Calls(calls, _COST_PER_POINT * table.shape[1]), threads)

    def inverse(self, field: Floats, threads: int | None, nuggets: Floats | float = 0.0) -> Floats:
        """The mean proportions, over further normal noise of the variances `nuggets`."""
        return ndtr(field / np.sqrt(1 + nuggets))
