from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import kriging as kg
from kriging.kernels import parse_kernel
from kriging.solvers.tiled import Tiling
from kriging.statistics.fisher_scoring import Evaluation
from kriging.statistics.likelihood import objective_of
from kriging.statistics.parameters import Parameters

REFERENCE = Path(__file__).parents[1] / "reference"
WHOLE = pd.read_csv(REFERENCE / "meuse_samples.csv")
SAMPLES = WHOLE.assign(value=WHOLE.value[::3])
TARGETS = pd.read_csv(REFERENCE / "meuse_targets.csv")[["x", "y"]]
FIELD = np.array([[0.59, 0.35], [0.35, 0.24]])
NUGGET = np.array([[0.05, 0.04], [0.04, 0.06]])
KERNEL = kg.Coregion(FIELD) * kg.Spherical(1, 900) + kg.Coregion(NUGGET) * kg.Nugget(1)


def cokriged(table=SAMPLES, **options):
    return kg.fit(table, "value", **{"secondary": "log_copper", "kernel": KERNEL} | options)


def drawn(count, seed=0, every=1):
    """Two variables under an exponential field of range 0.2, the first at every so many sites."""
    rng = np.random.default_rng(seed)
    points = rng.random((count, 2))
    fields = kg.Exponential(1, 0.2).sample(points, 2, seed)
    a, b = np.linalg.cholesky(FIELD) @ fields + np.linalg.cholesky(NUGGET) @ rng.normal(
        size=(2, count)
    )
    table = pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "value": a, "log_copper": b})
    return table.assign(value=table.value[::every])


DRAWN_KERNEL = kg.Coregion(FIELD) * kg.Exponential(1, 0.2) + kg.Coregion(NUGGET) * kg.Nugget(1)


@pytest.mark.parametrize(
    ("name", "options", "block"),
    [
        ("cokriging", {}, None),
        ("cokriging_nearest_12", {"neighbors": 12}, None),
        ("cokriging_linear_trend", {"trend": "linear"}, None),
        ("cokriging_block", {}, (100, 100)),
    ],
)
def test_gstat_agrees(every_variant, name, options, block):
    found = cokriged(**options).predict(TARGETS, block=block)
    assert_allclose(found, pd.read_csv(REFERENCE / f"{name}.csv"), atol=2e-7 if block else 1e-9)


def test_gstat_agrees_on_the_cross_variogram():
    found = kg.variogram(WHOLE, "value", cross="log_copper")
    expected = pd.read_csv(REFERENCE / "variogram_cross.csv")
    assert_allclose(found.table, expected, rtol=1e-10)
    u = np.minimum(expected.distance / 900, 1)
    assert_allclose(found.expected(KERNEL), 0.04 + 0.35 * (1.5 * u - 0.5 * u**3))
    opposite = kg.variogram(WHOLE.assign(b=-1e6 * WHOLE.log_copper), "value", cross="b")
    assert_allclose(opposite.table.gamma, -1e6 * expected.gamma, rtol=1e-10)


@given(st.integers(0, 999), st.sampled_from(["all", 40]))
def test_repeats_share_a_nugget_only_within_a_row(seed, neighbors):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 6, (25, 2)) * 150.0
    values = np.where(rng.random((25, 2)) < 0.75, rng.normal(size=(25, 2)), np.nan)
    table = pd.DataFrame(np.c_[points, values], columns=["x", "y", "value", "log_copper"])
    rows, variables = np.nonzero(~np.isnan(values))
    place = (points[:, 0] * 1000 + points[:, 1])[rows]
    repeated = np.isin(place, place[pd.Series(2 * place + variables).duplicated()])
    together = (place[:, None] == place) & (~repeated | (rows[:, None] == rows))
    targets = rng.random((5, 2)) * 800
    u, v = (np.minimum(cdist(points[rows], others) / 900, 1) for others in (points[rows], targets))
    pairs = np.ix_(variables, variables)
    matrix = FIELD[pairs] * (1 - 1.5 * u + 0.5 * u**3) + NUGGET[pairs] * together
    drift = np.eye(2)[variables]
    sides = np.vstack([FIELD[0, variables, None] * (1 - 1.5 * v + 0.5 * v**3), [1] * 5, [0] * 5])
    weights = np.linalg.solve(np.block([[matrix, drift], [drift.T, np.zeros((2, 2))]]), sides)
    expected = values[rows, variables] @ weights[:-2], 0.64 - np.sum(weights * sides, axis=0)
    window = neighbors if neighbors == "all" else kg.Neighborhood(neighbors, radius=1e5)
    found = cokriged(table, neighbors=window).predict(targets)
    assert_allclose(found.to_numpy().T, expected, atol=1e-9)


