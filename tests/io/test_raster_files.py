"""Rasters as other programs write them."""

import pickle

import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.shutil
import rioxarray
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import CRS

import kriging as kg
from kriging.geography.dataset import grid_of
from kriging.io.rasters import Raster
from kriging.io.rasters.templates import read_grid

X = 4.3e6 + 1000 * np.arange(30)
Y = 3.1e6 + 1000 * np.arange(20)
POINTS = np.random.default_rng(0).uniform((X[0], Y[0]), (X[-1], Y[-1]), (25, 2)).T
KERNEL = "Exponential(1, 5000)"


def plane(x, y):
    return (x - X[0]) / 1000 + (y - Y[0]) / 100


def array():
    return xr.DataArray(plane(X, Y[:, None]), {"y": Y, "x": X}, name="c")


def fitted(raster, **options):
    table = pd.DataFrame({"x": POINTS[0], "y": POINTS[1], "v": np.sin(POINTS[0])})
    return kg.fit(table, "v", kernel=KERNEL, covariates={"c": raster}, **options)


def test_a_cf_variable_is_read_in_place(tmp_path):
    """On (x, y), with y ascending, in km, with no WKT, and with times that cannot be decoded."""
    mapping = CRS(3035).to_cf()
    del mapping["crs_wkt"]
    for key in "false_easting", "false_northing":
        mapping[key] /= 1000
    layer = ("t", "e", "n"), plane(X[:, None], Y)[None], {"grid_mapping": "laea"}
    axes = {
        "e": ("e", X / 1000, {"axis": "X", "units": "km"}),
        "n": ("n", Y / 1000, {"axis": "Y", "units": "km"}),
        "t": ("t", [0.5], {"units": "months since 1960-01-01"}),
    }
    path = tmp_path / "a!#?;[1].nc"
    xr.Dataset({"a": layer, "b": layer, "laea": ((), 0, mapping)}, axes).to_netcdf(path)
    with pytest.raises(kg.KrigingError, match=r"nc:a'"):
        Raster.of("c", path)
    assert_allclose(read_grid(path).x, X)
    with xr.open_dataset(path, decode_times=False) as file:
        for source in f"{path}:b", file.b:
            raster = Raster.of("c", source)
            assert raster.grid.crs.is_projected
            assert_allclose(raster.at(POINTS, CRS(3035), 1), plane(*POINTS), atol=1e-3)
    model = fitted(f"{path}:b", crs=3035)
    model.save(tmp_path / "model.kriging")
    for copy in kg.load(tmp_path / "model.kriging"), pickle.loads(pickle.dumps(model)):
        assert_allclose(copy.grid(2000, chunks=5).prediction, model.grid(2000).prediction)


def test_single_precision_axes_are_even():
    lon = 170 + np.arange(1200) / 1200
    axes = {"lat": np.float32([1, 2]), "lon": np.float32(lon)}
    assert_allclose(grid_of(xr.DataArray(np.zeros((2, 1200)), axes)).x, lon, rtol=0, atol=1e-6)


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4"])
@pytest.mark.parametrize("side", [2, 750])
def test_a_truncated_file_is_refused(tmp_path, form, side):
    path = tmp_path / "a.nc"
    axis = np.arange(side) + 0.0
    xr.DataArray(np.ones((side, side)), {"y": axis, "x": axis}).to_netcdf(
        path, format=form, engine="netcdf4"
    )
    assert Raster.of("c", path).whole().sum() == side**2
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(kg.KrigingError, match=r"cut short|Cannot read"):
        Raster.of("c", path)


@pytest.mark.parametrize("name", ["a.tif", "a.nc", "a.zarr"])
def test_a_file_that_is_rewritten_is_noticed(tmp_path, name):
    kg.write(array(), tmp_path / name)
    model = fitted(tmp_path / name)
    kg.write(array(), tmp_path / name)
    assert_allclose(model.grid(2000).prediction, fitted(array()).grid(2000).prediction)
    kg.write(2 * array(), tmp_path / name)
    with pytest.raises(kg.KrigingError, match="has been changed"):
        model.grid(2000)


