import sqlite3
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyogrio
import pytest
import shapely
from numpy.testing import assert_allclose
from pyarrow import parquet

import kriging as kg
from kriging.io.gdal_paths import literal_path

KERNEL = "Exponential(1, 5)"
VALUES = [12.5, 13.25, 1.234, 3.5]
POINTS = gpd.GeoDataFrame(
    {"v": VALUES, "n": [1, 2, 3, 4]},
    geometry=gpd.points_from_xy([0, 1, 2, 3], [0, 1, 0, 1]),
    crs=28992,
)


def values_in(path, column="v", **options):
    return kg.fit(path, column, kernel=KERNEL, **options).samples[column].tolist()


def replace_bytes(path, old, new):
    path.write_bytes(path.read_bytes().replace(old, new.rjust(len(old))))


def zipped(folder, path):
    with zipfile.ZipFile(path, "w") as archive:
        for file in folder.rglob("*"):
            archive.write(file, file.relative_to(folder))
    return path


@pytest.fixture(params=["shp", "gpkg", "zip"])
def with_text(request, tmp_path):
    """A file with "<0.05" and "13,25" among its reals, and "ND" among its whole numbers."""
    if request.param == "gpkg":
        path = tmp_path / "a.gpkg"
        POINTS.to_file(path, SPATIAL_INDEX="NO")
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE a SET v = '<0.05', n = 1.5 WHERE fid = 1")
            database.execute("UPDATE a SET v = '13,25', n = 'ND' WHERE fid = 2")
        return path
    folder = tmp_path / "in"
    folder.mkdir()
    POINTS.to_file(folder / "a.shp")
    for old, new in (b"12.500000000000000", b"<0.05"), (b"13.250000000000000", b"13,25"):
        replace_bytes(folder / "a.dbf", old, new)
    for old, new in (b"1", b"1.5"), (b"2", b"ND"):
        replace_bytes(folder / "a.dbf", old.rjust(18) + b" ", new + b" ")
    return folder / "a.shp" if request.param == "shp" else zipped(folder, tmp_path / "a.zip")


def test_text_in_a_numeric_field_is_treated_as_in_a_csv(with_text):
    assert values_in(with_text) == [0.05, *VALUES[1:]]
    assert values_in(with_text, censored="half") == [0.025, *VALUES[1:]]
    with pytest.raises(kg.KrigingError, match="missing='ND'"):
        values_in(with_text, "n")
    assert values_in(with_text, "n", missing="ND") == [1.5, 3, 4]


def test_empty_text_in_a_numeric_field_is_no_zero(tmp_path):
    POINTS.to_file(tmp_path / "a.gpkg", SPATIAL_INDEX="NO")
    with closing(sqlite3.connect(tmp_path / "a.gpkg")) as database, database:
        database.execute("UPDATE a SET v = '' WHERE fid = 1")
    assert_allclose(kg.read(tmp_path / "a.gpkg").v, [np.nan, *VALUES[1:]])


def test_a_number_that_gdal_misreads_in_another_format_is_refused(tmp_path):
    POINTS[["v", "geometry"]].to_file(tmp_path / "a.mif")
    replace_bytes(tmp_path / "a.mid", b"13.25", b"<0.05")
    with pytest.raises(kg.KrigingError, match="parsed incompletely"):
        kg.read(tmp_path / "a.mif")


@pytest.mark.parametrize("part", ["shp", "dbf"])
def test_a_shapefile_that_is_cut_off_is_refused(tmp_path, part):
    POINTS.to_file(tmp_path / "a.shp")
    (tmp_path / f"a.{part}").write_bytes((tmp_path / f"a.{part}").read_bytes()[:-10])
    with pytest.raises(kg.KrigingError, match=f"{part} file is cut off"):
        kg.read(tmp_path / "a.shp")


def test_another_shapefiles_attributes_are_refused(tmp_path):
    POINTS.to_file(tmp_path / "a.shp")
    POINTS[1:].to_file(tmp_path / "b.shp")
    (tmp_path / "b.dbf").replace(tmp_path / "a.dbf")
    with pytest.raises(kg.KrigingError, match="4 shapes, but 3 rows"):
        kg.read(tmp_path / "a.shp")


