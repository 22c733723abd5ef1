"""Odd arrays, many threads and processes, long runs, and input past the limits."""

import gc
import multiprocessing
import subprocess
import sys
import textwrap
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.testing import assert_array_equal

import kriging as kg
from kriging import core
from kriging.sklearn import KrigingRegressor
from kriging.solvers import limits

RNG = np.random.default_rng(0)
POINTS, VALUES = RNG.integers(0, 9000, (70, 2)), RNG.integers(1, 90, 70)
SQUARE = POINTS @ POINTS.T // 10_000 + 1000 * np.eye(70, dtype=int)
KERNEL = kg.Matern(300, 2000, 0.8) + kg.Nugget(100)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


FORMS = {
    "read-only": read_only,
    "strided": lambda own: np.repeat(own, 3, axis=-1)[..., ::3],
    "backwards": lambda own: own[::-1].copy()[::-1],
    "Fortran": np.asfortranarray,
    "float32": lambda own: own.astype(np.float32),
    "int16": lambda own: own.astype(np.int16),
    "big-endian": lambda own: own.astype(own.dtype.newbyteorder(">")),
    "unaligned": lambda own: np.frombuffer(b" " + own.tobytes(), own.dtype, offset=1).reshape(
        own.shape
    ),
}


def model(form, **options):
    return kg.fit(form(POINTS), form(VALUES), **{"kernel": KERNEL} | options)


ENTRIES = {
    "kernel": lambda form: KERNEL(form(POINTS), form(POINTS + 1)),
    "sample": lambda form: KERNEL.sample(form(POINTS), 2, 0),
    "cholesky": lambda form: kg.linalg.cholesky(form(SQUARE)),
    "fit": lambda form: model(form, kernel="Gaussian()", noise=form(VALUES)).log_likelihood,
    "predict": lambda form: model(np.array, transform="log").predict(form(POINTS + 9)),
    "window": lambda form: model(form, neighbors=9).predict(form(POINTS + 9), block=5),
    "covariance": lambda form: model(np.array).covariance(form(POINTS + 9)),
    "simulate": lambda form: model(np.array).simulate(form(POINTS + 9), 2, 0),
    "variogram": lambda form: kg.variogram(form(POINTS), form(VALUES)).table,
    "regressor": lambda form: (
        KrigingRegressor(KERNEL).fit(POINTS, VALUES).predict(form(POINTS + 9))
    ),
}


@pytest.mark.parametrize("entry", ENTRIES)
def test_any_form_of_an_array_gives_the_same(entry):
    expected = ENTRIES[entry](lambda own: own.astype(float))
    for form in FORMS.values():
        assert_array_equal(ENTRIES[entry](lambda own, form=form: form(own.astype(float))), expected)
    with suppress(ValueError):
        assert np.size(ENTRIES[entry](lambda own: own[:0])) == 0


def every_job():
    points, cells = np.random.default_rng(0).random((400, 2)), 1 / 300
    table = pd.DataFrame(points, columns=["x", "y"]).assign(
        v=np.exp(points[:, 0]), w=np.sin(9 * points[:, 1])
    )
    kernel, options = "Matern(1, 0.2, 0.8) + Nugget(0.1)", {"crs": 4326, "transform": "log"}
    kg.fit(table, "v", kernel="Exponential(1) + Nugget(0.1)").grid(cells)
    kg.fit(table, "v", kernel=kernel, neighbors=9, **options).grid(0.1, block=0.1)
    kg.fit(
        table, "v", kernel="Exponential() + Nugget()", secondary="w", neighbors=9
    ).cross_validate()
    kg.fit(table, "v", kernel=kernel).simulate(1 / 70)
    kg.variogram(table, "v")
    kg.linalg.cholesky(SQUARE)
    limits.MAX_EXACT_SAMPLES = 100
    kg.fit(table, "v", kernel=kernel).grid(0.1)


def try_every_constructor():
    """Replays each of the core's constructors, with one array at a time in another form."""
    native, calls = core.native, {}
    kinds = {
        name: own
        for name, own in vars(native).items()
        if getattr(own, "__module__", "") == native.__name__
    }
    kinds = {
        name: own
        for name, own in kinds.items()
        if hasattr(own, "__pyx_vtable__") or name == "Points"
    }

    def recorder(name):
        def make(*plain, **named):
            calls[name] = dict(enumerate(plain)) | named
            return kinds[name](*plain, **named)

        return make

    vars(native).update({name: recorder(name) for name in kinds})
    every_job()
    vars(native).update(kinds)
    changes = FORMS | {"empty": lambda own: own[..., :0].copy(), "rowless": lambda own: own[:0]}
    changes["short"] = lambda own: own[..., : own.shape[-1] // 2].copy()
    changes["long"] = lambda own: np.tile(own, 3)
    tried = set()
    for name, arguments in calls.items():
        for key, array in arguments.items():
            for change in (
                changes.values() if np.ndim(array) and isinstance(array, np.ndarray) else ()
            ):
                given = arguments | {key: change(array)}
                plain = [given.pop(own) for own in arguments if isinstance(own, int)]
                print(name, key, [own for own in changes if changes[own] is change], flush=True)
                with suppress(ValueError, TypeError, BufferError, IndexError):
                    made = kinds[name](*plain, **given)
                    getattr(made, "work", int)()
                tried.add(name)
    return tried


def test_the_core_checks_the_arrays_that_it_is_given():
    code = "import robustness.test_soundness as t; print(len(t.try_every_constructor()))"
    done = subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path[:0] = {sys.path}; {code}"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr[-2000:].count("IndexError")) == (0, 0), (
        done.stdout[-200:] + done.stderr[-2000:]
    )
    assert int(done.stdout.split()[-1]) >= 20


