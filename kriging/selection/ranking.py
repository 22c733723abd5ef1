"""Ranks the candidates for the automatic model by their scores on held-out blocks."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.progress import Progress
from ..kernels import Coregion, Kernel, Matern, Spherical
from ..solvers import limits
from ..solvers.neighborhoods import Neighbors
from ..statistics.scores import EDGE
from ..statistics.transforms import BoxCox, NormalScore, Transform
from ..statistics.trends import Trend
from .candidates import Candidate, CandidateFitter, CandidateSpec
from .holdout import BlockHoldout, HoldoutScore

# What an addition must gain on the held-out blocks: so many times 1 / n of the loss, and for
# more samples than are kriged exactly a share of it too, a tenth if they leave no wide gaps.
PENALTIES = {
    "smoothness": (0.5, 0.005),
    "anisotropy": (0.5, 0.0),
    "nested": (0.5, 0.05),
    "spherical": (2.0, 0.01),
    "linear": (3.0, 0.05),
    "power": (-3.0, 0.005),  # the likelihood has asked for it already
    "normal_score": (2.0, 0.1),
}
ENOUGH = 30  # samples, for nesting, for normal scores and for a verdict of no structure
COVERAGE = 0.92, 0.97


@dataclass(frozen=True, eq=False)
class ScoredCandidate:
    kernel: Kernel
    trend: Trend
    transform: Transform
    trial: HoldoutScore


def _widened(candidate: Candidate, trial: HoldoutScore) -> Kernel:
    """Allows for the parameters' being estimates, and for intervals that miss the blocks."""
    if candidate.samples.noise.any():  # the sills would no longer be in proportion to it
        return candidate.kernel
    factor = 1 + 1.5 * len(candidate.theta) / len(candidate.samples)
    if len(trial.errors) >= 40 * ENOUGH:
        # Each third of the predictions, from the surest to the least sure, must be covered.
        sizes = (np.abs(trial.errors) / EDGE) ** 2
        least = max(np.quantile(third, COVERAGE[0]) for third in np.array_split(sizes, 3))
        factor = float(np.clip(max(min(factor, np.quantile(sizes, COVERAGE[1])), least), 0.25, 4))
    theta = candidate.theta + np.log(factor) * candidate.parameters.amplitudes
    return candidate.parameters.kernel_at(theta)


class Ranking:
    """Candidates, each varied from the best so far."""

    def __init__(self, fitter: CandidateFitter, neighbors: Neighbors, stage: Progress) -> None:
        self.fitter, self.stage, raw = fitter, stage, fitter.training.raw
        # Repeats at a place, and the many zeros of a rare event, say little of the structure.
        commonest = np.unique(raw.values, return_counts=True)[1].max()
        self.count = int(min(len(np.unique(raw.places)), 2 * (len(raw) - commonest + 1)))
        self.trials = BlockHoldout(fitter.training.raw, neighbors, fitter.threads)
        self.results: list[tuple[float, Candidate, HoldoutScore]] = []

    @property
    def best(self) -> Candidate:
        return self.results[0][1]

    def loss(self, candidate: Candidate) -> float:
        return next((loss for loss, other, _ in self.results if other is candidate), np.inf)

    def _price(self, form: CandidateSpec) -> float:
        terms = [term for term in form.kernel.terms if not isinstance(term, Coregion)]
        transform = form.transform
        features = {
            "smoothness": isinstance(terms[0], Matern | Spherical),
            "anisotropy": any({"anisotropy", "length_scale"} & {*term.free} for term in terms),
            "nested": len(terms) > 2,
            "spherical": isinstance(terms[0], Spherical),
            "linear": form.trend.degree > 0,
            "power": isinstance(transform, BoxCox) and not transform.straight,
            "normal_score": isinstance(transform, NormalScore),
        }
        shares = (
            1 / self.count,
            (self.count > limits.MAX_EXACT_SAMPLES) * (1 if self.trials.has_gaps else 0.1),
        )
        return sum(float(np.dot(PENALTIES[name], shares)) for name in PENALTIES if features[name])

    def enter(self, candidate: Candidate) -> Candidate:
        if np.isfinite(candidate.value):
            trial = self.trials(candidate, self.fitter.training.known_mean(candidate.form.trend))
            loss = (2 * np.log(trial.crps + 1e-300) + np.log(trial.rmse + 1e-300)) / 3
            loss = np.nan_to_num(loss + self._price(candidate.form), nan=np.inf)
            self.results.append((loss, candidate, trial))
            self.results.sort(key=lambda result: result[0])
        self.stage.done += 1
        return candidate

    def vary(self, base: Candidate, **changes: Kernel | Trend | Transform | bool) -> Candidate:
        return self.enter(self.fitter.fit(replace(base.form, **changes), base))  # type: ignore[arg-type]

    def ranking(self) -> list[ScoredCandidate]:
        return [
            ScoredCandidate(
                _widened(candidate, trial), candidate.form.trend, candidate.form.transform, trial
            )
            for _, candidate, trial in self.results
        ]
