"""Samples in a k-d tree, for the solvers that look at neighbours."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import core
from ..arrays import Floats, Integers
from ..core.threads import run
from ..covariance.description import (
    Description,
    is_plain,
    magnitude,
    products_of,
    spatial_structures,
)
from .samples import Samples

TARGETS_IN_A_LEAF = 64  # which share one search for their neighbours; a judgement
_POINTS_IN_A_LEAF = 16
_UNSEEN_AXIS_WEIGHT = 1e-6  # of the largest weight: an axis that no structure sees hardly counts
_RIDGE = 1e-12  # keeps the sum of the structures' squared maps positive definite

_Row = TypeVar("_Row", bound=np.integer)


def _squared_map(factors: Description, dims: int) -> Floats:
    """The sum of M' M, for the map M to ranges of each factor that falls with distance."""
    total = np.zeros((dims, dims))
    for part in spatial_structures(factors):
        if not part.traits.is_periodic:
            linear_map = part.full_map(dims)
            total += linear_map.T @ linear_map
    return total


def leading_metric(description: Description, dims: int) -> Floats | None:
    """The metric of the product with the largest sill, or None if that is isotropic.

    Axes that this product does not see take the other products' ranges, or else hardly count.
    """
    if is_plain(description, dims):
        spatial = spatial_structures(description)
        return max(spatial, key=lambda part: part.sill).metric if spatial else None
    gram = np.zeros((dims, dims))
    for factors in sorted(products_of(description), key=magnitude, reverse=True):
        unseen = gram.diagonal() == 0
        gram += _squared_map(factors, dims) * np.outer(unseen, unseen)
    if not gram.any():
        return None
    weight = gram.diagonal().max()
    # A cycle or a function of the coordinates has no range, and may see any axis.
    if not any(part.traits.is_periodic or part.traits.reads_features for part in description):
        weight *= _UNSEEN_AXIS_WEIGHT
    gram += np.diag(np.where(gram.diagonal() == 0, weight, 0))
    metric = np.linalg.cholesky(gram + _RIDGE * np.diag(gram.diagonal())).T
    return metric / np.linalg.norm(metric, -2)


class Index:
    """A k-d tree of the samples, in which distances are those of `metric` @ position.

    Attributes
    ----------
    samples : Samples
        The samples, in the tree's order.
    ranks : ndarray
        The row that each of those had in the samples as they were given.
    tolerance : float
        Distances in the metric that differ by less than this are ties.
    """

    def __init__(
        self, samples: Samples, metric: Floats | None, leaf_size: int = _POINTS_IN_A_LEAF
    ) -> None:
        self.metric = metric
        stretch = 1 if metric is None else float(np.linalg.norm(metric, 2))
        self.tolerance = samples.domain.tolerance * stretch
        self.tree = self.tree_of(samples.positions, leaf_size)
        self.ranks = self.tree.order
        self.samples = samples.subset(self.ranks)

    @classmethod
    def along(cls, description: Description, samples: Samples) -> "Index":
        """An index in the kernel's leading metric."""
        return cls(samples, leading_metric(description, samples.domain.dims))

    def mapped(self, positions: Floats) -> Floats:
        """The positions in the space in which the tree measures distance."""
        return positions if self.metric is None else self.metric @ positions

    def tree_of(self, positions: Floats, leaf_size: int) -> "core.native.Tree":
        """A tree of other positions in the same metric, such as targets."""
        return run(core.native.Tree(self.mapped(positions), leaf_size))

    def nearest(
        self,
        positions: Floats,
        most: int,
        threads: int | None,
        folds: tuple[Integers, Integers] | None = None,
    ) -> Integers:
        """For each position, the rows of its `most` nearest samples, as they were given.

        `folds` are those of the samples and of the positions, from 0. A position then has no
        neighbours in its fold. Where there are too few, a list ends with -1.
        """
        ranks = self.ranks.astype(float)
        if folds is not None:
            folds = folds[0][self.ranks], folds[1]
        search = core.native.Search(self.tree, ranks, most, np.inf, 1, self.tolerance, folds)
        job = core.native.NeighbourLists(search, self.tree_of(positions, TARGETS_IN_A_LEAF), None)
        lists = np.asarray(run(job, threads).lists)
        return np.where(lists < 0, -1, self.ranks[lists])


def nearest_points(
    points: Floats, targets: Floats, most: int, tolerance: float, threads: int | None
) -> Integers:
    """As `Index.nearest`, among bare `points` (dims, n), of which there are at least `most`."""
    tree = run(core.native.Tree(points, _POINTS_IN_A_LEAF))
    search = core.native.Search(tree, tree.order.astype(float), most, np.inf, 1, tolerance)
    leaves = run(core.native.Tree(targets, TARGETS_IN_A_LEAF))
    job = run(core.native.NeighbourLists(search, leaves, None), threads)
    return tree.order[np.asarray(job.lists)]


def without_themselves(lists: NDArray[_Row], subjects: Integers) -> NDArray[_Row]:
    """Lists of neighbours, each less its own subject. One that lacks it loses its last entry."""
    is_itself = lists == subjects[:, None]
    is_itself[~is_itself.any(axis=1), -1] = True
    return lists[~is_itself].reshape(len(subjects), -1)
