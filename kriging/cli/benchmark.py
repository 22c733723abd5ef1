"""Times assembly, Cholesky's factorisation and a variance map beside SciPy, on this machine."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from .. import Exponential, KrigingError, Nugget, core, krige
from ..arrays import Floats
from ..core.memory import require_memory
from ..core.threads import count_threads
from ..linalg import cholesky

SIDE = 1000  # cells
RANGE, NUGGET = 0.15, 0.1
_PATIENCE = 0.7  # seconds for which a call is repeated; the best time counts
_TIMED_CELLS = 8192


def _best(call: Callable[[], Any]) -> tuple[float, Any]:
    times: list[float] = []
    while sum(times) < _PATIENCE:
        result, start = None, time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def _by_hand(points: Floats, values: Floats, cells: Floats) -> tuple[float, Floats]:
    """Ordinary kriging of some cells, and the time that the whole map would take."""

    def factored() -> tuple[Floats, Floats]:
        lower = linalg.cholesky(
            np.exp(-cdist(points, points) / RANGE) + NUGGET * np.eye(len(points)), lower=True
        )
        return lower, linalg.solve_triangular(
            lower, np.c_[values, np.ones(len(points))], lower=True
        ).T

    def kriged() -> Floats:
        sides = np.exp(-cdist(cells, points) / RANGE).T
        solved = linalg.solve_triangular(
            lower, sides, lower=True, overwrite_b=True, check_finite=False
        )
        level, gaps = whitened @ ones / (ones @ ones), 1 - ones @ solved
        variance = 1 + NUGGET - np.einsum("ij,ij->j", solved, solved) + gaps**2 / (ones @ ones)
        return np.stack([whitened @ solved + level * gaps, variance])

    setup, (lower, (whitened, ones)) = _best(factored)
    seconds, found = _best(kriged)
    return setup + seconds * SIDE**2 / len(cells), found


def measure(
    show: Callable[[str], None], samples: int = 2000, threads: int | None = None
) -> list[dict[str, Any]]:
    if not 10 <= samples <= 30_000:
        raise KrigingError(f"--samples must be from 10 to 30,000, not {samples:,}.")
    require_memory(40.0 * samples**2 + 2e5 * samples, "This benchmark", "Use fewer --samples.")
    rng, cores, rows = np.random.default_rng(0), count_threads(threads), []
    points, chosen = rng.random((samples, 2)), rng.integers(SIDE, size=(2, _TIMED_CELLS))
    field = Exponential(1, RANGE)
    kernel = field + Nugget(NUGGET)
    values, matrix = kernel.sample(points, 1, 0)[0], kernel(points)
    show(f"{samples:,} samples, {cores} threads, the {core.native.__name__.split('.')[-1]} core")
    show(f"{'':28}{'kriging':>10}{'SciPy':>11}{'speed-up':>10}  answers differ by")

    def compare(job: str, ours: tuple[float, Floats], theirs: tuple[float, Floats]) -> None:
        ratio, gap = theirs[0] / ours[0], float(np.abs(ours[1] - theirs[1]).max())
        rows.append(
            {
                "job": job,
                "seconds": ours[0],
                "scipy_seconds": theirs[0],
                "speedup": ratio,
                "difference": gap,
            }
        )
        show(f"{job:28}{ours[0]:8.3g} s{theirs[0]:9.3g} s{ratio:9.1f}×  {gap:.0e}")

    with threadpool_limits(cores):
        compare(
            "Covariance matrix",
            _best(lambda: field(points, threads=threads)),
            _best(lambda: np.exp(-cdist(points, points) / RANGE)),
        )
        compare(
            "Cholesky factor",
            _best(lambda: cholesky(matrix, threads=threads)),
            _best(lambda: linalg.cholesky(matrix, lower=True, check_finite=False)),
        )
        grid: dict[str, Any] = {"resolution": 1 / SIDE, "bounds": (0, 0, 1, 1), "threads": threads}
        seconds, surface = _best(lambda: krige(points, values, kernel=kernel, **grid))
        cells = np.c_[surface["x"].values[chosen[1]], surface["y"].values[chosen[0]]]
        found = surface.to_dataarray().values[:, chosen[0], chosen[1]]
        compare(
            f"Map of {SIDE} × {SIDE} cells *", (seconds, found), _by_hand(points, values, cells)
        )
    show(f"* With its variance. SciPy is timed on {_TIMED_CELLS:,} cells, and scaled to all.")
    return rows
