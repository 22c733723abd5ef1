"""One band of a raster, with its grid and its cells from the same library."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ...arrays import Floats
from ...core.once import lock_of
from ...errors import KrigingError, listing
from ...geography.cf import axis_names
from ...geography.dataset import grid_of
from ...geography.grid import Grid, Window
from ..array_sources import source_of
from ..packing import Packing
from .array_files import cut_short_error, is_array_file, layers_of, open_arrays, require_whole
from .gdal_files import grid_from_gdal, is_cut_short, open_with_gdal
from .palettes import is_ramp
from .revisions import Revision

Reader = Callable[[Window], Floats]

# A GIS adds these beside a raster that it merely shows.
_CACHES = ".aux.xml", ".ovr", ".aux", ".rrd"


@dataclass(eq=False)
class Band(ABC):
    """What all kinds of band have in common.

    `has_classes` is whether the raster itself says that its numbers are classes. `codes` keeps the
    untagged codes for no data among its stored numbers, once they have been searched for.
    """

    grid: Grid
    packing: Packing
    has_classes: bool
    revision: Revision
    codes: tuple[float, ...] | None = field(default=None, init=False)

    @abstractmethod
    def reader(self) -> AbstractContextManager[Reader]:
        """Yields a function from a window to its stored numbers, with NaN for tagged no data."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # but no lock


@dataclass(eq=False)
class _GdalBand(Band):
    path: Path
    number: int

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        """Keeps the file open for as long as the block lasts."""
        from rasterio.windows import Window as Box

        with open_with_gdal(self.path) as file:

            def read(window: Window) -> Floats:
                cells = file.read(self.number, window=Box.from_slices(*window), masked=True)
                return cells.astype(float).filled(np.nan)

            yield read


@dataclass(eq=False)
class _ArrayBand(Band):
    cells: xr.Variable  # on (y, x)
    file: xr.Dataset | None  # closed after each read, so that other programs may write to it

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        """Opens any file anew for each window."""
        yield self._read

    def _read(self, window: Window) -> Floats:
        try:
            if self.file is None:
                return self.packing.masked(self.cells[window].values)
            with lock_of(self), self.file:
                return self.packing.masked(self.cells[window].values)
        except (OSError, RuntimeError) as error:
            raise KrigingError(f"Cannot read a covariate's raster: {error}") from None


def _has_flags(array: xr.DataArray) -> bool:
    """Flags outside the valid range only mark the gaps among amounts, such as land in sea ice."""
    if "flag_values" not in array.attrs:
        return False
    flags = np.ravel(array.attrs["flag_values"])
    limits = np.ravel(array.attrs.get("valid_range", ()))
    if len(limits) == 2 and flags.dtype.kind in "iuf":
        return bool(((flags >= limits[0]) & (flags <= limits[1])).any())
    return True


def _array_band(
    array: xr.DataArray, grid: Grid, files: list[Path], file: xr.Dataset | None, what: str
) -> Band:
    x, y = axis_names(array)
    outer = [dim for dim in array.dims if dim not in (x, y)]
    if array.dtype.kind not in "biuf" or any(array.sizes[dim] != 1 for dim in outer):
        raise KrigingError(
            f"{what} must be one band of numbers, and is {array.dtype} on {dict(array.sizes)}. "
            "Pick one map with xarray, and give that DataArray."
        )
    cells = array.variable.isel(dict.fromkeys(outer, 0)).transpose(y, x)
    return _ArrayBand(grid, Packing.of(array), _has_flags(array), Revision.of(files), cells, file)


def band_of_array(array: xr.DataArray, what: str) -> Band:
    """The band in a DataArray on y and x. `what` is its name in messages."""
    source = source_of(array)
    files = []
    if source is not None and Path(source).is_file() and is_lazy(array.variable):
        files.append(Path(source))
        _require_whole_source(Path(source))
    return _array_band(array, grid_of(array), files, None, what)


def is_lazy(variable: xr.Variable) -> bool:
    """Whether the cells are still in their file. Two slices of loaded ones share their memory."""
    if variable.chunks is not None:
        return True
    corner = (slice(1),) * variable.ndim
    try:
        return not np.may_share_memory(variable[corner].values, variable[corner].values)
    except (OSError, RuntimeError):
        return True


def _require_whole_source(path: Path) -> None:
    if is_array_file(path):
        require_whole(path)
        return
    try:
        cut_short = is_cut_short(path)
    except KrigingError:  # one of xarray's engines opened it, and GDAL cannot
        return
    if cut_short:
        raise cut_short_error(path)


def band_of_file(path: Path, name: str | None, what: str) -> Band:
    """The only band in a file, or the variable or band of that `name`."""
    if not is_array_file(path):
        return _gdal_band(path, name, what)
    dataset, variable = open_arrays(path, name)
    with dataset:
        layers = layers_of(dataset, variable)
        if len(layers) != 1:
            raise _choice_error(path, list(map(str, layers)), what)
        (array,) = layers.values()
        array.encoding["source"] = str(path)
        files = [path]
        if path.is_dir():
            files = sorted((path / (name or str(array.name))).rglob("*"))
        return _array_band(array, grid_of(layers), files, dataset, what)


def _choice_error(path: Path, names: list[str], what: str) -> KrigingError:
    if not names:
        return KrigingError(f"{what} must be one band of numbers, and {path.name!r} has none.")
    return KrigingError(
        f"{what} must be one band of numbers, and {path.name!r} has {listing(names)}. Name one "
        f"of them, as in '{path.name}:{names[0]}'."
    )


def _gdal_band(path: Path, name: str | None, what: str) -> Band:
    from rasterio.enums import ColorInterp

    with open_with_gdal(path) as file:
        grid = grid_from_gdal(file)
        numbers = [str(number) for number in file.indexes]
        titles = [title or number for title, number in zip(file.descriptions, numbers, strict=True)]
        if name is None and file.count == 1:
            index = 0
        elif name in titles:
            index = titles.index(name)
        elif name in numbers:
            index = numbers.index(name)
        else:
            raise _choice_error(path, titles, what)
        if is_cut_short(path):
            raise cut_short_error(path)
        painted = file.colorinterp[index] == ColorInterp.palette
        return _GdalBand(
            grid,
            Packing(scale=file.scales[index], offset=file.offsets[index]),
            painted and not is_ramp(file.colormap(index + 1)),
            Revision.of(part for part in file.files if not part.lower().endswith(_CACHES)),
            path,
            index + 1,
        )
