"""Maps of how rough the samples are, beside what the kernel expects, at several scales.

The samples are put in max-min order, so that the first k of them cover the area evenly for every
k. Each is kriged from a few of those before it. If the kernel holds everywhere, the standardised
errors are independent and of one size. The first ones tell of coarse scales, and the last of fine.
The finest map takes each sample's error from all its neighbours, which keeps an edge sharper.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import core
from ..arrays import Booleans, Floats, Integers
from ..core.threads import run
from ..covariance.description import Description, Domain
from ..solvers.index import (
    TARGETS_IN_A_LEAF,
    Index,
    leading_metric,
    nearest_points,
    without_themselves,
)
from ..solvers.samples import Samples
from ..solvers.vecchia import Conditioning, earlier_neighbours
from . import policy

_CENTRES_IN_A_LEAF = 6
# A field has the value 1 with this weight, in errors. Saved models depend on it. From 0.1 to 0.8
# the CRPS of `policy`'s tasks is the same. At 3 it is up to 0.5% worse, as the fields fade in the
# gaps and their coefficients grow too large for the targets beside the samples.
PRIOR_WEIGHT = 0.5

_Terms = tuple[Integers, NDArray[np.intc]]  # some samples, and the neighbours of each


@dataclass(frozen=True, eq=False)
class RoughnessField:
    """A smooth local mean of the errors' sizes, over their overall mean. It is 1 far from them.

    Attributes
    ----------
    centres
        Of shape (dims, m). Each has the weight (1 − (distance / radius)²)² within its radius.
    radii
        How far each centre reaches.
    sums, counts
        The sum and the number of the errors' sizes that are nearest to each centre.
    """

    centres: Floats
    radii: Floats
    sums: Floats
    counts: Floats

    def compiled(self) -> "core.native.Roughness":
        """The field, as the core evaluates it."""
        tree = run(core.native.Tree(self.centres, _CENTRES_IN_A_LEAF))
        return core.native.Roughness(tree, self.radii, self.sums, self.counts, PRIOR_WEIGHT)


class _Scale(NamedTuple):
    """The centres of one field, and the nearest centre of each error that counts in it."""

    centres: Floats
    radii: Floats
    owners: Integers


def _scale_of(points: Floats, centre_count: int, tolerance: float, threads: int | None) -> _Scale:
    """For points in max-min order, whose first ones are the centres."""
    centres = points[:, :centre_count].copy()
    around = nearest_points(centres, centres, policy.CENTRES_WITHIN_REACH + 1, tolerance, threads)
    radii = np.linalg.norm(centres[:, around] - centres[:, :, None], axis=0).max(axis=1)
    return _Scale(centres, radii, nearest_points(centres, points, 1, tolerance, threads)[:, 0])


def _metric_of(description: Description, domain: Domain) -> Floats:
    """The kernel's metric. In a volume or in time, nothing else says what is near."""
    metric = leading_metric(description, domain.dims)
    if metric is None:
        return np.eye(domain.dims)
    if domain.spatial_dims > 2 or domain.timed:
        return metric
    _, stretches, axes = np.linalg.svd(metric)
    return axes.T * np.minimum(stretches, policy.MAX_ANISOTROPY * stretches.min()) @ axes


class RoughnessSurvey:
    """Makes the fields of roughness of one variable, from all its samples or without some.

    Attributes
    ----------
    metric : array of shape (dims, dims)
        It takes positions to the space of the fields.
    """

    def __init__(self, description: Description, samples: Samples, threads: int | None) -> None:
        self._description = description
        self._threads = threads
        self.metric = _metric_of(description, samples.domain)
        index = Index(samples, self.metric)
        self._index = index
        count = min(
            int(np.count_nonzero(np.bincount(samples.places))), policy.MAX_SAMPLES_FOR_ROUGHNESS
        )
        self._order = np.asarray(run(core.native.MaxMinOrder(index.tree, count)).order)
        self._residuals = index.samples.residuals()[0]
        self._points = index.samples.points()

        points = self.metric @ index.samples.positions[:, self._order]
        self._scales = [
            _scale_of(points[:, : count // thinning], centre_count, index.tolerance, threads)
            for thinning, errors_per_centre in policy.ROUGHNESS_SCALES
            if (centre_count := count // thinning // errors_per_centre) >= policy.MIN_CENTRES
        ]

    def __len__(self) -> int:
        return len(self._scales)

    def _earlier_neighbours(self, order: Integers) -> _Terms:
        stretches = earlier_neighbours(self._index, order, 1, policy.NEIGHBOURS, self._threads)
        subjects, lists = zip(*stretches, strict=True)
        return np.concatenate(subjects), np.vstack(lists)

    def _all_neighbours(self, order: Integers) -> _Terms:
        """Each sample's nearest among all the others of the order."""
        index = self._index
        ranks = np.full(len(index.samples), np.inf)
        ranks[order] = np.arange(len(order))
        subjects = np.sort(order)
        most = min(policy.NEIGHBOURS + 1, len(order))
        search = core.native.Search(index.tree, ranks, most, np.inf, 1, index.tolerance)
        targets = index.tree_of(index.samples.positions[:, subjects], TARGETS_IN_A_LEAF)
        limits = np.full(len(order), float(len(order)))
        job = run(core.native.NeighbourLists(search, targets, limits), self._threads)
        return subjects, without_themselves(np.asarray(job.lists), subjects)

    def _error_sizes(self, subjects: Integers, lists: NDArray[np.intc]) -> Floats:
        """The absolute standardised errors in max-min order, and NaN where there is none."""
        samples = self._index.samples
        rows = np.arange(len(samples))
        terms = Conditioning(samples, rows, self._points, subjects, lists, self._threads)
        sizes = np.full(len(samples), np.nan)
        sizes[subjects] = np.abs(terms.whitener(self._description) @ self._residuals)
        return sizes[self._order]

    def fields(self, is_used: Booleans | None = None) -> tuple[RoughnessField, ...]:
        """A field for each scale that has samples enough. Unused samples bear on none."""
        if not self._scales:
            return ()
        order = self._order
        if is_used is not None:
            order = order[is_used[self._index.ranks[order]]]
        finest = coarser = np.full(len(self._order), np.nan)
        if len(order) > 1:
            finest = self._error_sizes(*self._all_neighbours(order))
            coarser = self._error_sizes(*self._earlier_neighbours(order))
        fields = []
        for number, (centres, radii, owners) in enumerate(self._scales):
            sizes = (finest if number == 0 else coarser)[: len(owners)]
            is_known = np.isfinite(sizes)
            sizes = _relative(sizes[is_known])
            sums = np.bincount(owners[is_known], sizes, len(radii))
            counts = np.bincount(owners[is_known], minlength=len(radii))
            fields.append(RoughnessField(centres, radii, sums.astype(float), counts.astype(float)))
        return tuple(fields)


def _relative(sizes: Floats) -> Floats:
    """Sizes over their mean, with the very largest held back so that one typing error is no map."""
    if not sizes.any():
        return np.ones(len(sizes))
    sizes = np.minimum(sizes, np.quantile(sizes[sizes > 0], policy.LARGEST_ERROR_QUANTILE))
    return sizes / sizes.mean()
