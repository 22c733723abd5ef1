"""From fitted models to their file. docs/saved-models.md describes the format."""

import hashlib
import math
import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import KrigingError
from ..inputs.arguments import FilePath
from ..io.atomic_writes import checked_output, replacing
from ..io.formats import GRID_SUFFIXES, TABLE_SUFFIXES
from ..io.model_file import write_file
from ..io.model_header import (
    FORMAT,
    VERSION,
    Columns,
    CovariateEntry,
    GroupEntry,
    Header,
    IndicatorsEntry,
    LocalVarianceEntry,
    MemberEntry,
    ModelEntry,
    Name,
    ObservationEntry,
    RasterEntry,
    SeriesEntry,
)
from ..io.rasters import Raster
from ..io.reading import WORKBOOKS
from ..kernels import Kernel, parse_kernel
from ..local_variance import LocalVariance
from ..solvers.neighborhoods import Neighborhood
from ..tables.groups import Groups
from ..tables.provenance import row_labels
from .fitted import Candidate, FittedModel
from .local_variance import stored

# A model may have any suffix but those of data, which it is more likely to destroy than to mean.
_DATA_SUFFIXES = {*GRID_SUFFIXES, *TABLE_SUFFIXES, *WORKBOOKS, ".shp", ".html"}
# Options that are left out where they have these values, which a given kernel implies.
_UNUSED_UNLESS = {
    "distribution": "normal",
    "trials": None,
    "exposure": None,
    "limits": None,
    "period": None,
}


def suffixes_for(path: FilePath) -> tuple[str, ...]:
    """The suffixes that a model's file at this path may have."""
    suffix = Path(str(path)).suffix.lower()
    return (".kriging" if suffix in _DATA_SUFFIXES else suffix,)


def series_entry(
    by: str | None, labels: Iterable[Any], empty: Mapping[Hashable, str], notes: Iterable[str]
) -> SeriesEntry:
    """What a file says of a series, besides its models."""
    members = []
    for label in labels:
        if isinstance(label, pd.Timestamp | np.datetime64):
            date = pd.Timestamp(label)
            zone = getattr(date.tzinfo, "key", None) or getattr(date.tzinfo, "zone", None)
            members.append(MemberEntry(date.isoformat(), True, empty.get(label), zone))
        else:
            members.append(MemberEntry(label, False, empty.get(label)))
    return SeriesEntry(by, members, list(notes))


def _saved_options(fitted: FittedModel) -> dict[str, Any]:
    """The options in JSON's types. Numbers for each sample are among the arrays, and null here."""
    options = fitted.options.of_model()
    del options["covariates"], options["local_variance"]  # they have entries of their own
    if options["groups"] is None:  # earlier releases can then read the file
        del options["groups"], options["group_variances"]
    for name, unused in _UNUSED_UNLESS.items():
        if isinstance(options[name], str | None) and options[name] == unused:
            del options[name]
    if fitted.input_data.observed.sizes is not None:
        options["distribution"] = fitted.options.distribution
    for name, value in options.items():
        if isinstance(value, Kernel | Neighborhood):
            options[name] = repr(value)
        elif isinstance(value, np.ndarray):
            options[name] = None
        elif isinstance(value, tuple):
            options[name] = list(value)
    return options


def _saved_candidate(candidate: Candidate) -> Any:
    """JSON has no NaN."""
    kernel, *rest = candidate
    numbers = (None if isinstance(entry, float) and math.isnan(entry) else entry for entry in rest)
    return repr(kernel), *numbers


