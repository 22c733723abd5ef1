"""The quadrature nodes of rectangles and cuboids."""

from dataclasses import dataclass, replace

import numpy as np
from pyproj import CRS

from ...arrays import Floats, Integers, finite_numbers
from ...errors import KrigingError
from ..crs import radians_per_unit, unit_of
from .shapes import Nodes, Shapes, gauss_legendre_rule

GSTAT_ORDER = 4  # gstat's number of Gauss-Legendre points on each axis of a block
# A judgement: a block of more degrees than this is nearly always one that was meant in metres.
WIDEST_BLOCK_DEGREES = 10
# A side that needs up to 3.2 divisions gets 3. The margin keeps round-off from deciding a count.
_DIVISION_MARGIN = 0.2


@dataclass(frozen=True, eq=False)
class Block:
    """The size of a block.

    Attributes
    ----------
    sides
        Its length on each of the first axes. Some may be 0.
    dims
        The number of a target's coordinates.
    """

    sides: tuple[float, ...]
    dims: int

    @classmethod
    def of(cls, given: object, dims: int, crs: CRS | None) -> "Block":
        """Checks the `block` argument, for targets that have `dims` coordinates in a CRS."""
        sides = finite_numbers("block", given)
        if np.asarray(given, dtype=object).ndim == 0:
            sides *= min(dims, 2)
        most_axes = min(dims, 3)
        if not 0 < len(sides) <= most_axes or min(sides) < 0 or max(sides) == 0:
            raise KrigingError(
                f"block must be a size, or (width, height), for up to {most_axes} axes, and "
                f"greater than 0, not {given!r}."
            )
        if crs is not None and crs.is_geographic:
            widest = max(sides[:2]) * radians_per_unit(crs)
            if widest > np.radians(WIDEST_BLOCK_DEGREES):
                raise KrigingError(
                    f"block={given!r} is in {unit_of(crs)}s here, and must be at most "
                    f"{WIDEST_BLOCK_DEGREES}°. For metres, project the samples, or give a grid a "
                    "projected to_crs."
                )
        return cls(tuple(sides), dims)

    def rule(self, order: int, divisions: Integers | int = 1) -> tuple[Floats, Floats]:
        """Gauss-Legendre's rule, with `order` points in each division of each side.

        Returns
        -------
        offsets, weights
            The offsets from the centre have shape (dims, nodes). The weights add up to 1.
        """
        offsets, weights = gauss_legendre_rule(self.sides, order, divisions)
        return self._on_all_axes(offsets), weights

    def stratified_rule(self, divisions: Integers) -> tuple[Floats, Floats]:
        """As `rule`, with one random point in each cell and its mirror image in the cell's centre.

        The pair integrates a plane exactly, and under any kernel the errors of different cells are
        uncorrelated on average (Haber, 1967). The points are the same for every call.
        """
        centres, weights = gauss_legendre_rule(self.sides, 1, divisions)
        cell_sides = np.divide(self.sides, divisions)[:, None]
        shifts = cell_sides * np.random.default_rng(0).uniform(-0.5, 0.5, centres.shape)
        offsets = np.hstack([centres - shifts, centres + shifts])
        return self._on_all_axes(offsets), np.tile(weights / 2, 2)

    def _on_all_axes(self, offsets: Floats) -> Floats:
        return np.pad(offsets, ((0, self.dims - len(offsets)), (0, 0)))

    def divisions(self, count: float) -> Integers:
        """The divisions of each side that make about `count` cells, square on the ground."""
        sides = np.array(self.sides)
        proportions = (sides > 0).astype(float)
        if len(sides) > 1 and sides[:2].all():
            proportions[:2] = sides[:2] / np.sqrt(sides[0] * sides[1])
        per_side = count ** (1 / np.count_nonzero(sides))
        divisions = np.ceil(per_side * proportions - _DIVISION_MARGIN)
        return np.clip(divisions, 1, np.ceil(count)).astype(np.intp)


def _divisions_in_proportion(lengths: Floats, count: float) -> Integers:
    """Divides a box into about `count` cubes. A side that is shorter than a cube stays whole."""
    longest_first = np.sort(lengths[lengths > 0])[::-1]
    side_counts = np.arange(1, len(longest_first) + 1)
    cube = np.max((np.cumprod(longest_first) / count) ** (1 / side_counts))
    return np.maximum(np.ceil(lengths / cube - _DIVISION_MARGIN), 1).astype(np.intp)


@dataclass(frozen=True, eq=False)
class Blocks(Shapes):
    """A block of one size on each of the centres."""

    block: Block

    @property
    def axes(self) -> list[int]:
        """The numbers of the coordinates on which the block has a length."""
        return [axis for axis, side in enumerate(self.block.sides) if side > 0]

    def _widths(self) -> Floats:
        return np.full(len(self), max(self.block.sides[:2]))

    def _divisions(self, count: float) -> Integers:
        if self.anisotropy is None:
            return self.block.divisions(count / 2 ** len(self.axes))
        lengths = np.array(self.block.sides)
        lengths[self.axes] *= np.sqrt(self.anisotropy.diagonal())
        return _divisions_in_proportion(lengths, count / 2)

    def _rule(self, count: float) -> tuple[Floats, Floats]:
        if self.anisotropy is None:
            return self.block.rule(2, self._divisions(count))
        return self.block.stratified_rule(self._divisions(count))

    def _rule_of_a_cell(self, axis_count: int) -> tuple[Floats, Floats]:
        if self.anisotropy is None:
            return super()._rule_of_a_cell(axis_count)
        # Gauss-Legendre's points lie on the cell's diagonals, which the long axis may follow.
        return Block((1.0,) * axis_count, axis_count).stratified_rule(np.full(axis_count, 2))

    def _cell_edges(self, areas: Integers, counts: Floats) -> Floats:
        distinct, kinds = np.unique(counts, return_inverse=True)
        cells = np.array([self._divisions(count) for count in distinct])
        if self.anisotropy is None:
            cells *= 2  # each of the two Gauss-Legendre points on an axis has a cell of its own
        spacings = np.divide(self.block.sides, cells)
        return spacings[kinds, :, None] * np.eye(len(self.block.sides))

    def _plane_nodes(self, areas: Integers, counts: Floats) -> Nodes:
        parts = []
        for count in np.unique(counts):
            chosen = np.flatnonzero(counts == count)
            nodes = self.with_rule(areas[chosen], *self._rule(count))
            parts.append(replace(nodes, owners=chosen[nodes.owners]))
        owners = np.concatenate([part.owners for part in parts])
        order = np.argsort(owners, kind="stable")
        coordinates = np.hstack([part.coordinates for part in parts])
        weights = np.concatenate([part.weights for part in parts])
        return Nodes(coordinates[:, order], weights[order], owners[order])

    def with_rule(self, areas: Integers, offsets: Floats, weights: Floats) -> Nodes:
        """The same offsets, of shape (dims, nodes), and weights round the centres of some areas."""
        points = self.centres[:, areas, None] + offsets[:, None]
        owners = np.repeat(np.arange(len(areas)), len(weights))
        return Nodes(points.reshape(len(points), -1), np.tile(weights, len(areas)), owners)
