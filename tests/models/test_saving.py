import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rioxarray
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import kriging as kg

STORED = Path(__file__).parents[1] / "stored"
KERNEL = "Spherical(range=900) + Nugget()"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"noise": "fit"},
        {
            "kernel": "Matern(nu=0.7, anisotropy='fit')",
            "noise": "elev",
            "transform": "normal_score",
        },
        {"kernel": "Exponential()", "trend": 400, "neighbors": kg.Neighborhood(12, 2, 900, 4)},
        {"kernel": KERNEL, "trend": "linear", "covariates": ["dist", "soil"], "transform": "log"},
        {"secondary": ["om", "lead"]},
        {"kernel": KERNEL, "time": "day", "z": "elev", "likelihood": "ml"},
    ],
)
@pytest.mark.parametrize("crs", [28992, 4326])
def test_a_loaded_model_is_the_same(meuse, tmp_path, options, crs):
    options = options | (
        {"z": None} if crs == 4326 else {"kernel": "Exponential()"} if "z" in options else {}
    )
    meuse["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(155) % 4, "D")
    samples = pd.concat([meuse[:120], meuse[:3]], ignore_index=True).to_crs(crs)
    samples.loc[7, "zinc"] = np.nan
    (model := kg.fit(samples, "zinc", **options)).save(tmp_path / "a.kriging")
    loaded = kg.load(tmp_path / "a.kriging")
    assert repr(loaded) == repr(model)
    found, expected = (own.predict(meuse, quantiles=0.9).iloc[:, :3] for own in (loaded, model))
    assert_array_equal(found, expected)
    assert_array_equal(loaded.cross_validate().scores, model.cross_validate().scores)
    assert loaded.log_likelihood == model.log_likelihood
    assert loaded.candidates.equals(model.candidates)


def test_indicators_are_saved_too(meuse, tmp_path):
    (model := kg.fit_indicators(meuse, "soil", kernel=KERNEL)).save(tmp_path / "a.kriging")
    assert kg.load(tmp_path / "a.kriging").grid(200).equals(model.grid(200))


def test_rasters_are_found_beside_the_model_and_checked(meuse, data, tmp_path):
    (first := tmp_path / "first").mkdir()
    shutil.copy(data / "meuse_river.tif", first / "river.tif")
    array = rioxarray.open_rasterio(first / "river.tif", masked=True).load()
    model = kg.fit(
        meuse, "zinc", kernel=KERNEL, covariates={"a": first / "river.tif", "b": array**2}
    )
    expected = model.grid(100)
    model.save(first / "a.kriging")
    assert b"first" not in zipfile.ZipFile(first / "a.kriging").read("model.json")
    moved = first.rename(tmp_path / "moved")
    assert kg.load(moved / "a.kriging").grid(100).equals(expected)
    (2 * array).rio.to_raster(moved / "river.tif")
    loaded = kg.load(moved / "a.kriging")
    assert "has moved or changed" in repr(loaded)
    assert loaded.grid(100, covariates={"a": data / "meuse_river.tif"}).equals(expected)


@pytest.mark.parametrize("name", ["plain", "whole", "classes"])
def test_version_1_files_still_open(name):
    targets = pd.read_csv(STORED / "targets.csv", dtype={"soil": str})
    found = kg.load(STORED / f"version_1_{name}.kriging").predict(targets).select_dtypes(float)
    assert_allclose(found, targets[[f"{name}_{own}" for own in found]], rtol=1e-7, atol=1e-10)


def rewritten(path, change):
    with (
        zipfile.ZipFile(STORED / "version_1_whole.kriging") as old,
        zipfile.ZipFile(path, "w") as new,
    ):
        change(header := json.loads(old.read("model.json")))
        for name in old.namelist():
            new.writestr(name, json.dumps(header) if name == "model.json" else old.read(name))
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(version=3), "version 3 of the format.*Upgrade"),
        (lambda header: header.update(format="other"), "no saved model"),
        (lambda header: header["models"][0].pop("kernel"), "damaged"),
        (lambda header: header["models"][0].update(kernel="__import__('os')"), "no kernel"),
        (lambda header: header["models"][0].update(kernel="(" * 4000), "Cannot read the kernel"),
    ],
)
def test_a_foreign_or_newer_file_is_named(tmp_path, change, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.load(rewritten(tmp_path / "a.kriging", change))


@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255), st.booleans())
def test_damage_is_noticed_or_harmless(tmp_path_factory, place, byte, cut):
    content = bytearray((STORED / "version_1_plain.kriging").read_bytes())
    at = int(place * len(content))
    content[at : None if cut else at + 1] = [byte]
    (path := tmp_path_factory.mktemp("any") / "a.kriging").write_bytes(content)
    try:
        model = kg.load(path)
    except kg.KrigingError:
        return
    assert model.grid(500).equals(kg.load(STORED / "version_1_plain.kriging").grid(500))


def test_functions_are_not_saved(meuse, tmp_path):
    model = kg.fit(meuse, "zinc", kernel=KERNEL, trend=lambda points: 400)
    with pytest.raises(kg.KrigingError, match="holds no code"):
        model.save(tmp_path / "a.kriging")
    assert not list(tmp_path.iterdir())
