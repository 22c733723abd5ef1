import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose

import kriging as kg
from kriging.covariance.description import Domain
from kriging.statistics.parameters import Parameters
from kriging.statistics.priors import Prior

SIMPLE = kg.Exponential(1, 0.25) + kg.Nugget(0.05)
TARGETS = np.random.default_rng(99).random((60, 2))


def field(kernel, count, dims=2, seed=0):
    points = np.random.default_rng(seed).random((count, dims))
    return points, oracle.draw(kernel, points, seed)


def pasted(model, *data, **options):
    return kg.fit(*data, **options, **eval(f"dict({repr(model).splitlines()[1]})", vars(kg)))


@pytest.mark.parametrize(
    ("truth", "count", "dims"),
    [
        (SIMPLE, 200, 2),
        (kg.Gaussian(1, 0.3) + kg.Nugget(1e-6), 100, 2),
        (kg.Matern(1, 0.3, 1.5, anisotropy=(60, 0.15)) + kg.Nugget(0.01), 250, 2),
        (kg.Gaussian(0.3, 0.04) + kg.Gaussian(3, 0.4) + kg.Nugget(0.002), 900, 2),
        (kg.Spherical(1, 0.2) + kg.Nugget(0.3), 1700, 2),
        (kg.Exponential(1, 2, anisotropy=(0, 0, 0, 1, 0.04)) + kg.Nugget(0.01), 500, 3),
        (kg.Matern(1, 0.05, 1.5) + kg.Nugget(0.01), 150, 1),
        (kg.Matern(1, 0.5, 2.5) + kg.Nugget(0.01), 200, 5),
    ],
)
def test_the_choice_predicts_nearly_as_well_as_the_truth(truth, count, dims):
    points, values = field(truth, count + 500, dims)
    result = kg.fit(points[:count], values[:count]).predict(points[count:])
    best = kg.fit(points[:count], values[:count], kernel=truth).predict(points[count:])
    errors = result.prediction - values[count:]
    allowed = 1.35 if isinstance(truth.terms[0], kg.Gaussian) and count < 500 else 1.06
    assert np.linalg.norm(errors) < allowed * np.linalg.norm(best.prediction - values[count:])
    assert 0.9 < np.mean(errors**2 < 1.96**2 * result.variance) <= 1
    assert 0.7 < np.sqrt(np.mean(errors**2 / result.variance)) < 1.2


def test_anisotropy_nesting_a_trend_and_a_transform_are_each_found():
    turned = kg.fit(*field(kg.Exponential(1, 0.4, anisotropy=(60, 0.2)), 300)).kernel
    azimuth, ratio = max(turned.terms, key=lambda term: term.sill).anisotropy
    assert (azimuth, ratio) == (pytest.approx(60, abs=10), pytest.approx(0.2, abs=0.12))

    two_scales = kg.Gaussian(0.3, 0.04) + kg.Gaussian(3, 0.4) + kg.Nugget(0.002)
    assert len(kg.fit(*field(two_scales, 700)).kernel.terms) == 3

    points, values = field(kg.Exponential(1, 0.03) + kg.Nugget(0.3), 100)
    assert kg.fit(points, values + 30 * points[:, 0] - 15).trend == "linear"

    points, values = field(SIMPLE, 200)
    plain = kg.fit(points, values + 100)
    assert (plain.trend, plain.transform) == ("constant", None)
    assert kg.fit(points, np.exp(1.5 * values)).transform == "boxcox(power=0.0)"


@pytest.mark.parametrize(
    "options", [{}, {"noise": "fit"}, {"transform": "normal_score"}, {"covariates": ["dist"]}]
)
def test_the_printed_arguments_give_the_same_map(meuse, options):
    model = kg.fit(meuse, "zinc", **options)
    assert ", trend=" in repr(model)
    assert ", transform=" in repr(model)
    targets = meuse.set_geometry(meuse.translate(30, 30))
    assert pasted(model, meuse, "zinc").predict(targets).equals(model.predict(targets))


def test_the_runners_up_can_be_listed_and_used(meuse, zinc):
    model = kg.fit(meuse, "zinc")
    table = model.candidates
    assert (table.kernel[0], table["transform"][0]) == (model.kernel, model.transform)
    assert table.kernel.nunique() == len(table) > 4
    assert table.crps[0] < 1.03 * table.crps.min()
    assert kg.fit(meuse, "zinc", **table.iloc[3, :3]).kernel == table.kernel[3]
    assert zinc.candidates.empty


@pytest.mark.parametrize("count", [60, 400, 1700])
def test_the_choice_is_free_of_units_origin_order_and_threads(count):
    points, values = field(SIMPLE, count)
    values = np.exp(values)
    here = kg.fit(points, values).predict(TARGETS)
    there = kg.fit(points[::-1] * 3e4 + 5e6, values[::-1] * 1e-9, threads=1)
    assert_allclose(there.predict(TARGETS * 3e4 + 5e6) * [1e9, 1e18], here, rtol=1e-5)


