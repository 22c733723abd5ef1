"""What an expert would write by hand with SciPy."""

import time

import numpy as np
import scipy.linalg
from scipy.spatial.distance import cdist
from scipy.special import gamma, kv

CHUNK = 4096


def _positions(problem, points):
    """Coordinates in which the distance is in ranges."""
    if problem.lonlat:
        from pyproj import Transformer

        to_chords = Transformer.from_crs(4326, 4978, always_xy=True)
        points = np.transpose(to_chords.transform(*points.T, np.zeros(len(points))))
    if problem.anisotropy:
        angle, ratio = np.radians(problem.anisotropy[0]), problem.anisotropy[1]
        sine, cosine = np.sin(angle), np.cos(angle)
        points = points @ [[sine, cosine / ratio], [cosine, -sine / ratio]]
    return points / problem.range


def _covariance(problem, a, b):
    u = cdist(a, b)
    if problem.family == "Exponential":
        return np.exp(np.negative(u, out=u), out=u)
    if problem.family == "Spherical":
        np.minimum(u, 1, out=u)
        return 1 + u * (0.5 * u * u - 1.5)
    if problem.nu == 1.5:
        return (1 + u) * np.exp(-u)
    np.maximum(u, 1e-30, out=u)
    return 2 ** (1 - problem.nu) / gamma(problem.nu) * u**problem.nu * kv(problem.nu, u)


def _with_nugget(problem, points):
    matrix = _covariance(problem, points, points)
    matrix.flat[:: len(points) + 1] += problem.nugget
    return matrix


def assembly(problem):
    points = _positions(problem, problem.points)
    return lambda: _with_nugget(problem, points), lambda matrix: matrix[::37, ::41]


def cholesky(problem):
    matrix = problem.matrix
    return lambda: scipy.linalg.cholesky(matrix, lower=True), lambda factor: factor[::37, ::41]


def prediction(problem):
    """Ordinary kriging at the compared targets. The time for the others is added in proportion."""
    samples = _positions(problem, problem.points)
    targets, values = _positions(problem, problem.targets(problem.compared)), problem.values

    def call():
        def solve(right):
            return scipy.linalg.solve_triangular(
                factor, right, lower=True, check_finite=False, overwrite_b=True
            )

        matrix = _with_nugget(problem, samples)
        factor = scipy.linalg.cholesky(matrix.T, lower=True, check_finite=False, overwrite_a=True)
        ones, whitened = solve(np.ones(len(samples))), solve(values.copy())
        mean = ones @ whitened / (ones @ ones)
        results, start = np.empty((len(targets), 2)), time.perf_counter()
        for first in range(0, len(targets), CHUNK):
            w = solve(_covariance(problem, targets[first : first + CHUNK], samples).T)
            gap = 1 - np.einsum("i,ij->j", ones, w)
            variance = 1 + problem.nugget - np.einsum("ij,ij->j", w, w) + gap**2 / (ones @ ones)
            shift = np.einsum("i,ij->j", whitened - mean * ones, w)
            results[first : first + CHUNK] = np.c_[mean + shift, variance]
        call.unspent = (time.perf_counter() - start) * (problem.count / len(targets) - 1)
        return results

    return call, lambda results: results
