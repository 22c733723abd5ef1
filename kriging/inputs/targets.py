"""From the points and polygons that users give to places in the samples' CRS."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from ..arrays import Booleans, Floats, require_finite
from ..errors import KrigingError, listing
from ..geography.crs import crs_label, parse_crs
from ..geography.quadrature import Block, Blocks, Polygons, Shapes, are_polygons
from ..geography.space import Space
from ..io.reading import read_table
from ..posterior.areas.targets import Areas
from ..posterior.predictor import Predictor
from ..posterior.sites import Sites
from ..statistics.trends import Columns
from ..tables.columns import covariate, spelt_like
from ..tables.geometries import has_geometry
from ..tables.locations import Layout, Locations, locate_like
from ..tables.observations import Observations
from ..tables.provenance import row_labels
from ..tables.source import with_points
from .arguments import CRSLike, Numbers, Places

# Targets that could be degrees are refused for samples that cannot be, if the samples lie this far
# from the origin: both in their own unit, and in diagonals of their extent. These are judgements.
_LEAST_PROJECTED_COORDINATE = 1000
_FAR_FROM_ORIGIN = 10_000
_FAR_IN_DIAGONALS = 3


@dataclass(frozen=True)
class TargetColumns:
    """The coordinate columns and the CRS of a table of targets, where they are not the samples'."""

    x: Hashable = None
    y: Hashable = None
    crs: CRSLike | None = None


LIKE_SAMPLES = TargetColumns()


@dataclass(frozen=True, eq=False)
class PointTargets:
    """A table of targets, and the `sites` of its rows that have a place and all covariates."""

    frame: pd.DataFrame
    is_complete: Booleans
    sites: Sites


@dataclass(frozen=True, eq=False)
class AreaTargets:
    """A table of targets, and the `areas` of its rows that have a place and all covariates."""

    frame: pd.DataFrame
    is_complete: Booleans
    areas: Areas


def require_same_units(targets: Floats, samples: Floats, crs: CRS | None) -> None:
    """Refuses targets in degrees for samples in metres, where no CRS tells them apart."""
    if len(samples) < 2 or targets.size == 0 or abs(targets[0, 0]) > 360:
        return
    low = samples[:2].min(axis=1)
    high = samples[:2].max(axis=1)
    if np.abs([low, high]).max() < _LEAST_PROJECTED_COORDINATE:
        return
    may_be_degrees = np.abs(targets[0]).max() <= 360 and np.abs(targets[1]).max() <= 90
    from_origin = np.linalg.norm(np.maximum(0, np.maximum(low, -high)))
    diagonal = float(np.linalg.norm(high - low))
    if may_be_degrees and from_origin > max(_FAR_FROM_ORIGIN, _FAR_IN_DIAGONALS * diagonal):
        raise KrigingError(
            f"The targets, such as {tuple(targets[:, 0].tolist())}, look like degrees, and are "
            f"nowhere near the samples, in {crs_label(crs)}. Give both their CRS."
        )


def _heights_of(polygons: gpd.GeoDataFrame) -> Floats:
    """The Z of each level polygon, or NaN if it has none."""
    vertices, owners = shapely.get_coordinates(
        polygons.geometry.array, include_z=True, return_index=True
    )
    heights = np.full(len(polygons), np.nan)
    heights[owners] = vertices[:, 2]
    is_level = np.isclose(vertices[:, 2], heights[owners], rtol=1e-9, equal_nan=True)
    if not is_level.all():
        rows = row_labels(polygons)[np.unique(owners[~is_level])]
        raise KrigingError(
            f"A polygon's mean is taken at one height, but the Z varies in rows {listing(rows)}. "
            "Give each polygon one Z, or predict at points."
        )
    return heights


