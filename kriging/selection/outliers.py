"""Values so far from all the others that no one model serves both, and that nothing explains."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers

MOST = 3  # at either end; more are a population of their own
# Gaps between a few values and all the others, in the range of those others. A misplaced decimal
# point is noted, and two are refused.
NOTED_GAP = 3
REFUSED_GAP = 30
# Where a third of the values are zero, the others' range says less of what is possible: on a day of
# drizzle up to 1 mm, one gauge may catch 50 mm. With few distinct amounts it says next to nothing,
# as a trace of 0.01 mm may be the only other reading.
DRY_SHARE = 1 / 3
MANY_AMOUNTS = 10
ALLOWANCE_WITH_MANY_AMOUNTS = 4
ALLOWANCE_WITH_FEW_AMOUNTS = 400
# A peak is real if one of the places around it also stands off from the bulk of the values, by at
# least this share of the peak's height.
NEIGHBOURS = 6
SUPPORTING_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Outliers:
    """Some rows, and their gap over the range of the other values."""

    rows: Integers
    gap: float
    overwhelming: bool  # they would decide the whole map


def _far_values(values: Floats) -> tuple[Integers, float]:
    """The rows that stand off farthest, and their gap over the range of the other values."""
    count = min(MOST, len(values) // 8)
    ends = np.partition(values, [*range(count + 1), *range(-count - 1, 0)]) if count else values
    best = 0.0
    rows = np.zeros(0, np.intp)
    for below in range(count + 1):
        for above in range(below == 0, count + 1):
            low = ends[below]
            high = ends[-1 - above]
            gap_below = low - ends[below - 1] if below else np.inf
            gap_above = ends[-above] - high if above else np.inf
            if high > low and (ratio := min(gap_below, gap_above) / (high - low)) > best:
                best = float(ratio)
                rows = np.flatnonzero((values < low) | (values > high))
    return rows, best


def _allowance(values: Floats, rows: Integers) -> float:
    """The factor on the gaps that are noted and refused."""
    others = np.delete(values, rows)
    if values.min() < 0 or np.mean(others == 0) < DRY_SHARE:
        return 1
    many = len(np.unique(others)) > MANY_AMOUNTS
    return ALLOWANCE_WITH_MANY_AMOUNTS if many else ALLOWANCE_WITH_FEW_AMOUNTS


def _is_supported(row: int, values: Floats, positions: Floats) -> bool:
    """Whether a place nearby stands off on the same side. The same value again is no support."""
    heights = (values - np.median(values)) * np.sign(values[row] - np.median(values))
    low, high = np.quantile(heights, [0.1, 0.9], method="lower")
    least = max(high + NOTED_GAP * (high - low), SUPPORTING_SHARE * heights[row])
    distances = np.linalg.norm(positions - positions[:, [row]], axis=0)
    elsewhere = distances > 0
    if not elsewhere.any():
        return False
    reach = np.sort(distances[elsewhere])[:NEIGHBOURS][-1]
    around = elsewhere & (distances <= reach * (1 + 1e-9))  # ties on a grid all count
    return bool(np.any(around & (heights > least) & (values != values[row])))


def find_outliers(values: Floats, positions: Floats) -> Outliers | None:
    """The far values that neither their neighbours nor a mostly dry field explain, if any."""
    rows, gap = _far_values(values)
    if gap < NOTED_GAP:
        return None
    allowance = _allowance(values, rows)
    lone = [row for row in rows if not _is_supported(row, values, positions)]
    if gap < NOTED_GAP * allowance or not lone:
        return None
    return Outliers(np.array(lone), gap, gap > REFUSED_GAP * allowance)
