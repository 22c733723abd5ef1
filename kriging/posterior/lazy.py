"""A grid as Dask arrays, one task for each chunk."""

import multiprocessing
import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from uuid import uuid4

import dask
import dask.array as da
import numpy as np

from ..arrays import Floats
from ..errors import KrigingError, positive_integer
from ..geography.grid import Grid
from ..geography.layers import Layers
from ..io.blocks import SHARED_PREFIX
from .grids import Mapper
from .predictor import Predictor

AUTOMATIC_SIDE = 2048
MOST_CHUNKS = 1_000_000


def _threads_for_a_chunk(predictor: Predictor) -> int | None:
    """One, where a scheduler runs chunks side by side; otherwise as many as the model takes."""
    alone = threading.current_thread() is threading.main_thread()
    return predictor.threads if alone and multiprocessing.parent_process() is None else 1


def _chunk(y: Floats, x: Floats, mapper: Mapper, frame: Grid) -> Floats:
    return mapper.on(replace(frame, x=x, y=y), _threads_for_a_chunk(mapper.predictor))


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


def lazy_grid(mapper: Mapper, grid: Grid, layers: Layers, chunks: object) -> list[da.Array]:
    """An array for each output."""
    rows, columns = _sides(chunks, grid.shape)
    # As one key of the graph, the model reaches a worker once.
    shared = dask.delayed(mapper, name=f"{SHARED_PREFIX}{uuid4().hex}", traverse=False)

    def layer(level: tuple[float, ...]) -> da.Array:
        return da.blockwise(
            partial(_chunk, frame=replace(grid[:0, :0], level=level)),
            "kyx",
            *(da.from_array(grid.y, rows), "y"),
            *(da.from_array(grid.x, columns), "x"),
            *(shared, None),
            new_axes={"k": len(mapper.outputs)},
            align_arrays=False,
            meta=np.empty((0, 0, 0)),
            name=f"kriging-{uuid4().hex}",
        )

    stack = [layer(level) for level in layers.levels()]
    shape = *layers.shape, *grid.shape
    whole = da.stack(stack, axis=1).reshape(-1, *shape) if layers.shape else stack[0]
    return [whole[k] for k in range(len(mapper.outputs))]
