import mpmath
import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from strategies import anisotropies, kernels, seeds

import kriging as kg
from kriging.covariance.description import Domain
from kriging.kernels import parse_kernel
from kriging.kernels.anisotropy import from_metric, to_metric


@pytest.mark.parametrize("dims", [1, 2, 3, 7])
@given(st.data(), seeds, st.integers(1, 40), st.integers(1, 40))
def test_matches_the_formulas(every_variant, dims, data, seed, n, m):
    kernel = data.draw(kernels(dims))
    rng = np.random.default_rng(seed)
    a = rng.uniform(0, 100, (n, dims))
    b = rng.uniform(0, 100, (m, dims))
    assert_allclose(kernel(a), oracle.covariance(kernel, a), rtol=1e-11, atol=1e-13)
    assert_allclose(kernel(a, b), oracle.covariance(kernel, a, b), rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("n", [767, 768, 769, 1540])
def test_rows_longer_than_a_batch(n):
    points = np.random.default_rng(n).random((n, 2))
    kernel = kg.Exponential(2, 0.3) + kg.Spherical(1, 0.5) + kg.Nugget(0.1)
    assert_allclose(kernel(points), oracle.covariance(kernel, points), rtol=1e-13)


@pytest.mark.parametrize("nu", [0.01, 0.1, 0.8, 1, 2.4999, 7, 60, 1000])
def test_matern_to_round_off_at_any_smoothness(nu, every_variant):
    def exact(u):
        v = mpmath.mpf(nu)
        return float(2 ** (1 - v) / mpmath.gamma(v) * mpmath.mpf(u) ** v * mpmath.besselk(v, u))

    distances = np.r_[np.geomspace(1e-13, 0.1, 12), np.geomspace(0.2, 300, 20)]
    with mpmath.workdps(30):
        expected = [1, *map(exact, distances), 0]
    result = kg.Matern(1, 1, nu)([0.0], [0, *distances, 1e9])[0]
    assert_allclose(result, expected, rtol=0, atol=5e-15)


def test_exp_keeps_its_relative_precision(every_variant):
    distances = np.linspace(0, 700, 5001)
    assert_allclose(kg.Exponential(1, 1)([0.0], distances)[0], np.exp(-distances), rtol=1e-15)


def test_no_digits_are_lost_at_utm_magnitudes():
    points = np.random.default_rng(0).integers(0, 4096, (30, 2)) / 64
    kernel = kg.Exponential(1, 9, anisotropy=(20, 0.3))
    assert_array_equal(kernel(points + np.array([500_000, 9_000_000])), kernel(points))


def test_a_nugget_is_independent_between_repeats():
    points = np.array([[0, 0], [0, 0], [1, 0]])
    assert_array_equal(kg.Nugget(2)(points), 2 * np.eye(3))
    assert_array_equal(kg.Nugget(2)(points, [[0, 0], [1, 0]]), [[0, 0], [0, 0], [0, 2]])


@given(st.data(), st.sampled_from([2, 3]))
def test_angles_come_back_from_a_metric(data, dims):
    anisotropy = data.draw(anisotropies(dims).filter(bool))
    domain = Domain(dims, dims, 1, 0)
    metric = to_metric(anisotropy, domain)
    again = to_metric(from_metric(3 * metric), domain)
    assert_allclose(again.T @ again, metric.T @ metric, atol=1e-8)


@given(kernels(3))
def test_text_round_trips(kernel):
    assert parse_kernel(repr(kernel)) == kernel


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Exponential(sill=-1)", "sill must be zero or more.*not -1"),
        ("Exponential(range=0)", "range must be greater than 0"),
        ("Exponential(range=1e999)", "finite number, not inf"),
        ("Exponential(range='far')", "finite number, not 'far'"),
        ("Matern(nu=0)", "nu must be greater than 0"),
        ("Stable(exponent=2.5)", "at most 2, not 2.5"),
        ("Power(exponent=2)", "exponent must be"),
        ("Gaussian(anisotropy=(30, 2))", "minor range over the major"),
        ("Gaussian(anisotropy=30)", r"must be \(azimuth, ratio\)"),
        ("Sperical()", "Did you mean 'Spherical'"),
        ("Spherical(rang=3)", "Did you mean 'range'"),
        ("Spherical(range=3, range=4)", "Cannot read"),
        ("Spherical(range=len('abc'))", "Cannot read"),
        ("__import__('os').getcwd()", "Cannot read"),
        ("(" * 500 + "Nugget()" + ")" * 500, "Cannot read"),
        ("Nugget()+" * 2000, "may be 10000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_refuses_bad_parameters(text, message):
    with pytest.raises(kg.KrigingError, match=message):
        parse_kernel(text)


@pytest.mark.parametrize(
    ("kernel", "points", "message"),
    [
        (kg.Spherical(range=1), np.zeros((2, 2)), "no value for Spherical.sill"),
        (kg.Spherical(1, 1), np.zeros((2, 4)), "not a valid covariance in 4 dimensions"),
        (kg.Gaussian(1, 1, anisotropy=(0, 0, 0, 1, 1)), np.zeros((2, 2)), "needs 3 coordinates"),
        (kg.Gaussian(1, 1), [[0, 0], [np.nan, 1]], "NaN.* in rows 1"),
    ],
)
def test_refuses_points_that_it_cannot_serve(kernel, points, message):
    with pytest.raises(kg.KrigingError, match=message):
        kernel(points)


def test_no_points_give_an_empty_matrix():
    kernel = kg.Gaussian(1, 1) + kg.Nugget(1)
    assert kernel(np.zeros((0, 2)), np.zeros((3, 2))).shape == (0, 3)
    assert kernel(np.zeros((3, 2)), np.zeros((0, 2))).shape == (3, 0)
