"""The arrays of a map, or of a stack of maps, computed at once or lazily."""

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
from ..io.result_notes import NoteLog
from .areas.blocks import over_areas
from .areas.targets import Areas
from .indicators import IndicatorSet
from .outputs import Outputs
from .predictor import WINDOW, ChunkSettings, Predictor
from .sites import sites_in


def shape_in_words(shape: tuple[int, ...]) -> str:
    """Such as "1,000 × 500"."""
    return " × ".join(f"{side:,}" for side in shape)


@dataclass(frozen=True, eq=False)
class Mapper:
    """Computes one model's map, or any part of it.

    Attributes
    ----------
    predictor
        It has a raster for each covariate.
    cover
        Tells which cells get a result.
    block
        The block whose mean each cell gets, or None for the value at its centre.
    outputs
        The results in each cell.
    cell_count
        The number of cells in the whole map, from which a solver judges what to prepare.
    indicators
        With a `block`: the set of indicators whose shares of each block are wanted, in place of
        `outputs`.
    """

    predictor: Predictor
    cover: Cover
    block: Block | None
    outputs: Outputs
    cell_count: int
    indicators: IndicatorSet | None = None

    @property
    def output_count(self) -> int:
        """The number of results in each cell."""
        return len(self.outputs) if self.indicators is None else len(self.indicators)

    @property
    def threads(self) -> int | None:
        """The number of threads that the model may use."""
        return self.predictor.threads

    def on(self, grid: Grid, threads: int | None) -> Floats:
        """The results on a part of the map, of shape (outputs, rows, columns)."""
        if self.block is not None:
            return self._over_blocks(grid, self.block, threads)
        settings = ChunkSettings(threads, self.cell_count)
        return self.predictor.on_grid(grid, self.cover, self.outputs, settings)

    def arrays(self, grid: Grid, layers: Layers, chunks: object, log: NoteLog) -> list[Any]:
        """An array for each output: NumPy's, or with `chunks` Dask's, whose notes go to `log`."""
        if chunks is not None:
            from .lazy import lazy_arrays

            return lazy_arrays(self, grid, layers, chunks, log)
        shape = *layers.shape, *grid.shape
        require_memory(
            8 * self.output_count * self.cell_count,
            f"A grid of {shape_in_words(shape)} cells",
            "Use larger cells (the resolution is in the output's unit), or give "
            "chunks='auto' and pass the result to write.",
        )
        if not layers.shape:
            return list(self.on(grid, self.threads))

        results = np.empty((self.output_count, len(layers), *grid.shape))
        # A local solver's systems serve several levels, if it gets them together.
        levels_at_once = WINDOW * len(layers) // self.cell_count
        if self.block is None and levels_at_once > 1 and not self.predictor.solver.is_exact:
            self._fill_levels_together(grid, layers.levels(), levels_at_once, results)
        else:
            with progress("Kriging", len(layers)) as stage:
                for number, layer in enumerate(layers.grids(grid)):
                    with stage.part(1):
                        results[:, number] = self.on(layer, self.threads)
        return list(results.reshape(-1, *shape))

    def _fill_levels_together(
        self, grid: Grid, levels: list[tuple[float, ...]], step: int, out: Floats
    ) -> None:
        out[:] = np.nan
        inside = self.cover.inside_at(grid, levels)
        with progress("Kriging", len(levels)) as stage:
            for start in range(0, len(levels), step):
                part = slice(start, start + step)
                chosen, sites = sites_in(self.predictor, grid, levels[part], inside[part])
                with stage.part(len(levels[part])):
                    results = self.predictor.at_points(
                        sites.coordinates, sites.columns, self.outputs
                    )
                out[:, part][:, chosen] = results

    def _over_blocks(self, grid: Grid, block: Block, threads: int | None) -> Floats:
        predictor = self.predictor
        results = np.full((self.output_count, *grid.shape), np.nan)
        with progress("Kriging", results[0].size) as stage:
            for window in grid.windows(WINDOW):
                part = grid[window]
                out = results[:, *window]
                chosen = predictor.cells_of(part, self.cover.inside(part), threads)[0]
                blocks = Blocks(part.coordinates()[:, chosen.ravel()], grid.crs, block)
                areas = Areas(predictor, blocks, {}, tuple(predictor.rasters), threads)
                with stage.part(out[0].size):
                    if self.indicators is None:
                        out[:, chosen] = over_areas(areas, self.outputs)
                    else:
                        out[:, chosen] = self.indicators.shares_of(areas)
        return results
