"""What each subcommand does."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import KrigingError, Model, Validation, krige, variogram
from ..exports.write import GRID_SUFFIXES, PICTURE_SUFFIXES, TABLE_SUFFIXES
from ..geography.dataset import grid_of
from ..io.atomic_writes import checked_output
from ..models.members import EMPTY, Members
from ..posterior.outputs import Outputs
from ..tables.locations import has_geometry
from ..tables.provenance import row_labels
from .job import FIT_OPTIONS, SAMPLE_OPTIONS, Job

_BINS = "cutoff width azimuths dips tolerance estimator max_pairs seed"
_PLACE = "resolution bounds like to_crs"
_COVER = "mask max_distance"
_RESULTS = "block quantiles exceeds"
_LAYERS = {"z": "levels", "time": "times"}
MOST_LISTED = 12  # models of a series, in the summary
MOST_IN_MEMORY = 1 << 22  # cells; a larger map is streamed


def _one_of(model: Any) -> Model:
    """The model, or the first of a set of indicator models, which share their samples."""
    return model if isinstance(model, Model) else next(iter(model.models.values()))


def _is_picture(path: str) -> bool:
    return Path(path).suffix.lower() in PICTURE_SUFFIXES


def _draw(job: Job, path: str, size: tuple[float, float], fill: Callable[[Any], object]) -> None:
    from matplotlib.figure import Figure

    from .. import plots

    fill(figure := Figure(size, layout="constrained"))
    plots.save(figure, checked_output(path, PICTURE_SUFFIXES))
    job.wrote(path, "a picture")


def _report(job: Job, **parts: Any) -> None:
    if "report" in job.options:
        job.model.report(job.options["report"], **parts)
        job.wrote(job.options["report"], "the report")


def _write_tables(job: Job, table: pd.DataFrame, what: str, source: Any = None) -> None:
    """A CSV of a plain `source` has its coordinates already."""
    for path in job.outputs:
        if not _is_picture(path):
            plain = (
                source is not None and not has_geometry(source) and path.lower().endswith(".csv")
            )
            job.write(
                pd.DataFrame(table).drop(columns=table.geometry.name) if plain else table,
                path,
                what,
            )


def _stacked(job: Job, tables: dict[Any, pd.DataFrame]) -> pd.DataFrame:
    """Those of several models one below the other, with a column that tells them apart."""
    if None in tables:
        return tables[None]
    name = job.options.get("by", "variable")
    name += "_of_model" * any(name in own.columns for own in tables.values())
    return pd.concat(
        [own.assign(**{name: label}) for label, own in tables.items()], ignore_index=True
    )


def _cluster(address: str | None) -> AbstractContextManager[object]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client

        return Client(address, timeout=10)
    except ImportError:
        raise KrigingError("--scheduler needs Dask's `distributed` package. Install it.") from None
    except (OSError, ValueError) as error:
        raise KrigingError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from None


def _introduce_maps(job: Job, maps: Any) -> None:
    """The models and the notes of a series."""
    notes = {str(label): note for label, note in maps["notes"].to_series().items()}
    arguments = dict(zip(notes, maps["model"].values.tolist(), strict=True))
    job.summary["models"] = {
        label: {"arguments": arguments[label], "notes": notes[label]} for label in notes
    }
    empty = {label: note for label, note in notes.items() if note.startswith(EMPTY)}
    mapped = [label for label in notes if label not in empty]
    for label in mapped[:MOST_LISTED]:
        job.say(f"{label}: {arguments[label]}")
    for note in dict.fromkeys(filter(None, map(notes.get, mapped))):
        first, *others = (label for label in mapped if notes[label] == note)
        job.say(f"{first} and {len(others):,} more: {note}" if others else f"{first}: {note}")
    job.left_empty(empty)


def _surface(job: Job) -> Any:
    options = job.given(f"{_COVER} {_RESULTS} chunks")
    if job.is_series and not job.given("model classes thresholds"):
        job.refuse("report contours bands", "several models")
        rest = job.given(f"{FIT_OPTIONS} {_PLACE} by levels times threads")
        maps = krige(**job.samples(), **rest, **options)
        _introduce_maps(job, maps)
        return maps
    job.introduce()
    model, place = job.models[None], job.given(_PLACE, **_LAYERS)
    cells = _one_of(model).count_cells(**place, **job.given("mask"))
    if "scheduler" in job.options or cells > MOST_IN_MEMORY:
        options.setdefault("chunks", "auto")
    return model.grid(**place, **options, **job.rasters)


def _write_maps(job: Job, surface: Any, samples: Callable[[], Any]) -> None:
    grid, layers = (
        grid_of(surface),
        surface if hasattr(surface, "data_vars") else {surface.name: surface},
    )
    first = next(iter(layers.values()))
    job.summary["grid"] = {
        "variables": list(layers),
        "sizes": dict(first.sizes),
        "geotransform": grid.geotransform,
        "crs": grid.crs and grid.crs.to_string(),
    }
    size = " × ".join(f"{side:,}" for side in first.shape[::-1])
    for path in job.outputs:
        if _is_picture(path):
            from .. import plots

            plots.save(plots.map_figure(surface, samples()), checked_output(path, PICTURE_SUFFIXES))
            job.wrote(path, "a picture")
        else:
            job.write(surface, path, f"{size} cells of {', '.join(map(str, layers))}")


def _dots(job: Job) -> Any:
    model = vars(job).get("models", {}).get(None)
    return model.samples if isinstance(model, Model) else None


def run_grid(job: Job) -> None:
    vectors = job.given("contours bands")
    job.promise(job.outputs, GRID_SUFFIXES, needed=not job.given("report contours bands"))
    job.promise(list(vectors.values()), TABLE_SUFFIXES)
    for axis, option in _LAYERS.items():
        if vectors and axis in job.options and len(job.options.get(option, ())) != 1:
            raise KrigingError(f"Contours are of one map. Give one of --{option}.")
    with _cluster(job.options.get("scheduler")):
        surface = _surface(job)
        _write_maps(job, surface, lambda: _dots(job))
        for kind, path in vectors.items():
            from ..exports import contours as contouring

            shapes = getattr(contouring, kind)(surface, job.options.get("contour_levels"))
            job.write(shapes, path, job.count(len(shapes), kind))
        _report(job, surface=surface)


def run_predict(job: Job) -> None:
    job.promise(job.outputs, TABLE_SUFFIXES, needed=True)
    targets, options = job.table("at"), job.given(_RESULTS, x="at_x", y="at_y", crs="at_crs")
    tables = job.each(lambda model: model.annotate(targets, **options))
    job.summary["targets"] = len(targets)
    if empty := sum(int(table.iloc[:, -1].isna().sum()) for table in tables.values()):
        job.say(f"  Targets without a place, a covariate or neighbours got no result: {empty:,}.")
    if isinstance(job.models, Members):
        results = Outputs.of(options.get("quantiles"), options.get("exceeds")).labels("")
        blank = next(iter(tables.values())).assign(**dict.fromkeys(results, np.nan))
        tables = {label: tables.get(label, blank) for label in job.models.labels}
    table = _stacked(job, tables)
    _write_tables(job, table, job.count(len(targets), "targets"), targets)
    _report(job)


def run_fit(job: Job) -> None:
    from ..models.saving import suffixes_for

    for path in job.outputs:
        job.promise([path], suffixes_for(path))
        if job.is_series:
            raise KrigingError("A file holds the model of one value. Leave out -o, or fit each.")
    job.introduce(result=True)
    if "ranking" in job.options:
        for rank, row in enumerate(job.model.candidates.itertuples(), 1):
            job.show(
                f"{rank}. CRPS {row.crps:.5g}, RMSE {row.rmse:.5g}, {row.coverage95:.1%} covered"
            )
            job.show(f"   kernel={row.kernel!r}, trend={row.trend!r}, transform={row.transform!r}")
    for path in job.outputs:
        job.models[None].save(path)
        job.wrote(path, "the model")
    _report(job)


def run_variogram(job: Job) -> None:
    job.promise(job.outputs, (".csv", ".parquet", *PICTURE_SUFFIXES))
    job.promise(list(job.given("map").values()), PICTURE_SUFFIXES)
    if "model" in job.options:
        job.refuse("cross", "a saved --model")
        job.introduce()
        found, kernel = job.model.variogram(**job.given(_BINS)), job.model.kernel
    elif job.is_series:
        raise KrigingError("A variogram is of one --value. For two together, use --cross.")
    else:
        found = variogram(**job.samples(), **job.given(f"{SAMPLE_OPTIONS} {_BINS} cross threads"))
        kernel = job.options.get("kernel") and found.fit(job.options["kernel"])  # type: ignore[assignment]
    job.show(f"{found}" + f"\nkernel={kernel!r}" * bool(kernel))
    job.summary |= {"table": found.table.to_dict("records"), "kernel": kernel, "notes": found.notes}
    _write_tables(job, found.table, f"{len(found.table):,} bins")
    for path in filter(_is_picture, job.outputs):
        _draw(job, path, (6, 4), lambda figure: found.plot(kernel, ax=figure.subplots()))
    for path in job.given("map").values():
        _draw(job, path, (5.5, 4.5), lambda figure: found.plot_map(ax=figure.subplots()))


def _validated(model: Any, table: pd.DataFrame) -> pd.DataFrame:
    """With each sample's place, and its row in the file."""
    own = _one_of(model)
    table = table if has_geometry(table) else table.set_geometry(own.samples.geometry.array)
    source = own._input_data.source
    return table.set_axis(row_labels(source.frame)[source.kept]).reset_index(names="row")


