"""The automatic model for some samples, and what its user should be told of it."""

import warnings
from dataclasses import replace

from ..errors import KrigingError, KrigingWarning, listing
from ..inputs.samples import InputData
from ..selection.outliers import find_outliers
from ..selection.search import Choice, choose, choose_jointly
from ..solvers.neighborhoods import Neighbors
from ..statistics.estimation import split_off_noise
from ..statistics.training_data import TrainingData
from ..statistics.transforms import TransformSpec
from ..statistics.trends import Trend
from .fitted import Candidate

_NO_STRUCTURE = (
    "No spatial structure was found: the samples are too few, too far apart or too noisy to show "
    "any, and the map says little more than their mean."
)


def _outlier_notes(input_data: InputData, transform: TransformSpec) -> list[str]:
    """Names any outliers, or refuses those that would decide the whole map."""
    observed = input_data.observed
    positions = input_data.training.positions[:, : len(observed.values)]
    if (metric := input_data.training.raw.domain.even_metric) is not None:
        positions = metric @ positions
    outliers = find_outliers(observed.values, positions)
    if outliers is None:
        return []
    labels = input_data.source.kept_labels[outliers.rows].tolist()
    finding = (
        f"{observed.name!r} has outliers: {listing(observed.values[outliers.rows].tolist())} in "
        f"rows {listing(labels)}, beyond the other values by {outliers.gap:,.0f} times their range."
    )
    if outliers.overwhelming and transform.name == "auto":
        raise KrigingError(
            f"{finding} They would decide the whole map. Correct or drop those rows or, if "
            "they are real, choose how to treat them: transform='log', 'normal_score' or None."
        )
    return [f"{finding} Check them, as they raise the variance everywhere."]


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
    has_data_units = trend.has_known_mean or input_data.observed.noise.any()
    if has_data_units and transform.name == "auto":
        transform = TransformSpec(None)
    notes = _outlier_notes(input_data, transform)
    choice = choose(
        training.variable(0),
        replace(trend, variables=1),
        transform,
        free_trend=free_trend,
        allow_anisotropy=input_data.space.has_north and training.raw.domain.ground_dims <= 3,
        allow_pure_nugget=not fit_noise,
        neighbors=neighbors,
        threads=threads,
    )
    trend_varies = choice.ranking[0].trend.has_slope or trend.covariates or callable(trend.given)
    if input_data.secondary:
        choice = choose_jointly(training, choice, neighbors, threads)
    elif not (choice.has_structure or trend_varies):
        notes.append(_NO_STRUCTURE)
    for note in notes:
        warnings.warn(note, KrigingWarning, stacklevel=6)
    if trend_varies and not choice.has_structure:
        notes.append("No spatial structure was found beyond the trend.")
    return choice, notes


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
