"""Every result of a model agrees with its local variance."""

import pickle

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import kriging as kg
from kriging.cli import main
from kriging.solvers import limits

KERNEL = kg.Exponential(0.5, 200) + kg.Nugget(0.02)
TARGETS = np.array([[100, 100], [400, 500], [410, 505], [850, 500], [860, 505], [1100, 500.0]])
BOXES = gpd.GeoSeries(
    [
        shapely.box(100, 100, 130, 130),
        shapely.box(840, 500, 860, 520),
        shapely.box(620, 400, 800, 550),
    ]
)


def samples(count=400, seed=0):
    """The east is ten times as rough as the west, and some errors are four times as large."""
    rng = np.random.default_rng(seed)
    x, y, z, day = rng.uniform(0, 1000, (4, count))
    sizes = np.where(x > 700, 0.5, 0.05) * np.where(rng.random(count) < 0.15, 4, 1)
    value = 9 + np.sin(x / 150) * np.cos(y / 200) + sizes * rng.normal(size=count)
    other = value + rng.normal(0, 0.3, count)
    return pd.DataFrame(
        {"x": x, "y": y, "z": z / 10, "day": day // 100, "value": value, "other": other}
    )


def fit(table=None, **options):
    options = {"kernel": KERNEL, "local_variance": True} | options
    return kg.fit(samples() if table is None else table, "value", **options)


@pytest.fixture(scope="module")
def model():
    return fit()


@pytest.fixture(params=["exact", "patches", "window", "boxcox", "known mean", "noise"])
def any_model(request, monkeypatch):
    if request.param == "patches":
        monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 100)
    options = {
        "window": {"neighbors": 32},
        "boxcox": {
            "transform": "boxcox(power=0.3)",
            "kernel": kg.Exponential(0.02, 200) + kg.Nugget(0.001),
        },
        "known mean": {"trend": 9.0},
        "noise": {"noise": 0.001},
    }
    return fit(**options.get(request.param, {}))


def test_the_variance_is_the_kernels_times_the_squared_factor(model):
    plain = fit(local_variance="auto").predict(TARGETS, local_factor=True)
    result = model.predict(TARGETS, local_factor=True)
    assert_array_equal(plain.local_factor, 1)
    assert_allclose(result.prediction, plain.prediction)
    assert_allclose(result.variance, plain.variance * result.local_factor**2)
    assert result.local_factor[3] > 4 * result.local_factor[1]


def test_quantiles_and_chances_are_those_of_the_printed_mixture(model):
    ratio = model.fitted.predictor.local_variance.tail_ratio
    assert ratio > 1.5
    assert f"15% of them are {ratio:.2g} times as large" in repr(model)
    narrow = (0.85 + 0.15 * ratio**2) ** -0.5
    parts = [stats.Normal(sigma=narrow), stats.Normal(sigma=ratio * narrow)]
    errors = stats.Mixture(parts, weights=[0.85, 0.15])
    result = model.predict(TARGETS, quantiles=0.99, exceeds=9.5)
    deviation = np.sqrt(result.variance)
    assert_allclose(result["q0.99"], result.prediction + deviation * errors.icdf(0.99), rtol=1e-6)
    assert_allclose(result["p_above_9.5"], errors.ccdf((9.5 - result.prediction) / deviation), 1e-4)


@pytest.mark.parametrize("targets", [TARGETS[:5], BOXES], ids=["points", "polygons"])
def test_draws_have_the_predicted_distributions(any_model, targets):
    result = any_model.predict(targets, quantiles=[0.025, 0.25, 0.9])
    draws = any_model.simulate(targets, 1500, seed=0)
    assert_allclose(
        (draws.mean(axis=0) - result.prediction) / np.sqrt(result.variance), 0, atol=0.12
    )
    assert_allclose(draws.var(axis=0), result.variance, rtol=0.25)
    for level, tolerance in (0.025, 0.018), (0.25, 0.05), (0.9, 0.03):
        assert_allclose(
            (draws < result[f"q{level}"].to_numpy()).mean(axis=0), level, atol=tolerance
        )


def test_covariances_are_those_of_the_draws(model):
    covariance = model.covariance(TARGETS)
    assert_allclose(covariance.diagonal(), model.predict(TARGETS).variance)
    scales = np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
    drawn = np.cov(model.simulate(TARGETS, 40_000, seed=0).T)
    assert_allclose(drawn / scales, covariance / scales, atol=0.05)


def test_covariances_have_the_maps_factor_also_from_a_moving_window():
    windowed = fit(neighbors=6)
    plain = fit(neighbors=6, local_variance=False)
    factors = windowed.predict(TARGETS).variance / plain.predict(TARGETS).variance
    expected = factors * plain.covariance(TARGETS).diagonal()
    assert_allclose(windowed.covariance(TARGETS).diagonal(), expected, rtol=1e-6)


def test_a_block_is_the_polygon_of_its_size(model):
    blocks = model.predict([[115, 115]], block=30), model.predict([[850, 510]], block=20)
    assert_allclose(pd.concat(blocks), model.predict(BOXES[:2]).iloc[:, :2].astype(float), rtol=0.1)


def test_a_map_is_its_points_whole_masked_or_in_chunks(any_model):
    options = {"quantiles": 0.9, "local_factor": True, "max_distance": 40}
    surface = any_model.grid(25, **options)
    cells = surface.drop_vars("spatial_ref", errors="ignore").to_dataframe().dropna(how="all")
    points = any_model.predict(cells.reset_index(), quantiles=0.9, local_factor=True)
    assert len(cells) < surface.prediction.size
    assert_allclose(cells, points, rtol=1e-5)
    assert_allclose(any_model.grid(25, chunks=13, **options).to_array(), surface.to_array(), 1e-5)


