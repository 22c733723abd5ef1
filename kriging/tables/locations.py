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
from .columns import column, coordinates_in, names_for
from .coordinate_names import angle_pairs_among, pairs_among
from .dates import as_times, require_same_kind
from .degrees import crs_of_bare_points, crs_of_columns, notes_on_planar, require_plain_order
from .geometries import has_geometry as has_geometry
from .geometries import with_shapes, without_undefined_crs
from .missing_codes import unplaced
from .plausibility import require_one_zone, require_whole_angles, with_hemispheres
from .provenance import provenance_of, row_labels
from .read_options import ReadOptions


@dataclass(frozen=True)
class Layout:
    """The columns that hold the coordinates. With no x and y, they are the geometry's."""

    x: Hashable = None
    y: Hashable = None
    z: Hashable = None  # "geometry" is the points' own Z
    time: Hashable = None
    dated: bool = False  # the times are dates, and are counted in days

    @property
    def has_heights(self) -> bool:
        """Whether any z is the CRS's own, and not a column beside a geometry."""
        return self.x is not None or self.z in (None, "geometry")


@dataclass(frozen=True, eq=False)
class Locations:
    frame: pd.DataFrame  # with no columns, for an array
    coordinates: Floats  # one row for each axis
    present: Booleans  # false where a row has no place
    crs: CRS | None
    layout: Layout
    notes: tuple[str, ...] = ()


def _find_pair(frame: pd.DataFrame) -> tuple[Hashable, Hashable]:
    pairs = pairs_among(frame.columns) or angle_pairs_among(frame.columns)
    if len(pairs) != 1:
        found = f"could be {listing(pairs)}" if pairs else "have none of the usual names"
        elsewhere = "" if pairs else " If they are in another table, join the two first."
        raise KrigingError(
            f"The coordinate columns {found}; the columns are {listing(frame.columns, 30)}. "
            f"Name them with x= and y=.{elsewhere}"
        )
    return pairs[0]


def _from_geometry(frame: gpd.GeoDataFrame, with_z: bool) -> tuple[Floats, Booleans]:
    shapes = np.asarray(frame.geometry.array)
    counts = shapely.get_num_coordinates(shapes)
    if len(rows := row_labels(frame)[counts > 1]):
        raise KrigingError(
            f"Every geometry must be one point, but rows {listing(rows)} hold "
            f"others, such as a {shapes[np.argmax(counts > 1)].geom_type}. Use .explode() for "
            "multi-points, or .representative_point() for areas."
        )
    coordinates = np.full((2 + with_z, len(frame)), np.nan)
    coordinates[:, counts == 1] = shapely.get_coordinates(shapes, include_z=with_z).T
    return coordinates, counts == 1


def locate(data: Any, layout: Layout, crs: Any, what: str, read_options: ReadOptions) -> Locations:
    """The samples' coordinates, and their CRS if the data or `crs` gives one."""
    found = _locate(data, layout, crs, what, read_options)
    if crs is not None or found.crs is not None:
        return found
    frame, x, y = found.frame, found.layout.x, found.layout.y
    notes: list[str] = []
    if x is None and has_geometry(frame):
        inferred, notes = crs_of_bare_points(frame, found.coordinates, read_options)
        if inferred is not None:
            found = replace(found, frame=frame.set_crs(inferred), crs=inferred)
    elif y is not None:
        notes = notes_on_planar(x, y, found.coordinates[:2].compress(found.present, axis=1))
    return replace(found, notes=(*found.notes, *notes))


