import json
import pickle
import tracemalloc

import dask
import geopandas as gpd
import numpy as np
import oracle
import pandas as pd
import pytest
import shapely
import xarray as xr
from numpy.testing import assert_allclose
from strategies import layout

import kriging as kg
from kriging.cli import main
from kriging.solvers.system import System

KERNEL = kg.Exponential(1, 30) + kg.Nugget(0.1)
STATIONS = layout("uniform", 30, 0)
DAYS = pd.date_range("2020-01-30", periods=4)
TABLE = pd.concat(
    pd.DataFrame(STATIONS, columns=["x", "y"]).assign(
        date=day, rain=np.exp(oracle.draw(KERNEL, STATIONS, k))
    )
    for k, day in enumerate(DAYS)
).sample(frac=1, random_state=0, ignore_index=True)
GAPPY = TABLE[(TABLE.date != DAYS[1]) | (TABLE.x < 70)]


@pytest.mark.parametrize(
    ("model", "layers"),
    [
        ({"kernel": KERNEL, "trend": "linear"}, {"mask": shapely.box(0, 0, 60, 90)}),
        ({"kernel": KERNEL, "transform": "boxcox(0.3)"}, {"quantiles": 0.9, "exceeds": 1}),
        ({"kernel": KERNEL, "neighbors": 8}, {}),
        ({"kernel": "Exponential()"}, {"chunks": 6}),
        ({"kernel": KERNEL}, {"block": 5}),
    ],
)
def test_each_date_is_its_own_map(model, layers):
    cube = kg.krige(GAPPY, "rain", by="date", resolution=10, **model, **layers)
    assert cube.prediction.dims == ("date", "y", "x")
    assert cube.indexes["date"].equals(DAYS)
    for day, rows in GAPPY.groupby("date"):
        expected = kg.krige(rows, "rain", like=cube, **model, **layers)
        assert_allclose(cube.sel(date=day).to_dataarray(), expected.to_dataarray(), atol=1e-9)
        assert expected.attrs["kernel"] in cube.model.sel(date=day).item()


@pytest.mark.parametrize("kind", [int, float, str, "category"])
def test_any_labels_serve(kind):
    table = TABLE.assign(day=TABLE.date.dt.day.astype(kind)).set_index("date")
    cube = kg.krige(table, "rain", by="day", resolution=25, kernel=KERNEL)
    assert cube.day.astype(float).values.tolist() == [1, 2, 30, 31]


def test_the_same_stations_share_one_factor(monkeypatch):
    factored = []
    factor = System.__init__
    monkeypatch.setattr(System, "__init__", lambda *args: factored.append(1) or factor(*args))
    kg.krige(GAPPY, "rain", by="date", resolution=10, kernel=KERNEL)
    assert len(factored) == 2


def test_each_column_gets_a_model_of_its_own_and_its_gaps_are_noted(meuse):
    both = kg.krige(meuse, ["zinc", "om"], resolution=200)
    for name in "zinc", "om":
        assert_allclose(
            both.sel(variable=name).to_dataarray(), kg.krige(meuse, name, like=both).to_dataarray()
        )
    assert "Left out 2 rows" in both.notes.sel(variable="om").item()


def test_the_command_writes_a_cube(tmp_path):
    TABLE.to_csv(tmp_path / "rain.csv", index=False)
    job = f"grid {tmp_path}/rain.csv --value rain --by date --resolution 10 -o {tmp_path}/rain.nc"
    assert main([*job.split(), "--kernel", repr(KERNEL)]) == 0
    with xr.open_dataset(tmp_path / "rain.nc") as stored:
        assert stored.indexes["date"].equals(DAYS)
        expected = kg.krige(TABLE, "rain", by="date", resolution=10, kernel=KERNEL)
        assert_allclose(stored.prediction, expected.prediction)


NEGATIVE = TABLE.assign(rain=TABLE.rain.where(TABLE.date != DAYS[1], -TABLE.rain))
LOGNORMAL = {"kernel": KERNEL, "transform": "log"}


