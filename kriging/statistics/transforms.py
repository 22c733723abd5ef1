"""Transforms of the values, and the way back from a normal distribution to the data's units."""

import ast
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial, hermite_e, legendre
from scipy.special import boxcox, erfcx, factorial, ndtr, ndtri

from .. import core
from ..arrays import Floats
from ..core.threads import run
from ..errors import KrigingError, finite_number, suggestion
from ..expressions import construct, reading

CEILING = 5.0  # times the largest sample: an extrapolation is held there
SCORE_KNOTS = 48
_NAMES = "auto", "log", "boxcox", "normal_score"
_NEVER = 1e100
_POINTS_EXPANDED = 1 << 14

Bend = tuple[float, float, float, float]


@cache
def _quadrature() -> tuple[Floats, Floats]:
    """The normal tail over its density, as a polynomial in (x − 3) / (x + 3); and Gauss's rule."""
    ratio = Chebyshev.interpolate(lambda t: erfcx(3 * (1 + t) / (1 - t) / np.sqrt(2)), 16)
    return ratio.convert(kind=Polynomial).coef * np.sqrt(np.pi / 2), np.array(legendre.leggauss(24))


@cache
def _hermite_rule(terms: int) -> tuple[Floats, Floats]:
    """Normal scores, and what takes a function's values there to its Hermite coefficients."""
    scores, weights = hermite_e.hermegauss(5 * terms)
    basis = hermite_e.hermevander(scores, terms) / np.sqrt(factorial(np.arange(terms + 1)))
    return scores, (basis.T * weights / weights.sum())[1:]


class Transform(ABC):
    """A rising map from the data's units to those in which the field is normal."""

    @property
    @abstractmethod
    def text(self) -> str | None:
        """The `transform` argument that gives it again, for the same samples."""

    @property
    def is_identity(self) -> bool:
        """Whether the values are kriged as they are, so that there is nothing to back-transform."""
        return False

    @property
    def straight(self) -> bool:
        return False

    @abstractmethod
    def forward(self, values: Floats) -> Floats: ...

    @property
    def offset(self) -> float:
        """What the textbook's transform adds to `forward`."""
        return 0.0

    def threshold(self, value: float) -> float:
        """What the field must exceed for the data to exceed `value`."""
        return value

    def inverse(self, field: Floats, threads: int | None, nuggets: Floats | float = 0.0) -> Floats:
        """The data's values; or their means, if the field has further noise of such variances."""
        return field

    def recentred(self, values: Floats, mean: Floats, new_mean: Floats) -> Floats:
        """Values in the data's units, moved to a nearby mean without passing a floor."""
        return values + (new_mean - mean)

    def hold_back(self, field: Floats) -> bool:
        """Lowers the field's means and variances, in two rows, where the data's would explode.

        Returns whether there were any.
        """
        return False

    def summarise(self, table: Floats, scores: Floats, threads: int | None) -> bool:
        """As `back`, with the means and variances held back. Returns whether any were.

        Quantiles do not explode as moments do, and stay those of the field as it is.
        """
        if not self.may_explode(table[:2]):
            self.back(table, scores, threads)
            return False
        held = table[:2].copy()
        is_held = self.hold_back(held)
        self.back(held, np.zeros(0), threads)
        if len(scores):
            self.back(table, scores, threads)
        table[:2] = held
        return is_held

    def may_explode(self, field: Floats) -> bool:
        """A quick test that is false only if `hold_back` would change nothing."""
        return False

    def hermite_coefficients(self, field: Floats, terms: int, threads: int | None) -> Floats:
        """Of the way back as a function of each standardised error, from the first degree on.

        `field` has the means and the variances. The result has shape (terms, points), and its
        squares add up to the variances in the data's units.
        """
        scores, rule = _hermite_rule(terms)
        coefficients = np.empty((terms, field.shape[1]))
        for start in range(0, field.shape[1], _POINTS_EXPANDED):
            part = field[:, start : start + _POINTS_EXPANDED]
            table = np.vstack([part, np.empty((len(scores), part.shape[1]))])
            self.hold_back(table[:2])
            self.back(table, scores, threads)
            found = rule @ (table[2:] - table[0])
            # The series is cut short, and is scaled to the variance that is known exactly.
            found *= np.sqrt(table[1] / np.maximum(np.sum(found**2, axis=0), 1e-300))
            coefficients[:, start : start + _POINTS_EXPANDED] = found
        return coefficients

    @abstractmethod
    def back(self, table: Floats, scores: Floats, threads: int | None) -> None:
        """Takes the means and variances in the first two rows to the data's units, and fills a
        further row with the quantiles at each standard normal score.
        """


@dataclass(frozen=True)
class Identity(Transform):
    @property
    def text(self) -> None:
        return None

    @property
    def is_identity(self) -> bool:
        return True

    @property
    def straight(self) -> bool:
        return True

    def forward(self, values: Floats) -> Floats:
        return values

    def back(self, table: Floats, scores: Floats, threads: int | None) -> None:
        for row, score in zip(table[2:], scores, strict=True):
            np.sqrt(table[1], out=row)
            row *= score
            row += table[0]


