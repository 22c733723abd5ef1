"""Draws from the prior, at any points. docs/simulation.md explains the method."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product

import numpy as np
from scipy.linalg.lapack import dpstrf

from .. import core
from ..arrays import Floats, Integers, require_finite
from ..core.memory import require_memory
from ..core.progress import progress
from ..core.threads import Calls, run, single_threaded_blas
from ..covariance.description import (
    Description,
    Domain,
    Structure,
    covariance_matrix,
    is_plain,
    magnitude,
    prior_variance,
    products_of,
    split_nuggets,
    variances_at,
    with_power_constant,
)
from ..duplicates import label_places, tolerance_of
from ..errors import KrigingError, positive_integer, random_seed
from ..kernels import Kernel, Power
from ..linalg import NotPositiveDefiniteError, cholesky
from .conditionals import Conditioner, is_smooth
from .index import Index
from .likeness import Likeness, has_cusp
from .samples import Samples
from .separation import Separation, separate
from .vecchia import earlier_neighbours

MOST_EXACT = 3000  # places
COARSEST = 1200  # of more, so many are drawn exactly all the same
COARSE = 6000  # and so many get the most neighbours, in strict max-min order
_WIDTH, _STRETCH = int(core.native.Draws.DRAWS_IN_A_BLOCK), 8192
_NUMBERS_AT_ONCE = 1 << 24  # in the fields from which a product's draws are combined


def generator(seed: int | None) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(None if seed is None else random_seed(seed)))


def correlated(matrix: Floats, count: int, rng: np.random.Generator, threads: int | None) -> Floats:
    """`count` columns of normals with a covariance that may be singular."""
    normals = rng.standard_normal((count, len(matrix))).T
    try:
        return cholesky(matrix, threads=threads) @ normals
    except NotPositiveDefiniteError:
        factor, pivots, rank, _ = dpstrf(matrix, lower=True)
        return (np.tril(factor[:, :rank]) @ normals[:rank])[np.argsort(pivots)]


def _order(index: Index, known: int, rough: bool) -> tuple[Integers, int]:
    """Coarse to fine, and how many at the head are drawn exactly: the coarsest, and the known
    points too if they are few.
    """
    count = len(index.samples)
    coarse = np.asarray(
        run(core.native.MaxMinOrder(index.tree, min(COARSE, count) if rough else count)).order
    )
    # Every 2^k-th point of the tree's order is an even cover too, and is read in sequence. But it
    # extrapolates here and there, which a smooth kernel would magnify.
    levels = np.bitwise_count(np.arange(count) ^ (np.arange(count) - 1))
    levels[coarse] = 0
    order = np.r_[coarse, np.argsort(-levels.astype(np.int8), kind="stable")[: count - len(coarse)]]
    head = index.samples.rows[order] < known
    head &= np.count_nonzero(head) + COARSEST <= MOST_EXACT
    head[:COARSEST] = True
    return np.r_[order[head], order[~head]], int(np.count_nonzero(head))


@dataclass(frozen=True, eq=False)
class _Drawer:
    """Draws come in blocks, each with a stream of random numbers of its own."""

    streams: list[np.random.Generator]
    threads: int | None

    def each(self, work: Callable[[int], object], points: int) -> None:
        calls = [partial(work, block) for block in range(len(self.streams))]
        run(Calls(calls, 1e3 * points * len(calls)), self.threads)

    def exactly(self, description: Description, points: Samples) -> Floats:
        """Of shape (blocks, points, draws)."""
        places, features = points.positions, (points.features, points.features)
        matrix = covariance_matrix(description, places, places, (0, 0), self.threads, features)
        return self._with_covariance(matrix)

    def _with_covariance(self, matrix: Floats) -> Floats:
        values = correlated(matrix, _WIDTH * len(self.streams), self.streams[0], self.threads)
        return values.reshape(len(matrix), -1, _WIDTH).swapaxes(0, 1)

    def field(self, part: Description, points: Samples, known: int) -> tuple[Floats, Integers]:
        """Draws (blocks, points, draws) in an order of their own, and each point's row in it."""
        rows = np.arange(len(points))
        if len(points) <= MOST_EXACT:
            return self.exactly(part, points), rows
        if separation := separate(part, points, known):
            return self.separately(separation, known), rows
        index = _index_for(part, points)
        rows[index.ranks] = np.arange(len(points))
        return self.in_sequence(part, index, known), rows

    def separately(self, separation: Separation, known: int) -> Floats:
        """A product's draws, from a field of its other factors for each function of one factor."""
        others = separation.others
        rank = len(separation.functions)
        values = np.empty((len(self.streams), len(others.labels), _WIDTH))
        step = max(_NUMBERS_AT_ONCE, values.size) // (_WIDTH * separation.size) + 1
        for start in range(0, len(values), step):
            streams = self.streams[start : start + step]
            drawer = _Drawer([new for old in streams for new in old.spawn(rank)], self.threads)
            fields, rows = drawer.field(others.description, others.places, known)
            for block in range(len(streams)):
                of_block = fields[block * rank : (block + 1) * rank]
                values[start + block] = separation.combine(of_block[:, rows])
        if len(separation.left_over):
            matrix = separation.left_over_covariance(self.threads)
            values[:, separation.left_over] += self._with_covariance(matrix)
        return values

    def in_sequence(self, description: Description, index: Index, known: int) -> Floats:
        """The coarsest points exactly, and each later one given its nearest earlier ones."""
        points = index.samples
        threads = self.threads
        plain = is_plain(description, points.domain.dims)
        rough = plain and any(map(has_cusp, description))  # it screens off all but the nearest
        order, head = _order(index, known, rough)
        values = np.empty((len(self.streams), len(points), _WIDTH))
        self.each(lambda k: self.streams[k].standard_normal(out=values[k]), len(points))
        values[:, order[:head]] = self.exactly(description, points.subset(order[:head]))

        conditioner = Conditioner.of(description, points, threads)
        coarse = earlier_neighbours(index, order[:COARSE], head, 63, threads)
        fine = earlier_neighbours(
            index, order, COARSE, 15 if rough else 31 if plain else 63, threads
        )
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        with progress("Drawing", len(order)) as stage:
            for subjects, lists in chain(coarse, fine):
                with stage.part(len(subjects)):
                    terms = conditioner.terms(lists, subjects)
                    turns = np.argsort(ranks[subjects], kind="stable")
                    run(core.native.Propagation(terms, turns, values), threads)
        return values


