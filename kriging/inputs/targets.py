"""From the targets and grids that users give to places in the samples' CRS."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr
from pyproj import CRS

from ..arrays import Booleans, Floats, require_finite
from ..errors import KrigingError, positive_number
from ..geography.cover import Cover, Limit, OnEarth, Reach, hull_of
from ..geography.crs import crs_label, parse_crs
from ..geography.dataset import grid_of
from ..geography.grid import Grid, grid_over
from ..geography.layers import Layers, filled_cells, levels_of, times_of
from ..geography.mask import Outline, points_within
from ..geography.quadrature import Block, Blocks, Polygons, Shapes, are_polygons
from ..geography.space import Space
from ..io.paths import is_path
from ..io.reading import POLYGONS, read_table
from ..io.templates import read_grid
from ..posterior.areas.targets import Areas
from ..posterior.predictor import Predictor
from ..posterior.sites import Sites, sites_in
from ..statistics.trends import Columns
from ..tables.columns import covariate, spelt_like
from ..tables.locations import Layout, Locations, has_geometry, locate_like
from ..tables.observations import Observations
from ..tables.provenance import row_labels
from ..tables.source import with_points


def is_hull(mask: Any) -> bool:
    """Whether the `mask` argument asks for the samples' convex hull."""
    return isinstance(mask, str) and mask.lower() == "hull"


def outline_of(mask: Any) -> Outline | None:
    """The polygons of the `mask` argument, if it has any."""
    if mask is None or is_hull(mask):
        return None
    return mask if isinstance(mask, Outline) else Outline.of(read_table(mask, None, POLYGONS))


