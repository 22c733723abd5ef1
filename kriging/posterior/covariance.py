"""The joint posterior of the field at several targets.

For a target with the covariances k to the samples and the drift f, let v = L⁻¹ k and
e = R⁻ᵀ f − Q' v. The posterior covariance of two targets is then k(a, b) − v_a' v_b + e_a' e_b.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from .. import core
from ..arrays import Booleans, Floats
from ..core.memory import require_memory
from ..core.threads import Calls, run
from ..covariance.description import covariance_matrix, with_power_constant
from ..kernels import Kernel
from ..solvers import limits
from ..solvers.exact import ExactSolver
from ..solvers.system import System
from ..statistics.transforms import Transform
from .predictor import Predictor
from .sites import Sites

_ROWS_IN_A_BAND = 192  # of the covariance, which one thread updates at a time; a judgement
_ENTRIES_AT_ONCE = 1 << 22  # of the covariances to the samples; it bounds the memory
_HERMITE_TERMS = 30  # of Mehler's series; the tests hold the sum against the lognormal's formula
# A target with the first tag shares the nugget of a sample or a target at its place. One with the
# second shares none.
_SHARING_TAG = 0.0
_APART_TAG = -1e30

_Pair = tuple[Floats, Floats]  # a part that follows the samples, and a part that follows the trend


@dataclass(frozen=True, eq=False)
class Joint:
    """The posterior covariances of some `sites`, in transformed units and without a local factor.

    `kernel` gives the prior covariance among the sites, which may leave out the model's nugget.
    """

    predictor: Predictor
    kernel: Kernel
    sites: Sites

    def _positions(self, sites: Sites) -> Floats:
        return self.predictor.space.scatter(sites.coordinates, self.predictor.threads).positions

    @cached_property
    def system(self) -> System:
        """The factored system of the samples that matter at the sites."""
        return self.predictor.solver.system_near(self._positions(self.sites))

    def _to_samples(self, sites: Sites, tag: float) -> _Pair:
        """The covariances k and the drift f, in a column for each site."""
        samples = self.system.samples
        positions = self._positions(sites)
        covariances = covariance_matrix(
            self.system.description,
            samples.positions,
            positions,
            (samples.tags, tag),
            self.predictor.threads,
            (samples.features, samples.domain.features_at(sites.coordinates)),
        )
        return covariances, self.predictor.trend.matrix(positions, sites.columns)

    def _whitened(self, sites: Sites, tag: float) -> _Pair:
        """v and e, in a column for each site."""
        system = self.system
        columns, drift = self._to_samples(sites, tag)
        run(core.native.Substitution(system.factor, columns, False), self.predictor.threads)
        return columns, -system.trend_coupling @ drift - system.q @ columns

    def _prior(self, others: Sites, tag: float) -> Floats:
        entries = len(self.sites) * len(others) + 2 * len(others) * len(self.system.samples)
        what = f"The covariances of {len(self.sites):,} with {len(others):,} targets"
        require_memory(16 * entries, what, "Use fewer targets.")
        domain, features = self.kernel.featured(self.system.samples.domain, others.coordinates)
        return covariance_matrix(
            with_power_constant(self.kernel.describe(domain), domain),
            self._positions(self.sites),
            self._positions(others),
            (_SHARING_TAG, tag),
            self.predictor.threads,
            (domain.features_at(self.sites.coordinates), features),
        )

    def covariance_with(self, others: Sites, apart: bool = False) -> Floats:
        """The covariances (sites, others). If `apart`, the others share no point's nugget."""
        system = self.system
        tag = _APART_TAG if apart else _SHARING_TAG
        out = self._prior(others, tag)
        whitened, errors = self._whitened(others, tag)
        # The sites may be many, so the others' kriging weights meet their k and f unwhitened.
        weights = system.solve(whitened.T + errors.T @ system.q, transposed=True).T
        multipliers = -system.trend_coupling.T @ errors
        step = _ENTRIES_AT_ONCE // len(weights) + 1
        for start in range(0, len(self.sites), step):
            part = slice(start, start + step)
            to_samples = self._to_samples(self.sites[part], _SHARING_TAG)
            self._condition(out[part], to_samples, (weights, multipliers))
        return out

    @property
    def _has_few_sites(self) -> bool:
        return len(self.sites) <= limits.MAX_SITES_FOR_WHOLE_COVARIANCE

    def covariance_with_site(self, number: int) -> Floats:
        """The covariances of the sites with one of them."""
        if self._has_few_sites:
            return self.covariance[number]
        return self.covariance_with(self.sites[number : number + 1])[:, 0]

    def _condition(self, out: Floats, left: _Pair, right: _Pair) -> None:
        """Takes the product of the samples' parts from `out`, and adds that of the trend's.

        It works in bands, on all the cores. Of a symmetric matrix, one half is computed.
        """
        is_symmetric = left is right

        def band(start: int) -> None:
            rows = slice(start, start + _ROWS_IN_A_BAND)
            end = rows.stop if is_symmetric else None
            block = out[rows, :end]
            block -= left[0][:, rows].T @ right[0][:, :end]
            block += np.dot(left[1][:, rows].T, right[1][:, :end])
            if is_symmetric:
                corner = block[:, start:]
                corner[:] = (corner + corner.T) / 2
                out[:start, rows] = block[:, :start].T

        calls = [partial(band, start) for start in range(0, len(out), _ROWS_IN_A_BAND)]
        run(Calls(calls[::-1], float(out.size) * len(left[0])), self.predictor.threads)

    @cached_property
    def covariance(self) -> Floats:
        """The covariances among all the sites."""
        matrix = self._prior(self.sites, _SHARING_TAG)
        whitened = self._whitened(self.sites, _SHARING_TAG)
        self._condition(matrix, whitened, whitened)
        np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), 0))
        return matrix

    def moments(self) -> tuple[Floats, Floats]:
        """The mean and variance at the sites, from the same samples as the covariances."""
        predictor = self.predictor.with_local_variance(None)
        if not predictor.solver.is_exact:
            system = self.system
            solver = ExactSolver(system.description, system.samples, predictor.threads, system)
            predictor = replace(
                predictor, samples=system.samples, method="exact", shared_solver=solver
            )
        mean, variance = predictor.field_at(
            self.sites.coordinates, self.sites.columns, variance=not self._has_few_sites
        )
        if self._has_few_sites:
            variance = self.covariance.diagonal().copy()
        return mean, variance

    def local_factors(self, variance: Floats) -> Floats:
        """The model's factors on the sites' standard deviations, given their exact `variance`.

        The factor was learnt from the solver's variances, and can change steeply with them. So a
        solver that is not exact reads it at its own variances, as it does for a map.
        """
        local_variance = self.predictor.local_variance
        if local_variance is None:
            return np.ones(len(variance))
        if not self.predictor.solver.is_exact:
            field = self.predictor.field_at(self.sites.coordinates, self.sites.columns, factor=True)
            return np.sqrt(field[-1])
        return np.sqrt(
            local_variance.at(self._positions(self.sites), variance, self.predictor.threads)
        )


