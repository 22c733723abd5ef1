"""One trend for a large set of samples, by generalised least squares on Vecchia's approximation."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from ..arrays import Floats
from ..kernels.description import Description, prior_variance
from .index import Index
from .vecchia import Conditioning

# So many evenly spread samples say nearly all that there is to say of a polynomial.
SAMPLES_FOR_A_POLYNOMIAL = 20_000
NEIGHBOURS = 63  # more than a fit takes: the trend acts at the scales that few neighbours miss


@dataclass(frozen=True, eq=False)
class GlobalTrend:
    coefficients: Floats  # (sets, terms)
    whitener: Floats  # R⁻ᵀ, for F' K⁻¹ F = R' R

    @classmethod
    def estimate(
        cls,
        description: Description,
        index: Index,
        threads: int | None,
        most: int = SAMPLES_FOR_A_POLYNOMIAL,
    ) -> "GlobalTrend":
        sets, terms = len(index.samples.values), len(index.samples.drift)
        if terms == 0:
            return cls(np.zeros((sets, 0)), np.zeros((0, 0)))
        count = most if terms == len(index.samples.monomials) else None
        conditioning = Conditioning.build(index, threads, count, NEIGHBOURS)
        gram = conditioning.sums(description, jitter=1e-9 * prior_variance(description)).grams[0]
        lower = cholesky(gram[sets:, sets:], lower=True)
        whitener = solve_triangular(lower, np.eye(terms), lower=True)
        correction = gram[:sets, sets:] @ whitener.T @ whitener
        coefficients = index.samples.rough_trend + correction
        coefficients[:, 0] += index.samples.offsets
        return cls(coefficients, whitener)
