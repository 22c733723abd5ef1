"""From a file back to its models. Each is fitted again, with nothing left to choose."""

from __future__ import annotations  # so that help() shows the types by their short names

import os
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from msgspec import structs
from numpy.typing import NDArray
from pyproj import CRS

from ..arrays import Floats, require_finite
from ..core.threads import count_threads, single_threaded_blas
from ..covariance.description import Description, is_plain, with_power_constant
from ..errors import KrigingError
from ..geography.crs import parse_crs
from ..geography.dataset import to_dataset
from ..geography.grid import Grid
from ..inputs.arguments import FilePath
from ..inputs.samples import InputData, Secondary
from ..io.model_file import ModelFile, opened
from ..io.model_header import (
    METHOD_OF_VERSION_1,
    CandidateEntry,
    CovariateEntry,
    ModelEntry,
    Name,
    NewerFileError,
    ObservationEntry,
    RasterEntry,
    SeriesEntry,
)
from ..io.paths import existing, stamp_of
from ..io.rasters import Raster, as_levels
from ..kernels import parse_kernel
from ..solvers.choice import Method
from ..solvers.neighborhoods import Neighborhood, Neighbors
from ..solvers.samples import Samples
from ..tables.groups import Groups
from ..tables.locations import Layout
from ..tables.observations import Observations
from ..tables.provenance import KEY, Provenance
from ..tables.read_options import ReadOptions
from ..tables.source import Source
from .fitted import Candidate, FittedModel
from .fitting import MethodRule, fit_input_data
from .indicators import Indicators
from .local_variance import restored
from .model import Model
from .options import OPTIONS, FitOptions
from .plan import FitPlan
from .series.model import ModelSeries

_MAX_EXACT_IN_VERSION_1 = 10_000
_RASTER_TOLERANCE = 1e-6  # relative; a raster that was copied in single precision is the same


def _method_in_version_1(
    description: Description, samples: Samples, neighbors: Neighbors
) -> Method:
    """The rule by which the release that wrote version 1 chose. It must not follow today's."""
    if isinstance(neighbors, Neighborhood):
        return "exact" if neighbors.takes_all(len(samples)) else "moving_window"
    if neighbors == "all" or len(samples) <= _MAX_EXACT_IN_VERSION_1:
        return "exact"
    domain = samples.domain
    if domain.spatial_dims <= 3 and is_plain(with_power_constant(description, domain), domain.dims):
        return "patches"
    return "residual_windows"


def _method_rule(entry: ModelEntry, plan: FitPlan) -> MethodRule:
    """The rule that gives the file's method, whatever the limits are today."""
    if entry.method == METHOD_OF_VERSION_1:
        return _method_in_version_1
    method: Any = entry.method
    if method not in get_args(Method):
        raise NewerFileError(f"uses the method {method!r}, which is new. Upgrade the package.")
    if method == "moving_window" and not isinstance(plan.neighbors, Neighborhood):
        raise ValueError("its moving window has no neighbourhood")
    return lambda description, samples, neighbors: method


def _plan_of(entry: ModelEntry, threads: int | None) -> FitPlan:
    unknown = entry.options.keys() - OPTIONS.keys()
    if unknown:
        raise NewerFileError(
            f"uses the option {min(unknown)!r}, which is new. Upgrade the package."
        )
    options = replace(FitOptions(**entry.options), threads=threads)
    if entry.groups is not None and options.groups is None:
        options = replace(options, groups=())  # stands for the labels, which are among the arrays
    plan = FitPlan.of(options)
    if entry.groups is not None and plan.group_variances is None:
        raise ValueError("its groups have no variances")
    if plan.kernel is None or plan.kernel.free_parameters:
        raise ValueError("its kernel is incomplete")
    return plan


def _candidate(entry: CandidateEntry) -> Candidate:
    kernel, trend, transform, noise, *scores = entry
    crps, rmse, coverage = np.array(scores, float).tolist()  # null stands for NaN
    return Candidate(parse_kernel(kernel), trend, transform, noise, crps, rmse, coverage)


