"""Estimates a given kernel's free parameters along with the variances of the groups' errors."""

from ..covariance.groups import GroupVariances
from ..kernels import Kernel
from ..solvers.groups import with_group_rows
from ..solvers.index import Index
from ..solvers.samples import Samples
from ..solvers.vecchia import Conditioning
from . import limits
from .estimation import estimate
from .group_terms import estimable_kinds, needed_kinds, split_off_group_terms, with_group_terms
from .likelihood import objective_of
from .observation.propagation import Propagation


def estimate_with_groups(
    kernel: Kernel,
    variances: GroupVariances | None,
    samples: Samples,
    fit_noise: bool,
    restricted: bool,
    threads: int | None,
    propagation: Propagation | None = None,
) -> tuple[Kernel, GroupVariances]:
    """The field's kernel as `estimate` gives it, and the variances of the groups' errors.

    If `variances` is None they are estimated, and only the kinds that the samples show are kept.
    The other arguments are those of `estimate`.
    """
    kinds = estimable_kinds(samples) if variances is None else tuple(variances)
    while kinds:
        readings = with_group_rows(samples)
        joint = with_group_terms(kernel, kinds, variances)
        joint = estimate(joint, readings, fit_noise, restricted, threads, propagation)
        field, estimates = split_off_group_terms(joint)
        if variances is not None:
            return field, variances
        data: Samples | Conditioning = readings
        if limits.estimates_by_vecchia(len(samples), automatic=False):
            data = Conditioning.build(
                Index.along(field.describe(samples.domain), readings), threads
            )
        needed = needed_kinds(objective_of(data, threads, restricted), joint, readings.domain)
        if needed == kinds:
            return field, estimates
        kinds = needed
    if kernel.free_parameters or fit_noise:
        kernel = estimate(kernel, samples, fit_noise, restricted, threads, propagation)
    return kernel, {}
