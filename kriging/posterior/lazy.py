"""A grid as Dask arrays, with one task for each chunk."""

import math
import multiprocessing
import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Protocol
from uuid import uuid4

import dask
import dask.array as da
import numpy as np

from ..arrays import Floats
from ..errors import KrigingError, positive_integer
from ..geography.grid import Grid
from ..geography.layers import Layers
from ..io.result_notes import NoteLog
from ..io.writers.blocks import SHARED_PREFIX
from ..notes import collecting_notes

AUTOMATIC_SIDE = 2048  # cells; one output of such a chunk takes 34 MB
MAX_CHUNKS = 1_000_000  # Dask's graph takes about 1 kB for each


class ChunkSource(Protocol):
    """What computes the cells of any part of a map."""

    @property
    def output_count(self) -> int:
        """The number of results in each cell."""

    @property
    def threads(self) -> int | None:
        """The number of threads that the model may use."""

    def on(self, grid: Grid, threads: int | None) -> Floats:
        """The results on a part of the map, of shape (outputs, rows, columns)."""


def _runs_alone() -> bool:
    """Whether no scheduler runs other chunks beside this one."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    return is_main_thread and multiprocessing.parent_process() is None


def _compute_chunk(y: Floats, x: Floats, source: ChunkSource, frame: Grid, log: NoteLog) -> Floats:
    threads = source.threads if _runs_alone() else 1
    with collecting_notes() as notes:
        results = source.on(replace(frame, x=x, y=y), threads)
    log.add(notes)
    return results


def _chunk_side(given: object, whole: int) -> int:
    if given == "auto":
        return AUTOMATIC_SIDE
    if given == -1:
        return whole
    return positive_integer("chunks", given)


def _chunk_shape(chunks: object, shape: tuple[int, int]) -> tuple[int, int]:
    if isinstance(chunks, Mapping) and set(chunks) <= {"x", "y"}:
        chunks = chunks.get("y", "auto"), chunks.get("x", "auto")
    pair = chunks if isinstance(chunks, tuple | list) and len(chunks) == 2 else [chunks, chunks]
    rows = _chunk_side(pair[0], shape[0])
    columns = _chunk_side(pair[1], shape[1])
    if math.ceil(shape[0] / rows) * math.ceil(shape[1] / columns) > MAX_CHUNKS:
        raise KrigingError(
            f"chunks={chunks!r} cuts {shape[0]:,} × {shape[1]:,} cells into more than "
            f"{MAX_CHUNKS:,} chunks. Use larger chunks, or larger cells."
        )
    return rows, columns


def lazy_arrays(
    source: ChunkSource, grid: Grid, layers: Layers, chunks: object, log: NoteLog
) -> list[da.Array]:
    """An array for each output. The notes that a chunk gives rise to go into `log`."""
    rows, columns = _chunk_shape(chunks, grid.shape)
    # As one key of the graph, the model reaches a worker once.
    shared = dask.delayed(source, name=f"{SHARED_PREFIX}{uuid4().hex}", traverse=False)

    def layer(level: tuple[float, ...]) -> da.Array:
        return da.blockwise(
            partial(_compute_chunk, frame=replace(grid[:0, :0], level=level), log=log),
            "kyx",
            *(da.from_array(grid.y, rows), "y"),
            *(da.from_array(grid.x, columns), "x"),
            *(shared, None),
            new_axes={"k": source.output_count},
            align_arrays=False,
            meta=np.empty((0, 0, 0)),
            name=f"kriging-{uuid4().hex}",
        )

    stack = [layer(level) for level in layers.levels()]
    if layers.shape:
        whole = da.stack(stack, axis=1).reshape(-1, *layers.shape, *grid.shape)
    else:
        whole = stack[0]
    return [whole[number] for number in range(source.output_count)]
