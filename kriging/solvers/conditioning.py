"""Finds the smallest diagonal term under which round-off cannot show in the map."""

import numpy as np

from ..covariance.description import Description, nugget_of, prior_variance
from ..errors import KrigingError
from .samples import Samples
from .system import SingularSystemError, System

EPSILON = 2.0**-52
SMALLEST_EIGENVALUE = 1e-13  # of the prior variance; below it, the factor is mostly round-off
LARGEST_ROUND_OFF = 1e-6  # in a prediction, in standard deviations of the values
LOCAL_JITTER = 1e-9  # of the prior variance: what the core adds to a local system that needs it
# A sample that is left out and missed by more standard deviations of the values than this shows
# that the map swings. It is looked for only past some round-off. Both numbers are judgements.
LARGEST_MISS = 20
_SUSPECT_ROUND_OFF = 1e-11
_LEFT_OUT_SAMPLES = 40  # besides those on the edge; each takes a triangular solve
_JITTER_SHARES = (0.0, *(10.0**power for power in range(-12, -3)))  # of the prior variance


def round_off(system: System) -> float:
    """The expected error of a prediction, a sum of terms that cancel, in standard deviations."""
    sets = len(system.residuals)
    scaled = system.weights[:sets] * prior_variance(system.description)
    return EPSILON * float(np.linalg.norm(scaled / system.samples.spreads[:, None], axis=1).max())


def eigenvalue_floor(description: Description, samples: Samples) -> float:
    """A lower bound on the covariance's eigenvalues: the nugget plus the least noise."""
    return nugget_of(description) + float(samples.noise.min())


def is_surely_stable(description: Description, samples: Samples) -> bool:
    """Whether the nugget and noise alone bound the round-off, with nothing factored."""
    worst = EPSILON * prior_variance(description) * np.sqrt(len(samples))
    return bool(eigenvalue_floor(description, samples) * LARGEST_ROUND_OFF > worst)


def stable_system(description: Description, samples: Samples, threads: int | None) -> System:
    """The system with the least jitter under which its round-off is small enough."""
    prior = prior_variance(description)
    least_share = 0.0
    for share in _JITTER_SHARES:
        if share < least_share:
            continue
        try:
            system = System(description, samples, threads, share * prior)
        except SingularSystemError:
            continue
        if is_surely_stable(description, samples):
            return system
        eigenvalue = system.smallest_eigenvalue / prior
        error = round_off(system)
        if eigenvalue >= SMALLEST_EIGENVALUE and error <= LARGEST_ROUND_OFF:
            return system
        # The error falls as the eigenvalue rises, so shares far below that ratio are skipped.
        least_share = 0.1 * eigenvalue * error / LARGEST_ROUND_OFF
        del system  # before the next one is allocated
    raise KrigingError(
        "The kriging system is singular, even with a stabilising term of 0.01% of the sill. "
        "Add a Nugget to the kernel, or use a shorter range."
    )


def caution_about(system: System) -> str:
    """Names a stabilising term, and a kernel so smooth for the values that the map swings."""
    cautions = []
    if system.jitter:
        cautions.append(
            f"The kriging system is ill-conditioned, so a stabilising term of {system.jitter:.3g} "
            "was added to its diagonal."
        )
    miss = _worst_miss(system) if round_off(system) > _SUSPECT_ROUND_OFF else 0.0
    if miss > LARGEST_MISS:
        cautions.append(
            "The kernel is too smooth for these values, and the map may swing far beyond them: "
            f"a sample that is left out is missed by {miss:,.0f} standard deviations of the values."
        )
    if not cautions:
        return ""
    return " ".join([*cautions, "Add a Nugget(), or a larger one."])


def _worst_miss(system: System) -> float:
    """The largest leave-one-out error, (P y)_i / P_ii, of some samples on the edge and within."""
    samples = system.samples
    edge = np.r_[samples.positions.argmin(axis=1), samples.positions.argmax(axis=1)]
    rows = np.union1d(edge, samples.spread_rows(_LEFT_OUT_SAMPLES))
    units = np.zeros((len(rows), len(samples)))
    units[np.arange(len(rows)), rows] = 1
    whitened = system.solve(units)
    precisions = np.sum((whitened - whitened @ system.q.T @ system.q) ** 2, axis=1)
    weights = np.abs(system.weights[: len(samples.values), rows]) / samples.spreads[:, None]
    return float((weights / np.maximum(precisions, 1e-300)).max())
