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
    """`axes` chooses the coordinates that it sees, counted from 0. By default it sees all."""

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
        if self.axes and max(self.axes) >= len(axes):
            raise KrigingError(f"{self!r} counts its axes among those of .on{axes}: too few.")
        return replace(self, axes=tuple(axes[k] for k in self.axes) if self.axes else axes)

    def rows(self, domain: Domain) -> list[int]:
        """Those of a position. On the globe, the ground takes the last row too."""
        if self.axes is None:
            return list(range(domain.dims))
        if max(self.axes) >= domain.spatial_dims:
            raise KrigingError(
                f"axes={self.axes} counts from 0, and the points have {domain.spatial_dims} "
                "coordinates."
            )
        ground = len({0, 1} & set(self.axes)) if domain.dims > domain.spatial_dims else 0
        if ground and self.axes[:2] != (0, 1):
            raise KrigingError(
                f"axes={self.axes} parts longitude from latitude, which make one sphere. Start "
                "with (0, 1), or project the points."
            )
        if domain.timed and domain.ground_dims in self.axes[:-1]:
            raise KrigingError(f"In axes={self.axes}, the time must come last.")
        return [*self.axes, *[domain.dims - 1] * bool(ground)]

    def seen(self, domain: Domain) -> Domain:
        if self.axes is None:
            return domain
        spans = tuple(domain.spans[row] for row in self.rows(domain))
        timed = domain.timed and domain.ground_dims in self.axes
        return Domain.spanning(spans, len(self.axes), domain.tolerance, timed)

    def embedded(self, matrix: Floats, domain: Domain) -> Floats:
        """A matrix on the rows that it sees, for all rows from the first of them to the last."""
        if self.axes is None:
            return matrix
        rows = np.array(self.rows(domain))
        whole = np.zeros((np.ptp(rows) + 1,) * 2)
        whole[np.ix_(rows - rows.min(), rows - rows.min())] = matrix
        return whole

    def placed(self, structure: Structure, domain: Domain) -> Structure:
        """A structure of the domain that it sees, in the whole one."""
        if self.axes is None:
            return structure
        rows, metric = self.rows(domain), structure.metric
        span = range(min(rows), max(rows) + 1)
        if metric is not None or len(span) > len(rows):
            metric = self.embedded(np.eye(len(rows)) if metric is None else metric, domain)
        return replace(structure, axes=span, metric=metric)
