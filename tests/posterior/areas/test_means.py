"""An area's mean is that of the model's own fine map, and its variance holds, on every solver."""

import re

import geopandas as gpd
import numpy as np
import oracle
import pytest
import shapely
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from strategies import layout

import kriging as kg
from kriging.geography.rings import Edges, cell_parts
from kriging.solvers import limits

FIELD = kg.Matern(1, 4, 1.5)
SAMPLES = layout("uniform", 700, 0)
VALUES = oracle.draw(FIELD + kg.Nugget(0.05), SAMPLES)
ISLANDS = shapely.MultiPolygon([shapely.box(5, 5, 9, 9), shapely.box(88, 90, 92, 94)])
ROAD = shapely.box(2, 50, 98, 52)
SHAPES = gpd.GeoSeries([ISLANDS, ROAD, shapely.box(10, 20, 50, 60)])


def cells_in(shape, size):
    west, south, east, north = shape.bounds
    axes = np.arange(west + size / 2, east, size), np.arange(south + size / 2, north, size)
    cells = np.reshape(np.meshgrid(*axes), (2, -1)).T
    return cells[shapely.contains_xy(shape, *cells.T)]


@given(st.integers(0, 9999))
def test_the_parts_of_cells_are_those_that_shapely_cuts(seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(
        shapely.points(rng.random((3, 2)) * 6), 1 + rng.random(3) * 3, quad_segs=2
    )
    shapes = np.array([discs[0] ^ discs[1], discs[2].reverse(), shapely.box(1, 2, 4, 3.5)])
    centroids, areas, owners = cell_parts(Edges.of(shapes))
    corners = np.floor(centroids)
    parts = shapely.intersection(shapes[owners], shapely.box(*corners, *corners + 1))
    assert_allclose(areas, shapely.area(parts), atol=1e-9)
    assert_allclose(np.bincount(owners, areas), shapely.area(shapes))
    sizeable = areas > 1e-4
    assert_allclose(
        centroids.T[sizeable], shapely.get_coordinates(shapely.centroid(parts[sizeable]))
    )


@pytest.mark.parametrize("neighbors", ["all", "auto", 12])
def test_a_polygon_is_the_mean_of_the_fine_map(every_variant, monkeypatch, neighbors):
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 10)
    model = kg.fit(SAMPLES, VALUES, kernel=FIELD, noise=0.05, trend="linear", neighbors=neighbors)
    for shape, found in zip(SHAPES, model.predict(SHAPES).itertuples(), strict=True):
        fine = model.predict(cells_in(shape, 0.25)).prediction.mean()
        assert found.prediction == pytest.approx(fine, abs=0.1 * found.variance**0.5)


@pytest.fixture(scope="module")
def exact():
    """The oracle's mean and variance of each shape."""
    results = []
    for shape, size in zip(SHAPES, (0.25, 0.5, 0.8), strict=True):
        cells = cells_in(shape, size)
        mean = oracle.krige(FIELD, SAMPLES, VALUES, cells, "linear", 0.05)[:, 0].mean()
        results.append((mean, oracle.joint(FIELD, SAMPLES, cells, "linear", 0.05).mean()))
    return np.transpose(results)


@pytest.mark.parametrize("neighbors", ["all", "auto", 4])
@pytest.mark.parametrize("as_noise", [True, False])
def test_the_variance_is_the_expected_squared_error(monkeypatch, exact, neighbors, as_noise):
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 10)
    errors = {"kernel": FIELD, "noise": 0.05} if as_noise else {"kernel": FIELD + kg.Nugget(0.05)}
    found = kg.fit(SAMPLES, VALUES, trend="linear", neighbors=neighbors, **errors).predict(SHAPES)
    assert_allclose(found.variance, exact[1] + (found.prediction - exact[0]) ** 2, rtol=0.12)


