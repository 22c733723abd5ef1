"""Areas as targets: their nodes in the samples' CRS, and what the model says at each."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...arrays import Floats, Integers
from ...covariance.description import split_point_effects
from ...geography.quadrature import Nodes, Shapes
from ...notes import add_note
from ...solvers.weighted_sets import WeightedSets
from ...statistics.trends import Columns
from ..predictor import Predictor
from ..sites import Sites

NOTED_SHARE = 0.05  # of an area without a prediction; a raster's ragged edge leaves out less


@dataclass(frozen=True, eq=False)
class Quadrature:
    """The nodes of some areas at which the model predicts. Each area's weights add up to 1."""

    areas: Integers  # those that have such a node
    sites: Sites
    nodes: WeightedSets
    field: Floats  # the mean and the variance at each node, in transformed units

    def of_areas(self, places: Integers) -> "Quadrature":
        """For the areas at some ascending places of `areas`."""
        if len(places) == len(self.areas):
            return self
        rows = np.flatnonzero(np.isin(self.nodes.owners, places))
        nodes = self.nodes.regrouped(rows, np.searchsorted(places, self.nodes.owners[rows]))
        return Quadrature(self.areas[places], self.sites[rows], nodes, self.field[:, rows])


@dataclass(frozen=True, eq=False)
class Areas:
    """Blocks or polygons, for one model."""

    predictor: Predictor
    shapes: Shapes
    columns: Columns  # the covariates that have one value for each area
    rasters: tuple[Hashable, ...]  # those that vary within an area
    threads: int | None

    def __len__(self) -> int:
        return len(self.shapes)

    def in_samples_crs(self, coordinates: Floats) -> Floats:
        """Points of the shapes' CRS; infinite where they have no place in the samples'."""
        return self.predictor.space.from_crs(coordinates, self.shapes.crs, self.threads)

    def weighted(self, nodes: Nodes) -> WeightedSets:
        """As the kernel sees nodes that are in the samples' CRS."""
        positions = self.predictor.space.scatter(nodes.coordinates, self.threads).positions
        features = self.predictor.samples.domain.features_at(nodes.coordinates)
        count = int(nodes.owners[-1]) + 1
        return WeightedSets(positions, features, nodes.weights, nodes.owners, count)

    def sites_of(self, areas: Integers, nodes: Nodes) -> Sites:
        """The nodes of some areas, in the samples' CRS, with their covariates or gaps."""
        coordinates = self.in_samples_crs(nodes.coordinates)
        columns = {name: values[areas[nodes.owners]] for name, values in self.columns.items()}
        for name in self.rasters:
            columns[name] = self.predictor.sampled(name, coordinates, self.threads)
        return Sites(coordinates, columns)

    def error_variances(self, differences: Nodes) -> Floats:
        """The prior variances of signed sums of nodes, such as one rule less a better one."""
        coordinates = self.in_samples_crs(differences.coordinates)
        coordinates = self.predictor.space.clipped(coordinates)
        sets = self.weighted(replace(differences, coordinates=coordinates))
        smooth = split_point_effects(self.predictor.description)[0]
        return np.maximum(sets.variances(smooth, self.threads), 0)

    def quadrature(self, areas: Integers, counts: Floats) -> Quadrature | None:
        """With about so many nodes in each of some areas. None if none of them has a result.

        As in a map, there is no result outside a raster, off the Earth or beyond a window's
        reach. An area's mean is over the rest of it.
        """
        nodes = self.shapes.nodes(areas, counts)
        sites = self.sites_of(areas, nodes)
        is_known = (self.predictor.space.clipped(sites.coordinates) == sites.coordinates).all(
            axis=0
        )
        is_known &= nodes.weights > 0
        for values in sites.columns.values():
            is_known &= ~pd.isna(values)
        rows = np.flatnonzero(is_known)
        sites, curved = sites[rows], self.predictor.transform.text is not None
        field = self.predictor.field_at(sites.coordinates, sites.columns, curved, self.threads)
        if not (is_predicted := np.isfinite(field[0])).all():
            rows, sites = rows[is_predicted], sites[np.flatnonzero(is_predicted)]
            field = field[:, is_predicted]
        if len(rows) == 0:
            return None

        totals = np.bincount(nodes.owners[rows], nodes.weights[rows], len(areas))
        is_present = totals > 0
        wholes = np.bincount(nodes.owners, nodes.weights, len(areas))
        if (is_present & (totals < (1 - NOTED_SHARE) * wholes)).any():
            add_note(
                "Parts of some areas have no prediction. Those areas' means are over the rest."
            )
        owners = nodes.owners[rows]
        numbers = np.cumsum(is_present) - 1
        kept = Nodes(sites.coordinates, nodes.weights[rows] / totals[owners], numbers[owners])
        return Quadrature(areas[is_present], sites, self.weighted(kept), field)
