"""Reads the label of each row's group, such as its survey line."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Booleans, Integers
from ..errors import KrigingError
from .columns import labels_in, tidied_labels
from .locations import Locations
from .read_options import ReadOptions


@dataclass(frozen=True, eq=False)
class Groups:
    """The samples' groups.

    Attributes
    ----------
    numbers
        Each sample's place in `labels`, or -1 if it has no label.
    labels
        The distinct labels, in order.
    """

    numbers: Integers
    labels: pd.Index


def _labels_of_rows(locations: Locations, given: Any, read_options: ReadOptions) -> pd.Series:
    frame = locations.frame
    if isinstance(given, Hashable) and not isinstance(given, tuple | range):
        if not locations.from_table:
            raise KrigingError(f"groups={given!r} names a column, but the data has no columns.")
        return labels_in(frame, given, "groups", read_options)
    is_aligned = not isinstance(given, pd.Series) or given.index.equals(frame.index)
    if locations.from_table and not is_aligned:
        raise KrigingError("The index of groups differs from the table's. Align them first.")
    shape = np.asarray(given, object).shape
    if shape not in ((len(frame),), (len(frame), 1)):
        raise KrigingError(
            f"groups must be a column's name, or have a label for each of the {len(frame):,} "
            f"rows, not shape {shape}."
        )
    return tidied_labels(pd.Series(given if len(shape) == 1 else np.ravel(given)))


def read_groups(
    locations: Locations, given: Any, kept: Booleans, read_options: ReadOptions
) -> Groups:
    """The groups of the rows that are `kept`, from a column's name or a label for each row."""
    cells = _labels_of_rows(locations, given, read_options)[kept]
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = tidied_labels(cells.astype(object)).infer_objects()
    try:
        numbers, labels = pd.factorize(cells, sort=True)
    except TypeError:
        raise KrigingError("The labels of groups must be numbers, text or dates.") from None
    return Groups(numbers.astype(np.intp), pd.Index(labels))
