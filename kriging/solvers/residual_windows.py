"""Kriging of many samples where patches cannot serve.

In more than three dimensions patches would hardly overlap, and their summaries need a kernel that
falls steadily with distance.

With a window's weights λ for simple kriging, the trend's terms f at the target and F at the
samples, and W' W as the covariance of the trend's coefficients β, universal kriging is

    mean = f' β + λ' (y − F β),    variance = that of simple kriging + |W f − W F' λ|².

So the windows krige the whitened terms W F' as further sets of values.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers
from ..core.once import once
from .global_trend import GlobalTrend, Refitting
from .index import Index
from .joined_windows import JoinedWindowSolver, cycles_in
from .local import LocalSolver
from .neighborhoods import Neighborhood
from .random_effects import KernelSplit
from .targets import Request, Scatter
from .windows import WindowSolver

NEIGHBOURS = 96  # in a window; docs/large-data.md gives the error beside exact kriging
# A fold's samples bear on the trend by at most the sum of their leverages. Below this, the trend of
# all the samples serves the fold, and its variances are too small by less than that share.
NOTABLE_LEVERAGE = 0.05
# Dividing by 1 − leverage would magnify the windows' small errors more than twice beyond this.
LARGEST_SIMPLE_LEVERAGE = 0.5
_ENTRIES_AT_ONCE = 1 << 23  # of the trend's terms at the targets; it bounds the memory


@dataclass(frozen=True, eq=False)
class _Parts:
    split: KernelSplit
    trend: GlobalTrend
    windows: WindowSolver  # of the residuals, and then of the trend's whitened terms


class ResidualWindowSolver(LocalSolver):
    """Estimates the trend and the kernel's far-reaching parts once, and the rest in windows."""

    method = f"one global trend, and its residuals kriged from the {NEIGHBOURS} nearest samples"
    is_windowed = True

    @once
    def _parts(self) -> _Parts:
        split, functions = KernelSplit.of(self.description, self.samples)
        samples = replace(self.samples, noise=self.samples.noise + split.remainder)
        index = Index.along(split.local, samples)
        trend = GlobalTrend.with_random_effects(split.local, index, self.threads, functions)
        terms = np.vstack([samples.drift, functions])
        values = np.vstack([samples.values - trend.coefficients @ terms, trend.whitener @ terms])
        residuals = replace(samples, values=values, drift=samples.drift[:0], monomials=())
        window = Neighborhood(NEIGHBOURS // samples.domain.variable_count, metric="kernel")
        solver = JoinedWindowSolver if cycles_in(split.local) else WindowSolver
        return _Parts(split, trend, solver(split.local, residuals, self.threads, window))

    def _fill_scattered(self, targets: Scatter, request: Request) -> bool:
        step = max(_ENTRIES_AT_ONCE // len(self._parts.windows.samples.values), 1)
        if targets.count <= step:
            return self._fill_batch(targets, request)
        stabilised = False
        for batch, part in request.scattered(step, targets.cells()):
            stabilised |= self._fill_batch(batch, part)
        return stabilised

    def _fill_batch(self, targets: Scatter, request: Request) -> bool:
        parts = self._parts
        sets = len(request.mean)
        kriged = np.empty((len(parts.windows.samples.values), 1, targets.count))
        stabilised = parts.windows.fill(replace(request, drift=[], mean=kriged))

        drift = [np.broadcast_to(term, targets.count) for term in request.drift]
        terms = np.reshape(drift, (-1, targets.count))
        for effect in parts.split.effects:
            functions, remainder = effect.at(targets, request.threads)
            terms = np.vstack([terms, functions])
            request.variance[0] += remainder
        request.mean[:, 0] = kriged[:sets, 0] + parts.trend.coefficients @ terms
        trend_errors = parts.trend.whitener @ terms - kriged[sets:, 0]
        request.variance[0] += np.sum(trend_errors**2, axis=0)
        return stabilised

    def hold_out(self, folds: Integers, wanted: Integers | None = None) -> tuple[Floats, Floats]:
        """Holds each fold out of the windows, and out of the trend where that matters."""
        windows = self._parts.windows
        sets = len(self.samples.values)
        kriged, variance = windows.hold_out(folds, wanted)
        misses = windows.samples.values - kriged
        errors = misses[:sets]
        gaps = misses[sets:]
        trend_variance = np.sum(gaps**2, axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            leverages = np.nan_to_num(trend_variance / (variance + windows.samples.noise), posinf=1)

        # The trend has seen the held-out samples. For one alone, its leverage undoes that.
        labels = folds + 1
        alone = np.bincount(labels)[labels] == 1
        simple = alone & (leverages < LARGEST_SIMPLE_LEVERAGE)
        errors[:, simple] /= 1 - leverages[simple]
        trend_variance[simple] /= 1 - leverages[simple]

        # A polynomial rests on so many samples that no fold is worth a new estimate.
        if len(gaps) > len(self.samples.monomials) * self.samples.domain.variable_count:
            notable = np.bincount(labels, np.where(simple, 0, leverages))[1:] > NOTABLE_LEVERAGE
            for fold in np.flatnonzero(notable):
                held = folds == fold
                change = self._refitting.without(held)
                errors[:, held] -= change.coefficients @ gaps[:, held]
                trend_variance[held] = np.sum((change.whitener @ gaps[:, held]) ** 2, axis=0)
        variance += trend_variance + self._parts.split.remainder
        return self.samples.values - errors, variance

    @once
    def _refitting(self) -> Refitting:
        windows = self._parts.windows
        index = Index.along(windows.description, windows.samples)
        return Refitting(windows.description, index, len(self.samples.values), self.threads)
