"""Contour lines and filled bands of a map, as vectors."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
import shapely
import xarray as xr
from numpy.typing import ArrayLike

from ..arrays import Floats, finite_numbers
from ..core.memory import require_memory
from ..errors import KrigingError
from ..geography.cf import axis_names, with_mapping_as_coordinate
from ..geography.dataset import grid_of
from ..geography.grid import Grid, round_size
from ..io.inputs import inputs_of, with_inputs
from ..io.packing import values_of

if TYPE_CHECKING:
    from contourpy import ContourGenerator

DEFAULT_LEVELS = 10
MOST_LEVELS = 1000  # a judgement: more than this is a slip, and would take long
_BYTES_PER_CELL = 60.0  # an estimate, for the values, their mask and the tracer's own arrays


@dataclass(frozen=True)
class _Tracer:
    """A map that is ready to be contoured. One of directions has a `period`."""

    grid: Grid
    values: Floats
    period: float | None

    @classmethod
    def of(cls, surface: xr.Dataset | xr.DataArray) -> "_Tracer":
        """Computes the one map of a grid."""
        layer = _only_map(surface)
        require_memory(_BYTES_PER_CELL * layer.size, "Contouring this map", "Use larger cells.")
        x, y = axis_names(layer)
        layer = layer.squeeze().transpose(y, x).sortby([y, x])
        grid = grid_of(layer)
        values = values_of(layer)
        if np.isnan(values).all():
            raise KrigingError("The map is empty, and has no contours.")
        return cls(grid, values, layer.attrs.get("period"))

    @cached_property
    def low(self) -> float:
        """The map's least value."""
        return float(np.nanmin(self.values))

    @cached_property
    def high(self) -> float:
        """The map's greatest value."""
        return float(np.nanmax(self.values))

    @cached_property
    def generator(self) -> "ContourGenerator":
        """What traces the values as they stand."""
        return self._generator_of(self.values)

    def lines(self, level: float) -> Any:
        """Directions are traced by their difference from the level, away from its opposite."""
        if self.period is None:
            return self.generator.lines(level)
        turns = ((self.values - level) / self.period + 0.5) % 1 - 0.5
        return self._generator_of(np.where(np.abs(turns) < 0.25, turns, np.nan)).lines(0)

    def _generator_of(self, values: Floats) -> "ContourGenerator":
        from contourpy import contour_generator

        return contour_generator(
            self.grid.x,
            self.grid.y,
            np.ma.masked_invalid(values),
            line_type="ChunkCombinedOffset",
            fill_type="ChunkCombinedOffsetOffset",
        )

    def levels(self, given: int | ArrayLike | None) -> Floats:
        """The levels that the user listed, or about as many round ones as were asked for."""
        if given is None or isinstance(given, int):
            count = min(max(given or DEFAULT_LEVELS, 1), 2 * MOST_LEVELS)
            step = round_size(self.high - self.low or 1.0, count)
            steps = np.arange(np.floor(self.low / step) + 1, np.ceil(self.high / step))
            # Thirteen digits make 0.3 of 3 × 0.1.
            levels = np.array([float(f"{level:.13g}") for level in steps * step])
        else:
            levels = np.unique(finite_numbers("levels", given))
        if len(levels) > MOST_LEVELS:
            raise KrigingError(f"There may be {MOST_LEVELS:,} levels, not {len(levels):,}.")
        return levels


def _only_map(surface: xr.Dataset | xr.DataArray) -> xr.DataArray:
    layer: object = surface
    if isinstance(surface, xr.Dataset):
        layer = with_mapping_as_coordinate(surface).get("prediction")
    if not isinstance(layer, xr.DataArray) or layer.squeeze().ndim != 2:
        raise KrigingError(
            "Contours need one map of 2 × 2 cells or more: a grid with a prediction, or one "
            "variable at one level, such as cube.variance.isel(time=0)."
        )
    return layer


def _shapes(kind: shapely.GeometryType, traced: Any) -> list[shapely.Geometry]:
    """The lines or the polygons in contourpy's points and offsets."""
    points, *offsets = (chunks[0] for chunks in traced)
    if points is None:
        return []
    wide_offsets = tuple(starts.astype(np.int64) for starts in offsets)
    return list(shapely.from_ragged_array(kind, points, wide_offsets))


def contours(
    surface: xr.Dataset | xr.DataArray, levels: int | ArrayLike | None = None
) -> gpd.GeoDataFrame:
    """Traces the lines of equal value on a map.

    The map is taken to be linear between the centres of its cells.

    Parameters
    ----------
    surface
        A grid, of which the prediction is used, or any one map, such as `surface.variance`.
    levels
        The values to trace, or about how many round ones to take. The default is 10.

    Returns
    -------
    geopandas.GeoDataFrame
        A row for each unbroken line, with its `level`, in the CRS of the map.

    Examples
    --------
    >>> import kriging as kg
    >>> slope = xr.DataArray([[0, 10], [0, 10]], {"y": [0, 50], "x": [0, 100]})
    >>> kg.contours(slope, [2.5])
       level                  geometry
    0    2.5  LINESTRING (25 50, 25 0)
    """
    tracer = _Tracer.of(surface)
    line_levels = []
    lines = []
    for level in tracer.levels(levels):
        parts = _shapes(shapely.GeometryType.LINESTRING, tracer.lines(level))
        line_levels += [level] * len(parts)
        lines += parts
    columns = {"level": np.array(line_levels, dtype=float)}
    table = gpd.GeoDataFrame(columns, geometry=lines, crs=tracer.grid.crs)
    return with_inputs(table, inputs_of(surface))


def bands(
    surface: xr.Dataset | xr.DataArray, levels: int | ArrayLike | None = None
) -> gpd.GeoDataFrame:
    """Finds the areas between the contour lines of a map.

    Parameters
    ----------
    surface
        A grid, of which the prediction is used, or any one map, such as `surface.variance`.
    levels
        The values that part the bands, or about how many round ones to take. The default is 10.

    Returns
    -------
    geopandas.GeoDataFrame
        A row for each band, with its `lower` and `upper` limit, in the CRS of the map. The
        outermost limits are the map's least and greatest value.

    Examples
    --------
    >>> import kriging as kg
    >>> slope = xr.DataArray([[0, 10], [0, 10]], {"y": [0, 50], "x": [0, 100]})
    >>> table = kg.bands(slope, [2.5])
    >>> table.assign(area=table.area).drop(columns="geometry")
       lower  upper    area
    0    0.0    2.5  1250.0
    1    2.5   10.0  3750.0
    """
    tracer = _Tracer.of(surface)
    if tracer.period is not None:
        raise KrigingError("Directions have no bands, as they have no ends. Use contours.")
    inner = [level for level in tracer.levels(levels) if tracer.low < level < tracer.high]
    rows = []
    for lower, upper in pairwise([-np.inf, *inner, np.inf]):
        parts = _shapes(shapely.GeometryType.POLYGON, tracer.generator.filled(lower, upper))
        if not parts:
            continue
        shape = shapely.multipolygons(parts)
        if not shape.is_valid:
            shape = shape.buffer(0)
        rows.append((max(lower, tracer.low), min(upper, tracer.high), shape))
    table = gpd.GeoDataFrame(rows, columns=["lower", "upper", "geometry"], crs=tracer.grid.crs)
    return with_inputs(table, inputs_of(surface))
