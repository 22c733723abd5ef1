"""The options that say how the values were observed, and what a model tells of them."""

import re
from dataclasses import replace
from typing import Any, NamedTuple, get_args

import numpy as np

from ..arrays import Floats
from ..errors import KrigingError, counted, finite_number, listing, suggestion
from ..inputs.samples import InputData
from ..selection.limits import limits_of_samples
from ..selection.outliers import Finding, can_tell_outliers, try_student, with_student_errors
from ..statistics.observation.model import Distribution, ObservationModel
from ..statistics.observation.suspects import Screening
from ..statistics.training_data import TrainingData
from ..statistics.transforms import Limits, TransformSpec
from ..statistics.trends import Trend
from .options import FitOptions
from .outliers import with_note_on_peaks

_PERCENT = re.compile(r"(?i)%|percent|prozent|pourcent|porcent|(?<![a-z])(?:pct|perc)(?![a-z])")
_MOST_TRIALS = 1e12  # with more, the likelihood loses its digits
_SPELLINGS_OF_NONE = "none", "inf", "-inf", ""


def distribution_of(options: FitOptions) -> Distribution | None:
    """The distribution that the options ask for, or None to let the samples decide."""
    name: Any = str(options.distribution).lower()
    if name not in ("auto", *get_args(Distribution)):
        raise KrigingError(
            "distribution must be 'auto', 'normal', 'student', 'poisson' or 'binomial', not "
            f"{options.distribution!r}.{suggestion(name, get_args(Distribution))}"
        )
    if options.trials is not None and options.exposure is not None:
        raise KrigingError("Give trials= for a proportion or exposure= for a rate, and not both.")
    for argument, implied in ("trials", "binomial"), ("exposure", "poisson"):
        if getattr(options, argument) is None:
            continue
        if name not in ("auto", "normal", implied):
            raise KrigingError(f"{argument}= goes with distribution={implied!r}, not {name!r}.")
        return "normal" if name == "normal" else implied  # type: ignore[return-value]
    return None if name == "auto" else name


def _limit_of(given: object, default: float) -> float:
    if given is None or given == default or str(given).lower() in _SPELLINGS_OF_NONE:
        return default
    return finite_number("Each of limits", given)


def limits_of(given: Any) -> Limits | None:
    """The `limits` argument, or None for "auto"."""
    if isinstance(given, list) and len(given) == 1:  # as the command has it
        (given,) = given
    if given is None or (isinstance(given, str) and given.lower() == "none"):
        return Limits()
    if isinstance(given, str) and given == "auto":
        return None
    if isinstance(given, str) or np.shape(np.array(given, object)) != (2,):
        raise KrigingError(
            f"limits must be a low and a high one, either of which may be None, not {given!r}."
        )
    low, high = given
    limits = Limits(_limit_of(low, -np.inf), _limit_of(high, np.inf))
    if limits.low >= limits.high:
        raise KrigingError(f"The first of limits must be the lower one, not as in {given!r}.")
    return limits


def _refuse_rows(input_data: InputData, is_wrong: Any, rule: str, remedy: str) -> None:
    if not is_wrong.any():
        return
    observed = input_data.observed
    values = observed.values if observed.sizes is None else observed.values * observed.sizes
    rows = listing(input_data.source.kept_labels[is_wrong].tolist())
    raise KrigingError(
        f"{observed.name!r} must {rule}, but is {values[is_wrong][0]:g} in rows {rows}. {remedy}"
    )


def _as_counts(input_data: InputData, distribution: Distribution) -> TrainingData:
    observed = input_data.observed
    sizes = np.ones(len(observed.values)) if observed.sizes is None else observed.sizes
    if input_data.training.observation.sides is not None:
        raise KrigingError(
            "Counts cannot be limits such as '<5'. Give censored='half', 'limit', 'zero' or 'omit'."
        )
    counts = observed.values * sizes
    is_whole = np.isclose(counts, np.round(counts), rtol=1e-9, atol=1e-6) & (counts >= 0)
    remedy = "Give the numbers that were counted, and not their proportions or rates."
    _refuse_rows(input_data, ~is_whole, "hold whole numbers from 0", remedy)
    if distribution == "binomial":
        remedy = "Give trials=, with the number of trials in each row."
        _refuse_rows(input_data, observed.values > 1, "be at most the trials", remedy)
        if np.any(sizes != np.round(sizes)) or sizes.max() > _MOST_TRIALS:
            raise KrigingError(
                f"trials must be whole numbers up to {_MOST_TRIALS:g}. For a rate, give exposure=."
            )
    return input_data.training.observed_as(distribution=distribution, sizes=sizes)


