"""Covariate rasters, sampled at points a block at a time."""

import os
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from pyproj import CRS

from ...arrays import Floats
from ...errors import KrigingError
from ...geography.crs import reproject, same_crs, turn_of
from ...geography.grid import Grid, Window
from ...tables.read_options import ReadOptions
from ..inputs import inputs_of, with_inputs
from ..paths import is_path, split_layer
from .bands import Band, Reader, band_of_array, band_of_file, is_lazy
from .codes import LARGEST_PLAIN_NUMBER, untagged_codes

_BLOCK = 1024  # cells on a side that are read at one time
_SINGLE_PRECISION = 1e-7  # how far a code that was stored as float32 is from the one named


@dataclass(frozen=True)
class Categories:
    """Marks a covariate raster whose numbers are classes, such as land use, and not amounts.

    Each class gets a mean of its own. A place takes the class of the cell that it lies in, and a
    target in a class that no sample has gets NaN.

    Parameters
    ----------
    raster
        A raster file's path, or a DataArray on y and x.

    Examples
    --------
    >>> import xarray as xr
    >>> import kriging as kg
    >>> soil = xr.DataArray([[1, 2], [1, 2]], {"y": [5, 15], "x": [5, 15]})
    >>> points = [[2, 2], [4, 16], [14, 3], [17, 15]]
    >>> covariates = {"soil": kg.Categories(soil)}
    >>> model = kg.fit(points, [1, 3, 10, 12], kernel=kg.Nugget(1), covariates=covariates)
    >>> model.predict([[8, 8], [12, 8]]).prediction.round(6).tolist()
    [2.0, 11.0]
    """

    raster: str | os.PathLike[str] | xr.DataArray


@dataclass(frozen=True, eq=False)
class Raster:
    """One band of a file or of a DataArray, as a covariate.

    `source` is the DataArray or the file's absolute path, and `variable` the name of the band in
    a file that has several. `read_options` has the user's codes for missing values.
    """

    source: Path | xr.DataArray
    band: Band
    categorical: bool
    read_options: ReadOptions
    variable: str | None = None
    label: str = "<a DataArray>"  # a path as it was given, for the summary and the metadata

    @classmethod
    def of(cls, name: Hashable, given: Any, read_options: ReadOptions | None = None) -> "Raster":
        """Opens what the user gave for the covariate `name`: a path, a DataArray or Categories."""
        marked = isinstance(given, Categories)
        source: Any = given.raster if marked else given
        read_options = read_options or ReadOptions()
        what = f"The covariate {name!r}"
        if isinstance(source, xr.DataArray):
            band = band_of_array(source, what)
            # Its file is noted now, as a relative path leads elsewhere from another folder.
            source = with_inputs(source.copy(deep=False), inputs_of(source))
            return cls(source, band, marked or band.has_classes, read_options)
        if not is_path(source):
            raise KrigingError(
                f"{what} must be one band of numbers: a raster file's path, or a DataArray on y "
                "and x."
            )
        path, variable = split_layer(source)
        path = path.resolve()
        band = band_of_file(path, variable, what)
        return cls(
            path, band, marked or band.has_classes, read_options, variable, repr(str(source))
        )

    def __repr__(self) -> str:
        if self.categorical:
            return f"Categories({self.label})"
        return self.label

    @property
    def grid(self) -> Grid:
        """The cells' places and their CRS."""
        return self.band.grid

    @property
    def untagged(self) -> list[float]:
        """The values found so far that mean no data, though neither a tag nor the user says so."""
        if self.read_options.keep_all_numbers:
            return []
        stored = self._applicable(self.band.codes or ())
        values = self.band.packing.scaled(stored)
        return values[~(self._is_named(stored) | self._is_named(values))].tolist()

    def notes(self, name: Hashable) -> list[str]:
        """What the user should know of the untagged codes in the raster of the covariate `name`."""
        return [f"Took {code:g} in the raster of {name!r} for no data." for code in self.untagged]

    def _applicable(self, codes: tuple[float, ...]) -> Floats:
        if self.categorical:
            return np.array([code for code in codes if not 0 < code <= LARGEST_PLAIN_NUMBER])
        return np.array(codes)

    def _is_named(self, numbers: Floats) -> NDArray[np.bool_]:
        named = np.zeros(numbers.shape, bool)
        for code in self.read_options.codes:
            named |= np.abs(numbers - code) <= _SINGLE_PRECISION * abs(code)
        return named

    def _values(self, read: Reader, window: Window) -> Floats:
        stored = read(window)
        stored = np.where(np.isinf(stored), np.nan, stored)
        if not self.read_options.keep_all_numbers:
            for code in self._applicable(untagged_codes(self.band, read, stored)):
                stored[stored == code] = np.nan
        values = self.band.packing.scaled(stored)
        if self.read_options.codes:
            values[self._is_named(stored) | self._is_named(values)] = np.nan
        return values

    @contextmanager
    def _reader(self) -> Iterator[Reader]:
        """Yields a function from a window to its values, with NaN for every kind of no data."""
        self.band.revision.require_current(self.label)
        with self.band.reader() as read:
            yield partial(self._values, read)

    def whole(self) -> Floats:
        """All the values, with NaN for no data."""
        with self._reader() as read:
            return read((slice(0, len(self.grid.y)), slice(0, len(self.grid.x))))

    def _positions(self, coordinates: Floats, crs: CRS | None, threads: int | None) -> Floats:
        """The row and the column, in cells from the first corner."""
        x, y = coordinates[:2]
        raster_crs = self.grid.crs
        if crs is not None and raster_crs is not None and not same_crs(crs, raster_crs):
            x, y = reproject(coordinates, crs, raster_crs, threads)[:2]
        left, dx, _, top, _, dy = self.grid.geotransform
        if raster_crs is not None and raster_crs.is_geographic:
            west = min(left, left + dx * len(self.grid.x))
            with np.errstate(invalid="ignore"):
                x = west + (x - west) % turn_of(raster_crs)
        return np.stack([(y - top) / dy, (x - left) / dx])

    def at(self, coordinates: Floats, crs: CRS | None, threads: int | None) -> Floats:
        """The values at points (2 or more, n) in a CRS.

        Amounts are bilinear between the cells that have data, and a class is that of the cell
        itself. A point in a cell without data, or outside the raster, gets NaN.
        """
        positions = self._positions(coordinates, crs, threads)
        shape = np.array(self.grid.shape)[:, None]
        sampled = np.full(positions.shape[1], np.nan)
        rows = np.flatnonzero(((positions >= 0) & (positions <= shape)).all(axis=0))
        if len(rows) == 0:
            return sampled
        cells = np.minimum(positions[:, rows].astype(np.intp), shape - 1)
        blocks = cells[0] // _BLOCK * (shape[1] // _BLOCK + 1) + cells[1] // _BLOCK
        order = np.argsort(blocks, kind="stable")
        with self._reader() as read:
            for part in np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1):
                chosen = cells[:, part]
                low = np.maximum(chosen.min(axis=1) - 1, 0)
                high = np.minimum(chosen.max(axis=1) + 2, shape[:, 0])
                values = read((slice(int(low[0]), int(high[0])), slice(int(low[1]), int(high[1]))))
                at_points = values[*(chosen - low[:, None])]
                if not self.categorical:
                    between = _bilinear(values, positions[:, rows[part]] - low[:, None] - 0.5)
                    at_points = np.where(np.isnan(at_points), np.nan, between)
                sampled[rows[part]] = at_points
        return sampled


