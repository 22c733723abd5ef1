"""The distribution of an area's mean in the data's units, where the field is transformed.

At each node, the way back is a series of Hermite polynomials in the node's standardised error.
By Mehler's formula, two nodes whose errors have the correlation ρ have the covariance
Σ a_k a_k' ρ^k. The first term is a kriging variance, with each node weighted by its slope.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from ...arrays import Floats, Integers
from ...covariance.description import split_point_effects, variances_at
from ...solvers.prior_draws import generator
from ..outputs import Outputs
from ..predictor import Predictor
from .targets import Quadrature

TERMS = 8
# Where the later terms seem to add more than this share of the variance, they are computed from
# the nodes' correlations. Below it, their estimate leaves the variance within 5%.
LARGEST_ESTIMATE = 0.1
# Above this mean correlation, the nodes move as one, and so do their quantiles.
ONE_ERROR = 0.6
# The skewness that one shared error may miss. It moves a 95% quantile by 0.04 standard deviations.
MISSED_SKEWNESS = 0.15
DRAWS = 4000
MOST_NODES_DRAWN = 10_000  # more stand for so many errors that their mean is nearly normal
_SCORES = np.linspace(-5.5, 5.5, 23)
_FINE_SCORES = np.linspace(-5, 5, 61)
_DEGREES = np.arange(1, TERMS + 1)[:, None]
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Expansion:
    """The way back at each node of some areas, with the node's own nugget averaged out."""

    predictor: Predictor
    quadrature: Quadrature
    deviations: Floats  # of the field at each node, without the nugget
    coefficients: Floats  # (TERMS, nodes), from the first degree on
    threads: int | None

    @classmethod
    def of(cls, predictor: Predictor, quadrature: Quadrature, threads: int | None) -> "Expansion":
        """From the field at the nodes."""
        nodes, variances = quadrature.nodes, quadrature.field[1]
        point_effects = split_point_effects(predictor.description)[1]
        nuggets = variances_at(point_effects, nodes.positions, nodes.features)
        shares = np.clip(1 - nuggets / np.maximum(variances, _TINY), 0, 1)
        coefficients = predictor.transform.hermite_coefficients(quadrature.field, TERMS, threads)
        coefficients *= np.cumprod(np.tile(np.sqrt(shares), (TERMS, 1)), axis=0)
        return cls(predictor, quadrature, np.sqrt(shares * variances), coefficients, threads)

    @cached_property
    def _slopes(self) -> Floats:
        """The way back's mean slope at each node, kept above 0."""
        return np.maximum(self.coefficients[0], 0) / np.maximum(self.deviations, 1e-150) + 1e-150

    @cached_property
    def shares(self) -> Floats:
        """The nodes' weights in the data's units, which add up to 1 for each area."""
        nodes = self.quadrature.nodes
        return nodes.weights * self._slopes / nodes.sums(self._slopes)[nodes.owners]

    @cached_property
    def mean_coefficients(self) -> Floats:
        """Of each area, over its nodes."""
        return self.quadrature.nodes.sums(self.coefficients)

    def reweighted(self, variances: Floats) -> Floats:
        """A small block's variance under `shares`, from that under the plain weights."""
        nodes = self.quadrature.nodes
        weighted = np.bincount(nodes.owners, self.shares * self.deviations)
        return variances * (weighted / np.maximum(nodes.sums(self.deviations), 1e-150)) ** 2

    def first_terms(self, variances: Floats) -> Floats:
        """In the data's units, from the field's variances under `shares`."""
        return variances * self.quadrature.nodes.sums(self._slopes) ** 2

    def correlations(self, variances: Floats) -> Floats:
        """The mean correlation between the errors at an area's nodes."""
        return np.clip(
            self.first_terms(variances) / np.maximum(self.mean_coefficients[0] ** 2, _TINY), 0, 1
        )

    def later_terms(self, variances: Floats) -> tuple[Floats, Floats]:
        """What they would add if all pairs had the mean correlation, and an estimate of the rest.

        Close pairs have more. In a large area, ρ^k covers about 1 / k of the ground that ρ does.
        """
        mean = self.correlations(variances)
        squares = self.quadrature.nodes.sums(self.coefficients**2)
        local = squares / np.maximum(squares[0], _TINY) * self.mean_coefficients[0] ** 2
        excess = local * (mean - mean**_DEGREES) * (1 - mean) / _DEGREES
        return np.sum((self.mean_coefficients**2 * mean**_DEGREES)[1:], axis=0), excess.sum(axis=0)

    def variances(self, variances: Floats) -> Floats:
        """In the data's units, with the later terms estimated."""
        return self.first_terms(variances) + sum(self.later_terms(variances))

    def missed_skewness(self, variances: Floats) -> Floats:
        """Roughly what one shared error misses, where a few nodes make most of the spread."""
        nodes, (slopes, bends) = self.quadrature.nodes, self.coefficients[:2]
        local = nodes.sums(slopes**2 * bends) / np.maximum(nodes.sums(slopes**2) ** 1.5, _TINY)
        shared = self.mean_coefficients[1] / np.maximum(self.mean_coefficients[0], _TINY)
        return 3 * np.sqrt(2 * self.correlations(variances)) * np.abs(local - shared)

    def shared_error(self, variances: Floats) -> Floats:
        """The correlation that all pairs need for these variances in the data's units."""
        low, high = np.zeros(len(variances)), np.ones(len(variances))
        for _ in range(40):
            middle = (low + high) / 2
            is_low = np.sum(self.mean_coefficients**2 * middle**_DEGREES, axis=0) < variances
            low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
        return high

    def expected(self, scores: Floats, deviations: Floats, rows: Integers | slice) -> Floats:
        """The mean value at some nodes, given each score of a part of the error.

        That part has these deviations. The result has shape (scores, nodes).
        """
        mean, variance = self.quadrature.field[:, rows]
        rest = np.maximum(variance - deviations**2, 0)
        field = mean + scores[:, None] * deviations
        return self.predictor.transform.inverse(field, self.threads, rest)


