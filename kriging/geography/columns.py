"""Numbers and categories from the columns of a table."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Floats, as_floats
from ..errors import KrigingError, listing, suggestion

AMBIGUOUS = "kriging_ambiguous"  # in a table's attrs: an entry of each column that is in doubt

_CODES = (-99, -999, -9999, -99999, -999999, -32768, -999.9, -999.25, -9999.9, 9999, 99999, 999999)


def column(frame: pd.DataFrame, name: Hashable, role: str) -> pd.Series:
    if not isinstance(name, Hashable):
        raise KrigingError(f"{role} must be a column's name, not a {type(name).__name__}.")
    if name not in frame.columns:
        alike = [other for other in frame.columns if str(other).lower() == str(name).lower()]
        if len(alike) == 1:
            return frame[alike[0]]
        raise KrigingError(
            f"There is no column {name!r} for {role}; the columns are "
            f"{listing(frame.columns, 30)}.{suggestion(name, frame.columns)}"
        )
    values = frame[name]
    if values.ndim > 1:
        raise KrigingError(f"Several columns are named {name!r}. Rename all but one.")
    return values


def numbers(frame: pd.DataFrame, name: Hashable, role: str) -> Floats:
    """A column as floats, with NaN where it is empty."""
    values = column(frame, name, role)
    if entry := frame.attrs.get(AMBIGUOUS, {}).get(values.name):
        raise KrigingError(
            f"In the column {name!r}, the point in {entry} could mark decimals or thousands, as "
            "the file is separated by semicolons. Save it with commas between the fields, and "
            "with no thousands separators."
        )
    if values.dtype.kind in "biuf":
        return values.to_numpy(dtype=float, na_value=np.nan)
    text = values.astype(object).map(str).str.strip().where(values.notna(), "")
    parsed = pd.to_numeric(text, errors="coerce")
    wrong = parsed.isna() & (text != "")
    if wrong.any():
        raise KrigingError(
            f"The column {name!r} ({role}) must hold numbers, but has text such as "
            f"{text[wrong].iloc[0]!r}, in rows {listing(values.index[wrong.to_numpy()])}. "
            "Use a numeric column, or replace or empty those entries."
        )
    return parsed.to_numpy(dtype=float, na_value=np.nan)


def _holds_categories(values: pd.Series) -> bool:
    """Text is labels, also as a few whole codes, unless it is mostly measurements."""
    if isinstance(values.dtype, pd.CategoricalDtype) or values.dtype.kind != "O":
        return isinstance(values.dtype, pd.CategoricalDtype)
    entries = values.dropna()
    parsed = pd.to_numeric(entries, errors="coerce").dropna()
    codes = entries.map(type).eq(str).all() and (parsed % 1 == 0).all() and parsed.nunique() <= 20
    return bool(codes or 2 * len(parsed) <= len(entries))


def covariate(
    frame: pd.DataFrame, name: Hashable, missing: Any, categorical: bool | None = None
) -> NDArray[Any]:
    """Floats or, for categories, objects with None where they are empty."""
    values = column(frame, name, "a covariate")
    if _holds_categories(values) if categorical is None else categorical:
        return values.to_numpy(dtype=object, na_value=None)
    return screened(numbers(frame, name, "a covariate"), repr(name), frame.index, missing)


def screened(values: Floats, what: str, index: pd.Index, missing: Any) -> Floats:
    """With NaN for the codes in `missing`. Refuses infinities, and codes that were not named."""
    if np.isinf(values).any():
        raise KrigingError(
            f"{what} is infinite in rows {listing(index[np.isinf(values)])}. "
            "Correct those entries, or make them NaN to leave the rows out."
        )
    if missing is None:
        _require_no_codes(values, what, index)
        return values
    codes = as_floats(missing, "missing").reshape(-1, 1)
    return np.where(np.isclose(values, codes, rtol=1e-7, atol=0).any(axis=0), np.nan, values)


def _require_no_codes(values: Floats, what: str, index: pd.Index) -> None:
    """Refuses a usual code for "missing" that lies far from all the other values."""
    for extreme in np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan):
        if extreme not in _CODES and not 1e30 <= abs(extreme) < 1e39:
            continue
        rest = values[(values != extreme) & ~np.isnan(values)]
        if len(rest) < 3:
            continue
        gap = np.abs(rest - extreme).min()
        if gap > 2 * np.ptp(rest) or (gap >= -extreme > 0 and gap > 10 * np.ptp(rest) / len(rest)):
            raise KrigingError(
                f"{what} is {extreme:g} in rows {listing(index[values == extreme])}, far from all "
                f"its other values: that looks like a code for a missing value. Give "
                f"missing={float(extreme)!r} when fitting to leave those rows out, or "
                "missing=[] to keep them."
            )
