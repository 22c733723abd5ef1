import pickle
from pathlib import Path

import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import kriging as kg
from kriging.solvers import limits

REFERENCE = Path(__file__).parents[1] / "reference"
KERNEL = kg.Exponential(1, 0.3) + kg.Nugget(0.1)
RESULTS = ["prediction", "variance"]


def field(count, dims=2, seed=0):
    points = np.random.default_rng(seed).random((count, dims))
    return points, 5 + oracle.draw(KERNEL, points, seed)


def refitted(points, values, folds, **options):
    results = np.empty((len(points), 2))
    for fold in np.unique(folds):
        held = folds == fold
        results[held] = kg.fit(points[~held], values[~held], **options).predict(points[held])
    return results


def test_leave_one_out_matches_gstat(every_variant):
    samples = pd.read_csv(REFERENCE / "meuse_samples.csv")
    found = kg.fit(samples, "value", kernel="Spherical(0.59, 900) + Nugget(0.05)").cross_validate()
    assert_allclose(found.table[RESULTS], pd.read_csv(REFERENCE / "leave_one_out.csv"), rtol=1e-11)
    assert_allclose(found.table.observed, samples.value)


@given(
    st.sampled_from([None, 2, 7, "blocks"]),
    st.sampled_from(["constant", "linear", 4.5]),
    st.sampled_from([KERNEL, kg.Power(1, 1.2), kg.Matern(1, 0.1, 1.5)]),
    st.sampled_from([0, 0.2]),
    st.integers(1, 3),
)
def test_the_closed_form_equals_kriging_without_the_fold(folds, trend, kernel, noise, dims):
    trend = "constant" if isinstance(kernel, kg.Power) else trend
    points, values = field(40, dims)
    model = kg.fit(points, values, kernel=kernel + kg.Nugget(0.01), trend=trend, noise=noise)
    table = model.cross_validate(folds).table
    for _, rows in table.groupby("fold"):
        others = np.setdiff1d(table.index, rows.index)
        expected = oracle.krige(
            model.kernel, points[others], values[others], points[rows.index], trend, noise
        )
        assert_allclose(rows[RESULTS], expected, atol=1e-8)


@pytest.mark.parametrize(
    "neighbors", [8, kg.Neighborhood(12, sectors=4), kg.Neighborhood(None, 3, 0.12)]
)
@pytest.mark.parametrize("folds", [None, 4, "blocks"])
def test_a_window_is_validated_as_it_predicts(every_variant, neighbors, folds):
    points, values = field(90)
    options = {"kernel": KERNEL, "neighbors": neighbors}
    found = kg.fit(points, values, **options).cross_validate(folds)
    expected = refitted(points, values, found.table.fold.to_numpy(), **options)
    assert_allclose(found.table[RESULTS], expected, atol=1e-10)
    assert bool(found.notes) == np.isnan(expected).any()
    assert np.isfinite(found.scores).all()


@pytest.mark.parametrize(("dims", "tolerance"), [(2, 0.04), (4, 0.3)])
@pytest.mark.parametrize("folds", [None, 5, "blocks"])
def test_the_large_data_solvers_are_close_to_exact(
    every_variant, monkeypatch, dims, tolerance, folds
):
    points, values = field(900, dims)
    points[:60] = points[60:120]  # repeats
    noise = np.linspace(0, 0.1, 900)
    options = {"kernel": KERNEL, "trend": "linear", "noise": noise}
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 100)
    found = kg.fit(points, values, **options).cross_validate(folds, block_size=folds and 0.2).table
    exact = kg.fit(points, values, neighbors="all", **options).cross_validate(found.fold).table
    assert np.std((found.prediction - exact.prediction) / np.sqrt(exact.variance)) < tolerance
    assert np.abs(found.variance / exact.variance - 1).mean() < tolerance / 2


@pytest.mark.parametrize("neighbors", ["all", 19])
def test_a_held_out_repeat_has_a_nugget_of_its_own(neighbors):
    points, values = field(20)
    points[0] = points[1]
    found = kg.fit(points, values, kernel=KERNEL, neighbors=neighbors).cross_validate().table
    expected = oracle.krige(KERNEL, points[1:], values[1:], points[:1] + 1e-12)
    assert_allclose(found[RESULTS][:1], expected, atol=1e-9)


