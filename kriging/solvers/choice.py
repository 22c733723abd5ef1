"""Which solver serves which `neighbors`."""

from typing import Literal

from ..covariance.description import Description, is_plain, with_power_constant
from . import limits
from .base import Solver
from .exact import ExactSolver, require_room_for_exact
from .neighborhoods import Neighborhood, Neighbors
from .patches import PatchSolver, QuickPatchSolver
from .residual_windows import ResidualWindowSolver
from .samples import Samples
from .windows import WindowSolver, require_small_window

Method = Literal["exact", "moving_window", "patches", "residual_windows"]


def _is_exact(neighbors: Neighbors, count: int) -> bool:
    if isinstance(neighbors, Neighborhood):
        return neighbors.takes_all(count)
    return neighbors == "all" or count <= limits.MAX_EXACT_SAMPLES


def require_feasible(neighbors: Neighbors, count: int) -> None:
    """Refuses, before anything is estimated, what could never be solved."""
    if _is_exact(neighbors, count):
        require_room_for_exact(count)
    elif isinstance(neighbors, Neighborhood):
        require_small_window(neighbors, count)


def choose_method(
    description: Description, samples: Samples, neighbors: Neighbors, trial: int = 0
) -> Method:
    """The method that serves `neighbors`. For a `trial`, it is exact only up to so many samples."""
    if isinstance(neighbors, Neighborhood) and not neighbors.takes_all(len(samples)):
        return "moving_window"
    if len(samples) <= (trial or limits.MAX_EXACT_SAMPLES) or (neighbors != "auto" and not trial):
        return "exact"
    description = with_power_constant(description, samples.domain)
    if samples.domain.spatial_dims > 3 or not is_plain(description, samples.domain.dims):
        return "residual_windows"
    return "patches"


def solver_for(
    method: Method,
    description: Description,
    samples: Samples,
    neighbors: Neighbors,
    threads: int | None,
) -> Solver:
    """The solver of a method, whatever the number of samples."""
    description = with_power_constant(description, samples.domain)
    match method:
        case "exact":
            return ExactSolver(description, samples, threads)
        case "moving_window":
            assert isinstance(neighbors, Neighborhood)
            return WindowSolver(description, samples, threads, neighbors)
        case "patches":
            return PatchSolver(description, samples, threads)
        case "residual_windows":
            return ResidualWindowSolver(description, samples, threads)


def choose_solver(
    description: Description,
    samples: Samples,
    neighbors: Neighbors,
    threads: int | None,
    trial: int = 0,
) -> Solver:
    """For a `trial`, it is exact only up to so many samples, and the patches are quick ones."""
    method = choose_method(description, samples, neighbors, trial)
    if trial and method == "patches":
        return QuickPatchSolver(with_power_constant(description, samples.domain), samples, threads)
    return solver_for(method, description, samples, neighbors, threads)


def exact_if_few(solver: Solver, most: int) -> ExactSolver | None:
    """The solver itself if it is exact, or else an exact one if its samples are few enough."""
    if isinstance(solver, ExactSolver):
        return solver
    few = len(solver.samples) <= most
    return ExactSolver(solver.description, solver.samples, solver.threads) if few else None
