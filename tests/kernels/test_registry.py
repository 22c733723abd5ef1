"""Finds every kernel and every family by itself, so that a new one is checked with no line here."""

import inspect
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from strategies import layout

import kriging as kg
from kriging import core
from kriging.core.threads import run
from kriging.covariance.description import Domain, Structure, radial_profile
from kriging.covariance.traits import Family, traits_of
from kriging.covariance.validity import is_positive_definite
from kriging.kernels import parse_kernel
from kriging.kernels.base import built_in_kernels
from kriging.kernels.directional import Stationary
from kriging.statistics.parameters import Parameters

CLASSES = list(built_in_kernels().values())
STATIONARY = [kind for kind in CLASSES if issubclass(kind, Stationary)]
POINTS = layout("uniform", 16, 0)
PLANE = Domain.around(POINTS.T, 2, 1e-9)
# A kernel's `max_dims` comes from its theory. A smooth one's spectrum may then turn negative by too
# little for the numerical check to see. List such a kernel here, with its reference.
INVALID_BELOW_DETECTION = {}


def name_of(kind):
    return kind.__name__


def example_of(kind, **arguments):
    """A stationary kernel with all its parameters, and shapes that have no closed form."""
    shapes = {name: bounds.clip(1.2 * bounds.start) for name, bounds in kind.shape_bounds.items()}
    return kind(**{"sill": 1.0, "range": 1.0} | shapes | arguments)


def derivatives_along(vector, setting):
    """The core's v' K v, differentiated by each entry of θ."""
    native = core.native
    covariance = native.Covariance(setting.description, 2)
    points = native.Points(POINTS.T, 0.0)
    unused = run(native.KernelCholesky(covariance, points, np.ones(len(POINTS)))).factor
    derivatives = native.Derivatives(covariance, setting.directions)
    job = run(native.Gradient(derivatives, points, unused, vector[None]))
    return setting.jacobian @ np.sum(job.products, axis=0)[:, : len(POINTS)] @ vector


def test_the_search_finds_the_kernels():
    assert {kg.Spherical, kg.Matern} < set(STATIONARY)
    assert {kg.Nugget, kg.Custom, kg.Coregion, kg.Periodic} < set(CLASSES)


@pytest.mark.parametrize("kind", CLASSES, ids=name_of)
def test_it_is_exported(kind):
    assert getattr(kg, kind.__name__) is kind
    assert getattr(kg.kernels, kind.__name__) is kind
    stub = Path(kg.__file__).with_suffix(".pyi").read_text(encoding="utf-8")
    assert f'"{kind.__name__}",' in stub


@pytest.mark.parametrize("kind", CLASSES, ids=name_of)
def test_its_help_and_the_manual_explain_it(kind):
    explained = re.findall(r"^(\w+) : ", inspect.cleandoc(kind.__doc__), re.MULTILINE)
    assert sorted(explained) == sorted(inspect.signature(kind).parameters)
    assert ">>>" in kind.__doc__
    manual = (Path(__file__).parents[2] / "docs/conventions.md").read_text(encoding="utf-8")
    assert f"| `{kind.__name__}(" in manual


def test_every_family_has_a_kernel():
    kernels = [example_of(kind) for kind in STATIONARY]
    kernels += [kg.Matern(1, 1, 1.5), kg.Matern(1, 1, 2.5), kg.Power(1, 1), kg.Periodic(1, 1, 1)]
    kernels += [kg.RationalQuadratic(1, 1, 1), kg.Nugget(1), kg.Shared(1), kg.Constant(1)]
    families = {part.family for kernel in kernels for part in kernel.describe(PLANE)}
    assert families == {family for family in Family if not traits_of(family).reads_features}


def test_the_core_refuses_a_family_or_a_derivative_that_it_lacks():
    with pytest.raises(ValueError, match="a family that it knows"):
        core.native.Covariance([Structure(len(Family), range(2), 1.0)], 2)
    covariance = core.native.Covariance([Structure(Family.SPHERICAL, range(2), 1.0)], 2)
    with pytest.raises(ValueError, match="differentiate_shape"):
        core.native.Derivatives(covariance, [(0, core.native.DerivativeKind.LOG_SHAPE, None)])