def _independent_parts(description: Description, dims: int) -> list[Description]:
    """Fields that add up to the whole, in each of which near points screen off far ones.

    That fails in a sum of structures that see different axes, and in one with a cycle or with a
    very smooth structure.
    """
    together: list[Structure] = []
    apart = []
    for factors in products_of(description):
        if magnitude(factors) <= 0:
            continue
        if is_plain(factors, dims) and not is_smooth(factors[0]):
            together += factors
        else:
            apart.append(factors)
    return [tuple(together), *apart] if together else apart


def _index_for(part: Description, points: Samples) -> Index:
    plain = is_plain(part, points.domain.dims)
    return Index.along(part, points) if plain else Likeness(points, part)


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
    """Draws (count, points). The first `known` points are samples, whose repeats each have a
    nugget of their own; the others are targets, which share that of a lone sample.
    """
    total = positions.shape[1]
    what = f"{count:,} draws at {total:,} points"
    require_memory(
        total * ((16 + 8 * len(kernel.products())) * count + 600),
        what,
        "Make fewer at a time, with different seeds.",
    )
    domain = Domain.around(positions, around.spatial_dims, around.tolerance, around.timed)
    domain, features = kernel.featured(domain, coordinates)
    smooth, nuggets = split_nuggets(with_power_constant(kernel.describe(domain), domain))
    places, numbers = label_places(positions, domain.tolerance), np.arange(total)
    firsts = np.full(places.max() + 1, total)
    np.minimum.at(firsts, places, numbers)
    drawer, nothing = _Drawer(rng.spawn(-(-count // _WIDTH)), threads), np.empty((0, total))
    points = Samples(domain, positions, nothing, nothing, np.zeros(total), places, (), numbers)
    points, fields = replace(points, features=features).subset(firsts), []
    if len(points) > MOST_EXACT:
        for part in _independent_parts(smooth, domain.dims):
            values, rows = drawer.field(part, points, known)
            fields.append((values, rows[places]))
    elif prior_variance(smooth) > 0:
        fields.append((drawer.exactly(smooth, points), places))

    # Targets at one place take the nugget of the first there, or of a lone sample.
    owners = np.where(np.bincount(places[:known], minlength=len(firsts)) == 1, firsts, total)
    np.minimum.at(owners, places[known:], numbers[known:])
    sharing = known + np.flatnonzero(owners[places[known:]] != numbers[known:])
    deviations, out = np.sqrt(variances_at(nuggets, positions, features)), np.zeros((count, total))

    def finish(block: int) -> None:
        own = out[block * _WIDTH : (block + 1) * _WIDTH]
        if deviations.any():
            drawer.streams[block].standard_normal(out=own)
            own[:, sharing] = own[:, owners[places[sharing]]]
            own *= deviations
        for (values, rows), start in product(fields, range(0, total, _STRETCH)):
            part = np.s_[start : start + _STRETCH]
            own[:, part] += values[block].take(rows[part], axis=0).T[: len(own)]

    drawer.each(finish, total)
    return out


def sample_prior(
    kernel: Kernel, points: Floats, count: int, seed: int | None, threads: int | None
) -> Floats:
    if any(isinstance(term, Power) for term in kernel.terms):
        raise KrigingError("Power has no sill, and so no prior to draw from. Use Stable.")
    count, total = positive_integer("n", count), points.shape[1]
    require_memory(600.0 * total, f"Drawing at {total:,} points", "Use fewer.")
    require_finite(points, "The points")
    if total == 0:
        return np.empty((count, 0))
    domain = Domain.around(points, len(points), tolerance_of(points))
    with single_threaded_blas():
        return draw_prior(kernel, domain, points, points, total, count, generator(seed), threads)
