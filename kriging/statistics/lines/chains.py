"""From links between places to lines: joined across gaps, and cut where they turn."""

from collections.abc import Callable

import numpy as np

from ...arrays import Floats, Integers

# For points (n, dims) and a count: the rows (n, count) of each one's nearest others, in order.
NeighbourSearch = Callable[[Floats, int], Integers]

# These were set along with those of `steps`.
_LEAST_TO_JOIN = 2  # places in a chain
_PLACES_FOR_A_HEADING = 14
_ENDS_TRIED = 12
_MOST_GAP = 20.0  # in steps
_MOST_STEP_RATIO = 4.0
# Each end may miss the other's heading by so many steps, and by this share of the gap.
_MISS_IN_STEPS = 0.6
_MISS_IN_GAPS = 0.1
_MOST_TURN = 0.35  # radians, between the headings
_MOST_DETOUR = 1.1  # a line's length over the distance between its ends
_PLACES_IN_A_STRIDE = 4  # of that length, which must not count the places' jitter
_MOST_DETOUR_BY_A_STRAY = 1.17  # over the length of the step
_DIGITS = 6


def chains_of(partners: Integers) -> list[Integers]:
    """The places of each chain of links, in order. A ring is opened at its first place."""
    ones, others = partners.T.tolist()
    degrees = np.count_nonzero(partners >= 0, axis=1)
    is_seen = [False] * len(partners)
    chains = []
    for start in np.r_[np.flatnonzero(degrees == 1), np.flatnonzero(degrees == 2)].tolist():
        chain = []
        place = start
        while place >= 0 and not is_seen[place]:
            is_seen[place] = True
            chain.append(place)
            one = ones[place]
            place = others[place] if one < 0 or is_seen[one] else one
        if chain:
            chains.append(np.array(chain))
    return chains


def with_gaps_joined(points: Floats, partners: Integers, nearest: NeighbourSearch) -> Integers:
    """The links, and further ones between the ends of chains that face each other."""
    chains = [chain for chain in chains_of(partners) if len(chain) >= _LEAST_TO_JOIN]
    if len(chains) < 2:
        return partners
    tails = [side[:_PLACES_FOR_A_HEADING] for chain in chains for side in (chain, chain[::-1])]
    ends, inner, sizes = np.array([(tail[0], tail[-1], len(tail)) for tail in tails]).T
    headings = points[ends] - points[inner]
    lengths = np.linalg.norm(headings, axis=1)
    headings /= lengths[:, None]
    steps = lengths / (sizes - 1)

    others = nearest(points[ends], _ENDS_TRIED)
    gaps = points[ends[others]] - points[ends, None]
    distances = np.linalg.norm(gaps, axis=2)
    step = np.sqrt(steps[:, None] * steps[others])
    forward = np.einsum("ijk,ik->ij", gaps, headings)
    backward = -np.einsum("ijk,ijk->ij", gaps, headings[others])
    reach = np.minimum(forward, backward)
    misses = np.sqrt(np.maximum(distances**2 - reach**2, 0))
    misses /= _MISS_IN_STEPS * step + _MISS_IN_GAPS * distances
    fits = (reach > 0) & (misses < 1) & (distances < _MOST_GAP * step * (1 + 10.0**-_DIGITS))
    fits &= np.einsum("ijk,ik->ij", headings[others], headings) < -np.cos(_MOST_TURN)
    fits &= np.abs(np.log(steps[:, None] / steps[others])) < np.log(_MOST_STEP_RATIO)
    fits &= (partners[ends[others]] < 0).any(axis=2) & (partners[ends, None] < 0).any(axis=2)
    costs = np.where(fits, misses + distances / (_MOST_GAP * step), np.inf).round(_DIGITS - 2)

    rows = np.arange(len(ends))
    best = others[rows, costs.argmin(axis=1)]
    joined = np.flatnonzero(fits.any(axis=1) & fits.any(axis=1)[best] & (best[best] == rows))
    partners = partners.copy()
    partners[ends[joined], partners[ends[joined]].argmin(axis=1)] = ends[best[joined]]
    return partners


def with_strays_taken_in(points: Floats, lines: list[Integers], neighbours: Integers) -> Integers:
    """Each point's line, or -1. A point that no line has joins one whose step it lies beside."""
    line_of = np.full(len(points), -1)
    following = np.full(len(points), -1)
    for number, line in enumerate(lines):
        line_of[line] = number
        following[line[:-1]] = line[1:]
    strays = np.flatnonzero(line_of < 0)
    starts = neighbours[strays]
    stops = following[starts]
    to_start = points[starts] - points[strays, None]
    to_stop = points[stops] - points[strays, None]
    detours = np.linalg.norm(to_start, axis=2) + np.linalg.norm(to_stop, axis=2)
    is_beside = detours < _MOST_DETOUR_BY_A_STRAY * np.linalg.norm(to_stop - to_start, axis=2)
    is_beside &= stops >= 0
    highest = np.where(is_beside, line_of[starts], -1).max(axis=1)
    lowest = np.where(is_beside, line_of[starts], len(lines)).min(axis=1)
    line_of[strays] = np.where(highest == lowest, highest, -1)
    return line_of


def cut_at_turns(points: Floats, chain: Integers) -> list[Integers]:
    """The nearly straight parts of a chain, such as the passes of a path that goes to and fro."""
    parts = []
    pending = [chain]
    while pending:
        chain = pending.pop()
        path = points[chain]
        strides = np.diff(np.vstack([path[::_PLACES_IN_A_STRIDE], path[-1]]), axis=0)
        span = np.linalg.norm(path[-1] - path[0])
        if np.linalg.norm(strides, axis=1).sum() <= _MOST_DETOUR * span or len(chain) < 3:
            parts.append(chain)
            continue
        detours = np.linalg.norm(path - path[0], axis=1) + np.linalg.norm(path - path[-1], axis=1)
        corner = int(np.clip((detours / detours.max()).round(_DIGITS).argmax(), 1, len(chain) - 1))
        pending += [chain[:corner], chain[corner:]]
    return parts
