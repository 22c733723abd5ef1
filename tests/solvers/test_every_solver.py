"""What every solver must do. A new `Method` is found by itself, and needs a row in `CASES`."""

import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from strategies import layout

import kriging as kg
from kriging.covariance.description import Domain, covariance_matrix
from kriging.notes import collecting_notes
from kriging.solvers import limits
from kriging.solvers.base import Solver
from kriging.solvers.choice import Method, solver_for
from kriging.solvers.local import LocalSolver
from kriging.solvers.samples import Samples
from kriging.solvers.targets import Chart, Lattice, Request, Scatter


@dataclass(frozen=True)
class Case:
    """How a method is asked for, and how near to the dense oracle it must come.

    `error` bounds the errors of the means, in the oracle's standard deviations, and the relative
    errors of the variances. `choose_method` must pick it for these `neighbors` and this `kernel`,
    for 400 samples where 100 are the most for exact kriging.
    """

    error: float
    neighbors: object = "auto"
    kernel: kg.Kernel | None = None


CASES = {
    "exact": Case(1e-7, "all"),
    "moving_window": Case(0.3, kg.Neighborhood(150)),
    "patches": Case(0.1),
    "residual_windows": Case(0.1, kernel=kg.RBF(1, 9).on(0) * kg.Exponential(1, 9).on(1)),
}

KERNEL = kg.Exponential(1, 15) + kg.Nugget(0.1)
NOISE = 0.05
POINTS = layout("uniform", 400, 0)
TARGETS = layout("uniform", 40, 1)


def drift_at(points):
    return np.vstack([np.ones(len(points)), points.T / 100])


def values_of(seed):
    return oracle.draw(KERNEL + kg.Nugget(NOISE), POINTS, seed) + POINTS[:, 0] / 20


def solver_of(method, kernel=KERNEL, noise=NOISE, threads=None):
    domain = Domain.around(POINTS.T, 2, 1e-12)
    noises = np.full(len(POINTS), noise)
    monomials = (), (0,), (1,)
    samples = Samples.arranged(
        domain, POINTS.T, values_of(0)[None], drift_at(POINTS), noises, monomials
    )
    return solver_for(method, kernel.describe(domain), samples, CASES[method].neighbors, threads)


@pytest.fixture(params=get_args(Method))
def method(request):
    assert request.param in CASES, f"Add a row for {request.param!r} to CASES."
    return request.param


@pytest.fixture
def solver(method):
    return solver_of(method)


def test_a_fit_can_choose_it_and_the_manual_names_it(method, monkeypatch):
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 100)
    case = CASES[method]
    model = kg.fit(POINTS, values_of(0), kernel=case.kernel or KERNEL, neighbors=case.neighbors)
    assert model.fitted.predictor.method == method
    manual = Path(__file__).parents[2] / "docs" / "saved-models.md"
    assert f'`"{method}"`' in manual.read_text(encoding="utf-8")


def predict(solver, targets, points):
    """Rows with the means and then the variance, for targets that lie at the points."""
    results = np.full((len(solver.samples.values) + 1, *targets.shape), np.nan)
    drift = [term.reshape(targets.shape) for term in drift_at(points)]
    if isinstance(targets, Scatter):
        drift = [term[0] for term in drift]
    solver.predict(Request(targets, drift, results[:-1], results[-1], solver.threads))
    return results.reshape(len(results), -1)


def predict_at(solver, points):
    return predict(solver, Scatter(points.T.copy()), points)


def kriged(points, values, targets):
    return oracle.krige(KERNEL, points, values, targets, "linear", NOISE).T


def assert_near(actual, expected, method):
    errors = (actual[0] - expected[0]) / np.sqrt(expected[1])
    assert np.abs(errors).max() < CASES[method].error
    assert_allclose(actual[1], expected[1], rtol=CASES[method].error)


def test_it_says_what_it_is(solver, method):
    assert solver.method
    assert solver.is_exact == (CASES[method].error <= 1e-7)
    assert solver.max_folds is None or solver.max_folds >= 10
    assert solver.window in (None, CASES[method].neighbors)
    assert solver.is_windowed or solver.window is None
    assert solver.caution == ""


def test_scattered_targets(solver, method):
    assert_near(predict_at(solver, TARGETS), kriged(POINTS, values_of(0), TARGETS), method)


def test_a_masked_lattice(solver, method):
    x = np.linspace(5, 95, 7)
    y = np.linspace(90, 10, 5)
    cells = np.reshape(np.meshgrid(x, y), (2, -1)).T
    inside = np.arange(35) % 4 > 0
    lattice = Lattice(x, y, Chart(np.eye(2), np.zeros(2)), inside.reshape(5, 7))
    actual = predict(solver, lattice, cells)
    assert_near(actual[:, inside], kriged(POINTS, values_of(0), cells[inside]), method)
    assert np.isnan(actual[:, ~inside]).all()


