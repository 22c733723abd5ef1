"""Kernels of the coordinates as they were given, which see their origin and unit."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, as_coordinates, require_finite
from ..covariance.description import Description, Domain, Structure, covariance_matrix
from ..covariance.features import Source
from ..covariance.traits import Family
from ..errors import KrigingError, positive_number
from .axes import OnAxes
from .checks import check_parameter
from .shapes import ShapeParameter


@dataclass(frozen=True, repr=False)
class Featured(OnAxes):
    """A kernel that reads rows of features, which the points carry after their positions."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_parameter(self, "sill", zero=True)

    @property
    @abstractmethod
    def family(self) -> int:
        """The member of the core's `Family` that turns two points' features into a covariance."""

    @property
    def source(self) -> Source:
        """The features that it reads, which are the coordinates on its axes."""
        return Source(self.axes)

    def level(self, domain: Domain) -> float:
        """The mean over the samples of the features' product with themselves."""
        if domain.features is None:
            raise KrigingError(
                f"{type(self).__name__} is no function of the lag: it has no variogram."
            )
        return domain.features.levels[self.source]

    def structures(self, domain: Domain) -> Description:
        """One structure, on the rows of its features."""
        level = self.level(domain)
        assert self.amplitude is not None
        assert domain.features is not None
        rows = domain.features.places[self.source]
        return (Structure(self.family, rows, self.amplitude, level=level),)


def _require_function(term: Featured, function: object) -> None:
    if not callable(function):
        raise KrigingError(f"{type(term).__name__} takes a function first, not {function!r}.")


@dataclass(frozen=True, repr=False)
class Linear(Featured):
    """A plane through the origin, with unknown slopes.

        sill · xᵀx′

    It sees the coordinates x as they were given, with their origin and unit. `fit` estimates the
    parameters that are left out.

    Parameters
    ----------
    sill : float, optional
        The variance of each slope.
    axes : tuple of int, optional
        The coordinates that it sees, counted from 0. By default it sees all of them.

    Examples
    --------
    >>> Linear(sill=2)([[1, 2]], [[3, 4]])
    array([[22.]])
    """

    sill: float | None = None
    family = Family.DOT


@dataclass(frozen=True, repr=False)
class MLP(Featured):
    """The limit of a wide neural network with one hidden layer of erf units.

        sill · arcsin((w xᵀx′ + b) / √((w xᵀx + b + 1)(w x′ᵀx′ + b + 1)))

    It sees the coordinates x as they were given, with their origin and unit. `fit` estimates the
    parameters that are left out.

    Parameters
    ----------
    sill : float, optional
        The factor on the arcsine.
    weight : float, optional
        w, the variance of the hidden units' weights. A larger one allows steeper steps.
    bias : float, optional
        b, the variance of their biases. A larger one allows steps farther from the origin.
    axes : tuple of int, optional
        The coordinates that it sees, counted from 0. By default it sees all of them.

    References
    ----------
    Williams, C. K. I. (1998). Computation with infinite neural networks. Neural Computation 10,
    1203-1216.

    Examples
    --------
    >>> MLP(sill=1, weight=1, bias=0)([1], [1, -1]).round(3)
    array([[ 0.524, -0.524]])
    """

    sill: float | None = None
    weight: float | None = None
    bias: float | None = None
    family = Family.ARCSINE
    shape_bounds: ClassVar[Mapping[str, ShapeParameter]] = {"bias": ShapeParameter(1e-6, 1e8)}

    def __post_init__(self) -> None:
        super().__post_init__()
        check_parameter(self, "weight")
        check_parameter(self, "bias", zero=True)

    def structures(self, domain: Domain) -> Description:
        """One structure, whose range is weight^−½ and whose shape is the bias."""
        assert self.weight is not None
        assert self.bias is not None
        (plain,) = super().structures(domain)
        square = self.weight * plain.level + self.bias
        level = square / (square + 1)
        return (replace(plain, range=self.weight**-0.5, shape=self.bias, level=level),)


