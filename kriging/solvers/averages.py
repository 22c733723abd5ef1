"""The kriging variance of the field's mean over weighted sets of nodes.

With all the samples in one system, it is the textbook's block variance. Otherwise each area is
cut into pieces, which are kriged from the samples near them. docs/areas.md explains the method.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from .. import core
from ..arrays import Booleans, Floats, Integers
from ..core.once import once
from ..core.threads import run
from ..covariance.description import covariance_matrix, prior_variance, split_point_effects
from ..runs import batches_of, members_of, sums_by
from .base import Solver
from .exact import ExactSolver
from .global_trend import GlobalTrend
from .index import Index
from .neighborhoods import Neighborhood
from .patches import PatchSolver
from .samples import Samples
from .weighted_sets import WeightedSets
from .windows import WindowSolver

NEAREST = 96  # samples for a piece
# A piece reaches this share of the way to the last of those, so that they surround it.
FILLING = 0.7
MOST_NODES = 768  # in a piece
# In a gap, the nearest samples may all lie on one side. So a piece also takes the nearest few
# of every 16th sample, of every 256th, and so on.
THINNING, NEAREST_THINNED = 16, 24
# A local solver takes the samples near the centre. That serves a block whose nodes lie within
# this share of the way to the last of them.
WITHIN_NEIGHBOURHOOD = 0.35
MOST_PAIRS = 600  # of an area's pieces, whose errors' covariances are computed
_USUAL_WINDOW = 64  # samples that a patch has on every side of a target
_SAMPLES_IN_A_TASK = 768
_ENTRIES = 1 << 22  # of covariances with the samples that are held at one time
_JITTER = 1e-9  # of the prior variance


@dataclass(frozen=True, eq=False)
class Pieces:
    """Compact groups of the nodes of some areas, and the samples that each is kriged from."""

    nodes: WeightedSets  # a set for each piece
    rows: Integers  # each of those nodes' row among the areas' own
    areas: Integers  # each piece's area
    centres: Floats  # in the metric of the search
    reaches: Floats  # from each centre to the last of its nearest samples
    samples: Integers  # of each piece in turn
    sample_owners: Integers


class Averager:
    """Serves one solver. It prepares nothing until a result needs it."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self.is_exact = isinstance(solver, ExactSolver)
        self.is_windowed = not isinstance(solver, ExactSolver | PatchSolver)
        self.smooth = split_point_effects(solver.description)[0]

    @once
    def _index(self) -> Index:
        return Index.along(self.solver.description, self.solver.samples)

    @once
    def _thinned(self) -> list[tuple[Integers, Index]]:
        """Ever sparser subsets of the samples: their rows, and an index of each."""
        rows, subsets = self._index.ranks, []
        while len(rows) > NEAREST:
            rows = rows[THINNING // 2 :: THINNING]
            subsets.append((rows, Index(self.solver.samples.subset(rows), self._index.metric)))
        return subsets

    @once
    def _trend(self) -> GlobalTrend:
        return GlobalTrend.estimate(self.solver.description, self._index, self.solver.threads)

    def krige(self, nodes: WeightedSets, drift: Floats, threads: int | None) -> Floats:
        """The best prediction of each set's weighted sum, and its variance, in two rows.

        `drift` holds the same sums of the trend's terms.
        """
        krige = self._exactly if self.is_exact else self._in_pieces
        means, variances = krige(nodes, drift, threads)
        return np.stack([means, np.maximum(variances, 0)])

    def _exactly(
        self, nodes: WeightedSets, drift: Floats, threads: int | None
    ) -> tuple[Floats, Floats]:
        """The variance is the prior's, less |L⁻¹ k|², plus the square of the trend's error."""
        assert isinstance(self.solver, ExactSolver)
        system, size = self.solver.system, len(self.solver.samples)
        variances = nodes.variances(self.smooth, threads)
        means = system.coupling[0] @ drift
        starts = np.arange(0, size, _SAMPLES_IN_A_TASK)
        stretches = np.c_[starts, np.minimum(starts + _SAMPLES_IN_A_TASK, size)]
        for areas in batches_of(np.full(nodes.count, size), _ENTRIES):
            spans = np.c_[nodes.bounds[areas], nodes.bounds[areas + 1]]
            ranges = np.c_[np.tile(stretches, (len(areas), 1)), np.repeat(spans, len(starts), 0)]
            covariances = nodes.covariances_with(self.smooth, system.points, ranges, threads)
            whitened = covariances.reshape(len(areas), size).T.copy()
            means[areas] += system.weights[0] @ whitened
            run(core.native.Substitution(system.factor, whitened, False), threads)
            errors = system.coupling[len(system.residuals) :] @ drift[:, areas]
            errors += system.q @ whitened
            variances[areas] += np.sum(errors**2, axis=0) - np.sum(whitened**2, axis=0)
        return means, variances

    def _reaches(self, index: Index, positions: Floats, count: int, threads: int | None) -> Floats:
        """From each position to the last of so many nearest samples of an index, in its metric."""
        nearest = index.nearest(positions, min(count, len(index.samples)), threads)
        samples = index.samples.positions[:, np.argsort(index.ranks)[nearest]]
        offsets = (samples - positions[:, :, None]).reshape(len(positions), -1)
        return np.linalg.norm(index.mapped(offsets), axis=0).reshape(nearest.shape).max(axis=1)

    @once
    def _neighbourhoods(self) -> tuple[Index, int]:
        """A subset, and how many of it reach as far as the solver's own samples do."""
        count = self._window.max or _USUAL_WINDOW
        stride = max(min(count, len(self.solver.samples)) // 4, 1)
        subset = self.solver.samples.subset(self._index.ranks[::stride])
        return Index(subset, self._index.metric), count // stride

    @property
    def _window(self) -> Neighborhood:
        if isinstance(self.solver, WindowSolver):
            return self.solver.window
        return Neighborhood(_USUAL_WINDOW)

    def are_surrounded(self, centres: Floats, radii: Floats, threads: int | None) -> Booleans:
        """Whether the samples that the solver takes at some centres serve these offsets too."""
        if self.is_exact:
            return np.ones(centres.shape[1], bool)
        needed = np.linalg.norm(self._index.mapped(radii), axis=0) / WITHIN_NEIGHBOURHOOD
        is_served = needed <= (self._window.radius or np.inf)
        if self._window.max is not None:
            # A sparse subset is quick to search, and settles most of them.
            index, count = self._neighbourhoods
            reaches = self._reaches(index, centres, count, threads)
            if len(close := np.flatnonzero(reaches < needed)):
                reaches[close] = self._reaches(
                    self._index, centres[:, close], self._window.max, threads
                )
            is_served &= needed <= reaches
        return is_served

    def pieces(self, nodes: WeightedSets, threads: int | None) -> Pieces:
        """Halves each area until its pieces are small beside the distance to their samples."""
        rows, owners = np.arange(len(nodes.owners)), nodes.owners
        finished = []
        while len(rows):
            sizes = np.bincount(owners)
            starts = np.cumsum(sizes) - sizes
            centres = np.add.reduceat(nodes.positions[:, rows], starts, axis=1) / sizes
            offsets = self._index.mapped(nodes.positions[:, rows] - centres[:, owners])
            radii = np.maximum.reduceat(np.linalg.norm(offsets, axis=0), starts)
            reaches = self._reaches(self._index, centres, NEAREST, threads)
            is_surrounded = (radii <= FILLING * reaches) | (len(self.solver.samples) <= NEAREST)
            is_done = is_surrounded & (sizes <= MOST_NODES)
            done = is_done[owners]
            finished.append((rows[done], sizes[is_done], centres[:, is_done], reaches[is_done]))
            halves = (2 * owners + _is_upper_half(offsets, owners, starts))[~done]
            order = np.argsort(halves, kind="stable")
            rows = rows[~done][order]
            owners = np.unique(halves[order], return_inverse=True)[1]
        rows, sizes, centres, reaches = (np.hstack(part) for part in zip(*finished, strict=True))
        grouped = nodes.regrouped(rows, members_of(sizes)[0])
        areas = nodes.owners[rows[grouped.bounds[:-1]]]
        samples = self._samples_near(centres, threads)
        return Pieces(grouped, rows, areas, self._index.mapped(centres), reaches, *samples)

    def _samples_near(self, centres: Floats, threads: int | None) -> tuple[Integers, Integers]:
        """The rows of each centre's samples in turn, and the centre that each is for."""
        lists = [self._index.nearest(centres, min(NEAREST, len(self.solver.samples)), threads)]
        for rows, index in self._thinned:
            lists.append(rows[index.nearest(centres, min(NEAREST_THINNED, len(rows)), threads)])
        table = np.sort(np.hstack(lists), axis=1)
        is_first = np.diff(table, axis=1, prepend=-1) > 0
        return table[is_first], np.nonzero(is_first)[0]

    def _in_pieces(
        self, nodes: WeightedSets, drift: Floats, threads: int | None
    ) -> tuple[Floats, Floats]:
        """The variance of the sum of the pieces' simple-kriging errors, and the trend's part."""
        description, pieces = self.solver.description, self.pieces(nodes, threads)
        used = self.solver.samples.subset(pieces.samples)
        tags = self.solver.samples.tags[pieces.samples]
        near = WeightedSets(
            used.positions,
            used.features,
            np.empty(len(used)),
            pieces.sample_owners,
            pieces.nodes.count,
            tags,
        )
        own_nodes = pieces.nodes.bounds
        ranges = np.c_[near.bounds[:-1], near.bounds[1:], own_nodes[:-1], own_nodes[1:]]
        covariances = pieces.nodes.covariances_with(self.smooth, near.points, ranges, threads)
        near.weights[:] = covariances
        covariance = core.native.Covariance(description, near.points.dims)
        systems = core.native.SmallSystems(
            covariance,
            near.points,
            used.noise,
            near.bounds,
            near.weights,
            prior_variance(description),
        )
        run(systems, threads)

        own = np.maximum(pieces.nodes.variances(self.smooth, threads) - near.sums(covariances), 0)
        within = sums_by(pieces.areas, own, nodes.count)
        between = self._between_pieces(pieces, near, np.sqrt(own), threads)
        between += _shared_noise(pieces, near, used, len(self.solver.samples))
        kriged = [sums_by(pieces.areas, term, nodes.count) for term in near.sums(used.drift)]
        unexplained = drift - np.reshape(kriged, drift.shape)
        means = sums_by(pieces.areas, near.sums(used.values[0]), nodes.count)
        means += self._trend.coefficients[0] @ unexplained
        # The covariances are a sample, which must not cancel the whole by chance.
        variances = np.maximum(within + between, within / 4)
        return means, variances + np.sum((self._trend.whitener @ unexplained) ** 2, axis=0)

    def _between_pieces(
        self, pieces: Pieces, near: WeightedSets, deviations: Floats, threads: int | None
    ) -> Floats:
        """For each area, the sum of the covariances between the errors of its pieces."""
        count, nodes = int(pieces.areas.max()) + 1, pieces.nodes
        first, second, factors = _pairs_to_compute(pieces, deviations)
        if len(first) == 0:
            return np.zeros(count)
        # An error is a weighted sum too: of the nodes, less the samples with their weights.
        features = None
        if nodes.features is not None and near.features is not None:
            features = np.hstack([nodes.features, near.features])
        owners = np.r_[nodes.owners, near.owners]
        order = np.argsort(owners, kind="stable")
        errors = WeightedSets(
            np.hstack([nodes.positions, near.positions]),
            features,
            np.r_[nodes.weights, -near.weights],
            owners,
            nodes.count,
            np.r_[np.full(len(nodes.owners), -1e30), near.tags][order],
        ).regrouped(order, owners[order])
        covariances = errors.covariances(self.solver.description, first, second, threads)
        return 2 * sums_by(pieces.areas[first], factors * covariances, count)

    def covariance_within(self, pieces: Pieces, piece: int, threads: int | None) -> Floats:
        """Among one piece's nodes, given its samples, with the trend taken as known."""
        description, nodes = self.solver.description, pieces.nodes
        own = np.s_[nodes.bounds[piece] : nodes.bounds[piece + 1]]
        positions = nodes.positions[:, own]
        features = None if nodes.features is None else nodes.features[:, own]
        first, last = np.searchsorted(pieces.sample_owners, [piece, piece + 1])
        near = self.solver.samples.subset(pieces.samples[first:last])
        among = covariance_matrix(
            description,
            near.positions,
            near.positions,
            (near.tags, near.tags),
            threads,
            (near.features, near.features),
        )
        among += np.diag(near.noise + _JITTER * np.maximum(among.diagonal(), among.max()))
        across = covariance_matrix(
            self.smooth, near.positions, positions, (0, 0), threads, (near.features, features)
        )
        whitened = solve_triangular(cholesky(among, lower=True), across, lower=True)
        prior = covariance_matrix(
            self.smooth, positions, positions, (0, 0), threads, (features, features)
        )
        return prior - whitened.T @ whitened


def _is_upper_half(offsets: Floats, owners: Integers, starts: Integers) -> Booleans:
    """Cuts each group of points across its longest side, off centre so that no lattice ties."""
    low, high = (side.reduceat(offsets, starts, axis=1) for side in (np.minimum, np.maximum))
    sides = (high - low) * (1 + np.e / 1000 * np.arange(len(offsets))[:, None])
    axes, cuts = sides.argmax(axis=0)[owners], low + (0.5 + np.pi / 1000) * (high - low)
    return offsets[axes, np.arange(len(owners))] > cuts[axes, owners]


def _shared_noise(pieces: Pieces, near: WeightedSets, used: Samples, size: int) -> Floats:
    """What the noise of the samples that an area's pieces share adds to its variance."""
    count = int(pieces.areas.max()) + 1
    if not used.noise.any():
        return np.zeros(count)
    areas, errors = pieces.areas[near.owners], near.weights * np.sqrt(used.noise)
    keys, same = np.unique(areas * size + pieces.samples, return_inverse=True)
    together = sums_by(keys // size, sums_by(same, errors) ** 2, count)
    return together - sums_by(areas, errors**2, count)


def _pairs_to_compute(pieces: Pieces, deviations: Floats) -> tuple[Integers, Integers, Floats]:
    """Pairs of one area's pieces whose samples may overlap, and how many pairs each stands for.

    The samples screen the other pairs from each other. Of more than MOST_PAIRS, an even sample is
    taken, in proportion to how much each is likely to matter.
    """
    from scipy.spatial import KDTree

    found = [(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))]
    order = np.lexsort((pieces.reaches, pieces.areas))
    for members in np.split(order, np.flatnonzero(np.diff(pieces.areas[order])) + 1):
        if len(members) == 1:
            continue
        centres, reaches = pieces.centres[:, members].T, pieces.reaches[members]
        lists = KDTree(centres).query_ball_point(centres, 2 * reaches, return_sorted=True)
        first = members_of(np.array([len(entries) for entries in lists]))[0]
        second = np.concatenate(lists)
        first, second = first[second < first], second[second < first]
        distances = np.linalg.norm(centres[first] - centres[second], axis=1)
        apart = distances / np.maximum(reaches[first] + reaches[second], 1e-300)
        first, second, apart = (
            members[first[apart < 1]],
            members[second[apart < 1]],
            apart[apart < 1],
        )
        chances = np.ones(len(first))
        if len(first) > MOST_PAIRS:
            sizes = deviations[first] * deviations[second] * np.exp(-5 * apart) + 1e-300
            chances = np.minimum(MOST_PAIRS * sizes / sizes.sum(), 1)
        taken = np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0) > 0
        found.append((first[taken], second[taken], 1 / chances[taken]))
    firsts, seconds, factors = zip(*found, strict=True)
    return np.concatenate(firsts), np.concatenate(seconds), np.concatenate(factors)
