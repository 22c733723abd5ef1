"""Which cells of a grid lie within polygons."""

from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS

from ..arrays import Booleans, Floats, Integers
from ..errors import KrigingError
from ..tables.locations import has_geometry
from .crs import reproject, same_crs, turn_of, wrapped_near
from .distortion import metres_per_unit
from .grid import Grid, extent_of, grid_over
from .rings import Edges

CANDIDATES = 4000  # points that are spread over polygons
# A grid widens to take in a mask by at most so many times the samples' own extent on each side.
# A wider one, such as a country's outline round one farm, is a backdrop and no study area.
WIDEST_MARGIN = 5
_CROSSINGS = 1 << 21  # of edges and rows that are held at one time
_EDGES_ACROSS = 2000  # the whole outline
_STRAIGHT = 500.0  # metres; at middle latitudes, such an edge bends by 5 mm in another CRS
_LEAST_EDGES, _MOST_EDGES = 100, 2000  # in a polygon
_LONGEST_EDGE = 0.05  # of a ring's length; a longer one has jumped across a map's seam
_PROBES = 11  # on a side of the grid


@dataclass(frozen=True, eq=False)
class Outline:
    """Polygons in their own CRS. Those that bring none are in the grid's."""

    polygons: Any  # an array of single polygons
    crs: CRS | None

    @classmethod
    def of(cls, given: Any) -> "Outline":
        """From a GeoDataFrame, a GeoSeries, or one or more shapely geometries."""
        crs = getattr(given, "crs", None)
        if isinstance(given, gpd.GeoDataFrame):
            given = given.geometry
        parts = np.atleast_1d(np.asarray(given, dtype=object)).ravel()
        if not shapely.is_valid_input(parts).all():
            raise KrigingError(
                "mask must be polygons: a GeoDataFrame, a shapely geometry or a file's path, "
                f"not a {type(given).__name__}."
            )
        while (shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():
            parts = shapely.get_parts(parts)
        if not (has_area := shapely.area(parts) > 0).any():
            raise KrigingError("The mask holds no polygon. For points or lines, use .buffer().")
        return cls(parts[has_area], crs)

    def _is_in(self, crs: CRS | None) -> bool:
        return self.crs is None or crs is None or same_crs(self.crs, crs)

    def _dense(self) -> Any:
        """With edges so short that they stay straight in another CRS."""
        widest = np.ptp(shapely.total_bounds(self.polygons).reshape(2, 2), axis=0).max()
        lengths = shapely.length(self.polygons)
        step = max(widest / _EDGES_ACROSS, _STRAIGHT / (metres_per_unit(self.crs) or np.inf))
        steps = np.clip(step, lengths / _MOST_EDGES, lengths / _LEAST_EDGES)
        return shapely.segmentize(self.polygons, steps)

    def vertices(self, crs: CRS | None) -> tuple[Floats, Integers]:
        """Points whose extent in a CRS is the polygons', and the polygon that each belongs to."""
        if self._is_in(crs):
            boxes = shapely.envelope(self.polygons)
            if (turn := turn_of(crs)) < np.inf:  # so that the way round the Earth shows
                boxes = shapely.segmentize(boxes, turn / 360)
            corners, owners = shapely.get_coordinates(boxes, return_index=True)
            return corners.T, owners
        assert self.crs is not None
        assert crs is not None
        vertices, owners = shapely.get_coordinates(self._dense(), return_index=True)
        points = reproject(vertices.T, self.crs, crs)
        if not crs.is_geographic:
            return points, owners
        # No edge need come near a pole that a polygon holds.
        poles = np.array([[0, 0], [-1, 1]]) * turn_of(crs) / 4
        x, y = reproject(poles, crs, self.crs)[:, :, None]
        pole, polygon = np.nonzero(shapely.contains_xy(self.polygons, x, y))
        return np.hstack([points, poles[:, pole]]), np.r_[owners, polygon]

    def points_to_cover(self, samples: Floats, crs: CRS | None) -> tuple[Floats, bool]:
        """What a grid over samples must take in, in their CRS; and whether that is all of it."""
        west, south, east, north = extent_of(samples[:2], crs)
        points, owners = self.vertices(crs)
        margin = WIDEST_MARGIN * max(east - west, north - south) or np.inf
        x, y = wrapped_near(points[0], (west + east) / 2, crs), points[1]
        is_near = (west - margin < x) & (x < east + margin)
        is_near &= (south - margin < y) & (y < north + margin)
        is_covered = ~np.isin(owners, owners[~is_near])
        return points[:, is_covered], bool(is_covered.all())

    def mask_on(self, grid: Grid) -> "Mask | PointwiseMask":
        """The quickest test of a grid's cells that is right."""
        mask: Mask | PointwiseMask
        polygons = self.polygons if self._is_in(grid.crs) else self._images(grid)
        if polygons is None:
            assert self.crs is not None
            mask = PointwiseMask(_with_turns(self.polygons, self.crs), self.crs)
        else:
            mask = Mask(_with_turns(polygons, grid.crs))
        if not mask.may_overlap(grid):
            raise KrigingError(
                f"The mask does not overlap the grid, whose bounds are {grid.bounds}. "
                "Check its CRS: a bare geometry must be in the output's."
            )
        return mask

    def _images(self, grid: Grid) -> Any:
        """The polygons round a grid, in its CRS; None if that CRS tears them or turns them out."""
        source, target = self.crs, grid.crs
        assert source is not None
        assert target is not None
        probes = grid.probes(_PROBES)
        around = reproject(probes, target, source)
        back = reproject(around, source, target)
        back[0] = probes[0] + wrapped_near(back[0] - probes[0], 0, target)
        if not (np.abs(back - probes) < 1e-3 * np.ptp(probes, axis=1).max()).all():
            return None
        if len(near := self._clipped(around)) == 0:
            return near
        dense = Outline(near, source)._dense()
        images = shapely.transform(dense, lambda xy: reproject(xy.T, source, target).T)
        if not np.isfinite(shapely.get_coordinates(images)).all():
            return None
        edges = Edges.of(images)
        lengths = np.hypot(*(edges.ends - edges.starts))
        inner = reproject(shapely.get_coordinates(shapely.point_on_surface(near)).T, source, target)
        is_torn = (lengths > _LONGEST_EDGE * shapely.length(images)[edges.owners]).any()
        return None if is_torn or not shapely.contains_xy(images, *inner).all() else images

    def _clipped(self, around: Floats) -> Any:
        """The parts round some points: a world's outline has no image in a local projection."""
        west, south, east, north = extent_of(around, self.crs)
        turn = turn_of(self.crs)
        if east - west > turn / 2:  # as round a pole
            return self.polygons
        margin = 0.2 * max(east - west, north - south)
        box = np.array([west - margin, south - margin, east + margin, north + margin])
        shifts = (-turn, 0, turn) if turn < np.inf else (0,)
        clips = [shapely.clip_by_rect(self.polygons, *box + np.tile([by, 0], 2)) for by in shifts]
        parts = shapely.get_parts(np.concatenate(clips))
        return parts[shapely.area(parts) > 0]


def _with_turns(polygons: Any, crs: CRS | None) -> Any:
    """On longitude and latitude, with copies a whole turn to either side."""
    if (turn := turn_of(crs)) == np.inf:
        return polygons
    copies = [
        shapely.transform(polygons, lambda xy, x=x: np.add(xy, (x, 0))) for x in (-turn, turn)
    ]
    return np.concatenate([polygons, *copies])


class PointwiseMask:
    """Takes each cell's centre to the polygons' CRS, and tests it there."""

    def __init__(self, polygons: Any, crs: CRS) -> None:
        self.polygons, self.crs = polygons, crs

    def _holds(self, points: Floats, crs: CRS | None) -> Booleans:
        assert crs is not None
        x, y = reproject(points[:2], crs, self.crs, None)
        inside, order = np.zeros(len(x), bool), np.argsort(x)
        bounds = shapely.bounds(self.polygons)
        firsts = np.searchsorted(x[order], bounds[:, 0], "left")
        lasts = np.searchsorted(x[order], bounds[:, 2], "right")
        for number in np.flatnonzero(lasts > firsts):
            rows = order[firsts[number] : lasts[number]]
            rows = rows[(bounds[number, 1] <= y[rows]) & (y[rows] <= bounds[number, 3])]
            # A copy, as a prepared geometry must not be shared between threads.
            polygon = shapely.transform(self.polygons[number], lambda xy: xy)
            shapely.prepare(polygon)
            inside[rows] |= shapely.intersects_xy(polygon, x[rows], y[rows])
        return inside

    def may_overlap(self, grid: Grid) -> bool:
        """Whether a vertex lies on the grid, or some of the grid in a polygon."""
        assert grid.crs is not None
        west, south, east, north = grid.bounds
        x, y = reproject(shapely.get_coordinates(self.polygons).T, self.crs, grid.crs)
        x = wrapped_near(x, (west + east) / 2, grid.crs)
        on_grid = (west <= x) & (x <= east) & (south <= y) & (y <= north)
        return bool(on_grid.any() or self._holds(grid.probes(200), grid.crs).any())

    def inside(self, grid: Grid) -> Booleans:
        """Whether each cell's centre is within a polygon."""
        return self._holds(grid.coordinates(), grid.crs).reshape(grid.shape)


class Mask:
    """Polygons in a grid's CRS."""

    def __init__(self, polygons: Any) -> None:
        self.envelopes, self.edges = shapely.envelope(polygons), Edges.of(polygons)

    def may_overlap(self, grid: Grid) -> bool:
        """Whether some polygon's bounding box meets the grid."""
        return bool(shapely.intersects(self.envelopes, shapely.box(*grid.bounds)).any())

    def inside(self, grid: Grid) -> Booleans:
        """Whether each cell's centre is within a polygon: the edges that cross its row before it
        must not cancel. GDAL's rasteriser would spend far longer on taking in the vertices.
        """
        (left, dx, _, top, _, dy), (rows, columns) = grid.geotransform, grid.shape
        starts, ends = self.edges.starts, self.edges.ends
        first, last = ((points[1] - top) / dy - 0.5 for points in (starts, ends))
        low, high = (np.clip(np.ceil(own), 0, rows).astype(np.intp) for own in (first, last))
        crossing = np.flatnonzero(low != high)
        windings, counts = np.zeros(rows * (columns + 1)), np.abs(high - low)[crossing]
        batches = np.flatnonzero(np.diff(np.cumsum(counts) // _CROSSINGS)) + 1
        for some, spans in zip(np.split(crossing, batches), np.split(counts, batches), strict=True):
            edges = np.repeat(some, spans)
            row = np.arange(len(edges)) + np.repeat(
                np.minimum(low, high)[some] - np.cumsum(spans) + spans, spans
            )
            share = (row - first[edges]) / (last - first)[edges]
            x = starts[0, edges] + share * (ends[0, edges] - starts[0, edges])
            column = np.clip(np.ceil((x - left) / dx - 0.5), 0, columns).astype(np.intp)
            signs = np.sign(high - low)[edges]
            windings += np.bincount(row * (columns + 1) + column, signs, len(windings))
        return np.cumsum(windings.reshape(rows, -1)[:, :-1], axis=1) != 0


def points_within(given: Any, crs: CRS | None) -> Floats | None:
    """Some thousands of points spread evenly over polygons, in `crs`; None for anything else."""
    if not (has_geometry(given) or isinstance(given, gpd.GeoSeries | shapely.Geometry)):
        return None
    if not np.nansum(shapely.area(np.asarray(getattr(given, "geometry", given)))) > 0:
        return None
    outline = Outline.of(given)
    own_crs = outline.crs or crs
    west, south, east, north = extent_of(outline.vertices(own_crs)[0], own_crs)
    area = shapely.area(outline.polygons).sum()
    side = max((area / CANDIDATES) ** 0.5, max(east - west, north - south) / 2000)
    grid = grid_over(np.empty((2, 0)), own_crs, side, (west, south, east, north))
    points = grid.coordinates()[:, outline.mask_on(grid).inside(grid).ravel()]
    if crs is None or own_crs is None:
        return points
    points = reproject(points, own_crs, crs)
    return points[:, np.isfinite(points).all(axis=0)]
