import re

import numpy as np
import pandas as pd
import pytest
from strategies import layout

import kriging as kg
from benchmarks import distributions, tasks
from kriging.models.verdict import verdict_with_outliers

pytestmark = pytest.mark.filterwarnings("ignore:No spatial structure")

GAUGES = layout("uniform", 60, 0)
NEAREST = np.argsort(np.hypot(*(GAUGES - 50).T))
DRIZZLE = np.random.default_rng(0).uniform(0.1, 0.5, 60)


def with_values(background, rows, values):
    result = np.array(np.broadcast_to(background, 60), float)
    result[rows] = values
    return result


@pytest.mark.parametrize(
    "values",
    [
        with_values(0, NEAREST[:4], [27.5, 24.6, 4.8, 0.1]),
        with_values(0, NEAREST[[0, 40]], [31, 0.1]),
        with_values(0, NEAREST[[0, 20, 30, 40, 50]], [31, 18, 0.1, 0.2, 0.1]),
        with_values(DRIZZLE, NEAREST[:3], [60, 45, 30]),
        with_values(DRIZZLE, NEAREST[:3], [-60, -45, -30]),
        with_values(DRIZZLE, NEAREST[:3], [200, 5, 3]),
    ],
)
def test_a_shower_or_a_pit_is_no_outlier(values):
    assert kg.fit(GAUGES, values).outliers.empty


def test_a_shower_is_mapped_where_it_fell():
    model = kg.fit(GAUGES, with_values(0, NEAREST[:4], [27.5, 24.6, 4.8, 0.1]))
    assert model.predict(GAUGES[NEAREST[[0, -1]]]).prediction.tolist() == pytest.approx(
        [27.5, 0], abs=0.01
    )


@pytest.mark.parametrize(
    "values",
    [
        with_values(DRIZZLE, NEAREST[0], 300),
        with_values(DRIZZLE, NEAREST[[0, -1]], [300, 400]),
        with_values(DRIZZLE, NEAREST[:2], 300),
        with_values(40 * DRIZZLE * (GAUGES[:, 0] > 50), NEAREST[0], 5000),
        with_values(0, NEAREST[:4], [5e6, 24.6, 4.8, 0.1]),
    ],
)
def test_a_typo_is_listed_and_makes_no_crater(values):
    model = kg.fit(GAUGES, values)
    assert set(model.outliers.index) >= set(np.flatnonzero(values > 100))
    assert model.grid(2).prediction.max() < 1.5 * values[values < 100].max()


def test_a_tenth_of_spoiled_readings_costs_little():
    rng = np.random.default_rng(0)
    places, field = distributions.normal_field(rng, 1500)
    clean = 8 + field[:500]
    values, is_bad = distributions._spoiled(clean, 0.1, rng)
    model = kg.fit(places[:500], values)
    assert set(model.outliers.index) >= set(np.flatnonzero(is_bad))
    assert len(model.outliers) < 1.1 * is_bad.sum()
    assert re.search(r"too high \(.*too low \(", model.notes[0])
    result = model.predict(places[500:])
    best = kg.fit(places[:500], clean).predict(places[500:])
    errors = [np.mean((8 + field[500:] - table.prediction) ** 2) for table in (result, best)]
    assert errors[0] < 1.1 * errors[1]
    assert result.variance.mean() == pytest.approx(best.variance.mean(), rel=0.2)


def test_a_hot_spot_stays_beside_a_typo():
    places, field = distributions.normal_field(np.random.default_rng(1), 300)
    spot = np.argsort(np.hypot(*(places - 500).T))[:4]
    field[spot] += [16, 12, 11, 8]
    field[0] = 900
    model = kg.fit(places, field)
    assert model.outliers.index.tolist() == [0]
    assert model.predict(places[spot] + 1).prediction.min() > 5


@pytest.mark.parametrize("name", ["jura_pb", "meuse_zinc", "walker_v"])
def test_the_long_tail_of_a_real_amount_is_kept(name):
    task = next(task for task in tasks.small_tasks() if task.name == name)
    assert kg.fit(task.points[:500], task.values[:500]).distribution == "normal"


def test_the_source_of_a_plume_is_kept_among_non_detects():
    entries = pd.Series(np.where(DRIZZLE < 0.3, "<0.3", DRIZZLE.round(2).astype(str)))
    entries[NEAREST[0]] = "56"
    model = kg.fit(GAUGES, entries)
    assert model.predict(GAUGES[NEAREST[:1]]).prediction.item() == pytest.approx(56)
    assert any("56.0" in note and "distribution='student'" in note for note in model.notes)


def test_slips_bring_no_ceiling_and_no_doubt_on_other_readings():
    rng = np.random.default_rng(0)
    places, field = distributions.normal_field(rng, 200)
    values = 10 + field + 0.3 * rng.standard_t(4, 200)
    values[:12] += 300
    model = kg.fit(places, values)
    assert sorted(model.outliers.index) == list(range(12))
    assert model.limits is None
    validation = model.cross_validate()
    assert (validation.weights > 0).sum() == 188
    assert (
        f"would miss it by {values[12:].std():.3g}"
        in verdict_with_outliers(validation).paragraphs[0]
    )


def test_many_high_values_of_a_skewed_amount_are_kept_with_a_note():
    places, field = distributions.normal_field(np.random.default_rng(3), 150)
    values = np.exp(0.4 * field)
    values[:6] = 30, 28, 25, 22, 20, 18
    model = kg.fit(places, values)
    assert model.outliers.empty
    assert "far from their neighbours for real" in model.notes[0]
