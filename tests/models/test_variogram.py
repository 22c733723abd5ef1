from pathlib import Path

import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import kriging as kg

REFERENCE = Path(__file__).parents[1] / "reference"
MEUSE = pd.read_csv(REFERENCE / "meuse_samples.csv")


def by_hand(points, values, cutoff, width, keep=None):
    pairs = pd.DataFrame({"distance": pdist(points), "gamma": pdist(values[:, None]) ** 2 / 2})
    if keep is not None:
        i, j = np.triu_indices(len(points), 1)
        pairs = pairs[keep(points[j] - points[i])]
    pairs = pairs[pairs.distance <= cutoff + 1e-9]
    bins = pairs.groupby(np.maximum(np.ceil(pairs.distance / width - 1e-9), 1))
    return np.c_[bins.size(), bins.mean()]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("variogram", {}),
        ("variogram_cressie", {"estimator": "cressie"}),
        ("variogram_directional", {"azimuths": [0, 45, 90, 135]}),
    ],
)
def test_tables_match_gstat(every_variant, name, options):
    expected = pd.read_csv(REFERENCE / f"{name}.csv")
    found = kg.variogram(MEUSE, "value", **options).table
    assert list(found) == list(expected)
    assert_allclose(found, expected, rtol=1e-12)


def test_the_fit_matches_gstat():
    field, nugget = kg.variogram(MEUSE, "value").fit(kg.Spherical() + kg.Nugget()).terms
    assert (nugget.sill, field.sill, field.range) == pytest.approx(
        (0.050662, 0.590608, 897.02), 2e-4
    )


@given(st.integers(5, 900), st.integers(1, 5), st.booleans(), st.floats(0.5, 3), st.integers(1, 3))
def test_any_layout_gives_the_sums_over_all_pairs(count, dims, lattice, width, threads):
    rng = np.random.default_rng(count)
    points = rng.random((count, dims)) * 6
    values = rng.standard_normal(count)
    if lattice:  # repeats, and lags on the bins' edges
        points = np.floor(points)
        width = round(width + 0.1)
    found = kg.variogram(points + 1e3, values, cutoff=7, width=width, threads=threads)
    assert_allclose(found.table, by_hand(points, values, 7, width), atol=1e-10)


@pytest.mark.parametrize("tolerance", [20, 60])
def test_directions_in_three_dimensions_may_overlap(every_variant, tolerance):
    rng = np.random.default_rng(0)
    points = rng.random((300, 3))
    values = rng.random(300)
    bins = {"cutoff": 0.8, "width": 0.2}
    found = kg.variogram(
        points, values, azimuths=[90, 0], dips=[45, 0], tolerance=tolerance, **bins
    )
    for dip, unit in (45, [0.5**0.5, 0, 0.5**0.5]), (0, [0, 1, 0]):

        def within(lags, unit=unit):
            cosines = np.abs(lags @ unit) / np.linalg.norm(lags, axis=1)
            return cosines > np.cos(np.radians(tolerance))

        rows = found.table[found.table.dip == dip].iloc[:, 2:]
        assert_allclose(rows, by_hand(points, values, keep=within, **bins))


def test_lonlat_distances_are_chords_in_metres():
    rng = np.random.default_rng(1)
    lonlat = rng.uniform([170, 60], [190, 70], (200, 2))
    values = rng.random(200)
    found = kg.variogram(lonlat, values, crs=4326, cutoff=5e5, width=1e5)
    assert_allclose(found.table, by_hand(oracle.earth_centred(lonlat), values, 5e5, 1e5))


def test_residuals_from_a_trend_and_a_covariate_after_a_transform(meuse):
    points = meuse.get_coordinates().to_numpy()
    terms = np.c_[np.ones(len(meuse)), points - points[0], meuse.dist]
    residuals = np.log(meuse.zinc) - terms @ np.linalg.lstsq(terms, np.log(meuse.zinc))[0]
    model = {"trend": "linear", "covariates": "dist", "transform": "log"}
    found = kg.variogram(meuse, "zinc", cutoff=1000, width=100, **model)
    assert_allclose(found.table, by_hand(points, residuals.to_numpy(), 1000, 100))


def test_the_map_holds_each_pair_at_its_lag_and_the_opposite(every_variant):
    points = MEUSE[["x", "y"]].to_numpy()
    values = MEUSE.value.to_numpy()
    found = kg.variogram(points, values, cutoff=1000.5).map(200.3)
    lags = points[:, None] - points
    for dx, dy in (0, 0), (2, 1), (-1, 3), (5, 0):
        inside = (np.rint(lags / 200.3) == (dx, dy)).all(axis=2) & (np.hypot(*lags.T) <= 1000.5)
        i, j = np.nonzero(inside & ~np.eye(len(points), dtype=bool))
        cell = found.sel(dx=200.3 * dx, dy=200.3 * dy, method="nearest")
        assert cell.pairs == len(i) / (2 if dx == dy == 0 else 1)
        assert float(cell.gamma) == pytest.approx(np.mean((values[i] - values[j]) ** 2) / 2)


