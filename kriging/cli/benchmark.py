"""Times assembly, Cholesky's factorisation and a variance map beside SciPy, on this machine."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from .. import Exponential, KrigingError, Nugget, core, krige
from ..arrays import Floats, Integers
from ..core.memory import require_memory
from ..core.threads import count_threads
from ..linalg import cholesky

SIDE = 1000  # of the map, in cells
RANGE = 0.15
NUGGET = 0.1
MIN_SAMPLES = 10
MAX_SAMPLES = 30_000  # for which SciPy's matrices take 36 GB
_PATIENCE = 0.7  # seconds for which a call is repeated
_TIMED_CELLS = 8192  # for SciPy, which would take minutes for all


class _Timed(NamedTuple):
    seconds: float
    answer: Any


def _best(call: Callable[[], Any]) -> _Timed:
    """The shortest of several runs."""
    times: list[float] = []
    while sum(times) < _PATIENCE:
        answer = None  # frees the last one
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return _Timed(min(times), answer)


def _scipy_covariance(points: Floats, others: Floats) -> Floats:
    return np.exp(-cdist(points, others) / RANGE)


def _scipy_map(points: Floats, values: Floats, cells: Floats) -> _Timed:
    """Ordinary kriging of some cells, and the time that the whole map would take."""

    def factor() -> tuple[Floats, Floats]:
        matrix = _scipy_covariance(points, points) + NUGGET * np.eye(len(points))
        lower = linalg.cholesky(matrix, lower=True)
        sides = np.c_[values, np.ones(len(points))]
        return lower, linalg.solve_triangular(lower, sides, lower=True).T

    set_up = _best(factor)
    lower, (whitened, ones) = set_up.answer

    def predict() -> Floats:
        sides = _scipy_covariance(cells, points).T
        solved = linalg.solve_triangular(
            lower, sides, lower=True, overwrite_b=True, check_finite=False
        )
        mean = whitened @ ones / (ones @ ones)
        gaps = 1 - ones @ solved
        variance = 1 + NUGGET - np.einsum("ij,ij->j", solved, solved) + gaps**2 / (ones @ ones)
        return np.stack([whitened @ solved + mean * gaps, variance])

    predicted = _best(predict)
    return _Timed(set_up.seconds + predicted.seconds * SIDE**2 / len(cells), predicted.answer)


def _both_maps(
    points: Floats, values: Floats, chosen: Integers, threads: int | None
) -> tuple[_Timed, _Timed]:
    """Ours and SciPy's, each with its answer in the chosen rows and columns."""
    options: dict[str, Any] = {
        "kernel": Exponential(1, RANGE) + Nugget(NUGGET),
        "resolution": 1 / SIDE,
        "bounds": (0, 0, 1, 1),
        "threads": threads,
    }
    seconds, surface = _best(lambda: krige(points, values, **options))
    rows, columns = chosen
    ours = _Timed(seconds, surface.to_dataarray().values[:, rows, columns])
    cells = np.c_[surface["x"].values[columns], surface["y"].values[rows]]
    return ours, _scipy_map(points, values, cells)


def measure(
    show: Callable[[str], None], samples: int = 2000, threads: int | None = None
) -> list[dict[str, Any]]:
    """Runs the three jobs, shows a line for each, and returns their figures."""
    if not MIN_SAMPLES <= samples <= MAX_SAMPLES:
        raise KrigingError(
            f"--samples must be from {MIN_SAMPLES} to {MAX_SAMPLES:,}, not {samples:,}."
        )
    require_memory(40.0 * samples**2 + 2e5 * samples, "This benchmark", "Use fewer --samples.")
    rng = np.random.default_rng(0)
    cores = count_threads(threads)
    points = rng.random((samples, 2))
    chosen = rng.integers(SIDE, size=(2, _TIMED_CELLS))
    field = Exponential(1, RANGE)
    kernel = field + Nugget(NUGGET)
    values = kernel.sample(points, 1, 0)[0]
    matrix = kernel(points)
    show(f"{samples:,} samples, {cores} threads, the {core.native.__name__.split('.')[-1]} core")
    show(f"{'':28}{'kriging':>10}{'SciPy':>11}{'speed-up':>10}  answers differ by")
    figures = []

    def compare(job: str, ours: _Timed, theirs: _Timed) -> None:
        ratio = theirs.seconds / ours.seconds
        gap = float(np.abs(ours.answer - theirs.answer).max())
        figures.append(
            {
                "job": job,
                "seconds": ours.seconds,
                "scipy_seconds": theirs.seconds,
                "speedup": ratio,
                "difference": gap,
            }
        )
        show(f"{job:28}{ours.seconds:8.3g} s{theirs.seconds:9.3g} s{ratio:9.1f}×  {gap:.0e}")

    with threadpool_limits(cores):
        compare(
            "Covariance matrix",
            _best(lambda: field(points, threads=threads)),
            _best(lambda: _scipy_covariance(points, points)),
        )
        compare(
            "Cholesky factor",
            _best(lambda: cholesky(matrix, threads=threads)),
            _best(lambda: linalg.cholesky(matrix, lower=True, check_finite=False)),
        )
        compare(f"Map of {SIDE} × {SIDE} cells *", *_both_maps(points, values, chosen, threads))
    show(f"* With its variance. SciPy is timed on {_TIMED_CELLS:,} cells, and scaled to all.")
    return figures
