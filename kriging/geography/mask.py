"""Which cells of a grid lie within polygons."""

from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from ..arrays import Booleans, Floats, Integers
from ..errors import KrigingError
from ..runs import batches_of, members_of
from .crs import reproject, same_crs, turn_of, wrapped_near
from .distortion import metres_per_unit, period_of
from .grid import Grid, extent_of, grid_over
from .rings import Edges

Geometries = NDArray[np.object_]

# A grid widens to take in a mask by at most so many times the samples' extent on each side.
# A wider mask, such as a country's outline round one farm, is a backdrop and no study area.
_WIDEST_MARGIN = 5
_STRAIGHT_EDGE = 500.0  # metres; at middle latitudes, such an edge bends by 5 mm in another CRS

# The following are judgements.
_SPREAD_POINTS = 4000  # that are spread over polygons
_SPREAD_SIDE = 2000  # the most cells on a side of the lattice from which those points are taken
_CROSSINGS_AT_ONCE = 1 << 21  # of edges and rows; this bounds the memory
_EDGES_ACROSS = 2000  # the whole outline, at most, when it is converted to another CRS
_FEWEST_EDGES = 100  # in a polygon that is converted
_MOST_EDGES = 2000  # that a polygon gains when it is converted
_TORN_EDGE = 0.05  # of a ring's length; a longer edge has jumped across a map's seam
_ROUND_TRIP_PROBES = 11  # on a side of the grid
_ROUND_TRIP_ERROR = 1e-3  # of the grid's width
_OVERLAP_PROBES = 200  # on a side of the grid
_CLIP_MARGIN = 0.2  # of the grid's width; its sides may bulge between the probes


@dataclass(frozen=True, eq=False)
class Outline:
    """The polygons of a mask.

    Attributes
    ----------
    polygons
        An array of single polygons.
    crs
        Their CRS. Without one, they are in the CRS of whatever grid they are used on.
    """

    polygons: Geometries
    crs: CRS | None

    @classmethod
    def of(cls, given: Any) -> "Outline":
        """The polygons in a GeoDataFrame, a GeoSeries, or one or more shapely geometries."""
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
        has_area = shapely.area(parts) > 0
        if not has_area.any():
            raise KrigingError("The mask holds no polygon. For points or lines, use .buffer().")
        return cls(parts[has_area], crs)

    def vertices(self, crs: CRS | None) -> tuple[Floats, Integers]:
        """Points whose extent in a CRS is the polygons', and the polygon that each belongs to."""
        if crs is None or self.crs is None or same_crs(self.crs, crs):
            boxes = shapely.envelope(self.polygons)
            period = period_of(crs)
            if period < np.inf:  # so that the way round the Earth shows
                boxes = shapely.segmentize(boxes, period / 360)
            corners, owners = shapely.get_coordinates(boxes, return_index=True)
            return corners.T, owners
        dense = _with_short_edges(self.polygons, self.crs)
        vertices, owners = shapely.get_coordinates(dense, return_index=True)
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
        (x, y), owners = self.vertices(crs)
        x = _on_the_near_side(x, owners, (west + east) / 2, crs)
        margin = _WIDEST_MARGIN * max(east - west, north - south)
        if margin == 0:
            margin = np.inf
        is_near = (west - margin < x) & (x < east + margin)
        is_near &= (south - margin < y) & (y < north + margin)
        is_covered = ~np.isin(owners, owners[~is_near])
        return np.stack([x, y])[:, is_covered], bool(is_covered.all())

    def mask_on(self, grid: Grid) -> "ScanlineMask | PointwiseMask":
        """The quickest test of a grid's cells that is right. A mask off the grid is refused."""
        mask: ScanlineMask | PointwiseMask
        if self.crs is None or grid.crs is None or same_crs(self.crs, grid.crs):
            mask = ScanlineMask(self.polygons, grid)
        elif (converted := _converted(self.polygons, self.crs, grid, grid.crs)) is not None:
            mask = ScanlineMask(converted, grid)
        else:
            mask = PointwiseMask(self.polygons, self.crs)
        if not mask.may_overlap(grid):
            raise KrigingError(
                f"The mask does not overlap the grid, whose bounds are {grid.bounds}. "
                "Check its CRS: a bare geometry must be in the output's."
            )
        return mask


