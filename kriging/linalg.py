"""The core's blocked Cholesky factorisation, for ordinary arrays."""

import numpy as np
from numpy.typing import ArrayLike

from . import core
from .arrays import Floats, as_floats
from .core.memory import require_memory
from .core.threads import run
from .errors import KrigingError

__all__ = ["NotPositiveDefiniteError", "cholesky"]


class NotPositiveDefiniteError(KrigingError, np.linalg.LinAlgError):
    """The matrix that was given to `cholesky` is not positive definite.

    Attributes
    ----------
    pivot : int
        The row, counted from 0, at which the factorisation failed.
    """

    pivot: int


def cholesky(A: ArrayLike, *, threads: int | None = None) -> Floats:
    """Factor a symmetric, positive definite matrix.

    Parameters
    ----------
    A : array_like of shape (n, n)
        The matrix. Only its lower triangle is read, and it is left unchanged.
    threads : int, optional
        The number of threads. By default every core is used.

    Returns
    -------
    ndarray of shape (n, n)
        The lower triangular L with L @ L.T = A.

    Raises
    ------
    NotPositiveDefiniteError
        If a pivot is not positive.

    Examples
    --------
    >>> cholesky([[4, 2], [2, 10]])
    array([[2., 0.],
           [1., 3.]])
    """
    matrix = as_floats(A, "A")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise KrigingError(f"A must be a square matrix, not of shape {matrix.shape}.")
    require_memory(
        12 * matrix.size, f"Factoring a matrix of order {len(matrix):,}", "Free some first."
    )
    factor = np.empty(matrix.shape, order="F")
    if matrix.size == 0:
        return factor
    if not (matrix.flags.forc and matrix.flags.aligned):
        matrix = matrix.copy()

    pivot = run(core.native.MatrixCholesky(matrix, factor), threads).failed_pivot
    if pivot < 0:
        return factor
    if not np.isfinite(matrix[pivot, : pivot + 1]).all():
        raise KrigingError(f"A holds NaN or infinite values in row {pivot}.")
    error = NotPositiveDefiniteError(
        f"A is not positive definite: pivot {pivot} (counted from 0; the leading minor of order "
        f"{pivot + 1}) is not positive. Look for repeated rows, or add to the diagonal."
    )
    error.pivot = pivot
    raise error
