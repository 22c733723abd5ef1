"""The rows of docs/other-tools.md. gstat's are in test_reference.py."""

import gstools
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pykrige import OrdinaryKriging
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from strategies import layout

import kriging as kg

SAMPLES, TARGETS = np.split(layout("uniform", 50, 0), [40])
VALUES = np.sin(SAMPLES / 15).sum(axis=1)


def ours(kernel, **options):
    return kg.fit(SAMPLES, VALUES, kernel=kernel + kg.Nugget(0.1), **options).predict(TARGETS).T


@pytest.mark.parametrize(
    ("name", "family", "factor"),
    [
        ("exponential", kg.Exponential, 1 / 3),
        ("gaussian", kg.Gaussian, 4 / 7),
        ("spherical", kg.Spherical, 1),
    ],
)
@pytest.mark.parametrize("parameters", [{"psill": 2, "range": 60, "nugget": 0.1}, [2.1, 60, 0.1]])
def test_pykrige(name, family, factor, parameters):
    peer = OrdinaryKriging(
        *SAMPLES.T, VALUES, name, parameters, anisotropy_angle=25, anisotropy_scaling=2.5
    )
    expected = peer.execute("points", *TARGETS.T)
    assert_allclose(ours(family(2, 60 * factor, anisotropy=(90 - 25, 1 / 2.5))), expected)


@pytest.mark.parametrize(
    ("name", "factor", "shape"),
    [
        ("Exponential", 1, {}),
        ("Spherical", 1, {}),
        ("Gaussian", 2 / np.sqrt(np.pi), {}),
        ("Matern", 1.3**-0.5, {"nu": 1.3}),
    ],
)
def test_gstools(name, factor, shape):
    model = getattr(gstools, name)(
        dim=2, var=2, len_scale=30, nugget=0.1, anis=0.4, angles=0.5, **shape
    )
    expected = gstools.krige.Ordinary(model, SAMPLES.T, VALUES)(TARGETS.T)
    kernel = getattr(kg, name)(2, 30 * factor, anisotropy=(90 - np.degrees(0.5), 0.4), **shape)
    assert_allclose(ours(kernel), expected)


@pytest.mark.parametrize(
    ("other", "kernel"),
    [
        (kernels.RBF(20), kg.RBF(2, 20)),
        (kernels.Matern(20, nu=1.3), kg.Matern(2, 20 / 2.6**0.5, 1.3)),
    ],
)
def test_scikit_learn(other, kernel):
    peer = GaussianProcessRegressor(2 * other + kernels.WhiteKernel(0.1), alpha=0.3, optimizer=None)
    mean, deviation = peer.fit(SAMPLES, VALUES).predict(TARGETS, return_std=True)
    assert_allclose(ours(kernel, trend=0, noise=0.3), [mean, deviation**2])
