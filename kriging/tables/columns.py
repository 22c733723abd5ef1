"""Numbers and categories from the columns of a table."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ..arrays import Booleans, Floats
from ..errors import KrigingError, listing, suggestion
from .missing_codes import screened
from .notation import BLANKS, Notation, read_angles, read_numbers, tidied
from .provenance import provenance_of, row_labels
from .read_options import CENSORED, ReadOptions

_LIMIT = r"(?i)^(?:nd|bdl|lod|dl)?\s*([<≤>≥])=?\s*"


def spelling(name: Hashable) -> str:
    """In lower case, and without a unit in brackets."""
    return " ".join(re.sub(r"[(\[][^(\[]*[)\]]\s*$", "", str(name)).lower().split())


def names_for(frame: pd.DataFrame, name: Hashable) -> list[Hashable]:
    """The columns that a user may mean by it."""
    if name in frame.columns:
        return [name]
    plain = " ".join(str(name).lower().split())
    aliased = provenance_of(frame).aliases.get(plain)
    return (
        [own for own in frame.columns if " ".join(str(own).lower().split()) == plain]
        or [aliased] * (aliased in frame.columns)
        or [own for own in frame.columns if spelling(own) == plain]
    )


def without_arrow_type(cells: pd.Series) -> pd.Series:
    """Arrow's text, categories and dates as pandas' usual types, which all our tests of a
    column's kind expect. Numbers and other columns stay as they are.
    """
    if not isinstance(cells.dtype, pd.ArrowDtype) or cells.dtype.kind in "biuf":
        return cells
    entries = pa.array(cells).to_pandas(date_as_object=False).array
    plain = pd.Series(entries, index=cells.index, name=cells.name)
    plain.attrs = cells.attrs
    return plain


def column(frame: pd.DataFrame, name: Hashable, role: str) -> pd.Series:
    if not isinstance(name, Hashable):
        raise KrigingError(f"{role} must be a column's name, not a {type(name).__name__}.")
    if len(names := names_for(frame, name)) != 1:
        raise KrigingError(
            f"There is no column {name!r} for {role}; the columns are "
            f"{listing(frame.columns, 30)}.{suggestion(name, frame.columns)}"
        )
    values = frame[names[0]]
    if values.ndim > 1:
        raise KrigingError(f"Several columns are named {name!r}. Rename all but one.")
    return without_arrow_type(values)


def _notation(cells: pd.Series, read_options: ReadOptions) -> Notation:
    known = provenance_of(cells).notation
    return replace(known, given=read_options.decimal or known.given)


def _parsed(
    cells: pd.Series, read_options: ReadOptions
) -> tuple[pd.Series, Floats, Booleans, pd.Series]:
    """The text, its numbers, the entries that are none, and any < or > before each."""
    text = tidied(cells)
    text = text.mask(text.str.lower().isin(read_options.words), "")
    signs = text[text.str.contains("[<≤>≥]")].str.extract(_LIMIT)[0].reindex(text.index)
    bare = text.str.replace(_LIMIT, "", regex=True) if signs.notna().any() else text
    values, wrong, doubtful = read_numbers(bare, _notation(cells, read_options))
    if doubtful.any():
        entry = text[doubtful].iloc[0]
        raise KrigingError(
            f"In the column {cells.name!r}, the mark in {entry} could be for decimals or "
            f"thousands, in rows {listing(row_labels(cells)[doubtful])}. Give decimal='.' or "
            "decimal=','."
        )
    return text, values, wrong | (signs.notna().to_numpy() & np.isnan(values)), signs


def _require_numbers(cells: pd.Series, text: pd.Series, wrong: Booleans, role: str) -> None:
    if wrong.any():
        entry = text[wrong].iloc[0][:80]
        remedy = f"Correct those entries, or give missing={entry!r} to leave such rows out."
        if text[wrong].nunique() > 5:
            remedy = "Use a column of bare numbers, with any unit in its name."
        raise KrigingError(
            f"The column {cells.name!r} ({role}) must hold numbers, but has text such as "
            f"{entry!r}, in rows {listing(row_labels(cells)[wrong])}. {remedy}"
        )


def _positional(cells: pd.Series) -> pd.Series:
    return cells if cells.index.is_unique else cells.reset_index(drop=True)


def numbers(
    frame: pd.DataFrame, name: Hashable, role: str, read_options: ReadOptions
) -> tuple[Floats, list[str]]:
    """A column as floats, with NaN where it is empty; and notes on what was altered."""
    cells = column(frame, name, role)
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(dtype=float, na_value=np.nan), []
    text, values, wrong, signs = _parsed(_positional(cells), read_options)
    limits = signs.notna().to_numpy() & ~wrong
    if limits.any() and read_options.censored is None:
        raise KrigingError(
            f"The column {cells.name!r} has entries such as {text[limits].iloc[0]!r}, which give "
            f"a limit and no value, in rows {listing(row_labels(cells)[limits])}. Choose what "
            "stands for them: censored='half', 'limit', 'zero' or 'omit'."
        )
    _require_numbers(cells, text, wrong, role)
    if read_options.censored is None or not limits.any():
        return values, []
    below, share = signs.isin(["<", "≤"]).to_numpy(), CENSORED[read_options.censored]
    values = values * np.where(below | (limits & np.isnan(share)), share, 1)
    return values, [
        f"Took the {np.count_nonzero(rows):,} entries such as {text[rows].iloc[0]!r} in "
        f"{cells.name!r} as {'missing' if np.isnan(share) else words}."
        for rows, words in (
            (below, {0: "0", 0.5: "half their limit"}.get(share, "their limit")),
            (limits & ~below, "their limit"),
        )
        if rows.any()
    ]


def measurements(
    frame: pd.DataFrame, name: Hashable, role: str, read_options: ReadOptions
) -> tuple[Floats, list[str]]:
    """The same, screened for codes."""
    values, notes = numbers(frame, name, role, read_options)
    values, more = screened(values, repr(name), row_labels(frame), read_options)
    return values, notes + more


def coordinates_in(
    frame: pd.DataFrame, name: Hashable, role: str, read_options: ReadOptions
) -> tuple[Floats, bool]:
    """With whether they are written as angles."""
    cells = column(frame, name, role)
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(dtype=float, na_value=np.nan), False
    text, values, wrong, signs = _parsed(_positional(cells), read_options)
    angular = role != "z" and bool(wrong.any())
    if angular:
        values[wrong], sides = read_angles(text[wrong])
        if (swapped := sides.isin(list("NS" if role == "x" else "EW"))).any():
            raise KrigingError(
                f"The column {cells.name!r} is for {role}, but has "
                f"{text[wrong][swapped].iloc[0]!r}. x is the longitude and y the latitude."
            )
    _require_numbers(cells, text, (wrong & np.isnan(values)) | signs.notna().to_numpy(), role)
    return values, angular


def labels_in(
    frame: pd.DataFrame, name: Hashable, role: str, read_options: ReadOptions
) -> pd.Series:
    """A column of classes, with NaN where there is none."""
    cells = column(frame, name, role)
    words = {*read_options.words, *(BLANKS if provenance_of(frame).stamp else ())}
    absent = [
        own
        for own in cells.dropna().unique()
        if (own.strip().lower() in words if isinstance(own, str) else own in read_options.codes)
    ]
    return cells.mask(cells.isin(absent)) if absent else cells


def _holds_categories(cells: pd.Series, read_options: ReadOptions) -> bool:
    """Text is labels, also as a few whole codes, unless it is mostly measurements."""
    if isinstance(cells.dtype, pd.CategoricalDtype) or cells.dtype.kind != "O":
        return isinstance(cells.dtype, pd.CategoricalDtype)
    entries = cells.dropna()
    text = tidied(entries).str.replace(_LIMIT, "", regex=True)
    values, wrong, _ = read_numbers(text, _notation(cells, read_options))
    whole = values[~np.isnan(values)]
    if provenance_of(cells).stamp:  # a file's numbers are text only if something is amiss
        return bool(2 * wrong.sum() >= len(entries) or text.str.match("0[0-9]+$").any())
    codes = entries.map(type).eq(str).all() and (whole % 1 == 0).all() and len(set(whole)) <= 20
    return bool(codes or 2 * wrong.sum() >= len(entries))


def covariate(
    frame: pd.DataFrame, name: Hashable, read_options: ReadOptions, categorical: bool | None = None
) -> tuple[NDArray[Any], list[str]]:
    """Floats or, for categories, objects with None where they are empty."""
    role = "a covariate"
    if (
        _holds_categories(column(frame, name, role), read_options)
        if categorical is None
        else categorical
    ):
        return labels_in(frame, name, role, read_options).to_numpy(dtype=object, na_value=None), []
    return measurements(frame, name, role, read_options)


def spelt_like(entries: NDArray[Any], known: NDArray[Any]) -> NDArray[Any]:
    """Classes as the samples have them, where one table has 1 and the other "1"."""
    if known.dtype != object:
        return entries
    classes = {str(own).removesuffix(".0"): own for own in pd.unique(known)}
    numbers, distinct = pd.factorize(entries)
    spelt = [classes.get(str(own).removesuffix(".0"), own) for own in distinct]
    return pd.Series([*spelt, None], dtype=object).to_numpy()[numbers]