@dataclass(frozen=True, eq=False)
class TargetReader:
    """Reads targets in the way that a model's samples were read."""

    observed: Observations
    layout: Layout
    space: Space
    threads: int | None

    def points(
        self, predictor: Predictor, targets: Places, columns: TargetColumns = LIKE_SAMPLES
    ) -> PointTargets:
        """Targets that are points."""
        locations = self._locate(targets, columns)
        coordinates = self._coordinates_of(locations)
        sampled = {
            name: predictor.sampled(name, coordinates, self.threads)
            for name in _rasters_needed(predictor, locations.frame)
        }
        is_complete, sites = self._complete_rows(locations, coordinates, sampled)
        return PointTargets(locations.frame, is_complete, sites)

    def areas(
        self,
        predictor: Predictor,
        targets: Places,
        block: Numbers | None = None,
        columns: TargetColumns = LIKE_SAMPLES,
    ) -> AreaTargets:
        """Targets that are polygons, or points with a `block` on each."""
        is_polygons = are_polygons(targets)
        if is_polygons and block is not None:
            raise KrigingError(
                "The targets are polygons, which are their own blocks. Leave out block."
            )
        if isinstance(targets, gpd.GeoSeries):
            targets = gpd.GeoDataFrame(geometry=targets)
        frame: Any = targets
        if is_polygons:
            locations = self._locate(self._inner_points(frame), TargetColumns(crs=columns.crs))
        else:
            locations = self._locate(targets, columns)
            frame = locations.frame

        # A raster is read at each area's nodes, so it leaves no row incomplete here.
        rasters = _rasters_needed(predictor, frame)
        coordinates = self._coordinates_of(locations)
        placeholders = dict.fromkeys(rasters, np.zeros(coordinates.shape[1]))
        is_complete, sites = self._complete_rows(locations, coordinates, placeholders)
        covariates = {name: values for name, values in sites.columns.items() if name not in rasters}

        shapes: Shapes
        if is_polygons:
            shapes = Polygons.of(
                np.asarray(frame.geometry.array)[is_complete],
                locations.coordinates[:, is_complete],
                locations.crs or self.space.crs,
            )
        else:
            size = Block.of(block, len(self.observed.coordinates), self.space.crs)
            shapes = Blocks(sites.coordinates, self.space.crs, size)
        labels = row_labels(frame)[is_complete].tolist()
        areas = Areas(predictor, shapes, covariates, rasters, self.threads, labels)
        return AreaTargets(frame, is_complete, areas)

    def annotated(
        self, targets: Places, results: pd.DataFrame, columns: TargetColumns = LIKE_SAMPLES
    ) -> gpd.GeoDataFrame:
        """The targets' own columns and a geometry, and then the `results` for the same rows."""
        table = self._with_geometry(targets, columns)
        added = results.drop(columns=results.geometry.name) if has_geometry(results) else results
        taken = {str(name).lower() for name in table.columns} & set(map(str.lower, added.columns))
        if taken:
            raise KrigingError(f"The targets have a column {min(taken)!r} already. Rename it.")
        table = table.assign(**{name: values.array for name, values in added.items()})
        if not table.crs and self.space.crs is not None:
            table = table.set_crs(parse_crs(columns.crs) or self.space.crs)
        table.attrs = dict(results.attrs)
        return table

    def _with_geometry(self, targets: Places, columns: TargetColumns) -> gpd.GeoDataFrame:
        if has_geometry(targets):
            return targets
        if are_polygons(targets):
            return gpd.GeoDataFrame(geometry=targets)
        locations = self._locate(targets, columns)
        if has_geometry(locations.frame):
            return locations.frame
        coordinates = np.where(locations.present, locations.coordinates, np.nan)
        return with_points(locations.frame, coordinates, locations.crs or self.space.crs)

    def _inner_points(self, polygons: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
        """The same table, with a point inside each polygon in its place."""
        points = polygons.geometry.representative_point()
        if self.layout.z == "geometry" and polygons.has_z.any():
            points = points.force_3d(_heights_of(polygons))
        table = polygons.set_geometry(points.rename(polygons.geometry.name))
        return table.drop(columns=[self.layout.x, self.layout.y], errors="ignore")

    def _locate(self, targets: Places, columns: TargetColumns) -> Locations:
        return locate_like(
            read_table(targets),
            self.layout,
            self.space.crs,
            Layout(columns.x, columns.y),
            columns.crs,
            "the targets",
            self.observed.read_options,
        )

    def _complete_rows(
        self, locations: Locations, coordinates: Floats, sampled: Columns
    ) -> tuple[Booleans, Sites]:
        """Which rows have a place and all their covariates, and the sites of those."""
        covariates = {}
        has_gap = np.zeros(coordinates.shape[1], bool)
        for name, known in self.observed.columns.items():
            if name in sampled:
                covariates[name] = sampled[name]
            else:
                is_categorical = known.dtype == object
                read_options = self.observed.read_options
                values = covariate(locations.frame, name, read_options, is_categorical)[0]
                covariates[name] = spelt_like(values[locations.present], known)
            has_gap |= pd.isna(covariates[name])

        is_complete = locations.present.copy()
        sites = Sites(coordinates, covariates)
        if has_gap.any():
            is_complete[locations.present] = ~has_gap
            sites = sites[np.flatnonzero(~has_gap)]
        return is_complete, sites

    def _coordinates_of(self, locations: Locations) -> Floats:
        """Those of the targets that are present, in the samples' CRS."""
        coordinates = locations.coordinates
        labels = row_labels(locations.frame)
        if not locations.present.all():
            coordinates = coordinates[:, locations.present]
            labels = labels[locations.present]
        dims = len(self.observed.coordinates)
        if len(coordinates) != dims and coordinates.size:
            raise KrigingError(
                f"The samples have {dims} coordinates and the targets have {len(coordinates)}. "
                f"Give targets of shape (m, {dims})."
            )
        require_finite(coordinates, "The targets", labels)
        if locations.crs is None or self.space.crs is None:
            require_same_units(coordinates, self.observed.coordinates, self.space.crs)
            return coordinates
        coordinates = self.space.from_crs(coordinates, locations.crs, self.threads)
        require_finite(coordinates, f"In {crs_label(self.space.crs)}, the targets", labels)
        return coordinates


def _rasters_needed(predictor: Predictor, frame: pd.DataFrame) -> tuple[Hashable, ...]:
    """The covariates that come from rasters, as the targets have no column of them."""
    return tuple(name for name in predictor.rasters if name not in frame.columns)
