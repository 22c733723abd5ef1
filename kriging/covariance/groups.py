"""The covariance of the errors that the readings of one group share.

A group's error is a sum of a few shapes, each with a random weight that is independent of every
other. The core sees it on further rows of the samples: the group's number, and then the shapes.
"""

from collections.abc import Mapping

import numpy as np

from ..arrays import Floats, Integers
from .description import Description, Domain, Family, Structure

# The rows of `group_shapes` that each kind of error has. Saved models record these names.
SHAPES_OF = {"offset": range(0, 1), "drift": range(1, 2), "bend": range(2, 4), "tilt": range(4, 5)}
SHAPE_COUNT = 5

# The variance of the weights of each kind of error. A kind that is left out is absent.
GroupVariances = Mapping[str, float]

# The following are judgements.
_LEAST_SAMPLES_TO_DRIFT = 4
_MOST_WIDTH_TO_DRIFT = 0.7  # of its length; a rounder group has no direction
_LEAST_WIDTH_TO_TILT = 5.0  # in mean steps along the group; a line's jitter is no width
_LEAST_SHARE_TO_TILT = 0.01  # of its length
_LAST_BEND_SHARE = 0.5  # of the variance of the first bend, as slow changes are the likelier
_SAME_GROUP = 0.25  # group numbers that differ by less are the same


def error_structures(kind: str, variance: float, domain: Domain) -> Description:
    """One kind of error as a product, for a domain whose last rows are those of the groups."""
    first = domain.rows - domain.group_rows
    shared = Structure(Family.SHARED, range(first, first + 1), variance, _SAME_GROUP)
    if kind == "offset":
        return (shared,)
    shapes = SHAPES_OF[kind]
    rows = range(first + shapes.start, first + shapes.stop)
    return shared, Structure(Family.DOT, rows, 1.0, multiplies=True)


def _about_means(positions: Floats, groups: Integers) -> Floats:
    counts = np.bincount(groups)
    return np.array([axis - (np.bincount(groups, axis) / counts)[groups] for axis in positions])


def _from_end_to_end(values: Floats, groups: Integers) -> tuple[Floats, Floats]:
    """The values scaled from -1 to 1 in each group, and each group's span before that."""
    low = np.full(groups.max() + 1, np.inf)
    high = -low
    np.minimum.at(low, groups, values)
    np.maximum.at(high, groups, values)
    spans = high - low
    scaled = (2 * values - (low + high)[groups]) / np.where(spans > 0, spans, 1)[groups]
    return scaled, spans


def _along_and_across(positions: Floats, groups: Integers) -> tuple[Floats, Floats]:
    """Each sample's coordinates on its group's two longest principal axes."""
    centred = _about_means(positions, groups)
    moments = np.array([[np.bincount(groups, a * b) for a in centred] for b in centred]).T
    axes = np.linalg.eigh(moments)[1]
    # A drift is listed towards the east or the north, whichever the group follows more closely.
    leading = np.abs(axes).argmax(axis=1, keepdims=True)
    axes *= np.sign(np.take_along_axis(axes, leading, axis=1))
    along = np.einsum("ij,ji->j", centred, axes[groups, :, -1])
    if len(positions) == 1:
        return along, np.zeros_like(along)
    return along, np.einsum("ij,ji->j", centred, axes[groups, :, -2])


def _relative_sizes(spans: Floats, counts: Integers, has_shape: Floats) -> Floats:
    """A drift grows as a random walk does, with the root of the length. It is 1 for a mean one."""
    weights = counts * has_shape
    if not weights.any():
        return np.zeros(len(spans))
    return has_shape * np.sqrt(spans / np.average(spans, weights=weights))


def group_shapes(positions: Floats, groups: Integers, domain: Domain) -> Floats:
    """The shapes of the errors at each sample, of shape (5, n).

    They are 1, Legendre's polynomials of degrees 1 to 3 along the group, and a slope across it.
    Each has a mean square of about 1. A group that lasts some time drifts in time.

    Parameters
    ----------
    positions : array of shape (dims, n)
    groups : array of shape (n,)
        Each sample's group, numbered from 0 without gaps.
    domain : Domain
    """
    counts = np.bincount(groups)
    is_large = counts >= _LEAST_SAMPLES_TO_DRIFT
    ground = domain.ground(positions) if domain.mixes_units else positions
    along, across = _along_and_across(ground, groups)
    along, lengths = _from_end_to_end(along, groups)
    across, widths = _from_end_to_end(across, groups)
    is_long = is_large & (lengths > 2 * domain.tolerance)
    is_long &= widths < _MOST_WIDTH_TO_DRIFT * lengths
    least_share = np.maximum(_LEAST_WIDTH_TO_TILT / counts, _LEAST_SHARE_TO_TILT)
    tilts = is_long & (widths > least_share * lengths)
    sizes = _relative_sizes(lengths, counts, is_long.astype(float))
    if domain.mixes_units:
        times, durations = _from_end_to_end(positions[domain.ground_dims], groups)
        lasts = is_large & (durations > 0)
        along = np.where(lasts[groups], times, along)
        sizes = np.where(lasts, _relative_sizes(durations, counts, lasts.astype(float)), sizes)

    degrees = np.arange(1, 4)
    norms = np.sqrt((2 * degrees + 1) * np.array([1, 1, _LAST_BEND_SHARE]))
    polynomials = np.polynomial.legendre.legvander(along, 3)[:, 1:] * norms
    tilt = np.sqrt(3) * across * tilts[groups]
    return np.vstack([np.ones(len(groups)), polynomials.T * sizes[groups], tilt])
