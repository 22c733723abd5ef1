"""Kriges an area from many samples, as the sum of its pieces.

Each piece is kriged from the samples near it, with the trend taken as known. The area's variance
adds up those errors, the covariances between nearby pieces, and the uncertainty of the trend.

The samples near a piece say little about a cycle or a basis, of which every sample tells. So the
parts of a kernel that are a few functions with random weights count as terms of the trend.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from ... import core
from ...arrays import Floats, Integers
from ...core.once import once
from ...core.threads import run
from ...covariance.description import (
    covariance_matrix,
    is_plain,
    prior_variance,
    split_point_effects,
)
from ...runs import batches_of, members_of, sums_by
from ..base import Solver
from ..global_trend import GlobalTrend
from ..index import Index
from ..random_effects import KernelSplit, RandomEffect
from ..samples import Samples
from ..targets import Scatter
from ..weighted_sets import WeightedSets
from .pieces import PieceCutter, Pieces

# Samples for a piece. They keep a variance within 15% of the exact one on scattered, clustered and
# ship-track layouts.
NEAREST_SAMPLES = 96
# A cycle times a rough structure is no few functions, and its pieces need samples of other cycles.
# On 2,500 and 7,000 scattered samples, 96 gave up to 2.15 times the exact variance, and 384 1.14.
NEAREST_SAMPLES_UNDER_A_CYCLE = 384
MAX_PAIRS = 600  # of an area's pieces, whose errors' covariances are computed; a judgement
# The covariance of two pieces' errors is taken to fall by e⁵ as their samples cease to overlap. It
# only decides which pairs are sampled, and is a judgement.
_DECAY = 5
_JITTER = 1e-9  # of the prior variance
_NODES_AT_ONCE = 1 << 13  # at which the random effects' functions are held
_NO_SAMPLE = -1e30  # a tag that matches no sample's, so that no nugget reaches a node


class PiecewiseKriging:
    """Kriges weighted sums of a solver's field, each from a few hundred samples at a time.

    It is given an index of the solver's samples in the kernel's metric.
    """

    def __init__(self, solver: Solver, index: Index) -> None:
        self._local = solver.description
        self._samples = solver.samples
        self._threads = solver.threads
        self._index = index
        self._effects: list[RandomEffect] = []
        self._functions = np.empty((0, len(self._samples)))  # of those effects, at the samples
        nearest = NEAREST_SAMPLES
        # An exact solver's pieces only give the correlations among their nodes.
        if not solver.is_exact and len(self._samples) > nearest:
            self._separate_random_effects()
            if any(part.traits.is_periodic for part in self._local):
                nearest = NEAREST_SAMPLES_UNDER_A_CYCLE
        self._continuous = split_point_effects(self._local)[0]
        self._cutter = PieceCutter(self._samples, self._index, nearest)

    def _separate_random_effects(self) -> None:
        if is_plain(self._local, self._samples.domain.dims):
            return
        split, functions = KernelSplit.of(self._local, self._samples)
        if split.effects:
            self._local = split.local
            self._samples = replace(self._samples, noise=self._samples.noise + split.remainder)
            self._index = Index.along(self._local, self._samples)
            self._effects = split.effects
            self._functions = functions

    @once
    def _trend(self) -> GlobalTrend:
        return GlobalTrend.with_random_effects(
            self._local, self._index, self._threads, self._functions
        )

    def pieces(self, nodes: WeightedSets, threads: int | None) -> Pieces:
        """Cuts areas into pieces, each with its samples."""
        return self._cutter.cut(nodes, threads)

    def krige(
        self, nodes: WeightedSets, drift: Floats, threads: int | None
    ) -> tuple[Floats, Floats]:
        """The prediction and the variance of each set's weighted sum, as in `Averager.krige`."""
        pieces = self.pieces(nodes, threads)
        used = self._samples.subset(pieces.samples)
        kriged, explained = self._simple_kriging(pieces, used, threads)
        piece_variances = np.maximum(
            pieces.nodes.variances(self._continuous, threads) - explained, 0
        )
        within = sums_by(pieces.areas, piece_variances, nodes.count)
        between = self._between_pieces(pieces, kriged, np.sqrt(piece_variances), threads)
        between += _shared_noise(pieces, kriged, used.noise, len(self._samples))
        # The covariances are a sample, which must not cancel the whole by chance.
        variances = np.maximum(within + between, within / 4)

        # The kriging weights miss a part of each term of the trend, which its estimate makes up.
        missed = [drift - _area_sums(pieces, kriged.sums(used.drift))]
        if self._effects:
            functions, left_out = self._effects_on(pieces.nodes, threads)
            missed.append(_area_sums(pieces, functions - self._kriged_functions(pieces, kriged)))
            variances += sums_by(pieces.areas, left_out, nodes.count)
        terms = np.vstack(missed)
        means = sums_by(pieces.areas, kriged.sums(used.values[0]), nodes.count)
        means += self._trend.coefficients[0] @ terms
        return means, variances + np.sum((self._trend.whitener @ terms) ** 2, axis=0)

    def _simple_kriging(
        self, pieces: Pieces, used: Samples, threads: int | None
    ) -> tuple[WeightedSets, Floats]:
        """Each piece's samples with their kriging weights, and the variance that they explain."""
        kriged = WeightedSets(
            used.positions,
            used.features,
            np.empty(len(used)),
            pieces.sample_owners,
            pieces.nodes.count,
            self._samples.tags[pieces.samples],
        )
        node_bounds = pieces.nodes.bounds
        ranges = np.c_[kriged.bounds[:-1], kriged.bounds[1:], node_bounds[:-1], node_bounds[1:]]
        covariances = pieces.nodes.covariances_with(
            self._continuous, kriged.points, ranges, threads
        )
        kriged.weights[:] = covariances  # the right-hand sides, which the solutions replace
        systems = core.native.SmallSystems(
            core.native.Covariance(self._local, kriged.points.dims),
            kriged.points,
            used.noise,
            kriged.bounds,
            kriged.weights,
            prior_variance(self._local),
        )
        run(systems, threads)
        return kriged, kriged.sums(covariances)

    def _kriged_functions(self, pieces: Pieces, kriged: WeightedSets) -> Floats:
        """The kriging of each of the random effects' functions, of shape (functions, pieces)."""
        return np.array([kriged.sums(function[pieces.samples]) for function in self._functions])

    def _effects_on(self, nodes: WeightedSets, threads: int | None) -> tuple[Floats, Floats]:
        """Each set's sums of the random effects' functions, and the variance that they omit."""
        sums = np.empty((len(self._functions), nodes.count))
        for sets in batches_of(np.diff(nodes.bounds), _NODES_AT_ONCE):
            rows = np.arange(nodes.bounds[sets[0]], nodes.bounds[sets[-1] + 1])
            batch = nodes.regrouped(rows, nodes.owners[rows] - sets[0])
            targets = Scatter(batch.positions, features=batch.features)
            functions = np.vstack([effect.at(targets, threads)[0] for effect in self._effects])
            sums[:, sets] = batch.sums(functions)
        description = tuple(part for effect in self._effects for part in effect.description)
        left_out = nodes.variances(description, threads) - np.sum(sums**2, axis=0)
        return sums, np.maximum(left_out, 0)

    def _between_pieces(
        self, pieces: Pieces, kriged: WeightedSets, deviations: Floats, threads: int | None
    ) -> Floats:
        """For each area, the sum of the covariances between the errors of its pieces."""
        area_count = int(pieces.areas.max()) + 1
        first, second, multiplicities = _pairs_to_compute(pieces, deviations)
        if len(first) == 0:
            return np.zeros(area_count)
        errors = _errors_of(pieces.nodes, kriged)
        covariances = errors.covariances(self._local, first, second, threads)
        return 2 * sums_by(pieces.areas[first], multiplicities * covariances, area_count)

    def covariance_within(self, pieces: Pieces, piece: int, threads: int | None) -> Floats:
        """The covariance of the errors at one piece's nodes, with the trend taken as known."""
        nodes = pieces.nodes
        rows = slice(nodes.bounds[piece], nodes.bounds[piece + 1])
        positions = nodes.positions[:, rows]
        features = None if nodes.features is None else nodes.features[:, rows]
        start, stop = np.searchsorted(pieces.sample_owners, [piece, piece + 1])
        near = self._samples.subset(pieces.samples[start:stop])
        among = covariance_matrix(
            self._local,
            near.positions,
            near.positions,
            (near.tags, near.tags),
            threads,
            (near.features, near.features),
        )
        among += np.diag(near.noise + _JITTER * among.max())
        across = covariance_matrix(
            self._continuous, near.positions, positions, (0, 0), threads, (near.features, features)
        )
        whitened = solve_triangular(cholesky(among, lower=True), across, lower=True)
        prior = covariance_matrix(
            self._continuous, positions, positions, (0, 0), threads, (features, features)
        )
        return prior - whitened.T @ whitened


