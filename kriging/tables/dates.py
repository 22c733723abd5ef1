"""Dates, as people write them, and as the days since 1970 that kernels see."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..errors import KrigingError, listing
from .columns import without_arrow_type
from .notation import NO_NUMBER
from .provenance import row_labels

_DAY, _EPOCH = pd.Timedelta(days=1), pd.Timestamp(0)
_YEAR_LAST = r"\d{1,2}([-/. ])\d{1,2}[-/. ]\d{2,4}\b"
_UNMISTAKABLE = r"\d{4}[/.]\d{1,2}[/.]\d|\d{1,2}\W*[a-z]{3,9}\W*\d\d|[a-z]{3,9}\W.*\d{4}"


def _parsed(text: pd.Series, layout: str, day_first: bool = False) -> pd.Series:
    dates = pd.to_datetime(text, format=layout, dayfirst=day_first, errors="coerce", utc=True)
    return dates.dt.tz_localize(None)


def _strictly(text: pd.Series, day_first: bool) -> pd.Series:
    """Dates such as 31/01/2020, with NaT where one would need the other order."""
    dates = _parsed(text, "mixed", day_first)
    first = text.str.extract(r"(\d+)")[0].astype(float)
    return dates.where((dates.dt.day if day_first else dates.dt.month) == first)


def _from_text(text: pd.Series, what: str) -> pd.Series:
    """NaT for what is no date."""
    dates = _parsed(text, "ISO8601").where(text.str.len() >= 7)
    separators = text.str.extract(f"^{_YEAR_LAST}")[0]
    spelt = dates.isna() & text.str.match(_UNMISTAKABLE, case=False)
    dates = dates.where(~spelt, _parsed(text[spelt], "mixed", False))
    if len(numeric := text[separators.notna()]) == 0:
        return dates
    if (
        numeric.str.match(r"[0-9]{2}-[0-9]{2}-[0-9]{2}\b").all()
        and _parsed(numeric.str[:8], "%y-%m-%d").notna().all()
    ):
        raise KrigingError(
            f"In {what}, {numeric.iloc[0]!r} could have the year first or last. Write the dates "
            "as in 2020-01-31."
        )
    european, american = _strictly(numeric, True), _strictly(numeric, False)
    dotted = (separators.dropna() == ".").all()
    if not dotted and (differ := european != american).any():
        if european.notna().all() and american.notna().all():
            raise KrigingError(
                f"In {what}, {numeric[differ].iloc[0]!r} could have the day or the month first. "
                "Write the dates as in 2020-01-31."
            )
        european = american if american.count() > european.count() else european
    return dates.where(separators.isna(), european)


def _from_numbers(text: pd.Series, name: str) -> pd.Series | None:
    if (
        len(text)
        and text.str.fullmatch(r"(1[89]|20|21)([0-9]{2}){2,6}").all()
        and text.str.len().nunique() == 1
    ):
        dates = _parsed(text, "%Y%m%d%H%M%S"[: len(text[0]) - 2])
        return dates if dates.notna().all() else None
    days = pd.to_numeric(text, errors="coerce")
    if len(text) and re.search("dat(e|um)", name.lower()) and days.between(25_000, 60_000).all():
        return pd.Timestamp("1899-12-30") + pd.to_timedelta(days, "D").dt.round("s")  # Excel's
    return None


def as_dates(values: pd.Series, what: str) -> pd.Series | None:
    """In UTC, with NaT for what is empty or no date. None for numbers, but for such as
    20200131 and, in a column named as dates, a spreadsheet's counts of days.
    """
    values = without_arrow_type(values)
    if isinstance(values.dtype, pd.PeriodDtype):
        return values.dt.to_timestamp()
    if values.dtype.kind == "M":
        return pd.to_datetime(values, utc=True).dt.tz_localize(None)
    numbers, distinct = pd.factorize(values)
    text = pd.Series(distinct, dtype=object).map(str).astype(str).str.strip()
    if pd.to_numeric(text[text != ""], errors="coerce").notna().all():
        if (dates := _from_numbers(text.str.removesuffix(".0"), str(values.name))) is None:
            return None
    else:
        dates = _from_text(text, what)
        # Two digits stand for 1950 to 2049, and a far year for "none".
        early = (dates.dt.year >= 2050) & ~text.str.contains("[0-9]{4}")
        dates = dates.mask(early, dates - pd.DateOffset(years=100)).where(dates.dt.year < 2500)
    return dates.reindex(numbers).set_axis(values.index)


def as_times(values: pd.Series, what: str) -> tuple[Floats, bool]:
    """Numbers as they are, or dates as days; and whether they were dates."""
    if values.dtype.kind == "m":
        return (values / _DAY).to_numpy(float, na_value=np.nan), False
    if (dates := as_dates(values, what)) is None:
        return pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan), False
    gaps = values[dates.isna() & values.notna()]
    if len(wrong := gaps[~gaps.astype(str).str.strip().str.lower().isin(NO_NUMBER)]):
        raise KrigingError(
            f"In {what}, {wrong.iloc[0]!r} is no date, in rows {listing(row_labels(wrong))}. Use "
            "numbers, or write dates as in 2020-01-31 or 2020-01-31 14:30."
        )
    return ((dates - _EPOCH.as_unit("s")) / _DAY).to_numpy(float, na_value=np.nan), True


def require_same_kind(dated: bool, wanted: bool, what: str) -> None:
    if dated != wanted:
        kinds = "numbers", "dates"
        raise KrigingError(
            f"The samples' times are {kinds[wanted]}, and {what} are {kinds[dated]}. Give "
            f"{kinds[wanted]}."
        )


def dates_of(days: Floats) -> Any:
    return np.rint(days * 86_400_000).astype("datetime64[ms]").astype("datetime64[us]")
