import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal

import kriging as kg
from kriging.io import blocks


def test_a_geotiff_has_named_bands_in_the_right_place(zinc, data, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "SIDE", 32)
    surface = zinc.grid(40, mask=data / "meuse_outline.gpkg")
    kg.write(surface, tmp_path / "zinc.tif")
    with rasterio.open(tmp_path / "zinc.tif") as raster:
        assert raster.crs.to_epsg() == 28992
        assert raster.descriptions == ("prediction", "variance")
        assert raster.tags()["kernel"] == repr(zinc.kernel)
        assert np.isnan(raster.nodata)
        assert_array_equal(raster.read(), surface.to_array())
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


@pytest.mark.parametrize(("name", "message"), [("a.png", "must end in"), ("no/a.tif", "no folder")])
def test_a_bad_path_is_named(zinc, tmp_path, name, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.write(zinc.grid(500), tmp_path / name)