def _on_the_near_side(x: Floats, owners: Integers, centre: float, crs: CRS | None) -> Floats:
    """The x of polygons' vertices, on the repeat of the map that is nearest to a centre.

    A projected map is continued past its edge only for polygons that are then in one piece.
    """
    period = period_of(crs)
    wrapped = wrapped_near(x, centre, period)
    if period == np.inf or period == turn_of(crs):
        return wrapped
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    widths = np.maximum.reduceat(wrapped, starts) - np.minimum.reduceat(wrapped, starts)
    return np.where(widths[owners] < period / 2, wrapped, x)


def _with_short_edges(polygons: Geometries, crs: CRS) -> Geometries:
    """The polygons with edges so short that they stay straight in another CRS."""
    step = np.ptp(shapely.total_bounds(polygons).reshape(2, 2), axis=0).max() / _EDGES_ACROSS
    if metres := metres_per_unit(crs):
        step = max(step, _STRAIGHT_EDGE / metres)
    lengths = shapely.length(polygons)
    steps = np.clip(step, lengths / _MOST_EDGES, lengths / _FEWEST_EDGES)
    return shapely.segmentize(polygons, steps)


def _shifts_of(crs: CRS | None) -> tuple[float, ...]:
    """The steps along x that lead to the same place on the Earth, on the map or just beside it."""
    period = period_of(crs)
    if period == np.inf:
        return (0.0,)
    return 0.0, -period, period


def _with_repeats(
    polygons: Geometries, crs: CRS | None, west: float = -np.inf, east: float = np.inf
) -> Geometries:
    """The polygons, and the copies a turn to either side that reach between two values of x."""
    repeats = [polygons]
    for shift in _shifts_of(crs)[1:]:
        lefts, _, rights, _ = shapely.bounds(polygons).T
        reaching = polygons[(lefts + shift <= east) & (rights + shift >= west)]
        repeats.append(shapely.transform(reaching, lambda xy, dx=shift: np.add(xy, (dx, 0))))
    return np.concatenate(repeats)


def _clipped(polygons: Geometries, crs: CRS, around: Floats) -> Geometries:
    """The parts round some points: a world's outline has no image in a local projection."""
    west, south, east, north = extent_of(around, crs)
    if east - west > period_of(crs) / 2:  # as round a pole, or across a projection's edge
        return polygons
    margin = _CLIP_MARGIN * max(east - west, north - south)
    clips = [
        shapely.clip_by_rect(
            polygons, west - margin + shift, south - margin, east + margin + shift, north + margin
        )
        for shift in _shifts_of(crs)
    ]
    parts = shapely.get_parts(np.concatenate(clips))
    return parts[shapely.area(parts) > 0]


def _converted(polygons: Geometries, source: CRS, grid: Grid, target: CRS) -> Geometries | None:
    """The polygons round a grid, in its CRS; None if that tears them or turns them inside out."""
    probes = grid.probes(_ROUND_TRIP_PROBES)
    around = reproject(probes, target, source)
    errors = reproject(around, source, target) - probes
    errors[0] = wrapped_near(errors[0], 0, turn_of(target))
    if not (np.abs(errors) < _ROUND_TRIP_ERROR * np.ptp(probes, axis=1).max()).all():
        return None
    near = _clipped(polygons, source, around)
    if len(near) == 0:
        return near

    def convert(points: Floats) -> Floats:
        return reproject(points.T, source, target).T

    images = shapely.transform(_with_short_edges(near, source), convert)
    if not np.isfinite(shapely.get_coordinates(images)).all():
        return None
    edges = Edges.of(images)
    lengths = np.hypot(*(edges.ends - edges.starts))
    if (lengths > _TORN_EDGE * shapely.length(images)[edges.owners]).any():
        return None
    inner_points = convert(shapely.get_coordinates(shapely.point_on_surface(near)))
    if not shapely.contains_xy(images, *inner_points.T).all():
        return None
    return images