def _area_sums(pieces: Pieces, terms: Floats) -> Floats:
    """Adds up each row of `terms`, which has a column for each piece, by area."""
    area_count = int(pieces.areas.max()) + 1
    sums = [sums_by(pieces.areas, term, area_count) for term in terms]
    return np.reshape(sums, (len(terms), area_count))


def _errors_of(nodes: WeightedSets, kriged: WeightedSets) -> WeightedSets:
    """Each piece's error as a weighted sum: of its nodes, less its samples with their weights."""
    features = None
    if nodes.features is not None and kriged.features is not None:
        features = np.hstack([nodes.features, kriged.features])
    owners = np.r_[nodes.owners, kriged.owners]
    unsorted = WeightedSets(
        np.hstack([nodes.positions, kriged.positions]),
        features,
        np.r_[nodes.weights, -kriged.weights],
        owners,
        nodes.count,
        np.r_[np.full(len(nodes.owners), _NO_SAMPLE), kriged.tags],
    )
    order = np.argsort(owners, kind="stable")
    return unsorted.regrouped(order, owners[order])


def _shared_noise(pieces: Pieces, kriged: WeightedSets, noise: Floats, sample_count: int) -> Floats:
    """What the noise of the samples that an area's pieces share adds to its variance."""
    area_count = int(pieces.areas.max()) + 1
    if not noise.any():
        return np.zeros(area_count)
    areas = pieces.areas[kriged.owners]
    errors = kriged.weights * np.sqrt(noise)
    keys, same_sample = np.unique(areas * sample_count + pieces.samples, return_inverse=True)
    together = sums_by(keys // sample_count, sums_by(same_sample, errors) ** 2, area_count)
    return together - sums_by(areas, errors**2, area_count)


def _pairs_to_compute(pieces: Pieces, deviations: Floats) -> tuple[Integers, Integers, Floats]:
    """Pairs of one area's pieces whose samples may overlap, and how many pairs each stands for.

    The samples screen the other pairs from each other. Of more than MAX_PAIRS, an even sample is
    taken, in proportion to how much each is likely to matter.
    """
    firsts = [np.zeros(0, np.intp)]
    seconds = [np.zeros(0, np.intp)]
    multiplicities = [np.zeros(0)]
    order = np.lexsort((pieces.reaches, pieces.areas))
    for members in np.split(order, np.flatnonzero(np.diff(pieces.areas[order])) + 1):
        if len(members) == 1:
            continue
        first, second, separations = _overlapping_pairs(pieces, members)
        chances = np.ones(len(first))
        if len(first) > MAX_PAIRS:
            sizes = deviations[first] * deviations[second] * np.exp(-_DECAY * separations) + 1e-300
            chances = np.minimum(MAX_PAIRS * sizes / sizes.sum(), 1)
        is_taken = np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0) > 0
        firsts.append(first[is_taken])
        seconds.append(second[is_taken])
        multiplicities.append(1 / chances[is_taken])
    return np.concatenate(firsts), np.concatenate(seconds), np.concatenate(multiplicities)


def _overlapping_pairs(pieces: Pieces, members: Integers) -> tuple[Integers, Integers, Floats]:
    """Among pieces in ascending order of reach, the pairs that are closer than their two reaches.

    Also gives each pair's distance over the sum of those reaches.
    """
    from scipy.spatial import KDTree

    centres = pieces.centres[:, members].T
    reaches = pieces.reaches[members]
    lists = KDTree(centres).query_ball_point(centres, 2 * reaches, return_sorted=True)
    first = members_of(np.array([len(entries) for entries in lists]))[0]
    second = np.concatenate(lists)
    distances = np.linalg.norm(centres[first] - centres[second], axis=1)
    separations = distances / np.maximum(reaches[first] + reaches[second], 1e-300)
    is_pair = (second < first) & (separations < 1)
    return members[first[is_pair]], members[second[is_pair]], separations[is_pair]
