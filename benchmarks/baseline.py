"""What an expert would write by hand with SciPy."""

import time
from functools import cache

import numpy as np
import scipy.linalg
from scipy.spatial.distance import cdist
from scipy.special import gamma, kv

CHUNK = 4096


@cache
def _to_chords():
    from pyproj import Transformer

    return Transformer.from_crs(4326, 4978, always_xy=True)


def in_metres(problem, points):
    if not problem.lonlat:
        return points
    return np.transpose(_to_chords().transform(*points.T, np.zeros(len(points))))


def _positions(problem, points):
    """Coordinates in which the distance is in ranges; and after them, any nested structure's."""
    given = points = in_metres(problem, points)
    if problem.anisotropy:
        angle = np.radians(problem.anisotropy[0])
        ratio = problem.anisotropy[1]
        sine = np.sin(angle)
        cosine = np.cos(angle)
        points = points @ [[sine, cosine / ratio], [cosine, -sine / ratio]]
    return (
        np.c_[points / problem.range, given / problem.nested]
        if problem.nested
        else points / problem.range
    )


def _covariance(problem, a, b):
    if problem.nested:
        smooth = np.exp(-cdist(a[:, 2:], b[:, 2:], "sqeuclidean"))
        return np.exp(-cdist(a[:, :2], b[:, :2])) + 0.5 * smooth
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


def with_nugget(problem, points):
    matrix = _covariance(problem, points, points)
    matrix.flat[:: len(points) + 1] += problem.nugget
    return matrix


def assembly(problem):
    points = _positions(problem, problem.points)
    return lambda: with_nugget(problem, points), lambda matrix: matrix[::37, ::41]


def cholesky(problem):
    matrix = problem.matrix
    return lambda: scipy.linalg.cholesky(matrix, lower=True), lambda factor: factor[::37, ::41]


class System:
    """Generalised least squares on a Cholesky factor. By default the drift is a constant."""

    def __init__(self, problem, drift=None):
        self.problem = problem
        self.samples = _positions(problem, problem.points)
        matrix = with_nugget(problem, self.samples)
        self.factor = scipy.linalg.cholesky(
            matrix.T, lower=True, check_finite=False, overwrite_a=True
        )
        self.drift = self.solve(np.ones((len(matrix), 1)) if drift is None else drift)
        self.spread = np.linalg.inv(self.drift.T @ self.drift)
        whitened = self.solve(problem.values.copy())
        self.coefficients = self.spread @ (whitened @ self.drift)
        self.residuals = whitened - self.drift @ self.coefficients

    def solve(self, right):
        return scipy.linalg.solve_triangular(
            self.factor, right, lower=True, check_finite=False, overwrite_b=True
        )

    def _whitened(self, positions, drift):
        w = self.solve(_covariance(self.problem, positions, self.samples).T)
        return w, drift - np.einsum("ik,ij->jk", self.drift, w)

    def predict(self, targets, drift=1.0):
        w, gaps = self._whitened(_positions(self.problem, targets), drift)
        prior = 1 + self.problem.nugget + 0.5 * bool(self.problem.nested)
        variance = prior - np.einsum("ij,ij->j", w, w) + np.sum(gaps @ self.spread * gaps, axis=1)
        return np.c_[
            np.dot(drift, self.coefficients) + np.einsum("i,ij->j", self.residuals, w), variance
        ]

    def covariance(self, targets):
        w, gaps = self._whitened(positions := _positions(self.problem, targets), 1.0)
        return with_nugget(self.problem, positions) - w.T @ w + gaps @ self.spread @ gaps.T


def prediction(problem):
    """Ordinary kriging at the compared targets. The time for the others is added in proportion."""
    targets = problem.targets(problem.compared)
    _ = problem.values

    def call():
        system = System(problem)
        start = time.perf_counter()
        results = [system.predict(targets[k : k + CHUNK]) for k in range(0, len(targets), CHUNK)]
        call.unspent = (time.perf_counter() - start) * (problem.count / len(targets) - 1)
        return results

    return call, np.vstack


def window(problem):
    """Ordinary kriging from the nearest samples, for an exponential kernel, scaled likewise."""
    from scipy.spatial import KDTree

    targets = _positions(problem, problem.targets(problem.compared))
    count = problem.neighbors

    def call():
        samples = _positions(problem, problem.points)
        tree = KDTree(samples)
        start = time.perf_counter()
        gaps, nearest = tree.query(targets, count, workers=-1)
        near = samples[nearest]
        matrices = np.ones((len(targets), count + 1, count + 1))
        apart = np.sqrt(
            sum((axis[:, None] - axis[..., None]) ** 2 for axis in near.transpose(2, 0, 1))
        )
        matrices[:, :-1, :-1] = np.exp(-apart) + problem.nugget * np.eye(count)
        matrices[:, -1, -1] = 0
        sides = np.c_[np.exp(-gaps), np.ones(len(targets))]
        weights = np.linalg.solve(matrices, sides[..., None])[..., 0]
        mean = np.sum(weights[:, :-1] * problem.values[nearest], axis=1)
        call.unspent = (time.perf_counter() - start) * (problem.count / len(targets) - 1)
        return np.c_[mean, 1 + problem.nugget - np.sum(weights * sides, axis=1)]

    return call, np.array
