"""What goes wrong for people who krige, and what happens here in its place."""

import re
import tracemalloc

import geopandas as gpd
import numpy as np
import oracle
import pandas as pd
import pytest
import rasterio
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from pykrige import OrdinaryKriging
from pyproj import Geod
from scipy.spatial.distance import cdist

import kriging as kg

RNG = np.random.default_rng(0)
POINTS = RNG.random((120, 2)) * 1000
FIELD = kg.Matern(1, 150, 1.5).sample(POINTS, 1, 0)[0]
TARGETS = RNG.random((30, 2)) * 1000
KERNEL = kg.Exponential(1, 300)


def test_neither_units_nor_a_close_pair_flatten_the_map():
    points = np.vstack([POINTS, POINTS[0] + 0.01])
    values = np.r_[FIELD, FIELD[0] + 2]
    plain = kg.fit(points, values).predict(TARGETS).prediction
    assert plain.std() > 0.6 * FIELD.std()
    scaled = kg.fit(points * 1e-6, values * 1e9).predict(TARGETS * 1e-6).prediction
    assert_allclose(scaled / 1e9, plain, atol=1e-3)
    with pytest.warns(kg.KrigingWarning, match="No spatial structure"):
        kg.fit(POINTS, np.random.default_rng(1).normal(size=120))


@pytest.mark.resources
def test_memory_does_not_grow_with_samples_times_cells():
    points = np.random.default_rng(0).random((30_000, 2))
    tracemalloc.start()
    kg.krige(points, points[:, 0], kernel=kg.Exponential(1, 0.1), resolution=1 / 300)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6


def test_singular_systems_are_mended_or_named():
    twice = kg.fit(np.vstack([POINTS, POINTS]), np.r_[FIELD - 1, FIELD + 1], kernel=KERNEL)
    assert_allclose(twice.predict(POINTS).prediction, FIELD, atol=1e-9)
    with pytest.warns(kg.KrigingWarning, match="stabilising term"):
        kg.fit(POINTS, FIELD, kernel=kg.Gaussian(1, 2000)).predict(TARGETS)
    with pytest.raises(kg.KrigingError, match="one line"):
        kg.fit(POINTS[:, [0, 0]], FIELD, kernel=KERNEL, trend="linear")
    table = pd.DataFrame({"x": POINTS[:, 0], "y": POINTS[:, 1], "v": FIELD, "a": 2 * POINTS[:, 0]})
    with pytest.raises(kg.KrigingError, match="the covariate 'a'"):
        kg.fit(table, "v", trend="linear", covariates="a")


def test_another_tools_numbers_follow_from_the_conversion():
    model = {"psill": 1, "range": 3 * 300, "nugget": 0}
    peer = OrdinaryKriging(*POINTS.T, FIELD, "exponential", model).execute("points", *TARGETS.T)
    assert_allclose(kg.fit(POINTS, FIELD, kernel=KERNEL).predict(TARGETS).T, peer, atol=1e-9)


def test_degrees_are_not_planar_and_targets_are_reprojected():
    places = pd.DataFrame({"lon": [359.99, 0.01, 0], "lat": [70, 70, 70.01], "v": [1, 2, 3]})
    model = kg.fit(places[:1], "v", kernel=KERNEL, trend=0)
    metres = Geod(ellps="WGS84").inv([-0.01] * 3, [70] * 3, places.lon, places.lat)[2]
    targets = gpd.GeoSeries.from_xy(places.lon, places.lat, crs=4326).to_crs(32631)
    assert_allclose(model.predict(targets).prediction, np.exp(-np.array(metres) / 300), rtol=1e-6)
    with pytest.raises(kg.KrigingError, match="swapped"):
        kg.fit(places, "v", x="lat", y="lon")
    with pytest.raises(kg.KrigingError, match="look like degrees"):
        kg.fit(POINTS + 5e5, FIELD, kernel=KERNEL).predict([[5.7, 51]])


def test_a_masked_geotiff_is_one_call_away(zinc, tmp_path):
    kg.write(zinc.grid(100), tmp_path / "a.tif")
    box = shapely.box(179_000, 330_000, 180_000, 331_000)
    kg.write(zinc.grid(like=tmp_path / "a.tif", mask=box), tmp_path / "b.tif")
    with rasterio.open(tmp_path / "b.tif") as raster:
        assert raster.read(1, masked=True).count() == 100


