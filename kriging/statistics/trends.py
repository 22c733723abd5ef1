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

MAX_CLASSES = 500  # of a covariate; more are probably amounts or labels of samples. A judgement.
_KNOWN_MEAN = -1  # as a degree: there is no polynomial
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
        """Takes the levels or the scale from the samples. Only a constant can absorb a centre."""
        if values.dtype == object:
            levels = set(values)
            if len(levels) > MAX_CLASSES:
                raise KrigingError(
                    f"The covariate {name!r} has {len(levels):,} classes, and may have "
                    f"{MAX_CLASSES}. Merge some or, if they are amounts, make them numbers."
                )
            return cls(name, levels=tuple(sorted(levels, key=str)))
        centre = float(values.min() + values.max()) / 2 if centred else 0.0
        return cls(name, centre, float(np.abs(values - centre).max()) or 1.0)

    @property
    def labels(self) -> list[str]:
        """The names of its terms, for messages."""
        if self.levels:
            return [f"the covariate {self.name!r} = {level!r}" for level in self.levels[1:]]
        return [f"the covariate {self.name!r}"]

    @property
    def coefficient_names(self) -> list[str]:
        """The names of its terms, for a table of coefficients."""
        if self.levels:
            return [f"{self.name}={level}" for level in self.levels[1:]]
        return [str(self.name)]

    def terms(self, values: NDArray[Any]) -> list[Floats]:
        """Its terms of the drift where it has these values. They are NaN where it is missing."""
        if not self.levels:
            return [(values - self.centre) / self.scale]
        unknown = set(values) - {None, *self.levels}
        if unknown:
            raise KrigingError(
                f"The covariate {self.name!r} is {listing(sorted(unknown, key=str))} at some "
                f"targets, but only {listing(self.levels)} at the samples. Merge the categories, "
                "or leave those targets out."
            )
        missing = np.where(np.equal(values, np.array(None)), np.nan, 0.0)
        return [(values == level) + missing for level in self.levels[1:]]


