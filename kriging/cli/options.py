"""The command's options. They have the Python arguments' names, and no defaults of their own."""

from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from dataclasses import dataclass
from typing import Any, NoReturn

from .. import __version__
from ..io.formats import GRID_SUFFIXES, PICTURE_SUFFIXES, TABLE_SUFFIXES, in_words
from ..models.options import OPTIONS

_GRIDS = in_words(GRID_SUFFIXES)
_TABLES = in_words(TABLE_SUFFIXES)
_PICTURES = in_words(PICTURE_SUFFIXES)
_MEUSE = "data/meuse.gpkg --value zinc"


class Argument:
    """The arguments of argparse's `add_argument`."""

    def __init__(self, *flags: str, **settings: Any) -> None:
        self.flags = flags
        self.settings: dict[str, Any] = {"default": SUPPRESS} | settings

    @property
    def name(self) -> str:
        """The name under which the parser gives its value."""
        return self.settings.get("dest") or self.flags[-1].removeprefix("--").replace("-", "_")


@dataclass(frozen=True)
class Command:
    """A subcommand: what it does, some examples, and its arguments under their headings."""

    purpose: str
    examples: tuple[str, ...]
    groups: dict[str, tuple[Argument, ...]]


def flag_of(name: str) -> str:
    """The command's option for one of the library's arguments."""
    return "--" + name.replace("_", "-")


def names_of(arguments: tuple[Argument, ...]) -> tuple[str, ...]:
    """The names under which the parser gives some arguments' values."""
    return tuple(argument.name for argument in arguments)


def size(text: str) -> float | tuple[float, ...]:
    """Reads such as 40 or 40x20. The parser's messages quote this function's name."""
    sides = tuple(map(float, text.lower().split("x")))
    return sides if len(sides) > 1 else sides[0]


