import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import rasterio
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import kriging as kg
from kriging.cli import main
from kriging.cli.messages import for_the_command
from kriging.cli.options import COMMANDS, examples


def test_the_main_job_equals_the_python_call(data, meuse, tmp_path):
    options = "--value", "zinc", "--resolution", "40", "-o", tmp_path / "zinc.tif"
    command = [sys.executable, "-m", "kriging", "grid", data / "meuse.gpkg", *options]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "transform='boxcox(power=0.0)'" in result.stderr
    with rasterio.open(tmp_path / "zinc.tif") as raster:
        assert_array_equal(raster.read(), kg.krige(meuse, "zinc", resolution=40).to_dataarray())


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
        assert_array_equal(raster.read(), expected.to_dataarray())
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
    assert repr(expected).splitlines()[1] in capsys.readouterr().out
    for options, expected in [
        ([], zinc.cross_validate("gaps")),
        (["--folds", "loo"], zinc.cross_validate()),
        (["--block-size", "500"], zinc.cross_validate(block_size=500)),
    ]:
        assert main(["validate", *job, *options]) == 0
        printed = capsys.readouterr().out
        assert repr(expected).splitlines()[1] in printed
        assert "and the 50% intervals" in printed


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


@pytest.fixture
def run(data, tmp_path, monkeypatch, capsys):
    """Runs a command in a new folder, and returns its JSON."""
    (tmp_path / "data").symlink_to(data)
    monkeypatch.chdir(tmp_path)

    def command(line):
        status = main([*shlex.split(line), "--json"])
        summary = json.loads(capsys.readouterr().out)
        assert status == ("error" in summary)
        return summary

    return command


@pytest.mark.parametrize("line", [line for name in COMMANDS for line in examples(name)])
def test_the_examples_in_the_help_run(run, line):
    summary = run(line.removeprefix("kriging "))
    assert summary.get("results") or all(map(os.path.getsize, summary["outputs"]))
    assert all(row["difference"] < 1e-7 for row in summary.get("results", ()))


def test_help_imports_no_library():
    code = (
        "import sys, kriging.cli as c; c.parser().format_help(); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_saved_model_serves_every_command(run, meuse):
    fitted = run("fit --value zinc data/meuse.gpkg --secondary lead -o a.kriging")["model"]
    model = kg.fit(meuse, "zinc", secondary="lead")
    assert (fitted["kernel"], fitted["n_samples"]) == (repr(model.kernel), 155)
    grid = run("grid --model a.kriging --resolution 200 --max-distance 150 -o a.tif")["grid"]
    with rasterio.open("a.tif") as raster:
        assert_array_equal(raster.read(), model.grid(200, max_distance=150).to_dataarray())
        assert grid["geotransform"] == list(raster.get_transform())
    scores = run("validate --model a.kriging --keep-secondary -o e.gpkg -o e.png")["scores"]
    assert scores == model.cross_validate("gaps", keep_secondary=True).scores.to_dict()
    assert kg.read("e.gpkg").geometry.geom_equals(meuse.geometry).all()
    assert run("variogram --model a.kriging --map v.png")[
        "table"
    ] == model.variogram().table.to_dict("records")
    run("simulate --model a.kriging --at data/meuse.gpkg -n 2 --seed 1 -o d.parquet")
    assert_allclose(kg.read("d.parquet").realization_1, meuse.zinc, rtol=1e-4)
    assert "saved --model" in run("grid --model a.kriging --kernel Gaussian -o a.tif")["error"]


def test_several_values_and_classes_at_points(run, meuse, zinc):
    meuse.get_coordinates().add(9).set_axis(["a", "b"], axis=1)[:4].to_csv("at.csv", index=False)
    job = f"predict data/meuse.gpkg --kernel '{zinc.kernel}' --at at.csv --at-x a --at-y b"
    run(f"{job} --value zinc lead -o a.gpkg")
    found = kg.read("a.gpkg")
    assert (found.variable.tolist(), found.crs) == (["zinc"] * 4 + ["lead"] * 4, meuse.crs)
    assert_allclose(found.prediction[:4], zinc.predict(meuse[:4].translate(9, 9)).prediction)
    run(f"{job} --value soil --classes -o a.csv")
    assert list(kg.read("a.csv")) == ["a", "b", "p_1", "p_2", "p_3", "most_likely"]
    scores = run("validate data/meuse.gpkg --value zinc --by lime --kernel Exponential")["scores"]
    assert list(scores) == ["0", "1"]


def test_a_cube_from_dates_as_they_are_typed(run):
    table = pd.read_csv(Path(__file__).parents[1] / "reference" / "time_samples.csv")
    typed = table.assign(date=pd.to_datetime(table.date).dt.strftime("%d.%m.%Y"))
    typed.to_csv("a.csv", sep=";", decimal=",", index=False)
    run(
        "grid a.csv --value value --time date --times 2020-03-01 --resolution 100 -o a.nc "
        "--report a.html"
    )
    expected = kg.krige(table, "value", time="date", times="2020-03-01", resolution=100)
    assert_array_equal(xr.load_dataset("a.nc").variance, expected.variance)


@pytest.mark.parametrize(
    ("entry", "remedy"),
    [("-9999", "--missing=-9999"), ("x", "--missing='x'")],
)
def test_the_remedy_in_a_message_works_as_it_stands(run, meuse, entry, remedy):
    meuse.get_coordinates().assign(v=[entry, *meuse.zinc[1:]]).to_csv("a.csv", index=False)
    assert remedy in run("fit a.csv --value v")["error"]
    assert run(f"fit a.csv --value v {remedy}")["model"]["notes"]


def test_a_users_text_in_a_message_stays_as_it_is(run):
    assert "no column 'max_distance'" in run("fit data/meuse.gpkg --value max_distance")["error"]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Give missing=[-99, 0] or missing=[].", "Give --missing -99 0 or a bare --missing."),
        ("Use transform='log' or None.", "Use --transform='log' or none."),
        ("The samples' max_distance, 'to_crs'.", "The samples' --max-distance, 'to_crs'."),
        ("As in covariates={'a': 'b.tif'}.", "As in --covariates a=b.tif."),
        ("n=7 is more than RadialBasis(width=2).", "-n 7 is more than RadialBasis(width=2)."),
        ("Give decimal=',' or time=.", "Give --decimal=',' or --time."),
    ],
)
def test_arguments_become_options(message, expected):
    assert for_the_command(message) == expected