def test_a_secondary_variable_may_have_its_own_file_crs_and_unit(tmp_path):
    points = gpd.GeoDataFrame(SAMPLES, geometry=gpd.points_from_xy(SAMPLES.x, SAMPLES.y), crs=28992)
    shifted = (
        "+proj=sterea +lat_0=52.1561605555556 +lon_0=5.38763888888889 +k=0.9999079 +ellps=bessel"
    )
    other = gpd.GeoDataFrame({"ppb": 1e9 * points.log_copper + 5e10}, geometry=points.geometry)
    other.to_crs(shifted).iloc[::-1].to_file(tmp_path / "other.gpkg")
    units = np.outer([1, 1e9], [1, 1e9])
    kernel = kg.Coregion(FIELD * units) * kg.Spherical(1, 900)
    expected = cokriged(kernel=kg.Coregion(FIELD) * kg.Spherical(1, 900)).predict(TARGETS)
    model = cokriged(points.dropna(), secondary={"ppb": tmp_path / "other.gpkg"}, kernel=kernel)
    assert_allclose(model.predict(TARGETS), expected, atol=1e-6)


@pytest.mark.parametrize("neighbors", ["all", 10])
@pytest.mark.parametrize("keep", [False, True])
def test_validation_is_refitting_without_the_sample(neighbors, keep):
    found = cokriged(neighbors=neighbors).cross_validate(keep_secondary=keep).table
    assert len(found) == 52
    for row in found.index[::9]:
        rest = SAMPLES.assign(value=SAMPLES.value.drop(row)) if keep else SAMPLES.drop(row)
        expected = cokriged(rest, neighbors=neighbors).predict(SAMPLES.loc[[row], ["x", "y"]])
        assert_allclose(found.loc[[row], ["prediction", "variance"]], expected, atol=1e-9)


def test_maps_use_the_tiles_and_agree_with_points(monkeypatch):
    used = []
    original = Tiling.predict
    monkeypatch.setattr(Tiling, "predict", lambda *given: used.append(original(*given)) or used[-1])
    model = cokriged(drawn(700, every=3), kernel=DRAWN_KERNEL, trend="linear")
    cells = model.grid(1 / 400).to_dataframe()[["prediction", "variance"]].iloc[::53]
    assert used == [True]
    assert_allclose(cells, model.predict(cells.index.to_frame()), atol=1e-7)


