"""Starting values for a period. The likelihood has a narrow peak at each of many."""

import numpy as np

from ..arrays import Floats

# These are judgements.
PEAKS = 3  # of the periodogram, each of which is a start
MIN_PLACES = 8  # for any period to be guessed
_BINS_PER_PLACE = 16
_MAX_BINS = 1 << 18
_OVERSAMPLING = 16  # frequencies for each further cycle over the samples' span


def likely_periods(coordinates: Floats, values: Floats) -> list[float]:
    """The periods at the highest peaks of the periodogram, once a slow drift is taken out.

    `coordinates` and `values` have shape (n,). The list is empty if the places are too few.
    """
    span = np.ptp(coordinates)
    distinct = len(np.unique(coordinates))
    if distinct < MIN_PLACES:
        return []
    shares = (coordinates - coordinates.min()) / span
    values = values - np.polynomial.Chebyshev.fit(shares, values, 2)(shares)
    bins = min(_BINS_PER_PLACE * distinct, _MAX_BINS)
    series = np.bincount(np.rint(shares * bins).astype(np.intp), values)
    nyquist = _OVERSAMPLING // 2 * min(distinct, bins)
    power = np.abs(np.fft.rfft(series, _OVERSAMPLING * bins))[:nyquist]
    inner = np.arange(_OVERSAMPLING, len(power) - 1)  # at least one whole cycle
    peaks = inner[(power[inner] > power[inner - 1]) & (power[inner] >= power[inner + 1])]
    highest = peaks[np.argsort(-power[peaks])[:PEAKS]]
    periods = (_OVERSAMPLING * span / highest).tolist()
    if periods:
        periods.append(2 * periods[0])  # the highest peak may be an overtone
    return periods
