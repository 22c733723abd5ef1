"""Vecchia's approximation: the samples in max-min order, each given a few of those before it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .. import core
from ..arrays import Floats, Integers
from ..core.threads import run
from ..kernels.description import Description, Direction, nugget_of, prior_variance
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


@dataclass(frozen=True, eq=False)
class Conditioning:
    """Who is conditioned on whom. Any subset of the terms is a composite likelihood."""

    samples: Samples
    points: "core.native.Points"
    columns: Floats  # the values less a rough trend, which keeps digits, and the drift
    rough_trend: Floats
    subjects: Integers
    lists: NDArray[np.intc]
    threads: int | None

    @classmethod
    def build(
        cls, index: Index, threads: int | None, count: int | None = None, size: int = NEIGHBOURS
    ) -> "Conditioning":
        """For the first `count` samples in the order: an even cover of the whole."""
        samples, native = index.samples, core.native
        count = min(count or len(samples), len(samples))
        order = np.asarray(run(native.MaxMinOrder(index.tree, count)).order)
        ranks = np.full(len(samples), np.inf)
        ranks[order] = np.arange(count)
        search = native.Search(
            index.tree, ranks, max(min(size, count - 1), 1), np.inf, 1, index.tolerance
        )

        # Samples of like rank have neighbours at like distances, and can share a search. Within
        # such a group, the tree's order keeps what the likelihood reads close together.
        ends = np.unique(np.r_[0, np.ceil(count / 1.5 ** np.arange(60)).astype(np.intp)])
        groups = [np.sort(order[start:end]) for start, end in pairwise(ends)]
        lists = [
            run(
                native.NeighbourLists(
                    search, index.tree_of(samples.positions[:, rows], 256), ranks[rows]
                ),
                threads,
            ).lists
            for rows in groups
        ]
        values = samples.values - samples.offsets[:, None]
        rough: Floats = np.linalg.lstsq(samples.drift.T, values.T)[0].T.astype(float)
        columns = np.vstack([values - rough @ samples.drift, samples.drift]).copy()
        rough[:, :1] += samples.offsets[:, None]
        subjects = np.concatenate(groups)
        return cls(samples, samples.points(), columns, rough, subjects, np.vstack(lists), threads)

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
                native.Covariance(description, self.samples.domain.dims), directions
            ),
            self.points,
            self.samples.noise + (nugget_of(description) + jitter),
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
