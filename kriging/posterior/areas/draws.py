"""Draws of the means of polygons."""

from dataclasses import replace

import numpy as np

from ...arrays import Floats
from ...core.threads import single_threaded_blas
from ..simulation import ConditionalSimulation
from ..sites import Sites
from .back_transform import HermiteExpansion, nuggets_at
from .means import KrigedAreas, krige_on_enough_nodes, mean_over, refined_means
from .targets import Areas


def draw_means(areas: Areas, simulation: ConditionalSimulation) -> Floats:
    """Joint draws of the areas' means in the data's units, of shape (draws, areas)."""
    draws = np.full((simulation.count, len(areas)), np.nan)
    with single_threaded_blas():
        batches = list(krige_on_enough_nodes(areas, np.arange(len(areas))))
        if not batches:
            return draws
        sites = [kriged.quadrature.sites for kriged in batches]
        field = replace(simulation, averaged=True).field_at(Sites.joined(sites))
        ends = np.cumsum([len(part) for part in sites])
        for kriged, part in zip(batches, np.split(field, ends[:-1], axis=1), strict=True):
            draws[:, kriged.quadrature.areas] = _means_of_draws(areas, kriged, part)
    return draws


def _means_of_draws(areas: Areas, kriged: KrigedAreas, field: Floats) -> Floats:
    """From draws of the field at the nodes. They are centred on the areas' refined means."""
    predictor = areas.predictor
    quadrature = kriged.quadrature
    means = mean_over(areas, quadrature)
    variances = kriged.variances
    values = field
    if not predictor.is_linear_in_the_field:
        variances = HermiteExpansion.of(predictor, quadrature, areas.threads).variances(variances)
        nuggets = quadrature.field[2] * nuggets_at(predictor, quadrature.nodes)
        values = predictor.back_transform.inverse(field, areas.threads, nuggets)
    refined = refined_means(areas, kriged, means, variances)[0]
    return predictor.transform.recentred(quadrature.nodes.sums(values), means, refined)
