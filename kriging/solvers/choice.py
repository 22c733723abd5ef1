"""Which solver serves which `neighbors`."""

from ..kernels.description import Description, is_plain, with_power_constant
from ..neighborhoods import Neighborhood, Neighbors
from .base import Solver
from .exact import ExactSolver, require_room_for_exact
from .patches import PatchSolver, QuickPatchSolver
from .residual_windows import ResidualWindowSolver
from .samples import Samples
from .windows import WindowSolver, require_small_window

MOST_EXACT = 10_000  # samples, under "auto"


def _is_exact(neighbors: Neighbors, count: int) -> bool:
    if isinstance(neighbors, Neighborhood):
        return neighbors.takes_all(count)
    return neighbors == "all" or count <= MOST_EXACT


def require_feasible(neighbors: Neighbors, count: int) -> None:
    """Refuses, before anything is estimated, what could never be solved."""
    if _is_exact(neighbors, count):
        require_room_for_exact(count)
    elif isinstance(neighbors, Neighborhood):
        require_small_window(neighbors, count)


def choose_solver(
    description: Description, samples: Samples, neighbors: Neighbors, threads: int | None
) -> Solver:
    description = with_power_constant(description, samples.domain)
    if _is_exact(neighbors, len(samples)):
        return ExactSolver(description, samples, threads)
    if isinstance(neighbors, Neighborhood):
        return WindowSolver(description, samples, threads, neighbors)
    if samples.domain.spatial_dims > 3 or not is_plain(description, samples.domain.dims):
        return ResidualWindowSolver(description, samples, threads)
    return PatchSolver(description, samples, threads)


def solver_for_trials(
    description: Description,
    samples: Samples,
    window: Neighborhood | None,
    exact: bool,
    threads: int | None,
) -> Solver:
    """The user's window, if there is one. Patches stand in for an exact solver that is slow."""
    if window is not None and not window.takes_all(len(samples)):
        return WindowSolver(description, samples, threads, window)
    if exact:
        return ExactSolver(description, samples, threads)
    if samples.domain.spatial_dims > 3:
        return ResidualWindowSolver(description, samples, threads)
    return QuickPatchSolver(description, samples, threads)
