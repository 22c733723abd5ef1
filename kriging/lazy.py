"""A grid as Dask arrays, one task for each chunk."""

import multiprocessing
import threading
from collections.abc import Mapping
from dataclasses import replace
from uuid import uuid4

import dask
import dask.array as da
import numpy as np

from .areas import over_cells
from .arrays import Floats
from .errors import KrigingError, positive_integer
from .geography.grid import Grid
from .geography.mask import Mask
from .geography.nodes import Block
from .io.blocks import SHARED_PREFIX
from .outputs import Outputs
from .predictor import Effort, Predictor

AUTOMATIC_SIDE = 2048
MOST_CHUNKS = 1_000_000


class _Map:
    """All that the chunks share. It is one key of the graph, so a worker receives it once."""

    def __init__(
        self,
        predictor: Predictor,
        grid: Grid,
        mask: Mask | None,
        block: Block | None,
        outputs: Outputs,
    ) -> None:
        self.predictor, self.mask, self.cells = predictor, mask, len(grid.x) * len(grid.y)
        self.frame, self.block, self.outputs = grid[:0, :0], block, outputs


def _threads_for_a_chunk(predictor: Predictor) -> int | None:
    """One, where a scheduler runs chunks side by side; otherwise as many as the model takes."""
    alone = threading.current_thread() is threading.main_thread()
    return predictor.threads if alone and multiprocessing.parent_process() is None else 1


def _chunk(y: Floats, x: Floats, shared: _Map) -> Floats:
    predictor = shared.predictor
    effort = Effort(_threads_for_a_chunk(predictor), shared.cells)
    grid = replace(shared.frame, x=x, y=y)
    if shared.block is not None:
        return over_cells(
            predictor, grid, shared.mask, shared.block, shared.outputs, effort.threads
        )
    return predictor.on_grid(grid, shared.mask, shared.outputs, effort)


def _sides(chunks: object, shape: tuple[int, int]) -> tuple[int, int]:
    if isinstance(chunks, Mapping) and set(chunks) <= {"x", "y"}:
        chunks = chunks.get("y", "auto"), chunks.get("x", "auto")
    pair = chunks if isinstance(chunks, tuple | list) and len(chunks) == 2 else (chunks, chunks)
    rows, columns = (
        AUTOMATIC_SIDE
        if side == "auto"
        else whole
        if side == -1
        else positive_integer("chunks", side)
        for side, whole in zip(pair, shape, strict=True)
    )
    if -(-shape[0] // rows) * -(-shape[1] // columns) > MOST_CHUNKS:
        raise KrigingError(
            f"chunks={chunks!r} cuts {shape[0]:,} × {shape[1]:,} cells into more than "
            f"{MOST_CHUNKS:,} chunks. Use larger chunks, or larger cells."
        )
    return rows, columns


def lazy_grid(
    predictor: Predictor,
    grid: Grid,
    mask: Mask | None,
    block: Block | None,
    outputs: Outputs,
    chunks: object,
) -> list[da.Array]:
    """An array for each output."""
    rows, columns = _sides(chunks, grid.shape)
    shared = dask.delayed(
        _Map(predictor, grid, mask, block, outputs),
        name=f"{SHARED_PREFIX}{uuid4().hex}",
        traverse=False,
    )
    layers = da.blockwise(
        _chunk,
        "kyx",
        *(da.from_array(grid.y, rows), "y"),
        *(da.from_array(grid.x, columns), "x"),
        *(shared, None),
        new_axes={"k": len(outputs)},
        align_arrays=False,
        meta=np.empty((0, 0, 0)),
        token="kriging",
    )
    return [layers[k] for k in range(len(outputs))]
