"""Keeps the factors of a family of models, such as a year of days, within one budget."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from uuid import uuid4
from weakref import WeakValueDictionary

from ..core.once import lock_of, once
from ..covariance.description import Description
from .conditioning import LARGEST_ROUND_OFF, round_off
from .exact import ExactSolver, factored
from .samples import Samples
from .tiled import Tiling

# Bytes of factors that are kept besides the latest. That is all of them for a dozen members of 300
# samples, whose set-up would otherwise be a notable part of each call.
BUDGET = 16_000_000
BYTES_FOR_A_PAIR = 12  # of samples: a triangle each for the factor and the inverse, and workspace

_CACHES: "WeakValueDictionary[str, FactorCache]" = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class _Entry:
    matrix_key: Hashable  # the same for members that have one covariance matrix
    tiling: Tiling

    @property
    def size(self) -> int:
        """The bytes that the entry may take."""
        return BYTES_FOR_A_PAIR * len(self.tiling.system.samples) ** 2


class FactorCache:
    """A cache of the systems that were used last.

    A member whose system was dropped factors it again, unless another member has the same matrix.
    """

    def __init__(self, name: str | None = None) -> None:
        self.name = name or uuid4().hex
        self._entries: dict[str, _Entry] = {}  # from the longest unused to the latest
        _CACHES[self.name] = self

    def __reduce__(self) -> tuple[Callable[[str], "FactorCache"], tuple[str]]:
        """Members that reach another process one by one meet in one cache there too."""
        return _cache_named, (self.name,)

    def tiling_for(self, solver: "CachedSolver") -> Tiling:
        """The solver's system, with what its maps have prepared so far."""
        key = solver.matrix_key  # takes the solver's lock, which must not be done under the cache's
        with lock_of(self):
            entry = self._entries.pop(solver.name, None)
            if entry is None:
                entry = _Entry(key, self._borrowed(key, solver.samples) or self._factored(solver))
            self._make_room()
            self._entries[solver.name] = entry
            return entry.tiling

    def _make_room(self) -> None:
        while sum(entry.size for entry in self._entries.values()) > BUDGET:
            del self._entries[next(iter(self._entries))]

    def _borrowed(self, matrix_key: Hashable, samples: Samples) -> Tiling | None:
        """On the factor of another member, if that needed no stabilising for either's values."""
        for entry in self._entries.values():
            if entry.matrix_key == matrix_key and entry.tiling.system.jitter == 0:
                tiling = entry.tiling.over(samples)
                if round_off(tiling.system) <= LARGEST_ROUND_OFF:
                    return tiling
        return None

    def _factored(self, solver: "CachedSolver") -> Tiling:
        self._make_room()
        return Tiling(factored(solver.description, solver.samples, solver.threads))


def _cache_named(name: str) -> FactorCache:
    return _CACHES.get(name) or FactorCache(name)


class CachedSolver(ExactSolver):
    """An exact solver that leaves its system in a cache. `kernel_key` tells kernels apart."""

    def __init__(
        self,
        description: Description,
        samples: Samples,
        threads: int | None,
        cache: FactorCache,
        kernel_key: Hashable,
    ) -> None:
        super().__init__(description, samples, threads)
        self.name = uuid4().hex
        self._cache = cache
        self._kernel_key = kernel_key

    @once
    def matrix_key(self) -> Hashable:
        """All that the covariance matrix depends on."""
        samples = self.samples
        digest = hashlib.sha256()
        digest.update(repr(samples.group_variances).encode())
        arrays = samples.positions, samples.noise, samples.tags, samples.features
        for array in *arrays, samples.groups, samples.group_shapes:
            if array is not None:
                digest.update(array.tobytes())
        return self._kernel_key, samples.domain.scales, samples.domain.tolerance, digest.digest()

    @property
    def tiling(self) -> Tiling:
        """The system from the cache, which factors it again if it was dropped."""
        return self._cache.tiling_for(self)
