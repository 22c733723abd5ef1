"""The layers of a result: the prediction, its variance, quantiles and chances of exceeding."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from ..arrays import Floats, finite_numbers
from ..errors import KrigingError
from ..statistics.transforms import Transform


@dataclass(frozen=True)
class Outputs:
    quantiles: tuple[float, ...] = ()
    exceeds: tuple[float, ...] = ()

    @classmethod
    def of(cls, quantiles: Any, exceeds: Any) -> "Outputs":
        given = finite_numbers("quantiles", quantiles), finite_numbers("exceeds", exceeds)
        outputs = cls(*(tuple(dict.fromkeys(numbers)) for numbers in given))
        for level in outputs.quantiles:
            if not 0 < level < 1:
                raise KrigingError(
                    f"quantiles must lie between 0 and 1, such as 0.95 for 95%, not {level:g}."
                )
        return outputs

    def __len__(self) -> int:
        return 2 + len(self.quantiles) + len(self.exceeds)

    def labels(self, name: str) -> dict[str, str]:
        """Each layer's name, and what it holds."""
        limits = [repr(limit + 0.0).removesuffix(".0") for limit in self.exceeds]
        return (
            {
                "prediction": f"kriging prediction of {name}",
                "variance": f"kriging variance of {name}",
            }
            | {f"q{level}": f"{level} quantile of {name}" for level in self.quantiles}
            | {f"p_above_{limit}": f"probability that {name} exceeds {limit}" for limit in limits}
        )

    def fill(self, table: Floats, transform: Transform, spread: float, threads: int | None) -> bool:
        """Makes all the layers from the transformed field's mean and variance in the first two.

        Returns whether any mean or variance had to be held back.
        """
        ends = 2 + len(self.quantiles)
        for row, limit in zip(table[ends:], self.exceeds, strict=True):
            # A target on a sample has no variance, and does not exceed its own value.
            margin = table[0] - transform.threshold(limit)
            with np.errstate(divide="ignore", invalid="ignore"):
                ndtr(margin / np.sqrt(table[1]), out=row)
            row[(np.abs(margin) <= 1e-6 * spread) & (table[1] <= 1e-7 * spread**2)] = 0
        return transform.summarise(table[:ends], ndtri(np.array(self.quantiles, float)), threads)
