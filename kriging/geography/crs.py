"""Reading, naming and converting between coordinate reference systems."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError, ProjError

from ..arrays import Floats
from ..core.threads import Calls, run
from ..errors import KrigingError

_POINTS_PER_CALL = 1 << 16
_COST_PER_POINT = 5000.0  # of a conversion, in the operations by which `run` shares out work


def is_planar(crs: object) -> bool:
    """Whether the `crs` argument asks for planar coordinates with no CRS."""
    return isinstance(crs, str) and crs.lower() == "planar"


def parse_crs(crs: Any, name: str = "crs") -> CRS | None:
    """The CRS that an argument of that `name` gives. None and "planar" give None."""
    if crs is None or is_planar(crs):
        return None
    try:
        return CRS.from_user_input(crs)
    except CRSError:
        raise KrigingError(
            f"{name}={crs!r} is not a coordinate reference system. Give a code such as "
            "'EPSG:28992', WKT or a PROJ string."
        ) from None


def same_crs(a: CRS | None, b: CRS | None) -> bool:
    """Whether two CRSs are the same, apart from the order of their axes."""
    if a is None or b is None:
        return a is b
    return a.srs == b.srs or a.equals(b, ignore_axis_order=True)


def unit_of(crs: CRS | None) -> str:
    """The name of the unit of a CRS's coordinates."""
    return "coordinate unit" if crs is None else crs.axis_info[0].unit_name


def length_unit(crs: CRS | None) -> str:
    """The name of the unit of distances and ranges in a CRS."""
    return "metre" if crs is not None and crs.is_geographic else unit_of(crs)


def radians_per_unit(crs: CRS) -> float:
    """The size of a geographic CRS's unit."""
    return crs.axis_info[0].unit_conversion_factor


def crs_label(crs: CRS | None) -> str:
    """What a message calls a CRS: its code, if it has one, and its name."""
    if crs is None:
        return "planar coordinates with no CRS"
    code = crs.to_authority(min_confidence=100)
    return f"{':'.join(code)} ({crs.name})" if code else crs.name


@lru_cache(maxsize=16)
def _transformer(source: str, target: str, with_heights: bool) -> Transformer:
    # Without a geoid's grid, PROJ would take one datum's heights for the other's.
    is_strict = with_heights and _height_datum(CRS(source)) != _height_datum(CRS(target))
    return Transformer.from_crs(source, target, always_xy=True, allow_ballpark=not is_strict)


def _height_datum(crs: CRS) -> str:
    if crs.is_bound and crs.source_crs is not None:
        crs = crs.source_crs
    datum = crs.sub_crs_list[-1].datum if crs.is_compound else None
    return "the ellipsoid" if datum is None else datum.name


def has_heights(crs: CRS | None) -> bool:
    """Whether a CRS says what a third coordinate is, as a compound or an Earth-centred one does."""
    return crs is not None and len(crs.axis_info) == 3


@lru_cache(maxsize=16)
def _geographic_crs(srs: str) -> CRS | None:
    base = CRS(srs).geodetic_crs
    return base.to_2d() if base is not None and base.is_geographic else None


def geographic_crs_of(crs: CRS) -> CRS | None:
    """The longitude and latitude that a CRS is built on; None for one that is no map."""
    return _geographic_crs(crs.srs)


def reproject(
    coordinates: Floats, source: CRS, target: CRS, threads: int | None = 1, heights: bool = False
) -> Floats:
    """Converts the x and y of coordinates of shape (axes, points) from one CRS to another.

    A point that has no image becomes infinite. With `heights`, the third axis is converted too, if
    both CRSs say what it is. It always is to or from Earth-centred coordinates.
    """
    if same_crs(source, target):
        return coordinates
    if source.is_geocentric and len(coordinates) < 3:
        raise KrigingError(
            f"{crs_label(source)} is Earth-centred, and its x and y alone are no place. Convert "
            "the points to a projected CRS, or to longitude and latitude."
        )
    with_heights = heights and has_heights(source) and has_heights(target)
    axes = 3 if with_heights or source.is_geocentric or target.is_geocentric else 2
    result = np.array(coordinates, order="C")
    try:
        transformer = _transformer(source.srs, target.srs, with_heights)
        convert = partial(transformer.transform, inplace=True)
        calls = [
            partial(convert, *result[:axes, start : start + _POINTS_PER_CALL])
            for start in range(0, result.shape[1], _POINTS_PER_CALL)
        ]
        run(Calls(calls, _COST_PER_POINT * result.shape[1]), threads)
    except ProjError as error:
        cause = str(error)
        if with_heights:
            cause = "PROJ lacks the grid that relates their heights. Use one vertical datum."
        raise KrigingError(
            f"Cannot convert from {crs_label(source)} to {crs_label(target)}: {cause}"
        ) from None
    return result


def turn_of(crs: CRS | None) -> float:
    """A whole circle of longitude in a geographic CRS's unit; infinite for any other."""
    if crs is None or not crs.is_geographic:
        return np.inf
    return round(2 * np.pi / radians_per_unit(crs), 9)


def wrapped_near(x: Floats, centre: float, period: float) -> Floats:
    """Moves x by whole periods to within half a period of a centre, if the period is finite."""
    if period == np.inf:
        return x
    with np.errstate(invalid="ignore"):
        return x - period * np.rint((x - centre) / period)
