"""What a table remembers of the file that it was read from."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import pandas as pd

from ..arrays import Integers
from .notation import Notation

KEY = "kriging"  # of the `Provenance` in a table's attrs


class Stamp(NamedTuple):
    """What tells a file from all others, also after it has been edited or renamed.

    Attributes
    ----------
    path
        The file's absolute path when it was read, with links followed.
    device, inode
        Its numbers in the file system, which pass to another file once it is deleted.
    created
        The time of its creation in nanoseconds, or of its last change where that is unknown.
    """

    path: str
    device: int
    inode: int
    created: int


class PrivateAttribute(dict[str, Any]):
    """The base of an immutable value that is kept in a table's attrs, and out of any file.

    pandas stores attrs as JSON, to which such a value is an empty dict.
    """

    def __deepcopy__(self, memo: object) -> Self:
        return self  # pandas copies attrs at every step


@dataclass(frozen=True, eq=False)
class Provenance(PrivateAttribute):
    """Where a table came from, and what was learnt in reading it.

    Attributes
    ----------
    stamp
        The file, or None for a table that was made in memory.
    rows
        Each row's number in the file, as a spreadsheet shows it.
    notes
        What was left out or altered in reading.
    notation
        How the file writes its numbers.
    aliases
        The column that each short name, in lower case, stands for.
    skipped
        The numbers of the rows that hold numbers but no data, such as a row of totals.
    """

    stamp: Stamp | None = None
    rows: Integers | None = None
    notes: tuple[str, ...] = ()
    notation: Notation = field(default_factory=Notation)
    aliases: Mapping[str, Hashable] = field(default_factory=dict)
    skipped: tuple[int, ...] = ()

    def __eq__(self, other: object) -> bool:
        return self is other


_IN_MEMORY = Provenance()


def provenance_of(frame: pd.DataFrame | pd.Series) -> Provenance:
    """A table's or a column's provenance, which is blank unless it was read from a file."""
    provenance = frame.attrs.get(KEY)
    if isinstance(provenance, Provenance):
        return provenance
    return _IN_MEMORY


def row_labels(frame: pd.DataFrame | pd.Series) -> pd.Index:
    """What a message calls the rows: their numbers in the file, or else their index."""
    rows = provenance_of(frame).rows
    index = frame.index
    if rows is None or index.dtype.kind != "i" or not 0 <= index.min() <= index.max() < len(rows):
        return index
    return pd.Index(rows[index])
