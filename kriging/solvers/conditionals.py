"""The weights by which a point of a draw follows from its nearest earlier points.

Those points were each drawn from other neighbours, so together they are not quite a draw of the
field. A smooth kernel has vast weights of alternating sign, which magnify that error by the sum of
their squares. A term on the diagonal damps them, as in ridge regression.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import core
from ..arrays import Floats, Integers
from ..core.threads import run
from ..covariance.description import Description, prior_variance, variances_at
from .samples import Samples

JITTER = 1e-10  # of a point's variance; it keeps the systems positive definite
DAMPING = 1e-2  # of a typical conditional variance, for every point under a smooth kernel
# The sum of a point's squared weights. On grids of 8,000 to 70,000 cells under Gaussian kernels,
# errors grew without bound from point to point at 8, and the damping itself showed in conditional
# draws at 3.5. Under products, errors began to show at 4.
LARGEST_GAIN = 4.0
LARGEST_GAIN_OF_A_PRODUCT = 3.0
DAMPING_STEP = 3.0  # the factor by which a point's damping is raised until its gain is small enough
_TYPICAL_TERMS = 64  # so many terms tell the typical conditional variance


def _largest_gain(description: Description) -> float | None:
    """None where no damping is needed. Any product extrapolates along its smoother axis."""
    if any(part.multiplies for part in description):
        return LARGEST_GAIN_OF_A_PRODUCT
    if any(part.traits.is_smooth for part in description):
        return LARGEST_GAIN
    return None


@dataclass(frozen=True, eq=False)
class Conditioner:
    """Finds the conditional distributions of one field's points."""

    covariance: "core.native.Covariance"
    points: "core.native.Points"
    jitter: Floats
    prior: float
    largest_gain: float | None
    threads: int | None

    @classmethod
    def of(cls, description: Description, points: Samples, threads: int | None) -> "Conditioner":
        """The conditioner of a kernel without a nugget, for points at distinct places."""
        prior = prior_variance(description)
        variances = variances_at(description, points.positions, points.features)
        return cls(
            core.native.Covariance(description, points.domain.rows),
            points.points(),
            JITTER * np.maximum(variances, np.full(len(points), prior)),
            prior,
            _largest_gain(description),
            threads,
        )

    def _solve(
        self, lists: NDArray[np.intc], subjects: Integers, damping: float
    ) -> "core.native.Conditionals":
        job = core.native.Conditionals(
            self.covariance,
            self.points,
            self.jitter + damping,
            np.ascontiguousarray(lists),
            np.ascontiguousarray(subjects),
            self.prior,
        )
        return run(job, self.threads)

    def terms(self, lists: NDArray[np.intc], subjects: Integers) -> "core.native.Conditionals":
        """The weights of each subject's listed neighbours, and its standard deviation."""
        if self.largest_gain is None:
            return self._solve(lists, subjects, 0.0)
        lists = np.asarray(lists)
        some = np.s_[:: len(lists) // _TYPICAL_TERMS + 1]
        deviations = np.asarray(self._solve(lists[some], subjects[some], 0.0).weights)[:, -1]
        damping = DAMPING * float(np.mean(deviations**2))
        terms = self._solve(lists, subjects, damping)

        weights = np.asarray(terms.weights)
        unstable = np.flatnonzero(_gains(weights) > self.largest_gain)
        while len(unstable):
            damping = max(DAMPING_STEP * damping, JITTER * self.prior)
            weights[unstable] = self._solve(lists[unstable], subjects[unstable], damping).weights
            unstable = unstable[_gains(weights[unstable]) > self.largest_gain]
        return terms


def _gains(weights: Floats) -> Floats:
    """The factor by which each term magnifies the variance of errors in its neighbours."""
    return np.einsum("ij,ij->i", weights[:, :-1], weights[:, :-1])
