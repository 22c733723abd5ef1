"""Targets that lie exactly on a dry gauge or a non-detect.

The posterior there is the sample's cavity, cut off at its bound. The normal distribution that
serves everywhere else would give the well a chance of exceeding what the laboratory ruled out.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri_exp

from ..arrays import Floats, Integers
from ..geography.grid import Grid
from ..solvers.samples import Samples
from ..statistics.observation.likelihoods import censored_likelihood
from ..statistics.training_data import TrainingData
from ..statistics.transforms import Transform
from ..statistics.trends import Trend
from .outputs import Outputs

_SCORES = np.linspace(-5, 5, 81)[:, None]  # over which the moments are summed
_LEAST_SHARE_OF_PRECISION = 1e-3  # that the cavity has, whatever a local solver's error


class CutOff(NamedTuple):
    """Normal distributions of the field, each only on one side of a bound."""

    mean: Floats
    deviation: Floats
    bounds: Floats
    signs: Floats  # 1 where the field is above its bound, and -1 where it is below

    def _log_chance_beyond(self, field: Floats | float) -> Floats:
        return log_ndtr(self.signs * (self.mean - field) / self.deviation)

    def quantiles(self, levels: Floats) -> Floats:
        """The field at some cumulative probabilities, of shape (levels, 1) or (levels, targets)."""
        outward = np.maximum(np.where(self.signs < 0, levels, 1 - levels), 1e-300)
        scores = ndtri_exp(np.log(outward) + self._log_chance_beyond(self.bounds))
        field = self.mean - self.signs * self.deviation * scores
        return self.signs * np.maximum(self.signs * field, self.signs * self.bounds)

    def results(self, transform: Transform, outputs: Outputs) -> Floats:
        """The outputs in the data's units, but for the local factor."""
        weights = np.exp(-(_SCORES[:, 0] ** 2) / 2)
        values = transform.inverse(self.quantiles(ndtr(_SCORES)), 1)
        mean = np.clip(np.average(values, axis=0, weights=weights), values[0], values[-1])
        variance = np.average((values - mean) ** 2, axis=0, weights=weights)
        levels = np.reshape(outputs.quantiles, (-1, 1))
        rows = [mean, variance, *transform.inverse(self.quantiles(levels), 1)]
        for limit in outputs.exceeds:
            logs = self._log_chance_beyond(transform.threshold(limit))
            outward = np.exp(np.minimum(logs - self._log_chance_beyond(self.bounds), 0))
            rows.append(np.where(self.signs < 0, 1 - outward, outward))
        return np.stack(rows)


@dataclass(frozen=True, eq=False)
class SampleBounds:
    """The samples that give a bound of the field itself, with no error, and are alone at a place.

    Attributes
    ----------
    coordinates : array of shape (axes, n)
    bounds, signs : arrays of shape (n,)
        As in `CutOff`.
    values, noise : arrays of shape (n,)
        Their pseudo-observations, with any known mean.
    """

    coordinates: Floats
    bounds: Floats
    signs: Floats
    values: Floats
    noise: Floats

    @classmethod
    def among(
        cls,
        training: TrainingData,
        samples: Samples,
        trend: Trend,
        transform: Transform,
        bad_rows: Integers,
    ) -> "SampleBounds | None":
        """Those among a model's samples, less the outliers' rows of the input, if there are any."""
        observation = training.observation
        if samples.group_variances or not observation.is_censored.any():
            return None
        is_bound = observation.is_censored & (observation.noise == 0)
        is_bound[bad_rows] = False
        is_alone = np.bincount(samples.places)[samples.places] == 1
        chosen = np.flatnonzero(is_alone & np.isin(samples.rows, np.flatnonzero(is_bound)))
        rows = samples.rows[chosen]
        coordinates = training.coordinates[:, rows]
        likelihood = censored_likelihood(observation, rows, transform)
        values = samples.values[0, chosen] + np.ravel(trend.known_mean(coordinates))
        return cls(coordinates, likelihood.values, likelihood.signs, values, samples.noise[chosen])

    def met_by(self, coordinates: Floats) -> tuple[Integers, Integers]:
        """The targets that have the very coordinates of one of these samples, and those samples."""
        targets = np.flatnonzero(np.isin(coordinates[0], self.coordinates[0]))
        if len(targets) == 0:
            return targets, targets
        count = len(self.bounds)
        both = np.hstack([self.coordinates, coordinates[:, targets]])
        places = np.unique(both, axis=1, return_inverse=True)[1].ravel()
        sample_at = np.full(len(places), -1)
        sample_at[places[:count]] = np.arange(count)
        samples = sample_at[places[count:]]
        return targets[samples >= 0], samples[samples >= 0]

    def cells_in(self, grid: Grid) -> tuple[Integers, Integers]:
        """The rows and the columns of a grid's cells whose centres are at some sample's x and y."""
        x, y = self.coordinates[:2]
        is_met = np.isin(x, grid.x) & np.isin(y, grid.y)
        rows, columns = (
            np.argsort(axis)[np.searchsorted(np.sort(axis), values[is_met])]
            for axis, values in ((grid.y, y), (grid.x, x))
        )
        return rows, columns

    def cut_off(self, samples: Integers, mean: Floats, variance: Floats) -> CutOff:
        """The posteriors at some of the samples, from the normal ones that the solver gives."""
        noise = self.noise[samples]
        variance = np.maximum(variance, 1e-300)
        share = np.maximum(1 - variance / noise, _LEAST_SHARE_OF_PRECISION)
        cavity = mean + (mean - self.values[samples]) * (1 - share) / share
        return CutOff(cavity, np.sqrt(variance / share), self.bounds[samples], self.signs[samples])
