import pickle

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import erf
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as theirs
from strategies import expressions, laplace, layout, powers, wobble

import kriging as kg
from kriging.kernels import parse_kernel
from kriging.solvers import limits
from kriging.solvers.index import Index
from kriging.solvers.vecchia import Conditioning
from kriging.statistics.likelihood import objective_of
from kriging.statistics.parameters import Parameters


@pytest.mark.parametrize("dims", [1, 2, 6])
@given(st.data())
def test_any_expression_matches_the_formulas(every_variant, dims, data):
    kernel = data.draw(expressions(dims))
    a, b = np.split(layout("uniform", 30, 0, dims), [19])
    b[0] = a[3]
    assert_allclose(kernel(a), oracle.covariance(kernel, a), rtol=1e-10, atol=1e-11)
    assert_allclose((2.5 * kernel)(a, b), 2.5 * oracle.covariance(kernel, a, b), 1e-10, 1e-11)
    assert np.linalg.eigvalsh(kernel(a)).min() > -1e-10 * kernel(a).max()


@settings(max_examples=60)
@given(st.data(), st.integers(1, 4), st.sampled_from([0.5, "constant", "linear"]))
def test_any_expression_works_with_every_solver(data, dims, trend):
    kernel = data.draw(expressions(dims))
    points = layout("uniform", 55, 1, dims)
    samples = points[:40]
    targets = points[37:]
    values = np.sin(points[:40, 0] / 9)
    expected = oracle.krige(kernel, samples, values, targets, trend, 0.1)
    options = {"kernel": kernel, "trend": trend, "noise": 0.1}
    for neighbors in "all", kg.Neighborhood(radius=1e4):
        model = kg.fit(samples, values, neighbors=neighbors, **options)
        assert_allclose(pickle.loads(pickle.dumps(model)).predict(targets), expected, atol=1e-7)
        left_out = oracle.krige(kernel, samples[1:], values[1:], samples[:1], trend, 0.1)
        assert_allclose(
            model.cross_validate().table[["prediction", "variance"]][:1], left_out, atol=1e-7
        )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MAX_EXACT_SAMPLES", 10)
        large = kg.fit(samples, values, **options).predict(targets)
    assert_allclose(large.prediction, expected[:, 0], atol=1e-4)


def test_a_grid_of_a_kernel_with_features_is_its_points():
    kernel = kg.Exponential(1, 20).scaled_by(wobble) + kg.Linear(1e-3) + kg.Custom(laplace, 1)
    samples = layout("uniform", 50, 0)
    grid = kg.krige(samples, samples[:, 0], kernel=kernel, resolution=9)
    cells = np.reshape(np.meshgrid(grid.x, grid.y), (2, -1)).T
    expected = oracle.krige(kernel, samples, samples[:, 0], cells)
    assert_allclose(grid.to_dataarray().values.reshape(2, -1).T, expected, atol=1e-9)


FREE = [
    kg.RBF(length_scale="each") + kg.Nugget(),
    kg.RationalQuadratic(axes=(2, 0), length_scale="each") + kg.Constant() + kg.Nugget(),
    kg.Periodic() * kg.Matern(anisotropy="fit", axes=(0, 2)) + kg.Nugget(),
    kg.Cubic() + kg.HoleEffect() * kg.Linear(axes=1) + kg.Nugget(),
    kg.MLP() + kg.Basis(powers) + kg.Custom(laplace) + kg.Nugget(),
    (kg.Exponential() + kg.Nugget()).scaled_by(wobble) * (kg.MLP() + kg.RBF(sill=2)),
]


@pytest.mark.parametrize("restricted", [True, False])
@pytest.mark.parametrize("kernel", FREE, ids=repr)
def test_gradients_match_finite_differences(every_variant, kernel, restricted):
    points = layout("uniform", 45, 0, 3)
    points[1] = points[0]
    training = kg.fit(
        points, np.sin(points).sum(axis=1), kernel="Nugget(1)"
    ).fitted.input_data.training.featured(kernel)
    samples = training.prepare(training.trend("linear"), kg.statistics.transforms.Identity())
    parameters = Parameters(kernel, samples.domain, 2.0)
    theta = parameters.start(0.2, 0.3, 0.2) - 0.1
    setting = parameters.setting(theta)
    exact = objective_of(samples, 1, restricted)
    expected = [
        (
            exact(parameters.setting(theta + h).description).value()
            - exact(parameters.setting(theta - h).description).value()
        )
        / 2e-5
        for h in 1e-5 * np.eye(len(theta))
    ]
    vecchia = objective_of(Conditioning.build(Index(samples, None), 1, size=45), 1, restricted)
    for objective in exact, vecchia:
        slopes = objective(setting.description).score(setting.directions, 1)
        assert_allclose(setting.jacobian @ slopes.gradient, expected, rtol=1e-5, atol=1e-5)


