import geopandas as gpd
import numpy as np
import oracle
import pandas as pd
import pytest
import rasterio
import shapely
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from strategies import layout

import kriging as kg
from kriging.cli import main

KERNEL = kg.Exponential(1, 60, anisotropy=(30, 0, 0, 0.7, 0.05)) + kg.Nugget(0.02)
POINTS = np.c_[np.repeat(layout("uniform", 25, 0), 12, axis=0), np.tile(-np.arange(12.0), 25)]
HOLES = pd.DataFrame(POINTS, columns=["x", "y", "depth"]).assign(v=oracle.draw(KERNEL, POINTS))


def cells_of(volume):
    return np.reshape(np.meshgrid(volume.z, volume.y, volume.x, indexing="ij"), (3, -1))[::-1].T


@pytest.mark.parametrize("chunks", [None, 4])
@pytest.mark.parametrize("block", [None, (10, 10, 3)])
def test_a_volume_is_its_cells(chunks, block):
    model = kg.fit(HOLES, "v", z="depth", kernel=KERNEL, trend="linear")
    volume = model.grid((10, 20, 3), chunks=chunks, block=block)
    assert volume.prediction.dims == ("z", "y", "x")
    assert_array_equal(volume.z, [-10.5, -7.5, -4.5, -1.5])
    expected = oracle.krige(KERNEL, POINTS, HOLES.v.to_numpy(), cells_of(volume), "linear")
    if block:
        expected = model.predict(cells_of(volume), block=block)
    assert_allclose(volume.to_dataarray().values.reshape(2, -1).T, expected, atol=1e-7)


def test_chosen_levels_with_a_mask_in_another_crs():
    model = kg.fit(HOLES, "v", z="depth", kernel=KERNEL, crs=32631)
    plain = model.grid(10, z=[-2, -0.5], mask=shapely.box(0, 0, 50, 100))
    assert_array_equal(plain.prediction.notnull().all(["z", "y"]), plain.x < 50)
    shifted = "+proj=tmerc +lon_0=3 +k=0.9996 +x_0=501000 +datum=WGS84"
    moved = model.grid(10, z=[-2, -0.5], to_crs=shifted, mask=shapely.box(1000, 0, 1050, 100))
    assert_allclose(moved.prediction, plain.prediction, atol=1e-6)
    assert model.grid(like=plain).z.equals(plain.z)


def test_boreholes_go_from_a_table_to_netcdf_with_their_anisotropy(tmp_path):
    HOLES.to_csv(tmp_path / "holes.csv", index=False)
    job = f"grid {tmp_path}/holes.csv --value v --z depth --crs EPSG:32631 --resolution 10x10x2"
    assert main([*job.split(), "-o", f"{tmp_path}/v.nc"]) == 0
    model = kg.fit(tmp_path / "holes.csv", "v", z="depth", crs=32631)
    assert max(model.kernel.terms, key=lambda term: term.sill).anisotropy[-1] < 0.15
    with xr.open_dataset(tmp_path / "v.nc") as stored:
        assert_array_equal(stored.variance, model.grid((10, 10, 2)).variance)
    assert (
        main([*job.removesuffix("x2").split(), "--levels", "-2", "-1", "-o", f"{tmp_path}/v.tif"])
        == 0
    )
    with rasterio.open(tmp_path / "v.tif") as raster:
        assert raster.descriptions[1:3] == ("prediction z_-1.0", "variance z_-2.0")
        assert_array_equal(raster.read(2), model.grid(10, z=-1).prediction[0])


@pytest.mark.parametrize("chunks", [None, 20])
def test_gdal_reads_a_netcdf_map_in_its_place(zinc, tmp_path, chunks):
    kg.write(zinc.grid(100, chunks=chunks), tmp_path / "a.nc")
    surface = zinc.grid(100)
    with rasterio.open(f"netcdf:{tmp_path}/a.nc:prediction") as raster:
        assert raster.crs.to_epsg() == 28992
        cell = surface.prediction[3, 7]
        assert next(raster.sample([(float(cell.x) + 45, float(cell.y) + 45)])) == pytest.approx(
            float(cell)
        )


def test_what_is_no_volume_is_refused(zinc):
    with pytest.raises(kg.KrigingError, match="z needs samples"):
        zinc.grid(100, z=[1])
    model = kg.fit(HOLES, "v", z="depth", kernel=KERNEL)
    with pytest.raises(kg.KrigingError, match="levels"):
        model.grid((10, 10, 1e-9))
    with pytest.raises(kg.KrigingError, match="time needs samples"):
        model.grid(10, time=1)


@pytest.mark.parametrize("neighbors", ["all", 20])
def test_draws_of_a_volume_have_its_moments(neighbors):
    model = kg.fit(HOLES, "v", z="depth", kernel=KERNEL, neighbors=neighbors)
    options = {"z": [-9, -2.5, -1], "mask": "hull"}
    volume = model.grid(3, **options)
    draws = model.simulate(3, 300, 0, **options)
    assert draws.dims == ("realization", "z", "y", "x")
    assert_allclose(draws.mean("realization"), volume.prediction, atol=0.2)
    assert (draws.var("realization", skipna=False) / volume.variance).mean() == pytest.approx(
        1, abs=0.06
    )


def test_a_level_polygon_is_kriged_at_its_own_z():
    places = np.random.default_rng(0).uniform(0, 100, (60, 3))
    samples = gpd.GeoDataFrame({"v": places[:, 2]}, geometry=shapely.points(places), crs=32631)
    model = kg.fit(samples, "v", z="geometry", kernel="Exponential(900, 80)")
    square = shapely.box(20, 20, 60, 60)
    levels = gpd.GeoSeries(shapely.force_3d(square, [10, 80]), crs=32631)
    fine = model.grid(1, bounds=square.bounds, z=[10, 80]).prediction.mean(["y", "x"])
    assert_allclose(model.predict(levels).prediction, fine, atol=0.1)
    sloping = gpd.GeoSeries([shapely.Polygon([(0, 0, 0), (9, 0, 1), (0, 9, 1)])], crs=32631)
    with pytest.raises(kg.KrigingError, match="Z varies"):
        model.predict(sloping)
