"""What each free parameter of a kernel is to the search: its unit, limits and derivative."""

from dataclasses import dataclass
from math import prod

import numpy as np

from .. import core
from ..covariance.description import Domain
from ..errors import KrigingError
from ..kernels import MLP, Coregion, Kernel, Periodic, Product
from ..kernels.axes import OnAxes
from ..kernels.base import Combination, Term
from ..kernels.directional import Directional, Stationary
from ..kernels.inner_products import Featured

DerivativeKind = core.native.DerivativeKind

# The limits of the search. Each is a judgement, meant to be wider than any value that data support.
SHORTEST_RANGE = 1e-6  # of the extent
LONGEST_RANGE = 100.0
_IDLE_AXIS_FACTOR = 100.0  # so much longer may one axis's length scale be, to switch that axis off
_MOST_LOG_SPEED = 12  # either way from the domain's pace
_MOST_LOG_STRETCH = 9  # on the diagonal of an anisotropy's map
_MOST_SHEAR = 30  # above that diagonal
_MOST_COUPLING = 5  # of two variables, whose correlation is its hyperbolic tangent
_LOG_WEIGHTS = -14, 18  # of an MLP, times the coordinates' mean square


@dataclass(frozen=True)
class Hyperparameter:
    """One entry θ of the search's vector.

    It stands for the value origin + unit · exp(θ) or, in an anisotropy or between two variables,
    for an entry of a matrix.

    Attributes
    ----------
    term : int
        The number of the kernel's term that it belongs to.
    name : str
        The argument of that term that it sets, alone or with others.
    kind : DerivativeKind
        The derivative that the core takes for it.
    lower, upper : float
        The limits of θ.
    unit, origin : float
        See above.
    rate : float
        The change in what the core differentiates by, for a change of 1 in θ.
    axis : int or None
        The axis, counted from the structure's first, or a `Coregion`'s variable.
    is_length : bool
        Whether it is a range, a length scale or a period.
    is_period : bool
        Whether it is the period of a `Periodic`.
    """

    term: int
    name: str
    kind: int
    lower: float = -np.inf
    upper: float = np.inf
    unit: float = 1.0
    rate: float = 1.0
    axis: int | None = None
    origin: float = 0.0
    is_length: bool = False
    is_period: bool = False

    @property
    def is_sill(self) -> bool:
        """Whether it is a sill, a slope, or one variable's sill in a `Coregion`."""
        return self.kind == DerivativeKind.LOG_SILL

    @property
    def changes_metric(self) -> bool:
        """Whether it stretches some directions against others, or couples two variables."""
        return self.kind in (DerivativeKind.METRIC, DerivativeKind.LOG_AXIS)


def scaling_terms(kernel: Kernel, first: int = 0) -> list[int] | None:
    """The terms whose free amplitudes scale the whole kernel together, or None if none can."""
    if not isinstance(kernel, Combination):
        amplitude = kernel.terms[0].amplitude
        if amplitude is None:
            return [first]
        return [] if amplitude == 0 else None
    scalable = []
    for part in kernel.parts:
        terms = scaling_terms(part, first)
        if terms is not None:
            scalable.append(terms)
        first += len(part.terms)
    if isinstance(kernel, Product):  # any one factor scales it
        return scalable[0] if scalable else None
    if len(scalable) < len(kernel.parts):  # a sum needs all its parts
        return None
    return [index for terms in scalable for index in terms]


def identifiable(kernel: Kernel) -> Kernel:
    """The kernel in which one factor of a product carries its scale, and later ones a sill of 1."""
    if not isinstance(kernel, Combination):
        return kernel
    parts = [identifiable(part) for part in kernel.parts]
    if not isinstance(kernel, Product):
        return type(kernel)(tuple(parts))
    is_carried = False
    for place, part in enumerate(parts):
        scaling = scaling_terms(part)
        if not scaling:
            continue
        if is_carried:
            terms = list(part.terms)
            terms[scaling[0]] = terms[scaling[0]].with_amplitude(1.0)
            parts[place] = part.with_terms(iter(terms))
        is_carried = True
    return Product(tuple(parts))


def _level(term: Term, domain: Domain) -> float:
    """A term's typical variance at an amplitude of 1."""
    return term.level(domain) if isinstance(term, Featured) and not isinstance(term, MLP) else 1.0


def _amplitude_unit(kernel: Kernel, index: int, domain: Domain, variance: float) -> float:
    """The amplitude with which a term gives its first product the values' variance."""
    terms = kernel.terms
    factors = next(factors for factors in kernel.products() if index in factors)
    if index != next(k for k in factors if terms[k].amplitude is None):
        return 1 / _level(terms[index], domain)
    given = []
    for k in factors:
        amplitude = terms[k].amplitude
        if amplitude:
            given.append(amplitude * _level(terms[k], domain))
    return variance / _level(terms[index], domain) / prod(given)


