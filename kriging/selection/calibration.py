"""Scales a candidate's sills, so that its intervals hold over the map."""

import numpy as np
from scipy.special import chdtr

from ..arrays import Floats
from ..kernels import Kernel, Nugget
from ..statistics.area_weights import effective_count
from ..statistics.observation.model import ObservationModel
from ..statistics.scores import Z_95
from . import policy
from .candidates import Candidate
from .holdout import HoldoutScore


def _limited(factor: float) -> float:
    return float(np.clip(factor, 1 / policy.MAX_CALIBRATION_FACTOR, policy.MAX_CALIBRATION_FACTOR))


def _declustering_factor(score: HoldoutScore, effective_share: float) -> float:
    """Moves the sills from the clusters' errors, which rule the likelihood, to the whole area's.

    The factor is 1 for an even layout, whose likelihood gives the sills more surely.
    """
    most = policy.MAX_SQUARED_ERROR
    normal = chdtr(3, most) + most * (1 - chdtr(1, most))  # the mean of min(z², most)
    # A tight cluster has a whole cell's weight on far less area, and its errors all rise together
    # when it is held out. The squares take it down further, and leave the full weights as they are.
    weights = score.weights**2
    seen = np.average(np.minimum(score.errors**2, most), weights=weights)
    count = effective_count(weights)
    trust = (1 - effective_share) * count / (count + policy.SILL_PRIOR_COUNT)
    return _limited((seen / normal) ** trust)


def _weighted_quantile(values: Floats, weights: Floats, level: float) -> float:
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))


def _with_coverage(factor: float, score: HoldoutScore) -> float:
    """The factor nearest to `factor` under which the held-out errors' intervals hold."""
    needed = (score.errors / Z_95) ** 2  # the factor that would just cover each error
    totals = np.cumsum(score.weights)
    groups = np.ceil(policy.CALIBRATION_GROUPS * (totals / totals[-1]))
    least = max(
        _weighted_quantile(needed, score.weights * (groups == group), policy.MIN_COVERAGE)
        for group in np.unique(groups)
    )
    most = _weighted_quantile(needed, score.weights, policy.MAX_COVERAGE)
    return _limited(max(min(factor, most), least))


def calibrated_kernel(
    candidate: Candidate, score: HoldoutScore, effective_share: float, observation: ObservationModel
) -> Kernel:
    """Scales the sills, as they are estimates, for clusters, and for intervals that missed.

    `effective_share` is the weighted samples' effective number, over their number.
    """
    if observation.noise.any():  # the sills would no longer be in proportion to the noise
        return candidate.kernel
    if observation.is_binary and len(candidate.kernel.terms) == 1:
        return Nugget(policy.SILL_OF_A_CONSTANT_CHANCE)
    if observation.has_many_bounds:  # the totals would move too
        return candidate.kernel
    factor = 1 + policy.INFLATION_PER_PARAMETER * len(candidate.theta) / len(candidate.samples)
    if len(score.errors):
        factor *= _declustering_factor(score, effective_share)
        if effective_count(score.weights) >= policy.MIN_ERRORS_FOR_CALIBRATION:
            factor = _with_coverage(factor, score)
    theta = candidate.theta + np.log(factor) * candidate.parameters.amplitudes
    return candidate.parameters.kernel_at(theta)
