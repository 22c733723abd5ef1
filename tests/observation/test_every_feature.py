"""Each kind of value goes through every feature, on both sides of each change of method."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_allclose
from scipy.special import ndtr

import kriging as kg
from benchmarks.distributions import normal_field
from kriging.solvers import limits

BOX = gpd.GeoDataFrame(geometry=[shapely.box(200, 200, 600, 500)])


def non_detects(field, rng):
    truth = np.exp(field)
    bounds = rng.choice([0.5, 0.5, 2.0], len(field))
    entries = [f"<{b}" if t < b else f"{t:.6f}" for t, b in zip(truth, bounds, strict=True)]
    return entries, truth, {}, (0, np.inf)


def rain(field, rng):
    return np.maximum(field, 0) ** 2, np.maximum(field, 0) ** 2, {}, (0, np.inf)


def cover(field, rng):
    truth = np.clip(60 + 50 * field, 0, 100)
    return truth, truth, {}, (0, 100)


def presence(field, rng):
    return 1.0 * (rng.random(len(field)) < ndtr(1.5 * field)), ndtr(1.5 * field), {}, (0, 1)


def prevalence(field, rng):
    return rng.binomial(20, ndtr(field - 1)), ndtr(field - 1), {"trials": "size"}, (0, 1)


def catches(field, rng):
    rates = np.exp(field) / 8
    return rng.poisson(20 * rates), rates, {"exposure": "size"}, (0, np.inf)


def spoiled(field, rng):
    errors = rng.choice([-30, 0, 40], len(field), p=[0.03, 0.94, 0.03])
    return field + errors, field, {}, (-np.inf, np.inf)


KINDS = [non_detects, rain, cover, presence, prevalence, catches, spoiled]


def survey(kind, count, seed=0):
    """The samples, 400 targets with their `truth`, the options of `fit`, and the limits."""
    rng = np.random.default_rng(seed)
    places, field = normal_field(rng, count + 400, reach=0.2, nugget=0.05)
    values, truth, options, bounds = kind(field, rng)
    table = pd.DataFrame({"x": places[:, 0], "y": places[:, 1], "value": values, "truth": truth})
    table = table.assign(size=20, day=rng.integers(3, size=len(table)))
    table["guide"] = field + rng.normal(size=len(table))
    return table[:count], table[count:], options, bounds


def assert_skilful(model, targets, bounds):
    result = model.predict(targets, quantiles=[0.025, 0.975])
    errors = result.prediction - targets.truth
    assert np.mean(errors**2) < 0.85 * targets.truth.var(ddof=0)
    assert abs(errors.mean()) < 0.35 * targets.truth.std()
    # Single trials leave the kernel so unsure that intervals of the true chance are too narrow.
    least = 0.7 if model.fitted.input_data.training.observation.is_binary else 0.8
    assert targets.truth.between(result["q0.025"], result["q0.975"]).mean() > least
    assert bounds[0] <= result["q0.025"].min()
    assert result["q0.975"].max() <= bounds[1]


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    samples, targets, options, bounds = survey(request.param, 200)
    return kg.fit(samples, "value", **options), samples, targets, options, bounds


def test_the_default_model_is_skilful_and_within_its_limits(case):
    model, _, targets, _, bounds = case
    assert_skilful(model, targets, bounds)


def test_the_printed_arguments_and_the_saved_file_give_the_same_map(case, tmp_path):
    model, samples, targets, _, _ = case
    arguments = eval(
        f"dict({repr(model).splitlines()[1]})", vars(kg) | {n: getattr(kg, n) for n in kg.__all__}
    )
    expected = model.predict(targets)
    assert_allclose(kg.fit(samples, "value", **arguments).predict(targets), expected, rtol=1e-9)
    model.save(tmp_path / "a.kriging")
    loaded = kg.load(tmp_path / "a.kriging")
    assert repr(loaded) == repr(model)
    assert_allclose(loaded.predict(targets), expected, rtol=1e-12)
    assert_allclose(loaded.cross_validate().scores, model.cross_validate().scores)


def test_the_order_of_the_rows_changes_nothing(case):
    model, samples, targets, options, _ = case
    other = kg.fit(samples[::-1], "value", threads=1, **options)
    assert_allclose(other.predict(targets), model.predict(targets), rtol=1e-6, atol=1e-9)
    assert_allclose(other.cross_validate().scores, model.cross_validate().scores, rtol=1e-5)


def test_draws_have_the_maps_mean_and_keep_to_the_limits(case):
    model, _, targets, _, bounds = case
    result = model.predict(targets[:30])
    draws = model.simulate(targets[:30], 3000, seed=0)
    assert bounds[0] <= draws.min() <= draws.max() <= bounds[1]
    errors = np.abs(draws.mean(axis=0) - result.prediction)
    assert np.all(errors < 0.1 * np.sqrt(result.variance) + 1e-3)
    assert_allclose(model.covariance(targets[:30]).diagonal(), result.variance, rtol=1e-6)


def test_an_area_has_the_mean_of_the_map_and_the_spread_of_its_draws(case):
    model = case[0]
    area = model.predict(BOX, quantiles=[0.05, 0.95]).iloc[0]
    cells = model.grid(10, bounds=(200, 200, 600, 500))
    assert abs(area.prediction - cells.prediction.mean()) < 0.15 * np.sqrt(area.variance)
    draws = model.simulate(BOX, 1000, seed=0)[:, 0]
    assert draws.std() == pytest.approx(np.sqrt(area.variance), rel=0.15)
    assert 0.85 < np.mean((area["q0.05"] < draws) & (draws < area["q0.95"])) < 0.95
    blocks = model.grid(100, bounds=(200, 200, 600, 500), block=100)
    assert abs(area.prediction - blocks.prediction.mean()) < 0.15 * np.sqrt(area.variance)


@pytest.mark.parametrize("folds", [None, 5, "gaps"])
def test_validation_finds_the_intervals_right(case, folds):
    validation = case[0].cross_validate(folds)
    assert validation.scores.coverage95 > 0.89
    assert validation.scores.z_spread == pytest.approx(1, abs=0.2)


def test_the_report_has_all_its_pictures(case, tmp_path):
    model = case[0]
    page = model.report(tmp_path / "a.html", surface=model.grid(50)).read_text(encoding="utf-8")
    assert page.count("<img") == 3


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "more",
    [
        {"covariates": "guide"},
        {"time": "day"},
        {"secondary": "guide"},
        {"groups": "day"},
        {"neighbors": 40},
        {"kernel": "Matern() + Nugget()"},
    ],
    ids=lambda more: next(iter(more)),
)
def test_with_other_options(kind, more):
    samples, targets, options, bounds = survey(kind, 150)
    if "kernel" in more:
        automatic = kg.fit(samples, "value", **options)
        options |= {
            name: getattr(automatic, name) for name in ("distribution", "limits", "transform")
        }
    model = kg.fit(samples, "value", **options, **more)
    assert_skilful(model, targets, bounds)
    assert model.cross_validate().scores.coverage95 > 0.87


@pytest.mark.parametrize("kind", KINDS)
def test_with_nearest_cavities_and_patches(kind, monkeypatch):
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 500)
    samples, targets, options, bounds = survey(kind, 700)
    model = kg.fit(samples, "value", **options)
    assert "patches" in model.method
    assert_skilful(model, targets, bounds)
    assert model.cross_validate(4).scores.coverage95 == pytest.approx(0.95, abs=0.035)
    draws = model.simulate(100, 5, seed=0)
    assert bounds[0] <= draws.min() < draws.max() <= bounds[1]
