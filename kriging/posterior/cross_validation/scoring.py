"""The columns and the scores of a cross-validation, from the held-out means and variances."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Floats, Integers
from ...statistics.coverage import coverage_at
from ...statistics.observation.forecasts import InexactForecast
from ...statistics.scores import Forecast
from ...statistics.training_data import TrainingData
from ..predictor import Predictor


def summary_of(errors: Floats, crps: Floats, z: Floats, weights: Floats) -> pd.Series:
    """The weighted scores of some rows."""
    scores = {
        "bias": np.average(errors, weights=weights),
        "mae": np.average(np.abs(errors), weights=weights),
        "rmse": np.sqrt(np.average(errors**2, weights=weights)),
        "crps": np.average(crps, weights=weights),
        "coverage95": coverage_at(z, weights, np.array([0.95]))[0],
        "z_spread": np.hypot.reduce(z * np.sqrt(weights / weights.sum())),  # cannot overflow
    }
    return pd.Series(scores)


@dataclass(frozen=True, eq=False)
class Measurements:
    """The rows of the input that are to be predicted. Each array has shape (rows,).

    Attributes
    ----------
    predictor : Predictor
        The model that predicts them.
    training : TrainingData
        Those of the main variable, with their values and their noise.
    known_mean : array
        The given part of the trend, in transformed units.
    """

    predictor: Predictor
    training: TrainingData
    known_mean: Floats

    def _forecast(self, rows: Integers, mean: Floats, variance: Floats) -> Forecast:
        predictor = self.predictor
        mean = mean + self.known_mean[rows]
        return self.training.forecast(
            rows, predictor.back_transform, mean, variance, predictor.threads
        )

    def forecast(self, rows: Integers, mean: Floats, variance: Floats) -> Forecast:
        """The distributions of some measurements, from the held-out field at those `rows`.

        A measurement has its noise, which the field's variance does not.
        """
        return self._forecast(rows, mean, variance + self.training.observation.noise[rows])

    def columns(self, mean: Floats, variance: Floats) -> tuple[dict[str, Floats], Floats]:
        """The table's columns, from the held-out field at every row; and each row's surprise."""
        of_field = self._forecast(np.arange(len(mean)), mean, variance)
        prediction, spread = of_field.moments()
        rows = np.flatnonzero(~np.isnan(variance))
        forecast = self.forecast(rows, mean[rows], variance[rows])

        def in_all_rows(values: Floats) -> Floats:
            column = np.full(len(mean), np.nan)
            column[rows] = values
            return column

        columns = {
            "observed": of_field.observed,
            "prediction": prediction,
            "variance": spread,
            "z": in_all_rows(forecast.standardised()),
        }
        if isinstance(forecast, InexactForecast):
            columns["probability"] = in_all_rows(forecast.probabilities())
        return columns, in_all_rows(forecast.surprises())

    def scores(
        self, table: pd.DataFrame, weights: Floats, mean: Floats, variance: Floats
    ) -> pd.Series:
        """The scores of the rows that have a weight. `table` has the `columns`."""
        rows = np.flatnonzero(weights > 0)
        errors = self._forecast(rows, mean[rows], variance[rows]).errors()
        crps = self.forecast(rows, mean[rows], variance[rows]).crps()
        scores = summary_of(errors, crps, table["z"].to_numpy()[rows], weights[rows])
        if "probability" in table:
            chances = table["probability"].to_numpy()[rows]
            has_chance = ~np.isnan(chances)
            if has_chance.any():
                logs = np.log(np.maximum(chances[has_chance], 1e-300))
                scores["log_loss"] = -np.average(logs, weights=weights[rows][has_chance])
        return scores
