"""The measurements, before a trend and a transform are settled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers
from ..kernels import Kernel
from ..kernels.description import Domain
from ..solvers.samples import Samples
from ..transforms import Transform
from ..trends import Columns, Trend, TrendArgument


@dataclass(frozen=True, eq=False)
class Survey:
    """`raw` has the values in the data's units. The other arrays are in the input's order."""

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
    ) -> "Survey":
        plain = Trend.from_samples("constant", axes, positions, domain.tolerance, columns)
        drift = plain.matrix(positions, columns)
        raw = Samples.arranged(domain, positions, values[None], drift, noise, ((),))
        return cls(raw, coordinates, positions, columns, axes)

    def trend(self, given: TrendArgument) -> Trend:
        tolerance = self.raw.domain.tolerance
        return Trend.from_samples(given, self.axes, self.positions, tolerance, self.columns)

    def known_mean(self, trend: Trend) -> Floats | float:
        known = np.ravel(trend.known_mean(self.coordinates))
        return known[self.raw.rows] if known.size > 1 else float(known[0])

    def posed(self, trend: Trend, transform: Transform) -> Samples:
        """The samples as a solver takes them, in the order of `raw`."""
        columns = {name: values[self.raw.rows] for name, values in self.columns.items()}
        return replace(
            self.raw,
            values=transform.forward(self.raw.values) - self.known_mean(trend),
            drift=trend.matrix(self.raw.positions, columns),
            monomials=tuple(trend.monomials),
        )

    def featured(self, kernel: Kernel) -> "Survey":
        """With what the kernel reads of each sample."""
        domain, rows = kernel.featured(self.raw.domain, self.coordinates[:, self.raw.rows])
        return replace(self, raw=replace(self.raw, domain=domain, features=rows))

    def only(self, rows: Integers) -> "Survey":
        return replace(self, raw=self.raw.subset(rows))
