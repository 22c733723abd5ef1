"""Finds the table among the cells of a sheet, below any title and above any totals."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..arrays import Booleans, Floats, Integers
from ..errors import KrigingError, listing
from .coordinate_names import pairs_among
from .headers import FirstRows
from .non_data_rows import is_number, is_word, non_data_rows, with_numbers
from .notation import Notation, marks_in, read_numbers
from .provenance import KEY, Provenance
from .read_options import ReadOptions

_LARGEST_EXACT = 1e15  # double precision keeps every digit of a smaller whole number
# The following are judgements.
_FIRST_ROWS = 100  # in which the header is sought, and which show what kind a column is
_SAME_HEIGHT = 0.9  # a block of columns with a smaller share of the rows is another table


@dataclass(frozen=True, eq=False)
class Sheet:
    """The cells of a worksheet or of a text file.

    Attributes
    ----------
    cells
        Their text, which is empty where there is none. The columns are numbered from 0.
    first
        The number that a message gives the first row.
    separator
        What parts the fields of a text file.
    lengths
        The number of fields in each line of a text file.
    header
        The header's position among the rows that are not blank, if that is known.
    aliases
        The column that each short name, in lower case, stands for.
    """

    cells: pd.DataFrame
    first: int = 1
    separator: str = ""
    lengths: Integers | None = None
    header: int | None = None
    aliases: Mapping[str, Hashable] = field(default_factory=dict)


def _require_aligned(sheet: Sheet, header: int, filled: Booleans, is_data: Booleans) -> None:
    if sheet.lengths is None:
        return
    width = sheet.lengths[header]
    labels = sheet.first + np.arange(len(is_data))
    too_long = is_data & filled[:, width:].any(axis=1)
    if too_long.any():
        raise KrigingError(
            f"rows {listing(labels[too_long].tolist())} have more fields than the header. Check "
            "for a column without a name, or for commas in numbers or text that is not in quotes"
        )
    too_short = is_data & (sheet.lengths < width)
    if sheet.separator == " " and too_short.any():
        raise KrigingError(
            f"rows {listing(labels[too_short].tolist())} have fewer fields than the header, and "
            "spaces do not show which is missing. Write NA in the gaps, and no spaces in names"
        )


def _require_one_table(names: list[str], filled: Booleans) -> None:
    """Tables side by side would pair each value with some other row's coordinates."""
    in_use = filled.any(axis=0) | np.array(list(map(bool, names)))
    stretches = np.split(np.arange(len(in_use)), np.flatnonzero(~in_use))
    blocks = [columns[in_use[columns]] for columns in stretches if in_use[columns].sum() > 1]
    if len(blocks) < 2:
        return
    heights = [filled[:, block].any(axis=1).sum() for block in blocks]
    headers = [{names[position] for position in block} - {""} for block in blocks]
    share_names = sum(map(len, headers)) > len(set().union(*headers))
    with_coordinates = [
        height for height, header in zip(heights, headers, strict=True) if pairs_among(header)
    ]
    tallest = max(heights)
    if share_names or max(with_coordinates, default=tallest) < _SAME_HEIGHT * tallest:
        raise KrigingError(
            f"it has several tables side by side, starting with "
            f"{listing(names[block[0]] for block in blocks)}. Put the coordinates and the values "
            "in one table, with a row for each sample"
        )


def _are_identifiers(text: pd.Series, values: Floats) -> bool:
    """Whether numbers would lose what tells the entries apart, as in 007, 1E1, or 1.1 and 1.10."""
    sizes = np.abs(values)
    padded = text.str.startswith("0").to_numpy(bool) & (sizes >= 1)
    may_lose_digits = (padded | (sizes >= _LARGEST_EXACT)).any()
    if may_lose_digits and text.str.fullmatch("0[0-9]+|[0-9]{16,}").any():
        return True
    start = text.iloc[:_FIRST_ROWS].tolist()
    if all(re.fullmatch("[0-9]+[ED][0-9]+", entry) for entry in start):
        return True
    if len(set(start)) > _FIRST_ROWS // 2:
        return False
    rows = sizes > 0
    return bool(text[rows].nunique() > len(np.unique(values[rows])))


def _whole_if_possible(values: Floats) -> pd.Series:
    gaps = np.isnan(values)
    known = values[~gaps]
    if len(known) == 0 or not ((np.abs(known) < _LARGEST_EXACT) & (known == np.rint(known))).all():
        return pd.Series(values)
    return pd.Series(values).astype("Int64" if gaps.any() else np.int64)


