"""The measurements, before a trend and a transform are settled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Booleans, Floats, Integers
from ..covariance.description import Domain
from ..duplicates import label_places, site_tags
from ..kernels import Kernel
from ..solvers.samples import Samples
from .copies import originals_of
from .observation.forecasts import CensoredForecast, CountForecast
from .observation.model import ObservationModel
from .observation.propagation import Propagation
from .scores import Forecast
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
    observation : ObservationModel
        How the main variable's values were observed.
    has_labelled_groups : bool
        Whether the user gave the samples' groups. Otherwise any that they have were found.
    """

    raw: Samples
    coordinates: Floats
    positions: Floats
    measured: Floats
    columns: Columns
    axes: Sequence[str]
    observation: ObservationModel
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
        is_main = slice(None) if origins is None else origins[0] == 0
        observation = ObservationModel(values[is_main], noise[is_main])
        return cls(raw, coordinates, positions, values, columns, axes, observation)

    def observed_as(self, **changes: Any) -> "TrainingData":
        """The same data with some attributes of its `observation` changed."""
        changed = replace(self, observation=replace(self.observation, **changes))
        if "originals" in vars(self) and changed.observation.sizes is self.observation.sizes:
            vars(changed)["originals"] = self.originals  # which took a search
        return changed

    @cached_property
    def originals(self) -> Integers:
        """For each sample of `raw`, the first one that it is a copy of, or else itself."""
        rows = self.raw.rows
        if self.observation.sizes is not None:  # equal counts at one place are no sign of a copy
            return np.arange(len(rows))
        as_measured = replace(self.raw, values=self.measured[None, rows])
        return originals_of(as_measured, self.coordinates[:, rows])

    @property
    def main_values(self) -> Floats:
        """The credible values of the main variable, in the order of `raw`."""
        return self.observation.credible_values[self.raw.rows[self.raw.variables == 0]]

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

    @cached_property
    def _with_stand_ins(self) -> Samples:
        """`raw`, with values that any transform of the credible ones can take."""
        observation = self.observation
        if observation.is_plain:
            return self.raw
        stand_ins = observation.credible_values
        if observation.is_of_counts:
            assert observation.sizes is not None
            stand_ins = (observation.counts + 0.5) / (observation.sizes + 1)
        values = self.raw.values.copy()
        is_main = self.raw.variables == 0
        values[0, is_main] = stand_ins[self.raw.rows[is_main]]
        return replace(self.raw, values=values, is_noise_informative=observation.has_many_bounds)

    def propagation(
        self, samples: Samples, trend: Trend, transform: Transform, threads: int | None
    ) -> Propagation:
        """What finds the pseudo-observations among some prepared samples."""
        return Propagation(self.observation, transform, samples, self._known_means(trend), threads)

    def _known_means(self, trend: Trend) -> Floats:
        """For each row of the input."""
        known = np.ravel(trend.known_mean(self.coordinates))
        return np.broadcast_to(known, self.coordinates.shape[1])

    @cached_property
    def _uniforms(self) -> Floats:
        """A random number for each row of the input, which does not depend on their order."""
        uniforms = np.zeros(len(self.measured))
        uniforms[self.raw.rows] = np.random.default_rng(0).random(len(self.raw))
        return uniforms

    def forecast(
        self,
        rows: Integers,
        transform: Transform,
        mean: Floats,
        variance: Floats,
        threads: int | None = None,
    ) -> Forecast:
        """The forecast of some rows of the input, from the field there with their noise."""
        observation = self.observation
        arguments = transform, mean, variance, observation.values[rows], threads
        if not (observation.is_of_counts or observation.is_censored.any()):
            return Forecast(*arguments)
        kind = CountForecast if observation.is_of_counts else CensoredForecast
        return kind(*arguments, observation=observation, rows=rows, uniforms=self._uniforms[rows])

    def prepare(self, trend: Trend, transform: Transform) -> Samples:
        """The samples as a solver takes them, in the order of `raw`.

        Readings that are to become pseudo-observations have stand-ins. See `propagation`.
        """
        raw = self._with_stand_ins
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
        values = self._with_stand_ins.values[0].copy()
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
        if number == 0:
            return replace(self, raw=samples)
        plain = ObservationModel(self.measured, np.zeros(len(self.measured)))
        return replace(self, raw=samples, columns={}, observation=plain)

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
