"""What GDAL does not report about a shapefile: parts that are cut off, and text among numbers."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ...arrays import Integers
from ...errors import KrigingError
from .stray_text import StrayText

_BLOCK = 32  # bytes in a .dbf's header, and in the description of each field
_SHAPE_HEADER = 100  # bytes at the start of a .shp or a .shx
_RECORD_HEADER = 8  # bytes before each shape in a .shp
_DELETED = ord("*")  # at the start of a row
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_WHOLE = re.compile(rb"[ \0]*(?:[-+]?0+|\**)[ \0]*")  # stars stand for no value
_REAL = re.compile(rb"[ \0]*(?:[-+]?0*\.?0+(?:[eE][-+]?0+)?|\**)[ \0]*")


def _part(path: Path, suffix: str) -> Path | None:
    parts = path.with_suffix(suffix), path.with_suffix(suffix.upper())
    return next(filter(Path.is_file, parts), None)


def _cut_off(suffix: str) -> KrigingError:
    return KrigingError(f"its {suffix} file is cut off. Copy or export the shapefile again")


def _layout_of(attributes: Path) -> tuple[int, int, int]:
    """A .dbf's number of rows, and in bytes the start of the first and the width of each."""
    with attributes.open("rb") as file:
        header = file.read(_BLOCK)
    if len(header) < _BLOCK:
        raise _cut_off(".dbf")
    count, start, width = struct.unpack_from("<IHH", header, 4)
    if attributes.stat().st_size < start + count * width:
        raise _cut_off(".dbf")
    return count, start, width


def require_whole_shapefile(path: Path) -> None:
    """Refuses one whose files are cut off or do not belong together.

    GDAL gives empty geometries for the missing end of a .shp, and pairs unequal files as it can.
    """
    attributes = _part(path, ".dbf")
    shapes = _part(path, ".shp")
    index = _part(path, ".shx")
    rows = None if attributes is None else _layout_of(attributes)[0]
    if shapes is None or index is None:
        return
    entries = np.fromfile(index, ">u4", offset=_SHAPE_HEADER).astype(np.int64)
    # Each entry is a record's offset and length, in units of two bytes, without its own header.
    ends = 2 * (entries[:-1:2] + entries[1::2]) + _RECORD_HEADER
    if ends.max(initial=0) > shapes.stat().st_size:
        raise _cut_off(".shp")
    if rows not in (None, len(ends)):
        raise KrigingError(
            f"it has {len(ends):,} shapes, but {rows:,} rows in its .dbf file, so the two do not "
            "belong together. Export the shapefile again"
        )


def _unmatched_rows(field: NDArray[np.uint8], pattern: re.Pattern[bytes]) -> Integers:
    """The rows that do not match. With every digit as 0, only a few forms are left to try."""
    count, size = field.shape
    content = pa.py_buffer(field.tobytes().translate(_DIGITS_AS_ZERO))
    forms = pa.Array.from_buffers(pa.binary(size), count, [None, content]).dictionary_encode()
    wrong = np.array([not pattern.fullmatch(form) for form in forms.dictionary.to_pylist()])
    return np.flatnonzero(wrong[forms.indices.to_numpy()])


def stray_text_in_shapefile(path: Path, names: Sequence[str]) -> StrayText:
    """The text in the numeric fields of a shapefile or a .dbf.

    `names` are those that GDAL gives the fields, in their order.
    """
    attributes = _part(path, ".dbf")
    if attributes is None:
        return {}
    count, start, width = _layout_of(attributes)
    content = attributes.read_bytes()
    records = np.frombuffer(content, np.uint8, count * width, start).reshape(count, width)
    deleted = records[:, 0] == _DELETED
    if deleted.any():
        records = records[~deleted]

    stray = {}
    end = 1
    for description, name in zip(range(_BLOCK, start - _BLOCK, _BLOCK), names, strict=False):
        kind, size, decimals = struct.unpack_from("c4xBB", content, description + 11)
        field = records[:, end : end + size]
        end += size
        if kind not in b"NF" or field.size == 0:
            continue
        rows = _unmatched_rows(field, _REAL if decimals else _WHOLE)
        if len(rows):
            texts = [field[row].tobytes().decode("cp1252", "replace") for row in rows]
            stray[name] = pd.Series([text.strip(" \0") for text in texts], rows, object)
    return stray
