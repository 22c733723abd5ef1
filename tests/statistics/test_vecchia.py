import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from strategies import layout

import kriging as kg
from kriging import core
from kriging.core.threads import run
from kriging.kernels import parse_kernel
from kriging.solvers.index import Index
from kriging.solvers.system import System
from kriging.solvers.vecchia import Conditioning
from kriging.statistics.likelihood import ExactLikelihood, VecchiaLikelihood
from kriging.statistics.parameters import Parameters

TRUTH = kg.Exponential(2, 15) + kg.Nugget(0.3)


def samples_of(count, kind="uniform", **options):
    points = layout(kind, count, 0)
    points[1] = points[0]
    return kg.fit(
        points, oracle.draw(TRUTH, points), kernel=TRUTH, **options
    ).fitted.predictor.samples


@pytest.mark.parametrize(("count", "trend"), [(23, 0.3), (70, "constant"), (210, "linear")])
@pytest.mark.parametrize(
    "text",
    [
        "Exponential() + Gaussian() + Nugget()",
        "Spherical(anisotropy='fit') + Nugget()",
        "Matern() + Stable() + Nugget()",
        "Power() + Nugget()",
    ],
)
def test_is_exact_with_all_neighbours(count, trend, text, every_variant):
    samples = samples_of(count, trend=trend, noise=np.linspace(0, 0.2, count))
    parameters = Parameters(parse_kernel(text), samples.domain, 2.0)
    setting = parameters.setting(parameters.start(0.2, 0.3, 0.2) - 0.1)
    exact = ExactLikelihood(System(setting.description, samples, 1))
    conditioning = Conditioning.build(Index(samples, None), 1, size=count)
    approximate = VecchiaLikelihood(conditioning, setting.description)
    assert approximate.value(1.3) == pytest.approx(exact.value(1.3), abs=1e-8)
    expected = exact.score(setting.directions, 1.3).gradient
    assert_allclose(approximate.score(setting.directions, 1.3).gradient, expected, atol=1e-7)


def test_gradient_and_information_with_few_neighbours():
    samples = samples_of(600, "tracks", trend="linear")
    parameters = Parameters(
        parse_kernel("Matern(anisotropy='fit') + Nugget()"), samples.domain, 2.0
    )
    theta = parameters.start(0.1, 0.2, 0.1)
    conditioning = Conditioning.build(Index(samples, None), 2, size=9)

    def likelihood(theta):
        return VecchiaLikelihood(conditioning, parameters.setting(theta).description)

    setting = parameters.setting(theta)
    slopes = likelihood(theta).score(setting.directions, 1)
    steps = 1e-5 * np.eye(len(theta))
    expected = [
        (likelihood(theta + h).value() - likelihood(theta - h).value()) / 2e-5 for h in steps
    ]
    assert_allclose(setting.jacobian @ slopes.gradient, expected, rtol=1e-5, atol=1e-4)
    # Scaling the whole covariance has the information n / 2.
    scaling = parameters.amplitudes @ setting.jacobian
    assert scaling @ slopes.information @ scaling == pytest.approx(300)


@pytest.mark.parametrize("kind", ["uniform", "clusters", "tracks"])
def test_the_order_is_max_min_and_neighbours_come_earlier(kind):
    index = Index(samples_of(1500, kind), None)
    order = np.asarray(run(core.native.MaxMinOrder(index.tree, 1500)).order)
    distances = cdist(*[index.samples.positions.T] * 2)
    to_earlier = np.minimum.accumulate(distances[order], axis=0)[:-1]
    assert_array_equal(np.sort(order), np.arange(1500))
    assert_allclose(to_earlier[np.arange(1499), order[1:]], to_earlier.max(axis=1), rtol=1e-6)

    conditioning = Conditioning.build(index, 2, size=10)
    ranks = np.argsort(order)
    for subject, row in zip(conditioning.subjects, conditioning.lists, strict=True):
        expected = np.sort(distances[subject, order[: ranks[subject]]])[:10]
        assert_array_equal(np.sort(distances[subject, row[row >= 0]]), expected)
        assert (ranks[row[row >= 0]] < ranks[subject]).all()


def test_a_large_fit_recovers_the_truth_whatever_the_order_and_threads():
    points = layout("uniform", 6000, 0)
    rng = np.random.default_rng(0)
    values = kg.linalg.cholesky(TRUTH(points)) @ rng.standard_normal(6000)
    model = kg.fit(points, values, kernel=kg.Exponential() + kg.Nugget(), neighbors=16, threads=2)
    field, nugget = model.kernel.terms
    assert (field.sill / field.range, nugget.sill) == pytest.approx((2 / 15, 0.3), rel=0.08)
    assert "Vecchia" in repr(model)
    exact = kg.fit(points, values, kernel=model.kernel).log_likelihood
    assert model.log_likelihood == pytest.approx(exact, abs=5)
    again = kg.fit(points[::-1], values[::-1], kernel=kg.Exponential() + kg.Nugget(), threads=1)
    assert again.kernel == model.kernel


def test_stations_with_many_readings_give_the_right_nugget():
    stations = layout("uniform", 60, 0)
    rng = np.random.default_rng(0)
    values = np.tile(oracle.draw(kg.Exponential(2, 15), stations), 80) + rng.normal(0, 0.1, 4800)
    model = kg.fit(np.tile(stations, (80, 1)), values, kernel="Exponential() + Nugget()")
    field, nugget = model.kernel.terms
    assert nugget.sill == pytest.approx(0.01, rel=0.06)
    assert field.sill / field.range == pytest.approx(2 / 15, rel=0.4)
