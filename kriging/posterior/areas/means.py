"""The mean and variance of areas of any size, from as many nodes as the kernel needs.

docs/areas.md explains the method.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Integers
from ...core.progress import progress
from ...runs import batches_of
from ..outputs import Outputs
from .back_transform import HermiteExpansion
from .distribution import outputs_in_data_units
from .targets import Areas, Quadrature

FIRST_NODES = 36  # a judgement: enough to tell how many more an area needs
# An area in a table is tried with so many before it is left empty. They find a part of it that is
# a 24th as wide as the whole, where the first nodes can miss a sixth.
SEARCH_NODES = 576
# The variance of the error that the nodes' spacing makes, over the area's own variance. The
# variance then comes out up to this share too large.
SPACING_ERROR = 0.04
MAX_NODES_FOR_EXACT = 1 << 16  # for an exact solver, whose cost grows as their square
MAX_NODES = 1 << 21  # otherwise, where it is their memory that counts
# A mean has converged when _GROWTH times the nodes move it by less than this many standard
# deviations. Its own error is then about a third of that.
MEAN_TOLERANCE = 0.1
_GROWTH = 3
_NEGLIGIBLE = 1e-7  # of the values' variance: the tiles' own tolerance
_NUMBERS_AT_ONCE = 1 << 20  # of the nodes' coordinates and features
_LEAST_NUMBERS_PER_NODE = 4


@dataclass(frozen=True, eq=False)
class KrigedAreas:
    """Some areas, on nodes that are close enough for their variance, in transformed units.

    Each node counts by its local factor and by the slope of the back-transform, as its error does
    in the data's units.

    Attributes
    ----------
    quadrature
        The areas and their nodes.
    counts
        The number of nodes that was asked for in each area.
    variances
        The kriging variances of the best predictions of the areas' means.
    departures
        How far the mean of a map that is made in moving windows lies from that best prediction.
    """

    quadrature: Quadrature
    counts: Floats
    variances: Floats
    departures: Floats

    @property
    def squared_errors(self) -> Floats:
        """The expected squared errors of the model's own predictions."""
        return self.variances + self.departures**2


def negligible_variance(areas: Areas) -> float:
    """A variance in transformed units that no further node is spent on."""
    return _NEGLIGIBLE * float(areas.predictor.samples.spreads[0]) ** 2


