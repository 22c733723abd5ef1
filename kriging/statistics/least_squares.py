"""A kernel's variogram, and its weighted least-squares fit to an empirical one."""

import numpy as np

from ..arrays import Floats
from ..covariance.description import Domain, covariance_matrix, prior_variance
from ..kernels import Kernel
from .parameters import Parameters

# Each start is a range as a share of the longest lag, and a nugget as a share of the largest
# semivariance. They are judgements.
_STARTS = ((0.1, 0.05), (0.4, 0.3), (1, 0.1))
_TILT = 0.1  # takes an anisotropy off the isotropic point
_LARGEST_LOG = 40  # of a parameter that has no other bound
_DISTINCT_TAGS = (1e30, 0.0)  # so that the two ends of a lag of 0 share no nugget


def semivariance(kernel: Kernel, domain: Domain, distances: Floats, directions: Floats) -> Floats:
    """A kernel's variogram. At a distance of 0 it is the nugget.

    Parameters
    ----------
    kernel : Kernel
    domain : Domain
    distances : array of shape (m,)
    directions : array of shape (m, k, axes)
        For each distance, the unit vectors over which the variogram is averaged.

    Returns
    -------
    array of shape (m,)
    """
    description = kernel.describe(domain)
    lags = np.zeros((domain.dims, *directions.shape[:2]))
    lags[: directions.shape[2]] = np.moveaxis(directions, 2, 0) * distances[:, None]
    lags = lags.reshape(domain.dims, -1)
    origin = np.zeros((domain.dims, 1))
    covariances = covariance_matrix(description, origin, lags, _DISTINCT_TAGS, 1)
    return prior_variance(description) - covariances.reshape(len(distances), -1).mean(axis=1)


def fit_variogram(
    kernel: Kernel,
    domain: Domain,
    distances: Floats,
    directions: Floats,
    gamma: Floats,
    weights: Floats,
) -> Kernel:
    """Fits a kernel's free parameters to the semivariances `gamma`, by weighted least squares.

    `gamma` and `weights` have an entry for each distance. The rest is as in `semivariance`.
    """
    from scipy.optimize import least_squares

    scale = float(gamma.max())
    parameters = Parameters(kernel, domain, scale)
    root_weights = np.sqrt(weights / weights.sum()) / scale

    def residuals(theta: Floats) -> Floats:
        model = parameters.kernel_at(theta)
        return root_weights * (semivariance(model, domain, distances, directions) - gamma)

    limits = [
        (hyperparameter.lower, hyperparameter.upper)
        for hyperparameter in parameters.hyperparameters
    ]
    bounds = np.clip(limits, -_LARGEST_LOG, _LARGEST_LOG).T
    longest = distances.max() / domain.extent
    starts = [parameters.start(share * longest, nugget, _TILT) for share, nugget in _STARTS]
    fits = [
        least_squares(residuals, start, bounds=bounds, ftol=1e-12, gtol=1e-14) for start in starts
    ]
    return parameters.kernel_at(min(fits, key=lambda fit: fit.cost).x)
