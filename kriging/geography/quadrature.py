"""The weighted points, or nodes, that stand for a block or a polygon."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from numpy.polynomial.legendre import leggauss
from pyproj import CRS

from ..arrays import Floats, Integers, finite_numbers
from ..errors import KrigingError
from ..runs import sums_by
from ..tables.locations import has_geometry
from .crs import radians_per_unit, unit_of
from .distortion import ground_areas, metres_per_unit
from .rings import Edges, cell_parts

GSTAT_ORDER = 4  # Gauss-Legendre points on each axis of a block
WIDEST_BLOCK = np.radians(10)
# In metres. Across less than this, Mercator's scale at 70° moves a centroid by under 0.1% of it.
EVEN_GROUND = 10_000
# In cells, and irrational, so that no node falls on a regular grid of samples.
_LATTICE_OFFSET = np.array([[np.pi / 100], [np.e / 100]])


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of several areas, one area after the other."""

    coordinates: Floats  # (dims, nodes)
    weights: Floats
    owners: Integers  # the number of each one's area


@dataclass(frozen=True, eq=False)
class Block:
    """The size of a block on each of the first axes, out of `dims`."""

    sides: tuple[float, ...]
    dims: int

    @classmethod
    def of(cls, given: Any, dims: int, crs: CRS | None) -> "Block":
        """From the `block` argument, for targets with `dims` coordinates in a CRS."""
        sides = finite_numbers("block", given)
        sides = sides * min(dims, 2) if np.ndim(given) == 0 else sides
        if not (0 < len(sides) <= min(dims, 3) and min(sides) >= 0 < max(sides)):
            raise KrigingError(
                f"block must be a size, or (width, height), for up to {min(dims, 3)} axes, and "
                f"greater than 0, not {given!r}."
            )
        if crs and crs.is_geographic and max(sides[:2]) * radians_per_unit(crs) > WIDEST_BLOCK:
            raise KrigingError(
                f"block={given!r} is in {unit_of(crs)}s here, and must be at most 10°. For metres, "
                "project the samples, or give a grid a projected to_crs."
            )
        return cls(tuple(sides), dims)

    def rule(self, order: int, divisions: Integers | int = 1) -> tuple[Floats, Floats]:
        """Gauss-Legendre's rule of this order, in each of so many divisions of each side.

        Returns the offsets from the centre, of shape (dims, nodes), and their weights.
        """
        offsets, weights = [], []
        for side, count in np.broadcast(self.sides, divisions):
            places, shares = leggauss(order if side > 0 else 1)
            middles = np.arange(count)[:, None] + 0.5
            offsets.append(side * ((middles + places / 2).ravel() / count - 0.5))
            weights.append(np.tile(shares / 2 / count, count))
        nodes = np.reshape(np.meshgrid(*offsets, indexing="ij"), (len(offsets), -1))
        nodes = np.pad(nodes, ((0, self.dims - len(offsets)), (0, 0)))
        return nodes, np.prod(np.meshgrid(*weights, indexing="ij"), axis=0).ravel()

    def divisions(self, count: float) -> Integers:
        """Of each side, into about so many cells that are square on the ground."""
        sides = np.array(self.sides)
        shape = (sides > 0).astype(float)
        if len(sides) > 1 and sides[:2].all():
            shape[:2] = sides[:2] / np.sqrt(sides[0] * sides[1])
        each = count ** (1 / np.count_nonzero(sides))
        return np.clip(np.ceil(each * shape - 0.2), 1, np.ceil(count)).astype(np.intp)


@dataclass(frozen=True, eq=False)
class Shapes(ABC):
    """Blocks or polygons, each of which can be divided as finely as a kernel needs."""

    centres: Floats  # (dims, areas): a point of each, with any z and time
    crs: CRS | None

    def __len__(self) -> int:
        return self.centres.shape[1]

    @abstractmethod
    def _plane_nodes(self, areas: Integers, counts: Floats) -> Nodes:
        """With weights that go by the area in the CRS's plane."""

    @abstractmethod
    def _widths(self) -> Floats:
        """The size of each, in the CRS's unit."""

    @abstractmethod
    def _spacings(self, areas: Integers, counts: Floats) -> Floats:
        """The distance between the nodes on each axis, of shape (axes, areas)."""

    @cached_property
    def ground_widths(self) -> Floats:
        """Roughly, in metres. They are 0 without a CRS, where the ground is flat."""
        return self._widths() * metres_per_unit(self.crs)

    def nodes(self, areas: Integers, counts: Floats) -> Nodes:
        """About so many nodes in each of some areas, weighted by the ground that they stand for."""
        nodes = self._plane_nodes(areas, counts)
        uneven = np.flatnonzero(self.ground_widths[areas][nodes.owners] > EVEN_GROUND)
        if self.crs is not None and len(uneven):
            nodes.weights[uneven] *= ground_areas(nodes.coordinates[:2, uneven], self.crs)
        return nodes

    def probes(self, areas: Integers, counts: Floats) -> Nodes:
        """For each area, one node less the mean of its cell: the error that a node makes."""
        spacings = self._spacings(areas, counts)
        offsets, weights = Block((1.0,) * len(spacings), len(spacings)).rule(2)
        offsets = np.pad(offsets, ((0, 0), (1, 0)))
        points = np.repeat(self.centres[:, areas, None], offsets.shape[1], axis=2)
        points[: len(spacings)] += spacings[:, :, None] * offsets[:, None]
        owners = np.repeat(np.arange(len(areas)), offsets.shape[1])
        signed = np.tile(np.r_[1, -weights], len(areas))
        return Nodes(points.reshape(len(points), -1), signed, owners)


