"""Covariate rasters, sampled at points a block at a time."""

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

from ..arrays import Floats
from ..errors import KrigingError
from ..geography.crs import reproject, same_crs, turn_of
from ..geography.grid import Grid, Window
from ..tables.read_options import ReadOptions
from .paths import is_path, split_layer
from .raster_bands import Band, Reader, band_of_array, band_of_file
from .raster_codes import LARGEST_PLAIN_NUMBER, untagged_codes

_BLOCK = 1024  # cells on a side that are read at one time
_SINGLE_PRECISION = 1e-7  # how far a code that was stored as float32 is from the one named


@dataclass(frozen=True)
class Categories:
    """Marks a covariate raster whose numbers are classes, such as land use, and not amounts."""

    raster: Any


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
        source = given.raster if marked else given
        read_options = read_options or ReadOptions()
        what = f"The covariate {name!r}"
        if isinstance(source, xr.DataArray):
            band = band_of_array(source, what)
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
        return f"Categories({self.label})" if self.categorical else self.label

    @property
    def grid(self) -> Grid:
        """The cells' places and their CRS."""
        return self.band.grid

    @property
    def untagged(self) -> list[float]:
        """The values found so far that mean no data, though neither a tag nor the user says so."""
        if self.read_options.trusting:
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
        if not self.read_options.trusting:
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

    def _cells(self, coordinates: Floats, crs: CRS | None, threads: int | None) -> Floats:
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
        places = self._cells(coordinates, crs, threads)
        shape = np.array(self.grid.shape)[:, None]
        out = np.full(places.shape[1], np.nan)
        rows = np.flatnonzero(((places >= 0) & (places <= shape)).all(axis=0))
        if len(rows) == 0:
            return out
        cells = np.minimum(places[:, rows].astype(np.intp), shape - 1)
        blocks = cells[0] // _BLOCK * (shape[1] // _BLOCK + 1) + cells[1] // _BLOCK
        order = np.argsort(blocks, kind="stable")
        with self._reader() as read:
            for part in np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1):
                chosen = cells[:, part]
                low = np.maximum(chosen.min(axis=1) - 1, 0)
                high = np.minimum(chosen.max(axis=1) + 2, shape[:, 0])
                values = read((slice(int(low[0]), int(high[0])), slice(int(low[1]), int(high[1]))))
                found = values[*(chosen - low[:, None])]
                if not self.categorical:
                    between = _bilinear(values, places[:, rows[part]] - low[:, None] - 0.5)
                    found = np.where(np.isnan(found), np.nan, between)
                out[rows[part]] = found
        return out


def _bilinear(values: Floats, places: Floats) -> Floats:
    from scipy.ndimage import map_coordinates

    known = ~np.isnan(values)
    total = map_coordinates(np.where(known, values, 0), places, order=1, mode="nearest")
    if known.all():
        return total
    return total / np.maximum(map_coordinates(known * 1.0, places, order=1, mode="nearest"), 1e-300)


def split_covariates(
    given: Any, read_options: ReadOptions | None = None
) -> tuple[list[Hashable], dict[Hashable, Raster]]:
    """All the covariates' names, and the rasters among them, to be read by `read_options`."""
    if given is None:
        return [], {}
    several = isinstance(given, list | tuple | pd.Index)
    names: list[Hashable] = []
    rasters: dict[Hashable, Raster] = {}
    for item in given if several else [given]:
        if isinstance(item, Mapping):
            rasters |= {
                name: Raster.of(name, raster, read_options) for name, raster in item.items()
            }
        elif not isinstance(item, Hashable) or isinstance(item, Categories | Path):
            raise KrigingError("A covariate raster needs a name, as in {'elevation': raster}.")
        names += list(item) if isinstance(item, Mapping) else [item]
    return names, rasters


def as_levels(codes: Floats, levels: tuple[Hashable, ...] | None = None) -> NDArray[Any]:
    """A raster's classes as the labels of a categorical covariate; None where it has none."""
    numbers, distinct = pd.factorize(codes)
    labels: list[Any] = [int(code) if code % 1 == 0 else float(code) for code in distinct]
    if levels is not None:  # a table's codes may have been read as text
        known = {key: level for level in levels for key in (level, str(level))}
        labels = [known.get(label, known.get(str(label))) for label in labels]
    return np.array([*labels, None], dtype=object)[numbers]
