"""Keeps the factors of a family of models, such as a year of days, within one budget."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

from ..core.once import lock_of, once
from ..covariance.description import Description
from .conditioning import LARGEST_ROUND_OFF, round_off, stable_system
from .exact import ExactSolver, require_room_for_exact
from .samples import Samples
from .system import System
from .tiled import Tiling

# Bytes of factors that are kept besides the latest. That is all of them for a dozen members of 300
# samples, whose set-up would otherwise be a notable part of each call.
BUDGET = 16_000_000
BYTES_FOR_A_PAIR = 12  # of samples: a triangle each for the factor and the inverse, and workspace

_SHELVES: "WeakValueDictionary[str, Shelf]" = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class _Entry:
    matrix: Hashable  # the same for members that have one covariance matrix
    tiling: Tiling

    @property
    def size(self) -> int:
        return BYTES_FOR_A_PAIR * len(self.tiling.system.samples) ** 2


class Shelf:
    """Holds the systems that were used last. A member whose system was dropped factors it again,
    unless another member has the same matrix.
    """

    def __init__(self, name: str | None = None) -> None:
        self.name = name or uuid4().hex
        self._entries: dict[str, _Entry] = {}  # from the longest unused to the latest
        _SHELVES[self.name] = self

    def __reduce__(self) -> tuple[Any, ...]:
        """Members that reach another process one by one meet on one shelf there too."""
        return _shelf_named, (self.name,)

    def tiling_for(self, solver: "ShelvedSolver") -> Tiling:
        """The solver's system, with what its maps have prepared so far."""
        matrix = solver.matrix  # takes the solver's lock, which must not be done under the shelf's
        with lock_of(self):
            entry = self._entries.pop(solver.name, None)
            if entry is None:
                entry = _Entry(
                    matrix, self._borrowed(matrix, solver.samples) or self._factored(solver)
                )
            self._make_room()
            self._entries[solver.name] = entry
            return entry.tiling

    def _make_room(self) -> None:
        while sum(entry.size for entry in self._entries.values()) > BUDGET:
            del self._entries[next(iter(self._entries))]

    def _borrowed(self, matrix: Hashable, samples: Samples) -> Tiling | None:
        """On the factor of another member, if that needed no stabilising for either's values."""
        for entry in self._entries.values():
            if entry.matrix == matrix and entry.tiling.system.jitter == 0:
                system = entry.tiling.system.over(samples)
                if round_off(system) <= LARGEST_ROUND_OFF:
                    return _tiling_like(entry.tiling, system)
        return None

    def _factored(self, solver: "ShelvedSolver") -> Tiling:
        self._make_room()
        require_room_for_exact(len(solver.samples))
        return Tiling(stable_system(solver.description, solver.samples, solver.threads))


def _tiling_like(other: Tiling, system: System) -> Tiling:
    """For a system with the other's factor, and so with its inverse too."""
    tiling = Tiling(system)
    tiling._roots.update(other._roots.copy())
    return tiling


def _shelf_named(name: str) -> Shelf:
    return _SHELVES.get(name) or Shelf(name)


class ShelvedSolver(ExactSolver):
    """An exact solver that leaves its system on a shelf. `kernel` tells kernels apart."""

    def __init__(
        self,
        description: Description,
        samples: Samples,
        threads: int | None,
        shelf: Shelf,
        kernel: Hashable,
    ) -> None:
        super().__init__(description, samples, threads)
        self.shelf = shelf
        self.kernel = kernel
        self.name = uuid4().hex

    @once
    def matrix(self) -> Hashable:
        """All that the covariance matrix depends on."""
        samples = self.samples
        digest = hashlib.sha256()
        for array in samples.positions, samples.noise, samples.tags, samples.features:
            digest.update(b"" if array is None else array.tobytes())
        return self.kernel, samples.domain.scales, samples.domain.tolerance, digest.digest()

    @property
    def tiling(self) -> Tiling:
        seeded = "system" in vars(self)  # a solver that was given its system needs no shelf
        return super().tiling if seeded else self.shelf.tiling_for(self)

    @property
    def system(self) -> System:
        return vars(self).get("system") or self.tiling.system
