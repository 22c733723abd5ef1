"""The rows below a header that are no data: units, remarks, totals, and the header again."""

import re

import numpy as np
import pandas as pd

from ..arrays import Booleans, Floats, Integers
from ..errors import KrigingError
from .notation import NO_NUMBER, Notation, read_numbers

FEWEST_NUMBERS = 2  # in a row that could be a sample or a target
_FOOT_ROWS = 8
_MOST_SUMMED = 20_000  # rows; nobody types totals below more
_NUMBER = re.compile(
    r"(?:[<>≤≥NSEW]|ND<)?\s*[-+−]?[.,]?[0-9]|(?:SRID=\d+;)?(?:MULTI)?PO[A-Z]+\s*Z?\s*\("
)
_SUMMARY = re.compile(
    r"(?i)(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|means?|average|avg|median|min(?:imum)?"
    r"|max(?:imum)?|count|st(?:andard|d)?\.? ?dev(?:iation)?|std|sd)\W*"
)
# Labels of a summary that also name places and people, such as SD for South Dakota.
_ALSO_NAMES = {"sd": "std", "std": "std", "min": "min", "max": "max", "sum": "sum"}
_AGREEMENT = 0.1  # of a column's deviation; the two formulas for it differ by this at six rows


def is_number(cell: str) -> bool:
    """Whether a cell starts as a number, an angle, a detection limit or a geometry does."""
    return _NUMBER.match(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a cell is text other than a number or a mark for a missing one."""
    return cell.lower() not in NO_NUMBER and not is_number(cell)


def with_numbers(cells: pd.DataFrame, rows: Integers) -> Integers:
    """Those of the rows that have enough numbers to be a sample or a target."""
    counts = [sum(map(is_number, row)) for row in cells.iloc[rows].to_numpy()]
    return rows[np.array(counts, int) >= FEWEST_NUMBERS]


def _numbers_in(cells: pd.DataFrame, rows: Integers) -> Floats:
    """The numeric columns of some rows, with NaN for other entries."""
    columns = [text.iloc[rows] for _, text in cells.items() if not is_word(text.iloc[rows[0]])]
    numbers = [read_numbers(text, Notation())[0] for text in columns]
    table = np.array(numbers).reshape(-1, len(rows)).T
    table[~(np.abs(table) < 1e100)] = np.nan
    return table


def _is_summary(cells: pd.DataFrame, label: str, row: int, above: Integers) -> bool:
    """Whether a row at the foot is a summary by its label. If that could be a sample's name, the
    row must also lack numbers that the others have, or hold the statistic that it names.
    """
    if not _SUMMARY.fullmatch(label):
        return False
    if (statistic := _ALSO_NAMES.get(label.lower())) is None:
        return True
    unlabelled = cells.loc[:, [not is_word(cell) for cell in cells.iloc[row]]]
    table = pd.DataFrame(_numbers_in(unlabelled, np.r_[above, row]))
    data, last = table.iloc[:-1], table.iloc[-1]
    if (last.isna() & data.notna().all()).any():
        return True
    agreeing = (data.agg(statistic) - last).abs() <= _AGREEMENT * data.std()
    return bool(2 * agreeing.sum() > last.count())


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
    table = _numbers_in(cells, rows)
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
        wordy = not any(map(is_number, row)) and any(map(is_word, row))
        asides[number] = wordy
        if wordy and sum(map(is_word, row)) > 2:
            titles.append(number)
        if not wordy and number >= foot[0]:
            above = rows[(rows < number) & ~asides[rows]]
            asides[number] = _is_summary(cells, row[0], number, above)
    rows = rows[~asides[rows]]
    if inner := [own for own in titles if len(rows) and rows[0] < own < rows[-1]]:
        raise KrigingError(
            f"row {first + inner[0]} starts a second table, with another header. Put the samples "
            "in one table"
        )
    asides[_statistics(cells, rows)] = True
    return asides
