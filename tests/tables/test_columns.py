"""Degrees, swapped names, pooled samples, codes and column types in users' tables."""

import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kriging as kg

KERNEL = "Exponential(1, 50000)"
A, B, V = np.random.default_rng(0).random((3, 12))


def fit(table, **options):
    return kg.fit(table, "v", **{"kernel": KERNEL} | options)


def assert_placed(model, table, x, tmp_path):
    """The samples lie at x, and the model and its saved copy find them again in the table."""
    assert_array_equal(model.samples.geometry.x, x)
    model.save(tmp_path / "a.kriging")
    for each in model, kg.load(tmp_path / "a.kriging"):
        assert_allclose(each.predict(table).prediction, V, atol=1e-6)


@pytest.mark.parametrize(
    "names",
    [
        ("NUM_LONGITUDE", "NUM_LATITUDE"),
        ("DecLongVa", "DecLatVa"),
        ("LONGNAD83", "LATNAD83"),
        ("LONG_X", "LAT_Y"),
        ("longitudine", "latitudine"),
    ],
)
@pytest.mark.parametrize("named", [False, True])
def test_degrees_under_longer_names(names, named):
    table = pd.DataFrame({names[1]: B - 29, names[0]: A - 51, "v": V})
    model = fit(table, **dict(zip("xy", names, strict=True)) if named else {})
    assert model.crs.to_epsg() == 4326
    assert_array_equal(model.samples.geometry.x, A - 51)


@pytest.mark.parametrize("names", [("along", "lateral"), ("Longitude (km)", "Latitude (km)")])
def test_lengths_are_no_degrees(names):
    table = pd.DataFrame({names[0]: A, names[1]: B, "v": V})
    assert fit(table, x=names[0], y=names[1]).crs is None


def test_one_slip_does_not_make_a_small_table_planar():
    table = pd.DataFrame({"lat": np.r_[521.5, 52 + B[1:]], "lon": 5 + A, "v": V})
    with pytest.raises(kg.KrigingError, match=r"hold degrees, but for points such as .*521\.5"):
        fit(table)


def test_errors_of_position_are_no_coordinates():
    with pytest.raises(kg.KrigingError, match="none of the usual names"):
        fit(pd.DataFrame({"lon_error": A, "lat_error": B, "v": V}))


def test_minutes_in_their_own_columns_are_not_dropped():
    table = pd.DataFrame({"lat_deg": 52, "lat_min": 60 * B, "lon_deg": 5, "lon_min": A, "v": V})
    with pytest.raises(kg.KrigingError, match="minutes seem to be in 'lat_min', 'lon_min'"):
        fit(table, x="lon_deg", y="lat_deg")


@pytest.mark.parametrize(("east", "north"), [(432e3, 5612e3), (181e3, 333e3)])
@pytest.mark.parametrize("crs", [None, 32632])
def test_metres_under_lat_and_lon_need_their_order(tmp_path, east, north, crs):
    table = pd.DataFrame({"Lat": east + 500 * A, "Lon": north + 500 * B, "v": V})
    with pytest.raises(kg.KrigingError, match="x='Lat', y='Lon' if 'Lat' is the easting"):
        fit(table, crs=crs)
    assert_placed(fit(table, x="Lat", y="Lon", crs=crs), table, table.Lat, tmp_path)
    assert_placed(fit(table, x="Lon", y="Lat", crs=crs), table, table.Lon, tmp_path)


def test_a_northing_under_lat_is_plain():
    table = pd.DataFrame({"Lat": 5612e3 + 500 * A, "Lon": 432e3 + 500 * B, "v": V})
    assert_array_equal(fit(table).samples.geometry.x, table.Lon)


def test_swapped_headers_are_settled_by_x_and_y(tmp_path):
    table = pd.DataFrame({"longitude": 35 + B, "latitude": 133 + A, "v": V})
    with pytest.raises(kg.KrigingError, match="Give x='latitude', y='longitude'"):
        fit(table)
    model = fit(table, x="latitude", y="longitude")
    assert model.crs.to_epsg() == 4326
    assert_placed(model, table, 133 + A, tmp_path)


def test_swapped_headers_that_could_be_right_need_a_crs_too(tmp_path):
    table = pd.DataFrame({"lon": 52 + B, "lat": 5 + A, "v": V})
    with pytest.raises(kg.KrigingError, match="add crs='EPSG:4326'"):
        fit(table, x="lat", y="lon")
    model = fit(table, x="lat", y="lon", crs="EPSG:4326")
    assert_placed(model, table, 5 + A, tmp_path)
    assert_allclose(model.predict(table, x="lat", y="lon").prediction, V, atol=1e-6)


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
def test_degrees_in_a_shapefile_without_a_crs(tmp_path):
    path = tmp_path / "a.shp"
    x = A / 100 - 93
    y = B / 100 + 42
    points = gpd.GeoDataFrame({"v": V}, geometry=gpd.points_from_xy(x, y))
    points.to_file(path)
    with pytest.warns(kg.KrigingWarning, match="If they are degrees"):
        assert fit(path).crs is None
    assert_placed(fit(path, crs="EPSG:4326"), path, x, tmp_path)
    assert_placed(fit(path, crs="planar"), path, x, tmp_path)
    points.assign(LONGITUDE=x.round(4), LATITUDE=y.round(4)).to_file(path)
    assert (fit(path).crs.to_epsg(), fit(path, crs=4269).crs.to_epsg()) == (4326, 4269)
    assert_placed(fit(path), path, x, tmp_path)
    points.assign(LONGITUDE=y, LATITUDE=x).to_file(path)
    with pytest.raises(kg.KrigingError, match="their x is the column 'LATITUDE'"):
        fit(path)


