"""What each subcommand does."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from .. import KrigingError, Model, fit, write
from ..geography.locations import has_geometry
from ..io.reading import read_table
from ..io.writing import RASTER_SUFFIXES, TABLE_SUFFIXES, checked_output

_FIT_OPTIONS = "kernel trend covariates noise neighbors x y z crs missing threads"
_GRID_OPTIONS = "resolution bounds like to_crs"
MOST_IN_MEMORY = 1 << 22  # cells; a larger map is streamed


def _fit(options: Namespace) -> Model:
    chosen = {name: getattr(options, name) for name in _FIT_OPTIONS.split()}
    return fit(options.data, options.value, **chosen)


def _check_output(options: Namespace, suffixes: tuple[str, ...]) -> None:
    output = checked_output(options.output, suffixes)
    for name in "data", "at", "like", "mask":
        source = Path(getattr(options, name, None) or "").expanduser()
        if output.exists() and source.exists() and output.samefile(source):
            raise KrigingError(f"The output would overwrite the input {source}. Choose another.")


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


def run_grid(options: Namespace) -> None:
    _check_output(options, RASTER_SUFFIXES)
    with _cluster(options.scheduler):
        model = _fit(options)
        print(model, file=sys.stderr)
        known = model.notes
        where = {name: getattr(options, name) for name in _GRID_OPTIONS.split()}
        chunks = options.chunks
        if chunks is None and (options.scheduler or model.count_cells(**where) > MOST_IN_MEMORY):
            chunks = "auto"
        surface = model.grid(**where, mask=options.mask, chunks=chunks)
        write(surface, options.output)
    for note in model.notes:
        if note not in known:
            print(f"  {note}", file=sys.stderr)
    size = f"{surface.sizes['x']:,} × {surface.sizes['y']:,}"
    print(f"Wrote {options.output}: {size} cells, prediction and variance", file=sys.stderr)


def run_predict(options: Namespace) -> None:
    _check_output(options, TABLE_SUFFIXES)
    targets = read_table(options.at)
    if taken := {"prediction", "variance"} & set(targets.columns):
        raise KrigingError(f"{options.at} has a column {taken.pop()!r} already. Rename it.")
    if not (has_geometry(targets) or options.output.lower().endswith(".csv")):
        raise KrigingError(f"{options.at} has no geometry for {options.output}. Write a .csv.")
    model = _fit(options)
    print(model, file=sys.stderr)
    results = model.predict(targets)
    own = targets if has_geometry(targets) else read_table(options.at, verbatim=True)
    write(own.assign(**results[["prediction", "variance"]]), options.output)
    print(f"Wrote {options.output}: {len(targets):,} points", file=sys.stderr)


def run_fit(options: Namespace) -> None:
    print(_fit(options))


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "grid": run_grid,
    "predict": run_predict,
    "fit": run_fit,
}
