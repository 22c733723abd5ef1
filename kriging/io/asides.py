"""The rows below a header that are no data: units, remarks, totals, and the header again."""

import re

import numpy as np
import pandas as pd

from ..arrays import Booleans, Floats, Integers
from ..errors import KrigingError
from ..geography.notation import NO_NUMBER, Notation, read_numbers

_FOOT_ROWS = 8
_MOST_SUMMED = 20_000  # rows; nobody types totals below more
_NUMBER = re.compile(
    r"(?:[<>≤≥NSEW]|ND<)?\s*[-+−]?[.,]?[0-9]|(?:SRID=\d+;)?(?:MULTI)?PO[A-Z]+\s*Z?\s*\("
)
_SUMMARY = re.compile(
    r"(?i)(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|means?|average|avg|median|min(?:imum)?"
    r"|max(?:imum)?|count|st(?:andard|d)?\.? ?dev(?:iation)?|std|sd)\W*"
)


def is_word(cell: str) -> bool:
    return cell.lower() not in NO_NUMBER and not _NUMBER.match(cell)


def _are_statistics(above: Floats, below: Floats) -> bool:
    """Whether in each row below, three or more entries, and all but one, are one statistic of the
    rows above. One must be a mean, a sum or a deviation, as a sample could hold the extremes.
    """
    known = np.isfinite(above)
    counts, totals = np.maximum(known.sum(axis=0), 2), np.sum(above, axis=0, where=known)
    squares = np.sum((above - totals / counts) ** 2, axis=0, where=known)
    deviation, needed = (
        np.sqrt(squares / (counts - 1)),
        np.maximum(np.isfinite(below).sum(axis=1) - 1, 3),
    )

    def matched(*statistics: Floats) -> Booleans:
        near = np.abs(np.array(statistics)[:, None] - below) < 0.004 * deviation
        return (near.sum(axis=2) >= needed).any(axis=0)

    found = matched(totals / counts, totals, deviation, np.sqrt(squares / counts))
    return bool(
        found.any()
        and (found | matched(*pd.DataFrame(above).quantile([0, 0.5, 1]).to_numpy())).all()
    )


def _statistics(cells: pd.DataFrame, rows: Integers) -> Integers:
    """The last rows that are means, sums or the like of all before them, in whatever language."""
    if not _FOOT_ROWS < len(rows) < _MOST_SUMMED:
        return rows[:0]
    columns = [own.iloc[rows] for _, own in cells.items() if not is_word(own.iloc[rows[0]])]
    table = np.array([read_numbers(own, Notation())[0] for own in columns]).reshape(-1, len(rows)).T
    table[~(np.abs(table) < 1e100)] = np.nan
    for count in range(min(_FOOT_ROWS, len(rows) - _FOOT_ROWS), 0, -1):
        if _are_statistics(table[:-count], table[-count:]):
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