@pytest.mark.parametrize("layers", [{}, {"chunks": 6}, {"max_distance": 30}, {"quantiles": 0.9}])
def test_a_date_that_cannot_be_fitted_is_left_empty(layers):
    with pytest.warns(kg.KrigingWarning, match=r"Left date '2020-01-31.*above 0"):
        cube = kg.krige(NEGATIVE, "rain", by="date", resolution=10, **LOGNORMAL, **layers)
    expected = kg.krige(TABLE, "rain", by="date", resolution=10, **LOGNORMAL, **layers)
    assert cube.indexes["date"].equals(DAYS)
    assert cube.isel(date=1).to_dataarray().isnull().all()
    assert "above 0" in cube.notes[1].item()
    xr.testing.assert_allclose(cube.isel(date=[0, 2, 3]), expected.isel(date=[0, 2, 3]))


@pytest.mark.parametrize("chunks", [None, 6])
def test_a_date_that_cannot_be_mapped_is_left_empty(chunks):
    table = TABLE.drop(TABLE.index[TABLE.date == DAYS[0]][2:])  # two gauges have no hull
    with pytest.warns(kg.KrigingWarning, match="2020-01-30"):
        cube = kg.krige(
            table, "rain", by="date", kernel=KERNEL, resolution=10, mask="hull", chunks=chunks
        )
    assert cube.prediction.notnull().any(["y", "x"]).values.tolist() == [False, True, True, True]


