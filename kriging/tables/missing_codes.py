"""Numbers that stand for a missing value, such as -9999."""

import numpy as np
import pandas as pd

from ..arrays import Booleans, Floats
from ..errors import KrigingError, listing
from .read_options import ReadOptions

_USUAL_CODES = np.array(
    [
        *(sign * (10.0**digits - 1) for digits in range(3, 10) for sign in (-1, 1)),
        *(-99, -99.9, -99.99, -999.9, -999.99, -999.25, -9999.9, -9999.99, -8888, -7777, -9998),
        *(999.9, 999.99, 9999.9, 9999.99, -32767, -32768, 32767, 65535, -2147483647, -2147483648),
    ]
)
_ROUNDING = 1e-7  # relative; a code may have been stored in single precision
_ROUNDED_UP = 1e7  # from here on, single precision cannot tell nines from a round number
_VAST = 1e20  # GSLIB's, Surfer's, NetCDF's and single precision's codes are beyond this

# The following are judgements.
_VAST_RATIO = 1e8  # of a vast code to the largest measurement
_MOST_VAST_CODES = 3  # different ones; more are measurements in some tiny unit
_FEWEST = 3  # values that show a spread; or codes that are no coincidence
_GAP_IN_SPREADS = 2  # between a code and the other values, in units of their range
_WIDER_GAPS = {999: 5, 999.9: 5, 999.99: 5}  # the same, for codes that amounts often reach
_GAP_OF_CODE = 0.2  # the same gap, as a share of the code itself
_GAP_IN_SPACINGS = 10  # between a negative code and values that are never negative


def _is_among(values: Floats, codes: Floats | tuple[float, ...]) -> Booleans:
    matches = np.zeros(len(values), bool)
    for code in codes:
        matches |= np.abs(values - code) <= _ROUNDING * abs(code)
    return matches


def _extremes(values: Floats) -> Floats:
    return np.array([pick.reduce(values, initial=np.nan) for pick in (np.fmin, np.fmax)])


def _usual_codes_among(numbers: Floats) -> Floats:
    gaps = np.abs(numbers[:, None] - _USUAL_CODES)
    return numbers[(gaps <= _ROUNDING * np.abs(_USUAL_CODES)).any(axis=1)]


def are_vast(values: Floats) -> Booleans:
    """Which values are so large that no measurement in the unit of the others could reach them."""
    sizes = np.abs(values)
    is_vast = (sizes >= _VAST) & np.isfinite(values)
    if not is_vast.any():
        return is_vast
    largest_other = sizes[sizes < _VAST].max(initial=-1)
    are_apart = 0 <= largest_other < sizes[is_vast].min() / _VAST_RATIO
    if are_apart and len(np.unique(values[is_vast])) <= _MOST_VAST_CODES:
        return is_vast
    return np.zeros(len(values), bool)


def outlying_code(values: Floats) -> float | None:
    """A usual code that lies far from all the other values, if there is one."""
    for code in _usual_codes_among(_extremes(values)):
        codes_of_its_sign = _USUAL_CODES[code * _USUAL_CODES > 0]
        others = values[~(_is_among(values, codes_of_its_sign) | np.isnan(values))]
        if len(others) < _FEWEST:
            continue
        gap = np.abs(others - code).min()
        spread = np.ptp(others)
        if gap > max(_WIDER_GAPS.get(code, _GAP_IN_SPREADS) * spread, _GAP_OF_CODE * abs(code)):
            return float(code)
        is_only_negative = gap >= -code > 0
        if is_only_negative and gap > _GAP_IN_SPACINGS * spread / len(others):
            return float(code)
    return None


def _prevailing_code(values: Floats) -> float | None:
    """A code that fills a column, and leaves too few other values for `suspect` to judge by."""
    extremes = _extremes(values)
    lowest, highest = extremes
    if abs(lowest) >= _VAST and lowest == highest and np.isfinite(values).sum() >= _FEWEST:
        return float(lowest)
    for code in _usual_codes_among(extremes[np.abs(extremes) < _ROUNDED_UP]):
        is_code = _is_among(values, _USUAL_CODES)
        others = values[~(is_code | np.isnan(values))]
        if len(others) < _FEWEST <= is_code.sum() and (np.abs(others - code) > abs(code) / 2).all():
            return float(code)
    return None


def _refusal(what: str, code: float, rows: pd.Index, read_options: ReadOptions) -> KrigingError:
    argument = ", ".join(f"{number:.10g}" for number in (*read_options.codes, code))
    if read_options.codes:
        argument = f"[{argument}]"
    return KrigingError(
        f"{what} is {code:.10g} in rows {listing(rows)}, far from any other value in it: that "
        f"looks like a code for a missing value. Give missing={argument} when fitting to leave "
        "those rows out, or missing=[] to keep them."
    )


def screen_codes(
    values: Floats, what: str, rows: pd.Index, read_options: ReadOptions
) -> tuple[Floats, list[str]]:
    """Turns the codes that were named, or are beyond doubt, into NaN. Refuses any other codes.

    Parameters
    ----------
    what
        What a message calls the values.
    rows
        What a message calls each row.

    Returns
    -------
    The values, and notes on the codes that the user did not name.
    """
    if np.isinf(values).any():
        raise KrigingError(
            f"{what} is infinite in rows {listing(rows[np.isinf(values)])}. "
            "Correct those entries, or make them NaN to leave the rows out."
        )
    if read_options.keep_all_numbers:
        return values, []
    values = np.where(_is_among(values, read_options.codes), np.nan, values)
    notes = []
    is_vast = are_vast(values)
    if is_vast.any():
        notes.append(f"Took {values[is_vast][0]:g} in {what} for a missing value.")
        values[is_vast] = np.nan
    code = outlying_code(values)
    if code is None:
        code = _prevailing_code(values)
    if code is not None:
        raise _refusal(what, code, rows[values == code], read_options)
    return values, notes


def codes_in_coordinate(axis: Floats) -> tuple[Booleans, list[float]]:
    """The rows in which a coordinate seems to be a code; and the usual codes among those.

    Only a number that lies far from the other coordinates counts. Amid them, it is a place.
    """
    is_code = are_vast(axis)
    codes = []
    while (code := outlying_code(np.where(is_code, np.nan, axis))) is not None:
        codes.append(code)
        is_code |= axis == code
    return is_code, codes


def screen_coordinate(
    axis: Floats, what: str, rows: pd.Index, read_options: ReadOptions
) -> Booleans:
    """The rows in which a coordinate is a code. A usual code is refused, unless it was named."""
    if read_options.keep_all_numbers:
        return np.zeros(len(axis), bool)
    is_code, codes = codes_in_coordinate(axis)
    for code in codes:
        if not _is_among(np.array([code]), read_options.codes)[0]:
            raise _refusal(what, code, rows[axis == code], read_options)
    return is_code
