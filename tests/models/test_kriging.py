import geopandas as gpd
import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from strategies import kernels, layout, layouts, seeds

import kriging as kg

KERNEL = kg.Exponential(1, 30) + kg.Nugget(0.1)
SAMPLES = layout("uniform", 60, 1)
TARGETS = layout("uniform", 25, 2)
VALUES = oracle.draw(KERNEL, SAMPLES)


def predict(samples=SAMPLES, values=VALUES, targets=TARGETS, **options):
    return kg.fit(samples, values, **{"kernel": KERNEL} | options).predict(targets).to_numpy()


@pytest.mark.parametrize("dims", [1, 2, 3, 5])
@given(st.data(), layouts, seeds, st.sampled_from([1.5, "constant", "linear", "quadratic"]))
def test_matches_the_bordered_system(dims, data, kind, seed, trend):
    kernel = data.draw(kernels(dims))
    rng = np.random.default_rng(seed)
    assume(isinstance(trend, str) or "Power" not in repr(kernel))
    samples = np.vstack(
        [layout(kind, rng.integers(1, 250), seed, dims), layout("uniform", 30, 1, dims)]
    )
    targets = np.vstack([rng.uniform(-20, 120, (rng.integers(1, 60), dims)), samples[:3]])
    values = rng.standard_normal(len(samples))
    noise = rng.random(len(samples)) * (seed % 2)
    options = {"trend": trend, "noise": noise}
    expected = oracle.krige(kernel, samples, values, targets, **options)
    assert_allclose(
        predict(samples, values, targets, kernel=kernel, **options), expected, atol=1e-6
    )


@pytest.mark.parametrize(("n", "m"), [(216, 23), (217, 25), (289, 241), (1001, 721), (2, 1)])
def test_sizes_around_tile_and_chunk_edges(n, m, every_variant):
    samples = layout("uniform", n, n)
    targets = layout("uniform", m, m)
    values = samples[:, 0] % 1
    expected = oracle.krige(KERNEL, samples, values, targets)
    assert_allclose(predict(samples, values, targets), expected, atol=1e-11)


def test_a_nugget_interpolates_and_noise_smooths():
    assert_allclose(predict(targets=SAMPLES), np.c_[VALUES, np.zeros(60)], atol=1e-13)
    noisy = {"kernel": kg.Exponential(1, 30), "noise": 0.1}
    assert predict(targets=SAMPLES, **noisy)[:, 1].min() > 0.01
    assert_allclose(predict(**noisy), predict() - [0, 0.1], atol=1e-13)


def test_a_target_that_differs_from_a_sample_by_rounding_is_on_it():
    assert_allclose(predict([0.3, 5, 9], [1, 2, 4], [0.1 + 0.2]), [[1, 0]], atol=1e-13)


@pytest.mark.parametrize("trend", ["constant", "quadratic"])
def test_translation_to_utm_magnitudes_changes_nothing(trend):
    shift = np.array([650_000, 9_300_000])
    moved = predict(SAMPLES + shift, targets=TARGETS + shift, trend=trend)
    assert_allclose(moved, predict(trend=trend), atol=1e-9)


@pytest.mark.parametrize(("length", "size"), [(1e-6, 1e9), (1e6, 1e-12)])
def test_units_only_rescale_the_result(length, size):
    kernel = kg.Exponential(size**2, 30 * length) + kg.Nugget(0.1 * size**2)
    scaled = predict(
        SAMPLES * length, VALUES * size, TARGETS * length, kernel=kernel, trend="linear"
    )
    assert_allclose(scaled / [size, size**2], predict(trend="linear"), atol=1e-12)


@given(seeds)
def test_row_order_changes_no_bit(seed):
    samples = np.vstack([SAMPLES, SAMPLES[:9]])
    values = np.r_[VALUES, VALUES[9:18]]
    order = np.random.default_rng(seed).permutation(69)
    assert_array_equal(predict(samples[order], values[order]), predict(samples, values))


def test_the_variance_does_not_depend_on_the_values():
    assert_array_equal(predict(values=VALUES**2)[:, 1], predict()[:, 1])


def test_constant_values_and_a_single_sample_give_a_flat_map():
    assert_array_equal(predict(values=np.full(60, 1e9 + 0.5))[:, 0], 1e9 + 0.5)
    assert_array_equal(predict(SAMPLES[:1], [7])[:, 0], 7)


