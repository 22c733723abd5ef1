"""Areas as targets: their nodes in the samples' CRS, and what the model says at each."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...arrays import Booleans, Floats, Integers
from ...covariance.description import split_point_effects
from ...geography.quadrature import Nodes, Polygons, Shapes
from ...solvers.weighted_sets import WeightedSets
from ...statistics.trends import Columns
from ..predictor import Predictor
from ..sites import Sites
from .anisotropy import anisotropy_of
from .coverage import note_partial_areas


@dataclass(frozen=True, eq=False)
class Quadrature:
    """Those nodes of some areas at which the model predicts.

    Attributes
    ----------
    areas
        The numbers of the areas that have such a node.
    sites
        The nodes in the samples' CRS, with their covariates.
    nodes
        The nodes as the kernel sees them, in one set for each area. A set's weights add up to 1.
    field
        At each node, in transformed units: the mean, the variance, and the local factor that the
        variance has been multiplied by. It has shape (3, nodes).
    coverage
        The share of each area that its nodes stand for.
    """

    areas: Integers
    sites: Sites
    nodes: WeightedSets
    field: Floats
    coverage: Floats

    def subset(self, indices: Integers) -> "Quadrature":
        """The quadrature of `areas[indices]`, for ascending indices."""
        if len(indices) == len(self.areas):
            return self
        rows = np.flatnonzero(np.isin(self.nodes.owners, indices))
        nodes = self.nodes.regrouped(rows, np.searchsorted(indices, self.nodes.owners[rows]))
        field = self.field[:, rows]
        return Quadrature(
            self.areas[indices], self.sites[rows], nodes, field, self.coverage[indices]
        )


@dataclass(frozen=True, eq=False)
class Areas:
    """Blocks or polygons whose means one model is to predict.

    Attributes
    ----------
    predictor, shapes, threads
        The model, the areas, and the number of threads to use.
    columns
        The covariates that have one value for each area.
    rasters
        The names of the covariates that vary within an area.
    labels
        The label of each area's row in a table of targets, for notes. A grid's cells have none.
    """

    predictor: Predictor
    shapes: Shapes
    columns: Columns
    rasters: tuple[Hashable, ...]
    threads: int | None
    labels: Sequence[Hashable] | None = None

    def __len__(self) -> int:
        return len(self.shapes)

    @cached_property
    def _shapes_for_kernel(self) -> Shapes:
        anisotropy = anisotropy_of(self.predictor.description, self.predictor.space, self.shapes)
        return replace(self.shapes, anisotropy=anisotropy)

    def in_samples_crs(self, coordinates: Floats) -> Floats:
        """Converts points of the shapes' CRS. Those with no place in the samples' are infinite."""
        return self.predictor.space.from_crs(coordinates, self.shapes.crs, self.threads)

    def weighted_sets(self, nodes: Nodes) -> WeightedSets:
        """Nodes that are in the samples' CRS, as the kernel sees them."""
        positions = self.predictor.space.scatter(nodes.coordinates, self.threads).positions
        features = self.predictor.samples.domain.features_at(nodes.coordinates)
        count = int(nodes.owners[-1]) + 1
        return WeightedSets(positions, features, nodes.weights, nodes.owners, count)

    def sites_of(self, areas: Integers, nodes: Nodes) -> Sites:
        """The nodes of some areas in the samples' CRS, with covariates that may be missing."""
        coordinates = self.in_samples_crs(nodes.coordinates)
        columns = {name: values[areas[nodes.owners]] for name, values in self.columns.items()}
        for name in self.rasters:
            columns[name] = self.predictor.sampled(name, coordinates, self.threads)
        return Sites(coordinates, columns)

    def error_variances(self, differences: Nodes) -> Floats:
        """The prior variances of signed sums of nodes, such as one rule less a better one."""
        coordinates = self.predictor.space.clipped(self.in_samples_crs(differences.coordinates))
        sets = self.weighted_sets(replace(differences, coordinates=coordinates))
        continuous = split_point_effects(self.predictor.description)[0]
        return np.maximum(sets.variances(continuous, self.threads), 0)

    def node_error_variances(self, areas: Integers, counts: Floats) -> Floats:
        """The variance of the error that one node makes, in areas that have `counts` nodes."""
        return self.error_variances(self._shapes_for_kernel.node_errors(areas, counts))

    def note_coverage(self, coverage: Floats) -> None:
        """Adds a note if only a part of some areas has a prediction, from each area's share."""
        labels = self.labels
        if labels is None and isinstance(self.shapes, Polygons):
            labels = range(len(self))
        note_partial_areas(coverage, labels)

    def quadrature(
        self, areas: Integers, counts: Floats, *, with_note: bool = True
    ) -> Quadrature | None:
        """About `counts` nodes in each of some areas, or None if none of them has a result.

        As in a map, there is no result outside a raster, off the Earth or beyond a window's
        reach. An area's mean is over the rest of it, and a general note says so. A caller that
        gathers the coverage of all the areas for `note_coverage` gives `with_note=False`.
        """
        nodes = self._shapes_for_kernel.nodes(areas, counts)
        sites = self.sites_of(areas, nodes)
        rows = np.flatnonzero(self._are_complete(sites) & (nodes.weights > 0))
        sites = sites[rows]
        needs_variance = not self.predictor.is_linear_in_the_field
        field = self.predictor.field_at(
            sites.coordinates, sites.columns, needs_variance, self.threads, factor=True
        )
        predicted = np.flatnonzero(np.isfinite(field[0]))
        if len(predicted) == 0:
            return None
        if len(predicted) < len(rows):
            rows = rows[predicted]
            sites = sites[predicted]
            field = field[:, predicted]

        owners = nodes.owners[rows]
        covered = np.bincount(owners, nodes.weights[rows], len(areas))
        whole = np.bincount(nodes.owners, nodes.weights, len(areas))
        has_result = covered > 0
        coverage = covered[has_result] / whole[has_result]
        if with_note:
            note_partial_areas(coverage, None)
        new_numbers = np.cumsum(has_result) - 1
        kept = Nodes(sites.coordinates, nodes.weights[rows] / covered[owners], new_numbers[owners])
        return Quadrature(areas[has_result], sites, self.weighted_sets(kept), field, coverage)

    def _are_complete(self, sites: Sites) -> Booleans:
        on_earth = self.predictor.space.clipped(sites.coordinates)
        is_complete = (on_earth == sites.coordinates).all(axis=0)
        for values in sites.columns.values():
            is_complete &= ~pd.isna(values)
        return is_complete
