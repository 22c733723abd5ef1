"""A fitted model of one variable, and what users ask of it."""

from __future__ import annotations  # so that help() shows the types by their short names

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..core.threads import single_threaded_blas
from ..errors import KrigingError, positive_integer
from ..geography.dataset import to_dataset, to_realizations
from ..inputs.arguments import CRSLike, FilePath, GridLike, Mask, Numbers, Places, Rasters
from ..inputs.grids import MapExtent
from ..inputs.targets import TargetColumns
from ..io.atomic_writes import checked_output, replacing
from ..io.inputs import with_inputs
from ..io.rasters import Raster
from ..io.result_notes import array_with_notes
from ..kernels import Kernel
from ..notes import collecting_notes
from ..posterior.coefficients import Weights, weights_of
from ..posterior.covariance import covariance_among
from ..posterior.cross_validation.folds import Scheme
from ..posterior.cross_validation.result import Validation
from ..posterior.predictor import Predictor
from ..posterior.sampling_design import Goal
from ..solvers.neighborhoods import Neighbors
from ..solvers.prior_draws import generator
from ..statistics.trends import TrendArgument
from .directions import with_period
from .fitted import Candidate, FittedModel
from .grouping import table_of_groups
from .interpolator import Interpolator
from .outliers import table_of_outliers
from .results import GridRequest, TableRequest, arrays_of, rasters_of, table_of
from .sampling import draw_at_targets, draw_on_grid, suggested_sites
from .summary import arguments_of, as_call, details_of, model_arguments_of, title_of
from .validation import FoldOptions, validate
from .variogram import Variogram

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SCORES = "crps", "rmse", "coverage95"


def _is_resolution(where: object) -> bool:
    sizes = where if isinstance(where, tuple) else [where]
    return where is None or all(isinstance(size, Real) for size in sizes)


