"""The command's options. They have the names of the Python arguments."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter

from .. import __version__

_EXAMPLES = {
    "grid": "kriging grid data/meuse.gpkg --value zinc --resolution 40 -o zinc.tif",
    "predict": "kriging predict wells.csv --value head --x E --y N --at sites.csv \\\n"
    '      --kernel "Spherical(range=900) + Nugget()" -o out.csv',
    "fit": 'kriging fit data/meuse.gpkg --value zinc --kernel "Exponential() + Nugget()"',
}


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def cell_size(text: str) -> float | tuple[float, ...]:
    return tuple(map(float, text.split("x"))) if "x" in text else float(text)


def _add_model_options(command: ArgumentParser) -> None:
    command.add_argument("data", help="the samples: a GIS file of points, or a CSV")
    command.add_argument("--value", required=True, help="the column to interpolate")
    add = command.add_argument_group("samples").add_argument
    add("--x", help="the column of eastings or longitudes")
    add("--y", help="the column of northings or latitudes")
    add("--z", help="the column of heights, for 3-D; 'geometry' takes the points' own")
    add("--crs", help="the samples' CRS, such as EPSG:28992, or 'planar'")
    add("--missing", type=float, nargs="*", metavar="CODE", help="codes for a missing value")
    add = command.add_argument_group("model").add_argument
    add("--kernel", default="auto", help="what it leaves out is estimated")
    add(
        "--trend",
        default="auto",
        type=_number_or_text,
        help="constant, linear, quadratic or a mean",
    )
    add("--covariates", nargs="+", metavar="COLUMN", help="for external drift")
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
    add("--threads", type=int, help="by default, all the cores")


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
        _add_model_options(new)
        return new

    add = (
        command("grid", "map the prediction and its variance")
        .add_argument_group("map")
        .add_argument
    )
    add("-o", "--output", required=True, help="a GeoTIFF (.tif) or a Zarr store (.zarr)")
    add("--resolution", type=cell_size, help="the cell size, or WIDTHxHEIGHT, in the output's unit")
    add("--bounds", type=float, nargs=4, metavar=("WEST", "SOUTH", "EAST", "NORTH"))
    add("--like", metavar="RASTER", help="take the cells and the CRS from this raster")
    add("--mask", metavar="POLYGONS", help="leave out the cells outside these")
    add("--to-crs", help="the output's CRS")
    add("--chunks", type=int, metavar="CELLS", help="the side of the tiles that a map is made in")
    add("--scheduler", metavar="ADDRESS", help="make the tiles on this Dask cluster")

    add = command("predict", "predict at points").add_argument_group("targets").add_argument
    add("--at", required=True, metavar="TARGETS", help="a GIS file of points, or a CSV")
    add("-o", "--output", required=True, help="a CSV, GeoPackage or GeoJSON file")

    command("fit", "fit a model and print it")
    return top
