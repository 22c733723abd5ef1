"""Kriging from the textbook, in NumPy: the answer that the package is tested against."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.special import gammaln, kve


def stretch(anisotropy, dims):
    matrix = np.eye(dims)
    if anisotropy is not None and len(anisotropy) == 2:
        sine, cosine = np.sin(np.radians(anisotropy[0])), np.cos(np.radians(anisotropy[0]))
        matrix[:2, :2] = [[sine, cosine], [cosine / anisotropy[1], -sine / anisotropy[1]]]
    elif anisotropy is not None:
        azimuth, dip, roll, *ratios = anisotropy
        axes = Rotation.from_euler("ZYX", [90 - azimuth, -dip, roll], degrees=True).as_matrix()
        matrix[:3, :3] = (axes / [1, *ratios]).T
    return matrix


def _structure(term, a, b):
    matrix = stretch(term.anisotropy, a.shape[1])
    distance = cdist((a - a[0]) @ matrix.T, (b - a[0]) @ matrix.T)
    family = type(term).__name__
    if family == "Power":
        return -term.slope * distance**term.exponent
    u = distance / term.range
    if family == "Matern":
        nu, v = term.nu, np.where(u > 0, u, 1)
        value = np.exp((1 - nu) * np.log(2) - gammaln(nu) + nu * np.log(v) - v) * kve(nu, v)
        return term.sill * np.where(u > 0, value, 1)
    if family == "Spherical":
        return term.sill * np.where(u < 1, 1 - 1.5 * u + 0.5 * u**3, 0)
    exponent = {"Exponential": 1, "Gaussian": 2}.get(family) or term.exponent
    return term.sill * np.exp(-(u**exponent))


def covariance(kernel, a, b=None):
    """With b, the nugget links a target to a sample that is alone at its place."""
    other = a if b is None else b
    total = np.zeros((len(a), len(other)))
    for term in kernel.terms:
        if type(term).__name__ != "Nugget":
            total += _structure(term, a, other)
        elif b is None:
            total += term.sill * np.eye(len(a))
        else:
            lone = (cdist(a, a) == 0).sum(axis=1, keepdims=True) == 1
            total += term.sill * (cdist(a, b) == 0) * lone
    return total


def polynomial(points, trend):
    if not isinstance(trend, str):
        return np.zeros((len(points), 0))
    columns = [np.ones(len(points))]
    if trend != "constant":
        columns += list(points.T)
    if trend == "quadratic":
        columns += [p * q for i, p in enumerate(points.T) for q in points.T[i:]]
    return np.column_stack(columns)


def krige(kernel, samples, values, targets, trend="constant", noise=0.0, drift=None):
    """Solves the bordered system. `drift` gives both trend matrices in place of `trend`."""
    centre, size = samples.mean(axis=0), np.ptp(samples, axis=0).max() or 1
    F, f = drift or (polynomial((p - centre) / size, trend) for p in (samples, targets))
    mean = 0 if isinstance(trend, str) else trend
    K = covariance(kernel, samples) + noise * np.eye(len(samples))
    right = np.vstack([covariance(kernel, samples, targets), f.T])
    solution = np.linalg.solve(np.block([[K, F], [F.T, np.zeros((F.shape[1],) * 2)]]), right)
    prior = covariance(kernel, targets[:1])[0, 0]
    prediction = mean + (values - mean) @ solution[: len(samples)]
    return np.column_stack([prediction, prior - np.sum(solution * right, axis=0)])


def restricted_likelihood(kernel, samples, values, trend="constant", noise=0.0):
    """The log density of orthonormal contrasts."""
    F = polynomial(samples - samples.mean(axis=0), trend)
    contrasts = np.linalg.qr(F, mode="complete")[0][:, F.shape[1] :]
    K = contrasts.T @ (covariance(kernel, samples) + noise * np.eye(len(samples))) @ contrasts
    z = (values - (0 if isinstance(trend, str) else trend)) @ contrasts
    return -0.5 * (np.linalg.slogdet(2 * np.pi * K)[1] + z @ np.linalg.solve(K, z))


def draw(kernel, samples, seed=0):
    K = covariance(kernel, samples) + 1e-10 * np.eye(len(samples))
    return np.linalg.cholesky(K) @ np.random.default_rng(seed).standard_normal(len(samples))


def earth_centred(lonlat):
    from pyproj import Transformer

    transformer = Transformer.from_crs(4326, 4978, always_xy=True)
    return np.column_stack(transformer.transform(*lonlat.T, np.zeros(len(lonlat))))
