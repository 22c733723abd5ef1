"""The share of the mapped area that each sample stands for, by cell declustering.

Each occupied cell of a lattice shares its area among its samples, and the results of several
shifted lattices are averaged (Deutsch 1989). The cells are the smallest that leave little of the
sampled region empty. Unlike Voronoi polygons, they give the rim of a cluster no more than its core.
"""

import numpy as np

from ..arrays import Floats, Integers
from ..solvers.samples import Samples
from .folds import number_labels

# These are judgements, which keep the weights of an even layout nearly equal.
LARGEST_SIDE = 1 / 6  # of a cell, in extents
SIDE_RATIO = np.sqrt(2)  # between one side that is tried and the next
MIN_COVERED_SHARE = 0.8  # of the area that the largest cells cover
MARGIN = 0.25  # in sides; so far does the area reach beyond the samples' box
LATTICES = 8
# One round leaves a lone sample beside a cluster with as little as the cluster's members. The
# second round moves weight to where the area is still underweighted (Pipe and Menon 1999).
ROUNDS = 2

_MAX_SIDES = 40  # the smallest is then a millionth of the largest
_MAX_CELLS_PER_SAMPLE = 16  # with more, the occupied cells are numbered by sorting


def _cells(positions: Floats, side: float, lattice: int) -> tuple[Integers, Floats]:
    """Each sample's cell, and the share of that cell that is in the samples' box or its margin.

    `positions` (dims, n) start from 0. Each `lattice` has other shifts, which are irrational so
    that no edge falls on a grid of samples.
    """
    dims, count = positions.shape
    cells = np.zeros(count, np.intp)
    shares = np.ones(count)
    cell_count = 1
    for axis, row in enumerate(positions):
        shift = (lattice + 1) * 2 ** ((axis + 1) / (dims + 1)) % 1
        scaled = row / side + shift
        steps = scaled.astype(np.intp)
        end = scaled.max()
        starts = np.arange(int(end) + 1)
        shares *= (np.minimum(starts + 1, end + MARGIN) - np.maximum(starts, shift - MARGIN))[steps]
        cells = cells * len(starts) + steps
        cell_count *= len(starts)
        if cell_count > _MAX_CELLS_PER_SAMPLE * count:
            cells = number_labels(cells)
            cell_count = count
    return cells, shares


def _cell_side(positions: Floats, extent: float, spatial_dims: int) -> float:
    """The smallest side at which the occupied cells still cover most of the sampled region."""

    def covered(side: float) -> float:
        """The logarithm of the occupied cells' area."""
        cells, shares = _cells(positions, side, lattice=0)
        occupied = np.sum(shares / np.bincount(cells)[cells])
        return float(np.log(occupied) + spatial_dims * np.log(side))

    side = LARGEST_SIDE * extent
    least = covered(side) + np.log(MIN_COVERED_SHARE)
    for _ in range(_MAX_SIDES):
        if covered(side / SIDE_RATIO) < least:
            break
        side /= SIDE_RATIO
    return side


def _weights_at(positions: Floats, extent: float, spatial_dims: int) -> Floats:
    positions = positions - positions.min(axis=1, keepdims=True)
    side = _cell_side(positions, extent, spatial_dims)
    lattices = [_cells(positions, side, lattice) for lattice in range(LATTICES)]
    weights = np.ones(positions.shape[1])
    for _ in range(ROUNDS):
        weights *= sum(shares / np.bincount(cells, weights)[cells] for cells, shares in lattices)
    return weights / weights.mean()


def area_weights(samples: Samples) -> Floats:
    """The area that each sample stands for, over the mean of those areas.

    The area is a length, a volume or a part of the globe, as the positions have it, and includes
    the time. Repeats share their place's weight. In cokriging each variable is weighed by itself.

    Returns
    -------
    array of shape (n,)
        Positive weights with a mean of 1, in the order of `samples`.
    """
    domain = samples.domain
    positions = samples.positions
    if domain.even_metric is not None:
        positions = domain.even_metric @ positions
    variables = samples.variables
    weights = np.empty(len(samples))
    for variable in np.flatnonzero(np.bincount(variables)):
        rows = np.flatnonzero(variables == variable)
        weights[rows] = _weights_at(positions[:, rows], domain.extent, domain.spatial_dims)
    return weights


def effective_count(weights: Floats) -> float:
    """The number of equally weighted samples whose mean would be as sure (Kish 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights))
