"""What each subcommand does."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import pandas as pd

from .. import Indicators, KrigingError, Model, ModelSeries, Validation, notes_of, variogram
from ..errors import counted
from ..io.formats import GRID_SUFFIXES, PICTURE_SUFFIXES, TABLE_SUFFIXES
from ..models.options import OPTIONS
from ..models.series.members import label_text
from ..models.series.model import SeriesValidation, stacked
from ..models.verdict import verdict_on
from ..posterior.cross_validation.folds import Scheme
from ..tables.geometries import has_geometry
from .job import Job
from .options import BINS, DRAWS, FOLDS, GOAL, MAP, RESULTS, names_of
from .outputs import draw, is_picture, write_maps, write_report, write_tables

MAX_CELLS_IN_MEMORY = 1 << 22  # a larger map is streamed to its file
_AXES = {"z": "levels", "time": "times"}  # the library's names, and the command's


def _map_arguments(job: Job) -> dict[str, Any]:
    names = [name for name in names_of(MAP) if name not in _AXES.values()]
    return job.given(*names, **_AXES)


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


def _is_large(job: Job) -> bool:
    """A series stays in memory, where its members can share their work."""
    if isinstance(job.model, ModelSeries):
        return False
    extent = _map_arguments(job)
    extent.pop("max_distance", None)
    return job.model.count_cells(**extent) > MAX_CELLS_IN_MEMORY


def run_grid(job: Job) -> None:
    """Makes a map, and writes it as rasters, pictures, contours and a report."""
    vectors = job.given("contours", "bands")
    job.reserve_outputs(GRID_SUFFIXES, required=not (vectors or "report" in job.options))
    job.reserve(vectors.values(), TABLE_SUFFIXES)
    for axis, option in _AXES.items():
        if vectors and axis in job.options and len(job.options.get(option, ())) != 1:
            raise KrigingError(f"Contours are of one map. Give one of --{option}.")
    with _cluster(job.options.get("scheduler")):
        job.summary.introduce(job.model)
        options = _map_arguments(job) | job.given(*names_of(RESULTS), "chunks")
        if "scheduler" in job.options or _is_large(job):
            options.setdefault("chunks", "auto")
        surface = job.model.grid(covariates=job.rasters, **options)
        write_maps(job, surface)
        if vectors:
            from .. import bands, contours

            for kind, path in vectors.items():
                trace = contours if kind == "contours" else bands
                shapes = trace(surface, job.options.get("contour_levels"))
                job.write(shapes, path, counted(len(shapes), kind.removesuffix("s")))
        write_report(job, surface=surface)
        job.summary.tell(notes_of(surface))


def run_predict(job: Job) -> None:
    """Adds the results to the targets' table."""
    job.reserve_outputs(TABLE_SUFFIXES, required=True)
    targets = job.table("at")
    job.summary.introduce(job.model)
    options = job.given(*names_of(RESULTS), x="at_x", y="at_y", crs="at_crs")
    table = job.model.annotate(targets, **options)
    job.summary.facts["targets"] = len(targets)
    if isinstance(job.model, ModelSeries):
        table = table.reset_index(drop=True)
        is_missing = table["prediction"].isna().to_numpy().reshape(len(job.model.labels), -1)
        missing = is_missing[~is_missing.all(axis=1)].sum()  # an empty member has its own note
    else:
        missing = table.iloc[:, -1].isna().sum()
    if missing:
        job.summary.tell(
            [f"Targets without a place, a covariate or neighbours got no result: {missing:,}."]
        )
    write_tables(job, table, counted(len(targets), "target"), targets)
    write_report(job)


def run_fit(job: Job) -> None:
    """Prints the model, and saves it."""
    from ..models.saving import suffixes_for

    for path in job.outputs:
        job.reserve([path], suffixes_for(path))
    job.summary.introduce(job.model, as_result=True)
    job.summary.tell(job.model.notes)
    if "ranking" in job.options:
        for rank, row in enumerate(job.single_model.fitted.candidates, 1):
            job.summary.show(
                f"{rank}. CRPS {row.crps:.5g}, RMSE {row.rmse:.5g}, {row.coverage95:.1%} covered\n"
                f"   kernel={row.kernel!r}, trend={row.trend!r}, transform={row.transform!r}"
            )
    for path in job.outputs:
        job.model.save(path)
        job.summary.wrote(path, "the model")
    write_report(job)


def run_variogram(job: Job) -> None:
    """Prints the empirical variogram, with a saved model's kernel or one that is fitted to it."""
    job.reserve_outputs(TABLE_SUFFIXES + PICTURE_SUFFIXES, required=False)
    job.reserve(job.given("map").values(), PICTURE_SUFFIXES)
    bins = job.given(*names_of(BINS))
    kernel = None
    if "model" in job.options:
        job.refuse(["cross"], "a saved --model")
        job.summary.introduce(job.single_model)
        result = job.single_model.variogram(**bins)
        kernel = job.single_model.kernel
    elif job.fits_several:
        raise KrigingError("A variogram is of one --value. For two together, use --cross.")
    else:
        names = [name for name, option in OPTIONS.items() if option.for_variogram]
        result = variogram(**job.samples(), **job.given(*names, "cross"), **bins)
        if job.options.get("kernel"):
            kernel = result.fit(job.options["kernel"])
    job.summary.show_with_notes(result)
    if kernel is not None:
        job.summary.show(f"kernel={kernel!r}")
    job.summary.facts |= {"table": result.table.to_dict("records"), "kernel": kernel}
    write_tables(job, result.table, counted(len(result.table), "bin"))
    for path in filter(is_picture, job.outputs):
        draw(job, path, (6, 4), lambda figure: result.plot(kernel, ax=figure.subplots()))
    for path in job.given("map").values():
        draw(job, path, (5.5, 4.5), lambda figure: result.plot_map(ax=figure.subplots()))


