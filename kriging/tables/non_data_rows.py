"""The rows below a header that are no data: units, remarks, totals, and the header again."""

import re

import numpy as np
import pandas as pd

from ..arrays import Booleans, Floats, Integers
from ..errors import KrigingError
from .notation import NO_NUMBER, Notation, read_numbers

FEWEST_NUMBERS = 2  # in a row that could be a sample or a target
_NUMBER = re.compile(
    r"(?:[<>≤≥NSEW]|ND<)?\s*[-+−]?[.,]?[0-9]|(?:SRID=\d+;)?(?:MULTI)?PO[A-Z]+\s*Z?\s*\("
)
_SUMMARY = re.compile(
    r"(?i)(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|means?|average|avg|median|min(?:imum)?"
    r"|max(?:imum)?|count|st(?:andard|d)?\.? ?dev(?:iation)?|std|sd)\W*"
)
# Labels of a summary that also name places and people, such as SD for South Dakota.
_STATISTICS_LIKE_NAMES = {"sd": "std", "std": "std", "min": "min", "max": "max", "sum": "sum"}
_LABELLED_AGREEMENT = 0.1  # of a column's deviation; its two formulas differ by this at six rows
_LARGEST_SUMMED = 1e100  # the square of a larger number could overflow in a sum

# The following are judgements.
_UNIT_ROWS = 2  # below the header
_FOOT_ROWS = 8  # that may be summaries
_MOST_SUMMED_ROWS = 20_000  # nobody types totals below more
_UNLABELLED_AGREEMENT = 0.004  # of a column's deviation: room for rounding, and little for chance
_FEWEST_AGREEING = 3  # entries of a summary that has no known label
_FEWEST_HEADER_WORDS = 3  # in a row that starts another table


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
    numbers = [read_numbers(text, Notation()).values for text in columns]
    table = np.array(numbers).reshape(-1, len(rows)).T
    table[~(np.abs(table) < _LARGEST_SUMMED)] = np.nan
    return table


def _is_labelled_summary(cells: pd.DataFrame, label: str, row: int, above: Integers) -> bool:
    """Whether a row at the foot is a summary by its label.

    If the label could be a sample's name, the row must also lack numbers that the rows above have,
    or hold the statistic that it names.
    """
    if not _SUMMARY.fullmatch(label):
        return False
    statistic = _STATISTICS_LIKE_NAMES.get(label.lower())
    if statistic is None:
        return True
    unlabelled = cells.loc[:, [not is_word(cell) for cell in cells.iloc[row]]]
    table = pd.DataFrame(_numbers_in(unlabelled, np.r_[above, row]))
    data = table.iloc[:-1]
    last = table.iloc[-1]
    if (last.isna() & data.notna().all()).any():
        return True
    agreeing = (data.agg(statistic) - last).abs() <= _LABELLED_AGREEMENT * data.std()
    return bool(2 * agreeing.sum() > last.count())


def _are_statistics(above: Floats, below: Floats) -> bool:
    """Whether in each row below, all entries but one are the same statistic of the rows above.

    One row must be a mean, a sum or a deviation, as a sample could hold the extremes.
    """
    known = np.isfinite(above)
    counts = np.maximum(known.sum(axis=0), 2)
    totals = np.sum(above, axis=0, where=known)
    means = totals / counts
    squares = np.sum((above - means) ** 2, axis=0, where=known)
    deviations = np.sqrt(squares / (counts - 1))
    needed = np.maximum(np.isfinite(below).sum(axis=1) - 1, _FEWEST_AGREEING)

    def rows_that_match(statistics: Floats) -> Booleans:
        agreeing = np.abs(statistics[:, None] - below) < _UNLABELLED_AGREEMENT * deviations
        return (agreeing.sum(axis=2) >= needed).any(axis=0)

    are_moments = rows_that_match(np.array([means, totals, deviations, np.sqrt(squares / counts)]))
    if not are_moments.any():
        return False
    are_quantiles = rows_that_match(pd.DataFrame(above).quantile([0, 0.5, 1]).to_numpy())
    return bool((are_moments | are_quantiles).all())


def _unlabelled_summaries(cells: pd.DataFrame, rows: Integers) -> Integers:
    """The last rows that are means, sums or the like of all before them, in whatever language."""
    if not _FOOT_ROWS < len(rows) < _MOST_SUMMED_ROWS:
        return rows[:0]
    table = _numbers_in(cells, rows)
    for count in range(min(_FOOT_ROWS, len(rows) - _FOOT_ROWS), 0, -1):
        if _are_statistics(table[:-count], table[-count:]):
            return rows[-count:]
    return rows[:0]


def _repeated_headers(cells: pd.DataFrame, rows: Integers, header: int) -> Integers:
    names = cells.iloc[header]
    first_named = int(np.argmax(names != ""))
    alike = rows[(cells[first_named] == names[first_named]).to_numpy(bool)[rows]]
    return alike[(cells.iloc[alike] == names).all(axis=1).to_numpy(bool)]


def _commented_out(cells: pd.DataFrame, rows: Integers) -> Integers:
    """The rows that start with #, unless most do, as ids may; or it is a mark such as #N/A."""
    marked = rows[cells[0].str.startswith("#").to_numpy(bool)[rows]]
    if 2 * len(marked) >= len(rows):
        return rows[:0]
    return marked[~cells[0].iloc[marked].str.lower().isin(NO_NUMBER).to_numpy(bool)]


def non_data_rows(cells: pd.DataFrame, filled: Booleans, header: int, first: int) -> Booleans:
    """Which rows below the header hold units, remarks or totals. A second table is refused.

    Parameters
    ----------
    cells
        The text of a sheet, with numbered columns.
    filled
        Whether each cell has any text.
    header
        The header's row, or -1 if there is none.
    first
        The number that a message gives the first row.
    """
    counts = filled.sum(axis=1)
    skipped = np.zeros(len(cells), bool)
    rows = header + 1 + np.flatnonzero(counts[header + 1 :])
    if len(rows) == 0 or counts[rows].max() < 2:
        return skipped
    if header >= 0:
        skipped[_repeated_headers(cells, rows, header)] = True
    skipped[_commented_out(cells, rows)] = True

    foot = rows[-_FOOT_ROWS:]
    suspects = np.union1d(rows[counts[rows] == 1], np.r_[rows[:_UNIT_ROWS], foot])
    suspects = suspects[~skipped[suspects]]
    like_headers = []
    for number, row in zip(suspects, cells.iloc[suspects].to_numpy(), strict=True):
        entries = [cell for cell in row if cell]
        words = sum(map(is_word, entries))
        if words and not any(map(is_number, entries)):
            skipped[number] = True
            if words >= _FEWEST_HEADER_WORDS:
                like_headers.append(number)
        elif number >= foot[0]:
            above = rows[(rows < number) & ~skipped[rows]]
            skipped[number] = _is_labelled_summary(cells, entries[0], number, above)

    data = rows[~skipped[rows]]
    for number in like_headers:
        if len(data) and data[0] < number < data[-1]:
            raise KrigingError(
                f"row {first + number} starts a second table, with another header. Put the samples "
                "in one table"
            )
    skipped[_unlabelled_summaries(cells, data)] = True
    return skipped
