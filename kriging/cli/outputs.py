"""Writes a job's results to the files that its options name."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from .. import Model, notes_of
from ..geography.dataset import grid_of
from ..io.atomic_writes import checked_output
from ..io.formats import PICTURE_SUFFIXES
from ..posterior.grids import shape_in_words
from ..tables.geometries import has_geometry
from .job import Job

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def is_picture(path: str) -> bool:
    """Whether a path's suffix is that of a picture."""
    return Path(path).suffix.lower() in PICTURE_SUFFIXES


def _save_picture(job: Job, figure: "Figure", path: str) -> None:
    from .. import plots

    plots.save(figure, checked_output(path, PICTURE_SUFFIXES))
    job.summary.wrote(path, "a picture")


def draw(
    job: Job, path: str, inches: tuple[float, float], fill: "Callable[[Figure], object]"
) -> None:
    """Writes a picture of this size, which `fill` draws."""
    from matplotlib.figure import Figure

    figure = Figure(inches, layout="constrained")
    fill(figure)
    _save_picture(job, figure, path)


def write_report(job: Job, **parts: Any) -> None:
    """Writes the report, if one was asked for. `parts` are the arguments of `Model.report`."""
    if "report" in job.options:
        job.single_model.report(job.options["report"], **parts)
        job.summary.wrote(job.options["report"], "the report")


def write_tables(job: Job, table: pd.DataFrame, what: str, targets: Any = None) -> None:
    """Writes a table to each output that is no picture.

    If it extends `targets` without a geometry, a CSV file has their coordinates already.
    """
    has_coordinates = targets is not None and not has_geometry(targets)
    for path in job.outputs:
        if has_coordinates and path.lower().endswith(".csv"):
            job.summary.tell(notes_of(table))
            job.write(pd.DataFrame(table).drop(columns=table.geometry.name), path, what)
        elif not is_picture(path):
            job.write(table, path, what)


def write_maps(job: Job, surface: xr.Dataset | xr.DataArray) -> None:
    """Writes a grid to each output, as a raster or as a picture."""
    grid = grid_of(surface)
    layers = surface if isinstance(surface, xr.Dataset) else {surface.name: surface}
    first = next(iter(layers.values()))
    job.summary.facts["grid"] = {
        "variables": list(layers),
        "sizes": dict(first.sizes),
        "geotransform": grid.geotransform,
        "crs": None if grid.crs is None else grid.crs.to_string(),
    }
    what = f"{shape_in_words(first.shape[::-1])} cells of {', '.join(map(str, layers))}"
    for path in job.outputs:
        if is_picture(path):
            from .. import plots

            samples = job.model.samples if isinstance(job.model, Model) else None
            figure = plots.map_figure(surface, samples)
            job.summary.tell(notes_of(surface))
            _save_picture(job, figure, path)
        else:
            job.write(surface, path, what)
