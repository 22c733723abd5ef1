"""Which cells a map covers: those within polygons, the samples' hull, or a distance of them."""

from dataclasses import dataclass

import numpy as np
import shapely
from pyproj import CRS

from ..arrays import Booleans, Floats
from ..core.threads import count_threads
from ..errors import KrigingError
from .crs import radians_per_unit, reproject
from .grid import Grid
from .mask import Mask
from .space import Space

_STRIDE = 4  # cells on the side of a square that is judged as a whole first


def _moved(coordinates: Floats, source: CRS | None, target: CRS | None) -> Floats:
    return reproject(coordinates, source, target) if source and target else coordinates


def hull_of(coordinates: Floats, crs: CRS | None, grid: Grid) -> shapely.Geometry:
    """The samples' convex hull, in the grid's CRS."""
    x, y = _moved(coordinates[:2], crs, grid.crs)
    if grid.crs is not None and grid.crs.is_geographic:
        turn = 2 * np.pi / radians_per_unit(grid.crs)
        x = x - turn * np.rint((x - grid.x.mean()) / turn)
    points = np.c_[x, y][np.isfinite(x + y)]
    hull = shapely.convex_hull(shapely.linestrings(np.vstack([points, points[:1]])))
    if hull.area == 0:
        raise KrigingError("The samples are on one line, and have no hull. Use max_distance.")
    return hull


class Reach:
    """The cells within a distance of some sample, on the ground."""

    def __init__(
        self, coordinates: Floats, crs: CRS | None, distance: float, threads: int | None
    ) -> None:
        from scipy.spatial import KDTree

        self.space, self.distance = Space.around(coordinates[:2], crs), distance
        self.threads = count_threads(threads)
        self.tree = KDTree(self.space.scatter(coordinates[:2], 1).positions.T, balanced_tree=False)

    def _positions(self, grid: Grid) -> Floats:
        """Of shape (axes, rows, columns). A cell that is off the Earth is far away."""
        cells = _moved(grid.coordinates()[:2], grid.crs, self.space.crs)
        placed = np.isfinite(cells).all(axis=0)
        positions = self.space.scatter(np.where(placed, cells, 0), 1).positions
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
    limits: tuple[Mask | Reach, ...]

    def inside(self, grid: Grid) -> Booleans | None:
        """None if there is no limit."""
        if not self.limits:
            return None
        return np.logical_and.reduce([limit.inside(grid) for limit in self.limits])
