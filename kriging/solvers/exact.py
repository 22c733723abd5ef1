"""Kriging from all the samples."""

import numpy as np

from ..arrays import Floats, Integers
from ..core.memory import require_memory
from ..core.once import once
from .base import Solver
from .conditioning import caution_about, is_surely_stable, stable_system
from .dense import predict_dense
from .held_out import hold_out_exactly
from .system import System
from .targets import Request
from .tiled import Tiling


def require_room_for_exact(count: int) -> None:
    require_memory(
        4.2 * count**2,
        f"Kriging from all {count:,} samples",
        "Use neighbors='auto', or a moving window such as neighbors=32.",
    )


class ExactSolver(Solver):
    method = "exact kriging from all samples"
    is_exact = True

    @once
    def system(self) -> System:
        require_room_for_exact(len(self.samples))
        return stable_system(self.description, self.samples, self.threads)

    @once
    def tiling(self) -> Tiling:
        return Tiling(self.system)

    @once
    def _caution(self) -> str:
        stable = is_surely_stable(self.description, self.samples)
        return "" if stable else caution_about(self.system)

    @property
    def caution(self) -> str:
        return self._caution

    def predict(self, request: Request) -> None:
        tiling = self.tiling
        if not tiling.predict(request):
            predict_dense(tiling.system, request, variance=request.needs_variance)

    def hold_out(self, folds: Integers, wanted: Integers | None = None) -> tuple[Floats, Floats]:
        count = len(self.samples)
        require_memory(
            (4.2 * count**2 + 24 * np.bincount(folds[folds >= 0]).max() ** 2),
            f"Validating exact kriging from {count:,} samples",
            "Use neighbors='auto'.",
        )
        return hold_out_exactly(self.system, folds)