@dataclass(frozen=True, eq=False)
class Trend:
    """A polynomial in the scaled leading axes of a position, plus covariates.

    Attributes
    ----------
    given : str, float or callable
        The `trend` argument.
    degree : int
        The polynomial's degree. It is negative if there is none; see `has_known_mean`.
    axes : tuple of str
        The names of the axes that the polynomial uses.
    scales : array
        What each of those axes is divided by.
    covariates : tuple of Covariate
    variables : int
        In cokriging, each secondary variable has a polynomial of its own, and no covariates.
    """

    given: TrendArgument
    degree: int
    axes: tuple[str, ...]
    scales: Floats
    covariates: tuple[Covariate, ...]
    variables: int = 1

    @classmethod
    def from_samples(
        cls,
        given: TrendArgument,
        axes: Sequence[str],
        positions: Floats,
        tolerance: float,
        columns: Columns,
    ) -> "Trend":
        """The trend for the argument `given`, scaled to samples at `positions` (dims, n).

        `columns` holds the covariates. An axis whose span is within `tolerance` gets a term of 0.
        """
        if isinstance(given, str) and given in _DEGREES:
            degree = _DEGREES[given]
        elif callable(given):
            degree = _KNOWN_MEAN
        elif isinstance(given, Real):
            given = finite_number("trend", given)
            degree = _KNOWN_MEAN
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
        covariates = [
            Covariate.from_samples(name, values, centred=degree != _KNOWN_MEAN)
            for name, values in columns.items()
        ]
        scales = np.where(spans > 2 * tolerance, spans / 2, np.inf)
        return cls(given, degree, tuple(axes), scales, tuple(covariates))

    @property
    def has_known_mean(self) -> bool:
        """Whether the mean was given, as a number or a function, as in simple kriging."""
        return self.degree == _KNOWN_MEAN

    @property
    def has_slope(self) -> bool:
        """Whether the trend has estimated terms in the coordinates, linear or quadratic."""
        return self.degree > 0

    @property
    def monomials(self) -> list[tuple[int, ...]]:
        """The axes that are multiplied in each of the polynomial's terms; () is the constant."""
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
        """The terms at some points: the polynomial's, the covariates', and other variables'.

        Parameters
        ----------
        positions : sequence of arrays
            One array for each axis. The terms broadcast as these do.
        columns : mapping
            The covariates at the points.
        variables : array of int, or 0
            In cokriging, each point's variable. With 0, all are of the main one.
        """
        polynomial = []
        for powers in self.monomials:
            term = np.ones(())
            for axis in powers:
                term = term * (positions[axis] / self.scales[axis])
            polynomial.append(term)
        effects = []
        for covariate in self.covariates:
            effects += covariate.terms(columns[covariate.name])

        # A secondary variable's mean is never known, so it has at least a constant.
        secondary = polynomial if polynomial else [np.ones(())]
        if np.ndim(variables) == 0:
            zeros = [np.zeros(()) for _ in range(1, self.variables) for _ in secondary]
            return polynomial + effects + zeros
        terms = polynomial + [term * (variables == 0) for term in effects]
        for number in range(1, self.variables):
            terms += [term * (variables == number) for term in secondary]
        return terms

    def matrix(self, positions: Floats, columns: Columns, variables: Integers | int = 0) -> Floats:
        """The terms of `drift` as one array of shape (terms, n)."""
        count = positions.shape[1]
        terms = self.drift(positions, columns, variables)
        return np.reshape([np.broadcast_to(term, count) for term in terms], (-1, count))

    def _label(self, powers: tuple[int, ...]) -> str:
        if not powers:
            return "constant"
        return "·".join(self.axes[axis] for axis in powers)

    def unscaled(self, origin: Floats) -> tuple[list[str], Floats]:
        """Expresses the trend in the coordinates and covariates as they were given.

        Parameters
        ----------
        origin : array
            The coordinates of the position 0.

        Returns
        -------
        names : list of str
            The names of the terms.
        change : array of shape (terms, terms)
            The matrix that takes the coefficients of `drift` to those of the named terms.
        """
        monomials = self.monomials
        labels = [self._label(powers) for powers in monomials]
        for covariate in self.covariates:
            labels += covariate.coefficient_names
        change = np.zeros((len(labels), len(labels)))
        for column, powers in enumerate(monomials):
            # Multiplies out the product of (coordinate − origin) / scale over the term's axes.
            for kept in product((False, True), repeat=len(powers)):
                factors = [
                    (1 if keep else -origin[axis]) / self.scales[axis]
                    for axis, keep in zip(powers, kept, strict=True)
                ]
                change[monomials.index(tuple(compress(powers, kept))), column] += np.prod(factors)
        column = len(monomials)
        for covariate in self.covariates:
            for _ in covariate.coefficient_names:
                change[0, column] = -covariate.centre / covariate.scale
                change[column, column] = 1 / covariate.scale
                column += 1
        return labels, change

    def known_mean(self, coordinates: Floats) -> Floats | float:
        """The part of the mean that is given, at coordinates with one row for each axis."""
        if isinstance(self.given, str):
            return 0.0
        if not callable(self.given):
            return self.given
        count = coordinates.shape[1]
        mean = as_floats(self.given(coordinates.T.copy()), "The trend function's result")
        if mean.size not in (1, count) or not np.isfinite(mean).all():
            raise KrigingError(
                f"The trend function must return one finite number for each row of its "
                f"({count}, {len(coordinates)}) argument; it returned {mean!r}."
            )
        return mean.ravel()

    def require_independent(self, drift: Floats) -> None:
        """Refuses terms that the samples cannot tell apart. `drift` has them in rows."""
        count, samples = drift.shape
        if samples < count:
            raise KrigingError(
                f"The trend has {count} terms, and there are only {samples} distinct samples. "
                "Use a simpler trend or fewer covariates."
            )
        is_constant_alone = count == 1 and self.degree == 0
        if count == 0 or is_constant_alone:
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
        culprit = (
            labels[first] if first < len(labels) else "a term of one variable's own polynomial"
        )
        raise KrigingError(
            f"The trend is collinear: at the samples, {culprit} is constant or follows "
            "from the other terms. Leave it out."
        )
