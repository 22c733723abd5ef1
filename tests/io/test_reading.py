import gzip
import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import kriging as kg
from kriging.io.readers import delimited
from kriging.tables.provenance import row_labels

KERNEL = kg.Exponential(1, 5000)
ROWS = [(1810.5, 3336, 1.5), (1804, 3331.25, 2.5), (1792, 3306, 1204.75), (1795, 3300, -4)]
BODY = "".join(f"{x},{y},{head}\n" for x, y, head in ROWS)
CLEAN = "x,y,head\n" + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
TABLE = pd.DataFrame(ROWS, columns=["x", "y", "head"])


@pytest.fixture
def fitted(tmp_path):
    def fit(content, name="wells.csv", value="head", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return kg.fit(tmp_path / name, value, kernel=KERNEL, **options)

    return fit


def rows_of(model):
    samples = model.samples
    return np.c_[samples.geometry.x, samples.geometry.y, samples[model.name]]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", separator) for separator in [",", ";", "\t", "|", "  ", " , "]),
        *(EUROPEAN.replace(";", separator) for separator in ";\t "),
        '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
        *(EUROPEAN.replace("1204", f"1{mark}204") for mark in ". '\u00a0"),
        CLEAN.replace("1204.75", '"1,204.75"'),
        CLEAN.replace("-4", "−4").replace("2.5\n", "0.25D+01\n"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n").rstrip(),
        "sep=;\n" + EUROPEAN,
        "Wells, north field; 2020\nby A. N.\n\n" + EUROPEAN + ";;\nSource: the survey\n",
        "Survey,12,,\n,,,\n" + CLEAN + "Mean,1800,301\n",
        "# exported\n# " + CLEAN + "# 1,2,3\n",
        "x,y,head\nm,m,cm\n" + BODY,
        "# " + CLEAN.replace(",", " "),
        "x y head\n" + "".join(f'"{k}" {x} {y} {v}\n' for k, (x, y, v) in enumerate(ROWS, 1)),
        "id,x,y,head\n"
        + "".join(f"{k},{row}\n" for k, row in enumerate(BODY.split()))
        + "#4,1800,3310,9",
        "geom,head\n" + "".join(f"SRID=28992;POINT({x} {y}),{head}\n" for x, y, head in ROWS),
        CLEAN.replace("1792", "x,y,head\n1792"),
        CLEAN + "1800,3310,NA\n1801,3311,\n1802,3312, n/a\n,,7\n1803,3313,#DIV/0!\n1803,3313\n",
        *(
            f"{names}\n{BODY}"
            for names in ("POINT_X,POINT_Y,HEAD", "Xloc,Yloc,Head (m)", "E,N,head")
        ),
        "Easting (m),Northing (m),head\n" + BODY,
        *(
            CLEAN.replace("x,", "°µ,x,").replace("\n1", "\né,1").encode(encoding)
            for encoding in ("cp1252", "utf-16")
        ),
        "Wells\n3\nXlocation in meter\nYlocation in meter\nhead in m\n" + BODY.replace(",", "  "),
        "wkt,head\n" + "".join(f"POINT ({x} {y}),{head}\n" for x, y, head in ROWS),
    ],
)
def test_usual_spellings_read_alike(fitted, content):
    assert_array_equal(rows_of(fitted(content)), ROWS)


