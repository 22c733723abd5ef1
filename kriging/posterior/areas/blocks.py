"""The means of blocks. A small one is gstat's 4 × 4 points; any other goes as a polygon does."""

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
from .back_transform import Expansion, from_one_error
from .means import mean_over, negligible_variance, over_shapes
from .targets import Areas, Quadrature

# The variance of the error of gstat's points, over the block's own variance. Under it, which is
# up to about the samples' spacing for a kernel with a cusp, 95% intervals still hold 94%.
GSTAT_ERROR = 0.1
# In metres. Over less, equal weights move a block's centroid by under 1% of its side up to 70°.
WIDEST_EVEN_BLOCK = 120_000
_NUMBERS = 1 << 20  # of the nodes' rows that are held at one time


def _gstat_error(areas: Areas, blocks: Blocks) -> float:
    """The variance of gstat's rule less a finer one, on a block amid the samples."""
    space = areas.predictor.space
    centre = space.to_crs(space.middle[:, None], blocks.crs)
    if not np.isfinite(centre).all():
        return np.inf
    coarse, fine = blocks.block.rule(GSTAT_ORDER), blocks.block.rule(GSTAT_ORDER, 3)
    offsets, weights = np.hstack([coarse[0], fine[0]]), np.r_[coarse[1], -fine[1]]
    difference = replace(blocks, centres=centre).with_rule(np.zeros(1, np.intp), offsets, weights)
    return float(areas.error_variances(difference)[0])


def _over_small_blocks(
    areas: Areas, blocks: Blocks, chosen: Integers, error: float, outputs: Outputs, out: Floats
) -> Booleans:
    """Fills the columns of the chosen blocks for which gstat's points serve, and tells which."""
    predictor, threads = areas.predictor, areas.threads
    offsets, weights = blocks.block.rule(GSTAT_ORDER)
    plane = blocks.with_rule(chosen, offsets, weights)
    sites = areas.sites_of(chosen, plane)
    shape = len(chosen), len(weights)
    placed = predictor.space.clipped(sites.coordinates)
    is_small = (placed == sites.coordinates).all(axis=0).reshape(shape).all(axis=1)
    sites = replace(sites, coordinates=placed)
    nodes = areas.weighted(Nodes(sites.coordinates, plane.weights, plane.owners))

    centres = predictor.space.clipped(areas.in_samples_crs(blocks.centres[:, chosen]))
    targets = predictor.space.scatter(centres, threads)
    radii = nodes.positions[:, :: len(weights)] - targets.positions
    is_small &= predictor.averager.are_surrounded(targets.positions, radii, threads)
    rows = stacked(nodes.positions, nodes.features).reshape(-1, *shape).transpose(2, 0, 1).copy()
    features = predictor.samples.domain.features_at(centres)
    targets = replace(targets, features=features, support=(rows, weights))
    drift = predictor.trend.matrix(nodes.positions, sites.columns).reshape(-1, *shape) @ weights
    table = np.empty((len(outputs), len(chosen)))
    predictor.solver.predict(Request(targets, list(drift), table[:1, None], table[1:2], threads))
    is_small &= error <= np.maximum(GSTAT_ERROR * table[1], negligible_variance(areas))

    if not predictor.transform.text:
        known = np.broadcast_to(predictor.trend.known_mean(sites.coordinates), len(sites))
        table[0] += known.reshape(shape) @ weights
        outputs.fill(table, predictor.transform, 0.0, threads)
        out[:, chosen[is_small]] = table[:, is_small]
    elif len(places := np.flatnonzero(is_small)):
        quadrature = Quadrature(chosen, sites, nodes, np.empty((0, len(sites)))).of_areas(places)
        sites = quadrature.sites
        field = predictor.field_at(sites.coordinates, sites.columns, threads=threads)
        quadrature = replace(quadrature, field=field)
        expansion = Expansion.of(predictor, quadrature, threads)
        variances = expansion.variances(expansion.reweighted(table[1, places]))
        out[0, chosen[places]] = means = mean_over(areas, quadrature)
        out[1:, chosen[places]] = from_one_error(expansion, variances, outputs, means, means)
    return is_small


def over_areas(areas: Areas, outputs: Outputs) -> Floats:
    """The outputs, in rows, for the means of blocks or polygons."""
    results, shapes = np.empty((len(outputs), len(areas))), areas.shapes
    is_done = np.zeros(len(areas), bool)
    with single_threaded_blas(), progress("Kriging", len(areas)) as stage:
        # A raster may vary faster than any kernel does.
        if isinstance(shapes, Blocks) and len(areas) and not areas.rasters:
            error = _gstat_error(areas, shapes)
            size = GSTAT_ORDER ** len(shapes.block.sides) * areas.predictor.samples.domain.rows
            may_serve = error < np.inf and shapes.ground_widths[0] <= WIDEST_EVEN_BLOCK
            for batch in batches_of(np.full(len(areas), size), _NUMBERS) if may_serve else ():
                is_done[batch] = _over_small_blocks(areas, shapes, batch, error, outputs, results)
                stage.done += int(is_done[batch].sum())
        with stage.part(len(areas) - stage.done):
            over_shapes(areas, np.flatnonzero(~is_done), outputs, results)
    return results
