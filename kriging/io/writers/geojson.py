"""GeoJSON as RFC 7946 has it: in WGS 84, cut at 180°, and with outer rings anticlockwise."""

from io import BytesIO
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from pyproj import CRS
from shapely.affinity import translate

from ...arrays import Floats
from ...errors import KrigingError, captured_warnings
from ...geography.crs import crs_label, reproject, same_crs
from .columns import as_layer

_WGS84 = CRS(4326)
_EARTH_RADIUS = 6_371_000.0  # in metres

# In metres. An edge is straight in its own CRS, and GeoJSON's are straight in degrees. Over this
# length the two part by about 2 m at 45° of latitude.
_LONGEST_EDGE = 10_000.0

# A shape that crosses 180° or comes near a pole spans more degrees of longitude than this.
_WIDE = 90.0
_EDGES_OF_WIDE_RING = 2000  # so that an edge turns by a fraction of a degree round a pole
_AT_POLE = 90 - 1e-9  # degrees of latitude, within 0.1 mm
_PAST_POLE = 90 + 1e-6  # more than rounding explains


def write_geojson(table: pd.DataFrame, path: Path) -> None:
    """Writes a table with a CRS as one FeatureCollection."""
    table = as_layer(table, path)
    if table.crs is None or table.crs.is_engineering:
        raise KrigingError(
            "GeoJSON is always in longitude and latitude, and these coordinates have no CRS that "
            "places them on the globe. Give the samples their CRS, or write a .gpkg or a .csv."
        )
    shapes = shapely.orient_polygons(_in_degrees(np.asarray(table.geometry.array), table.crs))
    # With no CRS, GDAL writes no "crs" member, and leaves the shapes as they are.
    table = table.set_crs(None, allow_override=True)
    table[table.geometry.name] = gpd.GeoSeries(shapes, index=table.index)
    text = BytesIO()  # GDAL says nothing of a full disk, and pyogrio misreads some paths
    with captured_warnings(UserWarning):  # of having no CRS
        pyogrio.write_dataframe(table, text, layer=path.stem, driver="GeoJSON")
    path.write_bytes(text.getbuffer())


def _in_degrees(shapes: Any, crs: CRS) -> Any:
    """An array of shapes in WGS 84, with longitudes within ±180°."""
    if same_crs(crs, _WGS84):
        converted = shapes.copy()
    else:
        metres = crs.axis_info[0].unit_conversion_factor
        if crs.is_geographic:
            metres *= _EARTH_RADIUS
        _require_on_globe(reproject(shapely.get_coordinates(shapes).T, crs, _WGS84), crs)
        shapes = shapes.copy()
        long = shapely.length(shapes) > _LONGEST_EDGE / metres
        shapes[long] = shapely.segmentize(shapes[long], _LONGEST_EDGE / metres)
        converted = np.array(gpd.array.from_shapely(shapes, crs).to_crs(_WGS84))
    _require_on_globe(shapely.get_coordinates(converted).T, crs)
    west, south, east, north = shapely.bounds(converted).T
    needs_cutting = (west < -180) | (east > 180)
    if not same_crs(crs, _WGS84):
        needs_cutting |= (east - west > _WIDE) | (south < -_AT_POLE) | (north > _AT_POLE)
    for row in np.flatnonzero(needs_cutting):
        converted[row] = _cut(shapes[row], crs)
    return converted


def _require_on_globe(degrees: Floats, crs: CRS) -> None:
    if np.isinf(degrees).any() or (np.abs(degrees[1]) > _PAST_POLE).any():
        raise KrigingError(
            f"Some shapes reach off the globe in {crs_label(crs)}, and have no longitude and "
            "latitude for GeoJSON. Check the CRS, or write a .gpkg."
        )


