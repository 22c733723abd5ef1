"""The two layouts of targets that solvers serve, and where their results go."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import core
from ..arrays import Booleans, Floats, Integers
from ..core.progress import progress
from ..core.threads import run
from ..covariance.description import Description, split_point_effects, stacked, variances_at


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

    def at_level(self, level: Floats) -> "Chart":
        """Of the first two coordinates, with the others fixed."""
        kept = self.matrix.shape[1] - len(level)
        offset = self.offset + self.matrix[:, kept:] @ level
        return Chart(self.matrix[:, :kept], offset, self.ellipsoid)

    def padded(self, rows: int) -> "Chart":
        """With zeros for the core's further rows."""
        more = 0, rows - len(self.offset)
        return Chart(np.pad(self.matrix, (more, (0, 0))), np.pad(self.offset, more), self.ellipsoid)

    def place(self, inputs: Floats, threads: int | None = None) -> Floats:
        positions = np.empty((len(self.matrix), inputs.shape[1]))
        run(core.native.Placement(self.compiled(), inputs, positions), threads)
        return positions


@dataclass(frozen=True, eq=False)
class Scatter:
    """Targets anywhere, as a table of one row. On a curved chart, they bring their inputs."""

    positions: Floats  # (dims, m)
    chart: Chart | None = None
    inputs: Floats | None = None
    features: Floats | None = None
    support: tuple[Floats, Floats] | None = None  # of areas: the rows of each node, and its weight
    tags: Floats | None = None  # of samples that are held out from a cokriging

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
        inputs, features, tags = (
            None if own is None else own.take(cells, axis=-1)
            for own in (self.inputs, self.features, self.tags)
        )
        support = self.support and (self.support[0].take(cells, axis=2), self.support[1])
        positions = self.positions.take(cells, axis=1)
        return Scatter(positions, self.chart, inputs, features, support, tags)

    @property
    def rows(self) -> Floats:
        return stacked(self.positions, self.features, 0.0 if self.tags is None else self.tags)

    def priors(
        self, description: Description, covariance: "core.native.Covariance", threads: int | None
    ) -> tuple[Floats, "core.native.Supports | None"]:
        """The targets' own variances and, if they are areas, their supports."""
        if self.support is None:
            return variances_at(description, self.positions, self.features), None
        averaged = core.native.Covariance(split_point_effects(description)[0], covariance.dims)
        supports = core.native.Supports(averaged, *self.support)
        variances = run(core.native.SupportVariances(supports), threads).out
        return np.asarray(variances)[: self.count], supports


@dataclass(frozen=True, eq=False)
class Lattice:
    """Targets at every (y, x) of two monotonic axes of a chart, but for those masked out."""

    x: Floats
    y: Floats
    chart: Chart
    inside: Booleans | None = None
    cokriged: bool = False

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
            return self._on_plane(self.x[None, :], self.y[:, None])
        return list(self.band(np.s_[:]).positions.reshape(-1, *self.shape))

    def _on_plane(self, x: Floats, y: Floats) -> list[Floats]:
        """A flat chart's first two positions each follow one of x and y, and the rest neither."""
        turned = [
            along_x * x if along_x else along_y * y for along_x, along_y in self.chart.matrix[:2]
        ]
        return [*turned, *map(np.asarray, self.chart.offset[2:])]

    def cells(self) -> Integers:
        """The targets' numbers in the flattened table."""
        return np.arange(self.count) if self.inside is None else np.flatnonzero(self.inside)

    def pick(self, cells: Integers) -> Scatter:
        rows, columns = np.divmod(cells, len(self.x))
        return self._scatter(np.stack([self.x[columns], self.y[rows]]))

    def band(self, rows: slice) -> Scatter:
        """All the cells in some rows."""
        y = self.y[rows]
        inputs = np.empty((2, len(y), len(self.x)))
        inputs[0], inputs[1] = self.x, y[:, None]
        return self._scatter(inputs.reshape(2, -1))

    def _scatter(self, inputs: Floats) -> Scatter:
        features = np.zeros((1, inputs.shape[1])) if self.cokriged else None
        if self.chart.ellipsoid is not None:
            return Scatter(self.chart.place(inputs), self.chart, inputs, features)
        positions = np.stack(np.broadcast_arrays(*self._on_plane(*inputs)))
        return Scatter(positions, features=features)


@dataclass(frozen=True, eq=False)
class Request:
    """Targets, their drift, and the arrays that a solver fills for them."""

    targets: Scatter | Lattice
    drift: list[Floats]  # each broadcasts to the targets' shape
    mean: Floats  # (k, rows, columns)
    variance: Floats  # (rows, columns)
    threads: int | None
    share: float = 1.0  # of the whole map, over which the solver's set-up is spread
    needs_variance: bool = True  # if not, a solver may leave it unset

    def pick(self, cells: Integers) -> "Request":
        """A request for some of the cells, with result arrays of its own."""
        index = np.divmod(cells, self.targets.shape[1])
        drift = [np.broadcast_to(term, self.targets.shape)[index] for term in self.drift]
        return self._part(self.targets.pick(cells), drift)

    def scattered(
        self, size: int, cells: Integers | None = None, variance: bool = True
    ) -> Iterator[tuple[Scatter, "Request"]]:
        """The targets, or the given cells, as scattered ones, about `size` at a time.

        Each part's results are taken over when the next is asked for.
        """
        targets = self.targets
        if cells is None and isinstance(targets, Scatter):
            yield targets, self
            return
        whole = cells is None and isinstance(targets, Lattice) and targets.inside is None
        if cells is None and not whole:
            cells = targets.cells()
        with progress("Kriging", targets.count if cells is None else len(cells)) as stage:
            for part, where in self._bands(size) if cells is None else self._picks(cells, size):
                assert isinstance(part.targets, Scatter)
                with stage.part(part.targets.count):
                    yield part.targets, part
                shape = (-1, targets.shape[1]) if whole else (-1,)
                for mean, found in zip(self.mean, part.mean, strict=True):
                    mean[where] = found.reshape(shape)
                if variance:
                    self.variance[where] = part.variance.reshape(shape)

    def _bands(self, size: int) -> Iterator[tuple["Request", Any]]:
        assert isinstance(self.targets, Lattice)
        shape = self.targets.shape
        height = max(1, size // shape[1])
        for top in range(0, shape[0], height):
            rows = np.s_[top : top + height]
            drift = [np.broadcast_to(t, shape)[rows].ravel() if t.ndim else t for t in self.drift]
            yield self._part(self.targets.band(rows), drift), rows

    def _picks(self, cells: Integers, size: int) -> Iterator[tuple["Request", Any]]:
        for start in range(0, len(cells), size):
            batch = cells[start : start + size]
            yield self.pick(batch), np.divmod(batch, self.targets.shape[1])

    def _part(self, targets: Scatter, drift: list[Floats]) -> "Request":
        results = np.empty((len(self.mean) + 1, *targets.shape))
        return replace(self, targets=targets, drift=drift, mean=results[:-1], variance=results[-1])
