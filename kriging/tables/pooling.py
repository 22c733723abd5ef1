"""Notices samples of many dates or depths that are about to be pooled into one flat map."""

import re

import numpy as np
import pandas as pd
import shapely

from ..arrays import Booleans, Floats, Integers
from .columns import spelling
from .locations import Locations, has_geometry

# Field duplicates are commonly 5% to 10% of the samples. A second campaign makes half of them.
_REPEATED = 0.25
_TIME_NAME = re.compile(r"dat(?:e|um)|time|year|month|week|day|hour|season|fecha|jahr|^t$")
_HEIGHT_NAME = re.compile(r"depth|elev|height|level|alt|tiefe|prof|^(?:z|rl|top|from)$|_z$|^z_")


def _varies_within(entries: pd.Series, places: Integers) -> bool:
    pairs = pd.DataFrame({"place": places, "entry": pd.factorize(entries)[0]})
    return len(pairs.drop_duplicates()) > places.max() + 1


def _options(locations: Locations, kept: Booleans, places: Integers, value: str) -> list[str]:
    """Those that would part the samples of one place, with the columns that seem to suit them."""
    frame, layout = locations.frame, locations.layout
    times, heights = [], []
    for name, cells in frame.items():
        dated = cells.dtype.kind == "M" or _TIME_NAME.search(spelling(name))
        vertical = cells.dtype.kind in "iuf" and _HEIGHT_NAME.search(spelling(name))
        if name != value and (dated or vertical) and _varies_within(cells[kept], places):
            if dated:
                times.append(name)
            else:
                heights.append(name)
    if layout.x is None and has_geometry(frame):
        points = np.asarray(frame.geometry.array)[kept]
        if _varies_within(pd.Series(shapely.get_coordinates(points, include_z=True)[:, 2]), places):
            heights.append("geometry")

    options = []
    if times:
        options.append(f"by={times[0]!r} for a map of each")
    if times and layout.time is None:
        options.append(f"time={times[0]!r} to krige in space and time")
    if heights and layout.z is None:
        options.append(f"z={heights[0]!r} to krige in three dimensions")
    return options


def notes_on_pooling(
    locations: Locations, kept: Booleans, coordinates: Floats, values: Floats, value: str
) -> list[str]:
    """A note if many of a table's samples share their places, naming the options that part them.

    `coordinates` and `values` are those of the `kept` rows, and `value` is the values' column.
    """
    if len(locations.frame.columns) == 0:
        return []
    most_places = (1 - _REPEATED) * len(values)
    # Sorting one mixture of the axes is a quick way to rule out the ordinary table.
    mixture = np.sort(np.pi ** -np.arange(len(coordinates)) @ coordinates)
    if 1 + np.count_nonzero(np.diff(mixture)) > most_places:
        return []
    axes = pd.DataFrame(coordinates.T)
    places = axes.groupby(list(axes.columns), sort=False).ngroup().to_numpy()
    count = places.max() + 1
    if not 1 < count <= most_places or not _varies_within(pd.Series(values), places):
        return []
    options = _options(locations, kept, places, value)
    if options:
        advice = f"To keep them apart, give {', or '.join(options)}."
    else:
        advice = "If they are of different dates or depths, name that column as time=, by= or z=."
    return [
        f"The {len(values):,} samples lie at only {count:,} places, and those of each place were "
        f"pooled. {advice}"
    ]