@pytest.mark.parametrize(
    "job",
    [
        "grid --resolution 400 -o a.tif",
        "grid --resolution 400 --chunks 4 -o a.tif",
        "grid --resolution 400 --chunks 4 -o a.png",
        "grid --resolution 400 --chunks 4 --contours a.gpkg",
        "predict --at at.csv -o a.csv",
        "simulate --at at.csv -n 50 --seed 0 -o a.csv",
        "grid --resolution 400 --by lime --chunks 4 -o a.nc",
    ],
)
def test_a_predictions_notes_reach_the_summary(data, tmp_path, monkeypatch, capsys, job):
    monkeypatch.chdir(tmp_path)
    Path("at.csv").write_text("x,y\n178600,333600\n")
    command, *options = job.split()
    model = ["--transform", "log", "--kernel", "Spherical(0.5, 900)", "--trend", "quadratic"]
    samples = [str(data / "meuse.gpkg"), "--value", "zinc"]
    assert main([command, *samples, *model, *options, "--json"]) == 0
    printed = capsys.readouterr()
    (note,) = (note for note in json.loads(printed.out)["notes"] if "held back" in note)
    assert printed.err.count(note) == 1


def test_a_saved_series_is_mapped(run, meuse, zinc):
    run(f"fit data/meuse.gpkg --value zinc lead --kernel '{zinc.kernel}' -o metals.kriging")
    run("grid --model metals.kriging --resolution 200 -o metals.nc")
    expected = kg.krige(meuse, ["zinc", "lead"], kernel=zinc.kernel, resolution=200)
    assert_allclose(xr.load_dataset("metals.nc").prediction, expected.prediction)


def test_limits_may_lack_either_end(run, meuse):
    meuse.get_coordinates().assign(v=-meuse.zinc).to_csv("a.csv", index=False)
    run("fit a.csv --value v --limits none -100 -o a.kriging")
    assert kg.load("a.kriging").limits == (None, -100)
    run("fit a.csv --value v --limits none --period none -o a.kriging")
    assert kg.load("a.kriging").limits is None
