"""Ranks the candidates for the automatic model by their scores on held-out blocks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core.progress import Progress
from ..kernels import Coregion, Kernel, Matern, Spherical
from ..solvers.neighborhoods import Neighbors
from ..solvers.samples import Samples
from ..statistics.transforms import BoxCox, NormalScore, Transform
from ..statistics.trends import Trend
from . import policy
from .calibration import calibrated_kernel
from .candidates import Candidate, CandidateFitter, CandidateSpec
from .holdout import BlockHoldout, HoldoutScore


@dataclass(frozen=True, eq=False)
class ScoredCandidate:
    """A candidate as it would be used, with calibrated sills, and its scores before that."""

    kernel: Kernel
    trend: Trend
    transform: Transform
    holdout: HoldoutScore


def additions_of(spec: CandidateSpec) -> Iterator[str]:
    """What a candidate adds to the simplest model, as keys of `policy.PENALTIES`.

    The simplest model is an isotropic Exponential and a nugget, with a constant mean.
    """
    terms = [term for term in spec.kernel.terms if not isinstance(term, Coregion)]
    if isinstance(terms[0], Matern | Spherical):
        yield "smoothness"
    if any("anisotropy" in term.free or "length_scale" in term.free for term in terms):
        yield "anisotropy"
    if len(terms) > 2:
        yield "nested"
    if isinstance(terms[0], Spherical):
        yield "spherical"
    if spec.trend.has_slope:
        yield "linear"
    transform = spec.transform.unbounded
    if isinstance(transform, BoxCox) and not transform.is_linear:
        yield "power"
    if isinstance(transform, NormalScore):
        yield "normal_score"


def _count_informative(raw: Samples) -> int:
    """Repeats at a place, and the many zeros of a rare event, say little of the structure."""
    _, counts = np.unique(raw.values, return_counts=True)
    uncommon = len(raw) - counts.max() + 1
    return int(min(len(np.unique(raw.places)), policy.INFORMATIVE_PER_UNCOMMON_VALUE * uncommon))


@dataclass(frozen=True, eq=False)
class _Entry:
    candidate: Candidate
    score: HoldoutScore
    loss: float  # with the penalties


class Ranking:
    """The candidates that have been scored so far, in the order of their penalised losses.

    Attributes
    ----------
    fitter : CandidateFitter
    informative_count : int
        The number of samples that the policy's thresholds and penalties go by.
    """

    def __init__(self, fitter: CandidateFitter, neighbors: Neighbors, stage: Progress) -> None:
        self.fitter = fitter
        self.informative_count = _count_informative(fitter.training.raw)
        self._stage = stage
        self._holdout = BlockHoldout(fitter.training, neighbors, fitter.threads)
        self._entries: list[_Entry] = []

    @property
    def best(self) -> Candidate:
        """The candidate in first place."""
        return self._entries[0].candidate

    @property
    def is_large_data(self) -> bool:
        """Whether the policy for large data applies."""
        return self.informative_count > policy.LARGE_DATA

    def loss(self, candidate: Candidate) -> float:
        """A candidate's loss with its penalties, or inf if it was not scored."""
        for entry in self._entries:
            if entry.candidate is candidate:
                return entry.loss
        return np.inf

    def _penalty(self, spec: CandidateSpec) -> float:
        if not self.is_large_data:
            share = 0.0
        elif self._holdout.has_wide_gaps:
            share = 1.0
        else:
            share = policy.PENALTY_SHARE_WITHOUT_GAPS
        additions = set(additions_of(spec))
        if self.fitter.training.observation.is_of_counts:  # no link is simpler than another
            additions.discard("power")
        penalties = [penalty for name, penalty in policy.PENALTIES.items() if name in additions]
        effective = self._holdout.effective_share * len(self.fitter.training.raw)
        count = min(self.informative_count, effective)
        total = sum(
            penalty.small_data / count + share * penalty.large_data for penalty in penalties
        )
        if spec.trend.has_slope or any(not term.levels for term in spec.trend.covariates):
            for name in policy.PENALTY_FOR_EXTRAPOLATED_CURVE.keys() & additions:
                total += policy.PENALTY_FOR_EXTRAPOLATED_CURVE[name]
                total -= min(policy.PENALTIES[name].small_data, 0) / count  # and it has no bonus
        return total

    def add(self, candidate: Candidate) -> Candidate:
        """Scores and ranks a candidate, unless its fit failed. Returns the candidate."""
        if not candidate.failed:
            known_mean = self.fitter.training.known_mean(candidate.spec.trend)
            score = self._holdout.score(candidate, known_mean)
            loss = np.nan_to_num(score.loss + self._penalty(candidate.spec), nan=np.inf)
            self._entries.append(_Entry(candidate, score, float(loss)))
            self._entries.sort(key=lambda entry: entry.loss)
        self._stage.done += 1
        return candidate

    def add_variation(self, base: Candidate, spec: CandidateSpec) -> Candidate:
        """Fits `spec` from the estimates of `base`, ranks the result and returns it."""
        return self.add(self.fitter.fit_from(spec, base))

    def replace_best(self, candidate: Candidate) -> None:
        """Puts a better fit of the best candidate in its place, unless that fit failed."""
        if not candidate.failed:
            self.remove(self.best)
            self.put_first(self.add(candidate))

    def remove(self, candidate: Candidate) -> None:
        """Takes a candidate out of the ranking."""
        self._entries = [entry for entry in self._entries if entry.candidate is not candidate]

    def put_first(self, candidate: Candidate) -> None:
        """Moves a candidate to the top, whatever its loss."""
        self._entries.sort(key=lambda entry: entry.candidate is not candidate)

    def put_last(self, candidate: Candidate) -> None:
        """Moves a candidate to the bottom, whatever its loss."""
        self._entries.sort(key=lambda entry: entry.candidate is candidate)

    def results(self) -> list[ScoredCandidate]:
        """All the scored candidates, in their order."""
        results = []
        for entry in self._entries:
            spec = entry.candidate.spec
            kernel = calibrated_kernel(
                entry.candidate,
                entry.score,
                self._holdout.effective_share,
                self.fitter.training.observation,
            )
            results.append(ScoredCandidate(kernel, spec.trend, spec.transform, entry.score))
        return results
