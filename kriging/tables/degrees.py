"""Whether coordinates are degrees, and which is the longitude, where no CRS says so.

The names and the numbers are the evidence. Where they disagree, the user is asked. All coordinates
here have one row for each axis.
"""

import warnings
from collections.abc import Hashable

import numpy as np
import pandas as pd
from pyproj import CRS

from ..arrays import Booleans, Floats
from ..errors import KrigingError, KrigingWarning
from ..geography.crs import is_planar, parse_crs
from .columns import coordinates_in
from .coordinate_names import angle_pairs_among, are_longitude_and_latitude, names_a_length
from .read_options import ReadOptions

_WGS84 = 4326
_MOST_LONGITUDE = 540  # data across a seam runs on past 360, as Argo's does to 380
_SLIP_SHARE = 0.05  # a judgement: fewer points out of range are slips, and not another unit
_UTM_EASTINGS = 1e5, 9e5  # no zone is wider
_UTM_NORTHINGS = 1e6, 1e7  # those that no easting can be taken for
_ROUNDING = 0.005  # degrees; a column may give the geometry's coordinate to two decimals
# A local grid starts near its origin. Degrees of a field or a district are many times their own
# extent from (0, 0): Japan's main islands are 8 times, and the Jura data, in km, 0.2 times.
_EXTENTS_FROM_ORIGIN = 3


def _out_of_range(coordinates: Floats) -> Booleans:
    """Which points cannot be a longitude and a latitude."""
    x, y = np.abs(coordinates[:2])
    return (x > _MOST_LONGITUDE) | (y > 90)


def _in_range(coordinates: Floats) -> bool:
    return not _out_of_range(coordinates).any()


def _nearly_in_range(coordinates: Floats) -> bool:
    """Whether no more points are out of range than slips explain: a few, or one among several."""
    count = coordinates.shape[1]
    slips = np.count_nonzero(_out_of_range(coordinates))
    return bool(slips == 0 or slips < _SLIP_SHARE * count or (slips == 1 and count > 2))


def slips_among(x: Hashable, y: Hashable, coordinates: Floats) -> Booleans:
    """The few points that are out of range, in columns that are named as degrees and hold them."""
    if are_longitude_and_latitude(x, y) and _nearly_in_range(coordinates):
        return _out_of_range(coordinates)
    return np.zeros(coordinates.shape[1], bool)


def _look_like_degrees(coordinates: Floats) -> bool:
    points = coordinates[:2]
    if len(points) < 2 or points.size == 0 or not _in_range(points) or (points % 1 == 0).all():
        return False
    extent = np.ptp(points, axis=1).max()
    return bool(np.hypot(*points).min() > _EXTENTS_FROM_ORIGIN * extent > 0)


def _look_like_utm(x: Floats, y: Floats) -> bool:
    return all(
        low <= np.nanmedian(axis) <= high
        for axis, (low, high) in ((x, _UTM_EASTINGS), (y, _UTM_NORTHINGS))
    )


def require_plain_order(frame: pd.DataFrame, x: Hashable, y: Hashable, coordinates: Floats) -> None:
    """Asks which column is the easting, if metres are named as a longitude and a latitude.

    People write "Lat, Lon" over an easting and a northing, as both pairs are said in that order.
    """
    if not are_longitude_and_latitude(x, y):
        return
    if _nearly_in_range(coordinates) or _nearly_in_range(coordinates[::-1]):
        return
    names = list(frame.columns)
    latitude_is_first = names.index(y) < names.index(x)
    seem_swapped = _look_like_utm(*coordinates[::-1])
    if seem_swapped or (latitude_is_first and not _look_like_utm(*coordinates)):
        raise KrigingError(
            f"The columns {y!r} and {x!r} hold no degrees, but such as {coordinates[1, 0]:.10g} "
            f"and {coordinates[0, 0]:.10g}, so their names do not show which is the easting. Give "
            f"x={y!r}, y={x!r} if {y!r} is the easting, or else x={x!r}, y={y!r}."
        )


def _hold_degrees(x: Hashable, y: Hashable, coordinates: Floats) -> bool:
    """Whether columns that are named as a longitude and a latitude hold degrees."""
    x_size, y_size = np.abs(coordinates).max(axis=1, initial=0)
    if x_size <= 90 < y_size <= 360:
        raise KrigingError(
            f"{y!r} reaches {y_size:g}, and seems to hold the longitudes. Give x={y!r}, y={x!r} "
            "if it does, or crs='planar' if these are no degrees."
        )
    if _in_range(coordinates):
        return True
    if _nearly_in_range(coordinates):
        point = coordinates[:, np.argmax(_out_of_range(coordinates))]
        raise KrigingError(
            f"The columns {x!r} and {y!r} hold degrees, but for points such as "
            f"{tuple(point.tolist())}. Correct those, or give crs='planar' if none are degrees."
        )
    return False


