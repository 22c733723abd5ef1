"""From the arguments that describe a map to its cells, and to those of them that it covers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from ..arrays import Floats, require_finite
from ..errors import KrigingError, positive_number
from ..geography.cover import Cover, Limit, OnEarth, Reach, hull_of
from ..geography.crs import crs_label, parse_crs
from ..geography.dataset import grid_of
from ..geography.grid import Grid, grid_over
from ..geography.layers import Layers, filled_cells, levels_of, times_of
from ..geography.mask import Outline, points_within
from ..geography.space import Space
from ..io.paths import is_path
from ..io.rasters.templates import read_grid
from ..io.reading import POLYGONS, read_table
from ..notes import add_note
from ..posterior.predictor import Predictor
from ..posterior.sites import Sites, sites_in
from ..tables.locations import Layout
from .arguments import CRSLike, GridLike, Mask, Numbers, Places
from .targets import TargetReader, require_same_units


@dataclass(frozen=True, eq=False, kw_only=True)
class MapExtent:
    """Where a map's cells are, in the arguments of `Model.grid`."""

    resolution: Numbers | None = None
    bounds: Numbers | None = None
    like: GridLike | None = None
    mask: Mask | Outline | None = None
    max_distance: float | None = None
    to_crs: CRSLike | None = None
    z: Numbers | None = None
    time: ArrayLike | None = None

    @property
    def is_hull(self) -> bool:
        """Whether the mask is the samples' convex hull."""
        return isinstance(self.mask, str) and self.mask.lower() == "hull"

    @property
    def follows_samples(self) -> bool:
        """Whether the covered cells depend on where the samples are."""
        return self.is_hull or self.max_distance is not None

    @property
    def outline(self) -> Outline | None:
        """The polygons of the mask, if it has any."""
        if self.mask is None or self.is_hull:
            return None
        if isinstance(self.mask, Outline):
            return self.mask
        return Outline.of(read_table(self.mask, None, POLYGONS))

    def with_mask_read(self) -> "MapExtent":
        """The same extent, whose `outline` needs no further reading."""
        outline = self.outline
        return self if outline is None else replace(self, mask=outline)


