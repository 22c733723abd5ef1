"""The options of `fit`, each declared once.

The printed model, a grid's metadata, the saved file and the command's options all derive from the
fields of `FitOptions`. The command's help reads them, so this module imports no library.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal

from ..errors import suggestion

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from ..inputs.arguments import Covariates, CRSLike, SecondaryVariables
    from ..kernels import Kernel
    from ..solvers.neighborhoods import Neighborhood
    from ..statistics.trends import TrendArgument


def number_or_text(text: str) -> float | str:
    """Reads a command's argument that may be a number or a word."""
    try:
        return float(text)
    except ValueError:
        return text


@dataclass(frozen=True)
class Option:
    """How one option of `fit` is shown, saved and given on the command line.

    Attributes
    ----------
    group
        A "samples" option says how to read the data, and a "model" option what to fit. Both are
        printed and saved, and the latter go into a grid's metadata too. A "machine" option changes
        no result, and is neither printed nor saved.
    command_line
        The arguments of argparse's `add_argument`, for the option `--name`.
    always_printed
        Whether it is printed even where it has its default.
    implied
        Further values that need no printing, as the default means them once a kernel is given.
    for_variogram
        Whether `variogram` takes it too.
    """

    group: Literal["samples", "model", "machine"]
    command_line: Mapping[str, Any]
    always_printed: bool = False
    implied: tuple[object, ...] = ()
    for_variogram: bool = False


def _option(
    default: Any,
    group: Literal["samples", "model", "machine"],
    help: str,
    *,
    always_printed: bool = False,
    implied: tuple[object, ...] = (),
    for_variogram: bool = False,
    **command_line: str | list[str] | Callable[[str], object],
) -> Any:
    option = Option(group, {"help": help, **command_line}, always_printed, implied, for_variogram)
    return field(default=default, metadata={Option: option})