@pytest.mark.parametrize(
    ("colours", "classes"),
    [
        ({k: (0, 2 * k, 0) for k in range(101)}, False),
        ({k: (k // 20 * 50, 90, 0) for k in range(100)}, False),
        ({1: (255, 0, 0), 2: (0, 255, 0), 30: (0, 0, 255)}, True),
    ],
)
def test_a_ramp_of_shades_means_amounts(tmp_path, colours, classes):
    transform = rasterio.Affine(1, 0, 5, 0, -1, 5)
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 2, 2, 1, None, transform, "uint8") as file:
        file.write_colormap(1, colours)
    assert Raster.of("c", tmp_path / "a.tif").categorical == classes


@given(st.sampled_from([-9999, -3.4e38, -32768, 1e30]), st.integers(0, 15), st.integers(0, 25))
def test_an_untagged_code_reads_as_a_tagged_one_in_any_window(code, row, column):
    gappy = 30 * array() - 5
    gappy[row : row + 5, column : column + 5] = np.nan
    points = np.c_[[X[column + 2], Y[row + 2]], POINTS]
    expected = Raster.of("c", gappy).at(points, None, 1)
    singly = [
        Raster.of("c", gappy.fillna(code)).at(point[:, None], None, 1) for point in points.T[:3]
    ]
    assert_allclose(np.ravel(singly), expected[:3])
    assert_array_equal(Raster.of("c", gappy.fillna(code)).at(points, None, 1), expected)


def test_a_number_among_its_like_is_no_code():
    depths = array().round() - 99
    depths[0, 1] = -98
    assert_array_equal(Raster.of("c", depths).whole(), depths)


def test_a_named_code_is_screened_at_the_cells(tmp_path):
    gappy = array()
    gappy[5:9, 5:9] = np.nan
    expected = fitted(gappy).grid(like=gappy).prediction
    kg.write(gappy.fillna(-1), tmp_path / "a.tif")
    model = fitted(tmp_path / "a.tif", missing=-1)
    model.save(tmp_path / "model.kriging")
    assert_allclose(model.grid(like=gappy).prediction, expected)
    assert_allclose(kg.load(tmp_path / "model.kriging").grid(like=gappy).prediction, expected)
    assert_allclose(model.grid(like=gappy, covariates={"c": gappy.fillna(-1)}).prediction, expected)


def ones_in(path, driver, width=9):
    profile = {"count": 1, "transform": rasterio.Affine(1, 0, 5, 0, -1, 5), "dtype": "float32"}
    with rasterio.open(path.with_name("plain.tif"), "w", "GTiff", width, 9, **profile) as file:
        file.write(np.ones((1, 9, width), "float32"))
    rasterio.shutil.copy(path.with_name("plain.tif"), path, driver=driver)
    return path


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-4])


@pytest.mark.parametrize("width", [9, 300])
@pytest.mark.parametrize(
    ("driver", "name", "cells"),
    [
        ("EHdr", "a.bil", "a.bil"),
        ("ENVI", "a.dat", "a.dat"),
        ("ERS", "a.ers", "a"),
        ("PCRaster", "a.map", "a.map"),
        ("RRASTER", "a.grd", "a.gri"),
        ("PAux", "a.raw", "a.raw"),
        ("GTX", "a.gtx", "a.gtx"),
        ("SAGA", "a.sdat", "a.sdat"),
        ("BT", "a.bt", "a.bt"),
    ],
)
def test_a_truncated_file_of_bare_cells_is_refused(tmp_path, driver, name, cells, width):
    path = ones_in(tmp_path / name, driver, width)
    assert Raster.of("c", path).whole().sum() == 9 * width
    cut_short(tmp_path / cells)
    with pytest.raises(kg.KrigingError, match="cut short"):
        Raster.of("c", path)


def test_a_truncated_file_is_refused_behind_an_array_or_a_virtual_raster(tmp_path):
    path = ones_in(tmp_path / "a.map", "PCRaster")
    rasterio.shutil.copy(path, tmp_path / "a.vrt", driver="VRT")
    assert Raster.of("c", tmp_path / "a.vrt").whole().sum() == 81
    cut_short(path)
    with rioxarray.open_rasterio(path) as lazy:
        for source in lazy, tmp_path / "a.vrt":
            with pytest.raises(kg.KrigingError, match="cut short"):
                Raster.of("c", source)


@pytest.mark.parametrize("name", ["a.tif", "a.nc"])
def test_only_an_array_that_is_not_loaded_depends_on_its_file(tmp_path, name):
    kg.write(array(), tmp_path / name)
    opener = rioxarray.open_rasterio if name == "a.tif" else xr.open_dataarray
    options = {} if name == "a.tif" else {"decode_coords": "all"}
    with opener(tmp_path / name, **options) as opened:
        lazy = Raster.of("c", opened)
        loaded = Raster.of("c", opened.copy().compute())
    kg.write(2 * array(), tmp_path / name)
    assert loaded.whole().sum() == pytest.approx(array().sum())
    with pytest.raises(kg.KrigingError, match="has been changed"):
        lazy.whole()
