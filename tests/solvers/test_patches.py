import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from strategies import layout

import kriging as kg
from kriging.solvers import limits

KERNEL = kg.Exponential(1, 15) + kg.Nugget(0.1)


@pytest.fixture(autouse=True)
def few_are_many(monkeypatch):
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 100)


def drawn(kernel, points, noise=0.0):
    matrix = kernel(points) + (noise + 1e-9) * np.eye(len(points))
    return kg.linalg.cholesky(matrix) @ np.random.default_rng(0).standard_normal(len(points))


def assert_close_to_exact(targets, *samples, **options):
    """The expected RMSE is within 1% of exact kriging's, and the deviations within 3%."""
    model = kg.fit(*samples, **options)
    assert "one global trend" in repr(model)
    actual = model.predict(targets)
    exact = kg.fit(*samples, neighbors="all", **options).predict(targets)
    assert np.mean((actual.prediction - exact.prediction) ** 2) < 0.02 * exact.variance.mean()
    assert np.percentile(np.abs(np.sqrt(actual.variance / exact.variance) - 1), 95) < 0.03


@pytest.mark.parametrize("kind", ["uniform", "clusters", "tracks"])
@pytest.mark.parametrize(
    ("kernel", "noise"),
    [
        (KERNEL, 0),
        (kg.Matern(1, 50, 0.3), 0),
        (kg.Matern(1, 8, 1.5, anisotropy=(40, 0.3)), 0.1),
        (kg.Spherical(1, 25) + kg.Nugget(0.05), 0),
    ],
    ids=repr,
)
def test_is_close_to_exact_kriging_in_gaps_too(kind, kernel, noise):
    points = layout(kind, 3200, 0)
    targets = np.vstack([points[3000:], layout("uniform", 300, 1)])
    values = drawn(kernel, points[:3000], noise)
    assert_close_to_exact(targets, points[:3000], values, kernel=kernel, noise=noise)


@pytest.mark.parametrize("dims", [1, 2, 3, 5])
def test_any_dimension_on_every_instruction_set(dims, every_variant):
    points = layout("uniform", 1700, 0, dims)
    samples = points[:1500]
    targets = points[1500:]
    assert_close_to_exact(targets, samples, drawn(KERNEL, samples), kernel=KERNEL, trend="linear")


def test_trends_covariates_and_their_uncertainty():
    table = pd.DataFrame(layout("clusters", 2300, 0, 3), columns=["x", "y", "c"])
    table["v"] = drawn(KERNEL, table[["x", "y"]].to_numpy()) + 0.2 * table.x - 0.5 * table.c
    targets = pd.DataFrame(layout("uniform", 300, 1, 3) * 2 - 50, columns=["x", "y", "c"])
    assert_close_to_exact(targets, table, "v", kernel=KERNEL, trend="linear", covariates="c")
    assert_close_to_exact(
        targets, table, "v", kernel=kg.Power(0.05, 1) + kg.Nugget(0.1), covariates="c"
    )


def test_repeats_are_pooled_without_changing_the_answer():
    places = layout("uniform", 500, 0)
    samples = np.vstack([places, places[:200], np.repeat(places[:1], 800, axis=0)])
    noise = np.random.default_rng(1).uniform(0.01, 0.3, 1500)
    assert_close_to_exact(
        places, samples, drawn(KERNEL, samples, noise), kernel=KERNEL, noise=noise
    )


def test_passes_through_the_samples():
    samples = layout("tracks", 3000, 0)
    values = drawn(KERNEL, samples)
    actual = kg.fit(samples, values, kernel=KERNEL).predict(samples)
    assert_allclose(actual, np.c_[values, np.zeros(3000)], atol=1e-9)


def test_has_no_seams():
    samples = layout("tracks", 3000, 0)
    line = np.c_[np.linspace(-50, 150, 20_001), np.full(20_001, 47.0)]

    def worst_kink(neighbors):
        model = kg.fit(samples, drawn(KERNEL, samples), kernel=KERNEL, neighbors=neighbors)
        return np.abs(np.diff(model.predict(line).to_numpy(), 2, axis=0)).max(axis=0)

    assert (worst_kink("auto") < 1.2 * worst_kink("all")).all()
    assert (worst_kink(32) > 20 * worst_kink("all")).all()


def test_the_whole_globe_has_one_value_at_each_pole_and_on_the_antimeridian():
    unit = layout("uniform", 2300, 0) / 50 - 1
    points = np.c_[180 * unit[:, 0], np.degrees(np.arcsin(unit[:, 1]))]
    kernel = kg.Matern(1, 2e6, 1)
    values = drawn(kernel, oracle.earth_centred(points[:2000]))
    assert_close_to_exact(points[2000:], points[:2000], values, kernel=kernel, crs=4326)
    model = kg.fit(points[:2000], values, kernel=kernel, crs=4326)
    actual = model.predict([[-180, 9], [180, 9], [0, 90], [123, 90]]).to_numpy()
    assert_allclose(actual[::2], actual[1::2], atol=1e-9)


def test_order_threads_other_targets_and_origin_change_nothing():
    samples = np.floor(layout("uniform", 3000, 0))
    targets = layout("uniform", 500, 1)
    values = drawn(KERNEL, samples)
    order = np.random.default_rng(0).permutation(3000)
    plain = kg.fit(samples, values, kernel=KERNEL, threads=1).predict(targets).to_numpy()
    shuffled = kg.fit(samples[order], values[order], kernel=KERNEL, threads=3)
    assert_array_equal(shuffled.predict(targets), plain)
    assert_array_equal(shuffled.predict(targets[:7]), plain[:7])
    moved = kg.fit(samples + 5e6 + 0.1, values, kernel=KERNEL).predict(targets + 5e6 + 0.1)
    assert_allclose(moved, plain, atol=1e-7)


def test_targets_beyond_every_box_get_the_trend():
    samples = layout("uniform", 1000, 0)
    assert_close_to_exact([[1e7, 0], [-1e9, 1e9]], samples, drawn(KERNEL, samples), kernel=KERNEL)


def test_a_smooth_kernel_with_no_nugget_is_stabilised_and_reported():
    samples = layout("uniform", 3000, 0)
    targets = layout("uniform", 100, 1)
    model = kg.fit(samples, np.sin(samples[:, 0] / 20), kernel=kg.Gaussian(1, 40))
    with pytest.warns(kg.KrigingWarning, match="stabilising term"):
        assert_allclose(model.predict(targets).prediction, np.sin(targets[:, 0] / 20), atol=1e-3)
