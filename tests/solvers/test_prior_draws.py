import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from strategies import layout

import kriging as kg

DRAWS = 300
# A variance from 300 draws has a standard error of 8%; the worst of 10,000 misses by four.
LEAST = 0.65
MOST = 1.45
SMOOTH_BY_ROUGH = kg.Gaussian(1, 6).on(0) * kg.Exponential(1, 3).on(1)


def lattice(*sides):
    axes = np.meshgrid(*(np.linspace(0, 100, side) for side in sides))
    return np.stack(axes, axis=-1).reshape(-1, len(sides))


@pytest.mark.parametrize(
    ("kernel", "points"),
    [
        (SMOOTH_BY_ROUGH, lattice(120, 120)),
        (kg.Gaussian(1, 8).on(0) * kg.Exponential(1, 60).on(1), lattice(120, 70)),
        (kg.Exponential(1, 140).on(0, 1) * kg.Gaussian(1, 10).on(2), lattice(14, 14, 70)),
        (kg.Gaussian(1, 20).on(0, 1) * kg.Exponential(1, 200).on(2), lattice(60, 60, 3)),
        (kg.Gaussian(1, 5), lattice(130, 130)),
    ],
)
def test_every_cell_of_a_prior_draw_has_the_sill(kernel, points):
    variances = np.mean(kernel.sample(points, DRAWS, seed=1) ** 2, axis=0)
    assert LEAST < variances.min() <= variances.max() < MOST


@pytest.mark.parametrize(
    "kernel",
    [
        SMOOTH_BY_ROUGH,
        kg.Matern(1, 3, nu=2.5).on(0) * kg.Exponential(1, 100).on(1),
        kg.Gaussian(1, 30, anisotropy=(90, 0.1)) + kg.Exponential(0.01, 30),
    ],
)
def test_every_cell_of_a_conditional_draw_has_the_variance_of_the_map(kernel):
    points = layout("uniform", 200, 0)
    model = kg.fit(points, kernel.sample(points, 1, seed=0)[0], kernel=kernel)
    surface = model.grid(1)
    ratios = model.simulate(surface, DRAWS, seed=1).var("realization") / surface.variance
    assert LEAST < ratios.min() <= ratios.max() < MOST


def test_separable_draws_between_the_samples_dates_have_the_variance_of_the_map():
    kernel = kg.Gaussian(1, 25).on(0, 1) * kg.Exponential(1, 20).on(2)
    points = np.c_[np.tile(layout("uniform", 20, 0), (12, 1)), np.repeat(np.arange(12), 20)]
    table = pd.DataFrame(points, columns=["x", "y", "day"])
    table["value"] = kernel.sample(points, 1, seed=0)[0]
    model = kg.fit(table, "value", time="day", kernel=kernel)
    surface = model.grid(1.5, time=[3, 4.5, 14])
    ratios = model.simulate(surface, DRAWS, seed=1).var("realization") / surface.variance
    assert LEAST < ratios.min() <= ratios.max() < MOST


def test_draws_of_a_product_do_not_depend_on_the_threads_or_the_rows():
    points = layout("uniform", 50, 0)
    values = SMOOTH_BY_ROUGH.sample(points, 1, seed=0)[0]
    first = kg.fit(points, values, kernel=SMOOTH_BY_ROUGH, threads=1)
    second = kg.fit(points[::-1], values[::-1], kernel=SMOOTH_BY_ROUGH, threads=2)
    assert_array_equal(first.simulate(1.5, 20, seed=1), second.simulate(1.5, 20, seed=1))
