"""What the kernels of geostatistics share: a distance that anisotropy and time may stretch."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ..covariance.description import Description, Domain, Structure
from ..covariance.traits import Traits, traits_of
from ..errors import KrigingError
from .anisotropy import checked_anisotropy, to_metric
from .axes import OnAxes
from .checks import check_parameter


@dataclass(frozen=True, repr=False)
class Directional(OnAxes):
    """A function of distance, which `anisotropy` may stretch.

    Over space and time, the distance is √(h² + (speed · t)²), for h on the ground and t in time.
    """

    anisotropy: tuple[float, ...] | Literal["fit"] | None = field(default=None, kw_only=True)
    speed: float | Literal["fit"] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "anisotropy", checked_anisotropy(self.anisotropy))
        if not (isinstance(self.speed, str) and self.speed == "fit"):
            check_parameter(self, "speed")

    @abstractmethod
    def isotropic_structure(self, domain: Domain) -> Structure:
        """The structure on all the axes of `domain`, before it is stretched."""

    def structures(self, domain: Domain) -> Description:
        """One structure, whose metric holds the anisotropy and the speed."""
        seen = self.seen(domain)
        structure = self.isotropic_structure(seen)
        max_dims = structure.traits.max_dims
        if max_dims is not None and seen.spatial_dims > max_dims:
            raise KrigingError(
                f"{type(self).__name__} is not a valid covariance in {seen.spatial_dims} "
                f"dimensions, only in up to {max_dims}. Use Exponential or Matern."
            )
        if isinstance(self.anisotropy, tuple):
            structure = replace(structure, metric=to_metric(self.anisotropy, seen))
        if self.speed is not None:
            metric = np.eye(seen.dims) if structure.metric is None else structure.metric
            time = self.time_axis(seen)
            metric[time, time] = self.speed
            structure = replace(structure, metric=metric)
        return (self.placed(structure, domain),)

    def time_axis(self, seen: Domain) -> int:
        """The time's axis in `seen`. Where no time is named, it is the last of three or more."""
        if not (seen.mixes_units or seen.spatial_dims > 2):
            raise KrigingError(
                f"{type(self).__name__}'s speed relates time to distance, and it does not see "
                "both. Name the time column, or leave out speed."
            )
        return seen.spatial_dims - 1


@dataclass(frozen=True, repr=False)
class Stationary(Directional):
    """A sill times a correlation function of the distance in ranges.

    A subclass sets `family`. One with a shape parameter also has a field for it, and names that in
    `shape_bounds`. The core's formula then reads it as `structure.shape`.
    """

    sill: float | None = None
    range: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_parameter(self, "sill", zero=True)
        check_parameter(self, "range")

    @property
    @abstractmethod
    def family(self) -> int:
        """The member of the core's `Family` that evaluates the correlation."""

    @property
    def traits(self) -> Traits:
        """What may be assumed of the correlation function, apart from what its shape decides."""
        return traits_of(self.family)

    @property
    def has_many_maxima(self) -> bool:
        """Whether its likelihood tends to have several maxima, as with a kink or with waves."""
        return self.traits.is_compact or self.traits.oscillates

    @property
    def most_ranges(self) -> float:
        """The greatest distance, in ranges, at which the correlation can be evaluated."""
        return np.inf

    def isotropic_structure(self, domain: Domain) -> Structure:
        """The structure on all the axes of `domain`, before it is stretched."""
        assert self.sill is not None
        assert self.range is not None
        shapes = [getattr(self, name) for name in self.shape_bounds]
        shape = shapes[0] if shapes else 0.0
        return Structure(self.family, range(domain.dims), self.sill, self.range, shape)
