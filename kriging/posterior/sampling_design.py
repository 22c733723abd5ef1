"""Where to sample next. Each pick adds a column to the factor of the posterior covariance."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.special import erfcx, ndtr

from ..arrays import Floats, Integers
from ..core.memory import require_memory
from ..covariance.description import prior_variance
from ..errors import KrigingError, finite_number, suggestion
from ..statistics.scores import Forecast
from .covariance import Joint
from .sites import Sites

# The area is stood for by as many points as keep their covariances with the candidates to 240 MB,
# within these bounds. The numbers are judgements.
MOST_ENTRIES = 30_000_000
MOST_AREA_POINTS = 3000
LEAST_AREA_POINTS = 300
# A variance below this share of the largest is round-off, and a sample there would tell nothing.
# If all are tiny, the second share of the values' variance takes the place of the largest.
_ROUND_OFF = 1e-11
_LEAST_SCALE = 1e-3

_SIGNS = {"variance": 0, "maximum": 1, "max": 1, "minimum": -1, "min": -1}
_USES_IMPROVEMENT = {
    "expected_improvement": True,
    "ei": True,
    "confidence_bound": False,
    "ucb": False,
}

_Meaning = TypeVar("_Meaning")


def _meaning(name: str, given: object, meanings: Mapping[str, _Meaning]) -> _Meaning:
    if isinstance(given, str) and given in meanings:
        return meanings[given]
    raise KrigingError(
        f"{name} must be one of {', '.join(map(repr, meanings))}, not {given!r}."
        f"{suggestion(given, meanings)}"
    )


@dataclass(frozen=True)
class Goal:
    """What further samples are for.

    Attributes
    ----------
    sign
        1 seeks the maximum, -1 seeks the minimum, and 0 reduces the variance.
    uses_improvement
        Whether an extreme is sought by the expected improvement, and not by a confidence bound.
    deviations
        The bound's distance from the prediction, in standard deviations.
    """

    sign: int
    uses_improvement: bool
    deviations: float

    @classmethod
    def of(cls, goal: object, rule: object, deviations: object) -> "Goal":
        """The goal that the arguments of `Model.suggest` name, which are checked."""
        return cls(
            _meaning("goal", goal, _SIGNS),
            _meaning("rule", rule, _USES_IMPROVEMENT),
            finite_number("deviations", deviations),
        )


class _Criterion(ABC):
    """Ranks the candidates, given the picks so far."""

    @abstractmethod
    def merits(self, variance: Floats, sample_variance: Floats) -> Floats:
        """Each candidate's merit, from the field's variance there and from a new sample's.

        The first has its local factor. The second has none, just as the covariances have none.
        """

    @abstractmethod
    def record(self, pick: int, deviation: float, factor: Floats) -> None:
        """Allows for a new sample with this standard deviation, whose row ends the `factor`."""

    def scores(self, merits: Floats) -> Floats:
        """The merits as the user sees them."""
        return merits


class _VarianceReduction(_Criterion):
    """The fall in the mean variance over an area, from its `covariances` (candidates, points)."""

    def __init__(self, covariances: Floats) -> None:
        self._covariances = covariances
        self._squares = np.einsum("ij,ij->i", covariances, covariances)
        self._area_factor = np.empty((0, covariances.shape[1]))

    def merits(self, variance: Floats, sample_variance: Floats) -> Floats:
        """The mean squared covariance with the area, over the new sample's variance."""
        return np.maximum(self._squares, 0) / self._covariances.shape[1] / sample_variance

    def record(self, pick: int, deviation: float, factor: Floats) -> None:
        """The covariances lose f a' for the pick's rows f and a. Only their squares are kept up."""
        earlier = factor[:-1]
        row = factor[-1]
        area_row = (self._covariances[pick] - earlier[:, pick] @ self._area_factor) / deviation
        products = self._covariances @ area_row - self._area_factor @ area_row @ earlier
        self._squares += row * (row * (area_row @ area_row) - 2 * products)
        self._area_factor = np.vstack([self._area_factor, area_row])


class _ExpectedImprovement(_Criterion):
    """The expected amount by which the field passes the `best` value so far."""

    def __init__(self, mean: Floats, best: float) -> None:
        self._mean = mean
        self._best = best

    def merits(self, variance: Floats, sample_variance: Floats) -> Floats:
        """The logarithm, which still ranks the candidates where the amount underflows."""
        margin = self._mean - self._best
        deviation = np.maximum(np.sqrt(variance), 1e-12 * np.abs(margin) + 1e-150)
        z = margin / deviation
        low = np.clip(z, -1e6, 0)
        high = np.maximum(z, 0)
        below = np.log1p(low * np.sqrt(np.pi / 2) * erfcx(-low / np.sqrt(2))) - z**2 / 2
        above = np.log(np.exp(-(high**2) / 2) + np.sqrt(2 * np.pi) * high * ndtr(high))
        return np.log(deviation / np.sqrt(2 * np.pi)) + np.where(z < 0, below, above)

    def record(self, pick: int, deviation: float, factor: Floats) -> None:
        """The new sample is taken to come out as predicted."""
        self._best = max(self._best, self._mean[pick])

    def scores(self, merits: Floats) -> Floats:
        """The expected improvements themselves."""
        return np.exp(merits)