def _with_rows(model: Model, table: pd.DataFrame) -> pd.DataFrame:
    """A validation's table with each sample's place, and its row in the file."""
    if not has_geometry(table):
        table = table.set_geometry(model.samples.geometry.array)
    return table.set_axis(model.fitted.input_data.source.kept_labels).reset_index(names="row")


def _validation_table(model: Any, validation: Any) -> pd.DataFrame:
    if isinstance(validation, SeriesValidation):
        members = validation.members.items()
        tables = {label: _with_rows(model[label], member.table) for label, member in members}
        return stacked(tables, model.dimension).reset_index(drop=True)
    if isinstance(model, Indicators):
        model = next(iter(model.models.values()))  # all have the same samples
    return _with_rows(model, validation.table)


def _show_verdict(job: Job, validation: Validation, prefix: str = "") -> dict[str, Any]:
    """Prints the verdict, and returns it for the JSON."""
    verdict = verdict_on(validation)
    text = " ".join(verdict.paragraphs)
    job.summary.show(prefix + text)
    return {"text": text, "is_doubtful": verdict.is_doubtful}


def run_validate(job: Job) -> None:
    """Prints the scores of a cross-validation, and writes each sample's result or their plots."""
    job.reserve_outputs(TABLE_SUFFIXES + PICTURE_SUFFIXES, required=False)
    pictures = list(filter(is_picture, job.outputs))
    if pictures and not isinstance(job.model, Model):
        raise KrigingError("The plots are of one value, and not of several or of classes.")
    job.summary.introduce(job.model)
    options = job.given(*names_of(FOLDS))
    if "block_size" not in options:
        options.setdefault("folds", Scheme.GAPS)
    validation = job.model.cross_validate(**options)
    job.summary.show_with_notes(validation)
    job.summary.tell(notes_of(validation.table))
    if isinstance(validation, SeriesValidation):
        job.summary.facts["scores"] = validation.scores.to_dict("index")
        job.summary.facts["verdicts"] = {
            label: _show_verdict(job, member, f"{label_text(label)}: ")
            for label, member in validation.members.items()
        }
    else:
        job.summary.facts["scores"] = validation.scores.to_dict()
    if isinstance(validation, Validation):
        job.summary.facts |= {
            "method": validation.method,
            "outliers": validation.outlier_rows,
            "verdict": _show_verdict(job, validation),
            "coverage_by_roughness": validation.coverage_by_roughness.to_dict("index"),
        }
    if len(pictures) < len(job.outputs):
        write_tables(job, _validation_table(job.model, validation), "each sample's result")
    for path in pictures:
        draw(job, path, (9, 7), lambda figure: validation.plot(axes=figure.subplots(2, 2)))
    write_report(job, validation=validation)


def _simulate_at_targets(job: Job) -> None:
    job.reserve_outputs(TABLE_SUFFIXES, required=True)
    job.refuse(names_of(MAP), "--at")
    targets = job.table("at")
    model = job.single_model
    job.summary.introduce(model)
    draws = model.simulate(targets, **job.given(*names_of(DRAWS)))
    job.summary.tell(notes_of(draws))
    columns = pd.DataFrame(draws.T, targets.index).add_prefix("realization_")
    table = model.fitted.target_reader.annotated(targets, columns)
    what = f"{counted(len(draws), 'draw')} at {counted(len(table), 'point')}"
    write_tables(job, table, what, targets)


def run_simulate(job: Job) -> None:
    """Writes draws on a grid, or at the targets."""
    if "at" in job.options:
        _simulate_at_targets(job)
        return
    job.reserve_outputs(GRID_SUFFIXES, required=True)
    model = job.single_model
    job.summary.introduce(model)
    options = _map_arguments(job) | job.given(*names_of(DRAWS))
    resolution = options.pop("resolution", None)
    maps: Any = model.simulate(resolution, covariates=job.rasters, **options)
    write_maps(job, maps)


def run_suggest(job: Job) -> None:
    """Writes the best sites for further samples."""
    job.reserve_outputs(TABLE_SUFFIXES, required=not job.options["json"])
    candidates = job.table("candidates")
    area = job.table("area")
    job.summary.introduce(job.single_model)
    sites = job.single_model.suggest(candidates, area=area, **job.given(*names_of(GOAL)))
    job.summary.tell(notes_of(sites))
    facts = sites[["rank", "prediction", "variance", "score"]]
    facts = facts.assign(x=sites.geometry.x, y=sites.geometry.y)
    job.summary.facts["sites"] = facts.to_dict("records")
    write_tables(job, sites, counted(len(sites), "site"))


def run_benchmark(job: Job) -> None:
    """Times this machine beside SciPy."""
    from .benchmark import measure

    job.summary.facts["results"] = measure(job.summary.show, **job.given("samples", "threads"))


_RUNNERS: dict[str, Callable[[Job], None]] = {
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
    """Runs the subcommand that the parsed options name."""
    job = Job(options)
    job.reserve(job.given("report").values(), (".html", ".htm"))
    _RUNNERS[options.command](job)
    job.summary.finish()
