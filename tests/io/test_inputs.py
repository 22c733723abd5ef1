"""No result replaces a file that it was made from."""

import os
import pickle
import shutil

import pandas as pd
import pytest
import rasterio.shutil
import rioxarray
import xarray as xr

import kriging as kg
from kriging.io import paths
from kriging.io.inputs import inputs_of, with_inputs

KERNEL = "Spherical(130000, 900) + Nugget(20000)"


@pytest.fixture(autouse=True)
def _inputs_in_the_working_folder(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(data / "meuse_river.tif", "r.tif")
    shutil.copy(data / "meuse.gpkg", "p.gpkg")
    shutil.copy(data / "meuse_outline.gpkg", "o.gpkg")


def river(raster="r.tif"):
    return kg.fit(kg.datasets.meuse(), "zinc", kernel=KERNEL, covariates={"river": raster})


def plain():
    return kg.fit("p.gpkg", "zinc", kernel=KERNEL)


def cokriged():
    kernel = "Coregion([[1, 0.5], [0.5, 1]]) * Spherical(1, 900)"
    return kg.fit(kg.datasets.meuse(), "zinc", kernel=kernel, secondary={"lead": "p.gpkg"})


@pytest.mark.parametrize(
    ("make", "path"),
    [
        (lambda: river().grid(200).variance ** 0.5, "r.tif"),
        (lambda: river().grid(200).prediction[::2].where(lambda cells: cells > 0), "r.tif"),
        (lambda: river().simulate(200, n=2), "r.tif"),
        (lambda: river().simulate(200, n=2).mean("realization"), "r.tif"),
        (lambda: plain().simulate(like="r.tif"), "r.tif"),
        (lambda: plain().grid(like=river().grid(200)), "r.tif"),
        (lambda: plain().samples, "p.gpkg"),
        (lambda: plain().cross_validate().table, "p.gpkg"),
        (lambda: plain().suggest("o.gpkg", n=1), "o.gpkg"),
        (lambda: plain().suggest("o.gpkg", n=1), "p.gpkg"),
        (lambda: kg.bands(plain().grid(200, mask="o.gpkg")), "o.gpkg"),
        (lambda: cokriged().predict(kg.datasets.meuse()), "p.gpkg"),
    ],
)
def test_an_input_is_never_replaced(tmp_path, make, path):
    before = (tmp_path / path).read_bytes()
    with pytest.raises(kg.KrigingError, match="overwrite the input"):
        kg.write(make(), path)
    assert (tmp_path / path).read_bytes() == before


def assert_refused(result, path):
    with pytest.raises(kg.KrigingError, match="overwrite the input"):
        kg.write(result, path)


def touch():
    os.utime("p.gpkg", (1, 1))
    return "p.gpkg"


def add_a_layer():
    kg.datasets.meuse().to_file("p.gpkg", layer="more")
    return "p.gpkg"


def save_by_renaming():
    os.replace(shutil.copy("p.gpkg", "saved.gpkg"), "p.gpkg")
    return "p.gpkg"


def touch_and_link():
    os.link(touch(), "link.gpkg")
    return "link.gpkg"


def rename():
    return shutil.move("p.gpkg", "moved.gpkg")


@pytest.mark.parametrize("knows_births", [True, False])
@pytest.mark.parametrize("change", [touch, add_a_layer, save_by_renaming, touch_and_link, rename])
def test_an_input_that_changes_after_the_fit_is_still_safe(
    meuse, monkeypatch, change, knows_births
):
    if not knows_births:
        monkeypatch.setattr(paths, "birth_time", lambda *_: None)
    model = plain()
    path = change()
    assert_refused(model.predict(meuse), path)


def test_an_input_that_is_both_changed_and_renamed_is_still_safe(meuse, tmp_path):
    if paths.birth_time(tmp_path, tmp_path.stat()) is None:
        pytest.skip("This file system keeps no times of creation.")
    model = plain()
    touch()
    assert_refused(model.predict(meuse), rename())


def test_a_deleted_inputs_inode_may_go_to_an_output(meuse):
    (stamp,) = inputs_of("p.gpkg")
    os.remove("p.gpkg")
    kg.write(meuse, "a.csv")
    reused = stamp._replace(inode=os.stat("a.csv").st_ino, created=stamp.created - 10**9)
    kg.write(with_inputs(meuse[:3].copy(), [reused]), "a.csv")
    assert len(kg.read("a.csv")) == 3


@pytest.mark.parametrize(
    ("path", "opened"),
    [
        ("r.tif", lambda: rioxarray.open_rasterio("r.tif")),
        ("r.tif", lambda: rioxarray.open_rasterio("r.tif", masked=True).squeeze().load()),
        ("r.tif", lambda: rioxarray.open_rasterio("outer.vrt", chunks=50)),
        ("r.nc", lambda: xr.open_dataset("r.nc").river),
        ("r.nc", lambda: 2 * xr.load_dataset("r.nc").river),
        ("r.nc", lambda: rioxarray.open_rasterio("netcdf:r.nc:river")),
        ("r.zarr", lambda: xr.open_zarr("r.zarr").river),
        ("r.zarr", lambda: xr.open_zarr("r.zarr", chunks=None).river),
    ],
)
def test_the_file_behind_an_array_is_never_replaced(zinc, tmp_path, monkeypatch, path, opened):
    kg.write(rioxarray.open_rasterio("r.tif", masked=True)[0].rename("river"), "r.nc")
    kg.write(xr.load_dataset("r.nc"), "r.zarr")
    rasterio.shutil.copy("r.tif", "inner.vrt", driver="VRT")
    outer = (tmp_path / "inner.vrt").read_text().replace("r.tif", "inner.vrt")
    (tmp_path / "outer.vrt").write_text(outer)
    array = opened()
    assert_refused(array, path)
    assert_refused(zinc.grid(like=array), path)
    assert_refused(zinc.grid(like=array.to_dataset(name="river")), path)
    model = river(array)
    monkeypatch.chdir(tmp_path.parent)
    assert_refused(model.grid(500, chunks=4), tmp_path / path)


def test_the_mark_of_the_inputs_survives_pandas_and_stays_out_of_its_files(meuse, tmp_path):
    model = plain()
    table = pd.concat([model.predict(meuse[:3]), model.predict(meuse[3:6])])
    assert_refused(pickle.loads(pickle.dumps(table)), "p.gpkg")
    table.to_parquet("a.parquet")
    assert b"p.gpkg" not in (tmp_path / "a.parquet").read_bytes()
    assert inputs_of(pd.read_parquet("a.parquet")) == []
