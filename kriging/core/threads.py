"""Runs the core's jobs on a pool of threads, with BLAS held to one thread in each."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Protocol, TypeVar

from threadpoolctl import ThreadpoolController

from ..errors import positive_integer
from .progress import progress, refresh

MAX_THREADS = 512
# Read once, as OpenMP does: starting a local Dask cluster sets it in the caller's process too.
_LIMIT = os.environ.get("OMP_NUM_THREADS", "")
WORTH_SHARING = 3e6  # multiply-adds; less takes no longer than waking a thread
WORTH_WATCHING = 5e9  # for more, the caller stays in Python, where Ctrl-C reaches it
_LABELS = {
    "Assembly": "Assembling",
    "Calls": "Reprojecting",
    "Gradient": "Differentiating",
    "KernelCholesky": "Factoring",
    "MatrixCholesky": "Factoring",
    "MaxMinOrder": "Ordering",
    "NeighbourLists": "Searching",
    "Summaries": "Indexing",
    "Tree": "Indexing",
    "TriangularInverse": "Inverting",
    "TriangularSquare": "Inverting",
    "Vecchia": "Conditioning",
}


class Job(Protocol):
    @property
    def tasks(self) -> int: ...
    @property
    def cost(self) -> float: ...
    @property
    def progress(self) -> float: ...
    def work(self) -> None: ...
    def cancel(self) -> None: ...


AnyJob = TypeVar("AnyJob", bound=Job)


class Calls:
    """A job of Python calls that let go of the GIL, as PROJ's do."""

    def __init__(self, calls: Sequence[Callable[[], object]], cost: float) -> None:
        self.tasks, self.cost, self._waiting = len(calls), cost, deque(calls)

    @property
    def progress(self) -> float:
        return 1 - len(self._waiting) / self.tasks

    def work(self) -> None:
        while True:
            try:
                call = self._waiting.popleft()
            except IndexError:
                return
            call()

    def cancel(self) -> None:
        self._waiting.clear()


class _Process:
    """What all calls share. BLAS has one limit for the whole process, so its users are counted."""

    def __init__(self) -> None:
        self.blas_limit = ExitStack()
        self.reset()

    def reset(self) -> None:
        """Starts afresh, as a forked child must: it inherits no threads."""
        self.pool = ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="kriging")
        self.lock = threading.Lock()
        self.blas_users = 0
        self.blas_limit.close()


_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_process.reset)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _release_control() -> None:
    """threadpoolctl ignores all threads but the one that last set a limit, while that one lives.

    Our last user may not be our first, and the caller's own limits must work afterwards.
    """
    for library in _blas().lib_controllers:
        if hasattr(library, "clear_controlling_thread"):
            library.clear_controlling_thread(force=True)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    with _process.lock:
        if _process.blas_users == 0:
            _process.blas_limit.enter_context(_blas().limit(limits=1))
        _process.blas_users += 1
    try:
        yield
    finally:
        with _process.lock:
            _process.blas_users -= 1
            if _process.blas_users == 0:
                _release_control()
                _process.blas_limit.close()
                _release_control()


def count_threads(threads: int | None) -> int:
    """By default every core that the process may use, within OMP_NUM_THREADS.

    joblib and Dask set that variable in their workers.
    """
    if threads is not None:
        return min(positive_integer("threads", threads), MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(cores or 1, int(_LIMIT) if _LIMIT.isdecimal() else MAX_THREADS))


def _watch(job: Job, futures: list[Future[None]]) -> None:
    with progress(_LABELS.get(type(job).__name__, "Kriging")) as stage:
        while wait(futures, timeout=0.1).not_done:
            stage.done = job.progress
            refresh()


def run(job: AnyJob, threads: int | None = None) -> AnyJob:
    """Runs all of a job's tasks, and returns the job."""
    workers = min(count_threads(threads), job.tasks if job.cost > WORTH_SHARING else 1)
    joins = job.cost < WORTH_WATCHING
    futures = []
    with single_threaded_blas():
        try:
            for _ in range(max(workers, 1) - joins):
                futures.append(_process.pool.submit(job.work))
            if joins:
                job.work()
                if futures:
                    wait(futures)
            else:
                _watch(job, futures)
        except BaseException:
            job.cancel()
            wait(futures)
            raise
    for future in futures:
        future.result()
    return job
