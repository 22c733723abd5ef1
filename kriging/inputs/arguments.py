"""The types of the arguments that several public functions share."""

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import geopandas as gpd
import pandas as pd
import shapely
import xarray as xr
from numpy.typing import ArrayLike
from pyproj import CRS

from ..io.rasters import Categories
from ..statistics.trends import TrendArgument as TrendArgument

FilePath: TypeAlias = str | os.PathLike[str]
Table: TypeAlias = pd.DataFrame | FilePath
Places: TypeAlias = pd.DataFrame | gpd.GeoSeries | FilePath | ArrayLike
Values: TypeAlias = Hashable | ArrayLike
Numbers: TypeAlias = float | Sequence[float]
CRSLike: TypeAlias = CRS | str | int
GridLike: TypeAlias = xr.Dataset | xr.DataArray | FilePath
Mask: TypeAlias = gpd.GeoDataFrame | gpd.GeoSeries | shapely.Geometry | FilePath
Rasters: TypeAlias = Mapping[Any, xr.DataArray | FilePath | Categories]
Covariates: TypeAlias = Hashable | Rasters | Sequence[Hashable | Rasters]
SecondaryVariables: TypeAlias = str | Mapping[str, Table] | Sequence[str | Mapping[str, Table]]
Chunks: TypeAlias = int | tuple[int, int] | Mapping[str, int] | Literal["auto"]