@dataclass(frozen=True, eq=False)
class Targeting:
    observed: Observations
    layout: Layout
    space: Space
    threads: int | None

    @property
    def crs(self) -> CRS | None:
        """That of the samples."""
        return self.space.crs

    def points(
        self,
        predictor: Predictor,
        targets: Any,
        x: Hashable = None,
        y: Hashable = None,
        crs: Any = None,
    ) -> tuple[pd.DataFrame, Booleans, Sites]:
        """The targets' table, its rows that have a place and all their covariates, and those."""
        where = self._located(targets, x, y, crs)
        coordinates = self._coordinates(where)
        sampled = {
            name: predictor.sampled(name, coordinates, self.threads)
            for name in self._rasters_for(predictor, where.frame)
        }
        return where.frame, *self._complete(where, coordinates, sampled)

    def areas(
        self,
        predictor: Predictor,
        targets: Any,
        block: Any = None,
        x: Hashable = None,
        y: Hashable = None,
        crs: Any = None,
    ) -> tuple[pd.DataFrame, Booleans, Areas]:
        """As `points`, for polygons or for a block on each point."""
        is_polygons = are_polygons(targets)
        if is_polygons and block is not None:
            raise KrigingError(
                "The targets are polygons, which are their own blocks. Leave out block."
            )
        if isinstance(targets, gpd.GeoSeries):
            targets = gpd.GeoDataFrame(geometry=targets)
        if is_polygons:
            inner = targets.geometry.representative_point().rename(targets.geometry.name)
            points = targets.set_geometry(inner)
            points = points.drop(columns=[self.layout.x, self.layout.y], errors="ignore")
            where, frame = self._located(points, None, None, crs), targets
        else:
            where = self._located(targets, x, y, crs)
            frame = where.frame
        rasters = self._rasters_for(predictor, frame)
        coordinates = self._coordinates(where)
        anywhere = dict.fromkeys(rasters, np.zeros(coordinates.shape[1]))
        complete, sites = self._complete(where, coordinates, anywhere)
        shapes: Shapes
        if is_polygons:
            geometries = np.asarray(frame.geometry.array)[complete]
            shapes = Polygons.of(geometries, where.coordinates[:, complete], where.crs or self.crs)
        else:
            size = Block.of(block, len(self.observed.coordinates), self.crs)
            shapes = Blocks(sites.coordinates, self.crs, size)
        columns = {name: values for name, values in sites.columns.items() if name not in rasters}
        return frame, complete, Areas(predictor, shapes, columns, rasters, self.threads)

    def _located(self, targets: Any, x: Hashable, y: Hashable, crs: Any) -> Locations:
        table, read_options = read_table(targets), self.observed.read_options
        return locate_like(
            table, self.layout, self.crs, Layout(x, y), crs, "the targets", read_options
        )

    @staticmethod
    def _rasters_for(predictor: Predictor, frame: pd.DataFrame) -> tuple[Hashable, ...]:
        """The covariates that come from rasters, as the targets have no column of them."""
        return tuple(name for name in predictor.rasters if name not in frame.columns)

    def _complete(
        self, where: Locations, coordinates: Floats, sampled: Columns
    ) -> tuple[Booleans, Sites]:
        """The rows that have a place and all their covariates, and those."""
        complete, columns = where.present.copy(), {}
        for name, known in self.observed.columns.items():
            if name in sampled:
                columns[name] = sampled[name]
            else:
                column = covariate(
                    where.frame, name, self.observed.read_options, known.dtype == object
                )[0]
                columns[name] = spelt_like(column[where.present], known)
        sites = Sites(coordinates, columns)
        if columns and (gaps := np.any([pd.isna(row) for row in columns.values()], axis=0)).any():
            complete[where.present], sites = ~gaps, sites[np.flatnonzero(~gaps)]
        return complete, sites

    def sites(
        self, predictor: Predictor, given: Any, what: str
    ) -> tuple[pd.DataFrame | None, Sites]:
        """Those of a grid, of points with their rows, or spread over polygons."""
        given, rows = read_table(given), None
        if (coordinates := points_within(given, self.crs)) is not None:
            self.require_map()
            sites = self.points(predictor.with_rasters({}), coordinates.T)[2]
        elif isinstance(given, xr.Dataset | xr.DataArray):
            grid, layers = self.volume(None, None, given, None)
            inside = self.cover(grid, None, None).inside_at(grid, layers.levels())
            inside &= filled_cells(given, layers.axes)
            sites = sites_in(predictor.with_rasters({}), grid, layers.levels(), inside)[1]
        else:
            frame, complete, sites = self.points(predictor, given)
            rows = frame[complete]
        if len(sites) == 0:
            raise KrigingError(f"{what} holds no place at which the model can predict.")
        return rows, sites

    def joined(
        self, targets: Any, results: pd.DataFrame, options: dict[str, Any]
    ) -> gpd.GeoDataFrame:
        """The targets' own columns and a geometry, and then the results."""
        if not has_geometry(targets):
            if are_polygons(targets):
                targets = gpd.GeoDataFrame(geometry=targets)
            else:
                where = self._located(targets, *map(options.get, ("x", "y", "crs")))
                coordinates = np.where(where.present, where.coordinates, np.nan)
                frame = where.frame
                targets = (
                    frame
                    if has_geometry(frame)
                    else with_points(frame, coordinates, where.crs or self.crs)
                )
        added = results.drop(columns=results.geometry.name) if has_geometry(results) else results
        if taken := {str(name).lower() for name in targets.columns} & set(
            map(str.lower, added.columns)
        ):
            raise KrigingError(f"The targets have a column {taken.pop()!r} already. Rename it.")
        table = targets.assign(**{name: own.array for name, own in added.items()})
        table = (
            table
            if table.crs or self.crs is None
            else table.set_crs(parse_crs(options.get("crs")) or self.crs)
        )
        table.attrs = dict(results.attrs)
        return table

    def _coordinates(self, where: Locations) -> Floats:
        """Those of the targets that are present, in the samples' CRS."""
        coordinates, index = where.coordinates, row_labels(where.frame)
        if not where.present.all():
            coordinates, index = coordinates[:, where.present], index[where.present]
        dims = len(self.observed.coordinates)
        if len(coordinates) != dims and coordinates.size:
            raise KrigingError(
                f"The samples have {dims} coordinates and the targets have {len(coordinates)}. "
                f"Give targets of shape (m, {dims})."
            )
        require_finite(coordinates, "The targets", index)
        if where.crs is None or self.crs is None:
            self._require_same_units(coordinates)
            return coordinates
        coordinates = self.space.from_crs(coordinates, where.crs, self.threads)
        require_finite(coordinates, f"In {crs_label(self.crs)}, the targets", index)
        return coordinates

    def _require_same_units(self, targets: Floats) -> None:
        """Refuses targets in degrees for samples in metres, where no CRS tells them apart."""
        samples = self.observed.coordinates[:2]
        if len(samples) < 2 or targets.size == 0:
            return
        low, high = samples.min(axis=1), samples.max(axis=1)
        if max(abs(low).max(), abs(high).max()) < 1000 or abs(targets[0, 0]) > 360:
            return
        degrees = np.abs(targets[0]).max() <= 360 and np.abs(targets[1]).max() <= 90
        away = np.linalg.norm(np.maximum(0, np.maximum(low, -high)))
        if degrees and away > max(1e4, 3 * np.linalg.norm(high - low)):
            raise KrigingError(
                f"The targets, such as {tuple(targets[:, 0].tolist())}, look like degrees, and are "
                f"nowhere near the samples, in {crs_label(self.crs)}. Give both their CRS."
            )

    def require_map(self) -> None:
        if (dims := len(self.observed.coordinates)) != 2:
            raise KrigingError(
                f"The samples have {dims} coordinates, not 2. Give the places as points."
            )

    def volume(
        self,
        resolution: Any,
        bounds: Any,
        like: Any,
        to_crs: Any,
        z: Any = None,
        time: Any = None,
        mask: Any = None,
    ) -> tuple[Grid, Layers]:
        """The grid, and the levels and times at which samples that have them are mapped.

        Without `bounds` or `like`, the grid covers the samples and any polygons of a `mask`.
        """
        coordinates, timed = self.observed.coordinates, self.layout.time is not None
        if (dims := len(coordinates) - timed) not in (2, 3):
            raise KrigingError(
                f"The samples have {dims} coordinates, not 2 or 3. Give the places as points."
            )
        if z is not None and dims == 2:
            raise KrigingError("z needs samples with three coordinates. Name their z in fit.")
        if time is not None and not timed:
            raise KrigingError("time needs samples that have one. Name their time column in fit.")
        z, time = (
            like[name].to_numpy()
            if given is None and name in getattr(like, "coords", ())
            else given
            for name, given in (("z", z), ("time", time))
        )
        thickness = None
        if dims == 3 and np.shape(resolution) == (3,):
            *resolution, thickness = resolution
        grid, levels, times = self._ground(resolution, bounds, like, to_crs, mask), None, None
        if dims == 3:
            levels = levels_of(z, thickness, self.space.to_crs(coordinates, grid.crs)[2])
        if timed:
            times = times_of(time, coordinates[-1], self.layout.dated)
        return grid, Layers(levels, times, self.layout.dated)

    def cover(self, grid: Grid, mask: Any, max_distance: Any) -> Cover:
        """The limits of a map on this grid."""
        coordinates, limits = self.observed.coordinates, list[Limit]()
        if OnEarth.is_needed(grid, coordinates, self.crs):
            limits.append(OnEarth())
        if is_hull(mask):
            limits.append(hull_of(coordinates, self.crs, grid).mask_on(grid))
        elif (outline := outline_of(mask)) is not None:
            limits.append(outline.mask_on(grid))
        if max_distance is not None:
            distance = positive_number("max_distance", max_distance)
            limits.append(Reach(coordinates, self.space, distance, self.threads))
        return Cover(tuple(limits))

    def notes_on_mask(self, grid: Grid, mask: Any) -> list[str]:
        """Says so if a grid without given bounds could not take in all of a mask."""
        samples = self.space.to_crs(self.observed.coordinates, grid.crs)
        if (outline := outline_of(mask)) is None or outline.points_to_cover(samples, grid.crs)[1]:
            return []
        return [
            "The mask reaches far beyond the samples, and is cut off. Give bounds to map it all."
        ]

    def _ground(self, resolution: Any, bounds: Any, like: Any, to_crs: Any, mask: Any) -> Grid:
        if like is not None:
            if not (resolution is None and bounds is None and to_crs is None):
                raise KrigingError("like sets the resolution, bounds and CRS. Leave those out.")
            if not (is_path(like) or isinstance(like, xr.Dataset | xr.DataArray)):
                raise KrigingError(f"like must be a raster or its path, not {type(like).__name__}.")
            grid = read_grid(like) if is_path(like) else grid_of(like)
            if grid.crs is None or self.crs is None:
                self._require_same_units(np.stack([grid.x[[0, -1]], grid.y[[0, -1]]]))
            return Grid(grid.x, grid.y, grid.steps, grid.crs or self.crs)

        coordinates, crs = self.observed.coordinates, parse_crs(to_crs, "to_crs")
        if crs is not None and self.crs is None:
            raise KrigingError(f"to_crs={to_crs!r} needs the samples' CRS. Give crs to fit.")
        projected, to_cover = self.space.to_crs(coordinates, crs), None
        if bounds is None:
            require_finite(projected, f"In {crs_label(crs)}, the samples")
            if (outline := outline_of(mask)) is not None:
                to_cover = outline.points_to_cover(projected, crs or self.crs)[0]
        grid = grid_over(projected, crs or self.crs, resolution, bounds, to_cover)
        if crs is None:
            self._require_same_units(np.stack([grid.x[[0, -1]], grid.y[[0, -1]]]))
        elif bounds is not None and grid.is_near(coordinates) and not grid.is_near(projected):
            raise KrigingError(
                f"bounds={bounds!r} fit the samples' own CRS, but must be in the output's, "
                f"{crs_label(crs)}, where they are nowhere near the samples."
            )
        return grid
