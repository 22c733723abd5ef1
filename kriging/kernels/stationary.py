"""Stationary kernels that never quite reach zero, and the power variogram."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from ..arrays import Floats
from ..covariance.description import Description, Domain, Structure
from ..covariance.matern_table import LARGEST_NU, matern_table
from ..covariance.traits import Family
from .checks import check_parameter
from .directional import Directional, Stationary
from .shapes import ShapeParameter

__all__ = ["Exponential", "Gaussian", "HoleEffect", "Matern", "Power", "Stable"]

_MATERN_CLOSED_FORMS = {0.5: Family.EXPONENTIAL, 1.5: Family.MATERN_3_2, 2.5: Family.MATERN_5_2}


@dataclass(frozen=True, repr=False)
class Exponential(Stationary):
    """The exponential model, which is gstat's "Exp".

        sill · exp(−u)

    Here u = distance / range. The field is continuous but rough. It is valid in any dimension.
    `fit` estimates the parameters that are left out.

    Parameters
    ----------
    sill : float, optional
        The variance that this structure adds (the partial sill), without any nugget.
    range : float, optional
        The scale of distance. The correlation falls to 5% at 3 ranges, the practical range. It is
        along the major axis, in the coordinates' unit, or in metres on longitude and latitude.
    axes : tuple of int, optional
        The coordinates that it sees, counted from 0. By default it sees all of them.
    anisotropy : tuple of float or "fit", optional
        `(azimuth, ratio)`: the major axis's direction, in degrees clockwise from north, and the
        minor range over the major. In 3-D it is `(azimuth, dip, roll, ratio1, ratio2)`. "fit"
        estimates it. By default all directions are alike.
    speed : float or "fit", optional
        For samples with a time, the distance that counts as much as one unit of time.

    Examples
    --------
    >>> Exponential(sill=2, range=10)([[0, 0], [6, 8]]).round(3)
    array([[2.   , 0.736],
           [0.736, 2.   ]])
    """

    family = Family.EXPONENTIAL


@dataclass(frozen=True, repr=False)
class Gaussian(Stationary):
    """The Gaussian model, which is gstat's "Gau".

        sill · exp(−u²)

    Here u = distance / range. The field is smoother than nearly any measurement, so add a `Nugget`.
    It is valid in any dimension. `fit` estimates the parameters that are left out.

    Parameters
    ----------
    sill : float, optional
        The variance that this structure adds (the partial sill), without any nugget.
    range : float, optional
        The scale of distance. The correlation falls to 5% at 1.73 ranges, the practical range. It
        is along the major axis, in the coordinates' unit, or in metres on longitude and latitude.
    axes : tuple of int, optional
        The coordinates that it sees, counted from 0. By default it sees all of them.
    anisotropy : tuple of float or "fit", optional
        `(azimuth, ratio)`: the major axis's direction, in degrees clockwise from north, and the
        minor range over the major. In 3-D it is `(azimuth, dip, roll, ratio1, ratio2)`. "fit"
        estimates it. By default all directions are alike.
    speed : float or "fit", optional
        For samples with a time, the distance that counts as much as one unit of time.

    Examples
    --------
    >>> Gaussian(sill=2, range=10)([0], [0, 10, 20]).round(3)
    array([[2.   , 0.736, 0.037]])
    """

    family = Family.GAUSSIAN


@dataclass(frozen=True, repr=False)
class HoleEffect(Stationary):
    """The hole effect, for patches that alternate, which is gstat's "Hol".

        sill · sin(u) / u

    Here u = distance / range. It is valid in up to three dimensions. `fit` estimates the parameters
    that are left out.

    Parameters
    ----------
    sill : float, optional
        The variance that this structure adds (the partial sill), without any nugget.
    range : float, optional
        The scale of distance. The covariance first crosses 0 at π ranges. It is along the major
        axis, in the coordinates' unit, or in metres on longitude and latitude.
    axes : tuple of int, optional
        The coordinates that it sees, counted from 0. By default it sees all of them.
    anisotropy : tuple of float or "fit", optional
        `(azimuth, ratio)`: the major axis's direction, in degrees clockwise from north, and the
        minor range over the major. In 3-D it is `(azimuth, dip, roll, ratio1, ratio2)`. "fit"
        estimates it. By default all directions are alike.
    speed : float or "fit", optional
        For samples with a time, the distance that counts as much as one unit of time.

    Examples
    --------
    >>> HoleEffect(sill=2, range=10)([0], [0, 20, 45]).round(3)
    array([[ 2.   ,  0.909, -0.434]])
    """

    family = Family.HOLE


@dataclass(frozen=True, repr=False)
class Matern(Stationary):
    """The Matérn model, whose smoothness is a parameter, which is gstat's "Mat".

        sill · 2^(1−ν) / Γ(ν) · u^ν · K_ν(u)

    Here u = distance / range, and K_ν is the modified Bessel function of the second kind. It is
    valid in any dimension. `fit` estimates the parameters that are left out.

    Parameters
    ----------
    sill : float, optional
        The variance that this structure adds (the partial sill), without any nugget.
    range : float, optional
        The scale of distance. The correlation is about 0.13 at √(8ν) ranges. It is along the major
        axis, in the coordinates' unit, or in metres on longitude and latitude.
    nu : float, optional
        The smoothness ν, above 0 and at most 10,000. At 0.5 the kernel is `Exponential`. It is
        estimated between 0.1 and 20.
    axes : tuple of int, optional
        The coordinates that it sees, counted from 0. By default it sees all of them.
    anisotropy : tuple of float or "fit", optional
        `(azimuth, ratio)`: the major axis's direction, in degrees clockwise from north, and the
        minor range over the major. In 3-D it is `(azimuth, dip, roll, ratio1, ratio2)`. "fit"
        estimates it. By default all directions are alike.
    speed : float or "fit", optional
        For samples with a time, the distance that counts as much as one unit of time.

    References
    ----------
    Stein, M. L. (1999). Interpolation of Spatial Data. Springer.

    Examples
    --------
    >>> Matern(sill=2, range=10, nu=1.5)([0], [0, 10, 20]).round(3)
    array([[2.   , 1.472, 0.812]])
    """

    nu: float | None = None
    family = Family.TABULATED
    shape_bounds: ClassVar[Mapping[str, ShapeParameter]] = {"nu": ShapeParameter(0.1, 20)}

    def __post_init__(self) -> None:
        super().__post_init__()
        check_parameter(self, "nu", most=LARGEST_NU)

    def isotropic_structure(self, domain: Domain) -> Structure:
        """A closed form where `nu` has one, and otherwise a table."""
        assert self.nu is not None
        structure = super().isotropic_structure(domain)
        if self.nu in _MATERN_CLOSED_FORMS:
            return replace(structure, family=_MATERN_CLOSED_FORMS[self.nu])
        return replace(structure, table=matern_table(self.nu))

    def structures_for_search(self, domain: Domain, free: Sequence[str]) -> Description:
        """Always a table if `nu` is free, as the closed forms have no derivative by it."""
        (structure,) = self.structures(domain)
        if "nu" in free and structure.table is None:
            return (replace(structure, family=Family.TABULATED, table=matern_table(self.nu)),)
        return (structure,)

    def shape_table(self, name: str) -> Floats:
        """The table of the correlation's derivative by the logarithm of `nu`."""
        return matern_table(self.nu, derivative=True)


