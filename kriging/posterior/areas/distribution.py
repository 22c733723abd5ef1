"""The variance, quantiles and chances of an area's mean in the data's units, under a transform.

Most areas take the discrete Gaussian model. Where that is too rough, the variance is computed from
the correlations between the nodes, and the quantiles come from draws.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import ndtr, ndtri

from ...arrays import Floats, Integers
from ...solvers.prior_draws import generator
from ..outputs import Outputs
from .back_transform import DEGREES, TERMS, TINY_VARIANCE, HermiteExpansion

# Where the later terms seem to add more than this share of the variance, they are computed from
# the nodes' correlations. Below it, their estimate leaves the variance within 5%.
LARGEST_ESTIMATE = 0.1
# Above this mean correlation, the nodes move as one, and so do their quantiles. It is a judgement.
HIGH_CORRELATION = 0.6
# The skewness that one shared error may miss. It moves a 95% quantile by 0.04 standard deviations.
MISSED_SKEWNESS = 0.15
DRAWS = 4000  # the chance beyond a 95% quantile then has a standard error of 0.0034
MAX_NODES_DRAWN = 10_000  # more stand for so many errors that their mean is nearly normal
# Standard scores at which the back-transform is tabulated, for chances and for draws.
_SCORES = np.linspace(-5.5, 5.5, 23)
_FINE_SCORES = np.linspace(-5, 5, 61)

# The rows of the nodes of a piece of an area, and the correlations between their errors.
_Piece = tuple[Integers, Floats]


def discrete_gaussian_outputs(
    expansion: HermiteExpansion, variances: Floats, outputs: Outputs, means: Floats, refined: Floats
) -> Floats:
    """All outputs but the mean, by the discrete Gaussian model.

    Each node's error is the sum of one that the whole area shares, and one that averages out.

    Parameters
    ----------
    variances
        Those of the areas' means, in the data's units.
    means, refined
        The areas' means on the expansion's nodes, and on finer ones. The quantiles are moved from
        the first to the second.

    Returns
    -------
    ndarray
        The variances, quantiles and chances, of shape (outputs - 1, areas).
    """
    if not outputs.quantiles and not outputs.exceeds:
        return variances[None]
    nodes = expansion.quadrature.nodes
    transform = expansion.predictor.transform
    correlations = expansion.equivalent_correlations(variances)
    shared_deviations = np.sqrt(correlations)[nodes.owners] * expansion.deviations

    def means_at(scores: Floats) -> Floats:
        values = np.empty((len(scores), nodes.count))
        for number, score in enumerate(scores[:, None]):
            at_nodes = expansion.conditional_means(score, shared_deviations, slice(None))
            values[number] = nodes.sums(at_nodes[0])
        return transform.recentred(values, means, refined)

    quantiles = means_at(ndtri(np.array(outputs.quantiles, float)))
    if not outputs.exceeds:
        return np.vstack([variances, quantiles])

    # A limit's score is interpolated in transformed units, where the table is nearly straight.
    table = means_at(_SCORES)
    transformed = transform.forward(table)
    columns = np.arange(nodes.count)
    chances = []
    for limit in outputs.exceeds:
        above = np.clip(np.sum(table <= limit, axis=0), 1, len(table) - 1)
        low = transformed[above - 1, columns]
        high = transformed[above, columns]
        share = np.clip((transform.threshold(limit) - low) / np.maximum(high - low, 1e-100), 0, 1)
        chances.append(ndtr(-_SCORES[above - 1] - share * (_SCORES[1] - _SCORES[0])))
    return np.vstack([variances, quantiles, *chances])


def outputs_in_data_units(
    expansion: HermiteExpansion,
    field_variances: Floats,
    outputs: Outputs,
    means: Floats,
    refined: Floats,
) -> Floats:
    """As `discrete_gaussian_outputs`, for areas of any size and from the field's variances."""
    first_terms = expansion.first_terms(field_variances)
    even, excess = expansion.later_terms(field_variances)
    variances = first_terms + even + excess
    is_computed = excess > LARGEST_ESTIMATE * variances
    is_drawn = np.zeros(len(variances), bool)
    if outputs.quantiles or outputs.exceeds:
        is_drawn = is_computed | (expansion.missed_skewness(field_variances) > MISSED_SKEWNESS)
        is_drawn &= expansion.mean_correlations(field_variances) < HIGH_CORRELATION
        is_drawn &= np.diff(expansion.quadrature.nodes.bounds) <= MAX_NODES_DRAWN

    from_draws = {}
    for area in np.flatnonzero(is_computed | is_drawn):
        pieces: Iterable[_Piece] = _correlated_pieces(expansion, int(area))
        if is_drawn[area]:
            pieces = list(pieces)  # the draws need them again
        terms = _mehler_terms(expansion, pieces)
        # What the pieces have in common makes up the rest of the first term.
        if_all_were_one = expansion.mean_coefficients[:, area] ** 2
        room = max(if_all_were_one[0] - terms[0], TINY_VARIANCE)
        common = float(np.clip((first_terms[area] - terms[0]) / room, 0, 1))
        if is_computed[area]:
            shares = common ** DEGREES[1:, 0]
            later_terms = (1 - shares) @ terms[1:] + shares @ if_all_were_one[1:]
            variances[area] = first_terms[area] + later_terms
        if is_drawn[area]:
            draws = _draws_of_mean(expansion, pieces, common)
            draws = expansion.predictor.transform.recentred(draws, means[[area]], refined[[area]])
            chances = [np.mean(draws > limit) for limit in outputs.exceeds]
            from_draws[area] = np.r_[np.quantile(draws, outputs.quantiles), chances]

    table = discrete_gaussian_outputs(expansion, variances, outputs, means, refined)
    for area, column in from_draws.items():
        table[1:, area] = column
    return table


