"""Mild priors for the automatic model. They decide only what the samples leave open.

Each is a Student's t on a quantity without units, so that strong evidence overrules it.
"""

import numpy as np

from ..arrays import Floats
from ..kernels import Matern, Nugget, Spherical
from .hyperparameters import Aspect
from .parameters import Parameters, triangle

FREEDOM = 4
# Centres and scales, of logarithms.
REACH = np.log(0.3), 1.5  # where the correlation is about 0.13, in extents
SHORT_REACH = np.log(0.05), 2.5  # the same, for all but the longest structure
SMOOTHNESS = np.log(0.8), 0.7
NUGGET = np.log(0.1), 2.0  # of the longest structure's sill
SHORT_SILL = np.log(0.3), 2.0
ELONGATION = 0.3  # the scale for the ratio of the axes, about 1
TOTAL_SILL = 0.35  # the scale for the sum of the sills, about the samples' variance


class Prior:
    def __init__(self, parameters: Parameters, anchored: bool) -> None:
        """`anchored` ties the total sill to the samples' variance. A long range with a vast sill
        is harmless as it stands, but on the way back from a curved transform it lifts the mean.
        """
        self.parameters, self.anchored = parameters, anchored
        terms, unit = parameters.terms, np.eye(len(parameters.slots))

        def row(index: int, name: str) -> Floats:
            return unit[parameters.own(index, name)].sum(axis=0)

        firsts = np.array(
            [slot.aspect == Aspect.LOG_SILL and not slot.axis for slot in parameters.slots]
        )
        self.own_sills = parameters.amplitudes & firsts  # in cokriging, those of the value
        products = parameters.kernel.products()
        sills = [sum(row(index, "sill") for index in factors) * firsts for factors in products]
        ranged = [k for k, own in enumerate(products) if any("range" in terms[i].free for i in own)]
        longest, beliefs = max(ranged, default=0), []
        for number, factors in enumerate(products):
            for index in factors:
                term = terms[index]
                if "range" in term.free:
                    centre, scale = REACH if number == longest else SHORT_REACH
                    nu = (term.nu or 1) if isinstance(term, Matern) else 0.5
                    stretch = 0.5 * np.log(8 * nu) if not isinstance(term, Spherical) else -0.4
                    reach = row(index, "range") + row(index, "nu") / 2
                    beliefs.append((reach, centre - stretch, scale))
                if "nu" in term.free:
                    beliefs.append((row(index, "nu"), *SMOOTHNESS))
            if number != longest:
                share = NUGGET if isinstance(terms[factors[-1]], Nugget) else SHORT_SILL
                beliefs.append((sills[number] - sills[longest], *share))
        self.rows = np.reshape([row / scale for row, _, scale in beliefs], (-1, len(unit)))
        self.centres = np.array([centre / scale for _, centre, scale in beliefs])
        self.maps = [own for i in range(len(terms)) if (own := parameters.own(i, "anisotropy"))]

    def at(self, theta: Floats) -> tuple[float, Floats, Floats]:
        """The log density, 0 at its peak; its gradient; and a curvature that is never negative."""
        rows, scores = self.rows, self.rows @ theta - self.centres
        if self.anchored:
            sills = np.exp(theta) * self.own_sills
            rows = np.vstack([rows, sills / (sills.sum() * TOTAL_SILL)])
            scores = np.append(scores, np.log(sills.sum()) / TOTAL_SILL)
        weights = (FREEDOM + 1) / (FREEDOM + scores**2)
        value = np.log1p(scores**2 / FREEDOM).sum()
        gradient, curvature = -(weights * scores) @ rows, (rows.T * weights) @ rows
        size = self.parameters.domain.ground_dims
        for own in self.maps:
            # |M|² − d does not depend on the axes' directions, and is near log²(ratio).
            matrix, changes = triangle(theta[own], size)
            square = (np.sum(matrix**2) - size) / ELONGATION**2
            slopes = np.reshape(changes, (len(own), -1))
            weight = (FREEDOM + 1) / (FREEDOM + square) / ELONGATION**2
            value += np.log1p(square / FREEDOM)
            gradient[own] -= weight * slopes @ matrix.ravel()
            curvature[np.ix_(own, own)] += weight * slopes @ slopes.T
        return -0.5 * (FREEDOM + 1) * float(value), gradient, curvature
