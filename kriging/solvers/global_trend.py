"""One trend for a large set of samples, by generalised least squares on Vecchia's approximation."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from ..arrays import Booleans, Floats
from ..covariance.description import Description, prior_variance
from .conditioning import LOCAL_JITTER
from .index import Index
from .samples import Samples
from .vecchia import Conditioning

# So many evenly spread samples say nearly all that there is to say of a polynomial.
SAMPLES_FOR_A_POLYNOMIAL = 20_000
NEIGHBOURS = 63  # more than a fit takes: the trend acts at the scales that few neighbours miss
# A smaller share of the information on a term is the round-off of a subtraction. Such a term gets a
# variance so vast that validation reports no prediction.
LEAST_INFORMATION = 1e-8
NO_INFORMATION = 1e-20
_TERMS_IN_A_TASK = 512  # as in the core
_ENTRIES_AT_ONCE = 1 << 23  # of the tasks' Gram matrices; it bounds the memory


@dataclass(frozen=True, eq=False)
class GlobalTrend:
    """The coefficients of a trend, and a root of their covariance, `whitener' whitener`."""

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
        """The trend of the index's samples. A polynomial alone is estimated from `most` of them."""
        sets = len(index.samples.values)
        terms = len(index.samples.drift)
        if terms == 0:
            return cls(np.zeros((sets, 0)), np.zeros((0, 0)))
        return cls.of_terms(description, terms_for_trend(index, threads, most))

    @classmethod
    def of_terms(cls, description: Description, conditioning: Conditioning) -> "GlobalTrend":
        """The trend of the samples that some terms from `terms_for_trend` are over."""
        return cls._from_gram(_gram(description, conditioning), conditioning.samples)

    @classmethod
    def with_random_effects(
        cls, description: Description, index: Index, threads: int | None, functions: Floats
    ) -> "GlobalTrend":
        """A trend with further terms, whose coefficients have a standard normal prior.

        `functions` (count, samples) holds those terms, in the order of the samples as given.
        """
        if len(functions) == 0:
            return cls.estimate(description, index, threads)
        samples = index.samples
        sets = len(samples.values)
        fixed = len(samples.drift)
        columns = np.vstack([samples.residuals(), samples.drift, functions[:, index.ranks]])
        gram = _gram(description, _conditioning_of(columns, index, threads))
        random = np.arange(sets + fixed, len(gram))
        gram[random, random] += 1
        return cls._from_gram(gram, samples)

    @classmethod
    def _from_gram(cls, gram: Floats, samples: Samples) -> "GlobalTrend":
        """From the Gram matrix of the samples' rough residuals and then of the terms."""
        sets = len(samples.values)
        lower = cholesky(gram[sets:, sets:], lower=True)
        whitener = solve_triangular(lower, np.eye(len(lower)), lower=True)
        coefficients = gram[:sets, sets:] @ whitener.T @ whitener
        fixed = len(samples.drift)
        if fixed:
            coefficients[:, :fixed] += samples.rough_trend
            coefficients[:, 0] += samples.offsets
        return cls(coefficients, whitener)


def terms_for_trend(index: Index, threads: int | None, most: int) -> Conditioning:
    """Vecchia's terms for a trend. Those of a polynomial alone cover only `most` of the samples."""
    samples = index.samples
    if samples.is_noise_informative:
        return Conditioning.build(index, threads)
    count = most if len(samples.drift) == len(samples.monomials) else None
    return Conditioning.build(index, threads, count, NEIGHBOURS)


class Refitting:
    """Estimates a global trend again without some samples, from the terms that involve them.

    The values of the index's samples are `sets` of residuals from the trend, and then the trend's
    whitened terms. Over all samples, those terms have a Gram matrix of I and a gradient of 0.
    """

    def __init__(
        self, description: Description, index: Index, sets: int, threads: int | None
    ) -> None:
        self.description = description
        self.sets = sets
        self.conditioning = _conditioning_of(index.samples.values, index, threads)

    def without(self, held: Booleans) -> GlobalTrend:
        """The change in the trend, on the whitened terms, if the `held` samples are left out."""
        is_affected, replacements = self.conditioning.without(held)
        gram = _gram(self.description, replacements)
        gram -= _gram(self.description, self.conditioning.of_terms(is_affected))

        changes, directions = np.linalg.eigh(gram[self.sets :, self.sets :])
        determined = 1 + changes > LEAST_INFORMATION
        information = np.where(determined, 1 + changes, NO_INFORMATION)
        whitener = (directions / np.sqrt(information)).T
        known = whitener[determined]
        return GlobalTrend(gram[: self.sets, self.sets :] @ known.T @ known, whitener)


def _conditioning_of(columns: Floats, index: Index, threads: int | None) -> Conditioning:
    """Of all the samples, with columns in the index's order in place of their values and drift."""
    conditioning = Conditioning.build(index, threads, None, NEIGHBOURS)
    samples = replace(index.samples, values=columns, drift=columns[:0], monomials=())
    return replace(conditioning, samples=samples)


def _gram(description: Description, conditioning: Conditioning) -> Floats:
    """Summed in stretches, as the core holds a matrix for each of its tasks."""
    size = len(conditioning.samples.residuals_and_drift)
    step = max(_ENTRIES_AT_ONCE // size**2, 1) * _TERMS_IN_A_TASK
    jitter = LOCAL_JITTER * prior_variance(description)
    gram = np.zeros((size, size))
    for start in range(0, len(conditioning.subjects), step):
        stretch = conditioning.of_terms(slice(start, start + step))
        gram += stretch.sums(description, jitter=jitter).grams[0]
    return gram
