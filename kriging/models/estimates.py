"""The kernel, the trend and the transform of a model, whether chosen or given in part."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import KrigingError, counted
from ..inputs.samples import InputData
from ..kernels import Kernel, Nugget
from ..kernels.space_time import with_speeds
from ..selection import policy
from ..selection.search import settle_transform
from ..solvers.choice import require_feasible
from ..solvers.samples import Samples
from ..statistics.group_estimation import estimate_with_groups
from ..statistics.group_terms import estimable_kinds
from ..statistics.limits import estimates_by_vecchia
from ..statistics.training_data import TrainingData
from ..statistics.transforms import Identity, Transform, TransformSpec
from ..statistics.trends import Trend
from .automatic import candidates_of, choose_model
from .fitted import Candidate
from .plan import FitPlan, is_word


@dataclass(frozen=True, eq=False)
class Estimate:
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


def main_transform(input_data: InputData, trend: Trend, plan: FitPlan) -> TransformSpec:
    """A known mean or a noise is in the data's units, unless a transform is named."""
    has_data_units = trend.has_known_mean or input_data.observed.noise.any()
    has_one_link = input_data.training.observation.distribution == "binomial"
    if plan.transforms[0].name == "auto" and (has_data_units or has_one_link):
        return TransformSpec(None)
    return plan.transforms[0]


def estimate_automatically(
    input_data: InputData, training: TrainingData, trend: Trend, plan: FitPlan
) -> Estimate:
    """The automatic model. `training` has any secondary variables under their transforms."""
    require_feasible(plan.neighbors, len(training.raw))
    trend.require_independent(training.prepare(trend, Identity()).drift)
    choice, notes = choose_model(
        input_data,
        training,
        trend,
        main_transform(input_data, trend, plan),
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
    return Estimate(best.kernel, best.trend, best.transform, samples, notes, candidates)


def estimate_given_kernel(
    kernel: Kernel, training: TrainingData, trend: Trend, plan: FitPlan
) -> Estimate:
    """The model with a given kernel, whose free parameters are estimated."""
    threads = plan.options.threads
    kernel = with_speeds(kernel, training.raw.domain)
    _check_kernel(kernel, trend)
    transform = settle_transform(
        training.variable(0), replace(trend, variables=1), plan.transforms[0], threads
    )
    prepared = training.featured(kernel).prepare(trend, transform)
    is_plain = training.observation.is_plain
    if not is_plain:
        prepared = training.propagation(prepared, trend, transform, threads).start()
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
        propagation = None
        if not is_plain:
            propagation = training.propagation(distinct, trend, transform, threads)
        kernel, variances = estimate_with_groups(
            kernel, variances, distinct, plan.fits_noise, restricted, threads, propagation
        )
    if samples.groups is not None:
        if not (variances or plan.fits_noise):
            samples, averaging_notes = _with_repeats_averaged(prepared, kernel, within_groups=False)
        samples = replace(samples, group_variances=variances)
    return Estimate(kernel, trend, transform, samples, [*averaging_notes, *notes])


def estimate_constant_rate(training: TrainingData, trend: Trend, plan: FitPlan) -> Estimate:
    """For counts whose proportions or rates are all the same. They still leave that one unsure."""
    plan = replace(plan, transforms=(TransformSpec(None),), group_variances={})
    kernel = Nugget(policy.SILL_OF_A_CONSTANT_CHANCE)
    model = estimate_given_kernel(kernel, training, trend, plan)
    return replace(model, notes=["The proportions or rates are all the same, so the map is flat."])
