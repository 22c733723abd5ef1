"""Decides whether samples lie on lines, and gives each sample its line."""

import numpy as np

from ...arrays import Floats, Integers
from ...duplicates import label_places
from ...solvers.index import nearest_points, without_themselves
from ..training_data import TrainingData
from .chains import chains_of, cut_at_turns, with_gaps_joined, with_strays_taken_in
from .smoothing import on_one_line, smoothed
from .steps import NEIGHBOURS, link_places

# These were set along with those of `steps`.
MIN_PLACES_ON_A_LINE = 8
MIN_LINES = 3
MIN_SHARE_ON_LINES = 0.5
MAX_SHARE_ON_A_GRID = 0.4
# Among many places, some patches of them are searched first, so that others cost next to nothing.
_PATCHES = 6
_PLACES_IN_A_PATCH = 150
_SHARE_ON_LINES_IN_PATCHES = 0.3  # lower, as a patch cuts its lines short
# Places are smoothed if their steps are more irregular than this, and so many lie in ribbons.
_MOST_IRREGULARITY_UNSMOOTHED = 1.2
_LEAST_SHARE_IN_RIBBONS = 0.4
_ROUNDS_OF_JOINING = 2


class _LineSearch:
    """Searches sets of distinct points (n, dims), in an order that is not the input's."""

    def __init__(self, tolerance: float, threads: int | None) -> None:
        self._tolerance = tolerance
        self._threads = threads

    def _nearest_to(self, targets: Floats, points: Floats, count: int) -> Integers:
        count = min(count, len(points))
        nearest = nearest_points(points.T, targets.T, count, self._tolerance, self._threads)
        return np.sort(nearest, axis=1)

    def _neighbours(self, points: Floats, count: int) -> Integers:
        lists = self._nearest_to(points, points, count + 1)
        return without_themselves(lists, np.arange(len(points)))

    def lines(self, points: Floats, least_share: float) -> Integers | None:
        """Each point's line or -1. It is None for a grid, or if too few points are on lines."""
        neighbours = self._neighbours(points, NEIGHBOURS)
        links = link_places(points, neighbours)
        if links.irregularity > _MOST_IRREGULARITY_UNSMOOTHED:
            is_ribbon = on_one_line(points, neighbours)
            if is_ribbon.mean() > _LEAST_SHARE_IN_RIBBONS:
                points = smoothed(points, neighbours, is_ribbon)
                links = link_places(points, self._neighbours(points, NEIGHBOURS))
        is_linked = (links.partners >= 0).any(axis=1)
        if is_linked.mean() < least_share:
            return None
        if links.is_on_grid[is_linked].mean() > MAX_SHARE_ON_A_GRID:
            return None
        partners = links.partners
        for _ in range(_ROUNDS_OF_JOINING):
            partners = with_gaps_joined(points, partners, self._neighbours)
        chains = [chain for chain in chains_of(partners) if len(chain) >= MIN_PLACES_ON_A_LINE]
        parts = [part for chain in chains for part in cut_at_turns(points, chain)]
        lines = [part for part in parts if len(part) >= MIN_PLACES_ON_A_LINE]
        if sum(map(len, lines)) < least_share * len(points):
            return None
        return with_strays_taken_in(points, sorted(lines, key=np.min), neighbours)

    def may_have_lines(self, points: Floats) -> bool:
        """Whether the points are few, or some patches of them show lines."""
        if len(points) <= _PATCHES * _PLACES_IN_A_PATCH:
            return True
        centres = points[((np.arange(_PATCHES) + 0.5) * len(points) / _PATCHES).astype(np.intp)]
        rows = np.unique(self._nearest_to(centres, points, _PLACES_IN_A_PATCH))
        return self.lines(points[rows], _SHARE_ON_LINES_IN_PATCHES) is not None


def find_lines(training: TrainingData, threads: int | None) -> Integers | None:
    """Each sample's line, or None if the samples do not lie on lines.

    Returns
    -------
    array of shape (n,) or None
        In the input's order. The lines are numbered from 0. A sample gets -1 if it is on none, or
        shares its place with another, as either of two crossing lines may have taken it.
    """
    raw = training.raw
    domain = raw.domain
    if domain.ground_dims < 2:
        return None
    ground = domain.ground(raw.positions)
    places = label_places(ground, domain.tolerance) if domain.timed else raw.places
    _, firsts, places = np.unique(places, return_index=True, return_inverse=True)
    if len(firsts) < MIN_LINES * MIN_PLACES_ON_A_LINE:
        return None
    points = ground.T[firsts]
    search = _LineSearch(domain.tolerance, threads)
    if not search.may_have_lines(points):
        return None
    line_of_place = search.lines(points, MIN_SHARE_ON_LINES)
    if line_of_place is None:
        return None
    line_of_place[np.bincount(places[~training.copies], minlength=len(points)) > 1] = -1
    is_on_line = line_of_place >= 0
    lines, line_of_place[is_on_line] = np.unique(line_of_place[is_on_line], return_inverse=True)
    if len(lines) < MIN_LINES or is_on_line.mean() < MIN_SHARE_ON_LINES:
        return None
    numbers = np.empty(len(raw), np.intp)
    numbers[raw.rows] = line_of_place[places]
    return numbers
