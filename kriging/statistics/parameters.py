"""The free parameters of a kernel as one vector, and the chain rule from it to the core.

Sills, ranges and shapes enter as logarithms, of ratios to the data's variance and extent, so
that the search is the same in any units. An anisotropy is a triangular map of determinant 1,
which, unlike an azimuth and a ratio, is smooth where it passes through isotropy.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats
from ..covariance.description import (
    Description,
    Direction,
    Domain,
    Family,
    magnitude,
    products_of,
    with_power_constant,
)
from ..covariance.matern_table import matern_table
from ..kernels import Coregion, Kernel, Nugget, Power
from ..kernels.anisotropy import from_metric
from ..kernels.axes import OnAxes
from ..kernels.base import Term
from .hyperparameters import Aspect, identifiable, scaling_terms, slots_of
from .likelihood import jitter_of

SMALLEST_SILL = 1e-10  # of the largest

Link = tuple[int, int, Floats | int | None, float]  # a parameter, its direction, and their rate


@dataclass(frozen=True)
class Setting:
    """One point of the search, as the likelihood needs it."""

    description: Description
    directions: list[Direction]
    jacobian: Floats  # (parameters, directions)


def triangle(values: Floats, size: int) -> tuple[Floats, list[Floats]]:
    """The map of determinant 1 that `values` spell, and its derivatives."""
    matrix = np.diag(np.exp(np.r_[values[: size - 1], -values[: size - 1].sum()]))
    upper = np.triu_indices(size, 1)
    matrix[upper] = values[size - 1 :]
    changes = [np.zeros((size, size)) for _ in values]
    for axis in range(size - 1):
        changes[axis][axis, axis], changes[axis][-1, -1] = matrix[axis, axis], -matrix[-1, -1]
    for change, i, j in zip(changes[size - 1 :], *upper, strict=True):
        change[i, j] = 1
    return matrix, changes


def coregion_sills(values: Any, units: Floats) -> Any:
    """The matrix that `values` spell: the variances' logarithms, and then the rows of a factor of
    the correlations. Whatever they are, it is positive definite.
    """
    count = len(units)
    factor = np.eye(count, dtype=values.dtype)
    factor[np.tril_indices(count, -1)] = np.sinh(values[count:])
    factor *= np.sqrt(np.exp(values[:count]) * units / np.sum(factor**2, axis=1))[:, None]
    return factor @ factor.T


class Parameters:
    def __init__(self, kernel: Kernel, domain: Domain, variance: float) -> None:
        self.kernel, self.domain = identifiable(kernel), domain
        self.terms, self.slots = self.kernel.terms, slots_of(self.kernel, domain, variance)
        self._own: dict[tuple[int, str], list[int]] = {}
        for k, slot in enumerate(self.slots):
            self._own.setdefault((slot.term, slot.name), []).append(k)
        scaling = scaling_terms(self.kernel)
        self.scalable = bool(scaling)  # the free sills can multiply the whole by any number
        self._sills = np.array([slot.aspect == Aspect.LOG_SILL for slot in self.slots])
        self.amplitudes = self._sills & [not scaling or s.term in scaling for s in self.slots]
        self._limits = np.array([(slot.lower, slot.upper) for slot in self.slots], float).T
        self._units = np.array([slot.unit for slot in self.slots])

    def own(self, index: int, name: str) -> list[int]:
        return self._own.get((index, name), [])

    def bounds(self, theta: Floats) -> tuple[Floats, Floats]:
        lower, upper = self._limits.copy()
        lower[self._sills] = np.log(SMALLEST_SILL)
        lower[self.amplitudes] += theta[self.amplitudes].max(initial=0)
        return np.minimum(lower, theta), upper

    def start(self, reach: float, nugget: float, tilt: float) -> Floats:
        """A starting point whose longest range is `reach` extents."""
        lengths = [slot.term for slot in self.slots if slot.is_length and slot.name != "period"]
        # Among the structures that see the same axes, each has a quarter of the next one's range.
        axes = {index: self.terms[index].parameters["axes"] for index in lengths}
        theta, terms = [], self.terms
        nuggets = {
            index
            for factors in self.kernel.products()
            for index in factors
            if isinstance(terms[index], Nugget)
            or (isinstance(terms[index], Coregion) and isinstance(terms[factors[-1]], Nugget))
        }
        for slot in self.slots:
            if slot.is_length:
                later = sum(k > slot.term and axes[k] == axes.get(slot.term) for k in axes)
                theta.append(np.log(reach / 4**later))
            elif slot.term in nuggets and slot.aspect == Aspect.LOG_SILL:
                theta.append(np.log(nugget))
            else:
                theta.append(tilt if slot.name == "anisotropy" else 0.0)
        return np.maximum(theta, self._limits[0])

    def _seen(self, term: Term) -> Domain:
        return term.seen(self.domain) if isinstance(term, OnAxes) else self.domain

    def terms_at(self, theta: Floats) -> list[Term]:
        terms, values = list[Term](), np.exp(theta) * self._units
        for index, term in enumerate(self.terms):
            found: dict[str, Any] = {}
            if isinstance(term, Coregion) and term.free:
                terms.append(Coregion(self._sills_of(index, theta[self._own[index, "sill"]])))
                continue
            for name in term.free:
                own = values[self._own[index, name]].tolist()
                found[name] = tuple(own) if term.parameters[name] == "each" else own[0]
            if "slope" in found:
                found["slope"] /= self._seen(term).extent ** (term.parameters | found)["exponent"]
            if "anisotropy" in found:
                own = theta[self._own[index, "anisotropy"]]
                matrix, _ = triangle(own, self._seen(term).ground_dims)
                found["anisotropy"] = from_metric(matrix)
                if "range" in found:  # the search holds the geometric mean of the axes' ranges
                    found["range"] /= float(np.linalg.norm(matrix, -2))
            terms.append(replace(term, **found) if found else term)
        return terms

    def _sills_of(self, index: int, values: Any) -> Any:
        variances = self._own[index, "sill"][: len(self.domain.scales)]
        return coregion_sills(values, self._units[variances])

    def kernel_at(self, theta: Floats) -> Kernel:
        return self.kernel.with_terms(iter(self.terms_at(theta)))

    def _turns(self, theta: Floats, term: OnAxes, own: list[int]) -> Iterator[Link]:
        seen = term.seen(self.domain)
        matrix, changes = triangle(theta[own], seen.ground_dims)
        left, stretches, right = np.linalg.svd(matrix)
        for k, change in zip(own, changes, strict=True):
            # The structure's metric is the matrix over its least stretch.
            growth = left[:, -1] @ change @ right[-1] / stretches[-1]
            half = np.zeros((seen.dims, seen.dims))
            half[: len(matrix), : len(matrix)] = matrix.T @ (change - growth * matrix)
            yield (
                k,
                Aspect.METRIC,
                term.embedded(half + half.T, self.domain) / stretches[-1] ** 2,
                1,
            )
            if "range" in term.free:
                yield k, Aspect.LOG_RANGE, None, -growth

    def _chain(self, theta: Floats, index: int, shape: float) -> Iterator[Link]:
        term = self.terms[index]
        for name in term.free:
            if isinstance(term, Coregion):
                own, scales = self._own[index, name], self.domain.scales
                for k, step in zip(own, 1e-20j * np.eye(len(own)), strict=True):
                    change = self._sills_of(index, theta[own] + step).imag / 1e-20  # complex step
                    yield k, Aspect.METRIC, change * np.outer(scales, scales), 1
                continue
            if name == "anisotropy" and isinstance(term, OnAxes):
                yield from self._turns(theta, term, self._own[index, name])
                continue
            for k in self._own[index, name]:
                yield k, self.slots[k].aspect, self.slots[k].axis, self.slots[k].rate
            if name == "exponent" and isinstance(term, Power) and term.slope is not None:
                yield k, Aspect.LOG_SILL, None, shape * np.log(self._seen(term).extent)

    def _structures(self, term: Term, free: list[str]) -> Description:
        structures = term.structures(self.domain)
        if "nu" not in free:
            return structures
        tables = matern_table(structures[0].shape), matern_table(structures[0].shape, True)
        changes = {"family": Family.TABULATED, "table": tables[0], "shape_table": tables[1]}
        return (replace(structures[0], **changes),)  # type: ignore[arg-type]

    def setting(self, theta: Floats) -> Setting:
        pairs = zip(self.terms_at(theta), self.terms, strict=True)
        structures = [self._structures(term, template.free) for term, template in pairs]
        chains = [list(self._chain(theta, k, own[0].shape)) for k, own in enumerate(structures)]
        flat = list(self.kernel.flattened(structures))
        description = tuple(part for _, _, part in flat)
        sizes = [magnitude(factors) for factors in products_of(description)]

        # The last direction is the jitter's, which grows with each sill.
        directions: list[Direction] = []
        entries, product = [], -1
        for number, (index, place, part) in enumerate(flat):
            columns: dict[int, int] = {}
            product += not part.multiplies
            for parameter, aspect, detail, rate in chains[index]:
                if aspect == Aspect.LOG_SILL:
                    if place:
                        continue
                    entries.append((parameter, -1, rate * sizes[product] / sum(sizes)))
                if detail is not None or aspect not in columns:
                    columns[aspect] = len(directions)
                    directions.append((number, aspect, detail))
                entries.append((parameter, columns[aspect], rate))
        directions.append((len(description), Aspect.LOG_SILL, None))
        jacobian = np.zeros((len(theta), len(directions)))
        for parameter, column, rate in entries:
            jacobian[parameter, column] += rate
        description += jitter_of(sum(sizes), self.domain)
        return Setting(with_power_constant(description, self.domain), directions, jacobian)
