"""The Box-Cox transform, and the logarithm."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import boxcox

from ...arrays import Floats
from .curved import CEILING, Clamp, Curved, Pieces

_FAR = 1e100  # stands for an infinite knot


@dataclass(frozen=True, eq=False)
class BoxCox(Curved):
    """((z + shift)^power − pivot^power) / power up to the knee, and a straight line from there.

    Attributes
    ----------
    power, shift : float
    pivot : float
        It is the textbook's 1 under a known mean. Otherwise the trend's constant absorbs it, and a
        typical value keeps the digits of data in any unit.
    floor : float
        The least value that the back-transform gives.
    knee : float
        The largest sample, as the samples say nothing of the curve beyond it. It is infinite for
        the textbook's logarithm.
    """

    power: float
    shift: float
    pivot: float
    floor: float
    knee: float

    @classmethod
    def over(cls, values: Floats, power: float, shift: float, known_mean: bool) -> "BoxCox":
        """The transform with a given power and shift, for samples with these values."""
        top = (values.max() + shift) or 1.0
        typical = float(values.mean())
        pivot = 1.0
        if not known_mean:
            pivot = (typical + shift) or 1.0
        floor = max(0.0, -shift) if values.min() >= 0 else -shift
        return cls(typical, CEILING * top - shift, power, shift, pivot, floor, knee=top - shift)

    @classmethod
    def logarithm(cls, values: Floats) -> "BoxCox":
        """The natural logarithm, as in lognormal kriging, for samples with these values."""
        return replace(cls.over(values, power=0.0, shift=0.0, known_mean=True), knee=np.inf)

    @property
    def _is_logarithm(self) -> bool:
        return self.knee == np.inf

    @property
    def text(self) -> str:
        """Either "log", or such as "boxcox(power=0.5, shift=1.0)"."""
        if self._is_logarithm:
            return "log"
        if self.shift:
            return f"boxcox(power={self.power!r}, shift={self.shift!r})"
        return f"boxcox(power={self.power!r})"

    @property
    def is_linear(self) -> bool:
        """Whether the power is 1, which does nothing but keep the results above the floor."""
        return self.power == 1

    @property
    def offset(self) -> float:
        """The textbook's transform of the pivot."""
        return float(boxcox(self.pivot, self.power))

    @property
    def _slope_at_knee(self) -> float:
        return np.float64(self.knee + self.shift) ** (self.power - 1)

    def forward(self, values: Floats) -> Floats:
        """Takes values from the data's units to the field's."""
        ratios = (np.minimum(values, self.knee) + self.shift) / self.pivot
        curved = self.pivot**self.power * boxcox(ratios, self.power)
        if self._is_logarithm:
            return curved
        return curved + self._slope_at_knee * np.maximum(values - self.knee, 0)

    def threshold(self, value: float) -> float:
        """The transform of `value`, or -inf if it is below the floor and so always exceeded."""
        if value >= self.floor:
            return float(self.forward(np.array(value)))
        return -np.inf

    def _clamp(self) -> Clamp:
        if not self._is_logarithm:
            return super()._clamp()
        # A lognormal's mean is exp(m + v / 2).
        return Clamp(
            max_variance=2 * np.log(self.ceiling / self.typical),
            max_mean=self.threshold(self.ceiling),
            variance_share=0.5,
        )

    @property
    def limits(self) -> tuple[float, float]:
        """The floor, and no ceiling."""
        return self.floor, np.inf

    def pieces(self) -> Pieces:
        """The floor, the bend, and the straight line beyond the knee."""
        knots = np.array([self.floor, self.knee])
        last_slope = 0.0 if self._is_logarithm else 1 / self._slope_at_knee
        bend = (self.power, self.pivot**self.power, self.pivot, self.shift)
        return Pieces(
            field_knots=np.clip(self.forward(knots), -_FAR, _FAR),
            data_knots=np.nan_to_num(knots, posinf=0),
            slopes=np.array([0.0, 1.0, last_slope]),
            bend=None if self.is_linear else bend,
        )
