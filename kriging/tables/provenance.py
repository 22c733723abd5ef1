"""What a table remembers of the file that it was read from."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..arrays import Integers
from .notation import Notation

KEY = "kriging"  # in a table's attrs
INPUTS = "kriging_inputs"  # in a result's attrs, or a grid's encoding: the stamps of its files

Stamp = tuple[int, int, int]  # a file's device, inode and time of change


@dataclass(frozen=True, eq=False)
class Provenance(dict[str, Any]):
    """To pandas, which stores attrs as JSON, it is an empty dict."""

    stamp: Stamp | None = None
    rows: Integers | None = None  # each one's number in the file, as a spreadsheet shows it
    notes: tuple[str, ...] = ()
    notation: Notation = field(default_factory=Notation)
    aliases: Mapping[str, Hashable] = field(default_factory=dict)  # short names, in lower case
    skipped: tuple[int, ...] = ()  # the numbers of the rows that hold numbers, but no data

    def __eq__(self, other: object) -> bool:
        return self is other

    def __deepcopy__(self, memo: Any) -> "Provenance":
        return self  # pandas copies attrs at every step


_NONE = Provenance()


def provenance_of(frame: pd.DataFrame | pd.Series) -> Provenance:
    found = frame.attrs.get(KEY)
    return found if isinstance(found, Provenance) else _NONE


def row_labels(frame: pd.DataFrame | pd.Series) -> pd.Index:
    """What a message calls the rows: their numbers in the file, or else their index."""
    rows, index = provenance_of(frame).rows, frame.index
    if rows is None or index.dtype.kind != "i" or not 0 <= index.min() <= index.max() < len(rows):
        return index
    return pd.Index(rows[index])


def stamps_of(*tables: object) -> list[Stamp]:
    found = (provenance_of(own).stamp for own in tables if isinstance(own, pd.DataFrame))
    return [stamp for stamp in found if stamp]