def test_a_raster_as_drift_has_its_effect():
    frame = kg.fit(POINTS, FIELD, kernel=KERNEL).grid(5, bounds=(-10, -10, 1010, 1010)).prediction
    height = frame * 0 + np.sin(frame.x / 40) * np.cos(frame.y / 55)
    values = FIELD + 7 * np.sin(POINTS[:, 0] / 40) * np.cos(POINTS[:, 1] / 55)
    model = kg.fit(POINTS, values, covariates={"height": height.sortby("y")})
    assert model.weights().mean["height"] == pytest.approx(7, abs=0.1)

    # The summary gives the generalised least-squares estimate, with its standard error.
    at_samples = height.interp(x=("n", POINTS[:, 0]), y=("n", POINTS[:, 1]))
    terms = np.c_[np.ones(len(POINTS)), at_samples]
    given = kg.fit(POINTS, values, kernel=KERNEL, covariates={"height": height.sortby("y")})
    weighted = np.linalg.solve(oracle.covariance(KERNEL, POINTS), terms).T
    covariance = np.linalg.inv(weighted @ terms)
    printed = re.search(r"height (\S+) ± ([\d.]+)", repr(given))
    assert float(printed[1]) == pytest.approx((covariance @ weighted @ values)[1], abs=0.002)
    assert float(printed[2]) == pytest.approx(covariance[1, 1] ** 0.5, rel=0.05)


def test_rain_is_never_negative_and_its_variance_is_in_its_unit():
    rain = 50 * np.maximum(FIELD - FIELD.mean(), 0) ** 2
    model = kg.fit(POINTS, rain)
    assert (model.grid(20, quantiles=0.05).to_dataarray() >= 0).all()
    assert model.cross_validate().scores.coverage95 > 0.9
    logs = kg.fit(POINTS, FIELD, kernel=KERNEL).predict(TARGETS)
    found = kg.fit(POINTS, np.exp(FIELD), kernel=KERNEL, transform="log").predict(TARGETS)
    assert_allclose(
        found.variance, np.expm1(logs.variance) * np.exp(2 * logs.prediction + logs.variance)
    )


def test_codes_and_limits_never_enter_the_map():
    table = pd.DataFrame({"x": POINTS[:, 0], "y": POINTS[:, 1], "v": FIELD.astype(object)})
    for entry in np.nan, 1e31, "NA":
        table.loc[4, "v"] = entry
        assert "Left out 1 row" in repr(kg.fit(table, "v", kernel=KERNEL))
    for entry, option in (-9999, "missing=-9999"), (-99, "missing=-99"):
        table.loc[4, "v"] = entry
        with pytest.raises(kg.KrigingError, match=f"rows 4.*{option}"):
            kg.fit(table, "v", kernel=KERNEL)
    table.loc[4, "v"] = "<5000"
    assert kg.fit(table, "v", kernel=KERNEL).predict(table[4:5]).prediction.item() < FIELD.max()


@pytest.mark.filterwarnings("ignore::kriging.KrigingWarning")
def test_thin_data_gets_a_result_or_its_cause():
    with pytest.raises(kg.KrigingError, match="are constant"):
        kg.fit(POINTS, np.ones(120))
    with pytest.raises(kg.KrigingError, match="longer cutoff"):
        kg.variogram(POINTS, FIELD, cutoff=0.01)
    for points, values in (POINTS[:3], [1, 2, 4]), (POINTS, np.r_[3, 1, np.zeros(118)]):
        assert kg.fit(points, values).predict(TARGETS).prediction.between(0, 4).all()


@pytest.mark.parametrize("chunks", [None, 30])
def test_cells_far_from_the_samples_can_be_masked(chunks):
    model = kg.fit(POINTS, FIELD, kernel=KERNEL)
    near, within = (
        model.grid(7, chunks=chunks, **cover).prediction
        for cover in ({"max_distance": 45}, {"mask": "hull"})
    )
    cells = np.reshape(np.meshgrid(near.x, near.y), (2, -1))
    assert_array_equal(near.notnull().values.ravel(), cdist(cells.T, POINTS).min(axis=1) <= 45)
    hull = shapely.MultiPoint(POINTS).convex_hull
    assert_array_equal(within.notnull().values.ravel(), shapely.contains_xy(hull, *cells))


def test_on_the_globe_the_distance_is_in_metres_across_the_antimeridian():
    places = pd.DataFrame({"lon": [179.9, -179.9, 179.95], "lat": [60, 60, 60.1], "v": [1, 2, 3]})
    near = kg.krige(places, "v", kernel=KERNEL, resolution=0.002, max_distance=3000, mask="hull")
    lon, lat = np.meshgrid(near.x, near.y)
    gaps = np.min(
        [
            Geod(ellps="WGS84").inv(lon, lat, 0 * lon + x, 0 * lat + y)[2]
            for x, y, _ in places.values
        ],
        axis=0,
    )
    hull = shapely.Polygon(np.c_[places.lon % 360, places.lat]).buffer(1e-9)
    assert (
        np.mean(near.prediction.notnull() != (gaps <= 3000) & shapely.contains_xy(hull, lon, lat))
        < 0.01
    )


def test_a_grid_of_the_wrong_size_is_refused_before_it_is_made(zinc):
    with pytest.raises(kg.KrigingError, match="shape"):
        zinc.predict(np.meshgrid(np.arange(300.0), np.arange(300.0)))
    with pytest.raises(kg.KrigingError, match="GB of memory"):
        zinc.grid(0.001)
    with pytest.raises(kg.KrigingError, match=r"degrees.*to_crs"):
        kg.krige(POINTS / 1000, FIELD, crs=4326, kernel=KERNEL, resolution=40)