@pytest.mark.parametrize(
    ("kernel", "tolerance"),
    [
        (kg.Periodic(1, 1, 20) + kg.Exponential(0.3, 3), 0.05),
        (kg.Periodic(1, 1, 13, axes=0), 0.05),
        (kg.Linear(0.01) + kg.Exponential(0.3, 3), 0.05),
        (kg.Periodic(1, 1, 20) * kg.Exponential(1, 50), 0.15),
    ],
    ids=repr,
)
def test_a_cycle_or_a_basis_is_known_from_all_the_samples(monkeypatch, kernel, tolerance):
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 10)
    values = oracle.draw(kernel + kg.Nugget(0.3), SAMPLES)
    model = kg.fit(SAMPLES, values, kernel=kernel, noise=0.3)
    assert "global trend" in model.method
    squares = gpd.GeoSeries([shapely.box(10, 10, 25, 25), shapely.box(90, 40, 120, 70)])
    for square, result in zip(squares, model.predict(squares).itertuples(), strict=True):
        cells = cells_in(square, square.length / 4 / 36)
        mean = oracle.krige(kernel, SAMPLES, values, cells, noise=0.3)[:, 0].mean()
        variance = oracle.joint(kernel, SAMPLES, cells, noise=0.3).mean()
        expected = variance + (result.prediction - mean) ** 2
        assert result.variance == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("neighbors", ["all", "auto"])
def test_a_block_far_wider_than_the_range_is_its_polygon(monkeypatch, exact, neighbors):
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 10)
    model = kg.fit(SAMPLES, VALUES, kernel=FIELD, noise=0.05, trend="linear", neighbors=neighbors)
    for number, (centre, sides) in enumerate([((50, 51), (96, 2)), ((30, 40), 40)], 1):
        mean, variance = model.predict([centre], block=sides).iloc[0]
        assert mean == pytest.approx(exact[0, number], abs=0.1 * variance**0.5)
        assert variance == pytest.approx(exact[1, number], rel=0.1)


def test_a_large_block_of_a_volume_is_the_mean_of_its_cells():
    kernel = kg.Matern(1, 10, 1.5)
    samples = np.random.default_rng(0).random((200, 3)) * 100
    values = oracle.draw(kernel, samples)
    mean, variance = (
        kg.fit(samples, values, kernel=kernel).predict([[50] * 3], block=[70] * 3).iloc[0]
    )
    cells = 17.5 + 5 * np.indices((14,) * 3).reshape(3, -1).T
    assert variance == pytest.approx(oracle.joint(kernel, samples, cells).mean(), rel=0.08)
    expected = oracle.krige(kernel, samples, values, cells)[:, 0].mean()
    assert mean == pytest.approx(expected, abs=0.1 * variance**0.5)


@pytest.mark.parametrize("neighbors", ["all", "auto", 12])
@pytest.mark.parametrize("kernel", [FIELD, kg.Matern(1, 20, 1.5, anisotropy=(90, 0.1))], ids=repr)
def test_an_area_does_not_depend_on_the_others_or_on_the_origin(monkeypatch, kernel, neighbors):
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 10)
    options = {"kernel": kernel, "noise": 0.05, "neighbors": neighbors}
    expected = kg.fit(SAMPLES, VALUES, **options).predict(SHAPES).iloc[2, :2]
    moved = kg.fit(SAMPLES[::-1] + 5000, VALUES[::-1], threads=1, **options)
    found = moved.predict(SHAPES.translate(5000, 5000)[2:]).iloc[0, :2]
    assert_allclose(found.astype(float), expected.astype(float), rtol=1e-6)


def test_a_smooth_kernel_without_noise_gives_the_integral():
    model = kg.fit(SAMPLES[:80], np.sin(SAMPLES[:80, 0] / 40), kernel=kg.Matern(1, 60, 2.5))
    found = model.predict(gpd.GeoSeries([shapely.box(20, 20, 80, 80)])).iloc[0]
    expected = (np.cos(20 / 40) - np.cos(80 / 40)) * 40 / 60
    assert found.prediction == pytest.approx(expected, abs=1e-4)


