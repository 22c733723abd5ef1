"""Which cells a map covers, across 180°, round the poles, off the Earth and in depth."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import Transformer
from scipy.spatial import KDTree

import kriging as kg
from kriging.geography.mask import points_within
from kriging.solvers import limits

UNIT = np.random.default_rng(0).random((2, 80))
VALUES = np.sin(5 * UNIT[0]) + UNIT[1]


def on_globe(lon, lat):
    table = pd.DataFrame({"lon": (lon + 180) % 360 - 180, "lat": lat, "v": VALUES})
    return kg.fit(table, "v", kernel="Exponential(1, 5e5)")


FIJI = on_globe(178 + 4 * UNIT[0], -19 + 3 * UNIT[1])
POLAR = on_globe(360 * UNIT[0], -85 + 15 * UNIT[1])
WORLD = on_globe(360 * UNIT[0], -80 + 160 * UNIT[1])


def disc(lon, lat, radius, crs):
    return gpd.GeoSeries([shapely.Point(lon, lat)], crs=4326).to_crs(crs).buffer(radius)


def centres(surface, crs):
    to_crs = Transformer.from_crs(surface.spatial_ref.crs_wkt, crs, always_xy=True)
    return to_crs.transform(*np.meshgrid(surface.x, surface.y))


@pytest.mark.parametrize(
    ("model", "mask", "options"),
    [
        (FIJI, disc(179.8, -17.5, 8e4, 3460), {"resolution": 0.05}),
        (FIJI, disc(179.8, -17.5, 8e4, 3460), {"resolution": 3e4, "to_crs": 3857}),
        (
            FIJI,
            disc(-179.2, -17.5, 5e4, 32701),
            {"resolution": 5e3, "to_crs": 3857, "bounds": (1.98e7, -2.2e6, 2.03e7, -1.8e6)},
        ),
        (POLAR, disc(0, -90, 1.5e6, 3031), {"resolution": 1}),
        (POLAR, disc(40, -86, 1e6, 3031), {"resolution": 1}),
        (WORLD, disc(10, 52, 1e6, 3035), {"resolution": 2, "bounds": (-180, -90, 180, 90)}),
        (WORLD, disc(-170, -52, 1.5e6, 3832), {"resolution": 2e5, "to_crs": 3035}),
    ],
)
def test_a_projected_mask_keeps_the_cells_within_it(model, mask, options):
    surface = model.grid(mask=mask, **options)
    expected = shapely.contains_xy(mask[0], *centres(surface, mask.crs))
    assert expected.sum() > 15
    assert_array_equal(surface.prediction.notnull(), expected)


@given(st.floats(-180, 180), st.floats(-89, 89), st.floats(3e5, 4e6))
def test_a_disc_anywhere_keeps_its_cells(lon, lat, radius):
    mask = gpd.GeoSeries(
        [shapely.Point(0, 0).buffer(radius)],
        crs=f"+proj=aeqd +lon_0={lon:f} +lat_0={lat:f} +datum=WGS84",
    )
    surface = WORLD.grid(4, bounds=(-180, -88, 180, 88), mask=mask)
    distances = np.hypot(*centres(surface, mask.crs))
    kept = surface.prediction.notnull().to_numpy()
    assert kept[distances < 0.995 * radius].all()
    assert not kept[distances > 1.001 * radius].any()


@pytest.mark.parametrize(
    ("model", "area"),
    [
        (FIJI, disc(179.8, -17.5, 8e4, 3460)),
        (POLAR, disc(0, -90, 1.5e6, 3031)),
        (
            FIJI,
            gpd.GeoSeries(
                [shapely.box(179.9, -17.55, 180, -17.5) | shapely.box(-180, -17.55, -179.9, -17.5)],
                crs=4326,
            ),
        ),
    ],
)
def test_suggested_sites_lie_within_the_polygons(model, area):
    sites = model.suggest(area, n=6).to_crs(area.crs)
    x = (sites.geometry.x + 180) % 360 - 180 if area.crs.is_geographic else sites.geometry.x
    assert shapely.contains_xy(area[0], x, sites.geometry.y).all()


def test_the_hull_of_samples_round_a_pole_holds_the_pole():
    surface = POLAR.grid(1, bounds=(-180, -90, 180, -60), mask="hull")
    assert surface.prediction.sel(y=slice(-80, -90)).notnull().all()
    assert surface.prediction.sel(y=slice(-60, -70)).isnull().all()


def test_the_hull_of_samples_across_180_is_not_the_rest_of_the_world():
    surface = FIJI.grid(5e4, to_crs=3857, mask="hull")
    lon = centres(surface, 4326)[0][surface.prediction.notnull()]
    assert len(lon) > 20
    assert (np.abs(lon) > 178).all()


@pytest.mark.parametrize("in_samples_crs", [False, True])
def test_cells_off_a_world_map_are_empty(in_samples_crs):
    crs = "+proj=sinu +R=6371000"
    model = WORLD
    if in_samples_crs:
        model = kg.fit(WORLD.samples.to_crs(crs), "v", kernel="Exponential(1, 5e5)")
    options = {"bounds": (-2.1e7, -1.2e7, 2.1e7, 1.2e7), "to_crs": crs}
    surface = model.grid(1e6, **options)
    x, y = np.meshgrid(surface.x / 6371000, surface.y / 6371000)
    expected = (np.abs(y) < np.pi / 2) & (np.abs(x) < np.pi * np.cos(y))
    assert_array_equal(surface.prediction.notnull(), expected)
    assert_array_equal(model.grid(1e6, chunks=9, **options).prediction.notnull(), expected)
    assert_array_equal(model.simulate(1e6, **options)[0].notnull(), expected)


def test_a_cylindrical_map_goes_on_past_180():
    surface = FIJI.grid(2e4, to_crs=3857, bounds=(1.98e7, -2.2e6, 2.03e7, -1.8e6))
    assert surface.prediction.notnull().all()


@pytest.mark.parametrize("crs", [28992, 4326])
def test_the_grid_widens_to_its_mask(zinc, meuse, crs):
    field = gpd.GeoSeries([shapely.box(177_010, 329_010, 182_990, 334_990)], crs=28992)
    mask = field.segmentize(100).to_crs(crs)
    assert (
        zinc.grid(100, mask=mask).prediction.count() == 60 * 60 == zinc.count_cells(100, mask=mask)
    )
    assert zinc.simulate(200, mask=mask).count() == 30 * 30
    assert not zinc.notes


def test_a_mask_far_wider_than_the_samples_is_a_backdrop(zinc):
    surface = zinc.grid(100, mask=shapely.box(0, 3e5, 3e5, 6e5))
    assert surface.prediction.equals(zinc.grid(100).prediction)
    assert "Give bounds" in surface.attrs["notes"]


def test_the_grid_takes_in_the_pole_that_a_mask_holds():
    surface = POLAR.grid(1, mask=disc(0, -90, 1.5e6, 3031))
    assert (surface.y.min(), surface.sizes["x"]) == (-89.5, 360)


@pytest.mark.parametrize("neighbors", ["all", "auto"])
def test_max_distance_counts_the_depth(monkeypatch, neighbors):
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 10)
    depths = np.where(np.arange(80) == 0, 900, 100 * UNIT[0])
    table = pd.DataFrame({"x": 1000 * UNIT[0], "y": 1000 * UNIT[1], "z": -depths, "v": VALUES})
    model = kg.fit(table, "v", z="z", kernel="Exponential(1, 200)", neighbors=neighbors)
    whole = model.grid((100, 100, 100)).prediction
    options = {"max_distance": 150}
    cells = np.stack(np.meshgrid(whole.z, whole.y, whole.x, indexing="ij")[::-1], axis=-1)
    expected = whole.where(KDTree(table[["x", "y", "z"]]).query(cells)[0] <= 150)
    volume = model.grid((100, 100, 100), **options)
    assert_allclose(volume.prediction, expected, atol=1e-9)
    assert_allclose(
        model.grid((100, 100, 100), chunks=4, **options).prediction, expected, atol=1e-9
    )
    assert_array_equal(model.simulate((100, 100, 100), **options)[0].isnull(), expected.isnull())
    assert_array_equal(model.simulate(volume)[0].isnull(), expected.isnull())


CYLINDRICAL = [3857, 3395, 4087, 6933]


def box_past_the_edge(crs):
    """The box from 175° to 185° east and from 20° to 15° south, in one piece."""
    west, south = Transformer.from_crs(4326, crs, always_xy=True).transform(175, -20)
    _, north = Transformer.from_crs(4326, crs, always_xy=True).transform(175, -15)
    return gpd.GeoSeries([shapely.box(west, south, west * 185 / 175, north)], crs=crs)


def within_that_box(lon, lat):
    return (np.abs(lon % 360 - 180) < 5) & (np.abs(lat + 17.5) < 2.5)


@pytest.mark.parametrize("crs", CYLINDRICAL)
@pytest.mark.parametrize(
    "options",
    [
        {"resolution": 0.5, "bounds": (170, -25, 190, -10)},
        {"resolution": 0.5, "bounds": (-179, -25, -170, -10)},
        {"resolution": 1, "bounds": (-180, -30, 180, 0)},
        {"resolution": 5e4, "to_crs": 3460, "bounds": (1.2e6, 3.3e6, 3e6, 4.5e6)},
        {"resolution": 5e4, "to_crs": 3460, "bounds": (2.3e6, 3.3e6, 3e6, 4.5e6)},
        {"resolution": 1e5, "to_crs": 3857, "bounds": (-2e7, -3e6, 2e7, -1e6)},
        {"resolution": 1e5, "to_crs": 3857, "bounds": (1.9e7, -3e6, 2.1e7, -1e6)},
        {"resolution": 5e4, "to_crs": 3857, "bounds": (-2e7, -3e6, -1.9e7, -1e6)},
    ],
)
def test_a_mask_may_run_past_the_edge_of_its_projection(crs, options):
    surface = FIJI.grid(mask=box_past_the_edge(crs), **options)
    expected = within_that_box(*centres(surface, 4326))
    assert expected.sum() > 15
    assert_array_equal(surface.prediction.notnull(), expected)


@pytest.mark.parametrize("to_crs", [4326, 4087])
@pytest.mark.parametrize("mask_crs", [3857, 4087])
@pytest.mark.parametrize("west", [176, -179])
def test_the_grid_widens_to_a_mask_past_the_edge(west, mask_crs, to_crs):
    model = on_globe(west + 3 * UNIT[0], -19 + 3 * UNIT[1])
    degree = 1 if to_crs == 4326 else np.radians(6378137)
    surface = model.grid(degree / 2, to_crs=to_crs, mask=box_past_the_edge(mask_crs))
    assert surface.prediction.count() == 20 * 10


@pytest.mark.parametrize("crs", CYLINDRICAL)
def test_candidates_and_means_take_in_the_part_past_the_edge(crs):
    area = box_past_the_edge(crs)
    lon, lat = points_within(area, FIJI.crs)
    assert within_that_box(lon, lat).all()
    assert_allclose(np.mean(lon < 0), 0.5, atol=0.02)
    fine = FIJI.grid(0.05, bounds=(175, -20, 185, -15)).prediction
    expected = fine.weighted(np.cos(np.radians(fine.y))).mean()
    assert abs(fine.sel(x=slice(175, 180)).mean() - expected) > 0.1  # a lost half would show
    assert_allclose(FIJI.predict(area).prediction, expected, atol=2e-3)
