"""How well predictive distributions met the values that they were to predict."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from ..arrays import Floats
from .transforms import Identity, Transform

EDGE = float(ndtri(0.975))
_SCORES = np.linspace(-4, 4, 41)
_BATCH = 1 << 14


@dataclass(frozen=True, eq=False)
class Forecast:
    """Normal distributions in a transform's units, of measurements in the data's."""

    transform: Transform
    mean: Floats
    variance: Floats
    observed: Floats
    threads: int | None = None

    def _table(self, scores: Floats, rows: slice = np.s_[:]) -> Floats:
        table = np.empty((2 + len(scores), len(self.mean[rows])))
        table[0], table[1] = self.mean[rows], self.variance[rows]
        self.transform.summarise(table, scores, self.threads)
        return table

    def moments(self) -> Floats:
        return self._table(np.zeros(0))

    def standardised(self) -> Floats:
        """Positive where the measurement is above the prediction."""
        errors = self.transform.forward(self.observed) - self.mean
        return errors / np.sqrt(np.maximum(self.variance, 1e-300))

    def covered(self) -> Floats:
        """By the central 95% interval."""
        low, high = self._table(np.array([-EDGE, EDGE]))[2:]
        return (low <= self.observed) & (self.observed <= high)

    def crps(self) -> Floats:
        """The continuous ranked probability score: twice the pinball loss, over all quantiles."""
        if isinstance(self.transform, Identity):
            z = np.clip(self.standardised(), -40, 40)
            spread = np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2) - 1 / np.sqrt(np.pi)
            return (self.observed - self.mean) * (2 * ndtr(z) - 1) + np.sqrt(self.variance) * spread
        weights, losses = np.exp(-(_SCORES**2) / 2), []
        weights *= 2 / weights.sum()
        for start in range(0, len(self.mean), _BATCH):
            rows = np.s_[start : start + _BATCH]
            misses = self.observed[rows] - self._table(_SCORES, rows)[2:]
            losses.append((weights * ndtr(_SCORES)) @ misses - weights @ np.minimum(misses, 0))
        return np.concatenate(losses)
