"""Leads targets from the user's coordinates to the solver, a batch at a time."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..core.progress import progress
from ..core.threads import single_threaded_blas
from ..geography.space import Space
from ..local_variance import LocalVariance
from ..solvers.base import Solver
from ..solvers.targets import Lattice, Request, Scatter
from ..statistics.trends import Columns, Trend

_ROWS_IN_A_FULL_BATCH = 8  # targets with more coordinates and features come in smaller batches


@dataclass(frozen=True, eq=False)
class PointKriging:
    """One call's kriging of the transformed field.

    Results go into the caller's array: the mean of each set of values, then the variance and, if
    there is room for it, the local factor that the variance has been multiplied by.

    Attributes
    ----------
    threads
        The most threads to use.
    total_count
        The number of targets in the whole map, of which the call may be one chunk.
    needs_variance
        If false, the variance may be left unset.
    batch_size
        The most targets whose coordinates and drift are held at one time.
    """

    solver: Solver
    space: Space
    trend: Trend
    threads: int | None
    total_count: int
    needs_variance: bool
    batch_size: int
    local_variance: LocalVariance | None

    @property
    def sets(self) -> int:
        """The number of sets of values, and so of layers of means."""
        return len(self.solver.samples.values)

    def solve(self, targets: Scatter | Lattice, columns: Columns, out: Floats) -> None:
        """Fills layers of the targets' shape, but leaves out a known mean."""
        with single_threaded_blas():
            drift = self.trend.drift(targets.axes() if self.trend.has_slope else [], columns)
            if isinstance(targets, Lattice):  # covariates come cell after cell
                drift = [term.reshape(targets.shape) if term.ndim == 1 else term for term in drift]
            request = Request(
                targets,
                drift,
                mean=out[: self.sets],
                variance=out[self.sets],
                threads=self.threads,
                share=min(1, targets.count / self.total_count),
                needs_variance=self.needs_variance,
            )
            self.solver.predict(request)
            factors: Floats | float = 1.0
            if self.local_variance is not None and self.needs_variance:
                factors = self.local_variance.on(targets, request.variance, self.threads)
                request.variance[:] *= factors
            if len(out) > self.sets + 1:
                out[-1] = np.where(np.isnan(request.variance), np.nan, factors)

    def fill(self, coordinates: Floats, columns: Columns, out: Floats) -> None:
        """Fills a row of `out` for each result, at finite coordinates in the samples' CRS."""
        count = coordinates.shape[1]
        domain = self.solver.samples.domain
        step = min(self.batch_size, _ROWS_IN_A_FULL_BATCH * self.batch_size // domain.rows)
        with progress("Kriging", count) as stage:
            for start in range(0, count, step):
                part = slice(start, start + step)
                targets = self.space.scatter(coordinates[:, part], self.threads)
                targets = replace(targets, features=domain.features_at(coordinates[:, part]))
                covariates = {name: values[part] for name, values in columns.items()}
                with stage.part(targets.count):
                    self.solve(targets, covariates, out[:, None, part])
                if self.trend.has_known_mean:
                    out[: self.sets, part] += self.trend.known_mean(coordinates[:, part])
