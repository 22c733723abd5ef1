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
    description: Description,
    samples: Samples,
    neighbors: Neighbors,
    threads: int | None,
    trial: int = 0,
) -> Solver:
    """For a `trial`, it is exact only up to so many samples, and the patches are quick ones."""
    description = with_power_constant(description, samples.domain)
    if isinstance(neighbors, Neighborhood) and not neighbors.takes_all(len(samples)):
        return WindowSolver(description, samples, threads, neighbors)
    if len(samples) <= (trial or MOST_EXACT) or (neighbors != "auto" and not trial):
        return ExactSolver(description, samples, threads)
    if samples.domain.spatial_dims > 3 or not is_plain(description, samples.domain.dims):
        return ResidualWindowSolver(description, samples, threads)
    return (QuickPatchSolver if trial else PatchSolver)(description, samples, threads)


def exact_if_few(solver: Solver, most: int) -> ExactSolver | None:
    """The solver itself if it is exact, or else an exact one if its samples are few enough."""
    if isinstance(solver, ExactSolver):
        return solver
    few = len(solver.samples) <= most
    return ExactSolver(solver.description, solver.samples, solver.threads) if few else None
