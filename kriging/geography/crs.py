"""Reading, naming and converting between coordinate reference systems."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError, ProjError

from ..arrays import Floats
from ..core.threads import Calls, run
from ..errors import KrigingError

_BATCH = 1 << 16


def is_planar(crs: object) -> bool:
    return isinstance(crs, str) and crs.lower() == "planar"


def parse_crs(crs: Any, name: str = "crs") -> CRS | None:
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
    if a is None or b is None:
        return a is b
    return a.srs == b.srs or a.equals(b, ignore_axis_order=True)


def unit_of(crs: CRS | None) -> str:
    return "coordinate unit" if crs is None else crs.axis_info[0].unit_name


def length_unit(crs: CRS | None) -> str:
    """Of distances and ranges."""
    return "metre" if crs is not None and crs.is_geographic else unit_of(crs)


def radians_per_unit(crs: CRS) -> float:
    return crs.axis_info[0].unit_conversion_factor


def crs_label(crs: CRS | None) -> str:
    if crs is None:
        return "planar coordinates with no CRS"
    code = crs.to_authority(min_confidence=100)
    return f"{':'.join(code)} ({crs.name})" if code else crs.name


@lru_cache(maxsize=16)
def _transformer(source: str, target: str) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)


@lru_cache(maxsize=16)
def _geographic_crs(srs: str) -> CRS | None:
    base = CRS(srs).geodetic_crs
    return base.to_2d() if base is not None and base.is_geographic else None


def geographic_crs_of(crs: CRS) -> CRS | None:
    """The longitude and latitude that a CRS is built on; None for one that is no map."""
    return _geographic_crs(crs.srs)


def reproject(coordinates: Floats, source: CRS, target: CRS, threads: int | None = 1) -> Floats:
    """Converts the first two rows. A point that has no image becomes infinite."""
    if same_crs(source, target):
        return coordinates
    result = np.array(coordinates, order="C")
    try:
        convert = partial(_transformer(source.srs, target.srs).transform, inplace=True)
        starts = range(0, result.shape[1], _BATCH)
        calls = [partial(convert, *result[:2, start : start + _BATCH]) for start in starts]
        run(Calls(calls, 5000.0 * result.shape[1]), threads)
    except ProjError as error:
        raise KrigingError(
            f"Cannot convert from {crs_label(source)} to {crs_label(target)}: {error}"
        ) from None
    return result
