"""The automatic model for some samples, and what its user should be told of it."""

import warnings
from dataclasses import replace

import numpy as np

from ..errors import KrigingWarning
from ..inputs.samples import InputData
from ..kernels import Kernel
from ..selection.far_field import has_several_boreholes, leaves_box_empty, with_long_structure
from ..selection.search import Choice, choose, choose_jointly
from ..solvers.neighborhoods import Neighbors
from ..statistics.estimation import split_off_noise
from ..statistics.training_data import TrainingData
from ..statistics.transforms import TransformSpec
from ..statistics.trends import Trend
from .fitted import Candidate

_LONG_STRUCTURE = (
    "The samples leave most of their bounding box empty. The kernel's last Matern allows for "
    "variation there that they cannot rule out."
)


def _no_structure_note(kernel: Kernel, trend_varies: bool) -> str:
    """Says what the map shows where the samples show no spatial correlation."""
    is_nugget = len(kernel.terms) == 1
    if trend_varies:
        finding = "No spatial structure was found beyond the trend."
        if is_nugget:
            return f"{finding} Between the samples, the map is the trend alone."
        return f"{finding} Any further pattern in the map may be chance."
    finding = (
        "No spatial structure was found: the samples are too few, too far apart or too noisy to "
        "show any."
    )
    if is_nugget:
        return f"{finding} Between the samples, the map is flat."
    return f"{finding} The map assumes that nearby places are alike, and its pattern may be chance."


def _with_far_field(choice: Choice, training: TrainingData, threads: int | None) -> Choice:
    """The same choice, with a long structure in the chosen kernel."""
    best, *others = choice.ranking
    samples = training.prepare(best.trend, best.transform)
    samples = replace(samples, group_variances=choice.group_variances)
    variance = float(np.mean(samples.residuals() ** 2))
    if not training.observation.is_plain:
        propagation = training.propagation(samples, best.trend, best.transform, threads)
        samples = propagation.settled(best.kernel.describe(samples.domain))
        variance = propagation.marginal.variance
    kernel = with_long_structure(best.kernel, samples, variance, threads)
    return replace(choice, ranking=[replace(best, kernel=kernel), *others])


def choose_model(
    input_data: InputData,
    training: TrainingData,
    trend: Trend,
    transform: TransformSpec,
    *,
    free_trend: bool,
    fit_noise: bool,
    neighbors: Neighbors,
    threads: int | None,
) -> tuple[Choice, list[str]]:
    """The ranked candidates, and the notes on them. Those that cast doubt are warnings too."""
    main_trend = replace(trend, variables=1)
    has_far_field = leaves_box_empty(training.raw, threads)
    if has_far_field and not has_several_boreholes(training.raw):
        # A plane through a track or a few clusters would be sure of slopes that they hardly show.
        free_trend = False
    choice = choose(
        training.variable(0),
        main_trend,
        transform,
        free_trend=free_trend,
        allow_anisotropy=input_data.space.has_north and training.raw.domain.ground_dims <= 3,
        allow_pure_nugget=not fit_noise,
        neighbors=neighbors,
        threads=threads,
    )
    warned = []
    remarks = []
    if input_data.secondary:
        choice = choose_jointly(training, choice, neighbors, threads)
    elif has_far_field:
        widened = _with_far_field(choice, training, threads)
        if widened.ranking[0].kernel is not choice.ranking[0].kernel:
            remarks.append(_LONG_STRUCTURE)
        choice = widened
    if not (choice.has_structure or input_data.secondary):
        best = choice.ranking[0]
        if best.trend.has_slope or trend.covariates or callable(trend.given):
            remarks.append(_no_structure_note(best.kernel, trend_varies=True))
        elif training.observation.is_binary:  # a rare class must not cast doubt on the others
            remarks.append(_no_structure_note(best.kernel, trend_varies=False))
        else:
            warned.append(_no_structure_note(best.kernel, trend_varies=False))
    for note in warned:
        warnings.warn(note, KrigingWarning, stacklevel=6)
    return choice, warned + remarks


def candidates_of(choice: Choice, fit_noise: bool) -> tuple[Candidate, ...]:
    """The chosen model and its runners-up. With `fit_noise`, each one's nugget is its noise."""
    candidates = []
    for entry in choice.ranking:
        kernel = entry.kernel
        noise = None
        if fit_noise:
            if len(kernel.terms) == 1:
                continue
            kernel, noise = split_off_noise(kernel)
        score = entry.holdout
        candidates.append(
            Candidate(
                kernel,
                entry.trend.given,
                entry.transform.text,
                noise,
                score.crps,
                score.rmse,
                score.coverage,
            )
        )
    return tuple(candidates)
