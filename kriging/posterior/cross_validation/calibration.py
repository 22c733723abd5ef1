"""Tables of how often the held-out intervals hold: by their probability, and by roughness."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...arrays import Floats, Integers
from ...solvers.samples import Samples
from ...statistics.coverage import correlation_within, coverage_at, independent_count
from ...statistics.folds import thinned
from ...statistics.roughness import roughness_around

CURVE_LEVELS = np.arange(1, 100) / 100
ROUGHNESS_CLASSES = ("quietest", "quiet", "middling", "rough", "roughest")
MAX_ROUGHNESS_ROWS = 20_000  # which give each class's coverage to within about 1%


@dataclass(frozen=True, eq=False)
class Calibration:
    """The held-out errors of the rows that have a prediction, in the samples' order.

    Attributes
    ----------
    samples : Samples
        The n samples of the main variable, with the data's values and before any were averaged.
    z, weights, folds : arrays of shape (n,)
        Their normal scores, their weights, which are 0 where there is no score, and their folds.
    threads : int or None
    """

    samples: Samples
    z: Floats
    weights: Floats
    folds: Integers
    threads: int | None

    @cached_property
    def _scored(self) -> Integers:
        return np.flatnonzero(self.weights > 0)

    @cached_property
    def _correlation(self) -> float:
        rows = self._scored
        return correlation_within(self.z[rows], self.weights[rows], self.folds[rows])

    def effective_count(self) -> float:
        """The number of independent samples that the errors are worth."""
        return independent_count(self.weights, self.folds, self._correlation)

    def curve(self) -> pd.Series:
        """The coverage of the central intervals from 1% to 99%."""
        rows = self._scored
        coverage = coverage_at(self.z[rows], self.weights[rows], CURVE_LEVELS)
        return pd.Series(coverage, pd.Index(CURVE_LEVELS, name="probability"), name="coverage")

    def by_roughness(self) -> pd.DataFrame:
        """The coverage in each fifth of the weight, from the quietest to the roughest."""
        rows, weights = thinned(self.weights, MAX_ROUGHNESS_ROWS)
        values = self.samples.values[0]
        roughness = roughness_around(self.samples, values, self.folds, rows, self.threads)
        # Single precision makes ties of what differs by the order of a sum.
        order = np.argsort((roughness / (roughness.max() or 1)).astype(np.float32), kind="stable")
        shares = np.empty(len(rows))
        shares[order] = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
        classes = np.floor(shares * len(ROUGHNESS_CLASSES) - 1e-9).clip(0)

        table = {}
        for number, name in enumerate(ROUGHNESS_CLASSES):
            is_member = classes == number
            if not is_member.any():
                continue
            members = rows[is_member]
            member_weights = weights[is_member]
            half, most = coverage_at(self.z[members], member_weights, np.array([0.5, 0.95]))
            table[name] = {
                "roughness": np.average(roughness[is_member], weights=member_weights),
                "coverage50": half,
                "coverage95": most,
                "effective_count": independent_count(
                    member_weights, self.folds[members], self._correlation
                ),
            }
        return pd.DataFrame.from_dict(table, orient="index").rename_axis("ground")
