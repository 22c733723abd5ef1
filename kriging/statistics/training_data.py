"""The measurements, before a trend and a transform are settled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Booleans, Floats, Integers
from ..covariance.description import Domain
from ..duplicates import label_places, site_tags
from ..kernels import Kernel
from ..solvers.samples import Samples
from .copies import originals_of
from .transforms import Transform
from .trends import Columns, Trend, TrendArgument


@dataclass(frozen=True, eq=False)
class TrainingData:
    """`raw` has the values in the data's units. The other arrays are in the input's order.

    In cokriging, the secondary variables' samples follow those of the value.
    """

    raw: Samples
    coordinates: Floats
    positions: Floats
    columns: Columns
    axes: Sequence[str]

    @classmethod
    def of(
        cls,
        domain: Domain,
        coordinates: Floats,
        positions: Floats,
        values: Floats,
        noise: Floats,
        columns: Columns,
        axes: Sequence[str],
        origins: Integers | None = None,
    ) -> "TrainingData":
        """In cokriging, `origins` (2, n) holds each sample's variable and its row of the table."""
        if domain.mixes_units:
            domain = replace(domain, pace=_pace(positions, domain))
        plain = Trend.from_samples("constant", axes, positions, domain.tolerance, columns)
        arrays = positions, values[None], plain.matrix(positions, columns), noise
        if origins is None:
            return cls(
                Samples.arranged(domain, *arrays, ((),)), coordinates, positions, columns, axes
            )
        domain = replace(domain, scales=(1.0,) * (origins[0].max() + 1))
        raw = Samples.arranged(domain, *arrays, ((),), origins[:1].astype(float))
        sites = site_tags(label_places(positions, domain.tolerance), *origins)
        return cls(replace(raw, sites=sites[raw.rows]), coordinates, positions, columns, axes)

    @cached_property
    def originals(self) -> Integers:
        """For each sample of `raw`, the first one that it is a copy of, or else itself."""
        return originals_of(self.raw, self.coordinates[:, self.raw.rows])

    @property
    def copies(self) -> Booleans:
        """Which samples of `raw` only repeat an earlier one."""
        return self.originals != np.arange(len(self.raw))

    def trend(self, given: TrendArgument) -> Trend:
        domain = self.raw.domain
        trend = Trend.from_samples(given, self.axes, self.positions, domain.tolerance, self.columns)
        return replace(trend, variables=len(domain.scales) or 1)

    def known_mean(self, trend: Trend) -> Floats | float:
        known = np.ravel(trend.known_mean(self.coordinates))
        return known[self.raw.rows] if known.size > 1 else float(known[0])

    def prepare(self, trend: Trend, transform: Transform) -> Samples:
        """The samples as a solver takes them, in the order of `raw`."""
        raw, columns = self.raw, {name: own[self.raw.rows] for name, own in self.columns.items()}
        if not raw.domain.scales:
            values = transform.forward(raw.values) - self.known_mean(trend)
            drift = trend.matrix(raw.positions, columns)
            return replace(raw, values=values, drift=drift, monomials=tuple(trend.monomials))
        values, scales = self._on_one_scale(transform, self.known_mean(trend))
        return replace(
            raw,
            domain=replace(raw.domain, scales=scales),
            values=values[None],
            drift=trend.matrix(raw.positions, columns, raw.variables),
            monomials=tuple(trend.monomials),
        )

    def _on_one_scale(
        self, transform: Transform, known: Floats | float
    ) -> tuple[Floats, tuple[float, ...]]:
        """The secondary variables get about the level and spread of the value, as the solvers
        judge round-off by one variance. Each has a constant of its own, so no result changes.
        """
        values, variables, scales = self.raw.values[0].copy(), self.raw.variables, [1.0]
        first = variables == 0
        values[first] = transform.forward(values[first]) - np.broadcast_to(known, len(first))[first]
        level, spread = values[first].mean(), values[first].std() or 1.0
        for variable in range(1, len(self.raw.domain.scales)):
            own = values[variables == variable]
            scales.append(float(spread / (own.std() or spread)))
            values[variables == variable] = level + scales[-1] * (own - own.mean())
        return values, tuple(scales)

    def featured(self, kernel: Kernel) -> "TrainingData":
        """With what the kernel reads of each sample."""
        if self.raw.domain.scales:
            return self
        domain, rows = kernel.featured(self.raw.domain, self.coordinates[:, self.raw.rows])
        return replace(self, raw=replace(self.raw, domain=domain, features=rows))

    def only(self, rows: Integers) -> "TrainingData":
        return replace(self, raw=self.raw.subset(rows))

    def variable(self, number: int) -> "TrainingData":
        """One variable by itself. Only the first has the covariates."""
        if not self.raw.domain.scales:
            return self
        own = self.raw.subset(np.flatnonzero(self.raw.variables == number))
        own = replace(own, domain=replace(own.domain, scales=()), features=None, sites=None)
        return replace(self, raw=own, columns={} if number else self.columns)

    def with_secondary(self, transforms: Sequence[Transform]) -> "TrainingData":
        values = self.raw.values.copy()
        for number, transform in enumerate(transforms, 1):
            own = self.raw.variables == number
            values[0, own] = transform.forward(values[0, own])
        return replace(self, raw=replace(self.raw, values=values))


def _pace(positions: Floats, domain: Domain) -> float:
    """The spacing on the ground over that in time, for stations as for moving sensors."""
    times, count = positions[domain.ground_dims], positions.shape[1]
    stations = label_places(domain.ground(positions), domain.tolerance).max() + 1
    steps = min(len(np.unique(times)), max(count / stations, count ** (1 / domain.spatial_dims)))
    spacing = domain.extent * (count / steps) ** (-1 / domain.ground_dims)
    return float(spacing * steps / (np.ptp(times) or 1.0))
