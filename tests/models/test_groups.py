"""`groups=`, and the lines that the automatic model finds."""

from functools import cache

import geopandas as gpd
import numpy as np
import oracle
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from surveys import flight_lines, readings, surface

import kriging as kg
from kriging.solvers import limits

POINTS, LINES = flight_lines(count=7, length=26)
VALUES, OFFSETS = readings(POINTS, LINES)
TABLE = pd.DataFrame(POINTS, columns=["x", "y"]).assign(v=VALUES, line=[f"L{k}" for k in LINES])
TARGETS = pd.DataFrame(np.random.default_rng(3).uniform(5, 95, (60, 2)), columns=["x", "y"])
KERNEL = "Matern(60, 25, 2.5) + Nugget(0.25)"
GIVEN = {"kernel": KERNEL, "groups": "line", "group_variances": {"offset": 16, "drift": 0.5}}


@cache
def automatic(groups):
    return kg.fit(TABLE, "v", groups=groups)


def rmse(model):
    return np.sqrt(np.mean((model.predict(TARGETS).prediction - surface(TARGETS.values)) ** 2))


def assert_same(model, other, tolerance=1e-9):
    assert_allclose(model.predict(TARGETS), other.predict(TARGETS), rtol=tolerance)


@pytest.mark.parametrize("groups", ["line", "auto"])
def test_the_lines_errors_leave_the_map(groups):
    assert rmse(automatic(groups)) < 0.25 * rmse(kg.fit(TABLE, "v", kernel="Matern() + Nugget()"))


def test_the_offsets_and_drifts_are_listed():
    along = TABLE.x + TABLE.y - (TABLE.x + TABLE.y).groupby(LINES).transform("mean")
    drifts = 6.0 * (-1) ** np.arange(10) * (np.arange(10) < 4)
    table = TABLE.assign(v=VALUES + drifts[LINES] * along / 100)
    groups = kg.fit(table, "v", kernel=KERNEL, groups="line").groups
    assert groups.index.tolist() == [f"L{number}" for number in range(10)]
    assert (groups.samples == 26).all()
    assert (np.abs(groups.offset - OFFSETS) < groups.standard_error).all()
    # A drift that all the parallel lines share is one with the field's own slope.
    assert_allclose(groups.drift[:7] - groups.drift[:7].mean(), drifts[:7], atol=1.5)


def test_found_lines_are_noted_and_can_be_turned_off():
    assert any(note.startswith("Found 10 lines") for note in automatic("auto").notes)
    assert automatic(None).groups.empty
    assert kg.fit(TABLE, "v", kernel=KERNEL).groups.empty


@pytest.mark.parametrize("groups", ["line", "auto"])
def test_pasting_and_saving_give_the_same_model(groups, tmp_path):
    model = automatic(groups)
    arguments = eval(
        f"dict({repr(model).splitlines()[1]})", {n: getattr(kg, n) for n in kg.__all__}
    )
    assert_same(kg.fit(TABLE, "v", **arguments), model)
    model.save(tmp_path / "a.kriging")
    loaded = kg.load(tmp_path / "a.kriging")
    assert_same(loaded, model)
    pd.testing.assert_frame_equal(loaded.groups, model.groups)


def test_labels_in_an_array_are_saved(tmp_path):
    labels = np.where(np.arange(len(LINES)) < 3, np.nan, LINES)
    model = kg.fit(TABLE, "v", **GIVEN | {"groups": labels})
    assert "Gave 3 samples with no label an error each, and one that they share." in model.notes
    model.save(tmp_path / "a.kriging")
    loaded = kg.load(tmp_path / "a.kriging")
    assert repr(loaded) == repr(model)
    assert_same(loaded, model)


def test_samples_on_no_line_do_not_outvote_the_lines():
    strays = np.random.default_rng(0).uniform(0, 100, (30, 2))
    points = np.vstack([POINTS, strays])
    model = kg.fit(points, np.r_[VALUES, surface(strays) + 8], **GIVEN | {"groups": "geometry"})
    errors = model.predict(TARGETS.values).prediction - surface(TARGETS.values)
    assert abs(errors.mean()) < 2  # as 30 groups beside 10 lines, they would lift it by 6
    assert np.isfinite(model.cross_validate().scores).all()


def test_groups_without_errors_change_nothing():
    table = TABLE.assign(v=readings(POINTS, LINES, offset=0)[0])
    model = kg.fit(table, "v", kernel="Matern() + Nugget()", groups="line")
    assert any("The groups show no offsets or drifts" in note for note in model.notes)
    assert_same(model, kg.fit(table, "v", kernel="Matern() + Nugget()"))


@pytest.mark.parametrize("labels", [np.zeros(260), np.arange(260), np.full(260, np.nan)])
def test_groups_that_cannot_show_errors_are_noted(labels):
    model = kg.fit(TABLE, "v", kernel=KERNEL, groups=labels)
    assert "were not estimated" in model.notes[-1]
    assert_same(model, kg.fit(TABLE, "v", kernel=KERNEL))


def test_an_anisotropy_along_parallel_lines_is_not_levelled():
    points, _ = flight_lines(count=8, length=34, ties=0)
    values = kg.Exponential(1, 60, anisotropy=(0, 0.15)).sample(points, seed=0)[0]
    assert kg.fit(points, values).fitted.options.group_variances == 0


