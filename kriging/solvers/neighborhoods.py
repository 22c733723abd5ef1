"""Which samples a moving window uses."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Literal

from .. import core
from ..errors import KrigingError, positive_integer, positive_number
from ..expressions import construct, reading

MOST_NEIGHBORS = 2000


@dataclass(frozen=True, repr=False)
class Neighborhood:
    """A moving window, in which the trend is estimated afresh for each target.

    Parameters
    ----------
    max
        The most samples to use, nearest first.
    min
        A target with fewer gets NaN.
    radius
        The greatest distance, in the unit of the kernel's range.
    sectors
        Divides the compass into equal sectors, clockwise from north, and takes at most
        `max / sectors` samples (rounded up) from each.
    metric
        "ground" measures plain distance. "kernel" measures it as the structure with the largest
        sill does; `radius` is then along its major axis, where the sectors start too.
    """

    max: int | None = None
    min: int = 1
    radius: float | None = None
    sectors: int = 1
    _: KW_ONLY
    metric: Literal["ground", "kernel"] = "ground"

    def __post_init__(self) -> None:
        for name in ("min", "sectors") + ("max",) * (self.max is not None):
            given = getattr(self, name)
            count = 1 if name != "max" and given in (0, None) else given
            object.__setattr__(self, name, positive_integer(f"A neighbourhood's {name}", count))
        if self.radius is not None:
            object.__setattr__(self, "radius", positive_number("radius", self.radius))
        if self.max is None and (self.radius is None or self.sectors > 1):
            raise KrigingError("A Neighborhood needs max, or a radius and no sectors.")
        if self.max is not None and self.min > self.max:
            raise KrigingError(f"A Neighborhood's min, {self.min}, exceeds its max, {self.max}.")
        if self.sectors > (most := int(core.native.Limit.MOST_SECTORS)):
            raise KrigingError(f"sectors must be at most {most}, not {self.sectors}.")
        if self.metric not in ("ground", "kernel"):
            raise KrigingError(f"metric must be 'ground' or 'kernel', not {self.metric!r}.")

    def takes_all(self, count: int) -> bool:
        unlimited = self.radius is None and self.sectors == 1
        return unlimited and self.min <= count <= (self.max or count)

    def __repr__(self) -> str:
        given = [f for f in fields(self) if getattr(self, f.name) != f.default]
        return f"Neighborhood({', '.join(f'{f.name}={getattr(self, f.name)!r}' for f in given)})"


Neighbors = Literal["auto", "all"] | Neighborhood


def _parse(text: str) -> Neighborhood:
    with reading(text, "neighbourhood", "Neighborhood(max=16, min=4, radius=250)") as node:
        return construct(Neighborhood, node)


def neighbors_of(given: object) -> Neighbors:
    if isinstance(given, Neighborhood):
        return given
    if not isinstance(given, str):
        return Neighborhood(positive_integer("neighbors", given))
    if given.strip().isdecimal() and len(given) < 20:
        return neighbors_of(int(given))
    if given.strip().startswith("Neighborhood("):  # as its repr, and the command, spell it
        return _parse(given.strip())
    if given not in ("auto", "all"):
        raise KrigingError(
            f"neighbors must be 'auto', 'all', a number or a Neighborhood, not {given!r}."
        )
    return "auto" if given == "auto" else "all"
