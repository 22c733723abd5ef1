"""Models to and from files. docs/files.md describes the format."""

import json
import os
import zipfile
import zlib
from collections.abc import Hashable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyproj.exceptions import ProjError

from .arrays import Floats, require_finite
from .core.memory import require_memory
from .core.threads import count_threads, single_threaded_blas
from .errors import KrigingError
from .export import GRID_SUFFIXES, TABLE_SUFFIXES
from .fitting import Recipe, fit_intake
from .geography.crs import parse_crs
from .geography.dataset import to_dataset
from .geography.grid import Grid
from .geography.locations import Layout
from .geography.observations import Observations
from .geography.provenance import KEY, Provenance, row_labels
from .geography.rules import Rules
from .geography.source import Source
from .indicators import Indicators
from .intake import Intake, Secondary
from .io.drafts import checked_output, replacing
from .io.paths import existing, stamp_of
from .io.rasters import Categories, Raster, as_levels
from .io.reading import WORKBOOKS
from .kernels import Basis, Custom, parse_kernel
from .model import Model

FORMAT, VERSION = "kriging-model", 1
# A model may have any suffix but those of data, which it is more likely to destroy than to mean.
_OTHERS = {*GRID_SUFFIXES, *TABLE_SUFFIXES, *WORKBOOKS, ".shp", ".html"}
_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, EOFError, MemoryError),
    *(RuntimeError, OSError, zipfile.BadZipFile, zlib.error, ProjError),
)


