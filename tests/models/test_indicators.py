import geopandas as gpd
import numpy as np
import oracle
import pandas as pd
import pytest
import rasterio
import shapely
from numpy.testing import assert_allclose, assert_array_equal

import kriging as kg
from kriging.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::kriging.KrigingWarning")

PLACE = {"x": "Xloc", "y": "Yloc"}


@pytest.fixture
def jura(data):
    return pd.read_csv(data / "jura.csv")


def test_one_threshold_is_the_kriged_indicator_within_bounds(jura):
    kernel = kg.Gaussian(0.2, 0.4) + kg.Nugget(0.01)
    points = jura[["Xloc", "Yloc"]].to_numpy()
    found = kg.fit_indicators(jura, "Cd", thresholds=0.8, kernel=kernel, **PLACE).predict(
        points + 0.1
    )
    raw = oracle.krige(kernel, points, 1.0 * (jura.Cd > 0.8).to_numpy(), points + 0.1)[:, 0]
    assert raw.min() < 0
    assert_allclose(found["p_above_0.8"], raw.clip(0, 1), atol=1e-9)


@pytest.mark.parametrize("chunks", [None, 20])
def test_chances_fall_with_the_threshold(meuse, chunks):
    model = kg.fit_indicators(meuse, "zinc", thresholds=[500, 200, 450, 1000])
    grid = model.grid(60, chunks=chunks)
    assert list(grid) == ["p_above_200", "p_above_450", "p_above_500", "p_above_1000"]
    chances = grid.to_dataarray().to_numpy()
    assert 0 <= chances.min() < chances.max() <= 1
    assert (np.diff(chances, axis=0) <= 0).all()
    assert np.mean((model.predict(meuse).p_above_450 > 0.5) == (meuse.zinc > 450)) > 0.85


def test_normal_indicators_honour_their_samples(meuse):
    model = kg.fit_indicators(meuse, "zinc", thresholds=[200, 450], distribution="normal")
    assert_allclose(model.predict(meuse).p_above_450, meuse.zinc > 450, atol=1e-8)


def test_juras_rock_types_are_far_better_told_than_by_the_commonest(jura):
    train = jura[jura.set == "train"]
    test = jura[jura.set != "train"]
    model = kg.fit_indicators(train, "Rock", **PLACE)
    found = model.predict(test)
    assert_allclose(found[list(model.models)].sum(axis=1), 1)
    assert (found.most_likely == test.Rock).mean() > 0.2 + test.Rock.value_counts(
        normalize=True
    ).max()
    assert model.cross_validate().scores.accuracy > 0.7
    grid = model.grid(0.25)
    cells = model.predict(np.reshape(np.meshgrid(grid.x, grid.y), (2, -1)).T)
    assert_array_equal(grid.most_likely.values.ravel(), cells.most_likely.cat.codes)


@pytest.mark.parametrize("kind", [{"value": "Rock"}, {"value": "Cd", "thresholds": [0.8, 0.9, 2]}])
def test_an_areas_share_is_the_mean_of_the_map(jura, kind):
    model = kg.fit_indicators(jura, kernel=kg.Gaussian(0.2, 0.4) + kg.Nugget(0.01), **kind, **PLACE)
    names = list(model.models)
    fine = model.grid(0.01, bounds=(2, 2, 3, 3))[names].mean().to_dataarray()
    polygon = gpd.GeoSeries([shapely.box(2, 2, 3, 3)])
    assert_allclose(model.predict(polygon)[names].iloc[0], fine, atol=0.003)
    assert_allclose(model.predict([[2.5, 2.5]], block=1)[names].iloc[0], fine, atol=0.003)
    for chunks in None, 1:
        cell = model.grid(1, bounds=(2, 2, 3, 3), block=1, chunks=chunks)
        assert_allclose(cell[names].to_dataarray().squeeze(), fine, atol=0.003)


@pytest.mark.parametrize("respell", [int, lambda code: f" {code} "])
def test_two_spellings_of_a_label_are_one_class(meuse, respell):
    codes = meuse.soil.astype(str)
    mixed = pd.concat([codes[:80], codes[80:].map(respell)])
    expected = kg.fit_indicators(meuse.assign(soil=codes), "soil", kernel="Exponential(0.2, 300)")
    model = kg.fit_indicators(meuse.assign(soil=mixed), "soil", kernel="Exponential(0.2, 300)")
    assert model.classes == ("1", "2", "3")
    assert model.grid(400).equals(expected.grid(400))


def test_indicators_refuse_results_that_they_cannot_give(meuse):
    model = kg.fit_indicators(meuse, "soil", kernel="Exponential(0.2, 300)")
    with pytest.raises(kg.KrigingError, match="Leave out quantiles"):
        model.predict(meuse, quantiles=0.5)
    with pytest.raises(kg.KrigingError, match="among the thresholds"):
        model.grid(exceeds=1)


def test_rows_without_a_class_are_left_out_and_the_command_writes_bands(meuse, data, tmp_path):
    meuse.loc[:4, "soil"] = None
    assert "Left out 5 rows with no 'soil'" in repr(kg.fit_indicators(meuse, "soil"))
    job = f"grid {data}/meuse.gpkg --value soil --classes --resolution 100 -o {tmp_path}/a.tif"
    assert main([*job.split(), "--mask", f"{data}/meuse_outline.gpkg"]) == 0
    with rasterio.open(tmp_path / "a.tif") as raster:
        assert raster.descriptions == ("p_1", "p_2", "p_3", "most_likely")
        assert raster.crs.to_epsg() == 28992
        assert_array_equal(np.isnan(raster.read(4)), np.isnan(raster.read(1)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give thresholds"),
        ({"thresholds": [5]}, "one side of 5"),
        ({"transform": "log"}, "no transform"),
    ],
)
def test_what_makes_no_indicators_is_refused(meuse, options, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.fit_indicators(meuse, "zinc", **options)
