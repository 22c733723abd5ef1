import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
import rasterio
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import Transformer
from rasterio.transform import from_origin

import kriging as kg
from kriging.cli import main
from kriging.io import rasters

KERNEL = kg.Exponential(1e5, 400) + kg.Nugget(1e4)
TO_LONLAT = Transformer.from_crs(28992, 4326, always_xy=True)


def saddle(lon, lat):
    """Bilinear, so that any raster of it gives it exactly."""
    return 3 + 1e4 * (lon - 5.74) * (lat - 50.97)


def written(path, values, transform, crs, **options):
    rows, columns = values.shape
    with rasterio.open(
        path, "w", "GTiff", columns, rows, 1, crs, transform, values.dtype, **options
    ) as file:
        file.write(values, 1)
    return path


@pytest.fixture(params=["file", "south up, a turn further east"])
def lonlat_raster(request, tmp_path, monkeypatch):
    monkeypatch.setattr(rasters.covariates, "_BLOCK", 16)
    lon = 5.7 + (np.arange(100) + 0.5) / 1000
    lat = 51.01 - (np.arange(35) + 0.5) / 500
    values = saddle(lon, lat[:, None])
    if request.param == "file":
        return written(
            tmp_path / "a.tif", values, from_origin(5.7, 51.01, 0.001, 0.002), "EPSG:4326"
        )
    return xr.DataArray(values[None, ::-1], {"band": [1], "lat": lat[::-1], "lon": lon + 360}).T


@pytest.fixture
def classes(tmp_path):
    """Stripes of 500 m, of 1 and 2; but no data in the north, and a class 9 in the far east."""
    values = np.tile(np.uint8([1, 2, 1, 2, 1, 2, 9]), (10, 1))
    values[0] = 0
    return written(
        tmp_path / "c.tif", values, from_origin(178500, 334000, 500, 500), "EPSG:28992", nodata=0
    )


@pytest.mark.parametrize("options", [{}, {"chunks": 9}, {"to_crs": 3035}])
def test_a_map_is_external_drift_kriging_from_a_raster_in_another_crs(
    meuse, lonlat_raster, options
):
    model = kg.fit(meuse, "zinc", kernel=KERNEL, covariates={"s": lonlat_raster})
    grid = pickle.loads(pickle.dumps(model)).grid(120, **options)
    back = Transformer.from_crs(options.get("to_crs", 28992), 28992, always_xy=True)
    cells = np.transpose(back.transform(*np.reshape(np.meshgrid(grid.x, grid.y), (2, -1))))
    points = meuse.get_coordinates().to_numpy()
    drift = [np.c_[np.ones(len(p)), saddle(*TO_LONLAT.transform(*p.T))] for p in (points, cells)]
    expected = oracle.krige(KERNEL, points, meuse.zinc.to_numpy(), cells, drift=drift)
    assert_allclose(grid.to_dataarray().values.reshape(2, -1).T, expected, rtol=1e-6)
    assert_allclose(model.predict(cells), expected, rtol=1e-6)


@pytest.mark.parametrize("neighbors", ["all", 30])
def test_classes_no_data_and_unseen_classes(meuse, classes, neighbors):
    options = {"kernel": KERNEL, "neighbors": neighbors}
    model = kg.fit(meuse, "zinc", covariates={"c": kg.Categories(classes)}, **options)
    north = meuse.geometry.y > 333500
    assert f"Left out {north.sum()} rows with no 'c'" in repr(model)
    grid = model.grid(100, bounds=(178000, 330000, 182000, 334000))
    x, y = np.meshgrid(grid.x, grid.y)
    filled = (x > 178500) & (x < 181500) & (y < 333500)
    assert_array_equal(grid.prediction.notnull(), filled)
    assert "no sample has" in grid.attrs["notes"]

    def stripe(x):
        return ((x - 178500) // 500 % 2 + 1).astype(int).astype(str)

    table = kg.fit(
        meuse[~north].assign(c=stripe(meuse.geometry.x)), "zinc", covariates="c", **options
    )
    expected = table.predict(pd.DataFrame({"x": x[filled], "y": y[filled], "c": stripe(x[filled])}))
    assert_allclose(grid.to_dataarray().values[:, filled].T, expected)
    assert_allclose(
        table.grid(like=grid, covariates={"c": classes}).to_dataarray(), grid.to_dataarray()
    )
    assert_array_equal(
        model.simulate(100, 2, 0, bounds=(178000, 330000, 182000, 334000))[1].notnull(), filled
    )


def test_no_data_never_leaks_into_its_neighbours_and_packed_values_are_unpacked(tmp_path):
    values = np.int16([[10, 30], [50, -9999]])
    path = written(tmp_path / "a.tif", values, from_origin(0, 2, 1, 1), None, nodata=-9999)
    with rasterio.open(path, "r+") as file:
        file.scales = [0.1]
        file.offsets = [100]
    points = np.array([[1, 1.9], [0.9, 0.5], [1.1, 0.9], [2.1, 1.5], [np.nan, 1]]).T
    assert_allclose(rasters.Raster.of("a", path).at(points, None, 1), [102, 105, *[np.nan] * 3])


def test_the_distance_to_the_river_lowers_the_error(meuse, data, tmp_path):
    path = data / "meuse_river.tif"
    plain = kg.fit(meuse, "zinc")
    river = kg.fit(meuse, "zinc", covariates={"river": path})
    assert river.n_samples == 155
    assert river.cross_validate().scores.crps < 0.99 * plain.cross_validate().scores.crps
    estimate, error = river.weights().table.loc["river"]
    assert estimate < -3 * error
    assert f"river {estimate:.4g} ± {error:.2g}" in repr(river)
    job = f"grid {data}/meuse.gpkg --value zinc --covariates river={path} --resolution 40"
    assert main([*job.split(), "-o", f"{tmp_path}/a.tif"]) == 0
    with rasterio.open(tmp_path / "a.tif") as file:
        assert_array_equal(file.read(), river.grid(40).to_dataarray())
    assert river.suggest(data / "meuse_outline.gpkg", 2).prediction.notna().all()


def test_rasters_that_cannot_serve_are_refused(meuse, zinc, classes, tmp_path):
    far = written(tmp_path / "far.tif", np.ones((2, 2)), from_origin(0, 2, 1, 1), "EPSG:28992")
    bands = xr.DataArray(np.ones((2, 2, 2)), {"band": [1, 2], "y": [0, 1], "x": [0, 1]})
    for covariates, message in [
        ({"a": far}, "no data at any"),
        ({"a": bands}, "one band"),
        (far, "needs a name"),
        ({"a": "absent.tif"}, "no file"),
    ]:
        with pytest.raises(kg.KrigingError, match=message):
            kg.fit(meuse, "zinc", covariates=covariates)
    with pytest.raises(kg.KrigingError, match="no covariate 'c'"):
        zinc.grid(100, covariates={"c": classes})
    job = f"grid x.csv --value v --categories c={classes} -o {classes}"
    before = classes.read_bytes()
    assert (main(job.split()), classes.read_bytes()) == (1, before)
