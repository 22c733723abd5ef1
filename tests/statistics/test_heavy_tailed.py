"""The mixture of two normal errors, beside SciPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import ndtr

from kriging.statistics.transforms import BoxCox, HeavyTailed, Identity, NormalScore

VALUES = np.random.default_rng(0).lognormal(0, 0.6, 200)
SCORES = np.array([-4, -1.5, 0, 0.3, 2, 5.0])


def mixture(ratio):
    narrow = (0.85 + 0.15 * ratio**2) ** -0.5
    parts = [stats.Normal(sigma=narrow), stats.Normal(sigma=ratio * narrow)]
    return stats.Mixture(parts, weights=[0.85, 0.15])


@given(st.floats(1, 8))
def test_errors_have_the_chances_of_their_scores(ratio):
    tails = HeavyTailed(Identity(), ratio)
    errors = tails.errors_at(SCORES)
    assert_allclose(mixture(ratio).cdf(errors), ndtr(SCORES), rtol=1e-4)
    assert_allclose(tails.normal_scores(errors), SCORES, atol=1e-9)


@pytest.mark.parametrize(
    "inner",
    [
        Identity(),
        BoxCox.logarithm(VALUES),
        BoxCox.over(VALUES, 0.4, 0, False),
        NormalScore.over(VALUES),
    ],
    ids=lambda inner: str(inner.text),
)
def test_moments_and_quantiles_are_those_of_the_back_transformed_mixture(inner):
    errors = np.linspace(-25, 25, 200_001)
    weights = mixture(2.5).pdf(errors)
    values = inner.inverse(0.2 + 0.3 * errors, None)
    mean = np.average(values, weights=weights)
    variance = np.average((values - mean) ** 2, weights=weights)
    quantiles = inner.inverse(0.2 + 0.3 * mixture(2.5).icdf(ndtr(SCORES)), None)

    table = np.r_[0.2, 0.09, SCORES][:, None].copy()
    tails = HeavyTailed(inner, 2.5)
    tails.summarise(table, SCORES, None)
    assert_allclose(table[:, 0], [mean, variance, *quantiles], rtol=1e-5, atol=1e-9)
    assert_allclose(tails.inverse(np.array([0.2]), None, 0.09), mean, rtol=1e-5)
