"""What a write does to the files that are there already."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import rasterio

import kriging as kg
from kriging.io.atomic_writes import replacing
from kriging.io.inputs import inputs_of, with_inputs
from kriging.io.writers import geopackage


def names(folder):
    return {path.name for path in folder.iterdir()}


def rows(database, table):
    return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.fixture(params=["wal", "delete"])
def gis(request, meuse, tmp_path):
    """A connection that has a.gpkg open, and has saved a table of its own in it."""
    meuse.to_file(tmp_path / "a.gpkg", layer="wells")
    kg.write(meuse[:5], tmp_path / "a.gpkg")
    with closing(sqlite3.connect(tmp_path / "a.gpkg", isolation_level=None)) as database:
        database.execute(f"PRAGMA journal_mode = {request.param}")
        database.execute("CREATE TABLE memo AS SELECT 1")
        yield database


def test_an_open_geopackage_keeps_what_is_saved_meanwhile(gis, meuse, tmp_path, monkeypatch):
    write_layer = geopackage._write_layer

    def interrupted(*arguments):
        if rows(gis, "memo") == 1:
            gis.execute("INSERT INTO memo VALUES (2)")
        write_layer(*arguments)

    monkeypatch.setattr(geopackage, "_write_layer", interrupted)
    kg.write(meuse[:9], tmp_path / "a.gpkg")
    assert [rows(gis, table) for table in ("wells", "memo", "a")] == [155, 2, 9]
    assert gis.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_locked_geopackage_is_left_as_it_was(gis, meuse, tmp_path, monkeypatch):
    monkeypatch.setattr(geopackage, "_SECONDS_TO_WAIT", 0.05)
    gis.execute("BEGIN IMMEDIATE")
    gis.execute("INSERT INTO memo VALUES (2)")
    with pytest.raises(kg.KrigingError, match="another program"):
        kg.write(meuse[:9], tmp_path / "a.gpkg")
    gis.execute("COMMIT")
    assert [rows(gis, table) for table in ("wells", "memo", "a")] == [155, 2, 5]


def test_old_sidecars_go_and_those_of_other_datasets_stay(zinc, meuse, tmp_path):
    others = {"a.jpg", "a.wld", "a.shp", "a.prj"}
    for name in *others, "a.tif.msk", "a.tif.OVR", "a.tif.aux.xml", "a.tfw", "a.gpkg-wal":
        (tmp_path / name).write_text("old")
    kg.write(zinc.grid(500), tmp_path / "a.tif")
    kg.write(meuse, tmp_path / "a.gpkg")
    assert names(tmp_path) == others | {"a.tif", "a.gpkg"}


def test_only_an_ascii_grids_own_companions_go_with_it(zinc, tmp_path):
    surface = zinc.grid(500)
    kg.write(surface.prediction, tmp_path / "a_2020.asc")
    kg.write(surface, tmp_path / "a.asc")
    kg.write(surface.prediction.drop_vars("spatial_ref"), tmp_path / "a.asc")
    assert names(tmp_path) == {"a.asc", "a_2020.asc", "a_2020.prj"}
    with rasterio.open(tmp_path / "a.asc") as raster:
        assert raster.crs is None


@pytest.mark.parametrize(
    ("other", "output"),
    [("a_variance.asc", "a.asc"), ("a.tif.ovr", "a.tif"), ("a_variance.bil", "a.asc")],
)
def test_no_further_file_takes_the_place_of_anothers(zinc, tmp_path, other, output):
    (tmp_path / other).write_text("mine")
    surface = with_inputs(zinc.grid(500), inputs_of(tmp_path / other))
    with pytest.raises(kg.KrigingError, match=r"overwrite the input|that of the dataset"):
        kg.write(surface, tmp_path / output)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_failed_move_takes_back_the_others(zinc, tmp_path, monkeypatch):
    kg.write(zinc.grid(500), tmp_path / "a.asc")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    move = os.replace

    def failing(source, target):
        if target == tmp_path / "a.asc":
            raise PermissionError("in use")
        move(source, target)

    monkeypatch.setattr(os, "replace", failing)
    with pytest.raises(kg.KrigingError, match="in use"):
        kg.write(zinc.grid(400), tmp_path / "a.asc")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_killed_runs_draft_is_cleared_and_a_live_ones_is_not(meuse, tmp_path):
    code = (
        "import os, pathlib, sys; from kriging.io.atomic_writes.scratch import scratch_folder\n"
        "with scratch_folder(pathlib.Path(sys.argv[1])): os._exit(0)"
    )
    with replacing(tmp_path / "live.txt") as draft:
        draft.write_text("live")
        subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
        assert len(names(tmp_path)) == 2
        kg.write(meuse, tmp_path / "a.csv")
    assert names(tmp_path) == {"a.csv", "live.txt"}
