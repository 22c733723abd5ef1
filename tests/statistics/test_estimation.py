from dataclasses import replace

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from strategies import layout

import kriging as kg
from kriging.kernels import parse_kernel
from kriging.solvers.system import System
from kriging.statistics.likelihood import ExactLikelihood
from kriging.statistics.parameters import Parameters

TRUTH = kg.Exponential(2, 15) + kg.Nugget(0.3)
SAMPLES = layout("uniform", 250, 3)
VALUES = 10 + oracle.draw(TRUTH, SAMPLES)


@pytest.mark.parametrize("trend", [9.5, "constant", "linear"])
def test_log_likelihood_is_the_density_of_the_contrasts(trend):
    model = kg.fit(SAMPLES, VALUES, kernel=TRUTH, trend=trend, noise=0.1)
    expected = oracle.restricted_likelihood(TRUTH, SAMPLES, VALUES, trend, 0.1)
    assert model.log_likelihood == pytest.approx(expected, abs=1e-9)


def test_the_constant_added_to_power_does_not_reach_the_likelihood():
    kernel = kg.Power(0.1, 1.3) + kg.Nugget(0.2)
    expected = oracle.restricted_likelihood(kernel, SAMPLES, VALUES)
    assert kg.fit(SAMPLES, VALUES, kernel=kernel).log_likelihood == pytest.approx(expected)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize(
    "text",
    [
        "Exponential() + Gaussian() + Nugget()",
        "Spherical(anisotropy='fit') + Nugget()",
        "Matern(anisotropy=(20, 0.5)) + Nugget(0.1)",
        "Matern(nu=1.5) + Matern(nu=2.5, range=9, anisotropy='fit') + Nugget()",
        "Stable() + Nugget()",
        "Power(anisotropy='fit') + Nugget()",
        "Power(slope=0.1) + Nugget()",
    ],
)
def test_gradients_match_finite_differences(text, dims, every_variant):
    points = layout("uniform", 230, 0, dims)
    points[1] = points[0]
    samples = kg.fit(points, VALUES[:230], kernel=TRUTH, trend="linear").fitted.predictor.samples
    parameters = Parameters(parse_kernel(text), samples.domain, 2.0)
    theta = parameters.start(0.2, 0.3, 0.2) - 0.1

    def likelihood(theta):
        return ExactLikelihood(System(parameters.setting(theta).description, samples, 1))

    setting = parameters.setting(theta)
    gradient = setting.jacobian @ likelihood(theta).score(setting.directions, 1).gradient
    steps = 1e-5 * np.eye(len(theta))
    expected = [
        (likelihood(theta + h).value() - likelihood(theta - h).value()) / 2e-5 for h in steps
    ]
    assert_allclose(gradient, expected, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "Exponential() + Nugget()",
        "Spherical() + Nugget()",
        "Gaussian() + Nugget(0.5)",
        "Matern() + Nugget()",
        "Stable(range=12) + Nugget()",
        "Power() + Nugget()",
        "Exponential()",
    ],
)
def test_no_nearby_kernel_is_more_likely(text):
    given = parse_kernel(text)
    model = kg.fit(SAMPLES, VALUES, kernel=given)
    free = [(index, name) for index, term in enumerate(given.terms) for name in term.free]

    def loss(logs):
        terms = list(model.kernel.terms)
        for (index, name), log in zip(free, logs, strict=True):
            value = getattr(terms[index], name) * np.exp(log)
            terms[index] = replace(terms[index], **{name: value})
        return -oracle.restricted_likelihood(sum(terms[1:], terms[0]), SAMPLES, VALUES)

    best = minimize(loss, np.zeros(len(free)), bounds=[(-0.2, 0.2)] * len(free), tol=1e-7)
    assert model.log_likelihood > -best.fun - 1e-4
    for before, after in zip(given.terms, model.kernel.terms, strict=True):
        assert replace(after, **dict.fromkeys(before.free)) == before


def test_recovers_a_known_anisotropic_kernel():
    points = layout("uniform", 1200, 5)
    values = oracle.draw(kg.Matern(2, 6, 1.5, anisotropy=(60, 0.4)) + kg.Nugget(0.1), points)
    field, nugget = kg.fit(
        points, values, kernel="Matern(anisotropy='fit') + Nugget()"
    ).kernel.terms
    assert field.anisotropy == pytest.approx((60, 0.4), rel=0.12)
    assert (field.sill, field.nu, nugget.sill) == pytest.approx((2, 1.5, 0.1), rel=0.3)


def test_fitted_noise_equals_the_fitted_nugget():
    nugget = kg.fit(SAMPLES, VALUES, kernel=kg.Exponential() + kg.Nugget()).kernel.terms[1]
    assert kg.fit(SAMPLES, VALUES, kernel=kg.Exponential(), noise="fit").noise == nugget.sill


def test_estimates_do_not_depend_on_units_or_origin():
    kernel = kg.Matern() + kg.Nugget()
    plain = kg.fit(SAMPLES, VALUES, kernel=kernel).kernel.terms[0]
    other = kg.fit(SAMPLES * 1e4 + 5e6, VALUES * 1e-9 + 1e-6, kernel=kernel).kernel.terms[0]
    assert (other.sill * 1e18, other.range / 1e4, other.nu) == pytest.approx(
        (plain.sill, plain.range, plain.nu), rel=1e-5
    )


def test_rows_entered_twice_do_not_erase_the_nugget():
    twice = kg.fit(np.vstack([SAMPLES, SAMPLES]), np.r_[VALUES, VALUES])
    assert twice.kernel == kg.fit(SAMPLES, VALUES).kernel
    assert "250 duplicates of rows." in repr(twice)


def test_a_smooth_kernel_with_no_nugget_still_interpolates(meuse):
    model = kg.fit(meuse, "zinc", kernel=kg.Gaussian())
    assert_allclose(model.predict(meuse).prediction, meuse.zinc, rtol=1e-6)


@pytest.mark.filterwarnings("ignore::kriging.KrigingWarning")
def test_a_smooth_surface_is_recovered_closely():
    def surface(points):
        return np.sin(points[:, 0] / 15) * np.cos(points[:, 1] / 20)

    targets = 10 + 0.8 * layout("uniform", 50, 9)
    result = kg.fit(SAMPLES, surface(SAMPLES)).predict(targets).prediction
    assert_allclose(result, surface(targets), atol=1e-3)
