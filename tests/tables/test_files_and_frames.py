"""A file and the same table as a DataFrame give the same map, notes and refusals."""

import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kriging as kg

KERNEL = "Exponential(1, 300)"
A, B, C = np.random.default_rng(0).random((3, 12))
PLAIN = pd.DataFrame({"x": (5000 + 900 * A).round(1), "y": (8000 + 900 * B).round(1)})
PLAIN["v"] = (1 + 8 * C).round(2)
DEGREES = pd.DataFrame({"x": (5 + A / 50).round(5), "y": (52 + B / 50).round(5), "v": PLAIN.v})
WITH_CLASSES = {"covariates": "c"}


def changed(**entries):
    """The plain table with other entries in its fourth row."""
    table = PLAIN.astype(object)
    for name, entry in entries.items():
        table.loc[3, name] = entry
    return table


def with_column(*entries):
    return PLAIN.assign(c=np.resize(np.array(entries, object), 12))


def outcome(data, options):
    """A model's samples, map and notes; or its refusal without the rows' labels."""
    try:
        model = kg.fit(data, "v", kernel=KERNEL, **options)
    except kg.KrigingError as error:
        return None, re.sub(r"([Rr]ows) [0-9]+(, [0-9]+)*", r"\1", str(error))
    if "covariates" in options or "time" in options:
        predictions = model.cross_validate().table.prediction
    else:
        predictions = model.grid().prediction[::50, ::50]
    return np.ravel(predictions), f"{model.n_samples} samples. {' '.join(model.notes)}"


def assert_same(path, frame, options, expected):
    from_file, file_text = outcome(path, options)
    from_frame, frame_text = outcome(frame, options)
    assert frame_text == file_text
    assert re.search(expected, file_text)
    if from_file is not None:
        assert_allclose(from_frame, from_file, rtol=1e-12)


CASES = {
    "no x": (changed(x=None), {}, "11 samples. Left out 1 row with no coordinates"),
    "a dash for x": (changed(x="-"), {}, "11 samples. Left out 1 row with no coordinates"),
    "no z": (with_column(*range(11), None), {"z": "c"}, "11 samples.*no coordinates"),
    "no time": (with_column(*range(11), None), {"time": "c"}, "11 samples.*no coordinates"),
    "no date": (
        with_column(*[f"2020-01-{day}" for day in range(10, 21)], None),
        {"time": "c"},
        "11 samples.*no coordinates",
    ),
    "a lost fix": (changed(x=0, y=0), {}, "11 samples.*no coordinates"),
    "a trusted fix": (changed(x=0, y=0), {"missing": []}, "12 samples"),
    "a stray": (changed(y=845_000), {}, "Rows lie far from all the other samples"),
    "a trusted stray": (changed(y=845_000), {"missing": []}, "12 samples"),
    "a code for x": (changed(x=-9999), {}, "'x' is -9999"),
    "a code": (changed(v=-9999), {}, "missing=-9999"),
    "a named code": (changed(v=-9999), {"missing": -9999}, "11 samples"),
    "a vast code": (changed(v=1e31), {}, "11 samples. Took 1e"),
    "a spreadsheet's error": (changed(v="#DIV/0!"), {}, "11 samples"),
    "a word": (changed(v="ND"), {}, "missing='ND'"),
    "a named word": (changed(v="ND"), {"missing": "nd"}, "11 samples"),
    "a limit": (changed(v="<0.5"), {}, "12 samples.*somewhere below their limit"),
    "half a limit": (changed(v="<0.5"), {"censored": "half"}, "12 samples.*half their limit"),
    "a slip of the mark": (changed(v="1,234"), {}, "decimals or thousands"),
    "marks in another column": (
        PLAIN.map(lambda number: f"{number:.1f}".replace(".", ",")).assign(v=["1,234", "2,5"] * 6),
        {},
        "12 samples",
    ),
    "marks only in another column": (
        PLAIN.map(lambda number: f"{number:.1f}".replace(".", ",")).assign(
            v=["1,234", "2,345"] * 6
        ),
        {},
        "12 samples",
    ),
    "labels": (with_column("clay", "sand"), WITH_CLASSES, "12 samples"),
    "blank labels": (with_column("clay", "sand", "Null", " "), WITH_CLASSES, "6 samples"),
    "a label in capitals": (with_column("clay", "Clay."), WITH_CLASSES, "are different classes"),
    "a split accent": (with_column("l\u00f6ss", "lo\u0308ss"), WITH_CLASSES, "different classes"),
    "lettered codes": (with_column(1, 2, 1, "2a"), WITH_CLASSES, "12 samples.*for classes"),
    "amounts with dashes": (with_column(*range(11), "-"), WITH_CLASSES, "11 samples"),
    "amounts with a limit": (with_column(*range(11), "<1"), WITH_CLASSES, "censored='half'"),
    "amounts with a non-detect": (with_column(*range(11), "ND"), WITH_CLASSES, "missing='ND'"),
    "amounts with a named word": (
        with_column(*range(11), "lost"),
        WITH_CLASSES | {"missing": "lost"},
        "11 samples. Left out",
    ),
    "units": (PLAIN.assign(unit=["mg/l", "ug/l"] * 6), {}, "several units"),
    "zones with a gap": (PLAIN.assign(utm_zone=[32, 33, None] * 4), {}, "several UTM zones"),
    "degrees": (DEGREES.rename(columns={"x": "lon", "y": "lat"}), {}, r"12 samples\. $"),
    "unnamed degrees": (DEGREES, {}, "taken as planar"),
}


