"""Kriging from all the samples."""

from functools import cached_property

from ..core.memory import require_memory
from ..kernels.description import Description, with_power_constant
from .conditioning import caution_about, is_surely_stable, stable_system
from .dense import predict_dense
from .samples import Samples
from .system import System
from .targets import Request
from .tiled import Tiling


def require_room_for_exact(count: int, matrices: int = 1) -> None:
    require_memory(
        4.2 * matrices * count**2, f"Kriging from all {count:,} samples", "Use fewer samples."
    )


class ExactSolver:
    """Factors nothing until a result needs it."""

    def __init__(self, description: Description, samples: Samples, threads: int | None) -> None:
        self.description = with_power_constant(description, samples.domain)
        self.samples, self.threads = samples, threads

    @cached_property
    def system(self) -> System:
        require_room_for_exact(len(self.samples))
        return stable_system(self.description, self.samples, self.threads)

    @cached_property
    def tiling(self) -> Tiling:
        return Tiling(self.system)

    @cached_property
    def caution(self) -> str:
        """What the user should know of the system's conditioning, if anything."""
        if is_surely_stable(self.description, self.samples):
            return ""
        return caution_about(self.system)

    def predict(self, request: Request) -> None:
        if not self.tiling.predict(request):
            predict_dense(self.system, request)
