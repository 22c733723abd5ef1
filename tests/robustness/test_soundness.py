"""Odd arrays, many threads and processes, long runs, and input past the limits."""

import gc
import multiprocessing
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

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
POINTS = RNG.integers(0, 9000, (70, 2))
VALUES = RNG.integers(1, 90, 70)
SQUARE = POINTS @ POINTS.T // 10_000 + 1000 * np.eye(70, dtype=int)
KERNEL = kg.Matern(300, 2000, 0.8) + kg.Nugget(100)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


FORMS = {
    "read-only": read_only,
    "strided": lambda array: np.repeat(array, 3, axis=-1)[..., ::3],
    "backwards": lambda array: array[::-1].copy()[::-1],
    "Fortran": np.asfortranarray,
    "float32": lambda array: array.astype(np.float32),
    "int16": lambda array: array.astype(np.int16),
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "unaligned": lambda array: np.frombuffer(b" " + array.tobytes(), array.dtype, offset=1).reshape(
        array.shape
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


# For each entry: the shape of its result, and its shape or its refusal if the arrays are empty.
OUTCOMES = {
    "kernel": ((70, 70), (0, 0)),
    "sample": ((2, 70), (2, 0)),
    "cholesky": ((70, 70), "must be a square matrix"),
    "fit": ((), "no samples"),
    "predict": ((70, 2), (0, 2)),
    "window": ((70, 2), "no samples"),
    "covariance": ((70, 70), (0, 0)),
    "simulate": ((2, 70), (2, 0)),
    "variogram": ((15, 3), "no samples"),
    "regressor": ((70,), "0 sample"),
}


@pytest.mark.parametrize("entry", ENTRIES)
def test_any_form_of_an_array_gives_the_same(entry):
    expected = np.asarray(ENTRIES[entry](lambda array: array.astype(float)))
    assert expected.shape == OUTCOMES[entry][0]
    assert np.isfinite(expected).all()
    assert expected.any()
    for form in FORMS.values():
        result = ENTRIES[entry](lambda array, form=form: form(array.astype(float)))
        assert_array_equal(np.asarray(result), expected, strict=True)


@pytest.mark.parametrize("entry", ENTRIES)
def test_empty_arrays_give_an_empty_result_or_name_the_cause(entry):
    outcome = OUTCOMES[entry][1]
    if isinstance(outcome, tuple):
        assert np.shape(ENTRIES[entry](lambda array: array[:0])) == outcome
        return
    # A regressor's input is checked by scikit-learn.
    error = ValueError if entry == "regressor" else kg.KrigingError
    with pytest.raises(error, match=outcome):
        ENTRIES[entry](lambda array: array[:0])


def every_job():
    """Small jobs that together use most of the core's classes."""
    points = np.random.default_rng(0).random((400, 2))
    table = pd.DataFrame(points, columns=["x", "y"])
    table["v"] = np.exp(points[:, 0])
    table["w"] = np.sin(9 * points[:, 1])
    kg.fit(table, "v", kernel="Exponential(1) + Nugget(0.1)").grid(1 / 300)

    in_metres = "Matern(1, 20_000, 0.8) + Nugget(0.1)"
    on_the_globe = kg.fit(table, "v", kernel=in_metres, neighbors=9, crs=4326, transform="log")
    for block in 0.01, 0.1:  # gstat's points, and then pieces
        on_the_globe.grid(0.5, block=block)

    cokriging = kg.fit(table, "v", kernel="Exponential() + Nugget()", secondary="w", neighbors=9)
    cokriging.cross_validate()
    kernel = "Matern(1, 0.2, 0.8) + Nugget(0.1)"
    kg.fit(table, "v", kernel=kernel).simulate(1 / 70)
    kg.variogram(table, "v")
    kg.linalg.cholesky(SQUARE)
    limits.MAX_EXACT_SAMPLES = 100
    kg.fit(table, "v", kernel=kernel).grid(0.1)


def classes_of_the_core():
    return {
        name: kind
        for name, kind in vars(core.native).items()
        if getattr(kind, "__module__", "") == core.native.__name__
        and (hasattr(kind, "__pyx_vtable__") or name == "Points")
    }


def last_arguments(classes):
    """Those with which `every_job` last made each class, by their position or their name."""
    calls = {}

    def recorder(name):
        def make(*positional, **named):
            calls[name] = dict(enumerate(positional)) | named
            return classes[name](*positional, **named)

        return make

    vars(core.native).update({name: recorder(name) for name in classes})
    every_job()
    vars(core.native).update(classes)
    return calls


BAD_FORMS = FORMS | {
    "empty": lambda array: array[..., :0].copy(),
    "rowless": lambda array: array[:0],
    "short": lambda array: array[..., : array.shape[-1] // 2].copy(),
    "long": lambda array: np.tile(array, 3),
}


def try_every_constructor():
    """Replays each of the core's constructors, with one array at a time in another form."""
    classes = classes_of_the_core()
    tried = set()
    for name, arguments in last_arguments(classes).items():
        for key, array in arguments.items():
            if not isinstance(array, np.ndarray) or array.ndim == 0:
                continue
            for form, change in BAD_FORMS.items():
                named = arguments | {key: change(array)}
                positional = [named.pop(place) for place in arguments if isinstance(place, int)]
                print(name, key, form, flush=True)  # tells where a crash happened
                with suppress(ValueError, TypeError, BufferError, IndexError):
                    made = classes[name](*positional, **named)
                    if hasattr(made, "work"):
                        made.work()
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
    assert int(done.stdout.split()[-1]) >= 26


def results_of(fitted):
    surface = fitted.grid(60, quantiles=0.9).to_dataarray().values.ravel()
    return np.r_[
        surface, fitted.cross_validate().table.z, fitted.simulate(POINTS + 9, 2, 0).ravel()
    ]


@pytest.mark.parametrize("neighbors", ["all", 12])
def test_one_model_serves_many_threads(neighbors):
    expected = results_of(model(np.array, neighbors=neighbors))
    shared = model(np.array, neighbors=neighbors)
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(results_of, [shared] * 16):
            assert_array_equal(found, expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_a_model_serves_other_processes(method):
    used = model(np.array)
    expected = results_of(used)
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
        env=os.environ | {"PYTHONPATH": str(Path(kg.__file__).parents[1])},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout) == (0, ""), done.stderr[-2000:]
