"""Polygons as directed edges, and the parts into which a lattice of cells cuts them."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from ..arrays import Floats, Integers
from ..runs import members_of

_SLIVER = 1e-9  # of a cell's area; less than this is round-off from the sums along a row


@dataclass(frozen=True, eq=False)
class Edges:
    """The edges of polygons' rings. Shells run anticlockwise, and holes clockwise.

    Attributes
    ----------
    starts, ends
        The edges' two ends, each of shape (2, edges).
    owners
        The number of each edge's polygon or multi-polygon.
    """

    starts: Floats
    ends: Floats
    owners: Integers

    @classmethod
    def of(cls, shapes: NDArray[np.object_]) -> "Edges":
        """The edges of an array of polygons and multi-polygons."""
        parts, shape_of_part = shapely.get_parts(shapes, return_index=True)
        rings, part_of_ring = shapely.get_rings(parts, return_index=True)
        points, ring_of_point = shapely.get_coordinates(rings, return_index=True)
        is_shell = np.diff(part_of_ring, prepend=-1) > 0
        runs_backwards = is_shell != shapely.is_ccw(rings)
        first = np.flatnonzero(np.diff(ring_of_point) == 0)
        ring = ring_of_point[first]
        starts = points[first + runs_backwards[ring]]
        ends = points[first + ~runs_backwards[ring]]
        return cls(starts.T, ends.T, shape_of_part[part_of_ring[ring]])

    def cut_at_whole_numbers(self, axis: int) -> "Edges":
        """The same edges, in pieces that cross no whole number on one axis."""
        starts = self.starts[axis]
        ends = self.ends[axis]
        lowest = np.floor(np.minimum(starts, ends))
        counts = np.maximum(np.ceil(np.maximum(starts, ends)) - lowest, 1).astype(np.intp)
        edge, step = members_of(counts)
        span = (ends - starts)[edge]
        below = lowest[edge] + step - starts[edge]
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = np.clip([below / span, (below + 1) / span], 0, 1)
        first = np.where(span == 0, 0, shares.min(axis=0))
        last = np.where(span == 0, 1, shares.max(axis=0))
        origin = self.starts[:, edge]
        direction = self.ends[:, edge] - origin
        return Edges(origin + first * direction, origin + last * direction, self.owners[edge])


def cell_parts(edges: Edges) -> tuple[Floats, Floats, Integers]:
    """The part of each polygon within each cell of the lattice of whole numbers.

    By Green's theorem, the integral of f over a region is that of F dy round its edge, where
    ∂F/∂x = f. So a piece of an edge adds to its own cell, and to all the cells left of it in its
    row. The work grows with the cells that a polygon touches, and not with its bounding box.

    Returns
    -------
    centroids, areas, owners
        Of the parts, in the order of their polygons. The centroids have shape (2, parts).
    """
    edges = edges.cut_at_whole_numbers(0).cut_at_whole_numbers(1)
    corners = np.floor((edges.starts + edges.ends) / 2)
    order = np.lexsort((*corners, edges.owners))
    corners = corners[:, order]
    owners = edges.owners[order]
    x, y = (edges.starts + edges.ends)[:, order] / 2 - corners
    dx, dy = (edges.ends - edges.starts)[:, order]

    is_new = np.any(np.diff(np.vstack([corners, owners]), prepend=np.nan) != 0, axis=0)
    firsts = np.flatnonzero(is_new)
    corners = corners[:, firsts]
    owners = owners[firsts]
    # The rows are the area, and its moments in x and in y about the cell's corner.
    within = np.add.reduceat(dy * [x, (x**2 + dx**2 / 12) / 2, x * y + dx * dy / 12], firsts, 1)
    leftwards = np.add.reduceat(dy * [np.ones_like(y), np.full_like(y, 0.5), y], firsts, 1)
    # A whole row of a closed ring adds up to nothing, so one running sum serves all the rows.
    from_the_right = -np.cumsum(leftwards, axis=1)

    # Each cell on an edge is followed by the uncut cells up to the next one in its row.
    same_row = (np.diff(corners[1]) == 0) & (np.diff(owners) == 0)
    counts = np.ones(len(firsts), np.intp)
    is_filled = same_row & (from_the_right[0, :-1] > _SLIVER)
    counts[:-1][is_filled] = np.diff(corners[0])[is_filled]
    cell, step = members_of(counts)
    moments = from_the_right[:, cell] + np.where(step == 0, within[:, cell], 0)
    kept = moments[0] > _SLIVER
    cell = cell[kept]
    moments = moments[:, kept]
    centroids = corners[:, cell] + np.clip(moments[1:] / moments[0], 0, 1)
    centroids[0] += step[kept]
    return centroids, moments[0], owners[cell]
