"""Every stationary kernel, built in or a user's own, against the oracle on every kind of solver."""

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from strategies import Cauchy, DampedCosine, Nested, UsersSpherical, layout

import kriging as kg
from kriging import core
from kriging.cli import main
from kriging.kernels.base import built_in_kernels
from kriging.kernels.directional import Stationary
from kriging.solvers import limits

BUILT_IN = [kind for kind in built_in_kernels().values() if issubclass(kind, Stationary)]
COMPACT = [kind for kind in BUILT_IN if kind().traits.is_compact]
USERS = [UsersSpherical, Cauchy, DampedCosine, Nested]
every_kernel = pytest.mark.parametrize("kind", BUILT_IN + USERS, ids=lambda kind: kind.__name__)
some_kernels = pytest.mark.parametrize("kind", COMPACT + USERS, ids=lambda kind: kind.__name__)

SAMPLES = layout("uniform", 250, 0)
TARGETS = layout("uniform", 40, 1)


def kernel_of(kind, **arguments):
    shapes = {name: bounds.clip(0.9 * bounds.start) for name, bounds in kind.shape_bounds.items()}
    reach = 35 if kind().traits.is_compact else 10
    return kind(sill=1.0, range=reach, **shapes, **arguments) + kg.Nugget(0.1)


@pytest.fixture
def values():
    return oracle.draw(kg.Exponential(1, 15) + kg.Nugget(0.1), SAMPLES)


@every_kernel
def test_exact_kriging_and_windows(kind, values):
    kernel = kernel_of(kind, anisotropy=(30, 0.6))
    expected = oracle.krige(kernel, SAMPLES, values, TARGETS)
    for neighbors in "all", kg.Neighborhood(radius=1e3):
        model = kg.fit(SAMPLES, values, kernel=kernel, neighbors=neighbors)
        assert_allclose(model.predict(TARGETS), expected, atol=1e-8)


@some_kernels
def test_tiles(kind, values, monkeypatch):
    jobs = []
    tiled_prediction = core.native.TiledPrediction

    def recorded(*arguments):
        jobs.append(tiled_prediction(*arguments))
        return jobs[-1]

    monkeypatch.setattr(core.native, "TiledPrediction", recorded)
    kernel = kernel_of(kind)
    grid = kg.fit(SAMPLES, values, kernel=kernel).grid(0.125, bounds=(0, 0, 100, 100))
    some = grid.isel(x=slice(0, None, 9), y=slice(0, None, 11))
    cells = np.reshape(np.meshgrid(some.x, some.y), (2, -1)).T
    expected = oracle.krige(kernel, SAMPLES, values, cells)
    assert_allclose(some.to_dataarray().values.reshape(2, -1).T, expected, rtol=0, atol=1e-7)
    if not kind().traits.oscillates:
        assert len(jobs[0].unfinished()) < 0.1 * grid.prediction.size


@some_kernels
def test_patches(kind, monkeypatch):
    samples = layout("uniform", 1200, 2)
    kernel = kernel_of(kind)
    values = oracle.draw(kernel, samples)
    expected = oracle.krige(kernel, samples, values, TARGETS)
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 100)
    model = kg.fit(samples, values, kernel=kernel)
    assert ("residuals" if kind().traits.oscillates else "patch") in model.method
    result = model.predict(TARGETS)
    excess = np.mean((result.prediction - expected[:, 0]) ** 2 / expected[:, 1])
    assert excess < 0.03  # the share that it adds to the squared error
    # Under the circular model, near samples screen off far ones least well.
    assert_allclose(result.variance, expected[:, 1], rtol=0.08 if kind is kg.Circular else 0.01)


@some_kernels
def test_blocks(kind, values):
    kernel = kernel_of(kind)
    offsets = np.reshape(np.meshgrid(*[np.arange(-9.5, 10) / 2] * 2), (2, -1)).T
    points = TARGETS[0] + offsets
    result = kg.fit(SAMPLES, values, kernel=kernel).predict(TARGETS[:1], block=10)
    mean = oracle.krige(kernel, SAMPLES, values, points)[:, 0].mean()
    variance = oracle.joint(kernel, SAMPLES, points).mean() - 0.1 / len(points)
    assert result.prediction[0] == pytest.approx(mean, abs=0.01)
    assert result.variance[0] == pytest.approx(variance, abs=0.005)


@some_kernels
def test_draws_at_many_points_have_the_kernels_variogram(kind):
    kernel = kernel_of(kind)
    axis = np.arange(70) * 1.5
    points = np.reshape(np.meshgrid(axis, axis), (2, -1)).T
    fields = kernel.sample(points, n=64, seed=0).reshape(64, 70, 70)
    for lag in 1, 4, 12, 30:
        semivariance = np.mean((fields[:, lag:] - fields[:, :-lag]) ** 2) / 2
        covariance = oracle.covariance(kernel, points[:1], points[lag : lag + 1])[0, 0]
        assert semivariance == pytest.approx(1.1 - covariance, rel=0.08)


@some_kernels
def test_estimation_reaches_the_likelihood_of_the_truth(kind):
    truth = kernel_of(kind)
    values = oracle.draw(truth, SAMPLES)
    model = kg.fit(SAMPLES, values, kernel=kind() + kg.Nugget())
    reached = oracle.restricted_likelihood(model.kernel, SAMPLES, values)
    assert 0 <= reached - oracle.restricted_likelihood(truth, SAMPLES, values) < 8
    assert model.log_likelihood == pytest.approx(reached, abs=1e-5)


@some_kernels
def test_a_variogram_fit_is_as_near_as_the_truth(kind):
    truth = kernel_of(kind)
    variogram = kg.variogram(SAMPLES, oracle.draw(truth, SAMPLES))
    table = variogram.table

    def misfit(kernel):
        lags = np.c_[table.distance, np.zeros(len(table))]
        covariances = oracle.covariance(kernel, np.zeros((1, 2)), np.vstack([[0, 0], lags]))[0]
        gamma = covariances[0] - covariances[1:]
        return np.sum(table.pairs / table.distance**2 * (table.gamma - gamma) ** 2)

    assert misfit(variogram.fit(kind() + kg.Nugget())) <= misfit(truth)


@pytest.mark.parametrize("kind", COMPACT, ids=lambda kind: kind.__name__)
def test_the_command_and_a_saved_model(kind, values, tmp_path):
    kernel = kernel_of(kind)
    table = pd.DataFrame({"x": SAMPLES[:, 0] + 1000, "y": SAMPLES[:, 1] + 1000, "v": values})
    table.to_csv(tmp_path / "samples.csv", index=False)
    arguments = ["--value", "v", "--kernel", repr(kernel), "-o", str(tmp_path / "v.kriging")]
    assert main(["fit", str(tmp_path / "samples.csv"), *arguments]) == 0
    model = kg.load(tmp_path / "v.kriging")
    assert model.kernel == kernel
    expected = oracle.krige(kernel, SAMPLES, values, TARGETS)
    assert_allclose(model.predict(TARGETS + 1000), expected, atol=1e-8)