@dataclass(frozen=True, eq=False)
class GridPlanner:
    """Lays out maps around some samples, whose `coordinates` have shape (d, n)."""

    coordinates: Floats
    layout: Layout
    space: Space
    threads: int | None

    def cells(self, extent: MapExtent) -> tuple[Grid, Layers]:
        """The grid, and the levels and times at which samples that have them are mapped.

        Without `bounds` or `like`, the grid covers the samples and any polygons of the mask.
        """
        is_timed = self.layout.time is not None
        dims = len(self.coordinates) - is_timed
        if dims not in (2, 3):
            raise KrigingError(
                f"The samples have {dims} coordinates, not 2 or 3. Give the places as points."
            )
        if extent.z is not None and dims == 2:
            raise KrigingError("z needs samples with three coordinates. Name their z in fit.")
        if extent.time is not None and not is_timed:
            raise KrigingError("time needs samples that have one. Name their time column in fit.")

        resolution: Any = extent.resolution
        thickness = None
        if dims == 3 and np.shape(resolution) == (3,):
            *resolution, thickness = resolution
        if extent.like is None:
            grid = self._grid_around_samples(extent, resolution)
        else:
            grid = self._grid_like(extent)

        levels = None
        if dims == 3:
            heights = self.space.to_crs(self.coordinates, grid.crs)[2]
            levels = levels_of(_axis(extent, "z"), thickness, heights)
        times = None
        if is_timed:
            times = times_of(_axis(extent, "time"), self.coordinates[-1], self.layout.dated)
        return grid, Layers(levels, times, self.layout.dated)

    def cover(self, grid: Grid, extent: MapExtent) -> Cover:
        """The limits of a map on this grid."""
        limits: list[Limit] = []
        if OnEarth.is_needed(grid, self.coordinates, self.space.crs):
            limits.append(OnEarth())
        if extent.is_hull:
            limits.append(hull_of(self.coordinates, self.space.crs, grid).mask_on(grid))
        elif (outline := extent.outline) is not None:
            limits.append(outline.mask_on(grid))
        if extent.max_distance is not None:
            distance = positive_number("max_distance", extent.max_distance)
            limits.append(Reach(self.coordinates, self.space, distance, self.threads))
        return Cover(tuple(limits))

    def _grid_like(self, extent: MapExtent) -> Grid:
        like = extent.like
        if not (extent.resolution is None and extent.bounds is None and extent.to_crs is None):
            raise KrigingError("like sets the resolution, bounds and CRS. Leave those out.")
        if isinstance(like, xr.Dataset | xr.DataArray):
            grid = grid_of(like)
        elif like is not None and is_path(like):
            grid = read_grid(like)
        else:
            raise KrigingError(f"like must be a raster or its path, not {type(like).__name__}.")
        if grid.crs is None or self.space.crs is None:
            self._require_same_units(grid)
        return Grid(grid.x, grid.y, grid.steps, grid.crs or self.space.crs)

    def _grid_around_samples(self, extent: MapExtent, resolution: Numbers | None) -> Grid:
        to_crs = parse_crs(extent.to_crs, "to_crs")
        if to_crs is not None and self.space.crs is None:
            raise KrigingError(f"to_crs={extent.to_crs!r} needs the samples' CRS. Give crs to fit.")
        crs = to_crs or self.space.crs
        projected = self.space.to_crs(self.coordinates, to_crs)
        to_cover = None
        if extent.bounds is None:
            require_finite(projected, f"In {crs_label(to_crs)}, the samples")
            if (outline := extent.outline) is not None:
                to_cover, is_whole = outline.points_to_cover(projected, crs)
                if not is_whole:
                    add_note(
                        "The mask reaches far beyond the samples, and is cut off. Give bounds to "
                        "map it all."
                    )
        grid = grid_over(projected, crs, resolution, extent.bounds, to_cover)
        if to_crs is None:
            self._require_same_units(grid)
        elif (
            extent.bounds is not None
            and grid.is_near(self.coordinates)
            and not grid.is_near(projected)
        ):
            raise KrigingError(
                f"bounds={extent.bounds!r} fit the samples' own CRS, but must be in the output's, "
                f"{crs_label(to_crs)}, where they are nowhere near the samples."
            )
        return grid

    def _require_same_units(self, grid: Grid) -> None:
        corners = np.stack([grid.x[[0, -1]], grid.y[[0, -1]]])
        require_same_units(corners, self.coordinates, self.space.crs)


def _axis(extent: MapExtent, name: str) -> Any:
    """The levels or the times that were given, or else those of the grid to be like."""
    given = getattr(extent, name)
    like = extent.like
    if given is None and isinstance(like, xr.Dataset | xr.DataArray) and name in like.coords:
        return like[name].to_numpy()
    return given


def sites_within(
    given: Places | GridLike,
    what: str,
    predictor: Predictor,
    reader: TargetReader,
    planner: GridPlanner,
) -> tuple[pd.DataFrame | None, Sites]:
    """The sites of a grid's filled cells, of points, or spread over polygons.

    Returns
    -------
    rows
        The rows of the points at which the model can predict, or None for a grid or polygons.
    sites
        The places, with their covariates.
    """
    places = read_table(given)
    rows = None
    if (coordinates := points_within(places, planner.space.crs)) is not None:
        if (dims := len(planner.coordinates)) != 2:
            raise KrigingError(
                f"The samples have {dims} coordinates, not 2. Give the places as points."
            )
        sites = reader.points(predictor.with_rasters({}), coordinates.T).sites
    elif isinstance(places, xr.Dataset | xr.DataArray):
        extent = MapExtent(like=places)
        grid, layers = planner.cells(extent)
        inside = planner.cover(grid, extent).inside_at(grid, layers.levels())
        inside &= filled_cells(places, layers.axes)
        sites = sites_in(predictor.with_rasters({}), grid, layers.levels(), inside)[1]
    else:
        points = reader.points(predictor, places)
        rows = points.frame[points.is_complete]
        sites = points.sites
    if len(sites) == 0:
        raise KrigingError(f"{what} holds no place at which the model can predict.")
    return rows, sites
