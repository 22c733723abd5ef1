"""The options of `fit`, checked as far as they can be before any data is read."""

from dataclasses import dataclass, replace
from typing import Any

from ..arrays import Floats
from ..core.threads import count_threads
from ..covariance.groups import GroupVariances
from ..errors import KrigingError
from ..geography.space import Distances, distances_of
from ..io.rasters import with_rasters_frozen
from ..kernels import Kernel, kernel_of
from ..solvers.neighborhoods import Neighborhood, Neighbors, neighbors_of
from ..statistics.observation.model import Distribution
from ..statistics.transforms import Limits, TransformSpec, transform_spec_of
from ..tables.read_options import ReadOptions
from .directions import check_period
from .grouping import (
    group_variances_of,
    word_of,
)
from .local_variance import wish_of
from .observing import distribution_of, limits_of
from .options import FitOptions


def is_word(argument: object, word: str) -> bool:
    """Whether an argument, which may be an array or a kernel, is this word."""
    return isinstance(argument, str) and argument == word


@dataclass(frozen=True, eq=False)
class FitPlan:
    """The options, with those that can be read and checked before any data is."""

    options: FitOptions
    kernel: Kernel | None  # None for the automatic model
    transforms: tuple[TransformSpec, ...]
    neighbors: Neighbors
    likelihood: str
    distances: Distances
    read_options: ReadOptions
    group_variances: GroupVariances | None  # None to estimate them
    # For each of these, None lets the samples decide.
    local_variance: bool | None
    distribution: Distribution | None
    limits: Limits | None
    # For a member of a series, the distinct values of all the members.
    pooled_values: Floats | None = None

    @classmethod
    def of(cls, options: FitOptions) -> "FitPlan":
        """Raises `KrigingError` for a mistake in the options."""
        count_threads(options.threads)
        transforms: Any = options.transform
        if not (isinstance(transforms, list | tuple) and transforms):
            transforms = [transforms]
        transforms = tuple(map(transform_spec_of, transforms))
        neighbors = neighbors_of(options.neighbors)
        kernel = None
        if not (options.kernel is None or is_word(options.kernel, "auto")):
            kernel = kernel_of(options.kernel)
        likelihood = _checked_likelihood(options.likelihood, kernel)
        distances = distances_of(options.distances)
        if distances == "auto" and (kernel is not None or has_sectors(neighbors)):
            distances = "grid"
        read_options = ReadOptions.among(vars(options))
        options = replace(options, covariates=with_rasters_frozen(options.covariates))
        variances = _checked_group_variances(options, kernel)
        local_variance = wish_of(options.local_variance, has_kernel=kernel is not None)
        check_period(options)
        distribution = distribution_of(options)
        limits = limits_of(options.limits)
        if kernel is not None:
            distribution = distribution or "normal"
            limits = limits or Limits()
        return cls(
            options,
            kernel,
            transforms,
            neighbors,
            likelihood,
            distances,
            read_options,
            variances,
            local_variance,
            distribution,
            limits,
        )

    @property
    def sizes(self) -> tuple[str, Any] | None:
        """For counts: "trials" or "exposure", and that argument."""
        if self.options.trials is not None:
            return "trials", self.options.trials
        if self.options.exposure is not None:
            return "exposure", self.options.exposure
        return None

    @property
    def fits_noise(self) -> bool:
        """Whether the noise's variance is to be estimated."""
        return is_word(self.options.noise, "fit")


def has_sectors(neighbors: Neighbors) -> bool:
    """Whether a moving window searches by sectors, and so needs one north."""
    return isinstance(neighbors, Neighborhood) and neighbors.sectors > 1


def _checked_likelihood(given: object, kernel: Kernel | None) -> str:
    likelihood = str(given).lower()
    if likelihood not in ("reml", "ml"):
        raise KrigingError(f"likelihood must be 'reml' or 'ml', not {given!r}.")
    if likelihood == "ml" and (kernel is None or kernel.is_intrinsic):
        raise KrigingError(
            "likelihood='ml' needs a kernel to be given, and one without Power. Use 'reml'."
        )
    return likelihood


def _checked_group_variances(options: FitOptions, kernel: Kernel | None) -> GroupVariances | None:
    variances = group_variances_of(options.group_variances)
    if variances and kernel is None:
        raise KrigingError(
            "group_variances needs a kernel to be given, such as kernel='Matern() + Nugget()'."
        )
    if variances and word_of(options.groups) in ("auto", "none"):
        raise KrigingError("group_variances needs groups. Name their column as groups=.")
    return variances
