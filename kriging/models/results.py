"""The one way from a fitted model to a table or a grid, for models, indicators and series alike."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from operator import length_hint
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from ..arrays import Floats
from ..core.memory import require_memory
from ..errors import KrigingError
from ..geography.grid import Grid
from ..geography.layers import Layers
from ..geography.quadrature import Block, are_polygons
from ..inputs.arguments import Chunks, Numbers, Places, Rasters
from ..inputs.grids import MapExtent
from ..inputs.targets import PointTargets, TargetColumns
from ..io.rasters import Raster, split_covariates
from ..io.result_notes import NoteLog
from ..posterior.areas.blocks import over_areas
from ..posterior.areas.targets import Areas
from ..posterior.grids import Mapper
from ..posterior.indicators import IndicatorSet
from ..posterior.outputs import Outputs
from ..tables.source import table_on
from .directions import check_outputs, layers_of
from .fitted import FittedModel
from .grouping import reading_variances

_BYTES_FOR_A_RESULT = 24  # as it is computed, spread over the rows and put into the table
_NO_FACTOR_OF_AREAS = (
    "The local factor varies within a block or a polygon, so it is given only at points. Leave out "
    "local_factor=True; the areas' variances still allow for it."
)


@dataclass(frozen=True, eq=False)
class TableRequest:
    """What `predict` was asked for. Any file of `targets` has been read."""

    targets: Places
    columns: TargetColumns
    block: Numbers | None
    outputs: Outputs

    def __post_init__(self) -> None:
        if self.outputs.local_factor and self.is_of_areas:
            raise KrigingError(_NO_FACTOR_OF_AREAS)

    @property
    def is_of_areas(self) -> bool:
        """Whether the results are means over blocks or polygons."""
        return self.block is not None or are_polygons(self.targets)

    def annotated(self, fitted: FittedModel, results: pd.DataFrame) -> gpd.GeoDataFrame:
        """The targets' own columns and a geometry, and then their `results`."""
        return fitted.target_reader.annotated(self.targets, results, self.columns)


@dataclass(frozen=True, eq=False)
class GridRequest:
    """What `grid` was asked for, with the cells laid out and the rasters opened."""

    extent: MapExtent
    grid: Grid
    layers: Layers
    rasters: Mapping[Hashable, Raster]  # that take the place of the model's own
    block: Block | None
    outputs: Outputs
    chunks: Chunks | None
    log: NoteLog  # for the notes of a lazy grid's chunks

    def __post_init__(self) -> None:
        if self.outputs.local_factor and self.block is not None:
            raise KrigingError(_NO_FACTOR_OF_AREAS)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of one variable of one model's map."""
        return *self.layers.shape, *self.grid.shape


def rasters_of(covariates: Rasters | None, fitted: FittedModel) -> dict[Hashable, Raster]:
    """Opens the `covariates` argument of a grid."""
    if not (covariates is None or isinstance(covariates, Mapping)):
        raise KrigingError(f"A grid's covariates must be {{name: raster}}, not {covariates!r}.")
    return split_covariates(covariates, fitted.input_data.observed.read_options)[1]


def build_table(
    fitted: FittedModel,
    request: TableRequest,
    names: list[str],
    at_points: Callable[[PointTargets], Floats],
    at_areas: Callable[[Areas], Floats],
) -> pd.DataFrame:
    """A table on the targets' index, with NaN in the rows that lack a place or a covariate.

    Parameters
    ----------
    fitted
        The model in whose way the targets are read.
    names
        The table's columns.
    at_points, at_areas
        Give a row of results for each name, at points or as means over areas.
    """
    is_scalar = getattr(request.targets, "shape", None) == ()
    count = 1 if is_scalar else length_hint(request.targets)
    what = f"{len(names):,} results at {count:,} targets"
    require_memory(_BYTES_FOR_A_RESULT * len(names) * count, what, "Give fewer at a time.")

    reader = fitted.target_reader
    targets: Any
    if request.is_of_areas:
        targets = reader.areas(fitted.predictor, request.targets, request.block, request.columns)
        results = at_areas(targets.areas)
    else:
        targets = reader.points(fitted.predictor, request.targets, request.columns)
        results = at_points(targets)
    columns = np.full((len(names), len(targets.frame)), np.nan)
    columns[:, targets.is_complete] = results
    return table_on(targets.frame, dict(zip(names, columns, strict=True)))


def table_of(fitted: FittedModel, request: TableRequest) -> pd.DataFrame:
    """One model's outputs at the targets."""
    outputs = request.outputs
    if fitted.compass is not None:
        check_outputs(outputs)
        plain = replace(request, outputs=Outputs())
        first, second = (table_of(component, plain) for component in fitted.components)
        vectors = np.stack([first["prediction"], second["prediction"], first["variance"]])
        layers = layers_of(fitted.compass.circle, vectors, outputs)
        return table_on(first, dict(zip(outputs.names, layers, strict=True)))

    def at_points(targets: PointTargets) -> Floats:
        sites = targets.sites
        variances = reading_variances(fitted, targets)
        return fitted.predictor.at_points(sites.coordinates, sites.columns, outputs, variances)

    table = build_table(
        fitted, request, outputs.names, at_points, lambda areas: over_areas(areas, outputs)
    )
    fitted.predictor.report_conditioning()
    return table


def arrays_of(
    fitted: FittedModel, request: GridRequest, indicators: IndicatorSet | None = None
) -> list[Any]:
    """An array for each of one model's outputs on the grid, or for each indicator's shares."""
    if fitted.compass is not None:
        check_outputs(request.outputs)
        plain = replace(request, outputs=Outputs())
        first, second = (arrays_of(component, plain) for component in fitted.components)
        vectors = np.stack([first[0], second[0], first[1]])
        return list(layers_of(fitted.compass.circle, vectors, request.outputs))
    mapper = Mapper(
        fitted.predictor.with_rasters(request.rasters),
        fitted.grid_planner.cover(request.grid, request.extent),
        request.block,
        request.outputs,
        math.prod(request.shape),
        indicators,
    )
    arrays = mapper.arrays(request.grid, request.layers, request.chunks, request.log)
    fitted.predictor.report_conditioning()
    return arrays
