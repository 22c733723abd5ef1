"""Whether a path may be written to."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...errors import KrigingError
from ...tables.provenance import Stamp
from ..formats import in_words
from ..paths import holds_input, is_path, is_zarr
from .scratch import NEW, scratch_folder
from .sidecars import require_free_prj


def checked_output(path: Any, suffixes: tuple[str, ...], inputs: Iterable[Stamp] = ()) -> Path:
    """Finds what is wrong with an output path, before there is a result to lose.

    Parameters
    ----------
    path
        What the user gave as the output.
    suffixes
        The endings that the path may have, in lower case.
    inputs
        The files that the output must not replace.

    Returns
    -------
    Path
        The absolute path, with links followed.
    """
    if not is_path(path) or "\0" in str(path):
        raise KrigingError(f"The output must be a file's path, not {path!r}.")
    output = Path(os.path.expanduser(path))
    if output.suffix.lower() not in suffixes:
        raise KrigingError(f"Cannot write {str(path)!r}: it must end in {in_words(suffixes)}.")
    suffix = output.suffix.lower()
    try:
        output = output.resolve()
        _require_room_for(output, suffix)
    except (OSError, RuntimeError, KrigingError) as error:
        cause = getattr(error, "strerror", error)
        raise KrigingError(f"Cannot write {str(path)!r}: {cause}.") from None
    require_replaceable(output, list(inputs))
    return output


def _require_room_for(output: Path, suffix: str) -> None:
    if not output.parent.is_dir():
        raise KrigingError(f"there is no folder {output.parent}")
    if output.is_dir() and suffix == ".zarr":
        if any(output.iterdir()) and not is_zarr(output):
            raise KrigingError("the folder is not a Zarr store")
    elif output.exists() and not is_writable_file(output):
        raise KrigingError("it is a folder, or is read-only")
    with scratch_folder(output.parent) as folder:
        (folder / NEW / output.name).touch()


def is_writable_file(path: Path) -> bool:
    """Whether a path is a file, and not a folder, that this process may write."""
    return path.is_file() and os.access(path, os.W_OK)


def require_replaceable(path: Path, inputs: list[Stamp]) -> None:
    """Refuses a path that holds one of the `inputs`, or whose .prj another dataset needs."""
    if holds_input(path, inputs):
        raise KrigingError(f"The output would overwrite the input {str(path)!r}. Choose another.")
    if path.suffix.lower() == ".asc":
        require_free_prj(path)
