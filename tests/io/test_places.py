"""Every written file has its cells and shapes where they were."""

import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import rioxarray  # noqa: F401
import shapely
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import CRS, Transformer

import kriging as kg
from kriging import plots
from kriging.geography.dataset import to_dataset, to_realizations
from kriging.geography.grid import Grid

ROTATED = "+proj=ob_tran +o_proj=longlat +o_lon_p=0 +o_lat_p=39.25 +lon_0=18 +datum=WGS84"


def small_map(crs, lon=15, lat=50, step=0.5):
    x, y = Transformer.from_crs(4326, crs, always_xy=True).transform(lon, lat)
    grid = Grid(x + step * np.arange(4), y - step * np.arange(3), (step, -step), CRS(crs))
    return to_dataset(grid, {"p": (np.arange(12.0).reshape(3, 4), "p")}, {})


@pytest.mark.parametrize("suffix", [".tif", ".nc", ".zarr", ".asc"])
@pytest.mark.parametrize(
    "crs", [5513, 4807, ROTATED, "+proj=utm +zone=33 +ellps=intl +towgs84=9,9,300 +x_0=0 +units=km"]
)
def test_gdal_finds_the_first_cell_in_its_place(tmp_path, crs, suffix):
    surface = small_map(crs).transpose("x", "y")
    path = tmp_path / f"a{suffix}"
    if (crs, suffix) == (ROTATED, ".asc"):
        with pytest.raises(kg.KrigingError, match="cannot hold the CRS"):
            kg.write(surface, path)
        return
    kg.write(surface, path)
    with rasterio.open(f'ZARR:"{path}":/p' if suffix == ".zarr" else path) as raster:
        to_degrees = Transformer.from_crs(raster.crs.to_wkt(), 4326, always_xy=True)
        assert_allclose(to_degrees.transform(*raster.xy(0, 0)), (15, 50), atol=1e-6)
        assert_array_equal(raster.read(1), surface.p.T)


def test_a_reprojected_grid_with_a_slash_goes_through_zarr_to_netcdf(tmp_path):
    surface = small_map(32633, step=100).rio.reproject(3035).rename(p="sand/gravel")
    kg.write(surface, tmp_path / "a.zarr")
    kg.write(xr.open_zarr(tmp_path / "a.zarr"), tmp_path / "a.nc")
    with rasterio.open(tmp_path / "a.nc") as raster:
        assert raster.crs.to_epsg() == 3035
        assert raster.tags(1)["NETCDF_VARNAME"] == "sand_gravel"
        assert_array_equal(raster.read(1), surface["sand/gravel"])


def test_many_bands_get_small_tiles(tmp_path):
    grid = Grid(np.arange(260.0), np.arange(4.0), (1.0, 1.0), None)
    draws = np.random.default_rng(0).random((300, 4, 260))
    kg.write(to_realizations(grid, {}, draws, "v", {}), tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as raster:
        assert raster.block_shapes[0] == (16, 16)
        assert raster.descriptions[-1] == "realization_299"
        assert_array_equal(raster.read(), draws[:, ::-1])


@pytest.mark.parametrize(
    ("crs", "shape"),
    [
        (3460, shapely.box(2.0e6, 3.9e6, 2.3e6, 4.0e6, ccw=False)),
        (3031, shapely.box(-5e5, -4e5, 6e5, 7e5)),
        (3413, shapely.box(-9e5, -9e5, 9e5, 9e5) - shapely.box(-2e5, -2e5, 3e5, 2e5)),
        (3413, shapely.box(-9e5, 0, 0, 9e5)),
        (3857, shapely.box(-1.95e7, -1e6, 1.95e7, 1e6)),
    ],
)
def test_geojson_covers_the_same_ground(tmp_path, crs, shape):
    kg.write(gpd.GeoDataFrame(geometry=[shape], crs=crs), tmp_path / "a.geojson")
    document = json.loads((tmp_path / "a.geojson").read_text())
    found = shapely.geometry.shape(document["features"][0]["geometry"])
    assert "crs" not in document
    assert found.is_valid
    assert np.abs(found.bounds).max() <= 180
    assert all(part.exterior.is_ccw for part in shapely.get_parts(found))
    corners = np.reshape(shape.buffer(2e5).bounds, (2, 2))
    x, y = np.random.default_rng(0).uniform(*corners, (500, 2)).T
    degrees = Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)
    assert_array_equal(shapely.contains_xy(found, *degrees), shapely.contains_xy(shape, x, y))


def test_planar_coordinates_are_no_geojson(meuse, tmp_path):
    with pytest.raises(kg.KrigingError, match="no CRS"):
        kg.write(meuse.set_crs(None, allow_override=True), tmp_path / "a.geojson")


@pytest.mark.parametrize("dtype", ["Int64", object, "int64[pyarrow]"])
def test_heights_and_whole_numbers_are_kept(tmp_path, dtype):
    big = 2**60 + 1
    points = gpd.points_from_xy([1, 2], [3, 4], [5, 6], crs=4326)
    table = gpd.GeoDataFrame({"code": pd.Series([big, None], dtype=dtype)}, geometry=points)
    (folder := tmp_path / "a!b;c#d?e%20::[1]").mkdir()
    for suffix in "csv", "geojson", "gpkg":
        kg.write(table, folder / f"a!.{suffix}")
    assert (folder / "a!.csv").read_text().split()[:2] == ["x,y,z,code", f"1.0,3.0,5.0,{big}"]
    assert json.loads((folder / "a!.geojson").read_text())["features"][0]["properties"] == {
        "code": big
    }
    plain = (folder / "a!.gpkg").rename(tmp_path / "plain.gpkg")
    assert gpd.read_file(plain, max_features=1).code.tolist() == [big]


@pytest.mark.parametrize(("crs", "lon", "lat"), [(2053, 29, -26), (5513, 15, 50), (31467, 9, 50)])
def test_pictures_have_north_up_and_east_to_the_right(crs, lon, lat):
    dots = gpd.points_from_xy([lon, lon + 0.1, lon], [lat, lat, lat + 0.1], crs=4326)
    surface = small_map(crs, lon, lat, 5000)
    ax = plots.map_figure(surface, gpd.GeoDataFrame(geometry=dots)).axes[0]
    places = ax.collections[0].get_offsets()
    origin, east, north = ax.transData.transform(places)
    assert (east - origin)[0] > 3 * abs((east - origin)[1])
    assert (north - origin)[1] > 3 * abs((north - origin)[0])
    left, _, _, top = ax.images[0].get_extent()
    assert_allclose(np.abs(places[0] - (left, top)), 2500)


def test_a_series_in_zarr_can_be_written_again(meuse, zinc, tmp_path):
    maps = kg.krige(meuse, ["zinc", "lead"], kernel=zinc.kernel, resolution=500)
    kg.write(maps, tmp_path / "a.zarr")
    for name in "b.nc", "b.zarr":
        kg.write(xr.open_zarr(tmp_path / "a.zarr"), tmp_path / name)
        with xr.open_dataset(tmp_path / name) as found:
            assert_array_equal(found.prediction, maps.prediction)
            assert found.model.values.tolist() == maps.model.values.tolist()