def test_what_is_given_stays(meuse):
    assert kg.fit(meuse, "zinc", trend="quadratic").trend == "quadratic"
    assert kg.fit(meuse, "zinc", transform=None).transform is None
    assert set(kg.fit(meuse, "zinc", transform="log").candidates["transform"]) == {"log"}
    for options in {"noise": 900}, {"trend": 470}, {"kernel": "Exponential() + Nugget()"}:
        model = kg.fit(meuse, "zinc", **options)
        assert (model.transform, model.noise) == (None, options.get("noise", 0))
        assert model.trend == options.get("trend", model.trend)


@pytest.mark.filterwarnings("ignore::kriging.KrigingWarning")
@pytest.mark.parametrize("dry", [0, 0.3, 0.9])
@pytest.mark.parametrize("count", [15, 120])
@pytest.mark.parametrize("seed", range(3))
def test_amounts_are_never_negative_and_do_not_explode(dry, count, seed):
    points, values = field(SIMPLE, count, seed=seed)
    values = np.exp(values)
    if dry:
        values = np.maximum(values - np.quantile(values, dry), 0)
    model = kg.fit(points, values)
    result = model.predict(np.vstack([TARGETS * 3 - 1, TARGETS * 50]), quantiles=[0.001, 0.999])
    assert (result >= 0).all(axis=None)
    assert result.prediction[:60].max() < 1.5 * values.max()
    assert result.prediction.max() < 8 * values.max()


@pytest.mark.filterwarnings("ignore::kriging.KrigingWarning")
def test_fifteen_samples_give_honest_intervals_on_average():
    covered = []
    ratios = []
    for seed in range(20):
        points, values = field(SIMPLE, 115, seed=seed)
        result = kg.fit(points[:15], values[:15]).predict(points[15:])
        best = oracle.krige(SIMPLE, points[:15], values[:15], points[15:])[:, 0]
        errors = result.prediction - values[15:]
        covered.append(np.mean(errors**2 < 1.96**2 * result.variance))
        ratios.append(np.linalg.norm(errors) / np.linalg.norm(best - values[15:]))
    assert 0.9 < np.mean(covered) < 0.98
    assert np.mean(ratios) < 1.07


@pytest.mark.parametrize("count", [3, 40, 500, 12_000])
def test_noise_is_called_noise(count):
    rng = np.random.default_rng(1)
    points = rng.random((count, 2))
    values = rng.standard_normal(count)
    with pytest.warns(kg.KrigingWarning, match="No spatial structure"):
        model = kg.fit(points, values)
    assert "No spatial structure" in repr(model)
    assert_allclose(model.predict(TARGETS).prediction, values.mean(), atol=1 if count < 9 else 0.01)


def test_a_huge_outlier_is_named(meuse):
    for value in 5_000_000, 20_000:
        meuse.loc[40, "zinc"] = value
        model = kg.fit(meuse, "zinc")
        assert f"({value:.1f}" in model.notes[0]
        assert "in rows 40" in model.notes[0]
        assert model.grid(100).prediction.max() < 2500  # as without that sample


@pytest.mark.parametrize(
    ("points", "values", "message"),
    [
        (TARGETS, np.full(60, 2.5), "are constant"),
        (TARGETS, np.zeros(60), "are constant"),
        (TARGETS[:2], [1, 2], "at least 3"),
        (np.ones((5, 2)), np.arange(5), "at one place"),
    ],
)
def test_samples_that_determine_no_model_are_refused(points, values, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.fit(points, values)


@pytest.mark.parametrize("dims", [2, 3])
def test_the_prior_gradient_matches_differences(dims):
    kernel = kg.Matern(anisotropy="fit") + kg.Spherical(anisotropy="fit") + kg.Nugget()
    parameters = Parameters(kernel, Domain(dims, dims, 1.0, 1e-9), 1.0)
    prior = Prior(parameters, True)
    theta = np.random.default_rng(0).normal(0, 0.5, len(parameters.hyperparameters))
    steps = 1e-6 * np.eye(len(theta))
    slopes = [(prior.at(theta + step)[0] - prior.at(theta - step)[0]) / 2e-6 for step in steps]
    assert_allclose(prior.at(theta)[1], slopes, atol=1e-6)


@pytest.mark.filterwarnings("ignore::kriging.KrigingWarning")
def test_two_finds_among_zeros_make_no_streaks():
    points = np.random.default_rng(0).random((200, 2))
    model = kg.fit(points, 7.5 * (np.arange(200) < 2))
    assert "anisotropy" not in repr(model.kernel)
    assert model.predict(TARGETS).prediction.between(0, 7.5).all()


@pytest.mark.parametrize(
    ("count", "sides"),
    [(200, [1e3, 1e3, 10]), (500, [1e3, 1e3, 1]), (150, [1, 1e4]), (200, [1, 1e4, 1, 0.01, 5])],
)
def test_axes_of_very_different_scales_are_found(count, sides):
    rng = np.random.default_rng(0)
    units = rng.random((count + 300, len(sides)))
    truth = np.sin(5 * units[:, 0]) + np.sin(8 * units[:, -1])
    model = kg.fit(units[:count] * sides, truth[:count] + rng.normal(0, 0.1, count))
    assert np.std(model.predict(units[count:] * sides).prediction - truth[count:]) < 0.1