def test_a_reading_on_a_line_has_the_lines_variance_and_the_fields_prediction():
    options = GIVEN | {"group_variances": 16}
    model = kg.fit(TABLE, "v", **options)
    labels = np.where(np.arange(len(TARGETS)) % 2, "new", None)
    change = model.predict(TARGETS.assign(line=labels)) - model.predict(TARGETS)
    assert_allclose(change, np.c_[0 * TARGETS.x, 16 * (TARGETS.index % 2)], atol=1e-9)
    found = kg.fit(TABLE, "v", **options | {"groups": "geometry"})
    assert_allclose(found.predict(TARGETS), model.predict(TARGETS.assign(line="new")))
    assert_allclose(found.predict(TARGETS, block=5), model.predict(TARGETS, block=5))


def test_validation_by_lines_holds_their_errors():
    scores = kg.fit(TABLE, "v", **GIVEN).cross_validate("line").scores
    assert scores["rmse"] > 0.8 * OFFSETS.std()
    assert 0.5 < scores["z_spread"] < 1.3


def test_patches_give_the_areas_and_the_draws_of_exact_kriging(monkeypatch):
    exact = kg.fit(TABLE, "v", **GIVEN)
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 100)
    local = kg.fit(TABLE, "v", **GIVEN)
    assert "patches" in local.method
    areas = gpd.GeoSeries([shapely.box(10, 10, 90, 90), shapely.box(20, 30, 40, 60)])
    columns = ["prediction", "variance"]
    assert_allclose(local.predict(areas)[columns], exact.predict(areas)[columns], rtol=0.1)
    expected = exact.predict(TARGETS)
    draws = local.simulate(TARGETS, 400, seed=0)
    assert_allclose(draws.mean(axis=0), expected.prediction, atol=0.4)
    assert np.mean(draws.var(axis=0) / expected.variance) == pytest.approx(1, abs=0.15)


def test_the_members_of_a_series_keep_their_groups_apart():
    other = TABLE.assign(line=np.arange(len(TABLE)) % 5)
    table = pd.concat([TABLE.assign(day=1), other.assign(day=2)], ignore_index=True)
    maps = kg.krige(table, "v", by="day", resolution=20, **GIVEN)
    assert_allclose(maps.prediction[1], kg.krige(other, "v", resolution=20, **GIVEN).prediction)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from([1e-2, 1000.0]), st.sampled_from(["auto", 40]))
def test_results_do_not_depend_on_the_order_the_unit_or_the_labels(seed, unit, neighbors):
    order = np.random.default_rng(seed).permutation(len(POINTS))
    model = kg.fit(TABLE, "v", **GIVEN, neighbors=neighbors)
    kernel = kg.Matern(60, 25 * unit, 2.5) + kg.Nugget(0.25)
    options = GIVEN | {"kernel": kernel, "groups": -LINES[order], "neighbors": neighbors}
    other = kg.fit(unit * (POINTS[order] + seed), VALUES[order], **options)
    assert_allclose(other.predict(unit * (TARGETS.values + seed)), model.predict(TARGETS), 1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "lime"}, "no column 'lime'"),
        ({"groups": [1, 2]}, "a label for each of the 260 rows"),
        ({"groups": "line", "secondary": "x"}, "Cokriging cannot"),
        ({"groups": "line", "group_variances": 1}, "needs a kernel"),
        ({"kernel": KERNEL, "group_variances": 1}, "needs groups"),
        (GIVEN | {"group_variances": {"slope": 1}}, "may name each of"),
        (GIVEN | {"group_variances": -1}, "cannot be -1"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.fit(TABLE, "v", **options)


@pytest.mark.parametrize("groups", ["auto", "track"])
def test_errors_that_change_along_tracks_neither_streak_the_map_nor_spoil_the_intervals(groups):
    rng = np.random.default_rng(0)
    along = np.linspace(0, 1000, 50)
    tracks = [np.c_[x + along / 4, along] for x in rng.uniform(-200, 950, 18)]
    tracks += [np.c_[along, y + along / 5] for y in rng.uniform(-150, 950, 18)]
    weather = kg.Matern(0.6, 30, nu=1.5) + kg.Nugget(0.005)
    table = pd.DataFrame(np.concatenate(tracks), columns=["x", "y"])
    table["track"] = np.repeat(np.arange(36), 50)
    table["field"] = np.sin(table.x / 150) * np.cos(table.y / 180)
    errors = [oracle.draw(weather, track, seed) for seed, track in enumerate(tracks)]
    table["value"] = table.field + np.concatenate(errors)
    is_held = table.track % 4 == 0
    held = table[is_held]

    result = kg.fit(table[~is_held], "value", groups=groups).predict(held, quantiles=[0.05, 0.95])
    plain = kg.fit(table[~is_held], "value", kernel="Matern() + Nugget()").predict(held)
    assert (result.prediction - held.field).std() < 0.8 * (plain.prediction - held.field).std()
    # Nine tracks hold some 70 independent errors, so chance alone moves this by 0.035.
    assert 0.82 < held.value.between(result["q0.05"], result["q0.95"]).mean() < 0.98


def test_a_line_without_labels_does_not_set_the_maps_level():
    along = np.linspace(0, 100, 30)
    lines = [np.c_[np.full(30, x), along] for x in range(5, 100, 15)]
    points = np.concatenate([*lines, *(line[:, ::-1] + 1 for line in lines[1::4])])
    labels = np.repeat(np.arange(9.0), 30)
    offsets = np.array([8, -1, 0, -2, -3, 1, -1, 0, -2])  # whose mean is 0
    values = offsets[labels.astype(int)]
    labels[:30] = np.nan
    kernel = kg.Matern(1, 60, nu=2.5) + kg.Nugget(0.01)
    model = kg.fit(points, values, kernel=kernel, groups=labels, group_variances=9)
    assert abs(model.grid(5).prediction.mean()) < 0.3
