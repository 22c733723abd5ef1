"""The free parameters of a kernel as one vector θ, and the chain rule from it to the core.

Sills, ranges and shapes enter as logarithms, of ratios to the data's variance and extent, so
that the search is the same in any units. An anisotropy is a triangular map of determinant 1,
which, unlike an azimuth and a ratio, is smooth where it passes through isotropy.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..covariance.description import (
    Description,
    Direction,
    Domain,
    magnitude,
    products_of,
    with_power_constant,
)
from ..kernels import Coregion, Kernel, Nugget, Power
from ..kernels.anisotropy import from_metric
from ..kernels.axes import OnAxes
from ..kernels.base import Term
from .group_terms import GroupTerm
from .hyperparameters import DerivativeKind, hyperparameters_of, identifiable, scaling_terms
from .likelihood import jitter_of

SMALLEST_SILL = 1e-10  # of the largest; a judgement, as a structure that small changes nothing
_RANGE_RATIO = 4  # between the starting ranges of nested structures; a judgement
_COMPLEX_STEP = 1e-20  # so small that its square is lost beside 1, and the derivative is exact


class _Link(NamedTuple):
    """One entry of θ moves its term along one of the core's derivatives, at a rate."""

    position: int
    kind: int
    detail: Floats | int | None  # a change of metric, a table of derivatives, or an axis
    rate: float


@dataclass(frozen=True)
class Setting:
    """One point of the search, as the likelihood needs it."""

    description: Description
    directions: list[Direction]
    jacobian: Floats  # (parameters, directions)


def triangle(values: Floats, size: int) -> tuple[Floats, list[Floats]]:
    """The triangular map of determinant 1 that `values` spell, and its derivative by each."""
    matrix = np.diag(np.exp(np.r_[values[: size - 1], -values[: size - 1].sum()]))
    upper = np.triu_indices(size, 1)
    matrix[upper] = values[size - 1 :]
    changes = [np.zeros((size, size)) for _ in values]
    for axis in range(size - 1):
        changes[axis][axis, axis] = matrix[axis, axis]
        changes[axis][-1, -1] = -matrix[-1, -1]
    for change, i, j in zip(changes[size - 1 :], *upper, strict=True):
        change[i, j] = 1
    return matrix, changes


def coregion_sills(values: NDArray[Any], units: Floats) -> NDArray[Any]:
    """The matrix of sills that real or complex `values` spell, which is always positive definite.

    They are the logarithms of the variances over their `units`, and then the rows of a factor of
    the correlations.
    """
    count = len(units)
    factor = np.eye(count, dtype=values.dtype)
    factor[np.tril_indices(count, -1)] = np.sinh(values[count:])
    factor *= np.sqrt(np.exp(values[:count]) * units / np.sum(factor**2, axis=1))[:, None]
    return factor @ factor.T