def test_a_fine_raster_is_averaged_where_it_has_data():
    axis = np.arange(0.25, 100, 0.5)
    cover = xr.DataArray(np.random.default_rng(0).random((200, 200)), {"y": axis, "x": axis})
    cover = cover.where(np.hypot(cover.x - 30, cover.y - 40) > 10)
    at_samples = cover.interp(x=("n", SAMPLES[:, 0]), y=("n", SAMPLES[:, 1])).fillna(0).to_numpy()
    model = kg.fit(
        SAMPLES, VALUES + 20 * at_samples, kernel=FIELD, noise=0.05, covariates={"c": cover}
    )
    found = model.predict(SHAPES[2:]).iloc[0]
    fine = model.grid(0.125, bounds=SHAPES[2].bounds).prediction.mean()
    assert found.prediction == pytest.approx(float(fine), abs=0.3 * found.variance**0.5)
    # The hole is a disc of radius 10 in a square of side 40.
    (note,) = [note for note in kg.notes_of(model.predict(SHAPES[2:])) if "the rest" in note]
    share = int(re.search(r"about (\d+)%", note)[1])
    assert share == pytest.approx(100 * (1 - np.pi / 16), abs=2)


@pytest.mark.parametrize("crs", [4326, 3857, 3035])
def test_a_polygon_weighs_the_ground_in_any_crs(crs):
    lon, lat = SAMPLES[:100].T * 0.3 + [[0], [45]]
    points = gpd.GeoDataFrame({"v": lat}, geometry=gpd.points_from_xy(lon, lat), crs=4326)
    model = kg.fit(points, "v", kernel="Matern(100, 2e6, 1.5)")
    box = gpd.GeoSeries([shapely.box(5, 47, 25, 73).segmentize(0.2)], crs=4326)
    latitudes = np.linspace(47, 73, 1000)
    expected = np.average(latitudes, weights=np.cos(np.radians(latitudes)))
    assert model.predict(box.to_crs(crs)).prediction[0] == pytest.approx(expected, abs=0.03)


def test_a_polygon_may_hold_a_pole_or_be_cut_at_180():
    lon, lat = SAMPLES[:300].T * [[3.6], [0.2]] + [[-180], [-90]]
    points = gpd.GeoDataFrame({"v": lat}, geometry=gpd.points_from_xy(lon, lat), crs=4326)
    model = kg.fit(points, "v", kernel="Matern(100, 2e6, 1.5)")
    cap = gpd.GeoSeries([shapely.Point(0, 0).buffer(1.089e6)], crs=3031)  # out to 80° south
    assert model.predict(cap).prediction[0] == pytest.approx(-90 + 10 * 2 / 3, abs=0.05)
    halves = shapely.MultiPolygon(
        [shapely.box(179, -76, 180, -75), shapely.box(-180, -76, -179, -75)]
    )
    found = model.predict(gpd.GeoSeries([halves, shapely.box(179, -76, 181, -75)], crs=4326))
    assert found.prediction[0] == pytest.approx(found.prediction[1], abs=2e-3)
    assert found.variance[0] == pytest.approx(found.variance[1], rel=0.05)


def test_a_polygon_that_crosses_itself_counts_both_of_its_halves():
    model = kg.fit(SAMPLES, SAMPLES[:, 0], kernel=FIELD, trend="linear")
    bow = shapely.Polygon([(10, 10), (50, 50), (50, 10), (10, 50)])
    assert model.predict(gpd.GeoSeries([bow])).prediction[0] == pytest.approx(30)
    with pytest.raises(kg.KrigingError, match="has no area"):
        model.predict(gpd.GeoSeries([shapely.Polygon([(0, 0), (1, 1), (2, 2)])]))
