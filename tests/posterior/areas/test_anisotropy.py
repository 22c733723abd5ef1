"""An area's mean and variance hold under strong anisotropy, in whatever direction."""

import geopandas as gpd
import numpy as np
import oracle
import pytest
import shapely
import xarray as xr
from strategies import layout

import kriging as kg


def mesh(axes):
    return np.reshape(np.meshgrid(*axes), (len(axes), -1)).T


def block_kriging(kernel, samples, values, sides, counts):
    """Ordinary kriging of a box about (50, 50, ...), as `counts` equal cells on each axis."""
    counts = np.array(counts)
    cell = np.divide(sides, counts)
    points = 50 + (mesh([np.arange(count) for count in counts]) - (counts - 1) / 2) * cell
    lags = mesh([np.arange(1 - count, count) for count in counts])
    shares_of_pairs = np.prod((counts - np.abs(lags)) / counts**2, axis=1)
    prior = oracle.covariance(kernel, 0 * lags[:1], lags * cell)[0] @ shares_of_pairs

    right = np.r_[oracle.covariance(kernel, samples, points).mean(axis=1), 1]
    bordered = np.pad(oracle.covariance(kernel, samples), (0, 1), constant_values=1)
    bordered[-1, -1] = 0
    weights = np.linalg.solve(bordered, right)
    return values @ weights[:-1], prior - weights @ right


def assert_matches(result, mean, variance):
    assert result.variance.item() == pytest.approx(variance, rel=0.05)
    assert result.prediction.item() == pytest.approx(mean, abs=0.1 * variance**0.5)


@pytest.mark.parametrize(
    ("kernel", "sides", "counts"),
    [
        (kg.Spherical(1, 60, anisotropy=(0, 0.01)), (50, 50), (800, 30)),
        (kg.Spherical(1, 60, anisotropy=(45, 0.01)), (50, 50), (181, 199)),
        (kg.Spherical(1, 60, anisotropy=(90, 0.01)), (96, 2), (60, 100)),
        (kg.Gaussian(1, 30, anisotropy=(90, 0.02)), (50, 50), (40, 300)),
        (kg.Spherical(1, 60) + kg.Exponential(0.5, 0.5, axes=1), (50, 50), (40, 800)),
        (kg.Exponential(1, 2, axes=0) + kg.Exponential(1, 2, axes=1), (50, 50), (200, 200)),
        (kg.Spherical(1, 60, anisotropy=(0, 0, 0, 1, 0.02)), (50, 50, 50), (12, 12, 300)),
        (kg.Spherical(1, 10), (50, 50, 5), (70, 70, 8)),
        (kg.Spherical(1, 3), (50, 50, 0.3), (200, 200, 2)),
    ],
    ids=repr,
)
def test_blocks_and_polygons_match_a_fine_quadrature(kernel, sides, counts):
    dims = len(sides)
    samples = layout("uniform", 60, 0, dims)
    values = oracle.draw(kernel, samples)
    expected = block_kriging(kernel, samples, values, sides, counts)
    model = kg.fit(samples, values, kernel=kernel)
    assert_matches(model.predict([[50] * dims], block=sides), *expected)
    if dims == 2:
        half = np.divide(sides, 2)
        box = shapely.box(*(50 - half), *(50 + half))
        assert_matches(model.predict(gpd.GeoSeries([box])), *expected)


def test_the_direction_follows_a_polygon_into_another_crs():
    kernel = kg.Spherical(1, 60, anisotropy=(90, 0.01))
    samples = layout("uniform", 60, 0)
    values = oracle.draw(kernel, samples)
    corner = np.array([500_000, 6_500_000])
    model = kg.fit(samples + corner, values, kernel=kernel, crs=32631)
    road = gpd.GeoSeries([shapely.box(2, 49, 98, 51)], crs=32631).translate(*corner)
    expected = block_kriging(kernel, samples, values, (96, 2), (60, 100))
    for crs in 4326, 3035:
        assert_matches(model.predict(road.to_crs(crs)), *expected)


def test_a_raster_that_varies_along_the_long_range_is_still_averaged():
    samples = layout("uniform", 60, 0)
    axis = np.arange(0.25, 100, 0.5)
    ridge = xr.DataArray(
        np.tile(np.exp(-(((axis - 50) / 8) ** 2)), (200, 1)), {"y": axis, "x": axis}
    )
    kernel = kg.Spherical(1, 3000, anisotropy=(90, 0.001))
    values = oracle.draw(kernel, samples) + 20 * np.exp(-(((samples[:, 0] - 50) / 8) ** 2))
    model = kg.fit(samples, values, kernel=kernel, covariates={"ridge": ridge})
    fine = float(model.grid(0.25, bounds=(10, 40, 90, 60)).prediction.mean())
    polygon = model.predict(gpd.GeoSeries([shapely.box(10, 40, 90, 60)]))
    block = model.predict([[50, 50]], block=(80, 20))
    for result in polygon, block:
        assert result.prediction.item() == pytest.approx(
            fine, abs=0.2 * result.variance.item() ** 0.5
        )
