"""The core's local factor, beside its formula in NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from kriging import core
from kriging.local_variance import LocalVariance, RoughnessField
from kriging.local_variance.roughness import PRIOR_WEIGHT


def made_up(rng, dims, fields):
    roughness = tuple(
        RoughnessField(
            rng.random((dims, count)),
            rng.uniform(0.05, 0.6, count),
            rng.exponential(3, count),
            rng.integers(1, 6, count).astype(float),
        )
        for count in rng.integers(1, 60, fields)
    )
    knots = np.cumsum(rng.uniform(0.1, 1, 4)) - 2
    coefficients = rng.normal(size=(fields + 1, 4))
    return LocalVariance(np.eye(dims) + rng.random((dims, dims)), roughness, knots, coefficients, 1)


def by_formula(local, positions, variances):
    mapped = local.metric @ positions
    terms = [np.ones(len(variances))]
    for field in local.roughness:
        squares = np.sum((mapped[:, :, None] - field.centres[:, None]) ** 2, axis=0)
        weights = np.maximum(1 - squares / field.radii**2, 0) ** 2
        mean = (weights @ field.sums + PRIOR_WEIGHT) / (weights @ field.counts + PRIOR_WEIGHT)
        terms.append(np.log(mean))
    coefficients = [np.interp(np.log(variances), local.knots, row) for row in local.coefficients]
    return np.exp(np.sum(np.multiply(coefficients, terms), axis=0))


@given(st.integers(0, 2**32), st.integers(1, 5), st.integers(0, 3), st.integers(1, 200))
def test_the_factor_is_its_formula(seed, dims, fields, count):
    rng = np.random.default_rng(seed)
    local = made_up(rng, dims, fields)
    positions = rng.uniform(-0.2, 0.8, (dims, count))
    variances = np.exp(rng.uniform(-4, 4, count))
    expected = by_formula(local, positions, variances)
    assert_allclose(local.at(positions, variances, None), expected, rtol=1e-11)


def test_a_variance_of_zero_takes_the_first_knot_and_none_is_no_error():
    rng = np.random.default_rng(0)
    local = made_up(rng, 2, 2)
    positions = rng.random((2, 3))
    factors = local.at(positions, np.array([0, np.nan, 1]), None)
    assert_allclose(factors[::2], by_formula(local, positions[:, ::2], np.array([1e-9, 1])))


@pytest.mark.parametrize("fault", ["knots", "coefficients", "dims", "variances"])
def test_the_core_refuses_arrays_that_do_not_match(fault):
    local = made_up(np.random.default_rng(0), 2, 1)
    with pytest.raises(ValueError, match="the core needs"):
        core.native.LocalFactors(
            [local.roughness[0].compiled()],
            local.knots[::-1].copy() if fault == "knots" else local.knots,
            local.coefficients[: 1 if fault == "coefficients" else 2],
            np.zeros((3 if fault == "dims" else 2, 1, 5)),
            np.ones((1, 4 if fault == "variances" else 5)),
            np.empty((1, 5)),
        )
