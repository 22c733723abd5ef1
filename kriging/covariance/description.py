"""The flat description of a kernel that every part of the core evaluates."""

import builtins
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from .. import core
from ..arrays import Floats
from ..core.threads import run
from .features import Features
from .traits import Family as Family
from .traits import Traits, traits_of


@dataclass(frozen=True)
class Domain:
    """What a kernel needs to know of the points that it will see."""

    dims: int  # coordinates of a position
    spatial_dims: int  # of those, the leading ones that span the space; one fewer on the globe
    extent: float  # the diagonal of the points' bounding box
    tolerance: float  # closer points share a place
    spans: tuple[float, ...] = ()  # the box's sides
    features: Features | None = None
    timed: bool = False  # the last of the spatial coordinates is the time, and not in the extent
    pace: float = 1.0  # the length per unit of time under which the samples are evenly spread
    scales: tuple[float, ...] = ()  # in cokriging, what each variable's values were multiplied by
    group_rows: int = 0  # the last of the points' rows, which only the groups' errors read

    @classmethod
    def spanning(
        cls, spans: tuple[float, ...], spatial_dims: int, tolerance: float, timed: bool = False
    ) -> "Domain":
        """The domain of a box with the sides `spans`."""
        lengths = np.delete(spans, spatial_dims - 1) if timed and spatial_dims > 1 else spans
        extent = float(np.linalg.norm(lengths))
        extent = extent if extent > tolerance else 1.0
        return cls(len(spans), spatial_dims, extent, tolerance, spans, None, timed)

    @classmethod
    def around(
        cls, positions: Floats, spatial_dims: int, tolerance: float, timed: bool = False
    ) -> "Domain":
        """The domain of the box that holds `positions` (dims, n)."""
        spans = tuple(np.ptp(positions, axis=1).tolist())
        return cls.spanning(spans, spatial_dims, tolerance, timed)

    @property
    def is_cokriging(self) -> bool:
        """Whether the samples are of several variables."""
        return len(self.scales) > 0

    @property
    def variable_count(self) -> int:
        """The number of variables, which is 1 except in cokriging."""
        return max(len(self.scales), 1)

    @property
    def ground_dims(self) -> int:
        """The number of spatial coordinates without the time. It is also the time's row."""
        return self.spatial_dims - self.timed

    @property
    def mixes_units(self) -> bool:
        """Whether it has both a time and a length among its coordinates."""
        return self.timed and self.ground_dims > 0

    def ground(self, positions: Floats) -> Floats:
        """The rows of `positions` without the time."""
        return np.delete(positions, self.ground_dims, axis=0) if self.timed else positions

    @property
    def even_metric(self) -> Floats | None:
        """A metric that spreads the samples evenly in time and space, before a kernel is known."""
        if not self.timed:
            return None
        return np.diag(np.where(np.arange(self.dims) == self.ground_dims, self.pace, 1.0))

    @property
    def rows(self) -> int:
        """The number of rows of the core's points, without the row of tags that ends them."""
        if self.is_cokriging:
            return self.dims + 2
        further = self.group_rows + (0 if self.features is None else len(self.features))
        return self.dims + 1 + further if further else self.dims

    def features_at(self, coordinates: Floats) -> Floats | None:
        """The features of targets. In cokriging, that is their variable's number, which is 0."""
        if self.is_cokriging:
            return np.zeros((1, coordinates.shape[1]))
        return None if self.features is None else self.features.at(coordinates)


@dataclass(frozen=True, eq=False)
class Structure:
    """One factor of a kernel: sill · family(|metric (a − b)| / range), on the rows `axes`."""

    family: int
    axes: builtins.range
    sill: float
    range: float = 1.0
    shape: float = 0.0
    metric: Floats | None = None
    table: Floats | None = None  # of a tabulated correlation, or the sills of a coregion
    multiplies: bool = False  # joins the structures before it in a product
    level: float = 1.0  # a typical variance over the sill, where that varies
    table_unit: float = 1.0  # the distance, in ranges, that the table counts as 1
    table_traits: Traits | None = None  # of a tabulated correlation that is no Matérn

    @property
    def traits(self) -> Traits:
        """What may be assumed of its correlation function."""
        if self.table_traits is not None:
            return self.table_traits
        return traits_of(self.family, self.shape)

    @property
    def linear_map(self) -> Floats:
        """The matrix that takes a difference on its axes to a difference in ranges."""
        return (np.eye(len(self.axes)) if self.metric is None else self.metric) / self.range

    def full_map(self, dims: int) -> Floats:
        """`linear_map`, padded with zeros to all `dims` rows of a position."""
        return np.pad(self.linear_map, (self.axes.start, dims - self.axes.stop))


Description = tuple[Structure, ...]
# Of a derivative: the structure's number, a DerivativeKind, and a change, a table or an axis.
Direction = tuple[int, int, Floats | int | None]


def stacked(positions: Floats, features: Floats | None, tags: Floats | float = 0.0) -> Floats:
    """The rows that the core reads. Any features follow the positions and the tags."""
    if features is None:
        return positions
    return np.vstack([positions, np.broadcast_to(tags, positions.shape[1]), features])


