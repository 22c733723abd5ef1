import io
import os
import signal
import sys
import threading
import time
import tracemalloc

import dask
import numpy as np
import pytest
import rasterio
import shapely
import xarray as xr
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from strategies import layout

import kriging as kg
from kriging.cli import main
from kriging.core import progress
from kriging.posterior.predictor import Predictor

SAMPLES = layout("uniform", 12_000, 0)
VALUES = np.sin(SAMPLES[:, 0] / 9) + SAMPLES[:, 1] % 0.1
KERNEL = kg.Exponential(1, 15) + kg.Nugget(0.1)


def model_of(count=500, **options):
    return kg.fit(SAMPLES[:count], VALUES[:count], kernel=KERNEL, crs=32631, **options)


def read(path):
    with rasterio.open(path) as raster:
        return raster.read()


@pytest.mark.parametrize(
    "model",
    [model_of(), model_of(neighbors=12, trend="linear"), model_of(12_000)],
    ids=["exact", "window", "patches"],
)
@pytest.mark.parametrize("chunks", [64, (50, -1), {"x": 33}])
def test_a_lazy_grid_agrees_with_the_eager_one(model, chunks):
    options = {"resolution": 0.7, "mask": shapely.Point(30, 30).buffer(40)}
    lazy = model.grid(chunks=chunks, **options)
    eager = model.grid(**options)
    assert lazy.prediction.chunks is not None
    assert lazy.attrs == eager.attrs
    xr.testing.assert_allclose(lazy.compute(), eager, rtol=0, atol=1e-7)


def test_a_hundred_billion_cells_are_refused_eagerly_and_cost_nothing_lazily():
    model = model_of()
    options = {"resolution": 100 / 320_000, "bounds": (0, 0, 100, 100)}
    with pytest.raises(kg.KrigingError, match=r"needs 1,638\.4 GB.*chunks="):
        model.grid(**options)
    with pytest.raises(kg.KrigingError, match="more than 1,000,000 chunks"):
        model.grid(chunks=10, **options)
    corner = model.grid(chunks=1000, **options).isel(x=-1, y=0).compute()
    assert_allclose(corner.to_dataarray(), model.predict([[corner.x, corner.y]]).iloc[0], atol=1e-7)


def test_chunks_that_run_side_by_side_take_one_thread_each(monkeypatch):
    seen = set()
    on_grid = Predictor.on_grid
    monkeypatch.setattr(
        Predictor, "on_grid", lambda *args: seen.add(args[4].threads) or on_grid(*args)
    )
    model_of(threads=2).grid(2, chunks=20).compute(scheduler="threads")
    assert seen == {1}


@pytest.mark.parametrize("chunks", [None, 70])
def test_zarr_round_trips_and_replaces_a_store(tmp_path, chunks):
    surface = model_of().grid(0.5, chunks=chunks)
    kg.write(surface * 2, tmp_path / "map.zarr")
    kg.write(surface, tmp_path / "map.zarr")
    found = xr.open_zarr(tmp_path / "map.zarr")
    xr.testing.assert_equal(found, surface)
    assert "32631" in found.spatial_ref.crs_wkt
    assert os.listdir(tmp_path) == ["map.zarr"]


def test_a_folder_that_is_no_store_is_left_alone(tmp_path):
    (tmp_path / "work.zarr" / "thesis").mkdir(parents=True)
    with pytest.raises(kg.KrigingError, match="not a Zarr store"):
        kg.write(model_of().grid(5), tmp_path / "work.zarr")


@pytest.mark.parametrize("name", ["map.tif", "map.zarr"])
def test_writing_holds_a_few_chunks_and_makes_each_once(tmp_path, name, monkeypatch):
    model = model_of(30)
    made = []
    on_grid = Predictor.on_grid
    kg.write(model.grid(5, chunks=5), tmp_path / name)  # loads the libraries
    monkeypatch.setattr(Predictor, "on_grid", lambda *args: made.append(1) or on_grid(*args))
    surface = model.grid(100 / 2048, bounds=(0, 0, 100, 100), chunks=256)
    tracemalloc.start()
    kg.write(surface, tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(made) == 64
    assert peak < surface.nbytes / 2


def test_ctrl_c_keeps_the_old_file(tmp_path):
    (tmp_path / "map.tif").write_text("old")
    surface = model_of(neighbors=64).grid(0.002, chunks="auto")
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        kg.write(surface, tmp_path / "map.tif")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("terminal", [True, False])
def test_a_bar_shows_on_a_terminal_only(terminal, monkeypatch, tmp_path):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "DELAY", 0)
    kg.write(model_of().grid(1, chunks=50), tmp_path / "map.tif")
    assert ("Kriging  50%" in screen.getvalue()) == terminal


class SlowMean:
    """A known mean that notes each process in which it is unpickled."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, points):
        time.sleep(0.05)
        return np.zeros(len(points))

    def __setstate__(self, state):
        vars(self).update(state)
        with (self.folder / f"arrivals-{os.getpid()}").open("a") as file:
            file.write(".")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    # The memory manager would drop a worker's copy of the model whenever it is idle.
    patient = dask.config.set({"distributed.scheduler.active-memory-manager.start": False})
    with patient, LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.fixture
def slow_mean(tmp_path):
    import cloudpickle

    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    return SlowMean(tmp_path)


def test_a_cluster_writes_the_same_map_and_gets_the_model_once(cluster, slow_mean, tmp_path):
    model = model_of(trend=slow_mean)
    with Client(cluster) as client:
        kg.write(model.grid(1, chunks=20), tmp_path / "map.tif")
        workers = client.run(os.getpid).values()
    assert_allclose(read(tmp_path / "map.tif"), model.grid(1).to_dataarray(), atol=1e-7)
    assert [(tmp_path / f"arrivals-{pid}").read_text() for pid in workers] == [".", "."]


def test_the_command_uses_a_scheduler(cluster, data, tmp_path):
    job = [
        "grid",
        str(data / "meuse.gpkg"),
        "--value",
        "zinc",
        "--resolution",
        "40",
        "--neighbors",
        "9",
    ]
    assert main([*job, "-o", str(tmp_path / "here.tif")]) == 0
    remote = ["--scheduler", cluster.scheduler_address, "--chunks", "32"]
    before = cluster.scheduler.n_tasks
    assert main([*job, *remote, "-o", str(tmp_path / "there.tif")]) == 0
    assert cluster.scheduler.n_tasks > before
    assert_array_equal(read(tmp_path / "there.tif"), read(tmp_path / "here.tif"))


@pytest.mark.parametrize("streamed", [False, True])
def test_a_worker_may_die_mid_run(cluster, slow_mean, tmp_path, streamed):
    model = model_of(trend=slow_mean)
    with Client(cluster) as client:
        client.wait_for_workers(2)
        victim = next(iter(client.run(os.getpid).values()))
        killed = threading.Event()

        def kill_once_at_work():
            while not (tmp_path / f"arrivals-{victim}").exists():
                time.sleep(0.01)
            time.sleep(0.2)
            os.kill(victim, signal.SIGKILL)
            killed.set()

        threading.Thread(target=kill_once_at_work, daemon=True).start()
        surface = model.grid(1, chunks=15)
        if streamed:
            kg.write(surface, tmp_path / "map.tif")
        found = read(tmp_path / "map.tif") if streamed else surface.compute().to_dataarray()
        assert killed.is_set()
    assert_allclose(found, model.grid(1).to_dataarray(), atol=1e-7)
