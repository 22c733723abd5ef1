from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import kriging as kg
from kriging.geography.dates import dates_of
from kriging.solvers.tiled import Tiling
from kriging.tables.dates import as_times

REFERENCE = Path(__file__).parents[1] / "reference"
SAMPLES, TARGETS = (pd.read_csv(REFERENCE / f"time_{name}.csv") for name in ("samples", "targets"))
SPACE = (kg.Exponential(0.4, 300) + kg.Nugget(0.05)).on(0, 1)
TIME = (kg.Spherical(0.3, 6) + kg.Nugget(0.02)).on(2)
KERNELS = {
    "metric": kg.Exponential(0.8, 400, speed=120) + kg.Nugget(0.1),
    "separable": 1.5
    * (kg.Spherical(0.9, 700) + kg.Nugget(0.1)).on(0, 1)
    * (kg.Exponential(0.8, 3) + kg.Nugget(0.2)).on(2),
    "product_sum": 2 * SPACE * TIME + SPACE + TIME,
}


def stations(kernel, count, days, seed=0):
    places = np.random.default_rng(seed).random((count, 2)) * 1000
    points = np.c_[np.tile(places, (days, 1)), np.repeat(np.arange(days), count)]
    table = pd.DataFrame(points, columns=["x", "y", "day"])
    return table.assign(value=kernel.sample(points, 1, seed)[0])


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("neighbors", ["all", kg.Neighborhood(100, radius=1e9)])
def test_gstat_agrees(every_variant, name, neighbors):
    model = kg.fit(SAMPLES, "value", time="date", kernel=repr(KERNELS[name]), neighbors=neighbors)
    assert_allclose(model.predict(TARGETS), pd.read_csv(REFERENCE / f"time_{name}.csv"), atol=1e-9)


def test_a_window_converts_time_by_the_kernels_speed():
    window = kg.Neighborhood(12, 3, 300)
    model = kg.fit(SAMPLES, "value", time="date", kernel=KERNELS["metric"], neighbors=window)
    samples, targets = (
        table.assign(date=120 * as_times(table.date, "")[0]) for table in (SAMPLES, TARGETS)
    )
    kernel = kg.Exponential(0.8, 400) + kg.Nugget(0.1)
    expected = kg.fit(samples, "value", z="date", kernel=kernel, neighbors=window).predict(targets)
    assert 0 < expected.prediction.isna().sum() < 30
    assert_allclose(model.predict(TARGETS), expected, atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"neighbors": 20}, {"crs": 4326}, {"z": "z"}])
@pytest.mark.parametrize("chunks", [None, 4])
def test_a_cube_is_its_cells(options, chunks, tmp_path):
    unit = 1e-5 if "crs" in options else 1
    table = SAMPLES.assign(x=SAMPLES.x * unit, y=SAMPLES.y * unit, z=np.arange(100) % 7 * 10.0)
    model = kg.fit(table, "value", time="date", kernel=KERNELS["metric"], trend="linear", **options)
    times = ["2020-02-29 06:00", "2020-03-01"]
    levels = {"z": [5, 9, 30]} if "z" in options else {}
    kg.write(model.grid(200 * unit, time=times, chunks=chunks, **levels), tmp_path / "cube.nc")
    cube = xr.load_dataset(tmp_path / "cube.nc")
    assert cube.prediction.dims == ("time", *levels, "y", "x")
    assert_array_equal(cube.time, np.array(times, "datetime64[s]"))
    cells = cube.to_dataframe().reset_index().rename(columns={"time": "date"})
    assert_allclose(cells[["prediction", "variance"]], model.predict(cells), atol=1e-9)
    assert model.grid(200 * unit).sizes["time"] == 8
    assert_array_equal(model.grid(like=cube).time, cube.time)


