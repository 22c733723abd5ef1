"""Dates, as people write them, and as the days since 1970 that kernels see."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Floats
from ..errors import KrigingError

_DAY = pd.Timedelta(days=1)
_EPOCH = pd.Timestamp(0).as_unit("s")
_MILLISECONDS_IN_A_DAY = 86_400_000
_SHORTEST_ISO_DATE = len("2020-01")
_TWO_DIGIT_YEARS_END = 2050  # two digits stand for 1950 to 2049
_FAR_YEAR = 2500  # databases write a later year, such as 9999, for no date
_YEAR_LAST = r"^\d{1,2}([-/. ])\d{1,2}[-/. ]\d{2,4}\b"
_UNMISTAKABLE = r"\d{4}[/.]\d{1,2}[/.]\d|\d{1,2}\W*[a-z]{3,9}\W*\d\d|[a-z]{3,9}\W.*\d{4}"
_DIGITS_ONLY = r"(1[89]|20|21)([0-9]{2}){2,6}"


def _parsed(text: pd.Series, date_format: str, day_first: bool = False) -> pd.Series:
    dates = pd.to_datetime(text, format=date_format, dayfirst=day_first, errors="coerce", utc=True)
    return dates.dt.tz_localize(None)


def _in_one_order(text: pd.Series, day_first: bool) -> pd.Series:
    """Dates such as 31/01/2020, with NaT where one would need the other order."""
    dates = _parsed(text, "mixed", day_first)
    first_number = text.str.extract(r"(\d+)")[0].astype(float)
    first_part = dates.dt.day if day_first else dates.dt.month
    return dates.where(first_part == first_number)


def _with_year_last(text: pd.Series, separators: pd.Series, what: str) -> pd.Series:
    """Dates such as 31/01/2020 or 01/31/20, in the one order that suits them all."""
    has_three_pairs = text.str.match(r"[0-9]{2}-[0-9]{2}-[0-9]{2}\b").all()
    if has_three_pairs and _parsed(text.str[:8], "%y-%m-%d").notna().all():
        raise KrigingError(
            f"In {what}, {text.iloc[0]!r} could have the year first or last. Write the dates "
            "as in 2020-01-31."
        )
    day_first = _in_one_order(text, day_first=True)
    if (separators == ".").all():
        return day_first
    month_first = _in_one_order(text, day_first=False)
    differ = day_first != month_first
    if differ.any() and day_first.notna().all() and month_first.notna().all():
        raise KrigingError(
            f"In {what}, {text[differ].iloc[0]!r} could have the day or the month first. "
            "Write the dates as in 2020-01-31."
        )
    return month_first if month_first.count() > day_first.count() else day_first


def _from_text(text: pd.Series, what: str) -> pd.Series:
    """Dates in any usual spelling, with NaT for what is no date."""
    dates = _parsed(text, "ISO8601").where(text.str.len() >= _SHORTEST_ISO_DATE)
    spelt_out = dates.isna() & text.str.match(_UNMISTAKABLE, case=False)
    dates = dates.where(~spelt_out, _parsed(text[spelt_out], "mixed"))
    separators = text.str.extract(_YEAR_LAST)[0]
    year_last = separators.notna()
    if year_last.any():
        ordered = _with_year_last(text[year_last], separators[year_last], what)
        dates = dates.where(~year_last, ordered)
    too_late = (dates.dt.year >= _TWO_DIGIT_YEARS_END) & ~text.str.contains("[0-9]{4}")
    dates = dates.mask(too_late, dates - pd.DateOffset(years=100))
    return dates.where(dates.dt.year < _FAR_YEAR)


def _from_digits(text: pd.Series) -> pd.Series | None:
    """Dates such as 20200131 or 202001311430, or None unless all are like that."""
    if not (text.str.fullmatch(_DIGITS_ONLY).all() and text.str.len().nunique() == 1):
        return None
    dates = _parsed(text, "%Y%m%d%H%M%S"[: len(text.iloc[0]) - 2])
    return dates if dates.notna().all() else None


def parse_dates(entries: pd.Series, what: str) -> pd.Series | None:
    """Entries of any type as dates in UTC, with NaT for what is empty or no date.

    Numbers give None, unless they are written like 20200131. Dates that have two readings are
    refused, and `what` is what that message calls the entries.
    """
    if isinstance(entries.dtype, pd.PeriodDtype):
        return entries.dt.to_timestamp()
    if entries.dtype.kind == "M":
        return pd.to_datetime(entries, utc=True).dt.tz_localize(None)
    codes, distinct = pd.factorize(entries)
    text = pd.Series(distinct, dtype=object).map(str).astype(str).str.strip()
    if pd.to_numeric(text[text != ""], errors="coerce").notna().all():
        dates = _from_digits(text.str.removesuffix(".0"))
    else:
        dates = _from_text(text, what)
    if dates is None:
        return None
    return dates.reindex(codes).set_axis(entries.index)


def days_of(entries: pd.Series) -> Floats:
    """Dates as days since 1970, durations as days, and numbers as they are. All else is NaN."""
    if entries.dtype.kind == "M":
        entries = entries - _EPOCH
    if entries.dtype.kind == "m":
        entries = entries / _DAY
    return pd.to_numeric(entries, errors="coerce").to_numpy(float, na_value=np.nan)


def dates_of(days: Floats) -> NDArray[np.datetime64]:
    """Days since 1970 as dates, to the nearest millisecond."""
    milliseconds = np.rint(days * _MILLISECONDS_IN_A_DAY)
    return milliseconds.astype("datetime64[ms]").astype("datetime64[us]")


def require_same_kind(are_dates: bool, samples_have_dates: bool, what: str) -> None:
    """Refuses times that are dates if the samples' are numbers, and the reverse."""
    if are_dates == samples_have_dates:
        return
    given = "dates" if are_dates else "numbers"
    wanted = "dates" if samples_have_dates else "numbers"
    raise KrigingError(f"The samples' times are {wanted}, and {what} are {given}. Give {wanted}.")
