"""What all kernels share: their algebra, evaluation and text."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from itertools import product
from math import prod
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, as_coordinates, require_finite
from ..core.memory import require_memory
from ..covariance.description import Description, Domain, Family, Structure, covariance_matrix
from ..covariance.features import Features, Source
from ..duplicates import identity_tags, label_places, tolerance_of
from ..errors import KrigingError, finite_number, positive_integer, positive_number

MOST_STRUCTURES = 500  # once products of sums are multiplied out
_OPTIONAL = "anisotropy", "axes", "speed"


class Kernel(ABC):
    """A covariance function. Kernels add and multiply, and a positive number scales them."""

    __array_ufunc__ = None  # so that a NumPy number scales it too

    @property
    @abstractmethod
    def terms(self) -> tuple["Term", ...]:
        """The simple kernels that it is built from, as they are written."""

    @abstractmethod
    def products(self, first: int = 0) -> list[tuple[int, ...]]:
        """The kernel multiplied out: a sum of products of `terms`, numbered from `first`."""

    @abstractmethod
    def with_terms(self, terms: Iterator["Term"]) -> "Kernel":
        """The same expression of other terms."""

    @abstractmethod
    def scaled(self, factor: float) -> "Kernel": ...

    @property
    def free_parameters(self) -> list[str]:
        """The parameters that were left out, and that `fit` will estimate."""
        return [f"{type(term).__name__}.{name}" for term in self.terms for name in term.free]

    @property
    def is_intrinsic(self) -> bool:
        """Whether it holds a `Power`, and so has a variogram but no covariance of its own."""
        return any(term.is_intrinsic for term in self.terms)

    @property
    def holds_code(self) -> bool:
        """Whether it holds Python code of the user's, so that its text cannot rebuild it."""
        return any(term.holds_code for term in self.terms)

    @property
    def has_many_maxima(self) -> bool:
        """Whether its likelihood tends to have several maxima, as with a kink or with waves."""
        return any(term.has_many_maxima for term in self.terms)

    def __add__(self, other: "Kernel") -> "Kernel":
        if not isinstance(other, Kernel):
            return NotImplemented
        return Sum(Sum.parts_of(self) + Sum.parts_of(other))

    def __radd__(self, other: int) -> "Kernel":
        """For the 0 that `sum` starts from."""
        return self if other == 0 else NotImplemented

    def __pow__(self, power: int) -> "Kernel":
        count = min(positive_integer("A kernel's power", power), MOST_STRUCTURES + 1)
        return self if count == 1 else Product(Product.parts_of(self) * count)

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        if isinstance(other, Real):
            return self.scaled(positive_number("A kernel's factor", other))
        if not isinstance(other, Kernel):
            return NotImplemented
        return Product(Product.parts_of(self) + Product.parts_of(other))

    def __rmul__(self, other: float) -> "Kernel":
        return self * other

    def on(self, *axes: int) -> "Kernel":
        """The kernel of these coordinates alone, counted from 0. A `Nugget` becomes `Shared`."""
        return self.with_terms(term.placed_on(axes) for term in self.terms)

    def scaled_by(self, function: Callable[[Floats], ArrayLike]) -> "Kernel":
        """g(x) · k(x, x′) · g(x′), for a known function g of an (n, d) array."""
        from .inner_products import Basis

        return self * Basis(function, 1.0)

    def flattened(self, structures: Sequence[Description]) -> Iterator[tuple[int, int, Structure]]:
        """Each term's structures, wherever it occurs, with its number and their place in it."""
        for factors in self.products():
            for count, index in enumerate(factors):
                for place, part in enumerate(structures[index]):
                    yield index, place, replace(part, multiplies=True) if count or place else part

    def describe(self, domain: Domain) -> Description:
        if self.free_parameters:
            raise KrigingError(
                f"{self!r} has no value for {', '.join(self.free_parameters)}. "
                "Give one, or use the kernel of a fitted model."
            )
        structures = [term.structures(domain) for term in self.terms]
        return tuple(part for _, _, part in self.flattened(structures))

    def featured(self, domain: Domain, coordinates: Floats) -> tuple[Domain, Floats | None]:
        """The domain, ready for terms that read the user's own coordinates; and what they read."""
        if domain.scales:
            return domain, domain.features_at(coordinates)
        if not (sources := [term.source for term in self.terms if term.source]):
            return replace(domain, features=None), None
        features, rows = Features.over(sources, coordinates, domain.dims + 1)
        return replace(domain, features=features), rows

    def __call__(
        self, X: ArrayLike, Y: ArrayLike | None = None, *, threads: int | None = None
    ) -> Floats:
        """The covariances between the rows of X (n, d) and of Y (m, d), by default X.

        A nugget appears on the diagonal of `kernel(X)`, and in `kernel(X, Y)` where a point of
        X meets one of Y and neither is repeated. `Power` contributes minus its variogram.
        """
        sets = [as_coordinates(X, "X")] + ([] if Y is None else [as_coordinates(Y, "Y")])
        a, b = sets[0], sets[-1]
        if len(a) != len(b):
            raise KrigingError(f"X has {len(a)} coordinates and Y has {len(b)}; they must match.")
        n, m = a.shape[1], b.shape[1]
        require_memory(8 * n * m, f"A {n:,} × {m:,} covariance matrix", "Use fewer points.")
        for points in sets if n * m else ():
            require_finite(points, "The points")
        if n * m == 0:
            return np.empty((n, m))
        domain, rows = self.featured(Domain.around(a, len(a), tolerance_of(np.hstack(sets))), a)
        features = rows, rows if Y is None else domain.features_at(b)
        description = self.describe(domain)
        if not any(part.family == Family.NUGGET for part in description):
            return covariance_matrix(description, a, b, threads=threads, features=features)
        tags = [identity_tags(label_places(points, domain.tolerance)) for points in sets]
        other = tags[0] if Y is None else -tags[1]
        return covariance_matrix(description, a, b, (tags[0], other), threads, features)

    def sample(
        self, X: ArrayLike, n: int = 1, seed: int | None = None, *, threads: int | None = None
    ) -> Floats:
        """`n` draws from the prior with mean 0, at the m rows of X, of shape (n, m)."""
        from ..solvers.prior_draws import sample_prior

        return sample_prior(self, as_coordinates(X, "X"), n, seed, threads)