def points_of(
    positions: Floats, features: Floats | None, tags: Floats | float = 0.0
) -> "core.native.Points":
    """The core's copy of some points, from their rows."""
    return core.native.Points(stacked(positions, features, tags), tags)


def covariance_matrix(
    description: Description,
    a: Floats,
    b: Floats,
    tags: tuple[Floats | float, Floats | float] = (0.0, 0.0),
    threads: int | None = None,
    features: tuple[Floats | None, Floats | None] = (None, None),
) -> Floats:
    """The matrix k(a_i, b_j), for positions `a` (dims, n) and `b` (dims, m)."""
    out = np.empty((a.shape[1], b.shape[1]))
    left = points_of(a, features[0], tags[0])
    right = points_of(b, features[1], tags[1])
    run(
        core.native.Assembly(core.native.Covariance(description, left.dims), left, right, out),
        threads,
    )
    return out


def radial_profile(structure: Structure, distances: Floats) -> Floats:
    """One structure's covariance at distances that are measured in its own ranges."""
    on_a_line = replace(structure, axes=range(1), range=1.0, metric=None)
    values = covariance_matrix((on_a_line,), np.zeros((1, 1)), distances.reshape(1, -1))
    return values.reshape(distances.shape)


def products_of(description: Description) -> Iterator[Description]:
    """The products whose sum the description is, each as its factors."""
    start = 0
    for end in range(1, len(description) + 1):
        if end == len(description) or not description[end].multiplies:
            yield description[start:end]
            start = end


def magnitude(factors: Description) -> float:
    """The variance of one product, or a typical one where it varies."""
    return prod(part.sill * part.level for part in factors)


def spatial_structures(description: Description) -> Description:
    """The radial structures, each with the magnitude of its whole product as its sill."""
    return tuple(
        part if len(factors) == 1 else replace(part, sill=magnitude(factors), multiplies=False)
        for factors in products_of(description)
        for part in factors
        if part.traits.is_radial
    )


def is_plain(description: Description, dims: int) -> bool:
    """Whether it is a sum of structures that each fall steadily with distance in all directions."""
    for part in description:
        traits = part.traits
        if part.multiplies or traits.oscillates or traits.reads_features:
            return False
        if part.family == Family.SHARED or (traits.is_radial and not _sees_all_axes(part, dims)):
            return False
    return True


def _sees_all_axes(part: Structure, dims: int) -> bool:
    return len(part.axes) == dims and (part.metric is None or bool(part.metric.any(axis=0).all()))


def prior_variance(description: Description) -> float:
    """The variance at a point, or a typical one where it varies. A power variogram adds none."""
    products = products_of(description)
    return sum(magnitude(factors) for factors in products if not factors[0].traits.is_intrinsic)


def _split(
    description: Description, is_marked: Callable[[Structure], bool]
) -> tuple[Description, Description]:
    unmarked: list[Structure] = []
    marked: list[Structure] = []
    for factors in products_of(description):
        if any(map(is_marked, factors)):
            marked += factors
        else:
            unmarked += factors
    return tuple(unmarked), tuple(marked)


def split_nuggets(description: Description) -> tuple[Description, Description]:
    """The products without a nugget in them, and those with one."""
    return _split(description, lambda part: part.family == Family.NUGGET)


def _is_point_effect(part: Structure) -> bool:
    if part.family == Family.SHARED and 0 not in part.axes:
        return False  # it is shared along the ground, as on one date
    return part.traits.is_point_effect


def split_point_effects(description: Description) -> tuple[Description, Description]:
    """The products that last in an area's mean, and those that average out.

    A product averages out if it is shared only at one place on the ground.
    """
    return _split(description, _is_point_effect)


def _reads_features(description: Description) -> bool:
    return any(part.traits.reads_features for part in description)


def nugget_of(description: Description) -> float:
    """The part of the nugget that is the same everywhere."""
    nuggets = products_of(split_nuggets(description)[1])
    return sum(magnitude(factors) for factors in nuggets if not _reads_features(factors))


def variances_at(description: Description, positions: Floats, features: Floats | None) -> Floats:
    """The prior variance of each point. Where all are the same, the array has no dimensions."""
    if not _reads_features(description):
        return np.array(prior_variance(description), float)
    points = points_of(positions, features)
    job = core.native.Variances(core.native.Covariance(description, points.dims), points)
    return np.asarray(run(job, 1).out)[: points.count]


def with_power_constant(description: Description, domain: Domain) -> Description:
    """Adds the constant c that makes c - variogram positive definite over the domain.

    Any such constant gives the same results, as long as the trend holds a constant.
    """
    constant = sum(
        part.sill
        * (domain.extent * np.linalg.norm(part.linear_map, 2)) ** part.shape
        * (2 * np.sqrt(domain.dims) / max(2 - part.shape, 1e-4))
        for part in description
        if part.traits.is_intrinsic
    )
    if constant == 0:
        return description
    return (*description, Structure(Family.CONSTANT, range(0), float(constant)))
