"""When a file was created. Editing or renaming the file leaves that time as it is."""

import ctypes
import os
import struct
import sys
from pathlib import Path

# From Linux's statx(2). Its record has the same layout on every processor.
_CURRENT_FOLDER = -100  # AT_FDCWD
_BIRTH_TIME_FLAG = 0x800  # STATX_BTIME, which the record starts with if the time is known
_RECORD_BYTES = 256
_BIRTH_TIME_OFFSET = 80


def birth_time(path: Path, status: os.stat_result) -> int | None:
    """The time in nanoseconds, or None if the file system keeps none. `status` is the file's."""
    if sys.platform == "linux":
        return _from_statx(path)
    if sys.platform == "win32" and not hasattr(status, "st_birthtime"):
        return status.st_ctime_ns  # the time of creation, before Python 3.12
    seconds = getattr(status, "st_birthtime", 0)
    if seconds <= 0:
        return None
    return int(seconds * 1e9)


def _from_statx(path: Path) -> int | None:
    """Linux tells the time only through a call that `os.stat` does not make."""
    statx = getattr(ctypes.CDLL(None), "statx", None)
    record = ctypes.create_string_buffer(_RECORD_BYTES)
    if statx is None or statx(_CURRENT_FOLDER, os.fsencode(path), 0, _BIRTH_TIME_FLAG, record):
        return None
    (flags,) = struct.unpack_from("I", record)
    seconds, nanoseconds = struct.unpack_from("qI", record, _BIRTH_TIME_OFFSET)
    if not flags & _BIRTH_TIME_FLAG or seconds <= 0:
        return None
    return seconds * 10**9 + nanoseconds
