"""Putting a finished draft, and the files beside it, in the place of an old dataset."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import KrigingError
from ...tables.provenance import Stamp
from ..paths import holds_input
from .checks import is_writable_file, require_replaceable
from .scratch import NEW, OLD, scratch_folder
from .sidecars import companions_of, sidecars_of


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
        stamps = list(inputs)
        stale = _stale_files(path, targets, stamps)
        for file in *targets, *stale:
            require_replaceable(file, stamps)
        for target in targets:
            if target != path and target.exists() and not is_writable_file(target):
                raise OSError(f"{target.name!r} is a folder, or is read-only.")
        _swap(drafts, targets, stale, folder / OLD)


def _stale_files(path: Path, targets: list[Path], inputs: list[Stamp]) -> list[Path]:
    """The files that belong to the old dataset, and have no successor among the `targets`."""
    companions = [file for file in companions_of(path) if not holds_input(file, inputs)]
    stale = list(companions)
    for dataset in *targets, *companions:
        stale += sidecars_of(dataset)
    replaced = set(targets)
    return [file for file in dict.fromkeys(stale) if file not in replaced]


def _swap(drafts: list[Path], targets: list[Path], stale: list[Path], displaced: Path) -> None:
    """Makes all the moves, or undoes them all. Old files go to the folder `displaced`."""
    moves = [(file, displaced / file.name) for file in stale]
    for draft, target in zip(drafts, targets, strict=True):
        if target.is_file() and draft.is_file():
            draft.chmod(target.stat().st_mode & 0o777)
        # The last file never has to be restored, and is replaced in one step. A folder cannot be.
        if os.path.lexists(target) and (target != targets[-1] or target.is_dir()):
            moves.append((target, displaced / target.name))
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
