"""Draws from the prior, at any points. docs/simulation.md explains the method."""

from collections.abc import Callable, Sized
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain
from math import ceil
from typing import Protocol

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
from ..linalg import NotPositiveDefiniteError, cholesky
from . import limits
from .conditionals import Conditioner
from .index import Index
from .product_index import ProductIndex
from .samples import Samples
from .separation import Separation, Side, separate, sides_by_axes
from .vecchia import earlier_neighbours

# The sizes of a draw in sequence are judgements, whose variances the tests check in every cell.
COARSEST = 1200  # so many places are drawn exactly all the same
COARSE = 6000  # so many are in strict max-min order, and get the most neighbours
_MOST_NEIGHBOURS = 63
_PLAIN_NEIGHBOURS = 31  # of a later place, if the kernel falls steadily with distance
_ROUGH_NEIGHBOURS = 15  # and if it has a cusp too, which screens off all but the nearest
_BLOCK = int(core.native.Draws.DRAWS_IN_A_BLOCK)
_POINTS_IN_A_COPY = 8192  # so that transposing a block of draws stays in the cache
_NUMBERS_AT_ONCE = 1 << 24  # in the fields from which a product's draws are combined
# A sum of so many products of two normals has a kurtosis of 3 + 6 / 16, and a normal has 3.
_PRODUCTS_IN_A_DRAW = 16
_BYTES_FOR_A_POINT = 600  # for its neighbours, their weights and the trees, whatever the draws


class Describable(Protocol):
    """What drawing needs of a kernel: its description for some points."""

    def products(self) -> Sized:
        """The products whose sum the kernel is."""

    def featured(self, domain: Domain, coordinates: Floats, /) -> tuple[Domain, Floats | None]:
        """The domain with the features that the kernel reads, and those at the coordinates."""

    def describe(self, domain: Domain, /) -> Description:
        """The kernel's structures in a domain."""


def generator(seed: int | None) -> np.random.Generator:
    """The source of random numbers for a user's `seed`."""
    return np.random.Generator(np.random.SFC64(None if seed is None else random_seed(seed)))


def correlated(matrix: Floats, count: int, rng: np.random.Generator, threads: int | None) -> Floats:
    """`count` columns of normals with a covariance that may be singular."""
    normals = rng.standard_normal((count, len(matrix))).T
    try:
        return cholesky(matrix, threads=threads) @ normals
    except NotPositiveDefiniteError:
        factor, pivots, rank, _ = dpstrf(matrix, lower=True)
        return (np.tril(factor[:, :rank]) @ normals[:rank])[np.argsort(pivots)]


def _order(index: Index, known: int, is_rough: bool) -> tuple[Integers, int]:
    """The points from coarse to fine, and how many at the head are drawn exactly.

    The head holds the coarsest points, and the samples too if they are few.
    """
    count = len(index.samples)
    strictly_ordered = min(COARSE, count) if is_rough else count
    coarse = np.asarray(run(core.native.MaxMinOrder(index.tree, strictly_ordered)).order)
    # Every 2^k-th point of the tree's order is an even cover too, and is read in sequence. But it
    # extrapolates here and there, which a smooth kernel would magnify.
    levels = np.bitwise_count(np.arange(count) ^ (np.arange(count) - 1))
    levels[coarse] = 0
    fine = np.argsort(-levels.astype(np.int8), kind="stable")[: count - len(coarse)]
    order = np.r_[coarse, fine]
    in_head = index.samples.rows[order] < known
    if np.count_nonzero(in_head) + COARSEST > limits.MAX_EXACT_DRAW_PLACES:
        in_head[:] = False
    in_head[:COARSEST] = True
    return np.r_[order[in_head], order[~in_head]], int(np.count_nonzero(in_head))