def test_other_values_leave_the_solver_as_it_was(solver, method):
    before = predict_at(solver, TARGETS)
    sets = np.array([values_of(1), values_of(2)])
    other = solver.with_values(sets[:, solver.samples.rows])
    actual = predict_at(other, TARGETS)
    for number, values in enumerate(sets):
        assert_near(actual[[number, -1]], kriged(POINTS, values, TARGETS), method)
    assert other.method == solver.method
    assert_array_equal(predict_at(solver, TARGETS), before)


@pytest.mark.parametrize("fold_count", [3, len(POINTS)])
def test_held_out_samples(solver, method, fold_count):
    points = solver.samples.positions.T
    values = solver.samples.values[0]
    folds = np.arange(len(points)) % fold_count
    means, variances = solver.hold_out(folds)
    for fold in range(0, fold_count, fold_count // 8 + 1):
        held = folds == fold
        expected = kriged(points[~held], values[~held], points[held])
        assert_near([means[0, held], variances[held]], expected, method)


@pytest.mark.parametrize(("most", "tolerance"), [(10_000, 1e-9), (399, 1e-3)])
def test_the_joint_covariance(solver, most, tolerance, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DENSE_POSTERIOR_SAMPLES", most)
    monkeypatch.setattr("kriging.solvers.nearby._TREND_SAMPLES", 60)
    targets = TARGETS / 5 + 40
    system = solver.system_near(targets.T.copy())
    whitened = system.solve(
        covariance_matrix(system.description, targets.T, system.samples.positions)
    )
    errors = system.trend_coupling @ drift_at(targets) + system.q @ whitened.T
    actual = oracle.covariance(KERNEL, targets) - whitened @ whitened.T + errors.T @ errors
    expected = oracle.joint(KERNEL, POINTS, targets, "linear", NOISE)
    assert_allclose(actual, expected, atol=tolerance)
    assert solver.is_exact or len(system.samples) <= most


def test_the_trends_coefficients(solver, method):
    drift = drift_at(POINTS)
    matrix = oracle.covariance(KERNEL, POINTS) + NOISE * np.eye(len(POINTS))
    covariance = np.linalg.inv(drift @ np.linalg.solve(matrix, drift.T))
    mean = covariance @ drift @ np.linalg.solve(matrix, values_of(0))
    actual = solver.coefficients(np.empty((0, len(POINTS))), np.empty(0))
    assert_near([actual[0], actual[1].diagonal()], [mean, covariance.diagonal()], method)
    assert_allclose(actual[1], covariance, atol=CASES[method].error * covariance.max())


@pytest.mark.parametrize("max_dense_samples", [400, 399])
def test_the_likelihood(solver, max_dense_samples):
    expected = oracle.restricted_likelihood(KERNEL, POINTS, values_of(0), "linear", NOISE)
    actual = solver.likelihood_terms(max_dense_samples).log_density(restricted=True)
    may_approximate = not solver.is_exact and max_dense_samples < len(POINTS)
    assert actual == pytest.approx(expected, abs=0.5 if may_approximate else 1e-8)


def answers_of(solver):
    mean, covariance = solver.coefficients(np.empty((0, len(POINTS))), np.empty(0))
    size = len(solver.system_near(TARGETS.T.copy()).samples)
    return np.r_[predict_at(solver, TARGETS).ravel(), mean, covariance.ravel(), size]


@pytest.mark.parametrize("limit", [1, 10**9])
def test_a_method_once_chosen_ignores_the_limit_that_chose_it(method, limit, monkeypatch):
    expected = answers_of(solver_of(method))
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", limit)
    assert_array_equal(answers_of(solver_of(method)), expected)


def test_the_thread_count_changes_no_bit(method):
    assert_array_equal(
        answers_of(solver_of(method, threads=1)), answers_of(solver_of(method, threads=3))
    )


def test_a_stabilising_term_is_named_before_any_map(method):
    assert "stabilising term" in solver_of(method, kg.Gaussian(1, 100), noise=0.0).caution


def test_a_stabilising_term_that_only_a_map_needs_is_noted_there_and_not_remembered(monkeypatch):
    monkeypatch.setattr(LocalSolver, "_probes_are_stabilised", False)
    solver = solver_of("moving_window", kg.Gaussian(1, 100), noise=0.0)
    with collecting_notes() as notes:
        predict_at(solver, TARGETS)
    assert any("stabilising term" in note for note in notes)
    assert solver.caution == ""


def test_no_operation_has_a_default_that_a_new_solver_could_inherit_unawares():
    operations = {name for name, member in vars(Solver).items() if inspect.isfunction(member)}
    assert operations - {"__init__"} <= Solver.__abstractmethods__