class _Packer:
    """Makes the models' entries, and gathers their `arrays` by name."""

    def __init__(self, folder: Path) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}
        self._folder = folder
        self._stored_rasters: dict[bytes, str] = {}  # by their digest, as members share them

    def model(self, label: str, fitted: FittedModel, key: str) -> ModelEntry:
        if callable(fitted.options.trend) or fitted.kernel.holds_code:
            raise KrigingError(
                "A model with a Python function in its trend or kernel cannot be saved, as its "
                "file holds no code. Give the function's values as a covariate, or use pickle."
            )
        parse_kernel(repr(fitted.kernel))  # what could not be read back is refused now
        self._store_samples(fitted, key)
        input_data = fitted.input_data
        covariates = [
            self._covariate(name, values, input_data.rasters.get(name), f"{key}.covariate{number}")
            for number, (name, values) in enumerate(input_data.observed.columns.items())
        ]
        crs = input_data.space.crs
        return ModelEntry(
            label=label,
            value=fitted.name,
            crs=crs.to_wkt() if crs else None,
            columns=Columns(**asdict(input_data.layout)),
            options=_saved_options(fitted),
            method=fitted.predictor.method,
            covariates=covariates,
            secondary=[variable.name for variable in input_data.secondary],
            notes=list(fitted.notes),
            candidates=[_saved_candidate(candidate) for candidate in fitted.candidates],
            groups=self._groups(input_data.observed.groups, key),
            local_variance=self._local_variance(fitted.predictor.local_variance, key),
            has_sizes=input_data.observed.sizes is not None,
            observation=self._observation(fitted, key),
        )

    def _observation(self, fitted: FittedModel, key: str) -> ObservationEntry | None:
        """Stores the pseudo-observations, as a later release might find slightly other ones."""
        training = fitted.input_data.training
        observation = training.observation
        if observation.is_plain:
            return None
        samples = fitted.predictor.samples
        pseudo = np.zeros((2, len(training.raw)))
        pseudo[:, samples.rows] = samples.values[0], samples.noise
        arrays = {
            "pseudo": pseudo,
            "sides": None if observation.sides is None else observation.sides.astype(np.intp),
            "suspects": observation.suspects,
            "supported": observation.supported,
        }
        for name, array in arrays.items():
            if array is not None:
                self.arrays[f"{key}.{name}"] = array
        return ObservationEntry(observation.sides is not None, observation.suspects is not None)

    def _local_variance(
        self, local_variance: LocalVariance | None, key: str
    ) -> LocalVarianceEntry | None:
        if local_variance is None:
            return None
        entry, arrays = stored(local_variance, f"{key}.local")
        self.arrays |= arrays
        return entry

    def _groups(self, groups: Groups | None, key: str) -> list[Name] | None:
        """Stores each sample's group, and returns the labels. A date becomes text."""
        if groups is None:
            return None
        self.arrays[f"{key}.groups"] = groups.numbers
        return [
            label if isinstance(label, Name) else str(label) for label in groups.labels.tolist()
        ]

    def _store_samples(self, fitted: FittedModel, key: str) -> None:
        observed = fitted.input_data.observed
        noise = observed.noise
        if isinstance(fitted.options.noise, float):  # which may have been fitted
            noise = np.full(fitted.sample_count, fitted.options.noise)
        rows = row_labels(fitted.input_data.source.frame)
        arrays = {
            "coordinates": observed.coordinates,
            "values": observed.values,
            "noise": noise,
            "kept": observed.kept,
            "rows": rows if rows.dtype.kind == "i" else np.arange(len(rows)),
        }
        if observed.sizes is not None:
            arrays["sizes"] = observed.sizes
        for number, variable in enumerate(fitted.input_data.secondary):
            arrays[f"secondary{number}.coordinates"] = variable.coordinates
            arrays[f"secondary{number}.values"] = variable.values
            arrays[f"secondary{number}.rows"] = variable.rows
        self.arrays |= {f"{key}.{name}": values for name, values in arrays.items()}

    def _covariate(
        self, name: Any, values: NDArray[Any], raster: Raster | None, key: str
    ) -> CovariateEntry:
        classes = None
        if values.dtype == object:
            values, distinct = pd.factorize(values)
            classes = list(distinct)
        self.arrays[key] = values
        return CovariateEntry(name, classes, None if raster is None else self._raster(raster, key))

    def _raster(self, raster: Raster, key: str) -> RasterEntry:
        if isinstance(raster.source, Path):
            path = Path(os.path.relpath(raster.source, self._folder)).as_posix()
            if raster.variable is not None:
                path += f":{raster.variable}"
            return RasterEntry(raster.categorical, path)
        grid = raster.grid
        arrays = {f"{key}.raster": raster.whole(), f"{key}.x": grid.x, f"{key}.y": grid.y}
        digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays.values())).digest()
        stored_as = self._stored_rasters.get(digest)
        if stored_as is None:
            self._stored_rasters[digest] = key
            self.arrays |= arrays
        crs = grid.crs.to_wkt() if grid.crs else None
        return RasterEntry(raster.categorical, None, grid.steps, crs, stored_as)


def save(fits: Mapping[Any, FittedModel], group: GroupEntry | None, path: FilePath) -> None:
    """Writes one model, or those of a `group`, in place of any file that is not their input."""
    inputs = [stamp for fitted in fits.values() for stamp in fitted.input_files]
    output = checked_output(path, suffixes_for(path), inputs)
    packer = _Packer(output.parent)
    entries = [
        packer.model(str(label), fitted, str(number))
        for number, (label, fitted) in enumerate(fits.items())
    ]
    header = Header(
        FORMAT,
        VERSION,
        entries,
        indicators=group if isinstance(group, IndicatorsEntry) else None,
        series=group if isinstance(group, SeriesEntry) else None,
    )
    with replacing(output, inputs) as draft:
        write_file(draft, header, packer.arrays)
