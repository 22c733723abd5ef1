"""The steps from a table and the options of `fit` to a fitted record."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyproj import CRS

from ..core.threads import count_threads, single_threaded_blas
from ..covariance.description import Description
from ..covariance.groups import GroupVariances
from ..errors import ConstantValuesError, KrigingError, counted
from ..geography.space import Distances, Space, distances_of
from ..inputs.arguments import Places, Values
from ..inputs.samples import InputData, read_samples
from ..io.rasters import with_rasters_frozen
from ..kernels import Kernel, Nugget, kernel_of
from ..kernels.coregion import coregionalised
from ..kernels.space_time import with_speeds
from ..posterior.predictor import Predictor
from ..selection.search import secondary_transform, settle_transform
from ..solvers.choice import Method, choose_method, require_feasible
from ..solvers.neighborhoods import Neighborhood, Neighbors, neighbors_of
from ..solvers.samples import Samples
from ..statistics.estimation import split_off_noise
from ..statistics.group_estimation import estimate_with_groups
from ..statistics.group_terms import estimable_kinds
from ..statistics.limits import estimates_by_vecchia
from ..statistics.training_data import TrainingData
from ..statistics.transforms import Identity, Transform, TransformSpec, transform_spec_of
from ..statistics.trends import Trend
from ..tables.locations import Layout
from ..tables.observations import Observations
from ..tables.read_options import ReadOptions
from .automatic import candidates_of, choose_model
from .fitted import Candidate, FittedModel
from .grouping import (
    group_variances_of,
    line_variance_of,
    notes_on_groups,
    settled_groups,
    with_found_lines,
    with_strays_as_one_line,
    word_of,
)
from .local_variance import wish_of, with_wished_local_variance
from .options import FitOptions

MethodRule = Callable[[Description, Samples, Neighbors], Method]


def _is_word(argument: object, word: str) -> bool:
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
    local_variance: bool | None  # None to let the samples decide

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
        if not (options.kernel is None or _is_word(options.kernel, "auto")):
            kernel = kernel_of(options.kernel)
        likelihood = _checked_likelihood(options.likelihood, kernel)
        distances = distances_of(options.distances)
        if distances == "auto" and (kernel is not None or _has_sectors(neighbors)):
            distances = "grid"
        read_options = ReadOptions.among(vars(options))
        options = replace(options, covariates=with_rasters_frozen(options.covariates))
        variances = _checked_group_variances(options, kernel)
        local_variance = wish_of(options.local_variance, has_kernel=kernel is not None)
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
        )

    @property
    def fits_noise(self) -> bool:
        """Whether the noise's variance is to be estimated."""
        return _is_word(self.options.noise, "fit")


@dataclass(frozen=True, eq=False)
class _Estimate:
    """A model whose parameters are all known, and the samples as it sees them."""

    kernel: Kernel
    trend: Trend
    transform: Transform
    samples: Samples
    notes: list[str]
    candidates: tuple[Candidate, ...] = ()


def _has_sectors(neighbors: Neighbors) -> bool:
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


def _check_kernel(kernel: Kernel, trend: Trend) -> None:
    if trend.has_known_mean and kernel.is_intrinsic:
        raise KrigingError(
            f"Power has no sill, so it cannot go with a known mean, trend={trend.given!r}. "
            "Use trend='constant', or a kernel with a sill."
        )
    is_zero = [term.amplitude == 0 for term in kernel.terms]
    if all(any(is_zero[number] for number in product) for product in kernel.products()):
        raise KrigingError(f"{kernel!r} has no variance at all. Give a sill greater than 0.")


def _check_sectors(neighbors: Neighbors, space: Space) -> None:
    if isinstance(neighbors, Neighborhood) and _has_sectors(neighbors) and not space.has_north:
        raise KrigingError(
            f"sectors={neighbors.sectors} needs one north for all samples: two coordinates, and on "
            "the globe a region within 30° of its centre. Use neighbors='auto'."
        )


def _check_transform(transform: TransformSpec, observed: Observations) -> None:
    try:
        transform.require_fit_for(observed.values, observed.name)
    except KrigingError as error:
        if np.ptp(observed.values) == 0:
            raise ConstantValuesError(str(error)) from None
        raise


def _with_repeats_averaged(
    samples: Samples, kernel: Kernel, within_groups: bool
) -> tuple[Samples, list[str]]:
    """Without a nugget or noise, samples at one place would make the system singular."""
    if any(term.amplitude != 0 for term in kernel.terms if isinstance(term, Nugget)):
        return samples, []
    distinct = samples.with_repeats_averaged(within_groups)
    if len(distinct) == len(samples):
        return distinct, []
    repeats = counted(len(samples) - len(distinct), "repeat")
    note = f"Averaged {repeats} into the sample at the same place, as there is no nugget or noise."
    return distinct, [note]


