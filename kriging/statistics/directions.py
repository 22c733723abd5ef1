"""Directions, which are kriged as the two components of their unit vectors.

The kriged vector is normal, with one variance in both components. Its direction then has the
projected normal distribution (Mardia and Jupp, 2000), whose shape depends only on the vector's
length in standard deviations.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from ..arrays import Floats
from ..solvers.index import Index
from ..solvers.samples import Samples

FULL_CIRCLE = 360.0
# Values are taken for directions if they lie within the circle, if at least so many, and such a
# share, lie within this angle of either end, and if joining the ends leaves under this share of
# the squared differences between neighbours. Independent values would leave half. Judgements.
MIN_SAMPLES_AT_EACH_END = 2
MIN_SHARE_AT_EACH_END = 0.02
END_OF_THE_CIRCLE = 30.0
MAX_SHARE_LEFT_BY_JOINING = 0.35
# They are also if neighbours differ by nearly a full turn more often than by three quarters of one:
# so many times as often for each degree, and at least in so many pairs.
MIN_RISE_TOWARDS_A_TURN = 1.5
MIN_PAIRS_ACROSS_THE_ENDS = 8
_COMPARED_SAMPLES = 2000
_COMPARED_NEIGHBOURS = 4

# The tables' lengths are length / (1 + length), and their angles are in units of 1 / (1 + length).
_TABULATED_LENGTHS = np.linspace(0, 0.999, 250)
_WIDEST_SCALED_ANGLE = 16.0
_ANGLES_IN_A_TABLE = 1001
_LEAST_CHANCE = 1e-16


def _wrapped(differences: Floats, period: float) -> Floats:
    return (differences + period / 2) % period - period / 2


def look_like_directions(samples: Samples, threads: int | None) -> bool:
    """Whether the values bunch at both 0 and 360, and those two ends lie side by side."""
    values = samples.values[0]
    least = max(MIN_SAMPLES_AT_EACH_END, MIN_SHARE_AT_EACH_END * len(values))
    if values.min() < 0 or values.max() > FULL_CIRCLE:
        return False
    at_ends = values <= END_OF_THE_CIRCLE, values >= FULL_CIRCLE - END_OF_THE_CIRCLE
    if min(map(np.count_nonzero, at_ends)) < least:
        return False
    rows = np.unique(samples.spread_rows(_COMPARED_SAMPLES))
    neighbours = Index(samples, samples.domain.even_metric).nearest(
        samples.positions[:, rows], min(_COMPARED_NEIGHBOURS + 1, len(values)), threads
    )
    differences = values[rows, None] - values[neighbours]
    left = np.sum(_wrapped(differences, FULL_CIRCLE) ** 2)
    turns = np.abs(differences) / FULL_CIRCLE
    across = np.count_nonzero(turns > 7 / 8)
    expected = np.count_nonzero((turns > 5 / 8) & (turns <= 7 / 8)) / 2
    is_heaped = np.mean(values == values.max()) > MIN_SHARE_AT_EACH_END  # as at a ceiling
    if (
        across >= max(MIN_PAIRS_ACROSS_THE_ENDS, MIN_RISE_TOWARDS_A_TURN * expected)
        and not is_heaped
    ):
        return True
    return bool(left < MAX_SHARE_LEFT_BY_JOINING * np.sum(differences**2))


@cache
def _tables() -> tuple[Floats, Floats, Floats]:
    """For each tabulated length: scaled angles from 0 up, the chance of an error within each, and
    the variance of the scaled error.
    """
    lengths = (_TABULATED_LENGTHS / (1 - _TABULATED_LENGTHS))[:, None]
    widest = np.minimum(np.pi * (1 + lengths), _WIDEST_SCALED_ANGLE)
    scaled = widest * np.linspace(0, 1, _ANGLES_IN_A_TABLE)
    angles = (scaled[:, 1:] + scaled[:, :-1]) / (2 * (1 + lengths))
    along = lengths * np.cos(angles)
    densities = np.exp(-(lengths**2) / 2) / np.sqrt(2 * np.pi)
    densities = densities + along * ndtr(along) * np.exp(-((lengths * np.sin(angles)) ** 2) / 2)
    chances = densities / densities.sum(axis=1, keepdims=True)
    within = np.pad(np.cumsum(chances, axis=1), ((0, 0), (1, 0)))
    return scaled, within, np.sum(chances * (angles * (1 + lengths)) ** 2, axis=1)


@dataclass(frozen=True)
class Circle:
    """The scale of some directions, and the two axes along which their vectors are kriged.

    Attributes
    ----------
    period : float
        The value of one full turn.
    start : float
        The least value of a result: 0, or minus half a turn if some samples are negative.
    axis : float
        The first component's direction, in radians. The vectors vary most along it.
    """

    period: float
    start: float
    axis: float

    @classmethod
    def around(cls, values: Floats, period: float) -> "Circle":
        """The circle for samples with these values."""
        vectors = np.exp(2j * np.pi * np.sort(values) / period)
        elongation = np.mean((vectors - vectors.mean()) ** 2)
        return cls(
            period, -period / 2 if values.min() < 0 else 0.0, float(np.angle(elongation) / 2)
        )

    def components(self, values: Floats) -> tuple[Floats, Floats]:
        """The unit vectors of some directions."""
        angles = 2 * np.pi * (values % self.period) / self.period - self.axis
        return np.cos(angles), np.sin(angles)

    def _turned(self, values: Floats) -> Floats:
        turned = (values - self.start) % self.period
        return self.start + np.where(turned == self.period, 0, turned)

    def direction(self, first: Floats, second: Floats) -> Floats:
        """The directions of some vectors."""
        return self._turned((np.arctan2(second, first) + self.axis) * self.period / (2 * np.pi))

    def difference(self, values: Floats, others: Floats) -> Floats:
        """The values less the others, the shorter way round."""
        return _wrapped(values - others, self.period)

    def _shapes(self, first: Floats, second: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Where each vector stands in the tables, and what a scaled angle is in the data's unit."""
        length = np.hypot(first, second)
        shapes = length / (length + np.sqrt(variance) + 1e-300)
        return shapes, (1 - shapes) * self.period / (2 * np.pi)

    def errors_at(self, first: Floats, second: Floats, variance: Floats, level: float) -> Floats:
        """A quantile of the true directions less the kriged ones."""
        shapes, units = self._shapes(first, second, variance)
        scaled, within, _ = _tables()
        chance = abs(2 * level - 1)
        table = [np.interp(chance, *row) for row in zip(within, scaled, strict=True)]
        return np.sign(level - 0.5) * units * np.interp(shapes, _TABULATED_LENGTHS, table)

    def summary(
        self, first: Floats, second: Floats, variance: Floats, levels: tuple[float, ...]
    ) -> Floats:
        """Rows with the direction of kriged vectors, its mean squared error, and its quantiles."""
        direction = self.direction(first, second)
        shapes, units = self._shapes(first, second, variance)
        squares = units**2 * np.interp(shapes, _TABULATED_LENGTHS, _tables()[2])
        quantiles = [
            self._turned(direction + self.errors_at(first, second, variance, level))
            for level in levels
        ]
        return np.stack([direction, squares, *quantiles])

    def normal_scores(
        self, first: Floats, second: Floats, variance: Floats, observed: Floats
    ) -> Floats:
        """Those of observed directions, under the kriged vectors."""
        errors = self.difference(observed, self.direction(first, second))
        shapes, units = self._shapes(first, second, variance)
        scaled, within, _ = _tables()
        rows = np.rint(np.nan_to_num(shapes) / _TABULATED_LENGTHS[1]).astype(np.intp)
        rows = np.minimum(rows, len(scaled) - 1)
        sizes = np.abs(errors) / np.maximum(units, 1e-300)
        chances = np.empty(len(errors))
        for row in np.unique(rows):
            chances[rows == row] = np.interp(sizes[rows == row], scaled[row], within[row])
        return -np.sign(errors) * ndtri(np.maximum((1 - chances) / 2, _LEAST_CHANCE))
