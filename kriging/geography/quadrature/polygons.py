"""The quadrature nodes of polygons."""

from dataclasses import dataclass
from functools import cached_property

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from ...arrays import Floats, Integers
from ...errors import KrigingError
from ...runs import sums_by
from ..rings import Edges, cell_parts
from .shapes import Nodes, Shapes

# In cells, and irrational, so that no node falls on a regular grid of samples.
_LATTICE_OFFSET = np.array([[np.pi / 100], [np.e / 100]])
# Under anisotropy, the lattice is turned by this angle from the direction in which the field
# changes least. Its slope is the golden ratio, which keeps the nodes farthest from lining up.
_LATTICE_TURN = np.arctan((np.sqrt(5) - 1) / 2)


def _rotation(angle: float) -> Floats:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


@dataclass(frozen=True, eq=False)
class Polygons(Shapes):
    """A lattice cuts each polygon into parts. A node is a part's centroid, and weighs as its area.

    Attributes
    ----------
    geometries
        Valid shapely polygons and multi-polygons.
    """

    geometries: NDArray[np.object_]

    @classmethod
    def of(cls, geometries: NDArray[np.object_], centres: Floats, crs: CRS | None) -> "Polygons":
        """Repairs the polygons that cross themselves, and refuses those without an area."""
        geometries = geometries.copy()
        for number in np.flatnonzero(~shapely.is_valid(geometries)):
            repaired = shapely.make_valid(shapely.get_parts(geometries[number]))
            geometries[number] = shapely.union_all(shapely.buffer(repaired, 0))
        has_area = shapely.area(geometries) > 0
        if not has_area.all():
            raise KrigingError(
                f"The polygon at {tuple(centres[:2, np.argmin(has_area)].tolist())} has no area. "
                "Repair it, or leave it out."
            )
        return cls(centres, crs, geometries)

    @property
    def axes(self) -> list[int]:
        """The numbers of the two horizontal coordinates."""
        return [0, 1]

    @cached_property
    def _bounds(self) -> Floats:
        return shapely.bounds(self.geometries).T

    @cached_property
    def _lengths(self) -> Floats:
        """For each polygon, the sum of the diagonals of its parts."""
        parts, owners = shapely.get_parts(self.geometries, return_index=True)
        west, south, east, north = shapely.bounds(parts).T
        return sums_by(owners, np.nan_to_num(np.hypot(east - west, north - south)))

    def _widths(self) -> Floats:
        return (self._bounds[2:] - self._bounds[:2]).max(axis=0)

    def _cell_edges(self, areas: Integers, counts: Floats) -> Floats:
        filling = np.sqrt(shapely.area(self.geometries[areas]) / counts)
        if self.anisotropy is not None:
            return self._stretched_cell_edges(areas, counts, filling, self.anisotropy)
        # A strip that is narrower than a cell has a node in each cell along it.
        spacings = np.maximum(filling, self._lengths[areas] / counts)
        return spacings[:, None, None] * np.eye(2)

    def _stretched_cell_edges(
        self, areas: Integers, counts: Floats, filling: Floats, anisotropy: Floats
    ) -> Floats:
        """Cells that are long where the field changes slowly. `filling` is a square one's side."""
        rates, directions = np.linalg.eigh(anisotropy)
        frame = _rotation(np.arctan2(directions[1, 0], directions[0, 0]))
        along, across = self._extents(areas, frame)
        # A trend or a raster may vary in any direction, so more nodes must also shorten the cells.
        longest = np.maximum(along / np.cbrt(counts), filling)
        lengths = np.minimum(filling * (rates[1] / rates[0]) ** 0.25, longest)
        sides = np.stack([lengths, filling**2 / lengths], axis=1)
        # A strip that is narrower than a cell has a node in each cell along it.
        cells_crossed = np.hypot(along / sides[:, 0], across / sides[:, 1])
        sides *= np.maximum(cells_crossed / counts, 1)[:, None]
        return frame @ (sides[:, :, None] * _rotation(_LATTICE_TURN))

    def _extents(self, areas: Integers, frame: Floats) -> Floats:
        """Along each column of `frame`, the sum of the extents of each polygon's parts."""
        parts, area_of_part = shapely.get_parts(self.geometries[areas], return_index=True)
        points, part_of_point = shapely.get_coordinates(parts, return_index=True)
        turned = points @ frame
        starts = np.flatnonzero(np.diff(part_of_point, prepend=-1))
        extents = np.maximum.reduceat(turned, starts) - np.minimum.reduceat(turned, starts)
        owners = area_of_part[part_of_point[starts]]
        return np.stack([sums_by(owners, extent, len(areas)) for extent in extents.T])

    def _plane_nodes(self, areas: Integers, counts: Floats) -> Nodes:
        cell_edges = self._cell_edges(areas, counts)
        to_cells = np.asarray(np.linalg.inv(cell_edges), float)
        origins = self._bounds[:2, areas]
        edges = Edges.of(self.geometries[areas])

        def in_cells(points: Floats) -> Floats:
            offsets = points - origins[:, edges.owners]
            return _applied(to_cells, offsets, edges.owners) + _LATTICE_OFFSET

        on_lattice = Edges(in_cells(edges.starts), in_cells(edges.ends), edges.owners)
        centroids, weights, owners = cell_parts(on_lattice)
        offsets = _applied(cell_edges, centroids - _LATTICE_OFFSET, owners)
        coordinates = self.centres[:, areas[owners]]
        coordinates[:2] = origins[:, owners] + offsets
        return Nodes(coordinates, weights, owners)


def _applied(matrices: Floats, vectors: Floats, owners: Integers) -> Floats:
    """Each of the vectors, of shape (2, n), times its owner's 2 × 2 matrix."""
    first_columns, second_columns = matrices.T
    return first_columns[:, owners] * vectors[0] + second_columns[:, owners] * vectors[1]


def are_polygons(targets: object) -> bool:
    """Whether the targets have geometries, and all of those are polygons."""
    if not isinstance(targets, gpd.GeoDataFrame | gpd.GeoSeries):
        return False
    if isinstance(targets, gpd.GeoDataFrame) and targets.active_geometry_name not in targets:
        return False
    shapes = np.asarray(targets.geometry.array)
    kinds = shapely.get_type_id(shapes[~(shapely.is_missing(shapes) | shapely.is_empty(shapes))])
    areal = shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON
    return len(kinds) > 0 and bool(np.isin(kinds, areal).all())
