"""A table's column of dates or times."""

import re

import pandas as pd

from ..arrays import Floats
from ..errors import KrigingError, listing
from ..geography.dates import dates_of, days_of, parse_dates
from .columns import without_arrow_type
from .notation import NO_NUMBER
from .provenance import row_labels

_DATE_NAME = re.compile("dat(e|um)", re.IGNORECASE)
_SERIAL_OF_1970 = 25_569  # a spreadsheet counts days from 30 December 1899
_USUAL_SERIALS = 25_000, 60_000  # from 1968 to 2064


def _from_serial_numbers(cells: pd.Series) -> pd.Series | None:
    """A spreadsheet's counts of days as dates, if the column is named as dates and holds such."""
    if not _DATE_NAME.search(str(cells.name)):
        return None
    serials = pd.Series(days_of(cells), cells.index)
    if serials.count() == 0 or not serials.dropna().between(*_USUAL_SERIALS).all():
        return None
    dates = dates_of(serials.to_numpy() - _SERIAL_OF_1970)
    return pd.Series(dates, cells.index).dt.round("s")


def as_dates(cells: pd.Series, what: str) -> pd.Series | None:
    """A column as dates in UTC, with NaT for what is empty or no date.

    Numbers give None, unless they are written like 20200131, or are a spreadsheet's counts of days
    in a column that is named as dates. `what` is what a message calls the column.
    """
    cells = without_arrow_type(cells)
    dates = parse_dates(cells, what)
    if dates is None:
        return _from_serial_numbers(cells)
    return dates


def as_times(cells: pd.Series, what: str) -> tuple[Floats, bool]:
    """A column's numbers as they are, or its dates as days; and whether they were dates."""
    if cells.dtype.kind == "m":
        return days_of(cells), False
    dates = as_dates(cells, what)
    if dates is None:
        return days_of(cells), False
    unread = cells[dates.isna() & cells.notna()]
    wrong = unread[~unread.astype(str).str.strip().str.lower().isin(NO_NUMBER)]
    if len(wrong):
        raise KrigingError(
            f"In {what}, {wrong.iloc[0]!r} is no date, in rows {listing(row_labels(wrong))}. Use "
            "numbers, or write dates as in 2020-01-31 or 2020-01-31 14:30."
        )
    return days_of(dates), True
