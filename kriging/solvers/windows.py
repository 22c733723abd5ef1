"""Kriging in a moving window, with the trend estimated afresh in each.

In cokriging, the window's limits hold for each variable, and its minimum for the first.
"""

import sys
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .. import core
from ..arrays import Floats, Integers
from ..core.once import once
from ..core.threads import count_threads, run
from ..covariance.description import Description, prior_variance
from ..errors import KrigingError
from ..notes import add_note
from . import limits
from .exact import ExactSolver
from .index import Index, leading_metric
from .local import LocalSolver, request_at
from .neighborhoods import Neighborhood
from .samples import Samples
from .targets import Request, Scatter

LISTED_AT_ONCE = 1 << 23  # entries in the targets' lists of neighbours; it bounds the memory

# From 1, the folds of the samples in the tree's order, and those of the targets.
Folds = tuple[Integers, Integers] | None


def require_small_window(window: Neighborhood, count: int) -> None:
    """Refuses a window that would hold too many of `count` samples."""
    if min(window.max or 0, count) > limits.MAX_WINDOW_SAMPLES:
        raise KrigingError(
            f"A moving window may hold {limits.MAX_WINDOW_SAMPLES:,} samples, not {window.max:,}. "
            "Use fewer, or neighbors='auto'."
        )


@dataclass(frozen=True, eq=False)
class _SampleArrays:
    """The samples in the tree's order, as the core reads them."""

    points: "core.native.Points"
    independent_variances: Floats
    columns: Floats  # the covariates, and then the values
    monomials: Integers  # the two axes of each of the trend's terms, with -1 for none
    spread: float  # the prior variance of an effect that a window cannot determine


