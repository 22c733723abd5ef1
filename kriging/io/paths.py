"""Paths that users give, and telling whether two are one file."""

import os
from pathlib import Path
from typing import Any

from ..errors import KrigingError, suggestion
from ..geography.provenance import Stamp

ZARR_MARKS = ".zgroup", "zarr.json"


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def existing(path: Any) -> Path:
    if not os.path.exists(found := Path(os.path.expanduser(path))):
        near = os.listdir(found.parent) if os.access(found.parent, os.R_OK | os.X_OK) else []
        raise KrigingError(f"There is no file {str(path)!r}.{suggestion(found.name, near[:2000])}")
    return found


def split_layer(path: Any) -> tuple[Path, str | None]:
    """The file and the layer in `file.gpkg:layer`."""
    file, _, layer = os.fspath(path).rpartition(":")
    if file and not os.path.exists(os.path.expanduser(path)) and Path(file).suffix:
        return existing(file), layer
    return existing(path), None


def stamp_of(path: Path) -> Stamp:
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_mtime_ns


def stamps_at(*given: Any) -> list[Stamp]:
    """Of those that are the paths of files."""
    paths = [Path(os.path.expanduser(own)) for own in given if is_path(own)]
    return [stamp_of(path) for path in paths if os.path.exists(path)]
