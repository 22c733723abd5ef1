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

from ...errors import KrigingError, listing
from ...tables.notation import Notation
from ...tables.provenance import KEY, provenance_of
from ...tables.read_options import ReadOptions
from ...tables.sheets import Sheet, table_of

_SEPARATORS = ",;\t| "
_ENCODINGS = "utf_8", "utf_16", "utf_32", "cp1252"

# The layout is judged from the start of a file. These sizes are a judgement: they reach past any
# title, and keep the search for the separator quick.
_HEAD_LINES = 120
_HEAD_LETTERS = 1 << 14

# Of a text with more letters than `_LONG`, so many letters at each end are examined first.
_LONG = 1 << 20
_END_LETTERS = 1 << 14

MOST_COLUMNS = 16_384  # as in Excel

# One long line among many short ones would pad them all. A table may have this many cells for
# each letter of its text, and a small one these spare cells besides. Both are a judgement.
_MOST_CELLS_PER_LETTER = 20
_SPARE_CELLS = 1_000_000

_TEXT = pd.StringDtype("pyarrow")
_ARROW_TYPES = {"O": pa.large_string(), "i": pa.int64(), "f": pa.float64()}


def _in_usual_encoding(content: bytes) -> str | None:
    readings = from_bytes(
        content, cp_isolation=list(_ENCODINGS), threshold=100, preemptive_behaviour=False
    )
    # Almost any bytes are valid Windows-1252, so it comes last.
    best = min(
        readings, key=lambda reading: reading.could_be_from_charset == ["cp1252"], default=None
    )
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
    present = [mark for mark in _SEPARATORS if mark in sample]
    if not present:
        return ","
    if len(present) == 1:
        return present[0]
    from clevercsv import Sniffer

    sample = re.sub(r"(?m)(?<=[ ,;\t|]) +|^ +| +$", "", sample)  # spaces that only align
    dialect = Sniffer().sniff(sample, delimiters=present)
    return getattr(dialect, "delimiter", None) or present[0]


def _parse_with_arrow(
    text: str, separator: str, types: list[pa.DataType], skipped: int = 0
) -> pa.Table | None:
    """The table, parsed quickly, or None unless every line has fields of these types."""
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


def _rectangular_cells(text: str, head: list[str], separator: str) -> pd.DataFrame | None:
    """The cells as text, if all lines have equally many and none is padded with spaces."""
    width = max(map(len, _rows(head[-2:], separator)), default=0)
    padded = separator == " " or any(f'{separator} "' in line for line in head)
    if padded or not 0 < width <= MOST_COLUMNS:
        return None
    table = _parse_with_arrow(text, separator, [pa.large_string()] * width)
    if table is None:
        return None
    return table.to_pandas(types_mapper=lambda _: _TEXT).set_axis(range(width), axis=1)


def _rows(lines: list[str] | io.StringIO, separator: str) -> list[list[str]]:
    if separator == " ":
        lines = [re.sub("^# +", "#", line.replace("\t", " ").strip()) for line in lines]
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _ragged_sheet(text: str, separator: str, first: int) -> Sheet:
    """The cells of lines that may have any number of fields."""
    rows = _rows(io.StringIO(text, newline=None), separator)
    numbered = separator in " \t" and [row[:1] for row in rows[1:4]] == [["1"], ["2"], ["3"]]
    if numbered and len(rows[0]) == len(rows[1]) - 1:
        rows[0].insert(0, "")  # R gives the column of row names no heading
    lengths = np.array(list(map(len, rows)), int)
    width = lengths.max(initial=0)
    most_cells = _MOST_CELLS_PER_LETTER * len(text) + _SPARE_CELLS
    if width > MOST_COLUMNS or len(rows) * width > most_cells:
        raise KrigingError(f"line {first + lengths.argmax()} has {width:,} fields: too many")
    columns = dict(enumerate(zip_longest(*rows, fillvalue="")))
    return Sheet(pd.DataFrame(columns, range(len(rows)), dtype=_TEXT), first, separator, lengths)


def _split_into_cells(text: str, head: list[str], separator: str, first: int) -> Sheet:
    """`head` has the first lines of the text, and `first` is the number of the very first."""
    cells = _rectangular_cells(text, head, separator)
    if cells is None:
        sheet = _ragged_sheet(text, separator, first)
    else:
        sheet = Sheet(cells, first, separator, np.full(len(cells), cells.shape[1]))
    if '"' in text:
        _require_closed_quotes(sheet)
    return sheet


