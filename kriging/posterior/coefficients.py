"""The posterior of the trend's coefficients, and of the weights of a kernel's basis functions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from ..arrays import Floats
from ..kernels import Basis, Kernel, Linear, RadialBasis, Sum
from ..solvers.samples import Samples
from .predictor import Predictor


@dataclass(frozen=True, eq=False, repr=False)
class Weights:
    """The joint normal posterior of a model's coefficients, as `Model.weights` returns it.

    The trend's coefficients come first, for the coordinates and covariates as they were given.
    The weights of the kernel's `Linear`, `Basis` and `RadialBasis` terms follow. If the model has
    a transform, all are in the transformed units.

    Attributes
    ----------
    mean : pandas.Series
        The estimate of each coefficient, labelled by its term.
    covariance : pandas.DataFrame
        The covariance of those estimates, with the same labels.

    Notes
    -----
    For the trend's terms F at the samples, their covariance K and their values y, the estimate is
    that of generalised least squares, (F' K⁻¹ F)⁻¹ F' K⁻¹ y, with the covariance (F' K⁻¹ F)⁻¹.
    The kernel's parameters are taken as known.

    Examples
    --------
    These four samples are too far apart to be correlated, so the constant is their mean.

    >>> import kriging as kg
    >>> model = kg.fit([0, 10, 20, 30], [1, 2, 3, 6], kernel=kg.Spherical(1, 5))
    >>> model.weights().table
              estimate  standard_error
    constant       3.0             0.5
    """

    mean: pd.Series
    covariance: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        """The coefficients as a table.

        Returns
        -------
        pandas.DataFrame
            A row for each coefficient, with the columns `estimate` and `standard_error`.
        """
        errors = np.sqrt(np.maximum(np.diag(self.covariance), 0))
        table = pd.DataFrame({"estimate": self.mean, "standard_error": errors})
        table.attrs = self.covariance.attrs  # they name the files that it must not replace
        return table

    def __repr__(self) -> str:
        return repr(self.table)


def _basis_functions(samples: Samples, kernel: Kernel) -> tuple[list[str], Floats, Floats]:
    """The labels, the values at the samples and the prior variances of the kernel's functions."""
    terms = [
        part for part in Sum.parts_of(kernel) if isinstance(part, Linear | Basis | RadialBasis)
    ]
    if not terms:
        return [], np.empty((0, len(samples))), np.empty(0)
    assert samples.domain.features is not None
    assert samples.features is not None
    first_feature_row = samples.domain.dims + 1  # the core's rows start with a position and a tag
    labels = []
    variances = []
    rows = []
    for number, term in enumerate(terms, 1):
        name = type(term).__name__
        if len(terms) > 1:
            name += f" {number}"
        for place, row in enumerate(samples.domain.features.places[term.source]):
            labels.append(f"{name}[{place}]")
            variances.append(term.sill)
            rows.append(row - first_feature_row)
    return labels, samples.features[rows], np.array(variances, float)


def weights_of(predictor: Predictor, kernel: Kernel) -> Weights:
    """The solver's coefficients, labelled, and converted to the user's units and origin."""
    basis_labels, functions, variances = _basis_functions(predictor.samples, kernel)
    mean, covariance = predictor.solver.coefficients(functions, variances)

    trend_labels, to_users_terms = predictor.trend.unscaled(predictor.space.trend_origin)
    change = block_diag(to_users_terms, np.eye(len(basis_labels)))
    # The terms of any secondary variables come last, and are left out.
    change = np.pad(change, ((0, 0), (0, len(mean) - len(change))))
    mean = change @ mean
    mean[:1] += predictor.transform.offset
    labels = trend_labels + basis_labels
    return Weights(
        pd.Series(mean, labels), pd.DataFrame(change @ covariance @ change.T, labels, labels)
    )
