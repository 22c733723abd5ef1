"""Every fold's prediction from the samples outside it, from the one factor of them all.

With P the restricted precision, a fold B is missed by P_BB⁻¹ (P y)_B, with covariance P_BB⁻¹.
P is Z − U' U for Z = K⁻¹, and the trend's part U is kept apart by Woodbury's identity: the
eigenvalues of G = I − U_B Z_BB⁻¹ U_B' are the shares of the trend's information that remain.
"""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Integers
from .system import System

# With a smaller share of its information left, a direction of the trend is lost to round-off.
_LOST = 1e-9
# Up to this share of the samples, solving for their columns is cheaper than inverting the factor.
_FEW_COLUMNS = 0.1


def _misses(system: System, members: Integers, blocks: Floats) -> tuple[Floats, Floats]:
    """The errors and their variances, for folds of one size whose `blocks` Z_BB are given.

    Rows that need a part of the trend that is lost get NaN.
    """
    sets = len(system.residuals)
    inverses = 1 / blocks if members.shape[1] == 1 else np.linalg.inv(blocks)
    weights = system.weights.T[members]
    solved = inverses @ weights
    products = weights[..., sets:].mT @ solved
    shares, axes = np.linalg.eigh(np.eye(len(system.r)) - products[..., sets:])
    loadings = solved[..., sets:] @ axes
    lost = shares[:, None] < _LOST
    scaled = loadings / np.where(lost, np.inf, shares[:, None])
    errors = solved[..., :sets] + scaled @ (axes.mT @ products[..., :sets])
    variances = np.diagonal(inverses, axis1=1, axis2=2)
    gaps = np.where(np.sum(loadings**2 * lost, axis=2) > _LOST * variances, np.nan, 0)
    return errors + gaps[..., None], variances + np.sum(scaled * loadings, axis=2) + gaps


def _by_size(folds: Integers) -> list[Integers]:
    """The members of the folds of each size, a fold in a row."""
    rows = np.flatnonzero(folds >= 0)
    sizes = np.bincount(folds[rows])[folds[rows]]
    order = np.lexsort((folds[rows], sizes))
    return [rows[order][sizes[order] == size].reshape(-1, size) for size in np.unique(sizes)]


def _precision_blocks(system: System, groups: list[Integers]) -> Callable[[Integers], Floats]:
    """Z_BB for folds of one size, by the cheapest route."""
    count = len(system.samples)

    def from_columns(members: Integers) -> Floats:
        whitened = system.solve((members.reshape(-1, 1) == np.arange(count)).astype(float))
        whitened = whitened.reshape(*members.shape, count)
        return whitened @ whitened.mT

    if sum(members.size for members in groups) < _FEW_COLUMNS * count:
        return from_columns
    if groups[-1].shape[1] > 1:
        return system.inverse().blocks
    return lambda members: system.inverse_factor().column_squares()[members, None]


def hold_out_exactly(system: System, folds: Integers) -> tuple[Floats, Floats]:
    """The means (k, n) and variances (n,) of the samples, as `Solver.hold_out` defines them."""
    samples = system.samples
    groups = _by_size(folds)
    errors = np.full(samples.values.shape, np.nan)
    variances = np.full(len(samples), np.nan)
    blocks_of = _precision_blocks(system, groups)
    for members in groups:
        errors.T[members], variances[members] = _misses(system, members, blocks_of(members))
    return samples.values - errors, np.maximum(variances - samples.noise - system.jitter, 0)