PAIRS = [
    ("2 * RBF(1, (1, 3))", 2 * theirs.RBF([1, 3]), 2),
    ("RationalQuadratic(1, 2, 0.6) + Constant(3)", theirs.RationalQuadratic(2, 0.6) + 3, 4),
    ("Periodic(1, 1.2, 2.5) * RBF(1, 9)", theirs.ExpSineSquared(1.2, 2.5) * theirs.RBF(9), 1),
    ("(Linear(1) + Constant(4)) * (Linear(1) + Constant(4))", theirs.DotProduct(2) ** 2, 3),
    ("Matern(1, 1, 1.5) + Nugget(0.2)", theirs.Matern(3**0.5) + theirs.WhiteKernel(0.2), 2),
]


@pytest.mark.parametrize(("text", "other", "dims"), PAIRS, ids=[pair[0] for pair in PAIRS])
def test_the_posterior_equals_scikit_learns(text, other, dims):
    samples, targets = np.split(layout("uniform", 60, 0, dims) / 15, [45])
    values = np.sin(samples).sum(axis=1)
    peer = GaussianProcessRegressor(other, alpha=0.05, optimizer=None).fit(samples, values)
    model = kg.fit(samples, values, kernel=text, trend=0, noise=0.05)
    mean, covariance = peer.predict(targets, return_cov=True)
    assert_allclose(model.predict(targets).prediction, mean, atol=1e-8)
    assert_allclose(model.covariance(targets), covariance, atol=1e-8)
    assert model.log_likelihood == pytest.approx(peer.log_marginal_likelihood(), abs=1e-7)


@pytest.mark.parametrize(
    ("truth", "free", "dims", "count"),
    [
        ("RBF(2, (10, 40, 900, 25))", "RBF(length_scale='each')", 4, 250),
        ("RationalQuadratic(1, 8, 0.5)", "RationalQuadratic()", 2, 200),
        ("Periodic(1, 0.8, 7.3) * RBF(1, 90)", "Periodic() * RBF()", 1, 150),
        ("Periodic(1, 1, 3.1) + Linear(1e-3)", "Periodic() + Linear()", 1, 500),
        ("MLP(3, 1e-3, 2)", "MLP()", 2, 100),
        ("HoleEffect(1, 3)", "HoleEffect()", 2, 250),
        (
            "Cubic(1, 30, axes=(0, 1)) * Exponential(1, 50, axes=2)",
            "Cubic(axes=(0, 1)) * Exponential(axes=2)",
            3,
            400,
        ),
    ],
)
@pytest.mark.parametrize("likelihood", ["reml", "ml"])
def test_a_fit_is_at_least_as_likely_as_the_truth(truth, free, dims, count, likelihood):
    points = layout("uniform", count, 3, dims)
    truth = f"{truth} + Nugget(0.02)"
    values = oracle.draw(parse_kernel(truth), points)
    true, estimated = (
        kg.fit(points, values, kernel=text, likelihood=likelihood)
        for text in (truth, f"{free} + Nugget()")
    )
    assert -1e-3 < estimated.log_likelihood - true.log_likelihood < 10
    assert parse_kernel(repr(estimated.kernel)) == estimated.kernel


def test_plain_maximum_likelihood_of_a_nugget_divides_by_n():
    values = np.random.default_rng(0).standard_normal(12)
    for likelihood, lost in ("ml", 0), ("reml", 1):
        model = kg.fit(np.arange(12), values, kernel="Nugget()", likelihood=likelihood)
        assert model.kernel.sill == pytest.approx(values.var(ddof=lost))


@pytest.mark.parametrize(
    ("kernel", "features"), [(kg.Linear(0.3), np.array), (kg.Basis(powers, 0.3), powers)]
)
def test_a_basis_is_bayesian_linear_regression(kernel, features):
    samples, targets = np.split(layout("uniform", 40, 0) + 50, [30])
    values = np.sin(samples[:, 0] / 30)
    A = features(samples)
    covariance = np.linalg.inv(A.T @ A / 0.1 + np.eye(A.shape[1]) / 0.3)
    mean = covariance @ A.T @ values / 0.1
    B = features(targets)
    model = kg.fit(samples, values, kernel=kernel, trend=0, noise=0.1)
    assert_allclose(model.predict(targets).prediction, B @ mean, atol=1e-8)
    assert_allclose(model.covariance(targets), B @ covariance @ B.T, atol=1e-8)
    assert_allclose(model.weights().mean, mean, atol=1e-9)
    assert_allclose(model.weights().covariance, covariance, atol=1e-9)


