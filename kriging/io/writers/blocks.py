"""A grid block by block. A lazy one is computed as the blocks are asked for, a few ahead."""

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise, product
from math import prod
from typing import Any

import numpy as np
import xarray as xr

from ...core.progress import progress
from ...errors import KrigingError

SHARED_PREFIX = "kriging-model-"  # of the graph's keys that all chunks need
SIDE = 2048  # cells, of a block of a grid that is in memory: 32 MB of floats

Window = tuple[slice, ...]  # a span of each of a variable's dimensions
Block = tuple[Window, dict[Hashable, Any]]


def _windows(chunks: Sequence[Sequence[int]]) -> list[Window]:
    spans = (
        [slice(*pair) for pair in pairwise(np.cumsum([0, *sizes]).tolist())] for sizes in chunks
    )
    return list(product(*spans))


def _chunks_in_memory(shape: tuple[int, ...]) -> list[list[int]]:
    """Blocks of at most SIDE² cells: parts of a large map, or many small maps together."""
    steps = [min(size, SIDE) for size in shape[-2:]]
    for size in reversed(shape[:-2]):
        steps.insert(0, max(1, min(size, SIDE**2 // prod(steps))))
    return [
        np.diff(np.r_[:size:step, size]).tolist() for size, step in zip(shape, steps, strict=True)
    ]


def _from_cluster(client: Any, graph: dict[Any, Any], keys: list[list[Any]]) -> Iterator[Any]:
    """Computes each list of keys in turn, with enough under way to keep every worker busy."""
    from dask.optimization import cull

    # While these futures live, the model is sent no second time.
    for key in [key for key in graph if isinstance(key, str) and key.startswith(SHARED_PREFIX)]:
        graph[key] = client.get({key: graph[key]}, key, sync=False)
    ahead = 2 * max(sum(client.nthreads().values()), 2)
    under_way: deque[Any] = deque()
    for block in keys:
        under_way.append(client.get(cull(graph, block)[0], block, sync=False))
        if len(under_way) > ahead:
            yield client.gather(under_way.popleft())
    while under_way:
        yield client.gather(under_way.popleft())


def _computed(layers: list[xr.DataArray]) -> Iterator[Any]:
    """For each chunk in turn, the values of all the lazy layers."""
    import dask
    from dask.base import get_scheduler
    from dask.optimization import cull

    arrays = [layer.data for layer in layers]
    graph = {key: task for array in arrays for key, task in array.dask.items()}
    keys = [[(array.name, *at) for array in arrays] for at in np.ndindex(arrays[0].numblocks)]
    # Unless a scheduler has been chosen, one chunk at a time uses all the cores, and hears Ctrl-C.
    get = get_scheduler() or dask.get
    client = getattr(get, "__self__", None)
    if hasattr(client, "gather"):
        return _from_cluster(client, graph, keys)
    return (get(cull(graph, block)[0], block) for block in keys)


def blocks(surface: xr.Dataset) -> Iterator[Block]:
    """Yields each window, with the values in it of the variables that share those dimensions.

    The variables must have y and x as their last dimensions. Those that share their dimensions
    are computed together, as a prediction and its variance come from one solution.
    """
    groups: dict[tuple[Hashable, ...], list[Hashable]] = {}
    for name, layer in surface.items():
        if layer.ndim:
            groups.setdefault(layer.dims, []).append(name)
    for names in groups.values():
        yield from _blocks_of_group(surface[names].reset_coords(drop=True))


def _blocks_of_group(group: xr.Dataset) -> Iterator[Block]:
    names = list(group)
    if group.chunks:
        group = group.unify_chunks()
        group = group.chunk(group.chunksizes)
        windows = _windows(group[names[0]].data.chunks)
        values = _computed([group[name] for name in names])
    else:
        windows = _windows(_chunks_in_memory(group[names[0]].shape))
        values = ([group.variables[name][window].values for name in names] for window in windows)
    with progress("Kriging" if group.chunks else "Writing", len(windows)) as stage:
        for window in windows:
            with stage.part(1):
                yield window, dict(zip(names, next(values), strict=True))


def layer_names(surface: xr.Dataset, y: str, x: str) -> list[Hashable]:
    """The variables that are maps or stacks of maps. Refuses any others, but for scalars."""
    names = [name for name, layer in surface.items() if layer.ndim]
    if not names or not all({x, y} <= set(surface[name].dims) for name in names):
        raise KrigingError(
            f"A raster needs variables on ({y}, {x}), and these are on "
            f"{ {name: surface[name].dims for name in names} }. Drop the others."
        )
    return names
