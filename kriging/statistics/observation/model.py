"""How the main variable's values were observed."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...arrays import Booleans, Floats
from ..transforms import Limits
from . import policy

Distribution = Literal["normal", "student", "poisson", "binomial"]


def within_reach(values: Floats, sides: NDArray[Any]) -> Floats:
    """The values, where no limit such as <5000 lies beyond all the measured ones."""
    measured = values[sides == 0]
    if len(measured) == 0:
        return values
    low = np.where(sides > 0, measured.min(), -np.inf)
    return np.clip(values, low, np.where(sides < 0, measured.max(), np.inf))


@dataclass(frozen=True, eq=False)
class ObservationModel:
    """The readings, and what each says of the true value. The arrays are in the input's order.

    Attributes
    ----------
    values : array of shape (n,)
        Each reading in the data's units. A non-detect has its limit, and a count is divided by its
        size.
    noise : array of shape (n,)
        The variance of each reading's normal error, in the field's units.
    sides : array of shape (n,), or None
        -1 where the true value is somewhere below the reading, 1 where above, and otherwise 0.
    sizes : array of shape (n,), or None
        The number of trials or the exposure of each count.
    distribution : {"normal", "student", "poisson", "binomial"}
    limits : Limits
        A reading at one of them says only that the field is there or beyond.
    suspects, supported : arrays of shape (n,), or None
        With Student's errors: the readings that start as bad ones, and those that their neighbours
        bear out, which are never taken for bad.
    """

    values: Floats
    noise: Floats
    sides: NDArray[np.int8] | None = None
    sizes: Floats | None = None
    distribution: Distribution = "normal"
    limits: Limits = field(default_factory=Limits)
    suspects: Booleans | None = None
    supported: Booleans | None = None

    @property
    def is_of_counts(self) -> bool:
        """Whether the readings are binomial or Poisson counts."""
        return self.distribution in ("poisson", "binomial")

    @property
    def has_non_detects(self) -> bool:
        """Whether any reading says only that the true value is below it."""
        return self.sides is not None and bool(self.sides.min() < 0)

    @cached_property
    def is_binary(self) -> bool:
        """Whether each reading is a single trial."""
        return self.distribution == "binomial" and bool(np.all(self.sizes == 1))

    @cached_property
    def counts(self) -> Floats:
        """The whole numbers that were counted."""
        assert self.sizes is not None
        return np.round(self.values * self.sizes)

    @property
    def are_all_at_one_end(self) -> bool:
        """Whether every count is 0, or every trial a success."""
        return not self.values.any() or (self.distribution == "binomial" and self.values.min() == 1)

    @cached_property
    def credible_values(self) -> Floats:
        """The values, without those that say nothing of how far the true ones reach.

        Suspects are brought within the range of the others, and so are limits that are too wide.
        Where nothing at all was counted, each rate has half an event.
        """
        values = self.values
        if self.distribution == "poisson" and self.sizes is not None and not values.any():
            return 0.5 / self.sizes
        if self.sides is not None:
            values = within_reach(values, self.sides)
        if self.suspects is None or self.suspects.all():
            return values
        others = values[~self.suspects]
        return np.clip(values, others.min(), others.max())

    @cached_property
    def is_below(self) -> Booleans:
        """The readings that give only an upper bound of the field."""
        return self._is_beyond(-1, self.limits.low)

    @cached_property
    def is_above(self) -> Booleans:
        """The readings that give only a lower bound of the field."""
        return self._is_beyond(1, self.limits.high)

    def _is_beyond(self, side: int, limit: float) -> Booleans:
        if self.is_of_counts:
            return np.zeros(len(self.values), bool)
        is_at_limit = self.values == limit
        return is_at_limit if self.sides is None else is_at_limit | (self.sides == side)

    @cached_property
    def is_censored(self) -> Booleans:
        """The non-detects, and the readings at a limit."""
        return self.is_below | self.is_above

    @cached_property
    def has_many_bounds(self) -> bool:
        """Whether the readings are counts, or so many are bounds that they shape the whole fit."""
        return self.is_of_counts or bool(self.is_censored.mean() >= policy.MANY_BOUNDS)

    @cached_property
    def is_inexact(self) -> Booleans:
        """The readings that become pseudo-observations."""
        return self.is_censored | (self.distribution != "normal")

    @cached_property
    def is_plain(self) -> bool:
        """Whether every reading is the field's value, but for its normal noise."""
        return not self.is_inexact.any()
