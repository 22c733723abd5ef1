"""From the samples' own coordinates to the centred, metric positions that kernels see."""

from dataclasses import dataclass

import numpy as np
from pyproj import CRS

from ..arrays import Booleans, Floats
from ..errors import KrigingError
from ..places import tolerance_of
from ..solvers.targets import Chart, Lattice, Scatter
from .crs import crs_label, radians_per_unit
from .grid import Grid

WIDE = np.radians(30)  # samples farther than this from their centre have no single "north"


@dataclass(frozen=True, eq=False)
class Space:
    """Planar coordinates are centred. Longitude and latitude become points on the ellipsoid,
    in metres, on the axes east, north, (z,) up of the samples' centre.
    """

    crs: CRS | None
    origin: Floats  # in the samples' own coordinates
    middle: Floats  # those of the sample nearest to the centre
    chart: Chart | None  # for longitude and latitude
    tolerance: float
    trend_axes: tuple[str, ...]  # the leading axes of a position, on which a trend depends
    timed: bool = False  # the last coordinate is the time

    @classmethod
    def around(cls, coordinates: Floats, crs: CRS | None, timed: bool = False) -> "Space":
        origin = (coordinates.min(axis=1) + coordinates.max(axis=1)) / 2
        dims, middle = len(origin), origin.copy()
        if crs is not None and crs.is_geocentric and dims - timed != 3:
            raise KrigingError(
                f"{crs_label(crs)} is Earth-centred, and needs all three coordinates. Convert the "
                "points to a projected CRS, or to longitude and latitude."
            )
        if crs is None or not crs.is_geographic:
            count = dims - timed
            names = "xyz"[:count] if count <= 3 else [f"x{axis}" for axis in range(count)]
            return cls(
                crs,
                origin,
                middle,
                None,
                tolerance_of(coordinates),
                (*names, *["time"] * timed),
                timed,
            )
        if timed and dims != 3:
            raise KrigingError(
                f"With a time, {crs_label(crs)} takes a longitude and a latitude, and no z. For "
                "all four, project the samples."
            )
        if dims not in (2, 3):
            raise KrigingError(f"{crs_label(crs)} needs 2 or 3 coordinates, not {dims}.")

        unit = radians_per_unit(crs)
        lon, lat = coordinates[:2] * unit
        normals = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
        # A sum of integers does not depend on the order of the rows.
        x, y, z = centre = np.rint(normals * 2**32).astype(np.int64).sum(axis=1).astype(float)
        wide = (centre @ normals).min() <= np.cos(WIDE) * np.linalg.norm(centre)
        origin[:2] = np.arctan2(y, x) / unit, 0
        tilt = np.arctan2(z, np.hypot(x, y))
        east, north = [0, 1, 0, 0], [-np.sin(tilt), 0, np.cos(tilt), 0]
        up = [np.cos(tilt), 0, np.sin(tilt), 0]
        matrix = np.array([east, north, *[[0, 0, 0, 1]] * (dims - 2), up])[:, : dims + 1]

        assert crs.ellipsoid is not None
        major, minor = crs.ellipsoid.semi_major_metre, crs.ellipsoid.semi_minor_metre
        ellipsoid = major, 1 - (minor / major) ** 2
        above = np.array([[0, tilt, 0][:dims]]).T
        middle[:2] = origin[0], tilt / unit
        offset = -Chart(matrix, np.zeros(dims + 1), ellipsoid).place(above)[:, 0]
        axes = ("east", "north", "time" if timed else "z")[:dims] + (("up",) if wide else ())
        chart = Chart(matrix, offset, ellipsoid)
        return cls(crs, origin, middle, chart, tolerance_of(np.r_[major]), axes, timed)

    @property
    def dims(self) -> int:
        return len(self.origin)

    @property
    def has_north(self) -> bool:
        """Whether one compass serves all the samples."""
        return self.dims - self.timed > 1 and "up" not in self.trend_axes

    def _angles(self, lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
        assert self.crs is not None
        unit = radians_per_unit(self.crs)
        for name, values, limit in ("latitude", lat, np.pi / 2), ("longitude", lon, 4 * np.pi):
            if np.abs(values).max(initial=0) * unit > limit * (1 + 1e-12):
                raise KrigingError(
                    f"A {name} of {values[np.argmax(np.abs(values))]:g} is impossible in "
                    f"{crs_label(self.crs)}. Check that x is the longitude and y the latitude, "
                    "and that the CRS is the right one."
                )
        return (lon - self.origin[0]) * unit, lat * unit

    def clipped(self, coordinates: Floats) -> Floats:
        """With the middle for points that are not finite, and no latitude beyond a pole."""
        coordinates = np.where(np.isfinite(coordinates), coordinates, self.middle[:, None])
        if self.crs is not None and self.crs.is_geographic:
            pole = np.pi / 2 / radians_per_unit(self.crs)
            coordinates[1] = np.clip(coordinates[1], -pole, pole)
        return coordinates

    def scatter(self, coordinates: Floats, threads: int | None) -> Scatter:
        inputs = np.subtract(coordinates, self.origin[:, None], order="C")
        if self.chart is None:
            return Scatter(inputs)
        inputs[:2] = self._angles(coordinates[0], coordinates[1])
        inputs[0] -= 2 * np.pi * np.rint(inputs[0] / (2 * np.pi))
        return Scatter(self.chart.place(inputs, threads), self.chart, inputs)

    def lattice(self, grid: Grid, inside: Booleans | None, cokriged: bool) -> Lattice:
        level = np.subtract(grid.level, self.origin[2:])
        if self.chart is not None:
            return Lattice(
                *self._angles(grid.x, grid.y), self.chart.at_level(level), inside, cokriged
            )
        flat = Chart(np.eye(self.dims, 2), np.r_[0, 0, level])
        return Lattice(grid.x - self.origin[0], grid.y - self.origin[1], flat, inside, cokriged)
