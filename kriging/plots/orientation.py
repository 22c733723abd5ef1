"""How a grid lies on a page that has north up and east to the right."""

import numpy as np

from ..geography.grid import Grid

_MOST_STRETCH = 5.0  # reached at 78° of latitude; a judgement, to keep polar maps on the page


def stretch(grid: Grid) -> float:
    """A cell's height on the page over its width, for cells of equal sides in the CRS."""
    if grid.crs is None or not grid.crs.is_geographic:
        return 1.0
    return 1 / max(np.cos(np.radians(grid.y.mean())), 1 / _MOST_STRETCH)


def directions(grid: Grid) -> tuple[str, str]:
    """Where x and y point on the ground. Round a pole, they count as east and north."""
    if grid.crs is not None:
        first, second = (axis.direction for axis in grid.crs.axis_info[:2])
        if first in ("east", "west") and second in ("north", "south"):
            return first, second
        # Of the CRSs that name a northing first, only those with (north, east) are given swapped.
        if (first, second) in (("north", "west"), ("south", "west"), ("south", "east")):
            return first, second
    return "east", "north"


def is_turned(grid: Grid) -> bool:
    """Whether x runs up or down the page, as in Krovak's projection."""
    return directions(grid)[0] in ("north", "south")


def height_over_width(grid: Grid) -> float:
    """The shape of the whole map on the page."""
    rows, columns = grid.shape
    dx, dy = grid.steps
    ratio = abs(rows * dy / columns / dx) * stretch(grid)
    if is_turned(grid):
        return 1 / ratio
    return ratio
