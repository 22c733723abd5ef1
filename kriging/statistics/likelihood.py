"""The likelihood, restricted or not, exact or Vecchia's, with its gradient and information."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import core
from ..arrays import Floats
from ..core.threads import run
from ..covariance.description import Description, Direction, Domain, prior_variance
from ..kernels import Nugget
from ..solvers.base import Solver
from ..solvers.choice import exact_if_few
from ..solvers.index import Index
from ..solvers.samples import Samples
from ..solvers.system import System
from ..solvers.vecchia import Conditioning
from . import limits

MOST_FOR_EXACT = limits.MAX_SAMPLES_FOR_EXACT_LIKELIHOOD
# A nugget of this share of the variance keeps the likelihood of very smooth kernels computable.
JITTER = 1e-11


def jitter_of(variance: float, domain: Domain) -> Description:
    """The tiny nugget that a likelihood adds to a kernel of that variance."""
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
    log_determinant : float
        log |K| and, if the likelihood is restricted, log |F' K⁻¹ F| − log |F' F| for the drift F.
    quadratics : array
        r' K⁻¹ r, for the residuals r of each set of values from the trend. The likelihood is that
        of the first set.
    degrees_of_freedom : int
        The number of samples that count, less the trend's terms if the likelihood is restricted.
    """

    log_determinant: float
    quadratics: Floats

    def __init__(self, samples: Samples, count: int, restricted: bool) -> None:
        self.samples = samples
        self.restricted = restricted
        self.degrees_of_freedom = count - len(samples.drift) if restricted else count

    @property
    def best_scale(self) -> float:
        """The multiple of K at which the likelihood is largest."""
        return float(self.quadratics[0]) / self.degrees_of_freedom

    def value(self, scale: float = 1.0) -> float:
        """The log density of the residuals. It does not depend on how the trend is written."""
        constant = self.degrees_of_freedom * np.log(2 * np.pi * scale)
        return -0.5 * float(self.log_determinant + self.quadratics[0] / scale + constant)

    @abstractmethod
    def slopes(self, directions: Sequence[Direction], scale: float) -> Score:
        """The gradient and the information along some changes of the covariance, at `scale` · K."""


class ExactLikelihood(Likelihood):
    """The likelihood from the Cholesky factor of all the samples' covariance."""

    def __init__(self, system: System, restricted: bool = True) -> None:
        super().__init__(system.samples, len(system.samples), restricted)
        self.system = system
        self.log_determinant = 2 * float(np.log(system.factor.diagonal()).sum())
        if restricted:
            information = 2 * float(np.log(np.abs(system.r.diagonal())).sum())
            self.log_determinant += information - self.samples.drift_log_determinant
        self.quadratics = np.sum(system.residuals**2, axis=1)

    def slopes(self, directions: Sequence[Direction], scale: float) -> Score:
        """The gradient and the average information.

        With P the restricted precision and a = P y, the gradient along D is (a' D a − tr P D) / 2.
        The average information, (D a)' P (D a) / 2, needs no product of matrices.
        """
        system = self.system
        derivatives = core.native.Derivatives(system.covariance, directions)
        vectors = system.weights if self.restricted else system.weights[:1]
        job = core.native.Gradient(derivatives, system.points, system.inverse(), vectors)
        run(job, system.threads)
        products = np.sum(job.products, axis=0)[:, : len(self.samples)]
        gradient = products @ system.weights[0] / scale - np.sum(job.traces, axis=0)
        whitened = system.solve(products)
        whitened = whitened - (whitened @ system.q.T) @ system.q
        return Score(gradient / 2, whitened @ whitened.T / (2 * scale))


class VecchiaLikelihood(Likelihood):
    """Vecchia's (1988) approximation: each sample's density given some earlier ones near it."""

    def __init__(
        self, conditioning: Conditioning, description: Description, restricted: bool = True
    ) -> None:
        super().__init__(conditioning.samples, len(conditioning.subjects), restricted)
        self.conditioning = conditioning
        self.description = description
        sums = conditioning.sums(description)
        gram = sums.grams[0]  # of the whitened sets of values, and then the drift's terms
        sets = len(self.samples.values)
        self.trend_covariance = np.linalg.inv(gram[sets:, sets:])
        to_residuals = np.vstack([np.eye(sets), -self.trend_covariance @ gram[sets:, :sets]])
        self.to_residuals = to_residuals[:, 0]
        self.log_determinant = sums.log_determinants[0]
        if restricted:
            information = np.linalg.slogdet(gram[sets:, sets:])[1]
            self.log_determinant += information - self.samples.drift_log_determinant
        self.quadratics = np.sum(to_residuals * (gram @ to_residuals), axis=0)

    def slopes(self, directions: Sequence[Direction], scale: float) -> Score:
        """The gradient and the expected information, from one pass over the terms."""
        sums = self.conditioning.sums(self.description, directions)
        changes = sums.grams[1:]
        determinant = sums.log_determinants[1:]
        if self.restricted:
            trend = np.sum(changes[:, 1:, 1:] * self.trend_covariance, axis=(1, 2))
            determinant = determinant + trend
        quadratic = changes @ self.to_residuals @ self.to_residuals / scale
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
    exact = exact_if_few(solver, limits.MAX_SAMPLES_FOR_EXACT_LIKELIHOOD)
    if exact is not None:
        return ExactLikelihood(exact.system, restricted).value()
    description = solver.description
    conditioning = Conditioning.build(Index.along(description, solver.samples), solver.threads)
    jitter = jitter_of(prior_variance(description), solver.samples.domain)
    return VecchiaLikelihood(conditioning, description + jitter, restricted).value()
