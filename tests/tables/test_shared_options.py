"""What is settled on a whole table holds for each of its parts."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import kriging as kg
from kriging.tables.locations import Layout
from kriging.tables.read_options import ReadOptions
from kriging.tables.shared_options import settled_options

A, B, V = np.random.default_rng(0).random((3, 8))
DAYS = np.repeat([1, 2], 4)


def fit_day(table, day, time=None, **options):
    read_options = ReadOptions.among(options)
    table, layout, crs = settled_options(table, ["v"], Layout(time=time), None, read_options)
    options |= {"x": layout.x, "y": layout.y, "time": time, "crs": crs}
    return kg.fit(table[table.day == day], "v", kernel="Exponential(1, 50)", **options)


@pytest.mark.parametrize(("plain", "scale"), [("7,5", 1), ("1,207.5", 1000)])
def test_the_whole_column_shows_the_decimal_mark(plain, scale):
    entries = ["1,234", "2,500", "<3,000", "4,125", *[plain] * 4]
    table = pd.DataFrame({"x": A, "y": B, "day": DAYS, "v": entries})
    model = fit_day(table, 1, censored="half")
    assert_allclose(model.samples.v, scale * np.array([1.234, 2.5, 1.5, 4.125]))
    assert table.v.tolist() == entries


def test_the_whole_column_shows_whether_the_day_is_first():
    times = ["01/02/2020", "02/02/2020"] * 2 + ["13/02/2020"] * 4
    table = pd.DataFrame({"x": A, "y": B, "day": DAYS, "v": V, "when": times})
    maps = fit_day(table, 1, time="when").grid(0.1)
    assert maps.indexes["time"].strftime("%F").tolist() == ["2020-02-01", "2020-02-02"]


def test_no_part_of_a_planar_table_is_taken_as_degrees():
    table = pd.DataFrame({"lon": 300 * DAYS + A, "lat": 80 * DAYS + B, "day": DAYS, "v": V})
    for day in 1, 2:
        model = fit_day(table, day)
        assert model.crs is None
        assert model.notes == (
            "'lon' and 'lat' are out of range for degrees, and were taken as planar.",
        )


def test_angles_in_one_part_make_all_parts_degrees():
    x = ["7°30'E", "7°31'E", "7°32'E", "7°33'E", "7.1", "7.2", "7.3", "7.4"]
    table = pd.DataFrame({"x": x, "y": 46 + B, "day": DAYS, "v": V})
    assert fit_day(table, 2).crs.to_epsg() == 4326


@pytest.mark.parametrize("fault", [152.5, 521.5, -9999, "lost"])
def test_a_bad_coordinate_spoils_only_its_own_part(fault):
    table = pd.DataFrame({"lon": 5 + A, "lat": [fault, *52 + B[1:]], "day": DAYS, "v": V})
    assert fit_day(table, 2).crs.to_epsg() == 4326
    with pytest.raises(kg.KrigingError):
        fit_day(table, 1)


def test_a_small_part_of_a_local_grid_does_not_look_like_degrees():
    points = gpd.points_from_xy(A + 40 * (DAYS - 1), B + 40 * (DAYS - 1))
    assert fit_day(gpd.GeoDataFrame({"day": DAYS, "v": V}, geometry=points), 2).crs is None
