"""Where the rows of a table, or of an array, are."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from ..arrays import Booleans, Floats, as_coordinates
from ..errors import KrigingError, listing
from .columns import column, numbers
from .crs import crs_label, parse_crs, same_crs
from .times import as_times, require_same_kind

_LONGITUDES = ("longitude", "lon", "long", "lng")
_LATITUDES = ("latitude", "lat")
_PAIRS = (
    (("x",), ("y",)),
    (("easting", "east"), ("northing", "north")),
    (_LONGITUDES, _LATITUDES),
)


@dataclass(frozen=True)
class Layout:
    """The columns that hold the coordinates. With no x and y, they are the geometry's."""

    x: Hashable = None
    y: Hashable = None
    z: Hashable = None  # "geometry" is the points' own Z
    time: Hashable = None
    dated: bool = False  # the times are dates, and are counted in days


@dataclass(frozen=True, eq=False)
class Locations:
    frame: pd.DataFrame  # with no columns, for an array
    coordinates: Floats  # one row for each axis
    present: Booleans  # false where a geometry is empty
    crs: CRS | None
    layout: Layout


def _spelling(name: Hashable) -> str:
    return str(name).strip().lower()


def _find_pair(frame: pd.DataFrame) -> tuple[Hashable, Hashable]:
    pairs = [
        (x, y)
        for xs, ys in _PAIRS
        for x in frame.columns
        if _spelling(x) in xs
        for y in frame.columns
        if _spelling(y) in ys
    ]
    if len(pairs) != 1:
        found = f"could be {listing(pairs)}" if pairs else "have none of the usual names"
        raise KrigingError(
            f"The coordinate columns {found}; the columns are {listing(frame.columns, 30)}. "
            "Name them with x and y."
        )
    return pairs[0]


def _from_geometry(frame: gpd.GeoDataFrame, with_z: bool) -> tuple[Floats, Booleans]:
    shapes = np.asarray(frame.geometry.array)
    counts = shapely.get_num_coordinates(shapes)
    if (counts > 1).any():
        raise KrigingError(
            f"Every geometry must be one point, but rows {listing(frame.index[counts > 1])} hold "
            f"others, such as a {shapes[np.argmax(counts > 1)].geom_type}. Use .explode() for "
            "multi-points, or .representative_point() for areas."
        )
    coordinates = np.full((2 + with_z, len(frame)), np.nan)
    coordinates[:, counts == 1] = shapely.get_coordinates(shapes, include_z=with_z).T
    return coordinates, counts == 1


def has_geometry(data: object) -> bool:
    return isinstance(data, gpd.GeoDataFrame) and data.active_geometry_name in data.columns


def locate(data: Any, layout: Layout, crs: Any, what: str) -> Locations:
    """The coordinates, and their CRS if the data or `crs` gives one."""
    given = parse_crs(crs)
    if isinstance(data, gpd.GeoSeries):
        data = gpd.GeoDataFrame(geometry=data)
    if not isinstance(data, pd.DataFrame):
        if layout != Layout():
            raise KrigingError(f"x, y, z and time name columns, but {what} are not a table.")
        coordinates = as_coordinates(data, what.capitalize())
        frame = pd.DataFrame(index=pd.RangeIndex(coordinates.shape[1]))
        return Locations(frame, coordinates, np.ones(len(frame), bool), given, layout)

    own_z = layout.z == "geometry"
    if has_geometry(data) and layout.x is None and layout.y is None:
        if crs is None:
            given = data.crs
        elif given is not None and data.crs is not None and not same_crs(given, data.crs):
            raise KrigingError(
                f"crs={crs!r} contradicts the CRS of {what}, {crs_label(data.crs)}. To get the "
                "map in another CRS, use to_crs; to correct the data's, use .set_crs()."
            )
        coordinates, present = _from_geometry(data, own_z)
    else:
        if layout.x is None and layout.y is None:
            x, y = _find_pair(data)
            layout = replace(layout, x=x, y=y)
        elif layout.x is None:
            raise KrigingError(f"y={layout.y!r} is given without x. Name both columns.")
        names = {"x": layout.x} if layout.y is None else {"x": layout.x, "y": layout.y}
        coordinates = np.stack([numbers(data, name, role) for role, name in names.items()])
        present, own_z = np.ones(len(data), bool), False
        if crs is None and _are_degrees(layout, coordinates):
            given = CRS.from_epsg(4326)
    if layout.z is not None and not own_z:
        coordinates = np.vstack([coordinates, numbers(data, layout.z, "z")])
    if layout.time is not None:
        times, dated = as_times(column(data, layout.time, "time"), f"the column {layout.time!r}")
        coordinates, layout = np.vstack([coordinates, times]), replace(layout, dated=dated)
    return Locations(data, coordinates, present, given, layout)


def locate_like(
    data: Any, known: Layout, known_crs: CRS | None, given: Layout, crs: Any, what: str
) -> Locations:
    """For further points, which by default have their coordinates where the samples do."""
    if isinstance(data, pd.DataFrame | gpd.GeoSeries):
        named = known.x is not None and {known.x, known.y} - {None} <= set(data.keys())
        if named and given == Layout() and not (has_geometry(data) and known_crs):
            given, crs = known, crs or known_crs or "planar"
        given = replace(known, x=given.x, y=given.y)
    found = locate(data, given, crs, what)
    if found.layout.time is not None and np.isfinite(found.coordinates[-1]).any():
        require_same_kind(found.layout.dated, known.dated, f"those of {what}")
    return found


def _are_degrees(layout: Layout, coordinates: Floats) -> bool:
    if _spelling(layout.x) in _LATITUDES and _spelling(layout.y) in _LONGITUDES:
        raise KrigingError(f"x={layout.x!r} and y={layout.y!r} are swapped: x is the longitude.")
    if _spelling(layout.x) not in _LONGITUDES or _spelling(layout.y) not in _LATITUDES:
        return False
    beyond = (np.abs(coordinates[0]) > 540) | (np.abs(coordinates[1]) > 90)
    if 0 < beyond.sum() < 0.05 * len(beyond):
        raise KrigingError(
            f"The columns {layout.x!r} and {layout.y!r} hold degrees, but for points such as "
            f"{tuple(coordinates[:, np.argmax(beyond)].tolist())}. Correct those, or give "
            "crs='planar' if none are degrees."
        )
    return not beyond.any()