@pytest.mark.parametrize(("table", "options", "expected"), CASES.values(), ids=CASES)
def test_a_csv_file_and_its_dataframe(tmp_path, table, options, expected):
    table.to_csv(tmp_path / "a.csv", index=False)
    assert_same(tmp_path / "a.csv", pd.read_csv(tmp_path / "a.csv"), options, expected)


def as_points(table, crs):
    columns = table.drop(columns=["x", "y"]).infer_objects()
    return gpd.GeoDataFrame(columns, geometry=gpd.points_from_xy(table.x, table.y), crs=crs)


LAYERS = {
    "codes as text": (as_points(with_column("1", "2", "5"), 28992), WITH_CLASSES, "12 samples"),
    "blank labels": (as_points(with_column("a", "b", "NA"), 28992), WITH_CLASSES, "8 samples"),
    "a stray": (as_points(changed(y=845_000), 28992), {}, "Rows lie far"),
    "bare degrees": (as_points(DEGREES, None), {}, "taken as planar"),
    "bare degrees as planar": (as_points(DEGREES, None), {"crs": "planar"}, "12 samples"),
    "bare metres": (as_points(PLAIN, None), {}, "12 samples"),
}


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.filterwarnings("ignore:The points have no CRS")
@pytest.mark.parametrize("name", ["a.gpkg", "a.shp"])
@pytest.mark.parametrize(("points", "options", "expected"), LAYERS.values(), ids=LAYERS)
def test_a_gis_file_and_its_geodataframe(tmp_path, name, points, options, expected):
    points.to_file(tmp_path / name)
    assert_same(tmp_path / name, gpd.read_file(tmp_path / name), options, expected)


def test_targets_without_coordinates_get_nan_either_way(tmp_path):
    changed(x=None).to_csv(tmp_path / "a.csv", index=False)
    model = kg.fit(PLAIN, "v", kernel=KERNEL)
    for targets in tmp_path / "a.csv", pd.read_csv(tmp_path / "a.csv"):
        assert_allclose(model.predict(targets).prediction, PLAIN.v.drop(3).reindex(range(12)))


def test_codes_as_text_are_the_same_as_categories():
    table = with_column("1", "2", "5")
    as_text, _ = outcome(table, WITH_CLASSES)
    as_categories, _ = outcome(table.astype({"c": "category"}), WITH_CLASSES)
    assert_array_equal(as_text, as_categories)


def test_a_category_may_be_named_like_a_blank():
    table = with_column("EU", "NA").astype({"c": "category"})
    assert kg.fit(table, "v", kernel=KERNEL, covariates="c").n_samples == 12


@pytest.mark.parametrize("place", [(0, 0), (5000, 845_000), (-9999, 8000)])
def test_an_array_is_taken_as_it_stands(place):
    points = np.vstack([PLAIN[["x", "y"]], place])
    model = kg.fit(points, [*PLAIN.v, 3], kernel=KERNEL)
    assert (model.n_samples, model.notes) == (13, ())
    with pytest.raises(kg.KrigingError, match="NaN, infinite"):
        kg.fit(np.vstack([points, [np.nan, 1]]), [*PLAIN.v, 3, 4], kernel=KERNEL)
