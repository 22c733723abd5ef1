"""Kernels of the user's own coordinates, which see their origin and unit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, as_coordinates, require_finite
from ..covariance.description import Description, Domain, Family, Structure, covariance_matrix
from ..covariance.features import Source
from ..errors import KrigingError, positive_number
from .axes import OnAxes


@dataclass(frozen=True, repr=False)
class Featured(OnAxes):
    family: ClassVar[int] = Family.DOT

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("sill", zero=True)
        if not callable(function := self.parameters.get("function", callable)):
            raise KrigingError(f"{type(self).__name__} takes a function first, not {function!r}.")

    @property
    def source(self) -> Source:
        return Source(self.axes)

    def level(self, domain: Domain) -> float:
        """The mean over the samples of the features' product with themselves."""
        if domain.features is None:
            raise KrigingError(
                f"{type(self).__name__} is no function of the lag: it has no variogram."
            )
        return domain.features.levels[self.source]

    def structures(self, domain: Domain) -> Description:
        level = self.level(domain)
        assert self.amplitude is not None
        assert domain.features is not None
        rows = domain.features.places[self.source]
        return (Structure(self.family, rows, self.amplitude, level=level),)


@dataclass(frozen=True, repr=False)
class Linear(Featured):
    """sill · xᵀx′: a plane through the origin, whose slopes have the variance `sill`."""

    sill: float | None = None


@dataclass(frozen=True, repr=False)
class MLP(Featured):
    """sill · arcsin((w xᵀx′ + b) / √((w xᵀx + b + 1)(w x′ᵀx′ + b + 1))).

    It is the limit of a wide network with one hidden layer of erf units.
    """

    sill: float | None = None
    weight: float | None = None
    bias: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("weight")
        self._check("bias", zero=True)

    def structures(self, domain: Domain) -> Description:
        assert self.weight is not None
        assert self.bias is not None
        (plain,) = super().structures(domain)
        square = self.weight * plain.level + self.bias
        reach, level = self.weight**-0.5, square / (square + 1)
        return (Structure(Family.ARCSINE, plain.axes, plain.sill, reach, self.bias, level=level),)


@dataclass(frozen=True, repr=False)
class Basis(Featured):
    """sill · φ(x)ᵀφ(x′). `function` takes an (n, d) array to the (n, k) values of k functions,
    whose weights have the variance `sill`.
    """

    function: Callable[[Floats], ArrayLike]
    sill: float | None = None

    @property
    def holds_code(self) -> bool:
        return True

    @property
    def source(self) -> Source:
        return Source(self.axes, self.function)


@dataclass(frozen=True)
class _Bumps:
    centres: tuple[tuple[float, ...], ...]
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
    """A `Basis` of exp(−|x − c|² / width²), for each of the (k, d) `centres` c."""

    centres: tuple[tuple[float, ...], ...]
    width: float
    sill: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        centres = as_coordinates(self.centres, "centres")
        require_finite(centres, "The centres")
        object.__setattr__(self, "centres", tuple(map(tuple, centres.T.tolist())))
        object.__setattr__(self, "width", positive_number("RadialBasis's width", self.width))

    @property
    def source(self) -> Source:
        return Source(self.axes, _Bumps(self.centres, self.width))


@dataclass(frozen=True, repr=False)
class Custom(Featured):
    """sill · function(X, Y), which takes (n, d) and (m, d) arrays to the (n, m) covariances.

    It is the slow way out: every point is paired with every sample, whatever the solver.
    """

    function: Callable[[Floats, Floats], ArrayLike]
    sill: float | None = None
    family = Family.LISTED

    @property
    def holds_code(self) -> bool:
        return True

    @property
    def source(self) -> Source:
        return Source(self.axes, self.function, pairwise=True)