class Parameters:
    """The map from a vector θ to a kernel with all its parameters.

    Parameters
    ----------
    kernel : Kernel
        The kernel whose free parameters θ stands for.
    domain : Domain
        That of the samples, which gives the ranges their unit.
    variance : float
        That of the values, which gives the sills their unit.

    Attributes
    ----------
    hyperparameters : list of Hyperparameter
        What each entry of θ is.
    scalable : bool
        Whether the free sills can multiply the whole kernel by any number.
    amplitudes : ndarray of bool
        The entries of θ that do so together or, if none can, all the sills.
    """

    def __init__(self, kernel: Kernel, domain: Domain, variance: float) -> None:
        self.kernel = identifiable(kernel)
        self.domain = domain
        self.terms = self.kernel.terms
        self.hyperparameters = hyperparameters_of(self.kernel, domain, variance)
        for term in self.terms:
            term.require_valid(domain)
        self._positions: dict[tuple[int, str], list[int]] = {}
        for position, hyperparameter in enumerate(self.hyperparameters):
            self._positions.setdefault((hyperparameter.term, hyperparameter.name), []).append(
                position
            )
        scaling = scaling_terms(self.kernel)
        self.scalable = bool(scaling)
        self._sills = np.array([hyperparameter.is_sill for hyperparameter in self.hyperparameters])
        self.amplitudes = self._sills & [
            not scaling or hyperparameter.term in scaling for hyperparameter in self.hyperparameters
        ]
        self._limits = np.array(
            [
                (hyperparameter.lower, hyperparameter.upper)
                for hyperparameter in self.hyperparameters
            ],
            float,
        ).T
        self._units = np.array([hyperparameter.unit for hyperparameter in self.hyperparameters])
        self._origins = np.array([hyperparameter.origin for hyperparameter in self.hyperparameters])

    def positions_of(self, index: int, name: str) -> list[int]:
        """The positions in θ that set the argument `name` of term `index`; none if it is given."""
        return self._positions.get((index, name), [])

    def bounds(self, theta: Floats) -> tuple[Floats, Floats]:
        """The lower and upper limits of a step from `theta`. A sill's follow the largest sill."""
        lower, upper = self._limits.copy()
        lower[self._sills] = np.log(SMALLEST_SILL)
        lower[self.amplitudes] += theta[self.amplitudes].max(initial=0)
        return np.minimum(lower, theta), upper

    def start(self, reach: float, nugget: float, tilt: float) -> Floats:
        """A starting point for the search.

        Its longest range is `reach` extents, its nuggets are the share `nugget` of the variance,
        and each entry of an anisotropy is `tilt`.
        """
        axes = {
            hyperparameter.term: self.terms[hyperparameter.term].parameters["axes"]
            for hyperparameter in self.hyperparameters
            if hyperparameter.is_length and not hyperparameter.is_period
        }
        nuggets = self._nugget_terms()
        theta = np.zeros(len(self.hyperparameters))
        for position, hyperparameter in enumerate(self.hyperparameters):
            if hyperparameter.is_length:
                # Among the structures that see the same axes, each is shorter than the next.
                later = sum(
                    k > hyperparameter.term and axes[k] == axes.get(hyperparameter.term)
                    for k in axes
                )
                theta[position] = np.log(reach / _RANGE_RATIO**later)
            elif hyperparameter.is_sill and hyperparameter.term in nuggets:
                theta[position] = np.log(nugget)
            elif hyperparameter.name == "anisotropy":
                theta[position] = tilt
        return np.maximum(theta, self._limits[0])

    def _nugget_terms(self) -> set[int]:
        """The nuggets, the groups' errors, and each `Coregion` that holds a nugget's sills."""
        indices = {k for k, term in enumerate(self.terms) if isinstance(term, Nugget | GroupTerm)}
        for factors in self.kernel.products():
            if isinstance(self.terms[factors[-1]], Nugget):
                indices.update(k for k in factors if isinstance(self.terms[k], Coregion))
        return indices

    def _seen(self, term: Term) -> Domain:
        return term.seen(self.domain) if isinstance(term, OnAxes) else self.domain

    def terms_at(self, theta: Floats) -> list[Term]:
        """The kernel's terms, with the values that `theta` stands for."""
        values = self._origins + np.exp(theta) * self._units
        return [self._term_at(index, theta, values) for index in range(len(self.terms))]

    def _term_at(self, index: int, theta: Floats, values: Floats) -> Term:
        term = self.terms[index]
        free = term.free
        if not free:
            return term
        if isinstance(term, Coregion):
            return Coregion(self._sills_of(index, theta[self.positions_of(index, "sill")]).tolist())
        arguments: dict[str, Any] = {}
        for name in free:
            numbers = values[self.positions_of(index, name)].tolist()
            if name in term.shape_bounds:  # round-off must not carry it past a bound
                arguments[name] = term.shape_bounds[name].clip(numbers[0])
            elif getattr(term, name) == "each":
                arguments[name] = tuple(numbers)
            else:
                arguments[name] = numbers[0]
        if isinstance(term, Power) and "slope" in free:  # θ holds the variogram at the extent
            exponent = (term.parameters | arguments)["exponent"]
            arguments["slope"] /= self._seen(term).extent ** exponent
        if "anisotropy" in free:
            entries = theta[self.positions_of(index, "anisotropy")]
            matrix, _ = triangle(entries, self._seen(term).ground_dims)
            arguments["anisotropy"] = from_metric(matrix)
            if "range" in free:  # θ holds the geometric mean of the axes' ranges
                arguments["range"] /= float(np.linalg.norm(matrix, -2))
        return replace(term, **arguments)

    def _sills_of(self, index: int, values: NDArray[Any]) -> NDArray[Any]:
        variances = self.positions_of(index, "sill")[: self.domain.variable_count]
        return coregion_sills(values, self._units[variances])

    def kernel_at(self, theta: Floats) -> Kernel:
        """The kernel, with the values that `theta` stands for."""
        return self.kernel.with_terms(iter(self.terms_at(theta)))

    def _anisotropy_links(self, theta: Floats, index: int, term: OnAxes) -> Iterator[_Link]:
        positions = self.positions_of(index, "anisotropy")
        seen = term.seen(self.domain)
        matrix, changes = triangle(theta[positions], seen.ground_dims)
        left, stretches, right = np.linalg.svd(matrix)
        for position, change in zip(positions, changes, strict=True):
            # The structure's metric is the matrix over its least stretch.
            growth = left[:, -1] @ change @ right[-1] / stretches[-1]
            half = np.zeros((seen.dims, seen.dims))
            half[: len(matrix), : len(matrix)] = matrix.T @ (change - growth * matrix)
            whole = term.embedded(half + half.T, self.domain) / stretches[-1] ** 2
            yield _Link(position, DerivativeKind.METRIC, whole, 1)
            if "range" in term.free:
                yield _Link(position, DerivativeKind.LOG_RANGE, None, -growth)

    def _coregion_links(self, theta: Floats, index: int) -> Iterator[_Link]:
        positions = self.positions_of(index, "sill")
        scales = np.outer(self.domain.scales, self.domain.scales)
        steps = 1j * _COMPLEX_STEP * np.eye(len(positions))
        for position, step in zip(positions, steps, strict=True):
            change = self._sills_of(index, theta[positions] + step).imag / _COMPLEX_STEP
            yield _Link(position, DerivativeKind.METRIC, change * scales, 1)

    def _links(self, theta: Floats, index: int, current: Term) -> Iterator[_Link]:
        """How θ moves term `index`, which at `theta` is `current`."""
        term = self.terms[index]
        for name in term.free:
            if isinstance(term, Coregion):
                yield from self._coregion_links(theta, index)
            elif isinstance(term, OnAxes) and name == "anisotropy":
                yield from self._anisotropy_links(theta, index, term)
            elif name in term.shape_bounds:
                (position,) = self.positions_of(index, name)
                yield _Link(position, DerivativeKind.LOG_SHAPE, current.shape_table(name), 1)
                if isinstance(term, Power) and term.slope is not None:
                    # The structure's sill is slope · extent^exponent.
                    rate = getattr(current, name) * np.log(self._seen(term).extent)
                    yield _Link(position, DerivativeKind.LOG_SILL, None, rate)
            else:
                for position in self.positions_of(index, name):
                    hyperparameter = self.hyperparameters[position]
                    yield _Link(
                        position, hyperparameter.kind, hyperparameter.axis, hyperparameter.rate
                    )

    def setting(self, theta: Floats) -> Setting:
        """The description at `theta`, the core's directions, and their Jacobian by θ."""
        structures = []
        links = []
        for index, term in enumerate(self.terms_at(theta)):
            structures.append(term.structures_for_search(self.domain, self.terms[index].free))
            links.append(list(self._links(theta, index, term)))
        flat = list(self.kernel.flattened(structures))
        description = tuple(part for _, _, part in flat)
        sizes = [magnitude(factors) for factors in products_of(description)]

        # The last direction is the jitter's, which grows with each sill.
        directions: list[Direction] = []
        entries = []
        product = -1
        for number, (index, place, part) in enumerate(flat):
            columns: dict[int, int] = {}
            if not part.multiplies:
                product += 1
            for position, kind, detail, rate in links[index]:
                if kind == DerivativeKind.LOG_SILL:
                    if place > 0:  # only a term's first factor carries its sill
                        continue
                    entries.append((position, -1, rate * sizes[product] / sum(sizes)))
                if detail is not None or kind not in columns:
                    columns[kind] = len(directions)
                    directions.append((number, kind, detail))
                entries.append((position, columns[kind], rate))
        directions.append((len(description), DerivativeKind.LOG_SILL, None))
        jacobian = np.zeros((len(theta), len(directions)))
        for position, column, rate in entries:
            jacobian[position, column] += rate
        description += jitter_of(sum(sizes), self.domain)
        return Setting(with_power_constant(description, self.domain), directions, jacobian)