@given(
    values=st.lists(
        st.floats(-9e6, 9e6).map(lambda value: round(value, 2)), min_size=3, max_size=9
    ),
    marks=st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", " "), (".", "'")]),
    separator=st.sampled_from(",;\t|"),
    title=st.sampled_from(["", "Results\n", "A, B; C\n\n"]),
)
def test_any_notation_gives_the_numbers(tmp_path_factory, values, marks, separator, title):
    spelt = [f"{value:,.2f}".translate({46: marks[0], 44: marks[1]}) for value in values]
    table = pd.DataFrame({"x": range(len(values)), "y": 1, "v": spelt})
    path = tmp_path_factory.mktemp("any") / "a.csv"
    path.write_text(title + table.to_csv(sep=separator, index=False))
    assert_array_equal(kg.read(path).v, values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(".", ","), "rows 2, 3, 4 have more fields"),
        ("x;y;head\n181.072;0;1\n181.025;1;2\n", "181.072 could be for decimals or thousands"),
        ('x,y,head\n1,0,"1,234"\n2,1,987\n', "rows 2. Give decimal="),
        (CLEAN + "1,2,ND\n", "'ND', in rows 6.*missing='ND'"),
        (CLEAN + "1800,3310,12 cm\n", "'12 cm'"),
        ("Title\n\n" + CLEAN + "1800,3310,-9999\n", "-9999 in rows 8.*missing=-9999"),
        (CLEAN + "-9999,-9999,3\n", "'x' is -9999 in rows 6"),
        (CLEAN.replace(",", " ") + "1800 7\n", "rows 6 have fewer fields"),
        ('n,x,y,head\n"a,1,2,3\nb,2,3,4\nc",3,4,5\nd,4,5,6\n', "quotation mark in row 2"),
        ("x,y,lon,lat,head\n1,2,3,4,5\n", r"could be \('x', 'y'\), \('lon', 'lat'\)"),
        (CLEAN + "\ny,x,head\n3,4,5\n", "row 7 starts a second table"),
        ("x\ty\thead\n501.911\t5.202.065\t4\n501.912\t5.202.066\t5\n", "decimals or thousands"),
        (CLEAN.replace("1204", "4") + '1800,3310,"1,234"\n', "1,234 could be"),
        ("x,y,head,Units\n1,2,3,mg/l\n2,3,4,ug/L\n", "several units"),
        ("x,y,head,zone\n1,2,3,32N\n2,3,4,33N\n", "several UTM zones"),
        (CLEAN + BODY * 2 + "333600,1810,1\n", "Rows 14 lie far"),
        (BODY, "the columns are '1', '2', '3'"),
        ("id,head,,id,x,y\na,1,,b,0,0\nb,2,,a,1,1\n", "side by side"),
        ("x,y,head,head\n1,2,3,4\n", "Several columns are named"),
        (CLEAN.replace("head", "haed"), "Did you mean 'haed'"),
        ("lon,lat,head\n35,139,1\n36,140,2\n", "seems to hold the longitudes"),
        ("Wells\n3\nx\ny\nhead\n1 2 3\n4 5\n6 7 8\n", "lines 7 do not have 3 fields"),
        (CLEAN.encode("utf-16-le"), "no text"),
        ("x,y,head\n", "empty"),
        (b"", "empty"),
    ],
)
def test_what_would_be_misread_is_refused(fitted, content, message):
    with pytest.raises(kg.KrigingError, match=message):
        fitted(content)


@pytest.mark.parametrize(
    ("entry", "options", "last", "note"),
    [
        ("ND<0.5", {"censored": "half"}, 0.25, "half their limit"),
        ("< 0.5", {"censored": "zero"}, 0, "as 0"),
        (">90", {"censored": "half"}, 90, "as their limit"),
        ("<0.5", {"censored": "omit"}, -4, "Left out 1 row"),
        ("lost", {"missing": ["Lost", -9999]}, -4, "Left out 1 row"),
        ("1E31", {}, -4, "Took 1e+31"),
        ("-3.4028235e38", {}, -4, "for a missing value"),
    ],
)
def test_an_option_settles_a_doubt_and_leaves_a_note(fitted, entry, options, last, note):
    model = fitted(f"{CLEAN}1800,3310,{entry}\n", **options)
    assert rows_of(model)[-1, 2] == last
    assert note in repr(model)


@pytest.mark.parametrize(("decimal", "first"), [(".", 1.234), (",", 1234)])
def test_the_decimal_mark_can_be_given(fitted, decimal, first):
    assert rows_of(fitted("x;y;head\n0;0;1.234\n1;1;2\n", decimal=decimal))[0, 2] == first


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1251", "напор"), ("utf-8-sig", "é"), ("cp874", "ก"), ("koi8-u", "ї"), ("utf-16-le", "é")],
)
def test_an_encoding_can_be_given(fitted, encoding, name):
    content = CLEAN.replace("head", name).encode(encoding)
    assert_array_equal(rows_of(fitted(content, value=name, encoding=encoding)), ROWS)


@pytest.mark.parametrize("encoding", ["ascii", "klingon", "base64"])
def test_an_encoding_that_does_not_fit_is_refused(fitted, encoding):
    with pytest.raises(kg.KrigingError, match=encoding):
        fitted(CLEAN.replace("head", "é"), encoding=encoding)


def test_a_second_code_is_still_found(fitted):
    text = "x,y,head\n" + "".join(
        f"{k},{k % 3},{value}\n" for k, value in enumerate([1, 2, 3, 2, -99, -9999])
    )
    with pytest.raises(kg.KrigingError, match=r"missing=\[-9999, -99\]"):
        fitted(text, missing=-9999)


