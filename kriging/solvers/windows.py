"""Kriging in a moving window, with the trend estimated afresh in each.

In cokriging, the window's limits hold for each variable, and its minimum for the first.
"""

import sys
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import core
from ..arrays import Floats, Integers
from ..core.once import once
from ..core.threads import count_threads, run
from ..covariance.description import Description, prior_variance
from ..errors import KrigingError
from ..notes import add_note
from .index import Index, leading_metric
from .local import LocalSolver, request_at
from .neighborhoods import MOST_NEIGHBORS, Neighborhood
from .samples import Samples
from .targets import Request, Scatter

_LISTED = 1 << 23

Folds = tuple[Integers, Integers] | None  # of the samples, in the tree's order, and of the targets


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
        counts = np.bincount(samples.variables)
        self.quotas = np.minimum(window.max or MOST_NEIGHBORS // len(counts) + 1, counts).tolist()
        self.method = "kriging in a moving window"

    def _metric(self) -> Floats | None:
        domain, on_ground = self.samples.domain, self.window.metric == "ground"
        if on_ground and not domain.mixes_units:
            return None
        metric = leading_metric(self.description, domain.dims)
        if metric is None:
            return domain.even_metric
        if domain.mixes_units:  # the radius is on the ground, and the kernel converts the time
            metric = metric / np.linalg.norm(domain.ground(metric.T), -2)
        if on_ground:
            return replace(domain, pace=np.linalg.norm(metric[:, domain.ground_dims])).even_metric  # type: ignore[arg-type]
        if len(metric) > 1:  # the major axis goes second, where the sectors start
            metric = metric[[1, 0, *range(2, len(metric))]]
            metric[0] *= -1
        return metric

    @once
    def index(self) -> Index:
        return Index(self.samples, self._metric())

    def over(self, samples: Samples) -> Self:
        return type(self)(self.description, replace(samples, apart=True), self.threads, self.window)

    def _searches(self, folds: Folds = None) -> list["core.native.Search"]:
        """One for each variable. In cokriging, a last one only stands for them all."""
        index, window = self.index, self.window
        ranks = [
            np.where(index.samples.variables == variable, index.ranks, np.inf)
            for variable in range(len(self.quotas))
        ]
        parts = list(zip(ranks, self.quotas, strict=True))
        radius = window.radius or np.inf
        return [
            core.native.Search(
                index.tree, own, most, radius, window.sectors, index.tolerance, folds
            )
            for own, most in parts + [(ranks[0], sum(self.quotas))] * (len(parts) > 1)
        ]

    @once
    def _parts(self) -> tuple[list["core.native.Search"], "core.native.Points", dict[str, Any]]:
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
        return self._searches(), samples.points(), options

    def hold_out(self, folds: Integers, wanted: Integers | None = None) -> tuple[Floats, Floats]:
        solver, results = (
            self.over(self.samples),
            np.full((len(self.samples.values) + 1, len(folds)), np.nan),
        )
        rows = np.flatnonzero(folds >= 0) if wanted is None else wanted
        for own in np.array_split(rows, len(rows) // self._batch + 1) if len(rows) else ():
            part = request_at(self.samples.subset(own), self.threads)
            assert isinstance(part.targets, Scatter)
            solver._predict(part.targets, part, (folds[solver.index.ranks] + 1, folds[own] + 1))
            results[:, own] = np.vstack([part.mean[:, 0], part.variance])
        return results[:-1], results[-1]

    @property
    def _batch(self) -> int:
        """In cokriging, the targets' lists of neighbours are held."""
        return _LISTED // sum(self.quotas) if len(self.quotas) > 1 else sys.maxsize

    def predict(self, request: Request) -> None:
        if request.targets.count <= self._batch:
            super().predict(request)
            return
        for targets, part in request.scattered(self._batch, request.targets.cells()):
            self._predict(targets, part)

    @property
    def _unlimited(self) -> bool:
        """Whether a radius alone limits the window, and could let in too many."""
        return self.window.max is None and max(self.quotas) > MOST_NEIGHBORS // len(self.quotas)

    def _require_room(self, full: object) -> None:
        if full and self._unlimited:
            raise KrigingError(
                f"radius={self.window.radius:g} holds more than {MOST_NEIGHBORS:,} samples for "
                "some targets. Give the Neighborhood a max too, or use neighbors='auto'."
            )

    def _of_each_variable(
        self, searches: list["core.native.Search"], tree: "core.native.Tree", threads: int | None
    ) -> NDArray[np.intc]:
        jobs = [run(core.native.NeighbourLists(own, tree, None), threads) for own in searches]
        lists = [np.asarray(job.lists) for job in jobs]
        self._require_room(
            any(own.shape[1] == max(self.quotas) and own[:, -1].max() >= 0 for own in lists)
        )
        chosen = np.hstack(lists)
        chosen[np.count_nonzero(lists[0] >= 0, axis=1) < self.window.min] = -1
        return chosen

    def _neighbours(
        self, targets: Scatter, tree: "core.native.Tree", folds: Folds, threads: int | None
    ) -> tuple["core.native.Search", NDArray[np.intc] | None]:
        """The search that finds each target's window, or else the windows themselves too."""
        *each, search = self._parts[0] if folds is None else self._searches(folds)
        return search, self._of_each_variable(each, tree, threads) if each else None

    def _predict(self, targets: Scatter, part: Request, folds: Folds = None) -> None:
        _, points, options = self._parts
        covariates = part.drift[len(self.samples.monomials) :]
        priors, supports = targets.priors(self.description, self.covariance, part.threads)
        tile = int(np.clip(targets.count // (8 * count_threads(part.threads)), 16, 1024))
        tree = self.index.tree_of(targets.positions, min(tile, 16 + 100_000 // sum(self.quotas)))
        search, chosen = self._neighbours(targets, tree, folds, part.threads)
        job = core.native.WindowPrediction(
            search,
            tree,
            self.covariance,
            points,
            priors=np.broadcast_to(priors, targets.count),
            supports=supports,
            positions=targets.rows,
            covariates=np.reshape(
                [np.broadcast_to(term, targets.count) for term in covariates], (-1, targets.count)
            ),
            mean=part.mean[:, 0],
            variance=part.variance[0],
            chosen=chosen,
            unlimited=self._unlimited,
            **options,
        )
        self._require_room(run(job, part.threads).full)
        self.stabilised |= job.stabilised > 0
        if job.restrained:
            add_note(
                "Where a window barely determines the trend or a covariate's effect, as on one "
                "track or without the target's category, these were held back."
            )
