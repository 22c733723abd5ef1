"""Which method serves which `neighbors`, and which solver carries out each method."""

from collections.abc import Hashable
from typing import Literal, assert_never

from ..covariance.description import Description, is_plain, with_power_constant
from . import limits
from .base import Solver
from .exact import ExactSolver, require_room_for_exact
from .factor_cache import CachedSolver, FactorCache
from .levelled import FULL_EFFORT, QUICK_EFFORT, Effort, LevelledSolver
from .local import LocalSolver
from .neighborhoods import Neighborhood, Neighbors
from .patches import PatchSolver, QuickPatchSolver
from .residual_windows import ResidualWindowSolver
from .samples import Samples
from .windows import WindowSolver, require_small_window

# Saved models record these names, so none may change its meaning.
Method = Literal["exact", "moving_window", "patches", "residual_windows"]


def _is_exact(neighbors: Neighbors, count: int) -> bool:
    if isinstance(neighbors, Neighborhood):
        return neighbors.takes_all(count)
    return neighbors == "all" or count <= limits.MAX_EXACT_SAMPLES


def require_feasible(neighbors: Neighbors, count: int) -> None:
    """Refuses, before anything is estimated, what could never be solved for `count` samples."""
    if _is_exact(neighbors, count):
        require_room_for_exact(count)
    elif isinstance(neighbors, Neighborhood):
        require_small_window(neighbors, count)


def _method_for_many(description: Description, samples: Samples) -> Method:
    domain = samples.domain
    description = with_power_constant(description, domain)
    if domain.spatial_dims <= limits.MAX_PATCH_DIMS and is_plain(description, domain.dims):
        return "patches"
    return "residual_windows"


def choose_method(description: Description, samples: Samples, neighbors: Neighbors) -> Method:
    """The method that serves `neighbors`, for this kernel and these samples."""
    if _is_exact(neighbors, len(samples)):
        return "exact"
    if isinstance(neighbors, Neighborhood):
        return "moving_window"
    return _method_for_many(description, samples)


def _levelled(local: LocalSolver, effort: Effort = FULL_EFFORT) -> Solver:
    """A local solver sees too few samples at a time to estimate the errors of their groups."""
    return LevelledSolver(local, effort) if local.samples.group_variances else local


def solver_for(
    method: Method,
    description: Description,
    samples: Samples,
    neighbors: Neighbors,
    threads: int | None,
    cache: tuple[FactorCache, Hashable] | None = None,
) -> Solver:
    """The solver of a method, whatever the number of samples.

    With a `cache`, and a key that tells kernels apart, a solver that holds a large factor keeps
    it there.
    """
    description = with_power_constant(description, samples.domain)
    match method:
        case "exact":
            if cache is None:
                return ExactSolver(description, samples, threads)
            return CachedSolver(description, samples, threads, *cache)
        case "moving_window":
            assert isinstance(neighbors, Neighborhood)
            return _levelled(WindowSolver(description, samples, threads, neighbors))
        case "patches":
            return _levelled(PatchSolver(description, samples, threads))
        case "residual_windows":
            return _levelled(ResidualWindowSolver(description, samples, threads))
    assert_never(method)


def choose_solver(
    description: Description,
    samples: Samples,
    neighbors: Neighbors,
    threads: int | None,
    max_exact_samples: int,
) -> Solver:
    """A quick solver, for scoring one of many candidate models.

    It is exact only up to `max_exact_samples`, even for neighbors="all", and its patches have a
    rougher trend. A moving window stays as it is.
    """
    method: Method
    if isinstance(neighbors, Neighborhood) and not neighbors.takes_all(len(samples)):
        method = "moving_window"
    elif len(samples) <= max_exact_samples:
        method = "exact"
    else:
        method = _method_for_many(description, samples)
    if method == "patches":
        description = with_power_constant(description, samples.domain)
        return _levelled(QuickPatchSolver(description, samples, threads), QUICK_EFFORT)
    return solver_for(method, description, samples, neighbors, threads)
