"""How the core lays out a tabulated function of s, the squared distance.

Each octave of s is cut into `PIECES` equal pieces. A row of the table holds one piece's polynomial,
in a variable that runs from −½ to ½ across it. The first row also serves s = 0, and one more row
serves everything beyond the last octave.
"""

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from .. import core
from ..arrays import Floats

TERMS = int(core.native.Table.TERMS)
PIECES = 1 << core.native.Table.SPLIT
FIRST_OCTAVE = int(core.native.Table.FIRST_OCTAVE)
LAST_OCTAVE = int(core.native.Table.LAST_OCTAVE)
CENTRES = 1 + (np.arange(PIECES) + 0.5) / PIECES  # of the pieces of the octave [1, 2)
NODES = chebyshev.chebpts1(TERMS) / 2  # at which a piece is interpolated


def coefficients(values: Floats) -> Floats:
    """The polynomials (count, TERMS) that pass through `values` (count, TERMS) at the nodes."""
    powers = polynomial.polyvander(NODES, TERMS - 1)
    return np.asarray(np.linalg.solve(powers, values.T).T, float)