def test_a_dense_radial_basis_tends_to_the_rbf_kernel():
    centres = np.linspace(-15, 15, 301)
    width = 1.3
    x = np.linspace(-4, 4, 17)
    basis = kg.RadialBasis(centres, width, sill=0.1 / (width * np.sqrt(np.pi / 2)))
    assert_allclose(basis(x), kg.RBF(1, width)(x), atol=1e-12)


def test_mlp_is_the_average_over_random_erf_networks():
    rng = np.random.default_rng(0)
    x = layout("uniform", 6, 0) / 40 - 1
    units = erf(x @ rng.normal(0, np.sqrt(3 / 2), (2, 400_000)) + rng.normal(0, 0.5, 400_000))
    assert_allclose(kg.MLP(2 / np.pi, 3, 0.5)(x), units @ units.T / 400_000, atol=5e-3)


def test_the_ground_and_height_of_the_globe_can_be_parted():
    points = layout("uniform", 30, 0, 3) / [10, 10, 1]
    kernel = kg.Exponential(1, 3e5).on(0, 1) * kg.RBF(1, 40).on(2) + kg.Nugget(0.1)
    result = kg.fit(points[:25], points[:25, 2], kernel=kernel, crs=4326).predict(points[25:])
    flat = np.c_[oracle.earth_centred(points[:, :2]), points[:, 2]]
    same = kg.Exponential(1, 3e5).on(0, 1, 2) * kg.RBF(1, 40).on(3) + kg.Nugget(0.1)
    assert_allclose(result, oracle.krige(same, flat[:25], points[:25, 2], flat[25:]))
    with pytest.raises(kg.KrigingError, match="parts longitude from latitude"):
        kg.fit(points, points[:, 2], kernel=kg.RBF(1, 1, axes=0), crs=4326)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: kg.Power(1, 1) * kg.RBF(1, 1), "cannot be in a product"),
        (lambda: -1 * kg.RBF(1, 1), "greater than 0"),
        (lambda: kg.Cubic(1, 1), "not a valid covariance in 4"),
        (lambda: kg.HoleEffect(1, 1), "not a valid covariance in 4"),
        (lambda: kg.RBF(1, (1, 2)), "each of the 4 coordinates"),
        (lambda: kg.RBF(1, 1, axes=4), "counts from 0"),
        (lambda: kg.Linear(1, axes=4), "counts from 0"),
        (lambda: kg.RBF(1, 1, axes=(0, 0)), "different"),
        (lambda: kg.Basis(3), "takes a function"),
        (lambda: kg.Basis(lambda x: x.T, 1), r"a row for each of 5 points, not shape \(4, 5\)"),
        (lambda: kg.Custom(lambda a, b: np.nan * a @ b.T, 1), "NaN"),
        (lambda: kg.Custom(lambda a, b: -a @ b.T, 1), "has an eigenvalue of -"),
        (lambda: kg.RBF(1, 1, axes=2).on(0, 1), "too few"),
        (lambda: parse_kernel("Custom(f)"), "cannot be given as text"),
        (lambda: parse_kernel("*".join(["(RBF() + MLP())"] * 40)), "more than 500 factors"),
    ],
)
def test_what_is_no_covariance_is_refused(make, message):
    with pytest.raises(kg.KrigingError, match=message):
        make()(layout("uniform", 5, 0, 4))


def test_axes_compose_and_python_sums_and_powers_work():
    a = kg.RBF(1, 20)
    b = kg.Exponential(2, 30)
    points = layout("uniform", 9, 0, 4)
    assert (a.on(0) * b.on(1)).on(3, 2) == a.on(3) * b.on(2)
    assert_allclose((sum([a, b]) ** 3)(points), (a(points) + b(points)) ** 3)


@pytest.mark.parametrize("start", [2000, 5000])
def test_a_line_is_fitted_far_from_the_origin(start):
    t = start + np.arange(100) / 12
    y = 0.6 * (t - start) + np.random.default_rng(0).normal(0, 0.1, 100)
    model = kg.fit(t, y, kernel="Linear() + Constant() + Nugget()", trend=0)
    assert model.cross_validate().scores.rmse < 0.11
