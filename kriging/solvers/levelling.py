"""Estimates the groups' errors of many samples, by least squares on Vecchia's approximation.

With U' U for the inverse covariance of the field at the samples, X = [F Z] for the trend's terms
and the groups' errors, and W = U X, the unknowns have the precision A = W' W + diag(0, I) and the
mean A⁻¹ W' U y.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, cholesky, solve_triangular

from ..arrays import Booleans, Floats
from ..covariance.description import Description
from .groups import GroupErrors
from .vecchia import Conditioning

# The following are judgements.
MAX_DENSE_UNKNOWNS = 2000  # more go by conjugate gradients, which were as quick at 3,000
_RIDGE = 1e-12  # of the precision's diagonal: it settles a term of the trend that a fold took away
_TOLERANCE = 1e-9  # of a right side's size, where the conjugate gradients end
_MOST_STEPS = 5000


def _conjugate_gradients(matrix: sparse.csr_array, sides: Floats) -> Floats:
    """Solves for each column of `sides`, with the matrix's diagonal as the preconditioner."""
    diagonal = matrix.diagonal()[:, None]
    solution = np.zeros_like(sides)
    residual = sides.copy()
    direction = residual / diagonal
    size = np.sum(residual * direction, axis=0)
    goal = _TOLERANCE**2 * size
    for _ in range(_MOST_STEPS):
        is_open = size > goal
        if not is_open.any():
            break
        image = matrix @ direction
        curvature = np.sum(direction * image, axis=0)
        step = np.divide(size, curvature, out=np.zeros_like(size), where=is_open)
        solution += step * direction
        residual -= step * image
        scaled = residual / diagonal
        previous = size
        size = np.sum(residual * scaled, axis=0)
        direction *= np.divide(size, previous, out=np.zeros_like(size), where=is_open)
        direction += scaled
    return solution


@dataclass(frozen=True, eq=False)
class Levelling:
    """The posterior of the trend's coefficients, and then of the weights of the groups' errors.

    Attributes
    ----------
    whitener
        U, with a row for each of Vecchia's terms and a column for each sample.
    whitened
        W = U X.
    design
        X, with a row for each sample.
    trend_size
        The number of the trend's terms.
    """

    whitener: sparse.csr_array
    whitened: sparse.csr_array
    design: sparse.csr_array
    trend_size: int

    @classmethod
    def of(
        cls, description: Description, terms: Conditioning, drift: Floats, errors: GroupErrors
    ) -> "Levelling":
        """From the terms of the field's likelihood, and the trend's `drift` (terms, samples)."""
        design = sparse.csr_array(sparse.hstack([sparse.csr_array(drift.T), errors.design]))
        whitener = terms.whitener(description)
        return cls(whitener, whitener @ design, design, len(drift))

    def without(self, held: Booleans, description: Description, terms: Conditioning) -> "Levelling":
        """The posterior from all but the `held` samples. The other arguments are those of `of`."""
        is_affected, replacements = terms.without(held)
        kept = np.flatnonzero(~is_affected)
        changed = replacements.whitener(description)
        return Levelling(
            sparse.vstack([self.whitener[kept], changed], format="csr"),
            sparse.vstack([self.whitened[kept], changed @ self.design], format="csr"),
            self.design,
            self.trend_size,
        )

    @property
    def _size(self) -> int:
        return int(self.design.shape[1])

    @property
    def _is_dense(self) -> bool:
        return self._size <= MAX_DENSE_UNKNOWNS

    @property
    def _priors(self) -> Floats:
        return (np.arange(self._size) >= self.trend_size).astype(float)

    @cached_property
    def _precision(self) -> sparse.csr_array:
        gram = self.whitened.T @ self.whitened
        added = self._priors + _RIDGE * gram.diagonal() + 1e-200
        return sparse.csr_array(gram + sparse.diags_array(added))

    @cached_property
    def _factor(self) -> Floats:
        return cholesky(self._precision.toarray(), lower=True, check_finite=False)

    def _solve(self, sides: Floats) -> Floats:
        if self._is_dense:
            return cho_solve((self._factor, True), sides, check_finite=False)
        return _conjugate_gradients(self._precision, sides)

    def means(self, values: Floats) -> Floats:
        """The unknowns' means (k, unknowns) for k sets of values."""
        return self._solve(self.whitened.T @ (self.whitener @ values.T)).T

    def trend_covariance(self) -> Floats:
        """The covariance of the trend's coefficients."""
        return self._solve(np.eye(self._size, self.trend_size))[: self.trend_size]

    def probes(self, most: int) -> Floats:
        """At most so many rows P, for which P' P is the unknowns' covariance.

        That is exact if the unknowns are no more than `most`, and otherwise true in expectation.
        """
        rng = np.random.default_rng(0)

        def signs(count: int) -> Floats:
            return rng.choice([-1.0, 1.0], (count, most)) / np.sqrt(most)

        if self._is_dense:
            sides = np.eye(self._size) if self._size <= most else signs(self._size)
            return solve_triangular(self._factor, sides, trans="T", lower=True).T
        sides = self.whitened.T @ signs(self.whitened.shape[0])
        return self._solve(sides + self._priors[:, None] * signs(self._size)).T

    def deviations(self, probes: Floats) -> Floats:
        """The unknowns' standard deviations: exact if they are few, and else from the probes."""
        if self._is_dense and len(probes) < self._size:
            probes = solve_triangular(self._factor, np.eye(self._size), lower=True)
        return np.linalg.norm(probes, axis=0)
