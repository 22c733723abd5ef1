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
from .geography.source import Source, table_on
from .io.reading import is_path, read_grid, read_table
from .kernels import Kernel
from .neighborhoods import Neighbors
from .outputs import Outputs
from .predictor import Predictor
from .statistics.likelihood import log_likelihood
from .statistics.survey import Survey
from .summary import CANDIDATE_COLUMNS, arguments_of, summarise
from .trends import TrendArgument
from .validation import Validation, cross_validate


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `fit` returns. It never changes, and can be pickled and shared between threads."""

    kernel: Kernel
    noise: Any
    _observed: Observations
    _layout: Layout
    _source: Source
    _survey: Survey
    _candidates: tuple[tuple[Any, ...], ...]
    _predictor: Predictor

    @property
    def trend(self) -> TrendArgument:
        return self._predictor.trend.given

    @property
    def transform(self) -> str | None:
        return self._predictor.transform.text

    @property
    def candidates(self) -> pd.DataFrame:
        """The automatic model and its runners-up, best first, with their scores on held-out
        blocks. It is empty if the kernel was given.
        """
        table = pd.DataFrame(list(self._candidates), columns=CANDIDATE_COLUMNS, dtype=object)
        table = table.astype(dict.fromkeys(CANDIDATE_COLUMNS[-3:], float))
        return table if table["noise"].notna().any() else table.drop(columns="noise")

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

        It is of the transformed values. For more than 3,000 samples that are kriged locally, it
        is Vecchia's approximation.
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
        self,
        targets: Any,
        *,
        quantiles: Any = None,
        exceeds: Any = None,
        x: Hashable = None,
        y: Hashable = None,
        crs: Any = None,
    ) -> pd.DataFrame:
        """The `prediction` and its `variance` at points, on the targets' index.

        Targets are a GeoDataFrame in any CRS, a DataFrame, a file's path or an (m, d) array.
        They hold z and the covariates under the samples' column names. `x`, `y` and `crs`
        describe a table whose coordinates differ from the samples'. A target with an empty
        geometry or covariate gets NaN. `quantiles=[0.05]` adds the column `q0.05`, and
        `exceeds=[500]` the probability `p_above_500`.
        """
        outputs = Outputs.of(quantiles, exceeds)
        where = self._locate(read_table(targets), x, y, crs)
        frame, present = where.frame, where.present
        columns = {
            term.name: covariate(frame, term.name, self._observed.missing, bool(term.levels))[
                present
            ]
            for term in self._predictor.trend.covariates
        }
        results = np.full((len(outputs), len(frame)), np.nan)
        results[:, present] = self._predictor.at_points(self._coordinates(where), columns, outputs)
        self._predictor.warn_if_unreliable()
        return table_on(frame, dict(zip(outputs.labels(""), results, strict=True)))

    def cross_validate(
        self, folds: Any = None, *, block_size: float | None = None, seed: int = 0
    ) -> Validation:
        """Predicts each sample from those outside its fold, with this model's parameters.

        Parameters
        ----------
        folds
            By default each sample is a fold. A number makes so many random folds; "blocks" makes
            square blocks; a column's name, or a label for each row, gives groups such as tracks.
        block_size
            The side of a block, by default an eighth of the samples' diagonal. With a number of
            `folds`, whole blocks are dealt into them.
        """
        with single_threaded_blas():
            found = cross_validate(
                self._predictor, self._survey, self._source, folds, block_size, seed
            )
        self._predictor.warn_if_unreliable()
        return found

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
        quantiles: Any = None,
        exceeds: Any = None,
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
        quantiles, exceeds
            Further variables, named as in `predict`.
        chunks
            Makes the result lazy, in Dask chunks: the cells on a side, (rows, columns), a dict
            of x and y, or "auto". `write` streams such a result of any size to a file.
        """
        grid, outputs = self._grid(resolution, bounds, like, to_crs), Outputs.of(quantiles, exceeds)
        cover = None if mask is None else Mask(read_table(mask), grid)
        if chunks is None:
            rows, columns = grid.shape
            require_memory(
                8 * len(outputs) * rows * columns,
                f"A grid of {rows:,} × {columns:,} cells",
                "Use larger cells (the resolution is in the output's unit), or give "
                "chunks='auto' and pass the result to write.",
            )
            arrays = list(self._predictor.on_grid(grid, cover, outputs))
        else:
            from .lazy import lazy_grid

            arrays = lazy_grid(self._predictor, grid, cover, outputs, chunks)
        self._predictor.warn_if_unreliable()
        name = self._observed.name
        labels = outputs.labels(name)
        layers = {key: (array, labels[key]) for key, array in zip(labels, arrays, strict=True)}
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
