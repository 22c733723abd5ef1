"""Grids to and from xarray, with the CRS where rioxarray, GDAL and QGIS look for it."""

import warnings
from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pyproj import CRS
from xarray.indexes import PandasIndex

from ..arrays import Booleans, Floats
from ..errors import KrigingError
from .crs import parse_crs
from .grid import Grid

MAPPING = "spatial_ref"
_AXES = ("x", "y"), ("lon", "lat"), ("longitude", "latitude")
_OUTER = {"z": {"axis": "Z"}, "time": {"axis": "T"}}

Attributes = dict[str, Any]


@lru_cache(maxsize=16)
def _cf_attributes(srs: str) -> tuple[Attributes, Attributes, Attributes]:
    """Those of the grid mapping, of x and of y."""
    crs = CRS(srs)
    with warnings.catch_warnings(action="ignore"):  # CF drops some parameters; the WKT has all
        mapping = crs.to_cf()
    axes = {axis.get("axis"): axis for axis in crs.cs_to_cf()}
    return mapping | {MAPPING: mapping["crs_wkt"]}, axes.get("X", {}), axes.get("Y", {})


def to_dataset(
    grid: Grid,
    layers: Mapping[str, tuple[Any, str]],
    attrs: Attributes,
    outer: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """`layers` holds each variable's values and long name, and `outer` any axes before y."""
    mapping, x, y = _cf_attributes(grid.crs.srs) if grid.crs else ({}, {}, {})
    geotransform = " ".join(map(repr, grid.geotransform))
    # Built from its parts, as xarray's own alignment would take as long as a small map.
    variables: dict[Hashable, xr.Variable] = {}
    indexes = {}
    axes = [(name, own, _OUTER.get(name, {})) for name, own in (outer or {}).items()]
    axes += [("y", grid.y, y | {"axis": "Y"}), ("x", grid.x, x | {"axis": "X"})]
    for name, centres, attributes in axes:
        indexes[name] = PandasIndex(pd.Index(centres), name)
        variables |= indexes[name].create_variables()
        variables[name].attrs = dict(attributes)
    mapping = mapping | {"GeoTransform": geotransform}
    variables[MAPPING] = xr.Variable((), np.array(0), mapping, fastpath=True)
    data = {
        # In attrs, unlike in encoding, grid_mapping survives arithmetic.
        name: xr.Variable(
            tuple(indexes), values, {"long_name": label, "grid_mapping": MAPPING}, fastpath=True
        )
        for name, (values, label) in layers.items()
    }
    return xr.Dataset(data, xr.Coordinates(variables, indexes), attrs)


def to_realizations(
    grid: Grid, outer: Mapping[str, Any], draws: Floats, name: str, attrs: Attributes
) -> xr.DataArray:
    outer = {"realization": np.arange(len(draws)), **outer}
    array = to_dataset(grid, {"simulation": (draws, f"simulated {name}")}, {}, outer)["simulation"]
    return array.assign_attrs(attrs)


def filled_cells(surface: xr.Dataset | xr.DataArray) -> Booleans | None:
    """Where a map has a value; None if it holds no map."""
    x, y = axis_names(surface)
    layer = surface.get("prediction") if isinstance(surface, xr.Dataset) else surface
    if layer is None:
        return None
    return (
        layer.notnull()
        .any([dim for dim in layer.dims if dim not in (x, y)])
        .transpose(y, x)
        .to_numpy()
    )


def axis_names(surface: xr.Dataset | xr.DataArray) -> tuple[str, str]:
    for x, y in _AXES:
        if {x, y} <= set(surface.dims) & set(surface.coords):
            return x, y
    raise KrigingError(
        f"A grid needs the dimensions x and y, with coordinates; this has {list(surface.dims)}."
    )


def _step(centres: Floats, stored: float, name: str) -> float:
    if len(centres) == 0 or (len(centres) == 1 and not stored):
        raise KrigingError(f"The grid has {len(centres)} cells along {name}, and no cell size.")
    if stored and np.allclose(np.diff(centres), stored, rtol=1e-6, atol=0):
        return stored
    step = float(centres[-1] - centres[0]) / (len(centres) - 1)
    even = centres[0] + step * np.arange(len(centres))
    if not np.abs(centres - even).max() < 0.01 * abs(step):
        raise KrigingError(f"The grid's {name} coordinates must be evenly spaced.")
    return step


def grid_of(surface: xr.Dataset | xr.DataArray) -> Grid:
    """The grid on which a Dataset or DataArray lies, also after it has been sliced."""
    x_name, y_name = axis_names(surface)
    variables = surface.variables if isinstance(surface, xr.Dataset) else surface.coords.variables
    mapping = next(
        (
            variable.attrs
            for variable in variables.values()
            if {"crs_wkt", MAPPING, "GeoTransform"} & set(variable.attrs)
        ),
        {},
    )
    stored = [float(number) for number in mapping.get("GeoTransform", "").split()] or [0] * 6
    if stored[2] or stored[4]:
        raise KrigingError("The grid is rotated. Warp it to a north-up grid first.")
    x, y = (np.asarray(surface[name], dtype=float) for name in (x_name, y_name))
    steps = _step(x, stored[1], x_name), _step(y, stored[5], y_name)
    crs = mapping.get("crs_wkt") or mapping.get(MAPPING) or ("EPSG:4326" if x_name != "x" else None)
    return Grid(x, y, steps, parse_crs(crs))
