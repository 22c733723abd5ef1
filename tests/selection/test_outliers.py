import numpy as np
import pytest
from strategies import layout

import kriging as kg
from kriging.selection.outliers import find_outliers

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
    assert find_outliers(values, GAUGES.T) is None


@pytest.mark.filterwarnings("ignore:No spatial structure")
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
def test_a_typo_is_refused(values):
    with pytest.raises(kg.KrigingError, match="has outliers"):
        kg.fit(GAUGES, values)