class WindowSolver(LocalSolver):
    """Kriges each target from the samples in its own window, as gstat does."""

    method = "kriging in a moving window"
    is_windowed = True
    window: Neighborhood

    def __init__(
        self, description: Description, samples: Samples, threads: int | None, window: Neighborhood
    ) -> None:
        super().__init__(description, samples, threads)
        self.window = window
        counts = np.bincount(samples.variables)
        # Without a max, one more than is allowed shows that the radius lets in too many.
        self._allowed_per_variable = limits.MAX_WINDOW_SAMPLES // len(counts)
        most = window.max or self._allowed_per_variable + 1
        self._quotas: list[int] = np.minimum(most, counts).tolist()

    def for_samples(self, samples: Samples) -> Self:
        """A solver with the same window, for other samples."""
        return type(self)(self.description, samples, self.threads, self.window)

    def _metric(self) -> Floats | None:
        """The map from positions to the space in which the window measures distance."""
        domain = self.samples.domain
        on_ground = self.window.metric == "ground"
        if on_ground and not domain.mixes_units:
            return None
        metric = leading_metric(self.description, domain.dims)
        if metric is None:
            return domain.even_metric
        if domain.mixes_units:  # the radius is on the ground, and the kernel converts the time
            metric = metric / np.linalg.norm(domain.ground(metric.T), -2)
        if on_ground:
            pace = float(np.linalg.norm(metric[:, domain.ground_dims]))
            return replace(domain, pace=pace).even_metric
        if len(metric) > 1:  # the major axis goes second, where the sectors start
            metric = metric[[1, 0, *range(2, len(metric))]]
            metric[0] *= -1
        return metric

    @once
    def _index(self) -> Index:
        return Index(self.samples, self._metric())

    def _new_searches(self, folds: Folds) -> list["core.native.Search"]:
        """A search for each variable. In cokriging, a last one only stands for them all."""
        index = self._index
        radius = self.window.radius or np.inf

        def search(variable: int, most: int) -> "core.native.Search":
            ranks = np.where(index.samples.variables == variable, index.ranks, np.inf)
            return core.native.Search(
                index.tree, ranks, most, radius, self.window.sectors, index.tolerance, folds
            )

        searches = [search(variable, most) for variable, most in enumerate(self._quotas)]
        if len(searches) > 1:
            searches.append(search(0, sum(self._quotas)))
        return searches

    @once
    def _searches_of_all(self) -> list["core.native.Search"]:
        return self._new_searches(None)

    def _searches(self, folds: Folds) -> list["core.native.Search"]:
        return self._searches_of_all if folds is None else self._new_searches(folds)

    @once
    def _arrays(self) -> _SampleArrays:
        samples = self._index.samples
        monomials = [(*axes, -1, -1)[:2] for axes in samples.monomials]
        return _SampleArrays(
            samples.points(),
            samples.independent_variances(self.description),
            np.ascontiguousarray(np.vstack([samples.drift[len(monomials) :], samples.values])),
            np.array(monomials, np.intp).reshape(-1, 2),
            max(prior_variance(self.description), 4 * samples.spreads.max() ** 2),
        )

    def hold_out(self, folds: Integers, wanted: Integers | None = None) -> tuple[Floats, Floats]:
        """Predicts each sample from a window that passes over the samples of its fold."""
        solver: WindowSolver = self.for_validation(self.samples)
        results = np.full((len(self.samples.values) + 1, len(folds)), np.nan)
        rows = np.flatnonzero(folds >= 0) if wanted is None else wanted
        if len(rows) == 0:
            return results[:-1], results[-1]
        for batch in np.array_split(rows, len(rows) // self._batch_size + 1):
            request = request_at(self.samples.subset(batch), self.threads)
            assert isinstance(request.targets, Scatter)
            batch_folds = folds[solver._index.ranks] + 1, folds[batch] + 1
            solver._fill_scattered(request.targets, request, batch_folds)
            results[:, batch] = np.vstack([request.mean[:, 0], request.variance])
        return results[:-1], results[-1]

    def coefficients(self, functions: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """Each window has a trend of its own. This is the one trend of all the samples."""
        if len(self.samples) > limits.MAX_DENSE_POSTERIOR_SAMPLES:
            return super().coefficients(functions, variances)
        exact = ExactSolver(self.description, self.samples, self.threads)
        return exact.coefficients(functions, variances)

    @property
    def _batch_size(self) -> int:
        """The most targets at one time. Only cokriging holds their lists of neighbours."""
        if len(self._quotas) == 1:
            return sys.maxsize
        return LISTED_AT_ONCE // sum(self._quotas)

    def fill(self, request: Request) -> bool:
        """Fills the request's results, and tells whether some window had to be stabilised."""
        if request.targets.count <= self._batch_size:
            return super().fill(request)
        stabilised = False
        for targets, part in request.scattered(self._batch_size, request.targets.cells()):
            stabilised |= self._fill_scattered(targets, part)
        return stabilised

    @property
    def _may_overflow(self) -> bool:
        """Whether a radius alone limits the window, and could let in too many."""
        return self.window.max is None and max(self._quotas) > self._allowed_per_variable

    def _require_room(self, some_are_full: bool) -> None:
        if some_are_full and self._may_overflow:
            raise KrigingError(
                f"radius={self.window.radius:g} holds more than {limits.MAX_WINDOW_SAMPLES:,} "
                "samples for some targets. Give the Neighborhood a max too, or use "
                "neighbors='auto'."
            )

    def _lists_of_each_variable(
        self, searches: list["core.native.Search"], tree: "core.native.Tree", threads: int | None
    ) -> NDArray[np.intc]:
        """The neighbours that the searches find, side by side. An unused entry is -1."""
        jobs = [run(core.native.NeighbourLists(search, tree, None), threads) for search in searches]
        lists = [np.asarray(job.lists) for job in jobs]
        longest = [rows for rows in lists if rows.shape[1] == max(self._quotas)]
        self._require_room(any(rows[:, -1].max() >= 0 for rows in longest))
        chosen = np.hstack(lists)
        chosen[np.count_nonzero(lists[0] >= 0, axis=1) < self.window.min] = -1
        return chosen

    def _neighbours(
        self, targets: Scatter, tree: "core.native.Tree", folds: Folds, threads: int | None
    ) -> tuple["core.native.Search", NDArray[np.intc] | None]:
        """The search that finds each target's window, or else the windows themselves too."""
        *of_variables, search = self._searches(folds)
        if not of_variables:
            return search, None
        return search, self._lists_of_each_variable(of_variables, tree, threads)

    def _task_size(self, count: int, threads: int | None) -> int:
        """The targets in a task: about eight tasks for each thread, and fewer for wide windows."""
        size = int(np.clip(count // (8 * count_threads(threads)), 16, 1024))
        return min(size, 16 + 100_000 // sum(self._quotas))

    def _fill_scattered(self, targets: Scatter, request: Request, folds: Folds = None) -> bool:
        arrays = self._arrays
        threads = request.threads
        covariates = [
            np.broadcast_to(term, targets.count)
            for term in request.drift[len(self.samples.monomials) :]
        ]
        priors, supports = targets.priors(self.description, self.covariance, threads)
        tree = self._index.tree_of(targets.positions, self._task_size(targets.count, threads))
        search, chosen = self._neighbours(targets, tree, folds, threads)
        job = core.native.WindowPrediction(
            search,
            tree,
            self.covariance,
            arrays.points,
            priors=np.broadcast_to(priors, targets.count),
            supports=supports,
            positions=targets.rows,
            covariates=np.reshape(covariates, (-1, targets.count)),
            mean=request.mean[:, 0],
            variance=request.variance[0],
            chosen=chosen,
            unlimited=self._may_overflow,
            extra=arrays.independent_variances,
            columns=arrays.columns,
            monomials=arrays.monomials,
            prior=prior_variance(self.description),
            spread=arrays.spread,
            least=self.window.min,
        )
        run(job, threads)
        self._require_room(bool(job.full))
        if job.clamped:
            add_note(
                "Where a window barely determines the trend or a covariate's effect, as on one "
                "track or without the target's category, these were held back."
            )
        return job.stabilised > 0
