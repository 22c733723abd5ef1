"""What each free parameter of a kernel is to the search: its unit, limits and derivative."""

from dataclasses import dataclass

import numpy as np

from .. import core
from ..covariance.description import Domain
from ..errors import KrigingError
from ..kernels import (
    MLP,
    Coregion,
    Kernel,
    Matern,
    Periodic,
    Power,
    Product,
    RationalQuadratic,
    Stable,
)
from ..kernels.axes import OnAxes
from ..kernels.base import Combination, Term
from ..kernels.families import Directional
from ..kernels.inner_products import Featured

Aspect = core.native.Aspect

RANGES = 1e-6, 100.0  # of the extent
_SHAPES: dict[tuple[type, str], tuple[float, float]] = {
    (Matern, "nu"): (0.1, 20),
    (Stable, "exponent"): (0.1, 2),
    (Power, "exponent"): (0.05, 1.98),
    (RationalQuadratic, "alpha"): (0.01, 1e4),
    (Periodic, "length_scale"): (0.05, 100),
    (MLP, "bias"): (1e-6, 1e8),
}


@dataclass(frozen=True)
class Hyperparameter:
    """The logarithm of a parameter over its unit or, for an anisotropy, an entry of its map."""

    term: int
    name: str
    aspect: int
    lower: float = -np.inf
    upper: float = np.inf
    unit: float = 1.0
    rate: float = 1.0  # of the aspect's change, with the slot's
    axis: int | None = None  # counted from the structure's first; or a Coregion's variable

    @property
    def is_length(self) -> bool:
        return self.aspect in (Aspect.LOG_RANGE, Aspect.LOG_AXIS) and self.name not in (
            "weight",
            "speed",
        )


def scaling_terms(kernel: Kernel, first: int = 0) -> list[int] | None:
    """The terms whose free amplitudes scale the whole kernel together; None if none can."""
    if not isinstance(kernel, Combination):
        return {None: [first], 0: []}.get(kernel.terms[0].amplitude)  # type: ignore[arg-type]
    found = []
    for part in kernel.parts:
        found.append(scaling_terms(part, first))
        first += len(part.terms)
    if isinstance(kernel, Product):
        return next((own for own in found if own is not None), None)
    return None if None in found else [index for own in found for index in own or ()]


def identifiable(kernel: Kernel) -> Kernel:
    """One factor of a product can carry its scale, so each later one has a sill set to 1."""
    if not isinstance(kernel, Combination):
        return kernel
    parts, carried = [identifiable(part) for part in kernel.parts], False
    for place, part in enumerate(parts if isinstance(kernel, Product) else ()):
        if own := scaling_terms(part):
            if carried:
                terms = list(part.terms)
                terms[own[0]] = terms[own[0]].with_amplitude(1.0)
                parts[place] = part.with_terms(iter(terms))
            carried = True
    return type(kernel)(tuple(parts))


def _level(term: Term, domain: Domain) -> float:
    return term.level(domain) if isinstance(term, Featured) and not isinstance(term, MLP) else 1.0


def _amplitude_unit(kernel: Kernel, index: int, domain: Domain, variance: float) -> float:
    """What gives the first product that it is in the values' variance."""
    terms = kernel.terms
    factors = next(factors for factors in kernel.products() if index in factors)
    if index != next(k for k in factors if terms[k].amplitude is None):
        return 1 / _level(terms[index], domain)
    given = [terms[k].amplitude * _level(terms[k], domain) for k in factors if terms[k].amplitude]  # type: ignore[operator]
    return variance / _level(terms[index], domain) / float(np.prod(given))


def _slots(
    kernel: Kernel, index: int, name: str, domain: Domain, variance: float
) -> list[Hyperparameter]:
    term = kernel.terms[index]
    if isinstance(term, Coregion):
        count, unit = len(domain.scales), _amplitude_unit(kernel, index, domain, variance)
        return [
            Hyperparameter(index, name, Aspect.LOG_SILL, unit=unit / scale**2, axis=variable)
            for variable, scale in enumerate(domain.scales)
        ] + [Hyperparameter(index, name, Aspect.LOG_SHAPE, -5, 5)] * (count * (count - 1) // 2)
    if name == term.amplitude_name:
        unit = _amplitude_unit(kernel, index, domain, variance)
        return [Hyperparameter(index, name, Aspect.LOG_SILL, unit=unit)]
    if limits := _SHAPES.get((type(term), name)):
        return [Hyperparameter(index, name, Aspect.LOG_SHAPE, *np.log(limits))]
    if isinstance(term, MLP):
        return [
            Hyperparameter(index, name, Aspect.LOG_RANGE, -14, 18, 1 / term.level(domain), -0.5)
        ]
    assert isinstance(term, OnAxes)
    seen, (lower, upper) = term.seen(domain), np.log(RANGES)
    size, rows = seen.spatial_dims, np.array(term.rows(domain))
    if name == "speed":
        assert isinstance(term, Directional)
        axis = int(rows[term.time_axis(seen)] - rows.min())
        return [Hyperparameter(index, name, Aspect.LOG_AXIS, -12, 12, domain.pace, -1, axis)]
    if name == "anisotropy":
        if (size := seen.ground_dims) not in (2, 3):
            raise KrigingError(f"anisotropy='fit' needs 2 or 3 coordinates, not {size}.")
        diagonal, shear = (
            Hyperparameter(index, name, Aspect.METRIC, -most, most) for most in (9, 30)
        )
        return [diagonal] * (size - 1) + [shear] * (size * (size - 1) // 2)
    if term.parameters[name] != "each":
        return [Hyperparameter(index, name, Aspect.LOG_RANGE, lower, upper, seen.extent)]
    if seen.dims > size:
        raise KrigingError(
            "length_scale='each' needs planar coordinates. On longitude and latitude, use "
            "Gaussian(anisotropy='fit')."
        )
    units = [(span if span > domain.tolerance else seen.extent) * size**0.5 for span in seen.spans]
    return [
        Hyperparameter(
            index, name, Aspect.LOG_AXIS, lower, upper + np.log(100), unit, axis=int(axis)
        )
        for unit, axis in zip(units, rows - rows.min(), strict=True)
    ]


def slots_of(kernel: Kernel, domain: Domain, variance: float) -> list[Hyperparameter]:
    return [
        slot
        for index, term in enumerate(kernel.terms)
        for name in term.free
        for slot in _slots(kernel, index, name, domain, variance)
    ]
