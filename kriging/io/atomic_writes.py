"""A file appears whole or not at all, and never in place of an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import KrigingError
from ..tables.provenance import Stamp
from .paths import is_path, is_zarr, stamp_of
from .scratch import NEW, OLD, scratch_folder
from .sidecars import companions_of, require_free_prj, sidecars_of


def checked_output(path: Any, suffixes: tuple[str, ...], inputs: Iterable[Stamp] = ()) -> Path:
    """Finds what is wrong with an output path, before there is a result to lose.

    Returns the absolute path, with links followed. It must end in one of the `suffixes`, and
    must not be one of the `inputs`.
    """
    if not is_path(path) or "\0" in str(path):
        raise KrigingError(f"The output must be a file's path, not {path!r}.")
    output = Path(os.path.expanduser(path))
    if (suffix := output.suffix.lower()) not in suffixes:
        *others, last = suffixes
        endings = f"{', '.join(others)} or {last}" if others else last
        raise KrigingError(f"Cannot write {str(path)!r}: it must end in {endings}.")
    try:
        output = output.resolve()
        _require_room_for(output, suffix)
    except (OSError, RuntimeError, KrigingError) as error:
        raise KrigingError(
            f"Cannot write {str(path)!r}: {getattr(error, 'strerror', error)}."
        ) from None
    _require_replaceable(output, _as_set(inputs))
    return output


def _as_set(inputs: Iterable[Stamp]) -> set[Stamp]:
    return {(device, inode, time) for device, inode, time in inputs}


def _require_room_for(output: Path, suffix: str) -> None:
    if not output.parent.is_dir():
        raise KrigingError(f"there is no folder {output.parent}")
    if output.is_dir() and suffix == ".zarr":
        if any(output.iterdir()) and not is_zarr(output):
            raise KrigingError("the folder is not a Zarr store")
    elif output.exists() and not _is_writable_file(output):
        raise KrigingError("it is a folder, or is read-only")
    with scratch_folder(output.parent) as folder:
        (folder / NEW / output.name).touch()


def _is_writable_file(path: Path) -> bool:
    return path.is_file() and os.access(path, os.W_OK)


def _holds_input(path: Path, inputs: set[Stamp]) -> bool:
    if not inputs or not path.exists():
        return False
    within = path.rglob("*") if path.is_dir() else ()
    return any(file.exists() and stamp_of(file) in inputs for file in (path, *within))


def _require_replaceable(path: Path, inputs: set[Stamp]) -> None:
    if _holds_input(path, inputs):
        raise KrigingError(f"The output would overwrite the input {str(path)!r}. Choose another.")
    if path.suffix.lower() == ".asc":
        require_free_prj(path)


@contextmanager
def reporting_failure(path: Path) -> Iterator[None]:
    """Turns the system's and the libraries' errors in writing `path` into a `KrigingError`."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        raise KrigingError(f"Cannot write {str(path)!r}: {error.__cause__ or error}") from error


@contextmanager
def replacing(path: Path, inputs: Iterable[Stamp] = ()) -> Iterator[Path]:
    """Yields a draft's path. Once that is written, it and any files beside it take their places.

    The old dataset's sidecars go with it. If any file that would be replaced or removed is among
    the `inputs`, or if anything fails, the folder stays as it was.
    """
    with reporting_failure(path), scratch_folder(path.parent) as folder:
        yield folder / NEW / path.name
        # The file that the user named comes last, so that all is there once it is.
        drafts = sorted((folder / NEW).iterdir(), key=lambda draft: draft.name == path.name)
        targets = [path.with_name(draft.name) for draft in drafts]
        stamps = _as_set(inputs)
        stale = _stale_files(path, targets, stamps)
        for file in *targets, *stale:
            _require_replaceable(file, stamps)
        for target in targets:
            if target != path and target.exists() and not _is_writable_file(target):
                raise OSError(f"{target.name!r} is a folder, or is read-only.")
        _swap(drafts, targets, stale, folder / OLD)


def _stale_files(path: Path, targets: list[Path], inputs: set[Stamp]) -> list[Path]:
    """The files that belong to the old dataset, and have no successor among the `targets`."""
    companions = [file for file in companions_of(path) if not _holds_input(file, inputs)]
    stale = list(companions)
    for dataset in *targets, *companions:
        stale += sidecars_of(dataset)
    replaced = set(targets)
    return [file for file in dict.fromkeys(stale) if file not in replaced]


def _swap(drafts: list[Path], targets: list[Path], stale: list[Path], aside: Path) -> None:
    """Makes all the moves, or takes them all back."""
    moves = [(file, aside / file.name) for file in stale]
    for draft, target in zip(drafts, targets, strict=True):
        if target.is_file() and draft.is_file():
            draft.chmod(target.stat().st_mode & 0o777)
        # The last file needs no way back, and is replaced in one step. A folder cannot be.
        if os.path.lexists(target) and (target != targets[-1] or target.is_dir()):
            moves.append((target, aside / target.name))
        moves.append((draft, target))
    done = []
    try:
        for source, destination in moves:
            if os.path.lexists(source):  # where case does not count, a file may be listed twice
                done.append((source, destination))
                os.replace(source, destination)
    except BaseException:
        if drafts[-1].exists():
            for source, destination in reversed(done):
                if not os.path.lexists(source):
                    os.replace(destination, source)
        raise