def _require_closed_quotes(sheet: Sheet) -> None:
    """A stray quotation mark makes one cell of all the rows up to the next."""
    # A cell has taken in a row if it has a line with a number after a separator or two.
    separators = 2 if sheet.cells.shape[1] > 2 else 1
    row = rf"\n(?:[^\n]*{re.escape(sheet.separator)}){{{separators}}}\s*-?[0-9]"
    for _, cells in sheet.cells.items():
        rows = np.flatnonzero(cells.str.contains(row))
        if len(rows):
            raise KrigingError(
                f"a quotation mark in row {sheet.first + rows[0]} is not closed, and takes in the "
                "rows after it. Remove it"
            )


def _geo_eas_sheet(text: str, head: list[str]) -> Sheet | None:
    """The cells of a GeoEAS file, or None if the text is not one.

    Such a file has a title, the number of variables, a line for each one's name, and then the rows.
    """
    if len(head) <= 3:
        return None
    declaration = re.match(r"\s*([0-9]{1,4})(?:\s.*)?$", head[1])
    if not declaration:
        return None
    count = int(declaration[1])
    parts = text.split("\n", count + 2)
    if count < 2 or len(parts) < count + 3:
        return None
    names = [name.strip() for name in parts[2:-1]]
    body = parts[-1]
    lines = body[:_HEAD_LETTERS].lstrip().splitlines()
    numeric_names = [name for name in names if re.match(r"[-+.]?[0-9]", name)]
    if not lines or len(numeric_names) > count // 2:
        return None
    separator = "," if lines[0].count(",") == count - 1 else " "
    sheet = _split_into_cells(body, lines[:-1] or lines, separator, count + 2)
    assert sheet.lengths is not None
    filled = (sheet.cells != "").any(axis=1).to_numpy(bool)
    wrong = np.flatnonzero(filled & (sheet.lengths != count))
    if len(wrong):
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
    head = start.replace("\r", "").split("\n")
    if len(start) < len(text):
        head.pop()  # it is only a part of a line
    head = head[:_HEAD_LINES]
    if not text.strip():
        raise KrigingError("it is empty")
    try:
        hint = re.match(r'"?sep=(.)"?\W*?\n', start, re.IGNORECASE)  # as Excel allows
        if hint:
            separator = hint[1] if hint[1] in _SEPARATORS else ","
            return _split_into_cells(text[hint.end() :], head[1:], separator, 2)
        sheet = _geo_eas_sheet(text, head)
        if sheet is None:
            sheet = _split_into_cells(text, head, _separator(head), 1)
        return sheet
    except csv.Error as error:
        raise KrigingError(f"{error}. Check for a quotation mark that is not closed") from None


def _plain_long_table(text: str, read_options: ReadOptions) -> pd.DataFrame | None:
    """A long table parsed straight into numbers, or None if it needs a closer look.

    Its first and last rows must hold nothing unusual, and the rest must be like them.
    """
    head = text[:_END_LETTERS].rpartition("\n")[0]
    foot = text[-_END_LETTERS:].partition("\n")[2]
    try:
        sheet = _sheet_of(f"{head}\n{foot}")
        ends = table_of(sheet, read_options)
    except KrigingError:
        return None
    provenance = provenance_of(ends)
    assert provenance.rows is not None
    is_plain = provenance.notation == Notation(None, sheet.separator) and sheet.separator in ",\t|"
    lines_above = int(provenance.rows[:1].sum()) - 1
    has_only_data = sheet.cells.shape == (lines_above + len(ends), ends.shape[1])
    if not (is_plain and has_only_data and sheet.header is None):
        return None
    types = [_ARROW_TYPES[dtype.kind] for dtype in ends.dtypes]
    parsed = _parse_with_arrow(text, sheet.separator, types, lines_above)
    if parsed is None:
        return None
    table = parsed.to_pandas(split_blocks=True)
    for name, dtype in zip(table.columns, ends.dtypes, strict=True):
        if dtype.kind == "i" and parsed[name].null_count:
            table[name] = pd.Int64Dtype().__from_arrow__(parsed[name])
        elif dtype.kind == "O":
            cells = table[name].str.strip()
            if cells.str.startswith("#").any():
                return None
            if '"' in text and cells.str.contains("\n", regex=False).any():
                return None
            table[name] = cells.mask(cells == "")
    table.columns = ends.columns
    table.attrs[KEY] = replace(provenance, rows=provenance.rows[0] + np.arange(len(table)))
    return table


def table_of_text(text: str, read_options: ReadOptions) -> pd.DataFrame:
    """The table in the text of a delimited or a GeoEAS file."""
    if len(text) > _LONG:
        table = _plain_long_table(text, read_options)
        if table is not None:
            return table
    return table_of(_sheet_of(text), read_options)
