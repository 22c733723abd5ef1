"""Whether the CRS that GDAL finds in a new file is the one that was meant."""

from math import isclose

import numpy as np
from pyproj import CRS

from ...arrays import Floats
from ...errors import KrigingError
from ...geography.crs import crs_label, parse_crs, reproject

# In degrees: about a centimetre. Rounded parameters move a place by far less, and a lost datum
# shift or parameter by a metre or more.
_SAME_PLACE = 1e-7


def keeps_places(meant: CRS | None, written: str | None, places: Floats) -> bool:
    """Whether coordinates (2, n) are the same places in the CRS that was `written` to a file.

    Formats rename and reorder the parts of a CRS, so that its definition alone does not tell.
    """
    crs = parse_crs(written or None)
    if meant is None or crs is None:
        return meant is None
    if meant.equals(crs):
        return True
    if meant.is_engineering or crs.is_engineering:  # a site's grid has no place on the globe
        unit, other_unit = [system.axis_info[0].unit_conversion_factor for system in (meant, crs)]
        return meant.is_engineering == crs.is_engineering and isclose(unit, other_unit)
    for globe in CRS(4326), meant.geodetic_crs or meant:  # the second serves for other planets
        try:
            expected, actual = (reproject(places, system, globe) for system in (meant, crs))
        except KrigingError:
            continue
        return np.allclose(actual, expected, rtol=0, atol=_SAME_PLACE, equal_nan=True)
    return False


def crs_refusal(crs: CRS | None, form: str, others: str) -> KrigingError:
    """The error for a file format that cannot hold a CRS, naming the `others` that can."""
    return KrigingError(
        f"{form} cannot hold the CRS {crs_label(crs)}: a GIS would put the result in the wrong "
        f"place. Write {others}, or use another CRS."
    )