def _quadratures(areas: Areas, chosen: Integers, counts: Floats) -> Iterator[Quadrature]:
    """Those of the chosen areas, a batch at a time. `counts` has an entry for every area."""
    numbers_per_node = max(areas.predictor.samples.domain.rows, _LEAST_NUMBERS_PER_NODE)
    sizes = counts[chosen].astype(np.intp)
    for batch in batches_of(sizes, _NUMBERS_AT_ONCE // numbers_per_node):
        if len(batch) == 0:
            continue
        quadrature = areas.quadrature(chosen[batch], counts[chosen[batch]], with_note=False)
        if quadrature is not None:
            yield quadrature


def _krige(areas: Areas, quadrature: Quadrature, counts: Floats) -> tuple[KrigedAreas, Floats]:
    """Also gives the variance of the error that the nodes' spacing makes in each area."""
    predictor = areas.predictor
    nodes = quadrature.nodes
    sites = quadrature.sites
    if not predictor.is_linear_in_the_field:
        expansion = HermiteExpansion.of(predictor, quadrature, areas.threads)
        nodes = replace(nodes, weights=expansion.slope_weights)
    drift = nodes.sums(predictor.trend.matrix(nodes.positions, sites.columns))
    best, variances = predictor.averager.krige(nodes, drift, areas.threads)

    departures = np.zeros(nodes.count)
    if predictor.solver.is_windowed:
        residuals = quadrature.field[0] - predictor.trend.known_mean(sites.coordinates)
        departures = nodes.sums(residuals) - best
    # The nodes are laid out so that their errors are nearly independent: see Shapes.anisotropy.
    errors = areas.node_error_variances(quadrature.areas, counts) * nodes.sums(nodes.weights)
    return KrigedAreas(quadrature, counts, variances, departures), errors


def krige_on_enough_nodes(areas: Areas, chosen: Integers) -> Iterator[KrigedAreas]:
    """Yields the chosen areas that have a result, in batches and in no particular order.

    After the last batch, it adds the note on any areas of which only a part has a prediction.
    """
    max_nodes = MAX_NODES_FOR_EXACT if areas.predictor.solver.is_exact else MAX_NODES
    counts = np.full(len(areas), float(FIRST_NODES))
    coverage = np.full(len(areas), np.nan)
    while len(chosen):
        needs_more = np.zeros(len(areas), bool)
        for quadrature in _quadratures(areas, chosen, counts):
            kriged, errors = _krige(areas, quadrature, counts[quadrature.areas])
            coverage[quadrature.areas] = quadrature.coverage
            allowed = np.maximum(SPACING_ERROR * kriged.variances, negligible_variance(areas))
            excess = errors / allowed
            is_coarse = (excess > 1) & (kriged.counts < max_nodes)
            done = np.flatnonzero(~is_coarse)
            if len(done):
                yield KrigedAreas(
                    quadrature.subset(done),
                    kriged.counts[done],
                    kriged.variances[done],
                    kriged.departures[done],
                )
            coarse = quadrature.areas[is_coarse]
            counts[coarse] = np.minimum(counts[coarse] * _refinement(excess[is_coarse]), max_nodes)
            needs_more[coarse] = True
        if areas.labels is not None:  # a grid may have very many cells with no result at all
            missed = chosen[np.isnan(coverage[chosen]) & (counts[chosen] < SEARCH_NODES)]
            counts[missed] = SEARCH_NODES
            needs_more[missed] = True
        chosen = np.flatnonzero(needs_more)
    areas.note_coverage(coverage)


def _refinement(excess: Floats) -> Floats:
    """The factor, from 2 to 16, on the nodes of areas whose error is `excess` times too large.

    Under a kernel with a cusp, that error falls as the count to the power of 1.5. A margin of a
    fifth saves a further round.
    """
    return 2 ** np.clip(np.ceil(np.log2(1.2 * excess) / 1.5), 1, 4)


def mean_over(areas: Areas, quadrature: Quadrature) -> Floats:
    """The weighted mean of the predictions at each area's nodes, in the data's units."""
    predictions = quadrature.field[:2].copy()
    if not areas.predictor.transform.is_identity:
        areas.predictor.finished(predictions, Outputs(), areas.threads)
    return quadrature.nodes.sums(predictions[0])


def _means_on(areas: Areas, chosen: Integers, counts: Floats) -> Floats:
    means = np.full(len(areas), np.nan)
    for quadrature in _quadratures(areas, chosen, counts):
        means[quadrature.areas] = mean_over(areas, quadrature)
    return means[chosen]


def refined_means(
    areas: Areas, kriged: KrigedAreas, means: Floats, variances: Floats
) -> tuple[Floats, Floats]:
    """Takes means on more nodes than the variance needs, as a trend or a raster may need them.

    Parameters
    ----------
    means, variances
        Those of the kriged areas on their present nodes, in the data's units.

    Returns
    -------
    means, error_variances
        The refined means, and the variance of any error that the most nodes leave in each.
    """
    chosen = kriged.quadrature.areas
    means = means.copy()
    counts = np.zeros(len(areas))
    counts[chosen] = kriged.counts
    changes = np.nan_to_num(means - _means_on(areas, chosen, counts / _GROWTH), nan=np.inf)
    allowed = MEAN_TOLERANCE * np.sqrt(variances) + 1e-9 * np.abs(means)  # and for round-off
    if areas.predictor.transform.is_identity:
        allowed += MEAN_TOLERANCE * np.sqrt(negligible_variance(areas))
    while True:
        is_moving = np.abs(changes) > allowed
        moving = np.flatnonzero(is_moving & (counts[chosen] < MAX_NODES))
        if len(moving) == 0:
            return means, np.where(is_moving, changes**2 / _GROWTH, 0)
        counts[chosen[moving]] *= _GROWTH
        finer = _means_on(areas, chosen[moving], counts)
        changes[moving] = np.nan_to_num(finer - means[moving])
        means[moving] += changes[moving]


def _untransformed_outputs(areas: Areas, kriged: KrigedAreas, outputs: Outputs) -> Floats:
    predictor = areas.predictor
    means = mean_over(areas, kriged.quadrature)
    table = np.empty((len(outputs), len(means)))
    table[0], error_variances = refined_means(areas, kriged, means, kriged.variances)
    if predictor.solver.is_windowed:
        kriged = replace(kriged, departures=kriged.departures + table[0] - means)
    table[1] = kriged.squared_errors + error_variances
    outputs.fill(table, predictor.transform, predictor.samples.spreads[0], areas.threads)
    return table


def _transformed_outputs(areas: Areas, kriged: KrigedAreas, outputs: Outputs) -> Floats:
    means = mean_over(areas, kriged.quadrature)
    expansion = HermiteExpansion.of(areas.predictor, kriged.quadrature, areas.threads)
    table = np.empty((len(outputs), len(means)))
    variances = expansion.variances(kriged.variances)
    table[0], error_variances = refined_means(areas, kriged, means, variances)
    table[1:] = outputs_in_data_units(expansion, kriged.squared_errors, outputs, means, table[0])
    table[1] += error_variances
    return table


def fill_on_enough_nodes(areas: Areas, chosen: Integers, outputs: Outputs, out: Floats) -> None:
    """Fills the chosen columns of `out` with the outputs, or with NaN where there are none."""
    out[:, chosen] = np.nan
    with progress("Kriging", len(chosen)) as stage:
        for kriged in krige_on_enough_nodes(areas, chosen):
            if areas.predictor.is_linear_in_the_field:
                table = _untransformed_outputs(areas, kriged, outputs)
            else:
                table = _transformed_outputs(areas, kriged, outputs)
            out[:, kriged.quadrature.areas] = table
            stage.done += table.shape[1]
