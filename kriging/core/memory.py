"""Refuses work that cannot fit in memory before any of it is done."""

from pathlib import Path

import psutil

from ..errors import KrigingError
from .containers import free_memory_in, groups_of

# Where a container's own limit is, even in a sandbox whose /proc does not list the groups.
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_ALWAYS_FITS = 1e8  # bytes; a judgement, which spares small jobs the time of asking the system


def available_bytes() -> int:
    """The memory that is left: the least of the machine's, a container's and the process's."""
    groups = {_CONTAINER_LIMIT.parent, *groups_of("memory")}
    limits = [psutil.virtual_memory().available, *free_memory_in(groups)]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            limits.append(address_space - process.memory_info().vms)
    return min(limits)


def fits_in_memory(size: float) -> bool:
    """Whether `size` more bytes can be had."""
    return size < _ALWAYS_FITS or size <= available_bytes()


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise `KrigingError`, naming `what` and the `remedy`, unless `size` bytes can be had."""
    if not fits_in_memory(size):
        raise KrigingError(
            f"{what} needs {size / 1e9:,.1f} GB of memory, and "
            f"{available_bytes() / 1e9:,.1f} GB is available. {remedy}"
        )
