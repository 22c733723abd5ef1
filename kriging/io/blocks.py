"""A grid block by block. A lazy one is computed as the blocks are asked for, a few ahead."""

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
import xarray as xr

from ..core.progress import progress
from ..errors import KrigingError
from ..geography.grid import Window

SHARED_PREFIX = "kriging-model-"  # of the graph's keys that all chunks need
SIDE = 2048  # of a block of a grid that is in memory

Block = tuple[Window, Sequence[Any]]


def _windows(rows: Sequence[int], columns: Sequence[int]) -> list[Window]:
    spans = (
        [slice(*pair) for pair in pairwise(np.cumsum([0, *sizes]).tolist())]
        for sizes in (rows, columns)
    )
    return list(product(*spans))  # type: ignore[arg-type]


def _from_cluster(client: Any, graph: dict[Any, Any], keys: list[list[Any]]) -> Iterator[Any]:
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
    import dask
    from dask.base import get_scheduler
    from dask.optimization import cull

    arrays = [layer.data for layer in layers]
    graph = {key: task for array in arrays for key, task in array.dask.items()}
    keys = [[(array.name, *at) for array in arrays] for at in np.ndindex(arrays[0].numblocks)]
    # Unless a scheduler has been chosen, one chunk at a time uses all the cores, and hears Ctrl-C.
    get = get_scheduler() or dask.get
    if hasattr(client := getattr(get, "__self__", None), "gather"):
        return _from_cluster(client, graph, keys)
    return (get(cull(graph, block)[0], block) for block in keys)


def blocks(surface: xr.Dataset, names: Sequence[Hashable], y: str, x: str) -> Iterator[Block]:
    """Each window, with the named variables' values in it."""
    surface = surface[list(names)].transpose(y, x)
    if any(layer.chunks for layer in surface.values()):
        surface = surface.unify_chunks()
        surface = surface.chunk(surface.chunksizes)
        windows = _windows(surface.chunksizes[y], surface.chunksizes[x])
        values = _computed([surface[name] for name in names])
    else:
        windows = _windows(
            *(np.diff(np.r_[: surface.sizes[d] : SIDE, surface.sizes[d]]).tolist() for d in (y, x))
        )
        values = ([surface[name][window].values for name in names] for window in windows)
    with progress("Kriging" if surface.chunks else "Writing", len(windows)) as stage:
        for window in windows:
            with stage.part(1):
                yield window, next(values)


def layer_names(surface: xr.Dataset, y: str, x: str) -> list[Hashable]:
    names = [name for name, layer in surface.items() if layer.ndim]
    if not names or any(set(surface[name].dims) != {x, y} for name in names):
        raise KrigingError(
            f"A raster needs variables on ({y}, {x}), and these are on "
            f"{ {name: surface[name].dims for name in names} }. Drop the others."
        )
    return names
