"""The limits that Linux's control groups set, as under Docker, Kubernetes, systemd and Slurm.

A process belongs to one group for each controller, and is also bound by every group above that one.
Version 1 and version 2 of the interface keep the same figures in files of different names.
"""

from collections.abc import Iterable
from functools import cache
from math import ceil
from pathlib import Path, PurePosixPath

_MEMBERSHIPS = Path("/proc/self/cgroup")
_MOUNTS = Path("/proc/self/mountinfo")
_NO_LIMIT = 1 << 62  # version 1 writes "no limit" as a number just below 2**63
# The files of the limit and of the use, and the prefix of the entries in memory.stat that
# include the groups below: for version 2, and for version 1.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


def _text_of(path: Path) -> str:
    """Empty where the system has no such file, or does not show it."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _number_in(path: Path) -> int | None:
    text = _text_of(path).strip()
    return int(text) if text.isdecimal() else None


@cache
def groups_of(controller: str) -> tuple[Path, ...]:
    """The folders of the groups that bind this process, for "memory" or "cpu"."""
    memberships = {}  # version 2 names no controller
    for line in _text_of(_MEMBERSHIPS).splitlines():
        _, controllers, group = line.split(":", 2)
        memberships.update(dict.fromkeys(controllers.split(","), PurePosixPath(group)))

    folders = []
    for line in _text_of(_MOUNTS).splitlines():
        mount, _, filesystem = (part.split(" ") for part in line.partition(" - "))
        if filesystem[0] == "cgroup2":
            member = memberships.get("")
        elif filesystem[0] == "cgroup" and controller in filesystem[-1].split(","):
            member = memberships.get(controller)
        else:
            continue
        # A container mounts only its own branch of the tree, which starts at `root`.
        root, mount_point = mount[3:5]
        folders.append(Path(mount_point))
        if member is not None and member.is_relative_to(root):
            parts = member.relative_to(root).parts
            folders += [Path(mount_point, *parts[: depth + 1]) for depth in range(len(parts))]
    return tuple(folders)


def _file_cache(group: Path, prefix: str) -> int:
    """The bytes of cached files, which the kernel gives up before it ends a process."""
    entries = dict(line.split() for line in _text_of(group / "memory.stat").splitlines())
    return sum(int(entries.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))


def free_memory_in(groups: Iterable[Path]) -> list[int]:
    """The bytes that are left, for each of the groups that has a limit on memory."""
    free = []
    for group in groups:
        for limit_file, use_file, prefix in _MEMORY_FILES:
            limit = _number_in(group / limit_file)
            if limit is not None and limit < _NO_LIMIT:
                used = (_number_in(group / use_file) or 0) - _file_cache(group, prefix)
                free.append(max(limit - max(used, 0), 0))
    return free


@cache
def cpu_quota() -> int | None:
    """The cores' worth of time that the process may use, rounded up. None if there is no quota.

    It is read once, as every job asks for it.
    """
    quotas = []
    for group in groups_of("cpu"):
        words = _text_of(group / "cpu.max").split()
        for name in "cpu.cfs_quota_us", "cpu.cfs_period_us":
            words += _text_of(group / name).split()
        if len(words) == 2 and words[0].isdecimal():  # no quota is "max" or -1
            quotas.append(ceil(int(words[0]) / int(words[1])))
    return min(quotas, default=None)
