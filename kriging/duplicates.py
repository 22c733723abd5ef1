"""Which points share a place."""

from functools import cache

import numpy as np

from .arrays import Floats, Integers

_TAG_SPACING = 1e30  # far more than any tolerance
# Of the largest coordinate: what a few operations on it can lose in double precision.
_ROUND_OFF = 16 * 2.0**-52
# The Z-order curve runs through the leading axes, with at most so many bits in all and for each.
_CURVE_AXES = 3
_CURVE_BITS = 24
_CURVE_BITS_PER_AXIS = 12


def tolerance_of(coordinates: Floats) -> float:
    """The distance below which two points differ only by the rounding of their coordinates."""
    return max(_ROUND_OFF * float(np.abs(coordinates).max(initial=0)), 1e-100)


def _ranks(values: Floats | Integers, gap: float) -> Integers:
    """Numbers the values in ascending order, with one number for those within `gap` in a row."""
    order = np.argsort(values)
    ranks = np.zeros(len(values), np.intp)
    ranks[order[1:]] = np.cumsum(np.diff(values[order]) > gap)
    return ranks


@cache
def _spread_bits(axes: int, bits: int) -> Integers:
    """Every number of so many bits, with its bits moved `axes` places apart for interleaving."""
    numbers = np.arange(1 << bits)
    return np.sum([(numbers >> bit & 1) << (axes * bit) for bit in range(bits)], axis=0)


def label_places(positions: Floats, tolerance: float) -> Integers:
    """Numbers the distinct places from 0 along a Z-order curve, whatever the points' order.

    Parameters
    ----------
    positions : array of shape (dims, n)
    tolerance : float
        Coordinates that differ by no more than twice this count as equal.

    Returns
    -------
    array of shape (n,)
        The number of each point's place.
    """
    count = positions.shape[1]
    ranks = [_ranks(axis, 2 * tolerance) for axis in positions]
    axes = min(len(ranks), _CURVE_AXES)
    bits = min(count.bit_length() // axes + 1, _CURVE_BITS // axes, _CURVE_BITS_PER_AXIS)
    spread = _spread_bits(axes, bits)
    labels = np.zeros(count, np.intp)
    for shift, rank in enumerate(ranks[:axes]):
        labels |= spread[(rank << bits) // (rank.max(initial=0) + 1)] << shift
    # Within a cell of the curve, the places are ordered by one axis after another.
    for rank in ranks:
        labels = _ranks(labels * count + rank, 0)
        if labels.max(initial=0) == count - 1:
            break
    return labels


def identity_tags(places: Integers, apart: bool = False) -> Floats:
    """The extra coordinate that a nugget sees.

    Targets and lone points have 0, so they meet. Each repeat has a tag of its own, and so has
    every point that is to be kept `apart` from the targets.
    """
    repeated = np.bincount(places)[places] > 1
    return np.where(repeated | apart, _TAG_SPACING * np.arange(1, len(places) + 1), 0.0)


def site_tags(places: Integers, variables: Integers, rows: Integers) -> Floats:
    """The extra coordinate that a nugget sees, in cokriging.

    The variables share a nugget where they share a place. Where one of them is repeated, they share
    it only within a row of the table. Each argument has an entry for each sample.
    """
    keys = places * (variables.max() + 1) + variables
    repeated = np.isin(places, places[np.bincount(keys)[keys] > 1])
    return np.where(repeated, _TAG_SPACING * (rows + 1), 0.0)
