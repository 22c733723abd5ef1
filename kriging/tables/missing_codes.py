"""Numbers that stand for a missing value."""

import numpy as np
import pandas as pd

from ..arrays import Booleans, Floats
from ..errors import KrigingError, listing
from .read_options import ReadOptions

_USUAL = np.array(
    [
        *(sign * (10.0**digits - 1) for digits in range(3, 10) for sign in (-1, 1)),
        *(-99, -99.9, -99.99, -999.9, -999.99, -999.25, -9999.9, -9999.99, -8888, -7777, -9998),
        *(999.9, 999.99, 9999.9, 9999.99, -32767, -32768, 32767, 65535, -2147483647, -2147483648),
    ]
)
_VAST = 1e20  # GSLIB's, Surfer's, NetCDF's and single precision's codes are beyond this
_RARE = {999: 5, 999.9: 5, 999.99: 5}  # these need a wider gap, as amounts often reach them
_ROUNDED_UP = 1e7  # from here on, single precision cannot tell nines from a round number
_FEWEST = 3  # values that show a spread; or codes that are no coincidence


def _among(values: Floats, codes: Floats | tuple[float, ...]) -> Booleans:
    found = np.zeros(len(values), bool)
    for code in codes:
        found |= np.abs(values - code) <= 1e-7 * abs(code)
    return found


def _ends(values: Floats) -> Floats:
    return np.array([reduce.reduce(values, initial=np.nan) for reduce in (np.fmin, np.fmax)])


def _usual_among(ends: Floats) -> Floats:
    return ends[(np.abs(ends[:, None] - _USUAL) <= 1e-7 * np.abs(_USUAL)).any(axis=1)]


def vast(values: Floats) -> Booleans:
    """Those that no measurement in the unit of the others could reach."""
    sizes = np.abs(values)
    found = (sizes >= _VAST) & np.isfinite(values)
    if found.any() and 0 <= sizes[sizes < _VAST].max(initial=-1) < 1e-8 * sizes[found].min():
        return found & (len(np.unique(values[found])) <= 3)
    return np.zeros(len(values), bool)


def suspect(values: Floats) -> float | None:
    """A usual code that lies far from all the other values."""
    ends = _ends(values)
    for end in _usual_among(ends):
        rest = values[~(_among(values, _USUAL[end * _USUAL > 0]) | np.isnan(values))]
        if len(rest) < _FEWEST:
            continue
        gap, spread = np.abs(rest - end).min(), np.ptp(rest)
        apart = gap > max(_RARE.get(end, 2) * spread, 0.2 * abs(end))
        if apart or (gap >= -end > 0 and gap > 10 * spread / len(rest)):
            return float(end)
    return None


def _prevailing(values: Floats) -> float | None:
    """A code that fills a column, and leaves too few other values for `suspect` to judge by."""
    ends = _ends(values)
    if abs(ends[0]) >= _VAST and ends[0] == ends[1] and np.isfinite(values).sum() >= _FEWEST:
        return float(ends[0])
    for end in _usual_among(ends[np.abs(ends) < _ROUNDED_UP]):
        coded = _among(values, _USUAL)
        rest = values[~(coded | np.isnan(values))]
        if len(rest) < _FEWEST <= coded.sum() and (np.abs(rest - end) > abs(end) / 2).all():
            return float(end)
    return None


def _refusal(what: str, code: float, rows: pd.Index, read_options: ReadOptions) -> KrigingError:
    codes = [*read_options.codes, code]
    given = f"{code:.10g}" if len(codes) == 1 else f"[{', '.join(f'{own:.10g}' for own in codes)}]"
    return KrigingError(
        f"{what} is {code:.10g} in rows {listing(rows)}, far from any other value in it: that "
        f"looks like a code for a missing value. Give missing={given} when fitting to leave those "
        "rows out, or missing=[] to keep them."
    )


def screened(
    values: Floats, what: str, rows: pd.Index, read_options: ReadOptions
) -> tuple[Floats, list[str]]:
    """With NaN for the codes that were named, or are beyond doubt; and notes on those. Refuses
    infinities, and other codes.
    """
    if np.isinf(values).any():
        raise KrigingError(
            f"{what} is infinite in rows {listing(rows[np.isinf(values)])}. "
            "Correct those entries, or make them NaN to leave the rows out."
        )
    if read_options.trusting:
        return values, []
    values, notes = np.where(_among(values, read_options.codes), np.nan, values), []
    if (found := vast(values)).any():
        notes.append(f"Took {values[found][0]:g} in {what} for a missing value.")
        values[found] = np.nan
    if (code := suspect(values) or _prevailing(values)) is not None:
        raise _refusal(what, code, rows[values == code], read_options)
    return values, notes


def unplaced(axis: Floats, what: str, rows: pd.Index, read_options: ReadOptions) -> Booleans:
    """Where a coordinate is a code. Among the other coordinates, any number is one of them."""
    found = vast(axis) & (not read_options.trusting)
    while (
        not read_options.trusting and (code := suspect(np.where(found, np.nan, axis))) is not None
    ):
        if not _among(np.array([code]), read_options.codes)[0]:
            raise _refusal(what, code, rows[axis == code], read_options)
        found |= axis == code
    return found
