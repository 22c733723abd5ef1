"""Compares each reading with its neighbours, before any model is fitted.

A reading is a suspect only if it stands out under every power of the values, as the largest values
of a skewed variable are real. It is supported if its neighbours stand out with it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import bdtrc

from ...arrays import Booleans, Floats, Integers
from ...solvers.index import Index
from ...solvers.samples import Samples
from . import policy
from .far_values import far_rows

_MEDIAN_TO_DEVIATION = 1.4826  # from a normal error's median size to its standard deviation
_ROWS_AT_ONCE = 1 << 17
_ZERO_AS_SHARE_OF_TYPICAL = 0.01


def _powers_of(values: Floats) -> list[Floats]:
    """The values and, unless many are negative, their roots and their logarithms."""
    positive = values[values > 0]
    if len(positive) == 0 or np.mean(values < 0) > policy.MAX_SHARE_OF_NEGATIVE_SLIPS:
        return [values]
    signs = np.sign(values)
    offset = max(positive.min(), _ZERO_AS_SHARE_OF_TYPICAL * np.median(positive))
    sizes = np.abs(values) / offset
    return [values, signs * np.sqrt(sizes), signs * np.log1p(sizes)]


def _typical_size(differences: Floats) -> float:
    """A robust standard deviation. Differences of 0, as among dry gauges, do not count."""
    sizes = np.abs(differences[differences != 0])
    return _MEDIAN_TO_DEVIATION * float(np.median(sizes)) if len(sizes) else np.inf


@dataclass(frozen=True, eq=False)
class Screening:
    """Finds the suspect and the supported readings among one variable's samples.

    Attributes
    ----------
    samples
        The samples, in the data's units.
    threads
        The most threads to use.
    """

    samples: Samples
    threads: int | None

    @cached_property
    def _index(self) -> Index:
        return Index(self.samples, self.samples.domain.even_metric)

    def _neighbours(self, rows: Integers, count: int) -> Integers:
        """The nearest other samples of each of some rows."""
        count = min(count, len(self.samples) - 1)
        each_by_itself = np.arange(len(self.samples)), rows
        positions = self.samples.positions[:, rows]
        return self._index.nearest(positions, count, self.threads, each_by_itself)

    @cached_property
    def _far_rows(self) -> Integers:
        return far_rows(self.samples.values[0])

    @cached_property
    def _first_look(self) -> tuple[float, Floats, float]:
        """What the suspects add to the others' squared differences, under the power where that is
        least; the values under that power; and their typical difference.
        """
        values = self.samples.values[0]
        cover = np.unique(self.samples.spread_rows(min(policy.MAX_SCREENED_SAMPLES, len(values))))
        ends = min(policy.SCREENED_EXTREMES, len(values) // 2)
        order = np.argpartition(values, [ends - 1, -ends])
        extremes = np.r_[order[:ends], order[-ends:]]
        rows = np.union1d(cover, extremes)
        weights = np.where(np.isin(rows, extremes), 1, len(values) / len(cover))
        neighbours = self._neighbours(rows, policy.COMPARED_NEIGHBOURS)
        looks = []
        for powered in _powers_of(values):
            differences, spreads = _compared(powered, rows, neighbours)
            typical = _typical_size(differences[np.isin(rows, cover)])
            is_suspect = np.abs(differences) > policy.SUSPECT_SCORE * np.maximum(spreads, typical)
            squares = weights * differences**2
            excess = squares[is_suspect].sum() / (squares[~is_suspect].sum() + 1e-300)
            looks.append((float(excess), powered, typical))
        return min(looks, key=lambda look: look[0])

    @property
    def is_worth_a_trial(self) -> bool:
        """Whether some readings stand out so far that Student's errors should be tried."""
        values = self.samples.values[0]
        if len(values) < policy.MIN_SAMPLES_FOR_OUTLIERS:
            return False
        if len(self._far_rows):
            return True
        if np.mean(values == values.min()) > policy.DRY_SHARE:  # a lone shower is no slip
            return False
        return self._first_look[0] > policy.MIN_EXCESS_OF_SUSPECTS

    def suspects_and_supported(self) -> tuple[Booleans, Booleans]:
        """Which samples are suspects, and which are borne out by their neighbours."""
        count = len(self.samples)
        is_suspect = np.zeros(count, bool)
        if count < policy.MIN_SAMPLES_FOR_OUTLIERS:
            return is_suspect, is_suspect
        _, powered, typical = self._first_look
        heights = np.empty(count)
        nearest = np.empty((count, policy.SUPPORTING_NEIGHBOURS), np.intp)
        for start in range(0, count, _ROWS_AT_ONCE):
            rows = np.arange(start, min(start + _ROWS_AT_ONCE, count))
            differences, spreads = _compared(
                powered, rows, self._neighbours(rows, policy.COMPARED_NEIGHBOURS)
            )
            scales = np.maximum(spreads, typical)
            is_suspect[rows] = np.abs(differences) > policy.SUSPECT_SCORE * scales
            background = self._neighbours(rows, policy.BACKGROUND_NEIGHBOURS)
            heights[rows] = powered[rows] - np.median(powered[background], axis=1)
            nearest[rows] = self._neighbours(rows, policy.SUPPORTING_NEIGHBOURS)
        is_suspect[self._far_rows] = True
        is_supported = self._supported(heights, nearest)
        return is_suspect & ~is_supported, is_supported

    def _supported(self, heights: Floats, nearest: Integers) -> Booleans:
        """From each sample's height above its background. The same value again is no support."""
        values = self.samples.values[0]
        least = policy.STANDING_OFF_SCORE * _typical_size(heights)
        needed = np.maximum(least, policy.SUPPORTING_SHARE * np.abs(heights))
        supports = np.sign(heights)[:, None] * heights[nearest] > needed[:, None]
        support = np.sum(supports & (values[nearest] != values[:, None]), axis=1)
        stands_off = np.abs(heights) > least
        # Bad readings meet by chance, the more often the more of them stand alone.
        lone_shares = [
            np.mean(stands_off & (support == 0) & (side * heights > 0)) for side in (-1, 1)
        ]
        chances = bdtrc(support - 1, nearest.shape[1], np.where(heights < 0, *lone_shares))
        return stands_off & (chances < policy.CHANCE_OF_SUPPORT)


def _compared(values: Floats, rows: Integers, neighbours: Integers) -> tuple[Floats, Floats]:
    """Each row's difference from its neighbours' median, and their own robust deviation."""
    around = values[neighbours]
    medians = np.median(around, axis=1)
    spreads = _MEDIAN_TO_DEVIATION * np.median(np.abs(around - medians[:, None]), axis=1)
    return values[rows] - medians, spreads
