"""Kriging from all the samples, by one dense Cholesky factor."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from ..arrays import Floats, Integers
from ..core.memory import require_memory
from ..core.once import once
from ..covariance.description import Description
from .base import Solver
from .conditioning import caution_about, is_surely_stable, stable_system
from .dense import predict_dense
from .groups import GroupErrors
from .held_out import hold_out_exactly
from .likelihood_terms import LikelihoodTerms
from .samples import Samples
from .system import System
from .targets import Request
from .tiled import Tiling
from .weighted_sets import WeightedSets

# Bytes for each n² of a factor or an inverse: a triangle of doubles, and 5% for its padding.
_TRIANGLE_BYTES = 4.2
# Bytes for each squared size of a fold: three square matrices of doubles.
_FOLD_BYTES = 24
_WEIGHTS_AT_ONCE = 500  # of the groups' errors, whose functions are held; it bounds the memory


def require_room_for_exact(count: int) -> None:
    """Refuses so many samples that their factor would not fit in the free memory."""
    require_memory(
        _TRIANGLE_BYTES * count**2,
        f"Kriging from all {count:,} samples",
        "Use neighbors='auto', or a moving window such as neighbors=32.",
    )


def factored(description: Description, samples: Samples, threads: int | None) -> System:
    """The system of all the samples, stabilised if need be, and refused if there is no room."""
    require_room_for_exact(len(samples))
    return stable_system(description, samples, threads)


class ExactSolver(Solver):
    """Kriges every target from all the samples: on tiles where they pay, and otherwise densely.

    It factors the system when that is first needed, unless it is given the `system`.
    """

    method = "exact kriging from all samples"
    is_exact = True

    def __init__(
        self,
        description: Description,
        samples: Samples,
        threads: int | None,
        system: System | None = None,
    ) -> None:
        super().__init__(description, samples, threads)
        self._given_system = system

    @once
    def _tiling(self) -> Tiling:
        return Tiling(self._given_system or factored(self.description, self.samples, self.threads))

    @property
    def tiling(self) -> Tiling:
        """The system, with what tiled maps have prepared from it."""
        return self._tiling

    @property
    def system(self) -> System:
        """The factored system of all the samples."""
        return self.tiling.system

    @once
    def _caution(self) -> str:
        if is_surely_stable(self.description, self.samples):
            return ""
        return caution_about(self.system)

    @property
    def caution(self) -> str:
        """Names a stabilising term, and a kernel that is too smooth for the values."""
        return self._caution

    def predict(self, request: Request) -> None:
        """Fills the request's means and variances."""
        tiling = self.tiling
        if not tiling.predict(request):
            predict_dense(tiling.system, request, variance=request.needs_variance)

    def hold_out(self, folds: Integers, wanted: Integers | None = None) -> tuple[Floats, Floats]:
        """Predicts every fold from the one factor, in closed form."""
        count = len(self.samples)
        largest_fold = np.bincount(folds[folds >= 0]).max()
        require_memory(
            _TRIANGLE_BYTES * count**2 + _FOLD_BYTES * largest_fold**2,
            f"Validating exact kriging from {count:,} samples",
            "Use neighbors='auto'.",
        )
        return hold_out_exactly(self.system, folds)

    def with_values(self, values: Floats) -> "ExactSolver":
        """A solver for other values, which shares this one's factor."""
        samples = replace(self.samples, values=values)
        return ExactSolver(self.description, samples, self.threads, self.system.over(samples))

    def system_near(self, positions: Floats) -> System:
        """The system of all the samples, wherever the positions are."""
        return self.system

    def coefficients(self, functions: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """The exact posterior of the trend's coefficients β and the weights w of functions Φ.

        With the prior variances S, and W = L⁻¹ Φ S, the mean of w is S Φ' K⁻¹ (y − F β), its
        covariance is S − W' (I − Q Q') W, and its covariance with β is −R⁻¹ Q' W.
        """
        system = self.system
        scaled = variances[:, None] * functions
        whitened = system.solve(scaled) if len(functions) else scaled
        mean = np.r_[system.coupling[0], scaled @ system.weights[0]]
        trend_errors = np.vstack([system.trend_coupling.T, whitened @ system.q.T])
        given_trend = np.diag(variances) - whitened @ whitened.T
        covariance = trend_errors @ trend_errors.T
        return mean, covariance + block_diag(np.zeros_like(system.r), given_trend)

    def levelling_variances(self, nodes: WeightedSets, drift: Floats) -> Floats:
        """Zeros, as this solver levels nothing."""
        return np.zeros(nodes.count)

    def group_weights(self) -> tuple[GroupErrors, Floats, Floats]:
        """The exact posterior, as the errors are functions that the readings' kernel holds."""
        errors = GroupErrors.of(self.samples)
        means = np.empty(len(errors))
        variances = np.empty(len(errors))
        trend_size = len(self.samples.drift)
        for start in range(0, len(errors), _WEIGHTS_AT_ONCE):
            part = slice(start, start + _WEIGHTS_AT_ONCE)
            functions = errors.design[:, part].toarray().T
            mean, covariance = self.coefficients(functions, np.ones(len(functions)))
            means[part] = mean[trend_size:]
            variances[part] = covariance.diagonal()[trend_size:]
        return errors, means, np.sqrt(np.maximum(variances, 0))

    def likelihood_terms(self, max_dense_samples: int) -> LikelihoodTerms:
        """The exact terms, however many the samples are."""
        return LikelihoodTerms.of_system(self.system)
