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

_DIAGONAL_BLOCK = 64
_CHECKED = 300  # points, for being positive definite


@dataclass(frozen=True)
class Source:
    """With no function, the user's own coordinates. Otherwise function(X), or if `pairwise`
    function(X, Y) between the points and the anchors, in the layout of the core's `listed`.
    """

    axes: tuple[int, ...] | None
    function: Callable[..., Any] | None = None
    pairwise: bool = False

    def _call(self, *sets: Floats) -> Floats:
        assert self.function is not None
        name = getattr(self.function, "__name__", "of the kernel")
        found = as_floats(self.function(*(points.T.copy() for points in sets)), f"{name}'s result")
        counts = tuple(points.shape[1] for points in sets)
        shaped = found.shape[: len(counts)] == counts and found.ndim <= 2 and found.size > 0
        if not (shaped and np.isfinite(found).all()):
            wanted = f"shape {counts}" if self.pairwise else f"a row for each of {counts[0]} points"
            fault = "NaN or infinities" if shaped else f"shape {found.shape}"
            raise KrigingError(
                f"The function {name} must return finite numbers, with {wanted}, not {fault}."
            )
        return found.reshape(counts[0], -1)

    def rows(self, coordinates: Floats, anchors: Floats) -> Floats:
        numbered, count = coordinates is anchors, coordinates.shape[1]
        if self.axes is not None:
            coordinates, anchors = coordinates[list(self.axes)], anchors[list(self.axes)]
        if self.function is None:
            return coordinates
        if not self.pairwise:
            return self._call(coordinates).T
        size = anchors.shape[1]
        what = f"A Custom kernel between {size:,} and {count:,} points"
        require_memory(48 * size * count, what, "Build it from the other kernels, or use fewer.")
        blocks = np.array_split(coordinates, -(-count // _DIAGONAL_BLOCK), axis=1)
        own = np.concatenate([self._call(block, block).diagonal() for block in blocks])
        return np.vstack(
            [numbered * np.arange(1, count + 1), own, self._call(anchors, coordinates)]
        )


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
    anchors: Floats  # the samples' coordinates
    places: dict[Source, range]  # among the rows of the points
    levels: dict[Source, float]  # the mean over the anchors of a point's product with itself

    @classmethod
    def over(
        cls, sources: Iterable[Source], anchors: Floats, first: int
    ) -> tuple["Features", Floats]:
        """With the anchors' own rows."""
        places, levels, blocks = {}, {}, []
        for source in dict.fromkeys(sources):
            if source.axes and max(source.axes) >= len(anchors):
                raise KrigingError(
                    f"axes={source.axes} counts from 0, and the points have {len(anchors)} "
                    "coordinates."
                )
            blocks.append(rows := source.rows(anchors, anchors))
            if source.pairwise:
                _require_covariance(rows[2:])
            places[source], first = range(first, first + len(rows)), first + len(rows)
            squares = rows[1] if source.pairwise else np.sum(rows**2, axis=0)
            levels[source] = float(np.abs(squares).mean()) or 1.0
        return cls(anchors, places, levels), np.vstack(blocks)

    def __len__(self) -> int:
        return sum(map(len, self.places.values()))

    def at(self, coordinates: Floats) -> Floats:
        rows = np.vstack([source.rows(coordinates[:], self.anchors) for source in self.places])
        if len(rows) != len(self):
            raise KrigingError("A Basis function must return the same number of columns each time.")
        return rows
