"""Numbers such as -9999 that stand for no data in a raster, though no tag says so.

They are judged against the whole raster, so that no window or chunk changes the verdict. The
whole is read only once a window shows a number that may be such a code.
"""

import numpy as np

from ...arrays import Floats
from ...core.once import lock_of
from ...tables.missing_codes import are_vast, outlying_code
from .bands import Band, Reader

_CELLS_AT_ONCE = 1 << 22  # 32 MB of floats
_MOST_CODES = 4  # at each end of the values; real files have one or two
_STAND_INS = 10_000  # for all the other values, of which only the range and the count matter

# `suspect` takes no number for a code if another value lies within this share of it.
_NEAR = 0.2
_GAP_IN_SPACINGS = 10  # of evenly spread values, which `suspect` asks of a negative code too
_LEAST_INTEGER = -(2**31)  # the codes below it are judged by `vast`

LARGEST_PLAIN_NUMBER = 9999  # people do choose 999 and 9999, as for the class "other"


def _could_be_code(number: float) -> bool:
    """Whether a number would be taken for a code if all the other values were 0."""
    values = np.array([number, 0, 0, 0])
    return bool(are_vast(values)[0]) or outlying_code(values) is not None


def _shows_candidate(numbers: Floats) -> bool:
    """Whether the least or the greatest number may be a code, and so may all that are near it."""
    for extreme in np.fmin, np.fmax:
        end = float(extreme.reduce(numbers, axis=None, initial=np.nan))
        if _could_be_code(end):
            near = numbers[np.abs(numbers - end) <= _NEAR * abs(end)]
            closest = near.max() if extreme is np.fmin else near.min()
            if _could_be_code(float(closest)):
                return True
    return False


def _search(band: Band, read: Reader) -> tuple[float, ...]:
    """Reads the whole band, and returns its codes."""
    candidates: set[float] = set()
    low = np.nan
    high = np.nan
    count = 0
    rows, columns = band.grid.shape
    for down, across in band.grid.windows(_CELLS_AT_ONCE):
        numbers = read((slice(*down.indices(rows)[:2]), slice(*across.indices(columns)[:2])))
        numbers = numbers[np.isfinite(numbers)]
        for extreme in np.min, np.max:
            for _ in range(_MOST_CODES):
                if len(numbers) == 0:
                    break
                end = float(extreme(numbers))
                if not _could_be_code(end):
                    break
                candidates.add(end)
                numbers = numbers[numbers != end]
        low = np.fmin.reduce(numbers, initial=low)
        high = np.fmax.reduce(numbers, initial=high)
        count += len(numbers)
    return _codes_among(candidates, float(low), float(high), count)


def _codes_among(candidates: set[float], low: float, high: float, count: int) -> tuple[float, ...]:
    """Those candidates that are codes, given the range and the count of all other values."""
    if count == 0:  # an empty tile of a mosaic
        return tuple(number for number in candidates if not 0 < number <= LARGEST_PLAIN_NUMBER)
    # A raster's values lie much closer together than a survey's, so a smaller gap is telling:
    # -9999 is no height in a terrain that runs from -5 to 6,000.
    least_gap = _GAP_IN_SPACINGS * (high - low) / count
    codes = [
        number
        for number in candidates
        if _LEAST_INTEGER <= number < 0 and low - number > max(-_NEAR * number, least_gap)
    ]
    summary = np.r_[list(candidates), np.linspace(low, high, min(max(count, 3), _STAND_INS))]
    codes += summary[are_vast(summary)].tolist()
    while (code := outlying_code(summary[~np.isin(summary, codes)])) is not None:
        codes.append(code)
    return tuple(sorted(candidates.intersection(codes)))


def untagged_codes(band: Band, read: Reader, numbers: Floats) -> tuple[float, ...]:
    """The band's codes for no data, or none if the window with these `numbers` can hold none."""
    if band.codes is None and _shows_candidate(numbers):
        with lock_of(band):
            if band.codes is None:
                band.codes = _search(band, read)
    return band.codes or ()
