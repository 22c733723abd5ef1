"""What blocks and polygons have in common: each can be replaced by any number of nodes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import leggauss
from pyproj import CRS

from ...arrays import Floats, Integers
from ..distortion import ground_areas, metres_per_unit

# In metres. Across less than this, Mercator's scale at 70° moves a centroid by under 0.1% of it.
EVEN_GROUND = 10_000


@dataclass(frozen=True, eq=False)
class Nodes:
    """The quadrature nodes of several areas, one area after the other.

    Attributes
    ----------
    coordinates
        Of shape (dims, nodes).
    weights
        One for each node.
    owners
        The number of each node's area, in ascending order.
    """

    coordinates: Floats
    weights: Floats
    owners: Integers


def gauss_legendre_rule(
    sides: Sequence[float], order: int, divisions: Integers | int = 1
) -> tuple[Floats, Floats]:
    """Gauss-Legendre's rule on a box, with `order` points in each division of each side.

    Returns
    -------
    offsets, weights
        The offsets from the box's centre have shape (sides, nodes). The weights add up to 1.
    """
    axis_offsets = []
    axis_weights = []
    for side, count in np.broadcast(sides, divisions):
        abscissas, weights = leggauss(order if side > 0 else 1)
        middles = np.arange(count)[:, None] + 0.5
        axis_offsets.append(side * ((middles + abscissas / 2).ravel() / count - 0.5))
        axis_weights.append(np.tile(weights / 2 / count, count))
    offsets = np.reshape(np.meshgrid(*axis_offsets, indexing="ij"), (len(sides), -1))
    return offsets, np.prod(np.meshgrid(*axis_weights, indexing="ij"), axis=0).ravel()


@dataclass(frozen=True, eq=False)
class Shapes(ABC):
    """Blocks or polygons, each of which can be divided as finely as a kernel needs.

    Attributes
    ----------
    centres
        A point of each area, with any z and time, of shape (dims, areas).
    crs
        The CRS of the shapes.
    anisotropy
        None if the field is about as rough in every direction. Otherwise it is a positive definite
        matrix G on the shapes' axes, for which h' G h grows with the change in the field over a
        step h. The cells are then short where the field changes fast, and the nodes do not stand
        in rows: a row along which the field hardly changes would only count as one node.
    """

    centres: Floats
    crs: CRS | None
    anisotropy: Floats | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return self.centres.shape[1]

    @property
    @abstractmethod
    def axes(self) -> list[int]:
        """The numbers of the coordinates that vary within an area."""

    @abstractmethod
    def _plane_nodes(self, areas: Integers, counts: Floats) -> Nodes:
        """Nodes whose weights go by the area in the CRS's plane."""

    @abstractmethod
    def _widths(self) -> Floats:
        """The size of each area, in the CRS's unit."""

    @abstractmethod
    def _cell_edges(self, areas: Integers, counts: Floats) -> Floats:
        """The edges of each area's cells as columns, of shape (areas, axes, axes)."""

    def _rule_of_a_cell(self, axis_count: int) -> tuple[Floats, Floats]:
        """Offsets and weights that stand for the mean of a cell whose sides are 1."""
        return gauss_legendre_rule([1.0] * axis_count, 2)

    @cached_property
    def ground_widths(self) -> Floats:
        """Roughly each area's size in metres. It is 0 without a CRS, where the ground is flat."""
        return self._widths() * metres_per_unit(self.crs)

    def nodes(self, areas: Integers, counts: Floats) -> Nodes:
        """About `counts` nodes in each of some areas, weighted by the ground that they cover."""
        nodes = self._plane_nodes(areas, counts)
        uneven = np.flatnonzero(self.ground_widths[areas][nodes.owners] > EVEN_GROUND)
        if self.crs is not None and len(uneven):
            nodes.weights[uneven] *= ground_areas(nodes.coordinates[:2, uneven], self.crs)
        return nodes

    def node_errors(self, areas: Integers, counts: Floats) -> Nodes:
        """For each area, a signed sum that stands for the error which one of its nodes makes.

        That is the centre of a cell less the cell's mean.
        """
        edges = self._cell_edges(areas, counts)
        axis_count = edges.shape[1]
        offsets, weights = self._rule_of_a_cell(axis_count)
        offsets = np.pad(offsets, ((0, 0), (1, 0)))
        points = np.repeat(self.centres[:, areas, None], offsets.shape[1], axis=2)
        points[:axis_count] += (edges @ offsets).transpose(1, 0, 2)
        owners = np.repeat(np.arange(len(areas)), offsets.shape[1])
        signed_weights = np.r_[1, -weights]
        return Nodes(points.reshape(len(points), -1), np.tile(signed_weights, len(areas)), owners)