def _check_options_of_counts(
    spec: TransformSpec, limits: Limits, distribution: Distribution
) -> None:
    if limits.low > 0 or limits.high < (1 if distribution == "binomial" else np.inf):
        raise KrigingError("A proportion or a rate has limits of its own. Leave limits= out.")
    if distribution == "binomial" and spec.name not in (None, "auto"):
        raise KrigingError("A binomial proportion takes no transform. Leave it out.")
    if spec.name == "normal_score" or spec.shift:
        raise KrigingError(
            "A Poisson rate takes transform='log', or 'boxcox' without a shift. Or leave it out."
        )


def _screening(training: TrainingData, threads: int | None) -> Screening:
    samples = replace(training.variable(0).raw, values=training.main_values[None])
    return Screening(samples, threads)


class ObservationOptions(NamedTuple):
    """What `as_observed` goes by. A distribution or limits of None are chosen from the samples.

    `pooled_values` are those of a whole series, whose members must all be taken for one kind.
    """

    transform: TransformSpec
    distribution: Distribution | None
    limits: Limits | None
    pooled_values: Floats | None
    threads: int | None


def _with_limits(
    input_data: InputData, training: TrainingData, trend: Trend, options: ObservationOptions
) -> InputData:
    limits = options.limits
    if limits is None:
        is_percentage = _PERCENT.search(input_data.observed.name) is not None
        limits = limits_of_samples(training.variable(0), replace(trend, variables=1), is_percentage)
        if options.pooled_values is not None and options.pooled_values[-1] > limits.high:
            limits = Limits(limits.low)
    else:
        values = training.observation.credible_values
        rule = f"lie within limits={limits.argument}"
        is_outside = (values < limits.low) | (values > limits.high)
        _refuse_rows(input_data, is_outside, rule, "Correct those rows, or widen the limits.")
    return replace(input_data, training=training.observed_as(limits=limits))


def _are_single_trials(
    observation: ObservationModel, trend: Trend, options: ObservationOptions
) -> bool:
    """Whether the values are zeros and ones, and no option speaks of them in their own units."""
    if trend.has_known_mean or observation.noise.any() or observation.sides is not None:
        return False
    if options.transform.name not in (None, "auto"):
        return False
    values = observation.values if options.pooled_values is None else options.pooled_values
    return bool(np.all((values == 0) | (values == 1)) and np.ptp(values) > 0)


def _normal_or_student(
    input_data: InputData, trend: Trend, options: ObservationOptions
) -> InputData:
    training = input_data.training
    screening = _screening(training, options.threads)
    if not screening.is_worth_a_trial:
        return _with_limits(input_data, training, trend, options)
    if not can_tell_outliers(training.observation):
        return _with_limits(with_note_on_peaks(input_data, screening), training, trend, options)
    student = _with_limits(input_data, with_student_errors(training, screening), trend, options)
    options.transform.require_fit_for(student.training.main_values, input_data.observed.name)
    normal = _with_limits(input_data, training, trend, options._replace(limits=None))
    finding = try_student(
        normal.training.variable(0),
        student.training.variable(0),
        replace(trend, variables=1),
        options.transform,
        screening.has_gross_slips,
        options.threads,
    )
    if finding is Finding.BAD:
        return student
    if finding is Finding.REAL:
        input_data = with_note_on_peaks(input_data, screening)
    return _with_limits(input_data, training, trend, options)


def as_observed(input_data: InputData, trend: Trend, options: ObservationOptions) -> InputData:
    """The samples, with the model of how they were observed in their training data."""
    training = input_data.training
    observation = training.observation
    if observation.sides is not None and observation.sides.all():
        raise KrigingError(
            f"Every entry of {input_data.observed.name!r} is a limit, so there is no measured "
            "value to map. Give censored='limit' to map the limits themselves."
        )
    distribution = options.distribution
    if distribution is None and _are_single_trials(observation, trend, options):
        distribution = "binomial"
    if distribution is None:
        return _normal_or_student(input_data, trend, options)
    if distribution in ("poisson", "binomial"):
        _check_options_of_counts(options.transform, options.limits or Limits(), distribution)
        return replace(input_data, training=_as_counts(input_data, distribution))
    if distribution == "student" and observation.suspects is None:
        training = with_student_errors(training, _screening(training, options.threads))
    return _with_limits(input_data, training, trend, options)


def observation_in_words(observation: ObservationModel) -> list[str]:
    """The lines of a model's summary that say what the readings were taken for."""
    if observation.distribution == "binomial":
        what = "chance of a 1" if observation.is_binary else "proportion"
        return [f"Binomial counts: the prediction is the {what}"]
    if observation.distribution == "poisson":
        return ["Poisson counts: the prediction is the rate for each unit of exposure"]
    lines = []
    for limit in observation.limits:
        if count := int(np.count_nonzero(observation.values == limit)):
            lines.append(
                f"{counted(count, 'sample')} at the limit {limit:g}, which the field may pass there"
            )
    return lines
