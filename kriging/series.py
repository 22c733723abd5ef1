"""`krige`, for one variable or for many variables or dates on one grid."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .core.memory import require_memory
from .errors import ConstantValuesError, KrigingError, listing
from .fitting import fit
from .geography.columns import column
from .geography.cover import Cover
from .geography.dataset import MAPPING, to_dataset
from .geography.grid import Grid
from .geography.provenance import row_labels
from .geography.rules import Rules
from .geography.times import as_dates
from .io.reading import read_table
from .kernels import Nugget
from .model import Model
from .outputs import Outputs
from .summary import arguments_of

_PLACE = "resolution", "bounds", "like", "to_crs", "z", "time"
_ONE_BY_ONE = "block", "chunks", "max_distance"


def _members(table: Any, value: Any, by: Hashable) -> Iterator[tuple[Any, pd.DataFrame, Any]]:
    """Each one's label, rows and column."""
    if not isinstance(table, pd.DataFrame):
        raise KrigingError("Several values, or by, need a table with named columns.")
    if by is None:
        yield from ((name, table, name) for name in dict.fromkeys(value))
        return
    if not isinstance(value, Hashable):
        raise KrigingError("With by, value must be one column's name.")
    labels = column(table, by, "by")
    if labels.isna().any():
        raise KrigingError(f"{by!r} is empty in rows {listing(row_labels(table)[labels.isna()])}.")
    if labels.dtype.kind == "O" and (dates := as_dates(labels, f"the column {by!r}")) is not None:
        labels = labels if dates.isna().any() else dates
    yield from ((label, rows, value) for label, rows in table.groupby(labels.to_numpy()))


def _fit_member(rows: pd.DataFrame, name: Any, options: dict[str, Any]) -> Model:
    """One dry day must not end a year of rain: its map is flat, and says so."""
    try:
        return fit(rows, name, **options)
    except ConstantValuesError:
        flat: dict[str, Any] = dict.fromkeys(("transform", "secondary", "noise"))
        flat |= {"kernel": Nugget(1e-100), "trend": "constant", "likelihood": "reml"}
        model = fit(rows, name, **options | flat)
        return model._with_notes((*model._observed.notes, "The values are all the same."))


def _table(data: Any, value: Any, options: dict[str, Any]) -> Any:
    wanted = value[0] if isinstance(value, list) and value else value
    return read_table(data, Rules.among(options), wanted)


def fit_each(data: Any, value: Any, *, by: Hashable = None, **options: Any) -> dict[Any, Model]:
    """`fit` for each of a list of columns, or for each entry of the column `by`."""
    table = _table(data, value, options)
    value = [value] if by is None and isinstance(value, str) else value
    models = {}
    for label, rows, name in _members(table, value, by):
        try:
            models[label] = _fit_member(rows, name, options)
        except KrigingError as error:
            raise KrigingError(f"For {by or 'the column'} {str(label)!r}: {error}") from error
    if not models:
        raise KrigingError("The data is empty: there are no samples to interpolate.")
    return models


def _sharing(models: list[Model]) -> list[list[int]]:
    """The models that differ only in their values."""
    groups: dict[Hashable, list[int]] = {}
    for number, model in enumerate(models):
        samples = model._predictor.samples
        arrays = samples.positions, samples.drift, samples.noise, model._predictor.space.origin
        levels = tuple(
            own.levels or (own.centre, own.scale) for own in model._predictor.trend.covariates
        )
        key = (
            model.kernel,
            model.trend,
            levels,
            samples.domain.scales,
            *(array.tobytes() for array in arrays),
        )
        groups.setdefault(key, []).append(number)
    return list(groups.values())


