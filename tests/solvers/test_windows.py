import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree
from strategies import kernels, layout, layouts, seeds

import kriging as kg
from kriging import core
from kriging.core.threads import run

KERNEL = kg.Exponential(1, 30) + kg.Nugget(0.1)
SAMPLES = layout("uniform", 400, 1)
TARGETS = layout("uniform", 60, 2)
VALUES = oracle.draw(KERNEL, SAMPLES)


def chosen(samples, target, window, stretch=None):
    steps = (samples - target) if stretch is None else (samples - target) @ stretch.T
    order = np.argsort(np.linalg.norm(steps, axis=1))
    order = order[np.linalg.norm(steps[order], axis=1) <= (window.radius or np.inf)]
    if window.sectors > 1:
        sector = np.arctan2(*steps[order, :2].T) % (2 * np.pi) // (2 * np.pi / window.sectors)
        order = order[
            pd.Series(sector).groupby(sector).cumcount() < -(-window.max // window.sectors)
        ]
    return order[: window.max]


def by_hand(kernel, samples, values, targets, window, trend="constant", noise=0.0, stretch=None):
    results = np.full((len(targets), 2), np.nan)
    noise = np.broadcast_to(noise, len(samples))
    for result, target in zip(results, targets, strict=True):
        rows = chosen(samples, target, window, stretch)
        if len(rows) >= window.min:
            result[:] = oracle.krige(
                kernel, samples[rows], values[rows], target[None], trend, noise[rows]
            )
    return results


@pytest.mark.parametrize("dims", [1, 2, 3, 5])
@given(st.data(), layouts, seeds, st.integers(1, 70), st.sampled_from([0.5, "constant"]))
def test_matches_the_oracle_in_each_window(dims, data, kind, seed, most, trend):
    kernel = data.draw(kernels(dims))
    rng = np.random.default_rng(seed)
    assume(isinstance(trend, str) or "Power" not in repr(kernel))
    sectors = data.draw(st.sampled_from([1, 1, 2, 3, 8])) if dims > 1 else 1
    window = kg.Neighborhood(most, min(most, 3), data.draw(st.sampled_from([None, 25])), sectors)
    samples = layout(kind, 300, seed, dims)
    values = rng.standard_normal(300)
    targets = np.vstack(
        [rng.uniform(-20, 120, (10, dims)), samples[:3], rng.normal(50, 2, (25, dims))]
    )
    options = {"trend": trend, "noise": rng.random(300) * (seed % 2)}
    actual = kg.fit(samples, values, kernel=kernel, neighbors=window, **options).predict(targets)
    assert_allclose(actual, by_hand(kernel, samples, values, targets, window, **options), atol=1e-7)


@pytest.mark.parametrize("trend", ["constant", "linear", "quadratic"])
@pytest.mark.parametrize("most", [15, 32, 201])
def test_every_trend_on_every_instruction_set(trend, most, every_variant):
    actual = kg.fit(SAMPLES, VALUES, kernel=KERNEL, neighbors=most, trend=trend).predict(TARGETS)
    expected = by_hand(KERNEL, SAMPLES, VALUES, TARGETS, kg.Neighborhood(most), trend)
    assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize("kind", ["uniform", "clusters", "tracks"])
@pytest.mark.parametrize("most", [1, 12, 40])
def test_the_shared_search_finds_what_scipy_finds(kind, most, every_variant):
    samples = layout(kind, 20_000, 0)
    targets = np.vstack([layout("uniform", 8000, 1), layout("clusters", 8000, 2) * 3 - 100])
    trees = [
        run(core.native.Tree(points.T, size)) for points, size in [(samples, 16), (targets, 512)]
    ]
    search = core.native.Search(trees[0], trees[0].order.astype(float), most, np.inf, 1, 1e-13)
    lists = run(core.native.NeighbourLists(search, trees[1], None)).lists
    expected = cKDTree(samples).query(targets, most)[1].reshape(len(targets), -1)
    assert_array_equal(np.sort(trees[0].order[lists]), np.sort(expected))


def test_a_fine_grid_shares_factors_and_changes_nothing():
    surface = kg.krige(
        SAMPLES, VALUES, kernel=KERNEL, neighbors=12, trend="linear", resolution=0.25
    )
    part = surface.isel(x=np.s_[::41], y=np.s_[::41])
    cells = np.reshape(np.meshgrid(part.x, part.y), (2, -1)).T
    expected = by_hand(KERNEL, SAMPLES, VALUES, cells, kg.Neighborhood(12), "linear")
    assert_allclose(part.to_dataarray().values.reshape(2, -1).T, expected, atol=1e-9)


def test_a_radius_alone_and_the_kernels_metric():
    kernel = kg.Spherical(1, 60, anisotropy=(30, 0.3)) + kg.Nugget(0.1)
    stretch = oracle.stretch((30, 0.3), 2)[::-1]
    for window in (
        kg.Neighborhood(radius=12, min=5, metric="kernel"),
        kg.Neighborhood(9, sectors=3, metric="kernel"),
    ):
        actual = kg.fit(SAMPLES, VALUES, kernel=kernel, neighbors=window).predict(TARGETS)
        assert_allclose(actual, by_hand(kernel, SAMPLES, VALUES, TARGETS, window, stretch=stretch))


def test_covariates_are_estimated_in_each_window():
    samples = pd.DataFrame(SAMPLES, columns=["x", "y"]).assign(c=SAMPLES[:, 0] % 1, v=VALUES)
    targets = pd.DataFrame(TARGETS, columns=["x", "y"]).assign(c=TARGETS[:, 0] % 1)
    actual = kg.fit(samples, "v", kernel=KERNEL, covariates="c", neighbors=20).predict(targets)
    for i in range(10):
        rows = chosen(SAMPLES, TARGETS[i], kg.Neighborhood(20))
        drift = np.c_[np.ones(20), samples.c[rows]], np.array([[1, targets.c[i]]])
        expected = oracle.krige(KERNEL, SAMPLES[rows], VALUES[rows], TARGETS[[i]], drift=drift)
        assert_allclose(actual.iloc[[i]], expected)


def test_windows_reach_across_the_antimeridian():
    samples, targets = ((points - 50) / 20 + [180, 60] for points in (SAMPLES, TARGETS))
    kernel = kg.Exponential(1, 1e5) + kg.Nugget(0.1)
    model = kg.fit((samples + 180) % 360 - 180, VALUES, kernel=kernel, crs=4326, neighbors=10)
    chords = oracle.earth_centred(samples), oracle.earth_centred(targets)
    expected = by_hand(kernel, chords[0], VALUES, chords[1], kg.Neighborhood(10))
    assert_allclose(model.predict(targets), expected, atol=1e-9)


@given(seeds, st.sampled_from([kg.Neighborhood(6), kg.Neighborhood(10, sectors=4)]))
def test_ties_break_alike_in_any_order_place_and_unit(seed, window):
    lattice = np.reshape(np.mgrid[:15, :15], (2, -1)).T.astype(float)
    targets = np.vstack([lattice + 0.5, lattice])
    order = np.random.default_rng(seed).permutation(225)

    def predict(rows, scale=1, shift=0, targets=targets):
        options = {"kernel": kg.Exponential(1, 5 * scale), "noise": 0.1, "neighbors": window}
        model = kg.fit(lattice[rows] * scale + shift, VALUES[rows], **options)
        return model.predict(targets * scale + shift).to_numpy()

    plain = predict(np.arange(225))
    assert_array_equal(predict(order), plain)
    assert_allclose(predict(order, 0.3048, 5e6), plain, atol=1e-7)
    assert_allclose(predict(order, targets=targets[order[:5]]), plain[order[:5]], atol=1e-12)


def test_thousands_of_repeats_do_not_overflow_the_search():
    samples = np.vstack([np.full((3000, 2), 50.0), SAMPLES])
    values = np.r_[np.ones(3000), VALUES]
    model = kg.fit(samples, values, kernel=KERNEL, neighbors=8)
    assert_allclose(model.predict(50 + TARGETS / 1e3).prediction, 1)


@pytest.mark.parametrize("wiggle", [0, 1e-6, 0.02])
@pytest.mark.parametrize("trend", ["linear", "quadratic"])
def test_a_window_on_one_track_gives_no_wild_value(wiggle, trend):
    rng = np.random.default_rng(0)
    along = rng.uniform(0, 100, 900)
    track = rng.integers(3, size=900)
    samples = np.c_[along, 30 * track + 0.3 * along + wiggle * rng.standard_normal(900)]
    values = oracle.draw(KERNEL, samples)
    surface = kg.krige(samples, values, kernel=KERNEL, trend=trend, neighbors=16, resolution=1)
    assert abs(surface.prediction).max() < 2.5 * abs(values).max()
    assert 0 < surface.variance.min() < surface.variance.max() < 10
    assert "held back" in surface.notes


def test_a_category_that_a_window_lacks_does_not_spoil_it():
    table = pd.DataFrame(SAMPLES, columns=["x", "y"])
    table = table.assign(v=VALUES, side=np.where(table.x < 50, "west", "east"))
    targets = pd.DataFrame({"x": [10, 90], "y": [50, 50], "side": ["west", "east"]})
    actual = kg.fit(table, "v", kernel=KERNEL, neighbors=10, covariates="side").predict(targets)
    assert_allclose(actual, kg.fit(table, "v", kernel=KERNEL, neighbors=10).predict(targets))


def test_an_ill_conditioned_window_is_stabilised_and_reported():
    smooth = np.sin(SAMPLES[:, 0] / 20)
    model = kg.fit(SAMPLES, smooth, kernel=kg.Gaussian(1, 100), neighbors=40)
    assert "stabilising term" in repr(model)
    with pytest.warns(kg.KrigingWarning, match="stabilising term"):
        assert_allclose(model.predict(TARGETS).prediction, np.sin(TARGETS[:, 0] / 20), atol=0.01)


def test_a_window_that_holds_every_sample_is_exact_kriging():
    assert kg.fit(SAMPLES, VALUES, kernel=KERNEL, neighbors=10**6).method.startswith("exact")


def test_windows_past_the_limit_are_refused():
    samples = layout("uniform", 5000, 0)
    with pytest.raises(kg.KrigingError, match="may hold 2,000 samples"):
        kg.fit(samples, samples[:, 0], kernel=KERNEL, neighbors=3000)
    model = kg.fit(samples, samples[:, 0], kernel=KERNEL, neighbors=kg.Neighborhood(radius=90))
    with pytest.raises(kg.KrigingError, match="holds more than 2,000 samples"):
        model.predict(TARGETS[:1])


def test_a_window_among_many_repeats_does_not_prefer_the_low_ones():
    stations = np.repeat(TARGETS, 200, axis=0)
    values = np.random.default_rng(0).normal(size=12_000)
    actual = kg.fit(stations, values, kernel=KERNEL, neighbors=16).predict(TARGETS)
    assert abs(actual.prediction.mean()) < 0.1


def test_a_category_that_only_the_target_has_gets_an_honest_variance():
    table = pd.DataFrame(SAMPLES, columns=["x", "y"]).assign(east=lambda t: t.x > 50)
    table["v"] = VALUES + 100 * table.east
    model = kg.fit(table, "v", kernel=KERNEL, neighbors=10, covariates="east")
    actual = model.predict(pd.DataFrame({"x": [10], "y": [50], "east": [True]})).iloc[0]
    assert abs(actual.prediction - 100) < 2 * np.sqrt(actual.variance)