def _in_data_units(
    transform: Transform, mean: Floats, covariance: Floats, threads: int | None
) -> Floats:
    """By Mehler's formula, Σ a_k a_k' ρ^k, for each back-transform's Hermite coefficients a."""
    field = np.stack([mean, covariance.diagonal()])
    coefficients = transform.hermite_coefficients(field, _HERMITE_TERMS, threads)
    deviations = np.sqrt(covariance.diagonal())
    deviations[deviations == 0] = np.inf  # a target on a sample has no correlations
    correlation = np.clip(covariance / deviations / deviations[:, None], -1, 1)
    np.fill_diagonal(correlation, 1)
    total = np.zeros_like(covariance)
    for row in coefficients[::-1]:
        total += np.outer(row, row)
        total *= correlation
    return total


def covariance_among(
    predictor: Predictor, kernel: Kernel, sites: Sites, complete: Booleans
) -> Floats:
    """The posterior covariance of some targets, in the data's units.

    The `sites` are the targets that are `complete`. The others get rows and columns of NaN.
    """
    matrix = np.empty((0, 0))
    if len(sites):
        joint = Joint(predictor, kernel, sites)
        matrix = joint.covariance
        if predictor.local_variance is not None:
            factors = joint.local_factors(matrix.diagonal())
            matrix = matrix * np.outer(factors, factors)
        if not predictor.back_transform.is_identity:
            mean, _ = joint.moments()
            matrix = _in_data_units(predictor.back_transform, mean, matrix, predictor.threads)
    if complete.all():
        return matrix
    whole = np.full((len(complete), len(complete)), np.nan)
    whole[np.ix_(complete, complete)] = matrix
    return whole