def test_the_gradient_is_that_of_the_likelihood(every_variant):
    table = drawn(60, every=2).assign(third=lambda rows: 300 * np.sin(5 * rows.x))
    text = "Coregion() * Matern(1, nu=1.2, anisotropy='fit') + Coregion() * Nugget(1)"
    fixed = kg.Coregion(np.eye(3)) * kg.Exponential(1, 1)
    samples = cokriged(
        table, secondary=["log_copper", "third"], kernel=fixed
    ).fitted.predictor.samples
    parameters = Parameters(parse_kernel(text), samples.domain, 1.0)
    theta = parameters.start(0.2, 0.2, 0.1) + np.random.default_rng(0).normal(0, 0.3, 15)

    def at(theta):
        return Evaluation(objective_of(samples, 1), parameters, theta, False, None)

    steps = [(at(theta + step).value - at(theta - step).value) / 2e-5 for step in 1e-5 * np.eye(15)]
    assert_allclose(at(theta).score().gradient, steps, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("count", [900, 12_000])
def test_the_fit_finds_the_truth_and_is_valid(count):
    table = drawn(count, every=2)
    model = cokriged(table, kernel=kg.Exponential() + kg.Nugget())
    field, structure, nugget, _ = model.kernel.terms
    assert_allclose(np.array(field.sill) / structure.range, FIELD / 0.2, rtol=0.25)
    assert_allclose(nugget.sill, NUGGET, atol=0.015)
    assert parse_kernel(repr(model.kernel)) == model.kernel
    assert model.cross_validate().scores.z_spread == pytest.approx(1, abs=0.07)


def test_nickel_and_zinc_improve_cadmium(data):
    jura = pd.read_csv(data / "jura.csv").rename(columns={"Xloc": "x", "Yloc": "y"})
    jura = jura.drop(columns=["long", "lat"])
    test = jura[jura.set != "train"]
    known = jura.assign(Cd=jura.Cd.drop(test.index))
    alone, joint = (kg.fit(known, "Cd", secondary=names) for names in (None, ["Ni", "Zn"]))
    errors = [(model.predict(test).prediction - test.Cd).abs().mean() for model in (alone, joint)]
    assert errors[1] < 0.85 * errors[0]
    pasted = eval(f"dict({repr(joint).splitlines()[1]})", vars(kg))
    assert_allclose(kg.fit(known, "Cd", **pasted).predict(test), joint.predict(test), rtol=1e-9)


@pytest.mark.parametrize("extra", [0, 2000])
def test_draws_have_the_posterior_moments(extra):
    model = cokriged()
    targets = np.vstack([TARGETS[:20], WHOLE[["x", "y"]][:3], 179e3 + np.zeros((extra, 2))])
    targets[23:] += np.random.default_rng(0).random((extra, 2)) * 2000 + [0, 151e3]
    draws = model.simulate(targets, 3000, 0)[:, :23]
    expected = model.predict(targets[:23])
    assert_allclose(draws.mean(axis=0), expected.prediction, atol=0.05)
    assert_allclose(np.cov(draws.T), model.covariance(targets[:23]), atol=0.035)
    assert_allclose(draws.var(axis=0), expected.variance, rtol=0.12, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"secondary": "value"}, "named once"),
        ({"secondary": "log_coper"}, "Did you mean 'log_copper'"),
        ({"secondary": None}, "Coregion is for cokriging"),
        ({"secondary": ["log_copper", "error"]}, "each of the 3 variables"),
        ({"secondary": {"log_copper": WHOLE / 1e4}}, "nowhere near"),
        ({"kernel": "Spherical(1, 900)"}, "one sill cannot serve"),
        ({"kernel": "Power()"}, "with a sill"),
        ({"kernel": "Coregion([[1, 2], [2, 1]]) * Gaussian()"}, "negative eigenvalue"),
        ({"kernel": "Coregion([[1, 0.2], [0.3, 1]]) * Gaussian()"}, "symmetric"),
        ({"transform": ["log"] * 3}, "one for each of the 2"),
        ({"noise": "fit"}, "cannot fit the noise"),
    ],
)
def test_what_is_no_cokriging_is_refused(options, message):
    with pytest.raises(kg.KrigingError, match=message):
        cokriged(**options)


def test_a_site_stays_one_after_its_table_is_reprojected(meuse):
    scores = [
        kg.fit(meuse[::3], "zinc", secondary={"lead": table}, kernel=KERNEL).cross_validate().scores
        for table in (meuse, meuse.to_crs(4326))
    ]
    assert_allclose(*scores, rtol=1e-4)
