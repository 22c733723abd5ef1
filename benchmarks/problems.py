"""Seeded inputs, described in terms that every contender can translate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

SIDE = 1000.0  # of the square that holds the samples, in metres
LONLAT_CORNER = np.array([5.0, 45.0])
DEGREES_PER_UNIT = 0.005
COMPARED = 20_480  # targets at which answers are compared


@dataclass(frozen=True)
class Problem:
    samples: int
    side: int = 0  # of the grid, in cells
    scattered: int = 0  # targets, if there is no grid
    layout: str = "uniform"
    family: str = "Exponential"
    range: float = 150.0
    nugget: float = 0.1
    nu: float = 1.5
    anisotropy: tuple[float, float] | None = None
    nested: float = 0.0  # the range of a further, isotropic Gaussian of sill 0.5
    lonlat: bool = False
    neighbors: int | str = "all"
    cutoff: float = 470.0  # of a variogram
    draws: int = 20
    block: float = 0.0
    dims: int = 2  # of a regression
    layers: int = 0  # levels of a volume, or days of a cube
    stations: int = 0  # of boreholes, or of a network that is read daily

    @cached_property
    def unit_points(self):
        rng = np.random.default_rng(0)
        if self.layout == "uniform":
            return rng.random((self.samples, 2)) * SIDE
        if self.layout == "clusters":
            centres = rng.uniform(0.1, 0.9, (20, 2))[rng.integers(20, size=self.samples)]
            return SIDE * (centres + rng.normal(0, 0.03, centres.shape))
        starts, ends = rng.random((2, 40, 2))[:, rng.integers(40, size=self.samples)]
        return SIDE * (starts + rng.random((self.samples, 1)) * (ends - starts))

    def placed(self, points):
        return LONLAT_CORNER + DEGREES_PER_UNIT * points if self.lonlat else points

    @cached_property
    def points(self):
        return self.placed(self.unit_points)

    @cached_property
    def values(self):
        """A draw from an exponential field, by random Fourier features, plus the nugget."""
        rng = np.random.default_rng(1)
        values = np.zeros(self.samples)
        for _ in range(200):
            wave = rng.standard_normal(2) / (150 * abs(rng.standard_normal()))
            values += 0.1 * np.cos(self.unit_points @ wave + rng.uniform(0, 2 * np.pi))
        return values + np.sqrt(self.nugget) * rng.standard_normal(self.samples)

    @property
    def amounts(self):
        """Skewed, so that the automatic fit has transforms to try."""
        return np.exp(self.values / 2)

    @cached_property
    def days(self):
        """A year of values at the same stations."""
        return self.values + np.random.default_rng(5).normal(0, 0.3, (365, self.samples))

    @cached_property
    def regression(self):
        """Inputs, outputs and 1,000 targets. Each further axis matters less."""
        rng = np.random.default_rng(0)
        X = rng.standard_normal((self.samples + 1000, self.dims))
        y = np.sin(1.5 * X / np.arange(1, self.dims + 1)).sum(axis=1) + rng.normal(0, 0.1, len(X))
        return X[: self.samples], y[: self.samples], X[self.samples :]

    @cached_property
    def cokriging(self):
        """Rows of x, y, a value at every third site, and a second variable at all."""
        other = 0.6 * self.values + np.random.default_rng(6).normal(0, 0.4, self.samples)
        return np.c_[self.points, np.where(np.arange(self.samples) % 3, np.nan, self.values), other]

    @cached_property
    def profiles(self):
        """Rows of x, y, the depth or the day, and a value."""
        steps, places = np.divmod(np.arange(self.samples), self.stations)
        # Holes drift a little, so that no two neighbours tie.
        drift = np.random.default_rng(7).normal(0, 0.01, (self.samples, 2))
        return np.c_[
            self.points[places] + drift,
            steps,
            self.values[places] + np.sin(steps / 5) + self.values / 3,
        ]

    @property
    def levels(self):
        return np.floor((np.arange(self.layers) + 0.5) * self.samples / self.stations / self.layers)

    @property
    def stacked_targets(self):
        return np.c_[np.tile(self.targets(), (self.layers, 1)), np.repeat(self.levels, self.count)]

    def roughness(self, draws):
        """Draws differ, so their semivariances at two lags are compared."""
        maps = np.reshape(np.asarray(draws), (self.draws, self.side, self.side))
        return [np.mean((maps[:, lag:] - maps[:, :-lag]) ** 2) / 2 for lag in (1, 10)]

    @property
    def count(self):
        return self.scattered or self.side**2 or self.samples

    @property
    def bounds(self):
        return tuple(self.placed(np.array([[0, 0], [SIDE, SIDE]])).ravel())

    @property
    def compared(self):
        chosen = np.random.default_rng(2).integers(self.count, size=COMPARED)
        return np.arange(self.count) if self.count <= 2 * COMPARED else chosen

    def targets(self, chosen=None):
        """Row after row, from the north."""
        chosen = np.arange(self.count) if chosen is None else chosen
        if self.scattered:
            return self.placed(np.random.default_rng(3).random((self.count, 2)) * SIDE)[chosen]
        row, column = np.divmod(chosen, self.side)
        return self.placed(np.c_[column + 0.5, self.side - row - 0.5] * SIDE / self.side)

    @property
    def kernel_text(self):
        shape = f", nu={self.nu}" if self.family == "Matern" else ""
        field = f"{self.family}(1, {self.range}{shape}, anisotropy={self.anisotropy})"
        field += f" + Gaussian(0.5, {self.nested})" if self.nested else ""
        return f"{field} + Nugget({self.nugget})" if self.nugget else field

    @cached_property
    def matrix(self):
        noise = np.random.default_rng(4).random((self.samples, self.samples))
        return noise + noise.T + self.samples * np.eye(self.samples)