def test_a_fix_at_nought_is_no_place(fitted):
    model = fitted("lon,lat,head\n0,0,9\n" + "".join(f"5.{k},52.{k % 3},{k}\n" for k in range(6)))
    assert model.notes == ("Left out 1 row with no coordinates.",)


@pytest.mark.parametrize(
    ("lon", "lat"),
    [
        ("7°44'30\"W", "0°04'S"),
        ("W 7° 44′ 30″", "S0º4′"),
        ("-7:44:30", "-0:04"),
        ("7 44 30 w", "0 4 0 s"),
        ("7d44m30sW", "0d04mS"),
        ("7°44,5'W", "0°03'60''S"),
        ("7.7416666667W", "-0.0666666667°"),
    ],
)
def test_degrees_minutes_and_seconds(fitted, lon, lat):
    model = fitted(f"x;y;head\n{lon};{lat};1\n7°E;1°N;2\n")
    assert model.crs.to_epsg() == 4326
    assert_allclose(rows_of(model), [[-7 - 44.5 / 60, -4 / 60, 1], [7, 1, 2]])


@pytest.mark.parametrize("lon", ["7°74'", "7°44'N", "-7°44'E", "7.5°30'", "7°44'O"])
def test_impossible_angles_are_refused(fitted, lon):
    with pytest.raises(kg.KrigingError, match="The column 'x'"):
        fitted(f"x;y;head\n{lon};1°N;1\n")


def test_codes_and_names_stay_as_they_are_written(tmp_path):
    (tmp_path / "a.csv").write_text("site,name,x,y\n007,NA,1,2.5\n010,Bern,2,3\n")
    table = kg.read(tmp_path / "a.csv")
    assert table.to_numpy().tolist() == [["007", "NA", 1, 2.5], ["010", "Bern", 2, 3]]
    table.to_parquet(tmp_path / "a.parquet")


def test_a_workbook_with_notes_a_title_and_numbers_as_text(tmp_path):
    mixed = TABLE.astype(object).assign(
        head=["1,5", 2.5, 1204.75, " -4"], x=[181.005, *TABLE.x[1:]]
    )
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["a survey"]}).to_excel(book, sheet_name="Notes")
        mixed.to_excel(book, sheet_name="Wells", startrow=3, startcol=1, index=False)
        book.sheets["Wells"]["B2"] = "The wells"
        mixed.assign(lead=[1, 2, "<1", 3]).drop(columns="head").to_excel(
            book, sheet_name="Soil", startrow=2
        )
    model = kg.fit(tmp_path / "a.xlsx", "head", kernel=KERNEL)
    assert_array_equal(rows_of(model), [(181.005, *ROWS[0][1:]), *ROWS[1:]])
    assert model.notes == ("Read the sheet 'Wells'.",)
    with pytest.raises(kg.KrigingError, match="rows 6"):
        kg.variogram(tmp_path / "a.xlsx", "lead")
    with pytest.raises(kg.KrigingError, match="several sheets, 'Wells', 'Soil'"):
        kg.fit(tmp_path / "a.xlsx", "y")
    assert "lead" in kg.read(tmp_path / "a.xlsx", layer="soil")


@pytest.mark.parametrize(
    "name", ["a.shp", "a.geojson", "a.kml", "a.fgb", "a.parquet", "a.zip", "a.csv.gz"]
)
def test_every_format_gives_the_same_samples(meuse, tmp_path, name):
    points = meuse[["zinc", "geometry"]].to_crs(4326)
    path = tmp_path / name
    if name == "a.parquet":
        points.to_parquet(path)
    elif name == "a.csv.gz":
        table = points.assign(lon=points.geometry.x, lat=points.geometry.y).drop(columns="geometry")
        path.write_bytes(gzip.compress(table.to_csv(index=False).encode()))
    elif name == "a.zip":
        points.to_file(tmp_path / "b.shp")
        with zipfile.ZipFile(path, "w") as archive:
            for part in tmp_path.glob("b.*"):
                archive.write(part, f"survey/{part.name}")
                archive.writestr(f"__MACOSX/survey/._{part.name}", "")
    else:
        points.to_file(path)
    model = kg.fit(path, "zinc", kernel=KERNEL)
    assert model.crs.is_geographic
    expected = np.c_[points.geometry.x, points.geometry.y, points.zinc]
    assert_allclose(np.sort(rows_of(model), axis=0), np.sort(expected, axis=0), rtol=1e-12)


