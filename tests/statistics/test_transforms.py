import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import boxcox, inv_boxcox, ndtri

import kriging as kg
from kriging.statistics.transforms import BoxCox, NormalScore, transform_spec_of

KERNEL = kg.Spherical(0.6, 400) + kg.Nugget(0.05)
RNG = np.random.default_rng(0)
POINTS = RNG.random((80, 2)) * 1000
TARGETS = RNG.random((13, 2)) * 1400 - 200
AMOUNTS = np.exp(oracle.draw(KERNEL, POINTS))
RAIN = np.maximum(AMOUNTS - np.quantile(AMOUNTS, 0.4), 0)


def test_log_is_textbook_lognormal_kriging(every_variant):
    mean, variance = oracle.krige(KERNEL, POINTS, np.log(AMOUNTS), TARGETS).T
    law = stats.lognorm(np.sqrt(variance), scale=np.exp(mean))
    model = kg.fit(POINTS, AMOUNTS, kernel=KERNEL, transform="log")
    result = model.predict(TARGETS, quantiles=[0.05, 0.5], exceeds=[2, 0.25, -1])
    expected = {
        "prediction": law.mean(),
        "variance": law.var(),
        "q0.05": law.ppf(0.05),
        "q0.5": law.median(),
        "p_above_2": law.sf(2),
        "p_above_0.25": law.sf(0.25),
        "p_above_-1": law.sf(-1),
    }
    assert list(result) == list(expected)
    assert_allclose(result, np.transpose(list(expected.values())), rtol=1e-10)


def test_without_a_transform_the_law_is_normal():
    mean, variance = oracle.krige(KERNEL, POINTS, AMOUNTS, TARGETS).T
    law = stats.norm(mean, np.sqrt(variance))
    result = kg.fit(POINTS, AMOUNTS, kernel=KERNEL).predict(TARGETS, quantiles=0.9, exceeds=1)
    assert_allclose(result[["q0.9", "p_above_1"]], np.c_[law.ppf(0.9), law.sf(1)])


@pytest.mark.parametrize(
    ("values", "power", "shift", "trend"),
    [
        (AMOUNTS, 0, 0, "constant"),
        (AMOUNTS, 0.3, 0, 0.2),
        (AMOUNTS - 1, 0.5, 1.5, "linear"),
        (RAIN, 0.5, 0, "constant"),
        (RAIN, 0.85, 0, "constant"),
        (RAIN, 1, 0, "constant"),
        (RAIN, 0, 0.3, "constant"),
    ],
)
def test_box_cox_agrees_with_monte_carlo(every_variant, values, power, shift, trend):
    mean, variance = oracle.krige(KERNEL, POINTS, boxcox(values + shift, power), TARGETS, trend).T
    normal = mean + np.sqrt(variance) * ndtri((np.arange(200_000)[:, None] + 0.5) / 200_000)
    top = values.max() + shift
    knee = boxcox(top, power)
    draws = np.nan_to_num(inv_boxcox(np.minimum(normal, knee), power)) * (1 + power * normal > 0)
    draws += np.maximum(normal - knee, 0) * top ** (1 - power) - shift
    draws = np.maximum(draws, 0 if values.min() >= 0 else -shift)

    model = kg.fit(
        POINTS, values, kernel=KERNEL, trend=trend, transform=f"boxcox({power}, {shift})"
    )
    result = model.predict(TARGETS, quantiles=[0.1, 0.99], exceeds=[0, 1.5])
    expected = [draws.mean(0), draws.var(0), *np.quantile(draws, [0.1, 0.99], axis=0)]
    expected += [(draws > 0).mean(0), (draws > 1.5).mean(0)]
    assert_allclose(result, np.transpose(expected), rtol=3e-4, atol=2e-5)


@pytest.mark.parametrize("values", [AMOUNTS, RAIN, -AMOUNTS, np.round(AMOUNTS), 1.0 * (RAIN > 0)])
def test_normal_score_moments_and_chances_are_those_of_its_quantiles(every_variant, values):
    model = kg.fit(POINTS, values, kernel=KERNEL, transform="normal_score")
    levels = (np.arange(4000) + 0.5) / 4000
    limits = np.quantile(values, [0, 0.3, 0.8, 1])
    result = model.predict(TARGETS, quantiles=levels, exceeds=np.unique(limits)).to_numpy()
    draws = result[:, 2 : 2 + len(levels)]
    assert_allclose(result[:, 0], draws.mean(axis=1), atol=1e-3)
    assert_allclose(result[:, 1], draws.var(axis=1), rtol=0.02, atol=1e-3)
    chances = (draws[:, :, None] > np.unique(limits)).mean(axis=1)
    assert_allclose(result[:, 2 + len(levels) :], chances, atol=1e-3)


def test_normal_scores_are_those_of_the_ranks():
    values = np.random.default_rng(1).gamma(0.7, size=5000)
    ranks = ndtri((stats.rankdata(values) - 0.5) / len(values))
    assert np.abs(NormalScore.over(values).forward(values) - ranks).mean() < 0.01


