"""The table that the samples came from, and tables of results that go back onto its rows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
from pyproj import CRS

from ..arrays import Booleans, Floats, Integers
from ..errors import KrigingError, listing
from ..geography.space import coordinate_labels
from .columns import column
from .geometries import has_geometry
from .provenance import row_labels


def table_on(frame: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """A table of these columns, with the index and any geometry of a frame."""
    if has_geometry(frame):
        return gpd.GeoDataFrame(columns, index=frame.index, geometry=frame.geometry.array.copy())
    return pd.DataFrame(columns, index=frame.index, copy=False)


@dataclass(frozen=True, eq=False)
class Source:
    """The user's table.

    Attributes
    ----------
    frame
        All of its rows.
    kept
        Which of them became samples.
    """

    frame: pd.DataFrame
    kept: Booleans

    def __reduce__(self) -> tuple[Any, ...]:
        """A model that is passed on must not carry the columns that it never used."""
        return Source, (table_on(self.frame, {}), self.kept)

    @property
    def kept_labels(self) -> pd.Index:
        """What messages call the samples' rows: their numbers in the file, or their index."""
        return row_labels(self.frame)[self.kept]

    def has(self, name: Hashable) -> bool:
        """Whether the table has a column of exactly that name."""
        return name in self.frame.columns

    def table(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """A table of these columns, with the index and any geometry of the samples."""
        if self.kept.all():
            return table_on(self.frame, columns)
        return table_on(self.frame[self.kept], columns)

    def _column_of_folds(self, name: Hashable) -> pd.Series:
        geometry_columns = 1 if has_geometry(self.frame) else 0
        if len(self.frame.columns) <= geometry_columns:
            raise KrigingError(
                f"folds={name!r} is not a number, 'gaps', 'blocks' or 'loo', and the model has no "
                "columns to look it up in, as after pickling. Give a label for each row."
            )
        return column(self.frame, name, "folds")

    def labels(self, given: Any) -> Integers:
        """The number of each sample's fold, from a column's name or from a label for each row."""
        if np.ndim(given) == 0:
            given = self._column_of_folds(given)
        elif isinstance(given, pd.Series) and len(self.frame.columns):
            given = given.reindex(self.frame.index)
        labels = np.asarray(given)
        if labels.shape == self.kept.shape:
            labels = labels[self.kept]
        elif labels.shape != (self.kept.sum(),):
            raise KrigingError(
                f"folds must have a label for each of the {len(self.kept):,} rows, not shape "
                f"{labels.shape}."
            )
        numbers, _ = pd.factorize(labels, sort=True)
        if (numbers < 0).any():
            rows = self.kept_labels[numbers < 0]
            raise KrigingError(f"folds has no label in rows {listing(rows)}. Give each a group.")
        return numbers


def sites_table(
    rows: pd.DataFrame | None, numbers: Integers, coordinates: Floats, crs: CRS | None
) -> gpd.GeoDataFrame:
    """Some targets as a table with a geometry.

    Parameters
    ----------
    rows
        Their rows of the user's table, if there is one. Without any columns, the coordinates serve.
    numbers
        The index, if there are no `rows`.
    coordinates
        Of shape (axes, targets), in `crs`.
    """
    if rows is not None and has_geometry(rows):
        return rows
    if rows is None or len(rows.columns) == 0:
        index = numbers if rows is None else rows.index
        rows = pd.DataFrame(coordinates.T, index, coordinate_labels(len(coordinates)))
    return with_points(rows, coordinates, crs)


def with_points(table: pd.DataFrame, coordinates: Floats, crs: CRS | None) -> gpd.GeoDataFrame:
    """The table with a point for each row that has coordinates. Points on a line have a y of 0."""
    x = coordinates[0]
    y = coordinates[1] if len(coordinates) > 1 else np.zeros_like(x)
    points = gpd.points_from_xy(x, y, crs=crs)
    points[np.isnan(x + y)] = None
    return gpd.GeoDataFrame(table.rename(columns={"geometry": "geometry_"}), geometry=points)
