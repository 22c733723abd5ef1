"""The command's options. They have the names of the Python arguments."""

from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable
from functools import partial

from .. import __version__

_EXAMPLES = {
    "grid": "kriging grid data/meuse.gpkg --value zinc --resolution 40 -o zinc.tif",
    "predict": "kriging predict wells.csv --value head --x E --y N --at sites.csv \\\n"
    '      --kernel "Spherical(range=900) + Nugget()" -o out.csv',
    "fit": 'kriging fit data/meuse.gpkg --value zinc --kernel "Exponential() + Nugget()"',
    "variogram": 'kriging variogram data/meuse.gpkg --value zinc --kernel "Spherical() + Nugget()"',
    "validate": "kriging validate data/meuse.gpkg --value zinc --folds blocks -o errors.gpkg",
    "simulate": "kriging simulate data/meuse.gpkg --value zinc -n 20 --seed 1 -o draws.tif",
    "suggest": "kriging suggest data/meuse.gpkg --value zinc --candidates data/meuse_outline.gpkg "
    "-n 5 -o next.gpkg",
}


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def cell_size(text: str) -> float | tuple[float, ...]:
    return tuple(map(float, text.split("x"))) if "x" in text else float(text)


def _count_or_text(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _add_sample_options(command: ArgumentParser) -> None:
    command.add_argument("data", help="the samples: a GIS file of points, or a CSV")
    command.add_argument("--value", required=True, help="the column to interpolate")
    add = command.add_argument_group("samples").add_argument
    add("--x", help="the column of eastings or longitudes")
    add("--y", help="the column of northings or latitudes")
    add("--z", help="the column of heights, for 3-D; 'geometry' takes the points' own")
    add("--crs", help="the samples' CRS, such as EPSG:28992, or 'planar'")
    add("--missing", type=float, nargs="*", metavar="CODE", help="codes for a missing value")
    add("--threads", type=int, help="by default, all the cores")


def _add_model_options(command: ArgumentParser, whole: bool) -> None:
    add = command.add_argument_group("model").add_argument
    add("--kernel", default=SUPPRESS, help="what it leaves out is estimated")
    add(
        "--trend",
        default=SUPPRESS,
        type=_number_or_text,
        help="constant, linear, quadratic or a mean",
    )
    add(
        "--covariates",
        nargs="+",
        metavar="COVARIATE",
        help="for external drift: a column, or NAME=RASTER",
    )
    add("--categories", nargs="+", metavar="NAME=RASTER", help="covariate rasters of classes")
    add("--transform", default=SUPPRESS, help="none, log, boxcox or normal_score")
    if whole:
        add("--likelihood", default=SUPPRESS, help="reml or ml")
        add(
            "--noise",
            default=0.0,
            type=_number_or_text,
            help="error variance: a number, column or 'fit'",
        )
        add(
            "--neighbors",
            default="auto",
            help="auto, all, a number, or 'Neighborhood(max=16, radius=250)'",
        )


def _add_layer_options(command: ArgumentParser) -> None:
    add = command.add_argument_group("further results").add_argument
    add("--block", type=cell_size, help="gives the means of blocks of this size, or WIDTHxHEIGHT")
    add("--quantiles", type=float, nargs="+", metavar="Q", help="such as 0.05 0.95")
    add("--exceeds", type=float, nargs="+", metavar="LIMIT", help="the chance of passing each")


def _add_map_options(command: ArgumentParser) -> Callable[..., object]:
    add = command.add_argument_group("map").add_argument
    add("-o", "--output", required=True, help="a GeoTIFF (.tif), Zarr (.zarr) or NetCDF (.nc)")
    add(
        "--resolution",
        type=cell_size,
        help="the cell size, or WIDTHxHEIGHT[xTHICKNESS], in the output's unit",
    )
    add("--bounds", type=float, nargs=4, metavar=("WEST", "SOUTH", "EAST", "NORTH"))
    add("--like", metavar="RASTER", help="take the cells and the CRS from this raster")
    add("--mask", metavar="POLYGONS", help="leave out the cells outside these")
    add("--to-crs", help="the output's CRS")
    return add


def _add_variogram_options(command: ArgumentParser) -> None:
    add = partial(command.add_argument_group("bins").add_argument, default=SUPPRESS)
    add("-o", "--output", default=None, help="a CSV file for the table")
    add("--cutoff", type=float, help="the longest distance")
    add("--width", type=float, help="of a bin")
    add("--azimuths", type=float, nargs="+", metavar="DEGREES", help="clockwise from north")
    add("--dips", type=float, nargs="+", metavar="DEGREES", help="upwards")
    add("--tolerance", type=float, metavar="DEGREES", help="on either side of a direction")
    add("--estimator", help="matheron or cressie")
    add("--max-pairs", type=float, help="past this, a random share of the pairs is used")
    add("--seed", type=int, help="for that share")


def _add_validation_options(command: ArgumentParser) -> None:
    add = command.add_argument_group("folds").add_argument
    add("-o", "--output", help="a CSV, GeoPackage or GeoJSON file for each sample's result")
    add(
        "--folds",
        type=_count_or_text,
        help="a number, 'blocks' or a column; by default each sample",
    )
    add("--block-size", type=float, help="the side of a block")
    add("--seed", type=int, default=0, help="for random folds")


def parser() -> ArgumentParser:
    top = ArgumentParser(
        prog="kriging",
        description="Interpolates point measurements, with their variance.",
        epilog="examples:\n  " + "\n  ".join(_EXAMPLES.values()),
        formatter_class=RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"kriging {__version__}")
    commands = top.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> ArgumentParser:
        new = commands.add_parser(
            name,
            help=purpose,
            description=purpose,
            epilog=f"example:\n  {_EXAMPLES[name]}",
            formatter_class=RawDescriptionHelpFormatter,
        )
        _add_sample_options(new)
        _add_model_options(new, whole=name != "variogram")
        if name in ("grid", "predict"):
            _add_layer_options(new)
        return new

    add = _add_map_options(command("grid", "map the prediction and its variance"))
    add("--classes", action="store_true", help="indicator kriging of the value's classes")
    add("--thresholds", type=float, nargs="+", help="indicator kriging of exceeding these")
    add("--by", metavar="COLUMN", help="a map for each entry, such as each date, to NetCDF")
    add("--chunks", type=int, metavar="CELLS", help="the side of the tiles that a map is made in")
    add("--scheduler", metavar="ADDRESS", help="make the tiles on this Dask cluster")

    add = command("predict", "predict at points").add_argument_group("targets").add_argument
    add("--at", required=True, metavar="TARGETS", help="a GIS file of points or polygons, or a CSV")
    add("-o", "--output", required=True, help="a CSV, GeoPackage or GeoJSON file")

    add = command("fit", "fit a model and print it").add_argument
    add("--candidates", action="store_true", help="list the automatic model's runners-up too")
    _add_variogram_options(command("variogram", "print the variogram, and fit a kernel to it"))
    _add_validation_options(command("validate", "cross-validate a model"))

    add = _add_map_options(command("simulate", "draw maps that honour the samples, one to a band"))
    add("-n", type=int, default=1, help="how many")
    add("--seed", type=int, help="makes them repeatable")

    add = command("suggest", "find where to sample next").add_argument_group("sites").add_argument
    add("--candidates", required=True, metavar="FILE", help="points or polygons")
    add("-o", "--output", required=True, help="a CSV, GeoPackage or GeoJSON file")
    add("-n", type=int, default=1, help="how many")
    add("--goal", default=SUPPRESS, help="variance, maximum or minimum")
    add("--area", metavar="FILE", help="where the variance counts; by default the candidates")
    add("--rule", default=SUPPRESS, help="expected_improvement or confidence_bound")
    add("--deviations", default=SUPPRESS, type=float, help="for the confidence bound")
    return top