class PointwiseMask:
    """Takes each cell's centre to the polygons' CRS, and tests it there."""

    def __init__(self, polygons: Geometries, crs: CRS) -> None:
        self.polygons = _with_repeats(polygons, crs)
        self.crs = crs

    def _contains(self, points: Floats, crs: CRS | None) -> Booleans:
        assert crs is not None
        x, y = reproject(points[:2], crs, self.crs, None)
        inside = np.zeros(len(x), bool)
        order = np.argsort(x)
        wests, souths, easts, norths = shapely.bounds(self.polygons).T
        firsts = np.searchsorted(x[order], wests, "left")
        lasts = np.searchsorted(x[order], easts, "right")
        for number in np.flatnonzero(lasts > firsts):
            rows = order[firsts[number] : lasts[number]]
            rows = rows[(souths[number] <= y[rows]) & (y[rows] <= norths[number])]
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
        x = wrapped_near(x, (west + east) / 2, period_of(grid.crs))
        on_grid = (west <= x) & (x <= east) & (south <= y) & (y <= north)
        return bool(on_grid.any() or self._contains(grid.probes(_OVERLAP_PROBES), grid.crs).any())

    def inside(self, grid: Grid) -> Booleans:
        """Whether each cell's centre is within a polygon."""
        return self._contains(grid.coordinates(), grid.crs).reshape(grid.shape)


class ScanlineMask:
    """Tests the cells of a grid, or of its windows, row by row against polygons in its CRS."""

    def __init__(self, polygons: Geometries, grid: Grid) -> None:
        west, _, east, _ = grid.bounds
        polygons = _with_repeats(polygons, grid.crs, west, east)
        self.envelopes = shapely.envelope(polygons)
        self.edges = Edges.of(polygons)

    def may_overlap(self, grid: Grid) -> bool:
        """Whether some polygon's bounding box meets the grid."""
        return bool(shapely.intersects(self.envelopes, shapely.box(*grid.bounds)).any())

    def inside(self, grid: Grid) -> Booleans:
        """Whether each cell's centre is within a polygon.

        It is if the edges that cross its row before it do not cancel. GDAL's rasteriser would
        spend far longer on taking in the vertices.
        """
        left, dx, _, top, _, dy = grid.geotransform
        rows, columns = grid.shape
        start_x, start_y = self.edges.starts
        end_x, end_y = self.edges.ends
        start_row = (start_y - top) / dy - 0.5
        end_row = (end_y - top) / dy - 0.5
        row_after_start = np.clip(np.ceil(start_row), 0, rows).astype(np.intp)
        row_after_end = np.clip(np.ceil(end_row), 0, rows).astype(np.intp)
        first_rows = np.minimum(row_after_start, row_after_end)
        signed_counts = row_after_end - row_after_start

        crossing = np.flatnonzero(signed_counts)
        counts = np.abs(signed_counts[crossing])
        windings = np.zeros(rows * (columns + 1))
        for batch in batches_of(counts, _CROSSINGS_AT_ONCE):
            member, step = members_of(counts[batch])
            edge = crossing[batch[member]]
            row = first_rows[edge] + step
            share = (row - start_row[edge]) / (end_row[edge] - start_row[edge])
            x = start_x[edge] + share * (end_x[edge] - start_x[edge])
            column = np.clip(np.ceil((x - left) / dx - 0.5), 0, columns).astype(np.intp)
            signs = np.sign(signed_counts[edge])
            windings += np.bincount(row * (columns + 1) + column, signs, len(windings))
        return np.cumsum(windings.reshape(rows, -1)[:, :-1], axis=1) != 0


def _has_area(given: Any) -> bool:
    if isinstance(given, gpd.GeoDataFrame) and given.active_geometry_name in given.columns:
        given = given.geometry
    if not isinstance(given, gpd.GeoSeries | shapely.Geometry):
        return False
    return bool(np.nansum(shapely.area(np.asarray(given))) > 0)


def points_within(given: Any, crs: CRS | None) -> Floats | None:
    """Some thousands of points spread evenly over polygons, in `crs`; None for anything else."""
    if not _has_area(given):
        return None
    outline = Outline.of(given)
    polygons_crs = crs if outline.crs is None else outline.crs
    vertices, _ = outline.vertices(polygons_crs)
    west, south, east, north = extent_of(vertices, polygons_crs)
    area = shapely.area(outline.polygons).sum()
    spacing = max((area / _SPREAD_POINTS) ** 0.5, max(east - west, north - south) / _SPREAD_SIDE)
    grid = grid_over(np.empty((2, 0)), polygons_crs, spacing, (west, south, east, north))
    points = grid.coordinates()[:, outline.mask_on(grid).inside(grid).ravel()]
    if crs is None or polygons_crs is None:
        return points
    points = reproject(points, polygons_crs, crs)
    return points[:, np.isfinite(points).all(axis=0)]
