"""CSV output that a spreadsheet opens safely."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...tables.geometries import has_geometry
from .columns import with_whole_numbers

_FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Writes a table without its index. Points become x, y and any z, and other shapes WKT."""
    flat = _without_geometry(with_whole_numbers(table)).rename(columns=_escaped)
    is_ascii = "".join(map(str, flat.columns)).isascii()
    for position, (_, column) in enumerate(list(flat.items())):
        if column.dtype.kind not in "biufmM":
            cells = [_escaped(cell) for cell in column]
            flat.isetitem(position, pd.Series(cells, flat.index, dtype=object))
            is_ascii = is_ascii and "".join(map(str, cells)).isascii()
    # Without the byte-order mark, Excel reads UTF-8 as its own code page.
    flat.to_csv(path, index=False, encoding="utf-8" if is_ascii else "utf-8-sig")


def _escaped(cell: object) -> object:
    """Keeps a spreadsheet from taking text for a formula."""
    if not isinstance(cell, str) or not cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return cell
    if pd.notna(pd.to_numeric(cell, errors="coerce")):
        return cell
    return "'" + cell


def _without_geometry(table: pd.DataFrame) -> pd.DataFrame:
    """With points as x, y and any z, unless columns say the same, and other shapes as text."""
    if not has_geometry(table):
        return pd.DataFrame(table)
    shapes = table.geometry
    flat = pd.DataFrame(table).drop(columns=shapes.name)
    if not (shapes.geom_type.dropna() == "Point").all():
        wkt = shapes.to_wkt(rounding_precision=-1)
        flat.insert(flat.shape[1], "wkt", wkt, allow_duplicates=True)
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
    if taken & {"x", "y"}:
        taken |= {"x", "y"}  # the two are renamed together
    for position, (name, axis) in enumerate(axes.items()):
        title = f"point_{name}" if name in taken else name
        flat.insert(position, title, axis, allow_duplicates=True)
    return flat
