"""Where the rows of a table, or of an array, are."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from ..arrays import Booleans, Floats, as_coordinates
from ..core.memory import require_memory
from ..errors import KrigingError, KrigingWarning, listing
from ..geography.crs import crs_label, parse_crs, same_crs
from ..geography.dates import require_same_kind
from .columns import column, coordinates_in, names_for
from .coordinate_names import find_coordinate_columns
from .dates import as_times
from .degrees import crs_of_bare_points, crs_of_columns, notes_on_planar, require_plain_order
from .geometries import has_geometry, with_shapes, without_undefined_crs
from .missing_codes import screen_coordinate
from .plausibility import lost_fixes, require_one_zone, require_whole_angles, with_hemispheres
from .provenance import provenance_of, row_labels
from .read_options import ReadOptions

_BYTES_PER_COORDINATE = 40.0  # five copies in double precision, on the way to a solver


@dataclass(frozen=True)
class Layout:
    """The columns that hold the coordinates.

    Attributes
    ----------
    x, y
        Without these, the geometry holds the coordinates, or they are yet to be found.
    z
        A column of heights, or "geometry" for the points' Z.
    time
        A column of times.
    dated
        Whether the times are dates, which are counted in days.
    """

    x: Hashable = None
    y: Hashable = None
    z: Hashable = None
    time: Hashable = None
    dated: bool = False

    @property
    def has_heights(self) -> bool:
        """Whether any z is a height of the CRS, and not a column beside a geometry."""
        return self.x is not None or self.z in (None, "geometry")

    @property
    def names_columns(self) -> bool:
        """Whether x or y is named."""
        return self.x is not None or self.y is not None


@dataclass(frozen=True, eq=False)
class Locations:
    """The places of a table's rows, or of an array's.

    Attributes
    ----------
    frame
        The table. For an array, it has rows and no columns.
    coordinates
        Of shape (axes, rows).
    present
        Whether each row has a place.
    crs
        The coordinates' CRS, or None if they are planar.
    layout
        The columns that the coordinates came from.
    notes
        How the coordinates were taken.
    """

    frame: pd.DataFrame
    coordinates: Floats
    present: Booleans
    crs: CRS | None
    layout: Layout
    notes: tuple[str, ...] = ()

    @property
    def from_table(self) -> bool:
        """Whether these came from a table. An array's numbers are taken as they stand."""
        return len(self.frame.columns) > 0

    @property
    def known_places(self) -> Floats:
        """The x and y of the rows that have a place."""
        return self.coordinates[:2].compress(self.present, axis=1)


def _from_array(data: Any, layout: Layout, crs: CRS | None, what: str) -> Locations:
    if layout != Layout():
        raise KrigingError(f"x, y, z and time name columns, but {what} are not a table.")
    coordinates = as_coordinates(data, what.capitalize())
    count = coordinates.shape[1]
    needed = _BYTES_PER_COORDINATE * coordinates.size
    require_memory(needed, f"Holding {count:,} points", "Give fewer at a time.")
    frame = pd.DataFrame(index=pd.RangeIndex(count))
    return Locations(frame, coordinates, np.ones(count, bool), crs, layout)


def _from_geometry(frame: gpd.GeoDataFrame, layout: Layout, crs: Any, what: str) -> Locations:
    points_crs = frame.crs if crs is None else parse_crs(crs)
    if points_crs is not None and frame.crs is not None and not same_crs(points_crs, frame.crs):
        raise KrigingError(
            f"crs={crs!r} contradicts the CRS of {what}, {crs_label(frame.crs)}. To get the "
            "map in another CRS, use to_crs; to correct the data's, use .set_crs()."
        )
    shapes = np.asarray(frame.geometry.array)
    counts = shapely.get_num_coordinates(shapes)
    if (counts > 1).any():
        raise KrigingError(
            f"Every geometry must be one point, but rows {listing(row_labels(frame)[counts > 1])} "
            f"hold others, such as a {shapes[np.argmax(counts > 1)].geom_type}. Use .explode() for "
            "multi-points, or .representative_point() for areas."
        )
    with_z = layout.z == "geometry"
    present = counts == 1
    coordinates = np.full((3 if with_z else 2, len(frame)), np.nan)
    coordinates[:, present] = shapely.get_coordinates(shapes, include_z=with_z).T
    return Locations(frame, coordinates, present, points_crs, layout)


def _rows_with_place(
    frame: pd.DataFrame, axes: Floats, names: list[Hashable], read_options: ReadOptions
) -> Booleans:
    """The rows whose coordinates are not empty, not a code, and not a receiver's lost fix."""
    rows = row_labels(frame)
    absent = np.logical_or.reduce(np.isnan(axes))
    for axis, name in zip(axes, names, strict=True):
        absent |= screen_coordinate(axis, repr(name), rows, read_options)
    if len(axes) == 2 and not read_options.keep_all_numbers:
        absent |= lost_fixes(axes, absent)
    return ~absent


