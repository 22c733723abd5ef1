"""The options that say how the values were observed, and what a model tells of them."""

import re
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from ..errors import KrigingError, counted, finite_number, listing, suggestion
from ..inputs.samples import InputData
from ..posterior.predictor import Predictor
from ..selection.limits import limits_of_samples
from ..selection.outliers import student_wins, with_student_errors
from ..statistics.observation.model import Distribution, ObservationModel
from ..statistics.observation.propagation import BadReadings
from ..statistics.observation.suspects import Screening
from ..statistics.training_data import TrainingData
from ..statistics.transforms import Limits, TransformSpec
from ..statistics.trends import Trend
from .options import FitOptions

_PERCENT = re.compile(r"(?i)%|percent|prozent|pourcent|porcent|(?<![a-z])(?:pct|perc)(?![a-z])")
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
    for argument, own in ("trials", "binomial"), ("exposure", "poisson"):
        if getattr(options, argument) is None:
            continue
        if name not in ("auto", "normal", own):
            raise KrigingError(f"{argument}= goes with distribution={own!r}, not {name!r}.")
        return "normal" if name == "normal" else own  # type: ignore[return-value]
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
        if np.any(sizes != np.round(sizes)):
            raise KrigingError("trials must be whole numbers. For a rate, give exposure=.")
    return input_data.training.observed_as(distribution=distribution, sizes=sizes)


def _check_transform_of_counts(spec: TransformSpec, distribution: Distribution) -> None:
    if distribution == "binomial" and spec.name not in (None, "auto"):
        raise KrigingError("A binomial proportion takes no transform. Leave it out.")
    if spec.name == "normal_score" or spec.shift:
        raise KrigingError(
            "A Poisson rate takes transform='log', or 'boxcox' without a shift. Or leave it out."
        )


def _screening(training: TrainingData, threads: int | None) -> Screening:
    return Screening(training.variable(0).raw, threads)


def _with_limits(
    input_data: InputData, training: TrainingData, trend: Trend, limits: Limits | None
) -> InputData:
    observation = training.observation
    if limits is None and not observation.is_of_counts:
        is_percentage = _PERCENT.search(input_data.observed.name) is not None
        limits = limits_of_samples(training.variable(0), replace(trend, variables=1), is_percentage)
    elif limits is not None and not observation.is_of_counts:
        values = observation.credible_values
        rule = f"lie within limits={limits.argument}"
        is_outside = (values < limits.low) | (values > limits.high)
        _refuse_rows(input_data, is_outside, rule, "Correct those rows, or widen the limits.")
    return replace(input_data, training=training.observed_as(limits=limits or Limits()))


def as_observed(
    input_data: InputData,
    trend: Trend,
    transform: TransformSpec,
    distribution: Distribution | None,
    limits: Limits | None,
    threads: int | None,
) -> InputData:
    """The samples with the model of how they were observed. What is None is chosen from them."""
    training = input_data.training
    observation = training.observation
    if observation.sides is not None and observation.sides.all():
        raise KrigingError(
            f"Every entry of {input_data.observed.name!r} is a limit, so there is no measured "
            "value to map. Give censored='limit' to map the limits themselves."
        )
    has_data_units = trend.has_known_mean or observation.noise.any()
    may_have_link = transform.name in (None, "auto") and not has_data_units
    if distribution is None and may_have_link and _are_zeros_and_ones(observation):
        distribution = "binomial"
    if distribution in ("poisson", "binomial"):
        _check_transform_of_counts(transform, distribution)
        training = _as_counts(input_data, distribution)
    elif distribution == "student" and observation.suspects is None:
        training = with_student_errors(training, _screening(training, threads))
    elif distribution is None:
        return _normal_or_student(input_data, trend, transform, limits, threads)
    return _with_limits(input_data, training, trend, limits)


def _normal_or_student(
    input_data: InputData,
    trend: Trend,
    transform: TransformSpec,
    limits: Limits | None,
    threads: int | None,
) -> InputData:
    training = input_data.training
    screening = _screening(training, threads)
    if not screening.is_worth_a_trial:
        return _with_limits(input_data, training, trend, limits)
    student = _with_limits(input_data, with_student_errors(training, screening), trend, limits)
    transform.require_fit_for(student.training.main_values, input_data.observed.name)
    normal = _with_limits(input_data, training, trend, None)
    wins = student_wins(
        normal.training.variable(0),
        student.training.variable(0),
        replace(trend, variables=1),
        transform,
        screening.has_gross_slips,
        threads,
    )
    return student if wins else _with_limits(input_data, training, trend, limits)


def _are_zeros_and_ones(observation: ObservationModel) -> bool:
    values = observation.values
    is_binary = observation.sides is None and np.all((values == 0) | (values == 1))
    return bool(is_binary and np.ptp(values) > 0)


def bad_readings(input_data: InputData, predictor: Predictor) -> BadReadings:
    """The outliers under Student's errors. There are none under any other distribution."""
    training = input_data.training
    if training.observation.distribution != "student":
        return BadReadings(np.zeros(0, np.intp), np.zeros(0), np.zeros(0), np.zeros(0))
    samples = predictor.samples
    propagation = training.propagation(
        samples, predictor.trend, predictor.transform, predictor.threads
    )
    return propagation.bad_readings(predictor.description, samples)


def table_of_outliers(input_data: InputData, bad: BadReadings) -> pd.DataFrame:
    """The table of `Model.outliers`."""
    columns = {
        "observed": input_data.observed.values[bad.rows],
        "expected": bad.expected,
        "z": bad.scores,
        "probability": bad.chances,
    }
    source = input_data.source
    return pd.DataFrame(columns, source.frame.index[source.kept][bad.rows])


def notes_on_outliers(input_data: InputData, bad: BadReadings) -> list[str]:
    """Names the high and the low outliers."""
    if len(bad.rows) == 0:
        return []
    findings = []
    for side, rows in ("high", bad.rows[bad.scores > 0]), ("low", bad.rows[bad.scores < 0]):
        if len(rows):
            values = listing(float(f"{value:.6g}") for value in input_data.observed.values[rows])
            labels = listing(input_data.source.kept_labels[rows].tolist())
            findings.append(f"{len(rows):,} too {side} ({values}, in rows {labels})")
    return [
        f"Took {counted(len(bad.rows), 'reading')} of {input_data.observed.name!r} for outliers, "
        f"which the map all but ignores: {'; '.join(findings)}. If they are real, give "
        "distribution='normal'."
    ]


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
