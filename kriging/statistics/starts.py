"""The points from which the likelihood of a given kernel is climbed."""

import numpy as np

from ..arrays import Floats
from ..kernels import Basis, Constant, Linear, Nugget, Periodic
from ..kernels.directional import Stationary
from ..solvers.samples import Samples
from .hyperparameters import DerivativeKind
from .parameters import Parameters
from .periods import likely_periods

# Each start is the longest range in extents, the nugget as a share of the variance, and a tilt that
# takes an anisotropy off the isotropic point. All are judgements; the tests compare the maxima that
# they reach with those of a general optimiser.
_USUAL = ((0.1, 0.3, 0.1), (0.02, 0.05, -0.1), (0.5, 0.1, 0.2))
_FOR_MANY_MAXIMA = ((0.05, 0.1, -0.2), (0.2, 0.1, 0.3), (0.33, 0.1, -0.3), (1.0, 0.1, 0.1))
_FOR_WAVES = tuple((reach, 0.3, 0.1) for reach in np.geomspace(0.005, 0.07, 7))
_LASTING_CYCLE = (2, 0.1, 0.1)  # a cycle's own envelope is long, or it would be no cycle
_DENSE_SPACING = 0.005  # in extents; closer samples may show a range far below the usual starts
_MAX_STARTS_PER_PERIOD = 6
_MAX_LEVERAGE = 1e9


def has_one_maximum(parameters: Parameters) -> bool:
    """Whether the kernel is one plain structure of one range, with at most a nugget.

    The likelihood of such a kernel has no second maximum close to the first.
    """
    structures = [term for term in parameters.terms if not isinstance(term, Nugget)]
    lengths = sum(
        hyperparameter.is_length or hyperparameter.kind == DerivativeKind.METRIC
        for hyperparameter in parameters.hyperparameters
    )
    if len(structures) != 1 or lengths > 1:
        return False
    return not structures[0].has_many_maxima


def _with_large_levels(
    thetas: list[Floats], parameters: Parameters, samples: Samples
) -> list[Floats]:
    """Far from the origin, a slope and a level are each far larger than what they add up to."""
    features = samples.domain.features
    if not features:
        return thetas
    spread = features.anchors.var(axis=1).sum() * len(samples)
    leverage = np.sum(features.anchors**2) / max(spread, 1e-300)
    terms = [parameters.terms[hyperparameter.term] for hyperparameter in parameters.hyperparameters]
    is_level = np.array([isinstance(term, Linear | Basis | Constant) for term in terms])
    step = np.where(is_level, np.log(np.clip(leverage, 1, _MAX_LEVERAGE)), 0)
    return thetas + [theta + step for theta in thetas[: len(_USUAL)]]


def _at_likely_periods(
    thetas: list[Floats], parameters: Parameters, samples: Samples
) -> list[Floats]:
    """Puts each free period at each of the periodogram's peaks."""
    for entry, hyperparameter in enumerate(parameters.hyperparameters):
        if not hyperparameter.is_period:
            continue
        term = parameters.terms[hyperparameter.term]
        assert isinstance(term, Periodic)
        axis = term.rows(samples.domain)[0]
        periods = likely_periods(samples.positions[axis], samples.residuals()[0])
        if not periods:
            continue
        others = [*thetas[:_MAX_STARTS_PER_PERIOD], parameters.start(*_LASTING_CYCLE)]
        thetas = [
            np.r_[theta[:entry], np.log(period / hyperparameter.unit), theta[entry + 1 :]]
            for period in periods
            for theta in others
        ]
    return thetas


def starts_for(parameters: Parameters, samples: Samples, *, has_nugget: bool) -> Floats:
    """The distinct starts in rows. `has_nugget` says whether there is a nugget or any noise."""
    starts: list[tuple[float, float, float]] = list(_USUAL)
    if any(term.has_many_maxima for term in parameters.terms):
        starts += _FOR_MANY_MAXIMA
    spacing = len(samples) ** (-1 / samples.domain.spatial_dims)
    if not has_nugget:  # a very short range can play the nugget's part
        starts.append((0.1 * spacing, 0, 0.1))
    if spacing < _DENSE_SPACING:
        starts.append((spacing, 0.1, 0.1))
    if any(isinstance(term, Stationary) and term.traits.oscillates for term in parameters.terms):
        starts += _FOR_WAVES
    thetas = [parameters.start(*start) for start in starts]
    thetas = _with_large_levels(thetas, parameters, samples)
    thetas = _at_likely_periods(thetas, parameters, samples)
    return np.unique(thetas, axis=0)
