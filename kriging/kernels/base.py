"""What all kernels share: their algebra, evaluation and text."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from itertools import product
from math import prod
from numbers import Real
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from ..arrays import Floats, as_coordinates
from ..covariance.description import Description, Domain, Structure
from ..covariance.features import Features, Source
from ..errors import KrigingError, positive_integer, positive_number
from .evaluation import evaluate
from .shapes import ShapeParameter

MOST_STRUCTURES = 500  # once products of sums are multiplied out; a judgement, against runaway text
_OPTIONAL = "anisotropy", "axes", "speed"  # for these, None does not ask for an estimate


class Kernel(ABC):
    """A covariance function.

    Kernels add and multiply, and a positive number scales them. A kernel never changes. `fit`
    estimates the parameters that were left out, and the model holds a kernel with all of them.

    Examples
    --------
    >>> import kriging as kg
    >>> kernel = 2 * kg.Spherical(sill=0.3, range=900) + kg.Nugget()
    >>> kernel
    Spherical(sill=0.6, range=900.0) + Nugget()
    >>> kernel.free_parameters
    ['Nugget.sill']
    """

    __array_ufunc__ = None  # so that a NumPy number scales it too

    @property
    @abstractmethod
    def terms(self) -> tuple["Term", ...]:
        """The simple kernels that it is built from, in the order in which they are written."""

    @abstractmethod
    def products(self, first: int = 0) -> list[tuple[int, ...]]:
        """The kernel multiplied out: for each product, its terms' numbers, counted from `first`."""

    @abstractmethod
    def with_terms(self, terms: Iterator["Term"]) -> "Kernel":
        """The same expression, with each of its terms replaced by the next one of `terms`."""

    @abstractmethod
    def scaled(self, factor: float) -> "Kernel":
        """The kernel times a positive `factor`. A sill that was left out stays left out."""

    @property
    def free_parameters(self) -> list[str]:
        """The names of the parameters that were left out, and that `fit` will estimate."""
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
        return self if other == 0 else NotImplemented  # `sum` starts from 0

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
        """Restrict the kernel to some of the coordinates.

        Parameters
        ----------
        *axes : int
            The coordinates that it is to see, counted from 0.

        Returns
        -------
        Kernel
            The restricted kernel, in which a `Nugget` has become `Shared`.

        Examples
        --------
        >>> import kriging as kg
        >>> kg.Matern().on(0, 1) * kg.Exponential().on(2)
        Matern(axes=(0, 1)) * Exponential(axes=(2,))
        """
        return self.with_terms(term.placed_on(axes) for term in self.terms)

    def scaled_by(self, function: Callable[[Floats], ArrayLike]) -> "Kernel":
        """Let the standard deviation vary with a known function of the coordinates.

        Parameters
        ----------
        function : callable
            The function g, from an (n, d) array of points to n numbers.

        Returns
        -------
        Kernel
            The kernel g(x) · k(x, x′) · g(x′).
        """
        basis: Callable[..., Kernel] = built_in_kernels()["Basis"]  # a subclass of this class
        return self * basis(function, 1.0)

    def __call__(
        self, X: ArrayLike, Y: ArrayLike | None = None, *, threads: int | None = None
    ) -> Floats:
        """Evaluate the covariance between two sets of points.

        A nugget appears on the diagonal of `kernel(X)`, and in `kernel(X, Y)` where a point of
        X meets one of Y and neither is repeated. `Power` contributes minus its variogram.

        Parameters
        ----------
        X : array_like of shape (n, d) or (n,)
            The first set of points.
        Y : array_like of shape (m, d) or (m,), optional
            The second set of points. By default it is X.
        threads : int, optional
            The number of threads. By default every core is used.

        Returns
        -------
        ndarray of shape (n, m)
            The covariance of each row of X with each row of Y.
        """
        others = None if Y is None else as_coordinates(Y, "Y")
        return evaluate(self, as_coordinates(X, "X"), others, threads)

    def sample(
        self, X: ArrayLike, n: int = 1, seed: int | None = None, *, threads: int | None = None
    ) -> Floats:
        """Draw from the prior, which is the Gaussian process with this covariance and mean 0.

        Parameters
        ----------
        X : array_like of shape (m, d) or (m,)
            The points at which to draw.
        n : int, default 1
            The number of draws.
        seed : int, optional
            The same seed gives the same draws.
        threads : int, optional
            The number of threads. By default every core is used.

        Returns
        -------
        ndarray of shape (n, m)
            One draw in each row.
        """
        from ..solvers.prior_draws import sample_prior  # only draws need to load the solvers

        return sample_prior(self, as_coordinates(X, "X"), n, seed, threads)

    def flattened(self, structures: Sequence[Description]) -> Iterator[tuple[int, int, Structure]]:
        """Multiply out the terms' `structures`, and yield (term, place in the term, structure)."""
        for factors in self.products():
            for count, index in enumerate(factors):
                for place, part in enumerate(structures[index]):
                    yield index, place, replace(part, multiplies=True) if count or place else part

    def describe(self, domain: Domain) -> Description:
        """The flat form that the solvers evaluate, for points in `domain`."""
        if self.free_parameters:
            raise KrigingError(
                f"{self!r} has no value for {', '.join(self.free_parameters)}. "
                "Give one, or use the kernel of a fitted model."
            )
        structures = [term.structures(domain) for term in self.terms]
        for term in self.terms:
            term.require_valid(domain)
        return tuple(part for _, _, part in self.flattened(structures))

    def featured(self, domain: Domain, coordinates: Floats) -> tuple[Domain, Floats | None]:
        """The domain with the features that the terms read, and their rows at `coordinates`."""
        if domain.is_cokriging:
            return domain, domain.features_at(coordinates)
        sources = [term.source for term in self.terms if term.source]
        if not sources:
            return replace(domain, features=None), None
        features, rows = Features.over(sources, coordinates, domain.dims + 1)
        return replace(domain, features=features), rows


