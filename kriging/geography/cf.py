"""How the CF conventions, GDAL and rioxarray say which axes a grid has, and in which CRS."""

import json
import os
import re
from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr
from pyproj import CRS
from pyproj.exceptions import CRSError

from ..errors import KrigingError, captured_warnings, listing
from .crs import has_heights, parse_crs

MAPPING = "spatial_ref"  # the name of our grid mapping variable

Attributes = dict[str, Any]
Gridded = xr.Dataset | xr.DataArray

_AXIS_NAMES = (
    ("x", "y"),
    ("lon", "lat"),
    ("longitude", "latitude"),
    ("long", "lat"),
    ("rlon", "rlat"),
    ("easting", "northing"),
)
_LONGITUDE_NAMES = "lon", "long", "longitude"
_STANDARD_NAMES = {
    "X": ("longitude", "grid_longitude", "projection_x_coordinate"),
    "Y": ("latitude", "grid_latitude", "projection_y_coordinate"),
}
_DEGREES = {"X": r"degrees?_?e(ast)?", "Y": r"degrees?_?n(orth)?"}

# The attributes that hold a whole CRS: the first are exact, the others a last resort.
_WKT_KEYS = "crs_wkt", MAPPING
_OTHER_CRS_KEYS = "esri_pe_string", "epsg_code", "proj4", "proj4_params", "proj4text", "proj4string"
_MAPPING_KEYS = {*_WKT_KEYS, "grid_mapping_name", "GeoTransform"}

_METRES_IN = {
    r"m|met(er|re)s?": 1.0,
    r"km|kilomet(er|re)s?": 1000.0,
    r"ft|foot|feet|international_f(oo|ee)t": 0.3048,
    r"us[ _]survey[ _]f(oo|ee)t|us-ft|ftus": 1200 / 3937,
}
# The two feet differ by 2e-6, and files call both of them "ft".
_SAME_UNIT = 1e-5
# In metres. The largest false easting, that of Gauss-Krüger zone 64, is 6.45e7.
_LARGEST_COORDINATE = 1e8


@lru_cache(maxsize=16)
def cf_attributes(srs: str) -> tuple[Attributes, Attributes, Attributes]:
    """The attributes of the grid mapping, of x and of y, for the CRS with this definition."""
    crs = CRS(srs)
    with captured_warnings():  # CF drops some parameters; the WKT has all
        mapping = crs.to_cf()
    mapping[MAPPING] = mapping["crs_wkt"]
    unit = crs.axis_info[0]
    if crs.is_geographic and not np.isclose(unit.unit_conversion_factor, np.radians(1)):
        # To CF, a longitude and a latitude are always in degrees.
        units = {"units": f"{unit.unit_conversion_factor!r} radian"}
        x, y = ({"long_name": f"{name} in {unit.unit_name}"} for name in ("longitude", "latitude"))
        return mapping, x | units, y | units
    if crs.is_projected and "X" not in (axis.get("axis") for axis in crs.cs_to_cf()):
        units = {"units": length_units(crs)}
        x, y = ({"standard_name": f"projection_{name}_coordinate"} for name in "xy")
        return mapping, x | units, y | units
    axes = {axis.get("axis"): axis for axis in crs.cs_to_cf()}
    return mapping, axes.get("X", {}), axes.get("Y", {})


def _cf_length(metres: float) -> str:
    return "metre" if metres == 1 else f"{metres!r} metre"


def length_units(crs: CRS | None) -> str:
    """The unit of lengths in a CRS, as CF spells it: "1" where there is no CRS to tell."""
    if crs is None:
        return "1"
    metres = 1 if crs.is_geographic else crs.axis_info[0].unit_conversion_factor
    return _cf_length(metres)


def height_attributes(crs: CRS | None) -> Attributes:
    """The unit and the direction of a z axis: those of the CRS, or else a height in its unit."""
    if crs is None or not has_heights(crs):
        return {"units": length_units(crs), "positive": "up"}
    axis = crs.axis_info[2]
    units = _cf_length(axis.unit_conversion_factor)
    return {"units": units, "positive": "down" if axis.direction == "down" else "up"}


