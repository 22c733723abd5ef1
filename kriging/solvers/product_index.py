"""Neighbours as a product of kernels measures them."""

import numpy as np

from ..arrays import Floats
from ..covariance.description import Description, Family, Structure
from .index import Index
from .samples import Samples

_SPACINGS_TO_A_NEIGHBOUR = 3  # how far a typical neighbour is, in mean spacings; a judgement


class ProductIndex(Index):
    """An index in which points are near if a product of `factors` correlates them strongly.

    Under a cycle, for instance, points are near if their phases are.
    """

    def __init__(self, samples: Samples, factors: Description) -> None:
        domain = samples.domain
        self._factors = factors
        self._extent = domain.extent
        self._neighbour_distance = (
            _SPACINGS_TO_A_NEIGHBOUR * domain.extent * len(samples) ** (-1 / domain.spatial_dims)
        )
        super().__init__(samples, None)
        self.tolerance = 0.0

    def _rows_of(self, part: Structure, positions: Floats) -> list[Floats]:
        """The coordinates in which one factor falls with the squared distance."""
        if part.family in (Family.CONSTANT, Family.COREGION):  # neither sees the position
            return []
        if part.traits.is_periodic:
            phases = 2 * np.pi * positions[part.axes.start] / part.range
            return [np.cos(phases) / part.shape, np.sin(phases) / part.shape]
        if part.traits.reads_features:
            return list(positions / self._extent)
        in_ranges = part.linear_map @ positions[part.axes]
        if part.sill > 0 and part.traits.has_cusp:
            # It falls with the distance itself. The square is scaled to agree at a neighbour.
            distance = self._neighbour_distance * np.linalg.norm(part.linear_map, 2)
            in_ranges = in_ranges / np.sqrt(min(1, distance))
        return list(in_ranges)

    def mapped(self, positions: Floats) -> Floats:
        """The positions in the coordinates of all the factors."""
        rows = [row for part in self._factors for row in self._rows_of(part, positions)]
        return np.array(rows) if rows else positions
