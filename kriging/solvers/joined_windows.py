"""Windows that join the nearest samples to those that are alike under a part of the kernel."""

import numpy as np
from numpy.typing import NDArray

from .. import core
from ..core.once import once
from ..core.threads import run
from ..covariance.description import Description, Family, magnitude, products_of
from .likeness import Likeness
from .targets import Scatter
from .windows import Folds, WindowSolver

ALIKE = 96
_LISTED = 1 << 23


def cycles_in(description: Description) -> list[Description]:
    """The products that have a cycle among their factors."""
    return [
        factors
        for factors in products_of(description)
        if magnitude(factors) > 0 and any(part.family == Family.PERIODIC for part in factors)
    ]


class JoinedWindowSolver(WindowSolver):
    """Adds to each window the samples of other cycles that are at about the target's phase."""

    @once
    def _cycles(self) -> list[Likeness]:
        return [Likeness(self.index.samples, factors) for factors in cycles_in(self.description)]

    @property
    def _batch(self) -> int:
        return _LISTED // (sum(self.quotas) + ALIKE)

    def _neighbours(
        self, targets: Scatter, tree: "core.native.Tree", folds: Folds, threads: int | None
    ) -> tuple["core.native.Search", NDArray[np.intc]]:
        searches = self._parts[0] if folds is None else self._searches(folds)
        lists = [self._of_each_variable(searches[: len(self.quotas)], tree, threads)]
        most = min(max(ALIKE // len(self._cycles), 1), len(self.samples))
        for cycle in self._cycles:
            search = core.native.Search(
                cycle.tree,
                self.index.ranks[cycle.ranks].astype(float),
                most,
                np.inf,
                1,
                cycle.tolerance,
                None if folds is None else (folds[0][cycle.ranks], folds[1]),
            )
            job = core.native.NeighbourLists(search, cycle.tree_of(targets.positions, 64), None)
            found = np.asarray(run(job, threads).lists)
            lists.append(np.where(found < 0, -1, cycle.ranks[found]).astype(np.intc))

        chosen = np.sort(np.hstack(lists), axis=1)
        chosen[:, 1:][chosen[:, 1:] == chosen[:, :-1]] = -1
        ranks = self.index.ranks.astype(float)
        return core.native.Search(self.index.tree, ranks, chosen.shape[1], np.inf, 1, 0), chosen
