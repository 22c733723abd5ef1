"""The parts of a kernel that are a few functions with random weights, such as a basis or a cycle.

Every sample tells of those weights, however far away it is. So they are estimated with the global
trend, under their prior, and only the rest of the kernel is left to a window.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from .. import core
from ..arrays import Floats
from ..covariance.description import (
    Description,
    Family,
    Structure,
    covariance_matrix,
    prior_variance,
    products_of,
)
from .low_rank import low_rank
from .samples import Samples
from .targets import Scatter

# What the functions may leave out of a sample's variance, as shares of the rest of that variance:
# the aim, and the mean with which they still serve better than a window.
WANTED_REMAINDER = 1e-6
LARGEST_REMAINDER = 0.1
MOST_FUNCTIONS = 400  # besides a basis's own; with so many, a window takes some five times as long
MOST_ENTRIES = 50_000_000  # of the functions at the samples, which is 400 MB
LEAST_LOCAL_VARIANCE = 1e-10  # of the whole; a window's system must not be all zeros


@dataclass(frozen=True, eq=False)
class RandomEffect:
    """One product of a kernel as φ(x)' w, for weights w that are standard normal."""

    description: Description
    pivots: Samples
    triangle: Floats  # φ at the pivots

    def _at_points(self, positions: Floats, features: Floats | None, threads: int | None) -> Floats:
        return covariance_matrix(
            self.description,
            self.pivots.positions,
            positions,
            threads=threads,
            features=(self.pivots.features, features),
        )

    def at(self, targets: Scatter, threads: int | None) -> tuple[Floats, Floats]:
        """The functions at points or averaged over areas, and the variance that they leave out."""
        domain = self.pivots.domain
        if targets.support is None:
            covariances = self._at_points(targets.positions, targets.features, threads)
        else:
            covariances = np.zeros((len(self.pivots), targets.count))
            for rows, weight in zip(*targets.support, strict=True):
                features = None if self.pivots.features is None else rows[domain.dims + 1 :]
                covariances += weight * self._at_points(rows[: domain.dims], features, threads)
        functions = solve_triangular(self.triangle, covariances, trans="T", check_finite=False)
        covariance = core.native.Covariance(self.description, domain.rows)
        priors, _ = targets.priors(self.description, covariance, threads)
        return functions, np.maximum(priors - np.sum(functions**2, axis=0), 0)


def _candidates(description: Description) -> tuple[list[Description], list[Structure]]:
    """The products that few functions may give, and the structures of the others."""
    has_cycle = any(part.traits.is_periodic for part in description)
    is_intrinsic = any(part.traits.is_intrinsic for part in description)

    def has_few_functions(part: Structure) -> bool:
        if is_intrinsic and part.family == Family.CONSTANT:
            return False  # a window needs the constant that makes a variogram a covariance
        if has_cycle and part.traits.is_analytic and not part.traits.oscillates:
            return True  # the cycle's envelope, or a slow drift beside it
        return part.traits.is_low_rank

    candidates = []
    others: list[Structure] = []
    for factors in products_of(description):
        if all(map(has_few_functions, factors)):
            candidates.append(factors)
        else:
            others += factors
    return candidates, others


@dataclass(frozen=True, eq=False)
class KernelSplit:
    """A kernel as random effects and a local rest."""

    effects: list[RandomEffect]
    local: Description
    remainder: Floats  # what the effects leave out of each sample's variance; it counts as noise

    @classmethod
    def of(cls, description: Description, samples: Samples) -> tuple["KernelSplit", Floats]:
        """The split of a kernel, and the effects' functions (count, n) at the samples."""
        candidates, local = _candidates(description)
        least = LEAST_LOCAL_VARIANCE * prior_variance(description)
        rest = max(prior_variance(tuple(local)) + float(samples.noise.mean()), least)
        effects = []
        remainder = np.zeros(len(samples))
        functions = [np.empty((0, len(samples)))]
        for factors in candidates:
            columns = sum(len(part.axes) for part in factors if part.family == Family.DOT)
            most = columns + min(MOST_FUNCTIONS, MOST_ENTRIES // len(samples))
            expansion = low_rank(factors, samples, WANTED_REMAINDER * rest, most)
            rank = len(expansion.pivots)
            falls_short = rank == most and expansion.remainder.mean() > LARGEST_REMAINDER * rest
            if rank == 0 or falls_short:
                local += factors
            else:
                triangle = np.triu(expansion.functions[:, expansion.pivots])
                effects.append(RandomEffect(factors, samples.subset(expansion.pivots), triangle))
                functions.append(expansion.functions)
                remainder += expansion.remainder
        if prior_variance(tuple(local)) == 0:
            local.append(Structure(Family.CONSTANT, range(0), least))
            remainder += least
        return cls(effects, tuple(local), remainder), np.vstack(functions)
