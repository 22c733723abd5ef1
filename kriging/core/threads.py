"""Runs the core's jobs on a pool of threads, with BLAS held to one thread in each."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Protocol, TypeVar

from ..errors import positive_integer
from .blas import limit_worker
from .blas import single_threaded_blas as single_threaded_blas
from .containers import cpu_quota
from .progress import progress, refresh

MAX_THREADS = 512  # a judgement: more than any machine's cores, and a guard against a slip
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
    """Numbered tasks, which any number of threads may take in turn."""

    @property
    def tasks(self) -> int:
        """The number of tasks."""

    @property
    def cost(self) -> float:
        """The whole job's work, roughly, in multiply-adds."""

    @property
    def progress(self) -> float:
        """The share of the tasks that is done."""

    def work(self) -> None:
        """Carries out tasks until none is left."""

    def cancel(self) -> None:
        """Makes every thread stop soon."""


AnyJob = TypeVar("AnyJob", bound=Job)


class Calls:
    """A job of Python calls that let go of the GIL, as PROJ's do."""

    def __init__(self, calls: Sequence[Callable[[], object]], cost: float) -> None:
        self.tasks = len(calls)
        self.cost = cost
        self._waiting = deque(calls)

    @property
    def progress(self) -> float:
        """The share of the calls that has begun."""
        return 1 - len(self._waiting) / self.tasks

    def work(self) -> None:
        """Makes calls until none is left."""
        while True:
            try:
                call = self._waiting.popleft()
            except IndexError:
                return
            call()

    def cancel(self) -> None:
        """Drops the calls that have not begun."""
        self._waiting.clear()


def _new_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="kriging", initializer=limit_worker)


_pool = _new_pool()


def _reset_in_child() -> None:
    """A forked child inherits none of the pool's threads."""
    global _pool
    _pool = _new_pool()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_in_child)


def count_threads(threads: int | None) -> int:
    """The number of threads to use, given a user's `threads`.

    By default it is every core that the process may use, within a container's quota and
    OMP_NUM_THREADS. joblib and Dask set that variable in their workers.
    """
    if threads is not None:
        return min(positive_integer("threads", threads), MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = int(_LIMIT) if _LIMIT.isdecimal() else MAX_THREADS
    return max(1, min(cores or 1, cpu_quota() or MAX_THREADS, limit))


def _watch(job: Job, futures: list[Future[None]]) -> None:
    with progress(_LABELS.get(type(job).__name__, "Kriging")) as stage:
        while wait(futures, timeout=0.1).not_done:
            stage.done = job.progress
            refresh()


def run(job: AnyJob, threads: int | None = None) -> AnyJob:
    """Runs all of a job's tasks, and returns the job."""
    workers = min(count_threads(threads), job.tasks if job.cost > WORTH_SHARING else 1)
    caller_works = job.cost < WORTH_WATCHING
    pooled = workers - 1 if caller_works else max(workers, 1)
    futures = []
    with single_threaded_blas():
        try:
            for _ in range(pooled):
                futures.append(_pool.submit(job.work))
            if caller_works:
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
