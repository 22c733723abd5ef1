"""Links each place to the one before it and the one after it on a line.

A step between two neighbours belongs to a line if further steps continue it on both sides, in the
same direction and with the same length.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Booleans, Floats, Integers

# These were set on simulated surveys, grids and scattered samples, and on real ship tracks and
# harvester rows. tests/statistics/test_lines.py holds the simulated layouts.
NEIGHBOURS = 12
_STEPS_AHEAD = 3  # that are followed on each side of a step
# The irregularity of two steps in a row is log(turn + a) + w log(|log ratio of lengths| + b), less
# its value for two equal steps. The turn is in radians.
_NEGLIGIBLE_TURN = 0.02
_NEGLIGIBLE_STRETCH = 0.05
_STRETCH_WEIGHT = 0.7
_NEAREST_WEIGHT = 0.45  # of the first of those, beside all that follow it
_DEAD_END = 5.0  # the irregularity where a line does not go on
_BETTER_SIDE_WEIGHT = 0.85  # so that a line keeps its last steps
_MOST_IRREGULARITY = 4.0  # of a step on a line, as a mean over the steps that continue it
_NEGLIGIBLE_IRREGULARITY = 0.1
_LENGTH_WEIGHT = 1.3  # of the log of a step's pace, beside the log of its irregularity
_MOST_PACE_RATIO = 3.0  # that counts, so that two lines side by side do not lose their own steps
# A step gives way to one within this angle that is better with this weight on the log length.
# A very regular step gives way only to a fairly regular one, and not to a hop to a crossing line.
_LEAST_IRREGULARITY_TO_SKIP = 0.6
_MOST_IRREGULARITY_TO_OVERRULE = 1.2
_SAME_DIRECTION = 0.4
_SKIP_WEIGHT = 4.0
_MOST_TURN = 0.7  # between the two steps at one place
# A place is on a grid if a second line runs through it: at least at this angle to the first, with
# steps that are at most so many times as long, and more irregular by no more than this.
_LEAST_GRID_ANGLE = 0.6
_MOST_GRID_RATIO = 2.6
_GRID_MARGIN = 0.7

_PLACES_AT_ONCE = 1000  # whose pairs of neighbours fit in a processor's cache
_SHORTEST_STEP = 1e-12  # of the longest, as smoothing may bring two places together
_DIGITS = 4  # rounding keeps ties as ties, whatever the origin and the unit


@dataclass(frozen=True, eq=False)
class Links:
    """The steps between places.

    Attributes
    ----------
    partners
        Of shape (n, 2): the places that each is linked to, or -1.
    is_on_grid
        Whether two lines of about the same spacing run through each place.
    irregularity
        That of a typical place's best step. It is 0 on straight lines with equal steps.
    """

    partners: Integers
    is_on_grid: Booleans
    irregularity: float


def _continuations(directions: Floats, log_lengths: Floats) -> tuple[Integers, Floats]:
    """For the step from each neighbour to a place: the best one to go on to, and its irregularity.

    `directions` (n, k, dims) are unit vectors from each place to its neighbours.
    """
    onward = np.empty(log_lengths.shape, np.intp)
    irregularities = np.empty(log_lengths.shape)
    for start in range(0, len(onward), _PLACES_AT_ONCE):
        part = slice(start, start + _PLACES_AT_ONCE)
        turns = np.sqrt(np.abs(2 + 2 * directions[part] @ directions[part].mT))
        stretches = np.abs(log_lengths[part, :, None] - log_lengths[part, None])
        table = np.log1p(turns / _NEGLIGIBLE_TURN)
        table += _STRETCH_WEIGHT * np.log1p(stretches / _NEGLIGIBLE_STRETCH)
        onward[part] = table.round(_DIGITS).argmin(axis=2)
        irregularities[part] = np.take_along_axis(table, onward[part, :, None], axis=2)[..., 0]
    return onward, np.minimum(irregularities, _DEAD_END)


def _reverse_steps(neighbours: Integers) -> Integers:
    """For each step, the flat index of the same step from its other end, or -1 if that lacks it."""
    count, size = neighbours.shape
    keys = (np.arange(count)[:, None] * count + neighbours).ravel()  # which ascend
    reversed_keys = neighbours * count + np.arange(count)[:, None]
    places = np.minimum(np.searchsorted(keys, reversed_keys), count * size - 1)
    return np.where(keys[places] == reversed_keys, places, -1)


def _irregularities(
    neighbours: Integers, directions: Floats, log_lengths: Floats
) -> tuple[Floats, Floats]:
    """For each step: how irregular the line is that it would belong to, and the log of its pace."""
    onward, irregularity = _continuations(directions, log_lengths)
    reverse = _reverse_steps(neighbours)
    following = np.take_along_axis(reverse, onward, axis=1)
    ahead = irregularity
    for _ in range(1, _STEPS_AHEAD):
        further = np.where(following < 0, _DEAD_END, ahead.ravel()[following])
        ahead = _NEAREST_WEIGHT * irregularity + (1 - _NEAREST_WEIGHT) * further
    behind = ahead.ravel()[reverse]
    mean = _BETTER_SIDE_WEIGHT * np.minimum(ahead, behind)
    mean += (1 - _BETTER_SIDE_WEIGHT) * np.maximum(ahead, behind)
    # A short hop between two lines that pass close by must not seem cheaper than their own steps.
    onward_lengths = np.take_along_axis(log_lengths, onward, axis=1)
    paces = np.maximum(log_lengths, np.minimum(onward_lengths, onward_lengths.ravel()[reverse]))
    return np.where(reverse < 0, np.inf, mean), paces


def _passes_over(directions: Floats, irregularities: Floats, log_lengths: Floats) -> Booleans:
    """Which steps pass over a place. Where places jitter, such steps seem straighter."""
    costs = (irregularities + _SKIP_WEIGHT * log_lengths).round(_DIGITS)
    costs[irregularities > _MOST_IRREGULARITY] = np.inf
    is_irregular = irregularities > _LEAST_IRREGULARITY_TO_SKIP
    is_fair = irregularities < _MOST_IRREGULARITY_TO_OVERRULE
    passes = np.empty(costs.shape, bool)
    for start in range(0, len(costs), _PLACES_AT_ONCE):
        part = slice(start, start + _PLACES_AT_ONCE)
        is_better = directions[part] @ directions[part].mT > np.cos(_SAME_DIRECTION)
        is_better &= costs[part, None] < costs[part, :, None]
        is_better &= is_irregular[part, :, None] | is_fair[part, None]
        passes[part] = is_better.any(axis=2)
    return passes


def link_places(points: Floats, neighbours: Integers) -> Links:
    """Links distinct `points` (n, dims), given each one's nearest `neighbours` (n, k) in order."""
    rows = np.arange(len(points))
    directions = points[neighbours] - points[:, None]
    lengths = np.sqrt(np.einsum("ijk,ijk->ij", directions, directions))
    lengths = np.maximum(lengths, _SHORTEST_STEP * lengths.max())
    directions /= lengths[..., None]
    log_lengths = np.log(lengths / np.ptp(points, axis=0).max())
    irregularities, paces = _irregularities(neighbours, directions, log_lengths)
    paces = np.minimum(paces - paces.min(axis=1, keepdims=True), np.log(_MOST_PACE_RATIO))
    costs = (np.log(irregularities + _NEGLIGIBLE_IRREGULARITY) + _LENGTH_WEIGHT * paces).round(
        _DIGITS
    )
    costs[irregularities > _MOST_IRREGULARITY] = np.inf
    costs[_passes_over(directions, irregularities, log_lengths)] = np.inf

    first = costs.argmin(axis=1)
    cosines = np.einsum("ijk,ik->ij", directions, directions[rows, first])
    opposite_costs = np.where(cosines < -np.cos(_MOST_TURN), costs, np.inf)
    second = opposite_costs.argmin(axis=1)
    is_chosen = np.isfinite([costs[rows, first], opposite_costs[rows, second]]).T
    partners = np.where(is_chosen, neighbours[rows[:, None], np.c_[first, second]], -1)
    is_mutual = (partners[partners] == rows[:, None, None]).any(axis=2)

    crosses = np.abs(cosines) < np.cos(_LEAST_GRID_ANGLE)
    crosses &= log_lengths < log_lengths[rows, first, None] + np.log(_MOST_GRID_RATIO)
    crosses &= irregularities < irregularities[rows, first, None] + _GRID_MARGIN
    typical = float(np.median(irregularities[rows, first]))
    return Links(np.where(is_mutual, partners, -1), crosses.any(axis=1), typical)
