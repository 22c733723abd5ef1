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
from .crs import geographic_crs_of, radians_per_unit, reproject, wrapped_near
from .distortion import earth_centred, is_on_map
from .grid import Grid
from .mask import Outline
from .space import Space

_STRIDE = 4  # cells on the side of a square that is judged as a whole first
_RIM = 25  # points on each side of a grid


class Limit(Protocol):
    """Anything that leaves cells out of a map."""

    def inside(self, grid: Grid) -> Booleans:
        """Whether each cell is kept."""


def _moved(coordinates: Floats, source: CRS | None, target: CRS | None) -> Floats:
    return reproject(coordinates, source, target) if source and target else coordinates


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
    return bool(np.ptp(points, axis=1).max() * crs.axis_info[0].unit_conversion_factor > 1e7)


def _spherical_hull(points: Floats, crs: CRS) -> Outline | None:
    """Bounded by great circles; None if the points are not well within one hemisphere."""
    geographic = geographic_crs_of(crs)
    if geographic is None or geographic.is_derived:
        return None
    normals = earth_centred(points, crs)
    normals = normals[:, np.isfinite(normals).all(axis=0)]
    normals /= np.linalg.norm(normals, axis=0)
    x, y, z = centre = normals.mean(axis=1)
    if (centre @ normals).min() < 0.15 * np.linalg.norm(centre):
        return None
    lon, lat = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).round(3)
    centred = CRS(f"+proj=gnom +lon_0={lon} +lat_0={lat}").coordinate_operation
    gnomonic = ProjectedCRS(centred, geodetic_crs=geographic)
    return Outline(np.array([_flat_hull(reproject(points, crs, gnomonic))]), gnomonic)


def hull_of(coordinates: Floats, crs: CRS | None, grid: Grid) -> Outline:
    """The samples' convex hull in the grid's CRS or, where that tears them, on the globe."""
    x, y = _moved(coordinates, crs, grid.crs)[:2]
    points = np.stack([wrapped_near(x, grid.x.mean(), grid.crs), y])
    if grid.crs is not None and _may_be_torn(points, grid.crs):
        return _spherical_hull(points, grid.crs) or Outline.of(_flat_hull(points))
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
        lattice = grid.probes(_RIM).reshape(2, _RIM, _RIM)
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

        self.space, self.distance = space, distance
        self.threads = count_threads(threads)
        self.tree = KDTree(self._in_space(coordinates).T, balanced_tree=False)

    def _in_space(self, coordinates: Floats) -> Floats:
        positions = self.space.scatter(coordinates, 1).positions
        return np.delete(positions, self.space.dims - 1, 0) if self.space.timed else positions

    def _positions(self, grid: Grid) -> Floats:
        """Of shape (axes, rows, columns). A cell that is off the Earth is far away."""
        cells = self.space.from_crs(grid.coordinates(), grid.crs)
        placed = np.isfinite(cells).all(axis=0)
        positions = self._in_space(self.space.clipped(cells))
        return np.where(placed, positions, 1e30).reshape(-1, *grid.shape)

    def _gaps(self, positions: Floats, beyond: float) -> Floats:
        """To the nearest sample; infinite if that is further than matters."""
        limit, workers = (
            (self.distance + beyond) * (1 + 1e-9),
            self.threads if positions.size > 20_000 else 1,
        )
        return self.tree.query(np.moveaxis(positions, 0, -1), 1, 0, 2, limit, workers)[0]

    def inside(self, grid: Grid) -> Booleans:
        positions = self._positions(grid)
        rows, columns = (np.arange(side) // _STRIDE for side in grid.shape)
        corners = positions[:, ::_STRIDE, ::_STRIDE]
        away = np.sqrt(np.sum((positions - corners[:, rows][:, :, columns]) ** 2, axis=0))
        gaps = self._gaps(corners, away[away < 1e29].max(initial=0))[rows][:, columns]
        inside, doubtful = (
            gaps <= self.distance,
            (np.abs(gaps - self.distance) <= away) | (away > 1e29),
        )
        inside[doubtful] = self._gaps(positions[:, doubtful], 0) <= self.distance
        return inside


@dataclass(frozen=True, eq=False)
class Cover:
    """All the limits of one map."""

    limits: tuple[Limit, ...]

    def inside(self, grid: Grid) -> Booleans | None:
        """None if there is no limit."""
        if not self.limits:
            return None
        return np.logical_and.reduce([limit.inside(grid) for limit in self.limits])

    def inside_at(self, grid: Grid, levels: list[tuple[float, ...]]) -> Booleans:
        """Of shape (levels, rows, columns). Only the distance from the samples varies with z."""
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
