"""What each subcommand does."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from .. import Categories, KrigingError, Model, fit, fit_indicators, krige, variogram, write
from ..geography.locations import has_geometry
from ..io.reading import read_table
from ..io.writing import RASTER_SUFFIXES, TABLE_SUFFIXES, checked_output
from ..outputs import Outputs

_SAMPLE_OPTIONS = "trend covariates transform x y z crs missing threads"
_FIT_OPTIONS = f"{_SAMPLE_OPTIONS} kernel noise neighbors likelihood"
_BIN_OPTIONS = "cutoff width azimuths dips tolerance estimator max_pairs seed"
_GRID_OPTIONS = "resolution bounds like to_crs"
_LAYER_OPTIONS = "block quantiles exceeds"
MOST_IN_MEMORY = 1 << 22  # cells; a larger map is streamed


def _rasters(options: Namespace) -> dict[str, tuple[str, str]]:
    """The name and the file in each NAME=RASTER. A column's name may hold = too."""
    entries = [*(options.covariates or ()), *(options.categories or ())]
    parts = {entry: (entry.partition("=")[0], entry.partition("=")[2]) for entry in entries}
    return {entry: pair for entry, pair in parts.items() if Path(pair[1]).suffix}


def _covariates(options: Namespace) -> list[Any]:
    rasters = _rasters(options)
    if unnamed := [entry for entry in options.categories or () if entry not in rasters]:
        raise KrigingError(f"--categories takes NAME=RASTER, not {unnamed[0]!r}.")
    amounts = [dict([rasters[e]]) if e in rasters else e for e in options.covariates or ()]
    return amounts + [{rasters[e][0]: Categories(rasters[e][1])} for e in options.categories or ()]


def _given(options: Namespace, names: str) -> dict[str, Any]:
    given = {name: getattr(options, name) for name in names.split() if name in options}
    return given | ({"covariates": _covariates(options)} if "covariates" in given else {})


def _fit(options: Namespace) -> Model:
    return fit(options.data, options.value, **_given(options, _FIT_OPTIONS))


def _check_output(options: Namespace, suffixes: tuple[str, ...]) -> None:
    output = checked_output(options.output, suffixes)
    inputs = [
        getattr(options, name, None)
        for name in ("data", "at", "like", "mask", "candidates", "area")
    ]
    for path in [*inputs, *(path for _, path in _rasters(options).values())]:
        source = Path(path or "").expanduser()
        if output.exists() and source.exists() and output.samefile(source):
            raise KrigingError(f"The output would overwrite the input {source}. Choose another.")


def _require_geometry(table: object, source: str, output: str) -> None:
    if not (has_geometry(table) or output.lower().endswith(".csv")):
        raise KrigingError(f"{source} has no geometry for {output}. Write a .csv.")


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


def _run_series(options: Namespace) -> None:
    _check_output(options, (".nc",))
    chosen = _given(options, f"{_FIT_OPTIONS} {_GRID_OPTIONS} {_LAYER_OPTIONS} by mask chunks")
    write(cube := krige(options.data, options.value, **chosen), options.output)
    for label, notes in cube["notes"].to_series().items():
        print(f"{label}: {notes}\n" * bool(notes), end="", file=sys.stderr)
    print(f"Wrote {options.output}: {len(cube['model']):,} maps", file=sys.stderr)


def _run_indicators(options: Namespace) -> None:
    _check_output(options, RASTER_SUFFIXES)
    if (
        options.by
        or options.quantiles
        or options.exceeds
        or (options.classes and options.thresholds)
    ):
        raise KrigingError(
            "--classes and --thresholds go alone, without --by, --quantiles or --exceeds."
        )
    model = fit_indicators(
        options.data, options.value, **_given(options, f"{_FIT_OPTIONS} thresholds")
    )
    print(model, file=sys.stderr)
    write(model.grid(**_given(options, f"{_GRID_OPTIONS} mask block chunks")), options.output)
    print(f"Wrote {options.output}", file=sys.stderr)