def _cut(shape: Any, crs: CRS) -> Any:
    """A shape in degrees, in as many parts as keep its longitudes within ±180°."""
    if shape.is_empty:
        return shape
    if shape.geom_type == "GeometryCollection":
        return shapely.GeometryCollection([_cut(part, crs) for part in shape.geoms])
    parts = []
    for part in shapely.get_parts(shape):
        if part.is_empty:
            continue
        if part.geom_type == "Point":
            point = _vertices(part, crs)[0]
            point[0] -= 360 * np.round(point[0] / 360)
            parts.append(shapely.Point(point))
        elif part.geom_type == "Polygon":
            shell, *holes = (_area_within(ring, crs) for ring in shapely.get_rings(part))
            parts += _parts(shapely.difference(shell, shapely.union_all(holes)), 2)
        else:
            parts += _within_180(shapely.LineString(_vertices(part, crs)), 1)
    if len(parts) == 1 and not shape.geom_type.startswith("Multi"):
        return parts[0]
    kinds = shapely.MultiPoint, shapely.MultiLineString, shapely.MultiPolygon
    whole = kinds[shapely.get_dimensions(shape)](parts)
    return whole if whole.is_valid else shapely.union_all(parts)  # parts may meet at 180°


def _vertices(line: Any, crs: CRS) -> Floats:
    """The vertices (n, 2 or 3) in degrees, with longitudes that run on past ±180° unbroken."""
    if same_crs(crs, _WGS84):
        return shapely.get_coordinates(line, include_z=line.has_z)
    if line.length:
        line = shapely.segmentize(line, line.length / _EDGES_OF_WIDE_RING)
    path = reproject(shapely.get_coordinates(line, include_z=line.has_z).T, crs, _WGS84).T
    _require_on_globe(path.T, crs)
    at_pole = np.abs(path[:, 1]) > _AT_POLE
    if line.length and at_pole.sum() <= 2:
        # A lone vertex at a pole has any longitude. It becomes an edge between its neighbours'.
        for vertex in np.flatnonzero(at_pole)[::-1]:
            neighbours = [k for k in (vertex - 1, vertex + 1) if 0 <= k < len(path)]
            edge = np.repeat(path[[vertex]], len(neighbours), axis=0)
            edge[:, 0] = path[neighbours, 0]
            path = np.vstack([path[:vertex], edge, path[vertex + 1 :]])
        if line.is_closed and at_pole[0]:
            path = np.vstack([path, path[:1]])
    path[:, 0] = np.unwrap(path[:, 0], period=360)
    return path


def _area_within(ring: Any, crs: CRS) -> Any:
    """The area within a ring, in degrees."""
    path = _vertices(ring, crs)
    if abs(path[-1, 0] - path[0, 0]) > 180:  # it goes once round a pole
        poles = reproject(np.array([[0.0, 0.0], [90.0, -90.0]]), _WGS84, crs).T
        area = shapely.Polygon(ring)
        north, south = (
            area.distance(shapely.Point(pole)) if np.isfinite(pole).all() else np.inf
            for pole in poles
        )
        latitude = 90 if north < south else -90
        # From the vertex nearest the pole, the way there crosses no edge.
        start = np.argmax(path[:-1, 1] * latitude)
        lap = path[1 : start + 1].copy()
        lap[:, 0] += 360 * np.sign(path[-1, 0] - path[0, 0])
        path = np.vstack([path[start:], lap])
        closure = path[[-1, 0]]
        closure[:, 1] = latitude
        path = np.vstack([path, closure])
    pieces = _within_180(shapely.make_valid(shapely.Polygon(path)), 2)
    # The grid, of 0.1 mm, closes the seam that rounding leaves between the ends of a lap.
    return shapely.set_precision(shapely.union_all(pieces, grid_size=1e-9), 0)


def _parts(shape: Any, dimensions: int) -> list[Any]:
    """The lines (of 1 dimension) or the polygons (of 2) among a shape's parts."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return list(parts[(shapely.get_dimensions(parts) == dimensions) & ~shapely.is_empty(parts)])


def _within_180(shape: Any, dimensions: int) -> list[Any]:
    """The pieces of a shape in degrees, each moved by whole turns to within ±180°."""
    west, _, east, _ = shape.bounds
    first = int(np.floor((west + 180) / 360))
    last = int(np.ceil((east - 180) / 360))
    if last <= first:
        return _parts(translate(shape, -360 * first), dimensions)
    pieces = []
    for turn in range(first, last + 1):
        piece = translate(shape, -360 * turn).intersection(shapely.box(-180, -91, 180, 91))
        pieces += _parts(piece, dimensions)
    return pieces
