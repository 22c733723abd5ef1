"""The groups' errors as terms of a kernel, so that the likelihood estimates them with the rest."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..covariance.description import Description, Domain, prior_variance, with_power_constant
from ..covariance.groups import SHAPES_OF, GroupVariances, error_structures
from ..kernels import Kernel, Sum
from ..kernels.base import Term
from ..solvers.samples import Samples
from ..solvers.system import SingularSystemError
from .likelihood import Objective, jitter_of

# A kind of error is kept if the log-likelihood falls by more than this without it. It is half of
# 3.84, the 95% point of χ² for one parameter.
MIN_LIKELIHOOD_GAIN = 1.92
_LEAST_GROUPS = 2  # the error of a single group is one with the trend


@dataclass(frozen=True, repr=False)
class GroupTerm(Term):
    """One kind of the groups' errors. It needs samples `with_group_rows`."""

    sill: float | None = None
    kind: int = 0  # its place in `SHAPES_OF`, as a parameter that is text would be estimated

    @property
    def name(self) -> str:
        """The kind's name, such as "offset"."""
        return list(SHAPES_OF)[self.kind]

    def structures(self, domain: Domain) -> Description:
        """The product that the kind of error is."""
        assert self.sill is not None
        return error_structures(self.name, self.sill, domain)


def estimable_kinds(samples: Samples) -> tuple[str, ...]:
    """The kinds of error that the samples' groups could show."""
    if samples.groups is None or samples.group_shapes is None:
        return ()
    sizes = np.bincount(samples.groups)
    if np.count_nonzero(sizes) < _LEAST_GROUPS or sizes.max() == 1:
        return ()
    kinds = []
    for kind, shapes in SHAPES_OF.items():
        has_shape = samples.group_shapes[shapes.start] != 0
        if len(np.unique(samples.groups[has_shape])) >= _LEAST_GROUPS:
            kinds.append(kind)
    return tuple(kinds)


def with_group_terms(
    kernel: Kernel, kinds: Iterable[str], variances: GroupVariances | None = None
) -> Kernel:
    """The kernel plus a term for each kind. Those without `variances` are to be estimated."""
    for kind in kinds:
        kernel += GroupTerm((variances or {}).get(kind), list(SHAPES_OF).index(kind))
    return kernel


def split_off_group_terms(kernel: Kernel) -> tuple[Kernel, GroupVariances]:
    """The kernel of the field, and the variances of the groups' errors."""
    parts = []
    variances = {}
    for part in Sum.parts_of(kernel):
        if isinstance(part, GroupTerm):
            variances[part.name] = part.sill or 0.0
        else:
            parts.append(part)
    return parts[0] if len(parts) == 1 else Sum(tuple(parts)), variances


def needed_kinds(objective: Objective, kernel: Kernel, domain: Domain) -> tuple[str, ...]:
    """The kinds of error in a fitted kernel without which its likelihood is notably lower.

    The other parameters are not fitted again, so a kind that is dropped is surely not needed.
    """
    field, variances = split_off_group_terms(kernel)

    def log_likelihood(kinds: Iterable[str]) -> float:
        description = with_group_terms(field, kinds, variances).describe(domain)
        description += jitter_of(prior_variance(description), domain)
        try:
            return objective(with_power_constant(description, domain)).value()
        except SingularSystemError:
            return -np.inf

    kinds = tuple(variances)
    current = log_likelihood(kinds)
    for kind in reversed(tuple(variances)):
        others = tuple(other for other in kinds if other != kind)
        without = log_likelihood(others)
        if without > current - MIN_LIKELIHOOD_GAIN:
            kinds = others
            current = without
    return kinds