def test_drawn_maps_have_the_maps_variance(model):
    ratios = model.simulate(20, 100, seed=0).var("realization") / model.grid(20).variance
    assert_allclose([ratios[:, :25].mean(), ratios[:, -12:].mean()], 1, atol=0.08)


@pytest.mark.parametrize(
    "options",
    [
        {"z": "z"},
        {"time": "day", "kernel": "Exponential() + Nugget()"},
        {"time": "day", "kernel": "Exponential(axes=(0, 1)) * Exponential(axes=(2,)) + Nugget()"},
        {"secondary": "other", "kernel": "Exponential() + Nugget()"},
        {"covariates": "z", "trend": "linear"},
        {"kernel": "Power() + Nugget()"},
        {"groups": np.arange(500) % 50, "group_variances": 1e-4},
    ],
    ids=lambda options: " ".join(options),
)
def test_intervals_hold_in_both_regions_with_other_features(options):
    fresh = samples(2000, seed=1)
    result = fit(samples(500), **options).predict(fresh, quantiles=[0.25, 0.75])
    is_within = fresh.value.between(result["q0.25"], result["q0.75"])
    assert_allclose(
        [is_within[fresh.x < 600].mean(), is_within[fresh.x > 750].mean()], 0.5, atol=0.16
    )


def test_further_samples_go_to_the_rough_region(model):
    candidates = model.grid(50)
    assert (model.suggest(candidates, 6).geometry.x > 700).all()
    assert (fit(local_variance=False).suggest(candidates, 6).geometry.x < 700).any()


def test_a_confidence_bound_has_the_local_deviation(model):
    best = model.suggest(TARGETS, goal="maximum", rule="confidence_bound", deviations=3)
    result = model.predict(TARGETS)
    assert_allclose(best.score, np.max(result.prediction + 3 * np.sqrt(result.variance)))


@pytest.mark.parametrize("folds", [None, 3, "blocks", "gaps"])
def test_validation_never_scores_a_sample_with_a_factor_that_has_seen_it(folds):
    table = samples()
    row = int(np.argmin(np.hypot(table.x - 300, table.y - 500)))
    spoiled = table.assign(value=table.value + 5.0 * (table.index == row))
    before, after = fit(table), fit(spoiled)
    beside = [[table.x[row] + 5, table.y[row]]]
    assert after.predict(beside).variance[0] > 1.5 * before.predict(beside).variance[0]
    variances = [model.cross_validate(folds).table.variance[row] for model in (before, after)]
    assert variances[1] == pytest.approx(variances[0], rel=1e-9)


def test_validation_has_the_local_variance(model):
    x = samples().x
    z = model.cross_validate().table.z
    assert_allclose([z[x > 780].std(), z[x < 620].std()], 1, atol=0.25)
    plain = fit(local_variance=False).cross_validate().table.z
    assert plain[x > 780].std() > 4 * plain[x < 620].std()


def test_saving_pickling_and_the_printed_arguments_keep_it(tmp_path):
    model = kg.fit(samples(), "value")
    model.save(tmp_path / "a.kriging")
    printed = repr(model).splitlines()[1]
    assert "local_variance=True" in printed
    again = kg.fit(
        samples(),
        "value",
        **eval(f"dict({printed})", vars(kg) | {n: getattr(kg, n) for n in kg.__all__}),
    )
    expected = model.predict(TARGETS, quantiles=0.9)
    for other in kg.load(tmp_path / "a.kriging"), pickle.loads(pickle.dumps(model)), again:
        assert repr(other).splitlines()[1] == printed
        assert_allclose(other.predict(TARGETS, quantiles=0.9), expected, rtol=1e-9)


def test_each_member_of_a_series_has_its_own():
    table = samples().assign(mirrored=lambda table: table.value.to_numpy()[::-1])
    options = {"kernel": KERNEL, "local_variance": True}
    maps = kg.krige(table, ["value", "mirrored"], resolution=50, local_factor=True, **options)
    for name in "value", "mirrored":
        alone = kg.fit(table, name, **options).grid(50, local_factor=True)
        assert_allclose(maps.sel(variable=name).to_array(), alone.to_array())


def test_the_command_writes_the_factor(tmp_path, model):
    samples().to_csv(tmp_path / "a.csv", index=False)
    pd.DataFrame(TARGETS, columns=["x", "y"]).to_csv(tmp_path / "at.csv", index=False)
    words = ["predict", tmp_path / "a.csv", "--value", "value", "--kernel", KERNEL, "--at"]
    words += [tmp_path / "at.csv", "--local-variance", "--local-factor", "-o", tmp_path / "b.csv"]
    assert main(list(map(str, words))) == 0
    expected = model.predict(TARGETS, local_factor=True).local_factor
    assert_allclose(pd.read_csv(tmp_path / "b.csv").local_factor, expected, rtol=1e-6)


def test_mistakes_are_named(model):
    with pytest.raises(kg.KrigingError, match="local_variance must be 'auto', True or False"):
        fit(local_variance="sometimes")
    with pytest.raises(kg.KrigingError, match="only at points"):
        model.predict(BOXES, local_factor=True)
    with pytest.raises(kg.KrigingError, match="only at points"):
        model.grid(50, block=50, local_factor=True)
    with pytest.raises(kg.KrigingError, match="Indicators have no variance"):
        kg.fit_indicators(samples(), "value", thresholds=[9], local_variance=True)