@pytest.mark.parametrize("suffix", ["gdb", "fgb", "tab", "mif", "gml", "gpkg", "parquet", "xlsx"])
def test_a_zip_of_any_format(tmp_path, suffix):
    folder = tmp_path / "in" / "survey"
    folder.mkdir(parents=True)
    (folder / "readme.txt").write_text("The wells")
    if suffix == "parquet":
        POINTS.to_parquet(folder / "a.parquet")
    elif suffix == "xlsx":
        POINTS.get_coordinates().assign(v=VALUES).to_excel(folder / "a.xlsx")
    else:
        POINTS.drop(columns="n").to_file(
            folder / f"a.{suffix}", driver="OpenFileGDB" if suffix == "gdb" else None
        )
    assert sorted(values_in(zipped(folder.parent, tmp_path / "a!.zip"))) == sorted(VALUES)


@pytest.mark.parametrize("first", [7, 617700169958293503, 6177001699582935031])
@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "parquet"])
def test_whole_numbers_with_a_gap_stay_whole(tmp_path, suffix, first):
    ids = [first, first + 1, None, first + 2]
    path = tmp_path / f"a.{suffix}"
    if suffix == "parquet":
        parquet.write_table(pa.table({"code": ids}), path)
    else:
        with warnings.catch_warnings(action="ignore"):  # of widening the field
            POINTS.assign(code=pd.array(ids, "Int64")).to_file(path)
    assert kg.read(path).code.equals(pd.Series(ids, dtype="Int64"))


@pytest.mark.parametrize("name", ["!a", "a;b", "new!/a", "x!y;/b!a", "a?", "a::b/a", "n=1/a"])
@pytest.mark.parametrize("suffix", ["gpkg", "shp", "parquet"])
def test_a_path_is_taken_literally(tmp_path, monkeypatch, name, suffix):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / f"{name}.{suffix}"
    path.parent.mkdir(exist_ok=True)
    if suffix == "parquet":
        with path.open("wb") as file:
            POINTS.to_parquet(file)
    else:
        POINTS.assign(v=0.0).to_file(f"a.{suffix}")
        with literal_path(path) as target:
            pyogrio.write_dataframe(POINTS, target)
    table = kg.read(f"{name}.{suffix}")
    assert (list(table), table.v.tolist()) == (["v", "n", "geometry"], VALUES)


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize("form", ["0", "-1", "exported", "in memory", "tab"])
def test_an_undefined_crs_is_none(tmp_path, form):
    def saved(table, name):
        table = table.set_crs(None, allow_override=True)
        path = tmp_path / f"{name}.gpkg"
        if form == "tab":
            path = path.with_suffix(".tab")
            table.to_file(path)
            return path
        table.to_file(path, SRID="-1" if form == "-1" else "0")
        if form == "exported":
            gpd.read_file(path).to_file(path.with_suffix(".shp"))
            path = path.with_suffix(".shp")
        return gpd.read_file(path) if form == "in memory" else path

    points = saved(POINTS, "points")
    assert kg.fit(points, "v", kernel=KERNEL).crs is None
    model = kg.fit(points, "v", kernel=KERNEL, crs=28992)
    assert_allclose(model.predict(points).prediction, VALUES)
    mask = saved(gpd.GeoDataFrame({"n": [1]}, geometry=[shapely.box(0, 0, 2, 1)]), "mask")
    assert model.grid(0.5, bounds=(0, 0, 3, 1), mask=mask).prediction.count() == 8


def test_reading_in_threads_leaves_warnings_as_they_were(tmp_path):
    POINTS.to_file(tmp_path / "a.gpkg")
    kg.read(tmp_path / "a.gpkg")
    with warnings.catch_warnings(record=True, action="always") as heard:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(kg.read, [tmp_path / "a.gpkg"] * 16))
        warnings.warn("later", UserWarning, stacklevel=1)
    assert [str(warning.message) for warning in heard] == ["later"]


@pytest.mark.parametrize(("encoding", "name"), [("cp1250", "ř"), ("latin1", "é"), ("gbk", "中")])
def test_a_shapefiles_encoding_can_be_given(tmp_path, encoding, name):
    POINTS.rename(columns={"v": name}).to_file(tmp_path / "a.shp", encoding=encoding)
    (tmp_path / "a.cpg").unlink()
    assert values_in(tmp_path / "a.shp", name, encoding=encoding) == VALUES