def _hold_degrees_under_swapped_names(
    x: Hashable, y: Hashable, coordinates: Floats, crs: CRS | None
) -> bool:
    """Whether columns hold degrees, where x is named as the latitude.

    Either the user or the header is wrong.
    """
    user_could_be_right = _nearly_in_range(coordinates)
    header_could_be_right = _in_range(coordinates[::-1])
    user_insists = user_could_be_right and crs is not None
    if header_could_be_right and not user_insists:
        remedy = f"Give x={y!r}, y={x!r}."
        if user_could_be_right:
            remedy += f" If {x!r} does hold the longitudes, keep x and y, and add crs='EPSG:4326'."
        raise KrigingError(f"x={x!r} and y={y!r} are swapped: x is the longitude. {remedy}")
    return user_could_be_right and _hold_degrees(x, y, coordinates)


def crs_of_columns(
    x: Hashable, y: Hashable, coordinates: Floats, angular: bool, crs: object
) -> tuple[CRS | None, list[str]]:
    """The CRS of two columns, and notes on it.

    Parameters
    ----------
    x, y
        The columns' names.
    angular
        Whether some entries are written as angles, such as 7°44'.
    crs
        The user's argument.
    """
    if is_planar(crs):
        return None, []
    given = parse_crs(crs)
    if not angular and (names_a_length(x) or names_a_length(y)):
        return given, []
    notes = []
    are_degrees = angular
    if are_longitude_and_latitude(y, x):
        are_degrees = _hold_degrees_under_swapped_names(x, y, coordinates, given)
        if are_degrees:
            notes.append(f"Took {x!r} for the longitude and {y!r} for the latitude, as given.")
    elif not angular and are_longitude_and_latitude(x, y):
        are_degrees = _hold_degrees(x, y, coordinates)
        if not are_degrees and given is None:
            notes.append(f"{x!r} and {y!r} are out of range for degrees, and were taken as planar.")
    if not are_degrees:
        return given, notes
    if given is None:
        return CRS.from_epsg(_WGS84), notes
    if not given.is_geographic:
        raise KrigingError(
            f"{x!r} and {y!r} hold degrees, and crs={crs!r} is projected. For a map in that CRS, "
            "give it as to_crs."
        )
    return given, notes


def _are_same_places(first: Floats, second: Floats) -> bool:
    gaps = np.abs(first - second).max(axis=0)
    gaps = gaps[np.isfinite(gaps)]
    return len(gaps) > 0 and bool(np.median(gaps) <= _ROUNDING)


def crs_of_bare_points(
    frame: pd.DataFrame, coordinates: Floats, read_options: ReadOptions
) -> tuple[CRS | None, list[str]]:
    """The CRS of geometries that come without one, as in a shapefile with no .prj; and notes."""
    points = coordinates[:2]
    placed = points.compress(np.isfinite(points).all(axis=0), axis=1)
    if not (_in_range(placed) or _in_range(placed[::-1])):
        return None, []
    for x, y in angle_pairs_among(frame.columns):
        try:
            longitudes, _ = coordinates_in(frame, x, "x", read_options)
            latitudes, _ = coordinates_in(frame, y, "y", read_options)
        except KrigingError:
            continue  # columns that cannot be read are no evidence
        columns = np.stack([longitudes, latitudes])
        if _are_same_places(columns, points) and _in_range(placed) and not names_a_length(x):
            note = (
                f"The points have no CRS, and were taken as WGS 84, as they match {x!r} and {y!r}."
            )
            return CRS.from_epsg(_WGS84), [note]
        if _are_same_places(columns[::-1], points):
            raise KrigingError(
                f"The points have no CRS, and their x is the column {y!r}. Give x={x!r}, y={y!r} "
                "to use those columns, or crs= to use the points as they are."
            )
    if _look_like_degrees(placed):
        note = (
            "The points have no CRS, and were taken as planar. If they are degrees, give "
            "crs='EPSG:4326'."
        )
        warnings.warn(note, KrigingWarning, stacklevel=2)
        return None, [note]
    return None, []


def notes_on_planar(x: Hashable, y: Hashable, coordinates: Floats) -> list[str]:
    """A note for columns without a CRS whose numbers look like degrees, though no name says so."""
    if names_a_length(x) or not _look_like_degrees(coordinates):
        return []
    return [f"{x!r} and {y!r} were taken as planar. If they are degrees, give crs='EPSG:4326'."]
