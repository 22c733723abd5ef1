"""Which cells a map covers: those on the Earth, within polygons, or near the samples."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import shapely
from pyproj import CRS
from pyproj.crs import ProjectedCRS

from ..arrays import Booleans, Floats
from ..core.threads import count_threads
from ..errors import KrigingError
from .crs import geographic_crs_of, radians_per_unit, reproject, turn_of, wrapped_near
from .distortion import earth_centred, is_on_map
from .grid import Grid
from .mask import Outline
from .space import Space

_OFF_EARTH = 1e30  # the position of a cell that stands for no place, on every axis

# The following are judgements.
_SQUARE_SIDE = 4  # cells on the side of a square that is judged as a whole first
_RIM_POINTS = 25  # on each side of a grid
_TORN_EXTENT = 1e7  # metres, a quarter of the equator; a map's seam may part points farther apart
_LEAST_COSINE = 0.15  # of the angle from the centre, 81°, at which a gnomonic map is still of use
_COORDINATES_FOR_THREADS = 20_000  # a search for fewer is not worth starting threads


class Limit(Protocol):
    """Anything that leaves cells out of a map."""

    def inside(self, grid: Grid) -> Booleans:
        """Whether each cell is kept."""


def _flat_hull(points: Floats) -> shapely.Geometry:
    points = points.T[np.isfinite(points).all(axis=0)]
    hull = shapely.convex_hull(shapely.linestrings(np.vstack([points, points[:1]])))
    if hull.area == 0:
        raise KrigingError("The samples are on one line, and have no hull. Use max_distance.")
    return hull


def _may_be_torn(points: Floats, crs: CRS) -> bool:
    """Whether a map's seam may part the points, or they may lie all round a pole."""
    points = points[:, np.isfinite(points).all(axis=0)]
    if crs.is_geographic:
        return bool(np.ptp(points[0]) * radians_per_unit(crs) > np.pi)
    return bool(
        np.ptp(points, axis=1).max() * crs.axis_info[0].unit_conversion_factor > _TORN_EXTENT
    )


def _spherical_hull(points: Floats, crs: CRS) -> Outline | None:
    """The hull that great circles bound; None if the points are not well within a hemisphere."""
    geographic = geographic_crs_of(crs)
    if geographic is None or geographic.is_derived:
        return None
    normals = earth_centred(points, crs)
    normals = normals[:, np.isfinite(normals).all(axis=0)]
    normals /= np.linalg.norm(normals, axis=0)
    centre = normals.mean(axis=1)
    if (centre @ normals).min() < _LEAST_COSINE * np.linalg.norm(centre):
        return None
    x, y, z = centre
    lon, lat = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).round(3)
    centred = CRS(f"+proj=gnom +lon_0={lon} +lat_0={lat}").coordinate_operation
    gnomonic = ProjectedCRS(centred, geodetic_crs=geographic)
    return Outline(np.array([_flat_hull(reproject(points, crs, gnomonic))]), gnomonic)


def hull_of(coordinates: Floats, crs: CRS | None, grid: Grid) -> Outline:
    """The samples' convex hull in the grid's CRS or, where that tears them, on the globe."""
    if crs is not None and grid.crs is not None:
        coordinates = reproject(coordinates, crs, grid.crs)
    x = wrapped_near(coordinates[0], grid.x.mean(), turn_of(grid.crs))
    points = np.stack([x, coordinates[1]])
    if grid.crs is not None and _may_be_torn(points, grid.crs):
        hull = _spherical_hull(points, grid.crs)
        if hull is not None:
            return hull
    return Outline.of(_flat_hull(points))


