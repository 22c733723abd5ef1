import shutil
import subprocess
import sys

import pandas as pd
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal

import kriging as kg
from kriging.cli import main


def test_the_main_job_equals_the_python_call(data, meuse, tmp_path):
    options = "--value", "zinc", "--resolution", "40", "-o", tmp_path / "zinc.tif"
    command = [sys.executable, "-m", "kriging", "grid", data / "meuse.gpkg", *options]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "transform='boxcox(power=0.0)'" in result.stderr
    with rasterio.open(tmp_path / "zinc.tif") as raster:
        assert_array_equal(raster.read(), kg.krige(meuse, "zinc", resolution=40).to_array())


def test_predict_keeps_the_targets_columns(data, tmp_path):
    sites = pd.DataFrame({"site": ["007", "NA"], "Xloc": [2.0, 3.0], "Yloc": [3.0, 2.5]})
    sites.to_csv(tmp_path / "sites.csv", index=False)
    kernel = "Spherical(range=1.2) + Nugget()"
    options = f"--value Ni --x Xloc --y Yloc --at {tmp_path}/sites.csv -o {tmp_path}/out.csv"
    assert main(["predict", str(data / "jura.csv"), "--kernel", kernel, *options.split()]) == 0
    expected = kg.fit(data / "jura.csv", "Ni", x="Xloc", y="Yloc", kernel=kernel).predict(sites)
    found = pd.read_csv(tmp_path / "out.csv")
    assert [line[:3] for line in (tmp_path / "out.csv").read_text().split()[1:]] == ["007", "NA,"]
    assert list(found) == ["site", "Xloc", "Yloc", "prediction", "variance"]
    assert_allclose(found[["prediction", "variance"]], expected)


def test_fit_prints_the_model(data, capsys):
    assert main(["fit", str(data / "sic97.csv"), "--value", "rainfall", "--trend", "180"]) == 0
    assert "467 samples" in (out := capsys.readouterr().out)
    assert "trend=180.0" in out


def test_quantiles_and_chances_become_bands_and_columns(data, meuse, tmp_path):
    job = f"{data}/meuse.gpkg --value zinc --transform log --quantiles 0.05 --exceeds 500".split()
    assert main(["grid", *job, "--resolution", "200", "-o", f"{tmp_path}/a.tif"]) == 0
    assert main(["predict", *job, "--at", job[0], "-o", f"{tmp_path}/a.csv"]) == 0
    expected = kg.krige(meuse, "zinc", transform="log", resolution=200, quantiles=0.05, exceeds=500)
    with rasterio.open(tmp_path / "a.tif") as raster:
        assert raster.descriptions == ("prediction", "variance", "q0.05", "p_above_500")
        assert_array_equal(raster.read(), expected.to_array())
    assert_array_equal(pd.read_csv(tmp_path / "a.csv").p_above_500, meuse.zinc > 500)


def test_variogram_and_validate_equal_the_python_calls(data, meuse, zinc, tmp_path, capsys):
    job = [f"{data}/meuse.gpkg", "--value", "zinc", "--kernel", repr(zinc.kernel)]
    assert main(["variogram", *job, "--azimuths", "0", "90", "-o", f"{tmp_path}/v.csv"]) == 0
    assert_allclose(
        pd.read_csv(tmp_path / "v.csv"), kg.variogram(meuse, "zinc", azimuths=[0, 90]).table
    )
    assert main(["validate", *job, "--folds", "soil", "-o", f"{tmp_path}/e.csv"]) == 0
    expected = zinc.cross_validate("soil")
    assert_allclose(pd.read_csv(tmp_path / "e.csv").z, expected.table.z)
    assert repr(expected) in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("grid meuse.gpkg --value zink -o a.tif", "Did you mean 'zinc'"),
        ("grid absent.gpkg --value zinc -o a.tif", "no file"),
        ("grid meuse.gpkg --value zinc -o no/a.tif", "no folder"),
        ("predict meuse.gpkg --value zinc --at meuse.gpkg -o meuse.gpkg", "overwrite the input"),
    ],
)
def test_an_error_is_one_line(data, tmp_path, monkeypatch, capsys, options, message):
    shutil.copy(data / "meuse.gpkg", tmp_path)
    monkeypatch.chdir(tmp_path)
    assert main(options.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
