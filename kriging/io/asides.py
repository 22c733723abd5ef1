"""The rows below a header that are no data: units, remarks, totals, and the header again."""

import re

import numpy as np
import pandas as pd

from ..arrays import Booleans, Floats, Integers
from ..errors import KrigingError
from ..geography.notation import NO_NUMBER, Notation, read_numbers

_FOOT_ROWS = 8
_MOST_SUMMED = 100_000  # rows; nobody types totals below more
_NUMBER = re.compile(
    r"(?:[<>≤≥NSEW]|ND<)?\s*[-+−]?[.,]?[0-9]|(?:SRID=\d+;)?(?:MULTI)?PO[A-Z]+\s*Z?\s*\("
)
_SUMMARY = re.compile(
    r"(?i)(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|means?|average|avg|median|min(?:imum)?"
    r"|max(?:imum)?|count|st(?:andard|d)?\.? ?dev(?:iation)?|std|sd)\W*"
)


def is_word(cell: str) -> bool:
    return cell.lower() not in NO_NUMBER and not _NUMBER.match(cell)


def _is_statistic(above: Floats, row: Floats, extremes: bool) -> bool:
    """Whether three or more entries, and all but one, are one statistic of the rows above."""
    used = np.isfinite(row) & (np.isfinite(above).sum(axis=0) > 1)
    above, row = above[:, used], row[used]
    mean, deviation = np.nanmean(above, axis=0), np.nanstd(above, axis=0, ddof=1)
    statistics = [mean, np.nansum(above, axis=0), deviation, np.nanstd(above, axis=0)]
    if extremes:
        statistics += [own(above, axis=0) for own in (np.nanmin, np.nanmax, np.nanmedian)]
    matches = max(np.sum(np.abs(own - row) < 0.004 * deviation) for own in statistics)
    return bool(matches >= max(3, len(row) - 1))


def _statistics(cells: pd.DataFrame, rows: Integers) -> Integers:
    """The last rows that are means, sums or the like of all before them, in whatever language."""
    if not _FOOT_ROWS < len(rows) < _MOST_SUMMED:
        return rows[:0]
    columns = [own.iloc[rows] for _, own in cells.items() if not is_word(own.iloc[rows[0]])]
    table = np.array([read_numbers(own, Notation())[0] for own in columns]).reshape(-1, len(rows)).T
    table[~(np.abs(table) < 1e100)] = np.nan
    for count in range(min(_FOOT_ROWS, len(rows) - _FOOT_ROWS), 0, -1):
        above, below = table[:-count], table[-count:]
        if all(_is_statistic(above, own, True) for own in below) and any(
            _is_statistic(above, own, False) for own in below
        ):
            return rows[-count:]
    return rows[:0]


def asides_in(cells: pd.DataFrame, filled: Booleans, header: int, first: int) -> Booleans:
    """`first` is the number that a message gives the first row."""
    counts, asides = filled.sum(axis=1), np.zeros(len(cells), bool)
    rows = header + 1 + np.flatnonzero(counts[header + 1 :])
    if len(rows) == 0 or counts[rows].max() < 2:
        return asides
    if header >= 0:
        start = int(np.argmax(filled[header]))
        alike = rows[(cells[start] == cells.iloc[header, start]).to_numpy(bool)[rows]]
        asides[alike] = (cells.iloc[alike] == cells.iloc[header]).all(axis=1)
    marked = rows[cells[0].str.startswith("#").to_numpy(bool)[rows]]
    if 2 * len(marked) < len(rows):
        asides[marked] |= ~cells[0].iloc[marked].str.lower().isin(NO_NUMBER).to_numpy(bool)

    foot = rows[-_FOOT_ROWS:]
    looked = np.union1d(rows[counts[rows] == 1], np.r_[rows[:2], foot])
    looked = looked[~asides[looked]]
    titles = []
    for number, whole in zip(looked, cells.iloc[looked].to_numpy(), strict=True):
        row = [cell for cell in whole if cell]
        wordy = not any(map(_NUMBER.match, row)) and any(map(is_word, row))
        asides[number] = wordy or bool(number >= foot[0] and _SUMMARY.fullmatch(row[0]))
        titles += [number] * (wordy and sum(map(is_word, row)) > 2)
    rows = rows[~asides[rows]]
    if inner := [own for own in titles if len(rows) and rows[0] < own < rows[-1]]:
        raise KrigingError(
            f"row {first + inner[0]} starts a second table, with another header. Put the samples "
            "in one table"
        )
    asides[_statistics(cells, rows)] = True
    return asides