@cache
def _parameter_names(kind: type) -> list[str]:
    return [own.name for own in sorted(fields(kind), key=lambda own: own.kw_only is True)]


@dataclass(frozen=True, repr=False)
class Term(Kernel):
    """A simple kernel. A parameter that is None, or "fit" or "each", is to be estimated."""

    amplitude_name: ClassVar[str] = "sill"

    @property
    def terms(self) -> tuple["Term", ...]:
        return (self,)

    @property
    def is_intrinsic(self) -> bool:
        return False

    @property
    def holds_code(self) -> bool:
        return False

    @property
    def has_many_maxima(self) -> bool:
        return False

    def products(self, first: int = 0) -> list[tuple[int, ...]]:
        return [(first,)]

    def with_terms(self, terms: Iterator["Term"]) -> Kernel:
        return next(terms)

    def scaled(self, factor: float) -> "Term":
        return self if self.amplitude is None else self.with_amplitude(factor * self.amplitude)

    def with_amplitude(self, amplitude: float) -> "Term":
        return replace(self, **{self.amplitude_name: amplitude})

    def placed_on(self, axes: tuple[int, ...]) -> "Term":
        return self

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _parameter_names(type(self))}

    @property
    def amplitude(self) -> float | None:
        """The sill, or the slope: the parameter that scales it."""
        return getattr(self, self.amplitude_name)

    @property
    def free(self) -> list[str]:
        return [
            name
            for name, value in self.parameters.items()
            if isinstance(value, str) or (value is None and name not in _OPTIONAL)
        ]

    @property
    def source(self) -> Source | None:
        """The features that it reads, if it is no function of distance."""
        return None

    @abstractmethod
    def structures(self, domain: Domain) -> Description:
        """The factors whose product it is. The first carries the amplitude."""

    def _check(self, name: str, *, zero: bool = False, most: float = 1e150) -> None:
        """Stores a given parameter as a float, once it is known to be in range."""
        value = getattr(self, name)
        if value is not None:
            object.__setattr__(self, name, self._checked(name, value, zero, most))

    def _checked(self, name: str, value: object, zero: bool = False, most: float = 1e150) -> float:
        label = f"{type(self).__name__}'s {name}"
        number = finite_number(label, value)
        if not (1e-150 <= number <= most or (zero and number == 0)):
            rule = "zero or more" if zero else "greater than 0"
            raise KrigingError(
                f"{label} must be {rule} and at most {most:g}, not {value!r}. "
                "Leave it out to have it estimated."
            )
        return number

    def __repr__(self) -> str:
        given = (
            f"{key}={getattr(value, '__name__', None) or repr(value)}"
            for key, value in self.parameters.items()
            if value is not None
        )
        return f"{type(self).__name__}({', '.join(given)})"


@dataclass(frozen=True, repr=False)
class Combination(Kernel):
    parts: tuple[Kernel, ...]

    @classmethod
    def parts_of(cls, kernel: Kernel) -> tuple[Kernel, ...]:
        return kernel.parts if isinstance(kernel, cls) else (kernel,)

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(term for part in self.parts for term in part.terms)

    def with_terms(self, terms: Iterator[Term]) -> Kernel:
        return type(self)(tuple(part.with_terms(terms) for part in self.parts))

    def _expanded(self, first: int) -> Iterator[list[tuple[int, ...]]]:
        for part in self.parts:
            yield part.products(first)
            first += len(part.terms)


class Sum(Combination):
    """What `+` makes of kernels."""

    def products(self, first: int = 0) -> list[tuple[int, ...]]:
        return [factors for part in self._expanded(first) for factors in part]

    def scaled(self, factor: float) -> Kernel:
        return Sum(tuple(part.scaled(factor) for part in self.parts))

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts))


@dataclass(frozen=True, repr=False)
class Product(Combination):
    """What `*` makes of kernels."""

    def __post_init__(self) -> None:
        if any(term.amplitude_name != "sill" for term in self.terms):
            raise KrigingError("Power has no sill, so it cannot be in a product. Use Stable.")
        if prod(map(len, self._expanded(0))) * len(self.parts) > MOST_STRUCTURES:
            raise KrigingError(
                f"Multiplied out, this kernel has more than {MOST_STRUCTURES} factors. Simplify it."
            )

    def products(self, first: int = 0) -> list[tuple[int, ...]]:
        return [sum(choice, ()) for choice in product(*self._expanded(first))]

    def scaled(self, factor: float) -> Kernel:
        return Product((self.parts[0].scaled(factor), *self.parts[1:]))

    def __repr__(self) -> str:
        return " * ".join(f"({p!r})" if isinstance(p, Sum) else repr(p) for p in self.parts)
