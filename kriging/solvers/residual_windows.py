"""Kriging of many samples where patches cannot serve: in more than three dimensions they would
hardly overlap, and their summaries need a kernel that falls steadily with distance.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Integers
from ..core.once import once
from ..neighborhoods import Neighborhood
from .global_trend import GlobalTrend
from .index import Index
from .local import LocalSolver
from .targets import Request, Scatter
from .windows import WindowSolver

NEIGHBOURS = 96


class ResidualWindowSolver(LocalSolver):
    method = f"one global trend, and its residuals kriged from the {NEIGHBOURS} nearest samples"

    @once
    def _parts(self) -> tuple[GlobalTrend, WindowSolver]:
        samples = self.samples
        index = Index.along(self.description, samples)
        trend = GlobalTrend.estimate(self.description, index, self.threads)
        values = samples.values - trend.coefficients @ samples.drift
        residuals = replace(samples, values=values, drift=samples.drift[:0], monomials=())
        window = Neighborhood(NEIGHBOURS // (len(samples.domain.scales) or 1), metric="kernel")
        return trend, WindowSolver(self.description, residuals, self.threads, window)

    def _predict(self, targets: Scatter, part: Request) -> None:
        trend, windows = self._parts
        windows.predict(replace(part, drift=[]))
        drift = [np.broadcast_to(term, targets.count) for term in part.drift]
        part.mean[:, 0] += trend.coefficients @ np.reshape(drift, (-1, targets.count))
        self.stabilised |= windows.stabilised

    def hold_out(self, folds: Integers, wanted: Integers | None = None) -> tuple[Floats, Floats]:
        trend, windows = self._parts
        mean, variance = windows.hold_out(folds, wanted)
        return mean + trend.coefficients @ self.samples.drift, variance
