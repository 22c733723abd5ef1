"""`krige`, for one variable or for many variables or dates on one grid."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Floats
from ..core.memory import require_memory
from ..errors import ConstantValuesError, KrigingError, listing
from ..geography.cover import Cover
from ..geography.dataset import MAPPING, to_dataset
from ..geography.grid import Grid
from ..inputs.targets import is_hull, outline_of
from ..io.inputs import inputs_of, with_inputs
from ..io.reading import read_table
from ..kernels import Nugget
from ..posterior.outputs import Outputs
from ..solvers.shelf import Shelf
from ..tables.columns import column
from ..tables.dates import as_dates
from ..tables.provenance import row_labels
from ..tables.read_options import ReadOptions
from .fit import fit
from .members import Members, shelved
from .model import Model
from .summary import arguments_of

_PLACE = "resolution", "bounds", "like", "to_crs", "z", "time"
_ONE_BY_ONE = "block", "chunks", "max_distance"


def _members(table: Any, value: Any, by: Hashable) -> Iterator[tuple[Any, pd.DataFrame, Any]]:
    """Each one's label, rows and column."""
    if not isinstance(table, pd.DataFrame):
        raise KrigingError("Several values, or by, need a table with named columns.")
    if by is None:
        for name in value:
            column(table, name, "value")  # a wrong name is a mistake, and no awkward member
            yield name, table, name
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
    return read_table(data, ReadOptions.among(options), wanted)


def fit_each(data: Any, value: Any, *, by: Hashable = None, **options: Any) -> Members:
    """`fit`, with any of its options, for each of a list of columns or each entry of a column.

    Parameters
    ----------
    data
        A table or its file.
    value
        A list of columns or, with `by`, one column.
    by
        The column, such as the date, whose entries tell the members apart.

    Returns
    -------
    A dict of each label's `Model`. A member that cannot be fitted is not in it: a `KrigingWarning`
    names the member, and the dict's `notes` has the reason under its label. If no member can be
    fitted, that is an error.
    """
    table = _table(data, value, options)
    value = [value] if by is None and isinstance(value, str) else value
    parts = {label: (rows, name) for label, rows, name in _members(table, value, by)}
    if not parts:
        raise KrigingError("The data is empty: there are no samples to interpolate.")
    members = Members("the column" if by is None else str(by), parts)
    models = members._attempt(lambda label: _fit_member(*parts[label], options), parts)
    shelf = Shelf()
    members.update({label: shelved(model, shelf) for label, model in models.items()})
    return members


def _sharing(models: Mapping[Any, Model]) -> dict[Any, list[Any]]:
    """For each label, those of the models that differ from its own only in their values."""
    groups: dict[Hashable, list[Any]] = {}
    for label, model in models.items():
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
        groups.setdefault(key, []).append(label)
    return {label: group for group in groups.values() for label in group}


def _empty_maps(count: int, outputs: Outputs, shape: tuple[int, ...]) -> Floats:
    """Of shape (members, outputs, ...)."""
    what = f"{count:,} maps of {' × '.join(f'{side:,}' for side in shape)} cells"
    shape = count, len(outputs), *shape
    require_memory(12.0 * np.prod(shape, dtype=float), what, "Use larger cells, or chunks='auto'.")
    return np.full(shape, np.nan)


def _together(members: Members, grid: Grid, cover: Cover, outputs: Outputs) -> list[Any]:
    """The arrays of the outputs. Models that can do so share a factor and a variance map."""
    results = _empty_maps(len(members.labels), outputs, grid.shape)
    maps = dict(zip(members.labels, results, strict=True))
    inside = cover.inside(grid)
    waiting = _sharing(members)

    def map_group(label: Any) -> None:
        if label not in waiting:
            return
        group = waiting[label]
        predictors = [members[other]._predictor for other in group]
        values = np.vstack([predictor.samples.values for predictor in predictors])
        shared = predictors[0].with_rasters({}).of_values(values)
        *means, variance = shared.field_on(grid, inside)
        shared.warn_if_unreliable()
        for other, predictor, mean in zip(group, predictors, means, strict=True):
            maps[other][0] = mean
            maps[other][1] = variance
            predictor.finished(maps[other], outputs, predictor.threads)
            del waiting[other]

    members._attempt(map_group, members)
    return list(results.swapaxes(0, 1))


def _one_by_one(
    members: Members, surface: xr.Dataset, outputs: Outputs, options: dict[str, Any]
) -> list[Any]:
    """The arrays of the outputs, from each model's own `grid`."""
    names = list(outputs.labels(""))

    def arrays_of(label: Any) -> list[Any]:
        mapped = members[label].grid(like=surface, **options)
        return [mapped[name].data for name in names]

    if options["chunks"] is not None:
        lazy = members._attempt(arrays_of, members)
        empty = [np.full_like(array, np.nan) for array in next(iter(lazy.values()))]
        stacks = zip(*(lazy.get(label, empty) for label in members.labels), strict=True)
        return [np.stack(stack) for stack in stacks]

    shape = tuple(len(index) for index in surface.indexes.values())
    results = _empty_maps(len(members.labels), outputs, shape)
    maps = dict(zip(members.labels, results, strict=True))
    members._attempt(lambda label: np.stack(arrays_of(label), out=maps[label]), members)
    return list(results.swapaxes(0, 1))


def _described(members: Members, label: Any) -> tuple[str, str]:
    """A member's arguments and its notes."""
    if label not in members:
        return "", members.notes[label]
    model = members[label]
    arguments = ", ".join(f"{name}={text}" for name, text in arguments_of(model).items())
    return arguments, " ".join(model._observed.notes)


def _series(members: Members, name: str, value: str, options: dict[str, Any]) -> xr.Dataset:
    models = list(members.values())
    inputs = [stamp for model in models for stamp in model._inputs]
    inputs += inputs_of(options["like"], options["mask"])
    first = models[0]._targeting
    everywhere = np.hstack([model._observed.coordinates for model in models])
    whole = replace(first, observed=replace(first.observed, coordinates=everywhere))
    options["mask"] = outline_of(options["mask"]) or options["mask"]
    resolution, bounds, like, to_crs, z, time = (options.pop(key) for key in _PLACE)
    grid, layers = whole.volume(resolution, bounds, like, to_crs, z, time, options["mask"])
    outputs = Outputs.of(options["quantiles"], options["exceeds"])
    labels = outputs.labels(value)
    surface = to_dataset(grid, {}, {"value": value}, layers.axes)
    # A hull, or a distance from the samples, differs from map to map.
    by_hull = is_hull(options["mask"])
    if not (layers.shape or by_hull) and all(options[key] is None for key in _ONE_BY_ONE):
        arrays = _together(members, grid, whole.cover(grid, options["mask"], None), outputs)
    else:
        arrays = _one_by_one(members, surface, outputs, options)
    dims = name, *surface.indexes
    surface = surface.assign_coords({name: pd.Index(members.labels, name=name)})
    for key, array in zip(labels, arrays, strict=True):
        surface[key] = dims, array, {"long_name": labels[key], "grid_mapping": MAPPING}
    texts, notes = zip(*(_described(members, label) for label in members.labels), strict=True)
    surface = surface.assign_coords(model=(name, list(texts)), notes=(name, list(notes)))
    return with_inputs(surface, dict.fromkeys(inputs))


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
    A member that cannot be fitted or mapped is left empty (NaN), with a `KrigingWarning` and with
    its reason in the coordinate `notes`.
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
