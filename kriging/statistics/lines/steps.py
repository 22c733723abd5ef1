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
_DEAD_END = 5.0  # the irregularity where a line does not go on
_BETTER_SIDE_WEIGHT = 0.75  # so that a line keeps its last steps
_MOST_IRREGULARITY = 3.5  # of a step on a line, as a mean over the steps that continue it
_LENGTH_WEIGHT = 1.5  # of the log of a step's length, so that no step passes over a sample
_MOST_TURN = 0.7  # between the two steps at one place
# A place is on a grid if a second line runs through it: at least at this angle to the first, with
# steps that are at most so many times as long, and more irregular by no more than this.
_LEAST_GRID_ANGLE = 0.6
_MOST_GRID_RATIO = 2.6
_GRID_MARGIN = 0.7

_PLACES_AT_ONCE = 1000  # whose pairs of neighbours fit in a processor's cache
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
    """

    partners: Integers
    is_on_grid: Booleans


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


def _irregularities(neighbours: Integers, directions: Floats, log_lengths: Floats) -> Floats:
    """How irregular the line is that each step would belong to. It is the same from both ends."""
    onward, irregularity = _continuations(directions, log_lengths)
    reverse = _reverse_steps(neighbours)
    following = np.take_along_axis(reverse, onward, axis=1)
    ahead = irregularity
    for steps in range(1, _STEPS_AHEAD):
        ahead = irregularity + np.where(following < 0, steps * _DEAD_END, ahead.ravel()[following])
    sides = np.sort([ahead, ahead.ravel()[reverse]], axis=0) / _STEPS_AHEAD
    mean = _BETTER_SIDE_WEIGHT * sides[0] + (1 - _BETTER_SIDE_WEIGHT) * sides[1]
    return np.where(reverse < 0, np.inf, mean)


def link_places(points: Floats, neighbours: Integers) -> Links:
    """Links distinct `points` (n, dims), given each one's nearest `neighbours` (n, k) in order."""
    rows = np.arange(len(points))
    directions = points[neighbours] - points[:, None]
    lengths = np.sqrt(np.einsum("ijk,ijk->ij", directions, directions))
    directions /= lengths[..., None]
    log_lengths = np.log(lengths / lengths.min(axis=1, keepdims=True))
    irregularities = _irregularities(neighbours, directions, log_lengths)
    costs = (irregularities + _LENGTH_WEIGHT * log_lengths).round(_DIGITS)
    costs[irregularities > _MOST_IRREGULARITY] = np.inf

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
    return Links(np.where(is_mutual, partners, -1), crosses.any(axis=1))
