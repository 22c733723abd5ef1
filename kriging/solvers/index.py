"""Samples in a k-d tree, for the solvers that look at neighbours."""

import numpy as np

from .. import core
from ..arrays import Floats, Integers
from ..core.threads import run
from ..covariance.description import (
    Description,
    Family,
    is_plain,
    magnitude,
    products_of,
    spatial_structures,
)
from .samples import Samples


def _gram(factors: Description, dims: int) -> Floats:
    maps = [p.full_map(dims) for p in spatial_structures(factors) if p.family != Family.PERIODIC]
    return sum((own.T @ own for own in maps), np.zeros((dims, dims)))


def leading_metric(description: Description, dims: int) -> Floats | None:
    """That of the product with the largest sill; None if it is isotropic. Axes that it does not
    see take the other products' ranges, or else hardly count.
    """
    if is_plain(description, dims):
        spatial = spatial_structures(description)
        return max(spatial, key=lambda part: part.sill).metric if spatial else None
    gram = np.zeros((dims, dims))
    for factors in sorted(products_of(description), key=magnitude, reverse=True):
        unseen = gram.diagonal() == 0
        gram += _gram(factors, dims) * np.outer(unseen, unseen)
    if not gram.any():
        return None
    if any(part.family >= Family.PERIODIC for part in description):  # those see the other axes
        gram += np.diag((gram.diagonal() == 0) * gram.diagonal().max())
    gram += np.diag(np.where(gram.diagonal() == 0, 1e-6 * gram.diagonal().max(), 0))
    metric = np.linalg.cholesky(gram + 1e-12 * np.diag(gram.diagonal())).T
    return metric / np.linalg.norm(metric, -2)


class Index:
    def __init__(self, samples: Samples, metric: Floats | None, leaf_size: int = 16) -> None:
        self.metric = metric
        stretch = 1 if metric is None else float(np.linalg.norm(metric, 2))
        self.tolerance = samples.domain.tolerance * stretch
        self.tree = self.tree_of(samples.positions, leaf_size)
        self.ranks = self.tree.order  # each one's row in the samples as they were given
        self.samples = samples.subset(self.ranks)

    @classmethod
    def along(cls, description: Description, samples: Samples) -> "Index":
        return cls(samples, leading_metric(description, samples.domain.dims))

    def mapped(self, positions: Floats) -> Floats:
        return positions if self.metric is None else self.metric @ positions

    def tree_of(self, positions: Floats, leaf_size: int) -> "core.native.Tree":
        return run(core.native.Tree(self.mapped(positions), leaf_size))

    def nearest(self, positions: Floats, most: int, threads: int | None) -> Integers:
        """For each position, the rows of its `most` nearest samples, as they were given."""
        ranks = self.ranks.astype(float)
        search = core.native.Search(self.tree, ranks, most, np.inf, 1, self.tolerance)
        job = core.native.NeighbourLists(search, self.tree_of(positions, 64), None)
        return self.ranks[np.asarray(run(job, threads).lists)]
