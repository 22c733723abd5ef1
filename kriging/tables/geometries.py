"""A table's geometries, where they come as text or under a CRS that stands for none."""

import re
from typing import Any

import geopandas as gpd
import pandas as pd
from pyproj import CRS
from shapely.errors import ShapelyError

from ..errors import KrigingError, listing
from .coordinate_names import pairs_among
from .notation import stripped_text

GEOMETRY_NAMES = "wkt", "geometry", "geom", "wkt_geom"
# A GeoPackage's srs_id 0, -1 and 99999, also as a .prj spells them after an export.
_UNDEFINED = re.compile(r"(?i)(?:gcs.)?undefined.(?:geographic.|cartesian.)?srs")
# What GDAL writes for no CRS in formats that must have one, such as MapInfo's.
_UNDEFINED_LOCAL = re.compile(r"(?i)nonearth|unknown|unnamed|undefined")


def has_geometry(data: object) -> bool:
    """Whether some data is a GeoDataFrame that still has its geometry column."""
    return isinstance(data, gpd.GeoDataFrame) and data.active_geometry_name in data.columns


def _is_undefined(crs: CRS) -> bool:
    if _UNDEFINED.fullmatch(crs.name):
        return True
    if not (_UNDEFINED_LOCAL.fullmatch(crs.name) and crs.is_engineering):
        return False
    return crs.axis_info[0].unit_conversion_factor == 1  # any other unit is worth keeping


def without_undefined_crs(data: Any) -> Any:
    """Geometries with no CRS, if theirs only says that it is undefined. All else passes through."""
    has_shapes = has_geometry(data) or isinstance(data, gpd.GeoSeries)
    if has_shapes and data.crs is not None and _is_undefined(data.crs):
        return data.set_crs(None, allow_override=True)
    return data


def with_shapes(table: pd.DataFrame) -> pd.DataFrame:
    """A plain table with its well-known text as its geometry, if it has no other coordinates."""
    names = [name for name in table.columns if str(name).lower() in GEOMETRY_NAMES]
    if has_geometry(table) or len(names) != 1 or pairs_among(table.columns):
        return table
    parts = (
        stripped_text(table[names[0]]).astype(object).str.extract(r"(?s)^(?:SRID=([0-9]+);)?(.+)")
    )
    codes = parts[0].dropna().unique()
    if len(codes) > 1:
        raise KrigingError(
            f"The geometries in {names[0]!r} are in several CRSs, {listing(codes)}. Convert them "
            "to one."
        )
    srid = None
    if len(codes) and int(codes[0]) != 0:  # PostGIS writes 0 for an unknown CRS
        srid = int(codes[0])
    try:
        text = parts[1].to_numpy(object, na_value=None)
        shapes = gpd.GeoSeries.from_wkt(text, table.index, srid)
    except (ShapelyError, RuntimeError) as error:
        raise KrigingError(
            f"The column {names[0]!r} must hold well-known text, such as POINT (5 52): {error}."
        ) from None
    shaped = gpd.GeoDataFrame(table.drop(columns=names), geometry=shapes)
    shaped.attrs = table.attrs
    return shaped
