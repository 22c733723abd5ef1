"""A fitted model's draws, and its suggestions of where to sample, from users' arguments."""

from collections.abc import Hashable, Mapping

import geopandas as gpd
import numpy as np

from ..arrays import Floats
from ..core.threads import single_threaded_blas
from ..errors import KrigingError
from ..geography.grid import Grid
from ..geography.layers import Layers
from ..geography.quadrature import are_polygons
from ..inputs.arguments import GridLike, Places
from ..inputs.grids import MapExtent, sites_within
from ..io.rasters import Raster
from ..io.reading import read_table
from ..posterior.areas.draws import draw_means
from ..posterior.covariance import Joint
from ..posterior.outputs import Outputs
from ..posterior.sampling_design import Goal, suggest
from ..posterior.simulation import ConditionalSimulation
from ..tables.source import sites_table
from .fitted import FittedModel


def draw_at_targets(
    fitted: FittedModel, targets: Places, count: int, rng: np.random.Generator
) -> Floats:
    """Draws of shape (count, targets) at points, or of the means over polygons."""
    if fitted.compass is not None:
        first, second = (draw_at_targets(part, targets, count, rng) for part in fitted.components)
        return fitted.compass.circle.direction(first, second)
    predictor = fitted.predictor
    simulation = ConditionalSimulation(
        predictor, fitted.kernel, fitted.sample_coordinates, count, rng
    )
    table = read_table(targets)
    if are_polygons(table):
        polygons = fitted.target_reader.areas(predictor, table)
        draws = np.full((count, len(polygons.frame)), np.nan)
        draws[:, polygons.is_complete] = draw_means(polygons.areas, simulation)
    else:
        points = fitted.target_reader.points(predictor, table)
        draws = simulation.at(points.sites, points.is_complete)
    return draws


def draw_on_grid(
    fitted: FittedModel,
    extent: MapExtent,
    rasters: Mapping[Hashable, Raster],
    count: int,
    rng: np.random.Generator,
) -> tuple[Grid, Layers, Floats]:
    """A grid, its layers, and draws of shape (count, *layers, rows, columns)."""
    if fitted.compass is not None:
        first, second = (
            draw_on_grid(part, extent, rasters, count, rng) for part in fitted.components
        )
        return first[0], first[1], fitted.compass.circle.direction(first[2], second[2])
    grid, layers = fitted.grid_planner.cells(extent)
    cover = fitted.grid_planner.cover(grid, extent)
    predictor = fitted.predictor.with_rasters(rasters)
    simulation = ConditionalSimulation(
        predictor, fitted.kernel, fitted.sample_coordinates, count, rng
    )
    draws = simulation.on(grid, layers, cover, extent.like)
    return grid, layers, draws


def suggested_sites(
    fitted: FittedModel,
    candidates: Places | GridLike,
    area: Places | GridLike | None,
    count: int,
    goal: Goal,
) -> gpd.GeoDataFrame:
    """The best candidates in order, with their rank, prediction, variance and score."""
    predictor = fitted.predictor
    context = predictor, fitted.target_reader, fitted.grid_planner
    rows, sites = sites_within(candidates, "candidates", *context)
    if count > len(sites):
        raise KrigingError(f"n={count} is more than the {len(sites):,} candidates.")
    area_sites = sites if area is None else sites_within(area, "area", *context)[1]
    known_mean = np.ravel(predictor.trend.known_mean(fitted.sample_coordinates))
    with single_threaded_blas():
        joint = Joint(predictor, fitted.kernel, sites)
        picks, scores = suggest(joint, area_sites, count, goal, known_mean)

    picked = sites[picks]
    mean, variance = predictor.at_points(picked.coordinates, picked.columns, Outputs())
    if fitted.compass is not None:
        other = fitted.compass.second.predictor
        second = other.at_points(picked.coordinates, picked.columns, Outputs())[0]
        mean, variance = fitted.compass.circle.summary(mean, second, variance, ())
    predictor.report_conditioning()
    picked_rows = None if rows is None else rows.iloc[picks]
    table = sites_table(picked_rows, picks, picked.coordinates, predictor.space.crs)
    ranks = np.arange(1, count + 1)
    return table.assign(rank=ranks, prediction=mean, variance=variance, score=scores)
