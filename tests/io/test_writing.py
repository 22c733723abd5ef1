from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import kriging as kg
from kriging.io.writers import blocks


def test_a_geotiff_has_named_bands_in_the_right_place(zinc, data, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "SIDE", 32)
    surface = zinc.grid(40, mask=data / "meuse_outline.gpkg")
    kg.write(surface, tmp_path / "zinc.tif")
    with rasterio.open(tmp_path / "zinc.tif") as raster:
        assert raster.crs.to_epsg() == 28992
        assert raster.descriptions == ("prediction", "variance")
        assert raster.tags()["kernel"] == repr(zinc.kernel)
        assert np.isnan(raster.nodata)
        assert_array_equal(raster.read(), surface.to_dataarray())
        point = [(179_900, 331_020)]
        assert_allclose(next(raster.sample(point)), zinc.predict(point).iloc[0])


@pytest.mark.parametrize("rows", [np.s_[::-1], np.s_[5:6], np.s_[3::2]])
def test_a_sliced_or_flipped_layer_is_written_north_up(zinc, tmp_path, rows):
    layer = np.sqrt(zinc.grid(100).variance)[rows, 4:].T
    kg.write(layer, tmp_path / "part.tif")
    with rasterio.open(tmp_path / "part.tif") as raster:
        assert raster.transform.e < 0
        assert next(raster.sample([(float(layer.x[2]), float(layer.y[0]))])) == layer.values[2, 0]


def test_a_failed_write_leaves_the_old_file_whole(zinc, tmp_path):
    surface = zinc.grid(200)
    kg.write(surface, tmp_path / "zinc.tif")
    before = (tmp_path / "zinc.tif").read_bytes()
    with pytest.raises(ValueError, match="could not convert"):
        kg.write(surface.assign(variance=surface.variance.astype(str) + "x"), tmp_path / "zinc.tif")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson"])
def test_predictions_go_to_vector_files(zinc, meuse, tmp_path, suffix):
    kg.write(zinc.predict(meuse), tmp_path / f"out{suffix}")
    found = gpd.read_file(tmp_path / f"out{suffix}")
    assert_allclose(found.prediction, meuse.zinc)
    assert found.to_crs(meuse.crs).distance(meuse).max() < 0.01


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    kg.write(pd.DataFrame({"=1+1": ["@a", "-2.5"], "b": [-1, 2]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == ["'=1+1,b", "'@a,-1", "-2.5,2"]


@pytest.mark.parametrize(("name", "message"), [("a.jpg", "must end in"), ("no/a.tif", "no folder")])
def test_a_bad_path_is_named(zinc, tmp_path, name, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.write(zinc.grid(500), tmp_path / name)


@pytest.mark.parametrize("free", [0, 1e15])
def test_a_geotiff_is_cloud_optimised(zinc, tmp_path, monkeypatch, free):
    monkeypatch.setattr(
        "kriging.io.writers.geotiff.disk_usage", lambda _: SimpleNamespace(free=free)
    )
    kg.write(zinc.grid(4), tmp_path / "zinc.tif")
    with rasterio.open(tmp_path / "zinc.tif") as raster:
        assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert (raster.overviews(1), raster.compression.name) == ([2], "deflate")
    assert [path.name for path in tmp_path.iterdir()] == ["zinc.tif"]


@pytest.mark.parametrize("shift", [0, -20_000])
def test_esri_ascii_has_a_file_for_each_variable(zinc, tmp_path, shift):
    surface = zinc.grid(100, mask="hull")
    surface["prediction"] = (surface.prediction + shift).clip(-9999 + shift / 2)
    kg.write(surface, tmp_path / "zinc.asc")
    for file, name in ("zinc.asc", "prediction"), ("zinc_variance.asc", "variance"):
        with rasterio.open(tmp_path / file) as raster:
            assert raster.crs.to_epsg() == 28992
            assert raster.xy(2, 3) == (surface.x[3], surface.y[2])
            assert_allclose(raster.read(1, masked=True).filled(np.nan), surface[name], rtol=1e-6)
    with pytest.raises(kg.KrigingError, match="square cells"):
        kg.write(zinc.grid((100, 50)), tmp_path / "zinc.asc")


@pytest.mark.parametrize("chunks", [None, 8])
def test_a_stack_of_maps_goes_to_zarr_and_to_bands(meuse, zinc, tmp_path, chunks):
    maps = kg.krige(meuse, ["zinc", "lead"], kernel=zinc.kernel, resolution=200, chunks=chunks)
    kg.write(maps, tmp_path / "a.zarr")
    for name, layer in xr.open_zarr(tmp_path / "a.zarr")[list(maps)].items():
        xr.testing.assert_equal(layer.variable, maps[name].variable)
    kg.write(maps, tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as raster:
        assert raster.descriptions[1] == "prediction variable_lead"
        assert_array_equal(raster.read(2), maps.prediction.sel(variable="lead"))
        assert "Spherical" in raster.tags()["model lead"]


@pytest.mark.parametrize("suffix", [".gpkg", ".parquet", ".geojson", ".csv"])
def test_targets_keep_their_columns_and_shapes(zinc, meuse, tmp_path, suffix):
    fields = meuse[:3].assign(geometry=meuse.buffer(50)[:3], fid=["é", "b", "b"])[
        ["fid", "geometry"]
    ]
    kg.write(zinc.annotate(fields), tmp_path / f"a{suffix}")
    found = kg.read(tmp_path / f"a{suffix}")
    assert found.fid.tolist() == ["é", "b", "b"]
    assert_allclose(found.prediction, zinc.predict(fields).prediction)
    assert_allclose((found.to_crs(28992) if found.crs else found).area, fields.area, rtol=1e-4)


def test_a_geopackages_other_layers_stay(zinc, meuse, tmp_path):
    meuse.to_file(tmp_path / "a.gpkg", layer="samples")
    for count in 5, 3:
        kg.write(zinc.predict(meuse[:count]), tmp_path / "a.gpkg")
    assert [len(kg.read(tmp_path / "a.gpkg", layer=name)) for name in ("samples", "a")] == [155, 3]


def test_no_input_is_overwritten(zinc, meuse, tmp_path):
    samples = tmp_path / "a.gpkg"
    template = tmp_path / "a.tif"
    meuse.to_file(samples)
    meuse.to_file(tmp_path / "a.shp")
    (tmp_path / "link.gpkg").symlink_to(samples)
    kg.write(zinc.grid(500), template)
    for result, path in [
        (kg.fit(samples, "zinc", kernel=zinc.kernel).predict(meuse), tmp_path / "link.gpkg"),
        (zinc.annotate(samples), samples),
        (zinc.grid(like=template), template),
        (zinc.grid(500), tmp_path / "a.asc"),
    ]:
        with pytest.raises(kg.KrigingError, match=r"overwrite the input|that of the shapefile"):
            kg.write(result, path)


def test_geojson_has_longitudes_within_180(tmp_path):
    shapes = gpd.GeoSeries.from_wkt(["POINT (240.5 35)", "LINESTRING (170 0, 190 0)"], crs=4326)
    kg.write(gpd.GeoDataFrame(geometry=shapes), tmp_path / "a.geojson")
    found = gpd.read_file(tmp_path / "a.geojson").explode()
    assert_allclose(found.bounds[["minx", "maxx"]], [[-119.5, -119.5], [170, 180], [-180, -170]])
