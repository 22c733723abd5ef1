"""What the formats of tables ask of a table's columns."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...errors import KrigingError, listing
from ...tables.geometries import has_geometry

_INT64 = np.iinfo(np.int64)


def with_whole_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """The table with integers among objects, in categories or in Arrow columns as plain ones.

    GDAL would make floats or text of them.
    """
    table = table.copy(deep=False)
    for position, (_, column) in enumerate(table.items()):
        if column.dtype == object or isinstance(column.dtype, pd.CategoricalDtype | pd.ArrowDtype):
            known = column.dropna().astype(object)
            is_whole = pd.api.types.infer_dtype(known) == "integer"
            if is_whole and len(known) and _INT64.min <= known.min() <= known.max() <= _INT64.max:
                numbers = np.zeros(len(column), np.int64)
                absent = column.isna().to_numpy()
                numbers[~absent] = known
                table.isetitem(position, pd.arrays.IntegerArray(numbers, absent))
    return table


def with_text_names(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its columns' names as text. Refuses a name that occurs twice."""
    table = table.rename(columns=str)
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()]
        raise KrigingError(
            f"Several columns are named {listing(repeated)}. Rename them, or write a .csv."
        )
    return table


def as_layer(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The table as GDAL's vector formats need it. Refuses one that has no geometry."""
    table = with_text_names(with_whole_numbers(table))
    if not has_geometry(table):
        raise KrigingError(f"The table has no geometry for {path.name}. Write it as .csv.")
    return table