class _Unpacker:
    """Makes fitted models from the entries and the arrays of one file."""

    def __init__(self, file: ModelFile, path: Path, threads: int | None) -> None:
        self._file = file
        self._path = path
        self._threads = threads
        self._stored_rasters: dict[str, Any] = {}

    def model(self, entry: ModelEntry, key: str) -> FittedModel:
        plan = _plan_of(entry, self._threads)
        input_data = self._input_data(entry, plan, key)
        noise = plan.options.noise
        if noise is None:
            noise = input_data.observed.noise
        groups = input_data.observed.groups
        if groups is not None and isinstance(plan.options.groups, tuple):
            labels = np.full(len(input_data.observed.kept), None, object)
            labels[input_data.observed.kept] = np.array([*groups.labels, None], object)[
                groups.numbers
            ]
            plan = replace(plan, options=replace(plan.options, groups=labels))
        if entry.has_sizes and plan.sizes is None:  # they were given as an array
            name = "exposure" if plan.distribution == "poisson" else "trials"
            sizes: dict[str, Any] = {name: np.full(len(input_data.observed.kept), np.nan)}
            sizes[name][input_data.observed.kept] = input_data.observed.sizes
            plan = replace(plan, options=replace(plan.options, **sizes))
        # The noise is among the samples already, even if it came from a column called "fit".
        without_noise = replace(plan, options=replace(plan.options, noise=0.0))
        pseudo = None
        if entry.observation is not None:
            input_data, pseudo = self._observation(entry.observation, input_data, key)
        fitted = fit_input_data(input_data, without_noise, _method_rule(entry, plan), pseudo)
        predictor = fitted.predictor
        if entry.candidates and fitted.compass is None:
            predictor = predictor.with_usual_range(input_data.training.observation.credible_values)
        if entry.local_variance is not None:
            dims = predictor.samples.domain.dims
            local_variance = restored(entry.local_variance, self._file, f"{key}.local", dims)
            predictor = predictor.with_local_variance(local_variance)
        has_local_variance = predictor.local_variance is not None
        return replace(
            fitted,
            options=replace(fitted.options, noise=noise, local_variance=has_local_variance),
            predictor=predictor,
            candidates=tuple(map(_candidate, entry.candidates)),
            notes=input_data.observed.notes,
        )

    def _observation(
        self, entry: ObservationEntry, input_data: InputData, key: str
    ) -> tuple[InputData, Floats]:
        """The samples with their bounds and their suspects, and their pseudo-observations."""
        training = input_data.training
        shape = input_data.observed.values.shape
        if entry.has_sides:
            sides = self._file.array(f"{key}.sides", np.intp, shape)
            training = training.observed_as(sides=np.sign(sides).astype(np.int8))
        if entry.has_suspects:
            training = training.observed_as(
                distribution="student",
                suspects=self._file.array(f"{key}.suspects", bool, shape),
                supported=self._file.array(f"{key}.supported", bool, shape),
            )
        pseudo = self._file.numbers(f"{key}.pseudo", (2, len(training.raw)))
        if pseudo[1].min() < 0:
            raise ValueError("its pseudo-observations have a negative noise")
        return replace(input_data, training=training), pseudo

    def _input_data(self, entry: ModelEntry, plan: FitPlan, key: str) -> InputData:
        file = self._file
        crs = parse_crs(entry.crs)
        coordinates = file.numbers(f"{key}.coordinates", (None, None))
        require_finite(coordinates, "The samples")
        dims, count = coordinates.shape
        kept = file.array(f"{key}.kept", bool, (None,))
        values = file.numbers(f"{key}.values", (count,))
        noise = file.numbers(f"{key}.noise", (count,))
        noise.flags.writeable = False
        if kept.sum() != count or noise.min() < 0:
            raise ValueError("its samples do not add up")

        notes = list(entry.notes)
        columns: dict[Hashable, NDArray[Any]] = {}
        rasters: dict[Hashable, Raster] = {}
        for number, covariate in enumerate(entry.covariates):
            name = covariate.name
            member = f"{key}.covariate{number}"
            columns[name] = self._covariate(covariate, member, count)
            if covariate.raster is None:
                continue
            try:
                raster = self._raster(covariate.raster, name, member, plan.read_options)
                is_unchanged = self._gives(raster, coordinates, crs, columns[name])
            except KrigingError:
                is_unchanged = False
            if is_unchanged:
                rasters[name] = raster
            else:
                notes.append(f"The raster of {name!r} has moved or changed, and is not used.")

        frame = pd.DataFrame(index=range(len(kept)))
        rows = file.array(f"{key}.rows", np.intp, kept.shape)
        frame.attrs[KEY] = Provenance(stamp_of(self._path), rows)
        observed = Observations(
            entry.value, coordinates, values, noise, columns, plan.read_options, tuple(notes), kept
        )
        if entry.has_sizes:
            observed = replace(observed, sizes=file.numbers(f"{key}.sizes", (count,)))
            if np.any(observed.sizes <= 0):  # type: ignore[operator]
                raise ValueError("its counts have no size")
        if entry.groups is not None:
            observed = replace(observed, groups=self._groups(entry.groups, key, count))
        secondary = tuple(
            self._secondary(name, f"{key}.secondary{number}", dims)
            for number, name in enumerate(entry.secondary)
        )
        layout = Layout(**structs.asdict(entry.columns))
        source = Source(frame, kept)
        return InputData.of(
            source, layout, observed, secondary, rasters, crs, plan.distances, self._threads
        )

    def _groups(self, labels: list[Name], key: str, count: int) -> Groups:
        numbers = self._file.array(f"{key}.groups", np.intp, (count,))
        if not np.array_equal(np.unique(numbers[numbers != -1]), np.arange(len(labels))):
            raise ValueError("its groups do not match their labels")
        return Groups(numbers, pd.Index(labels))

    def _covariate(self, entry: CovariateEntry, key: str, count: int) -> NDArray[Any]:
        if entry.classes is None:
            return self._file.numbers(key, (count,))
        return np.array(entry.classes, object)[self._file.array(key, np.intp, (count,))]

    def _raster(
        self, entry: RasterEntry, name: Hashable, key: str, read_options: ReadOptions
    ) -> Raster:
        if entry.path is None:
            raster = Raster.of(name, self._stored_raster(entry, key), read_options)
        else:
            path = os.path.normpath(self._path.resolve().parent / entry.path)
            raster = replace(Raster.of(name, path, read_options), label=repr(entry.path))
        return replace(raster, categorical=entry.categorical)

    def _stored_raster(self, entry: RasterEntry, key: str) -> Any:
        key = entry.stored_as or key
        if key not in self._stored_rasters:
            x = self._file.numbers(f"{key}.x", (None,))
            y = self._file.numbers(f"{key}.y", (None,))
            grid = Grid(x, y, entry.steps, parse_crs(entry.crs))
            cells = self._file.array(f"{key}.raster", float, grid.shape)
            self._stored_rasters[key] = to_dataset(grid, {"cells": (cells, "")}, {})["cells"]
        return self._stored_rasters[key]

    def _gives(
        self, raster: Raster, coordinates: Floats, crs: CRS | None, known: NDArray[Any]
    ) -> bool:
        """Whether the raster still gives the samples the values that they were fitted with."""
        values = raster.at(coordinates, crs, self._threads)
        if raster.categorical:
            return bool((as_levels(values) == known).all())
        return np.allclose(values, known, _RASTER_TOLERANCE, _RASTER_TOLERANCE * np.ptp(known))

    def _secondary(self, name: str, key: str, dims: int) -> Secondary:
        values = self._file.numbers(f"{key}.values", (None,))
        coordinates = self._file.numbers(f"{key}.coordinates", (dims, len(values)))
        require_finite(coordinates, "The samples")
        rows = self._file.array(f"{key}.rows", np.intp, values.shape)
        return Secondary(name, coordinates, values, rows)


