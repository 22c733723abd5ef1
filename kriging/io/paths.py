"""Paths that users give, and recognising a file that was read before."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import KrigingError, captured_warnings, suggestion
from ..tables.provenance import Stamp
from .birth_times import birth_time

_ZARR_MARKS = ".zgroup", "zarr.json"
_MOST_SUGGESTIONS = 2000  # names to compare with a mistyped one; a judgement, to keep that quick


def is_path(data: object) -> bool:
    """Whether the user gave a path, and not the data themselves."""
    return isinstance(data, str | os.PathLike)


def is_zarr(path: Path) -> bool:
    """Whether a path is the folder of a Zarr store."""
    return any((path / mark).exists() for mark in _ZARR_MARKS)


def existing(path: Any) -> Path:
    """The path with `~` expanded. Refuses one that leads nowhere, and suggests a near name."""
    expanded = Path(os.path.expanduser(path))
    if os.path.exists(expanded):
        return expanded
    names = []
    if os.access(expanded.parent, os.R_OK | os.X_OK):
        names = os.listdir(expanded.parent)[:_MOST_SUGGESTIONS]
    raise KrigingError(f"There is no file {str(path)!r}.{suggestion(expanded.name, names)}")


def _split(path: Any) -> tuple[str, str | None]:
    """A colon parts a file from its layer only where the whole is not a file's name itself."""
    whole = os.fspath(path)
    file, _, layer = whole.rpartition(":")
    if file and not os.path.exists(os.path.expanduser(whole)) and Path(file).suffix:
        return file, layer
    return whole, None


def split_layer(path: Any) -> tuple[Path, str | None]:
    """The file and the layer in `file.gpkg:layer`, or the variable in `file.nc:variable`."""
    file, layer = _split(path)
    return existing(file), layer


def stamp_of(path: Path) -> Stamp:
    """The stamp by which `holds_input` will recognise an existing file or folder."""
    status = path.stat()
    created = birth_time(path, status)
    if created is None:
        created = status.st_mtime_ns
    return Stamp(os.path.realpath(path), status.st_dev, status.st_ino, created)


def stamps_at(*given: Any) -> list[Stamp]:
    """The stamps of the files that some paths name, with or without a layer.

    A virtual raster (.vrt) counts together with the files that it draws on, at any depth. Whatever
    is not the path of a file is passed over.
    """
    pending = [Path(os.path.expanduser(_split(item)[0])) for item in given if is_path(item)]
    stamps: dict[str, Stamp] = {}
    while pending:
        path = pending.pop()
        if not os.path.exists(path):
            continue
        stamp = stamp_of(path)
        if stamp.path not in stamps and path.suffix.lower() == ".vrt":
            pending += _sources_of(path)
        stamps[stamp.path] = stamp
    return list(stamps.values())


def _sources_of(virtual_raster: Path) -> list[Path]:
    import rasterio

    try:
        with captured_warnings(), rasterio.open(virtual_raster.absolute()) as raster:
            return [Path(file) for file in raster.files]
    except rasterio.RasterioIOError:
        return []


def holds_input(path: Path, inputs: Sequence[Stamp]) -> bool:
    """Whether a file is one of the `inputs`, or a folder is or contains one.

    An input is the file that was read, under any name that it has been given since. It is also
    whatever file has the old name now, as many editors save by putting a new file in its place.
    """
    if not inputs or not path.exists():
        return False
    originals = defaultdict(set)  # the times of creation that go with each inode
    successors = set()
    for stamp in inputs:
        originals[stamp.device, stamp.inode].add(stamp.created)
        with suppress(OSError):
            successors.add(_inode_of(stamp.path))
    files = [path]
    if path.is_dir():
        files += filter(Path.exists, path.rglob("*"))
    for file in files:
        inode = _inode_of(file)
        if inode in successors:
            return True
        # A deleted file's inode is soon given to an unrelated one, which was created later.
        if inode in originals and stamp_of(file).created in originals[inode]:
            return True
    return False


def _inode_of(path: str | Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino
