"""From the samples' coordinates to the centred, metric positions that kernels see."""

from dataclasses import dataclass
from typing import Literal, cast, get_args

import numpy as np
from pyproj import CRS

from ..arrays import Booleans, Floats
from ..duplicates import tolerance_of
from ..errors import KrigingError
from ..solvers.targets import Chart, Lattice, Scatter
from .crs import crs_label, geographic_crs_of, has_heights, radians_per_unit, reproject, turn_of
from .distortion import ellipsoid_of, is_cylindrical, is_distorted, is_on_map
from .grid import Grid

_WIDE = np.radians(30)  # samples farther than this from their centre have no single "north"

Distances = Literal["auto", "ground", "grid", "raw"]
_COMPASS = {"east": (1, 0), "west": (-1, 0), "north": (0, 1), "south": (0, -1)}


def distances_of(given: object) -> Distances:
    """Checks the `distances` argument."""
    if not (isinstance(given, str) and given in get_args(Distances)):
        raise KrigingError(f"distances must be 'auto', 'ground', 'grid' or 'raw', not {given!r}.")
    return cast(Distances, given)


def _orientation(crs: CRS | None, dims: int, with_heights: bool) -> Floats:
    """What takes coordinates to east, north and up, with heights in the unit of the distances."""
    matrix = np.eye(dims)
    if crs is None or crs.is_geocentric or dims < 2:
        return matrix
    directions = [axis.direction for axis in crs.axis_info[:2]]
    if not crs.is_geographic and set(directions) <= set(_COMPASS):
        compass = np.transpose([_COMPASS[direction] for direction in directions])
        # GIS programs put the easting first. A polar CRS has both of its axes along meridians.
        if directions != ["north", "east"] and np.linalg.det(compass) != 0:
            matrix[:2, :2] = compass
    if with_heights and has_heights(crs):
        horizontal, _, vertical = crs.axis_info
        unit = 1.0 if crs.is_geographic else horizontal.unit_conversion_factor
        matrix[2, 2] = vertical.unit_conversion_factor / unit
        if vertical.direction == "down":
            matrix[2, 2] *= -1
    return matrix


