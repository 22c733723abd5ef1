"""Finds unexplained values that are so far from all the others that no one model serves both."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Booleans, Floats, Integers
from ..solvers.samples import Samples
from . import policy

_EQUAL_DISTANCE = 1 + 1e-9  # so that all the places that tie on a grid count as neighbours


@dataclass(frozen=True, eq=False)
class Outliers:
    """A few values that stand off from the others.

    Attributes
    ----------
    rows : array of int
    gap : float
        Their distance from the other values, over the range of those.
    overwhelming : bool
        Whether they would decide the whole map.
    """

    rows: Integers
    gap: float
    overwhelming: bool


def _far_values(values: Floats) -> tuple[Integers, float]:
    """The rows that stand off farthest, and their gap over the range of the other values."""
    most = min(policy.MAX_OUTLIERS, len(values) // policy.MIN_SAMPLES_PER_OUTLIER)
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
    """How many times wider the gaps must be because the other values are mostly zeros."""
    others = np.delete(values, rows)
    if values.min() < 0 or np.mean(others == 0) < policy.DRY_SHARE:
        return 1
    if len(np.unique(others)) > policy.MANY_AMOUNTS:
        return policy.GAP_FACTOR_WITH_MANY_AMOUNTS
    return policy.GAP_FACTOR_WITH_FEW_AMOUNTS


def _is_supported(row: int, values: Floats, positions: Floats) -> bool:
    """Whether a place nearby stands off on the same side. The same value again is no support."""
    median = np.median(values)
    heights = (values - median) * np.sign(values[row] - median)
    low, high = np.quantile(heights, policy.BULK_QUANTILES, method="lower")
    beyond_bulk = high + policy.NOTED_OUTLIER_GAP * (high - low)
    least = max(beyond_bulk, policy.PEAK_SUPPORT_SHARE * heights[row])
    distances = np.linalg.norm(positions - positions[:, [row]], axis=0)
    elsewhere = distances > 0
    if not elsewhere.any():
        return False
    reach = np.sort(distances[elsewhere])[: policy.PEAK_NEIGHBORS][-1]
    around = elsewhere & (distances <= reach * _EQUAL_DISTANCE)
    return bool(np.any(around & (heights > least) & (values != values[row])))


def find_outliers(values: Floats, positions: Floats) -> Outliers | None:
    """The far values that neither their neighbours nor a mostly dry field explain, if any.

    `values` has shape (n,), and `positions` (dims, n).
    """
    rows, gap = _far_values(values)
    if gap < policy.NOTED_OUTLIER_GAP:
        return None
    factor = _gap_factor(values, rows)
    lone = [row for row in rows if not _is_supported(row, values, positions)]
    if gap < policy.NOTED_OUTLIER_GAP * factor or not lone:
        return None
    return Outliers(np.array(lone), gap, overwhelming=gap > policy.REFUSED_OUTLIER_GAP * factor)


def _residuals(samples: Samples, is_outlier: Booleans) -> Floats:
    """The values less the trend that least squares fits to all but the outliers."""
    values = samples.values[0] - samples.offsets[0]
    coefficients = np.linalg.lstsq(samples.drift.T[~is_outlier], values[~is_outlier])[0]
    return values - coefficients @ samples.drift


def without_explained(outliers: Outliers, samples: Samples) -> Outliers | None:
    """The outliers that still stand off, given the samples' trend and their own noise, if any."""
    is_outlier = np.isin(samples.rows, outliers.rows)
    residuals = _residuals(samples, is_outlier)
    low, high = np.quantile(residuals[~is_outlier], policy.BULK_QUANTILES)
    gaps = np.maximum(residuals - high, low - residuals)
    # The trend is less sure where a covariate is beyond the other samples' values.
    others = samples.drift[:, ~is_outlier]
    leverages = np.sum(samples.drift * (np.linalg.pinv(others @ others.T) @ samples.drift), axis=0)
    spreads = np.maximum((high - low) * np.sqrt(1 + leverages), np.sqrt(samples.noise))
    rows = samples.rows[is_outlier & (gaps > policy.NOTED_OUTLIER_GAP * spreads)]
    if len(rows) == 0:
        return None
    return replace(outliers, rows=np.sort(rows))


def widens_intervals(outliers: Outliers, samples: Samples) -> bool:
    """Whether the outliers add much to the variance of the samples, as those are transformed."""
    is_outlier = np.isin(samples.rows, outliers.rows)
    squares = _residuals(samples, is_outlier) ** 2
    return bool(squares.mean() > policy.NOTED_VARIANCE_RATIO * squares[~is_outlier].mean())