@pytest.mark.parametrize("name", KERNELS)
def test_each_time_of_a_fine_cube_uses_the_tiles(name, monkeypatch):
    used = []
    original = Tiling.predict
    monkeypatch.setattr(Tiling, "predict", lambda *given: used.append(original(*given)) or used[-1])
    table = stations(KERNELS["metric"], 120, 5)
    table[["x", "y"]] = (table[["x", "y"]] // 2.5 + 0.5) * 2.5  # on the cells' centres
    model = kg.fit(table, "value", time="day", kernel=KERNELS[name])
    cells = model.grid(2.5, time=[2, 2.5]).to_dataframe()[["prediction", "variance"]]
    assert used == [True, True]
    cells = pd.concat([cells.iloc[::101], cells.nsmallest(200, "variance")])
    assert_allclose(cells, model.predict(cells.index.to_frame(name=["day", "y", "x"])), atol=1e-7)


@pytest.mark.parametrize("days", [6, 100])
def test_the_speed_is_estimated_whatever_the_unit_of_time(days):
    table = stations(KERNELS["metric"], 45, days)
    kernel = kg.Exponential() + kg.Nugget()
    daily, hourly = (
        kg.fit(table.assign(day=table.day * unit), "value", time="day", kernel=kernel).kernel.terms[
            0
        ]
        for unit in (1, 24)
    )
    assert daily.speed == pytest.approx(120, rel=0.3)
    assert 24 * hourly.speed == pytest.approx(daily.speed, rel=0.02)


@pytest.mark.parametrize("name", ["metric", "product_sum"])
def test_the_automatic_model_is_as_good_as_the_true_one(name):
    table = stations(KERNELS[name], 70, 14)
    train = table[table.index % 70 < 45]
    test = table[table.index % 70 >= 45]
    automatic, true = (
        kg.fit(train, "value", time="day", kernel=kernel).predict(test)
        for kernel in ("auto", KERNELS[name])
    )
    errors = [np.mean((result.prediction - test.value) ** 2) for result in (automatic, true)]
    assert errors[0] < 1.1 * errors[1]
    assert automatic.variance.mean() == pytest.approx(true.variance.mean(), rel=0.3)


def test_blocks_hold_out_whole_stations():
    model = kg.fit(SAMPLES, "value", time="date", kernel=KERNELS["separable"])
    folds = model.cross_validate("blocks").table.fold
    assert (folds.groupby([SAMPLES.x, SAMPLES.y]).nunique() == 1).all()


def test_draws_of_a_cube_have_its_moments():
    model = kg.fit(SAMPLES, "value", time="date", kernel=KERNELS["product_sum"])
    cube = model.grid(25, time=["2020-02-26", "2020-03-04"])
    draws = model.simulate(cube, 400, 0)
    assert draws.dims == ("realization", "time", "y", "x")
    assert abs(draws.mean("realization") - cube.prediction).max() < 0.25
    assert (draws.var("realization") / cube.variance).mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    "written",
    [
        ["2020-01-02", "2020-03-13"],
        ["2020/01/02", "2020/3/13"],
        ["02/01/2020", "13/03/2020"],
        ["1/2/20", "3/13/20"],
        ["2.1.2020", "13.03.2020 00:00"],
        ["2 Jan 2020", "March 13, 2020"],
        ["02-Jan-20", "13-MAR-20"],
        [20200102, 20200313],
        [2020010200, 2020031300],
        [43832, 43903],
        ["2020-01-02T01:00+01:00", "2020-03-13T00:00Z"],
        pd.to_datetime(["2020-01-01 19:00", "2020-03-12 20:00"]).tz_localize("America/New_York"),
        pd.to_datetime(["2020-01-02", "2020-03-13"]).date,
    ],
)
def test_dates_are_read_however_they_are_written(written):
    days, dated = as_times(pd.Series(written, name="SampleDate"), "the column")
    assert dated
    assert_array_equal(dates_of(days), np.array(["2020-01-02", "2020-03-13"], "datetime64[s]"))


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["01/02/2020", "03/04/2020"], "day or the month first"),
        (["13/02/2020", "02/13/2020"], "is no date"),
        (["24-02-13", "24-02-14"], "year first or last"),
        (["2020-01-01", "9999-12-31"], "is no date"),
        (["2020-01-01", "soon"], "'soon' is no date"),
        (["2020-01-01", "2020-01-01"], "at one time"),
    ],
)
def test_doubtful_dates_are_refused(dates, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.fit(SAMPLES.assign(date=dates * 50), "value", time="date")


def test_times_must_be_of_the_samples_kind():
    model = kg.fit(SAMPLES, "value", time="date", kernel=KERNELS["metric"])
    with pytest.raises(kg.KrigingError, match="are dates, and those of the targets are numbers"):
        model.predict(TARGETS.assign(date=3))
    with pytest.raises(kg.KrigingError, match="the grid's are numbers"):
        model.grid(100, time=2020)
    with pytest.raises(kg.KrigingError, match="on one scale"):
        kg.fit(SAMPLES, "value", time="date", kernel=kg.RBF(1, 100))


def test_sites_are_suggested_from_a_cube():
    model = kg.fit(SAMPLES, "value", time="date", kernel=KERNELS["metric"])
    cube = model.grid(100, time=["2020-02-26", "2020-03-04"])
    best = model.suggest(cube, goal="maximum", rule="confidence_bound", deviations=0)
    assert best.prediction.item() == pytest.approx(float(cube.prediction.max()))