def test_the_layer_that_suits_is_found_or_named(meuse, data, tmp_path):
    path = tmp_path / "survey.gpkg"
    meuse.to_file(path, layer="soil")
    gpd.read_file(data / "meuse_outline.gpkg").to_file(path, layer="outline")
    model = kg.fit(path, "zinc", kernel=KERNEL)
    assert 0 < model.grid(200, mask=path).prediction.isnull().mean() < 0.7
    meuse[:30].to_file(path, layer="pilot")
    with pytest.raises(kg.KrigingError, match="several layers, 'soil', 'pilot'"):
        kg.fit(path, "zinc")
    assert kg.fit(f"{path}:pilot", "zinc", kernel=KERNEL).n_samples == 30
    with pytest.raises(kg.KrigingError, match="Did you mean 'pilot'"):
        kg.fit(path, "zinc", layer="pilots")


def test_geojson_in_metres_is_not_taken_for_degrees(meuse, tmp_path):
    meuse.loc[3, "geometry"] = None
    (tmp_path / "a.geojson").write_text(meuse.set_crs(None, allow_override=True).to_json())
    model = kg.fit(tmp_path / "a.geojson", "zinc", kernel=KERNEL, crs=28992)
    assert model.n_samples == 154


@pytest.mark.parametrize(
    "content",
    [
        "Latitude (°S),Longitude (°W),head\n33.5,70.5,1\n34,71,2\n",
        "Latitude (S),Longitude (W),head\n-33.5,-70.5,1\n-34,-71,2\n",
        "lat,NS,lon,EW,head\n33.5,S,70.5,W,1\n34,S,71,W,2\n",
    ],
)
def test_hemispheres_may_stand_apart_from_the_degrees(fitted, content):
    assert_array_equal(rows_of(fitted(content)), [[-70.5, -33.5, 1], [-71, -34, 2]])
    with pytest.raises(kg.KrigingError, match="give it as to_crs"):
        fitted(content, crs=32719)


def test_statistics_below_the_table_are_known_by_their_numbers(fitted, meuse):
    table = meuse.get_coordinates().assign(head=meuse.zinc)
    foot = table.agg(["mean", "std", "max"]).round(1).set_axis(["Mittelwert", "Desv. est.", ""])
    model = fitted(pd.concat([table, foot]).to_csv(sep=";", decimal=","))
    assert_array_equal(rows_of(model), table)
    assert "Skipped rows 157, 158, 159" in repr(model)


def test_labels_that_look_like_numbers_stay_apart(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,plot,well\n1,2,1.1,1E1\n2,3,1.10,1E2\n")
    assert kg.read(tmp_path / "a.csv").iloc[:, 2:].to_numpy().tolist() == [
        ["1.1", "1E1"],
        ["1.10", "1E2"],
    ]


@pytest.mark.parametrize(
    "odd",
    [
        "a,1,2,3",
        "f,,2,3",
        "b,1,2.5,NA",
        " ,1,2,",
        "#c,1,2,3",
        "n,x,y,head",
        'd,1,2,"1,5"',
        "e,1,2,<1",
    ],
)
def test_a_long_file_reads_as_a_short_one_does(tmp_path, monkeypatch, odd):
    rows = [f"w{k},{k},{k % 17},{k / 8}" for k in range(4000)]
    (tmp_path / "a.csv").write_text("\n".join(["Wells", "n,x,y,head", *rows, odd, *rows]))
    expected = kg.read(tmp_path / "a.csv")
    monkeypatch.setattr(delimited, "_LONG", 1000)
    found = kg.read(tmp_path / "a.csv")
    pd.testing.assert_frame_equal(found, expected)
    assert row_labels(found).equals(row_labels(expected))


def test_a_class_is_the_same_as_text_and_as_a_number(meuse, tmp_path):
    model = kg.fit(meuse, "zinc", kernel=KERNEL, covariates="soil")
    meuse.get_coordinates().assign(soil=meuse.soil.drop(0)).to_csv(tmp_path / "a.csv")
    assert_allclose(model.predict(tmp_path / "a.csv").prediction, [np.nan, *meuse.zinc[1:]])


def test_a_feature_that_gdal_passes_over_is_noticed(meuse, tmp_path):
    (tmp_path / "a.geojson").write_text(meuse.to_json().replace('"Feature"', '"feature"', 1))
    with pytest.raises(kg.KrigingError, match="only 154 of its 155 features"):
        kg.read(tmp_path / "a.geojson")
