"""Draws of the means of polygons."""

from dataclasses import replace

import numpy as np

from ...arrays import Floats
from ...core.threads import single_threaded_blas
from ...covariance.description import split_point_effects, variances_at
from ..simulation import Drawing
from ..sites import Sites
from .back_transform import Expansion
from .means import krige_on_enough_nodes, mean_over, settled_means
from .targets import Areas


def draw_means(areas: Areas, drawing: Drawing) -> Floats:
    """Of shape (draws, areas), in the data's units, from joint draws at all the areas' nodes."""
    predictor, transform = areas.predictor, areas.predictor.transform
    draws = np.full((drawing.count, len(areas)), np.nan)
    with single_threaded_blas():
        parts = list(krige_on_enough_nodes(areas, np.arange(len(areas))))
        if not parts:
            return draws
        sites = Sites.joined([kriged.quadrature.sites for kriged in parts])
        field = replace(drawing, averaged=True).field_at(sites)
        point_effects, start = split_point_effects(predictor.description)[1], 0
        for kriged in parts:
            quadrature, variances = kriged.quadrature, kriged.variances
            nodes, means = quadrature.nodes, mean_over(areas, quadrature)
            values = field[:, start : start + len(quadrature.sites)]
            start += len(quadrature.sites)
            if transform.text:
                variances = Expansion.of(predictor, quadrature, areas.threads).variances(variances)
                nuggets = variances_at(point_effects, nodes.positions, nodes.features)
                values = transform.inverse(values, areas.threads, nuggets)
            settled = settled_means(areas, kriged, means, variances)[0]
            draws[:, quadrature.areas] = transform.recentred(nodes.sums(values), means, settled)
    return draws
