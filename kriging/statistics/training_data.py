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
    """The measurements, from which `prepare` makes a solver's samples for any trend and transform.

    In cokriging, the secondary variables' samples follow those of the main variable.

    Attributes
    ----------
    raw : Samples
        The samples in the solvers' order, with the main variable in the data's units.
    coordinates : array of shape (axes, n)
        The coordinates as they were given. This and the next three are in the input's order.
    positions : array of shape (dims, n)
        The same places in the space where distances are measured.
    measured : array of shape (n,)
        The values of all the variables, in the data's units.
    columns : mapping
        The covariates at the samples, by name.
    axes : sequence of str
        The names of the positions' axes that a polynomial trend may use.
    has_labelled_groups : bool
        Whether the user gave the samples' groups. Otherwise any that they have were found.
    """

    raw: Samples
    coordinates: Floats
    positions: Floats
    measured: Floats
    columns: Columns
    axes: Sequence[str]
    has_labelled_groups: bool = False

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
        """Arranges measurements that are in the input's order.

        In cokriging, `origins` (2, n) holds each sample's variable and its row of the table.
        """
        if domain.mixes_units:
            domain = replace(domain, pace=_pace(positions, domain))
        constant = Trend.from_samples("constant", axes, positions, domain.tolerance, columns)
        drift = constant.matrix(positions, columns)
        if origins is None:
            raw = Samples.arranged(domain, positions, values[None], drift, noise, ((),))
        else:
            domain = replace(domain, scales=(1.0,) * (origins[0].max() + 1))
            variables = origins[:1].astype(float)
            raw = Samples.arranged(domain, positions, values[None], drift, noise, ((),), variables)
            sites = site_tags(label_places(positions, domain.tolerance), *origins)
            raw = replace(raw, sites=sites[raw.rows])
        return cls(raw, coordinates, positions, values, columns, axes)

    @cached_property
    def originals(self) -> Integers:
        """For each sample of `raw`, the first one that it is a copy of, or else itself."""
        rows = self.raw.rows
        as_measured = replace(self.raw, values=self.measured[None, rows])
        return originals_of(as_measured, self.coordinates[:, rows])

    @property
    def copies(self) -> Booleans:
        """Which samples of `raw` only repeat an earlier one."""
        return self.originals != np.arange(len(self.raw))

    def trend(self, given: TrendArgument) -> Trend:
        """The trend that a `trend` argument stands for, with these samples' covariates."""
        domain = self.raw.domain
        trend = Trend.from_samples(given, self.axes, self.positions, domain.tolerance, self.columns)
        return replace(trend, variables=domain.variable_count)

    def known_mean(self, trend: Trend) -> Floats | float:
        """The given part of the mean: one number, or one for each sample of `raw`."""
        known = np.ravel(trend.known_mean(self.coordinates))
        if known.size > 1:
            return known[self.raw.rows]
        return float(known[0])

    def prepare(self, trend: Trend, transform: Transform) -> Samples:
        """The samples as a solver takes them, in the order of `raw`."""
        raw = self.raw
        columns = {name: column[raw.rows] for name, column in self.columns.items()}
        if not raw.domain.is_cokriging:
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
        self, transform: Transform, known_mean: Floats | float
    ) -> tuple[Floats, tuple[float, ...]]:
        """Gives the secondary variables about the level and spread of the main one.

        The solvers judge round-off by one variance. Each variable has a constant of its own in the
        trend, so no result changes. Returns the values, and each variable's factor.
        """
        values = self.raw.values[0].copy()
        variables = self.raw.variables
        main = variables == 0
        known = np.broadcast_to(known_mean, len(values))
        values[main] = transform.forward(values[main]) - known[main]
        level = values[main].mean()
        spread = values[main].std() or 1.0
        scales = [1.0]
        for variable in range(1, self.raw.domain.variable_count):
            secondary = values[variables == variable]
            scale = float(spread / (secondary.std() or spread))
            values[variables == variable] = level + scale * (secondary - secondary.mean())
            scales.append(scale)
        return values, tuple(scales)

    def featured(self, kernel: Kernel) -> "TrainingData":
        """The same data with the features that `kernel` reads of each sample, if it reads any."""
        if self.raw.domain.is_cokriging:
            return self
        domain, features = kernel.featured(self.raw.domain, self.coordinates[:, self.raw.rows])
        return replace(self, raw=replace(self.raw, domain=domain, features=features))

    def with_groups(self, numbers: Integers, *, labelled: bool) -> "TrainingData":
        """The same data in groups, whose `numbers` are in the input's order, with -1 for none."""
        raw = self.raw.with_groups(numbers[self.raw.rows])
        return replace(self, raw=raw, has_labelled_groups=labelled)

    def subset(self, rows: Integers) -> "TrainingData":
        """The same data with only some rows of `raw`."""
        return replace(self, raw=self.raw.subset(rows))

    def variable(self, number: int) -> "TrainingData":
        """One variable of a cokriging by itself. Only the main one, 0, has the covariates."""
        if not self.raw.domain.is_cokriging:
            return self
        samples = self.raw.subset(np.flatnonzero(self.raw.variables == number))
        domain = replace(samples.domain, scales=())
        samples = replace(samples, domain=domain, features=None, sites=None)
        return replace(self, raw=samples, columns=self.columns if number == 0 else {})

    def with_secondary(self, transforms: Sequence[Transform]) -> "TrainingData":
        """The same data with each secondary variable under its transform."""
        values = self.raw.values.copy()
        for number, transform in enumerate(transforms, 1):
            rows = self.raw.variables == number
            values[0, rows] = transform.forward(values[0, rows])
        return replace(self, raw=replace(self.raw, values=values))


def _pace(positions: Floats, domain: Domain) -> float:
    """The spacing on the ground over that in time, for stations as for moving sensors."""
    times = positions[domain.ground_dims]
    count = len(times)
    stations = label_places(domain.ground(positions), domain.tolerance).max() + 1
    steps = min(len(np.unique(times)), max(count / stations, count ** (1 / domain.spatial_dims)))
    spacing = domain.extent * (count / steps) ** (-1 / domain.ground_dims)
    return float(spacing * steps / (np.ptp(times) or 1.0))
