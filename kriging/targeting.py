"""From the targets and grids that users give to places in the samples' CRS."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr
from pyproj import CRS

from .areas import Areas
from .arrays import Booleans, Floats, finite_numbers, require_finite
from .errors import KrigingError
from .geography.columns import covariate
from .geography.crs import crs_label, parse_crs, reproject
from .geography.dataset import grid_of
from .geography.grid import Grid, grid_over, levels_over
from .geography.locations import Layout, Locations, has_geometry, locate
from .geography.nodes import POLYGON_NODES, Block, are_polygons, nodes_in
from .geography.observations import Observations
from .io.reading import is_path, read_grid, read_table
from .joint import Sites
from .predictor import Predictor


@dataclass(frozen=True, eq=False)
class Targeting:
    observed: Observations
    layout: Layout
    crs: CRS | None
    threads: int | None

    def points(
        self,
        predictor: Predictor,
        targets: Any,
        x: Hashable = None,
        y: Hashable = None,
        crs: Any = None,
    ) -> tuple[pd.DataFrame, Booleans, Sites]:
        """The targets' table, its rows that have a place and all their covariates, and those."""
        where = self._locate(read_table(targets), x, y, crs)
        frame, complete = where.frame, where.present.copy()
        coordinates, columns = self._coordinates(where), {}
        for name, known in self.observed.columns.items():
            if name in predictor.rasters and name not in frame.columns:
                columns[name] = predictor.sampled(name, coordinates, self.threads)
            else:
                column = covariate(frame, name, self.observed.missing, known.dtype == object)
                columns[name] = column[where.present]
        sites = Sites(coordinates, columns)
        if columns and (gaps := np.any([pd.isna(own) for own in columns.values()], axis=0)).any():
            complete[where.present], sites = ~gaps, sites[np.flatnonzero(~gaps)]
        return frame, complete, sites

    def areas(
        self, predictor: Predictor, targets: Any, block: Any, *columns: Any
    ) -> tuple[pd.DataFrame, Booleans, Areas]:
        """As `points`, for polygons or for a block on each point. `columns` are x, y and crs."""
        nodes: Callable[[slice], Floats]
        if not are_polygons(targets):
            frame, complete, sites = self.points(predictor, targets, *columns)
            shape = Block.of(block, len(self.observed.coordinates), self.crs)
            nodes, weights = (lambda part: shape.around(sites.coordinates[:, part])), shape.weights
        elif block is not None:
            raise KrigingError(
                "The targets are polygons, which are their own blocks. Leave out block."
            )
        else:
            frame = (
                gpd.GeoDataFrame(geometry=targets)
                if isinstance(targets, gpd.GeoSeries)
                else targets
            )
            inner = frame.set_geometry(
                frame.geometry.representative_point().rename(frame.geometry.name)
            )
            inner = inner.drop(columns=[self.layout.x, self.layout.y], errors="ignore")
            _, complete, sites = self.points(predictor, inner, None, None, columns[-1])
            shapes, crs = (
                np.asarray(frame.geometry.array)[complete],
                frame.crs or parse_crs(columns[-1]),
            )
            nodes = partial(self._polygon_nodes, shapes, crs or self.crs, sites.coordinates)
            weights = np.full(POLYGON_NODES, 1 / POLYGON_NODES)
        varying = tuple(name for name in predictor.rasters if name not in frame.columns)
        return frame, complete, Areas(sites, nodes, weights, varying)

    def _polygon_nodes(self, shapes: Any, crs: CRS | None, centres: Floats, part: slice) -> Floats:
        ground = np.stack([nodes_in(shape, crs) for shape in shapes[part]], axis=2)
        if crs is not None and self.crs is not None:
            ground = reproject(ground.reshape(2, -1), crs, self.crs, self.threads).reshape(
                ground.shape
            )
        return np.vstack([ground, np.repeat(centres[2:, None, part], POLYGON_NODES, axis=1)])

    def _locate(self, targets: Any, x: Hashable, y: Hashable, crs: Any) -> Locations:
        layout = Layout(x, y)
        if isinstance(targets, pd.DataFrame | gpd.GeoSeries):
            own = self.layout
            named = own.x is not None and {own.x, own.y} - {None} <= set(targets.keys())
            if named and layout == Layout() and not (has_geometry(targets) and self.crs):
                return locate(targets, own, crs or self.crs or "planar", "the targets")
            layout = Layout(x, y, own.z)
        return locate(targets, layout, crs, "the targets")

    def _coordinates(self, where: Locations) -> Floats:
        """Those of the targets that are present, in the samples' CRS."""
        coordinates, index = where.coordinates, where.frame.index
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
        coordinates = reproject(coordinates, where.crs, self.crs, self.threads)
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
        self, resolution: Any, bounds: Any, like: Any, to_crs: Any, z: Any
    ) -> tuple[Grid, Floats | None]:
        """The grid and, for samples with a z, its levels."""
        if len(self.observed.coordinates) != 3:
            if z is not None:
                raise KrigingError("z needs samples with three coordinates. Name their z in fit.")
            return self.grid(resolution, bounds, like, to_crs), None
        thickness = None
        if np.shape(resolution) == (3,):
            *resolution, thickness = resolution
        if z is None and "z" in getattr(like, "dims", ()):
            z = like["z"].to_numpy()
        levels = np.array(finite_numbers("z", z))
        if z is not None and (thickness is not None or len(levels) == 0):
            raise KrigingError("Give one or more levels as z, or else a third resolution.")
        grid = self._ground(resolution, bounds, like, to_crs)
        return grid, levels_over(self.observed.coordinates[2], thickness) if z is None else levels

    def grid(self, resolution: Any, bounds: Any, like: Any, to_crs: Any) -> Grid:
        self.require_map()
        return self._ground(resolution, bounds, like, to_crs)

    def _ground(self, resolution: Any, bounds: Any, like: Any, to_crs: Any) -> Grid:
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
        if crs is None:
            grid = grid_over(coordinates, self.crs, resolution, bounds)
            self._require_same_units(np.stack([grid.x[[0, -1]], grid.y[[0, -1]]]))
            return grid
        if self.crs is None:
            raise KrigingError(f"to_crs={to_crs!r} needs the samples' CRS. Give crs to fit.")
        projected = reproject(coordinates, self.crs, crs)
        if bounds is None:
            require_finite(projected, f"In {crs_label(crs)}, the samples")
        grid = grid_over(projected, crs, resolution, bounds)
        if bounds is not None and grid.is_near(coordinates) and not grid.is_near(projected):
            raise KrigingError(
                f"bounds={bounds!r} fit the samples' own CRS, but must be in the output's, "
                f"{crs_label(crs)}, where they are nowhere near the samples."
            )
        return grid
