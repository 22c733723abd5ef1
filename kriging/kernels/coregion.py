"""The linear model of coregionalisation: each structure has a matrix of sills."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add, mul

import numpy as np

from ..arrays import as_floats
from ..covariance.description import Description, Domain, Family, Structure
from ..errors import KrigingError
from .base import Kernel, Term
from .families import Power


@dataclass(frozen=True, repr=False)
class Coregion(Term):
    """`sill[i][j]` between the variables i and j of a cokriging, where the value is the first.

    It multiplies a structure, as in `Coregion([[0.6, 0.35], [0.35, 0.24]]) * Spherical(1, 900)`.
    For one variable, as in `kernel(X)`, it is its first entry.
    """

    sill: tuple[tuple[float, ...], ...] | None = None

    def __post_init__(self) -> None:
        if self.sill is None:
            return
        matrix = as_floats(self.sill, "Coregion's sill")
        square = matrix.ndim == 2 and 1 < len(matrix) == matrix.shape[1]
        if not (square and (abs(matrix) < 1e150).all() and np.allclose(matrix, matrix.T, 1e-9, 0)):
            raise KrigingError(
                "Coregion's sill must be a symmetric matrix, with a row for each variable, not "
                f"{self.sill!r}."
            )
        deviations = np.sqrt(np.maximum(np.abs(matrix.diagonal()), 1e-150))
        if np.linalg.eigvalsh(matrix / deviations / deviations[:, None])[0] < -1e-9:
            raise KrigingError(
                f"Coregion's sill, {matrix.tolist()}, is no covariance matrix: it has a negative "
                "eigenvalue. Make the cross-sills smaller, or leave it out to have it estimated."
            )
        object.__setattr__(self, "sill", tuple(map(tuple, ((matrix + matrix.T) / 2).tolist())))

    @property
    def amplitude(self) -> float | None:
        return None if self.sill is None else float(np.max(self.sill))

    def scaled(self, factor: float) -> Term:
        return self if self.sill is None else replace(self, sill=np.multiply(self.sill, factor))  # type: ignore[arg-type]

    def structures(self, domain: Domain) -> Description:
        assert self.sill is not None
        if not domain.scales:
            return (Structure(Family.CONSTANT, range(0), self.sill[0][0]),)
        table = np.outer(domain.scales, domain.scales) * self.sill
        row = range(domain.dims + 1, domain.dims + 2)
        return (Structure(Family.COREGION, row, 1.0, table=table, level=table[0, 0]),)


def components(kernel: Kernel) -> list[tuple[Coregion | None, Kernel]]:
    """Each product's `Coregion`, and the rest of it."""
    found = []
    for factors in kernel.products():
        terms = [kernel.terms[k] for k in factors]
        sills = [term for term in terms if isinstance(term, Coregion)]
        if len(sills) > 1 or len(sills) == len(terms):
            raise KrigingError(
                "Each Coregion needs a structure of its own, as in Coregion() * Spherical()."
            )
        rest: list[Kernel] = [term for term in terms if not isinstance(term, Coregion)]
        found.append((sills[0] if sills else None, reduce(mul, rest)))
    return found


def coregionalised(kernel: Kernel, variables: int) -> Kernel:
    """A sum of products that each start with a `Coregion`. Those that are added are estimated."""
    if variables == 1:
        if any(isinstance(term, Coregion) for term in kernel.terms):
            raise KrigingError("Coregion is for cokriging. Name the other variables as secondary.")
        return kernel
    parts = []
    for sills, rest in components(kernel):
        if any(term.source or isinstance(term, Power) for term in rest.terms):
            raise KrigingError(f"Cokriging needs functions of distance with a sill, not {rest!r}.")
        if sills is None and any(term.amplitude is not None for term in rest.terms):
            raise KrigingError(
                f"In cokriging, one sill cannot serve all the variables, as in {rest!r}. Leave it "
                "out to have them estimated, or write Coregion(matrix) * Spherical(1, range)."
            )
        if sills and sills.sill and len(sills.sill) != variables:
            raise KrigingError(f"{sills!r} needs a row for each of the {variables} variables.")
        units = (
            term.with_amplitude(1.0) if term.amplitude is None else term for term in rest.terms
        )
        parts.append((sills or Coregion()) * rest.with_terms(units))
    return reduce(add, parts)
