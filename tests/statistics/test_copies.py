import re

import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pyproj import Transformer

import kriging as kg

FIELD = kg.Exponential(1, 200) + kg.Nugget(0.3)
FREE = kg.Exponential() + kg.Nugget()
PLACES = np.random.default_rng(0).random((150, 2)) * 1000
VALUES = oracle.draw(FIELD, PLACES)


def copies_in(places, values, **options):
    return int(
        kg.fit(places, values, kernel=FIELD, **options).fitted.input_data.training.copies.sum()
    )


def parameters(model):
    field, nugget = model.kernel.terms
    return field.sill, field.range, nugget.sill


def round_trip(places):
    """Through degrees with seven decimals."""
    projection = Transformer.from_crs(32632, 4326)
    degrees = np.round(projection.transform(*(places + 5e5).T), 7)
    return np.transpose(projection.transform(*degrees, direction="INVERSE")) - 5e5


@pytest.mark.parametrize(
    ("places", "values", "copied"),
    [
        (PLACES + 0.01, VALUES, VALUES),
        (PLACES.round(), VALUES, VALUES),
        (round_trip(PLACES), VALUES, VALUES.astype(np.float32)),
        (PLACES + 0.01, VALUES.round(1), VALUES.round(1)),
        (PLACES + 0.01, VALUES.round(), VALUES.round()),
        (PLACES + 0.01, VALUES.clip(0), VALUES.clip(0)),
        (PLACES + 0.01, 1.0 * (VALUES > 0), 1.0 * (VALUES > 0)),
        (PLACES[:40] + 0.01, VALUES.round(1), VALUES[:40].round(1)),
        (PLACES[:2] + 0.01, VALUES, VALUES[:2]),
        (PLACES + 0.01, VALUES, VALUES.round(4)),
        (PLACES, VALUES, VALUES.round(4)),
        (PLACES, VALUES, VALUES.astype(np.float32)),
        (PLACES + 0.01, VALUES.round(3), VALUES.round(3).round(2)),
        (PLACES + 0.01, VALUES.clip(0), VALUES.clip(0).round(3)),
        (PLACES + 0.01, VALUES, [float(f"{value:.3g}") for value in VALUES]),
        (PLACES[:2] + 0.01, VALUES, VALUES[:2].round(4)),
        (np.r_[PLACES + 0.01, PLACES - 0.02], VALUES, np.r_[VALUES, VALUES]),
    ],
)
def test_a_survey_merged_twice_gives_the_kernel_of_one(places, values, copied):
    twice = kg.fit(np.r_[PLACES, places], np.r_[values, copied], kernel=FREE)
    assert re.search(f"without {len(copied)} (exact )?duplicates", " ".join(twice.notes))
    assert_allclose(parameters(twice), parameters(kg.fit(PLACES, values, kernel=FREE)), rtol=0.03)


@pytest.mark.parametrize("copied", [VALUES, VALUES.round(4)])
def test_the_automatic_model_keeps_its_nugget(copied):
    twice = kg.fit(np.r_[PLACES, PLACES + 0.01], np.r_[VALUES, copied])
    assert_allclose(parameters(twice), parameters(kg.fit(PLACES, VALUES)), rtol=0.01)


def harvest():
    """Longitudes, latitudes and yields with two decimals, 2.1 m apart on rows 12 m apart."""
    along, across = np.meshgrid(2.1 * np.arange(100), 12.0 * np.arange(6))
    metres = np.c_[along.ravel(), across.ravel()] @ [[0.8, 0.6], [-0.6, 0.8]]
    metres += np.random.default_rng(3).normal(0, 0.03, metres.shape)
    yields = 2 + oracle.draw(kg.Exponential(0.1, 30) + kg.Nugget(0.03), metres)
    return [142.1, -35.6] + metres / [90_600, 110_900], yields.round(2)


@pytest.mark.parametrize(("count", "decimals"), [(600, 2), (200, 2), (600, 1)])
def test_copies_along_tracks_are_found_where_rounding_moved_them_far(count, decimals):
    degrees, yields = harvest()
    places = np.r_[degrees, degrees[:count].round(5)]
    values = np.r_[yields, yields[:count].round(decimals)]
    assert copies_in(degrees, yields, crs=4326) == 0
    assert copies_in(places, values, crs=4326) == pytest.approx(count, rel=0.01)
    once = kg.fit(degrees, yields, kernel=FREE, crs=4326)
    twice = kg.fit(places, values, kernel=FREE, crs=4326)
    assert_allclose(parameters(twice), parameters(once), rtol=0.1)


