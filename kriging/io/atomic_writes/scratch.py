"""Hidden folders for drafts. One that a killed run left behind is cleared by the next run."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import locket  # type: ignore[import-untyped]

NEW = "new"  # the folder of the files that are being written
OLD = "old"  # the folder of the files that they displace, until all are in place
_LOCK = "lock"  # held for as long as the run lives; the system frees it however the run ends
_PREFIX = ".kriging-"

# A run takes its lock microseconds after it makes the folder. Until then the folder is empty, so
# it costs nothing to wait long before taking it for abandoned.
_SECONDS_TO_START = 3600


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Makes a hidden folder that holds the empty folders `NEW` and `OLD`, and removes it after.

    The folders that killed runs left in `parent` are cleared first.
    """
    _clear_abandoned(parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with ExitStack() as stack:
            # Where the file system has no locks, no other run can take this one and clear it.
            with suppress(OSError):
                stack.enter_context(locket.lock_file(folder / _LOCK))
            (folder / NEW).mkdir()
            (folder / OLD).mkdir()
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _clear_abandoned(parent: Path) -> None:
    try:
        names = [name for name in os.listdir(parent) if name.startswith(_PREFIX)]
    except PermissionError:  # a drop box may be written, but not listed
        return
    for name in names:
        folder = parent / name
        with suppress(OSError, locket.LockError):
            if _is_started_scratch(folder):
                with locket.lock_file(folder / _LOCK, timeout=0):
                    _restore_displaced(folder)
                shutil.rmtree(folder)


def _is_started_scratch(folder: Path) -> bool:
    if folder.is_symlink() or not re.fullmatch(r"\w+", folder.name.removeprefix(_PREFIX)):
        return False
    entries = set(os.listdir(folder))
    if entries <= {_LOCK}:
        return time.time() - folder.stat().st_mtime > _SECONDS_TO_START
    return entries <= {_LOCK, NEW, OLD}


def _restore_displaced(folder: Path) -> None:
    """Puts back an old file whose successor never arrived."""
    for displaced in (folder / OLD).glob("*"):
        home = folder.parent / displaced.name
        if (folder / NEW / displaced.name).exists() and not os.path.lexists(home):
            os.replace(displaced, home)