@dataclass(frozen=True, eq=False)
class Space:
    """The map from the samples' coordinates to the positions between which distances are measured.

    Planar coordinates are centred, and turned to east, north and up. Longitude and latitude, and
    projected coordinates that are measured on the ground, become points on the ellipsoid, on the
    axes east, north, (z,) up of the samples' centre.

    Attributes
    ----------
    crs
        The samples' CRS, or None for planar coordinates.
    distances
        How distances are measured. It is never "auto".
    origin
        What is subtracted from the coordinates. On the globe, it starts with a longitude and 0.
    middle
        The coordinates of a point amid the samples.
    orientation
        The matrix from centred coordinates to positions. On the globe, only its third axis is used.
    chart
        The map from angles to positions, on the globe; otherwise None.
    tolerance
        The distance within which two positions are the same place.
    trend_axes
        The names of the leading axes of a position, on which a trend depends.
    timed
        Whether the last coordinate is the time.
    with_heights
        Whether the third coordinate is a height of the CRS, if that has any.
    """

    crs: CRS | None
    distances: Distances
    origin: Floats
    middle: Floats
    orientation: Floats
    chart: Chart | None
    tolerance: float
    trend_axes: tuple[str, ...]
    timed: bool
    with_heights: bool

    @classmethod
    def around(
        cls,
        coordinates: Floats,
        crs: CRS | None,
        timed: bool = False,
        distances: Distances = "grid",
        with_heights: bool = False,
    ) -> "Space":
        """The space of some samples. "auto" measures on the ground if a projection distorts it."""
        origin = (coordinates.min(axis=1) + coordinates.max(axis=1)) / 2
        dims = len(origin)
        if crs is not None and crs.is_geocentric and dims - timed != 3:
            raise KrigingError(
                f"{crs_label(crs)} is Earth-centred, and needs all three coordinates. Convert the "
                "points to a projected CRS, or to longitude and latitude."
            )
        fits_globe = dims - timed == 2 or (dims == 3 and not timed)
        if distances == "auto":
            distances = "ground" if fits_globe and is_distorted(coordinates, crs) else "grid"
        if distances == "ground" and (crs is None or geographic_crs_of(crs) is None):
            raise KrigingError("distances='ground' needs a CRS that places the samples. Give crs.")
        with_heights = with_heights and dims - timed == 3
        orientation = np.eye(dims)
        if dims - timed > 1:
            orientation = _orientation(crs, dims, with_heights)
        is_plain = bool((orientation == np.eye(dims)).all())
        if distances == "raw" and not is_plain:
            orientation = np.eye(dims)
        elif distances == "raw" or (crs is not None and crs.is_geographic):
            distances = "grid"  # as there is no difference

        if crs is not None and (crs.is_geographic or distances == "ground"):
            if not fits_globe:
                raise KrigingError(_too_many_for_the_globe(crs, dims, timed))
            return cls._on_globe(coordinates, crs, distances, orientation, timed, with_heights)
        is_turned = not is_plain and distances != "raw"
        axes = _planar_axes(dims - timed, is_turned, timed)
        tolerance = tolerance_of(coordinates)
        return cls(
            crs, distances, origin, origin, orientation, None, tolerance, axes, timed, with_heights
        )

    @classmethod
    def _on_globe(
        cls,
        coordinates: Floats,
        crs: CRS,
        distances: Distances,
        orientation: Floats,
        timed: bool,
        with_heights: bool,
    ) -> "Space":
        middle = (coordinates.min(axis=1) + coordinates.max(axis=1)) / 2
        dims = len(middle)
        geographic = _angular_crs(crs)
        unit = radians_per_unit(geographic)
        lon, lat = _angles_of(coordinates, crs) * unit
        normals = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
        # A sum of integers does not depend on the order of the rows.
        centre = np.rint(normals * 2**32).astype(np.int64).sum(axis=1).astype(float)
        x, y, z = centre
        is_wide = (centre @ normals).min() <= np.cos(_WIDE) * np.linalg.norm(centre)
        origin = np.r_[np.arctan2(y, x) / unit, 0, middle[2:]]
        tilt = np.arctan2(z, np.hypot(x, y))
        rows = [[0, 1, 0, 0], [-np.sin(tilt), 0, np.cos(tilt), 0]]
        axes = ["east", "north"]
        if dims == 3:
            rows.append([0, 0, 0, orientation[2, 2]])
            axes.append("time" if timed else "z")
        rows.append([np.cos(tilt), 0, np.sin(tilt), 0])  # up
        if is_wide:
            axes.append("up")
        matrix = np.array(rows)[:, : dims + 1]

        major, squared_eccentricity = ellipsoid_of(crs)
        if not crs.is_geographic:  # ranges stay in the CRS's unit
            major /= crs.axis_info[0].unit_conversion_factor
        above = np.array([[0, tilt, 0][:dims]]).T
        offset = -Chart(matrix, np.zeros(dims + 1), (major, squared_eccentricity)).place(above)[
            :, 0
        ]
        chart = Chart(matrix, offset, (major, squared_eccentricity))
        middle[:2] = coordinates[:2, np.argmax(centre @ normals)]
        tolerance = tolerance_of(np.r_[major])
        return cls(
            crs,
            distances,
            origin,
            middle,
            orientation,
            chart,
            tolerance,
            tuple(axes),
            timed,
            with_heights,
        )

    @property
    def dims(self) -> int:
        """The number of the samples' coordinates, with any z and time."""
        return len(self.origin)

    @property
    def has_north(self) -> bool:
        """Whether one compass serves all the samples."""
        return self.dims - self.timed > 1 and "up" not in self.trend_axes

    @property
    def trend_origin(self) -> Floats:
        """Where the axes of a trend have their 0, on those axes."""
        if self.chart is not None:
            return np.zeros(len(self.trend_axes))
        return self.orientation @ self.origin

    def from_crs(self, coordinates: Floats, crs: CRS | None, threads: int | None = 1) -> Floats:
        """Points of another CRS in the samples'; infinite where they have no place in it."""
        if crs is None or self.crs is None:
            return coordinates
        return reproject(coordinates, crs, self.crs, threads, self.with_heights)

    def to_crs(self, coordinates: Floats, crs: CRS | None) -> Floats:
        """Points of the samples' CRS in another."""
        if crs is None or self.crs is None:
            return coordinates
        return reproject(coordinates, self.crs, crs, heights=self.with_heights)

    def clipped(self, coordinates: Floats) -> Floats:
        """The points, with some place on the Earth for each that has none."""
        is_placed = np.isfinite(coordinates).all(axis=0)
        if self.crs is not None and self.distances == "ground":
            is_placed &= np.isfinite(
                reproject(coordinates[:2], self.crs, _angular_crs(self.crs))[0]
            )
        coordinates = np.where(is_placed, coordinates, self.middle[:, None])
        pole = turn_of(self.crs) / 4
        if pole < np.inf:
            coordinates[1] = np.clip(coordinates[1], -pole, pole)
        return coordinates

    def _radians(self, lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
        """The angles east of the samples' centre, and north of the equator."""
        assert self.crs is not None
        unit = radians_per_unit(_angular_crs(self.crs))
        for name, values, limit in ("latitude", lat, np.pi / 2), ("longitude", lon, 4 * np.pi):
            if np.abs(values).max(initial=0) * unit > limit * (1 + 1e-12):
                raise KrigingError(
                    f"A {name} of {values[np.argmax(np.abs(values))]:g} is impossible in "
                    f"{crs_label(self.crs)}. Check that x is the longitude and y the latitude, "
                    "and that the CRS is the right one."
                )
        return (lon - self.origin[0]) * unit, lat * unit

    @property
    def _is_turned(self) -> bool:
        return bool((self.orientation != np.eye(self.dims)).any())

    def scatter(self, coordinates: Floats, threads: int | None) -> Scatter:
        """Targets at any points of the samples' CRS."""
        inputs = np.subtract(coordinates, self.origin[:, None], order="C")
        if self.chart is None:
            return Scatter(self.orientation @ inputs if self._is_turned else inputs)
        assert self.crs is not None
        inputs[:2] = self._radians(*_angles_of(coordinates, self.crs, threads))
        inputs[0] -= 2 * np.pi * np.rint(inputs[0] / (2 * np.pi))
        return Scatter(self.chart.place(inputs, threads), self.chart, inputs)

    def serves_as_lattice(self, grid: Grid) -> bool:
        """Whether the rows and columns of a grid in the samples' CRS are those of `lattice`."""
        if self.crs is None or self.distances != "ground":
            return True
        return is_cylindrical(self.crs) and bool(is_on_map(grid.probes(2), self.crs).all())

    def lattice(self, grid: Grid, inside: Booleans | None, cokriged: bool) -> Lattice:
        """Targets at the cells of a grid in the samples' CRS, or at those that are `inside`."""
        level = np.subtract(grid.level, self.origin[2:])
        if self.chart is None:
            offset = self.orientation[:, 2:] @ level
            flat = Chart(self.orientation[:, :2], offset)
            return Lattice(grid.x - self.origin[0], grid.y - self.origin[1], flat, inside, cokriged)
        assert self.crs is not None
        lon = _angles_of(np.stack(np.broadcast_arrays(grid.x, self.middle[1])), self.crs)[0]
        lat = _angles_of(np.stack(np.broadcast_arrays(self.middle[0], grid.y)), self.crs)[1]
        east, north = self._radians(lon, lat)
        if self.distances == "ground":
            east = np.unwrap(east)
        return Lattice(east, north, self.chart.at_level(level), inside, cokriged)


def coordinate_labels(count: int) -> list[str]:
    """What so many coordinates without names are called: x, y and z, or else x0, x1 and so on."""
    if count <= 3:
        return ["x", "y", "z"][:count]
    return [f"x{axis}" for axis in range(count)]


def _planar_axes(count: int, is_turned: bool, timed: bool) -> tuple[str, ...]:
    """The names of so many axes in space, and of any time."""
    names = coordinate_labels(count)
    if is_turned:
        names[:3] = ["east", "north", "height"][:count]
    if timed:
        names.append("time")
    return tuple(names)


def _angular_crs(crs: CRS) -> CRS:
    geographic = crs if crs.is_geographic else geographic_crs_of(crs)
    assert geographic is not None
    return geographic


def _angles_of(coordinates: Floats, crs: CRS, threads: int | None = 1) -> Floats:
    """The longitudes and latitudes of points, in the unit of the CRS that theirs is built on."""
    if crs.is_geographic:
        return coordinates[:2]
    angles = reproject(coordinates[:2], crs, _angular_crs(crs), threads)
    is_placed = np.isfinite(angles).all(axis=0)
    if not is_placed.all():
        raise KrigingError(
            f"The point {tuple(coordinates[:2, np.argmin(is_placed)].tolist())} is off the Earth "
            f"in {crs_label(crs)}. Correct it, or give distances='grid'."
        )
    return angles


def _too_many_for_the_globe(crs: CRS, dims: int, timed: bool) -> str:
    if not crs.is_geographic:
        return "distances='ground' takes x and y, with a z or a time. Use distances='grid'."
    if timed:
        return (
            f"With a time, {crs_label(crs)} takes a longitude and a latitude, and no z. For "
            "all four, project the samples."
        )
    return f"{crs_label(crs)} needs 2 or 3 coordinates, not {dims}."
