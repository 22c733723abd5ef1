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
from .back_transform import Expansion, in_data_units
from .targets import Areas, Quadrature

FIRST_NODES = 36
# The variance of the error that the nodes' spacing makes, over the area's own variance. The
# variance then comes out up to this share too large.
SPACING_ERROR = 0.04
MOST_NODES_FOR_EXACT = 1 << 16  # for an exact solver, whose cost grows as their square
MOST_NODES = 1 << 21
# A mean is settled when three times the nodes move it by less than this many standard
# deviations. Its own error is then about a third of that.
SETTLED_MEAN = 0.1
_GROWTH = 3
_NEGLIGIBLE = 1e-7  # of the values' variance: the tiles' own tolerance
_BATCH = 1 << 18  # nodes that are held at one time


@dataclass(frozen=True, eq=False)
class Kriged:
    """Some areas, on nodes that are close enough for their variance. It is in transformed units.

    Under a transform, each node counts by the slope of the way back, as it does in the data's.
    """

    quadrature: Quadrature
    counts: Floats  # of the nodes that were asked for
    variances: Floats  # of the best predictions
    departures: Floats  # from those, of the mean of a map that is made in moving windows

    @property
    def squared_errors(self) -> Floats:
        """What is to be expected of the model's own predictions."""
        return self.variances + self.departures**2


def negligible_variance(areas: Areas) -> float:
    """A variance in transformed units that no further node is spent on."""
    return _NEGLIGIBLE * float(areas.predictor.samples.spreads[0]) ** 2


def _quadratures(areas: Areas, chosen: Integers, counts: Floats) -> Iterator[Quadrature]:
    """Of some areas, a batch at a time. `counts` has a number of nodes for every area."""
    most = _BATCH * 4 // max(areas.predictor.samples.domain.rows, 4)
    for batch in batches_of(counts[chosen].astype(np.intp), most):
        if len(batch) and (found := areas.quadrature(chosen[batch], counts[chosen[batch]])):
            yield found


def krige_on_enough_nodes(areas: Areas, chosen: Integers) -> Iterator[Kriged]:
    """The chosen areas that have a result, in no particular order."""
    predictor, counts = areas.predictor, np.full(len(areas), float(FIRST_NODES))
    most = MOST_NODES_FOR_EXACT if predictor.averager.is_exact else MOST_NODES
    while len(chosen):
        unsettled = [chosen[:0]]
        for quadrature in _quadratures(areas, chosen, counts):
            nodes, sites, numbers = quadrature.nodes, quadrature.sites, quadrature.areas
            if predictor.transform.text:
                shares = Expansion.of(predictor, quadrature, areas.threads).shares
                nodes = replace(nodes, weights=shares)
            drift = nodes.sums(predictor.trend.matrix(nodes.positions, sites.columns))
            best, variances = predictor.averager.krige(nodes, drift, areas.threads)
            errors = areas.error_variances(areas.shapes.probes(numbers, counts[numbers]))
            errors *= nodes.sums(nodes.weights)
            excess = errors / np.maximum(SPACING_ERROR * variances, negligible_variance(areas))
            is_settled = ~(excess > 1) | (counts[numbers] >= most)
            departures = np.zeros(len(numbers))
            if predictor.averager.is_windowed:
                residuals = quadrature.field[0] - predictor.trend.known_mean(sites.coordinates)
                departures = nodes.sums(residuals) - best
            if len(places := np.flatnonzero(is_settled)):
                settled, used = quadrature.of_areas(places), counts[numbers[places]]
                yield Kriged(settled, used, variances[places], departures[places])
            # Under a kernel with a cusp, that error falls as the count to the power of 1.5.
            steps = np.clip(np.ceil(np.log2(1.2 * excess[~is_settled]) / 1.5), 1, 4)
            unsettled.append(numbers[~is_settled])
            counts[unsettled[-1]] = np.minimum(counts[unsettled[-1]] * 2**steps, most)
        chosen = np.concatenate(unsettled)


def mean_over(areas: Areas, quadrature: Quadrature) -> Floats:
    """The weighted mean of the nodes' predictions, in the data's units."""
    predictions = quadrature.field.copy()
    if areas.predictor.transform.text:
        areas.predictor.finished(predictions, Outputs(), areas.threads)
    return quadrature.nodes.sums(predictions[0])


def _means(areas: Areas, chosen: Integers, counts: Floats) -> Floats:
    means = np.full(len(areas), np.nan)
    for quadrature in _quadratures(areas, chosen, counts):
        means[quadrature.areas] = mean_over(areas, quadrature)
    return means[chosen]


def settled_means(
    areas: Areas, kriged: Kriged, means: Floats, variances: Floats
) -> tuple[Floats, Floats]:
    """Refines the means on those nodes, as a trend or a raster may need more of them.

    The means and their variances are in the data's units. Returns the refined means, and the
    variance of whatever error the most nodes leave in each.
    """
    chosen, means = kriged.quadrature.areas, means.copy()
    every_count = np.zeros(len(areas))
    every_count[chosen] = kriged.counts
    changes = np.nan_to_num(means - _means(areas, chosen, every_count / _GROWTH), nan=np.inf)
    allowed = SETTLED_MEAN * np.sqrt(variances) + 1e-9 * np.abs(means)
    if not areas.predictor.transform.text:
        allowed += SETTLED_MEAN * np.sqrt(negligible_variance(areas))
    while True:
        is_unsettled = np.abs(changes) > allowed
        places = np.flatnonzero(is_unsettled & (every_count[chosen] < MOST_NODES))
        if len(places) == 0:
            return means, np.where(is_unsettled, changes**2 / _GROWTH, 0)
        every_count[chosen[places]] *= _GROWTH
        finer = _means(areas, chosen[places], every_count)
        changes[places] = np.nan_to_num(finer - means[places])
        means[places] += changes[places]


def over_shapes(areas: Areas, chosen: Integers, outputs: Outputs, out: Floats) -> None:
    """Fills the chosen columns of `out` with the outputs, or with NaN where there are none."""
    predictor = areas.predictor
    out[:, chosen] = np.nan
    with progress("Kriging", len(chosen)) as stage:
        for kriged in krige_on_enough_nodes(areas, chosen):
            numbers, means = kriged.quadrature.areas, mean_over(areas, kriged.quadrature)
            table = np.empty((len(outputs), len(numbers)))
            if predictor.transform.text:
                expansion = Expansion.of(predictor, kriged.quadrature, areas.threads)
                spread = expansion.variances(kriged.variances)
                table[0], unsettled = settled_means(areas, kriged, means, spread)
                table[1:] = in_data_units(
                    expansion, kriged.squared_errors, outputs, means, table[0]
                )
                table[1] += unsettled
            else:
                table[0], unsettled = settled_means(areas, kriged, means, kriged.variances)
                if predictor.averager.is_windowed:
                    kriged = replace(kriged, departures=kriged.departures + table[0] - means)
                table[1] = kriged.squared_errors + unsettled
                outputs.fill(table, predictor.transform, 0.0, areas.threads)
            out[:, numbers] = table
            stage.done += len(numbers)
