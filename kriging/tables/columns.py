"""Finds a table's columns by name, and reads them as measurements, coordinates or classes."""

import re
import unicodedata
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ..arrays import Floats
from ..errors import KrigingError, listing, suggestion
from .censoring import NON_DETECTS
from .missing_codes import screen_codes
from .notation import BLANKS, read_angles
from .numeric_columns import ParsedColumn, is_numeric, numbers_in
from .provenance import provenance_of, row_labels
from .read_options import ReadOptions

# Whole numbers that are stored as text are codes of classes, if there are at most so many
# different ones. This is a judgement: few legends are longer.
_MOST_CLASS_CODES = 20
_WHOLE_NUMBER = r"[-+]?[0-9]+(?:\.0)?"


def _normalized(name: Hashable) -> str:
    return " ".join(str(name).lower().split())


def bare_name(name: Hashable) -> str:
    """A column's name in lower case, and without a unit in brackets."""
    return _normalized(re.sub(r"[(\[][^(\[]*[)\]]\s*$", "", str(name)))


def names_for(frame: pd.DataFrame, name: Hashable) -> list[Hashable]:
    """The columns that a user may mean by a name: in any case, abridged, or without the unit."""
    if name in frame.columns:
        return [name]
    wanted = _normalized(name)
    if matches := [label for label in frame.columns if _normalized(label) == wanted]:
        return matches
    full_name = provenance_of(frame).aliases.get(wanted)
    if full_name in frame.columns:
        return [full_name]
    return [label for label in frame.columns if bare_name(label) == wanted]


def without_arrow_type(cells: pd.Series) -> pd.Series:
    """Arrow's text, categories and dates as pandas' usual types. Other columns stay as they are."""
    if not isinstance(cells.dtype, pd.ArrowDtype) or is_numeric(cells):
        return cells
    entries = pa.array(cells).to_pandas(date_as_object=False).array
    plain = pd.Series(entries, index=cells.index, name=cells.name)
    plain.attrs = cells.attrs
    return plain


def column(frame: pd.DataFrame, name: Hashable, role: str) -> pd.Series:
    """The one column that a user means by a name. `role` is what a message calls its purpose."""
    if not isinstance(name, Hashable):
        raise KrigingError(f"{role} must be a column's name, not a {type(name).__name__}.")
    names = names_for(frame, name)
    if len(names) != 1:
        raise KrigingError(
            f"There is no column {name!r} for {role}; the columns are "
            f"{listing(frame.columns, 30)}.{suggestion(name, frame.columns)}"
        )
    cells = frame[names[0]]
    if cells.ndim > 1:
        raise KrigingError(f"Several columns are named {name!r}. Rename all but one.")
    return without_arrow_type(cells)


def measurements(
    frame: pd.DataFrame, name: Hashable, role: str, read_options: ReadOptions
) -> tuple[Floats, list[str]]:
    """A column's numbers, with NaN for what is missing; and notes on what was altered."""
    numbers = numbers_in(column(frame, name, role), frame, role, read_options)
    values, notes = screen_codes(numbers.values, repr(name), row_labels(frame), read_options)
    return values, [*numbers.notes, *notes]


def measurements_or_limits(
    frame: pd.DataFrame, name: Hashable, role: str, read_options: ReadOptions
) -> tuple[Floats, NDArray[np.int8], list[str]]:
    """As `measurements`, where an entry such as <0.05 gives its limit; and each entry's side."""
    numbers = numbers_in(column(frame, name, role), frame, role, read_options, takes_limits=True)
    values, notes = screen_codes(numbers.values, repr(name), row_labels(frame), read_options)
    sides = np.zeros(len(values), np.int8) if numbers.censoring is None else numbers.censoring.sides
    return values, sides, [*numbers.notes, *notes]


def coordinates_in(
    frame: pd.DataFrame, name: Hashable, axis: str, read_options: ReadOptions, strict: bool = True
) -> tuple[Floats, bool]:
    """A column's coordinates, and whether some are written as angles.

    Parameters
    ----------
    axis
        "x", "y" or "z".
    strict
        Whether an entry that cannot be read is refused. Otherwise it becomes NaN.
    """
    cells = column(frame, name, axis)
    if is_numeric(cells):
        return cells.to_numpy(dtype=float, na_value=np.nan), False
    parsed = ParsedColumn.of(cells, frame, read_options)
    if strict:
        parsed.require_one_reading()
    values = parsed.values
    unreadable = parsed.unreadable
    if axis != "z" and unreadable.any():
        text = parsed.text[unreadable]
        values[unreadable], hemispheres = read_angles(text)
        swapped = hemispheres.isin(["N", "S"] if axis == "x" else ["E", "W"])
        if strict and swapped.any():
            raise KrigingError(
                f"The column {cells.name!r} is for {axis}, but has {text[swapped].iloc[0]!r}. "
                "x is the longitude and y the latitude."
            )
    if strict:
        parsed.refuse_as_text((unreadable & np.isnan(values)) | parsed.censored, axis)
    return values, bool(np.isfinite(values[unreadable]).any())


