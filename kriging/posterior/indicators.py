"""Kriged indicators as probabilities, at points and as shares of areas."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..runs import batches_of
from .areas.targets import Areas, Quadrature
from .outputs import Outputs
from .predictor import Predictor
from .sites import Sites

FIRST_NODES = 4  # in an area; each further round has NODE_GROWTH times as many
NODE_GROWTH = 4
MAX_NODES = FIRST_NODES * NODE_GROWTH**8
# A share is settled once a round moves it by less than this, which is a small part of the error
# of any kriged probability.
SETTLED_SHARE = 0.002
# Two coarse rounds could agree by missing the same patch. So an area must also have this many
# nodes, or else so many for each sample that would fall in it. Both are judgements.
ENOUGH_NODES = 256
ENOUGH_NODES_PER_SAMPLE = 16
_NODES_AT_ONCE = 1 << 18
_LEAST_PROBABILITY = 1e-12  # so that classes which are all kriged to 0 come out equally likely


def as_probabilities(kriged: Floats, are_classes: bool) -> Floats:
    """Corrects kriged indicators, along the first axis, so that they are probabilities.

    Those of classes then add up to 1. Those of ascending thresholds never rise: they are the mean
    of the two corrections that start from either end (Deutsch and Journel, 1998).
    """
    probabilities = np.clip(kriged, 0, 1)
    if are_classes:
        probabilities += _LEAST_PROBABILITY
        return probabilities / probabilities.sum(axis=0)
    from_lowest = np.minimum.accumulate(probabilities)
    from_highest = np.maximum.accumulate(probabilities[::-1])[::-1]
    return (from_lowest + from_highest) / 2


def kriged_indicator(predictor: Predictor, sites: Sites, threads: int | None = None) -> Floats:
    """One indicator's mean at some sites. Only a binomial one needs the field's variance."""
    is_linear = predictor.transform.is_identity
    field = predictor.field_at(sites.coordinates, sites.columns, not is_linear, threads)
    return field[0] if is_linear else predictor.finished(field, Outputs(), threads)[0]


@dataclass(frozen=True, eq=False)
class IndicatorSet:
    """The predictors of some classes or ascending thresholds, which have the same samples."""

    predictors: tuple[Predictor, ...]
    are_classes: bool

    def __len__(self) -> int:
        return len(self.predictors)

    def shares_of(self, areas: Areas) -> Floats:
        """The expected share of each area in each indicator, of shape (indicators, areas).

        That is the mean of the map of probabilities. As the correction is not linear, it is made
        at each node, before the mean is taken.
        """
        shares = np.full((len(self), len(areas)), np.nan)
        coverage = np.full(len(areas), np.nan)
        wanted_nodes = np.full(len(areas), float(ENOUGH_NODES))
        unsettled = np.arange(len(areas))
        count = FIRST_NODES
        while len(unsettled) and count <= MAX_NODES:
            before = shares[:, unsettled]
            for batch in batches_of(np.full(len(unsettled), count), _NODES_AT_ONCE):
                chosen = unsettled[batch]
                counts = np.full(len(chosen), float(count))
                quadrature = areas.quadrature(chosen, counts, with_note=False)
                if quadrature is not None:
                    shares[:, quadrature.areas] = self._shares_on(quadrature, areas.threads)
                    coverage[quadrature.areas] = quadrature.coverage
                    wanted_nodes[quadrature.areas] = self._wanted_nodes(quadrature)
            is_moving = np.abs(shares[:, unsettled] - before).max(axis=0) > SETTLED_SHARE
            is_new = np.isnan(before[0]) & ~np.isnan(shares[0, unsettled])
            unsettled = unsettled[is_moving | is_new | (count < wanted_nodes[unsettled])]
            count *= NODE_GROWTH
        areas.note_coverage(coverage)
        return shares

    def _wanted_nodes(self, quadrature: Quadrature) -> Floats:
        """The fewest nodes for each area, from its size beside that of all the samples."""
        nodes = quadrature.nodes
        samples = self.predictors[0].samples
        offsets = nodes.positions - nodes.sums(nodes.positions)[:, nodes.owners]
        spread = nodes.sums(np.sum(offsets**2, axis=0))
        spread_of_samples = max(samples.positions.var(axis=1).sum(), np.finfo(float).tiny)
        samples_within = len(samples) * np.minimum(spread, spread_of_samples) / spread_of_samples
        return np.minimum(ENOUGH_NODES_PER_SAMPLE * samples_within, ENOUGH_NODES)

    def _shares_on(self, quadrature: Quadrature, threads: int | None) -> Floats:
        """The quadrature is the first predictor's, whose field comes with it."""
        sites = quadrature.sites
        kriged = [self.predictors[0].finished(quadrature.field[:2].copy(), Outputs(), threads)[0]]
        kriged += [kriged_indicator(predictor, sites, threads) for predictor in self.predictors[1:]]
        return quadrature.nodes.sums(as_probabilities(np.stack(kriged), self.are_classes))
