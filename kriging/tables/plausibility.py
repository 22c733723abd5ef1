"""What the rest of a table says against taking its coordinates and values as they stand."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..arrays import Booleans, Floats
from ..errors import KrigingError, listing
from .columns import bare_name
from .notation import stripped_text
from .provenance import row_labels

# A stray is this many times as far from the middle as nine tenths of the samples are. Those would
# then fill ten cells across a default map.
_STRAY_DISTANCE = 100
# The following are judgements.
_FEWEST_FOR_STRAYS = 8  # samples; fewer have no bulk for one to stray from
_SAMPLES_FOR_MIDDLE = 5000  # enough to estimate a median and a quantile
_FEWEST_FOR_LOST_FIX = 5  # other points
_LOST_FIX_EXTENTS = 5  # between (0, 0) and the other points, in units of their extent

_HEMISPHERES = ("E", "W"), ("N", "S")
_NEGATIVE_SIDES = "west", "south"
_NEGATIVE_SIDE_IN_NAME = (
    r"[(\[]\W*(?:deg\w*\W*)?(?:w|west)\W*[)\]]",
    r"[(\[]\W*(?:deg\w*\W*)?(?:s|south)\W*[)\]]",
)
_MINUTES_NAME = r"(?:lat|lon|lng)[a-z]*[\W_]*min(?:utes?|s)?"
_ZONE_NAME = r"utm.?zone|zone|utm"
_USUAL_QUANTILE = 0.9  # of the distances from the middle; strays are fewer than the rest
# More strays than these allow are a second site, and no slips of the pen. Both are judgements.
_STRAYS_IN_ANY_TABLE = 2
_SAMPLES_PER_STRAY = 100
_UNIT_NAME = r"(result.?|value.?)?units?|uom"
_UNIT = r".*[a-zµμ]/[0-9]*[a-z].*|pp[mbt]|%|[cmk]?m|ft|feet|°?[cf]"


def _distinct_entries(
    frame: pd.DataFrame, name_pattern: str, rows: Booleans
) -> dict[Hashable, list[str]]:
    """The different entries in some rows, for each column whose name fits a pattern."""
    entries = {}
    for position, name in enumerate(frame.columns):
        if re.fullmatch(name_pattern, bare_name(name)):
            text = stripped_text(frame.iloc[rows, position].drop_duplicates())
            text = text.str.lower().str.replace(" ", "").str.removesuffix(".0")
            entries[name] = sorted(set(text) - {""})
    return entries


def _flagged_as_negative(frame: pd.DataFrame) -> list[Booleans] | None:
    """The rows that two columns of letters put in the west, and in the south; if there are such."""
    flags = {}
    for _, cells in frame.items():
        if cells.dtype.kind not in "OU":
            continue
        first = cells.iloc[0]
        if not (isinstance(first, str) and first.strip() in "EWNS"):
            continue
        letters = stripped_text(cells)
        for axis, (positive, negative) in enumerate(_HEMISPHERES):
            if letters.isin([positive, negative, ""]).all():
                flags[axis] = (letters == negative).to_numpy(bool)
    if len(flags) < 2:
        return None
    return [flags[0], flags[1]]


def with_hemispheres(
    frame: pd.DataFrame, names: list[Hashable], degrees: Floats
) -> tuple[Floats, list[str]]:
    """Gives degrees the signs that a name such as "Longitude (W)", or columns of letters, show.

    Returns the signed longitudes and latitudes, and notes on them.
    """
    degrees = degrees.copy()
    flags = _flagged_as_negative(frame)
    notes = []
    for axis, name in enumerate(names):
        if flags is None:
            is_in_name = bool(re.search(_NEGATIVE_SIDE_IN_NAME[axis], str(name).lower()))
            rows = np.full(len(frame), is_in_name)
        else:
            rows = flags[axis]
        if rows.any() and not (degrees[axis] < 0).any():
            degrees[axis, rows] *= -1
            notes.append(f"Took {name!r} to be {_NEGATIVE_SIDES[axis]}, where the table says so.")
    return degrees, notes


def lost_fixes(coordinates: Floats, absent: Booleans) -> Booleans:
    """The rows at (0, 0), if that is far from all others: a receiver without a fix writes it.

    The rows that are `absent` already do not count among the others.
    """
    at_origin = (coordinates == 0).all(axis=0)
    if not at_origin.any():
        return at_origin
    others = coordinates.compress(~(absent | at_origin), axis=1)
    if others.shape[1] >= _FEWEST_FOR_LOST_FIX and np.isfinite(others).all():
        extent = np.ptp(others, axis=1).max()
        if np.hypot(*others).min() > _LOST_FIX_EXTENTS * extent:
            return at_origin
    return np.zeros_like(at_origin)


def require_whole_angles(frame: pd.DataFrame, degrees: Floats) -> None:
    """Refuses whole degrees whose minutes stand in other columns."""
    minutes = [name for name in frame.columns if re.fullmatch(_MINUTES_NAME, bare_name(name))]
    if minutes and (np.nan_to_num(degrees) % 1 == 0).all():
        raise KrigingError(
            f"The coordinates are whole degrees, and their minutes seem to be in {listing(minutes)}"
            ". Add them up to decimal degrees, or rename those columns if they hold no minutes."
        )


def _are_several_utm_zones(name: Hashable, zones: list[str]) -> bool:
    """A column that is only named "zone" must show bands' letters, and two adjacent zones."""
    is_named_utm = "utm" in bare_name(name)
    pattern = r"[0-9]{1,2}[c-x]?" if is_named_utm else r"[0-9]{1,2}[c-x]"
    if not all(re.fullmatch(pattern, zone) for zone in zones):
        return False
    numbers = {int(re.sub(r"\D", "", zone)) for zone in zones}
    if is_named_utm:
        return len(numbers) > 1
    return len(numbers) == 2 and max(numbers) - min(numbers) == 1


