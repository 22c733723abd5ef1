"""Vecchia's approximation: the samples in max-min order, each given a few of those before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .. import core
from ..arrays import Booleans, Floats, Integers
from ..core.threads import run
from ..covariance.description import Description, Direction, prior_variance
from .conditioning import LOCAL_JITTER
from .index import Index
from .samples import Samples
from .system import SingularSystemError

NEIGHBOURS = 31  # with the sample itself, whole blocks of four
# The ranks within a stretch of the order differ by at most this factor, and so many samples of a
# stretch share a search. Both are judgements, and affect only the speed.
_STRETCH_RATIO = 1.5
_SAMPLES_IN_A_SEARCH = 256
_RIDGE = 1e-13  # of a Gram matrix's diagonal, which is about its round-off


@dataclass(frozen=True)
class Sums:
    """What one pass over the terms gives.

    Attributes
    ----------
    log_determinants
        log |K|, followed by its derivative in each direction.
    grams
        The Gram matrix [y F]' K⁻¹ [y F] of the values and the drift, followed by its derivatives.
    information
        Fisher's information on the directions.
    """

    log_determinants: Floats
    grams: Floats
    information: Floats

    def trend_covariance(self, sets: int) -> Floats:
        """(F' K⁻¹ F)⁻¹, if there are so many sets of values."""
        return np.linalg.inv(self.grams[0][sets:, sets:]).astype(float)

    def to_residuals(self, sets: int) -> Floats:
        """The matrix that takes [y F] to the residuals y − F β of each of so many sets."""
        coefficients = self.trend_covariance(sets) @ self.grams[0][sets:, :sets]
        return np.vstack([np.eye(sets), -coefficients])


def earlier_neighbours(
    index: Index,
    order: Integers,
    start: int,
    size: int,
    threads: int | None,
    lines: Integers | None = None,
) -> Iterator[tuple[Integers, NDArray[np.intc]]]:
    """Stretches of the order from `start` on, and the `size` nearest samples before each sample.

    With the `lines` of the index's samples, those on a sample's own line are passed over.
    """
    count = len(order)
    ranks = np.full(len(index.samples), np.inf)
    ranks[order] = np.arange(count)
    most = max(min(size, count - 1), 1)
    new_search = partial(core.native.Search, index.tree, ranks, most, np.inf, 1, index.tolerance)
    search = new_search()
    # Samples of like rank have neighbours at like distances, and can share a search. Within such
    # a stretch, the tree's order keeps what is read close together.
    ends = np.maximum(np.ceil(count / _STRETCH_RATIO ** np.arange(60)).astype(np.intp), start)
    for first, last in pairwise(np.unique(np.r_[start, ends])):
        rows = np.sort(order[first:last])
        tree = index.tree_of(index.samples.positions[:, rows], _SAMPLES_IN_A_SEARCH)
        if lines is not None:
            search = new_search((lines, lines[rows]))
        yield rows, run(core.native.NeighbourLists(search, tree, ranks[rows]), threads).lists


@dataclass(frozen=True, eq=False)
class Conditioning:
    """The terms of the approximation. Any subset of them is a composite likelihood.

    Attributes
    ----------
    samples, points
        The samples, in the order of their tree.
    ranks
        Each sample's row, as they were given.
    subjects
        The sample whose conditional density each term is, from coarse to fine.
    lists
        For each term, the samples that it is conditioned on. An unused entry is -1.
    """

    samples: Samples
    ranks: Integers
    points: "core.native.Points"
    subjects: Integers
    lists: NDArray[np.intc]
    threads: int | None

    @classmethod
    def build(
        cls,
        index: Index,
        threads: int | None,
        count: int | None = None,
        size: int = NEIGHBOURS,
        lines: Integers | None = None,
    ) -> "Conditioning":
        """Terms with `size` neighbours, for the first `count` samples, which are an even cover.

        With `lines`, in the order of the samples as they were given, each sample's neighbours are
        on other lines.
        """
        samples = index.samples
        count = min(count or len(samples), len(samples))
        order = np.asarray(run(core.native.MaxMinOrder(index.tree, count)).order)
        if lines is not None:
            lines = lines[index.ranks]
        stretches = earlier_neighbours(index, order, 0, size, threads, lines)
        subjects, lists = zip(*stretches, strict=True)
        return cls(
            samples,
            index.ranks,
            samples.points(),
            np.concatenate(subjects),
            np.vstack(lists),
            threads,
        )

    def over(self, samples: Samples) -> "Conditioning":
        """The same terms for other values, or another trend, at the same samples."""
        return replace(self, samples=samples.subset(self.ranks))

    def of_terms(
        self, rows: Booleans | Integers | slice, lists: NDArray[np.intc] | None = None
    ) -> "Conditioning":
        """Some of the terms, with their own lists of neighbours or with the given ones."""
        if lists is None:
            lists = self.lists[rows]
        return replace(self, subjects=self.subjects[rows], lists=lists)

    def without(self, held: Booleans) -> tuple[Booleans, "Conditioning"]:
        """Which terms involve the `held` samples, and the terms that stand for those without them.

        `held` is in the order of the samples as they were given.
        """
        held = np.append(held[self.ranks], False)  # the last is for the -1 that ends a list
        lost = held[self.lists]
        is_affected = lost.any(axis=1) | held[self.subjects]
        kept = is_affected & ~held[self.subjects]
        lists = -np.sort(-np.where(lost[kept], -1, self.lists[kept]), axis=1)
        return is_affected, self.of_terms(kept, lists)

    def whitener(self, description: Description) -> csr_array:
        """The matrix that takes values, in the order given, to each term's standardised error."""
        shape = len(self.subjects), len(self.samples)
        if len(self.subjects) == 0:
            return csr_array(shape)
        prior = prior_variance(description)
        job = core.native.Conditionals(
            core.native.Covariance(description, self.samples.domain.rows),
            self.points,
            self.samples.independent_variances(description) + LOCAL_JITTER * prior,
            self.lists,
            self.subjects,
            prior,
        )
        weights = np.asarray(run(job, self.threads).weights)
        factors = 1 / weights[:, -1]
        weights *= -factors[:, None]
        weights[:, -1] = factors
        weights[:, :-1][self.lists < 0] = 0
        columns = self.ranks.astype(np.intc)[np.c_[self.lists, self.subjects]]
        starts = np.arange(len(weights) + 1) * weights.shape[1]
        return csr_array((weights.ravel(), columns.ravel(), starts), shape)

    def balanced(self, count: int) -> "Conditioning":
        """At most so many terms, as many from each scale as the coarse ones allow.

        Three quarters of all terms are at the finest spacing, and would alone decide how a kernel
        that cannot fit every scale fills the gaps.
        """
        total = len(self.subjects)
        # If the coarsest h terms are kept, and term i with the share h / i, there are about
        # h (1 + log(total / h)) in all.
        heads = np.arange(1, max(total // 8, 1) + 1)
        affordable = int(np.sum(heads * (1 + np.log(total / heads)) < count))
        head = heads[max(affordable - 1, 0)]
        shares = np.minimum(1, head / np.arange(1, total + 1))
        return self.of_terms(np.flatnonzero(np.diff(np.floor(np.cumsum(shares)), prepend=0)))

    def thinned(self, count: int) -> "Conditioning":
        """About so many terms: a tenth of them the coarsest, and the others from every scale.

        If the noise is informative, the coarsest terms alone are biased, and get no more weight.
        """
        if count >= len(self.subjects):
            return self
        head = 0 if self.samples.is_noise_informative else count // 10
        spread = np.linspace(head, len(self.subjects) - 1, count - head)
        return self.of_terms(np.r_[:head, spread.astype(np.intp)])

    def sums(
        self, description: Description, directions: Sequence[Direction] = (), jitter: float = 0.0
    ) -> Sums:
        """The sums over the terms under a kernel, with `jitter` added to each sample's variance."""
        columns = self.samples.residuals_and_drift
        covariance = core.native.Covariance(description, self.samples.domain.rows)
        job = core.native.Vecchia(
            core.native.Derivatives(covariance, directions),
            self.points,
            self.samples.independent_variances(description) + jitter,
            columns,
            self.lists,
            self.subjects,
            prior_variance(description),
        )
        totals = np.sum(run(job, self.threads).sums, axis=0)
        if not np.isfinite(totals).all():
            raise SingularSystemError
        count = len(directions)
        blocks = totals[: len(totals) - count**2].reshape(count + 1, -1)
        grams = blocks[:, 1:].reshape(-1, len(columns), len(columns))
        # A thinned set of terms may miss a rare category altogether.
        grams[0] += np.diag(_RIDGE * np.diag(grams[0]) + 1e-100)
        return Sums(blocks[:, 0], grams, totals[blocks.size :].reshape(count, count))
