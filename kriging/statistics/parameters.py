"""The free parameters of a kernel as one vector, and the chain rule from it to the core.

Sills, ranges and shapes enter as logarithms, of ratios to the data's variance and extent, so
that the search is the same in any units. An anisotropy is a triangular map of determinant 1,
which, unlike an azimuth and a ratio, is smooth where it passes through isotropy.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import core
from ..arrays import Floats
from ..errors import KrigingError
from ..kernels import Kernel, Matern, Nugget, Power, Stable
from ..kernels.anisotropy import from_metric
from ..kernels.base import Term, sum_of
from ..kernels.description import Description, Direction, Domain, Family, with_power_constant
from ..kernels.matern import matern_table
from .likelihood import JITTER

Aspect = core.native.Aspect

SMALLEST_SILL = 1e-10  # of the largest
RANGES = 1e-6, 100.0  # of the extent
_AMPLITUDES = "sill", "slope"
_SHAPES: dict[type, tuple[float, float]] = {
    Matern: (0.1, 20),
    Stable: (0.1, 2),
    Power: (0.05, 1.98),
}


@dataclass(frozen=True)
class Slot:
    term: int
    name: str
    lower: float = -np.inf
    upper: float = np.inf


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


class Parameters:
    def __init__(self, kernel: Kernel, domain: Domain, variance: float) -> None:
        self.terms, self.domain, self.variance = kernel.terms, domain, variance
        self.slots = [
            slot
            for index, term in enumerate(self.terms)
            for name in term.free
            for slot in self._slots(index, term, name)
        ]
        self.amplitudes = np.array([slot.name in _AMPLITUDES for slot in self.slots])

    def _slots(self, index: int, term: Term, name: str) -> list[Slot]:
        if name in _AMPLITUDES:
            return [Slot(index, name)]
        if name != "anisotropy":
            limits = RANGES if name == "range" else _SHAPES[type(term)]
            return [Slot(index, name, *np.log(limits))]
        size = self.domain.spatial_dims
        if size not in (2, 3):
            raise KrigingError(f"anisotropy='fit' needs 2 or 3 coordinates, not {size}.")
        diagonal, shear = Slot(index, name, -5, 5), Slot(index, name, -30, 30)
        return [diagonal] * (size - 1) + [shear] * (size * (size - 1) // 2)

    @property
    def scalable(self) -> bool:
        """Whether the free sills can multiply the whole kernel by any number."""
        return all(term.amplitude in (None, 0) for term in self.terms)

    def bounds(self, theta: Floats) -> tuple[Floats, Floats]:
        lower, upper = np.array([(slot.lower, slot.upper) for slot in self.slots]).T
        lower[self.amplitudes] = np.log(SMALLEST_SILL) + theta[self.amplitudes].max(initial=0)
        return np.minimum(lower, theta), upper

    def start(self, reach: float, nugget: float, tilt: float) -> Floats:
        """A starting point whose longest range is `reach` extents."""
        ranges = [slot.term for slot in self.slots if slot.name == "range"]
        theta = []
        for slot in self.slots:
            if slot.name == "range":
                theta.append(np.log(reach / 4 ** (len(ranges) - 1 - ranges.index(slot.term))))
            elif isinstance(self.terms[slot.term], Nugget):
                theta.append(np.log(nugget))
            else:
                theta.append(tilt if slot.name == "anisotropy" else 0.0)
        return np.maximum(theta, [slot.lower for slot in self.slots])

    def own(self, index: int, name: str) -> list[int]:
        return [k for k, slot in enumerate(self.slots) if (slot.term, slot.name) == (index, name)]

    def terms_at(self, theta: Floats) -> list[Term]:
        terms = []
        for index, term in enumerate(self.terms):
            own = {name: theta[self.own(index, name)] for name in term.free}
            found: dict[str, Any] = {name: float(np.exp(value[0])) for name, value in own.items()}
            if "sill" in found:
                found["sill"] *= self.variance
            if "range" in found:
                found["range"] *= self.domain.extent
            if "slope" in found:
                exponent = (term.parameters | found)["exponent"]
                found["slope"] *= self.variance / self.domain.extent**exponent
            if "anisotropy" in found:
                matrix, _ = triangle(own["anisotropy"], self.domain.spatial_dims)
                found["anisotropy"] = from_metric(matrix)
                if "range" in found:  # the search holds the geometric mean of the axes' ranges
                    found["range"] /= float(np.linalg.norm(matrix, -2))
            terms.append(replace(term, **found))
        return terms

    def _chain(self, theta: Floats, index: int, shape: float) -> Iterator[tuple[int, Any, float]]:
        """(parameter, aspect or change of metric, weight), for one term."""
        term = self.terms[index]
        for name in term.free:
            own = self.own(index, name)
            if name in _AMPLITUDES:
                yield own[0], Aspect.LOG_SILL, 1.0
            elif name == "range":
                yield own[0], Aspect.LOG_RANGE, 1.0
            elif name != "anisotropy":
                yield own[0], Aspect.LOG_SHAPE, 1.0
                if isinstance(term, Power) and term.slope is not None:
                    yield own[0], Aspect.LOG_SILL, shape * np.log(self.domain.extent)
            else:
                size = self.domain.spatial_dims
                matrix, changes = triangle(theta[own], size)
                left, stretches, right = np.linalg.svd(matrix)
                for k, change in zip(own, changes, strict=True):
                    # The structure's metric is the matrix over its least stretch.
                    growth = left[:, -1] @ change @ right[-1] / stretches[-1]
                    half = matrix.T @ (change - growth * matrix) / stretches[-1] ** 2
                    yield k, np.pad(half + half.T, (0, self.domain.dims - size)), 1.0
                    if "range" in term.free:
                        yield k, Aspect.LOG_RANGE, -growth

    def setting(self, theta: Floats) -> Setting:
        structures = list(sum_of(self.terms_at(theta)).describe(self.domain))
        for index, term in enumerate(self.terms):
            if "nu" in term.free:
                nu = structures[index].shape
                structures[index] = replace(
                    structures[index],
                    family=Family.TABULATED,
                    table=matern_table(nu),
                    shape_table=matern_table(nu, True),
                )

        directions: list[Direction] = []
        entries = []
        for index, structure in enumerate(structures):
            columns: dict[int, int] = {}
            for parameter, aspect, weight in self._chain(theta, index, structure.shape):
                if isinstance(aspect, np.ndarray):
                    entries.append((parameter, len(directions), weight))
                    directions.append((index, Aspect.METRIC, aspect))
                    continue
                if aspect not in columns:
                    columns[aspect] = len(directions)
                    directions.append((index, aspect, None))
                entries.append((parameter, columns[aspect], weight))

        total = sum(structure.sill for structure in structures)
        jacobian = np.zeros((len(theta), len(directions) + 1))
        for parameter, column, weight in entries:
            jacobian[parameter, column] += weight
            index, aspect, _ = directions[column]
            if aspect == Aspect.LOG_SILL:
                jacobian[parameter, -1] += weight * structures[index].sill / total
        directions.append((len(structures), Aspect.LOG_SILL, None))
        structures.append(Nugget(JITTER * total).structure(self.domain))
        return Setting(with_power_constant(tuple(structures), self.domain), directions, jacobian)