def from_one_error(
    expansion: Expansion, variances: Floats, outputs: Outputs, means: Floats, settled: Floats
) -> Floats:
    """All outputs but the mean, by the discrete Gaussian model.

    Each node's error is one that the whole area shares, and one of its own that averages out.
    `variances` are in the data's units. The quantiles move from the nodes' own `means` to the
    `settled` ones of a finer quadrature.
    """
    if len(outputs) == 2:
        return variances[None]
    nodes, transform = expansion.quadrature.nodes, expansion.predictor.transform
    deviations = np.sqrt(expansion.shared_error(variances))[nodes.owners] * expansion.deviations

    def at(scores: Floats) -> Floats:
        values = [
            nodes.sums(expansion.expected(one, deviations, np.s_[:])) for one in scores[:, None]
        ]
        return transform.recentred(np.reshape(values, (len(scores), nodes.count)), means, settled)

    quantiles = at(ndtri(np.array(outputs.quantiles, float)))
    if not outputs.exceeds:
        return np.vstack([variances, quantiles])
    ladder = at(_SCORES)
    steps, columns, chances = transform.forward(ladder), np.arange(nodes.count), []
    for limit in outputs.exceeds:
        above = np.clip(np.sum(ladder <= limit, axis=0), 1, len(ladder) - 1)
        low, high = steps[above - 1, columns], steps[above, columns]
        share = np.clip((transform.threshold(limit) - low) / np.maximum(high - low, 1e-100), 0, 1)
        chances.append(ndtr(-_SCORES[above - 1] - share * (_SCORES[1] - _SCORES[0])))
    return np.vstack([variances, quantiles, *chances])


def _correlated_pieces(expansion: Expansion, area: int) -> Iterator[tuple[Integers, Floats]]:
    """For each piece of an area, the rows of its nodes and the correlations of their errors."""
    nodes, averager = expansion.quadrature.nodes, expansion.predictor.averager
    first, last = nodes.bounds[area : area + 2]
    alone = nodes.regrouped(np.arange(first, last), np.zeros(last - first, np.intp))
    pieces = averager.pieces(alone, expansion.threads)
    for piece, rows in enumerate(np.split(first + pieces.rows, pieces.nodes.bounds[1:-1])):
        covariance = averager.covariance_within(pieces, piece, expansion.threads)
        # The rest of each node's variance is the trend's, which varies slowly.
        trend = np.sqrt(np.maximum(expansion.deviations[rows] ** 2 - covariance.diagonal(), 0))
        covariance += np.outer(trend, trend)
        scales = np.sqrt(np.maximum(covariance.diagonal(), _TINY))
        correlations = np.clip(covariance / scales / scales[:, None], -1, 1)
        np.fill_diagonal(correlations, 1)
        yield rows, correlations


