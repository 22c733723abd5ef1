"""The outputs for blocks and polygons.

A small block takes gstat's 4 × 4 points. Any other area takes as many nodes as it needs.
"""

from dataclasses import replace

import numpy as np

from ...arrays import Booleans, Floats, Integers
from ...core.progress import progress
from ...core.threads import single_threaded_blas
from ...covariance.description import stacked
from ...geography.quadrature import GSTAT_ORDER, Blocks, Nodes
from ...runs import batches_of
from ...solvers.targets import Request
from ..outputs import Outputs
from .back_transform import HermiteExpansion
from .distribution import discrete_gaussian_outputs
from .means import fill_on_enough_nodes, mean_over, negligible_variance
from .targets import Areas, Quadrature

# The variance of the error of gstat's points, over the block's own variance. Under it, which is
# up to about the samples' spacing for a kernel with a cusp, 95% intervals still hold 94%.
GSTAT_ERROR = 0.1
# In metres. Over less, equal weights move a block's centroid by under 1% of its side up to 70°.
WIDEST_EVEN_BLOCK = 120_000
_NUMBERS_AT_ONCE = 1 << 20  # of the nodes' coordinates and features


def over_areas(areas: Areas, outputs: Outputs) -> Floats:
    """The outputs for the means of blocks or polygons, of shape (outputs, areas)."""
    results = np.empty((len(outputs), len(areas)))
    is_done = np.zeros(len(areas), bool)
    blocks = areas.shapes
    with single_threaded_blas(), progress("Kriging", len(areas)) as stage:
        if isinstance(blocks, Blocks) and _may_be_small(areas):
            error = _gstat_error(areas, blocks)
            size = GSTAT_ORDER ** len(blocks.block.sides) * areas.predictor.samples.domain.rows
            for batch in batches_of(np.full(len(areas), size), _NUMBERS_AT_ONCE):
                is_done[batch] = _fill_small_blocks(areas, blocks, batch, error, outputs, results)
                stage.done += int(is_done[batch].sum())
        with stage.part(len(areas) - stage.done):
            fill_on_enough_nodes(areas, np.flatnonzero(~is_done), outputs, results)
    return results


def _middle_of_samples(areas: Areas) -> Floats:
    """A point amid the samples in the shapes' CRS, as a column."""
    space = areas.predictor.space
    return space.to_crs(space.middle[:, None], areas.shapes.crs)


def _may_be_small(areas: Areas) -> bool:
    """Whether gstat's points are worth trying on some blocks."""
    if len(areas) == 0 or areas.rasters:  # a raster may vary faster than any kernel does
        return False
    if areas.shapes.ground_widths[0] > WIDEST_EVEN_BLOCK:
        return False
    return bool(np.isfinite(_middle_of_samples(areas)).all())


def _gstat_error(areas: Areas, blocks: Blocks) -> float:
    """The variance of gstat's rule less one that is three times as fine, amid the samples."""
    coarse_offsets, coarse_weights = blocks.block.rule(GSTAT_ORDER)
    fine_offsets, fine_weights = blocks.block.rule(GSTAT_ORDER, 3)
    difference = replace(blocks, centres=_middle_of_samples(areas)).with_rule(
        np.zeros(1, np.intp),
        np.hstack([coarse_offsets, fine_offsets]),
        np.r_[coarse_weights, -fine_weights],
    )
    return float(areas.error_variances(difference)[0])


def _fill_small_blocks(
    areas: Areas, blocks: Blocks, chosen: Integers, error: float, outputs: Outputs, out: Floats
) -> Booleans:
    """Fills the columns of the chosen blocks for which gstat's points serve, and tells which.

    `error` is the variance of the error that those points make.
    """
    predictor = areas.predictor
    threads = areas.threads
    offsets, weights = blocks.block.rule(GSTAT_ORDER)
    shape = len(chosen), len(weights)
    in_plane = blocks.with_rule(chosen, offsets, weights)
    sites = areas.sites_of(chosen, in_plane)
    on_earth = predictor.space.clipped(sites.coordinates)
    is_small = (on_earth == sites.coordinates).all(axis=0).reshape(shape).all(axis=1)
    sites = replace(sites, coordinates=on_earth)
    nodes = areas.weighted_sets(Nodes(on_earth, in_plane.weights, in_plane.owners))

    centres = predictor.space.clipped(areas.in_samples_crs(blocks.centres[:, chosen]))
    targets = predictor.space.scatter(centres, threads)
    corner_offsets = nodes.positions[:, :: len(weights)] - targets.positions
    is_small &= predictor.averager.are_surrounded(targets.positions, corner_offsets, threads)
    rows = stacked(nodes.positions, nodes.features).reshape(-1, *shape).transpose(2, 0, 1).copy()
    features = predictor.samples.domain.features_at(centres)
    targets = replace(targets, features=features, support=(rows, weights))
    drift = predictor.trend.matrix(nodes.positions, sites.columns).reshape(-1, *shape) @ weights
    table = np.empty((len(outputs), len(chosen)))
    predictor.solver.predict(Request(targets, list(drift), table[:1, None], table[1:2], threads))
    is_small &= error <= np.maximum(GSTAT_ERROR * table[1], negligible_variance(areas))

    small = np.flatnonzero(is_small)
    if predictor.is_linear_in_the_field:
        known_mean = np.broadcast_to(predictor.trend.known_mean(on_earth), len(sites))
        table[0] += known_mean.reshape(shape) @ weights
        outputs.fill(table, predictor.transform, predictor.samples.spreads[0], threads)
        out[:, chosen[small]] = table[:, small]
    elif len(small):
        no_field = np.empty((0, len(sites)))
        quadrature = Quadrature(chosen, sites, nodes, no_field, np.ones(len(chosen))).subset(small)
        out[:, chosen[small]] = _back_transformed(areas, quadrature, table[1, small], outputs)
    return is_small


def _back_transformed(
    areas: Areas, quadrature: Quadrature, variances: Floats, outputs: Outputs
) -> Floats:
    """The outputs of small blocks in the data's units, from their variances in transformed ones."""
    predictor = areas.predictor
    sites = quadrature.sites
    field = predictor.field_at(sites.coordinates, sites.columns, threads=areas.threads, factor=True)
    quadrature = replace(quadrature, field=field)
    expansion = HermiteExpansion.of(predictor, quadrature, areas.threads)
    variances = expansion.variances(expansion.reweighted(variances))
    means = mean_over(areas, quadrature)
    others = discrete_gaussian_outputs(expansion, variances, outputs, means, means)
    return np.vstack([means, others])
