"""The wide benchmark's contenders: for each feature, ours, and then the peers'."""

import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.linalg
import shapely
from scipy.ndimage import map_coordinates
from scipy.special import ndtr, ndtri

import kriging as kg

from . import baseline, peers
from .problems import SIDE

QUANTILES = [0.05, 0.5, 0.95]
LIMITS = [-0.5, 0, 0.5]
FOLDS = 10
PICKS = 10
AZIMUTHS = [0, 45, 90, 135]


@cache
def _folder():
    return tempfile.TemporaryDirectory()


def _path(name):
    return Path(_folder().name) / name


def _fit(problem, values=None, **options):
    values = problem.values if values is None else values
    return kg.fit(
        problem.points, values, kernel=problem.kernel_text, neighbors=problem.neighbors, **options
    )


def _grid(problem):
    return {"resolution": SIDE / problem.side, "bounds": problem.bounds}


def _cells(problem):
    return lambda grid: np.nan_to_num([grid[name].values.flat[problem.compared] for name in grid]).T


def _table(problem):
    return pd.DataFrame(np.c_[problem.points, problem.values], columns=["x", "y", "value"])


def quantiles(problem):
    amounts = np.exp(problem.values)
    options = {"quantiles": QUANTILES, "exceeds": 2, **_grid(problem)}
    return lambda: _fit(problem, amounts, transform="log").grid(**options), _cells(problem)


def scipy_quantiles(problem):
    kriged, _ = baseline.prediction(problem)

    def call():
        (mean, variance) = np.vstack(kriged()).T
        start = time.perf_counter()
        deviation = np.sqrt(variance)
        level = np.exp(mean + variance / 2)
        layers = [
            level,
            level**2 * np.expm1(variance),
            *np.exp(mean + np.outer(ndtri(QUANTILES), deviation)),
        ]
        layers.append(ndtr((mean - np.log(2)) / deviation))
        call.unspent = kriged.unspent + (time.perf_counter() - start) * (
            problem.count / len(mean) - 1
        )
        return layers

    return call, np.transpose


def _outline(problem):
    """A coast of twenty vertices for each sample."""
    angles = np.linspace(0, 2 * np.pi, 20 * problem.samples, endpoint=False)
    radii = 0.38 + sum(0.05 / k**0.8 * np.sin(k * k * angles + k) for k in range(2, 20)) / 2
    return shapely.Polygon(SIDE * (0.5 + radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]))


def mask(problem):
    outline = _outline(problem)
    return lambda: _fit(problem).grid(mask=outline, **_grid(problem)), _cells(problem)


def _boitata_within(problem, inside):
    model = peers.boitata_model(problem)
    targets = problem.targets()

    def call():
        chosen = inside(targets)
        results = np.zeros((2, problem.count))
        results[:, chosen] = model.fit(problem.points, problem.values).predict(
            targets[chosen], return_variance=True
        )
        return results

    return call, lambda results: results.T[problem.compared]


def boitata_mask(problem):
    outline = _outline(problem)
    return _boitata_within(problem, lambda targets: shapely.contains_xy(outline, *targets.T))


def _reach(problem):
    return SIDE / problem.samples**0.5


def distance(problem):
    return lambda: _fit(problem).grid(max_distance=_reach(problem), **_grid(problem)), _cells(
        problem
    )


def boitata_distance(problem):
    from scipy.spatial import KDTree

    def inside(targets):
        found = KDTree(problem.points).query(
            targets, distance_upper_bound=_reach(problem), workers=-1
        )
        return np.isfinite(found[0])

    return _boitata_within(problem, inside)


def _terrain(problem):
    import rasterio

    side = 2 * problem.side + 1
    rows, columns = np.indices((side, side)) / side
    heights = np.sin(9 * rows) * np.cos(13 * columns) + rows
    transform = rasterio.Affine(
        1.2 * SIDE / side, 0, -0.1 * SIDE, 0, -1.2 * SIDE / side, 1.1 * SIDE
    )
    with rasterio.open(
        _path("dem.tif"), "w", "GTiff", side, side, 1, None, transform, "float32"
    ) as file:
        file.write(heights, 1)
    return _path("dem.tif")


