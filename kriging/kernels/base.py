"""What all kernels share: sums, evaluation and text."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, as_coordinates, require_finite
from ..core.memory import require_memory
from ..errors import KrigingError
from ..places import identity_tags, label_places, tolerance_of
from .description import Description, Domain, Family, Structure, covariance_matrix


class Kernel(ABC):
    """A covariance function. Kernels add: `Spherical() + Nugget()`."""

    @property
    @abstractmethod
    def terms(self) -> tuple["Term", ...]:
        """The structures whose sum this is."""

    @property
    def free_parameters(self) -> list[str]:
        """The parameters that were left out, and that `fit` will estimate."""
        return [f"{type(term).__name__}.{name}" for term in self.terms for name in term.free]

    def __add__(self, other: "Kernel") -> "Kernel":
        if not isinstance(other, Kernel):
            return NotImplemented
        return Sum(self.terms + other.terms)

    def describe(self, domain: Domain) -> Description:
        """One structure for each term, in order."""
        if self.free_parameters:
            raise KrigingError(
                f"{self!r} has no value for {', '.join(self.free_parameters)}. "
                "Give one, or use the kernel of a fitted model."
            )
        return tuple(term.structure(domain) for term in self.terms)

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
        for points in sets:
            require_finite(points, "The points")
        n, m = a.shape[1], b.shape[1]
        require_memory(8 * n * m, f"A {n:,} × {m:,} covariance matrix", "Use fewer points.")
        domain = Domain.around(a, len(a), tolerance_of(np.hstack(sets)))
        description = self.describe(domain)
        if not any(part.family == Family.NUGGET for part in description):
            return covariance_matrix(description, a, b, threads=threads)
        tags = [identity_tags(label_places(points, domain.tolerance)) for points in sets]
        other = tags[0] if Y is None else -tags[1]
        return covariance_matrix(description, a, b, (tags[0], other), threads)


@dataclass(frozen=True, repr=False)
class Term(Kernel):
    """One structure. A parameter that is None, or "fit", is to be estimated."""

    @property
    def terms(self) -> tuple["Term", ...]:
        return (self,)

    @property
    def parameters(self) -> dict[str, Any]:
        ordered = sorted(fields(self), key=lambda field: field.kw_only is True)
        return {field.name: getattr(self, field.name) for field in ordered}

    @property
    def amplitude(self) -> float | None:
        """The sill, or the slope: the first parameter, which scales the structure."""
        return next(iter(self.parameters.values()))

    @property
    def free(self) -> list[str]:
        return [
            name
            for name, value in self.parameters.items()
            if value == ("fit" if name == "anisotropy" else None)
        ]

    @abstractmethod
    def structure(self, domain: Domain) -> Structure: ...

    def __repr__(self) -> str:
        given = (f"{key}={value!r}" for key, value in self.parameters.items() if value is not None)
        return f"{type(self).__name__}({', '.join(given)})"


@dataclass(frozen=True, repr=False)
class Sum(Kernel):
    """What `+` makes of kernels."""

    parts: tuple[Term, ...]

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.parts

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts))


def sum_of(terms: list[Term]) -> Kernel:
    return terms[0] if len(terms) == 1 else Sum(tuple(terms))
