"""The steps from a table and the options of `fit` to a fitted record."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..core.threads import single_threaded_blas
from ..covariance.description import Description
from ..errors import ConstantValuesError, KrigingError, counted
from ..geography.space import Space
from ..inputs.arguments import Places, Values
from ..inputs.samples import InputData, read_samples
from ..kernels import Kernel, Nugget
from ..kernels.coregion import coregionalised
from ..kernels.space_time import with_speeds
from ..posterior.predictor import Predictor
from ..selection.search import secondary_transform, settle_transform
from ..solvers.choice import Method, choose_method, require_feasible
from ..solvers.neighborhoods import Neighborhood, Neighbors
from ..solvers.samples import Samples
from ..statistics.estimation import split_off_noise
from ..statistics.group_estimation import estimate_with_groups
from ..statistics.group_terms import estimable_kinds
from ..statistics.limits import estimates_by_vecchia
from ..statistics.training_data import TrainingData
from ..statistics.transforms import Identity, Transform, TransformSpec
from ..statistics.trends import Trend
from ..tables.locations import Layout
from ..tables.observations import Observations
from .automatic import candidates_of, choose_model
from .fitted import Candidate, FittedModel
from .grouping import (
    line_variance_of,
    notes_on_groups,
    with_found_lines,
    with_strays_as_one_line,
    word_of,
)
from .local_variance import with_wished_local_variance
from .plan import FitPlan, has_sectors, is_word
from .settled import settled_options

MethodRule = Callable[[Description, Samples, Neighbors], Method]


@dataclass(frozen=True, eq=False)
class _Estimate:
    """A model whose parameters are all known, and the samples as it sees them."""

    kernel: Kernel
    trend: Trend
    transform: Transform
    samples: Samples
    notes: list[str]
    candidates: tuple[Candidate, ...] = ()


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
    if isinstance(neighbors, Neighborhood) and has_sectors(neighbors) and not space.has_north:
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
        free_trend=is_word(plan.options.trend, "auto"),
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


def fit_input_data(
    input_data: InputData, plan: FitPlan, method_rule: MethodRule = choose_method
) -> FittedModel:
    """Fits a model to samples that have been read. `method_rule` says how it is to predict."""
    secondary_transforms = _secondary_transforms(input_data, plan)
    training = input_data.training
    if secondary_transforms:
        training = training.with_secondary(secondary_transforms)
    given_trend = plan.options.trend
    trend = training.trend("constant" if is_word(given_trend, "auto") else given_trend)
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
    samples = with_strays_as_one_line(samples, input_data)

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
    options = settled_options(plan, input_data, predictor, kernel, noise, secondary_transforms)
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
