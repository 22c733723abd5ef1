"""Which samples a moving window uses."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Literal

from .. import core
from ..errors import KrigingError, positive_integer, positive_number
from ..expressions import construct, reading

_LONGEST_NUMBER = 20  # characters; a longer text is no count, and is slow to convert


@dataclass(frozen=True, repr=False)
class Neighborhood:
    """A moving window, in which the trend is estimated afresh for each target.

    Give it to `fit` or `krige` as `neighbors`. It needs `max`, `radius` or both.

    Parameters
    ----------
    max : int, optional
        The most samples to use, nearest first. A window may hold 2,000. In cokriging, it is the
        most samples of each variable.
    min : int, default 1
        A target with fewer samples than this in its window gets NaN.
    radius : float, optional
        The greatest distance from a target to its samples, in the unit of the kernel's range.
    sectors : int, default 1
        Divides the compass into up to 16 equal sectors, clockwise from north, and takes at most
        `max / sectors` samples (rounded up) from each. It needs `max`.
    metric : {"ground", "kernel"}, default "ground"
        "ground" measures plain distance. "kernel" measures distance as the structure with the
        largest sill does; `radius` is then along its major axis, where the sectors start too.

    Notes
    -----
    `max`, `min` and `radius` correspond to gstat's `nmax`, `nmin` and `maxdist`. A map from a
    moving window has seams where the window's samples change.

    Examples
    --------
    The second target has no samples within the radius.

    >>> import kriging as kg
    >>> window = kg.Neighborhood(max=2, radius=5)
    >>> model = kg.fit([0, 2, 9], [1, 3, 8], kernel=kg.Exponential(1, 4), neighbors=window)
    >>> model.predict([1, 20]).prediction.round(6).tolist()
    [2.0, nan]
    """

    max: int | None = None
    min: int = 1
    radius: float | None = None
    sectors: int = 1
    _: KW_ONLY
    metric: Literal["ground", "kernel"] = "ground"

    def __post_init__(self) -> None:
        for name in "min", "sectors":
            given = getattr(self, name)
            count = 1 if given in (0, None) else given
            object.__setattr__(self, name, positive_integer(f"A neighbourhood's {name}", count))
        if self.max is not None:
            object.__setattr__(self, "max", positive_integer("A neighbourhood's max", self.max))
        if self.radius is not None:
            object.__setattr__(self, "radius", positive_number("radius", self.radius))
        if self.max is None and (self.radius is None or self.sectors > 1):
            raise KrigingError("A Neighborhood needs max, or a radius and no sectors.")
        if self.max is not None and self.min > self.max:
            raise KrigingError(f"A Neighborhood's min, {self.min}, exceeds its max, {self.max}.")
        most = int(core.native.Limit.MOST_SECTORS)
        if self.sectors > most:
            raise KrigingError(f"sectors must be at most {most}, not {self.sectors}.")
        if self.metric not in ("ground", "kernel"):
            raise KrigingError(f"metric must be 'ground' or 'kernel', not {self.metric!r}.")

    def takes_all(self, count: int) -> bool:
        """Whether every target's window would hold all the samples.

        Parameters
        ----------
        count : int
            The number of samples.

        Returns
        -------
        bool
            If true, kriging in this window is exact kriging.
        """
        unlimited = self.radius is None and self.sectors == 1
        return unlimited and self.min <= count <= (self.max or count)

    def __repr__(self) -> str:
        arguments = [
            f"{field.name}={getattr(self, field.name)!r}"
            for field in fields(self)
            if getattr(self, field.name) != field.default
        ]
        return f"Neighborhood({', '.join(arguments)})"


Neighbors = Literal["auto", "all"] | Neighborhood


def _parse(text: str) -> Neighborhood:
    with reading(text, "neighbourhood", "Neighborhood(max=16, min=4, radius=250)") as node:
        return construct(Neighborhood, node)


def neighbors_of(given: object) -> Neighbors:
    """The checked meaning of a `neighbors` argument, which may be the text of any of its forms."""
    if isinstance(given, Neighborhood):
        return given
    if not isinstance(given, str):
        return Neighborhood(positive_integer("neighbors", given))
    if given.strip().isdecimal() and len(given) < _LONGEST_NUMBER:
        return neighbors_of(int(given))
    if given.strip().startswith("Neighborhood("):  # as its repr, and the command, spell it
        return _parse(given.strip())
    if given not in ("auto", "all"):
        raise KrigingError(
            f"neighbors must be 'auto', 'all', a number or a Neighborhood, not {given!r}."
        )
    return "auto" if given == "auto" else "all"
