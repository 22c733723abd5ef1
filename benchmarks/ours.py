"""Our side of each kind of workload.

A contender takes a problem and returns two functions: one to time, and one that takes the
numbers to compare from its result.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import kriging as kg
from kriging.kernels import parse_kernel

from .problems import SIDE


def assembly(problem):
    kernel = parse_kernel(problem.kernel_text)
    points = problem.points
    return lambda: kernel(points), lambda matrix: matrix[::37, ::41]


def cholesky(problem):
    matrix = problem.matrix
    return lambda: kg.linalg.cholesky(matrix), lambda factor: factor[::37, ::41]


def prediction(problem):
    samples = (problem.points, problem.values)
    bounds = problem.bounds
    options = {
        "kernel": parse_kernel(problem.kernel_text),
        "neighbors": problem.neighbors,
        "crs": 4326 if problem.lonlat else None,
    }
    if problem.scattered:
        targets = problem.targets()
        return (
            lambda: kg.fit(*samples, **options).predict(targets),
            lambda table: table.to_numpy()[problem.compared],
        )
    resolution = (bounds[2] - bounds[0]) / problem.side
    return (
        lambda: kg.fit(*samples, **options).grid(
            resolution, bounds=bounds, block=problem.block or None
        ),
        lambda grid: np.transpose([grid[name].values.flat[problem.compared] for name in grid]),
    )


def dense_prediction(problem):
    """The textbook method alone, with the tiles switched off."""
    from kriging.solvers.tiled import Tiling

    Tiling.predict = lambda *_: False
    return prediction(problem)


def fit(problem):
    def parameters(model):
        field, nugget = model.kernel.terms
        return np.log([field.sill / field.range, nugget.sill])

    samples = problem.points, problem.values
    return lambda: kg.fit(*samples, kernel=kg.Exponential() + kg.Nugget()), parameters


def automatic_fit(problem):
    samples = (problem.points, problem.amounts)
    targets = problem.targets()
    return lambda: kg.fit(*samples), lambda model: model.predict(targets).prediction


def variogram(problem):
    samples = problem.points, problem.values
    bins = {"cutoff": problem.cutoff, "width": problem.cutoff / 15, "max_pairs": None}
    return lambda: kg.variogram(*samples, **bins), lambda found: found.table.gamma


def leave_one_out(problem):
    samples = problem.points, problem.values
    options = {"kernel": problem.kernel_text, "neighbors": problem.neighbors}
    return (
        lambda: kg.fit(*samples, **options).cross_validate(),
        lambda found: found.table[["prediction", "variance"]].to_numpy()[problem.compared],
    )


def simulation(problem):
    samples = (problem.points, problem.values)
    grid = {"bounds": problem.bounds}

    def call():
        model = kg.fit(*samples, kernel=problem.kernel_text)
        return model.simulate(SIDE / problem.side, problem.draws, 0, **grid)

    return call, problem.roughness


def regressor(problem):
    from kriging.sklearn import KrigingRegressor

    scale = "each" if problem.anisotropy else None
    model = KrigingRegressor(kg.RBF(length_scale=scale) + kg.Nugget(), trend=0)
    X, y, targets = problem.regression
    return lambda: model.fit(X, y).predict(targets, return_std=True), np.array


def series(problem):
    days = problem.days
    table = pd.DataFrame(np.tile(problem.points, (len(days), 1)), columns=["x", "y"])
    table = table.assign(value=days.ravel(), day=np.repeat(np.arange(len(days)), problem.samples))
    options = {"kernel": problem.kernel_text, "resolution": SIDE / problem.side}
    return (
        lambda: kg.krige(table, "value", by="day", bounds=problem.bounds, **options),
        lambda cube: cube.isel(day=2).to_dataarray().values.reshape(2, -1),
    )


def fit_and_map(problem):
    samples = (problem.points, problem.values)
    kernel = kg.Exponential() + kg.Nugget()
    grid = {"resolution": SIDE / problem.side, "bounds": problem.bounds}
    return lambda: kg.krige(*samples, kernel=kernel, **grid), lambda _: 0


def stream(problem):
    def call():
        model = kg.fit(problem.points, problem.values, kernel=problem.kernel_text)
        with tempfile.TemporaryDirectory() as folder:
            surface = model.grid(SIDE / problem.side, bounds=problem.bounds, chunks="auto")
            kg.write(surface, Path(folder) / "map.tif")

    return call, lambda _: 0


def _layers(grid):
    return np.transpose([grid[name].values.ravel() for name in grid])


def cokriging(problem):
    table = pd.DataFrame(problem.cokriging, columns=["x", "y", "value", "other"])
    kernel = kg.Coregion([[1, 0.6], [0.6, 0.5]]) * kg.Exponential(1, problem.range)
    kernel += kg.Coregion([[0.1, 0.06], [0.06, 0.2]]) * kg.Nugget(1)
    options = {"secondary": "other", "kernel": kernel, "neighbors": problem.neighbors}
    grid = {"resolution": SIDE / problem.side, "bounds": problem.bounds}
    return lambda: kg.krige(table, "value", **options, **grid), _layers


def _stack(problem, **options):
    table = pd.DataFrame(problem.profiles, columns=["x", "y", "third", "value"])
    grid = {"resolution": SIDE / problem.side, "bounds": problem.bounds}
    return lambda: kg.krige(table, "value", neighbors=problem.neighbors, **options, **grid), _layers


def volume(problem):
    return _stack(problem, z="third", levels=problem.levels, kernel=problem.kernel_text)


def space_time(problem):
    space = kg.Exponential(1, problem.range).on(0, 1)
    time = kg.Exponential(1, 5).on(2)
    kernel = {
        "metric": kg.Exponential(1, problem.range, speed=30) + kg.Nugget(problem.nugget),
        "separable": space * time,
        "productSum": 2 * space * time + space + time,
    }[problem.family]
    return _stack(problem, time="third", times=problem.levels, kernel=kernel)
