"""Estimates the parameters that a kernel leaves out, by REML from several starts."""

import numpy as np

from ..errors import KrigingError
from ..kernels import Kernel, Nugget, Spherical
from ..kernels.base import sum_of
from ..kernels.description import Description
from ..solvers.exact import require_room_for_exact
from ..solvers.samples import Samples
from ..solvers.system import System
from .likelihood import ExactLikelihood, Likelihood
from .parameters import Parameters
from .scoring import Objective, maximise

SEARCHED_IN_FULL = 400  # with more samples, the starts are compared on this many


def _residual_variance(samples: Samples) -> float:
    values = samples.values[0] - samples.offsets[0]
    residuals = values - np.linalg.lstsq(samples.drift.T, values)[0] @ samples.drift
    return float(np.mean(residuals**2))


def _require_information(samples: Samples, kernel: Kernel, variance: float) -> None:
    unknown = ", ".join(kernel.free_parameters)
    remedy = "Give a kernel with all its parameters, such as Exponential(sill=1, range=100)."
    if len(samples) < len(samples.drift) + 2:
        raise KrigingError(
            f"Estimating {unknown} takes at least {len(samples.drift) + 2} distinct samples, and "
            f"there are {len(samples)}. {remedy}"
        )
    if np.sqrt(variance) <= 1e-14 * np.abs(samples.values).max():
        cause = "are constant" if np.ptp(samples.values) == 0 else "follow the trend exactly"
        raise KrigingError(f"The values {cause}, so they say nothing of {unknown}. {remedy}")
    spatial = any(term.free and not isinstance(term, Nugget) for term in kernel.terms)
    if spatial and samples.places[0] == samples.places[-1]:
        raise KrigingError(
            f"All samples are at one place, and say nothing of {unknown}. Check the coordinates."
        )


def _exact(samples: Samples, threads: int | None) -> Objective:
    def likelihood(description: Description) -> Likelihood:
        return ExactLikelihood(System(description, samples, threads))

    return likelihood


def _thinned(samples: Samples) -> Samples:
    """Runs of neighbours from all over, which show both the short and the long scales."""
    starts = np.linspace(0, len(samples) - 8, SEARCHED_IN_FULL // 8).astype(np.intp)
    thinned = samples.subset(np.unique(starts[:, None] + np.arange(8)))
    informative = np.linalg.matrix_rank(thinned.drift) == len(thinned.drift)
    return thinned if informative and _residual_variance(thinned) > 0 else samples


def estimate(
    kernel: Kernel, samples: Samples, fit_noise: bool, threads: int | None
) -> tuple[Kernel, float]:
    """The kernel with all its parameters, and the noise variance if that is to be fitted."""
    if sum(term == Nugget() for term in kernel.terms) + fit_noise > 1:
        raise KrigingError(
            "The data cannot tell one nugget from another, or from noise. Estimate only one: give "
            "the others a value or leave them out. With noise='fit', try kernel=Matern()."
        )
    # To the likelihood, noise is one more nugget.
    whole = kernel + Nugget() if fit_noise else kernel
    # A row entered twice would be perfect evidence for a nugget of zero.
    samples = samples.subset(np.flatnonzero(~samples.copies()))
    variance = _residual_variance(samples)
    _require_information(samples, whole, variance)
    require_room_for_exact(len(samples), matrices=2)

    parameters = Parameters(whole, samples.domain, variance)
    profile = parameters.scalable and not samples.noise.any()
    starts = [(0.1, 0.3, 0.1), (0.02, 0.05, -0.1), (0.5, 0.1, 0.2)]
    if any(isinstance(term, Spherical) for term in kernel.terms):  # it has many local maxima
        starts += [(0.05, 0.1, -0.2), (0.2, 0.1, 0.3), (0.33, 0.1, -0.3), (1.0, 0.1, 0.1)]
    rigid = not (samples.noise.any() or any(isinstance(term, Nugget) for term in whole.terms))
    if rigid:
        starts.append((0.1 * len(samples) ** (-1 / samples.domain.spatial_dims), 0, 0.1))
    thetas = np.unique([parameters.start(*start) for start in starts], axis=0)

    few = samples if len(samples) <= SEARCHED_IN_FULL else _thinned(samples)
    optima = [maximise(_exact(few, threads), parameters, theta, profile, 1e-2) for theta in thetas]
    if rigid:  # a vast sill would turn the likelihood's jitter into the nugget that was left out
        optima = [o for o in optima if (o.theta[parameters.amplitudes] < 10).all()] or optima
    best = max(optima, key=lambda optimum: optimum.value)
    tolerance = 1e-8 if len(samples) <= 1000 else 1e-4
    best = maximise(_exact(samples, threads), parameters, best.theta, profile, tolerance)
    if not np.isfinite(best.value):
        raise KrigingError(
            f"The covariance matrix of {kernel!r} is singular at these samples. Add a Nugget()."
        )
    terms = parameters.terms_at(best.theta)
    noise = terms.pop().parameters["sill"] if fit_noise else 0.0
    return sum_of(terms), noise
