"""Numbers and categories from the columns of a table."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Floats
from ..errors import KrigingError, listing, suggestion

_CODES = (-99, -999, -9999, -99999, -999999, -32768, -999.9, -999.25, -9999.9, 9999, 99999, 999999)


def column(frame: pd.DataFrame, name: Hashable, role: str) -> pd.Series:
    if not isinstance(name, Hashable):
        raise KrigingError(f"{role} must be a column's name, not a {type(name).__name__}.")
    if name not in frame.columns:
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


def covariate(frame: pd.DataFrame, name: Hashable, categorical: bool | None = None) -> NDArray[Any]:
    """Floats or, for categories, objects with None where they are empty."""
    values = column(frame, name, "a covariate")
    if _holds_categories(values) if categorical is None else categorical:
        return values.to_numpy(dtype=object, na_value=None)
    result = numbers(frame, name, "a covariate")
    require_no_infinity(result, f"The covariate {name!r}", frame.index)
    return result


def require_no_infinity(values: Floats, what: str, index: pd.Index) -> None:
    if np.isinf(values).any():
        raise KrigingError(
            f"{what} is infinite in rows {listing(index[np.isinf(values)])}. "
            "Correct those entries, or make them NaN to leave the rows out."
        )


def require_no_codes(values: Floats, what: str, index: pd.Index) -> None:
    """Refuses a usual code for "missing" that lies far from all the other values."""
    for extreme in np.fmin.reduce(values), np.fmax.reduce(values):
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
                f"missing={float(extreme)!r} to leave those rows out, or missing=[] to keep them."
            )
