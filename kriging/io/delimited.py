"""From the bytes of a text file to its cells: CSV and its kin, and GSLIB's GeoEAS layout."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from ..errors import KrigingError, listing
from ..tables.notation import Notation
from ..tables.provenance import KEY, provenance_of
from ..tables.read_options import ReadOptions
from ..tables.sheets import Sheet, table_of

_SEPARATORS = ",;\t| "
_ENCODINGS = "utf_8", "utf_16", "utf_32", "cp1252"
_HEAD_LINES, _HEAD_LETTERS = 120, 1 << 14
_LONG, _ENDS = 1 << 20, 1 << 14  # letters
MOST_COLUMNS = 16_384
_TEXT = pd.StringDtype("pyarrow")
_ARROW_TYPES = {"O": pa.large_string(), "i": pa.int64(), "f": pa.float64()}


def _in_usual_encoding(content: bytes) -> str | None:
    readings = from_bytes(
        content, cp_isolation=list(_ENCODINGS), threshold=100, preemptive_behaviour=False
    )
    best = min(readings, key=lambda found: found.could_be_from_charset == ["cp1252"], default=None)
    return None if best is None else str(best)


def decoded(content: bytes, encoding: str | None) -> str:
    """A file's text, in any encoding that Python knows, or else in one of the usual ones."""
    try:
        text = content.decode(encoding) if encoding else _in_usual_encoding(content)
    except LookupError:
        raise KrigingError(f"encoding={encoding!r} is unknown. Give one such as 'cp1250'") from None
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        raise KrigingError(
            f"it is no text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as "
            "'CSV UTF-8', or name its encoding, as in encoding='cp1250'"
        )
    return text.lstrip("\ufeff").rstrip("\x1a")


def _separator(head: list[str]) -> str:
    sample = "\n".join(line for line in head if line.strip())[:_HEAD_LETTERS]
    if len(present := [mark for mark in _SEPARATORS if mark in sample]) < 2:
        return (*present, ",")[0]
    from clevercsv import Sniffer

    sample = re.sub(r"(?m)(?<=[ ,;\t|]) +|^ +| +$", "", sample)  # spaces that only align
    return getattr(Sniffer().sniff(sample, delimiters=present), "delimiter", None) or present[0]


def _parsed(
    text: str, separator: str, types: list[pa.DataType], skipped: int = 0
) -> pa.Table | None:
    """Quickly, if every line has these fields."""
    names = list(map(str, range(len(types))))
    try:
        return arrow_csv.read_csv(
            pa.py_buffer(text.encode()),
            arrow_csv.ReadOptions(column_names=names, skip_rows=skipped),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values='"' in text, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                column_types=dict(zip(names, types, strict=True)),
                check_utf8=False,
                null_values=["", "NA"],
            ),
        )
    except pa.ArrowInvalid:
        return None


def _regular(text: str, separator: str, width: int) -> pd.DataFrame | None:
    if (table := _parsed(text, separator, [pa.large_string()] * width)) is None:
        return None
    return table.to_pandas(types_mapper=lambda _: _TEXT).set_axis(range(width), axis=1)


def _rows(lines: list[str] | io.StringIO, separator: str) -> list[list[str]]:
    if separator == " ":
        lines = [re.sub("^# +", "#", line.replace("\t", " ").strip()) for line in lines]
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _sheet(text: str, head: list[str], separator: str, first: int) -> Sheet:
    width = max(map(len, _rows(head[-2:], separator)), default=0)
    padded = separator == " " or any(f'{separator} "' in line for line in head)
    if (
        not padded
        and 0 < width <= MOST_COLUMNS
        and (cells := _regular(text, separator, width)) is not None
    ):
        sheet = Sheet(cells, first, separator, np.full(len(cells), width))
    else:
        rows = _rows(io.StringIO(text, newline=None), separator)
        if separator in " \t" and [row[:1] for row in rows[1:4]] == [["1"], ["2"], ["3"]]:
            rows[0] = [""] * (len(rows[0]) == len(rows[1]) - 1) + rows[0]  # R's row names
        lengths = np.array(list(map(len, rows)), int)
        if (
            lengths.max(initial=0) > MOST_COLUMNS
            or len(rows) * lengths.max(initial=0) > 20 * len(text) + 1e6
        ):
            raise KrigingError(
                f"line {first + lengths.argmax()} has {lengths.max():,} fields: too many"
            )
        columns = dict(enumerate(zip_longest(*rows, fillvalue="")))
        sheet = Sheet(
            pd.DataFrame(columns, range(len(rows)), dtype=_TEXT), first, separator, lengths
        )
    if '"' in text:
        _require_closed_quotes(sheet)
    return sheet


