"""Decides whether the automatic model takes some of the readings for bad ones."""

import numpy as np
from scipy.special import ndtri

from ..statistics.observation.suspects import Screening
from ..statistics.training_data import TrainingData
from ..statistics.transforms import TransformSpec
from ..statistics.trends import Trend
from . import policy
from .candidates import CandidateFitter
from .pilot import fit_pilot


def with_student_errors(training: TrainingData, screening: Screening) -> TrainingData:
    """The same data under Student's errors. `screening` is that of its main variable."""
    order = np.argsort(screening.samples.rows)
    suspects, supported = screening.suspects_and_supported()
    return training.observed_as(
        distribution="student", suspects=suspects[order], supported=supported[order]
    )


def student_wins(
    training: TrainingData, trend: Trend, transform_spec: TransformSpec, threads: int | None
) -> bool:
    """Whether a pilot under Student's errors confirms some suspects, and finds few other outliers.

    A covariate, a reading's own noise or the kernel may well explain a suspect.
    """
    suspects = training.observation.suspects
    if suspects is None or not suspects.any():
        return False
    fitter = CandidateFitter(training, trend, threads)
    pilot = fit_pilot(fitter, trend, transform_spec)
    if pilot.failed:
        return False
    propagation = fitter.training.propagation(pilot.samples, trend, pilot.spec.transform, threads)
    bad = propagation.bad_readings(pilot.kernel.describe(pilot.samples.domain), pilot.samples)
    is_confirmed = suspects[bad.rows]
    limit = -ndtri(policy.CHANCE_OF_A_FALSE_OUTLIER / 2 / len(suspects))
    if not np.any(np.abs(bad.scores[is_confirmed]) > limit):
        return False
    return bool(np.sum(~is_confirmed) <= policy.MAX_OUTLIERS_PER_SUSPECT * np.sum(is_confirmed))