@cache
def _parameter_names(kind: type) -> list[str]:
    return [field.name for field in sorted(fields(kind), key=lambda field: field.kw_only is True)]


@dataclass(frozen=True, repr=False)
class Term(Kernel):
    """A simple kernel. A parameter that is None, or "fit" or "each", is to be estimated."""

    amplitude_name: ClassVar[str] = "sill"
    shape_bounds: ClassVar[Mapping[str, ShapeParameter]] = {}  # for the search, by parameter

    @property
    def terms(self) -> tuple["Term", ...]:
        """The term itself, alone."""
        return (self,)

    @property
    def is_intrinsic(self) -> bool:
        """Whether it has a variogram but no covariance of its own."""
        return False

    @property
    def holds_code(self) -> bool:
        """Whether it holds Python code of the user's, so that its text cannot rebuild it."""
        return not _is_built_in(type(self))

    @property
    def has_many_maxima(self) -> bool:
        """Whether its likelihood tends to have several maxima."""
        return False

    def products(self, first: int = 0) -> list[tuple[int, ...]]:
        """One product of one factor, whose number is `first`."""
        return [(first,)]

    def with_terms(self, terms: Iterator["Term"]) -> Kernel:
        """The next one of `terms`."""
        return next(terms)

    def scaled(self, factor: float) -> "Term":
        """The term with its amplitude, if that was given, multiplied by `factor`."""
        return self if self.amplitude is None else self.with_amplitude(factor * self.amplitude)

    def with_amplitude(self, amplitude: float) -> "Term":
        """The term with another sill, or slope."""
        return replace(self, **{self.amplitude_name: amplitude})

    def placed_on(self, axes: tuple[int, ...]) -> "Term":
        """The term as it is when it sees only the coordinates `axes`."""
        return self

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that would make the term again, by name."""
        return {name: getattr(self, name) for name in _parameter_names(type(self))}

    @property
    def amplitude(self) -> float | None:
        """The parameter that scales the term: its sill, or its slope."""
        return getattr(self, self.amplitude_name)

    @property
    def free(self) -> list[str]:
        """The names of the parameters that are to be estimated."""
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

    def structures_for_search(self, domain: Domain, free: Sequence[str]) -> Description:
        """The same factors, in a form that the core can differentiate by the `free` parameters."""
        return self.structures(domain)

    def shape_table(self, name: str) -> Floats | None:
        """If the term is tabulated, the table of its derivative by the logarithm of a shape."""
        return None

    def require_valid(self, domain: Domain) -> None:
        """Raise `KrigingError` if the term is no covariance for points in `domain`."""

    def __repr__(self) -> str:
        arguments = (
            f"{name}={getattr(value, '__name__', repr(value))}"
            for name, value in self.parameters.items()
            if value is not None
        )
        return f"{type(self).__name__}({', '.join(arguments)})"


def _is_built_in(kind: type) -> bool:
    return kind.__module__.startswith(f"{__package__}.")


@cache
def built_in_kernels() -> Mapping[str, type[Term]]:
    """The classes of all the package's simple kernels, by name, in alphabetical order."""
    classes = [Term]
    for kind in classes:  # the list grows as it is read
        classes += filter(_is_built_in, kind.__subclasses__())
    classes.sort(key=lambda kind: kind.__name__.lower())
    return {kind.__name__: kind for kind in classes if not inspect.isabstract(kind)}


