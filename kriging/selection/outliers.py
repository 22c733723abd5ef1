"""Decides whether the automatic model takes some of the readings for bad ones."""

from enum import Enum, auto

import numpy as np
from scipy.special import ndtri

from ..errors import KrigingError
from ..statistics.observation.model import ObservationModel
from ..statistics.observation.propagation import BadReadings
from ..statistics.observation.suspects import Screening
from ..statistics.training_data import TrainingData
from ..statistics.transforms import TransformSpec
from ..statistics.trends import Trend
from . import policy
from .candidates import Candidate, CandidateFitter
from .holdout import BlockHoldout
from .pilot import fit_pilot


def with_student_errors(training: TrainingData, screening: Screening) -> TrainingData:
    """The same data under Student's errors. `screening` is that of its main variable."""
    order = np.argsort(screening.samples.rows)
    suspects, supported = screening.suspects_and_supported()
    return training.observed_as(
        distribution="student", suspects=suspects[order], supported=supported[order]
    )


def can_tell_outliers(observation: ObservationModel) -> bool:
    """Whether the automatic model may take any of these readings for bad ones."""
    has_non_detects = observation.sides is not None and observation.sides.min() < 0
    return len(observation.values) >= policy.MIN_SAMPLES_FOR_STUDENT and not has_non_detects


class Finding(Enum):
    """What a trial of Student's errors shows of the suspects."""

    EXPLAINED = auto()  # by a covariate, their own noise or the kernel
    REAL = auto()  # they stand out, but setting them aside gains too little
    BAD = auto()


def _needed_gain(bad: BadReadings, pilot: Candidate, has_gross_slips: bool) -> float | None:
    """What Student's errors must take off the loss, or None if they need not."""
    is_skewed = not pilot.spec.transform.is_linear
    is_tail = is_skewed and np.mean(bad.scores > 0) > policy.ONE_SIDED_SHARE
    if has_gross_slips and not (is_tail and len(bad.rows) > policy.MAX_SLIPS_IN_A_TAIL):
        return None
    return policy.MIN_GAIN_FROM_STUDENT_IN_A_TAIL if is_tail else policy.MIN_GAIN_FROM_STUDENT


def try_student(
    normal: TrainingData,
    student: TrainingData,
    trend: Trend,
    transform_spec: TransformSpec,
    has_gross_slips: bool,
    threads: int | None,
) -> Finding:
    """Fits a pilot to the samples of one variable under Student's errors, and judges it.

    It must confirm some suspect. Unless the samples have a few gross slips, it must also predict
    the others better than a pilot of the `normal` data does.
    """
    suspects = student.observation.suspects
    if suspects is None or not suspects.any():
        return Finding.EXPLAINED
    fitter = CandidateFitter(student, trend, threads)
    pilot = fit_pilot(fitter, trend, transform_spec)
    if pilot.failed:
        return Finding.REAL
    propagation = fitter.training.propagation(pilot.samples, trend, pilot.spec.transform, threads)
    bad = propagation.bad_readings(pilot.kernel.describe(pilot.samples.domain), pilot.samples)
    limit = -ndtri(policy.CHANCE_OF_A_FALSE_OUTLIER / 2 / len(suspects))
    if not np.any(np.abs(bad.scores[suspects[bad.rows]]) > limit):
        return Finding.EXPLAINED
    needed = _needed_gain(bad, pilot, has_gross_slips)
    if needed is None:
        return Finding.BAD
    try:
        transform_spec.require_fit_for(normal.main_values, "")
    except KrigingError:  # the suspects are all that keeps this transform from the values
        return Finding.BAD
    rival = fit_pilot(CandidateFitter(normal, trend, threads), trend, transform_spec)
    if rival.failed:
        return Finding.BAD
    holdout = BlockHoldout(fitter.training, "auto", threads)
    known_mean = fitter.training.known_mean(trend)
    gain = holdout.score(rival, known_mean).loss - holdout.score(pilot, known_mean).loss
    return Finding.BAD if gain > needed else Finding.REAL
