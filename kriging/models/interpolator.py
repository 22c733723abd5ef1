"""What a model, a set of indicators and a series all do."""

from __future__ import annotations  # so that help() shows the types by their short names

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Generic, Protocol, TypeVar

import geopandas as gpd
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from pyproj import CRS

from ..core.threads import single_threaded_blas
from ..geography.quadrature import Block
from ..inputs.arguments import (
    Chunks,
    CRSLike,
    FilePath,
    GridLike,
    Mask,
    Numbers,
    Places,
    Rasters,
)
from ..inputs.grids import GridPlanner, MapExtent
from ..inputs.targets import TargetColumns
from ..io.inputs import Result, inputs_of, with_inputs
from ..io.model_header import GroupEntry
from ..io.reading import read_table
from ..io.result_notes import NoteLog, with_notes
from ..notes import collecting_notes
from ..posterior.outputs import Outputs
from ..tables.provenance import Stamp
from .fitted import FittedModel
from .results import GridRequest, TableRequest, rasters_of
from .saving import save
from .validation import FoldOptions


class HasTables(Protocol):
    """What every result of `cross_validate` has."""

    @property
    def table(self) -> pd.DataFrame:
        """The result for each sample."""

    @property
    def scores(self) -> pd.Series | pd.DataFrame:
        """The scores, by name."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know of the scores."""


AnyValidation = TypeVar("AnyValidation", bound=HasTables)