def tidied_labels(cells: pd.Series) -> pd.Series:
    """Labels as a file would give them: without spaces round them, and all text if any is.

    A categorical column stays as it is.
    """
    if cells.dtype.kind != "O" or isinstance(cells.dtype, pd.CategoricalDtype):
        return cells
    distinct = cells.dropna().unique()
    if not any(isinstance(label, str) for label in distinct):
        return cells
    spellings = {
        label: label.strip() if isinstance(label, str) else str(label).removesuffix(".0")
        for label in distinct
    }
    if all(label == spelling for label, spelling in spellings.items()):
        return cells
    return cells.map(spellings)


def labels_in(
    frame: pd.DataFrame, name: Hashable, role: str, read_options: ReadOptions
) -> pd.Series:
    """A column of classes, with NaN where there is none.

    Text such as "NA" means no class, unless it is a category of a categorical column.
    """
    cells = column(frame, name, role)
    missing_words = set(read_options.words)
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        missing_words |= BLANKS

    def is_missing(label: object) -> bool:
        if isinstance(label, str):
            return label.strip().lower() in missing_words
        return label in read_options.codes

    missing = list(filter(is_missing, cells.dropna().unique()))
    if missing:
        cells = cells.mask(cells.isin(missing))
    return tidied_labels(cells)


def _are_plain_codes(cells: pd.Series) -> bool:
    """Whether a column holds nothing but a few whole numbers as text. This needs no parsing."""
    distinct = cells.dropna().unique()
    return len(distinct) <= _MOST_CLASS_CODES and all(
        isinstance(entry, str) and entry.isdecimal() for entry in distinct
    )


def _are_class_codes(parsed: ParsedColumn) -> bool:
    """Whether a column holds a few whole numbers as text, with no sign of being measured."""
    if parsed.text.str.fullmatch("0[0-9]+").any():
        return True
    entries = parsed.cells.dropna()
    if not all(isinstance(entry, str) for entry in entries.unique()):
        return False
    is_whole = parsed.text.str.fullmatch(_WHOLE_NUMBER).to_numpy(bool)
    if len(np.unique(parsed.values[is_whole])) > _MOST_CLASS_CODES:
        return False
    lower_case = parsed.text.str.lower()
    if lower_case.isin(NON_DETECTS).any():
        return False
    is_blank = parsed.cells.isna().to_numpy() | parsed.cells.isin(BLANKS).to_numpy()
    is_blank |= lower_case.isin(BLANKS - {""}).to_numpy(bool)
    return bool((is_whole | is_blank | parsed.unreadable).all())


def holds_classes(
    frame: pd.DataFrame, name: Hashable, read_options: ReadOptions
) -> tuple[bool, list[str]]:
    """Whether a covariate's column holds classes; and a note, if it is mostly numbers and not all.

    A categorical column does. So does text, unless it is mostly measurements.
    """
    cells = column(frame, name, "a covariate")
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return True, []
    if cells.dtype.kind != "O":
        return False, []
    if _are_plain_codes(cells):
        return True, []
    parsed = ParsedColumn.of(cells, frame, read_options)
    numeric = ~np.isnan(parsed.values) | parsed.censored | parsed.ambiguous
    if parsed.unreadable.sum() >= numeric.sum():
        return True, []
    if not _are_class_codes(parsed):
        return False, []
    if not parsed.unreadable.any():
        return True, []
    word = parsed.example(parsed.unreadable)
    note = (
        f"Took the numbers in {name!r} for classes, as it also holds text such as {word!r}. If "
        f"they are amounts, give missing={word!r}."
    )
    return True, [note]


def _notes_on_lookalikes(labels: pd.Series) -> list[str]:
    """A note if two labels seem to be one class. They are not merged, as case matters in codes."""
    first_spellings: dict[str, str] = {}
    for label in labels.unique():
        if not isinstance(label, str):
            continue
        key = unicodedata.normalize("NFKC", label).casefold().strip().removesuffix(".")
        first = first_spellings.setdefault(key, label)
        if first != label:
            return [
                f"In {labels.name!r}, {first!r} and {label!r} are different classes. If they are "
                "one, spell them alike."
            ]
    return []


def covariate(
    frame: pd.DataFrame, name: Hashable, read_options: ReadOptions, categorical: bool | None = None
) -> tuple[NDArray[Any], list[str]]:
    """A covariate's entries, and notes on them.

    Amounts are floats, with NaN where they are missing. Classes are objects, with None. The column
    itself shows which it holds, unless `categorical` says so.
    """
    role = "a covariate"
    notes: list[str] = []
    if categorical is None:
        categorical, notes = holds_classes(frame, name, read_options)
    if not categorical:
        return measurements(frame, name, role, read_options)
    labels = labels_in(frame, name, role, read_options)
    notes += _notes_on_lookalikes(labels)
    return labels.to_numpy(dtype=object, na_value=None), notes


def spelt_like(entries: NDArray[Any], known: NDArray[Any]) -> NDArray[Any]:
    """Classes as the `known` ones are spelt, where one table has 1 and the other "1"."""
    if known.dtype != object:
        return entries
    classes = {str(label).strip().removesuffix(".0"): label for label in pd.unique(known)}
    codes, distinct = pd.factorize(entries)
    spelt = [classes.get(str(label).strip().removesuffix(".0"), label) for label in distinct]
    return pd.Series([*spelt, None], dtype=object).to_numpy()[codes]