def covariate(problem):
    rasters = {"height": _terrain(problem)}
    return lambda: _fit(problem, covariates=rasters).grid(**_grid(problem)), _cells(problem)


def scipy_covariate(problem):
    import rasterio

    path = _terrain(problem)
    targets = problem.targets(problem.compared)

    def call():
        with rasterio.open(path) as file:
            heights = file.read(1).astype(float)
            inverse = ~file.transform

        def drift(points):
            columns = inverse.a * points[:, 0] + inverse.c
            rows = inverse.e * points[:, 1] + inverse.f
            return np.c_[
                np.ones(len(points)), map_coordinates(heights, [rows - 0.5, columns - 0.5], order=1)
            ]

        system = baseline.System(problem, drift(problem.points))
        start = time.perf_counter()
        parts = np.array_split(targets, len(targets) // baseline.CHUNK + 1)
        results = np.vstack([system.predict(part, drift(part)) for part in parts])
        call.unspent = (time.perf_counter() - start) * (problem.count / len(targets) - 1)
        return results

    return call, np.array


def indicators(problem):
    table = _table(problem)
    options = {"kernel": problem.kernel_text, "neighbors": problem.neighbors}
    return (
        lambda: kg.fit_indicators(table, "value", thresholds=LIMITS, **options).grid(
            **_grid(problem)
        ),
        _cells(problem),
    )


def boitata_indicators(problem):
    model = peers.boitata_model(problem)
    targets = problem.targets()

    def call():
        chances = [
            model.fit(problem.points, 1.0 * (problem.values > limit)).predict(targets)
            for limit in LIMITS
        ]
        chances = np.clip(chances, 0, 1)
        return (np.minimum.accumulate(chances) + np.maximum.accumulate(chances[::-1])[::-1]) / 2

    return call, lambda chances: chances.T[problem.compared]


def folds(problem):
    labels = np.arange(problem.samples) % FOLDS
    return lambda: _fit(problem).cross_validate(labels), lambda found: found.table.prediction


def boitata_folds(problem):
    model = peers.boitata_model(problem)
    return lambda: model.fit(problem.points, problem.values).cross_validate(
        folds=FOLDS
    ), lambda found: problem.values + found.error


def directions(problem):
    bins = {
        "cutoff": problem.cutoff,
        "width": problem.cutoff / 15,
        "azimuths": AZIMUTHS,
        "max_pairs": None,
    }
    return lambda: kg.variogram(
        problem.points, problem.values, **bins
    ), lambda found: found.table.gamma


def boitata_directions(problem):
    import boitata as bt

    arguments = problem.points, problem.values, problem.cutoff / 15, problem.cutoff
    return (
        lambda: [bt.experimental_variogram(*arguments, azimuth=azimuth) for azimuth in AZIMUTHS],
        lambda found: np.concatenate([variogram.gammas for variogram in found]),
    )


def covariance(problem):
    targets = problem.targets()
    return lambda: _fit(problem).covariance(targets), lambda matrix: matrix[::7, ::11]


def scipy_covariance(problem):
    targets = problem.targets()
    return lambda: baseline.System(problem).covariance(targets), lambda matrix: matrix[::7, ::11]


def suggestion(problem):
    targets = problem.targets()
    return lambda: _fit(problem).suggest(targets, PICKS), lambda sites: sites.index


def scipy_suggestion(problem):
    targets = problem.targets()

    def call():
        matrix = baseline.System(problem).covariance(targets)
        picks = []
        for _ in range(PICKS):
            merits = np.einsum("ij,ij->i", matrix, matrix) / np.maximum(matrix.diagonal(), 1e-9)
            picks.append(pick := np.argmax(merits))
            row = matrix[pick] / matrix[pick, pick] ** 0.5
            matrix = scipy.linalg.blas.dger(-1, row, row, a=matrix.T, overwrite_a=True).T
        return picks

    return call, np.array


def prior(problem):
    kernel = kg.kernels.parse_kernel(problem.kernel_text)
    targets = problem.targets()
    return lambda: kernel.sample(targets, problem.draws, 0), problem.roughness


def scipy_prior(problem):
    targets = problem.targets() / problem.range
    rng = np.random.default_rng(0)

    def call():
        factor = scipy.linalg.cholesky(
            baseline.with_nugget(problem, targets).T, overwrite_a=True, check_finite=False
        )
        return rng.standard_normal((problem.draws, problem.count)) @ factor

    return call, problem.roughness


def gstools_prior(problem):
    import gstools as gs

    model = gs.Exponential(dim=2, var=1, len_scale=problem.range, nugget=problem.nugget)
    targets = problem.targets().T

    def call():
        """One draw is timed, and stands for them all."""
        start = time.perf_counter()
        draw = gs.SRF(model, seed=0)(targets)
        call.unspent = (time.perf_counter() - start) * (problem.draws - 1)
        return np.tile(draw, problem.draws)

    return call, problem.roughness


def regressor(problem):
    from kriging.sklearn import KrigingRegressor

    model = KrigingRegressor(kg.RBF(1, 1.5) + kg.Linear(0.3) + kg.Nugget(0.05), trend=0)
    X, y, targets = problem.regression
    return lambda: model.fit(X, y).predict(targets, return_std=True), np.array


def sklearn_regressor(problem):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    kernel = kernels.RBF(1.5) + 0.3 * kernels.DotProduct(0) + kernels.WhiteKernel(0.05)
    model = GaussianProcessRegressor(kernel, optimizer=None)
    (X, y, targets) = problem.regression
    return lambda: model.fit(X, y).predict(targets, return_std=True), np.array


def _csv(problem):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        np.c_[problem.points, rng.lognormal(size=problem.samples)], columns=["x", "y", "value"]
    )
    table.round(4).assign(site=rng.choice(["field", "wood", "town"], len(table))).to_csv(
        _path("a.csv"), index=False
    )
    return _path("a.csv")