@dataclass(frozen=True, eq=False)
class Curved(Transform):
    typical: float  # in the data's units, like the ceiling
    ceiling: float

    @abstractmethod
    def _pieces(self) -> tuple[Floats, Floats, Floats, Bend | None]:
        """The way back, as the core's `Curve` takes it."""

    def _limits(self) -> tuple[float, float, float]:
        """The largest variance v, and a bound on m + share · v for the mean m."""
        typical, ceiling = self.forward(np.array([self.typical, self.ceiling]))
        return (ceiling - typical) ** 2, ceiling, 0.0

    def inverse(self, field: Floats, threads: int | None, nuggets: Floats | float = 0.0) -> Floats:
        table = np.empty((2, *field.shape))
        table[0], table[1] = field, nuggets
        self.back(table.reshape(2, -1), np.zeros(0), threads)
        return table[0].copy()

    def recentred(self, values: Floats, mean: Floats, new_mean: Floats) -> Floats:
        _, knots, slopes, _ = self._pieces()
        if slopes[0] > 0:
            return super().recentred(values, mean, new_mean)
        floor = knots[0]
        ratios = np.divide(new_mean - floor, mean - floor, np.ones_like(mean), where=mean > floor)
        return floor + (values - floor) * ratios

    def may_explode(self, field: Floats) -> bool:
        widest, ceiling, share = self._limits()
        mean, variance = np.fmax.reduce(field, axis=1, initial=-np.inf)
        return bool(variance > widest or mean + share * max(variance, 0) > ceiling)

    def hold_back(self, field: Floats) -> bool:
        widest, ceiling, share = self._limits()
        if share:  # a lognormal's variance may be of any size while its mean is below the ceiling
            widest = np.maximum(widest, (ceiling - field[0]) / share)
        is_held = (field[1] > widest) | (field[0] + share * field[1] > ceiling)
        np.minimum(field[1], widest, out=field[1])
        np.minimum(field[0], ceiling - share * field[1], out=field[0])
        return bool(is_held.any())

    def back(self, table: Floats, scores: Floats, threads: int | None) -> None:
        curve = core.native.Curve(*self._pieces(), *_quadrature())
        run(core.native.BackTransform(curve, scores, table), threads)


@dataclass(frozen=True, eq=False)
class BoxCox(Curved):
    """((z + shift)^power − pivot^power) / power, up to the knee at the largest sample, and
    straight from there, since the samples say nothing of the curve beyond them.

    The pivot is the textbook's 1 under a known mean. Otherwise the trend's constant absorbs it,
    and a typical value keeps the digits of data in any unit.
    """

    power: float
    shift: float
    pivot: float
    floor: float  # the least that the way back gives
    knee: float

    @classmethod
    def over(
        cls, values: Floats, power: float, shift: float, known_mean: bool, endless: bool = False
    ) -> "BoxCox":
        top, typical = values.max() + shift or 1.0, float(values.mean())
        pivot = 1.0 if known_mean else typical + shift or 1.0
        floor = max(-shift, 0.0) if values.min() >= 0 else -shift
        knee = np.inf if endless else top - shift
        return cls(typical, CEILING * top - shift, power, shift, pivot, floor, knee)

    @property
    def text(self) -> str:
        shift = f", shift={self.shift!r}" if self.shift else ""
        return "log" if self.knee == np.inf else f"boxcox(power={self.power!r}{shift})"

    @property
    def straight(self) -> bool:
        return self.power == 1

    @property
    def offset(self) -> float:
        return float(boxcox(self.pivot, self.power))

    def slope(self, values: Floats | float) -> Floats:
        return (np.minimum(values, self.knee) + self.shift) ** (self.power - 1)

    def forward(self, values: Floats) -> Floats:
        ratios = (np.minimum(values, self.knee) + self.shift) / self.pivot
        bent = self.pivot**self.power * boxcox(ratios, self.power)
        if self.knee == np.inf:
            return bent
        return bent + self.slope(self.knee) * np.maximum(values - self.knee, 0)

    def threshold(self, value: float) -> float:
        return float(self.forward(np.array(value))) if value >= self.floor else -np.inf

    def _limits(self) -> tuple[float, float, float]:
        if self.knee < np.inf:
            return super()._limits()
        # A lognormal's mean is exp(m + v / 2).
        return 2 * np.log(self.ceiling / self.typical), self.threshold(self.ceiling), 0.5

    def _pieces(self) -> tuple[Floats, Floats, Floats, Bend | None]:
        zs = np.array([self.floor, self.knee])
        ys = np.clip(self.forward(zs), -_NEVER, _NEVER)
        last = 0.0 if self.knee == np.inf else 1 / self.slope(self.knee)
        bend = self.power, self.pivot**self.power, self.pivot, self.shift
        return ys, np.nan_to_num(zs, posinf=0), np.r_[0, 1, last], None if self.straight else bend