def _without_copies(samples: Samples, training: TrainingData) -> Samples:
    """A row entered twice would be perfect evidence for a nugget of zero."""
    if not training.copies.any():
        return samples
    is_copy = np.isin(samples.rows, training.raw.rows[training.copies])
    return samples.subset(np.flatnonzero(~is_copy))


def _estimation_notes(samples: Samples, training: TrainingData, automatic: bool) -> list[str]:
    notes = []
    distinct = len(_without_copies(samples, training))
    if copies := len(samples) - distinct:
        what = f"{counted(copies, 'duplicate')} of rows"
        if not np.array_equal(training.raw.places, training.raw.places[training.originals]):
            what += ", with the same value at almost the same place"
        notes.append(f"Estimated the kernel without {what}.")
    if estimates_by_vecchia(distinct, automatic=automatic):
        notes.append("Estimated the kernel by Vecchia's approximation of the likelihood.")
    return notes


def _secondary_transforms(input_data: InputData, plan: FitPlan) -> list[Transform]:
    count = len(input_data.secondary)
    if len(plan.transforms) not in (1, count + 1):
        raise KrigingError(
            f"transform must be one, or a list with one for each of the {count + 1} variables."
        )
    if count and plan.fits_noise:
        raise KrigingError("Cokriging cannot fit the noise. Give its variance, or use a Nugget.")
    transforms = []
    for number, variable in enumerate(input_data.secondary, 1):
        spec = plan.transforms[number] if len(plan.transforms) > 1 else TransformSpec("auto")
        spec.require_fit_for(variable.values, variable.name)
        training = input_data.training.variable(number)
        is_automatic = plan.kernel is None
        transforms.append(secondary_transform(training, spec, is_automatic, plan.options.threads))
    return transforms


def _estimate_automatically(
    input_data: InputData, training: TrainingData, trend: Trend, plan: FitPlan
) -> _Estimate:
    require_feasible(plan.neighbors, len(training.raw))
    trend.require_independent(training.prepare(trend, Identity()).drift)
    choice, notes = choose_model(
        input_data,
        training,
        trend,
        plan.transforms[0],
        free_trend=_is_word(plan.options.trend, "auto"),
        fit_noise=plan.fits_noise,
        neighbors=plan.neighbors,
        threads=plan.options.threads,
    )
    best = choice.ranking[0]
    samples = training.prepare(best.trend, best.transform)
    samples = replace(samples, group_variances=choice.group_variances)
    notes += _estimation_notes(samples, training, automatic=True)
    candidates = candidates_of(choice, plan.fits_noise)
    return _Estimate(best.kernel, best.trend, best.transform, samples, notes, candidates)


def _estimate_given_kernel(
    kernel: Kernel, training: TrainingData, trend: Trend, plan: FitPlan
) -> _Estimate:
    threads = plan.options.threads
    kernel = with_speeds(kernel, training.raw.domain)
    _check_kernel(kernel, trend)
    transform = settle_transform(
        training.variable(0), replace(trend, variables=1), plan.transforms[0], threads
    )
    prepared = training.featured(kernel).prepare(trend, transform)
    variances = plan.group_variances
    if variances is None and not estimable_kinds(prepared):
        variances = {}
    samples = prepared
    averaging_notes: list[str] = []
    notes: list[str] = []
    if not plan.fits_noise:
        samples, averaging_notes = _with_repeats_averaged(prepared, kernel, variances != {})
    trend.require_independent(samples.drift)
    require_feasible(plan.neighbors, len(samples))
    if kernel.free_parameters or plan.fits_noise or variances is None:
        notes += _estimation_notes(samples, training, automatic=False)
        distinct = _without_copies(samples, training)
        restricted = plan.likelihood == "reml"
        kernel, variances = estimate_with_groups(
            kernel, variances, distinct, plan.fits_noise, restricted, threads
        )
    if samples.groups is not None:
        if not (variances or plan.fits_noise):
            samples, averaging_notes = _with_repeats_averaged(prepared, kernel, within_groups=False)
        samples = replace(samples, group_variances=variances)
    return _Estimate(kernel, trend, transform, samples, [*averaging_notes, *notes])


def _settled_noise(noise: Any) -> Any:
    """A column's name, a number, or an array that its owner can no longer change."""
    if isinstance(noise, str):
        return noise
    if np.ndim(noise) == 0:
        return float(noise or 0)
    array = np.array(noise)
    array.flags.writeable = False
    return array


def _settled_crs(crs: Any) -> str | int | None:
    """An object becomes text: its code if it has one, which takes a search unless it was given."""
    if isinstance(crs, str | int | None):
        return crs
    if isinstance(crs, CRS) and crs.srs.startswith("EPSG:"):
        return crs.srs
    return CRS(crs).to_string()


