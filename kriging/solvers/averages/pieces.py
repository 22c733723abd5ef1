"""Cuts areas into pieces that are small beside the samples' spacing, and finds their samples."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Booleans, Floats, Integers
from ...runs import members_of
from ..index import Index
from ..samples import Samples
from ..weighted_sets import WeightedSets

# The sizes here are judgements, which were tested together with the number of nearest samples.
# A piece reaches this share of the way to the last of its nearest samples, so they surround it.
FILLING = 0.7
MAX_NODES_IN_A_PIECE = 768
# In a gap, the nearest samples may all lie on one side. So a piece also takes the nearest few
# of every 16th sample, of every 256th, and so on.
THINNING = 16
NEAREST_THINNED = 24


@dataclass(frozen=True, eq=False)
class Pieces:
    """Compact groups of the nodes of some areas, and the samples that each is kriged from.

    Attributes
    ----------
    nodes
        A set for each piece.
    rows
        The row that each of those nodes had among the nodes of the areas.
    areas
        The number of each piece's area.
    centres, reaches
        Each piece's centre, and the distance from there to the last of its nearest samples. Both
        are in the metric of the search.
    samples, sample_owners
        The rows of the samples of each piece in turn, and the piece that each is for.
    """

    nodes: WeightedSets
    rows: Integers
    areas: Integers
    centres: Floats
    reaches: Floats
    samples: Integers
    sample_owners: Integers


def distances_to_last(index: Index, positions: Floats, count: int, threads: int | None) -> Floats:
    """From each position to the last of its `count` nearest samples, in the index's metric."""
    nearest = index.nearest(positions, min(count, len(index.samples)), threads)
    samples = index.samples.positions[:, np.argsort(index.ranks)[nearest]]
    offsets = (samples - positions[:, :, None]).reshape(len(positions), -1)
    return np.linalg.norm(index.mapped(offsets), axis=0).reshape(nearest.shape).max(axis=1)


class PieceCutter:
    """Makes pieces that each take the `nearest` of some samples, which `index` searches."""

    def __init__(self, samples: Samples, index: Index, nearest: int) -> None:
        self._nearest = nearest
        self._index = index
        # Ever sparser subsets of the samples: their rows, and an index of each.
        self._thinned: list[tuple[Integers, Index]] = []
        rows = index.ranks
        while len(rows) > self._nearest:
            rows = rows[THINNING // 2 :: THINNING]
            self._thinned.append((rows, Index(samples.subset(rows), index.metric)))

    def cut(self, nodes: WeightedSets, threads: int | None) -> Pieces:
        """Halves each area until its pieces are small beside the distance to their samples."""
        index = self._index
        takes_all_samples = len(index.samples) <= self._nearest
        rows = np.arange(len(nodes.owners))
        owners = nodes.owners
        rounds = []
        while len(rows):
            sizes = np.bincount(owners)
            starts = np.cumsum(sizes) - sizes
            centres = np.add.reduceat(nodes.positions[:, rows], starts, axis=1) / sizes
            offsets = index.mapped(nodes.positions[:, rows] - centres[:, owners])
            radii = np.maximum.reduceat(np.linalg.norm(offsets, axis=0), starts)
            reaches = distances_to_last(index, centres, self._nearest, threads)
            is_surrounded = (radii <= FILLING * reaches) | takes_all_samples
            is_piece = is_surrounded & (sizes <= MAX_NODES_IN_A_PIECE)
            is_done = is_piece[owners]
            rounds.append((rows[is_done], sizes[is_piece], centres[:, is_piece], reaches[is_piece]))

            halves = (2 * owners + _is_upper_half(offsets, owners, starts))[~is_done]
            order = np.argsort(halves, kind="stable")
            rows = rows[~is_done][order]
            owners = np.unique(halves[order], return_inverse=True)[1]

        rows, sizes, centres, reaches = (np.hstack(part) for part in zip(*rounds, strict=True))
        grouped = nodes.regrouped(rows, members_of(sizes)[0])
        areas = nodes.owners[rows[grouped.bounds[:-1]]]
        samples, sample_owners = self._samples_near(centres, threads)
        return Pieces(grouped, rows, areas, index.mapped(centres), reaches, samples, sample_owners)

    def _samples_near(self, centres: Floats, threads: int | None) -> tuple[Integers, Integers]:
        """The rows of each centre's samples in turn, and the centre that each is for."""
        count = min(self._nearest, len(self._index.samples))
        lists = [self._index.nearest(centres, count, threads)]
        for rows, index in self._thinned:
            lists.append(rows[index.nearest(centres, min(NEAREST_THINNED, len(rows)), threads)])
        table = np.sort(np.hstack(lists), axis=1)
        is_first = np.diff(table, axis=1, prepend=-1) > 0
        return table[is_first], np.nonzero(is_first)[0]


def _is_upper_half(offsets: Floats, owners: Integers, starts: Integers) -> Booleans:
    """Cuts each group of points across its longest side.

    Irrational nudges to the sides and to the cut keep round-off from deciding a lattice's ties.
    """
    low = np.minimum.reduceat(offsets, starts, axis=1)
    high = np.maximum.reduceat(offsets, starts, axis=1)
    sides = (high - low) * (1 + np.e / 1000 * np.arange(len(offsets))[:, None])
    axes = sides.argmax(axis=0)[owners]
    cuts = low + (0.5 + np.pi / 1000) * (high - low)
    return offsets[axes, np.arange(len(owners))] > cuts[axes, owners]
