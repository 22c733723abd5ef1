"""One column's cells as numbers, whether they are stored as numbers or as text."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Booleans, Floats
from ..errors import KrigingError, listing
from .censoring import (
    ABOVE,
    BELOW,
    MEASURED,
    NON_DETECTS,
    Censoring,
    split_limit_signs,
    substitute,
    substitution_for,
)
from .notation import Notation, have_two_readings, marks_in, read_numbers, stripped_text
from .provenance import provenance_of, row_labels
from .read_options import ReadOptions

_MOST_WORDS_TO_NAME = 5  # with more kinds of text in a column, `missing=` is no practical remedy
_ANSWERS = "yes", "no", "y", "n", "true", "false", "present", "absent"
_LONGEST_QUOTE = 80  # characters of an entry that a message shows


def is_numeric(cells: pd.Series) -> bool:
    """Whether a column is stored as numbers or booleans."""
    return cells.dtype.kind in "biuf"


def _notation_for(numerals: pd.Series, frame: pd.DataFrame, decimal: str | None) -> Notation:
    """The evidence on a column's decimal mark, from its file or else from the table's text."""
    notation = provenance_of(frame).notation
    if decimal is not None:
        return replace(notation, given=decimal)
    if notation != Notation() or not have_two_readings(numerals).any():
        return notation
    marks: set[str] = set()
    for _, cells in frame.items():
        if cells.dtype.kind in "OU" and cells.dtype.name != "geometry":
            marks |= marks_in(stripped_text(cells))
    return Notation(marks=frozenset(marks))


@dataclass(frozen=True, eq=False)
class ParsedColumn:
    """What the text of a column says, before anything is refused or altered.

    Attributes
    ----------
    cells
        The column as the table has it.
    text
        Its stripped text, which is empty for the words that `missing` names.
    values
        The measured numbers. Every other row has NaN, a censored one too.
    censoring
        The limits of entries such as <0.05.
    unreadable
        The entries that are no number, no limit and no mark for a missing value.
    ambiguous
        The entries, such as 1,234, that have two readings between which nothing decides.
    """

    cells: pd.Series
    text: pd.Series
    values: Floats
    censoring: Censoring
    unreadable: Booleans
    ambiguous: Booleans

    @classmethod
    def of(cls, cells: pd.Series, frame: pd.DataFrame, read_options: ReadOptions) -> "ParsedColumn":
        """Parses one column. The other columns of its `frame` may show the decimal mark."""
        text = stripped_text(cells).reset_index(drop=True)
        text = text.mask(text.str.lower().isin(read_options.words), "")
        numerals, sides = split_limit_signs(text)
        notation = _notation_for(numerals, frame, read_options.decimal)
        numbers, unreadable, ambiguous = read_numbers(numerals, notation)
        unreadable = unreadable | ((sides != MEASURED) & np.isnan(numbers) & ~ambiguous)
        sides[unreadable] = MEASURED
        measured = sides == MEASURED
        censoring = Censoring(np.where(measured, np.nan, numbers), sides)
        values = np.where(measured, numbers, np.nan)
        return cls(cells, text, values, censoring, unreadable, ambiguous)

    @property
    def censored(self) -> Booleans:
        """The rows that give a limit in place of a value."""
        return self.censoring.sides != MEASURED

    def example(self, rows: Booleans) -> str:
        """The text of the first of some rows."""
        return self.text[rows].iloc[0][:_LONGEST_QUOTE]

    def _listing(self, rows: Booleans) -> str:
        return listing(row_labels(self.cells)[rows])

    def require_one_reading(self) -> None:
        """Refuses the column if the decimal mark of some entry is in doubt."""
        if self.ambiguous.any():
            raise KrigingError(
                f"In the column {self.cells.name!r}, the mark in {self.example(self.ambiguous)} "
                f"could be for decimals or thousands, in rows {self._listing(self.ambiguous)}. "
                "Give decimal='.' or decimal=','."
            )

    def require_no_limits(self) -> None:
        """Refuses the column if some entry gives a limit."""
        if self.censored.any():
            raise KrigingError(
                f"The column {self.cells.name!r} has entries such as "
                f"{self.example(self.censored)!r}, which give a limit and no value, in rows "
                f"{self._listing(self.censored)}. Choose what stands for them: censored='half', "
                "'limit', 'zero' or 'omit'."
            )

    def refuse_as_text(self, rows: Booleans, role: str) -> None:
        """Refuses the column if there are any such `rows`, which should hold numbers."""
        if not rows.any():
            return
        entry = self.example(rows)
        if role == "value" and self.text[rows].str.lower().isin(_ANSWERS).all():
            remedy = "Write 1 for yes and 0 for no, or map the column as classes."
        elif role == "value" and entry.lower() in NON_DETECTS:
            remedy = (
                "Write each non-detect with its limit, such as '<0.05'. Leaving them out with "
                f"missing={entry!r} would make the map too high."
            )
        elif self.text[rows].nunique() > _MOST_WORDS_TO_NAME:
            remedy = "Use a column of bare numbers, with any unit in its name."
        else:
            remedy = f"Correct those entries, or give missing={entry!r} to leave such rows out."
        raise KrigingError(
            f"The column {self.cells.name!r} ({role}) must hold numbers, but has text such as "
            f"{entry!r}, in rows {self._listing(rows)}. {remedy}"
        )


@dataclass(frozen=True, eq=False)
class NumericColumn:
    """The numbers that stand for a column.

    Attributes
    ----------
    values
        A number for each row, or NaN. A censored row has its limit, or the substitute for that.
    censoring
        What was observed in the censored rows, or None if there are none or they have substitutes.
    notes
        What the censored rows were taken for.
    """

    values: Floats
    censoring: Censoring | None = None
    notes: tuple[str, ...] = ()


def _with_censored_rows(parsed: ParsedColumn, choice: str | None) -> NumericColumn:
    notes = []
    for side, word in (BELOW, "below"), (ABOVE, "above"):
        rows = parsed.censoring.sides == side
        if rows.any():
            description = f"somewhere {word} their limit"
            if choice is not None:
                _, description = substitution_for(side, choice)
            notes.append(
                f"Took the {np.count_nonzero(rows):,} entries such as {parsed.example(rows)!r} in "
                f"{parsed.cells.name!r} as {description}."
            )
    values = substitute(parsed.values, parsed.censoring, choice or "limit")
    return NumericColumn(values, None if choice else parsed.censoring, tuple(notes))


def numbers_in(
    cells: pd.Series,
    frame: pd.DataFrame,
    role: str,
    read_options: ReadOptions,
    takes_limits: bool = False,
) -> NumericColumn:
    """The numbers in a column of a table. `role` is what a message calls its purpose.

    Unless it `takes_limits`, an entry such as <0.05 needs a substitute.
    """
    if is_numeric(cells):
        return NumericColumn(cells.to_numpy(dtype=float, na_value=np.nan))
    parsed = ParsedColumn.of(cells, frame, read_options)
    parsed.require_one_reading()
    if read_options.censored is None and not takes_limits:
        parsed.require_no_limits()
    parsed.refuse_as_text(parsed.unreadable, role)
    if parsed.censored.any():
        return _with_censored_rows(parsed, read_options.censored)
    return NumericColumn(parsed.values)
