"""Finds the table among the cells of a sheet, below any title and above any totals."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..arrays import Booleans, Floats, Integers
from ..errors import KrigingError, listing
from .coordinate_names import pairs_among
from .headers import Head
from .non_data_rows import asides_in, is_number, is_word, with_numbers
from .notation import Notation, marks_in, read_numbers
from .provenance import KEY, Provenance
from .read_options import ReadOptions

_HEAD_ROWS = 100


@dataclass(frozen=True, eq=False)
class Sheet:
    cells: pd.DataFrame  # of text, and empty where there is none
    first: int = 1  # the number of its first row
    separator: str = ""
    lengths: Integers | None = None  # the fields in each line of a text file
    header: int | None = None  # if its row is known
    aliases: Mapping[str, Hashable] = field(default_factory=dict)


def _require_aligned(sheet: Sheet, header: int, filled: Booleans, data: Booleans) -> None:
    if sheet.lengths is None:
        return
    width, numbers = sheet.lengths[header], sheet.first + np.arange(len(data))
    if (long := data & filled[:, width:].any(axis=1)).any():
        raise KrigingError(
            f"rows {listing(numbers[long].tolist())} have more fields than the header. Check for "
            "a column without a name, or for commas in numbers or text that is not in quotes"
        )
    if sheet.separator == " " and (short := data & (sheet.lengths < width)).any():
        raise KrigingError(
            f"rows {listing(numbers[short].tolist())} have fewer fields than the header, and "
            "spaces do not show which is missing. Write NA in the gaps, and no spaces in names"
        )


def _require_one_table(names: list[str], filled: Booleans) -> None:
    """Tables side by side would pair each value with some other row's coordinates."""
    used = filled.any(axis=0) | np.array(list(map(bool, names)))
    blocks = np.split(np.arange(len(used)), np.flatnonzero(~used))
    blocks = [own[used[own]] for own in blocks if used[own].sum() > 1]
    heights = [filled[:, own].any(axis=1).sum() for own in blocks]
    titles = [{names[k] for k in own} - {""} for own in blocks]
    twice = sum(map(len, titles)) > len(set().union(*titles))
    placed = [height for height, own in zip(heights, titles, strict=True) if pairs_among(own)]
    if len(blocks) > 1 and (twice or max(placed, default=max(heights)) < 0.9 * max(heights)):
        raise KrigingError(
            f"it has several tables side by side, starting with "
            f"{listing(names[own[0]] for own in blocks)}. Put the coordinates and the values in "
            "one table, with a row for each sample"
        )


def _is_code(text: pd.Series, values: Floats) -> bool:
    """Whether numbers would lose what tells the entries apart, as in 007, 1E1, or 1.1 and 1.10."""
    sizes, start = np.abs(values), text.iloc[:_HEAD_ROWS].tolist()
    padded = text.str.startswith("0").to_numpy(bool) & (sizes >= 1)
    if (padded | (sizes >= 1e15)).any() and text.str.fullmatch("0[0-9]+|[0-9]{16,}").any():
        return True
    if all(re.fullmatch("[0-9]+[ED][0-9]+", own) for own in start):
        return True
    if len(set(start)) > _HEAD_ROWS // 2:
        return False
    rows = sizes > 0
    return bool(text[rows].nunique() > len(np.unique(values[rows])))


def _whole_if_possible(values: Floats) -> pd.Series:
    gaps = np.isnan(values)
    known = values[~gaps]
    if len(known) == 0 or not ((np.abs(known) < 1e15) & (known == np.rint(known))).all():
        return pd.Series(values)
    return pd.Series(values).astype("Int64" if gaps.any() else np.int64)


def _typed(text: pd.Series, notation: Notation, verbatim: bool) -> pd.Series:
    """Numbers, if nothing is lost or in doubt."""
    start = text.iloc[:_HEAD_ROWS].tolist()
    if not (any(map(is_word, start)) or (verbatim and "," not in notation.marks)):
        values, wrong, doubtful = read_numbers(text, notation)
        if not (wrong.any() or doubtful.any() or _is_code(text, values)):
            if re.search("[.,eE]", "".join(filter(is_number, start))):
                return pd.Series(values)
            return _whole_if_possible(values)
    return text.mask(text == "").astype(pd.Series([""]).dtype)


def _notation(columns: list[pd.Series], separator: str, decimal: str | None) -> Notation:
    """Every column is searched only if one does not start plainly."""
    starts = ("\n".join(own.iloc[:_HEAD_ROWS].tolist()) for own in columns)
    odd = [
        own
        for own, start in zip(columns, starts, strict=True)
        if re.search(r",|\.[0-9]{3}\.", start)
    ]
    if separator != ";" and not any(own.str.fullmatch("[-+0-9., ]+").any() for own in odd):
        return Notation(decimal, separator)
    return Notation(decimal, separator, frozenset().union(*map(marks_in, columns)))


def table_of(sheet: Sheet, read_options: ReadOptions) -> pd.DataFrame:
    cells = pd.DataFrame({k: own.str.strip() for k, own in sheet.cells.items()})
    filled = np.array([(own != "").to_numpy(bool) for _, own in cells.items()], bool, ndmin=2).T
    if not filled.any():
        raise KrigingError("it is empty")
    rows = np.flatnonzero(filled.any(axis=1))[:_HEAD_ROWS]
    found = sheet.header
    above: list[int] = []
    if found is None:
        head = Head.of(cells.iloc[rows].to_numpy().tolist())
        if (found := head.header()) is not None:
            above = head.skipped_above(found, sheet.first + rows)
    header = -1 if found is None else int(rows[found])
    names = (
        [""] * cells.shape[1]
        if found is None
        else [" ".join(cell.split()) for cell in cells.iloc[header]]
    )
    names[0] = names[0].lstrip("# ") or names[0]

    asides = asides_in(cells, filled, header, sheet.first)
    skipped = (*above, *(sheet.first + with_numbers(cells, np.flatnonzero(asides))).tolist())
    data = filled.any(axis=1) & ~asides & (np.arange(len(cells)) > header)
    if found is not None:
        _require_aligned(sheet, header, filled, data)
        _require_one_table(names, filled[data])
    kept = [k for k, used in enumerate(np.any(filled[data], axis=0).tolist()) if used or names[k]]
    rows = np.flatnonzero(data)
    unbroken = len(rows) and rows[-1] - rows[0] == len(rows) - 1
    cells = cells.iloc[np.s_[rows[0] : rows[-1] + 1] if unbroken else rows].reset_index(drop=True)

    notation = _notation([cells[k] for k in kept], sheet.separator, read_options.decimal)
    table = pd.DataFrame(
        {k: _typed(cells[k], notation, read_options.verbatim) for k in kept}, copy=False
    )
    table.columns = [names[k] or str(k + 1) for k in kept]
    notes = []
    if above:
        notes.append(f"Skipped rows {listing(above)}, which hold numbers above the header.")
    if below := (sheet.first + np.flatnonzero(asides)).tolist():
        notes.append(f"Skipped rows {listing(below)}, which hold units, remarks or totals.")
    table.attrs[KEY] = Provenance(
        None, sheet.first + rows, tuple(notes), notation, sheet.aliases, skipped
    )
    return table
