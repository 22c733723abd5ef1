"""The trend: a known mean, and the terms whose coefficients kriging estimates."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, compress, product
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import LARGEST_VALUE, Floats, Integers, as_floats
from ..errors import KrigingError, finite_number, listing

TrendArgument = str | float | Callable[[Floats], ArrayLike]
Columns = Mapping[Hashable, NDArray[Any]]  # floats, or objects for categories; None is missing

MOST_CLASSES = 500
_DEGREES = {"constant": 0, "linear": 1, "quadratic": 2}
_COLLINEAR = 1e-8  # the least part of a term that the terms before it must leave unexplained


@dataclass(frozen=True)
class Covariate:
    """A number, standardised, or a category with an indicator for each level but the first."""

    name: Hashable
    centre: float = 0.0
    scale: float = 1.0
    levels: tuple[Hashable, ...] = ()

    @classmethod
    def from_samples(cls, name: Hashable, values: NDArray[Any], centred: bool) -> "Covariate":
        if values.dtype == object:
            if len(levels := set(values)) > MOST_CLASSES:
                raise KrigingError(
                    f"The covariate {name!r} has {len(levels):,} classes, and may have "
                    f"{MOST_CLASSES}. Merge some or, if they are amounts, make them numbers."
                )
            return cls(name, levels=tuple(sorted(levels, key=str)))
        centre = float(values.min() + values.max()) / 2 if centred else 0.0
        return cls(name, centre, float(np.abs(values - centre).max()) or 1.0)

    @property
    def labels(self) -> list[str]:
        if self.levels:
            return [f"the covariate {self.name!r} = {level!r}" for level in self.levels[1:]]
        return [f"the covariate {self.name!r}"]

    def terms(self, values: NDArray[Any]) -> list[Floats]:
        if not self.levels:
            return [(values - self.centre) / self.scale]
        if unknown := set(values) - {None, *self.levels}:
            raise KrigingError(
                f"The covariate {self.name!r} is {listing(sorted(unknown, key=str))} at some "
                f"targets, but only {listing(self.levels)} at the samples. Merge the categories, "
                "or leave those targets out."
            )
        missing = np.where(np.equal(values, np.array(None)), np.nan, 0.0)
        return [(values == level) + missing for level in self.levels[1:]]


@dataclass(frozen=True, eq=False)
class Trend:
    """A polynomial in the scaled leading axes of a position, plus covariates."""

    given: TrendArgument
    degree: int  # -1 with a known mean
    axes: tuple[str, ...]
    scales: Floats
    covariates: tuple[Covariate, ...]
    variables: int = 1  # each further one has a polynomial of its own, and no covariates

    @classmethod
    def from_samples(
        cls,
        given: TrendArgument,
        axes: Sequence[str],
        positions: Floats,
        tolerance: float,
        columns: Columns,
    ) -> "Trend":
        if isinstance(given, str) and given in _DEGREES:
            degree = _DEGREES[given]
        elif callable(given):
            degree = -1
        elif isinstance(given, Real):
            given, degree = finite_number("trend", given), -1
            if abs(given) > LARGEST_VALUE:
                raise KrigingError(
                    f"trend={given:g} is too large. Rescale the values to another unit."
                )
        else:
            raise KrigingError(
                "trend must be 'constant', 'linear', 'quadratic', a number or a function of the "
                f"coordinates, not {given!r}."
            )
        spans = np.ptp(positions[: len(axes)], axis=1)
        covariates = (Covariate.from_samples(*item, degree >= 0) for item in columns.items())
        scales = np.where(spans > 2 * tolerance, spans / 2, np.inf)
        return cls(given, degree, tuple(axes), scales, tuple(covariates))

    @property
    def has_known_mean(self) -> bool:
        """Whether the mean was given, as a number or a function, as in simple kriging."""
        return self.degree < 0

    @property
    def has_slope(self) -> bool:
        """Whether the trend has estimated terms in the coordinates, linear or quadratic."""
        return self.degree > 0

    @property
    def monomials(self) -> list[tuple[int, ...]]:
        # On the globe, up² follows from the other squares.
        redundant = (self.axes.index("up"),) * 2 if "up" in self.axes else None
        return [
            powers
            for degree in range(self.degree + 1)
            for powers in combinations_with_replacement(range(len(self.axes)), degree)
            if powers != redundant
        ]

    def drift(
        self, positions: Sequence[Floats] | Floats, columns: Columns, variables: Integers | int = 0
    ) -> list[Floats]:
        """The terms at some positions. They broadcast like the axes of `positions`."""
        polynomial = []
        for powers in self.monomials:
            term = np.ones(())
            for axis in powers:
                term = term * (positions[axis] / self.scales[axis])
            polynomial.append(term)
        effects = [term for own in self.covariates for term in own.terms(columns[own.name])]
        if np.ndim(variables):
            effects = [term * (variables == 0) for term in effects]
        others = [
            np.asarray(term * (variables == number) if np.ndim(variables) else 0.0)
            for number in range(1, self.variables)
            for term in polynomial or [np.ones(())]
        ]
        return polynomial + effects + others

    def matrix(self, positions: Floats, columns: Columns, variables: Integers | int = 0) -> Floats:
        """The terms in rows."""
        count, terms = positions.shape[1], self.drift(positions, columns, variables)
        return np.reshape([np.broadcast_to(term, count) for term in terms], (-1, count))

    def _label(self, powers: tuple[int, ...]) -> str:
        return "·".join(self.axes[axis] for axis in powers) or "constant"

    def unscaled(self, origin: Floats) -> tuple[list[str], Floats]:
        """The terms of the coordinates and covariates as they were given, and the matrix that
        takes coefficients to theirs.
        """
        monomials = self.monomials
        labels = [self._label(powers) for powers in monomials]
        for own in self.covariates:
            labels += [f"{own.name}={level}" for level in own.levels[1:] or ()] or [
                str(own.name)
            ] * (not own.levels)
        change = np.zeros((len(labels), len(labels)))
        for column, powers in enumerate(monomials):
            for kept in product((False, True), repeat=len(powers)):
                factors = [
                    (1 if keep else -origin[a]) / self.scales[a]
                    for a, keep in zip(powers, kept, strict=True)
                ]
                change[monomials.index(tuple(compress(powers, kept))), column] += np.prod(factors)
        column = len(monomials)
        for own in self.covariates:
            for _ in own.labels:
                change[0, column] = -own.centre / own.scale
                change[column, column], column = 1 / own.scale, column + 1
        return labels, change

    def known_mean(self, coordinates: Floats) -> Floats | float:
        """The part of the mean that is given, at coordinates with one row for each axis."""
        if not callable(self.given):
            return 0.0 if isinstance(self.given, str) else self.given
        count = coordinates.shape[1]
        mean = as_floats(self.given(coordinates.T.copy()), "The trend function's result")
        if mean.size not in (1, count) or not np.isfinite(mean).all():
            raise KrigingError(
                f"The trend function must return one finite number for each row of its "
                f"({count}, {len(coordinates)}) argument; it returned {mean!r}."
            )
        return mean.ravel()

    def require_independent(self, drift: Floats) -> None:
        """Refuses terms that the samples cannot tell apart."""
        count, samples = drift.shape
        if samples < count:
            raise KrigingError(
                f"The trend has {count} terms, and there are only {samples} distinct samples. "
                "Use a simpler trend or fewer covariates."
            )
        if count == (self.degree == 0):
            return
        unexplained = np.abs(np.diag(np.linalg.qr(drift.T, mode="r"))) / np.sqrt(samples)
        if (unexplained > _COLLINEAR).all():
            return
        first = int(np.argmax(unexplained <= _COLLINEAR))
        labels = [self._label(powers) for powers in self.monomials]
        if first < len(labels):
            raise KrigingError(
                f"The {self.given} trend is collinear: at the samples, its term {labels[first]} "
                "follows from the others, as when all samples lie on one line. Use a simpler trend."
            )
        labels += [label for covariate in self.covariates for label in covariate.labels]
        labels += ["a term of one variable's own polynomial"] * count
        raise KrigingError(
            f"The trend is collinear: at the samples, {labels[first]} is constant or follows "
            "from the other terms. Leave it out."
        )
