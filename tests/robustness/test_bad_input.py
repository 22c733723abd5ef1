import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import kriging as kg

KERNEL = kg.Exponential(1, 5) + kg.Nugget(0.1)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.uniform(0, 10, (20, 4)), columns=["x", "y", "head", "depth"])


def spoil(column, entry):
    return lambda table: table.assign(**{column: [*table[column][:3], entry, *table[column][4:]]})


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (spoil("y", -np.inf), {}, "NaN, infinite.* in rows 3"),
        (spoil("head", np.inf), {}, "'head' is infinite in rows 3"),
        (spoil("depth", "<0.05"), {"covariates": "depth"}, "such as '<0.05'.* in rows 3"),
        (spoil("head", -9999), {}, "-9999 in rows 3.*missing=-9999"),
        (spoil("head", -99), {}, "-99 in rows 3"),
        (spoil("depth", "deep"), {"covariates": "depth"}, "text such as 'deep'"),
        (spoil("depth", -1), {"noise": "depth"}, "not negative, but is -1 in rows 3"),
        (lambda t: t.iloc[:0], {}, "empty"),
        (lambda t: t.assign(head=np.nan), {}, "No samples are left"),
        (lambda t: t.assign(head=pd.Timestamp(0)), {}, "must hold numbers"),
        (lambda t: t.rename(columns={"head": "Heads"}), {}, "no column 'head'.*mean 'Heads'"),
        (lambda t: t.rename(columns={"x": "a"}), {}, "none of the usual names"),
        (lambda t: t.assign(lon=1, lat=2), {}, r"could be \('x', 'y'\), \('lon', 'lat'\)"),
        (lambda t: t.assign(y=2 * t.x + 5e6), {"trend": "linear"}, "collinear.*one line"),
        (lambda t: t.assign(y=4), {"trend": "linear"}, "collinear.*term y"),
        (lambda t: t.assign(depth=3), {"covariates": "depth"}, "collinear.*'depth'"),
        (lambda t: t.assign(d=t.depth * 2), {"covariates": ["depth", "d"]}, "collinear.*'d'"),
        (lambda t: t.iloc[:4], {"trend": "quadratic"}, "6 terms.*only 4"),
        (lambda t: t.assign(head=2), {"kernel": "auto"}, "values are constant"),
        (lambda t: t.assign(x=1, y=1), {"kernel": "auto"}, "at one place"),
        (lambda t: t.iloc[:2], {"kernel": "auto"}, "at least 3 distinct samples"),
        (lambda t: t.assign(y=t.y + 100), {"crs": 4326}, "latitude of 109.* is impossible"),
        (None, {"trend": "cubic"}, "trend must be.*'cubic'"),
        (None, {"trend": np.nan}, "finite number"),
        (None, {"trend": lambda points: points}, "one finite number for each row"),
        (None, {"trend": 3, "kernel": kg.Power(1, 1)}, "Power has no sill"),
        (None, {"kernel": kg.Exponential}, "kernel must be"),
        (None, {"kernel": kg.Nugget(0)}, "no variance"),
        (None, {"kernel": kg.Matern() + kg.Nugget(), "noise": "fit"}, "cannot tell"),
        (None, {"noise": -1}, "not negative"),
        (None, {"noise": [1, 2]}, "one number for each of the 20"),
        (None, {"crs": "Mars"}, "crs='Mars' is not"),
        (None, {"neighbors": 0}, "neighbors must be a whole number"),
        (None, {"neighbors": "some"}, "neighbors must be 'auto'"),
        (None, {"neighbors": "Neighborhood(most=3)"}, "no parameter 'most'"),
        (None, {"neighbors": "Neighborhood(3, 5)"}, "min, 5, exceeds its max, 3"),
        (None, {"neighbors": "Neighborhood(radius=-1)"}, "greater than 0"),
        (None, {"neighbors": "Neighborhood(sectors=4)"}, "needs max"),
        (None, {"threads": 0}, "threads must be"),
    ],
)
def test_fit_names_the_cause(table, change, options, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.fit(change(table) if change else table, "head", **{"kernel": KERNEL} | options)


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ([[1, np.nan]], "targets have NaN"),
        ([[1, 2, 3]], "2 coordinates and the targets have 3"),
        (np.zeros((2, 3, 3)), r"shape \(n, d\)"),
        ([[5.74, 50.97]], "look like degrees"),
        ("nowhere.csv", "no file 'nowhere.csv'"),
    ],
)
def test_predict_names_the_cause(zinc, targets, message):
    with pytest.raises(kg.KrigingError, match=message):
        zinc.predict(targets)


def test_geometries_must_be_points_in_the_stated_crs(meuse):
    with pytest.raises(kg.KrigingError, match="such as a Polygon"):
        kg.fit(meuse.set_geometry(meuse.buffer(1)), "zinc")
    with pytest.raises(kg.KrigingError, match="contradicts"):
        kg.fit(meuse, "zinc", crs=4326)


def test_missing_rows_are_left_out_and_counted(meuse, zinc):
    clean = kg.fit(meuse.iloc[4:], "zinc", kernel=zinc.kernel).grid(200)
    meuse["zinc"] = meuse.zinc.astype(float)
    meuse.loc[:2, "zinc"] = [np.nan, np.nan, -9999]
    meuse.loc[3, "geometry"] = None
    surface = kg.fit(meuse, "zinc", kernel=zinc.kernel, missing=-9999).grid(200)
    assert_array_equal(surface.prediction, clean.prediction)
    assert "1 row with an empty geometry. Left out 3 rows with no 'zinc'" in surface.notes


def test_a_row_without_a_coordinate_is_left_out_of_a_table_and_refused_in_an_array(table):
    spoilt = spoil("x", np.nan)(table)
    model = kg.fit(spoilt, "head", kernel=KERNEL)
    assert "Left out 1 row with no coordinates." in model.notes
    clean = kg.fit(table.drop(index=3), "head", kernel=KERNEL)
    assert_array_equal(model.grid(1).prediction, clean.grid(1).prediction)
    with pytest.raises(kg.KrigingError, match=r"NaN, infinite.* in rows 3"):
        kg.fit(spoilt[["x", "y"]].to_numpy(), spoilt["head"].to_numpy(), kernel=KERNEL)


@pytest.mark.filterwarnings("ignore::kriging.KrigingWarning")
def test_a_value_like_a_code_is_kept_among_its_like_or_on_request(table):
    assert kg.fit(spoil("head", -99)(table.assign(head=-20 * table.x)), "head").n_samples == 20
    assert kg.fit(spoil("head", -99)(table), "head", missing=[]).n_samples == 20


def test_a_system_too_large_for_memory_is_refused_at_once():
    points = np.random.default_rng(0).random((500_000, 2))
    with pytest.raises(
        kg.KrigingError, match=r"500,000 samples needs 1,050\.0 GB.*neighbors='auto'"
    ):
        kg.fit(points, points[:, 0], kernel=KERNEL, neighbors="all")


def test_codes_in_a_covariate_are_missing_too(table):
    spoilt = spoil("depth", -9999)(table)
    with pytest.raises(kg.KrigingError, match="'depth' is -9999 in rows 3"):
        kg.fit(spoilt, "head", kernel=KERNEL, covariates="depth")
    model = kg.fit(spoilt, "head", kernel=KERNEL, covariates="depth", missing=-9999)
    assert model.n_samples == 19
    assert np.flatnonzero(model.predict(spoilt).prediction.isna()).tolist() == [3]
