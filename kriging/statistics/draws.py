"""Draws from the prior, at any points. docs/simulation.md explains the method."""

from dataclasses import replace
from itertools import chain

import numpy as np
from scipy.linalg.lapack import dpstrf

from .. import core
from ..arrays import Floats, Integers, require_finite
from ..core.memory import require_memory
from ..core.progress import progress
from ..core.threads import run, single_threaded_blas
from ..errors import KrigingError, positive_integer, random_seed
from ..kernels import Kernel, Power
from ..kernels.description import (
    Description,
    Domain,
    covariance_matrix,
    prior_variance,
    split_nuggets,
    variances_at,
    with_power_constant,
)
from ..linalg import NotPositiveDefiniteError, cholesky
from ..places import label_places, tolerance_of
from ..solvers.index import Index
from ..solvers.samples import Samples
from ..solvers.vecchia import NEIGHBOURS, earlier_neighbours

MOST_EXACT = 3000  # places
COARSEST = 1200  # of more, so many are drawn exactly all the same
COARSE = 20_000  # and so many get twice the neighbours
_JITTER = 1e-10


def generator(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else random_seed(seed))


def correlated(matrix: Floats, count: int, rng: np.random.Generator, threads: int | None) -> Floats:
    """`count` columns of normals with a covariance that may be singular."""
    normals = rng.standard_normal((count, len(matrix))).T
    try:
        return cholesky(matrix, threads=threads) @ normals
    except NotPositiveDefiniteError:
        factor, pivots, rank, _ = dpstrf(matrix, lower=True)
        return (np.tril(factor[:, :rank]) @ normals[:rank])[np.argsort(pivots)]


def _order(index: Index, known: int) -> tuple[Integers, int]:
    """Max-min order, and how many at its head are drawn exactly: the coarsest, and the known
    points too if they are few.
    """
    order = np.asarray(run(core.native.MaxMinOrder(index.tree, len(index.samples))).order)
    head = index.samples.rows[order] < known
    head &= np.count_nonzero(head) + COARSEST <= MOST_EXACT
    head[:COARSEST] = True
    return np.r_[order[head], order[~head]], int(np.count_nonzero(head))


def _exactly(
    description: Description,
    points: Samples,
    count: int,
    rng: np.random.Generator,
    threads: int | None,
) -> Floats:
    features = points.features, points.features
    matrix = covariance_matrix(
        description, points.positions, points.positions, threads=threads, features=features
    )
    return correlated(matrix, count, rng, threads)


def _in_sequence(
    description: Description,
    points: Samples,
    known: int,
    count: int,
    rng: np.random.Generator,
    threads: int | None,
) -> Floats:
    """The coarsest points exactly, and each later one given its nearest earlier ones."""
    native, index, prior = (
        core.native,
        Index.along(description, points),
        prior_variance(description),
    )
    points = index.samples
    order, leading = _order(index, known)
    head = order[:leading]
    width = int(native.Draws.DRAWS_IN_A_BLOCK)
    blocks = -(-count // width)
    exact = _exactly(description, points.subset(head), blocks * width, rng, threads)
    values = rng.standard_normal((blocks, len(points), width))
    values[:, head] = exact.reshape(len(head), blocks, width).swapaxes(0, 1)

    own = variances_at(description, points.positions, points.features)
    extra = _JITTER * np.maximum(own, np.full(len(points), prior))
    covariance, rows = native.Covariance(description, points.domain.rows), points.points()
    ranks = np.argsort(order)
    coarse = earlier_neighbours(index, order[:COARSE], leading, 2 * NEIGHBOURS + 1, threads)
    fine = earlier_neighbours(index, order, COARSE, NEIGHBOURS, threads)
    with progress("Drawing", len(order)) as stage:
        for subjects, lists in chain(coarse, fine):
            with stage.part(len(subjects)):
                terms = run(
                    native.Conditionals(covariance, rows, extra, lists, subjects, prior), threads
                )
                run(native.Propagation(terms, np.argsort(ranks[subjects]), values), threads)
    return values.swapaxes(0, 1)[np.argsort(index.ranks)].reshape(len(points), -1)[:, :count]


def draw_prior(
    kernel: Kernel,
    around: Domain,
    positions: Floats,
    coordinates: Floats,
    known: int,
    count: int,
    rng: np.random.Generator,
    threads: int | None,
) -> Floats:
    """Draws (points, count). The first `known` points are samples, whose repeats each have a
    nugget of their own; the others are targets, which share that of a lone sample.
    """
    total = positions.shape[1]
    what = f"{count:,} draws at {total:,} points"
    require_memory(total * (32 * count + 600), what, "Make fewer at a time, with different seeds.")
    domain, features = kernel.featured(
        Domain.around(positions, around.spatial_dims, around.tolerance), coordinates
    )
    smooth, nuggets = split_nuggets(with_power_constant(kernel.describe(domain), domain))
    places = label_places(positions, domain.tolerance)
    firsts = np.unique(places, return_index=True)[1]
    values = np.zeros((len(firsts), count))
    if prior_variance(smooth) > 0:
        nothing = np.empty((0, total))
        points = Samples(
            domain, positions, nothing, nothing, np.zeros(total), places, (), np.arange(total)
        )
        points = replace(points, features=features).subset(firsts)
        if len(points) <= MOST_EXACT:
            values = _exactly(smooth, points, count, rng, threads)
        else:
            values = _in_sequence(smooth, points, known, count, rng, threads)
    if not prior_variance(nuggets) > 0:
        return values[places]
    deviations = np.sqrt(np.broadcast_to(variances_at(nuggets, positions, features), total))[
        :, None
    ]
    repeats = np.flatnonzero(np.bincount(places[:known], minlength=len(firsts))[places[:known]] > 1)
    own = values[places[repeats]] + deviations[repeats] * rng.standard_normal((len(repeats), count))
    values += deviations[firsts] * rng.standard_normal(values.shape)
    values = values[places]
    values[repeats] = own
    return values


def sample_prior(
    kernel: Kernel, points: Floats, count: int, seed: int | None, threads: int | None
) -> Floats:
    if any(isinstance(term, Power) for term in kernel.terms):
        raise KrigingError("Power has no sill, and so no prior to draw from. Use Stable.")
    require_finite(points, "The points")
    count, total = positive_integer("n", count), points.shape[1]
    if total == 0:
        return np.empty((count, 0))
    domain = Domain.around(points, len(points), tolerance_of(points))
    with single_threaded_blas():
        return draw_prior(kernel, domain, points, points, total, count, generator(seed), threads).T
