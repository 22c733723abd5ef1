"""How a CRS's plane lies on the Earth: its scale, and where it ends."""

from functools import lru_cache

import numpy as np
from pyproj import CRS

from ..arrays import Booleans, Floats
from .crs import geographic_crs_of, radians_per_unit, reproject, turn_of

# A projection's largest scale over its smallest. At 1.1, a Matérn 3/2's standard deviation is up to
# 7% off at either end of the map. National and continental equal-area grids stay below it.
_WIDEST_SCALES = 1.1
_STEP = 10.0  # metres, for differences: far above PROJ's round-off, and far below any curvature
# Metres. A point off the map comes back far away; the roughest inverse (Robinson's) misses by 2 km.
_ROUND_TRIP = 5000.0


def metres_per_unit(crs: CRS | None) -> float:
    """The length of a CRS's unit, at the equator if it is an angle; 0 for a CRS off the Earth."""
    if crs is None or geographic_crs_of(crs) is None:
        return 0.0
    factor = crs.axis_info[0].unit_conversion_factor
    return factor * ellipsoid_of(crs)[0] if crs.is_geographic else factor


def ellipsoid_of(crs: CRS) -> tuple[float, float]:
    """The semi-major axis in metres, and the squared eccentricity."""
    assert crs.ellipsoid is not None
    major = crs.ellipsoid.semi_major_metre
    minor = crs.ellipsoid.semi_minor_metre
    return major, 1 - (minor / major) ** 2


def earth_centred(coordinates: Floats, crs: CRS) -> Floats:
    """The points on the ellipsoid, in metres from its centre; NaN for one that is off it."""
    geographic = geographic_crs_of(crs)
    assert geographic is not None
    lon, lat = reproject(coordinates[:2], crs, geographic) * radians_per_unit(geographic)
    major, squared_eccentricity = ellipsoid_of(crs)
    with np.errstate(invalid="ignore"):
        normal = major / np.sqrt(1 - squared_eccentricity * np.sin(lat) ** 2)
        circle = normal * np.cos(lat)
        height = normal * (1 - squared_eccentricity) * np.sin(lat)
        return np.stack([circle * np.cos(lon), circle * np.sin(lon), height])


def _ground_steps(coordinates: Floats, crs: CRS) -> Floats:
    """Where a nominal metre along x and along y goes on the ground, of shape (2, 3, points)."""
    step = _STEP / metres_per_unit(crs)
    here = earth_centred(coordinates, crs)
    moved = [earth_centred(coordinates[:2] + step * axis[:, None], crs) for axis in np.eye(2)]
    return (np.array(moved) - here) / _STEP


def ground_areas(coordinates: Floats, crs: CRS) -> Floats:
    """The ground that a unit of the CRS's area stands for at each point, up to one factor."""
    along_x, along_y = _ground_steps(coordinates, crs)
    return np.nan_to_num(np.linalg.norm(np.cross(along_x, along_y, axis=0), axis=0))


def is_distorted(coordinates: Floats, crs: CRS | None) -> bool:
    """Whether distances in a projection's plane misrepresent those between these points.

    That is so where its scale varies much, from place to place or with the direction, and where
    its seam parts the points.
    """
    if crs is None or not crs.is_projected or geographic_crs_of(crs) is None:
        return False
    x, y = coordinates[:2]
    directions = x, y, x + y, x - y
    rows = [pick(along) for along in directions for pick in (np.argmin, np.argmax)]
    outermost = coordinates[:2, rows]
    between = (outermost[:, :, None] + outermost[:, None]).reshape(2, -1) / 2
    if not is_on_map(outermost, crs).all():
        return False
    steps = _ground_steps(between[:, is_on_map(between, crs)], crs)
    scales = np.linalg.svd(steps[:, :, np.isfinite(steps).all(axis=(0, 1))].T, compute_uv=False)
    if scales.size == 0:
        return False
    ends = earth_centred(outermost[:, :2], crs)
    on_plane = np.linalg.norm(np.diff(outermost[:, :2])) * metres_per_unit(crs) * scales.min()
    is_torn = np.linalg.norm(np.diff(ends)) < on_plane / 2
    return bool(is_torn or scales.max() > _WIDEST_SCALES * scales.min())


def is_on_map(coordinates: Floats, crs: CRS) -> Booleans:
    """Which points of a CRS's plane stand for a place on the Earth.

    Many inverse projections give some place for any point, such as the corner of a world map. A
    point is on the map if that place projects back onto it. A cylindrical map repeats beyond its
    sides, as longitudes do beyond 180°, and that counts too.
    """
    points = coordinates[:2]
    geographic = geographic_crs_of(crs)
    if geographic is None:
        return np.ones(points.shape[1], bool)
    if crs.is_geographic:
        return np.abs(points[1]) * radians_per_unit(crs) <= np.pi / 2 * (1 + 1e-12)
    places = reproject(points, crs, geographic)
    misses = np.abs(reproject(places, geographic, crs) - points) * metres_per_unit(crs)
    on_map = misses.max(axis=0) < _ROUND_TRIP
    if not on_map.all() and is_cylindrical(crs):
        return misses[1] < _ROUND_TRIP
    return on_map


def _project_degrees(longitudes: list[float], latitudes: list[float], crs: CRS) -> Floats:
    geographic = geographic_crs_of(crs)
    assert geographic is not None
    angles = np.radians([longitudes, latitudes]) / radians_per_unit(geographic)
    return reproject(angles, geographic, crs)


def is_cylindrical(crs: CRS) -> bool:
    """Whether a projection's meridians each have one x, and its parallels one y."""
    x, y = _project_degrees([17, 17, 133, 133], [5, 55, 5, 55], crs)
    if not np.isfinite([x, y]).all():
        return False
    return np.allclose(x[::2], x[1::2], rtol=1e-9) and np.allclose(y[:2], y[2:], rtol=1e-9)


@lru_cache(maxsize=16)
def _width_of_world(srs: str) -> float:
    crs = CRS(srs)
    if geographic_crs_of(crs) is None or not is_cylindrical(crs):
        return np.inf
    # The map's edge may lie within one of these two quarter turns, and not within both.
    x, _ = _project_degrees([-73, 17, 107], [5, 5, 5], crs)
    return float(4 * np.abs(np.diff(x)).min())


def period_of(crs: CRS | None) -> float:
    """The step along x after which a map repeats; infinite if it does not.

    That is a whole turn of longitude, or the width of the world in a cylindrical projection.
    """
    if crs is None or not crs.is_projected:
        return turn_of(crs)
    return _width_of_world(crs.srs)