@dataclass(frozen=True, eq=False, repr=False)
class Model(Interpolator[Validation]):
    """A kriging model of one variable, as `fit` returns it.

    It never changes, so it can be shared between threads, and it can be pickled. Printing it shows
    the arguments of `fit` that give it again.

    `predict` and `grid` give the prediction and its variance, and `cross_validate` checks them.
    `simulate` draws fields, and `suggest` picks further sites. `plot`, `report` and `save` keep it.

    Attributes
    ----------
    fitted : FittedModel
        The record that the package's own modules read. Its contents may change between releases.

    Examples
    --------
    >>> import kriging as kg
    >>> print(kg.fit([[0, 0], [10, 0]], [1, 3], kernel="Spherical(1, 20)"))
    Kriging model of 'value' from 2 samples in planar coordinates with no CRS
      kernel=Spherical(sill=1.0, range=20.0), trend='constant', transform=None
      Total sill 1, practical range 20 (coordinate unit)
      Method: exact kriging from all samples
    """

    fitted: FittedModel

    @property
    def _predictor(self) -> Predictor:
        return self.fitted.predictor

    @property
    def _fits(self) -> Mapping[Any, FittedModel]:
        return {self.name: self.fitted}

    @property
    def name(self) -> str:
        """The name of the variable that is kriged."""
        return self.fitted.name

    @property
    def samples(self) -> gpd.GeoDataFrame:
        """The rows that were used, with their value and their place."""
        return with_inputs(self.fitted.samples_table(), self._input_files)

    @property
    def kernel(self) -> Kernel:
        """The kernel, with every parameter known. It is in transformed units."""
        return self.fitted.kernel

    @property
    def trend(self) -> TrendArgument:
        """The trend, as `fit` takes it."""
        return self.fitted.options.trend

    @property
    def transform(self) -> str | list[str | None] | None:
        """The transform, as `fit` takes it. It is a list if a secondary variable has one."""
        transform = self.fitted.options.transform
        return transform if isinstance(transform, str | None) else list(transform)

    @property
    def noise(self) -> float | str | ArrayLike | None:
        """The variance of the measurement error: a number, a column's name or an array."""
        return self.fitted.options.noise

    @property
    def groups(self) -> pd.DataFrame:
        """The estimated error of each group, such as a survey line, in transformed units.

        Returns
        -------
        pandas.DataFrame
            A row for each label, and none if the model has no groups. `samples` counts the group's
            rows. `offset` is how far its readings lie above the field, and has a `standard_error`.
            `drift` is how much that error rises from one end of the group to the other: towards
            the east or the north, whichever it follows more closely, or else in time.

        Examples
        --------
        >>> import kriging as kg
        >>> kernel = kg.Exponential(sill=1, range=50) + kg.Nugget(0.01)
        >>> model = kg.fit(
        ...     [0, 1, 2, 3], [0, 2, 0, 2], kernel=kernel, groups=list("abab"), group_variances=4
        ... )
        >>> model.groups["offset"].round(1).to_dict()
        {'a': -1.0, 'b': 1.0}
        """
        with single_threaded_blas():
            table = table_of_groups(self.fitted.input_data, self._predictor)
        return with_inputs(table, self._input_files)

    @property
    def distribution(self) -> str:
        """How the readings scatter: "normal", "student", "poisson" or "binomial"."""
        return self.fitted.options.distribution

    @property
    def limits(self) -> tuple[float | None, float | None] | None:
        """The low and the high limit, as `fit` takes them."""
        return self.fitted.input_data.training.observation.limits.argument

    @property
    def period(self) -> float | None:
        """The value of one full turn, if the values are directions."""
        compass = self.fitted.compass
        return None if compass is None else compass.circle.period

    @property
    def outliers(self) -> pd.DataFrame:
        """The readings that the map all but ignores, under ``distribution="student"``.

        Returns
        -------
        pandas.DataFrame
            A row for each, worst first, on the samples' index. `observed` is the reading, and
            `expected` is the median that the other samples give it. `z` is their difference in
            standard deviations of the transformed field, and `probability` is the chance that the
            reading is a bad one. The table is empty under any other distribution.
        """
        table = table_of_outliers(self.fitted.input_data, self.fitted.bad_readings)
        return with_inputs(table, self._input_files)

    @property
    def covariates(self) -> tuple[Hashable, ...]:
        """The names of the covariates."""
        return tuple(self.fitted.input_data.observed.columns)

    @property
    def rasters(self) -> dict[Hashable, Raster]:
        """The covariates that come from rasters, by name."""
        return dict(self._predictor.rasters)

    @property
    def secondary(self) -> tuple[str, ...]:
        """The names of the secondary variables of a cokriging."""
        return tuple(variable.name for variable in self.fitted.input_data.secondary)

    @property
    def neighbors(self) -> Neighbors:
        """Which samples each prediction uses: "auto", "all" or a `Neighborhood`."""
        return self._predictor.neighbors

    @property
    def distances(self) -> str:
        """How the model measures: "grid", "ground" or "raw", as `fit` takes them."""
        return self.fitted.options.distances

    @property
    def method(self) -> str:
        """How predictions are made, in words."""
        return self._predictor.solver.method

    @property
    def candidates(self) -> pd.DataFrame:
        """The automatic model and its runners-up, best first, with their held-out scores.

        The table is empty if the kernel was given.
        """
        table = pd.DataFrame(list(self.fitted.candidates), columns=Candidate._fields, dtype=object)
        table = table.astype(dict.fromkeys(_SCORES, float))
        return table if table["noise"].notna().any() else table.drop(columns="noise")

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood of the transformed values.

        It is restricted (REML) where a trend is estimated, unless the fit had ``likelihood="ml"``.
        For more than 3,000 samples that are kriged locally, it is Vecchia's approximation. With
        counts, bounds or Student's errors, it is that of expectation propagation.
        """
        with single_threaded_blas():
            return self.fitted.log_likelihood()

    def __repr__(self) -> str:
        fitted = self.fitted
        lines = [title_of(fitted), as_call(arguments_of(fitted)), *details_of(fitted), *self.notes]
        return "\n  ".join(lines)

    def _repr_html_(self) -> str:
        from .pages import render

        return render(
            "model.html",
            title=title_of(self.fitted),
            arguments=arguments_of(self.fitted),
            lines=[*details_of(self.fitted), *self.notes],
        )

    def _metadata(self) -> dict[str, Any]:
        facts = {"value": self.name, "n_samples": self.n_samples, "method": self.method}
        return facts | model_arguments_of(self.fitted)

    def _table(self, request: TableRequest, annotate: bool) -> pd.DataFrame:
        table = table_of(self.fitted, request)
        return request.annotated(self.fitted, table) if annotate else table

    def _map(self, request: GridRequest) -> xr.Dataset:
        labels = request.outputs.labels(self.name)
        arrays = arrays_of(self.fitted, request)
        layers = {name: (array, labels[name]) for name, array in zip(labels, arrays, strict=True)}
        surface = to_dataset(request.grid, layers, self._metadata(), request.layers.axes)
        return with_period(surface, [self.fitted])

    def _validate(self, options: FoldOptions) -> Validation:
        return validate(self.fitted, options)

    def variogram(self, **bins: Any) -> Variogram:
        """The variogram of the values as the kernel sees them, after the transform and the trend.

        Parameters
        ----------
        **bins
            The options of `kriging.variogram` for its bins and directions, such as `cutoff`.

        Returns
        -------
        Variogram
            Its ``plot(model.kernel)`` shows how well the model fits.
        """
        return self.fitted.variogram(**bins)

    def weights(self) -> Weights:
        """The posterior of the trend's coefficients.

        Returns
        -------
        Weights
            Their means and their covariance, in transformed units. The weights of any `Linear`,
            `Basis` or `RadialBasis` that the kernel adds are among them.
        """
        with single_threaded_blas():
            weights = weights_of(self._predictor, self.kernel)
        with_inputs(weights.covariance, self._input_files)
        return weights

    def covariance(
        self, targets: Places, *, x: Hashable = None, y: Hashable = None, crs: CRSLike | None = None
    ) -> Floats:
        """The joint posterior covariance of some points.

        It is that of exact kriging, also for a model with a moving window.

        Parameters
        ----------
        targets, x, y, crs
            As in `predict`.

        Returns
        -------
        ndarray of shape (m, m)
            The covariances, in the data's units.
        """
        if self.period is not None:
            raise KrigingError("Directions have no covariance. Use simulate for joint errors.")
        with collecting_notes() as notes, single_threaded_blas():
            columns = TargetColumns(x, y, crs)
            points = self.fitted.target_reader.points(self._predictor, targets, columns)
            matrix = covariance_among(
                self._predictor, self.kernel, points.sites, points.is_complete
            )
            self._predictor.report_conditioning()
        return array_with_notes(matrix, self._notes_with(notes))

    def simulate(
        self,
        where: Places | GridLike | Numbers | None = None,
        n: int = 1,
        seed: int | None = None,
        *,
        bounds: Numbers | None = None,
        like: GridLike | None = None,
        mask: Mask | None = None,
        max_distance: float | None = None,
        to_crs: CRSLike | None = None,
        z: Numbers | None = None,
        time: ArrayLike | None = None,
        covariates: Rasters | None = None,
    ) -> Floats | xr.DataArray:
        """Draws fields that honour the samples: a conditional simulation.

        Parameters
        ----------
        where : targets, Dataset, DataArray or resolution, optional
            Points or polygons, as `predict` takes them; a polygon gets its mean. Or a grid, whose
            NaN cells stay empty. Or a `resolution`, as `grid` takes it.
        n : int
            The number of draws.
        seed : int, optional
            Makes the draws repeatable.
        bounds, like, mask, max_distance, to_crs, z, time, covariates
            As in `grid`. They do not go with points or polygons.

        Returns
        -------
        ndarray of shape (n, m), or xarray.DataArray on (realization, y, x)
            The draws at m targets or on the grid, in the data's units.

        Examples
        --------
        >>> import kriging as kg
        >>> model = kg.fit([[0, 0], [10, 0]], [1, 3], kernel=kg.Spherical(sill=1, range=20))
        >>> model.simulate([[2, 0], [5, 0], [8, 0]], n=100, seed=0).shape
        (100, 3)
        """
        count = positive_integer("n", n)
        rng = generator(seed)
        place: Any = where
        if isinstance(where, xr.Dataset | xr.DataArray):
            like = where
            place = None
        if not _is_resolution(place):
            of_grid = bounds, like, mask, max_distance, to_crs, z, time, covariates
            if any(argument is not None for argument in of_grid):
                raise KrigingError(
                    "The options of simulate after seed go with a grid, not with points."
                )
            with collecting_notes() as notes:
                draws = draw_at_targets(self.fitted, place, count, rng)
            return array_with_notes(draws, self._notes_with(notes))

        extent = MapExtent(
            resolution=place,
            bounds=bounds,
            like=like,
            mask=mask,
            max_distance=max_distance,
            to_crs=to_crs,
            z=z,
            time=time,
        ).with_mask_read()
        rasters = rasters_of(covariates, self.fitted)
        with collecting_notes() as notes:
            grid, layers, draws = draw_on_grid(self.fitted, extent, rasters, count, rng)
        maps = to_realizations(grid, layers.axes, draws, self.name, self._metadata())
        sources = like, mask, *(raster.source for raster in rasters.values())
        return self._finished(maps, notes, *sources)

    def suggest(
        self,
        candidates: Places | GridLike,
        n: int = 1,
        *,
        goal: str = "variance",
        area: Places | GridLike | None = None,
        rule: str = "expected_improvement",
        deviations: float = 2.0,
    ) -> gpd.GeoDataFrame:
        """Picks the best sites for further samples. Each allows for those picked before it.

        Parameters
        ----------
        candidates : points, polygons or grid
            Where a sample could be taken.
        n : int
            The number of sites.
        goal : {"variance", "maximum", "minimum"}
            "variance" most reduces the mean variance over the area. The others seek an extreme.
        area : points, polygons or grid, optional
            Where the variance counts. By default it is at the candidates.
        rule : {"expected_improvement", "confidence_bound"}
            How a site's promise of an extreme is scored.
        deviations : float
            How many standard deviations the confidence bound lies from the prediction.

        Returns
        -------
        GeoDataFrame
            The sites in order, with their `rank`, `prediction`, `variance` and `score`.
        """
        aim = Goal.of(goal, rule, deviations)
        if self.period is not None and goal != "variance":
            raise KrigingError("Directions have no maximum or minimum. Use goal='variance'.")
        count = positive_integer("n", n)
        with collecting_notes() as notes:
            table = suggested_sites(self.fitted, candidates, area, count, aim)
        return self._finished(table, notes, candidates, area)

    def plot(
        self, surface: xr.Dataset | None = None, *, axes: list[Axes] | None = None
    ) -> list[Axes]:
        """Draws the prediction and its standard deviation, with the samples.

        Parameters
        ----------
        surface : xarray.Dataset, optional
            A result of `grid`. By default it is ``grid()``.
        axes : two matplotlib Axes, optional
            Where to draw. By default a new figure is made.

        Returns
        -------
        list of matplotlib Axes
            The two maps.
        """
        from .. import plots

        return plots.maps(self.grid() if surface is None else surface, self.samples, axes=axes)

    def report(
        self,
        path: FilePath = "report.html",
        *,
        surface: xr.Dataset | None = None,
        validation: Validation | None = None,
    ) -> Path:
        """Writes one self-contained web page that says how far to trust the map.

        It has the maps, the model and why it was chosen, its scores in plain words, and all that
        was left out or altered.

        Parameters
        ----------
        path : path
            The page's file.
        surface : xarray.Dataset, optional
            A result of `grid`. By default it is ``grid()``.
        validation : Validation, optional
            A result of `cross_validate`. By default it is ``cross_validate("gaps")``.

        Returns
        -------
        pathlib.Path
            The file that was written.
        """
        from .report import report

        output = checked_output(path, (".html", ".htm"), self._input_files)
        with replacing(output, self._input_files) as draft:
            page = report(
                self.fitted,
                lambda: self.grid(chunks="auto") if surface is None else surface,
                lambda: validation or self.cross_validate(Scheme.GAPS),
            )
            draft.write_text(page, encoding="utf-8")
        return output