@pytest.mark.parametrize(
    ("name", "entries", "advice"),
    [
        ("when", pd.date_range("2020", periods=3), "by='when'.*time='when'"),
        ("Year", [2019, 2020, 2021], "by='Year'"),
        ("Depth (m)", [1.0, 2, 3], r"z='Depth \(m\)'"),
        ("run", list("abc"), "time=, by= or z="),
    ],
)
def test_pooled_samples_are_noted_with_the_option_that_parts_them(name, entries, advice):
    table = pd.DataFrame({"x": A, "y": B}).merge(pd.DataFrame({name: entries}), how="cross")
    table["v"] = np.sin(np.arange(36))
    assert re.search(f"36 samples lie at only 12 places.*{advice}", fit(table).notes[0])
    assert not any("pooled" in note for note in fit(table[::3]).notes)


@pytest.mark.parametrize(
    "dates", [["2020-01-05", "2020-01-20", "2020-02-03"], ["2020-01-05", "2020-02-03"]]
)
def test_the_advice_on_pooling_names_the_date_before_the_month(dates):
    campaigns = pd.DataFrame({"month": pd.to_datetime(dates).month, "date": dates})
    table = pd.DataFrame({"x": A, "y": B}).merge(campaigns, how="cross")
    table["v"] = np.sin(np.arange(len(table)))
    assert "by='date'" in fit(table).notes[0]


def test_one_date_in_two_spellings_is_no_cause_of_pooling():
    dates = pd.DataFrame({"date": ["2020-01-25", "25 Jan 2020"]})
    table = pd.DataFrame({"x": A, "y": B}).merge(dates, how="cross")
    assert "by='date'" not in fit(table.assign(v=np.arange(24))).notes[0]


def test_pooled_heights_of_points_are_noted():
    points = gpd.points_from_xy(np.r_[A, A], np.r_[B, B], np.repeat([0, 5], 12))
    table = gpd.GeoDataFrame({"v": np.r_[V, V + 1]}, geometry=points)
    assert "z='geometry'" in fit(table).notes[0]
    assert fit(table, z="geometry").notes == ()


@pytest.mark.parametrize(
    "values", [[-99] * 12, [-9999] * 10 + [3, 4], [-99, -999] * 6, [1e31] * 12]
)
def test_a_column_of_codes_is_refused(values):
    table = pd.DataFrame({"x": A, "y": B, "v": values})
    with pytest.raises(kg.KrigingError, match="code for a missing value"):
        fit(table)
    assert fit(table, missing=[]).n_samples == 12


def test_a_transect_may_run_along_a_code():
    assert fit(pd.DataFrame({"x": A, "y": 999, "v": V})).n_samples == 12


@pytest.mark.parametrize("as_text", [True, False])
def test_a_dataframe_may_hold_its_geometries(as_text):
    points = pd.Series(np.asarray(gpd.points_from_xy(A, B)))
    table = pd.DataFrame({"geom": points.map(str) if as_text else points, "v": V})
    assert_allclose(fit(table).samples.geometry.x, A)
    assert_allclose(fit(table).annotate(table).prediction, V, atol=1e-6)


def test_a_tuple_of_series_is_refused():
    with pytest.raises(kg.KrigingError, match="column_stack"):
        kg.fit((pd.Series(A), pd.Series(B)), pd.Series(V))


@pytest.mark.parametrize("text", [pa.string(), pa.dictionary(pa.int8(), pa.string())])
@pytest.mark.parametrize("date", [pa.date32(), pa.timestamp("s", "UTC"), pa.string()])
def test_arrow_columns_give_the_same_results(text, date):
    days = pd.to_datetime(["2020-01-01"] * 6 + ["2020-01-05"] * 6)
    plain = pd.DataFrame({"x": A, "y": B, "v": V, "soil": ["clay", "sand"] * 6, "day": days})
    arrow = plain.convert_dtypes(dtype_backend="pyarrow").assign(
        soil=pd.array(plain.soil.tolist(), pd.ArrowDtype(text)),
        day=pd.arrays.ArrowExtensionArray(pa.array(days).cast(date)),
    )

    def results(table):
        model = fit(table, covariates="soil", time="day", kernel="Exponential(1, 2)")
        series = kg.krige(table, "v", by="day", kernel=KERNEL, resolution=0.5)
        classes = kg.fit_indicators(table, "soil", kernel=KERNEL)
        return (
            model.predict(table.assign(x=0.5)),
            model.cross_validate("day").table.prediction,
            series.prediction,
            series.indexes["day"].day,
            classes.predict([[0.5, 0.5]]).select_dtypes("number"),
        )

    for found, expected in zip(results(arrow), results(plain), strict=True):
        assert_allclose(found, expected)