@dataclass(frozen=True, eq=False)
class _Drawer:
    """Draws fields without a nugget, at distinct places, in arrays (blocks, points, draws).

    Each block of draws has a stream of random numbers of its own. The points whose `rows` are
    below `known` are samples.
    """

    streams: list[np.random.Generator]
    known: int
    threads: int | None

    def for_each_block(self, work: Callable[[int], object], points: int) -> None:
        """Calls `work` with each block's number, on all the cores."""
        calls = [partial(work, block) for block in range(len(self.streams))]
        run(Calls(calls, 1e3 * points * len(calls)), self.threads)

    def exactly(self, description: Description, points: Samples) -> Floats:
        """Draws from the factor of the points' whole covariance."""
        matrix = covariance_matrix(
            description,
            points.positions,
            points.positions,
            threads=self.threads,
            features=(points.features, points.features),
        )
        return self._with_covariance(matrix)

    def _with_covariance(self, matrix: Floats) -> Floats:
        values = correlated(matrix, _BLOCK * len(self.streams), self.streams[0], self.threads)
        return values.reshape(len(matrix), -1, _BLOCK).swapaxes(0, 1)

    def field(self, description: Description, points: Samples) -> tuple[Floats, Integers]:
        """Draws by the best method, in an order of its choosing, and each point's row in them."""
        rows = np.arange(len(points))
        if len(points) <= limits.MAX_EXACT_DRAW_PLACES:
            return self.exactly(description, points), rows
        separation = separate(description, points, self.known)
        if separation is not None:
            return self._separately(separation), rows
        sides = sides_by_axes(description, points)
        if sides:
            return self._as_products(sides), rows
        if is_plain(description, points.domain.dims):
            index = Index.along(description, points)
        else:
            index = ProductIndex(points, description)
        rows[index.ranks] = np.arange(len(points))
        return self._in_sequence(description, index), rows

    def _separately(self, separation: Separation) -> Floats:
        """A product's draws, from a field of its other factors for each function of one factor."""
        others = separation.others
        rank = len(separation.functions)
        values = np.empty((len(self.streams), len(others.labels), _BLOCK))
        step = max(_NUMBERS_AT_ONCE, values.size) // (_BLOCK * separation.size) + 1
        for start in range(0, len(values), step):
            streams = self.streams[start : start + step]
            spawned = [new for old in streams for new in old.spawn(rank)]
            drawer = _Drawer(spawned, self.known, self.threads)
            fields, rows = drawer.field(others.description, others.places)
            for block in range(len(streams)):
                of_block = fields[block * rank : (block + 1) * rank]
                values[start + block] = separation.combine(of_block[:, rows])
        if len(separation.left_over):
            matrix = separation.left_over_covariance(self.threads)
            values[:, separation.left_over] += self._with_covariance(matrix)
        return values

    def _as_products(self, sides: list[Side]) -> Floats:
        """A product's draws, as sums of products of independent fields, one for each side.

        Each such product has the kernel's covariance exactly, and their sum is nearly normal. Near
        points do not screen off far ones under the whole product, but they do under each side.
        """
        count = len(sides[0].labels)
        values = np.zeros((len(self.streams), count, _BLOCK))
        numbers = _BLOCK * _PRODUCTS_IN_A_DRAW * sum(len(side.places) for side in sides)
        require_memory(8 * numbers, f"Drawing a product at {count:,} points", "Use fewer.")
        step = _NUMBERS_AT_ONCE // numbers + 1
        for start in range(0, len(values), step):
            streams = self.streams[start : start + step]
            drawn = []
            for side in sides:
                spawned = [new for old in streams for new in old.spawn(_PRODUCTS_IN_A_DRAW)]
                drawer = _Drawer(spawned, self.known, self.threads)
                fields, rows = drawer.field(side.description, side.places)
                drawn.append((fields, rows[side.labels]))
            for number in range(len(streams) * _PRODUCTS_IN_A_DRAW):
                factors = [fields[number, rows] for fields, rows in drawn]
                values[start + number // _PRODUCTS_IN_A_DRAW] += reduce(np.multiply, factors)
        values /= np.sqrt(_PRODUCTS_IN_A_DRAW)
        return values

    def _in_sequence(self, description: Description, index: Index) -> Floats:
        """The coarsest points exactly, and each later one given its nearest earlier ones."""
        points = index.samples
        threads = self.threads
        is_rough = False
        neighbours = _MOST_NEIGHBOURS
        if is_plain(description, points.domain.dims):
            is_rough = any(part.sill > 0 and part.traits.has_cusp for part in description)
            neighbours = _ROUGH_NEIGHBOURS if is_rough else _PLAIN_NEIGHBOURS
        order, head = _order(index, self.known, is_rough)
        values = np.empty((len(self.streams), len(points), _BLOCK))
        self.for_each_block(
            lambda block: self.streams[block].standard_normal(out=values[block]), len(points)
        )
        values[:, order[:head]] = self.exactly(description, points.subset(order[:head]))

        conditioner = Conditioner.of(description, points, threads)
        coarse = earlier_neighbours(index, order[:COARSE], head, _MOST_NEIGHBOURS, threads)
        fine = earlier_neighbours(index, order, COARSE, neighbours, threads)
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
        if is_plain(factors, dims) and not factors[0].traits.is_smooth:
            together += factors
        else:
            apart.append(factors)
    return [tuple(together), *apart] if together else apart


def _first_points(places: Integers) -> Integers:
    """The number of the first point at each place."""
    firsts = np.full(places.max() + 1, len(places))
    np.minimum.at(firsts, places, np.arange(len(places)))
    return firsts


def _shared_nuggets(places: Integers, firsts: Integers, known: int) -> tuple[Integers, Integers]:
    """The targets that take another point's nugget, and those other points.

    The targets at one place take the nugget of a lone sample there, or else of the first of them.
    """
    targets = np.arange(known, len(places))
    has_lone_sample = np.bincount(places[:known], minlength=len(firsts)) == 1
    owners = np.where(has_lone_sample, firsts, len(places))
    np.minimum.at(owners, places[known:], targets)
    sharing = targets[owners[places[known:]] != targets]
    return sharing, owners[places[sharing]]


def _draw(
    description: Description,
    points: Samples,
    known: int,
    count: int,
    rng: np.random.Generator,
    threads: int | None,
) -> Floats:
    """Draws (count, points) of the whole kernel, at points that may share places."""
    total = len(points)
    drawer = _Drawer(rng.spawn(ceil(count / _BLOCK)), known, threads)
    continuous, nuggets = split_nuggets(with_power_constant(description, points.domain))
    firsts = _first_points(points.places)
    distinct = points.subset(firsts)
    fields = []
    if len(distinct) > limits.MAX_EXACT_DRAW_PLACES:
        for part in _independent_parts(continuous, points.domain.dims):
            values, rows = drawer.field(part, distinct)
            fields.append((values, rows[points.places]))
    elif prior_variance(continuous) > 0:
        fields.append((drawer.exactly(continuous, distinct), points.places))

    sharing, owners = _shared_nuggets(points.places, firsts, known)
    deviations = np.sqrt(variances_at(nuggets, points.positions, points.features))
    out = np.zeros((count, total))

    def add_up(block: int) -> None:
        draws = out[block * _BLOCK : (block + 1) * _BLOCK]
        if deviations.any():
            drawer.streams[block].standard_normal(out=draws)
            draws[:, sharing] = draws[:, owners]
            draws *= deviations
        for values, rows in fields:
            for start in range(0, total, _POINTS_IN_A_COPY):
                part = slice(start, start + _POINTS_IN_A_COPY)
                draws[:, part] += values[block].take(rows[part], axis=0).T[: len(draws)]

    drawer.for_each_block(add_up, total)
    return out


def _described(
    kernel: Describable, domain: Domain, positions: Floats, coordinates: Floats, count: int
) -> tuple[Description, Samples]:
    """The kernel's description, and the points as samples without values, if the draws fit."""
    total = positions.shape[1]
    require_memory(
        total * ((16 + 8 * len(kernel.products())) * count + _BYTES_FOR_A_POINT),
        f"{count:,} draws at {total:,} points",
        "Make fewer at a time, with different seeds.",
    )
    domain, features = kernel.featured(domain, coordinates)
    description = kernel.describe(domain)
    points = Samples(
        domain,
        positions,
        values=np.empty((0, total)),
        drift=np.empty((0, total)),
        noise=np.zeros(total),
        places=label_places(positions, domain.tolerance),
        monomials=(),
        rows=np.arange(total),
        features=features,
    )
    return description, points


def draw_prior(
    kernel: Describable,
    around: Domain,
    positions: Floats,
    coordinates: Floats,
    known: int,
    count: int,
    rng: np.random.Generator,
    threads: int | None,
) -> Floats:
    """Draws (count, m) of a field with mean 0, at samples and then at targets.

    Parameters
    ----------
    kernel
        The field's covariance.
    around
        The samples' domain, which is widened to hold all the positions.
    positions, coordinates
        The m points as the kernel measures them, and in the user's coordinates.
    known
        So many leading points are samples, whose repeats each have a nugget of their own. The
        others are targets, which share the nugget of a lone sample at their place.
    count, rng, threads
        The number of draws, their source of random numbers, and the most threads to use.
    """
    domain = Domain.around(positions, around.spatial_dims, around.tolerance, around.timed)
    description, points = _described(kernel, domain, positions, coordinates, count)
    return _draw(description, points, known, count, rng, threads)


def sample_prior(
    kernel: Describable, points: Floats, count: int, seed: int | None, threads: int | None
) -> Floats:
    """Draws (count, m) of a field with mean 0 at a user's points (dims, m), which it checks."""
    count = positive_integer("n", count)
    total = points.shape[1]
    require_memory(_BYTES_FOR_A_POINT * total, f"Drawing at {total:,} points", "Use fewer.")
    require_finite(points, "The points")
    if total == 0:
        return np.empty((count, 0))
    rng = generator(seed)
    domain = Domain.around(points, len(points), tolerance_of(points))
    with single_threaded_blas():
        description, samples = _described(kernel, domain, points, points, count)
        if any(part.traits.is_intrinsic for part in description):
            raise KrigingError("Power has no sill, and so no prior to draw from. Use Stable.")
        return _draw(description, samples, total, count, rng, threads)
