"""The points that stand for a block or a polygon."""

from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from numpy.polynomial.legendre import leggauss
from pyproj import CRS

from ..arrays import Floats, finite_numbers
from ..errors import KrigingError
from .crs import radians_per_unit, unit_of
from .locations import has_geometry

POLYGON_NODES = 256
_MOST_TRIES = 1 << 22
_STEPS = np.array([[0.7548776662466927], [0.5698402909980532]])  # Roberts's even sequence


@dataclass(frozen=True, eq=False)
class Block:
    """Four-point Gauss-Legendre quadrature on each axis."""

    offsets: Floats  # (dims, nodes)
    weights: Floats

    @classmethod
    def of(cls, given: Any, dims: int, crs: CRS | None) -> "Block":
        sides = finite_numbers("block", given)
        sides = sides * min(dims, 2) if np.ndim(given) == 0 else sides
        if not (0 < len(sides) <= min(dims, 3) and min(sides) >= 0 < max(sides)):
            raise KrigingError(
                f"block must be a size, or (width, height), for up to {min(dims, 3)} axes, and "
                f"greater than 0, not {given!r}."
            )
        if crs is not None and crs.is_geographic and max(sides[:2]) * radians_per_unit(crs) > 0.17:
            raise KrigingError(
                f"block={given!r} is in {unit_of(crs)}s here, and must be under 10°. For metres, "
                "project the samples, or give a grid a projected to_crs."
            )
        nodes, shares = leggauss(4)
        picks = np.indices((4,) * len(sides)).reshape(len(sides), -1)
        offsets = np.pad(
            nodes[picks] * np.array(sides)[:, None] / 2, ((0, dims - len(sides)), (0, 0))
        )
        return cls(offsets, np.prod(shares[picks] / 2, axis=0))

    def around(self, centres: Floats) -> Floats:
        """Of shape (dims, nodes, targets)."""
        return centres[:, None] + self.offsets[:, :, None]


def are_polygons(targets: Any) -> bool:
    if not (has_geometry(targets) or isinstance(targets, gpd.GeoSeries)):
        return False
    shapes = targets.geometry
    filled = ~(shapes.isna() | shapes.is_empty)
    return bool(filled.any() and (shapes.geom_type[filled].isin(["Polygon", "MultiPolygon"])).all())


def nodes_in(polygon: shapely.Geometry, crs: CRS | None) -> Floats:
    """Of shape (2, nodes), each for the same area of ground."""
    west, south, east, north = polygon.bounds
    unit = radians_per_unit(crs) if crs is not None and crs.is_geographic else 0
    shapely.prepare(polygon)
    tries = 3 * POLYGON_NODES
    while tries <= _MOST_TRIES:
        across, up = (0.5 + _STEPS * np.arange(tries)) % 1
        x, y = west + across * (east - west), south + up * (north - south)
        if unit:
            y = np.arcsin((1 - up) * np.sin(south * unit) + up * np.sin(north * unit)) / unit
        inside = np.flatnonzero(shapely.contains_xy(polygon, x, y))[:POLYGON_NODES]
        if len(inside) == POLYGON_NODES:
            return np.stack([x[inside], y[inside]])
        tries *= 4
    raise KrigingError(
        f"The polygon within {polygon.bounds} has almost no area for its extent. Repair it, or "
        "part it with .explode()."
    )
