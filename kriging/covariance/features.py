"""The rows that points carry for kernels that are no function of distance.

Users' functions run here, in Python, once for each point. The core only reads their results.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, as_floats
from ..core.memory import require_memory
from ..errors import KrigingError

# Both are judgements, which keep the work small beside that of pairing points with all the samples.
_DIAGONAL_BLOCK = (
    64  # points in one call of a pairwise function, of which only the diagonal is kept
)
_CHECKED = 300  # the most points at which such a function is checked for being positive definite


@dataclass(frozen=True)
class Source:
    """Where some rows of features come from.

    With no function, they are the coordinates on `axes`. Otherwise they are function(X) or, if
    `pairwise`, function(X, Y) between the points and the anchors, as the core's `listed` reads it.
    """

    axes: tuple[int, ...] | None
    function: Callable[..., Any] | None = None
    pairwise: bool = False

    def _call(self, *sets: Floats) -> Floats:
        assert self.function is not None
        name = getattr(self.function, "__name__", "of the kernel")
        values = as_floats(self.function(*(points.T.copy() for points in sets)), f"{name}'s result")
        counts = tuple(points.shape[1] for points in sets)
        shaped = values.shape[: len(counts)] == counts and values.ndim <= 2 and values.size > 0
        if not (shaped and np.isfinite(values).all()):
            wanted = f"shape {counts}" if self.pairwise else f"a row for each of {counts[0]} points"
            fault = "NaN or infinities" if shaped else f"shape {values.shape}"
            raise KrigingError(
                f"The function {name} must return finite numbers, with {wanted}, not {fault}."
            )
        return values.reshape(counts[0], -1)

    def rows(self, coordinates: Floats, anchors: Floats) -> Floats:
        """The features (rows, n) of `coordinates` (d, n), which may be the anchors themselves."""
        count = coordinates.shape[1]
        numbers = np.arange(1, count + 1) if coordinates is anchors else np.zeros(count)
        if self.axes is not None:
            coordinates = coordinates[list(self.axes)]
            anchors = anchors[list(self.axes)]
        if self.function is None:
            return coordinates
        if not self.pairwise:
            return self._call(coordinates).T
        size = anchors.shape[1]
        what = f"A Custom kernel between {size:,} and {count:,} points"
        require_memory(48 * size * count, what, "Build it from the other kernels, or use fewer.")
        blocks = np.array_split(coordinates, -(-count // _DIAGONAL_BLOCK), axis=1)
        variances = np.concatenate([self._call(block, block).diagonal() for block in blocks])
        return np.vstack([numbers, variances, self._call(anchors, coordinates)])


def _require_covariance(matrix: Floats) -> None:
    some = matrix[:: len(matrix) // _CHECKED + 1, :: len(matrix) // _CHECKED + 1]
    limit = 1e-8 * len(some) * np.abs(some).max()
    least = min(np.linalg.eigvalsh(some)[0], matrix.diagonal().min())
    if np.abs(some - some.T).max() > limit or least < -limit:
        cause = f"has an eigenvalue of {least:.3g}" if least < -limit else "is not symmetric"
        raise KrigingError(
            f"The Custom function is no covariance at these points: its matrix {cause}. "
            "Use a positive definite function."
        )


@dataclass(frozen=True, eq=False)
class Features:
    """The rows that a kernel's sources take among those of the points."""

    anchors: Floats  # the samples' coordinates
    places: dict[Source, range]  # among the rows of the points
    levels: dict[Source, float]  # the mean over the anchors of a point's product with itself

    @classmethod
    def over(
        cls, sources: Iterable[Source], anchors: Floats, first: int
    ) -> tuple["Features", Floats]:
        """Lay out the sources from row `first` on. It also returns the anchors' features."""
        places = {}
        levels = {}
        blocks = []
        for source in dict.fromkeys(sources):
            if source.axes and max(source.axes) >= len(anchors):
                raise KrigingError(
                    f"axes={source.axes} counts from 0, and the points have {len(anchors)} "
                    "coordinates."
                )
            rows = source.rows(anchors, anchors)
            blocks.append(rows)
            if source.pairwise:
                _require_covariance(rows[2:])
            places[source] = range(first, first + len(rows))
            first += len(rows)
            squares = rows[1] if source.pairwise else np.sum(rows**2, axis=0)
            level = float(np.abs(squares).mean())
            levels[source] = level if level > 0 else 1.0
        return cls(anchors, places, levels), np.vstack(blocks)

    def __len__(self) -> int:
        return sum(map(len, self.places.values()))

    def at(self, coordinates: Floats) -> Floats:
        """The features (rows, n) of targets at `coordinates` (d, n)."""
        # A view, so that targets at the anchors are not taken for the anchors themselves.
        rows = np.vstack([source.rows(coordinates[:], self.anchors) for source in self.places])
        if len(rows) != len(self):
            raise KrigingError("A Basis function must return the same number of columns each time.")
        return rows
