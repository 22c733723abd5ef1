"""Kernels that may see only some of the coordinates."""

from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np

from ..arrays import Floats
from ..covariance.description import Domain, Structure
from ..errors import KrigingError
from .base import Term


@dataclass(frozen=True, repr=False)
class OnAxes(Term):
    """A term that sees the coordinates `axes`, counted from 0, or by default all of them."""

    axes: tuple[int, ...] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.axes is None:
            return
        axes = np.atleast_1d(np.asarray(self.axes, dtype=object)).tolist()
        whole = all(isinstance(axis, Integral) and int(axis) >= 0 for axis in axes)
        if not (whole and 0 < len(axes) == len(set(axes))):
            raise KrigingError(
                f"axes must be different coordinates' numbers, counted from 0, not {self.axes!r}."
            )
        object.__setattr__(self, "axes", tuple(map(int, axes)))

    def placed_on(self, axes: tuple[int, ...]) -> Term:
        """The term on the coordinates `axes`, among which any axes that it has are counted."""
        if self.axes is None:
            return replace(self, axes=axes)
        if max(self.axes) >= len(axes):
            raise KrigingError(f"{self!r} counts its axes among those of .on{axes}: too few.")
        return replace(self, axes=tuple(axes[k] for k in self.axes))

    def rows(self, domain: Domain) -> list[int]:
        """The rows of a position that it sees. On the globe, the ground has the last row too."""
        if self.axes is None:
            return list(range(domain.dims))
        if max(self.axes) >= domain.spatial_dims:
            raise KrigingError(
                f"axes={self.axes} counts from 0, and the points have {domain.spatial_dims} "
                "coordinates."
            )
        on_the_globe = domain.dims > domain.spatial_dims
        sees_sphere = on_the_globe and (0 in self.axes or 1 in self.axes)
        if sees_sphere and self.axes[:2] != (0, 1):
            raise KrigingError(
                f"axes={self.axes} parts longitude from latitude, which make one sphere. Start "
                "with (0, 1), or project the points."
            )
        if domain.timed and domain.ground_dims in self.axes[:-1]:
            raise KrigingError(f"In axes={self.axes}, the time must come last.")
        if sees_sphere:
            return [*self.axes, domain.dims - 1]
        return list(self.axes)

    def seen(self, domain: Domain) -> Domain:
        """The part of `domain` that lies along its axes."""
        if self.axes is None:
            return domain
        spans = tuple(domain.spans[row] for row in self.rows(domain))
        timed = domain.timed and domain.ground_dims in self.axes
        return Domain.spanning(spans, len(self.axes), domain.tolerance, timed)

    def embedded(self, matrix: Floats, domain: Domain) -> Floats:
        """A matrix on the rows that it sees, padded with zeros for any rows between them."""
        if self.axes is None:
            return matrix
        rows = np.array(self.rows(domain))
        whole = np.zeros((np.ptp(rows) + 1,) * 2)
        whole[np.ix_(rows - rows.min(), rows - rows.min())] = matrix
        return whole

    def placed(self, structure: Structure, domain: Domain) -> Structure:
        """A structure on the axes that it sees, as one on the rows of the whole `domain`."""
        if self.axes is None:
            return structure
        rows = self.rows(domain)
        metric = structure.metric
        span = range(min(rows), max(rows) + 1)
        if metric is not None or len(span) > len(rows):
            metric = self.embedded(np.eye(len(rows)) if metric is None else metric, domain)
        return replace(structure, axes=span, metric=metric)
