"""Points, lines and polygons to GeoPackage, GeoParquet, GeoJSON and CSV."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import KrigingError, listing
from ..tables.locations import has_geometry
from ..tables.provenance import Stamp
from .atomic_writes import replacing

SUFFIXES = ".csv", ".gpkg", ".geojson", ".parquet"


def _as_text(cell: Any) -> Any:
    """Keeps a spreadsheet from taking text for a formula."""
    if isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")):
        return cell if pd.notna(pd.to_numeric(cell, errors="coerce")) else "'" + cell
    return cell


def _with_whole_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Integers among objects, in categories or in Arrow columns would become floats or text."""
    table = table.copy(deep=False)
    for position, (_, column) in enumerate(table.items()):
        if column.dtype == object or isinstance(column.dtype, pd.CategoricalDtype | pd.ArrowDtype):
            known = column.dropna().astype(object)
            is_whole = pd.api.types.infer_dtype(known) == "integer"
            if is_whole and len(known) and -(2**63) <= known.min() <= known.max() < 2**63:
                numbers = np.zeros(len(column), np.int64)
                absent = column.isna().to_numpy()
                numbers[~absent] = known
                table.isetitem(position, pd.arrays.IntegerArray(numbers, absent))
    return table


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """With points as x, y and any z, unless columns say the same, and other shapes as text."""
    if not has_geometry(table):
        return pd.DataFrame(table)
    shapes = table.geometry
    flat = pd.DataFrame(table).drop(columns=shapes.name)
    if not (shapes.geom_type.dropna() == "Point").all():
        flat.insert(flat.shape[1], "wkt", shapes.to_wkt(rounding_precision=-1), True)
        return flat
    numbers = flat.select_dtypes("number").to_numpy(float, na_value=np.nan)

    def is_in_a_column(axis: pd.Series) -> bool:
        known = axis.dropna().to_numpy()
        return bool((numbers[axis.notna()] == known[:, None]).all(axis=0).any())

    axes = {}
    if not (is_in_a_column(shapes.x) and is_in_a_column(shapes.y)):
        axes = {"x": shapes.x, "y": shapes.y}
    if shapes.has_z.any() and not is_in_a_column(shapes.z):
        axes["z"] = shapes.z
    taken = {str(name).lower() for name in flat.columns}
    for position, (name, axis) in enumerate(axes.items()):
        clashes = taken & ({"z"} if name == "z" else {"x", "y"})
        flat.insert(position, f"point_{name}" if clashes else name, axis, True)
    return flat


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    flat = _flat(table).rename(columns=_as_text)
    plain = "".join(map(str, flat.columns)).isascii()
    for position, (_, column) in enumerate(list(flat.items())):
        if column.dtype.kind not in "biufmM":
            cells = [_as_text(cell) for cell in column]
            flat.isetitem(position, pd.Series(cells, flat.index, dtype=object))
            plain = plain and "".join(map(str, cells)).isascii()
    # Without the mark, Excel reads UTF-8 as its own code page.
    flat.to_csv(path, index=False, encoding="utf-8" if plain else "utf-8-sig")


def write_table(table: pd.DataFrame, output: Path, inputs: Iterable[Stamp] = ()) -> None:
    """Writes a table to a checked path, in its suffix's format, replacing none of the `inputs`."""
    suffix = output.suffix.lower()
    table = table.copy(deep=False)
    table.attrs = {}
    if suffix != ".parquet":
        table = _with_whole_numbers(table)
    if suffix != ".csv":
        table = table.rename(columns=str)
        if table.columns.has_duplicates:
            twice = table.columns[table.columns.duplicated()]
            raise KrigingError(
                f"Several columns are named {listing(twice)}. Rename them, or write a .csv."
            )
    if suffix in (".gpkg", ".geojson") and not has_geometry(table):
        raise KrigingError(f"The table has no geometry for {output.name}. Write it as .csv.")
    if suffix == ".gpkg":
        from .geopackage import write_geopackage

        write_geopackage(table, output, inputs)
        return
    with replacing(output, inputs) as draft:
        if suffix == ".csv":
            _write_csv(table, draft)
        elif suffix == ".parquet":
            with draft.open("wb") as file:
                table.to_parquet(file)
        else:
            from .geojson import write_geojson

            write_geojson(table, draft)
