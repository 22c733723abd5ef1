"""Samples in a k-d tree, for the solvers that look at neighbours."""

import numpy as np

from .. import core
from ..arrays import Floats
from ..core.threads import run
from ..kernels.description import Description, spatial_structures
from .samples import Samples


def leading_metric(description: Description) -> Floats | None:
    """That of the structure with the largest sill; None if it is isotropic."""
    spatial = spatial_structures(description)
    return max(spatial, key=lambda part: part.sill).metric if spatial else None


class Index:
    def __init__(self, samples: Samples, metric: Floats | None, leaf_size: int = 16) -> None:
        self.metric = metric
        stretch = 1 if metric is None else float(np.linalg.norm(metric, 2))
        self.tolerance = samples.domain.tolerance * stretch
        self.tree = self.tree_of(samples.positions, leaf_size)
        self.ranks = self.tree.order  # each one's row in the samples as they were given
        self.samples = samples.subset(self.ranks)

    def mapped(self, positions: Floats) -> Floats:
        return positions if self.metric is None else self.metric @ positions

    def tree_of(self, positions: Floats, leaf_size: int) -> "core.native.Tree":
        return run(core.native.Tree(self.mapped(positions), leaf_size))
