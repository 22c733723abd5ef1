"""The linear model of coregionalisation: each structure has a matrix of sills."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add, mul

import numpy as np

from ..arrays import as_floats
from ..covariance.description import Description, Domain, Structure
from ..covariance.traits import Family
from ..errors import KrigingError
from .base import Kernel, Term
from .checks import LARGEST_PARAMETER, SMALLEST_PARAMETER

_ROUND_OFF = 1e-9  # the asymmetry, or negative eigenvalue of the correlations, that is let pass


@dataclass(frozen=True, repr=False)
class Coregion(Term):
    """The sills of one structure for all the variables of a cokriging.

        sill[i][j] between the variables i and j

    It multiplies a structure, as in `Coregion([[0.6, 0.35], [0.35, 0.24]]) * Spherical(1, 900)`.
    A sum of such products is a linear model of coregionalisation. For one variable, as in
    `kernel(X)`, it is its first entry.

    Parameters
    ----------
    sill : array_like of shape (k, k), optional
        A covariance matrix, with a row for each variable: first the value, and then the secondary
        variables in their order. `fit` estimates it if it is left out.

    Examples
    --------
    >>> 2 * Coregion([[0.6, 0.35], [0.35, 0.24]])
    Coregion(sill=((1.2, 0.7), (0.7, 0.48)))
    """

    sill: Sequence[Sequence[float]] | None = None

    def __post_init__(self) -> None:
        if self.sill is None:
            return
        matrix = as_floats(self.sill, "Coregion's sill")
        square = matrix.ndim == 2 and 1 < len(matrix) == matrix.shape[1]
        finite = (abs(matrix) < LARGEST_PARAMETER).all()
        if not (square and finite and np.allclose(matrix, matrix.T, _ROUND_OFF, 0)):
            raise KrigingError(
                "Coregion's sill must be a symmetric matrix, with a row for each variable, not "
                f"{self.sill!r}."
            )
        deviations = np.sqrt(np.maximum(np.abs(matrix.diagonal()), SMALLEST_PARAMETER))
        if np.linalg.eigvalsh(matrix / deviations / deviations[:, None])[0] < -_ROUND_OFF:
            raise KrigingError(
                f"Coregion's sill, {matrix.tolist()}, is no covariance matrix: it has a negative "
                "eigenvalue. Make the cross-sills smaller, or leave it out to have it estimated."
            )
        object.__setattr__(self, "sill", tuple(map(tuple, ((matrix + matrix.T) / 2).tolist())))

    @property
    def amplitude(self) -> float | None:
        """The largest of the sills."""
        return None if self.sill is None else float(np.max(self.sill))

    def scaled(self, factor: float) -> Term:
        """The term with its sills, if they were given, multiplied by `factor`."""
        if self.sill is None:
            return self
        return replace(self, sill=np.multiply(self.sill, factor).tolist())

    def structures(self, domain: Domain) -> Description:
        """One structure, which looks up the sill by the row that numbers the variables."""
        assert self.sill is not None
        if not domain.is_cokriging:
            return (Structure(Family.CONSTANT, range(0), self.sill[0][0]),)
        table = np.outer(domain.scales, domain.scales) * self.sill
        row = range(domain.dims + 1, domain.dims + 2)
        return (Structure(Family.COREGION, row, 1.0, table=table, level=table[0, 0]),)


def components(kernel: Kernel) -> list[tuple[Coregion | None, Kernel]]:
    """For each product of the kernel, its `Coregion` if it has one, and its other factors."""
    pairs = []
    for factors in kernel.products():
        terms = [kernel.terms[k] for k in factors]
        sills = [term for term in terms if isinstance(term, Coregion)]
        if len(sills) > 1 or len(sills) == len(terms):
            raise KrigingError(
                "Each Coregion needs a structure of its own, as in Coregion() * Spherical()."
            )
        rest: list[Kernel] = [term for term in terms if not isinstance(term, Coregion)]
        pairs.append((sills[0] if sills else None, reduce(mul, rest)))
    return pairs


def coregionalised(kernel: Kernel, variables: int) -> Kernel:
    """The kernel as a sum of products that each start with a `Coregion`, if need be a free one."""
    if variables == 1:
        if any(isinstance(term, Coregion) for term in kernel.terms):
            raise KrigingError("Coregion is for cokriging. Name the other variables as secondary.")
        return kernel
    parts = []
    for sills, rest in components(kernel):
        if rest.is_intrinsic or any(term.source for term in rest.terms):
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
        if sills is None:
            sills = Coregion()
        parts.append(sills * rest.with_terms(units))
    return reduce(add, parts)
