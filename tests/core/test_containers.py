import os

import pytest

from kriging.core import containers, memory
from kriging.core.threads import count_threads

GB = 10**9


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Lays out a system's control groups in a temporary folder."""

    def forget():
        containers.groups_of.cache_clear()
        containers.cpu_quota.cache_clear()

    def lay_out(memberships, root, filesystem, files):
        mounts = f"1 0 0:1 / / rw - ext4 /dev/a rw\n2 1 0:2 {root} {tmp_path} rw shared:4 - "
        for name, content in (
            files | {"cgroup": memberships, "mounts": mounts + filesystem}
        ).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        forget()

    monkeypatch.setattr(containers, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(containers, "_MOUNTS", tmp_path / "mounts")
    monkeypatch.setattr(memory, "_CONTAINER_LIMIT", tmp_path / "memory.max")
    yield lay_out
    forget()


def test_the_tightest_of_nested_groups_counts_without_its_file_cache(system):
    files = {
        "job/memory.max": 2 * GB,
        "job/memory.current": 2 * GB - 1000,
        "job/memory.stat": "anon 5\nfile 900\nshmem 600\nactive_file 100\ninactive_file 200",
        "job/step/memory.max": GB,
        "job/step/memory.current": 5000,
        "job/step/task/memory.max": "max",
        "other/memory.max": 1,
    }
    system("0::/job/step/task", "/", "cgroup2 cgroup2 rw", files)
    assert memory.available_bytes() == 1300


@pytest.mark.parametrize(("root", "folder"), [("/", "docker/a/"), ("/docker/a", "")])
def test_memory_in_version_1(system, root, folder):
    files = {
        "memory.limit_in_bytes": 9223372036854771712,
        f"{folder}memory.limit_in_bytes": 9000,
        f"{folder}memory.usage_in_bytes": 8000,
        f"{folder}memory.stat": "inactive_file 1\ntotal_inactive_file 500\ntotal_active_file 40",
    }
    system("5:cpu:/x\n4:memory:/docker/a\n0::/", root, "cgroup cgroup rw,memory", files)
    assert memory.available_bytes() == 1540


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ({"a/b/cpu.max": "10000 100000"}, 1),
        ({"a/cpu.cfs_quota_us": 200000, "a/cpu.cfs_period_us": 50000}, 4),
        ({"a/cpu.cfs_quota_us": -1, "a/cpu.cfs_period_us": 100000}, 64),
    ],
)
def test_threads_keep_to_the_cpu_quota(system, monkeypatch, files, threads):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("kriging.core.threads._LIMIT", "")
    if "a/b/cpu.max" in files:
        system("0::/a/b", "/", "cgroup2 cgroup2 rw", files)
    else:
        system("3:cpu,cpuacct:/a/b", "/", "cgroup cgroup rw,cpu,cpuacct", files)
    assert (count_threads(None), count_threads(7)) == (threads, 7)
