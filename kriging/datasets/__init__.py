"""Example data. README.md beside this file gives its credits and its licence."""

from pathlib import Path

import geopandas as gpd
import pandas as pd

_FOLDER = Path(__file__).parent
_CRS = 28992
_CLASSES = "ffreq", "soil", "lime", "landuse"


def meuse() -> gpd.GeoDataFrame:
    """Heavy metals (mg/kg) in 155 samples of topsoil from the Meuse's flood plain."""
    table = pd.read_csv(_FOLDER / "meuse.csv", dtype=dict.fromkeys(_CLASSES, str))
    points = gpd.points_from_xy(table.pop("x"), table.pop("y"))
    return gpd.GeoDataFrame(table, geometry=points, crs=_CRS)


def meuse_outline() -> gpd.GeoDataFrame:
    """The polygon of that study area."""
    text = (_FOLDER / "meuse_outline.wkt").read_text()
    return gpd.GeoDataFrame(geometry=gpd.GeoSeries.from_wkt([text]), crs=_CRS)
