"""The variations of a candidate that the automatic selection tries.

Each `try_` function decides whether the data allow its variations, and adds those to the ranking.
A new kind of candidate takes such a function, a call in `search.choose`, a line in
`ranking.additions_of` and a penalty in `policy`.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..covariance.description import Domain
from ..kernels import Exponential, Kernel, Matern, Nugget, RationalQuadratic, Shared, Spherical
from ..statistics.transforms import BoxCox, TransformSpec
from ..statistics.trends import Trend
from . import policy
from .candidates import Candidate
from .far_field import leaves_box_empty
from .pilot import transform_for
from .ranking import Ranking

# An anisotropy's angles and the Spherical kernel exist in at most so many dimensions.
_PHYSICAL_DIMS = 3


def _has_flat_box(domain: Domain) -> bool:
    """Whether the samples' box is much longer than it is thick, as with boreholes."""
    if domain.timed:
        return False
    sides = np.array(domain.spans[: domain.spatial_dims])
    thinnest = sides.max() / policy.MAX_BOX_ELONGATION
    thickest = sides.max() / policy.MIN_BOX_ELONGATION
    return bool(thinnest < sides.min() < thickest)


def try_anisotropy(ranking: Ranking, base: Candidate) -> Candidate:
    """Tries an anisotropic Matérn and returns it, or returns `base` if the samples are too few."""
    domain = base.samples.domain
    if ranking.informative_count < policy.MIN_SAMPLES_PER_AXIS * domain.ground_dims:
        return base
    fitter = ranking.fitter
    spec = replace(base.spec, kernel=Matern(anisotropy="fit") + Nugget())
    anisotropic = fitter.fit_from(spec, base)
    if _has_flat_box(domain):
        layered = fitter.fit_from_box(spec)
        fitter.forget_metric()
        if layered.log_posterior > anisotropic.log_posterior:
            anisotropic = layered
    return ranking.add(fitter.refit_in_its_metric(anisotropic))


def _other_transforms(ranking: Ranking, base: Candidate) -> Iterator[TransformSpec]:
    """A power of 1 and normal scores or, for a Poisson rate, other powers."""
    observation = ranking.fitter.training.observation
    transform = base.spec.transform.unbounded
    if observation.is_of_counts:
        assert isinstance(transform, BoxCox)
        for power in policy.POISSON_POWERS:
            if abs(power - transform.power) > policy.MIN_POWER_DIFFERENCE:
                yield TransformSpec("boxcox", power)
        return
    if not transform.is_linear:
        yield TransformSpec(None)
    # The many low values settle the power, and a lower one makes more of the few high ones' mean.
    is_low = isinstance(transform, BoxCox) and transform.power < policy.MILDER_POWER
    if observation.has_many_bounds and is_low:
        yield TransformSpec("boxcox", policy.MILDER_POWER)
    if ranking.informative_count < policy.MIN_SAMPLES_FOR_ADDITIONS:
        return
    # Non-detects and outliers have no known rank. The histogram of a track or of a few clusters is
    # not the map's.
    has_ranks = observation.sides is None and observation.suspects is None
    if has_ranks and not leaves_box_empty(base.samples, ranking.fitter.threads):
        yield TransformSpec("normal_score")


def try_transforms(ranking: Ranking, base: Candidate) -> Candidate:
    """Tries other transforms. Returns the best of those and `base`."""
    transforms = [
        transform_for(ranking.fitter, spec, base.spec.trend)
        for spec in _other_transforms(ranking, base)
    ]
    tried = [
        ranking.add_variation(base, replace(base.spec, transform=transform))
        for transform in transforms
    ]
    return min([base, *tried], key=ranking.loss)


def try_balanced_fit(ranking: Ranking, base: Candidate) -> None:
    """Among many samples, tries a likelihood that the closest pairs do not rule."""
    if base.spec.across_lines:  # which has no close pairs
        return
    if base.samples.is_noise_informative:  # whose coarse terms are biased
        return
    if ranking.informative_count > policy.MIN_SAMPLES_FOR_BALANCED_FIT:
        ranking.add_variation(base, replace(base.spec, balanced=True))


def try_kernels(ranking: Ranking, base: Candidate) -> None:
    """Tries other families and nested structures in place of the single Matérn of `base`."""
    domain = base.samples.domain
    matern = base.spec.kernel.terms[0]
    anisotropy = matern.parameters["anisotropy"]
    exponential = Exponential(anisotropy=anisotropy)

    def try_kernel(kernel: Kernel) -> None:
        ranking.add_variation(base, replace(base.spec, kernel=kernel + Nugget()))

    fitted_nu = base.kernel.terms[0].parameters["nu"]
    if policy.MIN_NU_FOR_EXPONENTIAL < fitted_nu < policy.MAX_NU_FOR_EXPONENTIAL:
        try_kernel(exponential)
    if ranking.informative_count < policy.MIN_SAMPLES_FOR_ADDITIONS:
        return
    if domain.mixes_units:
        _try_space_time_products(ranking, base)
        return
    if ranking.fitter.training.observation.is_binary:  # single trials cannot tell finer shapes
        return
    try_kernel(matern + Matern(nu=policy.NESTED_LONG_NU, anisotropy=anisotropy))
    if ranking.is_large_data:
        return
    try_kernel(Matern(nu=policy.NESTED_SHORT_NU, anisotropy=anisotropy) + exponential)
    if domain.spatial_dims <= _PHYSICAL_DIMS:
        try_kernel(Spherical(anisotropy=anisotropy))


def _try_space_time_products(ranking: Ranking, base: Candidate) -> None:
    """Tries the separable model, and its sum with a field in space alone and one in time alone."""
    ground_dims = base.samples.domain.ground_dims
    space = tuple(range(ground_dims))
    time = (ground_dims,)
    anisotropy = base.kernel.terms[0].parameters["anisotropy"]
    separable = Matern(anisotropy=anisotropy, axes=space) * Matern(axes=time)
    in_space = Exponential(anisotropy=anisotropy, axes=space) + Shared(axes=space)
    for kernel in (separable, in_space + Exponential(axes=time) + separable):
        spec = replace(base.spec, kernel=kernel + Nugget())
        ranking.add(ranking.fitter.fit(spec, (policy.LONG_START, policy.SHORT_START)))


def try_length_scales(ranking: Ranking, base: Candidate) -> None:
    """In many dimensions, tries a scale for each axis, as they seldom share a unit or a weight."""
    most = min(ranking.informative_count / policy.MIN_SAMPLES_PER_AXIS, policy.MAX_SCALED_AXES)
    if _PHYSICAL_DIMS < base.samples.domain.ground_dims <= most:
        spec = replace(base.spec, kernel=RationalQuadratic(length_scale="each") + Nugget())
        fitter = ranking.fitter
        ranking.add(fitter.refit_in_its_metric(fitter.fit_from_box(spec)))


def try_trend(ranking: Ranking, base: Candidate, trend: Trend) -> None:
    """Tries a sloping trend, unless a curved back-transform would make it grow without bound."""
    if base.spec.transform.is_linear:
        ranking.add_variation(base, replace(base.spec, trend=trend))