def reading(problem):
    path = _csv(problem)
    return lambda: kg.read(path), lambda table: table.value


def pandas_reading(problem):
    path = _csv(problem)
    return lambda: pd.read_csv(path), lambda table: table.value


def _written(_):
    import rasterio

    with rasterio.open(_path("map.tif")) as file:
        return file.read()[:, ::17, ::19]


def writing(problem):
    surface = _fit(problem, crs=32631).grid(**_grid(problem))
    return lambda: kg.write(surface, _path("map.tif")), _written


def rioxarray_writing(problem):
    import rioxarray  # noqa: F401

    bands = _fit(problem, crs=32631).grid(**_grid(problem)).to_dataarray().rio.write_crs(32631)
    options = {
        "driver": "COG",
        "compress": "deflate",
        "predictor": "floating_point",
        "num_threads": "all_cpus",
    }
    return lambda: bands.rio.to_raster(_path("map.tif"), **options), _written


def _run(*arguments):
    return lambda: subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, capture_output=True
    ), _written


def command(problem):
    _table(problem).to_csv(_path("a.csv"), index=False)
    job = f"-m kriging grid {_path('a.csv')} --value value -o {_path('map.tif')}"
    job += f" --neighbors {problem.neighbors}"
    grid = f"--resolution {SIDE / problem.side} --bounds 0 0 {SIDE} {SIDE}"
    return _run(*job.split(), *grid.split(), "--kernel", problem.kernel_text)


def boitata_command(problem):
    _table(problem).to_csv(_path("a.csv"), index=False)
    script = Path(__file__).with_name("script.py")
    return _run(script, _path("a.csv"), _path("map.tif"), problem.side, problem.neighbors)
