"""The command's options. They have the Python arguments' names, and no defaults of their own."""

from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from .. import __version__

_MEUSE = "data/meuse.gpkg --value zinc"
_COMMANDS = {
    "grid": (
        "map the prediction and its variance",
        f"{_MEUSE} --resolution 40 -o zinc.tif",
        f"{_MEUSE} --mask hull -o zinc.png --contours lines.gpkg --report zinc.html",
    ),
    "predict": (
        "predict at points, or over polygons",
        f"{_MEUSE} --at data/meuse_outline.gpkg --quantiles 0.05 0.95 -o mean.csv",
    ),
    "fit": (
        "fit a model, print it, and save it",
        f'{_MEUSE} --kernel "Exponential() + Nugget()" -o zinc.kriging',
    ),
    "variogram": (
        "print the variogram, and fit a kernel to it",
        f'{_MEUSE} --kernel "Spherical() + Nugget()" -o variogram.png',
    ),
    "validate": ("cross-validate a model", f"{_MEUSE} --folds blocks -o errors.gpkg"),
    "simulate": ("draw fields that honour the samples", f"{_MEUSE} -n 4 --seed 1 -o draws.tif"),
    "suggest": (
        "find where to sample next",
        f"{_MEUSE} --candidates data/meuse_outline.gpkg -n 5 -o next.gpkg",
    ),
    "benchmark": ("time this machine's speed beside SciPy's", "--samples 500"),
}
_TABLES = ".gpkg, .csv, .geojson or .parquet"

Add = Callable[..., object]


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"kriging: error: {message}. See {self.prog} --help.\n")


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def size(text: str) -> float | tuple[float, ...]:
    return tuple(map(float, text.lower().split("x"))) if "x" in text.lower() else float(text)


