"""Distances and directions are those of the ground, whatever the CRS's scale, axes and units."""

import json
import zipfile

import geopandas as gpd
import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose

import kriging as kg
from kriging.cli import main

RNG = np.random.default_rng(0)
UNIT = RNG.random((3, 120))
VALUES = oracle.draw(kg.Matern(1, 0.2, 1.5) + kg.Nugget(0.01), UNIT[:2].T)


def points(x, y, crs, z=None):
    return gpd.GeoDataFrame({"v": VALUES}, geometry=gpd.points_from_xy(x, y, z), crs=crs)


EUROPE = points(30 * UNIT[0], 40 + 30 * UNIT[1], 4326)


@pytest.mark.parametrize("crs", [3857, 4087, "ESRI:54009", "+proj=merc +units=ft +datum=WGS84"])
def test_the_automatic_model_measures_on_the_ground(crs):
    expected = kg.fit(EUROPE, "v")
    model = kg.fit(EUROPE.to_crs(crs), "v")
    assert model.distances == "ground"
    surface = model.grid(chunks=None)[{"x": slice(None, None, 40), "y": slice(None, None, 40)}]
    cells = surface.to_dataframe().reset_index()
    targets = gpd.GeoSeries(gpd.points_from_xy(cells.x, cells.y), crs=crs)
    assert_allclose(
        cells[["prediction", "variance"]], expected.predict(targets).iloc[:, :2], atol=1e-4
    )


def test_samples_across_a_maps_edge_are_neighbours():
    fiji = points(179 + 2 * UNIT[0], -18 + UNIT[1], 4326)
    found = kg.fit(fiji.to_crs(3857), "v").cross_validate().scores.rmse
    assert found == pytest.approx(kg.fit(fiji, "v").cross_validate().scores.rmse, rel=1e-3)


@pytest.mark.parametrize(
    ("samples", "crs"), [(EUROPE, 3035), (points(5 + UNIT[0], 52 + UNIT[1], 4326), 3857)]
)
def test_an_even_scale_stays_in_the_plane(samples, crs):
    assert kg.fit(samples.to_crs(crs), "v").distances == "grid"


def test_a_given_kernels_range_stays_in_the_unit_of_the_crs():
    samples = EUROPE.to_crs(3857)
    kernel = kg.Exponential(1, 5e5)
    plane = samples.get_coordinates().to_numpy()
    found = kg.fit(samples[:100], "v", kernel=kernel).predict(samples[100:]).iloc[:, :2]
    assert_allclose(found, oracle.krige(kernel, plane[:100], VALUES[:100], plane[100:]), atol=1e-9)


def test_ground_distances_survive_printing_saving_and_the_command(tmp_path):
    samples = EUROPE.to_crs(3857)
    model = kg.fit(samples, "v")
    expected = model.grid(2e5)
    pasted = eval(
        f"fit(samples, 'v', {repr(model).splitlines()[1]})",
        {n: getattr(kg, n) for n in kg.__all__} | {"samples": samples},
    )
    assert_allclose(pasted.grid(2e5).prediction, expected.prediction, atol=1e-9)
    model.save(tmp_path / "a.kriging")
    assert kg.load(tmp_path / "a.kriging").grid(2e5).equals(expected)
    samples.to_file(tmp_path / "a.gpkg")
    job = ["fit", f"{tmp_path}/a.gpkg", "--value", "v", "--kernel", repr(model.kernel)]
    assert main([*job, "--distances", "ground", "-o", f"{tmp_path}/b.kriging"]) == 0
    assert kg.load(tmp_path / "b.kriging").distances == "ground"


TURNED = {
    2053: "+proj=tmerc +lon_0=29 +datum=WGS84",
    5513: 5514,
    "+proj=utm +zone=33 +datum=WGS84 +axis=wnu": 32633,
}
KERNEL = "Exponential(1, 3e4, anisotropy=(30, 0.3)) + Nugget(0.1)"


def around(crs):
    lon, lat = (28.7, -26) if crs == 2053 else (15, 49.5)
    return points(lon + 0.5 * UNIT[0], lat + 0.5 * UNIT[1], 4326)


