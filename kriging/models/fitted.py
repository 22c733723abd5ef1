"""The record of a fit, from which results, summaries, reports and saved files are made."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd

from ..arrays import Floats
from ..core.threads import single_threaded_blas
from ..inputs.grids import GridPlanner
from ..inputs.samples import InputData
from ..inputs.targets import TargetReader
from ..kernels import Kernel
from ..notes import collecting_notes
from ..posterior.predictor import Predictor
from ..posterior.simulation import ConditionalSimulation
from ..posterior.sites import Sites
from ..solvers.factor_cache import FactorCache
from ..solvers.prior_draws import generator
from ..statistics.directions import Circle
from ..statistics.likelihood import log_likelihood
from ..statistics.observation.propagation import BadReadings
from ..statistics.trends import TrendArgument
from ..tables.provenance import Stamp
from ..tables.source import with_points
from .options import FitOptions
from .variogram import Variogram, variogram_of


class Candidate(NamedTuple):
    """A model that the automatic fit tried, and its scores on held-out blocks."""

    kernel: Kernel
    trend: TrendArgument
    transform: str | None
    noise: float | None
    crps: float
    rmse: float
    coverage95: float


class Compass(NamedTuple):
    """What a model of directions has, besides that of their vectors' first component."""

    circle: Circle
    second: "FittedModel"


@dataclass(frozen=True, eq=False)
class FittedModel:
    """All that a fit has settled. `Model` is its public face.

    Attributes
    ----------
    kernel
        The kernel, with every parameter known.
    options
        The arguments of `fit` that give this model again, with nothing left to choose or estimate.
    input_data
        The samples as they were read.
    predictor
        Kriges from those samples.
    candidates
        The automatic model and its runners-up, best first. There are none for a given kernel.
    notes
        What was left out or altered in reading and fitting.
    bad_readings
        The outliers, under Student's errors.
    compass
        For directions. The predictor and the training data are then those of the first component.
    """

    kernel: Kernel
    options: FitOptions
    input_data: InputData
    predictor: Predictor
    candidates: tuple[Candidate, ...]
    notes: tuple[str, ...]
    bad_readings: BadReadings
    compass: Compass | None = None

    @property
    def components(self) -> "tuple[FittedModel, FittedModel]":
        """For directions, the model of each component by itself."""
        assert self.compass is not None
        return replace(self, compass=None), self.compass.second

    @property
    def name(self) -> str:
        """The name of the variable that is kriged."""
        return self.input_data.observed.name

    @property
    def sample_count(self) -> int:
        """The number of rows that were used, repeats included."""
        return len(self.input_data.observed.values)

    @property
    def sample_coordinates(self) -> Floats:
        """The coordinates of the predictor's samples, in its order, of shape (d, n)."""
        return self.input_data.training.coordinates[:, self.predictor.samples.rows]

    @property
    def target_reader(self) -> TargetReader:
        """Reads points and polygons as the samples were read."""
        data = self.input_data
        return TargetReader(data.observed, data.layout, data.space, self.predictor.threads)

    @property
    def grid_planner(self) -> GridPlanner:
        """Lays out maps around the samples."""
        data = self.input_data
        coordinates = data.observed.coordinates
        return GridPlanner(coordinates, data.layout, data.space, self.predictor.threads)

    @property
    def input_files(self) -> list[Stamp]:
        """The files that the model was made from, which no result may replace."""
        return self.input_data.files

    @property
    def notes_with_caution(self) -> tuple[str, ...]:
        """The notes, and any on the system's conditioning, for which it must be factored."""
        caution = self.predictor.solver.caution
        return (*self.notes, caution) if caution else self.notes

    def samples_table(self) -> gpd.GeoDataFrame:
        """The rows that were used, with their value and their place."""
        observed = self.input_data.observed
        index = self.input_data.source.frame.index[observed.kept]
        name = "geometry_" if self.name == "geometry" else self.name
        table = pd.DataFrame({name: observed.values}, index)
        return with_points(table, observed.coordinates, self.predictor.space.crs)

    def log_likelihood(self) -> float:
        """That of the transformed values or, for directions, of both components."""
        if self.compass is not None:
            return sum(component.log_likelihood() for component in self.components)
        predictor = self.predictor
        total = log_likelihood(predictor.solver, self.options.likelihood == "reml")
        training = self.input_data.training
        if training.observation.is_plain:
            return total
        propagation = training.propagation(
            predictor.samples, predictor.trend, predictor.transform, predictor.threads
        )
        return total + propagation.log_scale(predictor.description, predictor.samples)

    def _imputed_values(self) -> Floats:
        """One draw of the field at the samples, as a pseudo-observation has a noise of its own."""
        predictor = self.predictor
        training = self.input_data.training
        samples = predictor.samples
        columns = {name: column[samples.rows] for name, column in training.columns.items()}
        coordinates = self.sample_coordinates
        simulation = ConditionalSimulation(predictor, self.kernel, coordinates, 1, generator(0))
        with collecting_notes(), single_threaded_blas():
            draw = simulation.field_at(Sites(coordinates, columns))
        draw -= predictor.trend.known_mean(coordinates)
        is_exact = (samples.noise == 0) & (not samples.group_variances)
        return np.where(is_exact, samples.values, draw)

    def variogram(self, **bins: Any) -> Variogram:
        """The variogram of the main variable's residuals, transformed and levelled."""
        samples = self.predictor.samples
        if not self.input_data.training.observation.is_plain:
            samples = replace(samples, values=self._imputed_values())
        elif samples.group_variances:
            errors = self.predictor.solver.estimated_group_errors
            samples = replace(samples, values=samples.values - errors)
        is_main = samples.variables == 0
        positions = samples.positions[:, is_main]
        residuals = samples.residuals()[:, is_main]
        threads = self.predictor.threads
        return variogram_of(self.input_data, positions, residuals, [], threads, **bins)

    def with_notes(self, *notes: str) -> "FittedModel":
        """The same model with these notes, each once, in place of its own."""
        return replace(self, notes=tuple(dict.fromkeys(notes)))

    def with_cache(self, cache: FactorCache) -> "FittedModel":
        """The same model, whose factor is kept only until others in the cache need the room."""
        compass = self.compass
        if compass is not None:
            compass = compass._replace(second=compass.second.with_cache(cache))
        predictor = replace(self.predictor, cache=(cache, self.kernel))
        return replace(self, predictor=predictor, compass=compass)