class Interpolator(ABC, Generic[AnyValidation]):
    """What `Model`, `Indicators` and `ModelSeries` have in common.

    A function that uses only these members serves all three. Each result carries its notes, which
    `notes_of` lists, and `write` never lets it replace a file that it was made from.
    """

    @property
    @abstractmethod
    def name(self) -> str:
        """The name of the variable that is interpolated."""

    @property
    @abstractmethod
    def samples(self) -> gpd.GeoDataFrame:
        """The rows that were used, with their value and their place."""

    @property
    @abstractmethod
    def _fits(self) -> Mapping[Any, FittedModel]:
        """The fitted models, at least one, by their labels."""

    @abstractmethod
    def _table(self, request: TableRequest, annotate: bool) -> pd.DataFrame:
        """The results at the targets, and with `annotate` the targets' own columns too."""

    @abstractmethod
    def _map(self, request: GridRequest) -> xr.Dataset:
        """The results on the grid."""

    @abstractmethod
    def _validate(self, options: FoldOptions) -> AnyValidation:
        """The results of cross-validation."""

    @property
    def _group(self) -> GroupEntry | None:
        """What a saved file needs besides the fitted models."""
        return None

    @property
    def _first(self) -> FittedModel:
        return next(iter(self._fits.values()))

    @property
    def _grid_planner(self) -> GridPlanner:
        return self._first.grid_planner

    def _merged(self, notes: Mapping[Any, Iterable[str]]) -> tuple[str, ...]:
        """The notes of each fitted model, as one list."""
        return tuple(dict.fromkeys(note for group in notes.values() for note in group))

    @property
    def _fit_notes(self) -> tuple[str, ...]:
        """The notes that are known without factoring anything."""
        return self._merged({label: fitted.notes for label, fitted in self._fits.items()})

    @property
    def _input_files(self) -> list[Stamp]:
        stamps = (stamp for fitted in self._fits.values() for stamp in fitted.input_files)
        return list(dict.fromkeys(stamps))

    def _notes_with(self, of_result: Iterable[str]) -> list[str]:
        """The notes of the fit, and then those of one result in an order that never varies."""
        return [*self._fit_notes, *sorted(of_result)]

    def _finished(
        self, result: Result, notes: Iterable[str], *sources: object, log: NoteLog | None = None
    ) -> Result:
        """Gives a new result the notes of the fit and its own, and the stamps of its files."""
        with_notes(result, self._notes_with(notes), log)
        return with_inputs(result, [*self._input_files, *inputs_of(*sources)])

    @property
    def notes(self) -> tuple[str, ...]:
        """All that was left out or altered in reading and fitting the samples.

        What a prediction gives rise to is among that result's notes: see `notes_of`.
        """
        fits = self._fits
        return self._merged({label: fitted.notes_with_caution for label, fitted in fits.items()})

    @property
    def crs(self) -> CRS | None:
        """The samples' coordinate reference system, or None if they have none."""
        return self._first.predictor.space.crs

    @property
    def n_samples(self) -> int:
        """The number of rows in `samples`."""
        return self._first.sample_count

    def predict(
        self,
        targets: Places,
        *,
        block: Numbers | None = None,
        quantiles: Numbers | None = None,
        exceeds: Numbers | None = None,
        local_factor: bool = False,
        x: Hashable = None,
        y: Hashable = None,
        crs: CRSLike | None = None,
    ) -> pd.DataFrame:
        """Predicts at points, or the means over polygons or blocks.

        Parameters
        ----------
        targets : GeoDataFrame, DataFrame, path or array of shape (m, d)
            Points or polygons, in any CRS. They hold any z, time and covariates under the
            samples' column names. A target with an empty geometry or covariate gets NaN.
        block : float or (width, height), optional
            Each point gets the mean over a block of this size, in the unit of the samples' CRS.
        quantiles : float or list of float, optional
            Adds a column for each, such as `q0.05` for 0.05.
        exceeds : float or list of float, optional
            Adds the probability of exceeding each limit, such as `p_above_500` for 500.
        local_factor : bool
            Adds the column `local_factor`: what the model's local variance has multiplied the
            kernel's own standard deviation by. It is 1 for a model without one.
        x, y : str, optional
            The targets' coordinate columns, if they are not named as the samples' are.
        crs : CRS, str or int, optional
            The CRS of targets that have none. By default it is the samples'.

        Returns
        -------
        DataFrame or GeoDataFrame
            The results, on the targets' index and with any geometry of theirs. A model gives the
            `prediction` and its `variance`, in the data's units.

        Examples
        --------
        >>> import kriging as kg
        >>> model = kg.fit([[0, 0], [10, 0]], [1, 3], kernel=kg.Spherical(sill=1, range=20))
        >>> model.predict([[5, 0]], exceeds=2.5).round(3)
           prediction  variance  p_above_2.5
        0         2.0     0.391        0.212
        """
        outputs = Outputs.of(quantiles, exceeds, local_factor)
        request = TableRequest(read_table(targets), TargetColumns(x, y, crs), block, outputs)
        return self._answer(request, annotate=False)

    def annotate(
        self,
        targets: Places,
        *,
        block: Numbers | None = None,
        quantiles: Numbers | None = None,
        exceeds: Numbers | None = None,
        local_factor: bool = False,
        x: Hashable = None,
        y: Hashable = None,
        crs: CRSLike | None = None,
    ) -> gpd.GeoDataFrame:
        """Adds the results of `predict` to the targets' own table.

        Parameters
        ----------
        targets, block, quantiles, exceeds, local_factor, x, y, crs
            As in `predict`.

        Returns
        -------
        GeoDataFrame
            The targets with all their own columns and a geometry, and then the results.
        """
        outputs = Outputs.of(quantiles, exceeds, local_factor)
        request = TableRequest(read_table(targets), TargetColumns(x, y, crs), block, outputs)
        return self._answer(request, annotate=True)

    def _answer(self, request: TableRequest, annotate: bool) -> pd.DataFrame:
        with collecting_notes() as notes:
            table = self._table(request, annotate)
        return self._finished(table, notes, request.targets)

    def grid(
        self,
        resolution: Numbers | None = None,
        *,
        bounds: Numbers | None = None,
        like: GridLike | None = None,
        mask: Mask | None = None,
        max_distance: float | None = None,
        to_crs: CRSLike | None = None,
        z: Numbers | None = None,
        time: ArrayLike | None = None,
        covariates: Rasters | None = None,
        block: Numbers | None = None,
        quantiles: Numbers | None = None,
        exceeds: Numbers | None = None,
        local_factor: bool = False,
        chunks: Chunks | None = None,
    ) -> xr.Dataset:
        """Predicts at the centres of a grid's cells.

        Parameters
        ----------
        resolution : float or (width, height), optional
            The cell size, in the output's unit. By default it is a round number that gives some
            500 cells on the longer side. For a volume, a third number is the layers' thickness.
        bounds : (west, south, east, north), optional
            The outer edges, in the output's CRS. By default the grid covers the samples and the
            mask, snapped outwards to whole cells.
        like : Dataset, DataArray or path, optional
            A raster whose cells and CRS to use.
        mask : polygons, path or "hull", optional
            Cells whose centres are outside the polygons, or the samples' convex hull, are NaN.
        max_distance : float, optional
            Cells farther than this from every sample are NaN. It is in the unit of the kernel's
            range, and in a volume it counts the height too.
        to_crs : CRS, str or int, optional
            The output's CRS. By default it is the samples'.
        z : float or list of float, optional
            The levels of the volume, for samples that have a z.
        time : date, number or list, optional
            The times of the cube, for samples that have one. By default they are the samples' own.
        covariates : dict, optional
            ``{name: raster}``, for covariates that were fitted from columns, or in place of the
            fit's rasters. A cell without data in one of them gets NaN.
        block : float or (width, height), optional
            Each cell gets the mean over a block of this size, in the output's unit.
        quantiles, exceeds : float or list of float, optional
            Further variables, named as in `predict`.
        local_factor : bool
            Adds the variable `local_factor`, as in `predict`.
        chunks : int, (rows, columns), dict or "auto", optional
            Makes the result lazy, in Dask chunks of so many cells on a side. `write` streams such
            a result of any size to a file.

        Returns
        -------
        xarray.Dataset
            The results on (y, x), after any time and z, with their CRS. A model gives the
            `prediction` and its `variance`, in the data's units.

        Examples
        --------
        >>> import kriging as kg
        >>> surface = kg.fit(kg.datasets.meuse(), "zinc").grid(40, quantiles=0.95)
        >>> list(surface), dict(surface.sizes)
        (['prediction', 'variance', 'q0.95'], {'y': 99, 'x': 70})
        """
        extent = MapExtent(
            resolution=resolution,
            bounds=bounds,
            like=like,
            mask=mask,
            max_distance=max_distance,
            to_crs=to_crs,
            z=z,
            time=time,
        ).with_mask_read()
        outputs = Outputs.of(quantiles, exceeds, local_factor)
        rasters = rasters_of(covariates, self._first)
        log = NoteLog()
        with collecting_notes() as notes:
            grid, layers = self._grid_planner.cells(extent)
            size = None if block is None else Block.of(block, 2 + len(layers.shape), grid.crs)
            request = GridRequest(extent, grid, layers, rasters, size, outputs, chunks, log)
            surface = self._map(request)
        if block is not None:
            surface.attrs["block"] = repr(block)
        sources = like, mask, *(raster.source for raster in rasters.values())
        return self._finished(surface, notes, *sources, log=None if chunks is None else log)

    def count_cells(
        self,
        resolution: Numbers | None = None,
        *,
        bounds: Numbers | None = None,
        like: GridLike | None = None,
        mask: Mask | None = None,
        to_crs: CRSLike | None = None,
        z: Numbers | None = None,
        time: ArrayLike | None = None,
    ) -> int:
        """Counts the cells of a grid, without computing any.

        Parameters
        ----------
        resolution, bounds, like, mask, to_crs, z, time
            As in `grid`.

        Returns
        -------
        int
            The number of cells in one map, with all its levels and times.
        """
        extent = MapExtent(
            resolution=resolution,
            bounds=bounds,
            like=like,
            mask=mask,
            to_crs=to_crs,
            z=z,
            time=time,
        )
        grid, layers = self._grid_planner.cells(extent)
        return len(grid.x) * len(grid.y) * len(layers)

    def cross_validate(
        self,
        folds: int | str | ArrayLike | None = None,
        *,
        block_size: float | None = None,
        seed: int = 0,
        keep_secondary: bool = False,
    ) -> AnyValidation:
        """Predicts each sample from those outside its fold, with the fitted parameters.

        Parameters
        ----------
        folds : int, str or array, optional
            By default, or with "loo", each sample is a fold. "gaps" scores the map itself: it holds
            out so that samples are as far from the remaining ones as the map's cells are from all,
            and weighs each by the area that it stands for. A number makes so many random folds,
            and "blocks" makes square blocks. A column's name, or a label for each row, gives groups
            such as tracks.
        block_size : float, optional
            The side of a block. By default it is an eighth of the samples' diagonal. With a
            number of `folds`, whole blocks are dealt into them.
        seed : int
            The seed of the random folds, and of the cells that the gaps are measured from.
        keep_secondary : bool
            In cokriging, whether the secondary variables at a sample's site stay in.

        Returns
        -------
        Validation, IndicatorValidation or SeriesValidation
            Each has a `table` with a row for each sample, the `scores` and the `notes`.

        Examples
        --------
        >>> import kriging as kg
        >>> model = kg.fit(kg.datasets.meuse(), "zinc")
        >>> print(f"{model.cross_validate().scores['coverage95']:.0%}")
        95%
        """
        with single_threaded_blas():
            validation = self._validate(FoldOptions(folds, block_size, seed, keep_secondary))
        with_notes(validation.table, [*self._fit_notes, *validation.notes])
        with_inputs(validation.table, self._input_files)
        return validation

    def save(self, path: FilePath) -> None:
        """Writes the fitted options and the samples to a file that `load` reads.

        Parameters
        ----------
        path : path
            The file, such as "zinc.kriging". It holds no code, so a model with a Python function
            in its trend or its kernel cannot be saved.
        """
        save(self._fits, self._group, path)
