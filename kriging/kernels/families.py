"""The kernels of geostatistics. In the formulas, u is distance / range."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

import numpy as np

from ..covariance.description import Description, Domain, Family, Structure
from ..covariance.matern_table import LARGEST_NU, matern_table
from ..covariance.traits import traits_of
from ..errors import KrigingError
from . import anisotropy as anisotropies
from .axes import OnAxes
from .base import Term


@dataclass(frozen=True, repr=False)
class Nugget(Term):
    """`sill` between a sample and itself: variation on a scale below the samples' spacing."""

    sill: float | None = None

    def __post_init__(self) -> None:
        self._check("sill", zero=True)

    def structures(self, domain: Domain) -> Description:
        assert self.sill is not None
        family = Family.SHARED if domain.scales else Family.NUGGET  # by a site's variables
        return (Structure(family, range(domain.dims + 1), self.sill, domain.tolerance),)

    def placed_on(self, axes: tuple[int, ...]) -> Term:
        return Shared(self.sill, axes=axes)


@dataclass(frozen=True, repr=False)
class Shared(OnAxes):
    """`sill` between points that agree on its `axes`: an effect of each station, or of each day."""

    sill: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("sill", zero=True)

    def structures(self, domain: Domain) -> Description:
        assert self.sill is not None
        rows = range(self.seen(domain).dims)
        return (self.placed(Structure(Family.SHARED, rows, self.sill, domain.tolerance), domain),)


@dataclass(frozen=True, repr=False)
class Constant(Term):
    """`sill` between any two points: an unknown level with that variance."""

    sill: float | None = None

    def __post_init__(self) -> None:
        self._check("sill", zero=True)

    def structures(self, domain: Domain) -> Description:
        assert self.sill is not None
        return (Structure(Family.CONSTANT, range(0), self.sill),)


@dataclass(frozen=True, repr=False)
class Directional(OnAxes):
    """A function of distance, which `anisotropy` may stretch.

    It is `(azimuth, ratio)`, in 3-D `(azimuth, dip, roll, ratio1, ratio2)`, or "fit". Over space
    and time, the distance is √(h² + (speed · t)²), for h on the ground and t in time.
    """

    anisotropy: tuple[float, ...] | Literal["fit"] | None = field(default=None, kw_only=True)
    speed: float | Literal["fit"] | None = field(default=None, kw_only=True)
    most_dims: ClassVar[int | None] = None  # in which it is a covariance

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "anisotropy", anisotropies.checked(self.anisotropy))
        if not (isinstance(self.speed, str) and self.speed == "fit"):
            self._check("speed")

    @abstractmethod
    def _isotropic(self, domain: Domain) -> Structure: ...

    def structures(self, domain: Domain) -> Description:
        seen = self.seen(domain)
        if self.most_dims and seen.spatial_dims > self.most_dims:
            raise KrigingError(
                f"{type(self).__name__} is not a valid covariance in {seen.spatial_dims} "
                f"dimensions, only in up to {self.most_dims}. Use Exponential or Matern."
            )
        structure = self._isotropic(seen)
        if isinstance(self.anisotropy, tuple):
            structure = replace(structure, metric=anisotropies.to_metric(self.anisotropy, seen))
        if self.speed is not None:
            metric = np.eye(seen.dims) if structure.metric is None else structure.metric
            metric[(self.time_axis(seen),) * 2] = self.speed
            structure = replace(structure, metric=metric)
        return (self.placed(structure, domain),)

    def time_axis(self, seen: Domain) -> int:
        """Where no time is named, as in `kernel(X)`, it is the last of three or more."""
        if not (seen.mixes_units or seen.spatial_dims > 2):
            raise KrigingError(
                f"{type(self).__name__}'s speed relates time to distance, and it does not see "
                "both. Name the time column, or leave out speed."
            )
        return seen.spatial_dims - 1


@dataclass(frozen=True, repr=False)
class Stationary(Directional):
    """`sill` is this structure's own share of the variance; `range` is along its major axis."""

    sill: float | None = None
    range: float | None = None
    family: ClassVar[int]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("sill", zero=True)
        self._check("range")

    @property
    def has_many_maxima(self) -> bool:
        traits = traits_of(self.family)
        return traits.is_compact or traits.oscillates

    def _isotropic(self, domain: Domain) -> Structure:
        assert self.sill is not None
        assert self.range is not None
        return Structure(self.family, range(domain.dims), self.sill, self.range)


@dataclass(frozen=True, repr=False)
class Exponential(Stationary):
    """sill · exp(−u).

    >>> Exponential(sill=2, range=10)([[0, 0], [6, 8]]).round(3)
    array([[2.   , 0.736],
           [0.736, 2.   ]])
    """

    family = Family.EXPONENTIAL


@dataclass(frozen=True, repr=False)
class Gaussian(Stationary):
    """sill · exp(−u²)."""

    family = Family.GAUSSIAN


@dataclass(frozen=True, repr=False)
class Spherical(Stationary):
    """sill · (1 − 1.5u + 0.5u³) for u < 1, and 0 beyond. Valid in up to three dimensions."""

    family = Family.SPHERICAL
    most_dims = 3


@dataclass(frozen=True, repr=False)
class Cubic(Stationary):
    """sill · (1 − 7u² + 35u³/4 − 7u⁵/2 + 3u⁷/4) for u < 1, and 0 beyond: a smooth Spherical."""

    family = Family.CUBIC
    most_dims = 3


@dataclass(frozen=True, repr=False)
class HoleEffect(Stationary):
    """sill · sin(u) / u, for a field of patches that alternate. Valid in up to three dimensions."""

    family = Family.HOLE
    most_dims = 3


@dataclass(frozen=True, repr=False)
class Matern(Stationary):
    """sill · 2^(1−ν) / Γ(ν) · u^ν · K_ν(u). The field is smoother for a larger `nu`."""

    nu: float | None = None
    family = Family.TABULATED

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("nu", most=LARGEST_NU)

    def _isotropic(self, domain: Domain) -> Structure:
        assert self.nu is not None
        structure = replace(super()._isotropic(domain), shape=self.nu)
        closed_forms = {0.5: Family.EXPONENTIAL, 1.5: Family.MATERN_3_2, 2.5: Family.MATERN_5_2}
        if self.nu in closed_forms:
            return replace(structure, family=closed_forms[self.nu])
        return replace(structure, table=matern_table(self.nu))


@dataclass(frozen=True, repr=False)
class Stable(Stationary):
    """sill · exp(−u^exponent), for an exponent of up to 2."""

    exponent: float | None = None
    family = Family.STABLE

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("exponent", most=2)

    def _isotropic(self, domain: Domain) -> Structure:
        assert self.exponent is not None
        return replace(super()._isotropic(domain), shape=self.exponent)


@dataclass(frozen=True, repr=False)
class Power(Directional):
    """The variogram slope · distance^exponent, for an exponent below 2. It has no sill."""

    slope: float | None = None
    exponent: float | None = None
    amplitude_name = "slope"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("slope", zero=True)
        self._check("exponent", most=1.9999)

    @property
    def is_intrinsic(self) -> bool:
        return True

    def _isotropic(self, domain: Domain) -> Structure:
        assert self.slope is not None
        assert self.exponent is not None
        height = self.slope * domain.extent**self.exponent
        return Structure(Family.POWER, range(domain.dims), height, domain.extent, self.exponent)
