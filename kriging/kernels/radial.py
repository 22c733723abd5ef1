"""The base class of a user's own stationary kernel."""

import inspect
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import lru_cache
from math import exp, log

from numpy.typing import ArrayLike

from ..arrays import Floats
from ..covariance.description import Domain, Structure
from ..covariance.tabulation import TABLE_UNIT, Tabulation, derivative_table, tabulate
from ..covariance.traits import Family, Traits
from ..covariance.validity import is_positive_definite
from ..errors import KrigingError, finite_number
from .directional import Stationary
from .shapes import ShapeParameter

# In the logarithm of a shape. A central difference then errs by about 1e-10 from the curvature,
# and by about 1e-11 from round-off.
_DIFFERENCE_STEP = 1e-5


@dataclass(frozen=True, repr=False)
class RadialKernel(Stationary):
    """The base class for a kernel of your own that is a function of distance.

        sill · correlation(u)

    Here u = distance / range. A subclass defines `correlation`, and declares any further
    parameters as class attributes that are a `ShapeParameter`. It needs no `__init__` and no
    decorator. `fit` estimates the parameters that are left out.

    The function is evaluated once for each set of shape parameters, and turned into a table like
    that of `Matern`. So the kernel is as fast as that one, on every solver and in draws. A model
    that holds it can be pickled, but not saved as text.

    Parameters
    ----------
    sill : float, optional
        The variance that this structure adds (the partial sill), without any nugget.
    range : float, optional
        The distance at which u = 1. It is along the major axis, in the coordinates' unit, or in
        metres on longitude and latitude. The shape parameters follow it, in their order.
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
    >>> import kriging as kg
    >>> class Cauchy(kg.RadialKernel):
    ...     alpha = kg.ShapeParameter(0.1, 10)
    ...
    ...     def correlation(self, u):
    ...         return (1 + u**2) ** -self.alpha
    >>> Cauchy(sill=2, range=10, alpha=1)([0], [0, 10, 20]).round(3)
    array([[2. , 1. , 0.4]])
    >>> Cauchy(range=10) + kg.Nugget()
    Cauchy(range=10.0) + Nugget()
    """

    family = Family.TABULATED

    @abstractmethod
    def correlation(self, u: Floats) -> ArrayLike:
        """The correlation at distances that are measured in ranges.

        It must be 1 at 0, finite, and positive definite in the points' dimension. It may depend
        on the shape parameters, which are attributes of `self`, and on nothing that changes. If
        it has a kink, as where it reaches 0, that must be at u = 1.

        Parameters
        ----------
        u : ndarray of shape (n,)
            Distances divided by the range, from 0 to about 17 million.

        Returns
        -------
        array_like of shape (n,)
            The correlation at each of them.
        """

    def __init_subclass__(cls) -> None:
        """Makes the subclass a frozen dataclass, with a field for each `ShapeParameter`."""
        super().__init_subclass__()
        annotations = inspect.get_annotations(cls)
        declared = {
            name: value for name, value in vars(cls).items() if isinstance(value, ShapeParameter)
        }
        for name in declared:
            if hasattr(RadialKernel, name):
                raise KrigingError(
                    f"{cls.__name__} cannot name a parameter {name!r}, as every kernel has an "
                    "attribute of that name. Choose another."
                )
            annotations[name] = float | None
            setattr(cls, name, None)
        cls.__annotations__ = annotations
        cls.shape_bounds = {**cls.shape_bounds, **declared}
        dataclass(frozen=True, repr=False)(cls)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, bounds in self.shape_bounds.items():
            value = getattr(self, name)
            if value is None:
                continue
            label = f"{type(self).__name__}'s {name}"
            number = finite_number(label, value)
            if bounds.clip(number) != number:
                raise KrigingError(
                    f"{label} must be between {bounds.lower:g} and {bounds.upper:g}, not "
                    f"{value!r}. Leave it out to have it estimated."
                )
            object.__setattr__(self, name, number)

    @property
    def free(self) -> list[str]:
        """The names of the parameters to estimate, among which is no plain field of a subclass."""
        return [
            name
            for name in super().free
            if name in self.shape_bounds or hasattr(RadialKernel, name)
        ]

    @property
    def traits(self) -> Traits:
        """What its table shows of the correlation function. Free shapes count at their start."""
        return _tabulation_of(self._unit_kernel()).traits

    @property
    def most_ranges(self) -> float:
        """The greatest distance, in ranges, up to which its table follows the correlation."""
        return _tabulation_of(self._unit_kernel()).most_ranges

    def isotropic_structure(self, domain: Domain) -> Structure:
        """The structure that holds the table of the correlation."""
        tabulation = _tabulation_of(self._unit_kernel())
        return replace(
            super().isotropic_structure(domain),
            shape=0.0,  # the table holds the shapes
            table=tabulation.table,
            table_unit=TABLE_UNIT,
            table_traits=tabulation.traits,
        )

    def shape_table(self, name: str) -> Floats:
        """The table of the correlation's derivative by log(shape − origin), by a difference."""
        kernel = self._unit_kernel()
        bounds = self.shape_bounds[name]
        height = getattr(self, name) - bounds.origin
        below = bounds.clip(bounds.origin + height * exp(-_DIFFERENCE_STEP))
        above = bounds.clip(bounds.origin + height * exp(_DIFFERENCE_STEP))
        step = log((above - bounds.origin) / (below - bounds.origin))
        return derivative_table(
            _with_shapes(kernel, {name: below}).correlation,
            _with_shapes(kernel, {name: above}).correlation,
            step,
            _label(kernel),
        )

    def require_valid(self, domain: Domain) -> None:
        """Raise `KrigingError` unless it is positive definite and its table spans `domain`."""
        seen = self.seen(domain)
        kernel = self._unit_kernel()
        if not _is_valid(kernel, seen.spatial_dims):
            plural = "" if seen.spatial_dims == 1 else "s"
            raise KrigingError(
                f"{_label(kernel)} is not positive definite in {seen.spatial_dims} "
                f"dimension{plural}, so it is no covariance there. Check its formula and the "
                "bounds of its parameters, or give it fewer axes."
            )
        if self.range is not None and seen.extent > self.most_ranges * self.range:
            raise KrigingError(
                f"{_label(kernel)} varies too quickly for its table beyond {self.most_ranges:.0f} "
                f"ranges, and the points span {seen.extent / self.range:.0f}. Give a longer "
                "range, or let its waves die out sooner."
            )

    def _unit_kernel(self) -> "RadialKernel":
        """The kernel without what its correlation does not depend on, so that tables are shared."""
        starts = {
            name: bounds.start
            for name, bounds in self.shape_bounds.items()
            if getattr(self, name) is None
        }
        plain = replace(self, sill=None, range=None, axes=None, anisotropy=None, speed=None)
        return _with_shapes(plain, starts) if starts else plain


def _with_shapes(kernel: RadialKernel, shapes: dict[str, float]) -> RadialKernel:
    return replace(kernel, **shapes)  # type: ignore[arg-type]


def _label(kernel: RadialKernel) -> str:
    return f"The correlation of {kernel!r}"


@lru_cache(maxsize=16)
def _tabulation_of(kernel: RadialKernel) -> Tabulation:
    return tabulate(kernel.correlation, _label(kernel))


@lru_cache(maxsize=64)
def _is_valid(kernel: RadialKernel, dims: int) -> bool:
    table = _tabulation_of(kernel).table
    structure = Structure(Family.TABULATED, range(1), 1.0, table=table, table_unit=TABLE_UNIT)
    return is_positive_definite(structure, dims)
