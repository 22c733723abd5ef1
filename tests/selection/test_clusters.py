"""Follow-up samples on a hot spot do not decide the map elsewhere."""

import numpy as np
import oracle
import pytest

import kriging as kg

BACKGROUND = kg.Matern(1, 0.09, nu=1.5) + kg.Nugget(0.09)
SAMPLES = 210
LIMIT = 5


def hot_spot(seed):
    """60 scattered samples and 150 on a hot spot, and then 600 places all over the map."""
    rng = np.random.default_rng(seed)
    points = np.r_[rng.random((60, 2)), rng.normal(0.5, 0.012, (150, 2)), rng.random((600, 2))]
    peak = 4 * np.exp(-np.sum((points - 0.5) ** 2, axis=1) / 0.04**2)
    return points, np.exp(oracle.draw(BACKGROUND, points, seed) + peak)


def test_the_maps_mean_and_its_share_above_a_limit_are_the_fields():
    ratios = []
    excesses = []
    for seed in range(6):
        points, values = hot_spot(seed)
        model = kg.fit(points[:SAMPLES], values[:SAMPLES], threads=1)
        result = model.predict(points[SAMPLES:], exceeds=[LIMIT])
        ratios.append(result.prediction.mean() / values[SAMPLES:].mean())
        excesses.append(result.p_above_5.mean() - np.mean(values[SAMPLES:] > LIMIT))
    assert max(ratios) < 1.6
    assert np.mean(ratios) == pytest.approx(1, abs=0.2)
    assert np.mean(excesses) == pytest.approx(0, abs=0.03)