def test_repeats_that_were_averaged_leave_together():
    points, values = field(20)
    points[0] = points[1]
    kernel = kg.Exponential(1, 0.3)
    found = kg.fit(points, values, kernel=kernel).cross_validate()
    assert_allclose(
        found.table[RESULTS][:2], oracle.krige(kernel, points[2:], values[2:], points[:2])
    )
    assert_allclose(found.table.observed, values)


@pytest.mark.parametrize("transform", [None, "log"])
def test_scores_follow_their_definitions(transform):
    points, values = field(60)
    values = np.exp(values / 2)
    forward, back = (np.log, np.exp) if transform else (np.array, np.array)
    latent = kg.fit(points, forward(values), kernel=KERNEL, noise=0.05).cross_validate().table
    found = kg.fit(points, values, kernel=KERNEL, noise=0.05, transform=transform).cross_validate()

    law = stats.norm(latent.prediction, np.sqrt(latent.variance + 0.05))
    draws = back(law.ppf((np.arange(20_000)[:, None] + 0.5) / 20_000))
    spread = np.linspace(-1, 1, len(draws)) @ draws / len(draws)  # half of E |X − X'|
    errors = found.table.prediction - values
    z = (forward(values) - law.mean()) / law.std()
    expected = {
        "bias": errors.mean(),
        "mae": errors.abs().mean(),
        "rmse": np.sqrt(np.mean(errors**2)),
        "crps": np.mean(np.abs(draws - values).mean(axis=0) - spread),
        "coverage95": np.mean(np.abs(z) < 1.959964),
        "z_spread": np.sqrt(np.mean(z**2)),
    }
    assert found.scores.to_dict() == pytest.approx(expected, rel=2e-3)
    assert_allclose(found.table.z, z)


def test_outliers_are_listed_by_their_own_index(meuse):
    points, values = field(155)
    values[[30, 70]] += 5, -8
    values[3] = np.nan
    meuse = meuse.set_geometry(meuse.geometry.from_xy(*points.T)).assign(v=values)
    found = kg.fit(meuse.set_index(meuse.index + 1000), "v", kernel=KERNEL).cross_validate()
    assert list(found.outliers.index) == [1070, 1030]
    assert found.outliers.geometry.iloc[0] == meuse.geometry[70]
    assert 1003 not in found.table.index
    assert "1070, 1030" in repr(found)


def test_groups_come_from_a_column_or_from_labels(meuse, zinc):
    by_name = zinc.cross_validate("soil").table
    assert by_name.groupby(meuse.soil).fold.nunique().eq(1).all()
    assert by_name.fold.nunique() == 3
    for labels in meuse.soil[::-1], meuse.soil.tolist():
        assert_allclose(zinc.cross_validate(labels).table[RESULTS], by_name[RESULTS])


def test_a_pickle_carries_no_unused_column(meuse):
    model = kg.fit(meuse.assign(owner="a private name"), "zinc", kernel="Exponential(1e5, 400)")
    assert b"a private name" not in (stored := pickle.dumps(model))
    assert pickle.loads(stored).cross_validate().scores.equals(model.cross_validate().scores)


@pytest.mark.parametrize("folds", [5, "blocks"])
def test_folds_do_not_depend_on_the_row_order_or_the_unit(folds):
    points, values = field(80)
    here = kg.fit(points, values, kernel=KERNEL).cross_validate(folds)
    there = kg.fit(
        points[::-1] * 1e3 + 5e5, values[::-1], kernel="Exponential(1, 300) + Nugget(0.1)"
    )
    assert_allclose(there.cross_validate(folds).scores, here.scores)


def test_a_sample_alone_in_its_category_has_no_prediction(meuse):
    meuse["kind"] = ["rare", *["a", "b"] * 77]
    found = kg.fit(
        meuse, "zinc", covariates="kind", kernel="Exponential(1e5, 400)"
    ).cross_validate()
    assert list(np.flatnonzero(found.table.prediction.isna())) == [0]
    assert "no prediction (1)" in found.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "from 2 to the 155"),
        ({"folds": 156}, "from 2 to the 155"),
        ({"folds": "soyl"}, "Did you mean 'soil'"),
        ({"folds": [1, 2]}, "each of the 155 rows"),
        ({"folds": [0] * 155}, "two groups or more"),
        ({"folds": "landuse"}, "no label in rows"),
        ({"block_size": 1e6}, "two blocks"),
        ({"folds": 5, "seed": -1}, "seed"),
    ],
)
def test_bad_folds_are_refused(zinc, options, message):
    with pytest.raises(kg.KrigingError, match=message):
        zinc.cross_validate(**options)
