"""A kernel's variogram, and its weighted least-squares fit to an empirical one."""

import numpy as np

from ..arrays import Floats
from ..covariance.description import Domain, covariance_matrix, prior_variance
from ..kernels import Kernel
from .parameters import Parameters


def semivariance(kernel: Kernel, domain: Domain, distances: Floats, directions: Floats) -> Floats:
    """At each distance, averaged over its directions (distances, k, axes). 0 gives the nugget."""
    description = kernel.describe(domain)
    lags = np.zeros((domain.dims, *directions.shape[:2]))
    lags[: directions.shape[2]] = np.moveaxis(directions, 2, 0) * distances[:, None]
    origin, apart = np.zeros((domain.dims, 1)), (1e30, 0.0)
    values = covariance_matrix(description, origin, lags.reshape(domain.dims, -1), apart, 1)
    return prior_variance(description) - values.reshape(len(distances), -1).mean(axis=1)


def fit_variogram(
    kernel: Kernel,
    domain: Domain,
    distances: Floats,
    directions: Floats,
    gamma: Floats,
    weights: Floats,
) -> Kernel:
    from scipy.optimize import least_squares

    scale = float(gamma.max())
    parameters, roots = Parameters(kernel, domain, scale), np.sqrt(weights / weights.sum()) / scale

    def misses(theta: Floats) -> Floats:
        model = parameters.kernel_at(theta)
        return roots * (semivariance(model, domain, distances, directions) - gamma)

    bounds = np.clip([(slot.lower, slot.upper) for slot in parameters.slots], -40, 40).T
    reach = distances.max() / domain.extent
    starts = [(share * reach, nugget, 0.1) for share, nugget in ((0.1, 0.05), (0.4, 0.3), (1, 0.1))]
    fits = [
        least_squares(misses, parameters.start(*start), bounds=bounds, ftol=1e-12, gtol=1e-14)
        for start in starts
    ]
    return parameters.kernel_at(min(fits, key=lambda fit: fit.cost).x)
