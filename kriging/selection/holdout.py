"""Tries candidates on held-out blocks of the size of the gaps that the map will have to fill."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers
from ..covariance.description import nugget_of
from ..solvers.choice import choose_solver
from ..solvers.index import Index
from ..solvers.neighborhoods import Neighbors
from ..solvers.samples import Samples
from ..statistics.folds import blocks, dealt
from ..statistics.scores import Forecast
from .candidates import Candidate

MOST_EXACT = 1500  # samples; with more, the trials use a local solver
MOST_SAMPLES = 150_000
MOST_TARGETS = 4000  # for each fold, past MOST_EXACT
LARGEST_BLOCK = 1 / 12  # of the extent
_PROBES = 1000


@dataclass(frozen=True, eq=False)
class HoldoutScore:
    """Geometric means over the sizes of block, and the standardised errors, surest first."""

    crps: float
    rmse: float
    coverage: float
    errors: Floats


def gap_size(samples: Samples, threads: int | None) -> float:
    """The distance from places among the samples to the nearest, weighted by that distance."""
    if samples.domain.mixes_units:
        samples = replace(samples, positions=samples.domain.ground(samples.positions))
    index, rng = Index(samples, None), np.random.default_rng(0)
    ends = samples.positions[:, rng.integers(len(samples), size=(2, _PROBES))]
    probes = ends[:, 0] + rng.random(_PROBES) * (ends[:, 1] - ends[:, 0])
    nearest = index.nearest(probes, 1, threads)[:, 0]
    gaps = np.linalg.norm(samples.positions[:, nearest] - probes, axis=0)
    return float(gaps @ gaps / max(gaps.sum(), 1e-300))


class BlockHoldout:
    def __init__(self, raw: Samples, neighbors: Neighbors, threads: int | None) -> None:
        self.neighbors, self.threads = neighbors, threads
        rng = np.random.default_rng(0)
        self.rows = np.sort(rng.permutation(len(raw))[:MOST_SAMPLES])
        self.raw = raw = raw.subset(self.rows)
        self.exact = len(raw) <= MOST_EXACT
        extent = raw.domain.extent
        side = float(np.clip(5 * gap_size(raw, threads), 1e-6 * extent, LARGEST_BLOCK * extent))
        self.has_gaps = side > 5 * extent * len(raw) ** (-1 / raw.domain.spatial_dims)
        self.schemes = [self._scheme(side / 3), self._scheme(side)]

    def _scheme(self, side: float) -> tuple[Integers, Integers]:
        """Each sample's fold, and the samples that are scored."""
        folds = blocks(self.raw, side)
        if not self.exact:
            folds = dealt(folds, 5, 0)
            folds[folds > 1] = -1
        folds[self.raw.variables > 0] = -1
        if self.exact:
            return folds, np.flatnonzero(folds >= 0)
        held = np.random.default_rng(0).permutation(np.flatnonzero(folds >= 0))
        return folds, np.sort(held[: 2 * MOST_TARGETS])

    def __call__(self, candidate: Candidate, known_mean: Floats | float) -> HoldoutScore:
        samples, transform = candidate.samples.subset(self.rows), candidate.form.transform
        description = candidate.kernel.describe(samples.domain)
        solver = choose_solver(description, samples, self.neighbors, self.threads, MOST_EXACT)
        known = np.broadcast_to(known_mean, len(candidate.samples))[self.rows]
        scores, errors = [], []
        for folds, scored in self.schemes:
            means, variances = solver.hold_out(folds, scored)
            rows = scored[np.isfinite(variances[scored]) & (variances[scored] < 1e50)]
            variances = np.maximum(variances + samples.noise, nugget_of(description))
            observed = self.raw.values[0, rows]
            forecast = Forecast(transform, (means[0] + known)[rows], variances[rows], observed)
            if len(rows):
                rmse = np.sqrt(np.mean((forecast.moments()[0] - observed) ** 2))
                scores.append((forecast.crps().mean(), rmse, forecast.covered().mean()))
                errors.append((forecast.standardised(), forecast.variance))
        if not scores:
            return HoldoutScore(np.nan, np.nan, np.nan, np.zeros(0))
        crps, rmse, _ = np.prod(np.power(scores, 1 / len(scores)), axis=0)
        z, variances = np.hstack(errors)
        return HoldoutScore(crps, rmse, float(np.mean(scores, axis=0)[2]), z[np.argsort(variances)])
