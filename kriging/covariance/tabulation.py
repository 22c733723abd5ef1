"""Tables of any correlation function, in the piecewise polynomial layout that the core reads.

The function runs here, in Python, at a few points of each piece. Further points check the table
against it, and show the traits that a built-in family declares.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike

from ..arrays import Floats, as_floats
from ..errors import KrigingError
from .table_layout import CENTRES, FIRST_OCTAVE, LAST_OCTAVE, NODES, PIECES, TERMS, coefficients
from .traits import Family, Traits, traits_of

Correlation = Callable[[Floats], ArrayLike]

# The table's unit of distance, in ranges. It then spans from 1e-12 to 1.7e7 ranges, which serves a
# heavy tail at the shortest range that a search tries. As a power of 2, it puts u = 1 on the edge
# of a piece, where a kink does no harm.
TABLE_UNIT = 4096.0
# Smooth functions are met to 1e-15, and the circular model, with its infinite curvature at u = 1,
# to 5e-8. The triangular model with its kink inside a piece is missed by some 1e-4.
TOLERANCE = 2e-6
# Waves outrun the widening pieces in the end, sin(u) / u at some 500 ranges. A fault that is nearer
# than this is taken for a kink; the figure is a judgement.
_NEAR_RANGES = 64
_CHECKS = np.array([-0.5, 0.0, 0.49])  # in each piece, away from the nodes
_ROUND_OFF = 1e-9  # of a correlation; a judgement
_ZERO = 1e-15  # a compact correlation is this small beyond its range, whatever its round-off


@dataclass(frozen=True, eq=False)
class Tabulation:
    """A correlation function's table, its traits, and up to how many ranges the table is right."""

    table: Floats
    traits: Traits
    most_ranges: float


@cache
def _distances() -> Floats:
    """In ranges, of shape (pieces, points): each piece's nodes, and then its checks."""
    octaves = 2.0 ** np.arange(FIRST_OCTAVE, LAST_OCTAVE)
    mantissas = CENTRES[:, None] + np.r_[NODES, _CHECKS] / PIECES
    squares = np.multiply.outer(octaves, mantissas).reshape(-1, mantissas.shape[1])
    return TABLE_UNIT * np.sqrt(squares)


def _call(function: Correlation, distances: Floats, label: str) -> Floats:
    with np.errstate(all="ignore"):  # what matters of an overflow shows in the result
        values = as_floats(function(distances.flatten()), label)
    if values.shape != (distances.size,):
        raise KrigingError(
            f"{label} must return one number for each distance, of shape {(distances.size,)}, "
            f"not {values.shape}. Write it with NumPy's functions."
        )
    return values.reshape(distances.shape)


def _finite_values(function: Correlation, distances: Floats, label: str) -> Floats:
    values = _call(function, distances, label)
    faulty = ~np.isfinite(values)
    if faulty.any():
        raise KrigingError(
            f"{label} must be finite, and is {values[faulty][0]} at u={distances[faulty][0]:.3g}. "
            "Use np.where to give its limit there."
        )
    return values


def _table_of(values: Floats, at_zero: float) -> Floats:
    """From `values` (pieces, TERMS) at the nodes. Beyond the last piece it stays level."""
    table = np.zeros((len(values) + 1, TERMS))
    # Less its first value, a piece is small, and so is the round-off of its fit.
    table[:-1] = coefficients(values - values[:, :1])
    table[:-1, 0] += values[:, 0]
    table[-1, 0] = values[-1, -1]
    table[0] = 0
    table[0, 0] = at_zero
    table.flags.writeable = False
    return table


def _require_correlation(function: Correlation, values: Floats, label: str) -> None:
    at_zero = _call(function, np.zeros(1), label)[0]
    if np.isnan(at_zero) and abs(values[0, 0] - 1) < TOLERANCE:
        at_zero = 1.0  # 0 / 0, as in sin(u) / u, has the right limit
    if not abs(at_zero - 1) <= _ROUND_OFF:
        raise KrigingError(
            f"{label} must be 1 at u=0, not {at_zero:.6g}. Return the correlation, not the "
            "variogram, and leave the sill out of it."
        )
    largest = np.abs(values).argmax()
    if abs(values.flat[largest]) > 1 + TOLERANCE:
        raise KrigingError(
            f"{label} is {values.flat[largest]:.6g} at u={_distances().flat[largest]:.3g}, and a "
            "positive definite function stays between -1 and 1. Check its formula, and that it "
            "loses no digits there."
        )


def _measured_traits(function: Correlation, profile: Floats, label: str) -> Traits:
    """`profile` is the correlation at the start of each piece."""
    distances = _distances()[:, TERMS]
    # Near 0, 1 − correlation goes with a power of the distance, which is 2ν for a rough Matérn.
    nearer, farther = 1 - _call(function, np.array([1e-3, 2e-3]), label)
    power = np.log2(farther / nearer) if min(nearer, farther) > 0 else 2.0
    return replace(
        traits_of(Family.TABULATED),
        is_compact=bool(np.abs(profile[distances >= 1]).max() < _ZERO),
        oscillates=bool(np.diff(profile).max() > _ROUND_OFF),
        has_cusp=traits_of(Family.TABULATED, power / 2).has_cusp,
        is_smooth=traits_of(Family.STABLE, power).is_smooth,
        cusp_below=None,
        smooth_above=None,
    )


def tabulate(function: Correlation, label: str) -> Tabulation:
    """Check a correlation function of the distance in ranges, and make its table.

    `label` names the function in errors. A structure reads the table with `TABLE_UNIT`.
    """
    distances = _distances()
    values = _finite_values(function, distances, label)
    _require_correlation(function, values, label)
    table = _table_of(values[:, :TERMS], at_zero=1.0)

    tabulated = table[1:-1] @ polynomial.polyvander(_CHECKS, TERMS - 1).T
    errors = np.abs(tabulated - values[1:, TERMS:]).max(axis=1)
    faulty = distances[1:, TERMS][errors > TOLERANCE]
    most_ranges = float(faulty.min(initial=np.inf))
    if most_ranges < _NEAR_RANGES:
        raise KrigingError(
            f"{label} has a kink, a jump or round-off near u={most_ranges:.3g}, which a table "
            "cannot follow. Scale u so that a kink is at u=1, and use a Nugget for a jump at 0."
        )
    return Tabulation(table, _measured_traits(function, values[:, TERMS], label), most_ranges)


def derivative_table(below: Correlation, above: Correlation, step: float, label: str) -> Floats:
    """The table of (above − below) / step, for two correlation functions that differ a little."""
    nodes = _distances()[:, :TERMS]
    change = _finite_values(above, nodes, label) - _finite_values(below, nodes, label)
    return _table_of(change / step, at_zero=0.0)
