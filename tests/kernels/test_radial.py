"""A user's own radial kernel. test_solvers.py runs such kernels on every solver."""

import dataclasses
import inspect
import pickle

import cloudpickle
import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import j0
from strategies import Cauchy, Nested, UsersSpherical, layout

import kriging as kg
from kriging.covariance.description import Domain

SAMPLES = layout("uniform", 120, 0)
VALUES = oracle.draw(kg.Stable(1, 20, 1.4) + kg.Nugget(0.05), SAMPLES)


class UsersStable(kg.RadialKernel):
    exponent = kg.ShapeParameter(0.1, 2)

    def correlation(self, u):
        return np.exp(-(u**self.exponent))


def kernel_with(function):
    return type("Mine", (kg.RadialKernel,), {"correlation": lambda self, u: function(u)})


def circular(u):
    v = np.minimum(u, 1)
    return 2 / np.pi * (np.arccos(v) - v * np.sqrt(1 - v**2))


@pytest.mark.parametrize(
    ("mine", "twin"),
    [
        (UsersSpherical(2, 30), kg.Spherical(2, 30)),
        (UsersStable(2, 30, 0.1), kg.Stable(2, 30, 0.1)),
        (UsersStable(2, 30, 2), kg.Stable(2, 30, 2)),
        (Cauchy(2, 30, 0.5), kg.RationalQuadratic(2, 30, 0.5)),
        (Cauchy(2, 1e-3, 0.125), kg.RationalQuadratic(2, 2e-3, 0.125)),  # a million ranges away
    ],
    ids=repr,
)
def test_it_equals_its_built_in_twin(mine, twin, every_variant):
    distances = np.r_[0, np.geomspace(1e-8, 1e4, 500), 30 - 1e-9, 30, 30 + 1e-9]
    assert_allclose(mine([0], distances), twin([0], distances), rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("mine", "twin"),
    [
        (UsersSpherical(1, 9), kg.Spherical(1, 9)),
        (UsersStable(1, 9, 1), kg.Exponential(1, 9)),
        (UsersStable(1, 9, 2), kg.Gaussian(1, 9)),
        (kernel_with(lambda u: np.sin(u) / u)(1, 9), kg.HoleEffect(1, 9)),
    ],
    ids=repr,
)
def test_it_has_the_traits_of_its_twin(mine, twin):
    domain = Domain.around(SAMPLES.T, 2, 1e-9)
    for name in "is_compact", "oscillates", "has_cusp", "is_smooth":
        traits = [getattr(kernel.describe(domain)[0].traits, name) for kernel in (mine, twin)]
        assert traits[0] == traits[1], name


@pytest.mark.parametrize("anisotropy", [None, "fit"])
@pytest.mark.parametrize(
    ("mine", "twin"), [(UsersSpherical, kg.Spherical), (UsersStable, kg.Stable)]
)
def test_it_is_estimated_as_its_twin_is(mine, twin, anisotropy):
    ours, theirs = (
        kg.fit(SAMPLES, VALUES, kernel=kind(anisotropy=anisotropy) + kg.Nugget())
        for kind in (mine, twin)
    )
    assert ours.log_likelihood == pytest.approx(theirs.log_likelihood, abs=1e-6)
    assert_allclose(ours.kernel(SAMPLES), theirs.kernel(SAMPLES), atol=1e-4)


def test_several_shapes_are_estimated_to_a_maximum_within_their_bounds():
    model = kg.fit(SAMPLES, VALUES, kernel=Nested(range=15) + kg.Nugget(0.05))
    best, nugget = model.kernel.terms
    for name, bounds in Nested.shape_bounds.items():
        for step in -0.03, 0.03:
            other = dataclasses.replace(best, **{name: bounds.clip(getattr(best, name) + step)})
            likelihood = oracle.restricted_likelihood(other + nugget, SAMPLES, VALUES)
            assert likelihood <= model.log_likelihood + 1e-6


def test_a_shape_may_have_the_name_of_another_kernels_parameter():
    class Rippled(kg.RadialKernel):
        period = kg.ShapeParameter(7, 50)

        def correlation(self, u):
            return np.exp(-u) * np.cos(2 * np.pi * u / self.period)

    assert 7 <= kg.fit(SAMPLES, VALUES, kernel=Rippled() + kg.Nugget()).kernel.terms[0].period <= 50


def test_sums_products_and_axes():
    kernel = 2 * Cauchy(1, 20, 0.7, anisotropy=(40, 0.3)) * UsersSpherical(1, 60).on(1)
    kernel += UsersStable(0.5, 9, 1.5) * kg.Periodic(1, 1, 25) + kg.Nugget(0.1)
    assert_allclose(kernel(SAMPLES), oracle.covariance(kernel, SAMPLES), rtol=0, atol=1e-12)


