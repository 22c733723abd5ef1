"""The option `period`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import kriging as kg
from benchmarks.distributions import normal_field
from kriging.statistics.directions import Circle

pytestmark = pytest.mark.filterwarnings("ignore:No spatial structure")

PLACES, FIELD = normal_field(np.random.default_rng(0), 700, reach=0.3, nugget=0.05)
NORTHERLY = 25 * FIELD % 360
SAMPLES, TARGETS = PLACES[:120], PLACES[120:]


def apart(angles, others):
    return np.abs((np.asarray(angles) - others + 180) % 360 - 180)


@pytest.fixture(scope="module")
def model():
    return kg.fit(SAMPLES, NORTHERLY[:120])


@given(st.floats(0, 30), st.floats(0.02, 0.98))
def test_the_error_of_a_direction_is_that_of_a_normal_vector(length, level):
    noise = np.random.default_rng(0).normal(size=(2, 100_000))
    errors = np.degrees(np.arctan2(noise[1], length + noise[0]))
    vectors = np.array([[length], [0.0], [1.0]])
    circle = Circle(360, -180, 0)
    _, variance, quantile = circle.summary(*vectors, (level,))[:, 0]
    assert variance == pytest.approx(np.mean(errors**2), rel=0.03)
    assert np.mean(errors < quantile) == pytest.approx(level, abs=0.006)
    assert circle.normal_scores(*vectors, np.array([np.quantile(errors, 0.9)])) == pytest.approx(
        1.28, abs=0.04
    )


def test_northerly_winds_are_noticed_and_stay_northerly(model):
    assert model.period == 360
    assert "give period=None" in model.notes[0]
    result = model.predict(TARGETS, quantiles=[0.05, 0.95])
    assert result.prediction.between(0, 360, inclusive="left").all()
    errors = apart(result.prediction, NORTHERLY[120:])
    unwrapped = kg.fit(SAMPLES, 25 * FIELD[:120]).predict(TARGETS).prediction
    assert errors.mean() < 1.05 * apart(unwrapped, NORTHERLY[120:]).mean()
    is_within = errors < apart(result["q0.95"], result.prediction)
    assert is_within.mean() == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize(
    "values",
    [
        360 * np.random.default_rng(1).random(120),
        np.clip(180 + 150 * FIELD[:120], 0, 360),
        np.minimum(10 * np.exp(1.5 * FIELD[:120]), 355),
    ],
)
def test_amounts_within_360_are_no_directions(values):
    assert kg.fit(SAMPLES, values).period is None


def test_the_wind_round_a_cyclone_has_no_seam():
    def wind(points):
        return np.degrees(np.arctan2(*(points - 500).T)) % 360

    result = kg.fit(SAMPLES, wind(SAMPLES), period=360).predict(TARGETS)
    is_away = np.hypot(*(TARGETS - 500).T) > 100
    assert apart(result.prediction, wind(TARGETS))[is_away].max() < 15


def test_another_zero_or_unit_turns_the_map_alike(model):
    hours = kg.fit(SAMPLES, (NORTHERLY[:120] + 100) % 360 / 15, period=24).predict(TARGETS)
    expected = model.predict(TARGETS)
    assert apart(15 * hours.prediction - 100, expected.prediction).max() < 1e-4
    assert_allclose(225 * hours.variance, expected.variance, rtol=1e-4)


def test_grids_blocks_and_draws_agree_with_points(model):
    grid = model.grid(100, quantiles=[0.9])
    cells = model.predict(np.reshape(np.meshgrid(grid.x, grid.y), (2, -1)).T, quantiles=[0.9])
    assert_allclose(grid.to_dataarray().to_numpy().reshape(3, -1).T, cells, atol=1e-4)
    lazy = model.grid(100, quantiles=[0.9], chunks=4)
    assert_allclose(lazy.to_dataarray(), grid.to_dataarray(), atol=1e-4)
    blocks = model.grid(100, block=20)
    assert apart(blocks.prediction, grid.prediction.values).max() < 3
    errors = apart(model.simulate(grid, 400, seed=0), grid.prediction.values)
    assert np.mean(errors**2) == pytest.approx(grid.variance.mean().item(), rel=0.1)


def test_validation_measures_errors_the_shorter_way_round(model):
    validation = model.cross_validate()
    errors = apart(validation.table.prediction, NORTHERLY[:120])
    assert validation.scores.mae == pytest.approx(errors.mean())
    assert validation.scores.crps == pytest.approx(errors.mean() / np.sqrt(2), rel=0.1)
    assert validation.coverage_curve[0.9] == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("options", [{}, {"noise": "fit"}, {"covariates": "h"}, {"time": "day"}])
def test_directions_are_saved(options, tmp_path):
    table = pd.DataFrame({"x": SAMPLES[:, 0], "y": SAMPLES[:, 1], "v": NORTHERLY[:120]})
    table = table.assign(h=np.sin(table.x / 200), day=np.arange(120) % 2)
    model = kg.fit(table, "v", period=360, **options)
    model.save(tmp_path / "a.kriging")
    loaded = kg.load(tmp_path / "a.kriging")
    assert repr(loaded) == repr(model)
    assert_allclose(loaded.predict(table + 1), model.predict(table + 1))


def test_what_a_direction_lacks_is_refused(model):
    with pytest.raises(kg.KrigingError, match="no larger or smaller"):
        model.predict(TARGETS, exceeds=[90])
    with pytest.raises(kg.KrigingError, match="no covariance"):
        model.covariance(TARGETS)
    with pytest.raises(kg.KrigingError, match="Leave out transform="):
        kg.fit(SAMPLES, NORTHERLY[:120], period=360, transform="log")
    with pytest.raises(kg.KrigingError, match="period must be"):
        kg.fit(SAMPLES, NORTHERLY[:120], period=-1)


def test_winds_from_all_quarters_are_noticed_by_their_values_or_their_name():
    east = normal_field(np.random.default_rng(0), 700)[1]
    north = np.sin(PLACES[:, 1] / 90) + 0.5 * np.sin(PLACES[:, 0] / 70)
    table = pd.DataFrame({"x": PLACES[:, 0], "y": PLACES[:, 1]})
    table["v"] = np.degrees(np.arctan2(east, north)) % 360
    assert kg.fit(table[:300], "v").period == 360
    assert kg.fit(table[:12].rename(columns={"v": "Wind_Dir"}), "Wind_Dir").period == 360


def test_contours_and_pictures_have_no_seam_at_north(model):
    surface = model.grid(10)
    lines = kg.contours(surface, [15, 180, 345])
    assert set(lines.level) == {15, 345}
    for level, line in zip(lines.level, lines.geometry, strict=True):
        assert apart(model.predict(np.array(line.coords)).prediction, level).max() < 3
    assert model.plot(surface, axes=Figure().subplots(1, 2))[0].images[0].get_clim() == (0, 360)
    with pytest.raises(kg.KrigingError, match="no bands"):
        kg.bands(surface)


def test_a_code_among_directions_is_refused():
    with pytest.raises(kg.KrigingError, match=r"rows 0, 1.*missing=990"):
        kg.fit(SAMPLES, np.r_[990, 990, NORTHERLY[2:120]], period=360)
