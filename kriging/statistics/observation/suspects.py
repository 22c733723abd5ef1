"""Compares each reading with its neighbours, before any model is fitted.

A reading is a suspect only if it stands out under every power of the values, as the largest values
of a skewed variable are real. It is supported if its neighbours stand out with it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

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
_TAMED_QUANTILES = 0.02, 0.98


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


def _least_gross_score(scores: Floats) -> float:
    """The least of the scores that lie above a wide gap, or infinity if there is no such gap."""
    ranked = np.sort(scores)[::-1]
    least = np.maximum(policy.GROSS_SCORE, policy.GROSS_RATIO * ranked[1:])
    return float(np.min(ranked[:-1], where=ranked[:-1] > least, initial=np.inf))


class _Look(NamedTuple):
    """How some of the readings compare with their neighbours.

    Attributes
    ----------
    values
        All the values, under some power and less any covariates' part.
    typical
        The robust standard deviation of a value from its neighbours' median.
    excess
        What the suspects add to the others' squared differences, as a share of those.
    roughness
        For each suspect, how many readings differ as much but have neighbours that differ too.
    scores
        The sizes of the differences in local standard deviations.
    """

    values: Floats
    typical: float
    excess: float
    roughness: float
    scores: Floats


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

    def _less_the_covariates(self, values: Floats) -> Floats:
        """The residuals from a fit in which no far value has more than its share of the say."""
        drift = self.samples.drift
        if len(drift) == 1:
            return values
        tamed = np.clip(values, *np.quantile(values, _TAMED_QUANTILES, method="nearest"))
        return values - np.linalg.lstsq(drift.T, tamed)[0] @ drift

    @cached_property
    def _first_look(self) -> _Look:
        """A look at an even cover and the extremes, under the power where least stands out."""
        values = self.samples.values[0]
        cover = np.unique(self.samples.spread_rows(min(policy.MAX_SCREENED_SAMPLES, len(values))))
        ends = min(policy.SCREENED_EXTREMES, len(values) // 2)
        order = np.argpartition(values, [ends - 1, -ends])
        extremes = np.r_[order[:ends], order[-ends:]]
        rows = np.union1d(cover, extremes)
        is_in_cover = np.isin(rows, cover)
        weights = np.where(np.isin(rows, extremes), 1, len(values) / len(cover))
        neighbours = self._neighbours(rows, policy.COMPARED_NEIGHBOURS)
        looks = []
        for powered in map(self._less_the_covariates, _powers_of(values)):
            differences, spreads = _compared(powered[rows], powered[neighbours])
            typical = _typical_size(differences[is_in_cover])
            scores = np.abs(differences) / np.maximum(spreads, typical)
            is_suspect = scores > policy.SUSPECT_SCORE
            is_rough = ~is_suspect & (np.abs(differences) > policy.SUSPECT_SCORE * typical)
            squares = weights * differences**2
            excess = squares[is_suspect].sum() / (squares[~is_suspect].sum() + 1e-300)
            roughness = weights[is_rough].sum() / max(weights[is_suspect].sum(), 1)
            looks.append(_Look(powered, typical, excess, roughness, scores))
        return min(looks, key=lambda look: look.excess)

    @cached_property
    def _is_mostly_dry(self) -> bool:
        """Whether so many values are the least one that a lone shower would look like a slip."""
        values = self.samples.values[0]
        return bool(np.mean(values == values.min()) > policy.DRY_SHARE)

    @cached_property
    def has_gross_slips(self) -> bool:
        """Whether some readings stand out far more than any others."""
        if len(self._far_rows):
            return True
        if self._is_mostly_dry:
            return False
        look = self._first_look
        count = np.count_nonzero(look.scores >= _least_gross_score(look.scores))
        if look.roughness >= policy.MAX_ROUGH_PER_SUSPECT:  # where many are a bad track, and stay
            return bool(0 < count <= policy.MAX_FAR_VALUES)
        return bool(count > 0)

    @property
    def is_worth_a_trial(self) -> bool:
        """Whether some readings stand out so far that Student's errors should be tried."""
        if len(self.samples) < policy.MIN_SAMPLES_FOR_OUTLIERS:
            return False
        if self.has_gross_slips:
            return True
        return not self._is_mostly_dry and (
            self._first_look.excess > policy.MIN_EXCESS_OF_SUSPECTS
            and self._first_look.roughness < policy.MAX_ROUGH_PER_SUSPECT
        )

    def suspects_and_supported(self) -> tuple[Booleans, Booleans]:
        """Which samples are suspects, and which are borne out by their neighbours."""
        count = len(self.samples)
        if count < policy.MIN_SAMPLES_FOR_OUTLIERS:  # too few to compare, so the kernel must tell
            return np.zeros(count, bool), np.zeros(count, bool)
        values = self._first_look.values
        rows = np.arange(count)
        heights = np.empty(count)
        for batch in np.array_split(rows, count // _ROWS_AT_ONCE + 1):
            background = self._neighbours(batch, policy.BACKGROUND_NEIGHBOURS)
            heights[batch] = values[batch] - np.median(values[background], axis=1)
        is_borne_out = self._supported(
            heights, self._neighbours(rows, policy.SUPPORTING_NEIGHBOURS)
        )
        # Bad readings that meet by chance would hide each other, so they are compared again with
        # neighbours from which the plain suspects have been taken out.
        neighbours = self._neighbours(rows, policy.COMPARED_NEIGHBOURS)
        is_plain = (self._scores(values[neighbours]) > policy.SUSPECT_SCORE) & ~is_borne_out
        scores = self._scores(np.where(is_plain, values - heights, values)[neighbours])
        if self._is_mostly_dry:
            scores[:] = 0
        is_gross = scores >= _least_gross_score(scores)
        is_gross[self._far_rows] = True
        # A slip or two is no reason to doubt the readings that would pass without them.
        squares = (values - np.median(values[neighbours], axis=1)) ** 2
        is_suspect = (scores > policy.SUSPECT_SCORE) & ~is_borne_out & ~is_gross
        excess = squares[is_suspect].sum() / (squares[~is_suspect & ~is_gross].sum() + 1e-300)
        is_doubtful = is_gross.copy()
        if excess > policy.MIN_EXCESS_OF_SUSPECTS or not is_gross.any():
            is_doubtful |= scores > policy.DOUBTFUL_SCORE
        is_doubtful &= ~is_borne_out
        return is_doubtful & (is_gross | is_suspect), ~is_doubtful

    def _scores(self, around: Floats) -> Floats:
        """How far every reading lies from the values `around` it, in local standard deviations."""
        look = self._first_look
        differences, spreads = _compared(look.values, around)
        return np.abs(differences) / np.maximum(spreads, look.typical)

    def _supported(self, heights: Floats, nearest: Integers) -> Booleans:
        """From each sample's height above its background. The same value again is no support."""
        values = self.samples.values[0]
        least = policy.STANDING_OFF_SCORE * _typical_size(heights)
        sizes = np.abs(heights)
        around = np.where(values[nearest] == values[:, None], 0, heights[nearest])
        around *= np.sign(heights)[:, None]
        is_supported = np.zeros(len(values), bool)
        for share in policy.SUPPORTING_SHARES:
            needed = np.maximum(least, share * sizes)
            support = np.sum(around > needed[:, None], axis=1)
            # Bad readings meet by chance, the more often the more of that size stand alone.
            lone_sizes = np.sort(sizes[(sizes > least) & (support == 0)])
            lone = len(lone_sizes) - np.searchsorted(lone_sizes, needed)
            by_chance = lone * bdtrc(support - 1, nearest.shape[1], lone / len(values))
            is_supported |= (support > 0) & (by_chance < policy.MAX_SUPPORTED_BY_CHANCE)
        is_supported &= sizes > least
        # A reading that stays bears out those like it, though it may not be among their nearest.
        alike = max(policy.SUPPORTING_SHARES)
        is_alike = (around > alike * sizes[:, None]) & (alike * around < sizes[:, None])
        is_supported[nearest[is_alike & is_supported[:, None]]] = True
        return is_supported


def _compared(values: Floats, around: Floats) -> tuple[Floats, Floats]:
    """Each value's difference from the median of those around it, and their robust deviation."""
    medians = np.median(around, axis=1)
    spreads = _MEDIAN_TO_DEVIATION * np.median(np.abs(around - medians[:, None]), axis=1)
    return values - medians, spreads
