"""The interface of a transform, and the identity.

The "field" is the normal variable that is kriged. A `table` has a column for each point: the mean
in its first row, the variance in its second, and then a row for each quantile.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import hermite_e
from scipy.special import factorial

from ...arrays import Floats

_HERMITE_NODES_PER_TERM = 5
_BATCH = 1 << 14  # points whose Hermite series are computed at once, to bound the memory


@cache
def _hermite_rule(terms: int) -> tuple[Floats, Floats]:
    """Quadrature nodes, and the matrix from a function's values there to its Hermite series."""
    nodes, weights = hermite_e.hermegauss(_HERMITE_NODES_PER_TERM * terms)
    basis = hermite_e.hermevander(nodes, terms) / np.sqrt(factorial(np.arange(terms + 1)))
    return nodes, (basis.T * weights / weights.sum())[1:]


class Transform(ABC):
    """A rising map from the data's units to those in which the field is normal."""

    @property
    @abstractmethod
    def text(self) -> str | None:
        """The `transform` argument that gives this transform again, for the same samples."""

    @property
    def is_identity(self) -> bool:
        """Whether the values are kriged as they are, so that there is nothing to back-transform."""
        return False

    @property
    def is_linear(self) -> bool:
        """Whether the transform is a straight line, apart from any floor under the results."""
        return False

    @property
    def unbounded(self) -> "Transform":
        """The transform without any limits that were put around it."""
        return self

    @property
    def offset(self) -> float:
        """What the textbook's form of the transform adds to `forward`."""
        return 0.0

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the largest value that the back-transform gives."""
        return -np.inf, np.inf

    @abstractmethod
    def forward(self, values: Floats) -> Floats:
        """Takes values from the data's units to the field's."""

    @abstractmethod
    def back_transform(self, table: Floats, scores: Floats, threads: int | None) -> None:
        """Takes a table from the field's units to the data's, in place.

        Parameters
        ----------
        table : array of shape (2 + len(scores), points)
            The field's means and variances in its first two rows, which become the data's. The
            other rows are filled with quantiles.
        scores : array
            The standard normal score of each quantile.
        threads : int or None
        """

    def span(self, values: Floats) -> tuple[Floats, Floats]:
        """The least and the largest field for each value, which differ where the curve is flat."""
        field = self.forward(values)
        return field, field

    def threshold(self, value: float) -> float:
        """What the field must exceed for the data to exceed `value`."""
        return value

    def normal_scores(self, errors: Floats) -> Floats:
        """The normal scores of the field's standardised errors, which are normal unless said."""
        return errors

    def errors_at(self, scores: Floats, share: Floats | float = 1.0) -> Floats:
        """Undoes `normal_scores`, for a part of the errors that makes a `share` of the variance."""
        return scores

    def inverse(self, field: Floats, threads: int | None, nuggets: Floats | float = 0.0) -> Floats:
        """Takes values of the field to the data's units.

        With `nuggets`, the results are means over further normal noise of those variances.
        """
        if self.is_identity:
            return field
        table = np.empty((2, *field.shape))
        table[0] = field
        table[1] = nuggets
        self.back_transform(table.reshape(2, -1), np.zeros(0), threads)
        return table[0].copy()

    def recentred(self, values: Floats, mean: Floats, new_mean: Floats) -> Floats:
        """Moves values in the data's units from `mean` to a nearby one, without passing a limit.

        They are scaled about the floor if there is one, and otherwise shifted.
        """
        floor, ceiling = self.limits
        if floor == -np.inf:
            return np.minimum(values + (new_mean - mean), ceiling)
        ratios = np.divide(new_mean - floor, mean - floor, np.ones_like(mean), where=mean > floor)
        return np.minimum(floor + (values - floor) * ratios, ceiling)

    def may_need_clamping(self, moments: Floats) -> bool:
        """A quick test that is false only if `clamp` would leave `moments` as they are."""
        return False

    def clamp(self, moments: Floats) -> bool:
        """Clamps the field's means and variances, in place, where the data's would explode.

        `moments` has shape (2, points). Returns whether anything was clamped.
        """
        return False

    def summarise(self, table: Floats, scores: Floats, threads: int | None) -> bool:
        """Does `back_transform` with the means and variances clamped, and says whether any were.

        Quantiles do not explode as moments do, and stay those of the field as it is.
        """
        if not self.may_need_clamping(table[:2]):
            self.back_transform(table, scores, threads)
            return False
        moments = table[:2].copy()
        is_clamped = self.clamp(moments)
        self.back_transform(moments, np.zeros(0), threads)
        if len(scores):
            self.back_transform(table, scores, threads)
        table[:2] = moments
        return is_clamped

    def hermite_coefficients(self, moments: Floats, terms: int, threads: int | None) -> Floats:
        """Expands the back-transform at each point in Hermite polynomials of the field's error.

        Parameters
        ----------
        moments : array of shape (2, points)
            The field's means and variances.
        terms : int
            The degrees are from 1 to this.
        threads : int or None

        Returns
        -------
        array of shape (terms, points)
            The coefficients, whose squares add up to the variances in the data's units.
        """
        nodes, rule = _hermite_rule(terms)
        coefficients = np.empty((terms, moments.shape[1]))
        for start in range(0, moments.shape[1], _BATCH):
            batch = moments[:, start : start + _BATCH]
            table = np.vstack([batch, np.empty((len(nodes), batch.shape[1]))])
            self.clamp(table[:2])
            self.back_transform(table, nodes, threads)
            series = rule @ (table[2:] - table[0])
            # The series is cut short, and is scaled to the variance that is known exactly.
            series *= np.sqrt(table[1] / np.maximum(np.sum(series**2, axis=0), 1e-300))
            coefficients[:, start : start + _BATCH] = series
        return coefficients


@dataclass(frozen=True)
class Identity(Transform):
    """No transform: the data are the field."""

    @property
    def text(self) -> None:
        """The identity is `transform=None`."""
        return None

    @property
    def is_identity(self) -> bool:
        """Always true."""
        return True

    @property
    def is_linear(self) -> bool:
        """Always true."""
        return True

    def forward(self, values: Floats) -> Floats:
        """Returns the values themselves."""
        return values

    def back_transform(self, table: Floats, scores: Floats, threads: int | None) -> None:
        """Fills in the quantiles of the normal distributions."""
        for row, score in zip(table[2:], scores, strict=True):
            np.sqrt(table[1], out=row)
            row *= score
            row += table[0]
