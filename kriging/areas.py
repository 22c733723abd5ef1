"""The means of blocks and polygons, each of which is a weighted set of points."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from .arrays import Booleans, Floats
from .core.progress import progress
from .core.threads import single_threaded_blas
from .geography.cover import Cover
from .geography.crs import reproject, same_crs
from .geography.grid import Grid
from .geography.nodes import Block
from .joint import Sites
from .outputs import Outputs
from .predictor import WINDOW, Predictor
from .solvers.targets import Request
from .trends import Columns

_NUMBERS = 1 << 20  # of the nodes' rows that are held at one time
_SCORES = np.linspace(-5.5, 5.5, 23)


@dataclass(frozen=True, eq=False)
class Areas:
    centres: Sites
    nodes: Callable[[slice], Floats]  # (dims, nodes, targets) for some of them, in the samples' CRS
    weights: Floats
    rasters: tuple[object, ...]  # the covariates that vary within a target


def _points(predictor: Predictor, areas: Areas, part: slice, threads: int | None) -> Sites:
    """Node after node. Where a raster has no data at a node, the centre's value serves."""
    nodes = areas.nodes(part)
    coordinates = nodes.reshape(len(nodes), -1)
    columns = {}
    for name, values in areas.centres[part].columns.items():
        columns[name] = np.tile(values, len(areas.weights))
        if name in areas.rasters:
            found = predictor.sampled(name, coordinates, threads)
            columns[name] = np.where(pd.isna(found), columns[name], found)
    return Sites(coordinates, columns)


def _field(
    predictor: Predictor, centres: Floats, points: Sites, weights: Floats, threads: int | None
) -> Floats:
    """The mean and variance of each target's mean, in transformed units."""
    count, shape = centres.shape[1], (len(weights), centres.shape[1])
    nodes = predictor.space.scatter(points.coordinates, threads)
    nodes = replace(nodes, features=predictor.samples.domain.features_at(points.coordinates))
    rows = nodes.rows.reshape(-1, *shape).swapaxes(0, 1).copy()
    features = None if nodes.features is None else nodes.features[:, :count]
    targets = replace(
        predictor.space.scatter(centres, threads), features=features, support=(rows, weights)
    )
    drift = weights @ predictor.trend.matrix(nodes.positions, points.columns).reshape(-1, *shape)
    results = np.empty((2, 1, count))
    predictor.solver.predict(Request(targets, list(drift), results[:1], results[1], threads))
    known = np.broadcast_to(predictor.trend.known_mean(points.coordinates), len(points))
    results[0] += weights @ known.reshape(shape)
    return results[:, 0]


def _in_data_units(
    predictor: Predictor,
    variance: Floats,
    points: Sites,
    weights: Floats,
    outputs: Outputs,
    threads: int | None,
) -> Floats:
    """The prediction is the mean of the nodes' own. For the rest, each node is taken to be the
    target's error plus a part of its own, which averages out (the discrete Gaussian model).
    """
    transform, shape = predictor.transform, (len(weights), len(variance))
    predictor.restrain(field := predictor.field_at(points.coordinates, points.columns))
    shared = np.minimum(variance, weights @ field[1].reshape(shape))
    own = np.maximum(field[1] - np.tile(shared, len(weights)), 0)
    deviations = np.tile(np.sqrt(shared), len(weights))

    def averaged(mean: Floats, spread: Floats) -> Floats:
        table = np.stack([mean, spread])
        transform.back(table, np.zeros(0), threads)
        return weights @ table[0].reshape(shape)

    scores = np.r_[_SCORES, ndtri(np.array(outputs.quantiles, float))]
    values = np.array([averaged(field[0] + score * deviations, own) for score in scores])
    ladder, shares = values[: len(_SCORES)], np.exp(-(_SCORES**2) / 2)
    shares /= shares.sum()
    chances, steps, columns = [], transform.forward(ladder), np.arange(len(variance))
    for limit in outputs.exceeds:
        above = np.clip(np.sum(ladder <= limit, axis=0), 1, len(ladder) - 1)
        low, high = steps[above - 1, columns], steps[above, columns]
        share = np.clip((transform.threshold(limit) - low) / np.maximum(high - low, 1e-100), 0, 1)
        chances.append(ndtr(-_SCORES[above - 1] - share * (_SCORES[1] - _SCORES[0])))
    spread = shares @ (ladder - shares @ ladder) ** 2
    return np.vstack([averaged(*field), spread, values[len(_SCORES) :], *chances])


def over_areas(predictor: Predictor, areas: Areas, outputs: Outputs, threads: int | None) -> Floats:
    count, weights = len(areas.centres), areas.weights
    results = np.empty((len(outputs), count))
    step = _NUMBERS // (len(weights) * predictor.samples.domain.rows) + 1
    with single_threaded_blas(), progress("Kriging", count) as stage:
        for start in range(0, count, step):
            part = np.s_[start : start + step]
            with stage.part(min(step, count - start)):
                points, out = _points(predictor, areas, part, threads), results[:, part]
                out[:2] = _field(
                    predictor, areas.centres.coordinates[:, part], points, weights, threads
                )
                if predictor.transform.text:
                    out[:] = _in_data_units(predictor, out[1], points, weights, outputs, threads)
                else:
                    outputs.fill(out, predictor.transform, 0.0, threads)
    return results


def _cell_areas(
    predictor: Predictor, grid: Grid, block: Block, cells: tuple[Booleans, Floats, Columns]
) -> Areas:
    chosen, coordinates, columns = cells
    own, crs = grid.coordinates()[:, chosen.ravel()], predictor.space.crs

    def nodes(part: slice) -> Floats:
        found = block.around(own[:, part])
        if grid.crs is None or crs is None or same_crs(grid.crs, crs):
            return found
        found = reproject(found.reshape(len(found), -1), grid.crs, crs).reshape(found.shape)
        return np.where(np.isfinite(found), found, coordinates[:, None, part])

    return Areas(Sites(coordinates, columns), nodes, block.weights, tuple(predictor.rasters))


def over_cells(
    predictor: Predictor,
    grid: Grid,
    cover: Cover,
    block: Block,
    outputs: Outputs,
    threads: int | None,
) -> Floats:
    """The outputs for a block on each cell's centre."""
    results = np.full((len(outputs), *grid.shape), np.nan)
    with progress("Kriging", results[0].size) as stage:
        for window in grid.windows(WINDOW):
            part, out = grid[window], results[:, *window]
            cells = predictor.cells_of(part, cover.inside(part), threads)
            with stage.part(out[0].size):
                out[:, cells[0]] = over_areas(
                    predictor, _cell_areas(predictor, part, block, cells), outputs, threads
                )
    return results