def _typed(text: pd.Series, notation: Notation, verbatim: bool) -> pd.Series:
    """A column as numbers if nothing is lost or in doubt, and otherwise as text."""
    start = text.iloc[:_FIRST_ROWS].tolist()
    stays_text = any(map(is_word, start)) or (verbatim and "," not in notation.marks)
    if not stays_text:
        values, unreadable, ambiguous = read_numbers(text, notation)
        if not (unreadable.any() or ambiguous.any() or _are_identifiers(text, values)):
            if re.search("[.,eE]", "".join(filter(is_number, start))):
                return pd.Series(values)
            return _whole_if_possible(values)
    return text.mask(text == "").astype(pd.Series([""]).dtype)


def _may_have_other_marks(text: pd.Series) -> bool:
    """Whether a column of numbers starts with a comma, or with points between thousands."""
    start = "\n".join(text.iloc[:_FIRST_ROWS].tolist())
    if not re.search(r",|\.[0-9]{3}\.", start):
        return False
    return bool(text.str.fullmatch("[-+0-9., ]+").any())


def _notation_of(columns: list[pd.Series], separator: str, decimal: str | None) -> Notation:
    """The evidence on the decimal mark. The columns are searched only if one is not plain."""
    if separator != ";" and not any(map(_may_have_other_marks, columns)):
        return Notation(decimal, separator)
    return Notation(decimal, separator, frozenset().union(*map(marks_in, columns)))


def _find_header(sheet: Sheet, cells: pd.DataFrame, filled: Booleans) -> tuple[int, list[int]]:
    """The header's row, or -1 if there is none; and the labels of the rows of numbers above it."""
    rows = np.flatnonzero(filled.any(axis=1))[:_FIRST_ROWS]
    if sheet.header is not None:
        return int(rows[sheet.header]), []
    first_rows = FirstRows.of(cells.iloc[rows].to_numpy().tolist())
    position = first_rows.header()
    if position is None:
        return -1, []
    return int(rows[position]), first_rows.skipped_above(position, sheet.first + rows)


def _names_in(cells: pd.DataFrame, header: int) -> list[str]:
    if header < 0:
        return [""] * cells.shape[1]
    names = [" ".join(cell.split()) for cell in cells.iloc[header]]
    if uncommented := names[0].lstrip("# "):
        names[0] = uncommented
    return names


def _take_rows(cells: pd.DataFrame, rows: Integers) -> pd.DataFrame:
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return cells.iloc[rows[0] : rows[-1] + 1].reset_index(drop=True)  # a slice copies nothing
    return cells.iloc[rows].reset_index(drop=True)


def table_of(sheet: Sheet, read_options: ReadOptions) -> pd.DataFrame:
    """The table in a sheet, with typed columns, and a provenance that notes the skipped rows.

    The message of a refusal is a clause, to follow the name of the file.
    """
    cells = pd.DataFrame({position: text.str.strip() for position, text in sheet.cells.items()})
    filled = np.array([(text != "").to_numpy(bool) for _, text in cells.items()], bool, ndmin=2).T
    if not filled.any():
        raise KrigingError("it is empty")
    header, above = _find_header(sheet, cells, filled)
    names = _names_in(cells, header)

    non_data = non_data_rows(cells, filled, header, sheet.first)
    below = np.flatnonzero(non_data)
    skipped = (*above, *(sheet.first + with_numbers(cells, below)).tolist())
    notes = []
    if above:
        notes.append(f"Skipped rows {listing(above)}, which hold numbers above the header.")
    if len(below):
        labels = (sheet.first + below).tolist()
        notes.append(f"Skipped rows {listing(labels)}, which hold units, remarks or totals.")

    is_data = filled.any(axis=1) & ~non_data & (np.arange(len(cells)) > header)
    if header >= 0:
        _require_aligned(sheet, header, filled, is_data)
        _require_one_table(names, filled[is_data])
    has_data = np.any(filled[is_data], axis=0).tolist()
    kept = [position for position, name in enumerate(names) if name or has_data[position]]
    rows = np.flatnonzero(is_data)
    cells = _take_rows(cells, rows)

    columns = {position: cells[position] for position in kept}
    notation = _notation_of(list(columns.values()), sheet.separator, read_options.decimal)
    typed = {
        position: _typed(text, notation, read_options.verbatim)
        for position, text in columns.items()
    }
    table = pd.DataFrame(typed, copy=False)
    table.columns = [names[position] if names[position] else str(position + 1) for position in kept]
    table.attrs[KEY] = Provenance(
        rows=sheet.first + rows,
        notes=tuple(notes),
        notation=notation,
        aliases=sheet.aliases,
        skipped=skipped,
    )
    return table
