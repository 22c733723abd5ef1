"""Splits a product of kernels, so that its field can be drawn from fields of fewer factors.

If one factor is a sum of products, B(p, q) = Σ φ_k(p) φ_k(q), and the fields g_k are independent
with the covariance A of the other factors, then Σ φ_k(p) g_k(p) has the covariance A B. On a grid,
each factor tells few places apart, so there are few φ_k, and each g_k is needed at few places.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Booleans, Floats, Integers
from ..covariance.description import Description, Family, Structure, covariance_matrix, magnitude
from ..duplicates import label_places
from .low_rank import low_rank
from .samples import Samples

TOLERANCE = 1e-10  # of the factor's variance, as small as the jitter of other draws
MOST_FUNCTIONS = 1500  # finding them takes the cube of their number
MOST_LEFT_OVER = 5000  # samples; what the functions leave out there is drawn from a dense matrix
# A draw may take so many numbers for each point, and so many in any case; both are judgements.
NUMBERS_PER_POINT = 4
NUMBERS_IN_ANY_CASE = 1_000_000
# A matrix product is some 30 times faster for each number than gathering. So a place of the factor
# that meets this share of the other factors' places is combined with all of them.
DENSE_SHARE = 1 / 30


@dataclass(frozen=True, eq=False)
class Side:
    """Some factors of a product, and the places that they tell apart."""

    description: Description
    places: Samples
    labels: Integers  # each point's place

    @classmethod
    def of(cls, factors: Description, points: Samples) -> "Side":
        """The side that these factors make at these points."""
        description = (replace(factors[0], multiplies=False), *factors[1:])
        seen = np.zeros(points.domain.dims, bool)
        for part in factors:
            if part.traits.reads_features:
                seen[:] = True
            elif part.family != Family.CONSTANT:
                seen |= part.full_map(len(seen)).any(axis=0)
        labels = label_places(points.positions[seen], points.domain.tolerance)
        # The lowest row stands for a place, so that the place of a sample counts as a sample.
        by_row = np.argsort(points.rows)
        firsts = by_row[np.unique(labels[by_row], return_index=True)[1]]
        return cls(description, points.subset(firsts), labels)

    def covariance(self, rows: Integers, threads: int | None) -> Floats:
        """The factors' covariance among the points in some rows."""
        points = self.places.subset(self.labels[rows])
        return covariance_matrix(
            self.description,
            points.positions,
            points.positions,
            threads=threads,
            features=(points.features, points.features),
        )


@dataclass(frozen=True, eq=False)
class Separation:
    """A product as the `functions` of one `factor`, and the `others`."""

    factor: Side
    others: Side
    functions: Floats  # (rank, the factor's places)
    left_over: Integers  # the points at which the functions give only a part of the factor

    @property
    def size(self) -> int:
        """How many numbers the fields of one draw hold."""
        return len(self.functions) * len(self.others.places)

    def combine(self, fields: Floats) -> Floats:
        """The draws (points, draws) that `fields` (rank, the others' places, draws) make."""
        labels = self.factor.labels
        values = np.empty((len(labels), fields.shape[2]))
        dense = np.bincount(labels) >= DENSE_SHARE * fields.shape[1]
        table = np.tensordot(self.functions[:, dense], fields, (0, 0))
        rows = np.flatnonzero(dense[labels])
        values[rows] = table[(np.cumsum(dense) - 1)[labels[rows]], self.others.labels[rows]]

        rows = np.flatnonzero(~dense[labels])
        values[rows] = sum(
            function[labels[rows], None] * field[self.others.labels[rows]]
            for function, field in zip(self.functions, fields, strict=True)
        )
        return values

    def left_over_covariance(self, threads: int | None) -> Floats:
        """The covariance of the independent field that completes the `left_over` points' draws."""
        functions = self.functions[:, self.factor.labels[self.left_over]]
        matrix = self.factor.covariance(self.left_over, threads)
        matrix -= functions.T @ functions
        matrix[np.diag_indices_from(matrix)] += TOLERANCE * magnitude(self.factor.description)
        matrix *= self.others.covariance(self.left_over, threads)
        return matrix


def _separated(factor: Side, others: Side, covered: Booleans) -> Separation | None:
    """With functions that give the whole factor at the `covered` points, if few enough do."""
    room = NUMBERS_PER_POINT * len(covered) + NUMBERS_IN_ANY_CASE
    # The functions are held once for all draws, so they may take several times the room.
    most = min(MOST_FUNCTIONS, room // len(others.places), 4 * room // len(factor.places))
    eligible = np.zeros(len(factor.places), bool)
    eligible[factor.labels[covered]] = True
    tolerance = TOLERANCE * magnitude(factor.description)
    expansion = low_rank(factor.description, factor.places, tolerance, most, eligible)
    left_over = expansion.remainder[factor.labels] > tolerance
    if left_over[covered].any() or len(expansion.functions) == 0:
        return None
    return Separation(factor, others, expansion.functions, np.flatnonzero(left_over))


def _varying_factors(factors: Description) -> list[int]:
    """The numbers of one product's factors that are not constant; none if it is no one product."""
    if not all(part.multiplies for part in factors[1:]):
        return []
    return [k for k, part in enumerate(factors) if part.family != Family.CONSTANT]


def sides_by_axes(factors: Description, points: Samples) -> list[Side]:
    """One product's factors, grouped by the axes that they see. Constants go with the first."""
    varying = _varying_factors(factors)
    groups: dict[tuple[int, ...], list[Structure]] = {}
    for k, part in enumerate(factors if varying else ()):
        leader = part if k in varying else factors[varying[0]]
        groups.setdefault(tuple(leader.axes), []).append(replace(part, multiplies=True))
    if len(groups) < 2:
        return []
    return [Side.of(tuple(group), points) for group in groups.values()]


def separate(factors: Description, points: Samples, known: int) -> Separation | None:
    """The cheapest way to split one product, or None if each way takes too many functions.

    The points whose rows are below `known` are samples, and need not lie on the targets' grid.
    """
    varying = _varying_factors(factors)
    if len(varying) < 2:
        return None
    covered = points.rows >= known
    if np.count_nonzero(~covered) > MOST_LEFT_OVER or not covered.any():
        covered[:] = True
    ways = [
        _separated(
            Side.of(factors[k : k + 1], points),
            Side.of(factors[:k] + factors[k + 1 :], points),
            covered,
        )
        for k in varying
    ]
    return min(filter(None, ways), key=lambda way: way.size, default=None)
