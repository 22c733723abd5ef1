"""Grids to and from xarray, with the CRS where rioxarray, GDAL and QGIS look for it."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.indexes import PandasIndex

from ..arrays import Floats
from ..errors import KrigingError
from .cf import MAPPING, Attributes, axis_names, cf_attributes, crs_of, mapping_of, unit_factor
from .grid import Grid

_OUTER_ATTRIBUTES = {"z": {"axis": "Z"}, "time": {"axis": "T"}}

# Of a cell: how far a centre may lie from its even place, as after rounding to a few decimals.
_UNEVENNESS = 0.01


def to_dataset(
    grid: Grid,
    layers: Mapping[str, tuple[Any, str]],
    attrs: Attributes,
    outer: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """A Dataset on a grid, with its CRS.

    Parameters
    ----------
    layers
        Each variable's values and long name.
    attrs
        The Dataset's attributes.
    outer
        The coordinates of any dimensions before y and x.
    """
    mapping: Attributes = {}
    x: Attributes = {}
    y: Attributes = {}
    if grid.crs is not None:
        mapping, x, y = cf_attributes(grid.crs.srs)
    if outer is None:
        outer = {}
    geotransform = " ".join(map(repr, grid.geotransform))
    # Built from its parts, as xarray's own alignment would take as long as a small map.
    variables: dict[Hashable, xr.Variable] = {}
    indexes = {}
    axes = [(name, labels, _OUTER_ATTRIBUTES.get(name, {})) for name, labels in outer.items()]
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
    """Draws of the variable `name` on a grid, along a first dimension called realization."""
    outer = {"realization": np.arange(len(draws)), **outer}
    array = to_dataset(grid, {"simulation": (draws, f"simulated {name}")}, {}, outer)["simulation"]
    return array.assign_attrs(attrs)


def _even_axis(centres: Floats, stored: float, name: str) -> tuple[Floats, float]:
    """The centres and their step. `stored` is the step in the GeoTransform, or else 0."""
    if len(centres) == 0 or (len(centres) == 1 and not stored):
        raise KrigingError(f"The grid has {len(centres)} cells along {name}, and no cell size.")
    if stored and np.allclose(np.diff(centres), stored, rtol=1e-6, atol=0):
        return centres, stored
    index = np.arange(len(centres))
    step = float(centres[-1] - centres[0]) / (len(centres) - 1)
    if np.abs(centres - centres[0] - step * index).max() < _UNEVENNESS * abs(step):
        return centres, step
    single = centres.astype(np.float32)
    if np.isfinite(centres).all() and (single == centres).all():
        # Single precision moves each centre by a unit or two in its last place. The straight
        # line through all of them gives back the axis that was meant.
        step, start = np.polyfit(index, centres, 1)
        even = start + step * index
        rounding = 2 * float(np.spacing(np.abs(single).max()))
        if np.abs(centres - even).max() < min(rounding, abs(step) / 3):
            return even, float(step)
    raise KrigingError(f"The grid's {name} coordinates must be evenly spaced.")


def _stored_geotransform(mapping: Attributes) -> list[float]:
    given = mapping.get("GeoTransform", ())
    numbers = given.replace(",", " ").split() if isinstance(given, str) else np.ravel(given)
    if len(numbers) != 6:
        return [0.0] * 6
    return [float(number) for number in numbers]


def grid_of(surface: xr.Dataset | xr.DataArray) -> Grid:
    """The grid on which a Dataset or DataArray lies, also after it has been sliced.

    The centres come in the order of the coordinates, and in the unit of the CRS.
    """
    names = axis_names(surface)
    mapping = mapping_of(surface)
    stored = _stored_geotransform(mapping)
    if stored[2] or stored[4]:
        raise KrigingError("The grid is rotated. Warp it to a north-up grid first.")
    crs = crs_of(surface, mapping)
    x, y = (np.asarray(surface[name], dtype=float) for name in names)
    if crs is not None and crs.is_geographic and len(x) > 2:
        x = np.unwrap(x, period=360)  # as in 179, 180, -179
    x, dx = _even_axis(x, stored[1], names[0])
    y, dy = _even_axis(y, stored[5], names[1])
    factor = unit_factor(surface, mapping, crs)
    return Grid(x * factor, y * factor, (dx * factor, dy * factor), crs)
