import numpy as np
import oracle
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from strategies import laplace, layout, wobble

import kriging as kg
from kriging.cli import main
from kriging.solvers import limits
from kriging.solvers import prior_draws as draws

KERNEL = kg.Exponential(1, 25) + kg.Nugget(0.1)
SAMPLES = layout("uniform", 60, 0)
VALUES = oracle.draw(KERNEL, SAMPLES)


@pytest.fixture(params=["joint", "exact prior", "in sequence"])
def route(request, monkeypatch):
    """Takes small jobs the way of larger ones."""
    if request.param != "joint":
        monkeypatch.setattr(limits, "MAX_JOINT_DRAW_TARGETS", 0)
    if request.param == "in sequence":
        monkeypatch.setattr(limits, "MAX_EXACT_DRAW_PLACES", 10)
        monkeypatch.setattr(draws, "COARSEST", 70)


def assert_follow(found, mean, covariance):
    """Within five standard errors."""
    count = len(found)
    variance = np.diag(covariance).clip(0) + 1e-12
    assert (np.abs(found.mean(axis=0) - mean) < 5 * np.sqrt(variance / count)).all()
    errors = np.sqrt((np.outer(variance, variance) + covariance**2) / count)
    assert (np.abs(np.cov(found.T) - covariance) < 5.5 * errors).all()


@pytest.mark.parametrize(
    ("kernel", "trend", "noise"),
    [
        (KERNEL, "quadratic", 0),
        (kg.Matern(1, 10, 1.5, anisotropy=(30, 0.3)), 2.0, 0.2),
        (kg.Power(0.05, 1.3), "constant", 0),
        (KERNEL.scaled_by(wobble) + kg.Linear(1e-3) + kg.Custom(laplace, 0.5), "constant", 0.01),
        (kg.Nugget(1), "linear", 0),
    ],
)
def test_draws_have_the_posteriors_mean_and_covariance(route, kernel, trend, noise):
    targets = np.vstack([layout("uniform", 70, 1) * 1.6 - 30, SAMPLES[:3]])
    found = kg.fit(SAMPLES, VALUES, kernel=kernel, trend=trend, noise=noise).simulate(
        targets, 3000, 1
    )
    mean = oracle.krige(kernel, SAMPLES, VALUES, targets, trend, noise)[:, 0]
    assert_follow(found, mean, oracle.joint(kernel, SAMPLES, targets, trend, noise))


def test_a_target_on_repeats_is_a_new_draw_and_twins_are_equal(route):
    samples = np.vstack([SAMPLES, SAMPLES[:1]])
    targets = np.array([SAMPLES[0], [5, 5], [5, 5]])
    model = kg.fit(samples, np.r_[VALUES, 1], kernel=KERNEL)
    found = model.simulate(targets, 3000, 0)
    assert_allclose(found[:, 1], found[:, 2], atol=1e-6)
    assert_follow(found, model.predict(targets).prediction, model.covariance(targets))


@pytest.mark.parametrize("transform", ["log", "boxcox(0.5)", "normal_score"])
def test_draws_pass_through_the_transform(route, transform):
    model = kg.fit(SAMPLES, np.exp(VALUES / 2), kernel=0.3 * KERNEL, transform=transform)
    targets = np.vstack([SAMPLES[:5], layout("uniform", 10, 1)])
    found = model.simulate(targets, 20_000, 0)
    expected = model.predict(targets, quantiles=0.9)
    assert_allclose(found[:, :5] / np.exp(VALUES[:5] / 2), 1, atol=1e-6)
    assert_allclose(found.mean(axis=0), expected.prediction, rtol=0.015)
    assert_allclose(np.quantile(found, 0.9, axis=0), expected["q0.9"], rtol=0.03)
    assert_allclose(np.cov(found.T), model.covariance(targets), atol=0.06 * expected.variance.max())


@pytest.mark.parametrize(
    "kernel",
    [KERNEL, kg.Spherical(1, 30, anisotropy=(90, 0.3)), kg.Matern(1, 4, 2.5), kg.Gaussian(1, 8)],
    ids=repr,
)
def test_a_large_prior_draw_has_the_kernels_variogram(every_variant, kernel):
    cells = np.indices((90, 90)).reshape(2, -1).T * 1.0
    fields = kernel.sample(cells, 200, 0).reshape(-1, 90, 90)
    for lag, tolerance in (1, 0.03), (3, 0.04), (10, 0.06), (40, 0.1):
        expected = kernel([[0, 0]], [[0, 0], [lag, 0], [0, lag]])[0]
        found = [np.mean((f[:, lag:] - f[:, :-lag]) ** 2) / 2 for f in (fields, fields.mT)]
        assert_allclose(found, expected[0] - expected[1:], rtol=tolerance)


@pytest.mark.parametrize("kernel", [KERNEL, kg.Gaussian(1, 15) + kg.Nugget(1e-6)], ids=repr)
@pytest.mark.parametrize("large", [False, True])
def test_draws_on_a_grid_have_the_maps_mean_and_variance(monkeypatch, kernel, large):
    samples = layout("clusters", 2500 if large else 150, 2)
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 1000)
    model = kg.fit(samples, oracle.draw(kernel, samples), kernel=kernel, trend="linear")
    surface = model.grid(1.25, bounds=(0, 0, 100, 100))
    z = (model.simulate(surface, 190, 0) - surface.prediction) / np.sqrt(surface.variance)
    assert z.dims == ("realization", "y", "x")
    assert np.abs(z.mean("realization")).max() < 0.4
    assert float(z.std()) == pytest.approx(1, abs=0.08 if large else 0.04)
    assert 0.7 < z.std("realization").min() < z.std("realization").max() < 1.35


