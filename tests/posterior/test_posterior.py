import geopandas as gpd
import numpy as np
import oracle
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from strategies import expressions, layout

import kriging as kg

KERNEL = kg.Exponential(1, 25) + kg.Nugget(0.1)
SAMPLES, TARGETS = np.split(layout("uniform", 75, 0), [45])
VALUES = oracle.draw(KERNEL, SAMPLES)


@given(expressions(2) | st.just(kg.Power(0.1, 1.2)), st.sampled_from(["constant", "linear"]))
def test_the_covariance_is_the_textbooks(kernel, trend):
    targets = np.vstack([TARGETS, SAMPLES[:2]])
    model = kg.fit(SAMPLES, VALUES, kernel=kernel, trend=trend, noise=0.05)
    expected = oracle.joint(kernel, SAMPLES, targets, trend, 0.05)
    assert_allclose(model.covariance(targets), expected, atol=1e-7)


def test_the_covariance_under_a_log_is_the_lognormals():
    actual = kg.fit(SAMPLES, np.exp(VALUES), kernel=KERNEL, transform="log")
    means = actual.predict(TARGETS).prediction.to_numpy()
    expected = np.outer(means, means) * np.expm1(oracle.joint(KERNEL, SAMPLES, TARGETS))
    assert_allclose(actual.covariance(TARGETS), expected, atol=1e-9)


def test_the_covariance_among_many_samples_takes_the_near_ones(monkeypatch):
    samples = layout("uniform", 3000, 1)
    model = kg.fit(samples, samples[:, 0], kernel=KERNEL, neighbors=16)
    expected = model.covariance(TARGETS / 10 + 40)
    monkeypatch.setattr("kriging.solvers.limits.MAX_DENSE_POSTERIOR_SAMPLES", 2500)
    assert_allclose(model.covariance(TARGETS / 10 + 40), expected, atol=1e-4)
    with pytest.raises(kg.KrigingError, match="smaller area"):
        model.covariance(samples[::3])


def test_a_target_without_its_covariate_has_no_covariance_or_draws(meuse):
    model = kg.fit(meuse[:100], "zinc", covariates="om", kernel="Exponential(1e5, 400)")
    targets = meuse[100:104].assign(om=[5, np.nan, 7, 8])
    assert_allclose(np.diag(model.covariance(targets)), model.predict(targets).variance)
    assert np.isnan(model.simulate(targets, 3, 0)).any(axis=0).tolist() == [
        False,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("neighbors", ["all", 10])
def test_the_trends_weights_are_generalised_least_squares_in_the_users_terms(neighbors):
    x, y = (SAMPLES + np.array([300, -50])).T
    table = pd.DataFrame({"x": x, "y": y, "v": VALUES, "c": np.cos(x) + 7, "k": list("abc") * 15})
    options = {"kernel": KERNEL + kg.Basis(np.sin, 2), "trend": "quadratic", "neighbors": neighbors}
    actual = kg.fit(table, "v", covariates=["c", "k"], **options).weights()
    A = np.c_[
        x**0,
        x,
        y,
        x * x,
        x * y,
        y * y,
        table.c,
        table.k == "b",
        table.k == "c",
        np.sin(x),
        np.sin(y),
    ]
    precision = np.linalg.inv(oracle.covariance(KERNEL, SAMPLES))
    covariance = np.linalg.inv(A.T @ precision @ A + np.diag([0] * 9 + [0.5] * 2))
    assert list(actual.mean.index)[4:] == ["x·y", "y·y", "c", "k=b", "k=c", "Basis[0]", "Basis[1]"]
    assert_allclose(actual.mean, covariance @ A.T @ precision @ VALUES, rtol=1e-5)
    assert_allclose(actual.covariance, covariance, rtol=1e-5)


@pytest.mark.parametrize("noise", [0, 0.2])
@pytest.mark.parametrize("area", [None, layout("uniform", 50, 5) / 2])
def test_each_pick_most_reduces_the_mean_variance(noise, area):
    model = kg.fit(SAMPLES, VALUES, kernel=KERNEL, trend="linear", noise=noise)
    actual = model.suggest(TARGETS, 4, area=area)
    chosen = SAMPLES

    def left(points):
        where = TARGETS if area is None else area
        return oracle.krige(KERNEL, points, points[:, 0], where, "linear", noise)[:, 1].mean()

    for pick, score in actual.score.items():
        others = [k for k in range(len(TARGETS)) if not (TARGETS[k] == chosen).all(axis=1).any()]
        after = {k: left(np.vstack([chosen, TARGETS[k]])) for k in others}
        assert pick == min(after, key=after.get)
        assert score == pytest.approx(left(chosen) - after[pick])
        chosen = np.vstack([chosen, TARGETS[pick]])
    assert_allclose(actual.get_coordinates(), chosen[-4:])


@pytest.mark.parametrize(("goal", "sign"), [("maximum", 1), ("minimum", -1)])
@pytest.mark.parametrize("rule", ["expected_improvement", "confidence_bound"])
def test_an_extreme_is_sought_by_the_formula(goal, sign, rule):
    actual = kg.fit(SAMPLES, VALUES, kernel=KERNEL).suggest(TARGETS, 3, goal=goal, rule=rule)
    samples = SAMPLES
    values = VALUES
    for pick, score in actual.score.items():
        mean, variance = oracle.krige(KERNEL, samples, values, TARGETS).T
        deviation = np.sqrt(np.maximum(variance, 1e-20))
        z = (sign * mean - np.max(sign * values)) / deviation
        merits = deviation * (z * stats.norm.cdf(z) + stats.norm.pdf(z))
        if rule == "confidence_bound":
            merits = sign * mean + 2 * deviation
        assert (pick, abs(score)) == (merits.argmax(), pytest.approx(abs(merits.max())))
        samples = np.vstack([samples, TARGETS[pick]])
        values = np.r_[values, mean[pick]]


def test_under_a_log_the_variance_is_reduced_where_it_is_large():
    x = np.array([0, 4, 10, 13.8])
    options = {"kernel": kg.RBF(0.5, 1.5), "trend": 2}
    values = np.array([1, 1, 50, 50])
    assert kg.fit(x, np.log(values), **options).suggest([2, 11.9]).index[0] == 0
    assert kg.fit(x, values, transform="log", **options).suggest([2, 11.9]).index[0] == 1


def test_candidates_may_be_points_a_grid_or_polygons(meuse, zinc, data):
    outline = gpd.read_file(data / "meuse_outline.gpkg")
    sites = meuse.set_geometry(meuse.translate(60, 0)).to_crs(4326)
    picked = zinc.suggest(sites, 5, area=outline)
    assert picked.crs == sites.crs
    assert picked[sites.columns].equals(sites.loc[picked.index])
    for candidates in outline.to_crs(4326), zinc.grid(100, mask=outline):
        actual = zinc.suggest(candidates, 3)
        assert actual.crs == meuse.crs
        assert shapely.contains(outline.union_all(), actual.geometry).all()
        assert actual["rank"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 31}, "more than the 30"),
        ({"goal": "maximun"}, "Did you mean"),
        ({"n": 0}, "at least 1"),
    ],
)
def test_bad_suggestions_are_refused(options, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.fit(SAMPLES, VALUES, kernel=KERNEL).suggest(TARGETS, **options)