def _mehler_terms(expansion: Expansion, pieces: Iterable[tuple[Integers, Floats]]) -> Floats:
    """Each term of an area's variance, as if its pieces' errors were independent."""
    terms = np.zeros(TERMS)
    for rows, correlations in pieces:
        weighted = expansion.coefficients[:, rows] * expansion.quadrature.nodes.weights[rows]
        powers = np.ones_like(correlations)
        for degree in range(TERMS):
            powers *= correlations
            terms[degree] += weighted[degree] @ powers @ weighted[degree]
    return terms


def _drawn(expansion: Expansion, pieces: list[tuple[Integers, Floats]], common: float) -> Floats:
    """Draws of an area's mean, whose pieces have this share of their errors' variance in common.

    The draws come in pairs of opposite errors, and are the same for every call.
    """
    rng, total = generator(0), np.zeros(DRAWS)
    shared = np.sqrt(common) * rng.standard_normal(DRAWS // 2)
    step = _FINE_SCORES[1] - _FINE_SCORES[0]
    for rows, correlations in pieces:
        strengths, axes = np.linalg.eigh(correlations)
        # The symmetric root does not depend on the signs that the eigenvectors happen to have.
        root = axes * np.sqrt((1 - common) * np.maximum(strengths, 0)) @ axes.T
        scores = root @ rng.standard_normal((len(rows), DRAWS // 2)) + shared
        places = (np.hstack([scores, -scores]) - _FINE_SCORES[0]) / step
        places = np.clip(places, 0, len(_FINE_SCORES) - 1.001)
        below = places.astype(np.intp)
        ladder = expansion.expected(_FINE_SCORES, expansion.deviations[rows], rows).T
        low, high = (np.take_along_axis(ladder, below + rung, axis=1) for rung in (0, 1))
        total += expansion.quadrature.nodes.weights[rows] @ (low + (places - below) * (high - low))
    return total


def in_data_units(
    expansion: Expansion, variances: Floats, outputs: Outputs, means: Floats, settled: Floats
) -> Floats:
    """As `from_one_error`, for areas of any size, from the field's variances under `shares`."""
    first = expansion.first_terms(variances)
    even, excess = expansion.later_terms(variances)
    totals = first + even + excess
    is_computed = excess > LARGEST_ESTIMATE * totals
    is_drawn = (expansion.correlations(variances) < ONE_ERROR) & (len(outputs) > 2)
    is_drawn &= is_computed | (expansion.missed_skewness(variances) > MISSED_SKEWNESS)
    is_drawn &= np.diff(expansion.quadrature.nodes.bounds) <= MOST_NODES_DRAWN
    summaries = {}
    for area in np.flatnonzero(is_computed | is_drawn):
        pieces = _correlated_pieces(expansion, int(area))
        kept = list(pieces) if is_drawn[area] else []
        terms = _mehler_terms(expansion, kept or pieces)
        # What the pieces have in common makes up the rest of the first term.
        whole = expansion.mean_coefficients[:, area] ** 2
        common = float(np.clip((first[area] - terms[0]) / max(whole[0] - terms[0], _TINY), 0, 1))
        if is_computed[area]:
            shares = common ** _DEGREES[1:, 0]
            totals[area] = first[area] + (1 - shares) @ terms[1:] + shares @ whole[1:]
        if is_drawn[area]:
            drawn = _drawn(expansion, kept, common)
            drawn = expansion.predictor.transform.recentred(drawn, means[[area]], settled[[area]])
            chances = [np.mean(drawn > limit) for limit in outputs.exceeds]
            summaries[area] = np.r_[np.quantile(drawn, outputs.quantiles), chances]

    table = from_one_error(expansion, totals, outputs, means, settled)
    for area, summary in summaries.items():
        table[1:, area] = summary
    return table