def _is_in_degrees(attrs: Attributes, axis: str) -> bool:
    return bool(re.fullmatch(_DEGREES[axis], str(attrs.get("units")), re.IGNORECASE))


def _is_marked_as(attrs: Attributes, axis: str) -> bool:
    named = attrs.get("standard_name") in _STANDARD_NAMES[axis]
    return named or attrs.get("axis") == axis or _is_in_degrees(attrs, axis)


def axis_names(surface: Gridded) -> tuple[str, str]:
    """The dimensions along x and along y, by their usual names or else by their attributes."""
    dims = [dim for dim in surface.dims if isinstance(dim, str) and dim in surface.coords]
    spellings = {dim.lower(): dim for dim in dims}
    for x, y in _AXIS_NAMES:
        if x in spellings and y in spellings:
            return spellings[x], spellings[y]
    xs, ys = ([dim for dim in dims if _is_marked_as(surface[dim].attrs, axis)] for axis in "XY")
    if len(xs) == len(ys) == 1 and xs != ys:
        return xs[0], ys[0]
    raise KrigingError(
        f"A grid needs the dimensions x and y, with coordinates; this has {list(surface.dims)}."
    )


def _layers(surface: Gridded) -> list[xr.Variable]:
    if isinstance(surface, xr.DataArray):
        return [surface.variable]
    return [surface.variables[name] for name in surface.data_vars]


def is_mapping(variable: xr.Variable) -> bool:
    """Whether a variable is there only to describe a CRS."""
    return variable.size == 1 and variable.ndim < 2 and bool(_MAPPING_KEYS & set(variable.attrs))


def with_mapping_as_coordinate(surface: xr.Dataset) -> xr.Dataset:
    """The same grid, from which a variable can be picked without losing its CRS."""
    named = {layer.attrs.get("grid_mapping") for layer in _layers(surface)}
    mappings = [name for name in surface if name in named or is_mapping(surface.variables[name])]
    return surface.set_coords(mappings) if mappings else surface


def _mapping_name(layer: xr.Variable, x: str) -> str | None:
    text = layer.encoding.get("grid_mapping")
    if not text:
        text = layer.attrs.get("grid_mapping")
    if not isinstance(text, str):
        return None
    # CF's long form names the axes of each mapping, as in "osgb: x y wgs84: lat lon".
    for name, axes in re.findall(r"(\S+):\s+(.*?)(?=\s+\S+:|$)", text):
        if x in axes.split():
            return name
    return text.strip()


def mapping_of(surface: Gridded) -> Attributes:
    """The attributes of the grid mapping that the variables name, or else of any that is there."""
    variables = surface.variables if isinstance(surface, xr.Dataset) else surface.coords.variables
    x, _ = axis_names(surface)
    named = {name: layer for layer in _layers(surface) if (name := _mapping_name(layer, x))}
    present = {name: variables[name].attrs for name in named if name in variables}
    if len({str(attrs.get("crs_wkt", attrs)) for attrs in present.values()}) > 1:
        raise KrigingError(
            f"The variables have several CRSs, {listing(present)}. Pick one of them."
        )
    if present:
        return next(iter(present.values()))
    for variable in variables.values():
        if is_mapping(variable):
            return variable.attrs
    for name, layer in named.items():
        # Unless it is told otherwise, xarray leaves the mapping behind when a variable is picked.
        source = layer.encoding.get("source")
        if isinstance(source, str) and os.path.isfile(source):
            with xr.open_dataset(source, engine="netcdf4", decode_cf=False) as file:
                if name in file.variables:
                    return file[name].attrs
        elif name != MAPPING and not _has_longitudes(surface):
            raise KrigingError(
                f"The grid's CRS is in the variable {name!r}, which it has lost. Open its file "
                "with decode_coords='all', or give the file's path."
            )
    return {}