def test_fit_each_gives_the_reason_for_a_missing_model():
    with pytest.warns(kg.KrigingWarning, match="the column 'snow'"):
        models = kg.fit_each(TABLE.assign(snow=np.nan), ["snow", "rain"], kernel=KERNEL)
    models = pickle.loads(pickle.dumps(models))
    assert list(models) == ["rain"]
    assert "No samples are left" in models.empty["snow"]


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        (["rain", "snow"], {}, "no column 'snow'"),
        ("snow", {"by": "date"}, "no column 'snow'"),
        ("rain", {"by": "date", "trend": "cubic"}, "trend"),
        ("rain", {"by": "date", "max_distance": -1}, "max_distance"),
        ("x", {"by": "date", "transform": "boxcox(power=0, shift=-500)"}, "For date '2020-01-30"),
    ],
)
def test_a_mistake_about_every_member_is_an_error(value, options, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.krige(TABLE, value, kernel=KERNEL, resolution=10, **options)


@pytest.mark.parametrize("job", ["grid -o out.nc", "predict --at at.csv -o out.csv", "validate"])
def test_the_command_names_an_empty_date_and_delivers_the_rest(tmp_path, monkeypatch, capsys, job):
    monkeypatch.chdir(tmp_path)
    NEGATIVE.assign(day=NEGATIVE.date.dt.day).to_csv("rain.csv", index=False)
    TABLE[["x", "y"]][:3].to_csv("at.csv", index=False)
    command, *rest = job.split()
    options = ["--value", "rain", "--by", "day", "--transform", "log", "--kernel", repr(KERNEL)]
    assert main([command, "rain.csv", *options, "--json", *rest]) == 0
    printed = capsys.readouterr()
    summary = json.loads(printed.out)
    assert "31: Left empty" in printed.err
    assert list(summary["empty"]) == ["31"]
    assert "above 0" in summary["empty"]["31"]
    assert list(summary["models"]) == ["1", "2", "30", "31"]
    if command == "predict":
        counts = pd.read_csv("out.csv").groupby("day").prediction.count()
        assert counts.to_dict() == {1: 3, 2: 3, 30: 3, 31: 0}


def peak_memory(work):
    tracemalloc.start()
    try:
        with dask.config.set(scheduler="synchronous"):
            work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def network(days):
    """Another of 1,300 stations is missing on each day."""
    places = layout("uniform", 1300, 0)
    table = pd.DataFrame(places, columns=["x", "y"]).assign(rain=np.sin(places[:, 0] / 20))
    return pd.concat([table.drop(day).assign(day=day) for day in range(days)], ignore_index=True)


@pytest.mark.parametrize("layers", [{}, {"max_distance": 50}, {"chunks": "auto"}])
def test_a_series_holds_one_factor_at_a_time(layers):
    def peak(days):
        options = {"by": "day", "kernel": "Exponential(1, 30)", "resolution": 20} | layers
        return peak_memory(lambda: kg.krige(network(days), "rain", **options).compute())

    assert peak(6) < 1.6 * peak(1)


def test_indicators_hold_one_factor_at_a_time():
    def peak(thresholds):
        kernel = "Exponential(1, 30)"
        models = kg.fit_indicators(network(1), "rain", thresholds=thresholds, kernel=kernel)
        return peak_memory(lambda: (models.grid(20), models.predict([[1, 2]]), repr(models)))

    assert peak([-0.6, -0.3, 0, 0.3, 0.6]) < 1.6 * peak([0])


def test_lazy_maps_from_the_same_stations_share_one_factor(monkeypatch):
    factored = []
    factor = System.__init__
    monkeypatch.setattr(System, "__init__", lambda *args: factored.append(1) or factor(*args))
    monkeypatch.setattr("kriging.solvers.factor_cache.BUDGET", 0)
    kg.krige(TABLE, "rain", by="date", resolution=10, kernel=KERNEL, chunks=5).compute()
    assert len(factored) == 1


@pytest.mark.parametrize("role", ["covariates", "like"])
@pytest.mark.parametrize("kind", ["series", "indicators"])
def test_a_result_never_replaces_its_raster(tmp_path, kind, role):
    path = tmp_path / "input.tif"
    kg.write(
        kg.krige(TABLE, "x", kernel=KERNEL, bounds=(-20, -20, 120, 120), resolution=10)[
            ["prediction"]
        ],
        path,
    )
    fitting = {"kernel": KERNEL} | ({"covariates": {"c": path}} if role == "covariates" else {})
    place = {"like": path} if role == "like" else {"resolution": 20}
    if kind == "series":
        result = kg.krige(TABLE, "rain", by="date", **fitting, **place).prediction
    else:
        result = kg.fit_indicators(TABLE, "rain", thresholds=[1], **fitting).grid(**place).p_above_1
    before = path.read_bytes()
    with pytest.raises(kg.KrigingError):
        kg.write(result, path)
    assert path.read_bytes() == before
    kg.write(result, tmp_path / "other.tif")


@pytest.mark.parametrize("label", [None, " ", "Total"])
def test_a_row_without_a_date_is_left_out_and_noted(label):
    typed = TABLE.assign(date=TABLE.date.dt.strftime("%Y-%m-%d"))
    last = pd.DataFrame({"date": [label], "rain": TABLE.rain.sum()}, [len(TABLE)])
    options = {"by": "date", "kernel": KERNEL, "resolution": 20}
    cube = kg.krige(pd.concat([typed, last]), "rain", **options)
    xr.testing.assert_allclose(cube, kg.krige(TABLE, "rain", **options))
    assert kg.notes_of(cube) == ("Left out 1 row with no 'date': 120.",)


def test_the_whole_table_tells_the_decimal_mark():
    rounded = TABLE.assign(rain=1 + TABLE.rain.round(3))
    digits = np.where(TABLE.date == DAYS[0], 3, 4)  # alone, 1,234 could be a thousand and more
    typed = [
        f"{rain:.{n}f}".replace(".", ",") for rain, n in zip(rounded.rain, digits, strict=True)
    ]
    options = {"by": "date", "kernel": KERNEL, "resolution": 20}
    cube = kg.krige(TABLE.assign(rain=typed), "rain", **options)
    assert_allclose(cube.prediction, kg.krige(rounded, "rain", **options).prediction)


def test_all_members_have_one_crs():
    table = TABLE.rename(columns={"x": "lon", "y": "lat"})
    table.loc[table.date == DAYS[0], ["lon", "lat"]] *= 0.5  # alone, these could be degrees
    table.loc[table.date != DAYS[0], ["lon", "lat"]] *= 20
    models = kg.fit_each(table, "rain", by="date", x="lon", y="lat", kernel=KERNEL)
    assert [model.crs for model in models.values()] == [None] * 4


@pytest.mark.parametrize("transform", ["auto", "normal_score", "log"])
def test_a_dry_day_is_a_flat_map(transform):
    dry = TABLE.assign(rain=TABLE.rain.where(TABLE.date != DAYS[0], 0))
    maps = kg.krige(
        dry, "rain", by="date", kernel="Exponential()", transform=transform, resolution=10
    )
    assert abs(maps.isel(date=0).to_dataarray()).max() < 1e-12 < maps.variance[1].min()
    assert "all the same" in maps.notes[0].item()


def test_no_area_exceeds_zero_on_a_dry_day():
    dry = TABLE.assign(rain=TABLE.rain.where(TABLE.date != DAYS[0], 0))
    model = kg.fit_each(dry, "rain", by="date", kernel="Exponential()")["2020-01-30"]
    assert model.predict([[50, 50]], block=2, exceeds=0).p_above_0.item() == 0
    polygon = gpd.GeoSeries([shapely.box(0, 0, 90, 90)])
    assert model.predict(polygon, exceeds=[-1, 0]).iloc[0, 2:4].tolist() == [1, 0]


def test_dates_in_different_units_are_refused_and_substances_noted():
    table = TABLE.assign(Units=np.where(TABLE.date == DAYS[0], "mg/l", "ug/l"))
    serial = (table.date - pd.Timestamp("1899-12-30")).dt.days
    for dates in table.date, serial:
        with pytest.raises(kg.KrigingError, match="different dates could not be compared"):
            kg.fit_each(table.assign(date=dates), "rain", by="date", kernel=KERNEL)
    table["substance"] = np.where(TABLE.date == DAYS[0], "lead ", "zinc")
    series = kg.fit_each(table, "rain", by="substance", kernel=KERNEL)
    assert list(series) == ["lead", "zinc"]
    assert "several units" in series.notes[0]


@pytest.mark.parametrize("suffix", [".nc", ".zarr"])
@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (TABLE.date.dt.tz_localize("Europe/Madrid"), list(DAYS)),
        (pd.cut(TABLE.date.dt.day, [0, 15, 31]), ["(0, 15]", "(15, 31]"]),
    ],
)
def test_any_labels_are_written(tmp_path, suffix, labels, expected):
    cube = kg.krige(TABLE.assign(day=labels), "rain", by="day", kernel=KERNEL, resolution=25)
    kg.write(cube, tmp_path / f"a{suffix}")
    stored = xr.load_dataset(tmp_path / f"a{suffix}")
    assert list(stored.indexes["day"]) == expected
    assert_allclose(stored.prediction, cube.prediction)


def test_a_saved_series_keeps_its_time_zone(tmp_path):
    table = TABLE.assign(date=TABLE.date.dt.tz_localize("Europe/Madrid"))
    series = kg.fit_each(table, "rain", by="date", kernel=KERNEL)
    series.save(tmp_path / "a.kriging")
    assert [str(day.tz) for day in kg.load(tmp_path / "a.kriging")] == ["Europe/Madrid"] * 4


def test_no_table_of_a_model_replaces_the_samples_or_loses_its_labels(tmp_path):
    path = tmp_path / "rain.csv"
    TABLE.to_csv(path, index=False)
    series = kg.fit_each(path, "rain", by="date", kernel=KERNEL)
    validation = series.cross_validate()
    model = series[DAYS[0]]
    tables = [validation.scores, validation.members[DAYS[0]].table, model.weights().table]
    for table in *tables, model.variogram().table, kg.variogram(path, "rain").table:
        with pytest.raises(kg.KrigingError, match="input"):
            kg.write(table, path)
    kg.write(validation.scores, tmp_path / "scores.csv")
    assert pd.read_csv(tmp_path / "scores.csv", parse_dates=["date"]).date.tolist() == list(DAYS)
