"""The textbook prediction: one triangular solve for each target."""

from .. import core
from ..arrays import Floats, Integers
from ..core.threads import run
from .system import System
from .targets import Request

_BATCH = 1 << 17  # cells whose positions are held at one time; it bounds the memory


def estimates_of(
    system: System, request: Request, prior: Floats | float, variance: bool
) -> "core.native.Estimates":
    """What the core needs to turn a target's covariances into the request's results."""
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
        prior, supports = targets.priors(system.description, system.covariance, request.threads)
        estimates = estimates_of(system, part, prior, variance)
        job = core.native.DensePrediction(
            system.covariance, system.points, system.factor, targets.rows, estimates, supports
        )
        run(job, request.threads)