def _require_closed_quotes(sheet: Sheet) -> None:
    """A stray quotation mark makes one cell of all the rows up to the next."""
    fields = sheet.cells.shape[1] - 1
    row = rf"\n(?:[^\n]*{re.escape(sheet.separator)}){{{min(max(fields, 1), 2)}}}\s*-?[0-9]"
    for _, cells in sheet.cells.items():
        if len(rows := np.flatnonzero(cells.str.contains(row))):
            raise KrigingError(
                f"a quotation mark in row {sheet.first + rows[0]} is not closed, and takes in the "
                "rows after it. Remove it"
            )


def _geo_eas(text: str, head: list[str]) -> Sheet | None:
    """A title, the number of variables, a line for each one's name, and then the rows."""
    start = re.match(r"\s*([0-9]{1,4})(?:\s.*)?$", head[1]) if len(head) > 3 else None
    if not start or (count := int(start[1])) < 2:
        return None
    _, _, *names, rest = [*text.split("\n", count + 2), ""][: max(count + 3, 3)]
    names, lines = [name.strip() for name in names], rest[:_HEAD_LETTERS].lstrip().splitlines()
    if (
        len(names) < count
        or not lines
        or sum(bool(re.match(r"[-+.]?[0-9]", own)) for own in names) > count // 2
    ):
        return None
    separator = "," if lines[0].count(",") == count - 1 else " "
    sheet = _sheet(rest, lines[:-1] or lines, separator, count + 2)
    assert sheet.lengths is not None
    filled = (sheet.cells != "").any(axis=1).to_numpy(bool)
    if len(wrong := np.flatnonzero(filled & (sheet.lengths != count))):
        raise KrigingError(
            f"it declares {count} variables, but lines {listing((wrong + count + 3).tolist())} "
            f"do not have {count} fields"
        )
    header = pd.DataFrame([names], dtype=_TEXT)
    words = [re.split(r"[\s,:;(]", name)[0].lower() for name in names]
    aliases = {
        word: name for word, name in zip(words, names, strict=True) if Counter(words)[word] == 1
    }
    cells = pd.concat([header, sheet.cells.iloc[:, :count]], ignore_index=True)
    return Sheet(cells, count + 2, separator, header=0, aliases=aliases)


def _sheet_of(text: str) -> Sheet:
    if "\n" not in text[:_HEAD_LETTERS]:
        text = text.replace("\r", "\n")
    start = text[: 16 * _HEAD_LETTERS]
    head = start.replace("\r", "").split("\n")[: -1 if len(start) < len(text) else None][
        :_HEAD_LINES
    ]
    if not text.strip():
        raise KrigingError("it is empty")
    try:
        if hint := re.match(r'"?sep=(.)"?\W*?\n', start, re.IGNORECASE):
            return _sheet(
                text[hint.end() :], head[1:], hint[1] if hint[1] in _SEPARATORS else ",", 2
            )
        return _geo_eas(text, head) or _sheet(text, head, _separator(head), 1)
    except csv.Error as error:
        raise KrigingError(f"{error}. Check for a quotation mark that is not closed") from None


def _like_its_ends(text: str, read_options: ReadOptions) -> pd.DataFrame | None:
    """A long table straight into numbers, if its first and last rows hold nothing out of the way,
    and the rest is like them.
    """
    head, foot = text[:_ENDS].rpartition("\n")[0], text[-_ENDS:].partition("\n")[2]
    try:
        sample = table_of(sheet := _sheet_of(f"{head}\n{foot}"), read_options)
    except KrigingError:
        return None
    known = provenance_of(sample)
    assert known.rows is not None
    plain = known.notation == Notation(None, sheet.separator) and sheet.separator in ",\t|"
    whole = sheet.cells.shape == (len(sample) + known.rows[:1].sum() - 1, sample.shape[1])
    if not (plain and whole and sheet.header is None):
        return None
    types = [_ARROW_TYPES[dtype.kind] for dtype in sample.dtypes]
    if (found := _parsed(text, sheet.separator, types, int(known.rows[0]) - 1)) is None:
        return None
    table = found.to_pandas(split_blocks=True)
    for name, dtype in zip(table.columns, sample.dtypes, strict=True):
        if dtype.kind == "i" and found[name].null_count:
            table[name] = pd.Int64Dtype().__from_arrow__(found[name])
        elif dtype.kind == "O":
            cells = table[name].str.strip()
            if cells.str.startswith("#").any() or (
                '"' in text and cells.str.contains("\n", regex=False).any()
            ):
                return None
            table[name] = cells.mask(cells == "")
    table.columns = sample.columns
    table.attrs[KEY] = replace(known, rows=known.rows[0] + np.arange(len(table)))
    return table


def table_of_text(text: str, read_options: ReadOptions) -> pd.DataFrame:
    quick = _like_its_ends(text, read_options) if len(text) > _LONG else None
    return table_of(_sheet_of(text), read_options) if quick is None else quick
