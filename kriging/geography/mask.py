"""Which cells of a grid lie within polygons."""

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

_CROSSINGS = 1 << 21  # of edges and rows that are held at one time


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
        parts = shapes.ravel()
        while (shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():
            parts = shapely.get_parts(parts)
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
        self.starts, self.ends, self.turns = _edges(self.polygons)
        if not shapely.intersects(shapely.envelope(self.polygons), self._box(grid)).any():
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
        """Whether each cell's centre is within a polygon: the edges that cross its row before it
        must not cancel. GDAL's rasteriser would spend far longer on taking in the vertices.
        """
        (left, dx, _, top, _, dy), (rows, columns) = grid.geotransform, grid.shape
        first, last = ((own[:, 1] - top) / dy - 0.5 for own in (self.starts, self.ends))
        low, high = (np.clip(np.ceil(own), 0, rows).astype(np.intp) for own in (first, last))
        crossing = np.flatnonzero((low != high) & (self.turns != 0))
        windings, counts = np.zeros(rows * (columns + 1)), np.abs(high - low)[crossing]
        batches = np.flatnonzero(np.diff(np.cumsum(counts) // _CROSSINGS)) + 1
        for some, spans in zip(np.split(crossing, batches), np.split(counts, batches), strict=True):
            edges = np.repeat(some, spans)
            row = np.arange(len(edges)) + np.repeat(
                np.minimum(low, high)[some] - np.cumsum(spans) + spans, spans
            )
            share = (row - first[edges]) / (last - first)[edges]
            x = self.starts[edges, 0] + share * (self.ends[edges, 0] - self.starts[edges, 0])
            column = np.clip(np.ceil((x - left) / dx - 0.5), 0, columns).astype(np.intp)
            signs = self.turns[edges] * np.sign(high - low)[edges]
            windings += np.bincount(row * (columns + 1) + column, signs, len(windings))
        return np.cumsum(windings.reshape(rows, -1)[:, :-1], axis=1) != 0


def _edges(polygons: Any) -> tuple[Floats, Floats, Floats]:
    """Their ends, and the signs under which all shells turn one way and all holes the other."""
    rings, owners = shapely.get_rings(polygons, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    shells = np.diff(owners, prepend=-1) > 0
    turns = np.where(shells == shapely.is_ccw(rings), 1.0, -1.0)[ring[1:]] * (np.diff(ring) == 0)
    return points[:-1], points[1:], turns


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
