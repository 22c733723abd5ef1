"""Kriges the means of areas in the way that suits a model's solver."""

import numpy as np

from ... import core
from ...arrays import Booleans, Floats
from ...core.once import once
from ...core.threads import run
from ...covariance.description import split_point_effects
from ...runs import batches_of
from ..base import Solver
from ..index import Index
from ..neighborhoods import Neighborhood
from ..system import System
from ..weighted_sets import WeightedSets
from .pieces import Pieces, distances_to_last
from .piecewise import PiecewiseKriging

# A local solver takes the samples near a block's centre. That serves a block whose nodes lie within
# this share of the way to the last of them. It is a judgement.
WITHIN_NEIGHBOURHOOD = 0.35
_USUAL_WINDOW = 64  # samples that a patch has on every side of a target
_SPARSE_WINDOW = 4  # samples of a sparse subset that stand for a whole window
_SAMPLES_IN_A_TASK = 768
_ENTRIES_AT_ONCE = 1 << 22  # of the areas' covariances with the samples


class Averager:
    """Kriges weighted sums of the field for one solver. It prepares nothing until it is asked."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver

    @once
    def _piecewise(self) -> PiecewiseKriging:
        return PiecewiseKriging(self.solver.levelled, self._index)

    def krige(self, nodes: WeightedSets, drift: Floats, threads: int | None) -> Floats:
        """The best prediction of each set's weighted sum, and its variance, in two rows.

        `drift` holds the same sums of the trend's terms, of shape (terms, sets).
        """
        if self.solver.is_exact:
            system = self.solver.system_near(nodes.positions)
            means, variances = self._exactly(system, nodes, drift, threads)
        else:
            means, variances = self._piecewise.krige(nodes, drift, threads)
            variances += self.solver.levelling_variances(nodes, drift)
        return np.stack([means, np.maximum(variances, 0)])

    def pieces(self, nodes: WeightedSets, threads: int | None) -> Pieces:
        """Cuts areas into pieces, for `covariance_within`."""
        return self._piecewise.pieces(nodes, threads)

    def covariance_within(self, pieces: Pieces, piece: int, threads: int | None) -> Floats:
        """The covariance of the errors at one piece's nodes, with the trend taken as known."""
        return self._piecewise.covariance_within(pieces, piece, threads)

    def _exactly(
        self, system: System, nodes: WeightedSets, drift: Floats, threads: int | None
    ) -> tuple[Floats, Floats]:
        """The variance is the prior's, less |L⁻¹ k|², plus the square of the trend's error."""
        continuous = split_point_effects(self.solver.description)[0]
        size = len(system.samples)
        variances = nodes.variances(continuous, threads)
        means = system.coupling[0] @ drift
        starts = np.arange(0, size, _SAMPLES_IN_A_TASK)
        sample_ranges = np.c_[starts, np.minimum(starts + _SAMPLES_IN_A_TASK, size)]
        for areas in batches_of(np.full(nodes.count, size), _ENTRIES_AT_ONCE):
            node_ranges = np.c_[nodes.bounds[areas], nodes.bounds[areas + 1]]
            ranges = np.c_[
                np.tile(sample_ranges, (len(areas), 1)), np.repeat(node_ranges, len(starts), axis=0)
            ]
            covariances = nodes.covariances_with(continuous, system.points, ranges, threads)
            whitened = covariances.reshape(len(areas), size).T.copy()
            means[areas] += system.weights[0] @ whitened
            run(core.native.Substitution(system.factor, whitened, False), threads)
            trend_errors = system.trend_coupling @ drift[:, areas]
            trend_errors += system.q @ whitened
            variances[areas] += np.sum(trend_errors**2, axis=0) - np.sum(whitened**2, axis=0)
        return means, variances

    def are_surrounded(self, centres: Floats, offsets: Floats, threads: int | None) -> Booleans:
        """Whether the samples that the solver takes at each centre serve a point so far off too."""
        if self.solver.is_exact:
            return np.ones(centres.shape[1], bool)
        needed = np.linalg.norm(self._index.mapped(offsets), axis=0) / WITHIN_NEIGHBOURHOOD
        window = self._window
        is_served = np.ones(len(needed), bool)
        if window.radius is not None:
            is_served &= needed <= window.radius
        if window.max is not None:
            # A sparse subset is quick to search, and decides most of them.
            sparse_index, count = self._sparse_search
            reaches = distances_to_last(sparse_index, centres, count, threads)
            short = np.flatnonzero(reaches < needed)
            if len(short):
                reaches[short] = distances_to_last(
                    self._index, centres[:, short], window.max, threads
                )
            is_served &= needed <= reaches
        return is_served

    @once
    def _index(self) -> Index:
        return Index.along(self.solver.description, self.solver.levelled.samples)

    @property
    def _window(self) -> Neighborhood:
        if self.solver.window is None:
            return Neighborhood(_USUAL_WINDOW)
        return self.solver.window

    @once
    def _sparse_search(self) -> tuple[Index, int]:
        """A subset of the samples, and how many of it reach as far as the solver's window does."""
        count = self._window.max or _USUAL_WINDOW
        stride = max(min(count, len(self.solver.samples)) // _SPARSE_WINDOW, 1)
        subset = self.solver.samples.subset(self._index.ranks[::stride])
        return Index(subset, self._index.metric), count // stride