def _together(models: list[Model], grid: Grid, cover: Cover, outputs: Outputs) -> list[Any]:
    """The arrays of the outputs. Models that can do so share a factor and a variance map."""
    shape = len(models), len(outputs), *grid.shape
    what = f"{len(models):,} maps of {shape[2]:,} × {shape[3]:,} cells"
    require_memory(12.0 * np.prod(shape, dtype=float), what, "Use larger cells, or chunks='auto'.")
    results = np.empty(shape)
    inside = cover.inside(grid)
    for numbers in _sharing(models):
        predictors = [models[number]._predictor for number in numbers]
        values = np.vstack([predictor.samples.values for predictor in predictors])
        shared = predictors[0].with_rasters({}).of_values(values)
        *means, variance = shared.field_on(grid, inside)
        shared.warn_if_unreliable()
        for number, predictor, mean in zip(numbers, predictors, means, strict=True):
            results[number, 0], results[number, 1] = mean, variance
            predictor.finished(results[number], outputs, predictor.threads)
            predictor.solver.alterations |= shared.solver.alterations | {shared.solver.caution} - {
                ""
            }
    return list(results.swapaxes(0, 1))


def _series(models: dict[Any, Model], name: str, value: str, options: dict[str, Any]) -> xr.Dataset:
    members = list(models.values())
    first = members[0]._targeting
    everywhere = np.hstack([model._observed.coordinates for model in members])
    whole = replace(first, observed=replace(first.observed, coordinates=everywhere))
    grid, layers = whole.volume(*(options.pop(key) for key in _PLACE))
    index, outputs = (
        pd.Index(list(models), name=name),
        Outputs.of(options["quantiles"], options["exceeds"]),
    )
    labels, surface = outputs.labels(value), to_dataset(grid, {}, {"value": value}, layers.axes)
    # A hull, or a distance from the samples, differs from map to map.
    own_cover = isinstance(options["mask"], str) and options["mask"].lower() == "hull"
    if not (layers.shape or own_cover) and all(options[key] is None for key in _ONE_BY_ONE):
        arrays = _together(members, grid, whole.cover(grid, options["mask"], None), outputs)
    else:
        maps = [model.grid(like=surface, **options) for model in members]
        arrays = [np.stack([own[key].data for own in maps]) for key in labels]
    dims = name, *surface.indexes
    surface = surface.assign_coords({name: index})
    for key, array in zip(labels, arrays, strict=True):
        surface[key] = dims, array, {"long_name": labels[key], "grid_mapping": MAPPING}
    texts = [
        ", ".join(f"{k}={text}" for k, text in arguments_of(model).items()) for model in members
    ]
    notes = [
        " ".join([*model._observed.notes, *sorted(model._predictor.solver.alterations)])
        for model in members
    ]
    return surface.assign_coords(model=(name, texts), notes=(name, notes))


def krige(
    data: Any,
    value: Any,
    *,
    by: Hashable = None,
    resolution: Any = None,
    bounds: Any = None,
    like: Any = None,
    mask: Any = None,
    max_distance: float | None = None,
    to_crs: Any = None,
    levels: Any = None,
    times: Any = None,
    block: Any = None,
    quantiles: Any = None,
    exceeds: Any = None,
    chunks: Any = None,
    **options: Any,
) -> xr.Dataset:
    """`fit`, with any of its options, and then `Model.grid`, whose `z` and `time` are
    `levels` and `times` here.

    A list of columns gives a map of each, along the dimension `variable`. `by` names a column,
    such as the date, and gives a map for each of its entries, along a dimension of that name.
    """
    grid = dict(zip(_PLACE, (resolution, bounds, like, to_crs, levels, times), strict=True))
    grid |= {
        "mask": mask,
        "max_distance": max_distance,
        "block": block,
        "quantiles": quantiles,
        "exceeds": exceeds,
        "chunks": chunks,
    }
    table = _table(data, value, options)
    several = (
        isinstance(value, list)
        and isinstance(table, pd.DataFrame)
        and all(isinstance(name, str) for name in value)
    )
    if by is None and not several:
        return fit(table, value, **options).grid(**grid)
    if by in ("x", "y", "z", "model", "notes", "time" if options.get("time") else "x"):
        raise KrigingError(f"by={by!r} would clash with a coordinate of the result. Rename it.")
    name = "variable" if by is None else str(by)
    return _series(
        fit_each(table, value, by=by, **options),
        name,
        "each variable" if several else str(value),
        grid,
    )
