"""Finds a few values that lie far beyond all the others, as after a slip of the decimal point."""

import numpy as np

from ...arrays import Floats, Integers
from . import policy


def _far_values(values: Floats) -> tuple[Integers, float]:
    """The rows that stand off farthest, and their gap over the range of the other values."""
    most = min(policy.MAX_FAR_VALUES, len(values) // policy.MIN_SAMPLES_FOR_OUTLIERS)
    rows = np.zeros(0, np.intp)
    widest = 0.0
    if most == 0:
        return rows, widest
    ends = np.partition(values, [*range(most + 1), *range(-most - 1, 0)])
    for below in range(most + 1):
        for above in range(most + 1):
            low = ends[below]
            high = ends[-1 - above]
            if below + above == 0 or high <= low:
                continue
            gap_below = low - ends[below - 1] if below else np.inf
            gap_above = ends[-above] - high if above else np.inf
            gap = float(min(gap_below, gap_above) / (high - low))
            if gap > widest:
                widest = gap
                rows = np.flatnonzero((values < low) | (values > high))
    return rows, widest


def _gap_factor(values: Floats, rows: Integers) -> float:
    """How many times wider the gaps must be if the others are mostly zeros, or very skewed."""
    others = np.delete(values, rows)
    if others.min() > 0 and values.min() > 0 and np.log(others).std() > policy.WIDE_LOG_SPREAD:
        return np.inf
    if values.min() < 0 or np.mean(others == 0) < policy.DRY_SHARE:
        return 1
    if len(np.unique(others)) > policy.MANY_AMOUNTS:
        return policy.GAP_FACTOR_WITH_MANY_AMOUNTS
    return policy.GAP_FACTOR_WITH_FEW_AMOUNTS


def far_rows(values: Floats) -> Integers:
    """The rows of those far values that a mostly dry field does not explain."""
    rows, gap = _far_values(values)
    if gap < policy.FAR_GAP * _gap_factor(values, rows):
        return rows[:0]
    return rows
