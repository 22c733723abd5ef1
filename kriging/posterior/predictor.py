"""All that a fitted model needs to predict, and the one door to its solver.

The work is done in `point_kriging`, `grid_kriging` and `raster_covariates`.
"""

import warnings
from collections.abc import Callable, Hashable, Mapping
from dataclasses import InitVar, dataclass, field, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Booleans, Floats, Integers
from ..core.once import once
from ..covariance.description import Description
from ..errors import KrigingWarning
from ..geography.cover import Cover
from ..geography.crs import same_crs
from ..geography.grid import Grid
from ..geography.space import Space
from ..io.rasters import Raster
from ..local_variance import LocalVariance
from ..notes import add_note
from ..solvers.averages import Averager
from ..solvers.base import Solver
from ..solvers.choice import Method, solver_for
from ..solvers.factor_cache import FactorCache
from ..solvers.neighborhoods import Neighbors
from ..solvers.samples import Samples
from ..statistics.transforms import CEILING, HeavyTailed, Limits, Transform
from ..statistics.trends import Columns, Trend
from .bounds import CutOff, SampleBounds
from .grid_kriging import GridKriging
from .outputs import Outputs
from .point_kriging import PointKriging
from .raster_covariates import RasterCovariates

WINDOW = 1 << 20  # targets whose coordinates and drift are held at one time; 8 MB for each row
_PERCENT = 100.0


@dataclass(frozen=True)
class ChunkSettings:
    """How one call that maps a grid, or a chunk of one, goes about it."""

    threads: int | None
    targets: int  # in the whole map, over which a solver spreads its set-up


