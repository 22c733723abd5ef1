import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import Delaunay, KDTree

import kriging as kg
from kriging.solvers import limits

KERNEL = kg.Exponential(1, 0.2) + kg.Nugget(0.01)


def clustered(rng, dims=2, clusters=30):
    centres = rng.random((clusters, dims)).repeat(12, axis=0)
    return centres + 0.01 * rng.normal(size=centres.shape)


def tracks(rng):
    starts, ends = rng.random((2, 9, 1, 2))
    return (starts + (ends - starts) * np.linspace(0, 1, 60)[:, None]).reshape(-1, 2)


def clouded(rng):
    points = np.indices((30, 30)).reshape(2, -1).T / 29
    return points[KDTree(rng.random((6, 2))).query(points)[0] > 0.17]


LAYOUTS = {
    "scattered": lambda rng: rng.random((300, 2)),
    "repeated": lambda rng: rng.random((150, 2)).repeat(2, axis=0),
    "hot spot": lambda rng: np.r_[rng.random((150, 2)), rng.normal(0.4, 0.02, (200, 2))],
    "clustered": clustered,
    "tracks": tracks,
    "clouded": clouded,
    "line": lambda rng: np.r_[rng.random(150), rng.normal(0.4, 0.01, 150)][:, None],
    "volume": lambda rng: clustered(rng, dims=3, clusters=40),
}


def waves(points):
    return np.sin(7 * points).sum(axis=1) + 0.1 * np.random.default_rng(0).normal(size=len(points))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_held_out_variances_are_like_those_of_the_map(layout, seed):
    rng = np.random.default_rng(seed)
    points = LAYOUTS[layout](rng)
    cells = rng.uniform(points.min(axis=0), points.max(axis=0), (2000, points.shape[1]))
    if points.shape[1] > 1:
        cells = cells[Delaunay(points).find_simplex(cells) >= 0]
    model = kg.fit(points, waves(points), kernel=KERNEL)
    table = model.cross_validate("gaps").table
    held_out = np.average(table["variance"], weights=table["weight"])
    assert held_out == pytest.approx(model.predict(cells)["variance"].mean(), rel=0.3)


@pytest.mark.parametrize("neighbors", ["all", 12])
def test_each_gap_is_predicted_by_a_model_without_it(neighbors):
    points = tracks(np.random.default_rng(0))
    values = waves(points)
    result = kg.fit(points, values, kernel=KERNEL, neighbors=neighbors).cross_validate("gaps")
    table = result.table
    sizes = table["fold"].value_counts()
    for fold in sizes.index[[0, 5, -1]]:
        held = (table["fold"] == fold).to_numpy()
        without = kg.fit(points[~held], values[~held], kernel=KERNEL, neighbors=neighbors)
        expected = without.predict(points[held])
        assert_allclose(table["prediction"][held], expected["prediction"], atol=1e-8)
        assert_allclose(table["variance"][held], expected["variance"], atol=1e-8)
    assert table["weight"].mean() == pytest.approx(1)
    squares = (table["prediction"] - values) ** 2
    assert result.scores["rmse"] ** 2 == pytest.approx(np.mean(table["weight"] * squares))
    is_within = table["z"].abs() < 1.959964
    assert result.scores["coverage95"] == pytest.approx(np.mean(table["weight"] * is_within))


@pytest.mark.parametrize("kernel", [KERNEL, kg.Exponential(1, 0.2) * kg.Gaussian(1, 2) + KERNEL])
def test_the_solvers_of_large_data_give_about_the_exact_scores(kernel, monkeypatch):
    points = tracks(np.random.default_rng(1))
    exact = kg.fit(points, waves(points), kernel=kernel).cross_validate("gaps")
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 100)
    local = kg.fit(points, waves(points), kernel=kernel).cross_validate("gaps")
    assert_array_equal(local.table["fold"], exact.table["fold"])
    assert local.scores["rmse"] == pytest.approx(exact.scores["rmse"], rel=0.2)


@pytest.mark.parametrize("layout", ["tracks", "clouded", "repeated"])
def test_the_order_origin_unit_and_threads_change_nothing(layout):
    rng = np.random.default_rng(2)
    points = LAYOUTS[layout](rng)
    values = waves(points)
    order = rng.permutation(len(points))
    first = kg.fit(points, values, kernel=KERNEL, threads=1).cross_validate("gaps")
    kernel = kg.Exponential(1, 0.2 * 3700) + kg.Nugget(0.01)
    moved = 3700 * points[order] + [4e5, 6e6]
    second = kg.fit(moved, values[order], kernel=kernel, threads=2).cross_validate("gaps")
    columns = ["prediction", "weight"]
    assert_allclose(second.table[columns], first.table[columns].iloc[order], atol=1e-6)
    assert_allclose(second.coverage_by_roughness, first.coverage_by_roughness, atol=1e-6)


@pytest.mark.parametrize("west", [20, 170])
def test_the_globe_is_like_the_plane_even_across_the_date_line(west):
    points = clustered(np.random.default_rng(3))
    longitudes = (west + 20 * points[:, 0] + 180) % 360 - 180
    geometry = gpd.points_from_xy(longitudes, 20 * points[:, 1] - 10)
    samples = gpd.GeoDataFrame({"v": waves(points)}, geometry=geometry, crs=4326)
    kernel = kg.Exponential(1, 0.2 * 20 * 111_000) + kg.Nugget(0.01)
    on_globe = kg.fit(samples, "v", kernel=kernel).cross_validate("gaps")
    on_plane = kg.fit(points, waves(points), kernel=KERNEL).cross_validate("gaps")
    assert on_globe.scores["rmse"] == pytest.approx(on_plane.scores["rmse"], rel=0.15)


