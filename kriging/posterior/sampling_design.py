"""Where to sample next. Each pick adds a column to the factor of the posterior covariance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, ndtr

from ..arrays import Floats, Integers
from ..core.memory import require_memory
from ..errors import KrigingError, finite_number, suggestion
from ..statistics.scores import Forecast
from .covariance import Joint
from .sites import Sites

MOST_ENTRIES = 30_000_000  # of the covariances between the candidates and the area
MOST_AREA, LEAST_AREA = 3000, 300
_GOALS = {"variance": 0, "maximum": 1, "max": 1, "minimum": -1, "min": -1}
_RULES = {"expected_improvement": True, "ei": True, "confidence_bound": False, "ucb": False}


@dataclass(frozen=True)
class Goal:
    sign: int  # 0 reduces the variance
    improves: bool
    deviations: float

    @classmethod
    def of(cls, goal: object, rule: object, deviations: object) -> "Goal":
        for name, given, known in ("goal", goal, _GOALS), ("rule", rule, _RULES):
            if not (isinstance(given, str) and given in known):
                raise KrigingError(
                    f"{name} must be one of {', '.join(map(repr, known))}, not {given!r}."
                    f"{suggestion(given, known)}"
                )
        return cls(_GOALS[str(goal)], _RULES[str(rule)], finite_number("deviations", deviations))


def _log_improvement(margin: Floats, deviation: Floats) -> Floats:
    """log E max(margin + deviation ε, 0), which still ranks the candidates where E underflows."""
    deviation = np.maximum(deviation, 1e-12 * np.abs(margin) + 1e-150)
    z = margin / deviation
    low, high = np.clip(z, -1e6, 0), np.maximum(z, 0)
    below = np.log1p(low * np.sqrt(np.pi / 2) * erfcx(-low / np.sqrt(2))) - z**2 / 2
    above = np.log(np.exp(-(high**2) / 2) + np.sqrt(2 * np.pi) * high * ndtr(high))
    return np.log(deviation / np.sqrt(2 * np.pi)) + np.where(z < 0, below, above)


def _best_so_far(joint: Joint, sign: int, known_mean: Floats | float) -> float:
    """Of the field at the samples, with their noise filtered out."""
    samples, system = joint.predictor.samples, joint.system
    values = samples.values[0] + known_mean
    if system.samples is samples:
        values = values - samples.noise * system.weights[0]
    return float(np.max(sign * values[samples.variables == 0]))


def _shared_with(joint: Joint, area: Sites) -> Floats:
    """The covariances of the sites with points that stand for the area. Each point's are scaled
    by its own deviation in the data's units over that in the transform's.
    """
    most = int(np.clip(MOST_ENTRIES // len(joint.sites), LEAST_AREA, MOST_AREA))
    points, predictor = area, joint.predictor
    if len(area) > most:
        points = area[np.random.default_rng(0).permutation(np.lexsort(area.coordinates))[:most]]
    shared = joint.covariance if points is joint.sites else joint.with_(points, len(area) > most)
    if predictor.transform.text:
        mean, variance = predictor.field_at(points.coordinates, points.columns)
        spread = Forecast(predictor.transform, mean, variance, mean).moments()[1]
        shared = shared * np.sqrt(np.nan_to_num(spread / np.maximum(variance, 1e-300)))
    return shared


def suggest(
    joint: Joint, area: Sites, count: int, goal: Goal, known_mean: Floats | float
) -> tuple[Integers, Floats]:
    """The picks among the joint's sites, and each one's score when it was made."""
    sites, samples = joint.sites, joint.predictor.samples
    what = f"Picking {count:,} of {len(sites):,} candidates"
    require_memory(8.0 * count * len(sites), what, "Pick fewer, or use fewer candidates.")
    mean, variance = joint.moments()
    noise = float(np.median(samples.noise[samples.variables == 0])) + joint.system.jitter
    # Below this, a variance is round-off, and a sample there would tell nothing.
    floor = 1e-11 * max(variance.max(), samples.spreads[0] ** 2 * 1e-3)
    if goal.sign:
        mean, best = goal.sign * mean, _best_so_far(joint, goal.sign, known_mean)
    else:
        shared, moves = _shared_with(joint, area), list[Floats]()
        squares = np.einsum("ij,ij->i", shared, shared)

    picks, scores, factor = np.zeros(count, np.intp), np.zeros(count), np.zeros((count, len(sites)))
    for k in range(count):
        spreads = np.where(variance > floor, variance + noise, np.inf)
        if not goal.sign:
            merits = np.maximum(squares, 0) / shared.shape[1] / spreads
        elif goal.improves:
            merits = _log_improvement(mean - best, np.sqrt(variance))
        else:
            merits = mean + goal.deviations * np.sqrt(variance)
        useful = np.where(variance > floor, merits, -np.finfo(float).max)
        useful[picks[:k]] = -np.inf
        picks[k] = pick = np.argmax(useful)
        scores[k] = merits[pick]

        column = joint.with_site(int(pick)) - factor[:k, pick] @ factor[:k]
        factor[k] = column / np.sqrt(spreads[pick])
        variance = np.maximum(variance - factor[k] ** 2, 0)
        if goal.sign:  # the sample is believed to come out as predicted
            best = max(best, mean[pick])
        else:
            # The covariances S lose f m' with each pick. Only their rows' squares are kept up.
            before = np.reshape(moves, (k, shared.shape[1]))
            moves.append(
                moved := (shared[pick] - factor[:k, pick] @ before) / np.sqrt(spreads[pick])
            )
            along = shared @ moved - before @ moved @ factor[:k]
            squares += factor[k] * (factor[k] * (moved @ moved) - 2 * along)
    if goal.sign:
        scores = np.exp(scores) if goal.improves else goal.sign * scores
    return picks, scores
