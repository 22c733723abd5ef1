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

MOST_FOR_EXACT = 3000  # samples; each step of a fit inverts a matrix of this order
# A nugget of this share of the variance keeps the likelihood of very smooth kernels computable.
JITTER = 1e-11


def jitter_of(variance: float, domain: Domain) -> Description:
    return Nugget(JITTER * variance).structures(replace(domain, scales=()))


@dataclass(frozen=True)
class Score:
    gradient: Floats
    information: Floats


class Likelihood(ABC):
    """The likelihood at one covariance K, and so at every multiple `scale` · K."""

    log_determinant: float  # of K and, if restricted, of F' K⁻¹ F over F' F
    quadratics: Floats  # r' K⁻¹ r, for the residuals r of each set of values from the trend

    def __init__(self, samples: Samples, count: int, restricted: bool) -> None:
        self.samples, self.restricted = samples, restricted
        self.freedom = count - restricted * len(samples.drift)

    @property
    def quadratic(self) -> float:
        return float(self.quadratics[0])

    def value(self, scale: float = 1.0) -> float:
        """The log density of the residuals. It does not depend on how the trend is written."""
        constant = self.freedom * np.log(2 * np.pi * scale)
        return -0.5 * float(self.log_determinant + self.quadratic / scale + constant)

    @abstractmethod
    def slopes(self, directions: Sequence[Direction], scale: float) -> Score: ...


class ExactLikelihood(Likelihood):
    def __init__(self, system: System, restricted: bool = True) -> None:
        super().__init__(system.samples, len(system.samples), restricted)
        self.system = system
        self.log_determinant = 2 * float(np.log(system.factor.diagonal()).sum())
        if restricted:
            information = 2 * float(np.log(np.abs(system.r.diagonal())).sum())
            self.log_determinant += information - self.samples.drift_log_determinant
        self.quadratics = np.sum(system.residuals**2, axis=1)

    def slopes(self, directions: Sequence[Direction], scale: float) -> Score:
        """With P the restricted precision and a = P y, the gradient along D is
        (a' D a − tr P D) / 2. The average information, (D a)' P (D a) / 2, needs no product
        of matrices.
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
    def __init__(
        self, conditioning: Conditioning, description: Description, restricted: bool = True
    ) -> None:
        super().__init__(conditioning.samples, len(conditioning.subjects), restricted)
        self.conditioning, self.description = conditioning, description
        sums = conditioning.sums(description)
        gram, sets = sums.grams[0], len(self.samples.values)
        self.trend_covariance = np.linalg.inv(gram[sets:, sets:])
        to_residuals = np.vstack([np.eye(sets), -self.trend_covariance @ gram[sets:, :sets]])
        self.to_residuals = to_residuals[:, 0]
        self.log_determinant = sums.log_determinants[0]
        if restricted:
            information = np.linalg.slogdet(gram[sets:, sets:])[1]
            self.log_determinant += information - self.samples.drift_log_determinant
        self.quadratics = np.sum(to_residuals * (gram @ to_residuals), axis=0)

    def slopes(self, directions: Sequence[Direction], scale: float) -> Score:
        sums = self.conditioning.sums(self.description, directions)
        changes = sums.grams[1:]
        trend = self.restricted * np.sum(changes[:, 1:, 1:] * self.trend_covariance, axis=(1, 2))
        quadratic = changes @ self.to_residuals @ self.to_residuals / scale
        return Score(-(sums.log_determinants[1:] + trend + quadratic) / 2, sums.information)


Objective = Callable[[Description], Likelihood]


def objective_of(
    data: Samples | Conditioning, threads: int | None, restricted: bool = True
) -> Objective:
    if isinstance(data, Conditioning):
        return lambda description: VecchiaLikelihood(data, description, restricted)
    return lambda description: ExactLikelihood(System(description, data, threads), restricted)


def log_likelihood(solver: Solver, restricted: bool) -> float:
    """Exact for an exact solver or few samples, and otherwise Vecchia's."""
    description, samples, threads = solver.description, solver.samples, solver.threads
    if exact := exact_if_few(solver, MOST_FOR_EXACT):
        return ExactLikelihood(exact.system, restricted).value()
    conditioning = Conditioning.build(Index.along(description, samples), threads)
    jitter = jitter_of(prior_variance(description), samples.domain)
    return VecchiaLikelihood(conditioning, description + jitter, restricted).value()
