import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm

import kriging as kg
from kriging.models.verdict import verdict_on
from kriging.statistics.coverage import correlation_within, independent_count
from kriging.statistics.roughness import roughness_around


def draw(points, rng):
    covariance = np.exp(-cdist(points, points) / 0.4) + 0.01 * np.eye(len(points))
    return np.linalg.cholesky(covariance) @ rng.normal(size=len(points))


def validated(points, values, sill=1.0):
    kernel = kg.Exponential(sill, 0.4) + kg.Nugget(0.01 * sill)
    return kg.fit(points, values, kernel=kernel).cross_validate("gaps")


def test_the_right_model_is_trusted_nine_times_in_ten():
    trusted = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        size = [1, 6][seed % 2]
        points = rng.random((300 // size, 2)).repeat(size, axis=0) + rng.normal(0, 0.005, (300, 2))
        verdict = verdict_on(validated(points, draw(points, rng)))
        trusted += "can be trusted" in verdict.paragraphs[1]
    assert trusted >= 18


@pytest.mark.parametrize(("sill", "finding"), [(0.4, "is too small"), (2.5, "is too large")])
def test_intervals_may_be_too_narrow_or_too_wide(sill, finding):
    rng = np.random.default_rng(0)
    points = rng.random((500, 2))
    verdict = verdict_on(validated(points, draw(points, rng), sill))
    assert verdict.is_doubtful
    assert finding in verdict.paragraphs[1]


def test_a_rough_region_is_not_hidden_by_the_average():
    rng = np.random.default_rng(0)
    points = rng.random((1000, 2))
    values = 0.6 * draw(points, rng) + 0.3 * rng.normal(size=1000) * (points[:, 0] > 0.78)
    result = validated(points, values)
    assert result.scores["coverage95"] == pytest.approx(0.95, abs=0.03)
    verdict = verdict_on(result)
    assert verdict.is_doubtful
    assert "On the roughest fifth" in verdict.paragraphs[1]
    assert "On the quietest fifth" in verdict.paragraphs[1]


def test_the_coverages_follow_from_the_table():
    rng = np.random.default_rng(1)
    points = rng.random((300, 2))
    result = validated(points, draw(points, rng))
    for level in 0.2, 0.5, 0.95:
        is_within = result.table["z"].abs() < norm.ppf(0.5 + level / 2)
        expected = np.average(is_within, weights=result.weights)
        assert result.coverage_curve[level] == pytest.approx(expected)
    table = result.coverage_by_roughness
    assert table["roughness"].is_monotonic_increasing
    assert table["coverage50"].mean() == pytest.approx(result.coverage_curve[0.5], abs=0.01)


def test_roughness_uses_no_value_of_the_fold():
    rng = np.random.default_rng(2)
    points = rng.random((200, 2))
    samples = kg.fit(points, points[:, 0], kernel=kg.Exponential(1, 1)).fitted.predictor.samples
    values = rng.normal(size=200)
    folds = rng.integers(7, size=200)
    rows = np.flatnonzero(folds == 3)
    before = roughness_around(samples, values, folds, rows, threads=1)
    values[rows] = 1e6
    np.testing.assert_array_equal(roughness_around(samples, values, folds, rows, threads=1), before)


def test_errors_that_a_fold_shares_count_once():
    rng = np.random.default_rng(3)
    folds = np.arange(100).repeat(20)
    weights = np.ones(2000)
    shared = correlation_within(rng.normal(size=100)[folds], weights, folds)
    assert independent_count(weights, folds, shared) == pytest.approx(100)
    assert correlation_within(rng.normal(size=2000), weights, folds) < 0.08


@pytest.mark.parametrize("seed", range(3))
def test_two_tight_clusters_are_held_out_whole(seed):
    rng = np.random.default_rng(seed)
    points = 0.02 * rng.random((120, 2)) + np.repeat([0, 1], 60)[:, None]
    result = validated(points, draw(points, rng))
    assert result.table["fold"].nunique() == 2
    assert verdict_on(result).is_doubtful
