"""Reads and checks the `transform` argument."""

import ast
from dataclasses import dataclass

from ...arrays import Floats
from ...errors import KrigingError, finite_number, suggestion
from ...expressions import construct, reading

_NAMES = ("auto", "log", "boxcox", "normal_score")
_LEAST_POSITIVE_POWER = 1e-3


@dataclass(frozen=True)
class TransformSpec:
    """The `transform` argument, before any samples are seen.

    Attributes
    ----------
    name : {"auto", "log", "boxcox", "normal_score", None}
    power : float or None
        The Box-Cox power, or None if it is to be estimated.
    shift : float
        What is added to the values before a Box-Cox transform.
    """

    name: str | None
    power: float | None = None
    shift: float = 0.0

    @property
    def has_open_power(self) -> bool:
        """Whether a Box-Cox power is left to be estimated."""
        return self.name in ("auto", "boxcox") and self.power is None

    def require_fit_for(self, values: Floats, name: str) -> None:
        """Refuses values that the transform cannot take. `name` is their column's."""
        least = float(values.min())
        if self.name == "normal_score" and least == values.max():
            raise KrigingError(
                f"{name!r} is constant, and has no normal scores. Use transform=None."
            )
        if self.name not in ("log", "boxcox"):
            return
        bound = 0 - self.shift  # never -0
        if self.name == "boxcox" and self.power != 0:
            rule = f"of at least {bound:g}"
            outside = values + self.shift < 0
        else:
            rule = f"above {bound:g}"
            outside = values + self.shift <= 0
        if outside.any():
            remedy = "'normal_score' or None" if least < 0 else "'boxcox', which takes zeros"
            raise KrigingError(
                f"This {self.name} transform needs values {rule}, and {name!r} has "
                f"{outside.sum():,} that are not, such as {least:g}. Use transform={remedy}."
            )


def transform_spec_of(given: object) -> TransformSpec:
    """Reads the `transform` argument.

    >>> transform_spec_of("boxcox(power=0.5)")
    TransformSpec(name='boxcox', power=0.5, shift=0.0)
    """

    def boxcox(power: float | None = None, shift: float = 0.0) -> TransformSpec:
        if power is not None:
            power = finite_number("boxcox's power", power)
            if power != 0 and not _LEAST_POSITIVE_POWER <= power <= 1:
                raise KrigingError(
                    f"boxcox's power must be 0, or from {_LEAST_POSITIVE_POWER} to 1, "
                    f"not {power!r}."
                )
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
