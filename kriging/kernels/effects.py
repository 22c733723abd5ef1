"""Kernels that are either their sill or zero: random effects of a sample, a group or the whole."""

from dataclasses import dataclass

from ..covariance.description import Description, Domain, Structure
from ..covariance.traits import Family
from .axes import OnAxes
from .base import Term
from .checks import check_parameter


@dataclass(frozen=True, repr=False)
class Nugget(Term):
    """Variation on a scale below the samples' spacing.

        sill between a sample and itself, and 0 otherwise

    A nugget is signal: it counts in the variance, and the prediction on a lone sample is that
    sample. For errors that are to be filtered out, use `fit`'s `noise`. `fit` estimates the
    parameters that are left out.

    Parameters
    ----------
    sill : float, optional
        The variance of that variation.

    Examples
    --------
    >>> Nugget(0.5)([0, 1])
    array([[0.5, 0. ],
           [0. , 0.5]])
    """

    sill: float | None = None

    def __post_init__(self) -> None:
        check_parameter(self, "sill", zero=True)

    def structures(self, domain: Domain) -> Description:
        """One structure, on the position and the tag that keeps repeated samples apart."""
        assert self.sill is not None
        family = Family.SHARED if domain.is_cokriging else Family.NUGGET  # by a site's variables
        return (Structure(family, range(domain.dims + 1), self.sill, domain.tolerance),)

    def placed_on(self, axes: tuple[int, ...]) -> Term:
        """The `Shared` effect of points that agree on `axes`."""
        return Shared(self.sill, axes=axes)


@dataclass(frozen=True, repr=False)
class Shared(OnAxes):
    """An effect that points share if they agree on some axes, as of a station or of a day.

        sill between points that agree on `axes`, and 0 otherwise

    The effects of different stations, or days, are independent. `fit` estimates the parameters that
    are left out.

    Parameters
    ----------
    sill : float, optional
        The variance of the effect.
    axes : tuple of int, optional
        The coordinates that must agree, counted from 0. By default all of them must.

    Examples
    --------
    >>> Shared(0.5, axes=(0,))([[1, 7]], [[1, 9], [2, 7]])
    array([[0.5, 0. ]])
    """

    sill: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_parameter(self, "sill", zero=True)

    def structures(self, domain: Domain) -> Description:
        """One structure, on the chosen axes."""
        assert self.sill is not None
        rows = range(self.seen(domain).dims)
        return (self.placed(Structure(Family.SHARED, rows, self.sill, domain.tolerance), domain),)


@dataclass(frozen=True, repr=False)
class Constant(Term):
    """An unknown level, which is the same everywhere.

        sill between any two points

    It matters only beside a known mean, or in a product. `fit` estimates the parameters that are
    left out.

    Parameters
    ----------
    sill : float, optional
        The variance of the level.

    Examples
    --------
    >>> Constant(3)([0], [0, 100])
    array([[3., 3.]])
    """

    sill: float | None = None

    def __post_init__(self) -> None:
        check_parameter(self, "sill", zero=True)

    def structures(self, domain: Domain) -> Description:
        """One structure, which reads no coordinate."""
        assert self.sill is not None
        return (Structure(Family.CONSTANT, range(0), self.sill),)
