"""Vecchia's approximation: the samples in max-min order, each given a few of those before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .. import core
from ..arrays import Booleans, Floats, Integers
from ..core.once import seed
from ..core.threads import run
from ..covariance.description import Description, Direction, prior_variance
from .index import Index
from .samples import Samples
from .system import SingularSystemError

NEIGHBOURS = 31  # with the sample itself, whole blocks of four


@dataclass(frozen=True)
class Sums:
    """log |K| and the Gram matrix [y F]' K⁻¹ [y F], each followed by its derivatives."""

    log_determinants: Floats
    grams: Floats
    information: Floats


def earlier_neighbours(
    index: Index, order: Integers, start: int, size: int, threads: int | None
) -> Iterator[tuple[Integers, NDArray[np.intc]]]:
    """Stretches of the order from `start` on, and the nearest samples before each of theirs."""
    count, ranks = len(order), np.full(len(index.samples), np.inf)
    ranks[order] = np.arange(count)
    most = max(min(size, count - 1), 1)
    search = core.native.Search(index.tree, ranks, most, np.inf, 1, index.tolerance)
    # Samples of like rank have neighbours at like distances, and can share a search. Within such
    # a stretch, the tree's order keeps what is read close together.
    ends = np.maximum(np.ceil(count / 1.5 ** np.arange(60)).astype(np.intp), start)
    for first, last in pairwise(np.unique(np.r_[start, ends])):
        rows = np.sort(order[first:last])
        tree = index.tree_of(index.samples.positions[:, rows], 256)
        yield rows, run(core.native.NeighbourLists(search, tree, ranks[rows]), threads).lists


@dataclass(frozen=True, eq=False)
class Conditioning:
    """Who is conditioned on whom. Any subset of the terms is a composite likelihood."""

    samples: Samples
    ranks: Integers  # each sample's row, as they were given
    points: "core.native.Points"
    subjects: Integers  # coarse to fine
    lists: NDArray[np.intc]
    threads: int | None

    @classmethod
    def build(
        cls, index: Index, threads: int | None, count: int | None = None, size: int = NEIGHBOURS
    ) -> "Conditioning":
        """For the first `count` samples in the order: an even cover of the whole."""
        samples = index.samples
        count = min(count or len(samples), len(samples))
        order = np.asarray(run(core.native.MaxMinOrder(index.tree, count)).order)
        subjects, lists = zip(*earlier_neighbours(index, order, 0, size, threads), strict=True)
        arrays = np.concatenate(subjects), np.vstack(lists)
        return cls(samples, index.ranks, samples.points(), *arrays, threads)

    def over(self, samples: Samples) -> "Conditioning":
        """For other values, or another trend, at the same samples."""
        return replace(self, samples=samples.subset(self.ranks))

    @cached_property
    def columns(self) -> Floats:
        """The values less a rough trend, which keeps digits, and the drift."""
        return np.vstack([self.samples.residuals(), self.samples.drift]).copy()

    def of_terms(self, rows: Booleans | slice, lists: NDArray[np.intc]) -> "Conditioning":
        """Some of the terms, with these lists of neighbours."""
        part = replace(self, subjects=self.subjects[rows], lists=lists)
        return seed(part, "columns", self.columns)

    def balanced(self, count: int) -> "Conditioning":
        """At most so many terms, as many from each scale as the coarse ones allow.

        Three quarters of all terms are at the finest spacing, and would alone decide how a kernel
        that cannot fit every scale fills the gaps.
        """
        total = len(self.subjects)
        whole = np.arange(1, max(total // 8, 1) + 1)  # how many of the coarsest may all be kept
        kept = whole[max(int(np.sum(whole * (1 + np.log(total / whole)) < count)) - 1, 0)]
        shares = np.minimum(1, kept / np.arange(1, total + 1))
        rows = np.flatnonzero(np.diff(np.floor(np.cumsum(shares)), prepend=0))
        return replace(self, subjects=self.subjects[rows], lists=self.lists[rows])

    def thinned(self, count: int) -> "Conditioning":
        """About so many terms: the coarsest tenth, and the others from every scale."""
        if count >= len(self.subjects):
            return self
        spread = np.linspace(count // 10, len(self.subjects) - 1, count - count // 10)
        rows = np.r_[: count // 10, spread.astype(np.intp)]
        return replace(self, subjects=self.subjects[rows], lists=self.lists[rows])

    def sums(
        self, description: Description, directions: Sequence[Direction] = (), jitter: float = 0.0
    ) -> Sums:
        native, count, sides = core.native, len(directions), len(self.columns)
        job = native.Vecchia(
            native.Derivatives(
                native.Covariance(description, self.samples.domain.rows), directions
            ),
            self.points,
            self.samples.own_variances(description) + jitter,
            self.columns,
            self.lists,
            self.subjects,
            prior_variance(description),
        )
        totals = np.sum(run(job, self.threads).sums, axis=0)
        if not np.isfinite(totals).all():
            raise SingularSystemError
        blocks = totals[: len(totals) - count**2].reshape(count + 1, -1)
        grams = blocks[:, 1:].reshape(-1, sides, sides)
        # A thinned set of terms may miss a rare category altogether.
        grams[0] += np.diag(1e-13 * np.diag(grams[0]) + 1e-100)
        return Sums(blocks[:, 0], grams, totals[blocks.size :].reshape(count, count))