def test_the_function_runs_once_however_many_pairs_there_are():
    sizes = []

    def exponential(u):
        sizes.append(len(u))
        return np.exp(-u)

    kind = kernel_with(exponential)
    kind(1, 1)([0])
    once = sum(sizes)
    kg.fit(SAMPLES, VALUES, kernel=kind(anisotropy="fit") + kg.Nugget()).grid(1)
    assert sum(sizes) == once < 50_000


def test_it_prints_and_pickles_and_holds_code():
    kernel = Cauchy(1, 20, alpha=0.5, anisotropy=(30, 0.5)) + kg.Nugget(0.1)
    text = "Cauchy(sill=1.0, range=20.0, alpha=0.5, anisotropy=(30.0, 0.5)) + Nugget(sill=0.1)"
    assert repr(kernel) == text
    assert list(inspect.signature(Nested).parameters)[:4] == ["sill", "range", "share", "exponent"]
    assert kernel.holds_code
    model = kg.fit(SAMPLES, VALUES, kernel=kernel)
    assert text in str(model)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.kernel == kernel
    assert_array_equal(copy.predict(SAMPLES + 1), model.predict(SAMPLES + 1))


def test_a_local_class_can_be_sent_to_a_cluster():
    class Local(kg.RadialKernel):
        power: float = kg.ShapeParameter(2, 9)
        order: str = "first"

        def correlation(self, u):
            return np.maximum(1 - u, 0) ** self.power

    kernel = Local(1, 2, power=3)
    assert kernel.free_parameters == []
    assert_allclose(pickle.loads(cloudpickle.dumps(kernel))([0], [1]), 0.125)


@pytest.mark.parametrize(
    ("function", "dims"),
    [
        (lambda u: np.maximum(1 - u, 0), 1),
        (circular, 2),
        (j0, 2),
        (lambda u: np.sin(u) / u, 3),
        (lambda u: np.exp(-u) * np.cos(u), 2),
    ],
)
def test_it_is_refused_only_past_its_last_valid_dimension(function, dims):
    kernel = kernel_with(function)(1, 1)
    assert kernel(np.zeros((1, dims))) == 1
    with pytest.raises(kg.KrigingError, match=f"not positive definite in {dims + 1} dimensions"):
        kernel(np.zeros((1, dims + 1)))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda u: 1 - np.exp(-u), "must be 1 at u=0, not 0"),
        (lambda u: 2 * np.exp(-u), "must be 1 at u=0, not 2"),
        (lambda u: np.sqrt(1 - u), "must be finite, and is nan at u=1"),
        (lambda u: 1 - u, "stays between -1 and 1"),
        (lambda u: 1.0, "one number for each distance"),
        (lambda u: np.exp(1j * u), "real numbers"),
        (lambda u: np.exp(-(u**2.02)), "not positive definite in 2 dimensions"),
        (lambda u: 1.0 * (u < 1), "not positive definite in 2 dimensions"),
        (lambda u: np.maximum(1 - u / 1.3, 0), "kink.* near u=1.3"),
    ],
)
def test_a_function_that_is_no_correlation_is_refused(function, message):
    kind = kernel_with(function)
    for kernel in kind(1, 20), kind() + kg.Nugget():
        with pytest.raises(kg.KrigingError, match=f"The correlation of Mine.*{message}"):
            kg.fit(SAMPLES, VALUES, kernel=kernel)


def test_waves_are_refused_where_the_table_cannot_follow_them():
    kind = kernel_with(lambda u: np.sin(u) / u)
    assert_allclose(kind(1, 1)(SAMPLES), kg.HoleEffect(1, 1)(SAMPLES), atol=1e-8)
    with pytest.raises(kg.KrigingError, match="varies too quickly for its table"):
        kind(1, 0.01)(SAMPLES)
    noise = np.random.default_rng(0).standard_normal(len(SAMPLES))
    assert kg.fit(SAMPLES, noise, kernel=kind() + kg.Nugget()).kernel.free_parameters == []


def test_bad_declarations_and_values():
    with pytest.raises(kg.KrigingError, match=r"alpha must be between 0\.1 and 10, not 11"):
        Cauchy(alpha=11)
    with pytest.raises(kg.KrigingError, match="lower < upper"):
        kg.ShapeParameter(2, 1)
    with pytest.raises(kg.KrigingError, match="cannot name a parameter 'range'"):
        type("Mine", (kg.RadialKernel,), {"range": kg.ShapeParameter(1, 2)})
    with pytest.raises(TypeError, match="correlation"):
        type("Mine", (kg.RadialKernel,), {})()