class OnEarth:
    """The cells that stand for a place, unlike the corners of a world map."""

    @staticmethod
    def is_needed(grid: Grid, coordinates: Floats, crs: CRS | None) -> bool:
        """Whether a grid reaches beyond its projection, for samples with such coordinates.

        What lies off a map is connected and endless, so it shows on the grid's rim. Samples that
        are off their own map use their CRS as a mere label.
        """
        if grid.crs is None or crs is None or not grid.crs.is_projected:
            return False
        lattice = grid.probes(_RIM_POINTS).reshape(2, _RIM_POINTS, _RIM_POINTS)
        rim = np.hstack([lattice[:, 0], lattice[:, -1], lattice[:, :, 0], lattice[:, :, -1]])
        return not is_on_map(rim, grid.crs).all() and bool(is_on_map(coordinates, crs).all())

    def inside(self, grid: Grid) -> Booleans:
        """Whether each cell is on the map."""
        assert grid.crs is not None
        return is_on_map(grid.coordinates(), grid.crs).reshape(grid.shape)


class Reach:
    """The cells within a distance of some sample, as the model measures, at whatever time."""

    def __init__(
        self, coordinates: Floats, space: Space, distance: float, threads: int | None
    ) -> None:
        from scipy.spatial import KDTree

        self.space = space
        self.distance = distance
        self.threads = count_threads(threads)
        self.tree = KDTree(self._in_space(coordinates).T, balanced_tree=False)

    def _in_space(self, coordinates: Floats) -> Floats:
        positions = self.space.scatter(coordinates, 1).positions
        if self.space.timed:
            return np.delete(positions, self.space.dims - 1, axis=0)
        return positions

    def _positions(self, grid: Grid) -> Floats:
        """The cells' positions, of shape (axes, rows, columns)."""
        cells = self.space.from_crs(grid.coordinates(), grid.crs)
        placed = np.isfinite(cells).all(axis=0)
        positions = self._in_space(self.space.clipped(cells))
        return np.where(placed, positions, _OFF_EARTH).reshape(-1, *grid.shape)

    def _gaps(self, positions: Floats, margin: float) -> Floats:
        """The distance to the nearest sample; infinite if it is over the limit by the margin."""
        bound = (self.distance + margin) * (1 + 1e-9)
        workers = self.threads if positions.size > _COORDINATES_FOR_THREADS else 1
        points = np.moveaxis(positions, 0, -1)
        gaps, _ = self.tree.query(points, distance_upper_bound=bound, workers=workers)
        return gaps

    def inside(self, grid: Grid) -> Booleans:
        """Whether each cell is near enough to a sample.

        A cell's distance differs from that of its square's corner by no more than their offset, so
        only the cells near the limit need a search.
        """
        positions = self._positions(grid)
        rows, columns = (np.arange(side) // _SQUARE_SIDE for side in grid.shape)
        corners = positions[:, ::_SQUARE_SIDE, ::_SQUARE_SIDE]
        offsets = np.sqrt(np.sum((positions - corners[:, rows][:, :, columns]) ** 2, axis=0))
        off_earth = offsets > _OFF_EARTH / 10
        gaps = self._gaps(corners, offsets[~off_earth].max(initial=0))[rows][:, columns]
        inside = gaps <= self.distance
        undecided = (np.abs(gaps - self.distance) <= offsets) | off_earth
        inside[undecided] = self._gaps(positions[:, undecided], 0) <= self.distance
        return inside


@dataclass(frozen=True, eq=False)
class Cover:
    """All the limits of one map."""

    limits: tuple[Limit, ...]

    def inside(self, grid: Grid) -> Booleans | None:
        """Whether each cell is within all the limits, or None if there is no limit."""
        if not self.limits:
            return None
        return np.logical_and.reduce([limit.inside(grid) for limit in self.limits])

    def inside_at(self, grid: Grid, levels: list[tuple[float, ...]]) -> Booleans:
        """Whether each cell is kept at each level, of shape (levels, rows, columns).

        Only the distance from the samples varies with z.
        """
        inside = np.ones((len(levels), *grid.shape), bool)
        for limit in self.limits:
            if not isinstance(limit, Reach):
                inside &= limit.inside(grid)
                continue
            by_height: dict[tuple[float, ...], Booleans] = {}
            for layer, level in zip(inside, levels, strict=True):
                height = level[:-1] if limit.space.timed else level
                if height not in by_height:
                    by_height[height] = limit.inside(replace(grid, level=level))
                layer &= by_height[height]
        return inside
