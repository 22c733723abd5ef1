"""How well predictive distributions met the values that they were to predict."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from ..arrays import Booleans, Floats
from .transforms import Transform

Z_95 = float(ndtri(0.975))  # the half-width of a central 95% interval, in standard deviations
_CRPS_SCORES = np.linspace(-4, 4, 41)  # the normal scores of the quantiles that the CRPS sums over
_LARGEST_Z = 40  # beyond it, the normal density is 0 in double precision
_BATCH = 1 << 14  # points whose quantiles are held at once


@dataclass(frozen=True, eq=False)
class Forecast:
    """Predictive distributions, and the measurements that they are to be scored on.

    Attributes
    ----------
    transform : Transform
    mean, variance : array of shape (n,)
        The normal distributions, in the transform's units.
    observed : array of shape (n,)
        The measurements, in the data's units.
    threads : int or None
    """

    transform: Transform
    mean: Floats
    variance: Floats
    observed: Floats
    threads: int | None = None

    def _table(self, scores: Floats, rows: slice = np.s_[:]) -> Floats:
        """The means, the variances and the quantiles at `scores`, in the data's units."""
        table = np.empty((2 + len(scores), len(self.mean[rows])))
        table[0] = self.mean[rows]
        table[1] = self.variance[rows]
        self.transform.summarise(table, scores, self.threads)
        return table

    def moments(self) -> Floats:
        """The means and the variances in the data's units, in two rows."""
        return self._table(np.zeros(0))

    def errors(self) -> Floats:
        """The means less the measurements, in the data's units."""
        return self.moments()[0] - self.observed

    def standardised(self) -> Floats:
        """The measurements less the means, as normal scores.

        Unless the tails are heavy, those are standard deviations of the transformed field.
        """
        errors = self.transform.forward(self.observed) - self.mean
        return self.transform.normal_scores(errors / np.sqrt(np.maximum(self.variance, 1e-300)))

    def surprises(self) -> Floats:
        """The normal scores by which outliers are judged. For exact readings, they are the same."""
        return self.standardised()

    def covered(self) -> Booleans:
        """Which measurements are within their central 95% intervals."""
        low, high = self._table(np.array([-Z_95, Z_95]))[2:]
        return (low <= self.observed) & (self.observed <= high)

    def crps(self) -> Floats:
        """Each measurement's continuous ranked probability score, in the data's units.

        That is twice the mean pinball loss over all quantiles, which a normal has in closed form.
        """
        if self.transform.is_identity:
            z = np.clip(self.standardised(), -_LARGEST_Z, _LARGEST_Z)
            spread = np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2) - 1 / np.sqrt(np.pi)
            return (self.observed - self.mean) * (2 * ndtr(z) - 1) + np.sqrt(self.variance) * spread
        return self._crps_from_quantiles()

    def _quantiles(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """Batches of rows, with the chance that each quantile stands for, and the quantiles."""
        weights = np.exp(-(_CRPS_SCORES**2) / 2)
        for start in range(0, len(self.mean), _BATCH):
            rows = np.s_[start : start + _BATCH]
            yield rows, weights / weights.sum(), self._table(_CRPS_SCORES, rows)[2:]

    def _as_reported(self, quantiles: Floats, rows: slice) -> Floats:
        """What would be read if the true values of these rows were these."""
        return quantiles

    def _crps_from_quantiles(self) -> Floats:
        levels = ndtr(_CRPS_SCORES)
        losses = np.empty(len(self.mean))
        for rows, weights, quantiles in self._quantiles():
            errors = self.observed[rows] - self._as_reported(quantiles, rows)
            losses[rows] = 2 * ((weights * levels) @ errors - weights @ np.minimum(errors, 0))
        return losses
