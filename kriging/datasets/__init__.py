"""Example data. README.md beside this file gives its credits and its licence."""

from pathlib import Path

import geopandas as gpd
import pandas as pd

__all__ = ["meuse", "meuse_outline"]

_FOLDER = Path(__file__).parent
_DUTCH_GRID = 28992  # the EPSG code of Amersfoort / RD New
_CLASS_COLUMNS = "ffreq", "soil", "lime", "landuse"


def meuse() -> gpd.GeoDataFrame:
    """Heavy metals in 155 samples of topsoil from the flood plain of the Meuse, near Stein.

    Returns
    -------
    geopandas.GeoDataFrame
        A point for each sample, in EPSG:28992, whose unit is the metre. The columns are:

        - `cadmium`, `copper`, `lead` and `zinc`: the concentrations, in mg/kg.
        - `elev`: the height above the local river bed, in metres.
        - `dist.m` and `dist`: the distance to the river, in metres and scaled to between 0 and 1.
        - `om`: the organic matter, in percent.
        - `ffreq`, `soil`, `lime` and `landuse`: the classes of flooding frequency, soil type, lime
          and land use, as text.

    References
    ----------
    Burrough, P. A. and McDonnell, R. A. (1998). Principles of Geographical Information Systems.
    Oxford University Press.

    Examples
    --------
    >>> import kriging as kg
    >>> samples = kg.datasets.meuse()
    >>> len(samples), int(samples["zinc"].max())
    (155, 1839)
    """
    table = pd.read_csv(_FOLDER / "meuse.csv", dtype=dict.fromkeys(_CLASS_COLUMNS, str))
    points = gpd.points_from_xy(table.pop("x"), table.pop("y"))
    return gpd.GeoDataFrame(table, geometry=points, crs=_DUTCH_GRID)


def meuse_outline() -> gpd.GeoDataFrame:
    """The study area of the `meuse` samples, for use as a mask.

    Returns
    -------
    geopandas.GeoDataFrame
        One polygon, in EPSG:28992.

    Examples
    --------
    >>> import kriging as kg
    >>> hectares = kg.datasets.meuse_outline().area.sum() / 10_000
    >>> round(hectares)
    496
    """
    text = (_FOLDER / "meuse_outline.wkt").read_text()
    return gpd.GeoDataFrame(geometry=gpd.GeoSeries.from_wkt([text]), crs=_DUTCH_GRID)
