"""Starting values for a period. The likelihood has a narrow peak at each of many."""

import numpy as np

from ..arrays import Floats

PEAKS = 3
_MOST_BINS = 1 << 18


def likely_periods(places: Floats, values: Floats) -> list[float]:
    """The highest peaks of the periodogram, once a slow drift is taken out."""
    span, distinct = np.ptp(places), len(np.unique(places))
    if distinct < 8:
        return []
    shares = (places - places.min()) / span
    values = values - np.polynomial.Chebyshev.fit(shares, values, 2)(shares)
    bins = min(16 * distinct, _MOST_BINS)
    series = np.bincount(np.rint(shares * bins).astype(np.intp), values)
    power = np.abs(np.fft.rfft(series, 16 * bins))[: 8 * min(distinct, bins)]
    inner = np.arange(16, len(power) - 1)  # at least one whole cycle
    peaks = inner[(power[inner] > power[inner - 1]) & (power[inner] >= power[inner + 1])]
    periods = (16 * span / peaks[np.argsort(-power[peaks])[:PEAKS]]).tolist()
    return periods + [2 * period for period in periods[:1]]  # the highest may be an overtone