@pytest.mark.parametrize("options", [{}, {"kernel": kg.Exponential(1, 30), "noise": 0.2}])
def test_repeats_are_independent_given_a_nugget_or_noise(options):
    samples = np.vstack([SAMPLES, SAMPLES[:5]])
    values = np.r_[VALUES, VALUES[:5] + 1]
    expected = oracle.krige(
        options.get("kernel", KERNEL), samples, values, SAMPLES[:9], noise=options.get("noise", 0)
    )
    assert_allclose(predict(samples, values, SAMPLES[:9], **options), expected, atol=1e-12)


def test_repeats_are_otherwise_averaged_and_counted():
    kernel = kg.Exponential(1, 30)
    model = kg.fit(np.vstack([SAMPLES, SAMPLES[:5]]), np.r_[VALUES, VALUES[:5] + 1], kernel=kernel)
    averaged = VALUES + 0.5 * (np.arange(60) < 5)
    assert_allclose(model.predict(TARGETS), oracle.krige(kernel, SAMPLES, averaged, TARGETS))
    assert model.n_samples == 65
    assert "Averaged 5 repeats" in repr(model)


def test_a_known_mean_function_sees_the_users_coordinates():
    def mean(points):
        return 0.1 * points[:, 0] - 3

    expected = oracle.krige(KERNEL, SAMPLES, VALUES - mean(SAMPLES), TARGETS, trend=0)
    expected[:, 0] += mean(TARGETS)
    assert_allclose(predict(trend=mean), expected)


def test_numeric_and_categorical_covariates(meuse):
    samples = meuse.iloc[::2]
    targets = meuse.iloc[1::2].copy()
    kernel = kg.Exponential(5e4, 300) + kg.Nugget(1e4)
    drift = [
        np.c_[pd.get_dummies(part.soil), part.dist].astype(float) for part in (samples, targets)
    ]
    points = [part.get_coordinates().to_numpy() for part in (samples, targets)]
    expected = oracle.krige(kernel, points[0], samples.zinc.to_numpy(), points[1], drift=drift)
    targets.loc[[1], "soil"] = None
    targets.loc[[3], "dist"] = np.nan
    expected[:2] = np.nan
    model = kg.fit(samples, "zinc", kernel=kernel, covariates=["soil", "dist"])
    assert_allclose(model.predict(targets)[["prediction", "variance"]], expected, rtol=1e-9)
    with pytest.raises(kg.KrigingError, match="'soil' is '9' at some targets"):
        model.predict(targets.assign(soil="9"))


def test_results_keep_the_targets_index_geometry_and_crs(meuse, zinc):
    targets = meuse.iloc[[5, 2, 2]].translate(13, 7)
    targets.iloc[2] = None
    here = zinc.predict(targets)
    there = zinc.predict(targets.to_crs(4326))
    assert isinstance(there, gpd.GeoDataFrame)
    assert (list(there.index), there.crs) == ([5, 2, 2], 4326)
    assert_allclose(there.prediction, here.prediction, rtol=1e-4)
    assert list(here.prediction.isna()) == [False, False, True]


def test_no_targets_give_an_empty_table(meuse, zinc):
    assert len(zinc.predict(meuse.iloc[:0])) == len(zinc.predict(np.zeros((0, 2)))) == 0


def test_a_model_is_immutable_and_keeps_no_hold_on_its_input():
    samples = SAMPLES.copy()
    values = VALUES.copy()
    model = kg.fit(samples, values, kernel=KERNEL)
    samples[:] = 0
    values[:] = 0
    assert_array_equal(model.predict(TARGETS), predict())
    with pytest.raises(AttributeError):
        model.kernel = KERNEL


def test_the_summary_pastes_back(meuse):
    model = kg.fit(meuse, "zinc", trend="linear")
    arguments = eval(f"dict({repr(model).splitlines()[1]})", vars(kg).copy())
    assert kg.fit(meuse, "zinc", **arguments).grid(200).identical(model.grid(200))


def test_the_summary_gives_the_total_sill_and_practical_range():
    summary = repr(kg.fit(SAMPLES, VALUES, kernel=KERNEL))
    assert f"Total sill 1.1, practical range {30 * np.log(20):.4g}" in summary
