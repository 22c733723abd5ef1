"""The arrays of a map, or of a stack of maps, at once or lazily."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats
from ..core.memory import require_memory
from ..core.progress import progress
from ..geography.cover import Cover
from ..geography.grid import Grid
from ..geography.layers import Layers
from ..geography.quadrature import Block, Blocks
from ..solvers.exact import ExactSolver
from .areas.blocks import over_areas
from .areas.targets import Areas
from .outputs import Outputs
from .predictor import WINDOW, Effort, Predictor
from .sites import sites_in


@dataclass(frozen=True, eq=False)
class Mapper:
    """All that the parts of a map share."""

    predictor: Predictor
    cover: Cover
    block: Block | None
    outputs: Outputs
    cells: int

    def on(self, grid: Grid, threads: int | None) -> Floats:
        if self.block is not None:
            return over_cells(self.predictor, grid, self.cover, self.block, self.outputs, threads)
        return self.predictor.on_grid(grid, self.cover, self.outputs, Effort(threads, self.cells))

    def arrays(self, grid: Grid, layers: Layers, chunks: Any) -> list[Any]:
        """One for each output."""
        if chunks is not None:
            from .lazy import lazy_grid

            return lazy_grid(self, grid, layers, chunks)
        shape = *layers.shape, *grid.shape
        require_memory(
            8 * len(self.outputs) * self.cells,
            f"A grid of {' × '.join(f'{side:,}' for side in shape)} cells",
            "Use larger cells (the resolution is in the output's unit), or give "
            "chunks='auto' and pass the result to write.",
        )
        if not layers.shape:
            return list(self.on(grid, self.predictor.threads))
        results = np.empty((len(self.outputs), len(layers), *grid.shape))
        # A local solver's systems serve several levels, if it gets them together.
        step = WINDOW * len(layers) // self.cells
        if self.block is None and step > 1 and not isinstance(self.predictor.solver, ExactSolver):
            self._together(grid, layers.levels(), step, results)
        else:
            with progress("Kriging", len(layers)) as stage:
                for k, own in enumerate(layers.grids(grid)):
                    with stage.part(1):
                        results[:, k] = self.on(own, self.predictor.threads)
        return list(results.reshape(-1, *shape))

    def _together(
        self, grid: Grid, levels: list[tuple[float, ...]], step: int, out: Floats
    ) -> None:
        out[:], inside = np.nan, self.cover.inside_at(grid, levels)
        with progress("Kriging", len(levels)) as stage:
            for start in range(0, len(levels), step):
                part = levels[start : start + step]
                chosen, sites = sites_in(self.predictor, grid, part, inside[start : start + step])
                with stage.part(len(part)):
                    found = self.predictor.at_points(sites.coordinates, sites.columns, self.outputs)
                out[:, start : start + step][:, chosen] = found


def over_cells(
    predictor: Predictor,
    grid: Grid,
    cover: Cover,
    block: Block,
    outputs: Outputs,
    threads: int | None,
) -> Floats:
    """The outputs for a block on each cell's centre."""
    results = np.full((len(outputs), *grid.shape), np.nan)
    with progress("Kriging", results[0].size) as stage:
        for window in grid.windows(WINDOW):
            part, out = grid[window], results[:, *window]
            chosen = predictor.cells_of(part, cover.inside(part), threads)[0]
            blocks = Blocks(part.coordinates()[:, chosen.ravel()], grid.crs, block)
            with stage.part(out[0].size):
                areas = Areas(predictor, blocks, {}, tuple(predictor.rasters), threads)
                out[:, chosen] = over_areas(areas, outputs)
    return results
