from pathlib import Path

import geopandas as gpd
import numpy as np
import oracle
import pandas as pd
import pytest
import shapely
from numpy.polynomial.legendre import leggauss
from numpy.testing import assert_allclose
from strategies import layout, wobble

import kriging as kg
from kriging.cli import main
from kriging.solvers import limits

REFERENCE = Path(__file__).parents[2] / "reference"
FIELD = kg.Exponential(1, 25)
KERNEL = FIELD + kg.Nugget(0.1)
SAMPLES, TARGETS = np.split(layout("uniform", 77, 0), [50])
VALUES = oracle.draw(KERNEL, SAMPLES)


def quadrature(centre, sides):
    nodes, weights = leggauss(4)
    offsets = np.reshape(np.meshgrid(nodes, nodes), (2, -1)).T * sides / 2
    return centre + offsets, np.outer(weights, weights).ravel() / 4


def test_matches_gstat(every_variant):
    model = kg.fit(
        REFERENCE / "meuse_samples.csv", "value", kernel="Spherical(0.59, 900) + Nugget(0.05)"
    )
    found = model.predict(REFERENCE / "meuse_targets.csv", block=(100, 100))
    assert_allclose(found, pd.read_csv(REFERENCE / "block.csv"), atol=1e-6)


@pytest.mark.parametrize("neighbors", ["all", kg.Neighborhood(radius=1e3), "auto"])
@pytest.mark.parametrize(
    ("field", "trend"),
    [
        (FIELD, "quadratic"),
        (kg.Power(0.1, 1.2), "constant"),
        (FIELD, 0.4),
        (FIELD.scaled_by(wobble), "linear"),
    ],
)
def test_a_block_is_the_weighted_mean_of_its_points(
    every_variant, monkeypatch, field, trend, neighbors
):
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 10)
    model = kg.fit(SAMPLES, VALUES, kernel=field + kg.Nugget(0.1), trend=trend, neighbors=neighbors)
    found = model.predict(TARGETS, block=(20, 8)).to_numpy()
    for centre, (mean, variance) in zip(TARGETS, found, strict=True):
        points, weights = quadrature(centre, (20, 8))
        means = oracle.krige(field, SAMPLES, VALUES, points, trend, 0.1)[:, 0]
        assert mean == pytest.approx(weights @ means, abs=1e-5)
        expected = weights @ oracle.joint(field, SAMPLES, points, trend, 0.1) @ weights
        assert variance == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("chunks", [None, 4])
def test_a_grid_of_blocks_is_its_centres(chunks):
    model = kg.fit(SAMPLES, VALUES, kernel=KERNEL)
    layers = {"quantiles": 0.1, "exceeds": 0, "block": 10}
    grid = model.grid(10, mask=shapely.Point(50, 50).buffer(40), chunks=chunks, **layers)
    found = grid.to_dataframe().drop(columns="spatial_ref").dropna()
    assert 40 < len(found) < 60
    assert_allclose(found, model.predict(found.index.to_frame()[["x", "y"]].to_numpy(), **layers))


def test_a_polygon_gets_the_mean_over_its_ground():
    ring = shapely.Point(40, 40).buffer(25) - shapely.Point(45, 40).buffer(15)
    fields = gpd.GeoSeries([ring, None, shapely.box(70, 10, 95, 30)], index=[7, 8, 9])
    found = kg.fit(SAMPLES, VALUES, kernel=KERNEL).predict(fields)
    assert found.geometry[7] == ring
    assert np.isnan(found.prediction[8])
    cells = np.indices((100, 100)).reshape(2, -1).T + 0.5
    for row in 7, 9:
        points = cells[shapely.contains_xy(fields[row], *cells.T)]
        mean = oracle.krige(FIELD, SAMPLES, VALUES, points, noise=0.1)[:, 0].mean()
        assert found.prediction[row] == pytest.approx(mean, abs=0.02)
        variance = oracle.joint(FIELD, SAMPLES, points, noise=0.1).mean()
        assert found.variance[row] == pytest.approx(variance, rel=0.06)


def test_a_lognormal_block_is_in_the_datas_units():
    model = kg.fit(SAMPLES, np.exp(VALUES), kernel=KERNEL, transform="log")
    found = model.predict(TARGETS[:8], block=10, quantiles=[0.1, 0.9], exceeds=1.5).to_numpy()
    rng = np.random.default_rng(0)
    for centre, row in zip(TARGETS, found, strict=False):
        points, weights = quadrature(centre, 10)
        mean = oracle.krige(FIELD, SAMPLES, VALUES, points, noise=0.1)[:, 0] + 0.1 / 2
        covariance = oracle.joint(FIELD, SAMPLES, points, noise=0.1)
        assert row[0] == pytest.approx(weights @ np.exp(mean + np.diag(covariance) / 2))
        draws = np.exp(rng.multivariate_normal(mean, covariance, 100_000)) @ weights
        assert_allclose(row[1:4], [draws.var(), *np.quantile(draws, [0.1, 0.9])], rtol=0.12)
        assert row[4] == pytest.approx(np.mean(draws > 1.5), abs=0.02)


def test_the_command_takes_polygons_in_another_crs_with_a_raster(meuse, data, tmp_path):
    outline = gpd.read_file(data / "meuse_outline.gpkg")
    outline.to_crs(4326).to_file(tmp_path / "area.gpkg")
    river = data / "meuse_river.tif"
    job = f"predict {data}/meuse.gpkg --value zinc --covariates r={river} --at {tmp_path}/area.gpkg"
    assert main([*job.split(), "-o", f"{tmp_path}/mean.csv"]) == 0
    cells = kg.krige(meuse, "zinc", covariates={"r": river}, like=river, mask=outline).prediction
    assert pd.read_csv(tmp_path / "mean.csv").prediction[0] == pytest.approx(
        float(cells.mean()), rel=0.03
    )


@pytest.mark.parametrize(
    ("block", "message"), [(0, "greater than 0"), ((1, 2, 3), "up to 2"), ("a", "finite")]
)
def test_bad_blocks_are_refused(meuse, zinc, block, message):
    with pytest.raises(kg.KrigingError, match=message):
        zinc.predict(meuse, block=block)
    with pytest.raises(kg.KrigingError, match="in degrees"):
        zinc.grid(0.01, to_crs=4326, block=100)