def _settled_secondary(given: Any) -> list[Any] | None:
    """The secondary variables' names, each with its file but without any table of its own."""
    entries: list[Any] = []
    for entry in given if isinstance(given, list | tuple) else [given]:
        if isinstance(entry, Mapping):
            for name, table in entry.items():
                if table is None:
                    entries.append(name)
                elif isinstance(table, str | os.PathLike):
                    entries.append({name: os.fspath(table)})
                else:
                    entries.append({name: "<a table>"})
        elif entry is not None:
            entries.append(entry)
    return entries or None


def _settled_options(
    plan: FitPlan,
    input_data: InputData,
    predictor: Predictor,
    kernel: Kernel,
    noise: object,
    secondary_transforms: list[Transform],
) -> FitOptions:
    """The options that give the fitted model again. Those not named here stay as they were."""
    transform: Any = predictor.transform.text
    if not all(other.is_identity for other in secondary_transforms):
        transform = [transform, *(other.text for other in secondary_transforms)]
    rasters = input_data.rasters
    covariates = [
        {name: rasters[name]} if name in rasters else name for name in input_data.observed.columns
    ]
    read_options = plan.read_options
    missing: list[Any] | None = [*read_options.codes, *read_options.words]
    if not (missing or read_options.keep_all_numbers):
        missing = None
    settled: dict[str, Any] = {
        "kernel": kernel,
        "trend": predictor.trend.given,
        "transform": transform,
        "covariates": covariates or None,
        "secondary": _settled_secondary(plan.options.secondary),
        "noise": _settled_noise(noise),
        "groups": settled_groups(plan.options.groups, input_data),
        "group_variances": "fit",
        "local_variance": predictor.local_variance is not None,
        "neighbors": plan.neighbors,
        "likelihood": plan.likelihood,
        "distances": input_data.space.distances,
        "crs": _settled_crs(plan.options.crs),
        "missing": missing,
    }
    if predictor.samples.groups is not None:
        settled["group_variances"] = dict(predictor.samples.group_variances or {}) or 0
    return replace(plan.options, **settled)


def fit_input_data(
    input_data: InputData, plan: FitPlan, method_rule: MethodRule = choose_method
) -> FittedModel:
    """Fits a model to samples that have been read. `method_rule` says how it is to predict."""
    secondary_transforms = _secondary_transforms(input_data, plan)
    training = input_data.training
    if secondary_transforms:
        training = training.with_secondary(secondary_transforms)
    given_trend = plan.options.trend
    trend = training.trend("constant" if _is_word(given_trend, "auto") else given_trend)
    _check_transform(plan.transforms[0], input_data.observed)
    _check_sectors(plan.neighbors, input_data.space)

    if plan.kernel is None:
        model = _estimate_automatically(input_data, training, trend, plan)
    else:
        kernel = coregionalised(plan.kernel, len(secondary_transforms) + 1)
        model = _estimate_given_kernel(kernel, training, trend, plan)

    kernel = model.kernel
    samples = model.samples
    noise = plan.options.noise
    if plan.fits_noise:
        kernel, noise = split_off_noise(kernel)
        samples = replace(samples, noise=np.full(len(samples), noise))
    samples = with_strays_as_one_line(samples, plan.options.groups, input_data)

    description = kernel.describe(samples.domain)
    predictor = Predictor(
        description=description,
        samples=samples,
        space=input_data.space,
        trend=model.trend,
        transform=model.transform,
        neighbors=plan.neighbors,
        threads=plan.options.threads,
        rasters=input_data.rasters,
        method=method_rule(description, samples, plan.neighbors),
        line_variance=line_variance_of(plan.options.groups, samples),
    )
    predictor, on_variance = with_wished_local_variance(predictor, plan.local_variance)
    options = _settled_options(plan, input_data, predictor, kernel, noise, secondary_transforms)
    on_groups = notes_on_groups(plan.options.groups, input_data, samples, plan.kernel is None)
    notes = tuple(
        dict.fromkeys([*input_data.observed.notes, *model.notes, *on_groups, *on_variance])
    )
    return FittedModel(kernel, options, input_data, predictor, model.candidates, notes)


def fit_samples(data: Places, value: Values, plan: FitPlan) -> FittedModel:
    """Reads the samples, and fits a model to them."""
    options = plan.options
    with single_threaded_blas():
        input_data = read_samples(
            data,
            value,
            Layout(options.x, options.y, options.z, options.time),
            crs=options.crs,
            noise=0 if plan.fits_noise or options.noise is None else options.noise,
            covariates=options.covariates,
            secondary=options.secondary,
            groups=options.groups if word_of(options.groups) is None else None,
            distances=plan.distances,
            read_options=plan.read_options,
            threads=options.threads,
        )
        is_automatic = plan.kernel is None
        input_data = with_found_lines(input_data, options.groups, is_automatic, options.threads)
        return fit_input_data(input_data, plan)
