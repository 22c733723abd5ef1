"""Whether a function of distance is positive definite, judged by its spectrum.

By Bochner's theorem it is so in d dimensions if, and only if, its d-dimensional Fourier transform
is nowhere negative. A heavy tail has no transform that can be summed, so the function is first
multiplied by a Gaussian. That keeps a valid function valid, and at several widths it still shows
where an invalid one fails. The test can refute validity, but not prove it.
"""

from functools import lru_cache

import numpy as np
from numpy.polynomial import legendre

from ..arrays import Floats
from .description import Structure, radial_profile

_WIDTHS = 2.0 ** np.arange(-4, 5, 2)  # of the Gaussians, in ranges; u = 1 is always a panel's edge
_FREQUENCIES = np.arange(1, 129) * 0.75  # in radians for each width
_MOST_DIMS = 10  # what fails in so many dimensions fails in more
# Of the transform of the function's absolute value at frequency 0. With it, the tests' valid models
# pass, and the circular model fails in 3 dimensions, as does exp(−u^2.02) in 1.
_TOLERANCE = 1e-6


@lru_cache(maxsize=4)
def _transform(dims: int) -> tuple[Floats, Floats, Floats]:
    """Quadrature nodes in widths, their weights under the Gaussian, and the waves at them."""
    from scipy.special import hyp0f1  # slow to load, and needed only for a user's own kernel

    edges = np.r_[0, 2.0 ** np.arange(-16, -4), np.arange(1, 113) / 16]  # graded towards a cusp
    halves = np.diff(edges)[:, None] / 2
    points, shares = legendre.leggauss(8)
    nodes = (edges[:-1, None] + halves * (1 + points)).ravel()
    weights = (halves * shares).ravel() * nodes ** (dims - 1) * np.exp(-(nodes**2))
    # The mean of a plane wave over all directions: cos(x), J₀(x), sin(x) / x, and so on.
    waves = hyp0f1(dims / 2, -((np.outer(nodes, _FREQUENCIES) / 2) ** 2))
    return nodes, weights, waves


def is_positive_definite(structure: Structure, dims: int) -> bool:
    """Whether no negative part shows in the spectrum of a radial structure in `dims` dimensions."""
    nodes, weights, waves = _transform(min(dims, _MOST_DIMS))
    tapered = radial_profile(structure, np.outer(_WIDTHS, nodes)) * weights
    least = (tapered @ waves).min(axis=1)
    return bool(np.all(least >= -_TOLERANCE * np.abs(tapered).sum(axis=1)))
