"""The geometry of an output grid."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from pyproj import CRS

from ..arrays import Floats
from ..errors import KrigingError, finite_number
from .crs import turn_of, unit_of, wrapped_near

SLACK = 1e-6  # of a cell: what rounding may add to a whole number of cells

# The following are judgements.
_DEFAULT_CELLS = 500  # on the longer side of a flat map
_VOLUME_CELLS = 100  # on the longer side of a map with levels or times
_LONGEST_SIDE = 50_000_000  # cells; more come from a resolution in the wrong unit
_NEAR_WIDTHS = 10  # of a grid; points farther from it than this are probably in another CRS
_WIDER_GAP = 1 / 8  # of a turn: what a grid must save to go round the Earth the other way
_NEARLY_A_TURN = 0.99  # a wider grid is closed to a whole turn

Window = tuple[slice, slice]
Bounds = tuple[float, float, float, float]  # west, south, east, north


@dataclass(frozen=True, eq=False)
class Grid:
    """A regular grid of cells.

    Attributes
    ----------
    x, y
        The centres of the columns and of the rows.
    steps
        The signed steps between those. The second is negative when north is up.
    crs
        The CRS, or None for planar coordinates.
    level
        The z and the time of all the cells, where the samples have them.
    """

    x: Floats
    y: Floats
    steps: tuple[float, float]
    crs: CRS | None
    level: tuple[float, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.y), len(self.x)

    @property
    def geotransform(self) -> tuple[float, float, float, float, float, float]:
        """The affine map from a column and a row to x and y, in GDAL's order."""
        dx, dy = self.steps
        return float(self.x[0] - dx / 2), dx, 0.0, float(self.y[0] - dy / 2), 0.0, dy

    @property
    def bounds(self) -> Bounds:
        """The outer edges: the least x and y, and the greatest."""
        left, dx, _, top, _, dy = self.geotransform
        west, east = sorted((left, left + dx * len(self.x)))
        south, north = sorted((top, top + dy * len(self.y)))
        return west, south, east, north

    def probes(self, count: int) -> Floats:
        """A coarse lattice of `count` points on a side, out to the edges, of shape (2, points)."""
        west, south, east, north = self.bounds
        x = np.linspace(west, east, count)
        y = np.linspace(south, north, count)
        return np.reshape(np.meshgrid(x, y), (2, -1))

    def __getitem__(self, window: Window) -> "Grid":
        rows, columns = window
        return Grid(self.x[columns], self.y[rows], self.steps, self.crs, self.level)

    def windows(self, cells: int) -> Iterator[Window]:
        """Equal blocks of at most about so many cells, as square as the grid allows."""
        rows, columns = self.shape
        width = _equal_share(columns, max(int(cells**0.5), cells // rows))
        height = _equal_share(rows, max(1, cells // width))
        for top in range(0, rows, height):
            for left in range(0, columns, width):
                yield slice(top, top + height), slice(left, left + width)

    def is_near(self, coordinates: Floats) -> bool:
        """Whether some point is within a few of the grid's widths of its centre."""
        centre = np.array([[self.x[0] + self.x[-1]], [self.y[0] + self.y[-1]]]) / 2
        width = max(abs(self.steps[0]) * len(self.x), abs(self.steps[1]) * len(self.y))
        return bool((np.abs(coordinates[:2] - centre) < _NEAR_WIDTHS * width).all(axis=0).any())

    def coordinates(self) -> Floats:
        """The coordinates of every cell, row after row, of shape (axes, cells)."""
        axes = self.x, self.y, *([coordinate] for coordinate in self.level)
        return np.reshape(np.meshgrid(*axes), (len(axes), -1))


def _equal_share(total: int, most: int) -> int:
    """The size of the fewest equal parts, of at most `most`, that make up a total."""
    parts = ceil(total / most)
    return ceil(total / parts)


def _numbers(name: str, given: Any, count: int, form: str) -> list[float]:
    if np.asarray(given, dtype=object).shape != (count,):
        raise KrigingError(f"{name} must be {form}, not {given!r}.")
    return [finite_number(name, number) for number in given]


def round_size(length: float, cells: int) -> float:
    """A round cell size that parts a length into about so many cells."""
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


def _shortest_span(longitudes: Floats, turn: float) -> tuple[float, float]:
    """The west and the east end of longitudes, on either side of the widest gap between them."""
    west = longitudes.min()
    around = np.sort((longitudes - west) % turn) + west
    gaps = np.diff(around, append=west + turn)
    widest = int(np.argmax(gaps))
    if gaps[widest] <= gaps[-1] + _WIDER_GAP * turn:
        return west, around[-1]
    west = around[widest + 1]
    east = around[widest] + turn
    if west > turn / 2:
        return west - turn, east - turn
    return west, east


def extent_of(coordinates: Floats, crs: CRS | None) -> Bounds:
    """The bounds of points. Longitudes go the short way round, across the antimeridian too."""
    west, south = coordinates.min(axis=1)
    east, north = coordinates.max(axis=1)
    turn = turn_of(crs)
    if east - west > turn / 2:
        west, east = _shortest_span(coordinates[0], turn)
    return west, south, east, north


def _covering_bounds(coordinates: Floats, crs: CRS | None, outline: Floats | None) -> Bounds:
    west, south, east, north = extent_of(coordinates[:2], crs)
    if outline is None or outline.size == 0:
        return west, south, east, north
    turn = turn_of(crs)
    x = wrapped_near(outline[0], (west + east) / 2, turn)
    west = min(west, x.min())
    east = max(east, x.max())
    if east - west > _NEARLY_A_TURN * turn:
        west = -turn / 2 if coordinates[0].max() <= turn / 2 else 0
        east = west + turn
    return west, min(south, outline[1].min()), east, max(north, outline[1].max())


def _checked_bounds(bounds: Any, crs: CRS | None) -> Bounds:
    west, south, east, north = _numbers("bounds", bounds, 4, "(west, south, east, north)")
    turn = turn_of(crs)
    rule = "west < east and south < north"
    if turn < np.inf:
        rule += ", between the poles"
        if east < west:
            east += turn
    if not (west < east and -turn / 4 <= south < north <= turn / 4):
        raise KrigingError(
            f"bounds={bounds!r} must be (west, south, east, north) in {unit_of(crs)}s, with {rule}."
        )
    return west, south, east, north


def grid_over(
    coordinates: Floats,
    crs: CRS | None,
    resolution: Any,
    bounds: Any,
    outline: Floats | None = None,
) -> Grid:
    """The north-up grid within `bounds`, or else over the samples and the points of an outline.

    Parameters
    ----------
    coordinates
        The samples' coordinates in `crs`, of shape (axes, samples).
    resolution, bounds
        The user's arguments, either of which may be None.
    outline
        Further points to cover, of shape (2, points).
    """
    if crs is not None and crs.is_geocentric:
        raise KrigingError(f"{crs.name} here is Earth-centred, and has no map. Use another to_crs.")
    pole = turn_of(crs) / 4
    if bounds is None:
        west, south, east, north = _covering_bounds(coordinates, crs, outline)
    else:
        west, south, east, north = _checked_bounds(bounds, crs)
    longest = max(east - west, north - south)
    default_cells = _VOLUME_CELLS if len(coordinates) > 2 else _DEFAULT_CELLS
    dx, dy = _cell_size(resolution, longest, default_cells)
    if max((east - west) / dx, (north - south) / dy) > _LONGEST_SIDE:
        raise KrigingError(
            f"resolution={resolution!r} gives more than {_LONGEST_SIDE:,} cells on a side: the "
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

    columns = max(1, ceil((east - west) / dx - SLACK))
    rows = max(1, ceil((north - south) / dy - SLACK))
    y = north - (np.arange(rows) + 0.5) * dy
    if y[0] < -pole:
        raise KrigingError(f"resolution={resolution!r} reaches beyond the pole: it is in degrees.")
    return Grid(west + (np.arange(columns) + 0.5) * dx, y[y >= -pole], (dx, -dy), crs)