def _count_or_text(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _group(command: ArgumentParser, title: str) -> Add:
    return partial(command.add_argument_group(title).add_argument, default=SUPPRESS)


def _add_samples(command: ArgumentParser) -> None:
    add = _group(command, "samples")
    add("data", nargs="?", help="a GIS file of points, a CSV, a workbook or a GSLIB file")
    add("--value", nargs="+", metavar="COLUMN", help="what to interpolate")
    add("--model", metavar="FILE", help="a model that `fit -o` saved, in place of those two")
    add("--x", metavar="COLUMN", help="eastings or longitudes, if their name is an unusual one")
    add("--y", metavar="COLUMN", help="northings or latitudes")
    add("--z", metavar="COLUMN", help="heights, for 3-D; 'geometry' takes the points' own")
    add("--time", metavar="COLUMN", help="dates or numbers, for space-time")
    add("--crs", help="the samples' CRS, such as EPSG:28992, or 'planar'")
    add("--layer", help="the layer or sheet, where there are several")
    add(
        "--missing",
        type=_number_or_text,
        nargs="*",
        metavar="CODE",
        help="such as -9999; with none, no number is a code",
    )
    add("--censored", choices=["half", "limit", "zero", "omit"], help="what stands for <0.05")
    add(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="'.' or ',', if 1,234 has two readings",
    )
    add("--encoding", help="of text that is not UTF-8, UTF-16 or Windows-1252")


def _add_model(command: ArgumentParser, whole: bool, several: bool) -> None:
    add = _group(command, "model (by default it is chosen from the data)" if whole else "model")
    add(
        "--kernel",
        help="such as 'Spherical(range=900) + Nugget()'; what it leaves out is estimated",
    )
    add("--trend", type=_number_or_text, help="constant, linear, quadratic or a mean")
    add(
        "--transform",
        action="append",
        help="none, log, boxcox or normal_score" + "; again for each secondary variable" * whole,
    )
    add("--covariates", nargs="+", metavar="COVARIATE", help="a column, or NAME=RASTER")
    add("--categories", nargs="+", metavar="NAME=RASTER", help="covariate rasters of classes")
    add("--distances", help="grid, ground or raw: in the projection's plane, or on the globe")
    if whole:
        add(
            "--secondary",
            nargs="+",
            metavar="COLUMN",
            help="for cokriging: a column, or COLUMN=FILE",
        )
        add("--noise", type=_number_or_text, help="the error variance: a number, a column or 'fit'")
        add("--neighbors", help="auto, all, a number, or 'Neighborhood(max=16, radius=250)'")
        add("--likelihood", help="reml or ml")
    if several:
        add("--by", metavar="COLUMN", help="a model for each entry, such as each date")
        add("--classes", action="store_true", help="indicator kriging of the value's classes")
        add(
            "--thresholds",
            type=float,
            nargs="+",
            metavar="LIMIT",
            help="indicator kriging of exceeding these",
        )


def _add_results(command: ArgumentParser) -> None:
    add = _group(command, "further results")
    add("--block", type=size, help="gives the means of blocks of this size, or WIDTHxHEIGHT")
    add("--quantiles", type=float, nargs="+", metavar="Q", help="such as 0.05 0.95")
    add("--exceeds", type=float, nargs="+", metavar="LIMIT", help="the chance of passing each")


def _add_map(command: ArgumentParser) -> Add:
    add = _group(command, "map")
    add(
        "--resolution",
        type=size,
        help="the cell size, or WIDTHxHEIGHT[xTHICKNESS], in the output's unit",
    )
    add("--bounds", type=float, nargs=4, metavar=("WEST", "SOUTH", "EAST", "NORTH"))
    add("--like", metavar="RASTER", help="take the cells and the CRS from this raster")
    add("--to-crs", metavar="CRS", help="the output's")
    add(
        "--mask",
        metavar="FILE",
        help="leave out the cells outside these polygons, or the samples' 'hull'",
    )
    add(
        "--max-distance", type=float, metavar="DISTANCE", help="and those farther from every sample"
    )
    add("--levels", type=float, nargs="+", metavar="Z", help="of a volume")
    add("--times", nargs="+", metavar="TIME", help="of a cube; by default the samples' own")
    return add


def _add_targets(command: ArgumentParser, required: bool) -> None:
    add = _group(command, "targets")
    add(
        "--at",
        required=required,
        metavar="FILE",
        help="points or polygons; FILE:LAYER names a layer",
    )
    add("--at-x", metavar="COLUMN", help="where their coordinates differ from the samples'")
    add("--at-y", metavar="COLUMN")
    add("--at-crs", metavar="CRS")


def _add_output(command: ArgumentParser, kinds: str | None, report: bool = False) -> Add:
    add = _group(command, "output")
    if kinds:
        add("-o", "--output", action="append", default=[], metavar="FILE", help=kinds)
    if report:
        add("--report", metavar="FILE", help="an HTML page with the map, the model and its scores")
    add("--json", action="store_true", default=False, help="print the summary as JSON, for scripts")
    add("--threads", type=int, metavar="N", help="by default, all the cores")
    return add


def _grid(command: ArgumentParser) -> None:
    add = _add_map(command)
    add("--chunks", type=int, metavar="CELLS", help="the side of the tiles that a map is made in")
    add("--scheduler", metavar="ADDRESS", help="make the tiles on this Dask cluster")
    _add_results(command)
    add = _add_output(command, ".tif, .nc, .zarr, .asc or .png; it may be given again", True)
    add("--contours", metavar="FILE", help=f"lines of equal prediction: {_TABLES}")
    add("--bands", metavar="FILE", help="the areas between them")
    add("--contour-levels", type=float, nargs="+", metavar="LEVEL", help="by default, some ten")


def _predict(command: ArgumentParser) -> None:
    _add_targets(command, True)
    _add_results(command)
    _add_output(command, _TABLES, True)


def _fit(command: ArgumentParser) -> None:
    add = _add_output(command, "for the model, such as zinc.kriging", True)
    add(
        "--candidates",
        dest="ranking",
        action="store_true",
        help="list the automatic model's runners-up too",
    )


def _variogram(command: ArgumentParser) -> None:
    add = _group(command, "bins")
    add("--cross", metavar="COLUMN", help="the other variable of a cross-variogram")
    add("--cutoff", type=float, help="the longest distance")
    add("--width", type=float, help="of a bin")
    add("--azimuths", type=float, nargs="+", metavar="DEGREES", help="clockwise from north")
    add("--dips", type=float, nargs="+", metavar="DEGREES", help="upwards")
    add("--tolerance", type=float, metavar="DEGREES", help="on either side of a direction")
    add("--estimator", help="matheron or cressie")
    add("--max-pairs", type=float, help="past this, a random share of the pairs is used")
    add("--seed", type=int, help="for that share")
    add = _add_output(command, ".csv for the table, or .png for its plot")
    add("--map", metavar="FILE", help="a picture of the variogram map")


def _validate(command: ArgumentParser) -> None:
    add = _group(command, "folds")
    add(
        "--folds",
        type=_count_or_text,
        help="a number, 'blocks' or a column; by default each sample",
    )
    add("--block-size", type=float, help="the side of a block")
    add("--seed", type=int, help="for random folds")
    add("--keep-secondary", action="store_true", help="at the site of a sample that is left out")
    _add_output(command, f"{_TABLES} for each sample's result, or .png", True)


def _simulate(command: ArgumentParser) -> None:
    add = _group(command, "draws")
    add("-n", type=int, help="how many")
    add("--seed", type=int, help="makes them repeatable")
    _add_map(command)
    add("--at", metavar="FILE", help="points, in place of a map")
    _add_output(command, f".tif, .nc, .zarr, .asc or .png; with --at, {_TABLES}")


def _suggest(command: ArgumentParser) -> None:
    add = _group(command, "sites")
    add("--candidates", required=True, metavar="FILE", help="points or polygons")
    add("-n", type=int, help="how many")
    add("--goal", help="variance, maximum or minimum")
    add("--area", metavar="FILE", help="where the variance counts; by default the candidates")
    add("--rule", help="expected_improvement or confidence_bound")
    add("--deviations", type=float, help="for the confidence bound")
    _add_output(command, _TABLES)


def _benchmark(command: ArgumentParser) -> None:
    _group(command, "size")("--samples", type=int, metavar="N", help="by default 2,000")
    _add_output(command, None)


def examples(name: str) -> list[str]:
    return [f"kriging {name} {rest}" for rest in _COMMANDS[name][1:]]


def parser() -> ArgumentParser:
    top = _Parser(
        prog="kriging",
        description="Interpolates point measurements, with their variance.",
        epilog="examples:\n  " + "\n  ".join(examples(name)[0] for name in _COMMANDS),
        formatter_class=RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"kriging {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for finish in _grid, _predict, _fit, _variogram, _validate, _simulate, _suggest, _benchmark:
        name = finish.__name__[1:]
        command = commands.add_parser(
            name,
            help=_COMMANDS[name][0],
            usage=f"kriging {name} {'DATA --value COLUMN ' * (finish is not _benchmark)}[options]",
            description=_COMMANDS[name][0].capitalize().replace("scipy", "SciPy") + ".",
            epilog="examples:\n  " + "\n  ".join(examples(name)),
            formatter_class=RawDescriptionHelpFormatter,
        )
        if finish is not _benchmark:
            _add_samples(command)
            _add_model(
                command, finish is not _variogram, finish in (_grid, _predict, _fit, _validate)
            )
        finish(command)
    return top
