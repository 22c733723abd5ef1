"""The two layouts of targets that solvers serve, and where their results go."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .. import core
from ..arrays import Booleans, Floats, Integers
from ..core.progress import progress
from ..core.threads import run
from ..covariance.description import Description, split_point_effects, stacked, variances_at

_Where = slice | tuple[Integers, Integers]  # whole rows of a table, or the row and column of cells


@dataclass(frozen=True, eq=False)
class Chart:
    """The map position = matrix g(u) + offset, from a target's coordinates u, its inputs.

    g is the identity or, with an ellipsoid (semi-major axis, squared eccentricity), takes
    longitude and latitude in radians to Earth-centred coordinates.
    """

    matrix: Floats
    offset: Floats
    ellipsoid: tuple[float, float] | None = None

    def compiled(self) -> "core.native.Chart":
        """The chart, as the core evaluates it."""
        return core.native.Chart(np.ascontiguousarray(self.matrix), self.offset, self.ellipsoid)

    def at_level(self, level: Floats) -> "Chart":
        """The chart of the leading coordinates, with the last ones fixed at a level."""
        kept = self.matrix.shape[1] - len(level)
        offset = self.offset + self.matrix[:, kept:] @ level
        return Chart(self.matrix[:, :kept], offset, self.ellipsoid)

    def padded(self, rows: int) -> "Chart":
        """The chart with so many rows, of which those after a position's are zero."""
        more = 0, rows - len(self.offset)
        return Chart(np.pad(self.matrix, (more, (0, 0))), np.pad(self.offset, more), self.ellipsoid)

    def place(self, inputs: Floats, threads: int | None = None) -> Floats:
        """The positions (dims, m) of inputs that have one row for each coordinate."""
        positions = np.empty((len(self.matrix), inputs.shape[1]))
        run(core.native.Placement(self.compiled(), inputs, positions), threads)
        return positions


@dataclass(frozen=True, eq=False)
class Scatter:
    """m targets anywhere, as a table of one row.

    Attributes
    ----------
    positions
        Of shape (dims, m).
    chart, inputs
        On the globe, the chart and the coordinates on it from which the positions came.
    features
        Of shape (rows, m), for kernels that are no function of distance.
    support
        If the targets are areas: the core's rows (nodes, rows, m) of their quadrature nodes, and
        each node's weight.
    tags
        If the targets are samples that are held out from a cokriging: their sites' tags.
    """

    positions: Floats
    chart: Chart | None = None
    inputs: Floats | None = None
    features: Floats | None = None
    support: tuple[Floats, Floats] | None = None
    tags: Floats | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of the table that the results fill."""
        return 1, self.positions.shape[1]

    @property
    def count(self) -> int:
        """The number of targets."""
        return self.positions.shape[1]

    def axes(self) -> list[Floats]:
        """The positions along each axis."""
        return list(self.positions)

    def cells(self) -> Integers:
        """The targets' numbers in the flattened table."""
        return np.arange(self.count)

    def pick(self, cells: Integers) -> "Scatter":
        """The targets with these numbers."""

        def picked(array: Floats | None) -> Floats | None:
            return None if array is None else array.take(cells, axis=-1)

        support = None
        if self.support is not None:
            nodes, weights = self.support
            support = nodes.take(cells, axis=2), weights
        return Scatter(
            self.positions.take(cells, axis=1),
            self.chart,
            picked(self.inputs),
            picked(self.features),
            support,
            picked(self.tags),
        )

    @property
    def rows(self) -> Floats:
        """The positions, tags and features, stacked as the core reads them."""
        return stacked(self.positions, self.features, 0.0 if self.tags is None else self.tags)

    def priors(
        self, description: Description, covariance: "core.native.Covariance", threads: int | None
    ) -> tuple[Floats, "core.native.Supports | None"]:
        """The targets' prior variances and, if they are areas, their supports."""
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
    inside: Booleans | None = None  # (y, x), or None for every cell
    cokriged: bool = False  # then each target has the main variable's number as its feature

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of the table that the results fill."""
        return len(self.y), len(self.x)

    @property
    def count(self) -> int:
        """The number of targets, without the cells that are masked out."""
        if self.inside is None:
            return len(self.y) * len(self.x)
        return int(np.count_nonzero(self.inside))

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
        """The cells with these numbers in the flattened table."""
        rows, columns = np.divmod(cells, len(self.x))
        return self._scatter(np.stack([self.x[columns], self.y[rows]]))

    def band(self, rows: slice) -> Scatter:
        """All the cells in some rows."""
        y = self.y[rows]
        inputs = np.empty((2, len(y), len(self.x)))
        inputs[0] = self.x
        inputs[1] = y[:, None]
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

        Each part's means, and its variances if `variance` is true, are copied into this request
        when the next part is asked for.
        """
        targets = self.targets
        if cells is None and isinstance(targets, Scatter):
            yield targets, self
            return
        if cells is None and isinstance(targets, Lattice) and targets.inside is None:
            count = targets.count
            parts = self._bands(size)
            shape: tuple[int, ...] = (-1, targets.shape[1])
        else:
            if cells is None:
                cells = targets.cells()
            count = len(cells)
            parts = self._picks(cells, size)
            shape = (-1,)
        with progress("Kriging", count) as stage:
            for part, where in parts:
                assert isinstance(part.targets, Scatter)
                with stage.part(part.targets.count):
                    yield part.targets, part
                for mean, part_mean in zip(self.mean, part.mean, strict=True):
                    mean[where] = part_mean.reshape(shape)
                if variance:
                    self.variance[where] = part.variance.reshape(shape)

    def _bands(self, size: int) -> Iterator[tuple["Request", _Where]]:
        assert isinstance(self.targets, Lattice)
        shape = self.targets.shape
        height = max(1, size // shape[1])
        for top in range(0, shape[0], height):
            rows = np.s_[top : top + height]
            drift = [
                np.broadcast_to(term, shape)[rows].ravel() if term.ndim else term
                for term in self.drift
            ]
            yield self._part(self.targets.band(rows), drift), rows

    def _picks(self, cells: Integers, size: int) -> Iterator[tuple["Request", _Where]]:
        for start in range(0, len(cells), size):
            batch = cells[start : start + size]
            yield self.pick(batch), np.divmod(batch, self.targets.shape[1])

    def _part(self, targets: Scatter, drift: list[Floats]) -> "Request":
        results = np.empty((len(self.mean) + 1, *targets.shape))
        return replace(self, targets=targets, drift=drift, mean=results[:-1], variance=results[-1])
