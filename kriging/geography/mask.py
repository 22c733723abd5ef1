"""Which cells of a grid lie within polygons."""

import threading
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS

from ..arrays import Booleans, Floats
from ..errors import KrigingError
from .crs import radians_per_unit, reproject, same_crs
from .grid import Grid, grid_over
from .locations import has_geometry

_RASTERISING = threading.Lock()  # rasterio changes the warning filters of the whole process


class Mask:
    """Polygons in a grid's CRS. Those that bring no CRS are taken to be in it already."""

    def __init__(self, polygons: Any, grid: Grid) -> None:
        crs: CRS | None = getattr(polygons, "crs", None)
        if isinstance(polygons, gpd.GeoDataFrame):
            polygons = polygons.geometry
        shapes = np.atleast_1d(np.asarray(polygons, dtype=object))
        if not shapely.is_valid_input(shapes).all():
            raise KrigingError(
                "mask must be polygons: a GeoDataFrame, a shapely geometry or a file's path, "
                f"not a {type(polygons).__name__}."
            )
        parts = shapely.get_parts(shapely.get_parts(shapes.ravel()))
        self.polygons = parts[shapely.area(parts) > 0]
        if len(self.polygons) == 0:
            raise KrigingError("The mask holds no polygon. For points or lines, use .buffer().")

        if crs is not None and grid.crs is not None and not same_crs(crs, grid.crs):
            self.polygons = self._clipped(crs, grid.crs, self._box(grid))
            # An edge that is straight in one CRS is curved in another.
            dense = shapely.segmentize(self.polygons, shapely.length(self.polygons) / 2000)
            target = grid.crs
            self.polygons = shapely.transform(dense, lambda xy: reproject(xy.T, crs, target).T)
            if not np.isfinite(shapely.bounds(self.polygons)).all():
                raise KrigingError("The mask reaches beyond the output's CRS. Clip it first.")
        if grid.crs is not None and grid.crs.is_geographic:
            turn = 2 * np.pi / radians_per_unit(grid.crs)
            turned = [
                shapely.transform(self.polygons, lambda xy, t=t: np.add(xy, (t, 0)))
                for t in (-turn, turn)
            ]
            self.polygons = np.concatenate([self.polygons, *turned])
        self.tree = shapely.STRtree(self.polygons)
        if len(self.tree.query(self._box(grid), predicate="intersects")) == 0:
            raise KrigingError(
                f"The mask does not overlap the grid, whose bounds are {self._box(grid).bounds}. "
                "Check its CRS: a bare geometry must be in the output's."
            )

    def _clipped(self, crs: CRS, target: CRS, box: shapely.Polygon) -> Any:
        """The parts around the grid: a world's outline has no image in a local projection."""
        edge = shapely.get_coordinates(shapely.segmentize(box, box.length / 400)).T
        around = reproject(edge, target, crs)
        low, high = around.min(axis=1), around.max(axis=1)
        turn = 2 * np.pi / radians_per_unit(crs) if crs.is_geographic else np.inf
        if not high[0] - low[0] < turn / 2 or not np.isfinite(around).all():  # as around a pole
            return self.polygons
        low, high = low - 0.2 * (high - low), high + 0.2 * (high - low)
        shifts = (-turn, 0, turn) if crs.is_geographic else (0,)
        parts = shapely.get_parts(
            np.concatenate(
                [
                    shapely.clip_by_rect(self.polygons, low[0] + s, low[1], high[0] + s, high[1])
                    for s in shifts
                ]
            )
        )
        return parts[shapely.area(parts) > 0]

    @staticmethod
    def _box(grid: Grid) -> shapely.Polygon:
        left, dx, _, top, _, dy = grid.geotransform
        return shapely.box(left, top, left + dx * len(grid.x), top + dy * len(grid.y))

    def inside(self, grid: Grid) -> Booleans:
        """Whether each cell's centre is within a polygon."""
        from rasterio.features import geometry_mask
        from rasterio.transform import Affine

        nearby = self.polygons[self.tree.query(self._box(grid))]
        if len(nearby) == 0:
            return np.zeros(grid.shape, bool)
        transform = Affine.from_gdal(*grid.geotransform)
        with _RASTERISING:
            return geometry_mask(nearby, grid.shape, transform, invert=True)


def points_within(given: Any, crs: CRS | None) -> Floats | None:
    """Some thousands of points spread evenly over polygons, in `crs`; None for anything else."""
    if not (has_geometry(given) or isinstance(given, gpd.GeoSeries | shapely.Geometry)):
        return None
    shapes = gpd.GeoSeries(given) if isinstance(given, shapely.Geometry) else given.geometry
    whole = shapes.to_crs(crs) if crs and shapes.crs else shapes
    if not (area := shapely.area(whole.array).sum()) > 0:
        return None
    west, south, east, north = whole.total_bounds
    side = max((area / 4000) ** 0.5, max(east - west, north - south) / 2000)
    grid = grid_over(np.empty((2, 0)), None, side, (west, south, east, north))
    return grid.coordinates()[:, Mask(whole, grid).inside(grid).ravel()]
