import mpmath
import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose

import kriging as kg

KERNEL = kg.Exponential(1, 0.3) + kg.Nugget(0.1)


@pytest.mark.parametrize("n", [1, 5, 24, 73, 120, 121, 217, 289, 905])
def test_solves_inverse_and_determinant_around_tile_edges(n, every_variant):
    rng = np.random.default_rng(n)
    system = kg.fit(rng.random((n, 2)), rng.random(n), kernel=KERNEL, trend=0).fitted.predictor
    system = system.solver.system
    matrix = oracle.covariance(KERNEL, system.samples.positions.T)
    rows = rng.random((31, n))
    assert_allclose(system.solve(system.solve(rows), True) @ matrix, rows, atol=1e-11)
    inverse = np.linalg.inv(matrix)
    assert_allclose(system.inverse().blocks(np.arange(len(matrix))[None])[0], inverse, atol=1e-11)
    assert_allclose(system.inverse_factor().column_squares(), np.diag(inverse), atol=1e-11)
    log_determinant = 2 * np.log(system.factor.diagonal()).sum()
    assert log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1], abs=1e-9)


def in_high_precision(samples, values, targets, length, jitter):
    def gaussian(a, b):
        a, b = ([mpmath.matrix(p.tolist()) for p in points] for points in (a, b))
        return mpmath.matrix(
            [[mpmath.exp(-((mpmath.norm(p - q) / length) ** 2)) for q in b] for p in a]
        )

    with mpmath.workdps(80):
        matrix = gaussian(samples, samples) + jitter * mpmath.eye(len(samples))
        result = gaussian(targets, samples) * mpmath.lu_solve(matrix, values.tolist())
        return np.array(result.tolist(), float).ravel()


@pytest.mark.filterwarnings("ignore::kriging.KrigingWarning")
@pytest.mark.parametrize("length", [0.2, 0.5, 1, 5])
@pytest.mark.parametrize("roughness", [0, 0.1])
def test_an_ill_conditioned_map_is_right_for_the_model_that_is_reported(length, roughness):
    rng = np.random.default_rng(0)
    samples = rng.random((50, 2))
    targets = rng.random((10, 2))
    values = np.sin(3 * samples.sum(axis=1)) + roughness * rng.standard_normal(50)
    model = kg.fit(samples, values, kernel=kg.Gaussian(1, length), trend=0)
    jitter = model.fitted.predictor.solver.system.jitter
    expected = in_high_precision(samples, values, targets, length, jitter)
    assert_allclose(model.predict(targets).prediction, expected, rtol=1e-5, atol=1e-5)
    assert ("stabilising term" in repr(model)) == (jitter > 0)
    assert jitter == 0 or length > 0.2


def test_a_stabilising_term_is_warned_of_and_stored(meuse):
    with pytest.warns(kg.KrigingWarning, match="stabilising term.*Add a Nugget"):
        surface = kg.krige(meuse, "zinc", kernel=kg.Gaussian(1e5, 2000), resolution=200)
    assert "stabilising term" in surface.attrs["notes"]


def test_a_kernel_too_smooth_for_the_values_is_warned_of(meuse):
    with pytest.warns(kg.KrigingWarning, match="too smooth"):
        kg.krige(meuse, "zinc", kernel=kg.Gaussian(1e5, 300), resolution=200)
