"""The normal-score transform, which makes the samples' histogram normal."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from ...arrays import Floats
from .curved import CEILING, Clamp, Curved, Pieces

# These are judgements. A saved model's map depends on them.
KNOTS = 48
TAIL_WIDTH = 1.0  # the span of scores at either end whose mean slope the tail continues
LEAST_CLAMPED_VARIANCE = 9.0  # the scores' own variance is 1


@dataclass(frozen=True, eq=False)
class NormalScore(Curved):
    """Straight lines between the samples' quantiles at evenly spaced scores, and beyond them.

    Attributes
    ----------
    scores, quantiles : array
        The knots, in the field's units and in the data's.
    tails : tuple of float
        The back-transform's slopes below the first knot and above the last.
    """

    scores: Floats
    quantiles: Floats
    tails: tuple[float, float]

    @classmethod
    def over(cls, values: Floats) -> "NormalScore":
        """The transform for samples with these values."""
        least = values.min()
        largest = values.max()
        edge = -ndtri(0.5 / len(values))
        scores = np.linspace(-edge, edge, KNOTS)
        quantiles = np.quantile(values, ndtr(scores), method="hazen")
        quantiles[0] = least
        quantiles[-1] = largest

        width = min(TAIL_WIDTH, edge)
        inner = np.interp([width - edge, edge - width], scores, quantiles)
        lower_rise, upper_rise = np.abs(inner - [least, largest])
        if least >= 0 and lower_rise > 0:  # the lower tail ends at zero
            if least > 0:
                scores = np.r_[-edge - width * least / lower_rise, scores]
                quantiles = np.r_[0, quantiles]
            lower_rise = 0
        ceiling = least + CEILING * (largest - least)
        tails = (lower_rise / width, upper_rise / width)
        return cls(float(values.mean()), ceiling, scores, quantiles, tails)

    @property
    def text(self) -> str:
        """Always "normal_score"."""
        return "normal_score"

    def _scores_of(self, values: Floats, side: Literal["left", "right"]) -> Floats:
        """The lowest or the highest score that gives each value back. A tie has many."""
        piece = np.searchsorted(self.quantiles, values, side)
        knot = np.maximum(piece - 1, 0)
        slope = self.pieces().slopes[piece]
        # A flat tail never reaches the value.
        distance = np.where(piece == 0, -np.inf, np.inf)
        np.divide(values - self.quantiles[knot], slope, out=distance, where=slope > 0)
        return self.scores[knot] + distance

    def forward(self, values: Floats) -> Floats:
        """The values' scores. A tied value gets that of the middle of its share of probability."""
        lowest = self._scores_of(values, "left")
        highest = self._scores_of(values, "right")
        ends = np.clip([lowest, highest], self.scores[0], self.scores[-1])
        middle = ndtri(ndtr(ends).mean(axis=0))
        return np.where((lowest == highest) & np.isfinite(lowest), lowest, middle)

    def span(self, values: Floats) -> tuple[Floats, Floats]:
        """The lowest and the highest score of each value."""
        return self._scores_of(values, "left"), self._scores_of(values, "right")

    def threshold(self, value: float) -> float:
        """The highest score that is back-transformed to `value`."""
        return float(self._scores_of(np.array([value]), "right")[0])

    def _clamp(self) -> Clamp:
        ceiling = self.threshold(self.ceiling)
        return Clamp(max_variance=max(ceiling**2, LEAST_CLAMPED_VARIANCE), max_mean=ceiling)

    def pieces(self) -> Pieces:
        """The straight lines between the knots, and the two tails."""
        lower_tail, upper_tail = self.tails
        slopes = np.r_[lower_tail, np.diff(self.quantiles) / np.diff(self.scores), upper_tail]
        return Pieces(self.scores, self.quantiles, slopes, bend=None)
