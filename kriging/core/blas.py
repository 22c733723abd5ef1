"""Holds BLAS to one thread, so that our own threads do not each start a pool of theirs.

OpenBLAS as NumPy and SciPy ship it has one limit for the whole process. MKL, and a BLAS that is
built on OpenMP, have a limit for each calling thread, which only that thread can set or restore.
"""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from threadpoolctl import LibController, ThreadpoolController


class _Libraries(NamedTuple):
    process_wide: list[LibController]
    per_thread: list[LibController]


def _has_limit_per_thread(library: LibController) -> bool:
    """Found by trial, as it depends on the build, the platform and threadpoolctl's release."""
    if library.internal_api == "openblas" and library.threading_layer != "openmp":
        return False
    before = library.num_threads
    trial = threading.Thread(target=library.set_num_threads, args=[2 if before == 1 else 1])
    trial.start()
    trial.join()
    if library.num_threads == before:
        return True
    library.set_num_threads(before)
    return False


@cache
def _libraries() -> _Libraries:
    libraries = _Libraries([], [])
    for library in ThreadpoolController().select(user_api="blas").lib_controllers:
        if _has_limit_per_thread(library):
            libraries.per_thread.append(library)
        else:
            libraries.process_wide.append(library)
    return libraries


def _set_limit(library: LibController, threads: int) -> None:
    """threadpoolctl lets only one living thread set OpenBLAS's limit, until that is cleared.

    Our last user may not be our first, and the caller's own limits must work afterwards.
    """
    clear = getattr(library, "clear_controlling_thread", lambda force: None)
    clear(force=True)
    library.set_num_threads(threads)
    clear(force=True)


class _Limit:
    """A limit of one thread, which its first user sets and its last user lifts."""

    def __init__(self) -> None:
        self.users = 0
        self.earlier: list[tuple[LibController, int]] = []

    def enter(self, libraries: Sequence[LibController]) -> None:
        if self.users == 0:
            self.earlier = [(library, library.num_threads) for library in libraries]
            for library in libraries:
                _set_limit(library, 1)
        self.users += 1

    def leave(self) -> None:
        self.users -= 1
        if self.users <= 0:
            self.lift()

    def lift(self) -> None:
        for library, threads in self.earlier:
            _set_limit(library, threads)
        self.earlier = []
        self.users = 0


class _ThreadLimit(_Limit, threading.local):
    """The same, kept apart for each thread."""


_lock = threading.Lock()
_process_limit = _Limit()
_thread_limit = _ThreadLimit()


def _reset_in_child() -> None:
    """A forked child inherits none of the threads that held the lock or the limit."""
    global _lock
    _lock = threading.Lock()
    _process_limit.lift()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_in_child)


def limit_worker() -> None:
    """Holds BLAS to one thread for the whole life of the calling thread, which is one of ours."""
    _thread_limit.enter(_libraries().per_thread)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Within it, the calling thread's BLAS uses one thread. Calls may nest and overlap."""
    with _lock:
        libraries = _libraries()
        _process_limit.enter(libraries.process_wide)
        _thread_limit.enter(libraries.per_thread)
    try:
        yield
    finally:
        with _lock:
            _thread_limit.leave()
            _process_limit.leave()
