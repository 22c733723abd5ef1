"""What the rest of a table says against taking its coordinates and values as they stand."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..arrays import Booleans, Floats
from ..errors import KrigingError, listing
from .columns import spelling
from .notation import tidied

STRAY = 100  # times as far from the middle as nearly all the other samples
_SIDES = ("E", "W"), ("N", "S")
_IN_NAME = r"[(\[]\W*(?:deg\w*\W*)?(?:w|west)\W*[)\]]", r"[(\[]\W*(?:deg\w*\W*)?(?:s|south)\W*[)\]]"
_MINUTES = r"(?:lat|lon|lng)[a-z]*[\W_]*min(?:utes?|s)?"
_UNIT = r".*[a-zµμ]/[0-9]*[a-z].*|pp[mbt]|%|[cmk]?m|ft|feet|°?[cf]"


def _kinds(frame: pd.DataFrame, names: str, rows: Booleans) -> dict[Hashable, list[str]]:
    """The different entries of each column with such a name."""
    return {
        name: sorted(
            set(tidied(cells[rows].drop_duplicates()).str.lower().str.replace(" ", "")) - {""}
        )
        for name, cells in frame.items()
        if re.fullmatch(names, spelling(name))
    }


def _flags(frame: pd.DataFrame) -> list[Booleans | None]:
    """For each axis, the rows that a column of letters puts in the west or the south."""
    found: list[Booleans | None] = [None, None]
    for _, cells in frame.items():
        if (
            cells.dtype.kind in "OU"
            and isinstance(first := cells.iloc[0], str)
            and first.strip() in "EWNS"
        ):
            letters = tidied(cells)
            for axis, sides in enumerate(_SIDES):
                if letters.isin([*sides, ""]).all():
                    found[axis] = (letters == sides[1]).to_numpy(bool)
    return found if all(own is not None for own in found) else [None, None]


def with_hemispheres(
    frame: pd.DataFrame, names: list[Hashable], degrees: Floats
) -> tuple[Floats, list[str]]:
    """Signed, where a name such as "Longitude (W)", or two columns of letters, give the side."""
    degrees, notes = degrees.copy(), []
    for axis, (name, flags) in enumerate(zip(names, _flags(frame), strict=True)):
        rows = (
            np.full(len(frame), bool(re.search(_IN_NAME[axis], str(name).lower())))
            if flags is None
            else flags
        )
        if rows.any() and not (degrees[axis] < 0).any():
            degrees[axis, rows] *= -1
            notes.append(f"Took {name!r} to be {('west', 'south')[axis]}, where the table says so.")
    return degrees, notes


def require_whole_angles(frame: pd.DataFrame, degrees: Floats) -> None:
    """Refuses whole degrees whose minutes stand in columns of their own."""
    minutes = [name for name in frame.columns if re.fullmatch(_MINUTES, spelling(name))]
    if minutes and (np.nan_to_num(degrees) % 1 == 0).all():
        raise KrigingError(
            f"The coordinates are whole degrees, and their minutes seem to be in {listing(minutes)}"
            ". Add them up to decimal degrees, or rename those columns if they hold no minutes."
        )


def require_one_zone(frame: pd.DataFrame, rows: Booleans) -> None:
    for name, zones in _kinds(frame, r"utm.?zone|zone|utm", rows).items():
        labelled = all(
            re.fullmatch(r"[0-9]{1,2}[c-x]" + "?" * ("utm" in spelling(name)), own) for own in zones
        )
        numbers = {int(re.sub(r"\D", "", own)) for own in zones} if labelled else set()
        if len(numbers) == 2 == max(numbers) - min(numbers) + 1 or (
            len(numbers) > 1 and "utm" in spelling(name)
        ):
            raise KrigingError(
                f"The column {name!r} puts the samples in several UTM zones, {listing(zones)}. "
                "Convert them to one, or to longitude and latitude; or rename that column."
            )


def require_one_unit(frame: pd.DataFrame, rows: Booleans) -> None:
    for name, units in _kinds(frame, r"(result.?|value.?)?units?|uom", rows).items():
        if len(units) > 1 and all(re.fullmatch(_UNIT, own) for own in units):
            raise KrigingError(
                f"The column {name!r} gives the samples several units, {listing(units)}. Convert "
                "them to one, map each kind by itself with by=, or rename that column."
            )


def require_no_strays(positions: Floats, coordinates: Floats, rows: pd.Index) -> None:
    """One mistyped coordinate would shrink all the other samples into a cell of the map."""
    some = positions[:, :: positions.shape[1] // 5000 + 1]
    middle = np.median(some, axis=1, keepdims=True)
    usual = np.quantile(np.linalg.norm(some - middle, axis=0), 0.9, method="lower")
    far = np.linalg.norm(positions - middle, axis=0) > STRAY * usual
    if len(rows) >= 8 and usual > 0 and 0 < far.sum() <= 2 + len(rows) // 100:
        raise KrigingError(
            f"Rows {listing(rows[far])} lie far from all the other samples, as at "
            f"{tuple(coordinates[:, far][:, 0].tolist())}. Correct or delete them, or give "
            "missing=[] if they are right."
        )