@pytest.mark.parametrize("held", [2, 3, 4])
def test_a_sensor_that_holds_its_reading_makes_no_copies(held):
    degrees, yields = harvest()
    assert copies_in(degrees, np.repeat(yields[::held], held), crs=4326) == 0


def test_rounded_copies_of_a_transformed_secondary_variable_are_found():
    table = pd.DataFrame(PLACES, columns=["x", "y"])
    table = table.assign(value=VALUES, other=np.exp(VALUES + VALUES[::-1]))
    twice = pd.concat([table, table.round({"value": 4, "other": 4})], ignore_index=True)
    model = kg.fit(twice, "value", kernel=FREE, secondary="other", transform=[None, "log"])
    assert "without 300 " in " ".join(model.notes)


@pytest.mark.parametrize("shift", [0, 0.01])
@pytest.mark.parametrize(
    "readings",
    [
        lambda first, second: (first, second.round(1)),
        lambda first, second: (first.round(3), second.round()),
        lambda first, second: (9.0 + (first > 0), 9.0 + (second > 0)),
    ],
)
def test_a_second_survey_with_fewer_digits_is_no_rounded_copy(shift, readings):
    remeasured = VALUES + np.random.default_rng(4).normal(0, 0.5, 150)
    first, second = readings(VALUES, remeasured)
    exact_copies = np.sum(first == second) if shift == 0 else 0
    assert copies_in(np.r_[PLACES, PLACES + shift], np.r_[first, second]) == exact_copies


def test_repeats_far_from_zero_are_no_copies():
    remeasured = VALUES + np.random.default_rng(4).normal(0, 0.03, 150)
    assert copies_in(np.r_[PLACES, PLACES], 7e5 + 0.01 + np.r_[VALUES * 99, remeasured * 99]) == 0


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 1000), st.floats(-1e6, 1e6), st.sampled_from([1e-3, 1, 3281]))
def test_order_origin_and_unit_do_not_matter(seed, origin, unit):
    order = np.random.default_rng(seed).permutation(210)
    places = (np.r_[PLACES, PLACES[:60] + 0.01] + origin) * unit
    assert copies_in(places[order], np.r_[VALUES, VALUES[:60]].round(1)[order]) == 60


@pytest.mark.parametrize(
    "options", [{"crs": 4326}, {"z": "level"}, {"time": "level"}, {"secondary": "other"}]
)
def test_copies_are_found_in_any_space(options):
    table = pd.DataFrame(PLACES / 100, columns=["x", "y"]).assign(
        value=VALUES, other=VALUES + VALUES[::-1] ** 2, level=np.arange(150) % 5
    )
    twice = pd.concat([table, table.assign(x=table.x + 1e-7)], ignore_index=True)
    model = kg.fit(twice, "value", kernel=FREE, **options)
    count = 300 if "secondary" in options else 150
    assert f"without {count} duplicates" in " ".join(model.notes)


@pytest.mark.parametrize("decimals", [2, 1])
def test_copies_are_found_among_many_samples(decimals):
    rng = np.random.default_rng(1)
    places = rng.random((20_000, 2)) * 1000
    values = rng.normal(size=20_000).round(2)
    result = copies_in(
        np.r_[places, places[:5000] + 0.01], np.r_[values, values[:5000].round(decimals)]
    )
    assert result == pytest.approx(5000, abs=3)


def wave(places):
    return np.sin(places[:, 0] / 90) + np.cos(places[:, -1] / 130)


@pytest.mark.parametrize(
    "reading", [np.round, np.sign, lambda v: v.clip(0), lambda v: v.round(1), lambda v: v.round(3)]
)
@pytest.mark.parametrize("design", ["twins", "dense", "line", "boreholes"])
def test_real_neighbours_that_tie_are_no_copies(design, reading):
    rng = np.random.default_rng(2)
    places = {
        "twins": np.r_[PLACES, PLACES + 0.01],
        "dense": rng.random((1900, 2)) * 1000,
        "line": rng.random((1900, 1)) * 1000,
        "boreholes": np.c_[np.repeat(PLACES, 3, axis=0), np.tile([0, 0.1, 0.2], 150)],
    }[design]
    errors = rng.normal(size=len(places)) * (0.5 if design == "twins" else 0)
    assert copies_in(places, reading(wave(places) + errors)) == 0


@pytest.mark.parametrize("shift", [0, 0.01])
def test_validation_leaves_a_copy_out_with_its_original(shift):
    model = kg.fit(np.r_[PLACES, PLACES + shift], np.r_[VALUES, VALUES], kernel=FIELD)
    result = model.cross_validate()
    expected = model.cross_validate(np.tile(np.arange(150), 2))
    assert_allclose(result.scores, expected.scores)
    assert "left out with their originals" in repr(result)