def _plain(value: Any) -> Any:
    """For JSON, which has no NumPy numbers."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return value.item()
    raise KrigingError(f"{value!r} cannot be saved as a name or a class. Use text or numbers.")


def _raster_entry(raster: Raster, folder: Path, key: str, arrays: dict[str, Any]) -> dict[str, Any]:
    entry: dict[str, Any] = {"categorical": raster.categorical}
    if isinstance(raster.source, Path):
        return entry | {"path": Path(os.path.relpath(raster.source, folder)).as_posix()}
    grid = raster.grid
    arrays |= {f"{key}.raster": raster.whole(), f"{key}.x": grid.x, f"{key}.y": grid.y}
    return entry | {"steps": grid.steps, "crs": grid.crs and grid.crs.to_wkt()}


def _entry(model: Model, key: str, folder: Path, arrays: dict[str, Any]) -> dict[str, Any]:
    intake, observed = model._intake, model._observed
    if callable(model.trend) or any(isinstance(own, Basis | Custom) for own in model.kernel.terms):
        raise KrigingError(
            "A model with a Python function in its trend or kernel cannot be saved, as its file "
            "holds no code. Give the function's values as a covariate."
        )
    parse_kernel(repr(model.kernel))  # what could not be read back is refused now
    noise = observed.noise + (
        model.noise if isinstance(model.noise, float) and not observed.noise.any() else 0
    )
    rows = row_labels(intake.source.frame)
    own: dict[str, Any] = {
        "coordinates": observed.coordinates,
        "values": observed.values,
        "noise": noise,
    }
    own |= {"kept": observed.kept, "rows": rows if rows.dtype.kind == "i" else np.arange(len(rows))}
    covariates = []
    for number, (name, values) in enumerate(observed.columns.items()):
        covariates.append(entry := {"name": name})
        if values.dtype == object:
            values, classes = pd.factorize(values)
            entry["classes"] = list(classes)  # type: ignore[assignment]
        own[f"covariate{number}"] = values
        if name in intake.rasters:
            entry["raster"] = _raster_entry(
                intake.rasters[name], folder, f"{key}.covariate{number}", arrays
            )  # type: ignore[assignment]
    for number, other in enumerate(intake.secondary):
        own |= {
            f"secondary{number}.{part}": getattr(other, part)
            for part in ("coordinates", "values", "rows")
        }
    arrays |= {f"{key}.{name}": np.asarray(values) for name, values in own.items()}
    rules = observed.rules
    return {
        "value": model.name,
        "crs": model.crs and model.crs.to_wkt(),
        "columns": asdict(intake.layout),
        "kernel": repr(model.kernel),
        "trend": model.trend,
        "transform": model.transform,
        "noise": None if np.ndim(model.noise) else model.noise,
        "neighbors": str(model.neighbors),
        "likelihood": "reml" if model._restricted else "ml",
        "missing": [*rules.codes, *rules.words] or ([] if rules.trusting else None),
        "censored": rules.censored,
        "covariates": covariates,
        "secondary": model.secondary,
        "notes": observed.notes,
        "candidates": [
            [
                repr(kernel),
                trend,
                transform,
                *(None if own is None or own != own else own for own in numbers),
            ]
            for kernel, trend, transform, *numbers in model._candidates
        ],
    }


def suffixes_for(path: Any) -> tuple[str, ...]:
    suffix = Path(str(path)).suffix.lower()
    return (".kriging" if suffix in _OTHERS else suffix,)


def save(fitted: Model | Indicators, path: Any) -> None:
    models = fitted.models if isinstance(fitted, Indicators) else {fitted.name: fitted}
    inputs = [stamp for model in models.values() for stamp in model._inputs]
    output, arrays = checked_output(path, suffixes_for(path), inputs), dict[str, Any]()
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    if isinstance(fitted, Indicators):
        header["indicators"] = {"value": fitted.name, "classes": fitted.classes}
    header["models"] = [
        {"label": label} | _entry(model, str(number), output.parent, arrays)
        for number, (label, model) in enumerate(models.items())
    ]
    text = json.dumps(header, indent=1, default=_plain, allow_nan=False)
    with (
        replacing(output) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr("model.json", text)
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values, allow_pickle=False)


class _Loader:
    def __init__(self, archive: zipfile.ZipFile, path: Path, threads: int | None) -> None:
        self.archive, self.path, self.threads = archive, path, threads

    def array(self, name: str, kind: type, shape: tuple[int | None, ...]) -> Any:
        with self.archive.open(f"{name}.npy") as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # to the end, where the checksum is compared
        if any(want not in (None, own) for want, own in zip(shape, values.shape, strict=True)):
            raise ValueError(f"{name} has shape {values.shape}")
        return values.astype(kind, casting="same_kind")

    def numbers(self, name: str, shape: tuple[int | None, ...]) -> Floats:
        values = self.array(name, float, shape)
        if values.size == 0 or not (np.abs(values) < 1e200).all():
            raise ValueError(f"{name} is empty or not finite")
        return values

    def raster(self, entry: Mapping[str, Any], name: Hashable, key: str) -> Raster:
        if "path" in entry:
            source: Any = os.path.normpath(self.path.resolve().parent / entry["path"])
        else:
            x, y = (self.numbers(f"{key}.{axis}", (None,)) for axis in "xy")
            grid = Grid(
                x, y, (float(entry["steps"][0]), float(entry["steps"][1])), parse_crs(entry["crs"])
            )
            source = to_dataset(
                grid, {"a": (self.array(f"{key}.raster", float, grid.shape), "")}, {}
            )["a"]
        raster = replace(
            Raster.of(name, Categories(source)), categorical=bool(entry["categorical"])
        )
        return replace(raster, label=repr(entry["path"])) if "path" in entry else raster

    def covariates(
        self, entry: Mapping[str, Any], key: str, coordinates: Floats
    ) -> tuple[dict[Hashable, Any], dict[Hashable, Raster], list[str]]:
        columns, rasters, notes, shape = {}, {}, [], coordinates.shape[1:]
        for number, own in enumerate(entry["covariates"]):
            name, member = own["name"], f"{key}.covariate{number}"
            if "classes" in own:
                columns[name] = np.array(own["classes"], object)[self.array(member, np.intp, shape)]
            else:
                columns[name] = self.numbers(member, shape)
            if "raster" not in own:
                continue
            try:
                raster = self.raster(own["raster"], name, member)
                found = raster.at(coordinates, parse_crs(entry["crs"]), self.threads)
            except KrigingError:
                raster, found = None, np.full(shape, np.nan)
            if raster and (
                (as_levels(found) == columns[name]).all()
                if raster.categorical
                else np.allclose(found, columns[name], 1e-6, 1e-6 * np.ptp(columns[name]))
            ):
                rasters[name] = raster
            else:
                notes.append(
                    f"The raster of {name!r} has moved or changed since the fit, and is not used."
                )
        return columns, rasters, notes

    def model(self, entry: Mapping[str, Any], key: str) -> Model:
        coordinates = self.numbers(f"{key}.coordinates", (None, None))
        require_finite(coordinates, "The samples")
        (dims, count), kept = coordinates.shape, self.array(f"{key}.kept", bool, (None,))
        values, noise = (self.numbers(f"{key}.{part}", (count,)) for part in ("values", "noise"))
        if kept.sum() != count or noise.min() < 0:
            raise ValueError("its samples do not add up")
        columns, rasters, more = self.covariates(entry, key, coordinates)
        secondary = []
        for number, name in enumerate(entry["secondary"]):
            own = self.numbers(f"{key}.secondary{number}.values", (None,))
            places = self.numbers(f"{key}.secondary{number}.coordinates", (dims, len(own)))
            rows = self.array(f"{key}.secondary{number}.rows", np.intp, own.shape)
            secondary.append(Secondary(str(name), places, own, rows))

        rules, notes = (
            Rules.of(entry["missing"], entry["censored"]),
            (*map(str, entry["notes"]), *more),
        )
        observed = Observations(
            str(entry["value"]), coordinates, values, noise, columns, rules, notes, kept
        )
        frame = pd.DataFrame(index=pd.RangeIndex(len(kept)))
        frame.attrs[KEY] = Provenance(
            stamp_of(self.path), self.array(f"{key}.rows", np.intp, kept.shape)
        )
        crs, layout = parse_crs(entry["crs"]), Layout(**entry["columns"])
        intake = Intake.of(
            Source(frame, kept), layout, observed, tuple(secondary), rasters, crs, self.threads
        )
        given = noise if entry["noise"] is None else entry["noise"]
        kernel = parse_kernel(entry["kernel"])
        if kernel.free_parameters:
            raise ValueError("its kernel is incomplete")
        recipe = Recipe.of(
            kernel, entry["trend"], 0, entry["transform"], entry["neighbors"], entry["likelihood"]
        )
        candidates = tuple((parse_kernel(own[0]), *own[1:7]) for own in entry["candidates"])
        model = fit_intake(intake, recipe, self.threads)._with_notes(notes)
        return replace(model, noise=given, _candidates=candidates)

    def whole(self, header: Mapping[str, Any]) -> Model | Indicators:
        models = {
            str(own["label"]): self.model(own, str(k)) for k, own in enumerate(header["models"])
        }
        if kind := header.get("indicators"):
            return Indicators(str(kind["value"]), models, tuple(kind["classes"]))
        (model,) = models.values()
        return model


def load(path: str | os.PathLike[str], *, threads: int | None = None) -> Any:
    """The `Model`, or `Indicators`, that `save` wrote. No code in the file is ever run."""
    count_threads(threads)
    file = existing(path)
    try:
        with zipfile.ZipFile(file) as archive, single_threaded_blas():
            size = sum(member.file_size for member in archive.infolist())
            require_memory(10.0 * size, "It", "Use a larger machine.")
            header = json.loads(archive.read("model.json"))
            if header["format"] != FORMAT:
                raise ValueError(f"its format is {header['format']!r}")
            if (version := header["version"]) == VERSION:
                return _Loader(archive, file, threads).whole(header)
            if not version > VERSION:
                raise ValueError(f"its version is {version!r}")
    except _DAMAGE as error:
        raise KrigingError(
            f"{str(path)!r} is damaged, or is no saved model ({str(error).rstrip('.')[:200]}). "
            "Fit and save the model again."
        ) from None
    raise KrigingError(
        f"{str(path)!r} is in version {version} of the format, and this release reads up to "
        f"version {VERSION}. Upgrade the package."
    )
