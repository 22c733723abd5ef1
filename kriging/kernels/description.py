"""The flat description of a kernel that every part of the core evaluates."""

import builtins
from dataclasses import dataclass, replace

import numpy as np

from .. import core
from ..arrays import Floats
from ..core.threads import run

Family = core.native.Family


@dataclass(frozen=True)
class Domain:
    """What a kernel needs to know of the points that it will see."""

    dims: int  # coordinates of a position
    spatial_dims: int  # of those, the leading ones that span the space; one fewer on the globe
    extent: float  # the diagonal of the points' bounding box
    tolerance: float  # closer points share a place

    @classmethod
    def around(cls, positions: Floats, spatial_dims: int, tolerance: float) -> "Domain":
        extent = float(np.linalg.norm(np.ptp(positions, axis=1))) if positions.size else 0.0
        return cls(len(positions), spatial_dims, extent if extent > tolerance else 1.0, tolerance)


@dataclass(frozen=True, eq=False)
class Structure:
    """sill * family(|metric (a - b)| / range), on the given rows of the points."""

    family: int
    axes: builtins.range
    sill: float
    range: float = 1.0
    shape: float = 0.0
    metric: Floats | None = None
    table: Floats | None = None
    shape_table: Floats | None = None
    multiplies: bool = False  # joins the structures before it in a product

    @property
    def linear_map(self) -> Floats:
        """From differences of position to differences in ranges."""
        return (np.eye(len(self.axes)) if self.metric is None else self.metric) / self.range


Description = tuple[Structure, ...]
Direction = tuple[int, int, Floats | None]  # of a derivative: structure, aspect, change of metric


def covariance_matrix(
    description: Description,
    a: Floats,
    b: Floats,
    tags: tuple[Floats | float, Floats | float] = (0.0, 0.0),
    threads: int | None = None,
) -> Floats:
    """k(a_i, b_j), for positions with one row for each axis."""
    native = core.native
    out = np.empty((a.shape[1], b.shape[1]))
    points = native.Points(a, tags[0]), native.Points(b, tags[1])
    run(native.Assembly(native.Covariance(description, len(a)), *points, out), threads)
    return out


def radial_profile(structure: Structure, distances: Floats) -> Floats:
    """One structure's covariance at distances that are measured in its own ranges."""
    on_a_line = replace(structure, axes=range(1), range=1.0, metric=None)
    values = covariance_matrix((on_a_line,), np.zeros((1, 1)), distances.reshape(1, -1))
    return values.reshape(distances.shape)


def spatial_structures(description: Description) -> Description:
    """Those that vary with distance."""
    return tuple(p for p in description if p.family not in (Family.NUGGET, Family.CONSTANT))


def prior_variance(description: Description) -> float:
    return sum(part.sill for part in description if part.family != Family.POWER)


def nugget_of(description: Description) -> float:
    return sum(part.sill for part in description if part.family == Family.NUGGET)


def with_power_constant(description: Description, domain: Domain) -> Description:
    """Adds the constant c that makes c - variogram positive definite over the domain.

    Any such constant gives the same results, as long as the trend holds a constant.
    """
    constant = sum(
        part.sill
        * (domain.extent * np.linalg.norm(part.linear_map, 2)) ** part.shape
        * (2 * np.sqrt(domain.dims) / max(2 - part.shape, 1e-4))
        for part in description
        if part.family == Family.POWER
    )
    if constant == 0:
        return description
    return (*description, Structure(Family.CONSTANT, range(0), float(constant)))
