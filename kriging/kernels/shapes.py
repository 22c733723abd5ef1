"""The declaration of a parameter that sets a correlation function's shape."""

from dataclasses import dataclass
from math import sqrt
from typing import TYPE_CHECKING

from ..errors import KrigingError, finite_number


@dataclass(frozen=True)
class ShapeParameter:
    """Declares a parameter of a `RadialKernel`, which `fit` estimates if it is left out.

    Parameters
    ----------
    lower, upper : float
        The least and the greatest value that it may take. Choose them so that the correlation
        function is valid for every value between them, and at both.

    Examples
    --------
    >>> import kriging as kg
    >>> class Cauchy(kg.RadialKernel):
    ...     alpha = kg.ShapeParameter(0.1, 10)
    ...
    ...     def correlation(self, u):
    ...         return (1 + u**2) ** -self.alpha
    >>> Cauchy(sill=1, range=100).free_parameters
    ['Cauchy.alpha']
    """

    lower: float
    upper: float

    def __post_init__(self) -> None:
        lower = finite_number("ShapeParameter's lower bound", self.lower)
        upper = finite_number("ShapeParameter's upper bound", self.upper)
        if lower >= upper:
            raise KrigingError(
                f"ShapeParameter needs lower < upper, not lower={self.lower!r} and "
                f"upper={self.upper!r}. For a fixed value, use a plain class attribute."
            )

    @property
    def origin(self) -> float:
        """A number below `lower`, such that the search can vary log(value − origin)."""
        if self.lower > 0:
            return 0.0
        return self.lower - (self.upper - self.lower)

    @property
    def start(self) -> float:
        """The value from which the search starts: 1 if that is inside the bounds, or the middle."""
        if self.lower < 1 < self.upper:
            return 1.0
        return self.origin + sqrt((self.lower - self.origin) * (self.upper - self.origin))

    def clip(self, value: float) -> float:
        """The nearest number to `value` that is within the bounds."""
        return float(min(max(value, self.lower), self.upper))

    if TYPE_CHECKING:  # on a kernel, the declaration is replaced by the parameter's value

        def __get__(self, instance: object, owner: type) -> float: ...
