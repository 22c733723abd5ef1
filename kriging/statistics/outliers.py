"""Values so far from all the others that no one model serves both."""

import numpy as np

from ..arrays import Floats, Integers

MOST = 3  # at either end; more are a population of their own


def far_values(values: Floats) -> tuple[Integers, float]:
    """The rows that stand off farthest, and their gap over the range of the other values."""
    count = min(MOST, len(values) // 8)
    ends = np.partition(values, [*range(count + 1), *range(-count - 1, 0)]) if count else values
    best, rows = 0.0, np.zeros(0, np.intp)
    for below in range(count + 1):
        for above in range(below == 0, count + 1):
            low, high = ends[below], ends[-1 - above]
            gaps = [low - ends[below - 1]] * (below > 0) + [ends[-above] - high] * (above > 0)
            if high > low and (ratio := min(gaps) / (high - low)) > best:
                best, rows = float(ratio), np.flatnonzero((values < low) | (values > high))
    return rows, best
