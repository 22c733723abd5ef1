"""The arrays of a map, or of a volume level by level, at once or lazily."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .areas import over_cells
from .arrays import Floats
from .core.memory import require_memory
from .core.progress import progress
from .geography.grid import Grid
from .geography.mask import Mask
from .geography.nodes import Block
from .outputs import Outputs
from .predictor import Effort, Predictor


@dataclass(frozen=True, eq=False)
class Mapper:
    """All that the parts of a map share."""

    predictor: Predictor
    mask: Mask | None
    block: Block | None
    outputs: Outputs
    cells: int

    def on(self, grid: Grid, threads: int | None) -> Floats:
        if self.block is not None:
            return over_cells(self.predictor, grid, self.mask, self.block, self.outputs, threads)
        return self.predictor.on_grid(grid, self.mask, self.outputs, Effort(threads, self.cells))

    def arrays(self, grid: Grid, levels: Floats | None, chunks: Any) -> list[Any]:
        """One for each output."""
        if chunks is not None:
            from .lazy import lazy_grid

            return lazy_grid(self, grid, levels, chunks)
        shape = grid.shape if levels is None else (len(levels), *grid.shape)
        require_memory(
            8 * len(self.outputs) * self.cells,
            f"A grid of {' × '.join(f'{side:,}' for side in shape)} cells",
            "Use larger cells (the resolution is in the output's unit), or give "
            "chunks='auto' and pass the result to write.",
        )
        if levels is None:
            return list(self.on(grid, self.predictor.threads))
        results = np.empty((len(self.outputs), *shape))
        with progress("Kriging", len(levels)) as stage:
            for k, level in enumerate(levels):
                with stage.part(1):
                    results[:, k] = self.on(replace(grid, level=level), self.predictor.threads)
        return list(results)
