"""Contour lines and filled bands of a map, as vectors."""

from itertools import pairwise
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
import xarray as xr

from ..arrays import Floats, finite_numbers
from ..core.memory import require_memory
from ..errors import KrigingError
from ..geography.cf import with_mapping_as_coordinate
from ..geography.dataset import axis_names, grid_of
from ..geography.grid import round_size
from ..io.inputs import inputs_of, with_inputs
from ..io.packing import Packing

DEFAULT_LEVELS, MOST_LEVELS = 10, 1000


def _levels(given: Any, values: Floats) -> Floats:
    if given is not None and not isinstance(given, int):
        levels = np.unique(finite_numbers("levels", given))
    else:
        low, high = np.nanmin(values), np.nanmax(values)
        step = round_size(high - low or 1.0, min(max(given or DEFAULT_LEVELS, 1), 2 * MOST_LEVELS))
        steps = np.arange(np.floor(low / step) + 1, np.ceil(high / step))
        levels = np.array([float(f"{level:.13g}") for level in steps * step])
    if len(levels) > MOST_LEVELS:
        raise KrigingError(f"There may be {MOST_LEVELS:,} levels, not {len(levels):,}.")
    return levels


def _prepared(surface: xr.Dataset | xr.DataArray, levels: Any) -> tuple[Any, Floats, Floats, Any]:
    """The generator, the levels, the least and greatest value, and the CRS."""
    from contourpy import contour_generator

    if isinstance(surface, xr.Dataset):
        surface = with_mapping_as_coordinate(surface)
    layer = surface.get("prediction") if isinstance(surface, xr.Dataset) else surface
    if not isinstance(layer, xr.DataArray) or layer.squeeze().ndim != 2:
        raise KrigingError(
            "Contours need one map of 2 × 2 cells or more: a grid with a prediction, or one "
            "variable at one level, such as cube.variance.isel(time=0)."
        )
    require_memory(60.0 * layer.size, "Contouring this map", "Use larger cells.")
    x, y = axis_names(layer)
    layer = layer.squeeze().transpose(y, x).sortby([y, x])
    grid = grid_of(layer)
    packing = Packing.of(layer)
    values = packing.scaled(packing.masked(layer.to_numpy()))
    if np.isnan(values).all():
        raise KrigingError("The map is empty, and has no contours.")
    kinds: dict[str, Any] = {
        "line_type": "ChunkCombinedOffset",
        "fill_type": "ChunkCombinedOffsetOffset",
    }
    generator = contour_generator(grid.x, grid.y, np.ma.masked_invalid(values), **kinds)
    return generator, _levels(levels, values), np.r_[np.nanmin(values), np.nanmax(values)], grid.crs


def _parts(kind: shapely.GeometryType, found: Any) -> Any:
    points, *offsets = (chunks[0] for chunks in found)
    if points is None:
        return []
    return shapely.from_ragged_array(kind, points, tuple(own.astype(np.int64) for own in offsets))


def contours(surface: xr.Dataset | xr.DataArray, levels: Any = None) -> gpd.GeoDataFrame:
    """The lines of equal prediction, or of one variable, with their `level`.

    `levels` is a list of them, or about how many round ones to take; by default 10.
    """
    generator, chosen, _, crs = _prepared(surface, levels)
    lines = [_parts(shapely.GeometryType.LINESTRING, generator.lines(level)) for level in chosen]
    table = {"level": np.repeat(chosen, list(map(len, lines)))}
    shapes = [part for parts in lines for part in parts]
    return with_inputs(gpd.GeoDataFrame(table, geometry=shapes, crs=crs), inputs_of(surface))


def bands(surface: xr.Dataset | xr.DataArray, levels: Any = None) -> gpd.GeoDataFrame:
    """The areas between those lines, each with its `lower` and `upper` limit. The outermost
    limits are the map's own least and greatest value.
    """
    generator, chosen, (low, high), crs = _prepared(surface, levels)
    rows = []
    for lower, upper in pairwise(np.r_[-np.inf, chosen[(chosen > low) & (chosen < high)], np.inf]):
        if len(parts := _parts(shapely.GeometryType.POLYGON, generator.filled(lower, upper))):
            shape = shapely.multipolygons(parts)
            shape = shape if shape.is_valid else shape.buffer(0)
            rows.append((max(lower, low), min(upper, high), shape))
    table = gpd.GeoDataFrame(rows, columns=["lower", "upper", "geometry"], crs=crs)
    return with_inputs(table, inputs_of(surface))
