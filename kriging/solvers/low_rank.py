"""A kernel as a short sum of products, k(a, b) = φ(a)' φ(b), by pivoted Cholesky."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Booleans, Floats, Integers
from ..covariance.description import Description, covariance_matrix, variances_at
from .samples import Samples

ROUND_OFF = 1e-13  # of the largest variance; a smaller pivot is mostly the error of the others


@dataclass(frozen=True, eq=False)
class LowRank:
    """The functions φ that give a kernel exactly wherever one of the two points is a pivot."""

    pivots: Integers  # (rank,) among the points
    functions: Floats  # (rank, points); at the pivots, an upper triangle
    remainder: Floats  # (points,) the variance that the functions leave out


def low_rank(
    description: Description,
    points: Samples,
    tolerance: float,
    most: int,
    eligible: Booleans | None = None,
) -> LowRank:
    """Adds up to `most` pivots, until no `eligible` point has a remainder above the `tolerance`."""
    count = len(points)
    remainder = variances_at(description, points.positions, points.features) + np.zeros(count)
    tolerance = max(tolerance, ROUND_OFF * remainder.max())
    functions = np.empty((min(most, count), count))
    pivots: list[int] = []
    for rank in range(len(functions)):
        candidates = remainder if eligible is None else np.where(eligible, remainder, 0)
        pivot = int(np.argmax(candidates))
        if candidates[pivot] <= tolerance:
            break
        point = points.subset(np.array([pivot]))
        (covariances,) = covariance_matrix(
            description,
            point.positions,
            points.positions,
            threads=1,
            features=(point.features, points.features),
        )
        covariances -= functions[:rank, pivot] @ functions[:rank]
        functions[rank] = covariances / np.sqrt(remainder[pivot])
        remainder -= functions[rank] ** 2
        pivots.append(pivot)
    return LowRank(np.array(pivots, np.intp), functions[: len(pivots)], np.maximum(remainder, 0))
