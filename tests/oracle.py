"""Kriging from the textbook, in NumPy: the answer that the package is tested against."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.special import gammaln, kve


def stretch(anisotropy, dims):
    matrix = np.eye(dims)
    if anisotropy is not None and len(anisotropy) == 2:
        sine = np.sin(np.radians(anisotropy[0]))
        cosine = np.cos(np.radians(anisotropy[0]))
        matrix[:2, :2] = [[sine, cosine], [cosine / anisotropy[1], -sine / anisotropy[1]]]
    elif anisotropy is not None:
        azimuth, dip, roll, *ratios = anisotropy
        axes = Rotation.from_euler("ZYX", [90 - azimuth, -dip, roll], degrees=True).as_matrix()
        matrix[:3, :3] = (axes / [1, *ratios]).T
    return matrix


def _of_machine_learning(term, family, a, b):
    if family == "Periodic":
        sines = np.sin(np.pi * (a[:, None] - b) / term.period)
        return np.exp(-2 * np.sum(sines**2, axis=2) / term.length_scale**2)
    if family == "Linear":
        return a @ b.T
    if family == "MLP":
        p, q = (term.weight * np.sum(x**2, axis=1) + term.bias + 1 for x in (a, b))
        return np.arcsin((term.weight * a @ b.T + term.bias) / np.sqrt(np.outer(p, q)))
    if family == "Custom":
        return term.function(a, b)
    if family == "Basis":
        return term.function(a).reshape(len(a), -1) @ term.function(b).reshape(len(b), -1).T
    if family == "RadialBasis":
        p, q = (np.exp(-((cdist(x, term.centres) / term.width) ** 2)) for x in (a, b))
        return p @ q.T
    squares = cdist(a / term.length_scale, b / term.length_scale) ** 2
    if family == "RBF":
        return np.exp(-squares / 2)
    assert family == "RationalQuadratic", f"Add the formula of {family} to tests/oracle.py."
    return (1 + squares / term.alpha / 2) ** -term.alpha


def _structure(term, a, b):
    family = type(term).__name__
    if family == "Constant":
        return np.full((len(a), len(b)), term.sill)
    if term.axes:
        a = a[:, term.axes]
        b = b[:, term.axes]
    if not hasattr(term, "anisotropy"):
        return term.sill * _of_machine_learning(term, family, a, b)
    matrix = stretch(term.anisotropy, a.shape[1])
    distance = cdist((a - a[0]) @ matrix.T, (b - a[0]) @ matrix.T)
    if family == "Power":
        return -term.slope * distance**term.exponent
    return term.sill * correlation(term, distance / term.range)


def _matern(nu, u):
    v = np.where(u > 0, u, 1)
    value = np.exp((1 - nu) * np.log(2) - gammaln(nu) + nu * np.log(v) - v) * kve(nu, v)
    return np.where(u > 0, value, 1)


def correlation(term, u):
    """That of a kernel with a range, at `u` ranges. A user's own kernel is its own formula."""
    if hasattr(term, "correlation"):
        return term.correlation(u)
    v = np.minimum(u, 1)
    match type(term).__name__:
        case "Exponential":
            return np.exp(-u)
        case "Gaussian":
            return np.exp(-(u**2))
        case "Stable":
            return np.exp(-(u**term.exponent))
        case "Matern":
            return _matern(term.nu, u)
        case "HoleEffect":
            return np.sinc(u / np.pi)
        case "Spherical":
            return 1 - 1.5 * v + 0.5 * v**3
        case "Circular":
            return 2 / np.pi * (np.arccos(v) - v * np.sqrt(1 - v**2))
        case "Pentaspherical":
            return 1 - 15 / 8 * v + 5 / 4 * v**3 - 3 / 8 * v**5
        case "Cubic":
            return 1 - 7 * v**2 + 8.75 * v**3 - 3.5 * v**5 + 0.75 * v**7
    raise NotImplementedError(f"Add the formula of {type(term).__name__} to tests/oracle.py.")


def covariance(kernel, a, b=None):
    """With b, the nugget links a target to a sample that is alone at its place."""
    family = type(kernel).__name__
    if family == "Sum":
        return np.sum([covariance(part, a, b) for part in kernel.parts], axis=0)
    if family == "Product":
        return np.prod([covariance(part, a, b) for part in kernel.parts], axis=0)
    if family != "Nugget":
        return _structure(kernel, a, a if b is None else b)
    if b is None:
        return kernel.sill * np.eye(len(a))
    lone = (cdist(a, a) == 0).sum(axis=1, keepdims=True) == 1
    return kernel.sill * (cdist(a, b) == 0) * lone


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
    centre = samples.mean(axis=0)
    size = np.ptp(samples, axis=0).max() or 1
    if drift is None:
        drift = [polynomial((p - centre) / size, trend) for p in (samples, targets)]
    F, f = drift
    mean = 0 if isinstance(trend, str) else trend
    K = covariance(kernel, samples) + noise * np.eye(len(samples))
    right = np.vstack([covariance(kernel, samples, targets), f.T])
    solution = np.linalg.solve(np.block([[K, F], [F.T, np.zeros((F.shape[1],) * 2)]]), right)
    prior = np.concatenate(
        [
            covariance(kernel, part).diagonal()
            for part in np.array_split(targets, len(targets) // 50 + 1)
        ]
    )
    prediction = mean + (values - mean) @ solution[: len(samples)]
    return np.column_stack([prediction, prior - np.sum(solution * right, axis=0)])


def joint(kernel, samples, targets, trend="constant", noise=0.0):
    """The posterior covariance of distinct targets."""
    F, f = (polynomial(p - samples.mean(axis=0), trend) for p in (samples, targets))
    K = covariance(kernel, samples) + noise * np.eye(len(samples))
    right = np.vstack([covariance(kernel, samples, targets), f.T])
    bordered = np.block([[K, F], [F.T, np.zeros((F.shape[1],) * 2)]])
    return covariance(kernel, targets) - right.T @ np.linalg.solve(bordered, right)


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
