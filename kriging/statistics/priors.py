"""Mild priors for the automatic model. They decide only what the samples leave open.

Each is a Student's t on a quantity without units, so that strong evidence overrules it. The
centres and scales are judgements; benchmarks/accuracy.py shows what a change to them does.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..kernels import Matern, Nugget, Spherical
from ..kernels.base import Term
from .parameters import Parameters, triangle

FREEDOM = 4  # the degrees of freedom of every t
# Centres and scales, of logarithms.
REACH = np.log(0.3), 1.5  # where the correlation is about 0.13, in extents
SHORT_REACH = np.log(0.05), 2.5  # the same, for all but the longest structure
SMOOTHNESS = np.log(0.8), 0.7  # a Matérn's ν
NUGGET = np.log(0.1), 2.0  # of the longest structure's sill
SHORT_SILL = np.log(0.3), 2.0  # the same, for any other structure
ELONGATION = 0.3  # the scale for the ratio of the axes, about 1
TOTAL_SILL = 0.35  # the scale for the sum of the sills, about the samples' variance


class _Belief(NamedTuple):
    """(row · θ − centre) / scale follows Student's t."""

    row: Floats
    centre: float
    scale: float


def _log_reach(term: Term) -> float:
    """The logarithm of the distance, in ranges, at which the correlation is about 0.13.

    For a Matérn that is √(8ν), where a free ν counts as 1. Others count as an exponential.
    """
    if isinstance(term, Spherical):
        return -0.4
    nu = 0.5
    if isinstance(term, Matern):
        nu = 1 if term.nu is None else term.nu
    return 0.5 * np.log(8 * nu)


def _beliefs(parameters: Parameters, value_sills: Floats) -> list[_Belief]:
    """Those on ranges, smoothness and shares of the sill. `value_sills` masks θ."""
    terms = parameters.terms
    identity = np.eye(len(parameters.hyperparameters))

    def row(index: int, name: str) -> Floats:
        return identity[parameters.positions_of(index, name)].sum(axis=0)

    products = parameters.kernel.products()
    sills = [sum(row(index, "sill") for index in factors) * value_sills for factors in products]
    longest = 0  # the last product with a free range
    for number, factors in enumerate(products):
        if any("range" in terms[index].free for index in factors):
            longest = number

    beliefs = []
    for number, factors in enumerate(products):
        for index in factors:
            term = terms[index]
            if "range" in term.free:
                centre, scale = REACH if number == longest else SHORT_REACH
                reach = row(index, "range") + row(index, "nu") / 2
                beliefs.append(_Belief(reach, centre - _log_reach(term), scale))
            if "nu" in term.free:
                beliefs.append(_Belief(row(index, "nu"), *SMOOTHNESS))
        if number != longest:
            share = NUGGET if isinstance(terms[factors[-1]], Nugget) else SHORT_SILL
            beliefs.append(_Belief(sills[number] - sills[longest], *share))
    return beliefs


class Prior:
    """The prior density of a search's vector θ.

    Parameters
    ----------
    parameters : Parameters
        What θ stands for.
    anchored : bool
        Whether the total sill is tied to the samples' variance. A long range with a vast sill is
        harmless as it stands, but under a curved back-transform it lifts the mean.
    """

    def __init__(self, parameters: Parameters, anchored: bool) -> None:
        self.parameters = parameters
        self.anchored = anchored
        # In cokriging, only the sills of the first variable, the value, count.
        value_sills = np.array(
            [
                hyperparameter.is_sill and not hyperparameter.axis
                for hyperparameter in parameters.hyperparameters
            ]
        )
        self._anchored_sills = parameters.amplitudes & value_sills
        beliefs = _beliefs(parameters, value_sills)
        rows = [belief.row / belief.scale for belief in beliefs]
        self._rows = np.reshape(rows, (-1, len(parameters.hyperparameters)))
        self._centres = np.array([belief.centre / belief.scale for belief in beliefs])
        self._anisotropies = [
            parameters.positions_of(index, "anisotropy")
            for index, term in enumerate(parameters.terms)
            if "anisotropy" in term.free
        ]

    def at(self, theta: Floats) -> tuple[float, Floats, Floats]:
        """The log density, 0 at its peak; its gradient; and a curvature that is never negative."""
        rows = self._rows
        scores = rows @ theta - self._centres
        if self.anchored:
            sills = np.exp(theta) * self._anchored_sills
            rows = np.vstack([rows, sills / (sills.sum() * TOTAL_SILL)])
            scores = np.append(scores, np.log(sills.sum()) / TOTAL_SILL)
        weights = (FREEDOM + 1) / (FREEDOM + scores**2)
        value = np.log1p(scores**2 / FREEDOM).sum()
        gradient = -(weights * scores) @ rows
        curvature = (rows.T * weights) @ rows
        size = self.parameters.domain.ground_dims
        for positions in self._anisotropies:
            # |M|² − d does not depend on the axes' directions, and is near log²(ratio).
            matrix, changes = triangle(theta[positions], size)
            square = (np.sum(matrix**2) - size) / ELONGATION**2
            slopes = np.reshape(changes, (len(positions), -1))
            weight = (FREEDOM + 1) / (FREEDOM + square) / ELONGATION**2
            value += np.log1p(square / FREEDOM)
            gradient[positions] -= weight * slopes @ matrix.ravel()
            curvature[np.ix_(positions, positions)] += weight * slopes @ slopes.T
        return -0.5 * (FREEDOM + 1) * float(value), gradient, curvature
