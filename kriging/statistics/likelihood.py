"""The likelihood, restricted or not, exact or Vecchia's, with its gradient and information."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import core
from ..arrays import Floats
from ..core.threads import run
from ..covariance.description import Description, Direction, Domain
from ..kernels import Nugget
from ..solvers.base import Solver
from ..solvers.likelihood_terms import JITTER, LikelihoodTerms
from ..solvers.samples import Samples
from ..solvers.system import System
from ..solvers.vecchia import Conditioning
from . import limits


def jitter_of(variance: float, domain: Domain) -> Description:
    """The tiny nugget that keeps the likelihood of a smooth kernel of that variance computable."""
    return Nugget(JITTER * variance).structures(replace(domain, scales=()))


@dataclass(frozen=True)
class Score:
    """The gradient of a log-likelihood, and the information, which is its expected curvature."""

    gradient: Floats
    information: Floats


class Likelihood(ABC):
    """The likelihood at one covariance K, and so at every multiple `scale` · K.

    Attributes
    ----------
    terms : LikelihoodTerms
        The determinants and the quadratic forms that it is made of.
    restricted : bool
        Whether it is the restricted likelihood (REML), which allows for the estimated trend.
    """

    def __init__(self, terms: LikelihoodTerms, restricted: bool) -> None:
        self.terms = terms
        self.restricted = restricted

    @property
    def degrees_of_freedom(self) -> int:
        """The number of samples that count, less the trend's terms if it is restricted."""
        return self.terms.degrees_of_freedom(self.restricted)

    @property
    def best_scale(self) -> float:
        """The multiple of K at which the likelihood is largest."""
        return float(self.terms.quadratics[0]) / self.degrees_of_freedom

    def value(self, scale: float = 1.0) -> float:
        """The log density of the residuals. It does not depend on how the trend is written."""
        return self.terms.log_density(self.restricted, scale)

    @abstractmethod
    def score(self, directions: Sequence[Direction], scale: float) -> Score:
        """The gradient and the information along some changes of the covariance, at `scale` · K."""


class ExactLikelihood(Likelihood):
    """The likelihood from the Cholesky factor of all the samples' covariance."""

    def __init__(self, system: System, restricted: bool = True) -> None:
        super().__init__(LikelihoodTerms.of_system(system), restricted)
        self._system = system

    def score(self, directions: Sequence[Direction], scale: float) -> Score:
        """The gradient and the average information.

        With P the restricted precision and a = P y, the gradient along D is (a' D a − tr P D) / 2.
        The average information, (D a)' P (D a) / 2, needs no product of matrices.
        """
        system = self._system
        derivatives = core.native.Derivatives(system.covariance, directions)
        vectors = system.weights if self.restricted else system.weights[:1]
        job = core.native.Gradient(derivatives, system.points, system.inverse(), vectors)
        run(job, system.threads)
        products = np.sum(job.products, axis=0)[:, : len(system.samples)]
        gradient = products @ system.weights[0] / scale - np.sum(job.traces, axis=0)
        whitened = system.solve(products)
        whitened = whitened - (whitened @ system.q.T) @ system.q
        return Score(gradient / 2, whitened @ whitened.T / (2 * scale))


class VecchiaLikelihood(Likelihood):
    """Vecchia's (1988) approximation: each sample's density given some earlier ones near it."""

    def __init__(
        self, conditioning: Conditioning, description: Description, restricted: bool = True
    ) -> None:
        self.conditioning = conditioning
        self._description = description
        self._sums = conditioning.sums(description)
        super().__init__(LikelihoodTerms.of_vecchia(conditioning, self._sums), restricted)

    def score(self, directions: Sequence[Direction], scale: float) -> Score:
        """The gradient and the expected information, for one set of values."""
        sums = self.conditioning.sums(self._description, directions)
        gram_changes = sums.grams[1:]
        determinant = sums.log_determinants[1:]
        if self.restricted:
            trend_covariance = self._sums.trend_covariance(sets=1)
            trend = np.sum(gram_changes[:, 1:, 1:] * trend_covariance, axis=(1, 2))
            determinant = determinant + trend
        to_residuals = self._sums.to_residuals(sets=1)[:, 0]
        quadratic = gram_changes @ to_residuals @ to_residuals / scale
        return Score(-(determinant + quadratic) / 2, sums.information)


Objective = Callable[[Description], Likelihood]


def objective_of(
    data: Samples | Conditioning, threads: int | None, restricted: bool = True
) -> Objective:
    """The likelihood as a function of the covariance: exact for samples, and else Vecchia's."""
    if isinstance(data, Conditioning):
        return lambda description: VecchiaLikelihood(data, description, restricted)
    return lambda description: ExactLikelihood(System(description, data, threads), restricted)


def log_likelihood(solver: Solver, restricted: bool) -> float:
    """A solver's log-likelihood: exact if it is or if its samples are few, and else Vecchia's."""
    return solver.likelihood_terms(limits.MAX_SAMPLES_FOR_EXACT_LIKELIHOOD).log_density(restricted)
