"""The contract that a model, a set of indicators and a series share."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import dask
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from numpy.testing import assert_allclose

import kriging as kg

KERNEL = "Exponential(range=300) + Nugget()"
FITS = {
    "model": lambda data, **options: kg.fit(data, "om", **options),
    "classes": lambda data, **options: kg.fit_indicators(data, "soil", **options),
    "thresholds": lambda data, **options: kg.fit_indicators(
        data, "om", thresholds=[5, 8], **options
    ),
    "columns": lambda data, **options: kg.fit_each(data, ["om", "zinc"], **options),
    "groups": lambda data, **options: kg.fit_each(data, "om", by="lime", **options),
}
FAR = [[178_000.0, 334_000.0]]  # beyond the raster of land use


@pytest.fixture(params=FITS)
def fit(request):
    return FITS[request.param]


@pytest.fixture
def samples(meuse):
    """With rows to leave out, whichever column is the value."""
    return meuse.assign(soil=meuse.soil.where(meuse.om.notna()))


@pytest.fixture
def model(fit, samples):
    return fit(samples, kernel=KERNEL)


@pytest.fixture
def land_use():
    """Two classes, and a third in a corner without samples."""
    x = np.arange(177_050, 183_000, 100.0)
    y = np.arange(334_950, 329_000, -100.0)
    classes = np.add.outer(y > 331_500, np.zeros(len(x)))
    classes[np.ix_(y > 333_000, x < 179_000)] = 2
    return {"use": kg.Categories(xr.DataArray(classes, {"y": y, "x": x}))}


def numbers(table):
    return table.select_dtypes(float).to_numpy()


def test_every_kind_is_tested(samples):
    kinds = {type(fit(samples, kernel=KERNEL)) for fit in FITS.values()}
    assert kinds == set(kg.Interpolator.__subclasses__())


def test_it_describes_its_samples(model, samples):
    assert model.crs == samples.crs == model.samples.crs
    assert len(model.samples) == model.n_samples
    assert any("Left out" in note for note in model.notes)
    assert all(note in repr(model) for note in model.notes)


def test_a_grid_is_the_predictions_at_its_centres(model):
    surface = model.grid(400)
    centres = np.reshape(np.meshgrid(surface.x, surface.y), (2, -1)).T
    table = model.predict(centres)
    assert model.count_cells(400) == len(centres)
    for name in table.select_dtypes(float):
        assert_allclose(surface[name].to_numpy().ravel(), table[name], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"mask": "hull"}, {"to_crs": 3035}, {"block": 100}])
def test_a_lazy_grid_is_the_eager_one(model, options):
    lazy = model.grid(400, chunks=6, **options)
    assert all(dask.is_dask_collection(variable) for variable in lazy.values())
    xr.testing.assert_allclose(lazy.compute(), model.grid(400, **options), rtol=1e-6, atol=1e-6)


def test_a_polygon_gets_the_mean_of_the_map(model):
    bounds = 179_400, 330_400, 180_000, 331_000
    table = model.predict(gpd.GeoSeries([shapely.box(*bounds)], crs=model.crs))
    name = table.columns[0]
    assert_allclose(table[name], model.grid(5, bounds=bounds)[name].mean(["y", "x"]), rtol=0.01)


def test_annotate_keeps_the_targets_columns(model, samples):
    targets = samples[["dist", "geometry"]][3:8]
    annotated = model.annotate(targets)
    predicted = model.predict(targets)
    assert list(annotated)[:2] == ["dist", "geometry"]
    assert annotated.index.equals(predicted.index)
    assert_allclose(numbers(annotated)[:, 1:], numbers(predicted))


def test_validation_has_a_row_for_each_sample(model):
    validation = model.cross_validate(5, seed=1)
    assert validation.table.index.equals(model.samples.index)
    assert np.isfinite(validation.scores).all(axis=None)
    assert set(model.notes) <= set(kg.notes_of(validation.table))


def test_it_survives_saving_and_pickling(model, tmp_path):
    model.save(tmp_path / "a.kriging")
    for copy in kg.load(tmp_path / "a.kriging"), pickle.loads(pickle.dumps(model)):
        assert type(copy) is type(model)
        assert repr(copy) == repr(model)
        xr.testing.assert_identical(copy.grid(400), model.grid(400))


RESULTS = {
    "predict": lambda model: model.predict(FAR),
    "annotate": lambda model: model.annotate(FAR),
    "grid": lambda model: model.grid(400),
    "lazy grid": lambda model: model.grid(400, chunks=6).compute(),
    "lazy variable": lambda model: next(iter(model.grid(400, chunks=6).values())).compute(),
}


@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_a_predictions_notes_go_with_its_result_alone(fit, samples, land_use, make):
    model = fit(samples, kernel=KERNEL, covariates=land_use)
    before = repr(model), model.notes
    notes = kg.notes_of(make(model))
    assert set(model.notes) < set(notes)
    assert any("Classes of 'use' that no sample has" in note for note in notes)
    assert (repr(model), model.notes) == before
    assert kg.notes_of(model.predict(samples[:3])) == model.notes


def test_threads_that_share_a_model_keep_their_notes_apart(samples, land_use):
    model = kg.fit(samples, "zinc", kernel=KERNEL, covariates=land_use)
    with ThreadPoolExecutor(4) as pool:
        tables = pool.map(model.predict, [FAR, samples[:1]] * 20)
        assert [len(kg.notes_of(table)) for table in tables] == [1, 0] * 20


def test_a_cluster_sends_back_the_notes(samples, land_use):
    from distributed import Client

    model = kg.fit(samples, "zinc", kernel=KERNEL, covariates=land_use)
    with Client(n_workers=1, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"):
        surface = model.grid(400, chunks=6).compute()
    assert kg.notes_of(surface) == kg.notes_of(model.grid(400))


def test_draws_and_covariances_have_notes_too(samples, land_use):
    model = kg.fit(samples, "zinc", kernel=KERNEL, covariates=land_use)
    (note,) = kg.notes_of(model.predict(FAR))
    for result in model.simulate(FAR), model.covariance(FAR), model.simulate(400):
        assert kg.notes_of(result) == (note,)
        assert kg.notes_of(pickle.loads(pickle.dumps(result.copy()))) == (note,)
    assert kg.notes_of(model.predict(FAR).prediction) == (note,)


@pytest.mark.parametrize("chunks", [None, 6])
def test_xarray_takes_a_grids_own_encoding(fit, data, tmp_path, chunks):
    surface = fit(data / "meuse.gpkg", kernel=KERNEL).grid(400, chunks=chunks)
    encoding = {name: surface[name].encoding | {"zlib": True} for name in surface}
    surface.to_netcdf(tmp_path / "a.nc", encoding=encoding)
    xr.testing.assert_allclose(xr.load_dataset(tmp_path / "a.nc"), surface)


def test_a_model_does_not_follow_changes_to_its_inputs(samples):
    noise = np.full(len(samples), 100.0)
    model = kg.fit(samples, "zinc", kernel=KERNEL, noise=noise)
    expected = kg.fit(samples.copy(), "zinc", kernel=KERNEL, noise=noise.copy()).grid(400)
    noise[:] = 0
    samples.loc[:, "zinc"] = 0
    assert set(model.noise) == {100}
    xr.testing.assert_identical(model.grid(400), expected)
    with pytest.raises(ValueError, match="read-only"):
        model.noise[0] = 1
    with pytest.raises(AttributeError):
        model.kernel = kg.Nugget(1)


def test_a_model_does_not_follow_changes_to_a_raster_in_memory(samples, land_use):
    model = kg.fit(samples, "zinc", kernel=KERNEL, covariates=land_use)
    expected = model.grid(400)
    land_use["use"].raster[:] = 0
    xr.testing.assert_identical(model.grid(400), expected)


def test_no_result_replaces_the_samples(fit, data, tmp_path):
    path = shutil.copy(data / "meuse.gpkg", tmp_path / "samples.gpkg")
    model = fit(path, kernel=KERNEL)
    targets = pd.DataFrame(FAR, columns=["x", "y"])
    for table in model.annotate(targets), model.cross_validate().table, model.samples:
        with pytest.raises(kg.KrigingError, match="input"):
            kg.write(table, path)
    assert path.read_bytes() == (data / "meuse.gpkg").read_bytes()
