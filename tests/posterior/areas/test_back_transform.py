"""Under a transform, an area's variance, quantiles and draws are those of the joint posterior."""

import geopandas as gpd
import numpy as np
import oracle
import pytest
import shapely
from numpy.testing import assert_allclose
from scipy.stats import norm
from strategies import layout

import kriging as kg
from kriging.solvers import limits

FIELD = kg.Matern(1.5, 8, 1.5)
NUGGET = 0.2
SAMPLES = layout("uniform", 130, 0)
LOGS = oracle.draw(FIELD + kg.Nugget(NUGGET), SAMPLES)
BOXES = (40, 40, 46, 46), (10, 10, 50, 50), (0, 0, 100, 100)
SHAPES = gpd.GeoSeries([shapely.box(*bounds) for bounds in BOXES])
LEVELS = 0.05, 0.5, 0.95


@pytest.fixture(scope="module")
def truth():
    """For each box, the lognormal formula's mean and variance, and the oracle's draws."""
    results = []
    rng = np.random.default_rng(0)
    for west, south, east, _ in BOXES:
        cells = [west, south] + (np.indices((36, 36)).reshape(2, -1).T + 0.5) * (east - west) / 36
        centre = oracle.krige(FIELD, SAMPLES, LOGS, cells, noise=NUGGET)[:, 0] + NUGGET / 2
        covariance = oracle.joint(FIELD, SAMPLES, cells, noise=NUGGET)
        means = np.exp(centre + covariance.diagonal() / 2) / len(cells)
        factor = np.linalg.cholesky(covariance + 1e-9 * np.eye(len(cells)))
        draws = np.exp(centre + rng.standard_normal((6000, len(cells))) @ factor.T).mean(axis=1)
        results.append((means.sum(), means @ np.expm1(covariance) @ means, draws))
    return results


def lognormal(**options):
    return kg.fit(
        SAMPLES, np.exp(LOGS), kernel=FIELD + kg.Nugget(NUGGET), transform="log", **options
    )


@pytest.mark.parametrize("neighbors", ["all", "auto"])
def test_polygons_match_the_lognormal_formulas(monkeypatch, truth, neighbors):
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 10)
    model = lognormal(neighbors=neighbors)
    for number, (mean, variance, draws) in enumerate(truth):
        limit = np.quantile(draws, 0.8)
        found = model.predict(SHAPES[number : number + 1], quantiles=LEVELS, exceeds=limit).iloc[0]
        assert found.prediction == pytest.approx(mean, abs=0.06 * variance**0.5)
        assert found.variance == pytest.approx(variance, rel=0.1)
        shares = [np.mean(draws < found[f"q{level}"]) for level in LEVELS]
        assert_allclose(shares, LEVELS, atol=0.035)
        assert found.filter(like="p_above").item() == pytest.approx(0.2, abs=0.03)


def test_asking_for_quantiles_leaves_the_variance_as_it_is():
    model = lognormal()
    assert_allclose(model.predict(SHAPES, quantiles=0.5).variance, model.predict(SHAPES).variance)


@pytest.mark.parametrize("few", [0, 5000])
def test_polygons_are_drawn(monkeypatch, truth, few):
    monkeypatch.setattr(limits, "MAX_JOINT_DRAW_TARGETS", few)
    found = lognormal().simulate(gpd.GeoSeries([*SHAPES, None, SHAPES[0]]), 1500, seed=0)
    for column, (_, _, draws) in zip(found.T, truth, strict=False):
        shares = [np.mean(draws < quantile) for quantile in np.quantile(column, LEVELS)]
        assert_allclose(shares, LEVELS, atol=0.04)
    assert np.isnan(found[:, 3]).all()
    assert_allclose(found[:, 4], found[:, 0], rtol=1e-3)


@pytest.mark.parametrize("few", [0, 5000])
def test_no_nugget_reaches_the_draws_of_a_polygon(monkeypatch, few):
    monkeypatch.setattr(limits, "MAX_JOINT_DRAW_TARGETS", few)
    model = kg.fit(SAMPLES, LOGS, kernel=kg.Gaussian(0.05, 50) + kg.Nugget(5))
    found = model.simulate(SHAPES, 3000, seed=0)
    expected = model.predict(SHAPES)
    assert_allclose(found.var(axis=0), expected.variance, rtol=0.1)


def test_holding_back_a_mean_leaves_chances_quantiles_and_draws_alone():
    kernel = kg.Exponential(16, 9) + kg.Nugget(1.6)
    targets = [[5.0, 55], [300, 300]]
    mean, variance = oracle.krige(kernel, SAMPLES[:12], 3 * LOGS[:12], np.array(targets)).T
    model = kg.fit(SAMPLES[:12], np.exp(3 * LOGS[:12]), kernel=kernel, transform="log")
    found = model.predict(targets, exceeds=1, quantiles=0.9)
    exact = norm(mean, np.sqrt(variance))
    assert found.prediction[1] < np.exp(mean[1] + variance[1] / 2)
    assert_allclose(found.p_above_1, exact.sf(0))
    assert_allclose(found["q0.9"], np.exp(exact.ppf(0.9)))
    assert_allclose(np.log(model.simulate(targets, 5000, 0)).var(axis=0), variance, rtol=0.06)


def test_a_lognormal_mean_below_the_ceiling_is_the_textbooks():
    values = np.exp([-20.0, -19, -21, 3])
    kernel = kg.Exponential(12, 10)
    samples = np.array([[0.0, 0], [0, 9], [9, 0], [500, 500]])
    target = np.array([[5.0, 5]])
    mean, variance = oracle.krige(kernel, samples, np.log(values), target)[0]
    found = kg.fit(samples, values, kernel=kernel, transform="log").predict(target)
    assert found.prediction[0] == pytest.approx(np.exp(mean + variance / 2), rel=1e-9, abs=0)