@dataclass(frozen=True, repr=False)
class Combination(Kernel):
    """Kernels that one operator joins."""

    parts: tuple[Kernel, ...]

    @classmethod
    def parts_of(cls, kernel: Kernel) -> tuple[Kernel, ...]:
        """The parts of `kernel` if this operator made it, and otherwise the kernel alone."""
        return kernel.parts if isinstance(kernel, cls) else (kernel,)

    @property
    def terms(self) -> tuple[Term, ...]:
        """The terms of all the parts, in order."""
        return tuple(term for part in self.parts for term in part.terms)

    def with_terms(self, terms: Iterator[Term]) -> Kernel:
        """The same expression, with each of its terms replaced by the next one of `terms`."""
        return type(self)(tuple(part.with_terms(terms) for part in self.parts))

    def _expanded(self, first: int) -> Iterator[list[tuple[int, ...]]]:
        for part in self.parts:
            yield part.products(first)
            first += len(part.terms)


class Sum(Combination):
    """What `+` makes of kernels."""

    def products(self, first: int = 0) -> list[tuple[int, ...]]:
        """The products of each part in turn."""
        return [factors for part in self._expanded(first) for factors in part]

    def scaled(self, factor: float) -> Kernel:
        """The sum with every part multiplied by `factor`."""
        return Sum(tuple(part.scaled(factor) for part in self.parts))

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts))


@dataclass(frozen=True, repr=False)
class Product(Combination):
    """What `*` makes of kernels."""

    def __post_init__(self) -> None:
        if self.is_intrinsic:
            raise KrigingError("Power has no sill, so it cannot be in a product. Use Stable.")
        if prod(map(len, self._expanded(0))) * len(self.parts) > MOST_STRUCTURES:
            raise KrigingError(
                f"Multiplied out, this kernel has more than {MOST_STRUCTURES} factors. Simplify it."
            )

    def products(self, first: int = 0) -> list[tuple[int, ...]]:
        """A product for each way to choose one from every part."""
        return [sum(choice, ()) for choice in product(*self._expanded(first))]

    def scaled(self, factor: float) -> Kernel:
        """The product with its first part multiplied by `factor`."""
        return Product((self.parts[0].scaled(factor), *self.parts[1:]))

    def __repr__(self) -> str:
        texts = (f"({part!r})" if isinstance(part, Sum) else repr(part) for part in self.parts)
        return " * ".join(texts)
