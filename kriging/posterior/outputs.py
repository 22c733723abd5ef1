"""The layers of a result: the prediction, its variance, quantiles and chances of exceeding."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from ..arrays import Floats, finite_numbers
from ..errors import KrigingError
from ..statistics.transforms import Transform

# A target is on a sample that equals a limit if its mean is this close to the limit, in the values'
# standard deviations, and its variance is this small a share of theirs: the tiles' own tolerances.
_SAME_MEAN = 1e-6
_NO_VARIANCE = 1e-7


def _spelt(limit: float) -> str:
    return repr(limit + 0.0).removesuffix(".0")  # adding 0 turns -0.0 into 0.0


def exceedance_name(limit: float) -> str:
    """The name of the probability of exceeding a limit, such as "p_above_500"."""
    return f"p_above_{_spelt(limit)}"


@dataclass(frozen=True)
class Outputs:
    """Which results are wanted. The prediction and its variance always are, and come first."""

    quantiles: tuple[float, ...] = ()
    exceeds: tuple[float, ...] = ()
    local_factor: bool = False  # it comes last, and `fill` leaves it to the caller

    @classmethod
    def of(cls, quantiles: object, exceeds: object, local_factor: bool = False) -> "Outputs":
        """From the user's arguments, each of which is None, a number or a list of numbers."""
        levels = tuple(dict.fromkeys(finite_numbers("quantiles", quantiles)))
        limits = tuple(dict.fromkeys(finite_numbers("exceeds", exceeds)))
        for level in levels:
            if not 0 < level < 1:
                raise KrigingError(
                    f"quantiles must lie between 0 and 1, such as 0.95 for 95%, not {level:g}."
                )
        return cls(levels, limits, bool(local_factor))

    def __len__(self) -> int:
        return 2 + len(self.quantiles) + len(self.exceeds) + self.local_factor

    @property
    def names(self) -> list[str]:
        """The layers' names, in order."""
        return list(self.labels(""))

    def labels(self, name: str) -> dict[str, str]:
        """Each layer's name, and in words what it holds of the variable `name`."""
        labels = {
            "prediction": f"kriging prediction of {name}",
            "variance": f"kriging variance of {name}",
        }
        for level in self.quantiles:
            labels[f"q{level}"] = f"{level} quantile of {name}"
        for limit in self.exceeds:
            labels[exceedance_name(limit)] = f"probability that {name} exceeds {_spelt(limit)}"
        if self.local_factor:
            labels["local_factor"] = f"local factor on the kriging standard deviation of {name}"
        return labels

    def fill(self, table: Floats, transform: Transform, spread: float, threads: int | None) -> bool:
        """Makes all the layers, in place.

        Parameters
        ----------
        table
            A row for each layer. The first two hold the field's mean and variance in transformed
            units, and get those in the data's.
        spread
            The standard deviation of the transformed values.

        Returns
        -------
        bool
            Whether any mean or variance had to be held back.
        """
        mean, variance = table[:2]
        first_probability = 2 + len(self.quantiles)
        for row, limit in zip(table[first_probability:], self.exceeds, strict=False):
            margin = mean - transform.threshold(limit)
            with np.errstate(divide="ignore", invalid="ignore"):
                ndtr(transform.normal_scores(margin / np.sqrt(variance)), out=row)
            # A target on a sample has no variance, and does not exceed its own value.
            is_at_limit = np.abs(margin) <= _SAME_MEAN * spread
            row[is_at_limit & (variance <= _NO_VARIANCE * spread**2)] = 0
        normal_scores = ndtri(np.array(self.quantiles, float))
        return transform.summarise(table[:first_probability], normal_scores, threads)