@pytest.mark.parametrize("kind", STATIONARY, ids=name_of)
def test_it_matches_its_formula(kind, every_variant):
    kernel = example_of(kind, sill=2.0, range=8.0)
    u = np.r_[0, np.geomspace(1e-9, 0.1, 20), np.linspace(0.1, 3, 117), 1, 1e3]
    assert_allclose(kernel([0], 8 * u)[0], 2 * oracle.correlation(kernel, u), rtol=0, atol=5e-14)


@pytest.mark.parametrize("kind", STATIONARY, ids=name_of)
def test_its_text_rebuilds_it(kind):
    kernel = example_of(kind, anisotropy=(30, 0.5))
    assert "__dataclass_params__" in vars(kind), "Add @dataclass(frozen=True, repr=False)."
    assert not kernel.holds_code
    assert parse_kernel(repr(kernel)) == kernel


@pytest.mark.parametrize("kind", STATIONARY, ids=name_of)
def test_its_derivatives_match_differences_of_its_formula(kind, every_variant):
    parameters = Parameters(kind(anisotropy="fit"), PLANE, 2.0)
    theta = parameters.start(0.4, 0.1, 0.2) + 0.1
    vector = np.sin(np.arange(len(POINTS)))
    expected = []
    for step in 1e-6 * np.eye(len(theta)):
        above = oracle.covariance(parameters.kernel_at(theta + step), POINTS)
        below = oracle.covariance(parameters.kernel_at(theta - step), POINTS)
        expected.append(np.sum((above - below) * np.outer(vector, vector)) / 2e-6)
    assert_allclose(derivatives_along(vector, parameters.setting(theta)), expected, 1e-6, 1e-7)


@pytest.mark.parametrize("kind", STATIONARY, ids=name_of)
def test_its_traits_are_those_of_its_formula(kind):
    kernel = example_of(kind)
    (structure,) = kernel.describe(PLANE)
    traits = structure.traits
    u = np.linspace(0, 10, 1001)
    profile = oracle.correlation(kernel, u)
    assert traits.is_radial
    assert traits.has_sill
    assert traits.is_compact == (np.abs(profile[u >= 1]).max() < 1e-15)
    assert traits.oscillates == (np.diff(profile).max() > 1e-12)
    assert kernel.has_many_maxima == (traits.is_compact or traits.oscillates)
    if not kind.shape_bounds:
        falls = 1 - oracle.correlation(kernel, np.array([1e-4, 2e-4]))
        assert traits.has_cusp == (falls[1] / falls[0] < 3)
    assert (traits.stand_in is not None) == traits.is_compact


@pytest.mark.parametrize("kind", STATIONARY, ids=name_of)
def test_a_stand_in_is_as_rough_at_zero(kind):
    (structure,) = example_of(kind).describe(PLANE)
    if structure.traits.stand_in is None:
        return
    family, factor = structure.traits.stand_in
    u = np.linspace(0, 0.1, 50)
    ours = np.polyfit(u, radial_profile(structure, u), 7)[::-1]
    theirs = np.polyfit(u, radial_profile(replace(structure, family=family, sill=factor), u), 7)
    power = 1 if structure.traits.has_cusp else 3  # the lowest odd one
    assert theirs[::-1][power] == pytest.approx(ours[power], rel=0.05)


@pytest.mark.parametrize("kind", STATIONARY, ids=name_of)
def test_it_is_refused_in_the_dimensions_where_its_spectrum_turns_negative(kind):
    kernel = example_of(kind)
    (structure,) = kernel.describe(PLANE)
    max_dims = structure.traits.max_dims
    if max_dims is None:
        assert is_positive_definite(structure, 8)
        return
    assert is_positive_definite(structure, max_dims)
    if kind.__name__ not in INVALID_BELOW_DETECTION:
        assert not is_positive_definite(structure, max_dims + 1), "See INVALID_BELOW_DETECTION."
    assert kernel(np.zeros((1, max_dims))) == pytest.approx(1)
    with pytest.raises(kg.KrigingError, match=f"only in up to {max_dims}"):
        kernel(np.zeros((1, max_dims + 1)))
