"""The factored kriging system: Cholesky of the covariance, then generalised least squares.

With K = L L' and the drift F, let L⁻¹ F = Q R. Simple, ordinary, universal and external-drift
kriging differ only in F.
"""

from copy import copy
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from .. import core
from ..arrays import Floats
from ..core.threads import run
from ..covariance.description import Description
from .groups import among_readings
from .samples import Samples


class SingularSystemError(ArithmeticError):
    """The covariance matrix is not positive definite in floating point."""


class System:
    """The samples' covariance K, plus `jitter` on its diagonal, factored at once.

    K holds the noise and any errors of the groups, which `covariance` leaves out for the targets.
    `factor` is L, `q` holds Q' and `r` is R. For each set of values y, `projections` holds
    Q' L⁻¹ y and `residuals` holds L⁻¹ (y − F β).
    """

    def __init__(
        self, description: Description, samples: Samples, threads: int | None, jitter: float = 0.0
    ) -> None:
        self.description = description
        self.threads = threads
        self.jitter = jitter
        self.covariance = core.native.Covariance(description, samples.domain.rows)
        self.points = samples.points()
        covariance = self.covariance
        points = self.points
        if samples.group_variances:
            with_errors, readings = among_readings(description, samples)
            covariance = core.native.Covariance(with_errors, readings.domain.rows)
            points = readings.points()
        job = core.native.KernelCholesky(covariance, points, samples.noise + jitter)
        if run(job, threads).failed_pivot >= 0:
            raise SingularSystemError(job.failed_pivot)
        self.factor = job.factor
        self._fit_trend(samples)

    def over(self, samples: Samples) -> "System":
        """A system with the same factor, for other values at the same samples."""
        other: System = copy(self)
        other._fit_trend(samples)
        return other

    def _fit_trend(self, samples: Samples) -> None:
        for cached in "weights", "coupling":  # a copy has those of the old values
            vars(self).pop(cached, None)
        self.samples = samples
        sets = len(samples.values)
        whitened = self.solve(np.vstack([samples.values - samples.offsets[:, None], samples.drift]))
        q, self.r = np.linalg.qr(whitened[sets:].T)
        self.q = q.T
        self.projections = whitened[:sets] @ q
        self.residuals = whitened[:sets] - self.projections @ self.q

    def solve(self, rows: Floats, transposed: bool = False) -> Floats:
        """L⁻¹ b, or L⁻ᵀ b, for each row b."""
        columns = rows.T.copy()
        run(core.native.Substitution(self.factor, columns, transposed), self.threads)
        return columns.T

    @cached_property
    def weights(self) -> Floats:
        """Rows K⁻¹ (y − F β) for each set of values y, and then the rows of (K⁻¹ F R⁻¹)'."""
        return np.ascontiguousarray(self.solve(np.vstack([self.residuals, self.q]), True))

    @cached_property
    def coupling(self) -> Floats:
        """What a target's drift adds to `weights` k: rows β, and then the rows of −R⁻ᵀ."""
        if len(self.r) == 0:
            return np.zeros((len(self.residuals), 0))
        inverse = solve_triangular(self.r, np.eye(len(self.r)), check_finite=False)
        coefficients = self.projections @ inverse.T
        coefficients[:, 0] += self.samples.offsets
        return np.vstack([coefficients, -inverse.T]).copy()

    @property
    def trend_coupling(self) -> Floats:
        """−R⁻ᵀ, which takes a target's drift to its part of the trend's error."""
        return self.coupling[len(self.residuals) :]

    @cached_property
    def smallest_eigenvalue(self) -> float:
        """An estimate of K's smallest eigenvalue from above, by one step of inverse iteration."""
        half = self.solve(np.random.default_rng(0).standard_normal((4, len(self.samples))))
        size = np.abs(half).max()
        return float(np.sum((half / size) ** 2) / np.sum(self.solve(half / size, True) ** 2))

    def inverse_factor(self) -> "core.native.Triangle":
        """L⁻¹."""
        return run(core.native.TriangularInverse(self.factor), self.threads).result

    def inverse(self) -> "core.native.Triangle":
        """The lower triangle of K⁻¹."""
        matrix = self.inverse_factor()
        run(core.native.TriangularSquare(matrix), self.threads)
        return matrix