def results_of(fitted):
    surface = fitted.grid(60, quantiles=0.9).to_dataarray().values.ravel()
    return np.r_[
        surface, fitted.cross_validate().table.z, fitted.simulate(POINTS + 9, 2, 0).ravel()
    ]


@pytest.mark.parametrize("neighbors", ["all", 12])
def test_one_model_serves_many_threads(neighbors):
    expected, shared = (
        results_of(model(np.array, neighbors=neighbors)),
        model(np.array, neighbors=neighbors),
    )
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(results_of, [shared] * 16):
            assert_array_equal(found, expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_a_model_serves_other_processes(method):
    expected = results_of(used := model(np.array))
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        jobs = [pool.submit(used.grid, 60, quantiles=0.9) for _ in range(2)]
        for job in jobs:
            found = job.result(60).to_dataarray().values.ravel()
            assert_array_equal(found, expected[: len(found)])


@pytest.mark.resources
def test_a_thousand_fits_take_no_more_memory():
    def resident_after(fits):
        for seed in range(fits):
            points = np.random.default_rng(seed).random((30, 2))
            kernel = kg.Matern(range=0.3, nu=0.5 + seed / 500) + kg.Nugget(0.1)
            kg.fit(points, points[:, 0], kernel=kernel, neighbors=["all", 9][seed % 2]).grid(0.1)
        gc.collect()
        return psutil.Process().memory_info().rss

    before = resident_after(200)
    assert resident_after(1000) - before < 8e6


@pytest.mark.resources
@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_input_past_a_limit_is_refused_within_a_cap_on_memory_and_time(tmp_path):
    script = """
        import gzip, resource, time, numpy as np, pandas as pd, psutil, kriging as kg
        rng, K = np.random.default_rng(0), kg.Exponential(1, 0.1)
        many, few = rng.random((100_000, 2)), rng.random((30, 2))
        table = pd.DataFrame({"x": many[:2000, 0], "y": many[:2000, 1], "v": np.arange(2000.0)})
        model = kg.fit(few, few[:, 0], kernel=K)
        small, huge = model.grid(0.1), np.broadcast_to(few[0], (3 * 10**9, 2))
        with gzip.open("bomb.csv.gz", "wb", 1) as file:
            file.write(b"1,2,3\\n" * 40_000_000)
        open("wide.csv", "w").write("," * 100_000 + "\\n" + "1\\n" * 100_000)
        kg.write(small, "warm.tif"), kg.contours(small), model.grid(0.1, chunks=5)
        cap = psutil.Process().memory_info().vms + 1_500_000_000
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        for call in [
            lambda: kg.fit(many, many[:, 0], neighbors="all"),
            lambda: kg.fit(many, many[:, 0], neighbors=5000),
            lambda: kg.krige(many, many[:, 0], kernel=K, neighbors="Neighborhood(radius=1)"),
            lambda: kg.fit(many, many[:, 0], kernel=kg.Custom(K)),
            lambda: kg.fit(huge, huge[:, 0]),
            lambda: kg.fit(table, "v", secondary=list("abcdefgh")),
            lambda: kg.fit(table, "v", kernel=K, time="v").grid(),
            lambda: kg.fit(table, "v", kernel=K, z="v").grid((0.1, 0.1, 1e-3)),
            lambda: kg.fit(many, many[:, 0], kernel=K).covariance(many),
            lambda: kg.fit(table.assign(c=[f"c{k}" for k in range(2000)]), "v", covariates="c"),
            lambda: kg.fit_indicators(table, "v"),
            lambda: model.predict(huge),
            lambda: model.grid(1e-5),
            lambda: model.grid(1e-9, chunks="auto"),
            lambda: model.grid(1e-5, chunks=10),
            lambda: model.grid(1e-3, quantiles=np.linspace(0.01, 0.99, 999)),
            lambda: model.predict(many, quantiles=np.linspace(0.01, 0.99, 9999)),
            lambda: model.covariance(many),
            lambda: model.simulate(many, 100_000),
            lambda: model.simulate(1e-3, 10_000),
            lambda: model.suggest(many, 50_000),
            lambda: K(many),
            lambda: K(huge),
            lambda: K.sample(many, 100_000),
            lambda: K.sample(huge),
            lambda: kg.linalg.cholesky(np.broadcast_to(1, (100_000, 100_000))),
            lambda: kg.variogram(few, few[:, 0], width=1e-9),
            lambda: kg.contours(small, np.arange(5000.0)),
            lambda: kg.read("bomb.csv.gz"),
            lambda: kg.read("wide.csv"),
        ]:
            try:
                resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 8, 900))
                call()
                print("accepted, in line", call.__code__.co_firstlineno)
            except kg.KrigingError:
                pass
            except MemoryError:
                print("out of memory, in line", call.__code__.co_firstlineno)
    """
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout) == (0, ""), done.stderr[-2000:]
