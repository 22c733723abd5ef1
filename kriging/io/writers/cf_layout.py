"""Any grid, laid out as the CF conventions ask and as GDAL expects, for NetCDF and Zarr."""

from typing import Any

import numpy as np
import xarray as xr

from ...geography.cf import MAPPING, axis_names, height_attributes, is_mapping
from ...geography.dataset import grid_of, to_dataset
from ...geography.grid import Grid
from .spelling import legal_names

CONVENTIONS = "CF-1.9"  # the first that allows 64-bit and unsigned integers

# A slash would make a group. NetCDF also forbids control characters, a space at the end, and
# punctuation at the start.
_FORBIDDEN = r"[/\\\x00-\x1f\x7f]|^[^\w\x80-\U0010ffff]|\s$"
_OF_THE_OLD_FILE = "grid_mapping", "_CRS", "coordinates", "_NCProperties"


def _storable(value: Any) -> Any:
    """An attribute's value as text, a number or a row of numbers."""
    if isinstance(value, str) or (
        isinstance(value, list | tuple) and value and all(isinstance(word, str) for word in value)
    ):
        return value
    try:
        array = np.asarray(value)
    except ValueError:  # rows of unequal lengths
        return str(value)
    return value if array.dtype.kind in "iuf" and array.ndim <= 1 else str(value)


def _attributes(attrs: dict[Any, Any]) -> dict[str, Any]:
    names = legal_names((key for key in attrs if key not in _OF_THE_OLD_FILE), _FORBIDDEN)
    return {name: _storable(attrs[key]) for key, name in names.items()}


def _describe_outer_axes(surface: xr.Dataset, grid: Grid) -> None:
    for name in surface.coords:
        axis = surface.variables[name]
        if axis.attrs.get("axis") == "Z":
            axis.attrs = height_attributes(grid.crs) | axis.attrs
        elif axis.attrs.get("axis") == "T" and axis.dtype.kind == "M":
            axis.attrs.setdefault("standard_name", "time")
        elif axis.attrs.get("axis") == "T" and axis.dtype.kind != "O" and "units" not in axis.attrs:
            del axis.attrs["axis"]  # CF's time counts from a date, and plain numbers have none


def cf_layout(surface: xr.Dataset) -> tuple[xr.Dataset, Grid]:
    """A copy of a grid that is ready to be stored, and its geometry.

    Its variables end in (y, x), and each names the one grid mapping. That and the axes are made
    anew, as slicing, reprojection and other files all leave stale attributes behind.
    """
    grid = grid_of(surface)
    x, y = axis_names(surface)
    mappings = [name for name, variable in surface.variables.items() if is_mapping(variable)]
    surface = surface.drop_vars(mappings).drop_encoding().transpose(..., y, x)
    fresh = to_dataset(grid, {}, {}).variables
    axes = {x: (x, grid.x, fresh["x"].attrs), y: (y, grid.y, fresh["y"].attrs)}
    if grid.crs is None:
        for axis, (_, _, attrs) in axes.items():
            attrs.update(surface[axis].attrs)
    surface = surface.assign_coords(axes | {MAPPING: fresh[MAPPING]}).copy()

    names = legal_names({**surface.variables, **surface.sizes}, _FORBIDDEN)
    surface.attrs = _attributes(surface.attrs) | {"Conventions": CONVENTIONS}
    for name, variable in surface.variables.items():
        variable.attrs = _attributes(variable.attrs)
        if names[name] != name:
            variable.attrs.setdefault("long_name", str(name))
        if name in surface.data_vars and grid.crs and {x, y} <= set(variable.dims):
            variable.attrs["grid_mapping"] = MAPPING
        if "flag_values" in variable.attrs and not isinstance(variable.attrs["flag_values"], str):
            variable.attrs["flag_values"] = np.asarray(
                variable.attrs["flag_values"], variable.dtype
            )
    _describe_outer_axes(surface, grid)
    return surface.rename({name: new for name, new in names.items() if new != name}), grid
