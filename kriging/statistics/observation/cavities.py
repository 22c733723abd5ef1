"""The field at some samples, each kriged from all the other samples."""

from dataclasses import replace

import numpy as np

from ...arrays import Floats, Integers
from ...covariance.description import Description
from ...solvers.exact import ExactSolver
from ...solvers.global_trend import GlobalTrend, terms_for_trend
from ...solvers.groups import among_readings
from ...solvers.index import Index, without_themselves
from ...solvers.samples import Samples
from ...solvers.vecchia import Conditioning
from . import policy

_LARGEST_LEVERAGE = 0.99  # of one sample on the trend


class ExactCavities:
    """Leaves out each sample in turn, from one factor of them all."""

    def __init__(self, rows: Integers, threads: int | None) -> None:
        self._rows = rows
        self._threads = threads

    def __call__(self, description: Description, samples: Samples) -> tuple[Floats, Floats]:
        """The means and the variances at the rows, without their noise."""
        solver = ExactSolver(description, samples, self._threads)
        means, variances = solver.hold_out(np.arange(len(samples)), self._rows)
        return means[0, self._rows], variances[self._rows]


class NeighbourCavities:
    """Kriges each sample's residual from one global trend. The neighbours are found only once."""

    def __init__(
        self, description: Description, samples: Samples, rows: Integers, threads: int | None
    ) -> None:
        readings = among_readings(description, samples)[1]
        index = Index.along(description, readings)
        nearest = index.nearest(samples.positions[:, rows], policy.CAVITY_NEIGHBOURS + 1, threads)
        lists = np.ascontiguousarray(without_themselves(nearest, rows), np.intc)
        in_order = np.arange(len(samples))
        self._terms = Conditioning(readings, in_order, readings.points(), rows, lists, threads)
        self._trend_terms = terms_for_trend(index, threads, policy.SAMPLES_FOR_THE_TREND)

    def __call__(self, description: Description, samples: Samples) -> tuple[Floats, Floats]:
        """The means and the variances at the rows, without their noise."""
        rows = self._terms.subjects
        description, readings = among_readings(description, samples)
        whitener = replace(self._terms, samples=readings).whitener(description)
        deviations = 1 / whitener.data[whitener.indptr[1:] - 1]  # a subject comes last in its row
        residuals = samples.values[0]
        leverages = np.zeros(len(rows))
        if len(samples.drift):
            trend = GlobalTrend.of_terms(description, self._trend_terms.over(readings))
            residuals = residuals - trend.coefficients[0] @ samples.drift
            leverages = np.sum((whitener @ (trend.whitener @ samples.drift).T) ** 2, axis=1)
        # The trend has seen each sample, and its leverage undoes that.
        remaining = 1 - np.minimum(leverages, _LARGEST_LEVERAGE)
        misses = whitener @ residuals * deviations / remaining
        return samples.values[0, rows] - misses, deviations**2 / remaining - samples.noise[rows]


Cavities = ExactCavities | NeighbourCavities


def cavities_for(
    description: Description, samples: Samples, rows: Integers, threads: int | None
) -> Cavities:
    """The quicker way to the cavities at some rows, for kernels that are like this one."""
    if len(samples) <= policy.MAX_SAMPLES_FOR_EXACT_CAVITIES:
        return ExactCavities(rows, threads)
    return NeighbourCavities(description, samples, rows, threads)
