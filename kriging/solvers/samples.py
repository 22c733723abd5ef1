"""Samples as the solvers see them, in an order that does not depend on the input's."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import core
from ..arrays import Floats, Integers
from ..covariance.description import Description, Domain, points_of, split_nuggets, variances_at
from ..duplicates import identity_tags, label_places


@dataclass(frozen=True, eq=False)
class Samples:
    domain: Domain
    positions: Floats  # (dims, n)
    values: Floats  # (k, n), less any known mean
    drift: Floats  # (terms, n)
    noise: Floats  # (n,)
    places: Integers  # (n,) repeats share a number; ascending until the samples are reordered
    monomials: tuple[tuple[int, ...], ...]  # the axes in each of the drift's leading terms
    rows: Integers  # (n,) where each was in the input
    apart: bool = False  # no target shares a sample's nugget, even at its place
    features: Floats | None = None  # (rows, n), for kernels that are no function of distance
    sites: Floats | None = None  # (n,) in cokriging, the tags, which a site's variables share

    @classmethod
    def arranged(
        cls,
        domain: Domain,
        positions: Floats,
        values: Floats,
        drift: Floats,
        noise: Floats,
        monomials: tuple[tuple[int, ...], ...],
        variables: Floats | None = None,
    ) -> "Samples":
        keys = positions if variables is None else np.vstack([positions, domain.extent * variables])
        places = label_places(keys, domain.tolerance)
        order = np.argsort(places)
        repeats = np.flatnonzero(np.bincount(places)[places[order]] > 1)
        if len(repeats):
            # Sorting frees repeats from the input's order. They are then shuffled, as a window
            # or a Vecchia term that takes the first few must not get the lowest values.
            tied = order[repeats]
            tied = tied[np.lexsort((*drift[:, tied], noise[tied], *values[:, tied], places[tied]))]
            shuffle = np.random.default_rng(0).random(len(tied))
            order[repeats] = tied[np.lexsort((shuffle, places[tied]))]
        rows = np.arange(len(order))
        given = cls(domain, positions, values, drift, noise, places, monomials, rows)
        return replace(given, features=variables).subset(order)

    def __len__(self) -> int:
        return len(self.places)

    def subset(self, rows: Integers) -> "Samples":
        return replace(
            self,
            positions=self.positions.take(rows, axis=1),
            values=self.values.take(rows, axis=1),
            drift=self.drift.take(rows, axis=1),
            noise=self.noise[rows],
            places=self.places[rows],
            rows=self.rows[rows],
            features=None if self.features is None else self.features.take(rows, axis=1),
            sites=None if self.sites is None else self.sites[rows],
        )

    @property
    def variables(self) -> Integers:
        """0 for the value, and from 1 for the secondary variables of a cokriging."""
        if self.features is None or not self.domain.scales:
            return np.zeros(len(self), np.intp)
        return self.features[0].astype(np.intp)

    @property
    def tags(self) -> Floats:
        return identity_tags(self.places, self.apart) if self.sites is None else self.sites

    def site_numbers(self) -> Integers:
        """The same for the variables of a cokriging that were measured together."""
        return label_places(np.vstack([self.positions, self.tags]), self.domain.tolerance)

    def points(self) -> "core.native.Points":
        return points_of(self.positions, self.features, self.tags)

    def own_variances(self, description: Description) -> Floats:
        """What each sample adds to its own variance: its noise and its nugget."""
        return self.noise + variances_at(
            split_nuggets(description)[1], self.positions, self.features
        )

    def with_repeats_averaged(self) -> "Samples":
        """Merges the noise-free samples at each place, for kernels with no nugget."""
        exact = np.flatnonzero(self.noise == 0)
        _, starts, counts = np.unique(self.places[exact], return_index=True, return_counts=True)
        if len(starts) == len(exact):
            return self
        values, drift = self.values.copy(), self.drift.copy()
        for array in values, drift:
            array[:, exact[starts]] = np.add.reduceat(array[:, exact], starts, axis=1) / counts
        kept = self.noise > 0
        kept[exact[starts]] = True
        return replace(self, values=values, drift=drift).subset(np.flatnonzero(kept))

    def with_repeats_pooled(self, floor: float) -> "Samples":
        """Merges the samples at each place by their precision, which `floor` keeps finite."""
        starts, weights = np.flatnonzero(np.diff(self.places, prepend=-1)), 1 / (self.noise + floor)
        totals = np.add.reduceat(weights, starts)
        values, drift = (
            np.add.reduceat(array * weights, starts, axis=1) / totals
            for array in (self.values, self.drift)
        )
        noise = np.maximum(1 / totals - floor, 0)
        return replace(self.subset(starts), values=values, drift=drift, noise=noise)

    @cached_property
    def rough_trend(self) -> Floats:
        """Ordinary least squares' coefficients (k, terms), for the values less their offsets."""
        deviations = self.values - self.offsets[:, None]
        return np.linalg.lstsq(self.drift.T, deviations.T)[0].T.astype(float)

    def residuals(self) -> Floats:
        return self.values - self.offsets[:, None] - self.rough_trend @ self.drift

    @cached_property
    def drift_log_determinant(self) -> float:
        return float(np.linalg.slogdet(self.drift @ self.drift.T)[1])

    @cached_property
    def offsets(self) -> Floats:
        """What can be taken from each set of values, to keep digits, and put back in the trend."""
        if not self.monomials:
            return np.zeros(len(self.values))
        return (self.values.min(axis=1) + self.values.max(axis=1)) / 2

    @cached_property
    def spreads(self) -> Floats:
        """The standard deviation of each set of values, or its size if it is constant."""
        deviations = self.values - self.offsets[:, None]
        spreads = deviations.std(axis=1)
        sizes = np.abs(deviations).max(axis=1)
        return np.where(spreads > 1e-8 * sizes, spreads, np.where(sizes > 0, sizes, 1.0))
