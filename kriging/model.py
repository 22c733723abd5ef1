"""A fitted model, and what users ask of it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr
from pyproj import CRS

from .arrays import Floats, require_finite
from .core.memory import require_memory
from .core.threads import single_threaded_blas
from .errors import KrigingError, listing
from .geography.columns import covariate
from .geography.crs import crs_label, parse_crs, reproject
from .geography.dataset import grid_of, to_dataset
from .geography.grid import Grid, grid_over
from .geography.locations import Layout, Locations, has_geometry, locate
from .geography.mask import Mask
from .geography.observations import Observations
from .io.reading import is_path, read_grid, read_table
from .kernels import Kernel
from .neighborhoods import Neighbors
from .predictor import Predictor
from .statistics.likelihood import log_likelihood
from .summary import arguments_of, summarise
from .trends import TrendArgument


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `fit` returns. It never changes, and can be pickled and shared between threads."""

    kernel: Kernel
    noise: Any
    _observed: Observations
    _layout: Layout
    _predictor: Predictor

    @property
    def trend(self) -> TrendArgument:
        return self._predictor.trend.given

    @property
    def covariates(self) -> tuple[Hashable, ...]:
        return tuple(self._observed.columns)

    @property
    def neighbors(self) -> Neighbors:
        return self._predictor.neighbors

    @property
    def method(self) -> str:
        """How predictions are made, in words."""
        return self._predictor.solver.method

    @property
    def crs(self) -> CRS | None:
        return self._predictor.space.crs

    @property
    def n_samples(self) -> int:
        """The rows used, repeats included."""
        return len(self._observed.values)

    @property
    def log_likelihood(self) -> float:
        """Restricted (REML) where a trend is estimated; the ordinary one with a known mean.

        For more than 3,000 samples that are kriged locally, it is Vecchia's approximation.
        """
        with single_threaded_blas():
            return log_likelihood(self._predictor.solver)

    @property
    def notes(self) -> tuple[str, ...]:
        """All that was left out or altered."""
        solver = self._predictor.solver
        return (*self._observed.notes, *filter(None, [solver.caution]), *sorted(solver.alterations))

    def __repr__(self) -> str:
        return summarise(self, self._observed.name)

    def predict(
        self, targets: Any, *, x: Hashable = None, y: Hashable = None, crs: Any = None
    ) -> pd.DataFrame:
        """The `prediction` and its `variance` at points, on the targets' index.

        Targets are a GeoDataFrame in any CRS, a DataFrame, a file's path or an (m, d) array.
        They hold z and the covariates under the samples' column names. `x`, `y` and `crs`
        describe a table whose coordinates differ from the samples'. A target with an empty
        geometry or covariate gets NaN.
        """
        where = self._locate(read_table(targets), x, y, crs)
        frame, present = where.frame, where.present
        columns = {
            term.name: covariate(frame, term.name, self._observed.missing, bool(term.levels))[
                present
            ]
            for term in self._predictor.trend.covariates
        }
        results = np.full((2, len(frame)), np.nan)
        results[:, present] = self._predictor.at_points(self._coordinates(where), columns)
        self._predictor.warn_if_unreliable()
        table = {"prediction": results[0], "variance": results[1]}
        if has_geometry(frame):
            return gpd.GeoDataFrame(table, index=frame.index, geometry=frame.geometry.array.copy())
        return pd.DataFrame(table, index=frame.index, copy=False)

    def _locate(self, targets: Any, x: Hashable, y: Hashable, crs: Any) -> Locations:
        layout = Layout(x, y)
        if isinstance(targets, pd.DataFrame | gpd.GeoSeries):
            own = self._layout
            named = own.x is not None and {own.x, own.y} - {None} <= set(targets.keys())
            if named and layout == Layout() and not (has_geometry(targets) and self.crs):
                return locate(targets, own, crs or self.crs or "planar", "the targets")
            layout = Layout(x, y, own.z)
        return locate(targets, layout, crs, "the targets")

    def _coordinates(self, where: Locations) -> Floats:
        """Those of the targets that are present, in the samples' CRS."""
        coordinates, index = where.coordinates, where.frame.index
        if not where.present.all():
            coordinates, index = coordinates[:, where.present], index[where.present]
        dims = self._predictor.space.dims
        if len(coordinates) != dims and coordinates.size:
            raise KrigingError(
                f"The samples have {dims} coordinates and the targets have {len(coordinates)}. "
                f"Give targets of shape (m, {dims})."
            )
        require_finite(coordinates, "The targets", index)
        if where.crs is None or self.crs is None:
            self._require_same_units(coordinates)
            return coordinates
        coordinates = reproject(coordinates, where.crs, self.crs, self._predictor.threads)
        require_finite(coordinates, f"In {crs_label(self.crs)}, the targets", index)
        return coordinates

    def _require_same_units(self, targets: Floats) -> None:
        """Refuses targets in degrees for samples in metres, where no CRS tells them apart."""
        samples = self._observed.coordinates[:2]
        if len(samples) < 2 or targets.size == 0:
            return
        low, high = samples.min(axis=1), samples.max(axis=1)
        if max(abs(low).max(), abs(high).max()) < 1000 or abs(targets[0, 0]) > 360:
            return
        degrees = np.abs(targets[0]).max() <= 360 and np.abs(targets[1]).max() <= 90
        away = np.linalg.norm(np.maximum(0, np.maximum(low, -high)))
        if degrees and away > max(1e4, 3 * np.linalg.norm(high - low)):
            raise KrigingError(
                f"The targets, such as {tuple(targets[:, 0].tolist())}, look like degrees, and are "
                f"nowhere near the samples, in {crs_label(self.crs)}. Give both their CRS."
            )

    def grid(
        self,
        resolution: Any = None,
        *,
        bounds: Any = None,
        like: Any = None,
        mask: Any = None,
        to_crs: Any = None,
        chunks: Any = None,
    ) -> xr.Dataset:
        """The `prediction` and its `variance` at the centres of a grid's cells, on (y, x).

        Parameters
        ----------
        resolution
            The cell size, or (width, height), in the output's unit. By default a round number
            that gives some 500 cells on the longer side.
        bounds
            (west, south, east, north): the outer edges, in the output's CRS. By default the
            grid covers the samples, snapped outwards to whole cells.
        like
            A Dataset, DataArray or raster file whose cells and CRS to use.
        mask
            Polygons, or a file of them. Cells whose centres are outside are NaN.
        to_crs
            The output's CRS. By default the samples'.
        chunks
            Makes the result lazy, in Dask chunks: the cells on a side, (rows, columns), a dict
            of x and y, or "auto". `write` streams such a result of any size to a file.
        """
        grid = self._grid(resolution, bounds, like, to_crs)
        cover = None if mask is None else Mask(read_table(mask), grid)
        if chunks is None:
            rows, columns = grid.shape
            require_memory(
                16 * rows * columns,
                f"A grid of {rows:,} × {columns:,} cells",
                "Use larger cells (the resolution is in the output's unit), or give "
                "chunks='auto' and pass the result to write.",
            )
            mean, variance = self._predictor.on_grid(grid, cover)
        else:
            from .lazy import lazy_grid

            mean, variance = lazy_grid(self._predictor, grid, cover, chunks)
        self._predictor.warn_if_unreliable()
        name = self._observed.name
        layers = {
            "prediction": (mean, f"kriging prediction of {name}"),
            "variance": (variance, f"kriging variance of {name}"),
        }
        attrs = {"value": name, "n_samples": self.n_samples, "method": self.method}
        attrs |= arguments_of(self)
        if self.notes:
            attrs["notes"] = " ".join(self.notes)
        return to_dataset(grid, layers, attrs)

    def count_cells(
        self, resolution: Any = None, *, bounds: Any = None, like: Any = None, to_crs: Any = None
    ) -> int:
        """How many cells `grid` would make of these arguments."""
        rows, columns = self._grid(resolution, bounds, like, to_crs).shape
        return rows * columns

    def _grid(self, resolution: Any, bounds: Any, like: Any, to_crs: Any) -> Grid:
        if (dims := self._predictor.space.dims) != 2:
            raise KrigingError(f"A grid has 2 coordinates and the samples {dims}. Use predict.")
        if self.covariates:
            raise KrigingError(
                f"A grid has no values for the covariates {listing(self.covariates)}. "
                "Use predict, at points that hold them."
            )
        if like is not None:
            if not (resolution is None and bounds is None and to_crs is None):
                raise KrigingError("like sets the resolution, bounds and CRS. Leave those out.")
            if not (is_path(like) or isinstance(like, xr.Dataset | xr.DataArray)):
                raise KrigingError(f"like must be a raster or its path, not {type(like).__name__}.")
            grid = read_grid(like) if is_path(like) else grid_of(like)
            if grid.crs is None or self.crs is None:
                self._require_same_units(np.stack([grid.x[[0, -1]], grid.y[[0, -1]]]))
            return Grid(grid.x, grid.y, grid.steps, grid.crs or self.crs)

        coordinates, crs = self._observed.coordinates, parse_crs(to_crs, "to_crs")
        if crs is None:
            grid = grid_over(coordinates, self.crs, resolution, bounds)
            self._require_same_units(np.stack([grid.x[[0, -1]], grid.y[[0, -1]]]))
            return grid
        if self.crs is None:
            raise KrigingError(f"to_crs={to_crs!r} needs the samples' CRS. Give crs to fit.")
        projected = reproject(coordinates, self.crs, crs)
        if bounds is None:
            require_finite(projected, f"In {crs_label(crs)}, the samples")
        grid = grid_over(projected, crs, resolution, bounds)
        if bounds is not None and grid.is_near(coordinates) and not grid.is_near(projected):
            raise KrigingError(
                f"bounds={bounds!r} fit the samples' own CRS, but must be in the output's, "
                f"{crs_label(crs)}, where they are nowhere near the samples."
            )
        return grid
