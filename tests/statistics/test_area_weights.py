from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from kriging.covariance.description import Domain
from kriging.solvers.samples import Samples
from kriging.statistics.area_weights import area_weights, effective_count


def weights_of(points, spatial_dims=None, variables=None, **domain_fields):
    """The weights in the order of the rows of `points`."""
    positions = np.ascontiguousarray(points.T, float)
    tolerance = 1e-12 * np.abs(points).max()
    domain = Domain.around(positions, spatial_dims or len(positions), tolerance)
    ones = np.ones((1, len(points)))
    samples = Samples.arranged(
        replace(domain, **domain_fields), positions, ones, ones, 0 * ones[0], ((),), variables
    )
    weights = np.empty(len(points))
    weights[samples.rows] = area_weights(samples)
    return weights


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_a_half_that_is_sampled_five_times_as_densely_has_half_the_weight(dims):
    points = np.random.default_rng(dims).random((3000, dims))
    points[:2000, 0] /= 2
    weights = weights_of(points)
    assert np.average(points[:, 0] < 0.5, weights=weights) == pytest.approx(0.5, abs=0.07)


def test_a_cap_of_the_globe_has_the_weight_of_its_area():
    points = np.random.default_rng(0).normal(size=(6000, 3))
    points[:3000, 2] = np.abs(points[:3000, 2]) + 1
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    in_cap = points[:, 2] > 0.5  # a quarter of a sphere
    assert in_cap.mean() > 0.5
    assert np.average(in_cap, weights=weights_of(points, 2)) == pytest.approx(0.25, abs=0.07)


def test_a_busy_year_has_the_weight_of_a_quiet_one():
    points = np.random.default_rng(0).random((3000, 3)) * [1, 1, 730]
    points[:2000, 2] /= 2
    weights = weights_of(points, timed=True, pace=1 / 730, extent=np.sqrt(2))
    assert np.average(points[:, 2] < 365, weights=weights) == pytest.approx(0.5, abs=0.07)


def test_a_tight_cluster_counts_as_a_few_samples():
    rng = np.random.default_rng(0)
    points = np.r_[rng.random((60, 2)), rng.normal(0.5, 0.01, (500, 2))]
    weights = weights_of(points)
    assert weights[60:].sum() < 4 * weights[:60].mean()
    assert 45 < effective_count(weights) < 65


def test_a_grid_has_nearly_equal_weights():
    assert effective_count(weights_of(np.mgrid[:20, :30].reshape(2, -1).T)) > 0.95 * 600


def test_each_variable_is_weighed_by_itself():
    rng = np.random.default_rng(0)
    main = np.r_[[[0, 0], [1, 1]], rng.random((48, 2))]
    points = np.r_[main, rng.random((500, 2)) / 3]
    variables = (np.arange(550) >= 50).astype(float)[None]
    weights = weights_of(points, variables=variables, scales=(1.0, 1.0))
    assert_allclose(weights[:50], weights_of(main))


@settings(max_examples=30)
@given(st.integers(0, 2**32 - 1), st.integers(2, 200), st.integers(1, 12))
def test_the_weights_are_free_of_order_origin_and_unit(seed, count, dims):
    rng = np.random.default_rng(seed)
    points = np.round(rng.random((count, dims)) ** 3, 2)  # on a grid, and with repeats
    points[:2, 0] = [0, 1]
    weights = weights_of(points)
    assert weights.min() > 0
    assert weights.mean() == pytest.approx(1)
    order = rng.permutation(count)
    assert_allclose(weights_of(points[order] * 37.1 + 5e4), weights[order], rtol=1e-6)