@dataclass(frozen=True, eq=False, kw_only=True)
class FitOptions:
    """The keyword arguments of `fit`, whose docstring explains them.

    A fitted model has its options too, with every choice that was left open filled in.
    """

    kernel: Kernel | str = _option(
        "auto",
        "model",
        "such as 'Spherical(range=900) + Nugget()'; what it leaves out is estimated",
        always_printed=True,
    )
    trend: TrendArgument = _option(
        "auto",
        "model",
        "constant, linear, quadratic or a known mean",
        for_variogram=True,
        always_printed=True,
        type=number_or_text,
    )
    transform: str | Sequence[str | None] | None = _option(
        "auto",
        "model",
        "none, log, boxcox or normal_score; in cokriging, give it again for each further variable",
        for_variogram=True,
        always_printed=True,
        action="append",
    )
    covariates: Covariates | None = _option(
        None,
        "model",
        "a column, or NAME=RASTER",
        for_variogram=True,
        nargs="+",
        metavar="COVARIATE",
    )
    secondary: SecondaryVariables | None = _option(
        None,
        "model",
        "for cokriging: a column, or COLUMN=FILE",
        nargs="+",
        metavar="COLUMN",
    )
    distribution: str = _option(
        "auto",
        "model",
        "normal; student, for outliers; poisson or binomial, for counts",
        implied=("normal",),
    )
    trials: float | str | ArrayLike | None = _option(
        None,
        "model",
        "for binomial counts: the number of trials, or its column",
        type=number_or_text,
        metavar="COLUMN",
    )
    exposure: float | str | ArrayLike | None = _option(
        None,
        "model",
        "for Poisson counts: the time, area or population, or its column",
        type=number_or_text,
        metavar="COLUMN",
    )
    limits: Sequence[float | None] | str | None = _option(
        "auto",
        "model",
        "the least and the largest possible value, such as 0 100 or 0 none; or none at all",
        implied=(None,),
        type=number_or_text,
        nargs="+",
        metavar="LIMIT",
    )
    period: float | str | None = _option(
        "auto",
        "model",
        "for directions: the value of a full turn, such as 360; or none",
        implied=(None,),
        type=number_or_text,
    )
    noise: float | str | ArrayLike | None = _option(
        0.0,
        "model",
        "the variance of the measurement error: a number, a column or 'fit'",
        type=number_or_text,
    )
    groups: Hashable | ArrayLike = _option(
        "auto",
        "model",
        "a column of lines or instruments, whose errors are filtered out; or geometry, or none",
        implied=(None,),
        metavar="COLUMN",
    )
    group_variances: float | Mapping[str, float] | str = _option(
        "fit",
        "model",
        "those of the groups' errors, such as offset=25 drift=4; by default they are estimated",
        nargs="+",
        metavar="KIND=VARIANCE",
    )
    local_variance: bool | str = _option(
        "auto",
        "model",
        "true or false: whether the size of the errors varies over the map",
        implied=(False,),
        nargs="?",
        const="true",
    )
    neighbors: str | int | Neighborhood = _option(
        "auto",
        "model",
        "auto, all, a number, or such as 'Neighborhood(max=16, radius=250)'",
    )
    likelihood: str = _option("reml", "model", "reml or ml")
    distances: str = _option(
        "auto",
        "model",
        "grid, ground or raw: whether to measure in the projection's plane or on the globe",
        for_variogram=True,
        implied=("grid",),
    )
    x: Hashable = _option(
        None,
        "samples",
        "eastings or longitudes, if their name is an unusual one",
        for_variogram=True,
        metavar="COLUMN",
    )
    y: Hashable = _option(
        None, "samples", "northings or latitudes", for_variogram=True, metavar="COLUMN"
    )
    z: Hashable = _option(
        None,
        "samples",
        "heights, for 3-D; 'geometry' takes the points' own",
        for_variogram=True,
        metavar="COLUMN",
    )
    time: Hashable = _option(
        None, "samples", "dates or numbers, for space-time", for_variogram=True, metavar="COLUMN"
    )
    crs: CRSLike | None = _option(
        None, "samples", "the samples' CRS, such as EPSG:28992, or 'planar'", for_variogram=True
    )
    missing: float | str | Sequence[float | str] | None = _option(
        None,
        "samples",
        "codes for a missing value, such as -9999; with none, no number is a code",
        for_variogram=True,
        type=number_or_text,
        nargs="*",
        metavar="CODE",
    )
    censored: str | None = _option(
        "model",
        "samples",
        "what stands for <0.05: half, limit, zero or omit; by default, any value below it",
        for_variogram=True,
        implied=(None,),
    )
    layer: str | None = _option(
        None, "samples", "the layer or sheet, where there are several", for_variogram=True
    )
    decimal: str | None = _option(
        None,
        "samples",
        "'.' or ',', if 1,234 has two readings",
        for_variogram=True,
        choices=[".", ","],
        metavar="MARK",
    )
    encoding: str | None = _option(
        None,
        "samples",
        "that of text which is not UTF-8, UTF-16 or Windows-1252",
        for_variogram=True,
    )
    threads: int | None = _option(
        None, "machine", "by default, all the cores", for_variogram=True, type=int, metavar="N"
    )

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> FitOptions:
        """From the keyword arguments of a function that passes them on to `fit`."""
        unknown = arguments.keys() - OPTIONS.keys()
        if unknown:
            name = min(unknown)
            raise TypeError(f"fit has no option {name!r}.{suggestion(name, OPTIONS)}")
        return cls(**arguments)

    def of_model(self) -> dict[str, Any]:
        """The options that bear on the results, by name."""
        names = [name for name, option in OPTIONS.items() if option.group != "machine"]
        return {name: getattr(self, name) for name in names}


OPTIONS: dict[str, Option] = {entry.name: entry.metadata[Option] for entry in fields(FitOptions)}
DEFAULTS = FitOptions()