@pytest.mark.parametrize("crs", TURNED)
@pytest.mark.parametrize("neighbors", ["all", kg.Neighborhood(9, sectors=3)])
def test_an_azimuth_is_from_north_whichever_way_the_axes_point(crs, neighbors):
    options = {"kernel": KERNEL, "trend": "linear", "neighbors": neighbors}
    upright = around(crs).to_crs(TURNED[crs])
    turned = upright.to_crs(crs)
    expected = kg.fit(upright, "v", **options)
    model = kg.fit(turned, "v", **options)
    cells = model.grid(200).to_dataframe().reset_index()[::97]
    targets = gpd.GeoSeries(gpd.points_from_xy(cells.x, cells.y), crs=crs)
    assert_allclose(
        cells[["prediction", "variance"]], expected.predict(targets).iloc[:, :2], atol=1e-5
    )
    assert_allclose(model.weights().mean, expected.weights().mean, rtol=1e-4)
    assert_allclose(
        kg.variogram(turned, "v", azimuths=[30]).table,
        kg.variogram(upright, "v", azimuths=[30]).table,
        rtol=1e-5,
    )


def test_a_version_1_model_keeps_the_axes_that_it_was_fitted_on(tmp_path):
    samples = around(5513).to_crs(5513)
    kg.fit(samples, "v", kernel=KERNEL).save(tmp_path / "new.kriging")
    with (
        zipfile.ZipFile(tmp_path / "new.kriging") as new,
        zipfile.ZipFile(tmp_path / "old.kriging", "w") as old,
    ):
        header = json.loads(new.read("model.json")) | {"version": 1}
        (entry,) = header["models"]
        options = entry.pop("options")
        del entry["method"]
        for name in [
            "kernel",
            "trend",
            "transform",
            "noise",
            "neighbors",
            "likelihood",
            "missing",
            "censored",
        ]:
            entry[name] = options[name]
        for name in new.namelist():
            old.writestr(name, json.dumps(header) if name == "model.json" else new.read(name))
    plane = samples.get_coordinates().to_numpy()
    expected = oracle.krige(kg.kernels.kernel_of(KERNEL), plane, VALUES, plane + 500)
    model = kg.load(tmp_path / "old.kriging")
    assert model.distances == "raw"
    assert_allclose(model.predict(plane + 500), expected, atol=1e-9)


METRES = points(
    583_000 + 900 * UNIT[0], 4_507_000 + 900 * UNIT[1], "EPSG:26918+5703", 100 * UNIT[2]
)


@pytest.mark.parametrize("crs", ["EPSG:26918+6360", "EPSG:26918+6357"])  # in feet; as depths
def test_heights_are_converted_for_distances_and_for_targets(crs):
    options = {"z": "geometry", "kernel": "Exponential(1, 300, anisotropy=(30, 20, 0, 0.7, 0.4))"}
    expected = kg.fit(METRES[:100], "v", **options).predict(METRES[100:]).iloc[:, :2]
    model = kg.fit(METRES[:100].to_crs(crs), "v", **options)
    for targets in METRES[100:], METRES[100:].to_crs(crs), METRES[100:].to_crs("EPSG:2263+6360"):
        assert_allclose(model.predict(targets).iloc[:, :2], expected, atol=1e-6)
    volume = model.grid((100, 100, 25), to_crs=METRES.crs)
    assert_allclose(volume.z, [12.5, 37.5, 62.5, 87.5])
    assert_allclose(
        volume.prediction,
        kg.fit(METRES[:100], "v", **options).grid((100, 100, 25)).prediction,
        atol=1e-6,
    )


def test_earth_centred_samples_take_targets_with_heights():
    samples = points(5 + UNIT[0], 50 + UNIT[1], 4979, 900 * UNIT[2])
    model = kg.fit(samples.to_crs(4978), "v", z="geometry", kernel="Exponential(1, 1e5)")
    assert_allclose(model.predict(samples).prediction, VALUES, atol=1e-6)
    with pytest.raises(kg.KrigingError, match="Earth-centred"):
        kg.fit(samples, "v", kernel="Exponential(1, 1e5)").predict(samples.to_crs(4978))


def test_heights_of_another_datum_are_not_taken_as_they_stand():
    samples = points(5 + UNIT[0], 50 + UNIT[1], 4979, 900 * UNIT[2])
    model = kg.fit(samples, "v", z="geometry", kernel="Exponential(1, 1e5)")
    local = 'VERTCRS["site",VDATUM["site"],CS[vertical,1],AXIS["h",up,LENGTHUNIT["metre",1]]]'
    crs = f'COMPOUNDCRS["mixed",{EUROPE.crs.to_wkt()},{local}]'
    with pytest.raises(kg.KrigingError, match="vertical datum"):
        model.predict(samples.set_crs(crs, allow_override=True))


@pytest.mark.parametrize(
    ("distances", "message"), [("sphere", "must be"), ("ground", "needs a CRS")]
)
def test_bad_distances_are_refused(distances, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.fit(UNIT[:2].T, VALUES, distances=distances)