def _locate(data: Any, layout: Layout, crs: Any, what: str, read_options: ReadOptions) -> Locations:
    given = parse_crs(crs)
    if isinstance(data, gpd.GeoSeries):
        data = gpd.GeoDataFrame(geometry=data)
    if not isinstance(data, pd.DataFrame):
        if layout != Layout():
            raise KrigingError(f"x, y, z and time name columns, but {what} are not a table.")
        coordinates = as_coordinates(data, what.capitalize())
        count = coordinates.shape[1]
        require_memory(
            40.0 * coordinates.size, f"Holding {count:,} points", "Give fewer at a time."
        )
        frame = pd.DataFrame(index=pd.RangeIndex(count))
        return Locations(frame, coordinates, np.ones(len(frame), bool), given, layout)

    unnamed = layout.x is None and layout.y is None
    data = without_undefined_crs(with_shapes(data) if unnamed else data)
    z_in_geometry = layout.z == "geometry"
    notes = provenance_of(data).notes
    if unnamed and has_geometry(data):
        if crs is None:
            given = data.crs
        elif given is not None and data.crs is not None and not same_crs(given, data.crs):
            raise KrigingError(
                f"crs={crs!r} contradicts the CRS of {what}, {crs_label(data.crs)}. To get the "
                "map in another CRS, use to_crs; to correct the data's, use .set_crs()."
            )
        coordinates, present = _from_geometry(data, z_in_geometry)
    else:
        if unnamed:
            x, y = _find_pair(data)
            layout = replace(layout, x=x, y=y)
        elif layout.x is None:
            raise KrigingError(f"y={layout.y!r} is given without x. Name both columns.")
        coordinates, present, given, more = _from_columns(data, layout, crs, read_options)
        if unnamed:
            require_plain_order(data, layout.x, layout.y, coordinates.compress(present, axis=1))
        z_in_geometry = False
        notes = (*notes, *more)
    if layout.z is not None and not z_in_geometry:
        heights = coordinates_in(data, layout.z, "z", read_options)[0]
        coordinates, present = (
            np.vstack([coordinates, heights]),
            present & _placed(data, heights[None], [layout.z], read_options),
        )
    if layout.time is not None:
        times, dated = as_times(column(data, layout.time, "time"), f"the column {layout.time!r}")
        coordinates, layout = np.vstack([coordinates, times]), replace(layout, dated=dated)
        present = present & ~(np.isnan(times) & bool(provenance_of(data).stamp))
    return Locations(data, coordinates, present, given, layout, notes)


def _from_columns(
    frame: pd.DataFrame, layout: Layout, crs: Any, read_options: ReadOptions
) -> tuple[Floats, Booleans, CRS | None, list[str]]:
    roles = {"x": layout.x} if layout.y is None else {"x": layout.x, "y": layout.y}
    axes, angular = zip(
        *(coordinates_in(frame, own, role, read_options) for role, own in roles.items()),
        strict=True,
    )
    coordinates = np.stack(axes)
    present = _placed(frame, coordinates, list(roles.values()), read_options)
    names = [column(frame, name, role).name for role, name in roles.items()]
    if len(names) == 1:
        return coordinates, present, parse_crs(crs), []
    given, notes = crs_of_columns(
        names[0], names[1], coordinates.compress(present, axis=1), any(angular), crs
    )
    if given is None or not given.is_geographic:
        require_one_zone(frame, present)
    elif len(frame):
        require_whole_angles(frame, coordinates)
        coordinates, more = with_hemispheres(frame, names, coordinates)
        notes += more
    return coordinates, present, given, notes


def _placed(
    frame: pd.DataFrame, axes: Floats, names: list[Hashable], read_options: ReadOptions
) -> Booleans:
    """The rows whose coordinates are no codes. In a file, they must not be empty either, nor the
    (0, 0) of a receiver that had no fix.
    """
    rows, absent = row_labels(frame), np.zeros(len(frame), bool)
    for axis, name in zip(axes, names, strict=True):
        absent |= unplaced(axis, repr(name), rows, read_options)
    if provenance_of(frame).stamp:
        absent |= np.isnan(axes).any(axis=0)
        origin = (axes == 0).all(axis=0) & (len(axes) == 2)
        if origin.any() and (rest := axes[:, ~(absent | origin)]).shape[1] > 4:
            remote = np.linalg.norm(rest, axis=0).min() > 5 * np.ptp(rest, axis=1).max()
            absent |= origin & remote & (not read_options.trusting)
    return ~absent


def locate_like(
    data: Any,
    known: Layout,
    known_crs: CRS | None,
    given: Layout,
    crs: Any,
    what: str,
    read_options: ReadOptions,
) -> Locations:
    """For further points, which by default have their coordinates where the samples do."""
    if isinstance(data, pd.DataFrame | gpd.GeoSeries):
        names = {known.x, known.y} - {None} if isinstance(data, pd.DataFrame) else set()
        named = bool(names) and all(names_for(data, name) for name in names)
        by_default = given == Layout() and not (has_geometry(data) and known_crs)
        if named and (by_default or (given.x, given.y) == (known.x, known.y)):
            given, crs = known, crs or known_crs or "planar"
        given = replace(known, x=given.x, y=given.y)
    found = _locate(data, given, crs, what, read_options)
    if skipped := provenance_of(found.frame).skipped:  # no model's notes tell of this file
        warnings.warn(
            f"In the file of {what}, rows {listing(skipped)} hold numbers, but were skipped as "
            "titles, remarks or totals.",
            KrigingWarning,
            stacklevel=4,
        )
    if found.layout.time is not None and np.isfinite(found.coordinates[-1]).any():
        require_same_kind(found.layout.dated, known.dated, f"those of {what}")
    return found