@dataclass(frozen=True, eq=False)
class Predictor:
    """A kernel, samples and a trend, with the solver that kriges from them.

    Attributes
    ----------
    description, samples, trend, transform
        The kernel, the transformed samples, their trend, and the transform of their values.
    space
        Takes coordinates to the positions that the kernel measures.
    neighbors, method
        The user's argument, and the method that was chosen for it when the model was fitted.
    threads
        The most threads to use, or None for all the cores.
    rasters
        The rasters of those covariates that have one.
    cache
        Where a member of a family keeps its factor, and the key that tells its kernel from others.
    line_variance
        The variance of the errors of lines that were found without labels. It counts at every
        point target, as a nugget does.
    local_variance
        The factor on the solver's variances and the errors' tails, or None if the solver's hold.
    sample_bounds
        The dry gauges and the non-detects, if there are any.
    usual_range
        Values that the samples keep within, though the model does not. Passing one gets a note.
    solver
        The solver of the method, or else the `shared_solver` that the constructor was given. It
        is not pickled, and `dataclasses.replace` makes a new one.
    """

    description: Description
    samples: Samples
    space: Space
    trend: Trend
    transform: Transform
    neighbors: Neighbors
    threads: int | None
    rasters: Mapping[Hashable, Raster]
    method: Method
    cache: tuple[FactorCache, Hashable] | None = None
    line_variance: float = 0.0
    local_variance: LocalVariance | None = None
    sample_bounds: SampleBounds | None = None
    usual_range: Limits = field(default_factory=Limits)
    shared_solver: InitVar[Solver | None] = None
    if TYPE_CHECKING:  # no field at run time, as Dask would hash a field with all its caches
        solver: Solver = field(init=False)

    def __post_init__(self, shared_solver: Solver | None) -> None:
        solver = shared_solver or solver_for(
            self.method, self.description, self.samples, self.neighbors, self.threads, self.cache
        )
        object.__setattr__(self, "solver", solver)

    def __reduce__(self) -> tuple[Callable[..., "Predictor"], tuple[object, ...]]:
        return Predictor, tuple(getattr(self, item.name) for item in fields(self))

    @once
    def averager(self) -> Averager:
        """Kriges the means of areas, from the solver's samples."""
        return Averager(self.solver)

    @once
    def back_transform(self) -> Transform:
        """From the field's means and variances to the data's units, with the errors' tails."""
        if self.local_variance is None or self.local_variance.tail_ratio == 1:
            return self.transform
        return HeavyTailed(self.transform, self.local_variance.tail_ratio)

    @property
    def is_linear_in_the_field(self) -> bool:
        """Whether the solver's own means, variances and normal errors are those of the data."""
        return self.transform.is_identity and self.local_variance is None

    @property
    def has_solver_variance(self) -> bool:
        """Whether a point's variance is the solver's own, with no local factor or line's error."""
        return self.local_variance is None and not self.line_variance

    def with_local_variance(self, local_variance: LocalVariance | None) -> "Predictor":
        """A predictor with another local variance, or with none, which shares the solver."""
        return replace(self, local_variance=local_variance, shared_solver=self.solver)

    @property
    def _covariates(self) -> RasterCovariates:
        return RasterCovariates(self.rasters, self.trend, self.space)

    def _kriging(self, threads: int | None, count: int, variance: bool = True) -> PointKriging:
        return PointKriging(
            self.solver,
            self.space,
            self.trend,
            threads,
            count,
            variance,
            WINDOW,
            self.local_variance,
        )

    def with_rasters(self, rasters: Mapping[Hashable, Raster]) -> "Predictor":
        """A predictor for maps, which has a raster for each covariate and shares the solver."""
        complete = self._covariates.completed_by(rasters)
        if not rasters:
            return self
        return replace(self, rasters=complete, shared_solver=self.solver)

    def of_values(self, values: Floats) -> "Predictor":
        """A predictor for other sets of values (k, n) at the same samples."""
        solver = self.solver.with_values(values)
        return replace(self, samples=solver.samples, shared_solver=solver)

    def sampled(self, name: Hashable, coordinates: Floats, threads: int | None) -> NDArray[Any]:
        """A covariate from its raster, at coordinates in the samples' CRS."""
        return self._covariates.at(name, coordinates, threads)

    def cells_of(
        self, grid: Grid, inside: Booleans | None, threads: int | None
    ) -> tuple[Booleans, Floats, Columns]:
        """A mask of the cells `inside` that can be kriged, and their coordinates and covariates."""
        return self._covariates.complete_cells(grid, inside, threads)

    def field_at(
        self,
        coordinates: Floats,
        columns: Columns,
        variance: bool = True,
        threads: int | None = None,
        *,
        factor: bool = False,
    ) -> Floats:
        """Rows with the mean of each set of values and then the variance, in transformed units.

        Without `variance`, its row may be unset. With `factor`, a last row holds the local factor
        that the variance has been multiplied by.
        """
        count = coordinates.shape[1]
        results = np.empty((len(self.samples.values) + 1 + factor, count))
        self._kriging(threads or self.threads, count, variance).fill(coordinates, columns, results)
        return results

    def field_on(
        self, grid: Grid, chosen: Booleans | None, variance: bool = True, *, factor: bool = False
    ) -> Floats:
        """As `field_at`, in layers of a grid's shape, with NaN in cells that are not `chosen`."""
        results = np.empty((len(self.samples.values) + 1 + factor, *grid.shape))
        points = self._kriging(self.threads, results[0].size, variance)
        GridKriging(points, self._covariates).fill(
            grid, lambda window: None if chosen is None else chosen[window].copy(), results
        )
        return results

    def at_points(
        self,
        coordinates: Floats,
        columns: Columns,
        outputs: Outputs,
        group_variance: Floats | float = 0.0,
    ) -> Floats:
        """A row for each output, in the data's units, at finite coordinates in the samples' CRS.

        `group_variance` is that of a group's error, for targets that are readings in some group.
        """
        count = coordinates.shape[1]
        results = np.empty((len(outputs), count))
        fill = partial(self._kriging(self.threads, count).fill, coordinates, columns)
        self._filled(results, fill, outputs, self.threads, group_variance)
        if met := self.at_bounds(coordinates, columns):
            targets, posteriors = met
            exact = posteriors.results(self.transform, outputs)
            results[: len(exact), targets] = exact
        return results

    def at_bounds(self, coordinates: Floats, columns: Columns) -> tuple[Integers, CutOff] | None:
        """The targets that lie on a dry gauge or a non-detect, if any, and their posteriors."""
        if self.sample_bounds is None:
            return None
        targets, samples = self.sample_bounds.met_by(coordinates)
        if len(targets) == 0:
            return None
        columns = {name: values[targets] for name, values in columns.items()}
        field = self.with_local_variance(None).field_at(coordinates[:, targets], columns)
        return targets, self.sample_bounds.cut_off(samples, *field)

    def on_grid(
        self, grid: Grid, cover: Cover, outputs: Outputs, settings: ChunkSettings
    ) -> Floats:
        """A layer for each output, in the data's units, with NaN outside the cover."""
        results = np.empty((len(outputs), *grid.shape))
        points = self._kriging(settings.threads, settings.targets)
        kriging = GridKriging(points, self._covariates)
        fill = partial(kriging.fill, grid, lambda window: cover.inside(grid[window]))
        self._filled(results, fill, outputs, settings.threads)
        if self.sample_bounds is not None and same_crs(grid.crs, self.space.crs):
            is_met = np.zeros(grid.shape, bool)
            is_met[self.sample_bounds.cells_in(grid)] = True
            is_met &= ~np.isnan(results[0])
            if is_met.any():
                cells, coordinates, columns = self.cells_of(grid, is_met, settings.threads)
                results[:, cells] = self.at_points(coordinates, columns, outputs)
        return results

    def _filled(
        self,
        results: Floats,
        fill: Callable[[Floats], None],
        outputs: Outputs,
        threads: int | None,
        group_variance: Floats | float = 0.0,
    ) -> Floats:
        """Makes the outputs in place, from the layers of the field that `fill` gives.

        A target that is a reading in some group has that group's error in its variance and its
        intervals. Its prediction stays the field's.
        """
        added = self.line_variance + group_variance
        if not (outputs.local_factor or np.any(added)):
            fill(results[:2])
            return self.finished(results, outputs, threads)
        field = np.empty((3, *results.shape[1:]))
        fill(field)
        mean, variance, factor = field
        results[0] = mean
        results[1] = variance + added
        self.finished(results, outputs, threads)
        if np.any(added):
            results[0] = self.finished(field[:2], Outputs(), threads)[0]
        if outputs.local_factor:
            results[-1] = np.sqrt(factor)
        return results

    def finished(self, results: Floats, outputs: Outputs, threads: int | None) -> Floats:
        """Makes the outputs in place, from the field's mean and variance in the first layers."""
        table = results.reshape(len(results), -1)
        if outputs.fill(table, self.back_transform, self.samples.spreads[0], threads):
            add_note(
                "Far from the samples, where the back-transform would explode, the mean and "
                f"the variance were held back, at about {CEILING:g} times the largest sample."
            )
        self._note_unusual(table[0])
        return results

    def _note_unusual(self, predictions: Floats) -> None:
        low, high = self.usual_range
        if low > -np.inf and np.any(predictions < low):
            add_note(
                f"Some predictions are below {low:g}, and no sample is. If no value can be, give "
                f"that as the first of limits=."
            )
        if high < np.inf and np.any(predictions > high):
            add_note(
                f"Some predictions are above {high:g}, and no sample is. If no value can be, give "
                f"that as the second of limits=."
            )

    def with_usual_range(self, values: Floats) -> "Predictor":
        """The same predictor, which notes where it passes 0 or 100 though these values do not."""
        if values.min() < 0:
            return self
        usual_range = Limits(0.0, _PERCENT if values.max() <= _PERCENT else np.inf)
        return replace(self, usual_range=usual_range, shared_solver=self.solver)

    def report_conditioning(self) -> None:
        """Gives the solver's caution, if it has one, as a warning and as a note of the result."""
        caution = self.solver.caution
        if caution:
            warnings.warn(caution, KrigingWarning, stacklevel=3)
            add_note(caution)