def _count_or_text(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _fit_options(group: str, only_for_variogram: bool = False) -> tuple[Argument, ...]:
    return tuple(
        Argument(flag_of(name), **option.command_line)
        for name, option in OPTIONS.items()
        if option.group == group and (option.for_variogram or not only_for_variogram)
    )


def _outputs(kinds: str, *further: Argument) -> tuple[Argument, ...]:
    file = Argument("-o", "--output", action="append", default=[], metavar="FILE", help=kinds)
    return file, *further, *_RUNNING


_RUNNING = (
    Argument("--json", action="store_true", default=False, help="print the summary as JSON"),
    *_fit_options("machine"),
)
_REPORT = Argument(
    "--report", metavar="FILE", help="an HTML page with the map, the model and its scores"
)
_SAMPLES = (
    Argument("data", nargs="?", help="a GIS file of points, a CSV, a workbook or a GSLIB file"),
    Argument("--value", nargs="+", metavar="COLUMN", help="what to interpolate"),
    Argument("--model", metavar="FILE", help="a model that `fit -o` saved, in place of those two"),
)
_CATEGORIES = Argument(
    "--categories", nargs="+", metavar="NAME=RASTER", help="covariate rasters of classes"
)
_FITTING = {
    "samples": (*_SAMPLES, *_fit_options("samples")),
    "model (by default it is chosen from the data)": (*_fit_options("model"), _CATEGORIES),
}
_FITTING_SEVERAL = _FITTING | {
    "several models": (
        Argument("--by", metavar="COLUMN", help="a model for each entry, such as each date"),
        Argument("--classes", action="store_true", help="indicator kriging of the value's classes"),
        Argument(
            "--thresholds",
            type=float,
            nargs="+",
            metavar="LIMIT",
            help="indicator kriging of exceeding these",
        ),
    )
}

# These groups go to the library whole, so a new argument in one needs no further line.
RESULTS = (
    Argument("--block", type=size, help="gives the means of blocks of this size, or WIDTHxHEIGHT"),
    Argument("--quantiles", type=float, nargs="+", metavar="Q", help="such as 0.05 0.95"),
    Argument(
        "--exceeds", type=float, nargs="+", metavar="LIMIT", help="the chance of passing each"
    ),
    Argument(
        "--local-factor",
        action="store_true",
        help="adds the factor by which the local variance scales the standard deviation",
    ),
)
MAP = (
    Argument(
        "--resolution",
        type=size,
        help="the cell size, or WIDTHxHEIGHT[xTHICKNESS], in the output's unit",
    ),
    Argument("--bounds", type=float, nargs=4, metavar=("WEST", "SOUTH", "EAST", "NORTH")),
    Argument("--like", metavar="RASTER", help="take the cells and the CRS from this raster"),
    Argument("--to-crs", metavar="CRS", help="the output's CRS"),
    Argument(
        "--mask",
        metavar="FILE",
        help="leave out the cells outside these polygons, or outside the samples' 'hull'",
    ),
    Argument(
        "--max-distance",
        type=float,
        metavar="DISTANCE",
        help="leave out the cells that are farther than this from every sample",
    ),
    Argument("--levels", type=float, nargs="+", metavar="Z", help="the levels of a volume"),
    Argument("--times", nargs="+", metavar="TIME", help="a cube's times; by default the samples'"),
)
BINS = (
    Argument("--cutoff", type=float, help="the longest distance"),
    Argument("--width", type=float, help="the width of a bin"),
    Argument("--azimuths", type=float, nargs="+", metavar="DEGREES", help="clockwise from north"),
    Argument("--dips", type=float, nargs="+", metavar="DEGREES", help="upwards"),
    Argument("--tolerance", type=float, metavar="DEGREES", help="on either side of a direction"),
    Argument("--estimator", help="matheron or cressie"),
    Argument("--max-pairs", type=float, help="past this, a random share of the pairs is used"),
    Argument("--seed", type=int, help="the seed of that share"),
)
FOLDS = (
    Argument(
        "--folds",
        type=_count_or_text,
        help="'gaps' like the map's (the default), 'loo' for one sample at a time, 'blocks', "
        "a number or a column",
    ),
    Argument("--block-size", type=float, help="the side of a block"),
    Argument("--seed", type=int, help="the seed of random folds"),
    Argument(
        "--keep-secondary",
        action="store_true",
        help="keep the secondary variables at the site of a sample that is left out",
    ),
)
DRAWS = (
    Argument("-n", dest="n", type=int, help="how many"),
    Argument("--seed", type=int, help="makes them repeatable"),
)
GOAL = (
    Argument("-n", dest="n", type=int, help="how many"),
    Argument("--goal", help="variance, maximum or minimum"),
    Argument("--rule", help="expected_improvement or confidence_bound"),
    Argument("--deviations", type=float, help="how many, for the confidence bound"),
)

_GRID = Command(
    "map the prediction and its variance",
    (
        f"{_MEUSE} --resolution 40 -o zinc.tif",
        f"{_MEUSE} --mask hull -o zinc.png --contours lines.gpkg --report zinc.html",
    ),
    _FITTING_SEVERAL
    | {
        "map": (
            *MAP,
            Argument("--chunks", type=int, metavar="CELLS", help="make it in tiles of this side"),
            Argument("--scheduler", metavar="ADDRESS", help="make the tiles on this Dask cluster"),
        ),
        "further results": RESULTS,
        "output": _outputs(
            f"{_GRIDS}; it may be given again",
            _REPORT,
            Argument("--contours", metavar="FILE", help=f"lines of equal prediction: {_TABLES}"),
            Argument("--bands", metavar="FILE", help="the areas between those lines"),
            Argument(
                "--contour-levels",
                type=float,
                nargs="+",
                metavar="LEVEL",
                help="by default, some ten",
            ),
        ),
    },
)
_PREDICT = Command(
    "predict at points, or over polygons",
    (f"{_MEUSE} --at data/meuse_outline.gpkg --quantiles 0.05 0.95 -o mean.csv",),
    _FITTING_SEVERAL
    | {
        "targets": (
            Argument(
                "--at",
                required=True,
                metavar="FILE",
                help="points or polygons; FILE:LAYER names a layer",
            ),
            Argument(
                "--at-x", metavar="COLUMN", help="their eastings, if not named as the samples'"
            ),
            Argument("--at-y", metavar="COLUMN", help="their northings"),
            Argument("--at-crs", metavar="CRS", help="their CRS, if it is not the samples'"),
        ),
        "further results": RESULTS,
        "output": _outputs(_TABLES, _REPORT),
    },
)
_FIT = Command(
    "fit a model, print it, and save it",
    (f'{_MEUSE} --kernel "Exponential() + Nugget()" -o zinc.kriging',),
    _FITTING_SEVERAL
    | {
        "output": _outputs(
            "the model's file, such as zinc.kriging",
            _REPORT,
            Argument(
                "--candidates",
                dest="ranking",
                action="store_true",
                help="list the automatic model's runners-up too",
            ),
        )
    },
)
_VARIOGRAM = Command(
    "print the variogram, and fit a kernel to it",
    (f'{_MEUSE} --kernel "Spherical() + Nugget()" -o variogram.png',),
    {
        "samples": (*_SAMPLES, *_fit_options("samples", only_for_variogram=True)),
        "model": (
            Argument("--kernel", help="a kernel to fit to it, such as 'Spherical() + Nugget()'"),
            *_fit_options("model", only_for_variogram=True),
            _CATEGORIES,
        ),
        "bins": (
            Argument("--cross", metavar="COLUMN", help="the other variable of a cross-variogram"),
            *BINS,
        ),
        "output": _outputs(
            f"the table, such as a .csv; or its plot: {_PICTURES}",
            Argument("--map", metavar="FILE", help="a picture of the variogram map"),
        ),
    },
)
_VALIDATE = Command(
    "cross-validate a model",
    (f"{_MEUSE} -o errors.gpkg",),
    _FITTING_SEVERAL
    | {
        "folds": FOLDS,
        "output": _outputs(f"each sample's result: {_TABLES}; or plots: {_PICTURES}", _REPORT),
    },
)
_SIMULATE = Command(
    "draw fields that honour the samples",
    (f"{_MEUSE} -n 4 --seed 1 -o draws.tif",),
    _FITTING
    | {
        "draws": DRAWS,
        "map": (*MAP, Argument("--at", metavar="FILE", help="points or polygons, in its place")),
        "output": _outputs(f"{_GRIDS}; with --at, {_TABLES}"),
    },
)
_SUGGEST = Command(
    "find where to sample next",
    (f"{_MEUSE} --candidates data/meuse_outline.gpkg -n 5 -o next.gpkg",),
    _FITTING
    | {
        "sites": (
            Argument("--candidates", required=True, metavar="FILE", help="points or polygons"),
            Argument(
                "--area",
                metavar="FILE",
                help="where the variance counts; by default at the candidates",
            ),
            *GOAL,
        ),
        "output": _outputs(_TABLES),
    },
)
_BENCHMARK = Command(
    "time this machine's speed beside SciPy's",
    ("--samples 500",),
    {
        "size": (Argument("--samples", type=int, metavar="N", help="by default 2,000"),),
        "output": _RUNNING,
    },
)

COMMANDS = {
    "grid": _GRID,
    "predict": _PREDICT,
    "fit": _FIT,
    "variogram": _VARIOGRAM,
    "validate": _VALIDATE,
    "simulate": _SIMULATE,
    "suggest": _SUGGEST,
    "benchmark": _BENCHMARK,
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"kriging: error: {message}. See {self.prog} --help.\n")


def examples(name: str) -> list[str]:
    """Whole command lines that show a subcommand."""
    return [f"kriging {name} {rest}" for rest in COMMANDS[name].examples]


def _epilog(lines: list[str]) -> str:
    return "\n  ".join(["examples:", *lines])


def parser() -> ArgumentParser:
    """The parser of the whole command."""
    top = _Parser(
        prog="kriging",
        description="Interpolates point measurements, with their variance.",
        epilog=_epilog([examples(name)[0] for name in COMMANDS]),
        formatter_class=RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"kriging {__version__}")
    subcommands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        samples = "DATA --value COLUMN " if "samples" in command.groups else ""
        subparser = subcommands.add_parser(
            name,
            help=command.purpose,
            usage=f"kriging {name} {samples}[options]",
            description=f"{command.purpose[0].upper()}{command.purpose[1:]}.",
            epilog=_epilog(examples(name)),
            formatter_class=RawDescriptionHelpFormatter,
        )
        for title, arguments in command.groups.items():
            group = subparser.add_argument_group(title)
            for argument in arguments:
                group.add_argument(*argument.flags, **argument.settings)
    return top
