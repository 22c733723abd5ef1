"""Stationary kernels that are zero from one range on."""

from dataclasses import dataclass

from ..covariance.traits import Family
from .directional import Stationary

__all__ = ["Circular", "Cubic", "Pentaspherical", "Spherical"]


@dataclass(frozen=True, repr=False)
class Spherical(Stationary):
    """The spherical model, which is gstat's "Sph".

        sill · (1 − 1.5u + 0.5u³) for u < 1, and 0 beyond

    Here u = distance / range. The field is continuous but rough. It is valid in up to three
    dimensions. `fit` estimates the parameters that are left out.

    Parameters
    ----------
    sill : float, optional
        The variance that this structure adds (the partial sill), without any nugget.
    range : float, optional
        The distance at which the covariance reaches 0, and the variogram its sill. It is along the
        major axis, in the coordinates' unit, or in metres on longitude and latitude.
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
    >>> Spherical(sill=2, range=100)([0], [0, 50, 100]).round(3)
    array([[2.   , 0.625, 0.   ]])

    With the major axis to the east and a ratio of 0.5, the range is 100 eastwards and 50
    northwards:

    >>> kernel = Spherical(sill=2, range=100, anisotropy=(90, 0.5))
    >>> kernel([[0, 0]], [[50, 0], [0, 25], [0, 60]]).round(3)
    array([[0.625, 0.625, 0.   ]])
    """

    family = Family.SPHERICAL


@dataclass(frozen=True, repr=False)
class Cubic(Stationary):
    """The cubic model, a smooth counterpart of `Spherical`.

        sill · (1 − 7u² + 35u³/4 − 7u⁵/2 + 3u⁷/4) for u < 1, and 0 beyond

    Here u = distance / range. The field has a slope everywhere. It is valid in up to three
    dimensions. `fit` estimates the parameters that are left out.

    Parameters
    ----------
    sill : float, optional
        The variance that this structure adds (the partial sill), without any nugget.
    range : float, optional
        The distance at which the covariance reaches 0, and the variogram its sill. It is along the
        major axis, in the coordinates' unit, or in metres on longitude and latitude.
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
    >>> Cubic(sill=2, range=100)([0], [0, 50, 100]).round(3)
    array([[2.  , 0.48, 0.  ]])
    """

    family = Family.CUBIC


@dataclass(frozen=True, repr=False)
class Circular(Stationary):
    """The circular model, which is gstat's "Cir".

        sill · (2/π) · (arccos u − u √(1 − u²)) for u < 1, and 0 beyond

    Here u = distance / range. The correlation is the overlap of two discs whose diameter is the
    range. It is valid in one or two dimensions. `fit` estimates the parameters that are left out.

    Parameters
    ----------
    sill : float, optional
        The variance that this structure adds (the partial sill), without any nugget.
    range : float, optional
        The distance at which the covariance reaches 0, and the variogram its sill. It is along the
        major axis, in the coordinates' unit, or in metres on longitude and latitude.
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
    >>> Circular(sill=2, range=100)([0], [0, 50, 100]).round(3)
    array([[2.   , 0.782, 0.   ]])
    """

    family = Family.CIRCULAR


@dataclass(frozen=True, repr=False)
class Pentaspherical(Stationary):
    """The pentaspherical model, which is gstat's "Pen".

        sill · (1 − 15u/8 + 5u³/4 − 3u⁵/8) for u < 1, and 0 beyond

    Here u = distance / range. It nears its range more gradually than `Spherical` does, and is valid
    in up to five dimensions. `fit` estimates the parameters that are left out.

    Parameters
    ----------
    sill : float, optional
        The variance that this structure adds (the partial sill), without any nugget.
    range : float, optional
        The distance at which the covariance reaches 0, and the variogram its sill. It is along the
        major axis, in the coordinates' unit, or in metres on longitude and latitude.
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
    >>> Pentaspherical(sill=2, range=100)([0], [0, 50, 100]).round(3)
    array([[2.   , 0.414, 0.   ]])
    """

    family = Family.PENTASPHERICAL
