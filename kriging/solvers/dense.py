"""The textbook prediction: one triangular solve for each target."""

import numpy as np

from .. import core
from ..arrays import Integers
from ..core.threads import run
from ..kernels.description import prior_variance, variances_at
from .system import System
from .targets import Request, Scatter

_BATCH = 1 << 17  # cells whose positions are held at one time


def estimates_of(system: System, request: Request, variance: bool) -> "core.native.Estimates":
    targets, prior = request.targets, np.array(prior_variance(system.description), float)
    if isinstance(targets, Scatter):
        prior = variances_at(system.description, targets.positions, targets.features)
    return core.native.Estimates(
        system.weights,
        system.coupling,
        request.drift,
        prior,
        request.mean,
        request.variance if variance else None,
    )


def predict_dense(
    system: System, request: Request, cells: Integers | None = None, variance: bool = True
) -> None:
    """Fills the request's results, at all its targets or at the given cells."""
    for targets, part in request.scattered(_BATCH, cells, variance):
        estimates = estimates_of(system, part, variance)
        job = core.native.DensePrediction(
            system.covariance, system.points, system.factor, targets.rows, estimates
        )
        run(job, request.threads)
