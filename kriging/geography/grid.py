"""The geometry of an output grid."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyproj import CRS

from ..arrays import Floats
from ..errors import KrigingError, finite_number
from .crs import radians_per_unit, turn_of, unit_of, wrapped_near

DEFAULT_CELLS = 500  # on the longer side
VOLUME_CELLS = 100  # with levels or times
LONGEST_SIDE = 50_000_000
SLACK = 1e-6  # of a cell: what rounding may add to a whole number of cells

Window = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Grid:
    x: Floats  # cell centres
    y: Floats
    steps: tuple[float, float]  # signed: the second is negative when north is up
    crs: CRS | None
    level: tuple[float, ...] = ()  # the z and the time, where the samples have them

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.y), len(self.x)

    @property
    def geotransform(self) -> tuple[float, float, float, float, float, float]:
        """In GDAL's order."""
        dx, dy = self.steps
        return float(self.x[0] - dx / 2), dx, 0.0, float(self.y[0] - dy / 2), 0.0, dy

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """The outer edges: the least x and y, and the greatest."""
        left, dx, _, top, _, dy = self.geotransform
        west, east = sorted((left, left + dx * len(self.x)))
        south, north = sorted((top, top + dy * len(self.y)))
        return west, south, east, north

    def probes(self, count: int) -> Floats:
        """A coarse lattice of so many points on a side, out to the edges."""
        west, south, east, north = self.bounds
        axes = np.linspace(west, east, count), np.linspace(south, north, count)
        return np.reshape(np.meshgrid(*axes), (2, -1))

    def __getitem__(self, window: Window) -> "Grid":
        return Grid(self.x[window[1]], self.y[window[0]], self.steps, self.crs, self.level)

    def windows(self, cells: int) -> Iterator[Window]:
        """Equal blocks of at most about so many cells, as square as the grid allows."""
        rows, columns = self.shape
        across = -(-columns // max(int(cells**0.5), cells // rows))
        width = -(-columns // across)
        down = -(-rows // max(1, cells // width))
        height = -(-rows // down)
        for top in range(0, rows, height):
            for left in range(0, columns, width):
                yield slice(top, top + height), slice(left, left + width)

    def is_near(self, coordinates: Floats) -> bool:
        """Whether some point is within ten of the grid's widths of its centre."""
        centre = np.array([[self.x[0] + self.x[-1]], [self.y[0] + self.y[-1]]]) / 2
        width = max(abs(self.steps[0]) * len(self.x), abs(self.steps[1]) * len(self.y))
        return bool((np.abs(coordinates[:2] - centre) < 10 * width).all(axis=0).any())

    def coordinates(self) -> Floats:
        """Of every cell, row after row."""
        axes = self.x, self.y, *([own] for own in self.level)
        return np.reshape(np.meshgrid(*axes), (len(axes), -1))


def _numbers(name: str, given: Any, count: int, form: str) -> list[float]:
    if np.asarray(given, dtype=object).shape != (count,):
        raise KrigingError(f"{name} must be {form}, not {given!r}.")
    return [finite_number(name, number) for number in given]


def round_size(length: float, cells: int) -> float:
    """A round cell size that gives about so many cells."""
    power = np.floor(np.log10(length / cells))
    sizes = np.array([float(f"{lead}e{power:.0f}") for lead in (1, 2, 2.5, 5, 10)])
    return float(sizes[np.argmin(np.abs(np.log(length / sizes / cells)))])


def _cell_size(resolution: Any, longest: float, cells: int) -> tuple[float, float]:
    if resolution is None:
        if longest == 0:
            raise KrigingError("All samples are at one place. Give the grid's bounds.")
        size = round_size(longest, cells)
        return size, size
    pair = resolution if np.ndim(resolution) else (resolution, resolution)
    width, height = _numbers("resolution", pair, 2, "a cell size, or (width, height)")
    if min(width, height) <= 0:
        raise KrigingError(f"resolution must be greater than 0, not {resolution!r}.")
    return width, height


def extent_of(coordinates: Floats, crs: CRS | None) -> list[float]:
    """The samples' bounds. Longitudes go the short way round, across the antimeridian too."""
    (west, south), (east, north) = coordinates.min(axis=1), coordinates.max(axis=1)
    if crs is not None and crs.is_geographic:
        turn = turn_of(crs)
        if east - west > turn / 2:
            around = np.sort((coordinates[0] - west) % turn) + west
            gaps = np.diff(around, append=west + turn)
            widest = int(np.argmax(gaps))
            if gaps[widest] > gaps[-1] + turn / 8:
                west, east = around[widest + 1], around[widest] + turn
                if west > turn / 2:
                    west, east = west - turn, east - turn
            else:
                east = around[-1]
    return [west, south, east, north]


def grid_over(
    coordinates: Floats,
    crs: CRS | None,
    resolution: Any,
    bounds: Any,
    outline: Floats | None = None,
) -> Grid:
    """The north-up grid within `bounds`, or else over the samples and the points of an outline."""
    if crs is not None and crs.is_geocentric:
        raise KrigingError(f"{crs.name} here is Earth-centred, and has no map. Use another to_crs.")
    geographic = crs is not None and crs.is_geographic
    pole = round(np.pi / 2 / radians_per_unit(crs), 9) if crs and geographic else np.inf
    if bounds is None:
        west, south, east, north = extent_of(coordinates[:2], crs)
        if outline is not None and outline.size:
            x = wrapped_near(outline[0], (west + east) / 2, crs)
            west, east = min(west, x.min()), max(east, x.max())
            south, north = min(south, outline[1].min()), max(north, outline[1].max())
            if east - west > 0.99 * turn_of(crs):
                west = -2 * pole if coordinates[0].max() <= 2 * pole else 0
                east = west + 4 * pole
    else:
        west, south, east, north = _numbers("bounds", bounds, 4, "(west, south, east, north)")
        if geographic and east < west:
            east += 4 * pole
        if not (west < east and -pole <= south < north <= pole):
            raise KrigingError(
                f"bounds={bounds!r} must be (west, south, east, north) in {unit_of(crs)}s, with "
                f"west < east and south < north{', between the poles' * geographic}."
            )
    longest = max(east - west, north - south)
    dx, dy = _cell_size(
        resolution, longest, VOLUME_CELLS if len(coordinates) > 2 else DEFAULT_CELLS
    )
    if max((east - west) / dx, (north - south) / dy) > LONGEST_SIDE:
        raise KrigingError(
            f"resolution={resolution!r} gives more than {LONGEST_SIDE:,} cells on a side: the "
            f"grid is {longest:g} {unit_of(crs)}s across. Use larger cells."
        )
    if bounds is None:
        if max(dx, dy) > longest:
            raise KrigingError(
                f"resolution={resolution!r} is wider than the samples' extent, {longest:g} "
                f"{unit_of(crs)}s. It is in the output's unit: for cells in metres from longitude "
                "and latitude, give a projected to_crs. Or use smaller cells, or give bounds."
            )
        west = np.floor(west / dx + SLACK) * dx
        north = min(np.ceil(north / dy - SLACK) * dy, pole)

    columns = max(1, int(np.ceil((east - west) / dx - SLACK)))
    rows = max(1, int(np.ceil((north - south) / dy - SLACK)))
    y = north - (np.arange(rows) + 0.5) * dy
    if y[0] < -pole:
        raise KrigingError(f"resolution={resolution!r} reaches beyond the pole: it is in degrees.")
    return Grid(west + (np.arange(columns) + 0.5) * dx, y[y >= -pole], (dx, -dy), crs)