def run_grid(options: Namespace) -> None:
    if options.classes or options.thresholds:
        _run_indicators(options)
        return
    if options.by:
        _run_series(options)
        return
    _check_output(options, (".nc",) if options.z else RASTER_SUFFIXES)
    with _cluster(options.scheduler):
        model = _fit(options)
        print(model, file=sys.stderr)
        known = model.notes
        where = _given(options, _GRID_OPTIONS)
        chunks = options.chunks
        if chunks is None and (options.scheduler or model.count_cells(**where) > MOST_IN_MEMORY):
            chunks = "auto"
        surface = model.grid(
            **where, mask=options.mask, chunks=chunks, **_given(options, _LAYER_OPTIONS)
        )
        write(surface, options.output)
    for note in model.notes:
        if note not in known:
            print(f"  {note}", file=sys.stderr)
    size = " × ".join(f"{side:,}" for side in surface["prediction"].shape[::-1])
    print(
        f"Wrote {options.output}: {size} cells of {', '.join(map(str, surface))}", file=sys.stderr
    )


def run_predict(options: Namespace) -> None:
    _check_output(options, TABLE_SUFFIXES)
    targets = read_table(options.at)
    layers = list(Outputs.of(options.quantiles, options.exceeds).labels(""))
    if taken := set(layers) & set(targets.columns):
        raise KrigingError(f"{options.at} has a column {taken.pop()!r} already. Rename it.")
    _require_geometry(targets, options.at, options.output)
    model = _fit(options)
    print(model, file=sys.stderr)
    results = model.predict(targets, **_given(options, _LAYER_OPTIONS))
    own = targets if has_geometry(targets) else read_table(options.at, verbatim=True)
    write(own.assign(**results[layers]), options.output)
    print(f"Wrote {options.output}: {len(targets):,} points", file=sys.stderr)


def run_fit(options: Namespace) -> None:
    print(model := _fit(options))
    for rank, row in enumerate(model.candidates.itertuples() if options.candidates else (), 1):
        print(f"{rank}. CRPS {row.crps:.5g}, RMSE {row.rmse:.5g}, {row.coverage95:.1%} covered")
        print(f"   kernel={row.kernel!r}, trend={row.trend!r}, transform={row.transform!r}")


def run_variogram(options: Namespace) -> None:
    if options.output:
        _check_output(options, (".csv",))
    chosen = _given(options, f"{_SAMPLE_OPTIONS} {_BIN_OPTIONS}")
    found = variogram(options.data, options.value, **chosen)
    kernel = found.fit(options.kernel) if "kernel" in options else None
    print(found, *[f"kernel={kernel!r}"] * (kernel is not None), sep="\n")
    if options.output:
        write(found.table, options.output)


def run_validate(options: Namespace) -> None:
    if options.output:
        _check_output(options, TABLE_SUFFIXES)
        _require_geometry(read_table(options.data), options.data, options.output)
    model = _fit(options)
    print(model, file=sys.stderr)
    print(found := model.cross_validate(**_given(options, "folds block_size seed")))
    if options.output:
        write(found.table.reset_index(names="row"), options.output)


def run_simulate(options: Namespace) -> None:
    _check_output(options, RASTER_SUFFIXES)
    model = _fit(options)
    print(model, file=sys.stderr)
    surface = model.grid(**_given(options, _GRID_OPTIONS), mask=options.mask)
    write(model.simulate(surface, options.n, options.seed), options.output)
    print(f"Wrote {options.output}: {options.n:,} realizations", file=sys.stderr)


def run_suggest(options: Namespace) -> None:
    _check_output(options, TABLE_SUFFIXES)
    model = _fit(options)
    print(model, file=sys.stderr)
    write(
        model.suggest(**_given(options, "candidates n goal area rule deviations")), options.output
    )
    print(f"Wrote {options.output}: {options.n:,} sites", file=sys.stderr)


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "grid": run_grid,
    "predict": run_predict,
    "fit": run_fit,
    "variogram": run_variogram,
    "validate": run_validate,
    "simulate": run_simulate,
    "suggest": run_suggest,
}
