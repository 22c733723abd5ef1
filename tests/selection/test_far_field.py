"""The variance allows for what a track or a few clusters cannot show."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import kriging as kg
from benchmarks import accuracy, tasks
from kriging.selection import policy

pytestmark = pytest.mark.filterwarnings("ignore:No spatial structure")


def split(layout, count=40, seed=0):
    task = tasks.laid_out(layout, "plain", count, seed)
    return task.points[:count], task.values[:count], task.points[count:]


def has_long_structure(model):
    return any("bounding box empty" in note for note in model.notes)


def test_the_intervals_hold_between_a_few_clusters():
    coverages = [
        accuracy.score(tasks.laid_out(layout, truth, 40, seed), threads=1).coverage95
        for layout in ("two clusters", "three clusters")
        for truth in ("smooth", "nested")
        for seed in range(5)
    ]
    assert 0.87 < np.mean(coverages) < 0.99


def test_the_long_sill_is_its_posterior_mean():
    points, values, _ = split("three clusters")
    *others, long, nugget = kg.fit(points, values, transform=None).kernel.terms
    rest = sum(term(points, points) for term in others) + nugget.sill * np.eye(len(points))
    correlation = long(points, points) / long.sill
    contrasts = np.diff(np.eye(len(points)), axis=0)
    differences = contrasts @ values
    scores = np.linspace(-6, 6, 200)
    sills = values.var() * np.exp(policy.LONG_SILL_LOG_DEVIATION * scores)
    logs = -(scores**2) / 2
    for row, sill in enumerate(sills):
        covariance = contrasts @ (rest + sill * correlation) @ contrasts.T
        quadratic = differences @ np.linalg.solve(covariance, differences)
        logs[row] -= (np.linalg.slogdet(covariance)[1] + quadratic) / 2
    expected = np.average(sills, weights=np.exp(logs - logs.max()))
    assert long.sill == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(("count", "dims"), [(8, 2), (30, 1), (30, 3), (100, 2), (40, 6)])
def test_well_spread_samples_get_no_long_structure(count, dims):
    points = np.random.default_rng(0).random((count, dims))
    assert not has_long_structure(kg.fit(points, np.sin(4 * points).sum(axis=1)))


@settings(max_examples=4)
@given(st.sampled_from(sorted(tasks.LAYOUTS)), st.sampled_from([40, 230]), st.integers(0, 1000))
def test_the_map_is_that_of_the_printed_kernel_in_any_order_and_unit(layout, count, seed):
    points, values, targets = split(layout, count, seed)
    model = kg.fit(points, values, local_variance=False, threads=1)
    expected = model.predict(targets)
    options = {"kernel": repr(model.kernel), "trend": model.trend, "transform": model.transform}
    assert_allclose(kg.fit(points, values, **options).predict(targets), expected, atol=1e-8)
    moved = kg.fit(points[::-1] * 250 + 7e3, values[::-1], local_variance=False, threads=1)
    assert_allclose(moved.predict(targets * 250 + 7e3), expected, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [{"noise": "fit"}, {"trend": 0}, {"time": "day"}, {"crs": 4326}, {"covariates": ["height"]}],
)
def test_the_long_structure_goes_with_other_options(options):
    points, values, _ = split("two clusters")
    table = pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "value": values})
    table["day"] = np.arange(40) % 7
    table["height"] = np.arange(40) % 3
    assert has_long_structure(kg.fit(table, "value", **options))


def test_a_rare_category_need_not_be_among_the_samples_that_give_the_sill(monkeypatch):
    monkeypatch.setattr(policy, "MAX_SAMPLES_FOR_LONG_SILL", 10)
    points, values, _ = split("two clusters")
    rare = {f"rare_{row}": np.arange(40) == row for row in range(3)}
    table = pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "value": values, **rare})
    assert has_long_structure(kg.fit(table, "value", covariates=list(rare)))


@pytest.mark.parametrize(("holes", "trend"), [(3, "constant"), (5, "linear")])
def test_a_slope_with_depth_becomes_a_trend_only_among_enough_boreholes(holes, trend):
    sites = np.array([[0, 0], [1, 0.2], [0.4, 1], [0.9, 0.8], [0.1, 0.7]])[:holes]
    points = np.c_[np.repeat(sites, 12, axis=0), np.tile(np.linspace(0, 0.1, 12), holes)]
    values = 100 * points[:, 2] + np.random.default_rng(0).normal(0, 0.5, len(points))
    model = kg.fit(points, values)
    assert has_long_structure(model)
    assert model.trend == trend
