"""Neighbours as a product of kernels measures them."""

import numpy as np

from ..arrays import Floats
from ..covariance.description import Description, Family, Structure
from .index import Index
from .samples import Samples


def has_cusp(part: Structure) -> bool:
    """Whether the correlation falls with the distance near 0, and not with its square."""
    rough = part.family in (Family.EXPONENTIAL, Family.SPHERICAL)
    return part.sill > 0 and (rough or (part.family == Family.TABULATED and part.shape < 0.7))


class Likeness(Index):
    """Measures as a product does: a cycle's points are near if their phases are."""

    def __init__(self, samples: Samples, factors: Description) -> None:
        self.factors = factors
        self.domain = samples.domain
        self.step = 3 * self.domain.extent * len(samples) ** (-1 / self.domain.spatial_dims)
        super().__init__(samples, None)
        self.tolerance = 0.0

    def mapped(self, positions: Floats) -> Floats:
        rows = []
        for part in self.factors:
            if part.family == Family.PERIODIC:
                phases = 2 * np.pi * positions[part.axes.start] / part.range
                rows += [np.cos(phases) / part.shape, np.sin(phases) / part.shape]
            elif part.family == Family.COREGION:
                continue
            elif part.family >= Family.DOT:
                rows += list(positions / self.domain.extent)
            elif part.family != Family.CONSTANT:
                step = self.step * np.linalg.norm(part.linear_map, 2) if has_cusp(part) else 1
                rows += list(part.linear_map @ positions[part.axes] / np.sqrt(min(1, step)))
        return np.array(rows) if rows else positions
