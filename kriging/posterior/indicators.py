"""Kriged indicators as probabilities, at points and as shares of areas."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..runs import batches_of
from .areas.targets import Areas, Quadrature
from .predictor import Predictor

FIRST_NODES = 36  # in an area; each further round has NODE_GROWTH times as many
NODE_GROWTH = 4
MAX_NODES = FIRST_NODES * NODE_GROWTH**6
# A share is settled once a round moves it by less than this, which is a small part of the error
# of any kriged probability.
SETTLED_SHARE = 0.002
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
            if count > FIRST_NODES:
                change = np.abs(shares[:, unsettled] - before).max(axis=0)
                is_new = np.isnan(before[0]) & ~np.isnan(shares[0, unsettled])
                unsettled = unsettled[(change > SETTLED_SHARE) | is_new]
            count *= NODE_GROWTH
        areas.note_coverage(coverage)
        return shares

    def _shares_on(self, quadrature: Quadrature, threads: int | None) -> Floats:
        """The quadrature is the first predictor's, whose field comes with it."""
        sites = quadrature.sites
        kriged = [quadrature.field[0]]
        for predictor in self.predictors[1:]:
            kriged.append(predictor.field_at(sites.coordinates, sites.columns, False, threads)[0])
        return quadrature.nodes.sums(as_probabilities(np.stack(kriged), self.are_classes))