def _for_coregion(index: int, unit: float, domain: Domain) -> list[Hyperparameter]:
    """A sill for each variable, and then a coupling for each pair of them."""
    sills = [
        Hyperparameter(index, "sill", DerivativeKind.LOG_SILL, unit=unit / scale**2, axis=variable)
        for variable, scale in enumerate(domain.scales)
    ]
    coupling = Hyperparameter(
        index, "sill", DerivativeKind.LOG_SHAPE, -_MOST_COUPLING, _MOST_COUPLING
    )
    return sills + [coupling] * (len(sills) * (len(sills) - 1) // 2)


def _for_shape(term: Term, index: int, name: str) -> Hyperparameter:
    bounds = term.shape_bounds[name]
    unit = bounds.start - bounds.origin
    lower, upper = np.log((np.array([bounds.lower, bounds.upper]) - bounds.origin) / unit)
    kind = DerivativeKind.LOG_SHAPE
    return Hyperparameter(index, name, kind, lower, upper, unit, origin=bounds.origin)


def _for_speed(term: Directional, index: int, domain: Domain) -> Hyperparameter:
    rows = term.rows(domain)
    axis = rows[term.time_axis(term.seen(domain))] - min(rows)
    limits = -_MOST_LOG_SPEED, _MOST_LOG_SPEED
    kind = DerivativeKind.LOG_AXIS
    return Hyperparameter(index, "speed", kind, *limits, unit=domain.pace, rate=-1, axis=axis)


def _for_anisotropy(index: int, seen: Domain) -> list[Hyperparameter]:
    """The diagonal of a triangular map, but for its last entry, and then the entries above it."""
    size = seen.ground_dims
    if size not in (2, 3):
        raise KrigingError(f"anisotropy='fit' needs 2 or 3 coordinates, not {size}.")
    kind = DerivativeKind.METRIC
    stretch = Hyperparameter(index, "anisotropy", kind, -_MOST_LOG_STRETCH, _MOST_LOG_STRETCH)
    shear = Hyperparameter(index, "anisotropy", kind, -_MOST_SHEAR, _MOST_SHEAR)
    return [stretch] * (size - 1) + [shear] * (size * (size - 1) // 2)


def _for_length(term: OnAxes, index: int, name: str, seen: Domain) -> Hyperparameter:
    shortest = SHORTEST_RANGE
    if isinstance(term, Stationary):  # with a margin, as a table's reach varies with its shape
        shortest = max(shortest, 2 / term.most_ranges)
    return Hyperparameter(
        index,
        name,
        DerivativeKind.LOG_RANGE,
        np.log(shortest),
        np.log(LONGEST_RANGE),
        seen.extent,
        is_length=True,
        is_period=isinstance(term, Periodic),
    )


def _for_each_axis(term: OnAxes, index: int, name: str, domain: Domain) -> list[Hyperparameter]:
    seen = term.seen(domain)
    if seen.dims > seen.spatial_dims:
        raise KrigingError(
            "length_scale='each' needs planar coordinates. On longitude and latitude, use "
            "Gaussian(anisotropy='fit')."
        )
    limits = np.log(SHORTEST_RANGE), np.log(LONGEST_RANGE) + np.log(_IDLE_AXIS_FACTOR)
    kind = DerivativeKind.LOG_AXIS
    rows = term.rows(domain)
    scales = []
    for row, span in zip(rows, seen.spans, strict=True):
        side = span if span > domain.tolerance else seen.extent
        unit = side * seen.spatial_dims**0.5
        axis = row - min(rows)
        scales.append(Hyperparameter(index, name, kind, *limits, unit, axis=axis, is_length=True))
    return scales


def _for_argument(
    kernel: Kernel, index: int, name: str, domain: Domain, variance: float
) -> list[Hyperparameter]:
    term = kernel.terms[index]
    if name == term.amplitude_name:
        unit = _amplitude_unit(kernel, index, domain, variance)
        if isinstance(term, Coregion):
            return _for_coregion(index, unit, domain)
        return [Hyperparameter(index, name, DerivativeKind.LOG_SILL, unit=unit)]
    if name in term.shape_bounds:
        return [_for_shape(term, index, name)]
    if isinstance(term, MLP) and name == "weight":  # the core's range is weight^−½
        unit = 1 / term.level(domain)
        return [Hyperparameter(index, name, DerivativeKind.LOG_RANGE, *_LOG_WEIGHTS, unit, -0.5)]
    if isinstance(term, Directional) and name == "speed":
        return [_for_speed(term, index, domain)]
    if isinstance(term, Directional) and name == "anisotropy":
        return _for_anisotropy(index, term.seen(domain))
    if isinstance(term, OnAxes) and name in ("range", "length_scale", "period"):
        if term.parameters[name] == "each":
            return _for_each_axis(term, index, name, domain)
        return [_for_length(term, index, name, term.seen(domain))]
    raise NotImplementedError(f"{type(term).__name__} has no entry in shape_bounds for {name!r}.")


def hyperparameters_of(kernel: Kernel, domain: Domain, variance: float) -> list[Hyperparameter]:
    """The entries of the search's vector, term by term, for values with the given `variance`."""
    return [
        hyperparameter
        for index, term in enumerate(kernel.terms)
        for name in term.free
        for hyperparameter in _for_argument(kernel, index, name, domain, variance)
    ]
