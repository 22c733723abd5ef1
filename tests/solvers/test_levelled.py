"""Every solver with errors of groups, against the dense formulas."""

from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from surveys import flight_lines

import kriging as kg
from kriging.covariance.description import Domain
from kriging.solvers import levelled, levelling
from kriging.solvers.choice import Method, solver_for
from kriging.solvers.samples import Samples
from kriging.solvers.targets import Chart, Lattice, Request, Scatter

KERNEL = kg.Matern(4, 12, 1.5) + kg.Nugget(0.1)
NOISE = 0.05
VARIANCES = {"offset": 3.0, "drift": 0.5}
ERRORS = {"exact": 1e-7, "moving_window": 0.2, "patches": 0.15, "residual_windows": 0.15}
TARGETS = np.random.default_rng(1).uniform(0, 100, (30, 2))


@cache
def samples():
    points, lines = flight_lines(count=8, length=30)
    lines[:4] = -1
    values = oracle.draw(KERNEL, points) + np.random.default_rng(2).normal(0, 2, 12)[lines]
    domain = Domain.around(points.T, 2, 1e-12)
    ones = np.ones((1, len(points)))
    plain = Samples.arranged(domain, points.T, values[None], ones, NOISE * ones[0], ((),))
    return replace(plain.with_groups(lines[plain.rows]), group_variances=VARIANCES)


def covariance_of_readings():
    same = samples().groups[:, None] == samples().groups
    along = samples().group_shapes[1]
    errors = same * (VARIANCES["offset"] + VARIANCES["drift"] * np.outer(along, along))
    return oracle.covariance(KERNEL, samples().positions.T) + errors + NOISE * np.eye(len(same))


def kriged(rows, cross, priors):
    """Ordinary kriging from some rows of the samples, by the bordered system."""
    matrix = np.pad(covariance_of_readings()[np.ix_(rows, rows)], (0, 1), constant_values=1)
    matrix[-1, -1] = 0
    sides = np.pad(cross, ((0, 1), (0, 0)), constant_values=1)
    weights = np.linalg.solve(matrix, sides)
    return samples().values[0, rows] @ weights[:-1], priors - np.sum(weights * sides, axis=0)


def field_at(points):
    cross = oracle.covariance(KERNEL, samples().positions.T, points)
    return kriged(np.arange(len(samples())), cross, 4.1)


def solver_of(method):
    description = KERNEL.describe(samples().domain)
    return solver_for(method, description, samples(), kg.Neighborhood(120), 1)


def predict(solver, targets):
    results = np.empty((2, *targets.shape))
    solver.predict(Request(targets, [np.ones(())], results[:1], results[1], 1))
    return results.reshape(2, -1)


def assert_near(actual, expected, error):
    assert np.abs((actual[0] - expected[0]) / np.sqrt(expected[1])).max() < error
    assert_allclose(actual[1], expected[1], rtol=error)


@pytest.fixture(params=get_args(Method))
def method(request):
    return request.param


def test_the_field_is_free_of_the_errors_and_allows_for_them(method):
    actual = predict(solver_of(method), Scatter(TARGETS.T.copy()))
    assert_near(actual, field_at(TARGETS), ERRORS[method])


def test_tiles_see_the_field_alone():
    axis = np.linspace(0.1, 99.9, 400)
    actual = predict(solver_of("exact"), Lattice(axis, axis, Chart(np.eye(2), np.zeros(2))))
    cells = np.reshape(np.meshgrid(axis, axis), (2, -1)).T
    assert_allclose(actual[:, ::997], field_at(cells[::997]), atol=1e-6)


@pytest.mark.parametrize("division", ["lines", "blocks", "singly"])
def test_a_held_out_reading_has_its_lines_error(method, division):
    folds = {
        "lines": samples().groups % 3,
        "blocks": (samples().positions[1] // 15 % 3).astype(np.intp),
        "singly": np.arange(len(samples())),
    }[division]
    means, variances = solver_of(method).hold_out(folds)
    whole = covariance_of_readings()
    for fold in 0, 2:
        held = np.flatnonzero(folds == fold)
        others = np.flatnonzero(folds != fold)
        expected = kriged(others, whole[np.ix_(others, held)], whole[held, held] - NOISE)
        assert_near((means[0, held], variances[held]), expected, 1.5 * ERRORS[method])


def test_the_offsets_and_their_deviations(method):
    errors, means, deviations = solver_of(method).group_weights()
    inverse = np.linalg.inv(covariance_of_readings())
    sums = inverse.sum(axis=0)
    restricted = inverse - np.outer(sums, sums) / sums.sum()
    design = errors.design.toarray()
    expected = (
        design.T @ restricted @ samples().values[0],
        1 - np.diag(design.T @ restricted @ design),
    )
    assert_near((means, deviations**2), expected, ERRORS[method])


def test_many_groups_go_by_conjugate_gradients_and_probes(monkeypatch):
    monkeypatch.setattr(levelling, "MAX_DENSE_UNKNOWNS", 5)
    actual = predict(solver_of("patches"), Scatter(TARGETS.T.copy()))
    assert_near(actual, field_at(TARGETS), 0.35)


def test_fewer_probes_than_weights_give_about_the_variance():
    few = replace(levelled.FULL_EFFORT, probes=16)
    local = solver_of("patches").levelled.for_samples(samples())
    actual = predict(levelled.LevelledSolver(local, few), Scatter(TARGETS.T.copy()))
    assert np.mean(actual[1] / field_at(TARGETS)[1]) == pytest.approx(1, abs=0.15)
