"""The Gaussian log-likelihood, from the few numbers that a solver computes for it."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .system import System
from .vecchia import Conditioning, Sums

# A nugget of this share of the variance keeps the likelihood of very smooth kernels computable.
JITTER = 1e-11


@dataclass(frozen=True, eq=False)
class LikelihoodTerms:
    """The parts of the likelihood under a covariance K and a drift F.

    Attributes
    ----------
    count
        The number of samples whose density it is.
    trend_size
        The number of the trend's terms.
    log_determinant
        log |K|.
    trend_log_determinant
        log |F' K⁻¹ F| − log |F' F|, which does not depend on how the trend is written.
    quadratics
        r' K⁻¹ r, for the residuals r of each set of values from its trend.
    """

    count: int
    trend_size: int
    log_determinant: float
    trend_log_determinant: float
    quadratics: Floats

    @classmethod
    def of_system(cls, system: System) -> "LikelihoodTerms":
        """The exact terms."""
        samples = system.samples
        information = 2 * float(np.log(np.abs(system.r.diagonal())).sum())
        return cls(
            len(samples),
            len(samples.drift),
            2 * float(np.log(system.factor.diagonal()).sum()),
            information - samples.drift_log_determinant,
            np.sum(system.residuals**2, axis=1),
        )

    @classmethod
    def of_vecchia(cls, conditioning: Conditioning, sums: Sums) -> "LikelihoodTerms":
        """The terms of Vecchia's approximation, from the conditioning's sums."""
        samples = conditioning.samples
        sets = len(samples.values)
        gram = sums.grams[0]
        to_residuals = sums.to_residuals(sets)
        information = np.linalg.slogdet(gram[sets:, sets:])[1]
        return cls(
            len(conditioning.subjects),
            len(samples.drift),
            sums.log_determinants[0],
            information - samples.drift_log_determinant,
            np.sum(to_residuals * (gram @ to_residuals), axis=0),
        )

    def degrees_of_freedom(self, restricted: bool) -> int:
        """The number of samples, less that of the trend's terms if the likelihood is restricted."""
        return self.count - self.trend_size if restricted else self.count

    def log_density(self, restricted: bool, scale: float = 1.0) -> float:
        """The log-likelihood of the first set of values, under the covariance `scale` · K."""
        log_determinant = self.log_determinant
        if restricted:
            log_determinant += self.trend_log_determinant
        constant = self.degrees_of_freedom(restricted) * np.log(2 * np.pi * scale)
        return -0.5 * float(log_determinant + self.quadratics[0] / scale + constant)
