"""Decides whether the automatic model takes some of the readings for bad ones."""

from enum import Enum, auto

import numpy as np
from scipy.special import ndtri

from ..errors import KrigingError
from ..statistics.observation.model import ObservationModel
from ..statistics.observation.propagation import BadReadings
from ..statistics.observation.suspects import Screening
from ..statistics.training_data import TrainingData
from ..statistics.transforms import BoxCox, TransformSpec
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
    has_enough_samples = len(observation.values) >= policy.MIN_SAMPLES_FOR_STUDENT
    return has_enough_samples and not observation.has_non_detects


class Finding(Enum):
    """What a trial of Student's errors shows of the suspects."""

    EXPLAINED = auto()  # by a covariate, their own noise or the kernel
    REAL = auto()  # they stand out, but may be a real tail, or gain too little as bad ones
    BAD = auto()


def _are_a_tail(bad: BadReadings, pilot: Candidate) -> bool:
    """Whether the outliers are mostly the high values of a strongly skewed amount."""
    transform = pilot.spec.transform.unbounded
    is_skewed = isinstance(transform, BoxCox) and transform.power <= policy.MAX_POWER_OF_A_TAIL
    return is_skewed and bool(np.mean(bad.scores > 0) > policy.ONE_SIDED_SHARE)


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
    if _are_a_tail(bad, pilot):
        are_few = np.sum(bad.scores > bad.scores[0] / policy.SLIP_OVER_TAIL) <= policy.MAX_SLIPS
        return Finding.BAD if has_gross_slips and are_few else Finding.REAL
    if has_gross_slips:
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
    return Finding.BAD if gain > policy.MIN_GAIN_FROM_STUDENT else Finding.REAL
