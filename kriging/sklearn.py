"""Kriging as a scikit-learn regressor."""

from __future__ import annotations  # so that help() shows the types by their short names

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import Constant, Kernel, Neighborhood, fit
from .arrays import Floats
from .inputs.arguments import CRSLike, TrendArgument

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data
except ImportError as error:
    raise ImportError("kriging.sklearn needs scikit-learn 1.6 or later. Install it.") from error

__all__ = ["KrigingRegressor"]

_MIN_SAMPLES_TO_CHOOSE = 3  # a kernel
_NO_VARIANCE = 1e-30  # a kernel must have some


class KrigingRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Kriging, or Gaussian process regression, in which the columns of X are the coordinates.

    Parameters
    ----------
    kernel, trend, noise, neighbors, likelihood, distances, crs, threads
        As in `kriging.fit`.
    value_transform : str or None
        The `transform` of `kriging.fit`. scikit-learn keeps that name for transformers.
    fit_options : dict, optional
        Any further arguments of `kriging.fit`.

    Attributes
    ----------
    model_ : Model
        The fitted model.
    kernel_ : Kernel
        Its kernel, with every parameter known.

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
        trend: TrendArgument = "auto",
        noise: float | str = 0.0,
        value_transform: str | None = "auto",
        neighbors: str | int | Neighborhood = "auto",
        likelihood: str = "reml",
        distances: str = "auto",
        crs: CRSLike | None = None,
        threads: int | None = None,
        fit_options: Mapping[str, Any] | None = None,
    ) -> None:
        self.kernel = kernel
        self.trend = trend
        self.noise = noise
        self.value_transform = value_transform
        self.neighbors = neighbors
        self.likelihood = likelihood
        self.distances = distances
        self.crs = crs
        self.threads = threads
        self.fit_options = fit_options

    def fit(self, X: ArrayLike, y: ArrayLike) -> KrigingRegressor:
        """Fits the model.

        Parameters
        ----------
        X : array of shape (n, d)
            The samples' coordinates.
        y : array of shape (n,)
            Their values. No number among them is taken for a missing value.

        Returns
        -------
        KrigingRegressor
            This regressor.
        """
        options = self.get_params(deep=False)
        further = options.pop("fit_options") or {}
        options["transform"] = options.pop("value_transform")
        options |= {"missing": [], **further}
        is_automatic = isinstance(self.kernel, str) and self.kernel == "auto"
        least = _MIN_SAMPLES_TO_CHOOSE if is_automatic else 1
        points, values = validate_data(self, X, y, y_numeric=True, ensure_min_samples=least)
        if is_automatic and np.ptp(values.astype(float)) == 0:  # as a fold of a search may be
            options["kernel"] = Constant(_NO_VARIANCE)
            options["noise"] = _NO_VARIANCE
            options["trend"] = float(values[0])
            options["transform"] = None
        self.model_ = fit(points, values, **options)
        self.kernel_ = self.model_.kernel
        return self

    def _points(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, reset=False)

    def predict(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Predicts at some points.

        Parameters
        ----------
        X : array of shape (m, d)
            The points' coordinates.
        return_std, return_cov : bool
            Whether to return the standard deviations too, or the joint covariance.

        Returns
        -------
        mean : ndarray of shape (m,)
            The predictions.
        spread : ndarray of shape (m,) or (m, m)
            Only on request: their standard deviations, or their covariance.
        """
        if return_std and return_cov:
            raise RuntimeError("At most one of return_std and return_cov can be requested.")
        points = self._points(X)
        mean, variance = self.model_.predict(points).to_numpy(copy=True).T
        if return_cov:
            return mean, np.asarray(self.model_.covariance(points))
        if return_std:
            return mean, np.sqrt(variance)
        return mean

    def sample_y(
        self,
        X: ArrayLike,
        n_samples: int = 1,
        random_state: int | np.random.RandomState | None = 0,
    ) -> Floats:
        """Draws from the posterior at some points.

        Parameters
        ----------
        X : array of shape (m, d)
            The points' coordinates.
        n_samples : int
            The number of draws.
        random_state : int, RandomState or None
            Makes the draws repeatable.

        Returns
        -------
        ndarray of shape (m, n_samples)
            A draw in each column.
        """
        seed = check_random_state(random_state).randint(2**31)
        return np.asarray(self.model_.simulate(self._points(X), n_samples, seed)).T