def _series(entry: SeriesEntry, fits: list[FittedModel]) -> ModelSeries:
    reasons = {}
    for member in entry.members:
        label: Any = member.label
        if member.dated:
            label = pd.Timestamp(label)
        if member.dated and member.zone is not None:
            label = label.tz_convert(member.zone)
        reasons[label] = member.reason
    empty = {label: reason for label, reason in reasons.items() if reason is not None}
    fitted_labels = [label for label in reasons if label not in empty]
    members = dict(zip(fitted_labels, fits, strict=True))
    return ModelSeries(members, entry.by, reasons, empty, entry.notes)


def load(path: FilePath, *, threads: int | None = None) -> Model | Indicators | ModelSeries:
    """Reads what `save` wrote, in this release or any earlier one. No code in the file is run.

    Parameters
    ----------
    path : path
        The file.
    threads : int, optional
        The number of threads that the model is to use. By default there is one for each core.

    Returns
    -------
    Model, Indicators or ModelSeries
        The same kind that was saved. It gives the same results, by the same method.

    Examples
    --------
    >>> import tempfile
    >>> import kriging as kg
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     kg.fit(kg.datasets.meuse(), "zinc").save(f"{folder}/zinc.kriging")
    ...     kg.load(f"{folder}/zinc.kriging").n_samples
    155
    """
    count_threads(threads)
    file_path = existing(path)
    with opened(file_path, str(path)) as file, single_threaded_blas():
        header = file.header
        unpacker = _Unpacker(file, file_path, threads)
        fits = [unpacker.model(entry, str(number)) for number, entry in enumerate(header.models)]
        if header.series is not None:
            return _series(header.series, fits)
        if header.indicators is None:
            (fitted,) = fits
            return Model(fitted)
        classes = header.indicators.classes
        if classes and len(set(classes)) != len(fits):
            raise ValueError("its classes do not match its models")
        members = {entry.label: fitted for entry, fitted in zip(header.models, fits, strict=True)}
        return Indicators(header.indicators.value, members, tuple(classes))
