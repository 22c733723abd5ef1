"""The columns and the scores of a cross-validation, from the held-out means and variances."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Floats, Integers
from ...statistics.coverage import coverage_at
from ...statistics.scores import Forecast
from ..predictor import Predictor


@dataclass(frozen=True, eq=False)
class Measurements:
    """The rows of the input that are to be predicted. Each array has shape (rows,).

    Attributes
    ----------
    predictor : Predictor
        The model that predicts them.
    observed : array
        The values, in the data's units.
    known_mean : array
        The given part of the trend, in transformed units.
    noise : array
        The variance of each measurement's error.
    """

    predictor: Predictor
    observed: Floats
    known_mean: Floats
    noise: Floats

    def _forecast(self, rows: Integers, mean: Floats, variance: Floats) -> Forecast:
        predictor = self.predictor
        mean = mean + self.known_mean[rows]
        return Forecast(
            predictor.back_transform, mean, variance, self.observed[rows], predictor.threads
        )

    def forecast(self, rows: Integers, mean: Floats, variance: Floats) -> Forecast:
        """The distributions of some measurements, from the held-out field at those `rows`.

        A measurement has its noise, which the field's variance does not.
        """
        return self._forecast(rows, mean, variance + self.noise[rows])

    def columns(self, mean: Floats, variance: Floats) -> dict[str, Floats]:
        """The table's columns, from the held-out field at every row."""
        prediction, spread = self._forecast(np.arange(len(mean)), mean, variance).moments()
        rows = np.flatnonzero(~np.isnan(variance))
        z = np.full(len(mean), np.nan)
        z[rows] = self.forecast(rows, mean[rows], variance[rows]).standardised()
        return {"observed": self.observed, "prediction": prediction, "variance": spread, "z": z}

    def scores(
        self, table: pd.DataFrame, weights: Floats, mean: Floats, variance: Floats
    ) -> pd.Series:
        """The weighted scores of the rows that have a prediction. `table` has the `columns`."""
        rows = np.flatnonzero(~np.isnan(variance))
        weights = weights[rows]
        errors = (table["prediction"].to_numpy() - self.observed)[rows]
        z = table["z"].to_numpy()[rows]
        crps = self.forecast(rows, mean[rows], variance[rows]).crps()
        scores = {
            "bias": np.average(errors, weights=weights),
            "mae": np.average(np.abs(errors), weights=weights),
            "rmse": np.sqrt(np.average(errors**2, weights=weights)),
            "crps": np.average(crps, weights=weights),
            "coverage95": coverage_at(z, weights, np.array([0.95]))[0],
            "z_spread": np.hypot.reduce(z * np.sqrt(weights / weights.sum())),  # cannot overflow
        }
        return pd.Series(scores)
