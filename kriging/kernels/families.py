"""The kernels that users build from. In the formulas, u is distance / range."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from ..errors import KrigingError, finite_number
from . import anisotropy as anisotropies
from .base import Term
from .description import Domain, Family, Structure
from .matern import LARGEST_NU, matern_table


def _check(term: Term, name: str, *, zero: bool = False, most: float = 1e150) -> None:
    """Stores a given parameter as a float, once it is known to be in range."""
    value = getattr(term, name)
    if value is None:
        return
    label = f"{type(term).__name__}'s {name}"
    number = finite_number(label, value)
    if not (1e-150 <= number <= most or (zero and number == 0)):
        rule = "zero or more" if zero else "greater than 0"
        raise KrigingError(
            f"{label} must be {rule} and at most {most:g}, not {value!r}. "
            "Leave it out to have it estimated."
        )
    object.__setattr__(term, name, number)


@dataclass(frozen=True, repr=False)
class Nugget(Term):
    """`sill` between a sample and itself: variation on a scale below the samples' spacing."""

    sill: float | None = None

    def __post_init__(self) -> None:
        _check(self, "sill", zero=True)

    def structure(self, domain: Domain) -> Structure:
        assert self.sill is not None
        return Structure(Family.NUGGET, range(domain.dims + 1), self.sill, domain.tolerance)


@dataclass(frozen=True, repr=False)
class Directional(Term):
    """A function of distance, which `anisotropy` may stretch.

    It is `(azimuth, ratio)`, in 3-D `(azimuth, dip, roll, ratio1, ratio2)`, or "fit".
    """

    anisotropy: tuple[float, ...] | Literal["fit"] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "anisotropy", anisotropies.checked(self.anisotropy))

    def _stretched(self, structure: Structure, domain: Domain) -> Structure:
        if not isinstance(self.anisotropy, tuple):
            return structure
        return replace(structure, metric=anisotropies.to_metric(self.anisotropy, domain))


@dataclass(frozen=True, repr=False)
class Stationary(Directional):
    """`sill` is this structure's own share of the variance; `range` is along its major axis."""

    sill: float | None = None
    range: float | None = None
    family: ClassVar[int]

    def __post_init__(self) -> None:
        super().__post_init__()
        _check(self, "sill", zero=True)
        _check(self, "range")

    def structure(self, domain: Domain) -> Structure:
        assert self.sill is not None
        assert self.range is not None
        structure = Structure(self.family, range(domain.dims), self.sill, self.range)
        return self._stretched(structure, domain)


@dataclass(frozen=True, repr=False)
class Exponential(Stationary):
    """sill · exp(−u).

    >>> Exponential(sill=2, range=10)([[0, 0], [6, 8]]).round(3)
    array([[2.   , 0.736],
           [0.736, 2.   ]])
    """

    family = Family.EXPONENTIAL


@dataclass(frozen=True, repr=False)
class Gaussian(Stationary):
    """sill · exp(−u²)."""

    family = Family.GAUSSIAN


@dataclass(frozen=True, repr=False)
class Spherical(Stationary):
    """sill · (1 − 1.5u + 0.5u³) for u < 1, and 0 beyond. Valid in up to three dimensions."""

    family = Family.SPHERICAL

    def structure(self, domain: Domain) -> Structure:
        if domain.spatial_dims > 3:
            raise KrigingError(
                f"Spherical is not a valid covariance in {domain.spatial_dims} dimensions, only "
                "in up to 3. Use Exponential or Matern."
            )
        return super().structure(domain)


@dataclass(frozen=True, repr=False)
class Matern(Stationary):
    """sill · 2^(1−ν) / Γ(ν) · u^ν · K_ν(u). The field is smoother for a larger `nu`."""

    nu: float | None = None
    family = Family.TABULATED

    def __post_init__(self) -> None:
        super().__post_init__()
        _check(self, "nu", most=LARGEST_NU)

    def structure(self, domain: Domain) -> Structure:
        assert self.nu is not None
        structure = replace(super().structure(domain), shape=self.nu)
        closed_forms = {0.5: Family.EXPONENTIAL, 1.5: Family.MATERN_3_2, 2.5: Family.MATERN_5_2}
        if self.nu in closed_forms:
            return replace(structure, family=closed_forms[self.nu])
        return replace(structure, table=matern_table(self.nu))


@dataclass(frozen=True, repr=False)
class Stable(Stationary):
    """sill · exp(−u^exponent), for an exponent of up to 2."""

    exponent: float | None = None
    family = Family.STABLE

    def __post_init__(self) -> None:
        super().__post_init__()
        _check(self, "exponent", most=2)

    def structure(self, domain: Domain) -> Structure:
        assert self.exponent is not None
        return replace(super().structure(domain), shape=self.exponent)


@dataclass(frozen=True, repr=False)
class Power(Directional):
    """The variogram slope · distance^exponent, for an exponent below 2. It has no sill."""

    slope: float | None = None
    exponent: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check(self, "slope", zero=True)
        _check(self, "exponent", most=1.9999)

    def structure(self, domain: Domain) -> Structure:
        assert self.slope is not None
        assert self.exponent is not None
        height = self.slope * domain.extent**self.exponent
        structure = Structure(
            Family.POWER, range(domain.dims), height, domain.extent, self.exponent
        )
        return self._stretched(structure, domain)