def test_subsampling_is_stated_seeded_and_free_of_the_row_order():
    rng = np.random.default_rng(2)
    points = rng.random((4000, 2))
    values = np.sin(9 * points[:, 0]) + 0.3 * rng.standard_normal(4000)
    whole, part = (kg.variogram(points, values, max_pairs=most) for most in (None, 4e5))
    assert not whole.notes
    assert "one in 9" in part.notes[0]
    assert part.table.pairs.sum() == pytest.approx(whole.table.pairs.sum() / 9, rel=0.02)
    assert_allclose(part.table.gamma, whole.table.gamma, rtol=0.05)
    assert_allclose(kg.variogram(points[::-1], values[::-1], max_pairs=4e5).table, part.table)
    assert not kg.variogram(points, values, max_pairs=4e5, seed=1).table.equals(part.table)


@pytest.mark.parametrize(
    ("truth", "free"),
    [
        ("Exponential(2, 300, anisotropy=(30, 0.4))", "Exponential(anisotropy='fit')"),
        ("Matern(2, 200, 1.3) + Nugget(0.4)", "Matern() + Nugget()"),
        ("Power(0.01, 0.7)", "Power()"),
        ("Gaussian(1, 100) + Spherical(3, 1200)", "Gaussian() + Spherical(sill=3)"),
    ],
)
def test_an_exact_table_gives_its_kernel_back(truth, free):
    found = kg.variogram(MEUSE, "value", azimuths=[0, 60, 120])
    truth = kg.kernels.kernel_of(truth)
    angles = np.radians(found.table.azimuth.to_numpy())
    lags = found.table.distance.to_numpy()[:, None] * np.c_[np.sin(angles), np.cos(angles)]
    covariances = oracle.covariance(truth, np.zeros((1, 2)), np.vstack([[0, 0], lags]))[0]
    found.table["gamma"] = covariances[0] - covariances[1:]
    for fitted, term in zip(found.fit(free).terms, truth.terms, strict=True):
        for name, value in term.parameters.items():
            assert fitted.parameters[name] == (value and pytest.approx(value, rel=1e-4))


def test_the_plot_shows_each_direction_with_its_curve():
    from matplotlib.figure import Figure

    found = kg.variogram(MEUSE.rename(columns={"value": "$x_1 $^"}), "$x_1 $^", azimuths=[0, 90])
    ax = found.plot(kg.Spherical(2, 900) + kg.Nugget(1), ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    assert_allclose(ax.lines[2].get_ydata(), found.table.gamma[found.table.azimuth == 90])
    assert_allclose(ax.lines[3].get_ydata()[[0, -1]], [1, 3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cutoff": 10}, "No two samples are within cutoff=10"),
        ({"width": 1e-4}, "more than 20,000 bins"),
        ({"cutoff": -1}, "cutoff must be greater than 0"),
        ({"estimator": "median"}, "'matheron' or 'cressie'"),
        ({"dips": [30]}, "three coordinates"),
        ({"azimuths": []}, "one or more directions"),
        ({"tolerance": 0}, "tolerance"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.variogram(MEUSE, "value", **options)


def test_a_fit_that_the_table_cannot_support_is_refused():
    with pytest.raises(kg.KrigingError, match="3 directions"):
        kg.variogram(MEUSE, "value").fit("Spherical(anisotropy='fit')")
    with pytest.raises(kg.KrigingError, match="has 2 bins"):
        kg.variogram(MEUSE, "value", cutoff=200, width=100).fit("Spherical() + Nugget()")
    with pytest.raises(kg.KrigingError, match="0 at every distance"):
        kg.variogram(MEUSE.assign(value=3), "value").fit("Spherical()")


def test_all_directions_together_average_any_directional_kernel():
    found = kg.variogram(MEUSE, "value")
    expected = found.expected(kg.Gaussian(1, 1000 * 2**0.5, anisotropy=(90, 0.1)))
    assert_allclose(found.expected(kg.RBF(1, (1000, 100))), expected)
    assert_allclose(found.expected("RBF(1, 300, axes=0)"), found.expected("RBF(1, 300, axes=1)"))
    with pytest.raises(kg.KrigingError, match="3 directions"):
        found.fit("RBF(length_scale='each')")
