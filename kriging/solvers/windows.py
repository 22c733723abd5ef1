"""Kriging in a moving window, with the trend estimated afresh in each."""

from typing import Any

import numpy as np

from .. import core
from ..core.once import once
from ..core.threads import count_threads, run
from ..errors import KrigingError
from ..kernels.description import Description, nugget_of, prior_variance
from ..neighborhoods import MOST_NEIGHBORS, Neighborhood
from .index import Index, leading_metric
from .local import LocalSolver
from .samples import Samples
from .targets import Request, Scatter


def require_small_window(window: Neighborhood, count: int) -> None:
    if min(window.max or 0, count) > MOST_NEIGHBORS:
        raise KrigingError(
            f"A moving window may hold {MOST_NEIGHBORS:,} samples, not {window.max:,}. "
            "Use fewer, or neighbors='auto'."
        )


class WindowSolver(LocalSolver):
    def __init__(
        self, description: Description, samples: Samples, threads: int | None, window: Neighborhood
    ) -> None:
        super().__init__(description, samples, threads)
        self.window = window
        self.most = min(window.max or MOST_NEIGHBORS + 1, len(samples))
        self.method = "kriging in a moving window"

    @once
    def index(self) -> Index:
        metric = leading_metric(self.description) if self.window.metric == "kernel" else None
        if metric is not None:  # the major axis goes second, where the sectors start
            metric = metric[[1, 0, *range(2, len(metric))]]
            metric[0] *= -1
        return Index(self.samples, metric)

    @once
    def _parts(self) -> tuple["core.native.Search", "core.native.Points", dict[str, Any]]:
        index, window = self.index, self.window
        samples, radius = index.samples, window.radius or np.inf
        ranks = index.ranks.astype(float)
        search = core.native.Search(
            index.tree, ranks, self.most, radius, window.sectors, index.tolerance
        )
        monomials = [(*axes, -1, -1)[:2] for axes in samples.monomials]
        options = {
            "extra": samples.noise + nugget_of(self.description),
            "columns": np.ascontiguousarray(
                np.vstack([samples.drift[len(monomials) :], samples.values])
            ),
            "monomials": np.array(monomials, np.intp).reshape(-1, 2),
            "prior": prior_variance(self.description),
            "spread": max(prior_variance(self.description), 4 * samples.spreads.max() ** 2),
            "least": window.min,
        }
        return search, samples.points(), options

    def _predict(self, targets: Scatter, part: Request) -> None:
        search, points, options = self._parts
        covariates = part.drift[len(self.samples.monomials) :]
        tile = int(np.clip(targets.count // (8 * count_threads(part.threads)), 16, 1024))
        job = core.native.WindowPrediction(
            search,
            self.index.tree_of(targets.positions, min(tile, 16 + 100_000 // self.most)),
            self.covariance,
            points,
            positions=targets.positions,
            covariates=np.reshape(covariates, (-1, targets.count)),
            mean=part.mean[:, 0],
            variance=part.variance[0],
            **options,
        )
        run(job, part.threads)
        if job.full and self.most > MOST_NEIGHBORS:
            raise KrigingError(
                f"radius={self.window.radius:g} holds more than {MOST_NEIGHBORS:,} samples for "
                "some targets. Give the Neighborhood a max too, or use neighbors='auto'."
            )
        self.stabilised |= job.stabilised > 0
        if job.restrained:
            self.alterations.add(
                "Where a window barely determines the trend or a covariate's effect, as on one "
                "track or without the target's category, these were held back."
            )