@dataclass(frozen=True, eq=False)
class Blocks(Shapes):
    """A block of one size on each of the centres."""

    block: Block

    def _widths(self) -> Floats:
        return np.full(len(self), max(self.block.sides[:2]))

    def _divisions(self, count: float) -> Integers:
        return self.block.divisions(count / 2 ** np.count_nonzero(self.block.sides))

    def _spacings(self, areas: Integers, counts: Floats) -> Floats:
        distinct, kinds = np.unique(counts, return_inverse=True)
        spacings = [np.divide(self.block.sides, 2 * self._divisions(count)) for count in distinct]
        return np.transpose(spacings)[:, kinds]

    def _plane_nodes(self, areas: Integers, counts: Floats) -> Nodes:
        parts = []
        for count in np.unique(counts):
            chosen = np.flatnonzero(counts == count)
            nodes = self.with_rule(areas[chosen], *self.block.rule(2, self._divisions(count)))
            parts.append(replace(nodes, owners=chosen[nodes.owners]))
        owners = np.concatenate([part.owners for part in parts])
        order = np.argsort(owners, kind="stable")
        coordinates = np.hstack([part.coordinates for part in parts])
        weights = np.concatenate([part.weights for part in parts])
        return Nodes(coordinates[:, order], weights[order], owners[order])

    def with_rule(self, areas: Integers, offsets: Floats, weights: Floats) -> Nodes:
        """The same offsets and weights round each of some centres."""
        points = self.centres[:, areas, None] + offsets[:, None]
        owners = np.repeat(np.arange(len(areas)), len(weights))
        return Nodes(points.reshape(len(points), -1), np.tile(weights, len(areas)), owners)


@dataclass(frozen=True, eq=False)
class Polygons(Shapes):
    """A lattice cuts each into parts. A node is a part's centroid, and weighs as its area."""

    geometries: Any  # valid polygons and multi-polygons

    @classmethod
    def of(cls, geometries: Any, centres: Floats, crs: CRS | None) -> "Polygons":
        """Repairs those that cross themselves, and refuses those without an area."""
        geometries = geometries.copy()
        for number in np.flatnonzero(~shapely.is_valid(geometries)):
            repaired = shapely.make_valid(shapely.get_parts(geometries[number]))
            geometries[number] = shapely.union_all(shapely.buffer(repaired, 0))
        if not (has_area := shapely.area(geometries) > 0).all():
            raise KrigingError(
                f"The polygon at {tuple(centres[:2, np.argmin(has_area)].tolist())} has no area. "
                "Repair it, or leave it out."
            )
        return cls(centres, crs, geometries)

    @cached_property
    def _bounds(self) -> Floats:
        return shapely.bounds(self.geometries).T

    @cached_property
    def _lengths(self) -> Floats:
        """The diagonals of each one's parts, added up."""
        parts, owners = shapely.get_parts(self.geometries, return_index=True)
        west, south, east, north = shapely.bounds(parts).T
        return sums_by(owners, np.nan_to_num(np.hypot(east - west, north - south)))

    def _widths(self) -> Floats:
        return (self._bounds[2:] - self._bounds[:2]).max(axis=0)

    def _spacings(self, areas: Integers, counts: Floats) -> Floats:
        filling = np.sqrt(shapely.area(self.geometries[areas]) / counts)
        # A strip that is narrower than a cell has a node in each cell along it.
        return np.tile(np.maximum(filling, self._lengths[areas] / counts), (2, 1))

    def _plane_nodes(self, areas: Integers, counts: Floats) -> Nodes:
        spacings = self._spacings(areas, counts)
        corners = self._bounds[:2, areas] - _LATTICE_OFFSET * spacings
        edges = Edges.of(self.geometries[areas])
        starts, ends = (
            (points - corners[:, edges.owners]) / spacings[:, edges.owners]
            for points in (edges.starts, edges.ends)
        )
        centroids, weights, owners = cell_parts(Edges(starts, ends, edges.owners))
        coordinates = self.centres[:, areas[owners]]
        coordinates[:2] = corners[:, owners] + centroids * spacings[:, owners]
        return Nodes(coordinates, weights, owners)


def are_polygons(targets: Any) -> bool:
    """Whether the targets have geometries, and all of those are polygons."""
    if not (has_geometry(targets) or isinstance(targets, gpd.GeoSeries)):
        return False
    shapes = targets.geometry
    filled = ~(shapes.isna() | shapes.is_empty)
    return bool(filled.any() and (shapes.geom_type[filled].isin(["Polygon", "MultiPolygon"])).all())