def test_a_masked_grid_in_another_crs_from_lonlat_samples(meuse, data, tmp_path):
    model = kg.fit(meuse.to_crs(4326), "zinc", kernel="Exponential(0.6, 400)", transform="log")
    surface = model.grid(25, to_crs=meuse.crs, mask=data / "meuse_outline.gpkg", quantiles=0.5)
    found = model.simulate(surface, 60, 3)
    assert (found.isnull() == surface.prediction.isnull()).all()
    assert float((found > surface["q0.5"]).sum() / found.count()) == pytest.approx(0.5, abs=0.02)
    kg.write(found, tmp_path / "draws.tif")
    with rasterio.open(tmp_path / "draws.tif") as raster:
        assert_array_equal(raster.read(), found)
        assert (raster.crs.to_epsg(), raster.descriptions[1]) == (28992, "realization_1")


def test_a_seed_repeats_whatever_the_threads_or_row_order():
    one, two = (
        kg.fit(SAMPLES[::step], VALUES[::step], kernel=KERNEL, threads=threads)
        for threads, step in ((1, 1), (3, -1))
    )
    for where in one.grid(1), SAMPLES + 1:
        assert_array_equal(one.simulate(where, 9, 5), two.simulate(where, 9, 5))
        assert not np.allclose(one.simulate(where, 9, 5), one.simulate(where, 9, 6))


@pytest.mark.parametrize("kernel", [kg.RBF(2, 30), kg.Linear(1e-3), KERNEL], ids=repr)
def test_prior_draws_have_the_kernels_covariance_even_if_it_is_singular(kernel):
    points = np.r_[np.linspace(1, 100, 60), 1]
    assert_follow(kernel.sample(points, 4000, 0), 0, kernel(points))


def test_what_cannot_be_drawn_is_refused(zinc):
    with pytest.raises(kg.KrigingError, match="no prior"):
        kg.Power(1, 1).sample([0, 1])
    with pytest.raises(kg.KrigingError, match="Make fewer"):
        zinc.simulate(zinc.grid(100), 10**10)


def test_the_commands_equal_the_python_calls(data, zinc, tmp_path):
    job = [f"{data}/meuse.gpkg", "--value", "zinc", "--kernel", repr(zinc.kernel), "-n", "3"]
    assert (
        main(["simulate", *job, "--resolution", "90", "--seed", "1", "-o", f"{tmp_path}/a.tif"])
        == 0
    )
    with rasterio.open(tmp_path / "a.tif") as raster:
        assert_array_equal(raster.read(), zinc.simulate(zinc.grid(90), 3, 1))
    outline = f"{data}/meuse_outline.gpkg"
    assert main(["suggest", *job, "--candidates", outline, "-o", f"{tmp_path}/a.csv"]) == 0
    found = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
    assert_allclose(found["x"], zinc.suggest(outline, 3).geometry.x)


@pytest.mark.parametrize(
    "text",
    [
        "Periodic(1, 1, 30)",
        "Periodic(1, 0.7, 11.7, axes=0) * Exponential(1, 200)",
        "Exponential(1, 30, axes=0) + Exponential(1, 30, axes=1)",
        "Exponential(1, 10, axes=0) * Exponential(1, 50, axes=1)",
        "HoleEffect(1, 3) + Linear(1e-4) * Periodic(1, 1, 25)",
        "MLP(1, 1e-2, 1) + RationalQuadratic(1, 5, 0.5)",
    ],
)
def test_many_draws_are_right_where_near_points_do_not_screen_off_far_ones(text):
    model = kg.fit(SAMPLES, VALUES, kernel=text, noise=0.01)
    surface = model.grid(1, bounds=(0, 0, 100, 100))
    ratios = model.simulate(surface, 400, 0).var("realization") / surface.variance
    assert 0.65 < ratios.min() < ratios.max() < 1.5


@pytest.mark.parametrize("ground", [kg.Gaussian(1, 4), kg.Matern(1, 15, 2.5)])
def test_scattered_draws_are_right_under_a_product_that_has_no_few_functions(ground):
    rng = np.random.default_rng(0)
    samples = rng.uniform(0, 100, (600, 3))
    kernel = ground.on(0, 1) * kg.Exponential(1, 60).on(2)
    model = kg.fit(samples, np.sin(samples[:, 0] / 9), kernel=kernel, noise=1e-4)
    beside_samples = samples[:300] + rng.normal(0, 0.3, (300, 3))
    targets = np.vstack([beside_samples, rng.uniform(0, 100, (12_000, 3))])
    ratios = model.simulate(targets, 160, 0).var(axis=0) / model.predict(targets).variance
    assert ratios.mean() == pytest.approx(1, abs=0.06)
    assert 0.5 < ratios.min() < ratios.max() < 1.8


def test_draws_are_held_back_where_predictions_are(meuse):
    model = kg.fit(meuse, "zinc", transform="log", kernel="Spherical(0.5, 900)", trend="quadratic")
    corner = [[178600, 333600]]
    draws = model.simulate(corner, 20_000, 0)
    found = np.median(draws)
    assert "held back" in " ".join(kg.notes_of(draws))
    assert found == pytest.approx(model.predict(corner, quantiles=0.5)["q0.5"][0], rel=0.1)
