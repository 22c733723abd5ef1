"""Models to and from their files. A loaded model is fitted again, with every argument given."""

import os
from collections.abc import Hashable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from numpy.typing import NDArray

from ..arrays import Floats, require_finite
from ..core.threads import count_threads, single_threaded_blas
from ..errors import KrigingError
from ..exports.write import GRID_SUFFIXES, TABLE_SUFFIXES
from ..geography.crs import parse_crs
from ..geography.dataset import to_dataset
from ..geography.grid import Grid
from ..geography.space import distances_of
from ..inputs.samples import InputData, Secondary
from ..io import model_file
from ..io.atomic_writes import checked_output, replacing
from ..io.model_file import CovariateEntry, ModelEntry, ModelFile, RasterEntry
from ..io.paths import existing, stamp_of
from ..io.rasters import Raster, as_levels
from ..io.reading import WORKBOOKS
from ..kernels import Basis, Custom, parse_kernel
from ..tables.locations import Layout
from ..tables.observations import Observations
from ..tables.provenance import KEY, Provenance, row_labels
from ..tables.read_options import ReadOptions
from ..tables.source import Source
from .fit import FitOptions, fit_intake
from .indicators import Indicators
from .model import Model

# A model may have any suffix but those of data, which it is more likely to destroy than to mean.
_OTHERS = {*GRID_SUFFIXES, *TABLE_SUFFIXES, *WORKBOOKS, ".shp", ".html"}


def suffixes_for(path: Any) -> tuple[str, ...]:
    suffix = Path(str(path)).suffix.lower()
    return (".kriging" if suffix in _OTHERS else suffix,)


class _Packer:
    def __init__(self, folder: Path) -> None:
        self.folder, self.arrays = folder, dict[str, Any]()

    def raster(self, raster: Raster, key: str) -> RasterEntry:
        if isinstance(raster.source, Path):
            path = Path(os.path.relpath(raster.source, self.folder)).as_posix()
            if raster.variable is not None:
                path += f":{raster.variable}"
            return RasterEntry(raster.categorical, path)
        grid = raster.grid
        self.arrays |= {f"{key}.raster": raster.whole(), f"{key}.x": grid.x, f"{key}.y": grid.y}
        return RasterEntry(
            raster.categorical, None, grid.steps, grid.crs.to_wkt() if grid.crs else None
        )

    def covariate(
        self, name: Any, values: NDArray[Any], raster: Raster | None, key: str
    ) -> CovariateEntry:
        self.arrays[key], classes = (
            pd.factorize(values) if values.dtype == object else (values, None)
        )
        return CovariateEntry(
            name,
            None if classes is None else list(classes),
            self.raster(raster, key) if raster else None,
        )

    def model(self, label: str, model: Model, key: str) -> ModelEntry:
        input_data, observed, read_options = (
            model._input_data,
            model._observed,
            model._observed.read_options,
        )
        if callable(model.trend) or any(
            isinstance(own, Basis | Custom) for own in model.kernel.terms
        ):
            raise KrigingError(
                "A model with a Python function in its trend or kernel cannot be saved, as its "
                "file holds no code. Give the function's values as a covariate."
            )
        parse_kernel(repr(model.kernel))  # what could not be read back is refused now
        rows, fitted = row_labels(input_data.source.frame), isinstance(model.noise, float)
        arrays = {
            "coordinates": observed.coordinates,
            "values": observed.values,
            "noise": np.full(model.n_samples, model.noise) if fitted else observed.noise,
            "kept": observed.kept,
            "rows": rows if rows.dtype.kind == "i" else np.arange(len(rows)),
        }
        for number, other in enumerate(input_data.secondary):
            for part in "coordinates", "values", "rows":
                arrays[f"secondary{number}.{part}"] = getattr(other, part)
        self.arrays |= {f"{key}.{name}": values for name, values in arrays.items()}
        candidates: list[Any] = [
            (repr(kernel), *(None if own != own else own for own in rest))
            for kernel, *rest in model._candidates
        ]
        return ModelEntry(
            label=label,
            value=model.name,
            crs=model.crs.to_wkt() if model.crs else None,
            columns=model_file.Columns(**asdict(input_data.layout)),
            kernel=repr(model.kernel),
            trend=model.trend,
            transform=model.transform,
            noise=None if np.ndim(model.noise) else model.noise,
            neighbors=str(model.neighbors),
            likelihood="reml" if model._restricted else "ml",
            missing=[*read_options.codes, *read_options.words]
            or ([] if read_options.trusting else None),
            censored=read_options.censored,
            covariates=[
                self.covariate(
                    name, values, input_data.rasters.get(name), f"{key}.covariate{number}"
                )
                for number, (name, values) in enumerate(observed.columns.items())
            ],
            secondary=list(model.secondary),
            notes=list(observed.notes),
            candidates=candidates,
            distances=model.distances,
        )


def save(fitted: Model | Indicators, path: Any) -> None:
    kind = None
    if isinstance(fitted, Indicators):
        models, kind = fitted.models, model_file.IndicatorsEntry(fitted.name, list(fitted.classes))
    else:
        models = {fitted.name: fitted}
    inputs = [stamp for model in models.values() for stamp in model._inputs]
    output = checked_output(path, suffixes_for(path), inputs)
    packer = _Packer(output.parent)
    entries = [packer.model(label, own, str(k)) for k, (label, own) in enumerate(models.items())]
    header = model_file.Header(model_file.FORMAT, model_file.VERSION, entries, kind)
    with replacing(output, inputs) as draft:
        model_file.write_file(draft, header, packer.arrays)


