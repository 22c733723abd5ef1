"""Windows that join the nearest samples to those that are alike under a part of the kernel."""

import numpy as np
from numpy.typing import NDArray

from .. import core
from ..core.once import once
from ..core.threads import run
from ..covariance.description import Description, magnitude, products_of
from .index import TARGETS_IN_A_LEAF
from .product_index import ProductIndex
from .targets import Scatter
from .windows import LISTED_AT_ONCE, Folds, WindowSolver

SAMPLES_IN_PHASE = 96  # in a window, shared among the cycles; as many as its nearest samples


def cycles_in(description: Description) -> list[Description]:
    """The products that have a cycle among their factors."""
    return [
        factors
        for factors in products_of(description)
        if magnitude(factors) > 0 and any(part.traits.is_periodic for part in factors)
    ]


class JoinedWindowSolver(WindowSolver):
    """Adds to each window the samples of other cycles that are at about the target's phase."""

    @once
    def _cycles(self) -> list[ProductIndex]:
        samples = self._index.samples
        return [ProductIndex(samples, factors) for factors in cycles_in(self.description)]

    @property
    def _batch_size(self) -> int:
        return LISTED_AT_ONCE // (sum(self._quotas) + SAMPLES_IN_PHASE)

    def _in_phase(
        self, cycle: ProductIndex, targets: Scatter, folds: Folds, threads: int | None
    ) -> NDArray[np.intc]:
        """For each target, the samples that are nearest as the cycle's product measures."""
        most = min(max(SAMPLES_IN_PHASE // len(self._cycles), 1), len(self.samples))
        if folds is not None:
            folds = folds[0][cycle.ranks], folds[1]
        ranks = self._index.ranks[cycle.ranks].astype(float)
        search = core.native.Search(cycle.tree, ranks, most, np.inf, 1, cycle.tolerance, folds)
        tree = cycle.tree_of(targets.positions, TARGETS_IN_A_LEAF)
        lists = np.asarray(run(core.native.NeighbourLists(search, tree, None), threads).lists)
        return np.where(lists < 0, -1, cycle.ranks[lists]).astype(np.intc)

    def _neighbours(
        self, targets: Scatter, tree: "core.native.Tree", folds: Folds, threads: int | None
    ) -> tuple["core.native.Search", NDArray[np.intc]]:
        searches = self._searches(folds)[: len(self._quotas)]
        nearest = self._lists_of_each_variable(searches, tree, threads)
        in_phase = [self._in_phase(cycle, targets, folds, threads) for cycle in self._cycles]
        chosen = np.sort(np.hstack([nearest, *in_phase]), axis=1)
        chosen[:, 1:][chosen[:, 1:] == chosen[:, :-1]] = -1  # a sample counts once
        ranks = self._index.ranks.astype(float)
        return core.native.Search(self._index.tree, ranks, chosen.shape[1], np.inf, 1, 0), chosen
