"""Kriging as a scikit-learn regressor."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import Constant, Kernel, Neighborhood, fit
from .arrays import Floats

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data
except ImportError as error:
    raise ImportError("kriging.sklearn needs scikit-learn 1.6 or later. Install it.") from error

__all__ = ["KrigingRegressor"]


class KrigingRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The columns of X are the coordinates. The parameters are those of `kriging.fit`, but for
    `value_transform`: its `transform`, a name that scikit-learn keeps for transformers.

    Attributes
    ----------
    model_, kernel_
        The fitted `Model`, and its kernel.

    Examples
    --------
    >>> regressor = KrigingRegressor(kernel="RBF(1, 2)", trend=0).fit([[0], [2]], [1, 3])
    >>> regressor.predict([[0], [1]]).round(3)
    array([1.   , 2.197])
    """

    def __init__(
        self,
        kernel: Kernel | str = "auto",
        *,
        trend: Any = "auto",
        noise: float | str = 0.0,
        value_transform: str | None = "auto",
        neighbors: str | int | Neighborhood = "auto",
        likelihood: str = "reml",
        distances: str = "auto",
        crs: Any = None,
        threads: int | None = None,
    ) -> None:
        self.kernel, self.trend, self.noise = kernel, trend, noise
        self.value_transform, self.neighbors = value_transform, neighbors
        self.distances = distances
        self.likelihood, self.crs, self.threads = likelihood, crs, threads

    def fit(self, X: ArrayLike, y: ArrayLike) -> "KrigingRegressor":
        options = self.get_params(deep=False)
        automatic = isinstance(self.kernel, str) and self.kernel == "auto"
        points, values = validate_data(
            self, X, y, y_numeric=True, ensure_min_samples=1 + 2 * automatic
        )
        options["transform"] = options.pop("value_transform")
        if automatic and np.ptp(values * 1.0) == 0:  # as a fold of a search may be
            options |= {"kernel": Constant(1e-30), "trend": float(values[0]), "transform": None}
            options |= {"noise": 1e-30}
        self.model_ = fit(points, values, missing=[], **options)
        self.kernel_ = self.model_.kernel
        return self

    def _points(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, reset=False)

    def predict(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """The mean and, on request, its standard deviation or its covariance."""
        if return_std and return_cov:
            raise RuntimeError("At most one of return_std and return_cov can be requested.")
        points = self._points(X)
        mean, variance = self.model_.predict(points).to_numpy(copy=True).T
        if return_cov:
            return mean, self.model_.covariance(points)
        return (mean, np.sqrt(variance)) if return_std else mean

    def sample_y(self, X: ArrayLike, n_samples: int = 1, random_state: Any = 0) -> Floats:
        """Draws from the posterior, of shape (len(X), n_samples)."""
        seed = check_random_state(random_state).randint(2**31)
        return np.transpose(self.model_.simulate(self._points(X), n_samples, seed))
