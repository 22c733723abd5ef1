"""How a CRS's plane lies on the Earth: its scale, and where it ends."""

import numpy as np
from pyproj import CRS

from ..arrays import Booleans, Floats
from .crs import geographic_crs_of, radians_per_unit, reproject

_STEP = 10.0  # metres, for differences: far above PROJ's round-off, and far below any curvature
# Metres. A point off the map comes back far away; the roughest inverse (Robinson's) misses by 2 km.
_ROUND_TRIP = 5000.0


def metres_per_unit(crs: CRS | None) -> float:
    """Of a CRS's coordinates, and for angles at the equator; 0 if it is not on the Earth."""
    if crs is None or geographic_crs_of(crs) is None:
        return 0.0
    factor = crs.axis_info[0].unit_conversion_factor
    return factor * ellipsoid_of(crs)[0] if crs.is_geographic else factor


def ellipsoid_of(crs: CRS) -> tuple[float, float]:
    """The semi-major axis in metres, and the squared eccentricity."""
    assert crs.ellipsoid is not None
    major, minor = crs.ellipsoid.semi_major_metre, crs.ellipsoid.semi_minor_metre
    return major, 1 - (minor / major) ** 2


def _earth_centred(coordinates: Floats, crs: CRS) -> Floats:
    """In metres; NaN for a point that has no place on the Earth."""
    geographic = geographic_crs_of(crs)
    assert geographic is not None
    lon, lat = reproject(coordinates[:2], crs, geographic) * radians_per_unit(geographic)
    major, eccentricity = ellipsoid_of(crs)
    with np.errstate(invalid="ignore"):
        normal = major / np.sqrt(1 - eccentricity * np.sin(lat) ** 2)
        circle = normal * np.cos(lat)
        return np.stack(
            [circle * np.cos(lon), circle * np.sin(lon), normal * (1 - eccentricity) * np.sin(lat)]
        )


def _ground_steps(coordinates: Floats, crs: CRS) -> Floats:
    """Where a nominal metre along x and along y goes on the ground, of shape (2, 3, points)."""
    step = _STEP / metres_per_unit(crs)
    here = _earth_centred(coordinates, crs)
    moved = [_earth_centred(coordinates[:2] + step * axis[:, None], crs) for axis in np.eye(2)]
    return (np.array(moved) - here) / _STEP


def ground_areas(coordinates: Floats, crs: CRS) -> Floats:
    """The ground that a unit of the CRS's area stands for at each point, up to one factor."""
    along_x, along_y = _ground_steps(coordinates, crs)
    return np.nan_to_num(np.linalg.norm(np.cross(along_x, along_y, axis=0), axis=0))


def scale_spread(coordinates: Floats, crs: CRS) -> float:
    """A projection's largest scale over its smallest, in any direction at any of the points.

    It is NaN if some point has no place on the Earth.
    """
    steps = _ground_steps(coordinates, crs)
    if not (np.isfinite(steps).all() and is_on_map(coordinates, crs).all()):
        return np.nan
    scales = np.linalg.svd(steps.T, compute_uv=False)
    return float(scales.max() / max(scales.min(), 1e-300))


def is_on_map(coordinates: Floats, crs: CRS) -> Booleans:
    """Which points of a CRS's plane stand for a place on the Earth.

    Many inverse projections give some place for any point, such as the corner of a world map. A
    point is on the map if that place projects back onto it. A cylindrical map repeats beyond its
    sides, as longitudes do beyond 180°, and that counts too.
    """
    points, geographic = coordinates[:2], geographic_crs_of(crs)
    if geographic is None:
        return np.ones(points.shape[1], bool)
    if crs.is_geographic:
        return np.abs(points[1]) * radians_per_unit(crs) <= np.pi / 2 * (1 + 1e-12)
    places = reproject(points, crs, geographic)
    misses = np.abs(reproject(places, geographic, crs) - points) * metres_per_unit(crs)
    on_map = (misses < _ROUND_TRIP).all(axis=0)
    if not on_map.all() and _is_cylindrical(crs, geographic):
        return misses[1] < _ROUND_TRIP
    return on_map


def _is_cylindrical(crs: CRS, geographic: CRS) -> bool:
    """Whether meridians are straight lines of one x."""
    angles = np.radians([[17, 17, 133, 133], [5, 55, 5, 55]]) / radians_per_unit(geographic)
    x = reproject(angles, geographic, crs)[0]
    return bool(np.isfinite(x).all() and np.allclose(x[::2], x[1::2], rtol=1e-9))
