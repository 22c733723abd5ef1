"""Weighted sets of points, and the covariances of the field's weighted sums over them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import core
from ..arrays import Floats, Integers
from ..core.threads import run
from ..covariance.description import Description, points_of
from ..runs import bounds_of, members_of, sums_by

_POINTS_IN_A_TASK = 384


@dataclass(frozen=True, eq=False)
class WeightedSets:
    """The weighted points of `count` sets, one set after the other. No set is empty.

    Attributes
    ----------
    positions, features
        What the kernel reads of the points, with a column for each.
    weights, owners
        Each point's weight, and the number of its set.
    tags
        The tag of each point, or of all, which tells which of them share a nugget.
    """

    positions: Floats
    features: Floats | None
    weights: Floats
    owners: Integers
    count: int
    tags: Floats | float = 0.0

    @cached_property
    def bounds(self) -> Integers:
        """Where each set starts, and where the last one stops."""
        return bounds_of(np.bincount(self.owners, minlength=self.count))

    @cached_property
    def points(self) -> "core.native.Points":
        """The points as the core reads them."""
        return points_of(self.positions, self.features, self.tags)

    def sums(self, values: Floats) -> Floats:
        """Each set's weighted sum of values, which have the points on their last axis."""
        return np.add.reduceat(values * self.weights, self.bounds[:-1], axis=-1)

    def regrouped(self, rows: Integers, owners: Integers) -> "WeightedSets":
        """The points in some `rows`, as the sets that have the ascending numbers `owners`."""
        return replace(
            self,
            positions=self.positions[:, rows],
            features=None if self.features is None else self.features[:, rows],
            weights=self.weights[rows],
            owners=owners,
            count=int(owners[-1]) + 1,
            tags=self.tags[rows] if isinstance(self.tags, np.ndarray) else self.tags,
        )

    def covariances_with(
        self,
        description: Description,
        points: "core.native.Points",
        ranges: Integers,
        threads: int | None,
    ) -> Floats:
        """The covariances of single `points` with weighted sums of these sets' points.

        Each row of `ranges` has the start and stop of some of `points`, and then those of the
        points to sum. The result has an entry for each of the former, row after row.
        """
        covariance = core.native.Covariance(description, points.dims)
        job = core.native.WeightedCovariances(
            covariance, points, self.points, self.weights, np.ascontiguousarray(ranges)
        )
        return np.asarray(run(job, threads).out)

    def _between(self, description: Description, ranges: Integers, threads: int | None) -> Floats:
        """The covariance of the weighted sums over two ranges of points, for each such row."""
        task, offset = members_of(ranges[:, 1] - ranges[:, 0])
        covariances = self.covariances_with(description, self.points, ranges, threads)
        return sums_by(task, covariances * self.weights[ranges[task, 0] + offset], len(ranges))

    def covariances(
        self, description: Description, first: Integers, second: Integers, threads: int | None
    ) -> Floats:
        """The covariance of the weighted sums over each pair of a `first` and a `second` set."""
        bounds = self.bounds
        ranges = np.c_[bounds[first], bounds[first + 1], bounds[second], bounds[second + 1]]
        return self._between(description, ranges, threads)

    def variances(self, description: Description, threads: int | None) -> Floats:
        """The variance of each set's weighted sum."""
        # A large set is many tasks. Each takes its points with themselves and with earlier ones.
        bounds = self.bounds
        owner, step = members_of(-(-np.diff(bounds) // _POINTS_IN_A_TASK))
        starts = bounds[owner] + step * _POINTS_IN_A_TASK
        stops = np.minimum(starts + _POINTS_IN_A_TASK, bounds[owner + 1])
        later = np.flatnonzero(step > 0)
        within = self._between(description, np.c_[starts, stops, starts, stops], threads)
        if len(later):
            ranges = np.c_[starts, stops, bounds[owner], starts][later]
            within[later] += 2 * self._between(description, ranges, threads)
        return sums_by(owner, within, self.count)
