"""Covariate rasters, sampled at points a block at a time."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from pyproj import CRS

from ..arrays import Floats
from ..errors import KrigingError
from ..geography.crs import radians_per_unit, reproject, same_crs
from ..geography.dataset import axis_names, grid_of
from ..geography.grid import Grid, Window
from .paths import is_path
from .templates import read_grid

_BLOCK = 1024  # cells on a side that are read at one time


@dataclass(frozen=True)
class Categories:
    """Marks a covariate raster whose numbers are classes, such as land use, and not amounts."""

    raster: Any


@dataclass(frozen=True, eq=False)
class Raster:
    source: Path | xr.DataArray
    grid: Grid
    categorical: bool
    label: str = "<a DataArray>"  # a path as it was given, for the summary and the metadata

    @classmethod
    def of(cls, name: Hashable, given: Any) -> "Raster":
        source = given.raster if isinstance(given, Categories) else given
        if isinstance(source, xr.DataArray):
            x, y = axis_names(source)
            source = source.squeeze(
                [d for d in source.dims if d not in (x, y) and source.sizes[d] == 1]
            )
            if source.ndim == 2 and source.dtype.kind in "biuf":
                classes = isinstance(given, Categories) or "flag_values" in source.attrs
                return cls(source.transpose(y, x), grid_of(source), classes)
        elif is_path(source) and not Path(source).expanduser().is_dir():
            import rasterio

            grid, path = read_grid(source), Path(source).expanduser().resolve()
            with rasterio.open(path) as file:
                painted = file.colorinterp[0] == rasterio.enums.ColorInterp.palette
                if file.count == 1:
                    return cls(
                        path, grid, isinstance(given, Categories) or painted, repr(str(source))
                    )
        raise KrigingError(
            f"The covariate {name!r} must be one band of numbers: a raster file's path, or a "
            "DataArray on y and x. Of several bands, open the file with xarray and pick one."
        )

    def __repr__(self) -> str:
        return f"Categories({self.label})" if self.categorical else self.label

    @contextmanager
    def _reader(self) -> Iterator[Callable[[Window], Floats]]:
        """Of windows, with NaN for no data."""
        if isinstance(array := self.source, xr.DataArray):
            empty = array.attrs.get("_FillValue", array.attrs.get("nodata", np.nan))
            scale, offset = array.attrs.get("scale_factor", 1), array.attrs.get("add_offset", 0)
            yield (
                lambda window: (
                    array[window].where(lambda a: a != empty).to_numpy().astype(float) * scale
                    + offset
                )
            )
            return
        import rasterio
        from rasterio.windows import Window as Box

        try:
            with rasterio.open(array) as file:

                def read(window: Window) -> Floats:
                    cells = file.read(1, window=Box.from_slices(*window), masked=True)
                    return cells.astype(float).filled(np.nan) * file.scales[0] + file.offsets[0]

                yield read
        except rasterio.RasterioIOError as error:
            raise KrigingError(f"Cannot read the raster {str(array)!r}: {error}") from None

    def whole(self) -> Floats:
        with self._reader() as read:
            return read((slice(0, len(self.grid.y)), slice(0, len(self.grid.x))))

    def _cells(self, coordinates: Floats, crs: CRS | None, threads: int | None) -> Floats:
        """The row and the column, in cells from the first corner."""
        x, y = coordinates[:2]
        own = self.grid.crs
        if crs is not None and own is not None and not same_crs(crs, own):
            x, y = reproject(coordinates[:2], crs, own, threads)
        left, dx, _, top, _, dy = self.grid.geotransform
        if own is not None and own.is_geographic:
            west = min(left, left + dx * len(self.grid.x))
            with np.errstate(invalid="ignore"):
                x = west + (x - west) % round(2 * np.pi / radians_per_unit(own), 9)
        return np.stack([(y - top) / dy, (x - left) / dx])

    def at(self, coordinates: Floats, crs: CRS | None, threads: int | None) -> Floats:
        """Bilinear between the cells that have data, or for classes the cell's own. A point in a
        cell without data, or outside the raster, gets NaN.
        """
        cells, shape = self._cells(coordinates, crs, threads), np.array(self.grid.shape)[:, None]
        out = np.full(cells.shape[1], np.nan)
        rows = np.flatnonzero(((cells >= 0) & (cells <= shape)).all(axis=0))
        whole = np.minimum(cells[:, rows].astype(np.intp), shape - 1)
        blocks = whole[0] // _BLOCK * (shape[1] // _BLOCK + 1) + whole[1] // _BLOCK
        order = np.argsort(blocks, kind="stable")
        with self._reader() as read:
            for part in (
                np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1) if len(rows) else ()
            ):
                own = whole[:, part]
                low, high = (
                    np.maximum(own.min(axis=1) - 1, 0),
                    np.minimum(own.max(axis=1) + 2, shape[:, 0]),
                )
                values = read((slice(int(low[0]), int(high[0])), slice(int(low[1]), int(high[1]))))
                values[np.isinf(values)] = np.nan
                found = values[*(own - low[:, None])]
                if not self.categorical:
                    found = 0 * found + _bilinear(values, cells[:, rows[part]] - low[:, None] - 0.5)
                out[rows[part]] = found
        return out


def _bilinear(values: Floats, places: Floats) -> Floats:
    from scipy.ndimage import map_coordinates

    known = ~np.isnan(values)
    total = map_coordinates(np.where(known, values, 0), places, order=1, mode="nearest")
    if known.all():
        return total
    return total / np.maximum(map_coordinates(known * 1.0, places, order=1, mode="nearest"), 1e-300)


def split_covariates(given: Any) -> tuple[list[Hashable], dict[Hashable, Raster]]:
    """All the names, and the rasters among them."""
    several = isinstance(given, list | tuple | pd.Index)
    names: list[Hashable] = []
    rasters: dict[Hashable, Raster] = {}
    for item in given if several else [given] * (given is not None):
        if isinstance(item, Mapping):
            rasters |= {name: Raster.of(name, raster) for name, raster in item.items()}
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
