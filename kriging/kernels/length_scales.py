"""The stationary kernels of machine learning, in its terms."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from ..covariance.description import Description, Domain, Structure
from ..covariance.traits import Family
from ..errors import KrigingError
from .axes import OnAxes
from .checks import check_parameter, checked_parameter
from .shapes import ShapeParameter


@dataclass(frozen=True, repr=False)
class LengthScaled(OnAxes):
    """A kernel whose `length_scale` is a number, or one for each axis, or "each" for estimates."""

    sill: float | None = None
    length_scale: float | tuple[float, ...] | Literal["each"] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_parameter(self, "sill", zero=True)
        given = self.length_scale
        if not (isinstance(given, tuple | list | np.ndarray) and np.ndim(given)):
            if given != "each":
                check_parameter(self, "length_scale")
        elif all(scale is None for scale in given):
            object.__setattr__(self, "length_scale", "each")
        else:
            scales = tuple(checked_parameter(self, "length_scale", scale) for scale in given)
            object.__setattr__(self, "length_scale", scales)

    def _structure(self, domain: Domain, family: int, stretch: float, shape: float) -> Structure:
        """A structure whose range is `stretch` times the longest length scale."""
        assert self.sill is not None
        seen = self.seen(domain)
        scales = np.array(self.length_scale, float)
        metric = None
        if scales.ndim:
            if len(scales) != seen.spatial_dims:
                raise KrigingError(
                    f"length_scale={self.length_scale} needs a number for each of the "
                    f"{seen.spatial_dims} coordinates."
                )
            # On the globe, the ground has one more row, which takes the longer of its two scales.
            of_each_row = np.r_[scales, [scales[:2].max()] * (seen.dims - len(scales))]
            metric = np.diag(scales.max() / of_each_row)
        major_range = stretch * float(scales.max())
        structure = Structure(family, range(seen.dims), self.sill, major_range, shape, metric)
        return self.placed(structure, domain)


@dataclass(frozen=True, repr=False)
class RBF(LengthScaled):
    """The radial basis function, or squared exponential, kernel.

        sill · exp(−r² / 2)

    Here r = distance / length_scale. It is `Gaussian` with a range of √2 length scales. `fit`
    estimates the parameters that are left out.

    Parameters
    ----------
    sill : float, optional
        The variance that this structure adds (the partial sill), without any nugget.
    length_scale : float, tuple of float or "each", optional
        The scale of distance: one number, or one for each axis. "each" estimates one for each.
    axes : tuple of int, optional
        The coordinates that it sees, counted from 0. By default it sees all of them.

    Examples
    --------
    >>> RBF(sill=1, length_scale=2)([-3, 1.2, 1.4]).round(3)
    array([[1.   , 0.11 , 0.089],
           [0.11 , 1.   , 0.995],
           [0.089, 0.995, 1.   ]])
    """

    def structures(self, domain: Domain) -> Description:
        """One structure of the Gaussian family."""
        return (self._structure(domain, Family.GAUSSIAN, np.sqrt(2), 0.0),)


@dataclass(frozen=True, repr=False)
class RationalQuadratic(LengthScaled):
    """The rational quadratic kernel, a mixture of `RBF` kernels of many length scales.

        sill · (1 + r² / 2α)^−α

    Here r = distance / length_scale. `fit` estimates the parameters that are left out.

    Parameters
    ----------
    sill : float, optional
        The variance that this structure adds (the partial sill), without any nugget.
    length_scale : float, tuple of float or "each", optional
        The scale of distance: one number, or one for each axis. "each" estimates one for each.
    alpha : float, optional
        α, above 0 and at most 1e6. The larger it is, the nearer the kernel is to one `RBF`. It is
        estimated between 0.01 and 10,000.
    axes : tuple of int, optional
        The coordinates that it sees, counted from 0. By default it sees all of them.

    References
    ----------
    Rasmussen, C. E. and Williams, C. K. I. (2006). Gaussian Processes for Machine Learning, chapter
    4. MIT Press.

    Examples
    --------
    >>> RationalQuadratic(sill=1, length_scale=1, alpha=0.5)([0], [0, 1, 3]).round(3)
    array([[1.   , 0.707, 0.316]])
    """

    alpha: float | None = None
    shape_bounds: ClassVar[Mapping[str, ShapeParameter]] = {"alpha": ShapeParameter(0.01, 1e4)}

    def __post_init__(self) -> None:
        super().__post_init__()
        check_parameter(self, "alpha", most=1e6)

    def structures(self, domain: Domain) -> Description:
        """One structure, whose shape is `alpha`."""
        assert self.alpha is not None
        return (self._structure(domain, Family.RATIONAL, 1.0, self.alpha),)


@dataclass(frozen=True, repr=False)
class Periodic(OnAxes):
    """A field that repeats itself exactly along each axis.

        sill · exp(−2 Σ sin²(π Δ / period) / length_scale²)

    The sum is over the differences Δ along the axes. The same formula of the distance would not be
    a covariance in more than one dimension. `fit` estimates the parameters that are left out.

    Parameters
    ----------
    sill : float, optional
        The variance that this structure adds (the partial sill), without any nugget.
    length_scale : float, optional
        The smoothness of one cycle. It has no unit, and is estimated between 0.05 and 100.
    period : float, optional
        The length of one cycle, in the coordinates' unit.
    axes : tuple of int, optional
        The coordinates that it sees, counted from 0. By default it sees all of them.

    Examples
    --------
    >>> Periodic(sill=1, length_scale=1, period=12)([0], [0, 6, 12]).round(3)
    array([[1.   , 0.135, 1.   ]])
    """

    sill: float | None = None
    length_scale: float | None = None
    period: float | None = None
    shape_bounds: ClassVar[Mapping[str, ShapeParameter]] = {
        "length_scale": ShapeParameter(0.05, 100)
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        check_parameter(self, "sill", zero=True)
        check_parameter(self, "length_scale")
        check_parameter(self, "period")

    @property
    def has_many_maxima(self) -> bool:
        """True, as the likelihood has a maximum at each multiple of the period."""
        return True

    def structures(self, domain: Domain) -> Description:
        """A factor for each axis, whose range is the period and whose shape is the length scale."""
        assert self.sill is not None
        assert self.period is not None
        assert self.length_scale is not None
        factors = []
        for place, row in enumerate(self.rows(domain)):
            sill = self.sill if place == 0 else 1.0
            rows = range(row, row + 1)
            factors.append(Structure(Family.PERIODIC, rows, sill, self.period, self.length_scale))
        return tuple(factors)
