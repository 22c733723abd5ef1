"""The posterior of the trend's coefficients, and of the weights of a kernel's basis functions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from ..arrays import Floats
from ..errors import KrigingError
from ..kernels import Basis, Kernel, Linear, RadialBasis, Sum
from ..solvers import limits
from ..solvers.choice import exact_if_few
from ..solvers.global_trend import GlobalTrend
from ..solvers.index import Index
from .predictor import Predictor


@dataclass(frozen=True, eq=False, repr=False)
class Weights:
    """What `Model.weights` returns: a joint normal distribution, in transformed units."""

    mean: pd.Series
    covariance: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        errors = np.sqrt(np.maximum(np.diag(self.covariance), 0))
        return pd.DataFrame({"estimate": self.mean, "standard_error": errors})

    def __repr__(self) -> str:
        return repr(self.table)


def _bases(predictor: Predictor, kernel: Kernel) -> tuple[list[str], Floats, Floats]:
    """The labels, prior variances and values at the samples of the kernel's basis functions."""
    samples = predictor.samples
    terms = [p for p in Sum.parts_of(kernel) if isinstance(p, Linear | Basis | RadialBasis)]
    labels, sills, rows = [], [], []
    for count, term in enumerate(terms, 1):
        assert samples.domain.features is not None
        own = samples.domain.features.places[term.source]
        name = type(term).__name__ + f" {count}" * (len(terms) > 1)
        labels += [f"{name}[{k}]" for k in range(len(own))]
        sills += [term.sill] * len(own)
        rows += [row - samples.domain.dims - 1 for row in own]
    values = np.empty((0, len(samples))) if samples.features is None else samples.features[rows]
    return labels, np.array(sills, float), values


def weights_of(predictor: Predictor, kernel: Kernel) -> Weights:
    """For weights w with the prior variances S, and W = L⁻¹ Φ S: the mean is S Φ' K⁻¹ (y − F β),
    the covariance S − W' (I − Q Q') W, and that with the trend's β is −R⁻¹ Q' W.
    """
    solver, samples, space = predictor.solver, predictor.samples, predictor.space
    labels, sills, values = _bases(predictor, kernel)
    if exact := exact_if_few(solver, limits.MAX_EXACT_SAMPLES):
        system, scaled = exact.system, sills[:, None] * values
        whitened = system.solve(scaled) if labels else scaled
        mean = np.r_[system.coupling[0], scaled @ system.weights[0]]
        errors = np.vstack([system.coupling[1:].T, whitened @ system.q.T])
        own = block_diag(np.zeros_like(system.r), np.diag(sills) - whitened @ whitened.T)
        covariance = errors @ errors.T + own
    elif labels:
        raise KrigingError(
            f"A basis's weights need exact kriging, and there are {len(samples):,} samples. Use "
            "neighbors='all', or give the functions as covariates."
        )
    else:
        index = Index.along(solver.description, samples)
        trend = GlobalTrend.estimate(solver.description, index, solver.threads)
        mean, covariance = trend.coefficients[0], trend.whitener.T @ trend.whitener

    names, change = predictor.trend.unscaled(space.trend_origin)
    change, labels = block_diag(change, np.eye(len(labels))), names + labels
    change = np.pad(
        change, ((0, 0), (0, len(mean) - len(change)))
    )  # the secondary variables' terms
    mean = change @ mean
    mean[:1] += predictor.transform.offset
    return Weights(
        pd.Series(mean, labels), pd.DataFrame(change @ covariance @ change.T, labels, labels)
    )
