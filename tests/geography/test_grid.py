import geopandas as gpd
import numpy as np
import pytest
import rioxarray  # noqa: F401  (registers .rio)
import shapely
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import kriging as kg
from kriging.geography.grid import grid_over
from kriging.geography.mask import Outline
from kriging.posterior import predictor


def centres(surface):
    x, y = np.meshgrid(surface.x, surface.y)
    return gpd.GeoSeries.from_xy(x.ravel(), y.ravel(), crs=surface.rio.crs)


def assert_cells_are_predictions(model, surface):
    expected = model.predict(centres(surface))
    assert_allclose(surface.prediction.values.ravel(), expected.prediction, atol=1e-4)
    assert_allclose(surface.variance.values.ravel(), expected.variance, atol=1e-2)


def test_covers_the_samples_in_whole_cells_with_north_up(zinc):
    surface = zinc.grid(40)
    assert surface.prediction.dims == ("y", "x")
    assert surface.rio.bounds() == (178_600, 329_680, 181_400, 333_640)
    assert surface.rio.resolution() == (40, -40)
    assert_cells_are_predictions(zinc, surface)


def test_the_default_cell_is_round_and_gives_some_500(zinc):
    assert zinc.grid().rio.resolution() == (10, -10)


def test_the_crs_survives_arithmetic(zinc):
    surface = zinc.grid(200)
    for derived in surface, np.sqrt(surface.variance), surface.prediction * 2 + surface.variance:
        assert derived.rio.crs.to_epsg() == 28992


def test_bounds_are_outer_edges_whatever_the_rounding():
    model = kg.fit([[0, 0], [1, 1]], [0, 1], kernel=kg.Exponential(1, 1))
    surface = model.grid((0.1, 0.2), bounds=(0.1, 0.2, 0.4, 0.8))
    assert_allclose(surface.x, [0.15, 0.25, 0.35])
    assert_allclose(surface.y, [0.7, 0.5, 0.3])


@pytest.mark.parametrize("trend", [400, "quadratic", lambda points: points[:, 0] / 400])
@pytest.mark.parametrize(
    ("source", "target"), [(28992, None), (28992, 4326), (4326, None), (4326, 3857)]
)
def test_any_crs_and_trend_in_many_windows(meuse, zinc, trend, source, target, monkeypatch):
    monkeypatch.setattr(predictor, "WINDOW", 150)
    model = kg.fit(meuse.to_crs(source), "zinc", kernel=zinc.kernel, trend=trend)
    surface = model.grid(0.001 if (target or source) == 4326 else 120, to_crs=target)
    assert surface.rio.crs.to_epsg() == (target or source)
    assert_cells_are_predictions(model, surface)


def test_like_takes_the_cells_of_a_dataset_or_a_file(zinc, tmp_path):
    template = zinc.grid(150, to_crs=32631)
    kg.write(template, tmp_path / "template.tif")
    assert zinc.grid(like=tmp_path / "template.tif").equals(template)
    flipped = template.prediction[::-2, 3:4]
    assert_allclose(zinc.grid(like=flipped).prediction, flipped)


@pytest.mark.parametrize("crs", [28992, 4326])
def test_a_mask_blanks_the_cells_whose_centres_are_outside(zinc, data, crs):
    outline = gpd.read_file(data / "meuse_outline.gpkg")
    masked = zinc.grid(40, mask=outline.to_crs(crs))
    whole = zinc.grid(like=masked)
    inside = centres(whole).within(outline.geometry[0]).to_numpy().reshape(whole.variance.shape)
    assert_array_equal(masked.variance.notnull(), inside)
    assert_allclose(masked.prediction.values[inside], whole.prediction.values[inside], atol=1e-4)


def test_a_mask_keeps_its_holes(zinc):
    ring = shapely.Point(180_000, 331_000).buffer(800) - shapely.Point(180_000, 331_000).buffer(300)
    row = zinc.grid(40, mask=ring).prediction.sel(y=331_020)
    assert row.sel(x=[180_020, 180_500, 181_020]).notnull().values.tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resolution": 0}, "greater than 0"),
        ({"resolution": "fine"}, "finite number"),
        ({"resolution": 40, "to_crs": 4326}, "wider than the samples.*degree.*to_crs"),
        ({"resolution": 0.001}, r"needs [\d,.]+ GB"),
        ({"resolution": 1e-9}, "cells on a side"),
        ({"bounds": (3, 2, 1, 4)}, "west < east"),
        ({"bounds": (1, 2, 3)}, "bounds must be"),
        ({"bounds": (5.7, 50.9, 5.8, 51)}, "look like degrees"),
        ({"bounds": (178e3, 329e3, 182e3, 334e3), "to_crs": 3857}, "samples' own CRS"),
        ({"to_crs": 4978}, "Earth-centred"),
        ({"like": "a.tif", "resolution": 4}, "Leave those out"),
        ({"mask": shapely.Point(180_000, 331_000)}, "no polygon"),
        ({"mask": shapely.box(5, 50, 6, 51)}, "does not overlap"),
        ({"mask": np.ones((3, 3), bool)}, "must be polygons"),
    ],
)
def test_grid_names_the_cause(zinc, options, message):
    with pytest.raises(kg.KrigingError, match=message):
        zinc.grid(**options)


def test_like_reads_a_store_of_several_variables(zinc, tmp_path):
    kg.write(template := zinc.grid(100), tmp_path / "map.zarr")
    assert zinc.grid(like=tmp_path / "map.zarr").equals(template)


def test_a_mask_may_be_far_larger_than_the_projection(zinc):
    west = gpd.GeoSeries([shapely.box(-180, -90, 5.74, 90)], crs=4326)
    surface = zinc.grid(100, mask=west)
    assert_array_equal(
        surface.variance.notnull().values.ravel(), centres(surface).to_crs(4326).x < 5.74
    )


@given(st.integers(0, 999))
def test_a_mask_holds_the_cells_that_shapely_finds_in_its_polygons(seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(
        shapely.points(rng.random((6, 2)) * 1.4 - 0.2), rng.random(6) * 0.4, quad_segs=2
    )
    shapes = [discs[0] - discs[1].buffer(-0.1), discs[2].reverse(), discs[3] ^ discs[4], discs[5]]
    grid = grid_over(np.empty((2, 0)), None, (0.031, 0.017), (0, 0, 1, 1))
    expected = shapely.contains_xy(shapely.union_all(shapes), *grid.coordinates())
    found = Outline.of([*shapes, shapely.box(0, 0, 1e-3, 1e-3)]).mask_on(grid).inside(grid[3:, 2:])
    assert np.array_equal(found, expected.reshape(grid.shape)[3:, 2:])
