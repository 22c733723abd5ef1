"""Paths that users give, and telling whether two are one file."""

import os
from pathlib import Path
from typing import Any

from ..errors import KrigingError, captured_warnings, suggestion
from ..tables.provenance import Stamp

ZARR_MARKS = ".zgroup", "zarr.json"


def is_path(data: object) -> bool:
    """Whether the user gave a path, and not the data themselves."""
    return isinstance(data, str | os.PathLike)


def is_zarr(path: Path) -> bool:
    """Whether a path is the folder of a Zarr store."""
    return any((path / mark).exists() for mark in ZARR_MARKS)


def existing(path: Any) -> Path:
    """The path with `~` expanded. Refuses one that leads nowhere, and suggests a near name."""
    if not os.path.exists(found := Path(os.path.expanduser(path))):
        near = os.listdir(found.parent) if os.access(found.parent, os.R_OK | os.X_OK) else []
        raise KrigingError(f"There is no file {str(path)!r}.{suggestion(found.name, near[:2000])}")
    return found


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
    """What tells a file from all others, under any of its names."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_mtime_ns


def stamps_at(*given: Any) -> list[Stamp]:
    """The stamps of the files that some paths name, with or without a layer.

    A virtual raster (.vrt) counts together with the files that it draws on. Whatever is not the
    path of a file is passed over.
    """
    paths = [Path(os.path.expanduser(_split(item)[0])) for item in given if is_path(item)]
    for path in list(paths):
        if path.suffix.lower() == ".vrt":
            paths += _sources_of(path)
    return [stamp_of(path) for path in paths if os.path.exists(path)]


def _sources_of(virtual_raster: Path) -> list[Path]:
    import rasterio

    try:
        with captured_warnings(), rasterio.open(virtual_raster.absolute()) as raster:
            return [Path(file) for file in raster.files]
    except rasterio.RasterioIOError:
        return []