def _from_columns(
    frame: pd.DataFrame, layout: Layout, crs: Any, read_options: ReadOptions
) -> Locations:
    if layout.x is None:
        raise KrigingError(f"y={layout.y!r} is given without x. Name both columns.")
    x, x_is_angular = coordinates_in(frame, layout.x, "x", read_options)
    if layout.y is None:
        present = _rows_with_place(frame, x[None], [layout.x], read_options)
        return Locations(frame, np.stack([x]), present, parse_crs(crs), layout)

    y, y_is_angular = coordinates_in(frame, layout.y, "y", read_options)
    coordinates = np.stack([x, y])
    present = _rows_with_place(frame, coordinates, [layout.x, layout.y], read_options)
    names = [names_for(frame, name)[0] for name in (layout.x, layout.y)]
    places = coordinates.compress(present, axis=1)
    angular = x_is_angular or y_is_angular
    columns_crs, notes = crs_of_columns(names[0], names[1], places, angular, crs)
    if columns_crs is None or not columns_crs.is_geographic:
        require_one_zone(frame, present)
    elif len(frame):
        require_whole_angles(frame, coordinates)
        coordinates, notes_on_signs = with_hemispheres(frame, names, coordinates)
        notes += notes_on_signs
    return Locations(frame, coordinates, present, columns_crs, layout, tuple(notes))


def _with_axis(locations: Locations, axis: Floats, present: Booleans) -> Locations:
    coordinates = np.vstack([locations.coordinates, axis])
    return replace(locations, coordinates=coordinates, present=locations.present & present)


def _with_heights(locations: Locations, read_options: ReadOptions) -> Locations:
    name = locations.layout.z
    heights, _ = coordinates_in(locations.frame, name, "z", read_options)
    present = _rows_with_place(locations.frame, heights[None], [name], read_options)
    return _with_axis(locations, heights, present)


def _with_times(locations: Locations) -> Locations:
    name = locations.layout.time
    times, dated = as_times(column(locations.frame, name, "time"), f"the column {name!r}")
    locations = replace(locations, layout=replace(locations.layout, dated=dated))
    return _with_axis(locations, times, ~np.isnan(times))


def _locate(data: Any, layout: Layout, crs: Any, what: str, read_options: ReadOptions) -> Locations:
    if isinstance(data, gpd.GeoSeries):
        data = gpd.GeoDataFrame(geometry=data)
    if not isinstance(data, pd.DataFrame):
        return _from_array(data, layout, parse_crs(crs), what)

    if not layout.names_columns:
        data = with_shapes(data)
    frame = without_undefined_crs(data)
    if layout.names_columns:
        locations = _from_columns(frame, layout, crs, read_options)
    elif has_geometry(frame):
        locations = _from_geometry(frame, layout, crs, what)
    else:
        x, y = find_coordinate_columns(frame.columns)
        locations = _from_columns(frame, replace(layout, x=x, y=y), crs, read_options)
        require_plain_order(frame, x, y, locations.known_places)

    z_is_in_geometry = layout.z == "geometry" and not locations.layout.names_columns
    if layout.z is not None and not z_is_in_geometry:
        locations = _with_heights(locations, read_options)
    if layout.time is not None:
        locations = _with_times(locations)
    return locations


def locate(data: Any, layout: Layout, crs: Any, what: str, read_options: ReadOptions) -> Locations:
    """The places of samples, and their CRS if the data or the user gives one.

    Parameters
    ----------
    data
        A table, a GeoSeries, or an array with a row for each point.
    layout
        The columns that the user named.
    crs
        The user's argument.
    what
        What a message calls the points, such as "the samples".
    """
    locations = _locate(data, layout, crs, what, read_options)
    if crs is not None or locations.crs is not None:
        return locations
    frame = locations.frame
    layout = locations.layout
    notes: list[str] = []
    if layout.x is None and has_geometry(frame):
        inferred, notes = crs_of_bare_points(frame, locations.coordinates, read_options)
        if inferred is not None:
            locations = replace(locations, frame=frame.set_crs(inferred), crs=inferred)
    elif layout.y is not None:
        notes = notes_on_planar(layout.x, layout.y, locations.known_places)
    return replace(locations, notes=(*locations.notes, *notes))


def _has_samples_columns(data: Any, known: Layout, known_crs: CRS | None, given: Layout) -> bool:
    """Whether further points have their coordinates in the same columns as the samples."""
    names = {known.x, known.y} - {None}
    if not (names and isinstance(data, pd.DataFrame)):
        return False
    if not all(names_for(data, name) for name in names):
        return False
    if (given.x, given.y) == (known.x, known.y):
        return True
    prefers_geometry = has_geometry(data) and known_crs is not None
    return given == Layout() and not prefers_geometry


def locate_like(
    data: Any,
    known: Layout,
    known_crs: CRS | None,
    given: Layout,
    crs: Any,
    what: str,
    read_options: ReadOptions,
) -> Locations:
    """The places of further points, which by default have their coordinates where the samples do.

    Parameters
    ----------
    known, known_crs
        The samples' columns and CRS.
    given, crs
        The columns and the CRS that the user named for these points.
    what
        What a message calls the points, such as "the targets".
    """
    layout = given
    if _has_samples_columns(data, known, known_crs, given):
        layout = known
        if crs is None:
            crs = "planar" if known_crs is None else known_crs
    elif isinstance(data, pd.DataFrame | gpd.GeoSeries):
        layout = replace(known, x=given.x, y=given.y)
    locations = _locate(data, layout, crs, what, read_options)
    if skipped := provenance_of(locations.frame).skipped:  # no model's notes tell of this file
        warnings.warn(
            f"In the file of {what}, rows {listing(skipped)} hold numbers, but were skipped as "
            "titles, remarks or totals.",
            KrigingWarning,
            stacklevel=4,
        )
    if locations.layout.time is not None and np.isfinite(locations.coordinates[-1]).any():
        require_same_kind(locations.layout.dated, known.dated, f"those of {what}")
    return locations
