"""The table of output formats, by suffix.

`kriging.write`, the suffixes that it and the command accept, their messages and the clearing of
old sidecars all derive from `FORMATS`. To add a format, write its module in `writers/` and give
it a row here.

The command's help reads this table, so the module imports nothing but the standard library, and
names each writer in place of importing it.
"""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["raster", "table", "picture"]


@dataclass(frozen=True, kw_only=True)
class Format:
    """A kind of file that results can be written to.

    Attributes
    ----------
    name
        What the help calls the format.
    kind
        A "raster" or a "picture" is made from a Dataset, and a "table" from a DataFrame.
    suffixes
        The endings of a path that choose the format, in lower case.
    writer
        The function that writes it, as "module:function". It is called with the result and the
        path of a draft, which has the output's name and lies in an empty folder. The draft and
        any files beside it replace the output once the function has returned.
    sidecars
        The endings that other programs add to the file's whole name, as in "a.tif.ovr". Such
        files describe the old dataset, and are removed when it is replaced.
    stem_sidecars
        The like endings that take the place of the suffix, as in "a.tfw".
    edits_in_place
        Whether the writer adds to an existing file, and so must keep that safe itself. It is then
        called with the result, the output's own path and the stamps of the result's inputs.
    keeps_index
        Whether it stores a table's index. Otherwise, an index that holds data becomes a column.
    """

    name: str
    kind: Kind
    suffixes: tuple[str, ...]
    writer: str
    sidecars: tuple[str, ...]
    stem_sidecars: tuple[str, ...] = ()
    edits_in_place: bool = False
    keeps_index: bool = False


# GIS programs keep a raster's statistics, attribute table, overviews and mask in these.
_RASTER_SIDECARS = (
    *(".aux.xml", ".aux", ".vat.dbf", ".vat.cpg"),
    *(".ovr", ".ovr.aux.xml", ".msk", ".msk.aux.xml", ".msk.ovr"),
)

# The world file and the Erdas overviews, which an image of any format may have.
IMAGE_SIDECARS = ".wld", ".aux", ".rrd"

FORMATS = (
    Format(
        name="cloud-optimised GeoTIFF",
        kind="raster",
        suffixes=(".tif", ".tiff"),
        writer="kriging.io.writers.geotiff:write_geotiff",
        sidecars=_RASTER_SIDECARS,
        stem_sidecars=(".tfw", ".tifw", ".tiffw", *IMAGE_SIDECARS),
    ),
    Format(
        name="CF NetCDF",
        kind="raster",
        suffixes=(".nc",),
        writer="kriging.io.writers.netcdf:write_netcdf",
        sidecars=_RASTER_SIDECARS,
    ),
    Format(
        name="Zarr",
        kind="raster",
        suffixes=(".zarr",),
        writer="kriging.io.writers.zarr_store:write_zarr",
        sidecars=_RASTER_SIDECARS,
    ),
    Format(
        name="ESRI ASCII",
        kind="raster",
        suffixes=(".asc",),
        writer="kriging.io.writers.esri_ascii:write_ascii",
        sidecars=_RASTER_SIDECARS,
        stem_sidecars=(".prj", ".aux", ".rrd"),
    ),
    Format(
        name="PNG",
        kind="picture",
        suffixes=(".png",),
        writer="kriging.plots.files:write_picture",
        sidecars=_RASTER_SIDECARS,
        stem_sidecars=(".pgw", ".pngw", *IMAGE_SIDECARS),
    ),
    Format(
        name="PDF",
        kind="picture",
        suffixes=(".pdf",),
        writer="kriging.plots.files:write_picture",
        sidecars=_RASTER_SIDECARS,
    ),
    Format(
        name="SVG",
        kind="picture",
        suffixes=(".svg",),
        writer="kriging.plots.files:write_picture",
        sidecars=(),
    ),
    Format(
        name="CSV",
        kind="table",
        suffixes=(".csv",),
        writer="kriging.io.writers.csv_table:write_csv",
        sidecars=(),
        stem_sidecars=(".csvt", ".prj"),
    ),
    Format(
        name="GeoPackage",
        kind="table",
        suffixes=(".gpkg",),
        writer="kriging.io.writers.geopackage:write_geopackage",
        sidecars=("-wal", "-shm", "-journal", *_RASTER_SIDECARS),
        edits_in_place=True,
    ),
    Format(
        name="GeoJSON",
        kind="table",
        suffixes=(".geojson",),
        writer="kriging.io.writers.geojson:write_geojson",
        sidecars=(),
    ),
    Format(
        name="GeoParquet",
        kind="table",
        suffixes=(".parquet",),
        writer="kriging.io.writers.parquet:write_parquet",
        sidecars=(),
        keeps_index=True,
    ),
)

FORMAT_BY_SUFFIX = {suffix: entry for entry in FORMATS for suffix in entry.suffixes}


def _suffixes_of(kind: Kind) -> tuple[str, ...]:
    return tuple(suffix for suffix, entry in FORMAT_BY_SUFFIX.items() if entry.kind == kind)


PICTURE_SUFFIXES = _suffixes_of("picture")
GRID_SUFFIXES = _suffixes_of("raster") + PICTURE_SUFFIXES
TABLE_SUFFIXES = _suffixes_of("table")


def in_words(suffixes: tuple[str, ...]) -> str:
    """Lists some suffixes for a message or for the command's help.

    >>> in_words(PICTURE_SUFFIXES)
    '.png, .pdf or .svg'
    """
    *others, last = suffixes
    if not others:
        return last
    return f"{', '.join(others)} or {last}"
