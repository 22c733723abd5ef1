"""How the main variable's values were observed."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ...arrays import Booleans, Floats
from ..transforms import Limits
from . import policy

Distribution = Literal["normal", "student", "poisson", "binomial"]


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

    @cached_property
    def is_binary(self) -> bool:
        """Whether each reading is a single trial."""
        return self.distribution == "binomial" and bool(np.all(self.sizes == 1))

    @cached_property
    def counts(self) -> Floats:
        """The whole numbers that were counted."""
        assert self.sizes is not None
        return np.round(self.values * self.sizes)

    @cached_property
    def credible_values(self) -> Floats:
        """The values, with any suspects brought within the range of the others."""
        if self.suspects is None or self.suspects.all():
            return self.values
        others = self.values[~self.suspects]
        return np.clip(self.values, others.min(), others.max())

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