def _bilinear(values: Floats, positions: Floats) -> Floats:
    from scipy.ndimage import map_coordinates

    known = ~np.isnan(values)
    total = map_coordinates(np.where(known, values, 0), positions, order=1, mode="nearest")
    if known.all():
        return total
    weight = map_coordinates(known.astype(float), positions, order=1, mode="nearest")
    return total / np.maximum(weight, 1e-300)  # 0, and no warning, where no cell has data


def with_rasters_frozen(given: Any) -> Any:
    """The `covariates` argument, with a read-only copy of each raster that is an array in memory.

    A model then stays as it is when its user goes on to edit such an array.
    """
    if isinstance(given, list | tuple):
        return [
            with_rasters_frozen(entry) if isinstance(entry, Mapping) else entry for entry in given
        ]
    if isinstance(given, Mapping):
        return {name: _frozen(raster) for name, raster in given.items()}
    return given


def _frozen(raster: Any) -> Any:
    if isinstance(raster, Categories):
        return Categories(_frozen(raster.raster))
    if not isinstance(raster, xr.DataArray) or raster.size == 0 or is_lazy(raster.variable):
        return raster
    if isinstance(raster.data, np.memmap) or not raster.to_numpy().flags.writeable:
        return raster
    cells = raster.to_numpy().copy()
    cells.flags.writeable = False
    return raster.copy(deep=False, data=cells)


def split_covariates(
    given: Any, read_options: ReadOptions | None = None
) -> tuple[list[Hashable], dict[Hashable, Raster]]:
    """All the covariates' names, and the rasters among them, to be read by `read_options`."""
    if given is None:
        return [], {}
    if not isinstance(given, list | tuple | pd.Index):
        given = [given]
    names: list[Hashable] = []
    rasters: dict[Hashable, Raster] = {}
    for item in given:
        if isinstance(item, Mapping):
            for name, raster in item.items():
                names.append(name)
                rasters[name] = Raster.of(name, raster, read_options)
        elif isinstance(item, Hashable) and not isinstance(item, Categories | Path):
            names.append(item)
        else:
            raise KrigingError("A covariate raster needs a name, as in {'elevation': raster}.")
    return names, rasters


def as_levels(codes: Floats, levels: tuple[Hashable, ...] | None = None) -> NDArray[Any]:
    """A raster's classes as the labels of a categorical covariate; None where it has none."""
    numbers, distinct = pd.factorize(codes)
    labels: list[Any] = [int(code) if code % 1 == 0 else float(code) for code in distinct]
    if levels is not None:  # a table's codes may have been read as text
        known = {key: level for level in levels for key in (level, str(level))}
        labels = [known.get(label, known.get(str(label))) for label in labels]
    return np.array([*labels, None], dtype=object)[numbers]
