"""The option `limits`, and the limits that the automatic model finds."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import ndtr, ndtri

import kriging as kg
from benchmarks.distributions import normal_field
from kriging.selection import policy
from kriging.statistics.transforms import Bounded, BoxCox, Identity, Limits, NormalScore, Probit

pytestmark = pytest.mark.filterwarnings("ignore:No spatial structure")

PLACES, FIELD = normal_field(np.random.default_rng(0), 90, reach=0.3, nugget=0.02)
VALUES = np.linspace(1, 9, 30) ** 1.5 / 3 + 1
INNER = {
    "none": Identity(),
    "log": BoxCox.logarithm(VALUES),
    "root": BoxCox.over(VALUES, 0.5, 0, known_mean=False),
    "scores": NormalScore.over(VALUES),
}
SCORES = ndtri((np.arange(40_000) + 0.5) / 40_000)


def table_of(values, name="value", **columns):
    return pd.DataFrame({"x": PLACES[:, 0], "y": PLACES[:, 1], name: values, **columns})


@given(
    st.sampled_from(list(INNER)),
    st.sampled_from([-np.inf, 0.0, 0.7, VALUES[0]]),
    st.sampled_from([VALUES[-1], 14.0, 100.0]),
    st.floats(-2, 3),
    st.floats(0.01, 1.5),
)
def test_the_moments_are_those_of_the_bounded_distribution(inner, low, high, mean, variance):
    transform = Bounded.around(INNER[inner], Limits(low, high))
    values = np.clip(INNER[inner].inverse(mean + np.sqrt(variance) * SCORES, 1), low, high)
    table = np.array([[mean], [variance], [0.0]])
    transform.back_transform(table, SCORES[[30_000]], 1)
    assert_allclose(table[:, 0], [values.mean(), values.var(), values[30_000]], 1e-2, 2e-4)


@given(st.floats(-4, 4), st.floats(0, 9))
def test_the_moments_of_a_proportion(mean, variance):
    values = ndtr(mean + np.sqrt(variance) * SCORES)
    table = np.array([[mean], [variance]])
    Probit().back_transform(table, np.zeros(0), 1)
    assert_allclose(table[:, 0], [values.mean(), values.var()], atol=2e-5)


@pytest.mark.parametrize(
    ("values", "name", "expected"),
    [
        (FIELD, "value", None),
        (500 + FIELD, "value", None),
        (FIELD - FIELD.min() + 0.3, "value", (0, None)),
        (np.maximum(FIELD, 0), "value", (0, None)),
        (np.maximum(np.exp(FIELD), 0.6), "value", (0.6, None)),
        (np.minimum(FIELD, 0.2), "value", (None, 0.2)),
        (np.minimum(95 + 6 * FIELD, 100).round(), "value", (0, 100)),
        (np.minimum(0.8 + 0.2 * FIELD, 1), "value", (0, 1)),
        (100 * ndtr(FIELD), "Clay (%)", (0, 100)),
        (100 * ndtr(FIELD), "cover_pct", (0, 100)),
        (100 * ndtr(FIELD), "perchlorate", (0, None)),
        (200 * ndtr(FIELD), "percent of normal", (0, None)),
        ((50 + 2 * FIELD).round(), "value", None),
    ],
)
def test_the_limits_that_the_samples_show(values, name, expected):
    assert kg.fit(table_of(values, name), name).limits == expected


def test_a_slope_does_not_carry_a_positive_amount_below_zero():
    strip = np.abs(PLACES.sum(axis=1) - 1000) < 350
    rain = 145 - PLACES.sum(axis=1) / 10 + FIELD
    model = kg.fit(PLACES[strip], rain[strip])
    assert model.trend == "linear"
    assert 0 <= model.grid(20).prediction.min() < 1


def test_a_covariate_may_carry_the_map_below_zero_with_a_note():
    height = 1500 * np.random.default_rng(1).random(90) ** 0.7
    model = kg.fit(table_of(12 - 0.0065 * height + 0.4 * FIELD, h=height), "value", covariates="h")
    summit = model.predict(pd.DataFrame({"x": [500], "y": [500], "h": [4000]}))
    assert summit.prediction.item() == pytest.approx(12 - 26, abs=1.5)
    assert any("below 0" in note and "limits=" in note for note in kg.notes_of(summit))


def test_a_curve_must_earn_its_place_where_a_covariate_extrapolates(monkeypatch):
    def is_curved(seed):
        rng = np.random.default_rng(seed)
        height = 1500 * rng.random(90)
        warmth = 30 - 0.0065 * height + FIELD + 0.5 * rng.normal(size=90)
        return kg.fit(table_of(warmth, h=height), "value", covariates="h").transform is not None

    assert not any(map(is_curved, range(8)))
    monkeypatch.setattr(policy, "PENALTY_FOR_EXTRAPOLATED_CURVE", {})
    assert any(map(is_curved, range(8)))


def test_a_map_that_passes_100_from_samples_below_it_has_a_note():
    values = 60 + PLACES[:, 0] / 27 + 0.3 * FIELD
    model = kg.fit(PLACES, values)
    assert not kg.notes_of(model.predict([[500, 500]]))
    assert "above 100" in kg.notes_of(model.predict([[2000, 500]]))[0]
    assert kg.fit(PLACES, values, limits=(0, 100)).predict([[2000, 500]]).prediction.item() <= 100


@pytest.mark.parametrize(("count", "wet"), [(1200, [0.5]), (300, [1.5]), (25, [0.4, 0.7, 1.1])])
def test_a_nearly_dry_day_has_about_the_gauges_mean(count, wet):
    rain = np.r_[wet, np.zeros(count - len(wet))]
    surface = kg.fit(1e5 * np.random.default_rng(0).random((count, 2)), rain).grid(2000)
    assert surface.prediction.mean() == pytest.approx(rain.mean(), rel=0.4)


def test_a_rain_map_has_dry_areas_and_a_chance_of_rain():
    places, field = normal_field(np.random.default_rng(2), 2300, reach=0.1, nugget=0.02)
    rain = np.maximum(field - 0.3, 0) ** 2
    model = kg.fit(places[:300], rain[:300])
    result = model.predict(places[300:], quantiles=[0.5], exceeds=[0])
    is_dry = rain[300:] == 0
    assert np.mean((result["q0.5"] == 0) == is_dry) > 0.75
    assert result.p_above_0.mean() == pytest.approx(1 - is_dry.mean(), abs=0.03)
    assert np.mean(model.simulate(places[300:], 20, 0) == 0) == pytest.approx(
        is_dry.mean(), abs=0.04
    )


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ((0, 1), r"within limits=\(0.0, 1.0\), but is .* in rows"),
        ((5, 1), "must be the lower one"),
        (100, "a low and a high one"),
        ((0, "top"), "finite number"),
        ((np.nan, 9), "finite number"),
    ],
)
def test_wrong_limits_are_refused(limits, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.fit(PLACES, FIELD, limits=limits)