@dataclass(frozen=True, repr=False)
class Basis(Featured):
    """Bayesian regression on functions of your own.

        sill · φ(x)ᵀφ(x′)

    The model's `weights` gives the posterior of the functions' weights. `fit` estimates the
    parameters that are left out.

    Parameters
    ----------
    function : callable
        φ, from an (n, d) array of points to the (n, k) values of k functions.
    sill : float, optional
        The variance of each function's weight.
    axes : tuple of int, optional
        The coordinates that it sees, counted from 0. By default it sees all of them.

    Examples
    --------
    >>> Basis(lambda X: X ** [0, 1, 2], sill=1)([2], [1, 3])
    array([[ 7., 43.]])
    """

    function: Callable[[Floats], ArrayLike]
    sill: float | None = None
    family = Family.DOT

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_function(self, self.function)

    @property
    def holds_code(self) -> bool:
        """True, as its text cannot rebuild its function."""
        return True

    @property
    def source(self) -> Source:
        """The features that it reads, which are its function's values."""
        return Source(self.axes, self.function)


@dataclass(frozen=True)
class _Bumps:
    centres: ArrayLike
    width: float

    def __call__(self, points: Floats) -> Floats:
        centres = np.transpose(self.centres)
        if len(centres) != points.shape[1]:
            raise KrigingError(
                f"RadialBasis's centres have {len(centres)} coordinates, and the points "
                f"{points.shape[1]}."
            )
        bump = Structure(Family.GAUSSIAN, range(len(centres)), 1.0, self.width)
        return covariance_matrix((bump,), points.T, centres)


@dataclass(frozen=True, repr=False)
class RadialBasis(Featured):
    """A `Basis` of Gaussian bumps at given centres.

        sill · Σ φ_c(x) φ_c(x′), with φ_c(x) = exp(−|x − c|² / width²)

    The sum is over the centres c. `fit` estimates the parameters that are left out.

    Parameters
    ----------
    centres : array_like of shape (k, d) or (k,)
        The bumps' centres.
    width : float
        The distance at which a bump has fallen to 1/e.
    sill : float, optional
        The variance of each function's weight.
    axes : tuple of int, optional
        The coordinates that it sees, counted from 0. By default it sees all of them.

    Examples
    --------
    >>> RadialBasis(centres=[0], width=1, sill=1)([0], [0, 1]).round(3)
    array([[1.   , 0.368]])
    """

    centres: ArrayLike
    width: float
    sill: float | None = None
    family = Family.DOT

    def __post_init__(self) -> None:
        super().__post_init__()
        centres = as_coordinates(self.centres, "centres")
        require_finite(centres, "The centres")
        object.__setattr__(self, "centres", tuple(map(tuple, centres.T.tolist())))
        object.__setattr__(self, "width", positive_number("RadialBasis's width", self.width))

    @property
    def source(self) -> Source:
        """The features that it reads, which are the bumps' values."""
        return Source(self.axes, _Bumps(self.centres, self.width))


@dataclass(frozen=True, repr=False)
class Custom(Featured):
    """Any covariance function of your own.

        sill · function(X, Y)

    It is slow: every point is paired with every sample, whatever the solver. For a function of
    distance, subclass `RadialKernel`, which is fast and can have parameters. `fit` estimates the
    parameters that are left out.

    Parameters
    ----------
    function : callable
        A positive definite function, from (n, d) and (m, d) arrays to the (n, m) covariances.
    sill : float, optional
        The factor on the function.
    axes : tuple of int, optional
        The coordinates that it sees, counted from 0. By default it sees all of them.

    Examples
    --------
    >>> brownian = Custom(lambda X, Y: np.minimum(X, Y.T), sill=2)
    >>> brownian([1, 3])
    array([[2., 2.],
           [2., 6.]])
    """

    function: Callable[[Floats, Floats], ArrayLike]
    sill: float | None = None
    family = Family.LISTED

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_function(self, self.function)

    @property
    def holds_code(self) -> bool:
        """True, as its text cannot rebuild its function."""
        return True

    @property
    def source(self) -> Source:
        """The features that it reads, which are a point's covariances with all the samples."""
        return Source(self.axes, self.function, pairwise=True)