def run_validate(job: Job) -> None:
    job.promise(job.outputs, TABLE_SUFFIXES + PICTURE_SUFFIXES)
    options = job.given("folds block_size seed keep_secondary")
    checks = job.each(lambda model: model.cross_validate(**options))
    for label, found in checks.items():
        job.show(found if label is None else f"{label}: {found}")
    scores = {label: own.scores.to_dict() for label, own in checks.items()}
    if isinstance(job.models, Members):
        blank = dict.fromkeys(next(iter(scores.values())), np.nan)
        scores = {label: scores.get(label, blank) for label in job.models.labels}
    job.summary["scores"] = scores.get(None, scores)
    if isinstance(one := checks.get(None), Validation):
        job.summary |= {"method": one.method, "outliers": one.outlier_rows}
    if job.outputs:
        tables = {label: _validated(job.models[label], own.table) for label, own in checks.items()}
        _write_tables(job, _stacked(job, tables), "each sample's result")
    for path in filter(_is_picture, job.outputs):
        if not isinstance(one, Validation):
            raise KrigingError("The plots are of one value, and not of several or of classes.")
        _draw(job, path, (11, 3.6), lambda figure: one.plot(axes=figure.subplots(1, 3)))
    _report(job, validation=one)


def run_simulate(job: Job) -> None:
    at_points = "at" in job.options
    job.promise(job.outputs, TABLE_SUFFIXES if at_points else GRID_SUFFIXES, needed=True)
    if at_points:
        job.refuse(f"{_PLACE} {_COVER} levels times", "--at")
    targets, model, draws = job.table("at"), job.model, job.given("n seed")
    job.introduce()
    if not at_points:
        where = job.given(f"bounds like to_crs {_COVER}", **_LAYERS) | job.rasters
        maps = model.simulate(job.options.get("resolution"), **draws, **where)
        _write_maps(job, maps, lambda: model.samples)
        return
    found = pd.DataFrame(model.simulate(targets, **draws).T, targets.index).add_prefix(
        "realization_"
    )
    table = model._targeting.joined(targets, found, {})
    _write_tables(job, table, f"{found.shape[1]:,} draws at {len(found):,} points", targets)


def run_suggest(job: Job) -> None:
    job.promise(job.outputs, TABLE_SUFFIXES, needed=not job.options["json"])
    candidates, area, model = job.table("candidates"), job.table("area"), job.model
    job.introduce()
    sites = model.suggest(candidates, area=area, **job.given("n goal rule deviations"))
    facts = sites[["rank", "prediction", "variance", "score"]].assign(
        x=sites.geometry.x, y=sites.geometry.y
    )
    job.summary["sites"] = facts.to_dict("records")
    _write_tables(job, sites, job.count(len(sites), "sites"))


def run_benchmark(job: Job) -> None:
    from .benchmark import measure

    job.summary["results"] = measure(job.show, **job.given("samples threads"))


COMMANDS = {
    "grid": run_grid,
    "predict": run_predict,
    "fit": run_fit,
    "variogram": run_variogram,
    "validate": run_validate,
    "simulate": run_simulate,
    "suggest": run_suggest,
    "benchmark": run_benchmark,
}


def run(options: Namespace) -> None:
    job = Job(options)
    job.promise(list(job.given("report").values()), (".html", ".htm"))
    COMMANDS[options.command](job)
    job.finish()
