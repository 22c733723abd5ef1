"""The restricted (REML) likelihood of all the samples, with its gradient and information."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import core
from ..arrays import Floats
from ..core.threads import run
from ..solvers.samples import Samples
from ..solvers.system import System

Direction = tuple[int, int, Floats | None]  # structure, aspect, change of metric


@dataclass(frozen=True)
class Slopes:
    gradient: Floats
    information: Floats


class Likelihood(ABC):
    """The likelihood at one covariance K, and so at every multiple `scale` · K."""

    log_determinant: float  # of K and of F' K⁻¹ F
    quadratic: float  # r' K⁻¹ r, for the residuals r from the trend

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self.freedom = len(samples) - len(samples.drift)

    def value(self, scale: float = 1.0) -> float:
        """The log density of the residuals. It does not depend on how the trend is written."""
        _, basis = np.linalg.slogdet(self.samples.drift @ self.samples.drift.T)
        constant = self.freedom * np.log(2 * np.pi * scale) - basis
        return -0.5 * float(self.log_determinant + self.quadratic / scale + constant)

    @abstractmethod
    def slopes(self, directions: Sequence[Direction], scale: float) -> Slopes: ...


class ExactLikelihood(Likelihood):
    def __init__(self, system: System) -> None:
        super().__init__(system.samples)
        self.system = system
        self.log_determinant = system.log_determinant
        self.quadratic = float(np.sum(system.residuals**2))

    def slopes(self, directions: Sequence[Direction], scale: float) -> Slopes:
        """With P the restricted precision and a = P y, the gradient along D is
        (a' D a − tr P D) / 2. The average information, (D a)' P (D a) / 2, needs no product
        of matrices.
        """
        system = self.system
        derivatives = core.native.Derivatives(system.covariance, directions)
        job = core.native.Gradient(derivatives, system.points, system.inverse(), system.weights)
        run(job, system.threads)
        products = np.sum(job.products, axis=0)[:, : len(self.samples)]
        gradient = products @ system.weights[0] / scale - np.sum(job.traces, axis=0)
        whitened = system.solve(products)
        whitened = whitened - (whitened @ system.q.T) @ system.q
        return Slopes(gradient / 2, whitened @ whitened.T / (2 * scale))
