"""A layer into a GeoPackage, which may hold other layers and be open in a GIS.

Such a file is never swapped for another, as the GIS would go on with the old one's journal. The
layer is added to a copy, and SQLite itself then takes the copy over in one transaction.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
from pyproj import CRS

from ...errors import KrigingError, captured_warnings, listing
from ...tables.provenance import Stamp
from ..atomic_writes import replacing, reporting_failure
from ..atomic_writes.scratch import NEW, scratch_folder
from ..gdal_paths import URI_MARKS
from .columns import as_layer
from .read_back import crs_refusal, keeps_places

_SECONDS_TO_WAIT = 5.0  # for another program's lock; GDAL waits as long
_ATTEMPTS = 3  # each of which another program may spoil by saving meanwhile


class _SavedMeanwhile(Exception):
    """Another program has changed the file since it was copied."""


class _ExactCRS(CRS):
    """pyogrio writes the nearest EPSG code, even of another datum, or else the lossy WKT 1."""

    def to_epsg(self, min_confidence: int = 70) -> int | None:
        """The EPSG code, only if it means exactly this CRS."""
        code = super().to_epsg(min_confidence)
        if code and self.equals(CRS(code), ignore_axis_order=True):
            return code
        return None

    def to_wkt(self, *_: Any, **__: Any) -> str:
        """WKT 2, whichever version is asked for."""
        return super().to_wkt()


def write_geopackage(table: pd.DataFrame, output: Path, inputs: Iterable[Stamp]) -> None:
    """Writes the layer that is named after the file. The file's other layers stay."""
    table = as_layer(table, output)
    with reporting_failure(output), _draft_for(output) as draft:
        try:
            if _holds_tables(output):
                _update(table, output, draft)
                return
        except sqlite3.Error as error:
            if error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
                raise _in_use() from None
            raise OSError(f"{error}.") from None
        _write_layer(table, draft, output.stem)
        with replacing(output, inputs) as new:
            shutil.move(draft, new)


def _in_use() -> OSError:
    return OSError("another program is writing to it. Finish the edits there, and try again.")


@contextmanager
def _draft_for(output: Path) -> Iterator[Path]:
    parent = output.parent
    if URI_MARKS.search(str(parent)):  # pyogrio would write to another place
        parent = Path(tempfile.gettempdir())
    with scratch_folder(parent) as folder:
        yield folder / NEW / "draft.gpkg"


def _connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, timeout=_SECONDS_TO_WAIT, isolation_level=None))


def _tables(database: sqlite3.Connection) -> set[str]:
    rows = database.execute("SELECT lower(name) FROM sqlite_master WHERE type IN ('table', 'view')")
    return {name for (name,) in rows}


def _holds_tables(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with _connect(path) as database:
            return bool(_tables(database))
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname == "SQLITE_NOTADB":
            return False
        raise


def _version(database: sqlite3.Connection) -> int:
    """A number that changes whenever another connection commits."""
    return database.execute("PRAGMA data_version").fetchone()[0]


def _update(table: gpd.GeoDataFrame, output: Path, draft: Path) -> None:
    for _ in range(_ATTEMPTS):
        with _connect(output) as original:
            version = _version(original)
            with _connect(draft) as copy:
                original.backup(copy, progress=lambda status, *_: _require_unlocked(status))
                copy.execute("PRAGMA journal_mode = DELETE")
                before = _tables(copy)
            _write_layer(table, draft, output.stem)
            with _connect(draft) as copy:
                # pyogrio starts afresh where GDAL cannot open a file.
                index = f"rtree_{output.stem.lower()}_"
                if any(not name.startswith(index) for name in before - _tables(copy)):
                    raise OSError("it is a database that GDAL cannot add a layer to.")
                try:
                    _take_over(copy, original, version, output)
                except _SavedMeanwhile:
                    continue
                return
    raise _in_use()


def _require_unlocked(status: int) -> None:
    """Python would retry a locked backup for ever."""
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise _in_use()


def _take_over(
    copy: sqlite3.Connection, original: sqlite3.Connection, version: int, output: Path
) -> None:
    """Commits the copy's pages to the output, unless that has changed since `version`.

    The version is compared under a lock, so that no other program's commit can slip in between.
    """
    if original.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
        original.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps each lock until it closes
        if _version(original) != version:
            raise _SavedMeanwhile
        copy.backup(original, progress=lambda status, *_: _require_unlocked(status))
        return

    def check(status: int, remaining: int, _: int) -> None:
        _require_unlocked(status)
        if remaining and _version(original) != version:
            raise _SavedMeanwhile

    # With a write-ahead log, `original` can still read while `writer` holds the lock. The first
    # step takes that lock, and stops one page short of the commit.
    (pages,) = copy.execute("PRAGMA page_count").fetchone()
    with _connect(output) as writer:
        copy.backup(writer, pages=pages - 1, progress=check)


def _write_layer(table: gpd.GeoDataFrame, draft: Path, layer: str) -> None:
    names = table.columns.str.lower()
    if names.has_duplicates:
        repeated = table.columns[names.duplicated(keep=False)]
        raise KrigingError(
            f"To a GeoPackage, {listing(repeated)} are one name. Rename all but one."
        )
    # The file's own columns must not take the place of the user's.
    options = {
        option: f"{name}_" if name in names else name
        for option, name in (("FID", "fid"), ("GEOMETRY_NAME", "geom"))
    }
    if table.crs is not None:
        table = table.set_crs(_ExactCRS(table.crs), allow_override=True)
    with captured_warnings(UserWarning):  # of having no CRS
        pyogrio.write_dataframe(table, draft, layer=layer, layer_options=options)
    written = pyogrio.read_info(draft, layer=layer, force_feature_count=True)
    if written["features"] != len(table):
        raise OSError("it came out incomplete. Is the disk full?")
    corners = np.nan_to_num(np.reshape(written["total_bounds"] or [0.0] * 4, (2, 2)).T)
    if not keeps_places(table.crs, written["crs"], corners):
        raise crs_refusal(table.crs, "A GeoPackage", "GeoParquet (.parquet)")
