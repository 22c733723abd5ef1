"""Kriging in a moving window, with the trend estimated afresh in each."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from .. import core
from ..arrays import Floats, Integers
from ..core.once import once
from ..core.threads import count_threads, run
from ..errors import KrigingError
from ..kernels.description import Description, prior_variance
from ..neighborhoods import MOST_NEIGHBORS, Neighborhood
from .index import Index, leading_metric
from .local import LocalSolver, request_at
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
        metric = (
            leading_metric(self.description, self.samples.domain.dims)
            if self.window.metric == "kernel"
            else None
        )
        if (
            metric is not None and len(metric) > 1
        ):  # the major axis goes second, where the sectors start
            metric = metric[[1, 0, *range(2, len(metric))]]
            metric[0] *= -1
        return Index(self.samples, metric)

    def over(self, samples: Samples) -> Self:
        return type(self)(self.description, replace(samples, apart=True), self.threads, self.window)

    def _search(self, folds: Integers | None = None) -> "core.native.Search":
        index, window = self.index, self.window
        ranks, radius = index.ranks.astype(float), window.radius or np.inf
        return core.native.Search(
            index.tree, ranks, self.most, radius, window.sectors, index.tolerance, folds
        )

    @once
    def _parts(self) -> tuple["core.native.Search", "core.native.Points", dict[str, Any]]:
        samples, window = self.index.samples, self.window
        monomials = [(*axes, -1, -1)[:2] for axes in samples.monomials]
        options = {
            "extra": samples.own_variances(self.description),
            "columns": np.ascontiguousarray(
                np.vstack([samples.drift[len(monomials) :], samples.values])
            ),
            "monomials": np.array(monomials, np.intp).reshape(-1, 2),
            "prior": prior_variance(self.description),
            "spread": max(prior_variance(self.description), 4 * samples.spreads.max() ** 2),
            "least": window.min,
        }
        return self._search(), samples.points(), options

    def hold_out(self, folds: Integers, wanted: Integers | None = None) -> tuple[Floats, Floats]:
        solver = self.over(self.samples)
        order, part = solver.index.ranks, request_at(solver.index.samples, self.threads)
        assert isinstance(part.targets, Scatter)
        solver._predict(part.targets, part, folds[order] + 1)
        back = np.argsort(order)
        return part.mean[:, 0, back], part.variance[0, back]

    def _predict(self, targets: Scatter, part: Request, folds: Integers | None = None) -> None:
        search, points, options = self._parts
        covariates = part.drift[len(self.samples.monomials) :]
        priors, supports = targets.priors(self.description, self.covariance, part.threads)
        tile = int(np.clip(targets.count // (8 * count_threads(part.threads)), 16, 1024))
        job = core.native.WindowPrediction(
            search if folds is None else self._search(folds),
            self.index.tree_of(targets.positions, min(tile, 16 + 100_000 // self.most)),
            self.covariance,
            points,
            priors=np.broadcast_to(priors, targets.count),
            supports=supports,
            positions=targets.rows,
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