@given(st.lists(st.integers(0, 12), min_size=3, max_size=60), st.sampled_from([0.2, 0.5, 1, None]))
def test_the_back_transform_undoes_the_transform(counts, power):
    values = np.array([*counts, 13.0]) ** 2 * 1e-7
    transform = NormalScore.over(values) if power is None else BoxCox.over(values, power, 0, False)
    table = np.vstack([transform.forward(values), np.zeros((2, len(values)))])
    transform.back_transform(table, np.array([1.0]), 1)
    assert_allclose(table, [values, 0 * values, values], atol=1e-17, rtol=1e-11)


@pytest.mark.parametrize("transform", ["log", "boxcox", "normal_score"])
def test_a_sample_comes_back_and_a_grid_is_its_points(transform):
    model = kg.fit(POINTS, AMOUNTS, kernel=kg.Exponential() + kg.Nugget(), transform=transform)
    assert_allclose(model.predict(POINTS), np.c_[AMOUNTS, 0 * AMOUNTS], atol=1e-7)
    layers = {"quantiles": [0.2], "exceeds": [1.5]}
    grid = model.grid(100, **layers)
    centres = np.reshape(np.meshgrid(grid.x, grid.y), (2, -1)).T
    assert_allclose(grid.to_dataarray().values.reshape(4, -1).T, model.predict(centres, **layers))
    assert_allclose(model.grid(100, chunks=4, **layers).to_dataarray(), grid.to_dataarray())


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_the_power_is_recovered(power):
    points = np.random.default_rng(2).random((600, 2)) * 3000
    values = inv_boxcox(2 + oracle.draw(KERNEL, points), power)
    model = kg.fit(points, values, kernel=kg.Spherical() + kg.Nugget(), transform="boxcox")
    assert transform_spec_of(model.transform).power == pytest.approx(power, abs=0.15)


@pytest.mark.parametrize("transform", ["log", "boxcox(0.1)", "normal_score"])
@pytest.mark.parametrize("model", [{"trend": "quadratic"}, {"kernel": kg.Power(exponent=1.5)}])
def test_nothing_explodes_far_from_the_samples(transform, model):
    values = AMOUNTS * np.exp(POINTS[:, 0] / 400)
    model = kg.fit(POINTS, values, transform=transform, **{"kernel": KERNEL} | model)
    result = model.predict(1e6 * np.array([[1, 0], [-1, 0], [0, 1], [1, -1]]), quantiles=[0.01])
    assert np.isfinite(result).all(axis=None)
    assert (result >= 0).all(axis=None)
    assert result.prediction.max() < 10 * values.max()
    assert "held back" in " ".join(kg.notes_of(result))


def test_cells_without_a_result_stay_empty(meuse, data):
    model = kg.fit(meuse, "zinc", kernel=KERNEL, transform="boxcox(0.1)")
    grid = model.grid(100, mask=data / "meuse_outline.gpkg", quantiles=0.5, exceeds=300)
    gaps = grid.to_dataarray().isnull()
    assert 0.2 < gaps.mean() < 0.8
    assert (gaps == gaps[0]).all()


@pytest.mark.parametrize(
    ("values", "transform", "message"),
    [
        (RAIN, "log", "above 0.*32 that are not.*'boxcox'"),
        (AMOUNTS - 1, "boxcox", "at least 0.*'normal_score'"),
        (0 * AMOUNTS, "normal_score", "constant"),
        (AMOUNTS, "box-cox", "Did you mean 'boxcox'"),
        (AMOUNTS, "boxcox(power=2)", "from 0.001 to 1, not 2"),
        (AMOUNTS, np.log, "transform must be"),
    ],
)
def test_a_transform_that_cannot_apply_is_refused(values, transform, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.fit(POINTS, values, kernel=KERNEL, transform=transform)


@pytest.mark.parametrize("layers", [{"quantiles": [95]}, {"exceeds": [np.nan]}, {"quantiles": "a"}])
def test_bad_layers_are_refused(zinc, layers):
    with pytest.raises(kg.KrigingError, match=next(iter(layers))):
        zinc.grid(200, **layers)


@pytest.mark.parametrize("transform", [None, "boxcox(0.4)", "normal_score"])
def test_a_dry_gauge_does_not_exceed_zero(transform):
    result = kg.fit(POINTS, RAIN, kernel=KERNEL, transform=transform).predict(POINTS, exceeds=0)
    assert_allclose(result.p_above_0, RAIN > 0)


def test_the_trends_constant_is_in_the_textbooks_units():
    result = kg.fit(POINTS, 50 * AMOUNTS, kernel=KERNEL, transform="boxcox(0.3)").weights()
    assert_allclose(
        result.mean, kg.fit(POINTS, boxcox(50 * AMOUNTS, 0.3), kernel=KERNEL).weights().mean
    )