def require_one_zone(frame: pd.DataFrame, rows: Booleans) -> None:
    """Refuses rows that a column puts in several UTM zones."""
    for name, zones in _distinct_entries(frame, _ZONE_NAME, rows).items():
        if _are_several_utm_zones(name, zones):
            raise KrigingError(
                f"The column {name!r} puts the samples in several UTM zones, {listing(zones)}. "
                "Convert them to one, or to longitude and latitude; or rename that column."
            )


def several_units(frame: pd.DataFrame, rows: Booleans) -> str | None:
    """Says so, if a column gives some rows several units of measurement."""
    for name, units in _distinct_entries(frame, _UNIT_NAME, rows).items():
        if len(units) > 1 and all(re.fullmatch(_UNIT, unit) for unit in units):
            return f"The column {name!r} gives the samples several units, {listing(units)}."
    return None


def require_one_unit(frame: pd.DataFrame, rows: Booleans) -> None:
    """Refuses rows to which a column gives several units of measurement."""
    if finding := several_units(frame, rows):
        raise KrigingError(
            f"{finding} Convert them to one, map each kind by itself with by=, or rename that "
            "column."
        )


def _strays(positions: Floats) -> Booleans:
    count = positions.shape[1]
    none = np.zeros(count, bool)
    if count < _FEWEST_FOR_STRAYS:
        return none
    subset = positions[:, :: count // _SAMPLES_FOR_MIDDLE + 1]
    # The usual distance is at least half of any interquartile range. That rules out most tables.
    ordered = np.sort(subset, axis=1)
    quarter = subset.shape[1] // 4
    least_usual = (ordered[:, -1 - quarter] - ordered[:, quarter]).max() / 2
    if np.ptp(positions, axis=1).sum() <= _STRAY_DISTANCE * least_usual:
        return none
    middle = np.median(subset, axis=1, keepdims=True)
    usual = np.quantile(np.linalg.norm(subset - middle, axis=0), _USUAL_QUANTILE, method="lower")
    far = np.linalg.norm(positions - middle, axis=0) > _STRAY_DISTANCE * usual
    if usual == 0 or far.sum() > _STRAYS_IN_ANY_TABLE + count // _SAMPLES_PER_STRAY:
        return none
    return far


def require_no_strays(
    positions: Floats, coordinates: Floats, frame: pd.DataFrame, kept: Booleans
) -> None:
    """Refuses a mistyped coordinate, which would shrink all other samples into a cell of the map.

    Parameters
    ----------
    positions
        The samples' metric positions on the ground, of shape (axes, samples).
    coordinates
        The same samples' coordinates as the table has them.
    frame, kept
        The table, and which of its rows the samples are.
    """
    far = _strays(positions)
    if far.any():
        raise KrigingError(
            f"Rows {listing(row_labels(frame)[kept][far])} lie far from all the other samples, as "
            f"at {tuple(coordinates[:, far][:, 0].tolist())}. Correct or delete them, or give "
            "missing=[] if they are right."
        )
