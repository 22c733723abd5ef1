"""Samples as the solvers see them, in an order that does not depend on the input's."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import core
from ..arrays import Floats, Integers
from ..covariance.description import Description, Domain, points_of, split_nuggets, variances_at
from ..covariance.groups import GroupVariances, group_shapes
from ..duplicates import identity_tags, label_places

_CONSTANT_SHARE = 1e-8  # values that vary by less than this share of their size count as constant


def _canonical_order(places: Integers, keys: list[Floats]) -> Integers:
    """By place. The repeats at one place are in a random order that depends on their keys alone.

    Sorting frees repeats from the input's order. They are then shuffled, as a window or a Vecchia
    term that takes the first few must not get the lowest values.
    """
    order = np.argsort(places)
    repeats = np.flatnonzero(np.bincount(places)[places[order]] > 1)
    if len(repeats):
        tied = order[repeats]
        tied = tied[np.lexsort((*(key[tied] for key in keys), places[tied]))]
        shuffle = np.random.default_rng(0).random(len(tied))
        order[repeats] = tied[np.lexsort((shuffle, places[tied]))]
    return order


@dataclass(frozen=True, eq=False)
class Samples:
    """n samples, with k sets of values.

    Attributes
    ----------
    domain
        What a kernel needs to know of the positions.
    positions
        Of shape (dims, n), in the space in which the kernel measures distance.
    values
        Of shape (k, n): transformed, and less any known mean.
    drift
        Of shape (terms, n): the trend's monomials, and then its other terms.
    noise
        The variance of each sample's measurement error.
    places
        A number that the repeats at one place share. It ascends until the samples are reordered.
    monomials
        The axes that are multiplied in each of the drift's leading terms.
    rows
        Each sample's row in the input.
    apart
        If true, no target shares a sample's nugget, even at its place.
    features
        Of shape (rows, n), for kernels that are no function of distance. In cokriging, the one row
        holds each sample's variable.
    sites
        In cokriging, a tag that the variables of one site share.
    groups
        The number of each sample's group, such as its survey line, or None without groups. A sample
        that has no label is a group by itself.
    group_shapes
        Of shape (5, n): the shapes of the groups' errors at each sample.
    group_variances
        The variances of those errors. They count among the samples, as noise does, and not at
        targets. If there are none, the groups serve only for holding out whole lines.
    is_noise_informative
        Whether many samples have a noise that depends on their values, as pseudo-observations do.
        Those of a dry region each say little, so a thinned set of the samples would seem too wet.
    """

    domain: Domain
    positions: Floats
    values: Floats
    drift: Floats
    noise: Floats
    places: Integers
    monomials: tuple[tuple[int, ...], ...]
    rows: Integers
    apart: bool = False
    features: Floats | None = None
    sites: Floats | None = None
    groups: Integers | None = None
    group_shapes: Floats | None = None
    group_variances: GroupVariances | None = None
    is_noise_informative: bool = False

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
        """The samples, ordered by place. In cokriging, `variables` (1, n) numbers the variables."""
        keys = positions if variables is None else np.vstack([positions, domain.extent * variables])
        places = label_places(keys, domain.tolerance)
        rows = np.arange(len(places))
        given = cls(
            domain, positions, values, drift, noise, places, monomials, rows, features=variables
        )
        return given.subset(_canonical_order(places, [*drift, noise, *values]))

    def with_groups(self, numbers: Integers) -> "Samples":
        """The samples in groups that are numbered from 0 without gaps, or -1 for none."""
        groups = numbers.copy()
        unlabelled = np.flatnonzero(numbers < 0)
        groups[unlabelled] = numbers.max() + 1 + np.arange(len(unlabelled))
        shapes = group_shapes(self.positions, groups, self.domain)
        return replace(self, groups=groups, group_shapes=shapes)

    def __len__(self) -> int:
        return len(self.places)

    def subset(self, rows: Integers) -> "Samples":
        """The samples in these rows, in that order."""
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
            groups=None if self.groups is None else self.groups[rows],
            group_shapes=None if self.group_shapes is None else self.group_shapes[:, rows],
        )

    def spread_rows(self, count: int) -> Integers:
        """So many rows at even steps, which cover the samples' area. Some may be repeated."""
        return np.linspace(0, len(self) - 1, count).astype(np.intp)

    @property
    def variables(self) -> Integers:
        """Each sample's variable: 0 for the main one, and from 1 for the secondary ones."""
        if self.features is None or not self.domain.is_cokriging:
            return np.zeros(len(self), np.intp)
        return self.features[0].astype(np.intp)

    @property
    def tags(self) -> Floats:
        """The numbers by which the core decides which points share a nugget."""
        return identity_tags(self.places, self.apart) if self.sites is None else self.sites

    def site_numbers(self) -> Integers:
        """A number that the variables of a cokriging share if they were measured together."""
        return label_places(np.vstack([self.positions, self.tags]), self.domain.tolerance)

    def points(self) -> "core.native.Points":
        """The positions, tags and features, as the core reads them."""
        return points_of(self.positions, self.features, self.tags)

    def independent_variances(self, description: Description) -> Floats:
        """What each sample adds to its own variance alone: its noise and its nugget."""
        _, nuggets = split_nuggets(description)
        return self.noise + variances_at(nuggets, self.positions, self.features)

    def with_repeats_averaged(self, within_groups: bool = False) -> "Samples":
        """Merges the noise-free samples at each place, for kernels with no nugget.

        With `within_groups`, samples of different groups stay apart, as their errors differ.
        """
        exact = np.flatnonzero(self.noise == 0)
        keys = self.places
        if within_groups and self.groups is not None:
            keys = keys * (self.groups.max() + 1) + self.groups
            exact = exact[np.argsort(keys[exact], kind="stable")]
        _, starts, counts = np.unique(keys[exact], return_index=True, return_counts=True)
        if len(starts) == len(exact):
            return self
        values = self.values.copy()
        drift = self.drift.copy()
        for array in values, drift:
            array[:, exact[starts]] = np.add.reduceat(array[:, exact], starts, axis=1) / counts
        kept = self.noise > 0
        kept[exact[starts]] = True
        return replace(self, values=values, drift=drift).subset(np.flatnonzero(kept))

    def with_repeats_pooled(self, floor: float) -> "Samples":
        """Merges the samples at each place by their precision, which `floor` keeps finite."""
        starts = np.flatnonzero(np.diff(self.places, prepend=-1))
        precisions = 1 / (self.noise + floor)
        totals = np.add.reduceat(precisions, starts)
        return replace(
            self.subset(starts),
            values=np.add.reduceat(self.values * precisions, starts, axis=1) / totals,
            drift=np.add.reduceat(self.drift * precisions, starts, axis=1) / totals,
            noise=np.maximum(1 / totals - floor, 0),
        )

    @cached_property
    def rough_trend(self) -> Floats:
        """Ordinary least squares' coefficients (k, terms), for the values less their offsets."""
        deviations = self.values - self.offsets[:, None]
        return np.linalg.lstsq(self.drift.T, deviations.T)[0].T.astype(float)

    def residuals(self) -> Floats:
        """The values less their offsets and their rough trend."""
        return self.values - self.offsets[:, None] - self.rough_trend @ self.drift

    @cached_property
    def residuals_and_drift(self) -> Floats:
        """The rows of both in one array. Sums of residuals keep more digits than the values'."""
        return np.ascontiguousarray(np.vstack([self.residuals(), self.drift]))

    @cached_property
    def drift_log_determinant(self) -> float:
        """log |F' F|, for the drift F."""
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
        return np.where(spreads > _CONSTANT_SHARE * sizes, spreads, np.where(sizes > 0, sizes, 1.0))
