"""Notices samples of many dates or depths that are about to be pooled into one flat map."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd
import shapely

from ..arrays import Booleans, Floats, Integers
from ..errors import KrigingError
from .columns import bare_name
from .dates import as_dates
from .geometries import has_geometry
from .locations import Locations

# Field duplicates are commonly 5% to 10% of the samples. A second campaign makes half of them.
_REPEATED_SHARE = 0.25
_TIME_NAME = re.compile(r"dat(?:e|um)|time|year|month|week|day|hour|season|fecha|jahr|^t$")
_HEIGHT_NAME = re.compile(r"depth|elev|height|level|alt|tiefe|prof|^(?:z|rl|top|from)$|_z$|^z_")


def _further_groups(entries: pd.Series, places: Integers) -> int:
    """How many more groups than places there are, if each place is parted by these entries."""
    pairs = pd.DataFrame({"place": places, "entry": pd.factorize(entries)[0]})
    return len(pairs.drop_duplicates()) - int(places.max() + 1)


def _as_whole_dates(cells: pd.Series) -> pd.Series | None:
    """A column's dates, if all of its entries plainly are dates."""
    try:
        dates = as_dates(cells, "a column")
    except KrigingError:
        return None
    if dates is None or dates.count() < cells.count():
        return None
    return dates


def _time_column(frame: pd.DataFrame, places: Integers) -> Hashable:
    """The column of times that best parts the samples of a place, or None if none parts them.

    Among equals, a column of whole dates goes before one of months or years.
    """
    best = None
    best_merit = (0, True)
    for name, cells in frame.items():
        if cells.dtype.kind != "M" and not _TIME_NAME.search(bare_name(name)):
            continue
        dates = _as_whole_dates(cells)
        if dates is None:
            merit = (_further_groups(cells, places), False)
        else:
            merit = (_further_groups(dates, places), True)
        if merit > best_merit:
            best = name
            best_merit = merit
    return best


def _height_column(frame: pd.DataFrame, places: Integers, uses_geometry: bool) -> Hashable:
    """The first column of heights that parts the samples of a place, or None."""
    for name, cells in frame.items():
        is_height = cells.dtype.kind in "iuf" and _HEIGHT_NAME.search(bare_name(name))
        if is_height and _further_groups(cells, places):
            return name
    if uses_geometry and has_geometry(frame):
        heights = shapely.get_coordinates(np.asarray(frame.geometry.array), include_z=True)[:, 2]
        if _further_groups(pd.Series(heights), places):
            return "geometry"
    return None


def _advice(locations: Locations, kept: Booleans, places: Integers, value: str) -> str:
    """Names the options that would part the samples of a place, with the columns that suit them."""
    layout = locations.layout
    frame = locations.frame.loc[kept, locations.frame.columns != value]
    time = _time_column(frame, places)
    height = _height_column(frame, places, uses_geometry=not layout.names_columns)
    options = []
    if time is not None:
        options.append(f"by={time!r} for a map of each")
    if time is not None and layout.time is None:
        options.append(f"time={time!r} to krige in space and time")
    if height is not None and layout.z is None:
        options.append(f"z={height!r} to krige in three dimensions")
    if options:
        return f"To keep them apart, give {', or '.join(options)}."
    return "If they are of different dates or depths, name that column as time=, by= or z=."


def notes_on_pooling(
    locations: Locations, kept: Booleans, coordinates: Floats, values: Floats, value: str
) -> list[str]:
    """A note if many of a table's samples share their places, naming the options that part them.

    Parameters
    ----------
    kept
        Which of the table's rows are samples.
    coordinates, values
        Those of the samples.
    value
        The name of the values' column.
    """
    if not locations.from_table:
        return []
    most_places = (1 - _REPEATED_SHARE) * len(values)
    # Sorting one mixture of the axes is a quick way to rule out the ordinary table.
    mixture = np.sort(np.pi ** -np.arange(len(coordinates)) @ coordinates)
    if 1 + np.count_nonzero(np.diff(mixture)) > most_places:
        return []
    axes = pd.DataFrame(coordinates.T)
    places = axes.groupby(list(axes.columns), sort=False).ngroup().to_numpy()
    count = places.max() + 1
    if not 1 < count <= most_places or not _further_groups(pd.Series(values), places):
        return []
    return [
        f"The {len(values):,} samples lie at only {count:,} places, and those of each place were "
        f"pooled. {_advice(locations, kept, places, value)}"
    ]
