"""The data sets in a zip file."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from ...errors import KrigingError

# A download often has one data set in several forms, and lists or notes beside it. The first of
# these groups that it has any of is the data.
_PREFERENCE = (
    {".shp", ".gpkg", ".geojson", ".kml"},
    {".gdb", ".fgb", ".gml", ".tab", ".mif", ".sqlite", ".gpx", ".kmz", ".geojsonl"},
    {".csv", ".tsv", ".parquet", ".geoparquet"},
    {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".json", ".dbf", ".dxf"},
)


def data_sets_in(archive: ZipFile) -> list[str]:
    """The names of its files that are not hidden. A file geodatabase, a folder, counts as one."""
    names = []
    for member in archive.infolist():
        path = PurePosixPath(member.filename)
        if member.is_dir() or path.name.startswith(".") or path.suffix.lower() == ".zip":
            continue
        folders = [folder for folder in path.parents if folder.suffix.lower() == ".gdb"]
        if path.suffix.lower() == ".gdbtable" and not folders:
            return ["."]  # the inside of a geodatabase was zipped, without its folder
        names.append(str(folders[0] if folders else path))
    return list(dict.fromkeys(names))


def preferred(names: list[str]) -> list[str]:
    """Those of the data sets that are most likely to be the data."""
    for suffixes in _PREFERENCE:
        matching = [name for name in names if PurePosixPath(name).suffix.lower() in suffixes]
        if matching:
            return matching
    return names


def _stem(name: str) -> str:
    """What the names of all the files of a data set start with."""
    if name == ".":
        return ""
    return name.rpartition(".")[0] or name


@contextmanager
def unpacked(archive: ZipFile, names: list[str]) -> Iterator[Path]:
    """A temporary folder with these data sets, and the files that go with them, as in the archive.

    So a zipped file is read, and checked, by the same code as any other.
    """
    starts = tuple(map(_stem, names))
    members = [
        member
        for member in archive.infolist()
        if str(PurePosixPath(member.filename)).startswith(starts)
    ]
    with TemporaryDirectory(prefix="kriging-") as temporary:
        size = sum(member.file_size for member in members)
        if size > shutil.disk_usage(temporary).free:
            raise KrigingError(
                f"it unpacks to {size / 1e9:,.1f} GB, more than the temporary folder can hold. "
                "Unpack it elsewhere"
            )
        folder = Path(temporary, "unpacked.gdb" if names == ["."] else "unpacked")
        archive.extractall(folder, members)
        yield folder
