import numpy as np
import oracle
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_allclose
from pyproj import Transformer
from strategies import layout

import kriging as kg

KERNEL = kg.Exponential(1, 400_000) + kg.Nugget(0.1)
UNIT = layout("uniform", 100, 0) / 100
VALUES = np.random.default_rng(0).standard_normal(80)


@pytest.mark.parametrize(
    ("corner", "size"),
    [((5, 45), (9, 7)), ((175, -20), (10, 10)), ((-180, 80), (360, 10)), ((20, -90), (360, 180))],
    ids=["region", "antimeridian", "pole", "globe"],
)
def test_distances_are_chords_in_metres(corner, size):
    points = corner + UNIT * size
    centred = oracle.earth_centred(points)
    model = kg.fit(points[:80], VALUES, kernel=KERNEL, crs=4326)
    expected = oracle.krige(KERNEL, centred[:80], VALUES, centred[75:])
    assert_allclose(model.predict(points[75:]), expected, atol=1e-10)
    assert_allclose(model.predict(points[75:] - [360, 0]), expected, atol=1e-10)


def test_a_small_region_agrees_with_its_projection():
    metres = (UNIT - 0.5) * 2000
    projection = "+proj=aeqd +lon_0=25 +lat_0=60 +datum=WGS84"
    degrees = np.transpose(
        Transformer.from_crs(projection, 4326, always_xy=True).transform(*metres.T)
    )
    options = {"kernel": kg.Spherical(1, 900, anisotropy=(35, 0.4)), "trend": "quadratic"}
    planar = kg.fit(metres[:80], VALUES, **options).predict(metres[80:])
    curved = kg.fit(degrees[:80], VALUES, crs=4326, **options).predict(degrees[80:])
    assert_allclose(curved, planar, atol=1e-3)


@pytest.mark.parametrize("trend", ["linear", "quadratic"])
def test_a_global_trend_uses_the_cartesian_axes(trend):
    points = (UNIT - 0.5) * [360, 180]
    plane = oracle.earth_centred(points) @ [1e-6, -2e-6, 3e-6]
    model = kg.fit(points[:80], plane[:80], kernel=KERNEL, crs=4326, trend=trend)
    assert_allclose(model.predict(points[80:]).prediction, plane[80:], atol=1e-9)


def test_columns_named_for_degrees_are_wgs84_unless_told_otherwise():
    table = pd.DataFrame({"Lon": UNIT[:80, 0], "LAT": UNIT[:80, 1], "v": VALUES})
    assert kg.fit(table, "v", kernel=KERNEL).crs == 4326
    assert kg.fit(table, "v", kernel=KERNEL, crs="planar").crs is None
    assert kg.fit(table * 500, "v", kernel=KERNEL).crs is None


def test_a_grid_across_the_antimeridian_goes_the_short_way():
    points = np.array([175, -20]) + UNIT[:80] * 10
    points[points[:, 0] > 180, 0] -= 360
    model = kg.fit(points, VALUES, kernel=KERNEL, crs=4326)
    assert_allclose(model.grid(1).x, np.arange(175.5, 185))
    masked = model.grid(1, mask=shapely.box(-180, -30, -178, 0)).prediction
    assert_allclose(masked.dropna("x").x, [180.5, 181.5])