def test_a_station_is_held_out_through_all_its_times():
    rng = np.random.default_rng(4)
    table = pd.DataFrame(rng.random((30, 2)).repeat(6, axis=0), columns=["x", "y"])
    table["day"] = np.tile(np.arange(6.0), 30)
    table["v"] = waves(table.to_numpy())
    folds = kg.fit(table, "v", time="day").cross_validate("gaps").table["fold"].to_numpy()
    assert (np.ptp(folds.reshape(30, 6), axis=1) == 0).all()


@pytest.mark.parametrize(
    "points",
    [
        [[0, 0], [1, 0], [0, 1]],
        [[0, 0], [1, 1], [2, 2], [5, 5]],
        [[0, 3], [1, 3], [4, 3]],
        [[0, 0], [0, 0], [1, 0]],
        [[0, 0], [0, 0], [0, 0]],
        np.random.default_rng(0).random((20, 5)),
    ],
)
def test_any_small_layout_has_scores_and_coverages(points):
    values = np.sin(np.arange(len(points)))
    result = kg.fit(np.array(points, float), values, kernel=KERNEL).cross_validate("gaps")
    assert np.isfinite(result.scores).all()
    assert np.isfinite(result.coverage_by_roughness).all(axis=None)
    assert 1 <= result.effective_count <= len(points) + 1e-9


def test_the_outliers_are_those_of_leaving_out_one_at_a_time():
    points = clustered(np.random.default_rng(5))
    values = waves(points)
    values[17] += 2.5
    model = kg.fit(points, values, kernel=KERNEL)
    result = model.cross_validate("gaps")
    assert result.outlier_rows == (17,)
    pd.testing.assert_frame_equal(result.outliers, model.cross_validate().outliers)


def test_a_column_comes_before_a_scheme_except_in_the_report(meuse, tmp_path):
    kernel = kg.Spherical(130_000, 900) + kg.Nugget(20_000)
    plain = kg.fit(meuse, "zinc", kernel=kernel)
    assert plain.cross_validate("LOO").scores.equals(plain.cross_validate().scores)
    model = kg.fit(meuse.assign(gaps=meuse["soil"]), "zinc", kernel=kernel)
    assert model.cross_validate("gaps").scores.equals(plain.cross_validate("soil").scores)
    page = model.report(tmp_path / "a.html", surface=model.grid(400)).read_text(encoding="utf-8")
    assert "weighted by area" in page
    with pytest.raises(kg.KrigingError, match="block_size makes groups of its own"):
        plain.cross_validate("gaps", block_size=300)


def test_cokriging_series_and_indicators_have_the_folds_and_weights_of_one_variable(meuse):
    alone = kg.fit(meuse, "zinc", kernel="Exponential()").cross_validate("gaps").table
    cokriged = kg.fit(meuse, "zinc", secondary="lead").cross_validate("gaps").table
    assert_allclose(cokriged[["fold", "weight"]], alone[["fold", "weight"]])
    series = kg.fit_each(meuse, ["zinc", "lead"], kernel="Exponential()").cross_validate("gaps")
    assert_allclose(series.members["lead"].weights, alone["weight"])
    classes = kg.fit_indicators(meuse, "soil", kernel="Exponential()").cross_validate("gaps")
    is_right = classes.table["observed"] == classes.table["most_likely"]
    assert classes.scores["accuracy"] == pytest.approx(np.mean(alone["weight"] * is_right))


def test_duplicates_do_not_flatter_patches(monkeypatch):
    points = np.random.default_rng(6).random((300, 2))
    rows = np.r_[np.arange(300), np.arange(20)]
    values = waves(points)[rows]
    exact = kg.fit(points[rows], values, kernel=KERNEL).cross_validate("gaps").table
    monkeypatch.setattr(limits, "MAX_EXACT_SAMPLES", 100)
    local = kg.fit(points[rows], values, kernel=KERNEL).cross_validate("gaps").table
    assert_allclose(local["variance"][:20].mean(), exact["variance"][:20].mean(), rtol=0.1)


def test_a_saved_model_is_validated_by_its_groups(tmp_path):
    points = tracks(np.random.default_rng(7))
    table = pd.DataFrame(points, columns=["x", "y"]).assign(v=waves(points))
    table["line"] = np.repeat(list("abcdefghi"), 60)
    table.loc[3, "v"] = np.nan
    model = kg.fit(table, "v", kernel=KERNEL, groups="line", group_variances=0.1)
    model.save(tmp_path / "a.kriging")
    result = kg.load(tmp_path / "a.kriging").cross_validate("line")
    assert result.method == "leaving out each of 9 groups by 'line' in turn"
    assert_allclose(result.scores, model.cross_validate(table["line"]).scores)


def test_an_averaged_repeat_stays_with_its_line():
    points = tracks(np.random.default_rng(8))
    lines = np.arange(len(points)) // 60
    points[[70, 71, 130, 131]] = points[10]
    options = {"kernel": kg.Exponential(1, 0.2), "groups": lines, "group_variances": 0.1}
    folds = kg.fit(points, waves(points), **options).cross_validate(lines).table["fold"]
    assert_array_equal(folds, lines)
