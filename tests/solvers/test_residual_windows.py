import numpy as np
import oracle
import pandas as pd
import pytest

import kriging as kg
from kriging.solvers import limits

RNG = np.random.default_rng(0)
POINTS = RNG.random((700, 4)) * 100
TARGETS = RNG.random((60, 4)) * 140 - 20
CYCLE = kg.Periodic(1, period=5, length_scale=1)
ROUGH = kg.Exponential(0.3, 3) + kg.Nugget(0.3)
PRODUCT = kg.Exponential(1, 10).on(0) * kg.Exponential(1, 5).on(1) + kg.Nugget(0.1)


@pytest.fixture(autouse=True)
def few_exact(monkeypatch):
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 100)


def assert_near(actual, expected, share):
    """The means to a share of a standard deviation, and the variances to that share of theirs."""
    assert actual.variance.isna().equals(expected.variance.isna())
    assert (
        np.sqrt(((actual.prediction - expected.prediction) ** 2 / expected.variance).mean()) < share
    )
    assert (actual.variance / expected.variance - 1).abs().max() < share


@pytest.mark.parametrize(
    ("kernel", "dims", "trend", "share"),
    [
        (PRODUCT, 2, "linear", 0.1),
        (kg.Exponential(1, 30) + kg.Nugget(0.1), 4, "quadratic", 0.1),
        (CYCLE + ROUGH, 1, "constant", 0.02),
        (CYCLE + kg.Nugget(0.3), 1, 0.0, 0.01),
        (CYCLE * kg.Gaussian(1, 40) + ROUGH, 1, "constant", 0.02),
        (CYCLE * kg.Exponential(1, 100) + kg.Nugget(0.3), 1, "constant", 0.15),
        (kg.Linear(0.01) + ROUGH, 2, 0.0, 0.02),
        (kg.RadialBasis(TARGETS[:30, :2], 15, 4) + ROUGH, 2, "constant", 0.02),
        (kg.MLP(4, 0.001, 1) + ROUGH, 2, "constant", 0.02),
    ],
)
def test_residual_windows_are_near_exact_kriging(kernel, dims, trend, share):
    points = POINTS[:, :dims]
    targets = TARGETS[:, :dims]
    values = oracle.draw(kernel, points)
    local = kg.fit(points, values, kernel=kernel, trend=trend)
    exact = kg.fit(points, values, kernel=kernel, trend=trend, neighbors="all")
    assert "96 nearest" in local.method
    expected = oracle.krige(kernel, points, values, targets, trend)
    assert_near(
        local.predict(targets), pd.DataFrame(expected, None, ["prediction", "variance"]), share
    )
    if dims < 4:
        assert_near(local.predict(targets, block=1), exact.predict(targets, block=1), share)
    for folds in None, "blocks":
        assert_near(local.cross_validate(folds).table, exact.cross_validate(folds).table, share)


def both(table, **options):
    return (kg.fit(table, "value", neighbors=which, **options) for which in ("auto", "all"))


TABLE = pd.DataFrame(POINTS[:, :2], columns=["x", "y"]).assign(
    value=oracle.draw(PRODUCT, POINTS[:, :2])
)


def test_cokriging_has_the_uncertainty_of_its_trend():
    table = TABLE.assign(other=TABLE.value + POINTS[:, 2] / 100, value=TABLE.value[::3])
    kernel = kg.Coregion([[1, 0.8], [0.8, 1]]) * kg.Exponential(1, 10)
    kernel += kg.Coregion([[0.1, 0], [0, 0.2]]) * kg.Nugget(1)
    local, exact = both(table, secondary="other", kernel=kernel, trend="linear")
    assert_near(local.predict(TARGETS[:, :2]), exact.predict(TARGETS[:, :2]), 0.05)


@pytest.mark.parametrize("folds", [None, 4])
def test_a_held_out_sample_does_not_inform_its_own_category(folds):
    soil = np.r_[["peat"], ["clay"] * 3, ["sand"] * 696]
    local, exact = both(TABLE.assign(soil=soil), covariates=["soil"], kernel=PRODUCT)
    actual = local.cross_validate(folds).table
    assert np.isnan(actual.prediction[0])
    assert_near(actual, exact.cross_validate(folds).table, 0.1)
