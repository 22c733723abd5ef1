"""A file appears whole or not at all, and never in place of an input."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import KrigingError
from ..geography.provenance import Stamp
from .paths import ZARR_MARKS, is_path, stamp_of


def checked_output(path: Any, suffixes: tuple[str, ...], inputs: Iterable[Stamp] = ()) -> Path:
    """Finds what is wrong with an output path, before there is a result to lose."""
    if not is_path(path) or "\0" in str(path):
        raise KrigingError(f"The output must be a file's path, not {path!r}.")
    output = Path(os.path.expanduser(path))
    if (suffix := output.suffix.lower()) not in suffixes:
        endings = ", ".join(suffixes[:-1]) + " or " * (len(suffixes) > 1) + suffixes[-1]
        raise KrigingError(f"Cannot write {str(path)!r}: it must end in {endings}.")
    try:
        output = output.resolve()
        _require_room_for(output, suffix)
    except (OSError, RuntimeError, KrigingError) as error:
        raise KrigingError(
            f"Cannot write {str(path)!r}: {getattr(error, 'strerror', error)}."
        ) from None
    if output.exists() and stamp_of(output) in map(tuple, inputs):
        raise KrigingError(f"The output would overwrite the input {str(path)!r}. Choose another.")
    return output


def _require_room_for(output: Path, suffix: str) -> None:
    if not output.parent.is_dir():
        raise KrigingError(f"there is no folder {output.parent}")
    if output.is_dir() and suffix == ".zarr":
        if any(output.iterdir()) and not any((output / name).exists() for name in ZARR_MARKS):
            raise KrigingError("the folder is not a Zarr store")
    elif output.exists() and not (output.is_file() and os.access(output, os.W_OK)):
        raise KrigingError("it is a folder, or is read-only")
    if suffix == ".asc" and any(output.with_suffix(own).exists() for own in (".shp", ".SHP")):
        raise KrigingError("its .prj file would replace that of the shapefile of the same name")
    with tempfile.TemporaryDirectory(prefix=".kriging-", dir=output.parent) as folder:
        (Path(folder) / output.name).touch()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft's path. Once that is written, it and any files beside it take their places."""
    try:
        with tempfile.TemporaryDirectory(prefix=".kriging-", dir=path.parent) as name:
            (drafts := Path(name) / "new").mkdir()
            yield drafts / path.name
            for draft in sorted(drafts.iterdir(), key=lambda own: own.name == path.name):
                _move(draft, path.with_name(draft.name), Path(name) / "old")
    except KrigingError:
        raise
    except (OSError, RuntimeError) as error:
        raise KrigingError(f"Cannot write {str(path)!r}: {error.__cause__ or error}") from error


def _move(draft: Path, path: Path, aside: Path) -> None:
    if path.is_dir() and draft.is_dir():  # a folder cannot be replaced in one step
        try:
            os.replace(path, aside)
            os.replace(draft, path)
        finally:
            if not path.exists():
                os.replace(aside, path)
        return
    if path.is_file():
        draft.chmod(path.stat().st_mode & 0o777)
    os.replace(draft, path)
    # GIS programs keep statistics and overviews beside a raster; these describe the old one.
    for stale in ".aux.xml", ".ovr":
        path.with_name(path.name + stale).unlink(missing_ok=True)
