"""Decides whether the automatic model takes some of the readings for bad ones."""

import numpy as np
from scipy.special import ndtri

from ..errors import KrigingError
from ..statistics.observation.suspects import Screening
from ..statistics.training_data import TrainingData
from ..statistics.transforms import TransformSpec
from ..statistics.trends import Trend
from . import policy
from .candidates import CandidateFitter
from .holdout import BlockHoldout
from .pilot import fit_pilot


def with_student_errors(training: TrainingData, screening: Screening) -> TrainingData:
    """The same data under Student's errors. `screening` is that of its main variable."""
    order = np.argsort(screening.samples.rows)
    suspects, supported = screening.suspects_and_supported()
    return training.observed_as(
        distribution="student", suspects=suspects[order], supported=supported[order]
    )


def student_wins(
    normal: TrainingData,
    student: TrainingData,
    trend: Trend,
    transform_spec: TransformSpec,
    has_gross_slips: bool,
    threads: int | None,
) -> bool:
    """Whether the same samples of one variable are clearly better served by Student's errors.

    A pilot must confirm some suspect, which a covariate or its own noise may well explain. Unless
    the samples have gross slips, it must also predict the others better than a normal pilot does.
    """
    suspects = student.observation.suspects
    if suspects is None or not suspects.any():
        return False
    fitter = CandidateFitter(student, trend, threads)
    pilot = fit_pilot(fitter, trend, transform_spec)
    if pilot.failed:
        return False
    propagation = fitter.training.propagation(pilot.samples, trend, pilot.spec.transform, threads)
    bad = propagation.bad_readings(pilot.kernel.describe(pilot.samples.domain), pilot.samples)
    limit = -ndtri(policy.CHANCE_OF_A_FALSE_OUTLIER / 2 / len(suspects))
    if not np.any(np.abs(bad.scores[suspects[bad.rows]]) > limit):
        return False
    if has_gross_slips:
        return True
    try:
        transform_spec.require_fit_for(normal.main_values, "")
    except KrigingError:  # the suspects are all that keeps this transform from the values
        return True
    rival = fit_pilot(CandidateFitter(normal, trend, threads), trend, transform_spec)
    if rival.failed:
        return True
    holdout = BlockHoldout(fitter.training, "auto", threads)
    known_mean = fitter.training.known_mean(trend)
    gain = holdout.score(rival, known_mean).loss - holdout.score(pilot, known_mean).loss
    return gain > policy.MIN_GAIN_FROM_STUDENT