class _Unpacker:
    def __init__(self, file: ModelFile, path: Path, threads: int | None) -> None:
        self.file, self.path, self.threads = file, path, threads

    def raster(
        self, entry: RasterEntry, name: Hashable, key: str, read_options: ReadOptions
    ) -> Raster:
        if entry.path is not None:
            source: Any = os.path.normpath(self.path.resolve().parent / entry.path)
        else:
            x, y = (self.file.numbers(f"{key}.{axis}", (None,)) for axis in "xy")
            grid = Grid(x, y, entry.steps, parse_crs(entry.crs))
            cells = self.file.array(f"{key}.raster", float, grid.shape)
            source = to_dataset(grid, {"cells": (cells, "")}, {})["cells"]
        raster = replace(Raster.of(name, source, read_options), categorical=entry.categorical)
        return raster if entry.path is None else replace(raster, label=repr(entry.path))

    def unchanged(
        self,
        entry: CovariateEntry,
        key: str,
        coordinates: Floats,
        crs: Any,
        known: NDArray[Any],
        read_options: ReadOptions,
    ) -> Raster | None:
        """The raster, if it still gives the samples the values that they were fitted with."""
        assert entry.raster is not None
        try:
            raster = self.raster(entry.raster, entry.name, key, read_options)
            found = raster.at(coordinates, crs, self.threads)
        except KrigingError:
            return None
        if raster.categorical:
            return raster if (as_levels(found) == known).all() else None
        return raster if np.allclose(found, known, 1e-6, 1e-6 * np.ptp(known)) else None

    def secondary(self, name: str, key: str, dims: int) -> Secondary:
        values = self.file.numbers(f"{key}.values", (None,))
        coordinates = self.file.numbers(f"{key}.coordinates", (dims, len(values)))
        require_finite(coordinates, "The samples")
        return Secondary(
            name, coordinates, values, self.file.array(f"{key}.rows", np.intp, values.shape)
        )

    def input_data(self, entry: ModelEntry, key: str) -> InputData:
        file, crs, notes = self.file, parse_crs(entry.crs), list(entry.notes)
        coordinates = file.numbers(f"{key}.coordinates", (None, None))
        require_finite(coordinates, "The samples")
        (dims, count), kept = coordinates.shape, file.array(f"{key}.kept", bool, (None,))
        values, noise = (file.numbers(f"{key}.{part}", (count,)) for part in ("values", "noise"))
        if kept.sum() != count or noise.min() < 0:
            raise ValueError("its samples do not add up")
        read_options = ReadOptions.of(entry.missing, entry.censored)
        columns, rasters = dict[Hashable, NDArray[Any]](), dict[Hashable, Raster]()
        for number, own in enumerate(entry.covariates):
            member = f"{key}.covariate{number}"
            known = columns[own.name] = (
                file.numbers(member, (count,))
                if own.classes is None
                else np.array(own.classes, object)[file.array(member, np.intp, (count,))]
            )
            if own.raster and (
                raster := self.unchanged(own, member, coordinates, crs, known, read_options)
            ):
                rasters[own.name] = raster
            elif own.raster:
                notes.append(f"The raster of {own.name!r} has moved or changed, and is not used.")
        frame = pd.DataFrame(index=range(len(kept)))
        frame.attrs[KEY] = Provenance(
            stamp_of(self.path), file.array(f"{key}.rows", np.intp, kept.shape)
        )
        return InputData.of(
            Source(frame, kept),
            Layout(**structs.asdict(entry.columns)),
            Observations(
                entry.value, coordinates, values, noise, columns, read_options, tuple(notes), kept
            ),
            tuple(
                self.secondary(name, f"{key}.secondary{k}", dims)
                for k, name in enumerate(entry.secondary)
            ),
            rasters,
            crs,
            distances_of(entry.distances),
            self.threads,
        )

    def model(self, entry: ModelEntry, key: str) -> Model:
        input_data, kernel = self.input_data(entry, key), parse_kernel(entry.kernel)
        if kernel.free_parameters:
            raise ValueError("its kernel is incomplete")
        recipe = FitOptions.of(
            kernel, entry.trend, 0, entry.transform, entry.neighbors, entry.likelihood
        )
        return replace(
            fit_intake(input_data, recipe, self.threads)._with_notes(input_data.observed.notes),
            noise=input_data.observed.noise if entry.noise is None else entry.noise,
            _candidates=tuple((parse_kernel(text), *rest) for text, *rest in entry.candidates),
        )


def load(path: str | os.PathLike[str], *, threads: int | None = None) -> Any:
    """The `Model`, or `Indicators`, that `save` wrote. No code in the file is ever run."""
    count_threads(threads)
    with model_file.opened(found := existing(path), str(path)) as file, single_threaded_blas():
        unpacker, kind = _Unpacker(file, found, threads), file.header.indicators
        models = {
            own.label: unpacker.model(own, str(k)) for k, own in enumerate(file.header.models)
        }
        if kind is None:
            (model,) = models.values()
            return model
        if kind.classes and len(set(kind.classes)) != len(models):
            raise ValueError("its classes do not match its models")
        return Indicators(kind.value, models, tuple(kind.classes))
