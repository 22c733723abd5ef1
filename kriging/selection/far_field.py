"""Allows for the variation that samples on a track or in a few clusters cannot show.

Such samples see the field's long waves in only a few places, so the likeliest kernel is often one
without them, and its intervals between the samples are far too narrow. A long structure is added,
whose sill is its posterior mean. That is about the variance averaged over what the sill may be.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..kernels import Kernel, Matern, Sum
from ..solvers.index import Index
from ..solvers.samples import Samples
from ..solvers.system import SingularSystemError
from ..statistics.area_weights import area_weights
from ..statistics.folds import blocks
from ..statistics.likelihood import jitter_of, objective_of
from . import policy

_PHYSICAL_DIMS = 3  # in more, any samples leave their box empty
_ROUND_OFF = 1e-8
_PROBES = 500  # places in the samples' box from which the gaps are measured
_SILL_SCORES = np.linspace(-4, 3, 12)  # the sills that are summed over, in the prior's deviations


def _median_distance(
    index: Index, samples: Samples, places: Floats, rank: int, threads: int | None
) -> float:
    """The median distance from `places` to their nearest sample, or with rank 2 the next one."""
    nearest = index.nearest(places, rank, threads)
    distances = np.linalg.norm(samples.positions[:, nearest] - places[:, :, None], axis=0)
    return float(np.median(distances.max(axis=1)))


def leaves_box_empty(samples: Samples, threads: int | None) -> bool:
    """Whether most of the samples' box is far from them, by its own size and by their spacing."""
    domain = samples.domain
    if not 0 < domain.ground_dims <= _PHYSICAL_DIMS or len(samples) < 2:
        return False
    ground = replace(samples, positions=samples.positions[: domain.ground_dims])
    index = Index(ground, None)
    low = ground.positions.min(axis=1, keepdims=True)
    sides = np.ptp(ground.positions, axis=1, keepdims=True)
    probes = low + sides * np.random.default_rng(0).random((domain.ground_dims, _PROBES))
    gap = _median_distance(index, ground, probes, 1, threads)
    if gap <= policy.FAR_GAP_IN_EXTENTS * domain.extent:
        return False
    places = ground.positions[:, ground.spread_rows(_PROBES)]
    return gap > policy.FAR_GAP_IN_SPACINGS * _median_distance(index, ground, places, 2, threads)


def has_several_boreholes(samples: Samples) -> bool:
    """Whether samples in a volume are at enough separate sites to show a linear trend."""
    domain = samples.domain
    if domain.ground_dims != _PHYSICAL_DIMS:
        return False
    plan = replace(samples, positions=samples.positions[:2], domain=replace(domain, timed=False))
    sites = blocks(plan, policy.FAR_GAP_IN_EXTENTS * domain.extent)
    return bool(sites.max() + 1 >= policy.MIN_BOREHOLES_FOR_TREND)


def _spread_subset(samples: Samples) -> Samples:
    """Few enough samples for a quick likelihood, taken at even steps of the area."""
    count = policy.MAX_SAMPLES_FOR_LONG_SILL
    if len(samples) <= count:
        return samples
    areas = np.cumsum(area_weights(samples))
    steps = (np.arange(count) + 1 / np.pi) / count  # irrational, so that no step ties with an area
    subset = samples.subset(np.unique(np.searchsorted(areas, steps * areas[-1])))
    # A rare category's term of the trend may be zero, or follow from the others, in the subset.
    pivots = np.abs(np.linalg.qr(subset.drift.T).R.diagonal())
    sizes = np.linalg.norm(subset.drift[: len(pivots)], axis=1)
    return replace(subset, drift=subset.drift[np.flatnonzero(pivots > _ROUND_OFF * sizes)])


def with_long_structure(
    kernel: Kernel, samples: Samples, variance: float, threads: int | None
) -> Kernel:
    """A fitted kernel with one more Matérn before its nugget, as large as the samples allow.

    `variance` is the field's at the samples. The kernel is returned as it is if the likelihood
    cannot be computed.
    """
    domain = samples.domain
    length = policy.LONG_RANGE_IN_EXTENTS * domain.extent
    long = Matern(1.0, length, nu=policy.NESTED_LONG_NU)
    if domain.timed:  # it lasts about as long as the record
        long = replace(long, speed=length / (domain.spans[domain.ground_dims] or 1.0))
    *structures, nugget = Sum.parts_of(kernel)

    def kernel_with(sill: float) -> Kernel:
        return Sum((*structures, long.with_amplitude(float(sill)), nugget))

    sills = variance * np.exp(policy.LONG_SILL_LOG_DEVIATION * _SILL_SCORES)
    objective = objective_of(_spread_subset(samples), threads)
    jitter = jitter_of(variance, domain)
    try:
        likelihoods = [objective(kernel_with(sill).describe(domain) + jitter) for sill in sills]
    except SingularSystemError:
        return kernel
    logs = np.array([likelihood.value() for likelihood in likelihoods]) - _SILL_SCORES**2 / 2
    if not np.isfinite(logs).all():
        return kernel
    return kernel_with(np.average(sills, weights=np.exp(logs - logs.max())))
