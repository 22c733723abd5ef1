"""Each note of the automatic model is true of its map."""

import numpy as np
import pandas as pd
import pytest

import kriging as kg
from benchmarks import tasks

pytestmark = pytest.mark.filterwarnings("ignore::kriging.KrigingWarning")

POINTS, TARGETS = np.random.default_rng(0).random((2, 60, 2))
NOISE = np.random.default_rng(1).normal(size=60)
FIELD = 5 + np.sin(5 * POINTS).sum(axis=1) + 0.05 * NOISE


def says(model, words):
    return any(words in note for note in model.notes)


def table_of(values, **columns):
    return pd.DataFrame({"x": POINTS[:, 0], "y": POINTS[:, 1], "value": values, **columns})


@pytest.mark.parametrize("count", [5, 15, 60])
def test_the_map_is_called_flat_only_if_it_is(count):
    model = kg.fit(POINTS[:count], NOISE[:count])
    is_flat = np.ptp(model.predict(TARGETS).prediction) < 1e-9
    assert is_flat == (count == 60)
    assert says(model, "the map is flat") == is_flat
    assert says(model, "may be chance") != is_flat


@pytest.mark.parametrize("count", [15, 60])
def test_the_map_is_called_the_trend_only_if_it_is(count):
    model = kg.fit(POINTS[:count], NOISE[:count] + 9 * POINTS[:count, 0], trend="linear")
    terms = np.c_[np.ones(60), TARGETS]
    is_plane = np.linalg.lstsq(terms, model.predict(TARGETS).prediction)[1][0] < 1e-12
    assert says(model, "the trend alone") == is_plane
    assert says(model, "may be chance") != is_plane


def test_a_value_that_a_covariate_or_its_noise_accounts_for_is_no_outlier():
    height = np.r_[200, np.random.default_rng(2).random(59)]
    table = table_of(FIELD + 10 * height, height=height)
    assert says(kg.fit(table, "value"), "outliers")
    assert not says(kg.fit(table, "value", covariates=["height"]), "outliers")
    assert not says(kg.fit(table, "value", noise=np.r_[2000**2, np.ones(59)]), "outliers")


def test_a_covariate_does_not_hide_a_typing_error():
    table = table_of(np.r_[5000, FIELD[1:]], height=NOISE)
    assert kg.fit(table, "value", covariates=["height"]).outliers.index.tolist() == [0]


def test_a_structure_that_few_samples_cannot_prove_is_still_mapped():
    task = tasks.simulated("plain", 30, seed=2)
    model = kg.fit(task.points[:30], task.values[:30])
    errors = model.predict(task.points[30:]).prediction - task.values[30:]
    assert says(model, "may be chance")
    assert np.mean(errors**2) < 0.9 * np.mean((task.values[30:] - task.values[:30].mean()) ** 2)
