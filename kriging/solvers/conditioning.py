"""Finds the smallest diagonal term under which round-off cannot show in the map."""

import numpy as np

from ..covariance.description import Description, nugget_of, prior_variance
from ..errors import KrigingError
from .samples import Samples
from .system import SingularSystemError, System

EPSILON = 2.0**-52
SMALLEST_EIGENVALUE = 1e-13  # of the prior variance; below it, the factor is mostly round-off
LARGEST_ROUND_OFF = 1e-6  # in a prediction, in standard deviations of the values
LARGEST_MISS = 20
_LADDER = (0.0, *(10.0**power for power in range(-12, -3)))


def round_off(system: System) -> float:
    """The expected error of a prediction, a sum of terms that cancel, in standard deviations."""
    sets = len(system.residuals)
    scaled = system.weights[:sets] * prior_variance(system.description)
    return EPSILON * float(np.linalg.norm(scaled / system.samples.spreads[:, None], axis=1).max())


def eigenvalue_floor(description: Description, samples: Samples) -> float:
    return nugget_of(description) + float(samples.noise.min())


def is_surely_stable(description: Description, samples: Samples) -> bool:
    """Whether the nugget and noise alone bound the round-off, with nothing factored."""
    worst = EPSILON * prior_variance(description) * np.sqrt(len(samples))
    return bool(eigenvalue_floor(description, samples) * LARGEST_ROUND_OFF > worst)


def stable_system(description: Description, samples: Samples, threads: int | None) -> System:
    scale, needed = prior_variance(description), 0.0
    for share in _LADDER:
        if share < needed:
            continue
        try:
            system = System(description, samples, threads, share * scale)
        except SingularSystemError:
            continue
        if is_surely_stable(description, samples):
            return system
        eigenvalue, excess = system.smallest_eigenvalue / scale, round_off(system)
        if eigenvalue >= SMALLEST_EIGENVALUE and excess <= LARGEST_ROUND_OFF:
            return system
        needed = 0.1 * eigenvalue * excess / LARGEST_ROUND_OFF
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
    # Samples that are predicted from the others show the swings: e_i = (P y)_i / P_ii.
    if round_off(system) > 1e-11 and (miss := _worst_miss(system)) > LARGEST_MISS:
        cautions.append(
            "The kernel is too smooth for these values, and the map may swing far beyond them: "
            f"a sample that is left out is missed by {miss:,.0f} standard deviations of the values."
        )
    return " ".join([*cautions, "Add a Nugget(), or a larger one."]) if cautions else ""


def _worst_miss(system: System) -> float:
    """The largest leave-one-out error among some samples on the edge and spread within."""
    samples = system.samples
    edge = np.r_[samples.positions.argmin(axis=1), samples.positions.argmax(axis=1)]
    rows = np.unique(np.r_[edge, np.linspace(0, len(samples) - 1, 40).astype(np.intp)])
    units = np.zeros((len(rows), len(samples)))
    units[np.arange(len(rows)), rows] = 1
    whitened = system.solve(units)
    precisions = np.sum((whitened - whitened @ system.q.T @ system.q) ** 2, axis=1)
    weights = np.abs(system.weights[: len(samples.values), rows]) / samples.spreads[:, None]
    return float((weights / np.maximum(precisions, 1e-300)).max())
