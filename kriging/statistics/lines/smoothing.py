"""Steadies places that jitter about their lines, as with rounded coordinates or a hand-held GPS."""

import numpy as np

from ...arrays import Booleans, Floats, Integers

# These were set along with those of `steps`.
_MOST_WIDTH = 0.35  # of a neighbourhood's length, in standard deviations, if it lies on one line
_ROUNDS = 3


def on_one_line(points: Floats, neighbours: Integers) -> Booleans:
    """Which of the `points` (n, dims) have `neighbours` (n, k) that form a narrow ribbon."""
    near = points[neighbours]
    near -= near.mean(axis=1, keepdims=True)
    variances = np.linalg.eigvalsh(near.mT @ near)
    return np.asarray(variances[:, -2] < _MOST_WIDTH**2 * variances[:, -1])


def smoothed(points: Floats, neighbours: Integers, chosen: Booleans) -> Floats:
    """The points, of which the `chosen` ones become running means of their neighbours."""
    rows = np.flatnonzero(chosen)
    near = neighbours[rows]
    squares = np.sum((points[near] - points[rows, None]) ** 2, axis=2)
    weights = (1 - squares / squares.max(axis=1, keepdims=True)) ** 2
    totals = 1 + weights.sum(axis=1, keepdims=True)
    points = points.copy()
    for _ in range(_ROUNDS):
        points[rows] = (points[rows] + np.einsum("ij,ijk->ik", weights, points[near])) / totals
    return points