class _ConfidenceBound(_Criterion):
    """The bound so many standard deviations from the prediction, on the side that is sought."""

    def __init__(self, mean: Floats, goal: Goal) -> None:
        self._mean = goal.sign * mean
        self._goal = goal

    def merits(self, variance: Floats, sample_variance: Floats) -> Floats:
        """The bounds, negated for a minimum."""
        return self._mean + self._goal.deviations * np.sqrt(variance)

    def record(self, pick: int, deviation: float, factor: Floats) -> None:
        """The new sample is taken to come out as predicted, so only the variances change."""

    def scores(self, merits: Floats) -> Floats:
        """The bounds themselves."""
        return self._goal.sign * merits


def _best_so_far(joint: Joint, sign: int, known_mean: Floats | float) -> float:
    """The largest of `sign` times the field at the samples, with their noise filtered out."""
    samples = joint.predictor.samples
    values = samples.values[0] + known_mean
    if joint.system.samples is samples:
        values = values - samples.noise * joint.system.weights[0]
    elif samples.noise.any():  # with no system of them all, each is drawn towards their mean alone
        prior = prior_variance(joint.predictor.description)
        trust = prior / (prior + samples.noise)
        level = np.average(values, weights=trust)
        values = level + trust * (values - level)
    values = values - joint.predictor.solver.estimated_group_errors
    return float(np.max(sign * values[samples.variables == 0]))


def _covariances_with_area(joint: Joint, area: Sites) -> Floats:
    """The covariances of the candidates with points that stand for the area.

    Each point's are scaled by its deviation in the data's units over the solver's own.
    """
    predictor = joint.predictor
    most = int(np.clip(MOST_ENTRIES // len(joint.sites), LEAST_AREA_POINTS, MOST_AREA_POINTS))
    is_thinned = len(area) > most
    if is_thinned:
        area = area[np.random.default_rng(0).permutation(np.lexsort(area.coordinates))[:most]]
    if area is joint.sites:
        covariances = joint.covariance
    else:
        covariances = joint.covariance_with(area, apart=is_thinned)
    if predictor.is_linear_in_the_field:
        return covariances
    mean, variance, factor = predictor.field_at(area.coordinates, area.columns, factor=True)
    _, in_data_units = Forecast(predictor.back_transform, mean, variance, mean).moments()
    ratios = np.nan_to_num(factor * in_data_units / np.maximum(variance, 1e-300))
    return covariances * np.sqrt(ratios)


def _criterion_for(
    goal: Goal, joint: Joint, area: Sites, mean: Floats, known_mean: Floats | float
) -> _Criterion:
    if goal.sign == 0:
        return _VarianceReduction(_covariances_with_area(joint, area))
    if goal.uses_improvement:
        return _ExpectedImprovement(goal.sign * mean, _best_so_far(joint, goal.sign, known_mean))
    return _ConfidenceBound(mean, goal)


def suggest(
    joint: Joint, area: Sites, count: int, goal: Goal, known_mean: Floats | float
) -> tuple[Integers, Floats]:
    """Picks candidates one at a time, each given those before it.

    Parameters
    ----------
    joint
        The posterior at the candidates.
    area
        The points whose variance is to be reduced.
    count, goal
        The number of picks, and what they are for.
    known_mean
        The given part of the mean at the samples.

    Returns
    -------
    picks, scores
        The candidates' numbers, and each one's score when it was picked.
    """
    samples = joint.predictor.samples
    what = f"Picking {count:,} of {len(joint.sites):,} candidates"
    require_memory(8.0 * count * len(joint.sites), what, "Pick fewer, or use fewer candidates.")
    mean, variance = joint.moments()
    factors = joint.local_factors(variance) ** 2
    noise = float(np.median(samples.noise[samples.variables == 0])) + joint.system.jitter
    floor = _ROUND_OFF * max(variance.max(), _LEAST_SCALE * samples.spreads[0] ** 2)
    criterion = _criterion_for(goal, joint, area, mean, known_mean)

    picks = np.zeros(count, np.intp)
    best_merits = np.zeros(count)
    factor = np.zeros((count, len(joint.sites)))
    for turn in range(count):
        is_informative = variance > floor
        sample_variance = np.where(is_informative, variance + noise, np.inf)
        merits = criterion.merits(factors * variance, sample_variance)
        ranking = np.where(is_informative, merits, -np.finfo(float).max)
        ranking[picks[:turn]] = -np.inf
        pick = int(np.argmax(ranking))
        picks[turn] = pick
        best_merits[turn] = merits[pick]

        deviation = float(np.sqrt(sample_variance[pick]))
        column = joint.covariance_with_site(pick) - factor[:turn, pick] @ factor[:turn]
        factor[turn] = column / deviation
        variance = np.maximum(variance - factor[turn] ** 2, 0)
        criterion.record(pick, deviation, factor[: turn + 1])
    return picks, criterion.scores(best_merits)