@dataclass(frozen=True, repr=False)
class Stable(Stationary):
    """The stable, or powered exponential, model, which is gstat's "Exc".

        sill · exp(−u^exponent)

    Here u = distance / range. It is valid in any dimension. `fit` estimates the parameters that are
    left out.

    Parameters
    ----------
    sill : float, optional
        The variance that this structure adds (the partial sill), without any nugget.
    range : float, optional
        The distance at which the correlation is 1/e. It is along the major axis, in the
        coordinates' unit, or in metres on longitude and latitude.
    exponent : float, optional
        Above 0 and at most 2. At 1 the kernel is `Exponential`, and at 2 `Gaussian`. It is
        estimated between 0.1 and 2.
    axes : tuple of int, optional
        The coordinates that it sees, counted from 0. By default it sees all of them.
    anisotropy : tuple of float or "fit", optional
        `(azimuth, ratio)`: the major axis's direction, in degrees clockwise from north, and the
        minor range over the major. In 3-D it is `(azimuth, dip, roll, ratio1, ratio2)`. "fit"
        estimates it. By default all directions are alike.
    speed : float or "fit", optional
        For samples with a time, the distance that counts as much as one unit of time.

    Examples
    --------
    >>> Stable(sill=2, range=10, exponent=1.5)([0], [0, 10, 20]).round(3)
    array([[2.   , 0.736, 0.118]])
    """

    exponent: float | None = None
    family = Family.STABLE
    shape_bounds: ClassVar[Mapping[str, ShapeParameter]] = {"exponent": ShapeParameter(0.1, 2)}

    def __post_init__(self) -> None:
        super().__post_init__()
        check_parameter(self, "exponent", most=2)


@dataclass(frozen=True, repr=False)
class Power(Directional):
    """The power variogram, which never levels off, and which is gstat's "Pow".

        γ = slope · distance^exponent

    It has no sill, so it cannot be in a product, have a known mean or be drawn from without
    samples. Called on points, it gives −γ. `fit` estimates the parameters that are left out.

    Parameters
    ----------
    slope : float, optional
        The variogram at a distance of 1 along the major axis.
    exponent : float, optional
        Above 0 and below 2. At 1 the variogram is linear. It is estimated between 0.05 and 1.98.
    axes : tuple of int, optional
        The coordinates that it sees, counted from 0. By default it sees all of them.
    anisotropy : tuple of float or "fit", optional
        `(azimuth, ratio)`: the major axis's direction, in degrees clockwise from north, and the
        minor scale over the major. In 3-D it is `(azimuth, dip, roll, ratio1, ratio2)`. "fit"
        estimates it. By default all directions are alike.
    speed : float or "fit", optional
        For samples with a time, the distance that counts as much as one unit of time.

    Examples
    --------
    >>> Power(slope=2, exponent=1.5)([0], [1, 4]).round(3)
    array([[ -2., -16.]])
    """

    slope: float | None = None
    exponent: float | None = None
    amplitude_name = "slope"
    shape_bounds: ClassVar[Mapping[str, ShapeParameter]] = {"exponent": ShapeParameter(0.05, 1.98)}

    def __post_init__(self) -> None:
        super().__post_init__()
        check_parameter(self, "slope", zero=True)
        check_parameter(self, "exponent", most=1.9999)

    @property
    def is_intrinsic(self) -> bool:
        """True, as it has a variogram but no covariance of its own."""
        return True

    def isotropic_structure(self, domain: Domain) -> Structure:
        """A structure whose range is the domain's extent, and whose sill is the variogram there."""
        assert self.slope is not None
        assert self.exponent is not None
        height = self.slope * domain.extent**self.exponent
        return Structure(Family.POWER, range(domain.dims), height, domain.extent, self.exponent)
