"""Which points share a place."""

from functools import cache

import numpy as np

from .arrays import Floats, Integers

_TAG_SPACING = 1e30  # far more than any tolerance


def tolerance_of(coordinates: Floats) -> float:
    """The distance below which two points differ only by the rounding of their coordinates."""
    return max(16 * 2.0**-52 * float(np.abs(coordinates).max(initial=0)), 1e-100)


def _ranks(values: Floats | Integers, gap: float) -> Integers:
    order = np.argsort(values)
    ranks = np.zeros(len(values), np.intp)
    ranks[order[1:]] = np.cumsum(np.diff(values[order]) > gap)
    return ranks


@cache
def _spread_bits(axes: int, bits: int) -> Integers:
    numbers = np.arange(1 << bits)
    return np.sum([(numbers >> bit & 1) << (axes * bit) for bit in range(bits)], axis=0)


def label_places(positions: Floats, tolerance: float) -> Integers:
    """Numbers the distinct places from 0 along a Z-order curve, whatever the points' order."""
    count = positions.shape[1]
    ranks = [_ranks(axis, 2 * tolerance) for axis in positions]
    curved = ranks[:3]
    bits = min(count.bit_length() // len(curved) + 1, 24 // len(curved), 12)
    spread = _spread_bits(len(curved), bits)
    labels = np.zeros(count, np.intp)
    for shift, rank in enumerate(curved):
        labels |= spread[(rank << bits) // (rank.max(initial=0) + 1)] << shift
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
    """The same for several variables, which share a nugget where they share a place. Where one of
    them is repeated, they share it only within a row of the table.
    """
    keys = places * (variables.max() + 1) + variables
    repeated = np.isin(places, places[np.bincount(keys)[keys] > 1])
    return np.where(repeated, _TAG_SPACING * (rows + 1), 0.0)
