"""Hands pyogrio a path that it will take literally.

pyogrio reads every path as a URI, in which "!" ends an archive's name and ";" starts parameters.
It would open wells.gpkg when asked for !wells.gpkg.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

URI_MARKS = re.compile(r"[!;?\t\r\n]")


@contextmanager
def literal_path(path: str | os.PathLike[str]) -> Iterator[str]:
    """A path by which pyogrio reads or writes exactly this file, until the block ends.

    It is the absolute path, unless that has a mark of a URI. Then it leads through temporary links.
    A file with such a mark in its name gets another name there, so a writer must name its layer.
    """
    path = Path(path).absolute()
    if path.drive or not URI_MARKS.search(str(path)):  # pyogrio leaves Windows' paths alone
        yield str(path)
        return
    with TemporaryDirectory(prefix="kriging-") as temporary:
        scratch = Path(temporary)
        if not URI_MARKS.search(path.name):
            (scratch / "folder").symlink_to(path.parent)
            yield str(scratch / "folder" / path.name)
            return
        # The files that go with it, such as a shapefile's .dbf, share its stem.
        stem = URI_MARKS.sub("_", path.stem)
        for sibling in path.parent.iterdir():
            if sibling == path or sibling.name.startswith(f"{path.stem}."):
                (scratch / URI_MARKS.sub("_", sibling.name)).symlink_to(sibling)
        yield str(scratch / URI_MARKS.sub("_", path.name))
        for written in scratch.iterdir():
            if not written.is_symlink():
                shutil.move(written, path.with_name(path.stem + written.name.removeprefix(stem)))
