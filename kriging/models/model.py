"""A fitted model, and what users ask of it."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from operator import length_hint
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr
from pyproj import CRS

from ..arrays import Floats
from ..core.memory import require_memory
from ..core.threads import single_threaded_blas
from ..errors import KrigingError, positive_integer
from ..geography.cover import Cover
from ..geography.dataset import to_dataset, to_realizations
from ..geography.grid import Grid
from ..geography.layers import Layers
from ..geography.quadrature import Block, are_polygons
from ..inputs.samples import InputData
from ..inputs.targets import Targeting, outline_of
from ..io.atomic_writes import checked_output, replacing
from ..io.inputs import inputs_of, with_inputs
from ..io.rasters import Raster, split_covariates
from ..io.reading import read_table
from ..io.result_notes import NoteLog, array_with_notes, with_notes
from ..kernels import Kernel
from ..notes import add_note, collecting_notes
from ..posterior.areas.blocks import over_areas
from ..posterior.areas.draws import draw_means
from ..posterior.coefficients import Weights, weights_of
from ..posterior.covariance import Joint, covariance_among
from ..posterior.cross_validation import Validation, cross_validate
from ..posterior.grids import Mapper
from ..posterior.outputs import Outputs
from ..posterior.predictor import Predictor
from ..posterior.sampling_design import Goal, suggest
from ..posterior.simulation import Drawing
from ..solvers.neighborhoods import Neighbors
from ..solvers.prior_draws import generator
from ..statistics.likelihood import log_likelihood
from ..statistics.trends import TrendArgument
from ..tables.observations import Observations
from ..tables.provenance import Stamp
from ..tables.source import sites_table, table_on, with_points
from .summary import CANDIDATE_COLUMNS, arguments_of, summarise
from .variogram import Variogram, variogram_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `fit` returns. It never changes, and can be pickled and shared between threads."""

    kernel: Kernel
    noise: Any
    _input_data: InputData
    _secondary_transforms: tuple[str | None, ...]
    _restricted: bool
    _candidates: tuple[tuple[Any, ...], ...]
    _predictor: Predictor

    @property
    def _observed(self) -> Observations:
        return self._input_data.observed

    @property
    def _targeting(self) -> Targeting:
        return Targeting(
            self._observed, self._input_data.layout, self._input_data.space, self._predictor.threads
        )

    @property
    def _known(self) -> Floats:
        """The coordinates of the predictor's samples."""
        return self._input_data.training.coordinates[:, self._predictor.samples.rows]

    def _with_notes(self, notes: tuple[str, ...]) -> "Model":
        observed = replace(self._observed, notes=notes)
        return replace(self, _input_data=replace(self._input_data, observed=observed))

    @property
    def name(self) -> str:
        """Of the value."""
        return self._observed.name

    @property
    def trend(self) -> TrendArgument:
        return self._predictor.trend.given

    @property
    def transform(self) -> str | list[str | None] | None:
        """With one for each variable, if a secondary variable has one."""
        own, others = self._predictor.transform.text, self._secondary_transforms
        return [own, *others] if any(others) else own

    @property
    def secondary(self) -> tuple[str, ...]:
        return tuple(own.name for own in self._input_data.secondary)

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
    def rasters(self) -> dict[Hashable, Raster]:
        """The covariates that come from rasters."""
        return dict(self._predictor.rasters)

    @property
    def neighbors(self) -> Neighbors:
        return self._predictor.neighbors

    @property
    def distances(self) -> str:
        """How the model measures: "grid", "ground" or "raw", as `fit` takes them."""
        return self._predictor.space.distances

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
        """Restricted (REML) where a trend is estimated, unless the fit had `likelihood="ml"`.

        It is of the transformed values. For more than 3,000 samples that are kriged locally, it
        is Vecchia's approximation.
        """
        with single_threaded_blas():
            return log_likelihood(self._predictor.solver, self._restricted)

    @property
    def notes(self) -> tuple[str, ...]:
        """All that was left out or altered."""
        solver = self._predictor.solver
        notes = *self._observed.notes, *filter(None, [solver.caution])
        return tuple(dict.fromkeys(notes))

    @property
    def samples(self) -> gpd.GeoDataFrame:
        """The rows that were used, with their value and their place."""
        rows = self._input_data.source.frame.index[self._observed.kept]
        table = pd.DataFrame(
            {self.name + "_" * (self.name == "geometry"): self._observed.values}, rows
        )
        return with_inputs(with_points(table, self._observed.coordinates, self.crs), self._inputs)

    @property
    def _inputs(self) -> list[Stamp]:
        """The files that a result must not replace."""
        return self._inputs_with(self._predictor)

    def _inputs_with(self, predictor: Predictor, *sources: Any) -> list[Stamp]:
        """The same, with a predictor's rasters and with further paths, tables or grids."""
        rasters = (
            raster.source for raster in (*self.rasters.values(), *predictor.rasters.values())
        )
        others = [stamp for variable in self._input_data.secondary for stamp in variable.inputs]
        return [*inputs_of(self._input_data.source.frame, *rasters, *sources), *others]

    def __repr__(self) -> str:
        return summarise(self, self._predictor, self._input_data.layout)

    def _repr_html_(self) -> str:
        from .pages import render

        title, _, *lines = (line.strip() for line in repr(self).splitlines())
        return render("model.html", title=title, arguments=arguments_of(self), lines=lines)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model and its samples to a file that `load` reads."""
        from .saving import save

        save(self, path)

    def variogram(self, **bins: Any) -> Variogram:
        """That of the values as the kernel sees them, after the transform and the trend. The
        options are those of `kriging.variogram` for its bins and directions.
        """
        samples = self._predictor.samples
        own = samples.variables == 0
        residuals = samples.residuals()[:, own]
        return variogram_of(
            self._input_data,
            samples.positions[:, own],
            residuals,
            [],
            self._predictor.threads,
            **bins,
        )

    def plot(self, surface: xr.Dataset | None = None, *, axes: Any = None) -> list["Axes"]:
        """The prediction and its standard deviation on two axes, with the samples. By default
        the map is `grid()`.
        """
        from .. import plots

        return plots.maps(self.grid() if surface is None else surface, self.samples, axes=axes)

    def report(
        self,
        path: str | os.PathLike[str] = "report.html",
        *,
        surface: xr.Dataset | None = None,
        validation: Validation | None = None,
    ) -> Path:
        """Writes one self-contained page with the maps, the model and why it was chosen, its
        scores in plain words, and all that was left out or altered. By default those are of
        `grid()` and `cross_validate()`.
        """
        from .report import report

        output = checked_output(path, (".html", ".htm"), self._inputs)
        with replacing(output, self._inputs) as draft:
            draft.write_text(report(self, surface, validation), encoding="utf-8")
        return output

    def predict(
        self,
        targets: Any,
        *,
        block: Any = None,
        quantiles: Any = None,
        exceeds: Any = None,
        x: Hashable = None,
        y: Hashable = None,
        crs: Any = None,
    ) -> pd.DataFrame:
        """The `prediction` and its `variance` at points, on the targets' index.

        Targets are a GeoDataFrame in any CRS, a DataFrame, a file's path or an (m, d) array.
        They hold z, the time and the covariates under the samples' column names. `x`, `y` and `crs`
        describe a table whose coordinates differ from the samples'. A target with an empty
        geometry or covariate gets NaN. `quantiles=[0.05]` adds the column `q0.05`, and
        `exceeds=[500]` the probability `p_above_500`.

        Polygons get their means. So does a `block`, `(width, height)` in the unit of the samples'
        CRS, on each point.
        """
        outputs, predictor, targets = (
            Outputs.of(quantiles, exceeds),
            self._predictor,
            read_table(targets),
        )
        count = length_hint(targets) if getattr(targets, "shape", 1) else 1
        what = f"{len(outputs):,} results at {count:,} targets"
        require_memory(24.0 * len(outputs) * count, what, "Give fewer at a time.")
        if block is not None or are_polygons(targets):
            frame, complete, areas = self._targeting.areas(predictor, targets, block, x, y, crs)
            with collecting_notes() as notes:
                found = over_areas(areas, outputs)
        else:
            frame, complete, sites = self._targeting.points(predictor, targets, x, y, crs)
            with collecting_notes() as notes:
                found = predictor.at_points(sites.coordinates, sites.columns, outputs)
        results = np.full((len(outputs), len(frame)), np.nan)
        results[:, complete] = found
        self._predictor.warn_if_unreliable()
        table = table_on(frame, dict(zip(outputs.labels(""), results, strict=True)))
        return with_inputs(
            with_notes(table, [*self.notes, *sorted(notes)]), [*self._inputs, *inputs_of(frame)]
        )

    def annotate(self, targets: Any, **options: Any) -> gpd.GeoDataFrame:
        """The targets with all their own columns and a geometry, and then those of `predict`."""
        targets = read_table(targets)
        return self._targeting.joined(targets, self.predict(targets, **options), options)

    def covariance(
        self, targets: Any, *, x: Hashable = None, y: Hashable = None, crs: Any = None
    ) -> Floats:
        """The joint posterior covariance (m, m) of targets as `predict` takes them, in the data's
        units. It is that of exact kriging, also for a model with a moving window.
        """
        _, complete, sites = self._targeting.points(self._predictor, targets, x, y, crs)
        with single_threaded_blas():
            matrix = covariance_among(self._predictor, self.kernel, sites, complete)
        self._predictor.warn_if_unreliable()
        return matrix

    def weights(self) -> Weights:
        """The posterior of the trend's coefficients, and of the weights of any `Linear`, `Basis`
        or `RadialBasis` that the kernel adds.
        """
        with single_threaded_blas():
            return weights_of(self._predictor, self.kernel)

    def _with_rasters(self, covariates: Any = None) -> Predictor:
        if not (covariates is None or isinstance(covariates, Mapping)):
            raise KrigingError(f"A grid's covariates must be {{name: raster}}, not {covariates!r}.")
        _, rasters = split_covariates(covariates, self._observed.read_options)
        return self._predictor.with_rasters(rasters)

    def simulate(
        self,
        where: Any = None,
        n: int = 1,
        seed: int | None = None,
        *,
        bounds: Any = None,
        like: Any = None,
        mask: Any = None,
        max_distance: float | None = None,
        to_crs: Any = None,
        z: Any = None,
        time: Any = None,
        covariates: Any = None,
    ) -> Floats | xr.DataArray:
        """`n` draws of the field that honour the samples, in the data's units.

        For m targets as `predict` takes them, the result has shape (n, m), and a polygon gets
        its mean. For a grid it is a DataArray on (realization, y, x). The grid is a Dataset or
        DataArray, whose NaN cells stay empty; or else a `resolution`, with the other arguments of
        `grid`.
        """
        count, rng = positive_integer("n", n), generator(seed)
        if isinstance(where, xr.Dataset | xr.DataArray):
            where, like = None, where
        sizes = where if isinstance(where, tuple) else [where]
        if not (where is None or all(isinstance(size, Real) for size in sizes)):
            if any(
                own is not None
                for own in (bounds, like, mask, max_distance, to_crs, z, time, covariates)
            ):
                raise KrigingError(
                    "The options of simulate after seed go with a grid, not with points."
                )
            drawing = Drawing(self._predictor, self.kernel, self._known, count, rng)
            if are_polygons(targets := read_table(where)):
                _, complete, areas = self._targeting.areas(self._predictor, targets)
                draws = np.full((count, len(complete)), np.nan)
                draws[:, complete] = draw_means(areas, drawing)
                return draws
            _, complete, sites = self._targeting.points(self._predictor, targets)
            with collecting_notes() as notes:
                draws = drawing.at(sites, complete)
            return array_with_notes(draws, [*self.notes, *sorted(notes)])
        grid, layers, cover = self._plan(where, bounds, like, to_crs, z, time, mask, max_distance)
        drawing = Drawing(self._with_rasters(covariates), self.kernel, self._known, count, rng)
        draws = drawing.on(grid, layers, cover, like)
        maps = to_realizations(grid, layers.axes, draws, self.name, self._metadata())
        return with_inputs(maps, self._inputs_with(drawing.predictor, like, mask))

    def suggest(
        self,
        candidates: Any,
        n: int = 1,
        *,
        goal: str = "variance",
        area: Any = None,
        rule: str = "expected_improvement",
        deviations: float = 2.0,
    ) -> gpd.GeoDataFrame:
        """The `n` best sites for further samples, in order. Each allows for those before it.

        Parameters
        ----------
        candidates, area
            Points, a grid or polygons. By default the area is the candidates.
        goal
            "variance" most reduces the mean variance over the area. "maximum" and "minimum" seek
            an extreme.
        rule, deviations
            For an extreme: "expected_improvement", or the "confidence_bound" so many standard
            deviations from the prediction.
        """
        aim, count, predictor = (
            Goal.of(goal, rule, deviations),
            positive_integer("n", n),
            self._predictor,
        )
        rows, sites = self._targeting.sites(predictor, candidates, "candidates")
        if count > len(sites):
            raise KrigingError(f"n={count} is more than the {len(sites):,} candidates.")
        cover = sites if area is None else self._targeting.sites(predictor, area, "area")[1]
        known = np.ravel(predictor.trend.known_mean(self._known))
        with single_threaded_blas():
            picks, scores = suggest(Joint(predictor, self.kernel, sites), cover, count, aim, known)
        picked = sites[picks]
        mean, variance = predictor.at_points(picked.coordinates, picked.columns, Outputs())
        predictor.warn_if_unreliable()
        table = sites_table(
            None if rows is None else rows.iloc[picks], picks, picked.coordinates, self.crs
        )
        table = table.assign(
            rank=np.arange(1, count + 1), prediction=mean, variance=variance, score=scores
        )
        return with_inputs(table, self._inputs_with(predictor, candidates, area))

    def cross_validate(
        self,
        folds: Any = None,
        *,
        block_size: float | None = None,
        seed: int = 0,
        keep_secondary: bool = False,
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
        keep_secondary
            In cokriging, the secondary variables at a sample's site stay in.
        """
        with single_threaded_blas():
            found = cross_validate(
                self._predictor,
                self._input_data.training,
                self._input_data.source,
                folds,
                block_size,
                seed,
                keep_secondary,
            )
        self._predictor.warn_if_unreliable()
        for table in found.table, found.outliers:
            with_inputs(table, self._inputs)
        return found

    def grid(
        self,
        resolution: Any = None,
        *,
        bounds: Any = None,
        like: Any = None,
        mask: Any = None,
        max_distance: float | None = None,
        to_crs: Any = None,
        z: Any = None,
        time: Any = None,
        covariates: Any = None,
        block: Any = None,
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
            grid covers the samples and the mask, snapped outwards to whole cells.
        like
            A Dataset, DataArray or raster file whose cells and CRS to use.
        mask
            Polygons, a file of them, or "hull" for the samples' convex hull. Cells whose centres
            are outside are NaN.
        max_distance
            Cells farther than this from every sample are NaN. It is in the unit of the kernel's
            range, and in a volume it counts the height too.
        to_crs
            The output's CRS. By default the samples'.
        z
            For samples with a z, the result is a volume on (z, y, x), at these levels. Without
            them, a third `resolution` is the layers' thickness.
        time
            For samples with a time, the result is a cube on (time, y, x), at these dates or
            numbers. By default they are the samples' own.
        covariates
            `{name: raster}`, for covariates that were fitted from columns, or in place of the
            fit's rasters. A cell without data in one gets NaN.
        block
            `(width, height)` in the output's unit: each cell gets the mean over such a block.
        quantiles, exceeds
            Further variables, named as in `predict`.
        chunks
            Makes the result lazy, in Dask chunks: the cells on a side, (rows, columns), a dict
            of x and y, or "auto". `write` streams such a result of any size to a file.
        """
        with collecting_notes() as of_plan:
            grid, layers, cover = self._plan(
                resolution, bounds, like, to_crs, z, time, mask, max_distance
            )
        outputs = Outputs.of(quantiles, exceeds)
        log = NoteLog()
        mapper = Mapper(
            self._with_rasters(covariates),
            cover,
            None if block is None else Block.of(block, 2 + len(layers.shape), grid.crs),
            outputs,
            len(grid.x) * len(grid.y) * len(layers),
        )
        with collecting_notes() as notes:
            arrays, labels = mapper.arrays(grid, layers, chunks, log), outputs.labels(self.name)
        self._predictor.warn_if_unreliable()
        named = {key: (array, labels[key]) for key, array in zip(labels, arrays, strict=True)}
        attrs = self._metadata() | ({} if block is None else {"block": repr(block)})
        surface = to_dataset(grid, named, attrs, layers.axes)
        with_notes(
            surface, [*self.notes, *sorted(of_plan | notes)], None if chunks is None else log
        )
        return with_inputs(surface, self._inputs_with(mapper.predictor, like, mask))

    def _plan(
        self,
        resolution: Any,
        bounds: Any,
        like: Any,
        to_crs: Any,
        z: Any,
        time: Any,
        mask: Any,
        max_distance: Any,
    ) -> tuple[Grid, Layers, Cover]:
        """The cells of a map, and which of them it covers."""
        targeting, mask = self._targeting, outline_of(mask) or mask
        grid, layers = targeting.volume(resolution, bounds, like, to_crs, z, time, mask)
        cover = targeting.cover(grid, mask, max_distance)
        if bounds is None and like is None:
            for note in targeting.notes_on_mask(grid, mask):
                add_note(note)
        return grid, layers, cover

    def _metadata(self) -> dict[str, Any]:
        attrs = {"value": self.name, "n_samples": self.n_samples, "method": self.method}
        return attrs | arguments_of(self) | ({"notes": " ".join(self.notes)} if self.notes else {})

    def count_cells(
        self,
        resolution: Any = None,
        *,
        bounds: Any = None,
        like: Any = None,
        mask: Any = None,
        to_crs: Any = None,
        z: Any = None,
        time: Any = None,
    ) -> int:
        """How many cells `grid` would make of these arguments."""
        grid, layers = self._targeting.volume(resolution, bounds, like, to_crs, z, time, mask)
        return len(grid.x) * len(grid.y) * len(layers)
