import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import kriging as kg

EDGES = [1, 2, 3, 11, 12, 13, 23, 24, 25, 71, 72, 73, 215, 216, 217, 288, 289, 901, 961, 1513]


def positive_definite(n):
    root = np.random.default_rng(n).standard_normal((n, n))
    return root @ root.T / n + 0.1 * np.eye(n)


@pytest.mark.parametrize("n", EDGES)
def test_matches_lapack_around_tile_edges(n, every_variant):
    matrix = positive_definite(n)
    factor = kg.linalg.cholesky(matrix)
    assert_allclose(factor, scipy.linalg.cholesky(matrix, lower=True), rtol=0, atol=1e-12)
    assert not np.triu(factor, 1).any()


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, lambda a: np.repeat(a, 2, axis=1)[:, ::2], np.tril, np.ndarray.tolist],
)
def test_reads_the_lower_triangle_of_any_layout(form):
    matrix = positive_definite(250)
    assert_array_equal(kg.linalg.cholesky(form(matrix)), kg.linalg.cholesky(matrix))


def test_leaves_a_read_only_input_unchanged():
    matrix = positive_definite(100)
    matrix.flags.writeable = False
    kg.linalg.cholesky(matrix)
    assert_array_equal(matrix, positive_definite(100))


def test_thread_count_changes_no_bit():
    matrix = positive_definite(1000)
    one, two, many = (kg.linalg.cholesky(matrix, threads=count) for count in (1, 2, 7))
    assert_array_equal(one, two)
    assert_array_equal(one, many)


@pytest.mark.parametrize("pivot", [0, 11, 72, 300, 599])
def test_reports_the_pivot_that_failed(pivot):
    matrix = positive_definite(600)
    matrix[pivot, pivot] = -1
    with pytest.raises(kg.KrigingError, match=f"pivot {pivot} ") as raised:
        kg.linalg.cholesky(matrix)
    assert raised.value.pivot == pivot == scipy.linalg.lapack.dpotrf(matrix, lower=1)[1] - 1


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("column", [3, 250])
def test_names_a_row_that_is_not_finite(bad, column):
    matrix = positive_definite(300)
    matrix[250, column] = bad
    with pytest.raises(kg.KrigingError, match="NaN or infinite values in row 250"):
        kg.linalg.cholesky(matrix)


@pytest.mark.parametrize("matrix", [np.ones((2, 3)), np.ones(4), [["a"]], np.eye(2) * 1j])
def test_refuses_what_is_no_real_square_matrix(matrix):
    with pytest.raises(kg.KrigingError, match="A must be"):
        kg.linalg.cholesky(matrix)


def test_an_empty_matrix_has_an_empty_factor():
    assert kg.linalg.cholesky(np.zeros((0, 0))).shape == (0, 0)
