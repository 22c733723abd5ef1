"""The two layouts of targets that solvers serve, and where their results go."""

from dataclasses import dataclass, replace

import numpy as np

from .. import core
from ..arrays import Booleans, Floats, Integers
from ..core.threads import run


@dataclass(frozen=True, eq=False)
class Chart:
    """position = matrix g(u) + offset, for a target's own coordinates u.

    g is the identity or, with an ellipsoid (semi-major axis, squared eccentricity), takes
    longitude and latitude in radians to Earth-centred coordinates.
    """

    matrix: Floats
    offset: Floats
    ellipsoid: tuple[float, float] | None = None

    def compiled(self) -> "core.native.Chart":
        return core.native.Chart(np.ascontiguousarray(self.matrix), self.offset, self.ellipsoid)

    def place(self, inputs: Floats, threads: int | None = None) -> Floats:
        if self.ellipsoid is None:
            return self.matrix @ inputs + self.offset[:, None]
        positions = np.empty((len(self.matrix), inputs.shape[1]))
        run(core.native.Placement(self.compiled(), inputs, positions), threads)
        return positions


@dataclass(frozen=True, eq=False)
class Scatter:
    """Targets anywhere, as a table of one row. On a curved chart, they bring their inputs."""

    positions: Floats  # (dims, m)
    chart: Chart | None = None
    inputs: Floats | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return 1, self.positions.shape[1]

    @property
    def count(self) -> int:
        return self.positions.shape[1]

    def axes(self) -> list[Floats]:
        return list(self.positions)

    def cells(self) -> Integers:
        return np.arange(self.count)

    def pick(self, cells: Integers) -> "Scatter":
        inputs = None if self.inputs is None else self.inputs.take(cells, axis=1)
        return replace(self, positions=self.positions.take(cells, axis=1), inputs=inputs)


@dataclass(frozen=True, eq=False)
class Lattice:
    """Targets at every (y, x) of two monotonic axes of a chart, but for those masked out."""

    x: Floats
    y: Floats
    chart: Chart
    inside: Booleans | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.y), len(self.x)

    @property
    def count(self) -> int:
        whole = len(self.y) * len(self.x)
        return whole if self.inside is None else int(np.count_nonzero(self.inside))

    def axes(self) -> list[Floats]:
        """The position of every cell, as arrays that broadcast to the table."""
        if self.chart.ellipsoid is None:
            return [self.x[None, :], self.y[:, None]]
        inputs = np.reshape(np.meshgrid(self.x, self.y), (2, -1))
        return list(self.chart.place(inputs).reshape(-1, *self.shape))

    def cells(self) -> Integers:
        """The targets' numbers in the flattened table."""
        return np.arange(self.count) if self.inside is None else np.flatnonzero(self.inside)

    def pick(self, cells: Integers) -> Scatter:
        rows, columns = np.divmod(cells, len(self.x))
        inputs = np.stack([self.x[columns], self.y[rows]])
        if self.chart.ellipsoid is None:
            return Scatter(self.chart.place(inputs))
        return Scatter(self.chart.place(inputs), self.chart, inputs)


@dataclass(frozen=True, eq=False)
class Request:
    """Targets, their drift, and the arrays that a solver fills for them."""

    targets: Scatter | Lattice
    drift: list[Floats]  # each broadcasts to the targets' shape
    mean: Floats  # (k, rows, columns)
    variance: Floats  # (rows, columns)

    def pick(self, cells: Integers) -> "Request":
        """A request for some of the cells, with result arrays of its own."""
        index = np.divmod(cells, self.targets.shape[1])
        drift = [np.broadcast_to(term, self.targets.shape)[index] for term in self.drift]
        mean, variance = np.empty((len(self.mean), 1, len(cells))), np.empty((1, len(cells)))
        return Request(self.targets.pick(cells), drift, mean, variance)

    def put(self, cells: Integers, part: "Request", variance: bool = True) -> None:
        """Takes over the results of `pick(cells)`."""
        rows, columns = np.divmod(cells, self.targets.shape[1])
        self.mean[:, rows, columns] = part.mean[:, 0]
        if variance:
            self.variance[rows, columns] = part.variance[0]
