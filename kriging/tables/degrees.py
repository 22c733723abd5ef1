"""Whether coordinates are degrees, and which is the longitude, where no CRS says so.

The names and the numbers are the evidence. Where they disagree, the user is asked.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from pyproj import CRS

from ..arrays import Floats
from ..errors import KrigingError
from ..geography.crs import is_planar, parse_crs
from .columns import coordinates_in
from .coordinate_names import angle_pairs_among, are_longitude_and_latitude, names_a_length
from .provenance import provenance_of
from .read_options import ReadOptions

_MOST_LONGITUDE = 540  # data across a seam runs on past 360, as Argo's does to 380
_FEW = 0.05  # a smaller share of points out of range are slips, not another unit
_UTM_EASTINGS = 1e5, 9e5  # no zone is wider
_UTM_NORTHINGS = 1e6, 1e7  # those that no easting can be taken for
_ROUNDING = 0.005  # degrees; a column may give the geometry's coordinate to two decimals
# A local grid starts near its origin. Degrees of a field or a district are many times their own
# extent from (0, 0): Japan's main islands are 8 times, and the Jura data, in km, 0.2 times.
_REMOTE = 3


def _out_of_range(coordinates: Floats) -> float:
    """The share of the points that cannot be a longitude and a latitude."""
    x, y = np.abs(coordinates[:2])
    return np.count_nonzero((x > _MOST_LONGITUDE) | (y > 90)) / max(len(x), 1)


def _nearly_in_range(coordinates: Floats) -> bool:
    """Whether no more points are out of range than slips explain: a few, or one among several."""
    count = coordinates.shape[1]
    strays = round(_out_of_range(coordinates) * count)
    return strays == 0 or strays < _FEW * count or (strays == 1 and count > 2)


def _look_like_degrees(coordinates: Floats) -> bool:
    points = coordinates[:2]
    if len(points) < 2 or points.size == 0 or _out_of_range(points) or (points % 1 == 0).all():
        return False
    return bool(np.hypot(*points).min() > _REMOTE * np.ptp(points, axis=1).max() > 0)


def _look_like_utm(x: Floats, y: Floats) -> bool:
    return all(
        low <= np.nanmedian(axis) <= high
        for axis, (low, high) in ((x, _UTM_EASTINGS), (y, _UTM_NORTHINGS))
    )


def require_plain_order(frame: pd.DataFrame, x: Hashable, y: Hashable, coordinates: Floats) -> None:
    """Asks which is the easting, if metres are named as a longitude and a latitude that we found.

    People write "Lat, Lon" over an easting and a northing, as both pairs are said in that order.
    """
    if not are_longitude_and_latitude(x, y):
        return
    if _nearly_in_range(coordinates) or _nearly_in_range(coordinates[::-1]):
        return
    names = list(frame.columns)
    if _look_like_utm(*coordinates[::-1]) or (
        names.index(y) < names.index(x) and not _look_like_utm(*coordinates)
    ):
        raise KrigingError(
            f"The columns {y!r} and {x!r} hold no degrees, but such as {coordinates[1, 0]:.10g} "
            f"and {coordinates[0, 0]:.10g}, so their names do not show which is the easting. Give "
            f"x={y!r}, y={x!r} if {y!r} is the easting, or else x={x!r}, y={y!r}."
        )


def _named_in_order(x: Hashable, y: Hashable, coordinates: Floats) -> bool:
    """Whether columns that are named as a longitude and a latitude hold degrees."""
    x_size, y_size = np.abs(coordinates).max(axis=1, initial=0)
    if x_size <= 90 < y_size <= 360:
        raise KrigingError(
            f"{y!r} reaches {y_size:g}, and seems to hold the longitudes. Give x={y!r}, y={x!r} "
            "if it does, or crs='planar' if these are no degrees."
        )
    share = _out_of_range(coordinates)
    if share > 0 and _nearly_in_range(coordinates):
        point = next(point for point in coordinates.T if _out_of_range(point[:, None]))
        raise KrigingError(
            f"The columns {x!r} and {y!r} hold degrees, but for points such as "
            f"{tuple(point.tolist())}. Correct those, or give crs='planar' if none are degrees."
        )
    return share == 0


def _named_in_reverse(x: Hashable, y: Hashable, coordinates: Floats, crs: CRS | None) -> bool:
    """The same, where x is named as the latitude: either the user or the header is wrong."""
    could_be_right = _nearly_in_range(coordinates)
    could_be_swapped = _out_of_range(coordinates[::-1]) == 0
    if could_be_swapped and not (could_be_right and crs is not None):
        remedy = f"Give x={y!r}, y={x!r}."
        if could_be_right:
            remedy += f" If {x!r} does hold the longitudes, keep x and y, and add crs='EPSG:4326'."
        raise KrigingError(f"x={x!r} and y={y!r} are swapped: x is the longitude. {remedy}")
    return could_be_right and _named_in_order(x, y, coordinates)


def crs_of_columns(
    x: Hashable, y: Hashable, coordinates: Floats, angular: bool, crs: object
) -> tuple[CRS | None, list[str]]:
    """The CRS of two columns, and notes on it.

    `angular` says that they are written as angles, such as 7°44', and `crs` is the user's.
    """
    given = parse_crs(crs)
    if is_planar(crs):
        return None, []
    notes = []
    degrees = angular
    if not angular and (names_a_length(x) or names_a_length(y)):
        return given, []
    if are_longitude_and_latitude(y, x):
        degrees = _named_in_reverse(x, y, coordinates, given)
        if degrees:
            notes.append(f"Took {x!r} for the longitude and {y!r} for the latitude, as given.")
    elif not angular and are_longitude_and_latitude(x, y):
        degrees = _named_in_order(x, y, coordinates)
        if not degrees and given is None:
            notes.append(f"{x!r} and {y!r} are out of range for degrees, and were taken as planar.")
    if not degrees:
        return given, notes
    if given is not None and not given.is_geographic:
        raise KrigingError(
            f"{x!r} and {y!r} hold degrees, and crs={crs!r} is projected. For a map in that CRS, "
            "give it as to_crs."
        )
    return given or CRS.from_epsg(4326), notes


def _same_places(columns: Floats, coordinates: Floats) -> bool:
    gaps = np.abs(columns - coordinates).max(axis=0)
    gaps = gaps[np.isfinite(gaps)]
    return len(gaps) > 0 and bool(np.median(gaps) <= _ROUNDING)


def crs_of_bare_points(
    frame: pd.DataFrame, coordinates: Floats, read_options: ReadOptions
) -> tuple[CRS | None, list[str]]:
    """The CRS of geometries that come without one, as in a shapefile with no .prj; and notes."""
    points = coordinates[:2]
    placed = points[:, np.isfinite(points).all(axis=0)]
    if _out_of_range(placed) and _out_of_range(placed[::-1]):
        return None, []
    for x, y in angle_pairs_among(frame.columns):
        try:
            longitudes = coordinates_in(frame, x, "x", read_options)[0]
            latitudes = coordinates_in(frame, y, "y", read_options)[0]
        except KrigingError:
            continue  # columns that cannot be read are no evidence
        columns = np.stack([longitudes, latitudes])
        if _same_places(columns, points) and not (_out_of_range(placed) or names_a_length(x)):
            note = (
                f"The points have no CRS, and were taken as WGS 84, as they match {x!r} and {y!r}."
            )
            return CRS.from_epsg(4326), [note]
        if _same_places(columns[::-1], points):
            raise KrigingError(
                f"The points have no CRS, and their x is the column {y!r}. Give x={x!r}, y={y!r} "
                "to use those columns, or crs= to use the points as they are."
            )
    if provenance_of(frame).stamp and _look_like_degrees(placed):
        raise KrigingError(
            f"The file gives no CRS, and its points, such as {tuple(placed[:, 0].tolist())}, look "
            "like degrees. Give crs='EPSG:4326' if they are, or else their CRS or crs='planar'."
        )
    return None, []


def notes_on_planar(x: Hashable, y: Hashable, coordinates: Floats) -> list[str]:
    """For columns with no CRS, whose names say nothing of degrees though their numbers may."""
    if names_a_length(x) or not _look_like_degrees(coordinates):
        return []
    return [f"{x!r} and {y!r} were taken as planar. If they are degrees, give crs='EPSG:4326'."]