def _correlated_pieces(expansion: HermiteExpansion, area: int) -> Iterator[_Piece]:
    nodes = expansion.quadrature.nodes
    averager = expansion.predictor.averager
    start, stop = nodes.bounds[area : area + 2]
    area_nodes = nodes.regrouped(np.arange(start, stop), np.zeros(stop - start, np.intp))
    pieces = averager.pieces(area_nodes, expansion.threads)
    for piece, rows in enumerate(np.split(start + pieces.rows, pieces.nodes.bounds[1:-1])):
        covariance = averager.covariance_within(pieces, piece, expansion.threads)
        # The rest of each node's variance is the trend's, which varies slowly.
        trend = np.sqrt(
            np.maximum(expansion.solver_deviations[rows] ** 2 - covariance.diagonal(), 0)
        )
        covariance += np.outer(trend, trend)
        deviations = np.sqrt(np.maximum(covariance.diagonal(), TINY_VARIANCE))
        correlations = np.clip(covariance / deviations / deviations[:, None], -1, 1)
        np.fill_diagonal(correlations, 1)
        yield rows, correlations


def _mehler_terms(expansion: HermiteExpansion, pieces: Iterable[_Piece]) -> Floats:
    """Each term of an area's variance, as if its pieces' errors were independent."""
    terms = np.zeros(TERMS)
    for rows, correlations in pieces:
        weighted = expansion.coefficients[:, rows] * expansion.quadrature.nodes.weights[rows]
        powers = np.ones_like(correlations)
        for degree in range(TERMS):
            powers *= correlations
            terms[degree] += weighted[degree] @ powers @ weighted[degree]
    return terms


def _draws_of_mean(expansion: HermiteExpansion, pieces: Iterable[_Piece], common: float) -> Floats:
    """Draws of an area's mean, whose pieces have this share of their errors' variance in common.

    The draws come in pairs of opposite errors, and are the same for every call.
    """
    rng = generator(0)
    shared_scores = np.sqrt(common) * rng.standard_normal(DRAWS // 2)
    total = np.zeros(DRAWS)
    for rows, correlations in pieces:
        eigenvalues, eigenvectors = np.linalg.eigh(correlations)
        # The symmetric root does not depend on the signs that the eigenvectors happen to have.
        root = eigenvectors * np.sqrt((1 - common) * np.maximum(eigenvalues, 0)) @ eigenvectors.T
        scores = root @ rng.standard_normal((len(rows), DRAWS // 2)) + shared_scores
        table = expansion.conditional_means(_FINE_SCORES, expansion.deviations[rows], rows).T
        values = _interpolated(table, np.hstack([scores, -scores]))
        total += expansion.quadrature.nodes.weights[rows] @ values
    return total


def _interpolated(table: Floats, scores: Floats) -> Floats:
    """Each row of a table over _FINE_SCORES, at the scores in the same row of `scores`."""
    columns = (scores - _FINE_SCORES[0]) / (_FINE_SCORES[1] - _FINE_SCORES[0])
    columns = np.clip(columns, 0, len(_FINE_SCORES) - 1.001)
    below = columns.astype(np.intp)
    low = np.take_along_axis(table, below, axis=1)
    high = np.take_along_axis(table, below + 1, axis=1)
    return low + (columns - below) * (high - low)
