"""Noticing that the files which a model reads from have been written again."""

import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...errors import KrigingError

# Files up to this size are known by their bytes, so that touching them or writing the same again
# changes nothing. That takes about 10 ms. Larger ones are known by their size and time.
_CHECKSUM_BYTES = 16 << 20


class _State(NamedTuple):
    size: int
    modified: int  # in nanoseconds; a program may set it back
    changed: int  # in nanoseconds; only the system sets it


def _states(files: tuple[Path, ...]) -> list[_State]:
    return [
        _State(status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        for status in map(os.stat, files)
    ]


def _checksum(files: tuple[Path, ...]) -> int:
    checksum = 0
    for file in files:
        checksum = zlib.crc32(file.read_bytes(), checksum)
    return checksum


@dataclass(frozen=True)
class Revision:
    """Some files as they were when a raster was first opened."""

    files: tuple[Path, ...]
    states: list[_State]
    checksum: int | None

    @classmethod
    def of(cls, paths: Iterable[str | Path]) -> "Revision":
        """The present revision of those paths that are files on the disk."""
        files = tuple(Path(path).absolute() for path in paths if os.path.isfile(path))
        states = _states(files)
        small = sum(state.size for state in states) <= _CHECKSUM_BYTES
        return cls(files, states, _checksum(files) if small else None)

    def require_current(self, label: str) -> None:
        """Refuses to go on if the files of the raster that is called `label` have changed."""
        if not self._is_current():
            raise KrigingError(
                f"The raster {label} has been changed or moved since the model read it. Fit the "
                "model again, or name the raster anew, as in model.grid(covariates={name: raster})."
            )

    def _is_current(self) -> bool:
        try:
            states = _states(self.files)
            if states == self.states:
                return True
            pairs = list(zip(states, self.states, strict=True))
            if any(now.size != then.size for now, then in pairs):
                return False
            if self.checksum is None:
                return all(now.modified == then.modified for now, then in pairs)
            return _checksum(self.files) == self.checksum
        except OSError:
            return False
