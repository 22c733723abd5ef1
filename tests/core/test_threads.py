import multiprocessing
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import kriging as kg
from kriging import core
from kriging.core import blas
from kriging.core.threads import Calls, _new_pool, count_threads, run, single_threaded_blas


def predictions(threads=None):
    rng = np.random.default_rng(0)
    model = kg.fit(
        rng.random((700, 2)), rng.random(700), kernel="Exponential() + Nugget()", threads=threads
    )
    return model.predict(rng.random((900, 2))).to_numpy()


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_thread_count_changes_no_bit():
    assert_array_equal(predictions(1), predictions(2))
    assert_array_equal(predictions(1), predictions(5))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_works_in_a_child_forked_after_use():
    expected = predictions(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(predictions, (2,)).get(60), expected)


def test_one_model_serves_many_threads(zinc):
    with ThreadPoolExecutor(4) as pool:
        surfaces = list(pool.map(zinc.grid, [20] * 8))
    assert all(surface.identical(zinc.grid(20)) for surface in surfaces)


def test_a_model_pickles_without_its_factor(zinc):
    before = len(pickle.dumps(zinc))
    surface = zinc.grid(100)
    assert len(pickle.dumps(zinc)) < before + 2000
    assert pickle.loads(pickle.dumps(zinc)).grid(100).identical(surface)


def test_the_blas_limit_lasts_until_its_last_user_leaves():
    with threadpool_limits(2):
        first = single_threaded_blas()
        second = single_threaded_blas()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}


def test_the_blas_limit_may_be_lifted_by_another_thread():
    def limited():
        with threadpool_limits(1):
            return blas_threads()

    before = blas_threads()
    first = single_threaded_blas()
    second = single_threaded_blas()
    with ThreadPoolExecutor(1) as other:
        other.submit(first.__enter__).result()
        second.__enter__()
        other.submit(first.__exit__, None, None, None).result()
        second.__exit__(None, None, None)
        assert blas_threads() == before
        assert other.submit(limited).result() == {1}


class SharedLimit:
    """Stands in for a library's controller."""

    internal_api = "mkl"
    num_threads = 8

    def set_num_threads(self, count):
        self.num_threads = count


class LimitPerThread(SharedLimit, threading.local):
    """As MKL's is."""


def test_the_scope_of_a_limit_is_found_without_changing_it():
    libraries = SharedLimit(), LimitPerThread()
    assert list(map(blas._has_limit_per_thread, libraries)) == [False, True]
    assert [library.num_threads for library in libraries] == [8, 8]


def test_a_limit_for_each_thread_is_set_and_lifted_in_each(monkeypatch):
    library = LimitPerThread()
    seen = []
    barrier = threading.Barrier(3, timeout=30)
    monkeypatch.setattr(blas, "_libraries", lambda: blas._Libraries([], [library]))
    monkeypatch.setattr("kriging.core.threads._pool", _new_pool())

    def look():
        barrier.wait()
        seen.append(library.num_threads)

    run(Calls([look] * 3, 1e7), 3)
    assert seen == [1, 1, 1]

    first = single_threaded_blas()
    second = single_threaded_blas()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert (library.num_threads, other.submit(lambda: library.num_threads).result()) == (8, 1)
        other.submit(second.__exit__, None, None, None).result()
        assert other.submit(lambda: library.num_threads).result() == 8


def test_a_worker_process_keeps_to_its_share_of_cores(monkeypatch):
    monkeypatch.setattr("kriging.core.threads._LIMIT", "1")
    assert (count_threads(None), count_threads(3)) == (1, 3)


def test_ctrl_c_cancels_a_long_job():
    job = core.native.MatrixCholesky(np.eye(6000), np.zeros((6000, 6000), order="F"))
    threading.Timer(0.02, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        run(job, 1)
    assert job.progress < 1


def test_an_unbuilt_checkout_says_how_to_build(tmp_path):
    package = tmp_path / "unbuilt" / "kriging"
    shutil.copytree(Path(kg.__file__).parent, package, ignore=shutil.ignore_patterns("*.so"))
    result = subprocess.run(
        [sys.executable, "-S", "-c", "import kriging"], cwd=package.parent, capture_output=True
    )
    assert b"make build" in result.stderr


def test_importing_every_module_does_not_crash():
    code = "import kriging as k, pkgutil\n"
    code += "for module in pkgutil.walk_packages(k.__path__, 'kriging.'): __import__(module.name)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
