"""Points, lines and polygons to GeoPackage, GeoParquet, GeoJSON and CSV."""

import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from shapely.affinity import translate

from ..errors import KrigingError, listing
from ..geography.locations import has_geometry

SUFFIXES = ".csv", ".gpkg", ".geojson", ".parquet"


def _as_text(cell: Any) -> Any:
    """Keeps a spreadsheet from taking text for a formula."""
    if isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")):
        return cell if pd.notna(pd.to_numeric(cell, errors="coerce")) else "'" + cell
    return cell


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """With points as x and y, unless two columns say the same, and other shapes as text."""
    if not has_geometry(table):
        return pd.DataFrame(table)
    flat, shapes = pd.DataFrame(table).drop(columns=table.geometry.name), table.geometry
    if not (shapes.geom_type.dropna() == "Point").all():
        flat.insert(flat.shape[1], "wkt", shapes.to_wkt(rounding_precision=-1), True)
        return flat
    numbers, placed = flat.select_dtypes("number"), shapes.x.notna()
    axes = {"y": shapes.y, "x": shapes.x}
    if all(numbers[placed].eq(own[placed], axis=0).all().any() for own in axes.values()):
        return flat
    prefix = "point_" if {"x", "y"} & {str(name).lower() for name in flat.columns} else ""
    for name, own in axes.items():
        flat.insert(0, prefix + name, own, True)
    return flat


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    flat = _flat(table).apply(lambda own: own if own.dtype.kind in "biufM" else own.map(_as_text))
    flat = flat.rename(columns=_as_text)
    text = [
        map(str, flat.columns),
        *(map(str, own) for _, own in flat.items() if own.dtype.kind == "O"),
    ]
    plain = all("".join(own).isascii() for own in text)
    # Without the mark, Excel reads UTF-8 as its own code page.
    flat.to_csv(path, index=False, encoding="utf-8" if plain else "utf-8-sig")


def _write_layer(table: pd.DataFrame, draft: Path, old: Path) -> None:
    import pyogrio

    names, options = pd.Series([str(name).lower() for name in table.columns]), {}
    if draft.suffix.lower() == ".geojson":
        if table.crs is not None:
            table = table.to_crs(4326)
            if (table.bounds.abs() > 180).any(axis=None):
                turns = np.nan_to_num(np.floor((table.bounds["minx"].to_numpy() + 180) / 360))
                shapes = [
                    own and translate(own, -360 * k)
                    for own, k in zip(table.geometry, turns, strict=True)
                ]
                table = table.set_geometry(shapes, crs=4326)
                options = {"RFC7946": "YES", "COORDINATE_PRECISION": "10"}  # cuts at 180°
    else:
        if names.duplicated().any():
            twice = table.columns[names.duplicated(keep=False)]
            raise KrigingError(
                f"To a GeoPackage, {listing(twice)} are one name. Rename all but one."
            )
        # The file's own columns must not take the place of the user's.
        for option, name in ("FID", "fid"), ("GEOMETRY_NAME", "geom"):
            options[option] = name + "_" * (name in set(names))
        if old.is_file() and _has_other_content(old):
            shutil.copyfile(old, draft)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of having no CRS
        pyogrio.write_dataframe(
            table.rename(columns=str), draft, layer=draft.stem, layer_options=options
        )
    if pyogrio.read_info(
        draft, layer=draft.stem if "FID" in options else None, force_feature_count=True
    )["features"] != len(table):
        raise OSError("it came out incomplete. Is the disk full?")


def _has_other_content(path: Path) -> bool:
    """A GeoPackage's other layers stay in it."""
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"


def write_table(table: pd.DataFrame, draft: Path, old: Path) -> None:
    table, suffix = table.copy(deep=False), draft.suffix.lower()
    table.attrs = {}
    if suffix == ".csv":
        _write_csv(table, draft)
    elif table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()]
        raise KrigingError(
            f"Several columns are named {listing(twice)}. Rename them, or write a .csv."
        )
    elif suffix == ".parquet":
        table.rename(columns=str).to_parquet(draft)
    elif has_geometry(table):
        _write_layer(table, draft, old)
    else:
        raise KrigingError(f"The table has no geometry for {draft.name}. Write it as .csv.")
