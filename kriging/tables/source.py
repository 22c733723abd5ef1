"""The table that the samples came from, for results that go back onto its rows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
from pyproj import CRS

from ..arrays import Booleans, Floats, Integers
from ..errors import KrigingError, listing
from .columns import column
from .locations import has_geometry
from .provenance import row_labels


def table_on(frame: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """With the frame's index and geometry."""
    if has_geometry(frame):
        return gpd.GeoDataFrame(columns, index=frame.index, geometry=frame.geometry.array.copy())
    return pd.DataFrame(columns, index=frame.index, copy=False)


@dataclass(frozen=True, eq=False)
class Source:
    frame: pd.DataFrame
    kept: Booleans  # the rows that became samples

    def __reduce__(self) -> tuple[Any, ...]:
        """A model that is passed on must not carry the columns that it never used."""
        bare = replace(self, frame=table_on(self.frame, {}))
        return Source, (bare.frame, bare.kept)

    def has(self, name: Hashable) -> bool:
        return name in self.frame.columns

    def table(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        return table_on(self.frame if self.kept.all() else self.frame[self.kept], columns)

    def labels(self, given: Any) -> Integers:
        """A number for each sample's label, from a column or from a label for each row."""
        if np.ndim(given) == 0:
            if len(self.frame.columns) <= has_geometry(self.frame):
                raise KrigingError(
                    f"folds={given!r} is not a number or 'blocks', and the model has no columns to "
                    "look it up in, as after pickling. Give a label for each row."
                )
            given = column(self.frame, given, "folds")
        elif isinstance(given, pd.Series) and len(self.frame.columns):
            given = given.reindex(self.frame.index)
        labels = np.asarray(given)
        if labels.shape not in ((len(self.kept),), (self.kept.sum(),)):
            raise KrigingError(
                f"folds must have a label for each of the {len(self.kept):,} rows, not shape "
                f"{labels.shape}."
            )
        numbers = pd.factorize(
            labels[self.kept] if len(labels) == len(self.kept) else labels, True
        )[0]
        if (numbers < 0).any():
            rows = row_labels(self.frame)[self.kept][numbers < 0]
            raise KrigingError(f"folds has no label in rows {listing(rows)}. Give each a group.")
        return numbers


def sites_table(
    rows: pd.DataFrame | None, numbers: Integers, coordinates: Floats, crs: CRS | None
) -> gpd.GeoDataFrame:
    """Some targets with their own columns and geometry, or else with their coordinates as both."""
    if rows is not None and has_geometry(rows):
        return rows
    if rows is None or len(rows.columns) == 0:
        names = (
            "xyz"[: len(coordinates)]
            if len(coordinates) <= 3
            else [f"x{k}" for k in range(len(coordinates))]
        )
        rows = pd.DataFrame(coordinates.T, numbers if rows is None else rows.index, list(names))
    return with_points(rows, coordinates, crs)


def with_points(table: pd.DataFrame, coordinates: Floats, crs: CRS | None) -> gpd.GeoDataFrame:
    """A row without coordinates gets no geometry."""
    x, y = coordinates[0], coordinates[1] if len(coordinates) > 1 else 0 * coordinates[0]
    points = gpd.points_from_xy(x, y, crs=crs)
    points[np.isnan(x + y)] = None
    return gpd.GeoDataFrame(table.rename(columns={"geometry": "geometry_"}), geometry=points)