@dataclass(frozen=True, eq=False)
class NormalScore(Curved):
    """Straight between the samples' quantiles at evenly spaced scores, and beyond them."""

    scores: Floats
    quantiles: Floats
    tails: tuple[float, float]  # the slopes of the way back

    @classmethod
    def over(cls, values: Floats) -> "NormalScore":
        edge = -ndtri(0.5 / len(values))
        scores = np.linspace(-edge, edge, SCORE_KNOTS)
        quantiles = np.quantile(values, ndtr(scores), method="hazen")
        quantiles[[0, -1]] = least, most = values.min(), values.max()
        reach = min(1.0, edge)
        low, high = np.abs(
            np.interp([reach - edge, edge - reach], scores, quantiles) - [least, most]
        )
        if least >= 0 and low > 0:  # the lower tail ends at zero
            if least > 0:
                scores = np.r_[-edge - reach * least / low, scores]
                quantiles = np.r_[0, quantiles]
            low = 0
        ceiling = least + CEILING * (most - least)
        return cls(float(values.mean()), ceiling, scores, quantiles, (low / reach, high / reach))

    @property
    def text(self) -> str:
        return "normal_score"

    def _span(self, values: Floats) -> tuple[Floats, Floats]:
        """The lowest and highest scores that lead back to each value. Ties have many."""
        ys, zs, slopes, _ = self._pieces()
        span = []
        for piece in np.searchsorted(zs, values, "left"), np.searchsorted(zs, values, "right"):
            knot, slope = np.maximum(piece - 1, 0), slopes[piece]
            beyond = np.where(piece == 0, -np.inf, np.inf)
            span.append(ys[knot] + np.divide(values - zs[knot], slope, out=beyond, where=slope > 0))
        return span[0], span[1]

    def forward(self, values: Floats) -> Floats:
        low, high = self._span(values)
        ends = np.clip([low, high], self.scores[0], self.scores[-1])
        middle = ndtri(ndtr(ends).mean(axis=0))
        return np.where(low == high, np.where(np.isfinite(low), low, middle), middle)

    def threshold(self, value: float) -> float:
        return float(self._span(np.array([value]))[1][0])

    def _limits(self) -> tuple[float, float, float]:
        ceiling = self.threshold(self.ceiling)
        return max(ceiling**2, 9), ceiling, 0.0

    def _pieces(self) -> tuple[Floats, Floats, Floats, Bend | None]:
        slopes = np.diff(self.quantiles) / np.diff(self.scores)
        return self.scores, self.quantiles, np.r_[self.tails[0], slopes, self.tails[1]], None


@dataclass(frozen=True)
class TransformSpec:
    """The `transform` argument. A Box-Cox power that is None is to be estimated."""

    name: str | None
    power: float | None = None
    shift: float = 0.0

    def require_fit_for(self, values: Floats, name: str) -> None:
        least = float(values.min())
        if self.name == "normal_score" and least == values.max():
            raise KrigingError(
                f"{name!r} is constant, and has no normal scores. Use transform=None."
            )
        if self.name not in ("log", "boxcox"):
            return
        takes_zero = self.name == "boxcox" and self.power != 0
        bad = values + self.shift < 0 if takes_zero else values + self.shift <= 0
        if bad.any():
            remedy = "'normal_score' or None" if least < 0 else "'boxcox', which takes zeros"
            rule = f"{'of at least' if takes_zero else 'above'} {0 - self.shift:g}"
            raise KrigingError(
                f"This {self.name} transform needs values {rule}, and {name!r} has {bad.sum():,} "
                f"that are not, such as {least:g}. Use transform={remedy}."
            )


def transform_spec_of(given: object) -> TransformSpec:
    """
    >>> transform_spec_of("boxcox(power=0.5)")
    TransformSpec(name='boxcox', power=0.5, shift=0.0)
    """

    def boxcox(power: float | None = None, shift: float = 0.0) -> TransformSpec:
        power = None if power is None else finite_number("boxcox's power", power)
        if power is not None and not (power == 0 or 1e-3 <= power <= 1):
            raise KrigingError(f"boxcox's power must be 0, or from 0.001 to 1, not {power!r}.")
        return TransformSpec("boxcox", power, finite_number("boxcox's shift", shift))

    text = given.strip().lower() if isinstance(given, str) else ""
    if given is None or text == "none":
        return TransformSpec(None)
    if text in _NAMES:
        return TransformSpec(text)
    if text.startswith("boxcox("):
        with reading(text, "transform", "boxcox(power=0.5, shift=1)") as node:
            if isinstance(node, ast.Call):
                return construct(boxcox, node)
    raise KrigingError(
        f"transform must be None, 'auto', 'log', 'boxcox' or 'normal_score', not {given!r}."
        f"{suggestion(given, _NAMES)}"
    )