def _has_longitudes(surface: Gridded) -> bool:
    x, _ = axis_names(surface)
    attrs = surface[x].attrs
    if attrs.get("standard_name") in ("grid_longitude", "projection_x_coordinate"):
        return False
    marked = attrs.get("standard_name") == "longitude" or _is_in_degrees(attrs, "X")
    return marked or x.lower() in _LONGITUDE_NAMES


def _metres_in(units: object) -> float | None:
    """The length of a unit such as "km" or "0.3048 metre"; None if it is no length."""
    for pattern, metres in _METRES_IN.items():
        number = r"(\d+\.?\d*(?:e[-+]?\d+)?)?"
        if match := re.fullmatch(rf"{number}\s*(?:{pattern})", str(units).strip().lower()):
            return float(match[1]) * metres if match[1] else metres
    return None


@lru_cache(maxsize=16)
def _crs_from_parameters(parameters_as_json: str) -> CRS:
    parameters = json.loads(parameters_as_json)
    try:
        return CRS.from_cf(parameters)
    except (CRSError, KeyError, TypeError, ValueError) as error:
        raise KrigingError(
            f"The grid mapping {parameters['grid_mapping_name']!r} is incomplete or unknown "
            f"({error}). Give the grid its CRS, as with rioxarray's rio.write_crs."
        ) from None


def crs_of(surface: Gridded, mapping: Attributes) -> CRS | None:
    """The CRS that a grid declares, in its `mapping` or elsewhere; None if it declares none."""
    for key in _WKT_KEYS:
        if mapping.get(key):
            return parse_crs(mapping[key])
    x, _ = axis_names(surface)
    texts = [mapping[key] for key in _OTHER_CRS_KEYS if key in mapping]
    if "grid_mapping_name" in mapping:
        parameters = {key: np.asarray(value).tolist() for key, value in mapping.items()}
        if metres := _metres_in(surface[x].attrs.get("units")):
            for key in {"false_easting", "false_northing"} & set(parameters):  # in the axes' unit
                parameters[key] = float(parameters[key]) * metres
        try:
            return _crs_from_parameters(json.dumps(parameters, default=str))
        except KrigingError:
            if not texts:
                raise
    if texts:
        return parse_crs(texts[0])
    for attrs in surface.attrs, *(layer.attrs for layer in _layers(surface)):
        of_gdal = attrs.get("_CRS")
        text = of_gdal.get("wkt") if isinstance(of_gdal, dict) else attrs.get("crs")
        if text is not None:
            try:
                return CRS.from_user_input(text)
            except CRSError:
                continue  # no convention governs "crs", and it may hold any words
    if _has_longitudes(surface):
        return parse_crs("EPSG:4326")
    if x.lower() == "rlon" or surface[x].attrs.get("standard_name") == "grid_longitude":
        raise KrigingError(
            "The grid is in rotated longitude and latitude, but does not say where the pole is. "
            "Give it its CRS, as with rioxarray's rio.write_crs."
        )
    return None


def unit_factor(surface: Gridded, mapping: Attributes, crs: CRS | None) -> float:
    """What the coordinates must be multiplied by to be in the unit of their CRS."""
    if crs is None or not crs.is_projected:
        return 1.0
    axes = [surface[name] for name in axis_names(surface)]
    units = axes[0].attrs.get("units")
    metres = _metres_in(units)
    if units in ("rad", "radian", "radians"):  # the angles of a geostationary satellite's scan
        metres = float(cf_attributes(crs.srs)[0].get("perspective_point_height", 0))
    if not metres:
        return 1.0
    # A unit is often left over from before the coordinates were converted or given their CRS.
    too_far = metres * max(np.abs(axis.values).max() for axis in axes) > _LARGEST_COORDINATE
    if too_far or (metres == 1 and "GeoTransform" in mapping):
        return 1.0
    factor = metres / crs.axis_info[0].unit_conversion_factor
    return 1.0 if abs(factor - 1) < _SAME_UNIT else factor
