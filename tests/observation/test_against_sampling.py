"""Small cases of each kind of reading, against a long Markov chain on the exact posterior."""

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import log_ndtr, ndtr, xlogy

import kriging as kg
from kriging.statistics.observation import policy

KERNEL = kg.Exponential(1, 40) + kg.Nugget(0.15)
COUNT = 14
RNG = np.random.default_rng(4)
POINTS = 100 * RNG.random((COUNT, 2))
TARGETS = np.vstack([100 * RNG.random((6, 2)), POINTS])
FIELD = oracle.draw(KERNEL, POINTS, seed=2)
SIZES = RNG.integers(1, 30, COUNT)
CHAINS = 1500
SWEEPS = 240
VAGUE = 1e4  # the variance that stands for a flat prior on the mean


def sampled_field(log_likelihood, start, is_fixed, vague):
    """Draws at the targets. Each sample's field is proposed from its prior, given the others."""
    rng = np.random.default_rng(0)
    precision = np.linalg.inv(oracle.covariance(KERNEL, POINTS) + vague)
    across = oracle.covariance(KERNEL, POINTS, TARGETS) + vague
    weights = precision @ across
    variances = np.maximum(1.15 + vague - np.sum(weights * across, axis=0), 0)
    field = np.tile(np.asarray(start, float), (CHAINS, 1))
    draws = []
    for sweep in range(SWEEPS):
        for row in np.flatnonzero(~is_fixed):
            mean = field[:, row] - field @ precision[row] / precision[row, row]
            proposed = mean + rng.normal(size=CHAINS) / np.sqrt(precision[row, row])
            gain = log_likelihood(row, proposed) - log_likelihood(row, field[:, row])
            field[:, row] = np.where(np.log(rng.random(CHAINS)) < gain, proposed, field[:, row])
        if sweep >= SWEEPS // 2:
            draws.append(field @ weights + np.sqrt(variances) * rng.normal(size=(CHAINS, 20)))
    return np.concatenate(draws)


def between(low, high):
    return lambda row, field: np.where((low[row] <= field) & (field <= high[row]), 0, -1e9)


def non_detects():
    limits = np.resize([0.0, 0.0, 1.0], COUNT) + np.median(FIELD)
    is_below = limits > FIELD
    is_above = ~is_below & (FIELD.max() == FIELD)
    numbers = np.where(is_below, limits, FIELD - 0.3 * is_above)
    signs = np.where(is_below, "<", np.where(is_above, ">", ""))
    entries = [f"{sign}{number:.17g}" for sign, number in zip(signs, np.exp(numbers), strict=True)]
    likelihood = between(np.where(is_above, numbers, -np.inf), np.where(is_below, numbers, np.inf))
    options = {"transform": "log"}
    return pd.Series(entries), options, likelihood, FIELD, ~(is_below | is_above), np.exp


def ties_at_both_limits():
    low, high = np.quantile(FIELD, [0.35, 0.85]).tolist()
    likelihood = between(np.where(high < FIELD, high, -np.inf), np.where(low > FIELD, low, np.inf))
    is_fixed = (low < FIELD) & (high > FIELD)

    def bounded(field):
        return np.clip(field, low, high)

    return bounded(FIELD), {"limits": (low, high)}, likelihood, FIELD, is_fixed, bounded


def binomial(trials=SIZES):
    counts = np.random.default_rng(1).binomial(trials, ndtr(FIELD - FIELD.mean()))

    def likelihood(row, field):
        return counts[row] * log_ndtr(field) + (trials - counts)[row] * log_ndtr(-field)

    return counts, {"trials": trials}, likelihood, np.zeros(COUNT), np.zeros(COUNT, bool), ndtr


def single_trials():
    return binomial(np.ones(COUNT, int))


def poisson():
    exposure = SIZES / 8
    counts = np.random.default_rng(1).poisson(exposure * np.exp(FIELD))

    def likelihood(row, field):
        return xlogy(counts[row], np.exp(field)) - exposure[row] * np.exp(field)

    return counts, {"exposure": exposure}, likelihood, FIELD, np.zeros(COUNT, bool), np.exp


@pytest.mark.parametrize("trend", [0.0, "constant"])
@pytest.mark.parametrize(
    "case", [non_detects, ties_at_both_limits, binomial, single_trials, poisson]
)
def test_the_means_are_within_a_twentieth_of_a_posterior_deviation(case, trend):
    values, options, likelihood, start, is_fixed, link = case()
    result = kg.fit(POINTS, values, kernel=KERNEL, trend=trend, **options).predict(TARGETS)
    draws = link(sampled_field(likelihood, start, is_fixed, VAGUE if trend == "constant" else 0))
    deviations = draws.std(axis=0)
    assert np.all(np.abs(result.prediction - draws.mean(axis=0)) < 0.05 * deviations + 1e-4)
    assert_allclose(np.sqrt(result.variance), deviations, rtol=0.2, atol=1e-4)


def test_a_gross_outlier_counts_as_little_as_a_missing_sample():
    values = FIELD.copy()
    values[5] += 60
    model = kg.fit(POINTS, values, kernel=KERNEL, distribution="student")
    expected = oracle.krige(KERNEL, np.delete(POINTS, 5, 0), np.delete(FIELD, 5), TARGETS[:6])
    result = model.predict(TARGETS[:6])
    assert np.all(np.abs(result.prediction - expected[:, 0]) < 0.05 * np.sqrt(expected[:, 1]))
    assert_allclose(result.variance, expected[:, 1], rtol=0.02)


def test_the_likelihood_of_non_detects_is_that_of_their_orthant():
    is_below = np.sort(FIELD)[4] > FIELD
    limit = float(FIELD[is_below].max())
    model = kg.fit(POINTS, np.maximum(FIELD, limit), kernel=KERNEL, trend=0, limits=(limit, None))
    covariance = oracle.covariance(KERNEL, POINTS)
    measured = covariance[~is_below][:, ~is_below]
    across = covariance[is_below][:, ~is_below]
    weights = across @ np.linalg.inv(measured)
    given = stats.multivariate_normal(
        weights @ FIELD[~is_below], covariance[is_below][:, is_below] - weights @ across.T, seed=0
    )
    expected = stats.multivariate_normal(cov=measured).logpdf(FIELD[~is_below])
    expected += given.logcdf(np.full(4, limit))
    assert model.log_likelihood == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("options", [{"limits": (0, None)}, {"distribution": "binomial"}])
def test_the_nearest_samples_give_the_cavities_that_all_of_them_do(options, monkeypatch):
    points = 300 * np.random.default_rng(0).random((600, 2))
    field = oracle.draw(KERNEL, points) - 0.5
    values = np.maximum(field, 0) if "limits" in options else field > 0
    quick = kg.fit(points, values, kernel=KERNEL, **options).predict(3 * TARGETS)
    monkeypatch.setattr(policy, "MAX_SAMPLES_FOR_EXACT_CAVITIES", 600)
    exact = kg.fit(points, values, kernel=KERNEL, **options).predict(3 * TARGETS)
    gaps = np.abs(quick.prediction - exact.prediction) / np.sqrt(exact.variance)
    assert 0 < gaps.max() < 0.05
