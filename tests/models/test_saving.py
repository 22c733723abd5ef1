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
from kriging.solvers import limits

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
    if crs == 4326:
        options = options | {"z": None}
    elif "z" in options:
        options = options | {"kernel": "Exponential()"}
    meuse["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(155) % 4, "D")
    samples = pd.concat([meuse[:120], meuse[:3]], ignore_index=True).to_crs(crs)
    samples.loc[7, "zinc"] = np.nan
    (model := kg.fit(samples, "zinc", **options)).save(tmp_path / "a.kriging")
    loaded = kg.load(tmp_path / "a.kriging")
    assert repr(loaded) == repr(model)
    expected = model.predict(meuse, quantiles=0.9).iloc[:, :3]
    assert_array_equal(loaded.predict(meuse, quantiles=0.9).iloc[:, :3], expected)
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
@pytest.mark.parametrize("version", [1, 2])
def test_stored_files_still_open(version, name):
    targets = pd.read_csv(STORED / "targets.csv", dtype={"soil": str})
    model = kg.load(STORED / f"version_{version}_{name}.kriging")
    results = model.predict(targets).select_dtypes(float)
    expected = targets[[f"{name}_{column}" for column in results]]
    assert_allclose(results, expected, rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("limit", [100, 10_000, 100_000])
@pytest.mark.parametrize("name", ["exact", "patches", "residual_windows"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_later_limit_does_not_change_a_stored_map(monkeypatch, version, name, limit):
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", limit)
    targets = pd.read_csv(STORED / "methods.csv")
    model = kg.load(STORED / f"version_{version}_{name}.kriging")
    assert model.fitted.predictor.method == name
    results = model.predict(targets)
    assert_allclose(results.prediction, targets[f"{name}_prediction"], rtol=1e-7)
    # The release that made the reference left the trend's uncertainty out of residual windows.
    allowance = 0.005 if name == "residual_windows" else 1e-7
    excess = results.variance / targets[f"{name}_variance"] - 1
    assert excess.between(-1e-7, allowance).all()


def test_a_stored_local_variance_still_opens():
    expected = pd.read_csv(STORED / "local.csv")
    model = kg.load(STORED / "version_2_local.kriging")
    results = model.predict(expected, quantiles=0.99, exceeds=9.5, local_factor=True)
    assert_allclose(results, expected.drop(columns=["x", "y"]), rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("entry", [{"fields": 9}, {"tail_ratio": 0.5}, {"levelling_variance": -1}])
def test_a_damaged_local_variance_is_refused(tmp_path, entry):
    def change(header):
        header["models"][0]["local_variance"].update(entry)

    with pytest.raises(kg.KrigingError, match="damaged"):
        kg.load(rewritten(tmp_path / "a.kriging", change, "local"))


def test_stored_pseudo_observations_still_open():
    expected = pd.read_csv(STORED / "observed.csv")
    models = {
        **kg.load(STORED / "version_2_observed.kriging"),
        "counts": kg.load(STORED / "version_2_counts.kriging"),
    }
    assert list(models) == ["lead", "rain", "harvest", "wind", "counts"]
    assert models["harvest"].outliers.index.tolist() == [3]
    for name, model in models.items():
        results = model.predict(expected)
        assert_allclose(results, expected[[f"{name}_{column}" for column in results]], 1e-6, 1e-9)


def test_a_stored_series_still_opens():
    series = kg.load(STORED / "version_2_series.kriging")
    assert series.labels == tuple(pd.date_range("2020-01-01", periods=3))
    assert list(series.empty) == [pd.Timestamp("2020-01-02")]
    targets = pd.read_csv(STORED / "series.csv")
    assert_allclose(series.predict(targets[:4]).prediction, targets.prediction, rtol=1e-7)


@pytest.mark.parametrize(("at_fit", "later"), [(100, 1000), (1000, 100)])
def test_the_file_keeps_the_method_that_the_fit_chose(meuse, tmp_path, monkeypatch, at_fit, later):
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", at_fit)
    model = kg.fit(meuse, "zinc", kernel=KERNEL)
    expected = model.grid(100)
    model.save(tmp_path / "a.kriging")
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", later)
    assert kg.fit(meuse, "zinc", kernel=KERNEL).method != model.method
    assert kg.load(tmp_path / "a.kriging").grid(100).identical(expected)


def test_members_store_their_one_raster_once(meuse, data, tmp_path):
    river = rioxarray.open_rasterio(data / "meuse_river.tif", masked=True).load()
    series = kg.fit_each(meuse, ["zinc", "lead"], kernel=KERNEL, covariates={"river": river})
    series.save(tmp_path / "a.kriging")
    names = zipfile.ZipFile(tmp_path / "a.kriging").namelist()
    assert sum(name.endswith(".raster.npy") for name in names) == 1
    assert kg.load(tmp_path / "a.kriging").grid(100).equals(series.grid(100))


def rewritten(path, change, name="whole"):
    with (
        zipfile.ZipFile(STORED / f"version_2_{name}.kriging") as old,
        zipfile.ZipFile(path, "w") as new,
    ):
        header = json.loads(old.read("model.json"))
        change(header)
        for member in old.namelist():
            new.writestr(member, json.dumps(header) if member == "model.json" else old.read(member))
    return path


def with_options(**options):
    return lambda header: header["models"][0]["options"].update(options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(version=3), "version 3 of the format.*Upgrade"),
        (lambda header: header.update(format="other"), "no saved model"),
        (lambda header: header["models"][0].pop("method"), "damaged"),
        (lambda header: header["models"][0].update(method="trees"), "'trees'.*Upgrade"),
        (lambda header: header["models"][0]["options"].pop("kernel"), "kernel is incomplete"),
        (with_options(barriers=[]), "'barriers'.*Upgrade"),
        (with_options(kernel="__import__('os')"), "no kernel"),
        (with_options(kernel="(" * 4000), "Cannot read the kernel"),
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
