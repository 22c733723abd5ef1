"""The joint posterior of the field at several targets."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from .. import core
from ..arrays import Booleans, Floats
from ..core.memory import require_memory
from ..core.threads import Calls, run
from ..covariance.description import covariance_matrix, with_power_constant
from ..errors import KrigingError
from ..kernels import Kernel
from ..solvers import limits
from ..solvers.choice import exact_if_few
from ..solvers.exact import ExactSolver
from ..solvers.index import Index
from ..solvers.system import System
from ..statistics.transforms import Transform
from .predictor import Predictor
from .sites import Sites

_BAND = 192
_FEW = 3000  # sites, whose whole covariance is worth having
_ENTRIES = 1 << 22  # of the covariances to the samples that are held at one time
_SPREAD = 500  # samples from all over, which fix the trend
_HERMITE_TERMS = 30


def _system_near(predictor: Predictor, positions: Floats) -> System:
    """That of all the samples or, if they are too many, of those that matter to the targets."""
    solver, samples = predictor.solver, predictor.samples
    if exact := exact_if_few(solver, limits.MAX_EXACT_SAMPLES):
        return exact.system
    index = Index.along(solver.description, samples)
    spread = np.linspace(0, len(samples) - 1, _SPREAD).astype(np.intp)
    for most in 128, 48, 16:
        rows = np.union1d(index.nearest(positions, most, solver.threads), spread)
        if len(rows) <= limits.MAX_EXACT_SAMPLES // (3 if most > 16 else 1):
            return ExactSolver(solver.description, samples.subset(rows), solver.threads).system
    raise KrigingError(
        f"These targets lie among more than {limits.MAX_EXACT_SAMPLES:,} samples, too many "
        "for their joint "
        "posterior. Take a smaller area at a time, or use simulate."
    )


@dataclass(frozen=True, eq=False)
class Joint:
    """Covariances in transformed units, among any of some `sites`."""

    predictor: Predictor
    kernel: Kernel
    sites: Sites

    def _positions(self, sites: Sites) -> Floats:
        return self.predictor.space.scatter(sites.coordinates, self.predictor.threads).positions

    @cached_property
    def system(self) -> System:
        return _system_near(self.predictor, self._positions(self.sites))

    def _to_samples(self, sites: Sites, tag: float) -> tuple[Floats, Floats]:
        """The covariances k and the drift f, in a column for each site."""
        samples, positions = self.system.samples, self._positions(sites)
        covariances = covariance_matrix(
            self.system.description,
            samples.positions,
            positions,
            (samples.tags, tag),
            self.predictor.threads,
            (samples.features, samples.domain.features_at(sites.coordinates)),
        )
        return covariances, self.predictor.trend.matrix(positions, sites.columns)

    def _whitened(self, sites: Sites, tag: float) -> tuple[Floats, Floats]:
        """v = L⁻¹ k and e = R⁻ᵀ f − Q' v."""
        system, (columns, drift) = self.system, self._to_samples(sites, tag)
        run(core.native.Substitution(system.factor, columns, False), self.predictor.threads)
        return columns, -system.coupling[len(system.residuals) :] @ drift - system.q @ columns

    def _prior(self, others: Sites, tag: float) -> Floats:
        size = len(self.sites) * len(others) + 2 * len(others) * len(self.system.samples)
        what = f"The covariances of {len(self.sites):,} with {len(others):,} targets"
        require_memory(16 * size, what, "Use fewer targets.")
        domain, rows = self.kernel.featured(self.system.samples.domain, others.coordinates)
        return covariance_matrix(
            with_power_constant(self.kernel.describe(domain), domain),
            self._positions(self.sites),
            self._positions(others),
            (0.0, tag),
            self.predictor.threads,
            (domain.features_at(self.sites.coordinates), rows),
        )

    def with_(self, others: Sites, apart: bool = False) -> Floats:
        """Between the sites and some others, which share no nugget with anything if `apart`.

        It is k(a, b) − v_a' v_b + e_a' e_b.
        """
        out = self._prior(others, tag := -1e30 * apart)
        whitened, errors = self._whitened(others, tag)
        system = self.system
        # The sites may be many, so their k and f meet weights of the others' as they are.
        weights = system.solve(whitened.T + errors.T @ system.q, transposed=True).T
        pulls, step = (
            -system.coupling[len(system.residuals) :].T @ errors,
            _ENTRIES // len(weights) + 1,
        )
        for start in range(0, len(self.sites), step):
            part = np.s_[start : start + step]
            self._update(out[part], self._to_samples(self.sites[part], 0.0), (weights, pulls))
        return out

    def with_site(self, number: int) -> Floats:
        """Between the sites and one of them."""
        if len(self.sites) <= _FEW:
            return self.covariance[number]
        return self.with_(self.sites[number : number + 1])[:, 0]

    def _update(
        self, out: Floats, left: tuple[Floats, Floats], right: tuple[Floats, Floats]
    ) -> None:
        """In bands, on all the cores. Of a symmetric matrix, one half is computed."""

        def band(start: int) -> None:
            rows, end = np.s_[start : start + _BAND], start + _BAND if left is right else None
            block = out[rows, :end]
            block -= left[0][:, rows].T @ right[0][:, :end]
            block += np.dot(left[1][:, rows].T, right[1][:, :end])
            if left is right:
                corner = block[:, start:]
                corner[:] = (corner + corner.T) / 2
                out[:start, rows] = block[:, :start].T

        calls = [partial(band, start) for start in range(0, len(out), _BAND)]
        run(Calls(calls[::-1], float(out.size) * len(left[0])), self.predictor.threads)

    @cached_property
    def covariance(self) -> Floats:
        matrix, own = self._prior(self.sites, 0.0), self._whitened(self.sites, 0.0)
        self._update(matrix, own, own)
        np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), 0))
        return matrix

    def moments(self) -> tuple[Floats, Floats]:
        """The mean and variance at the sites."""
        exact, few = self.predictor.exactly(self.system), len(self.sites) <= _FEW
        mean, variance = exact.field_at(self.sites.coordinates, self.sites.columns, not few)
        return mean, self.covariance.diagonal().copy() if few else variance


def _in_data_units(
    transform: Transform, mean: Floats, covariance: Floats, threads: int | None
) -> Floats:
    """By Mehler's formula, Σ a_k a_k' ρ^k, for the Hermite coefficients a of each way back."""
    field = np.stack([mean, covariance.diagonal()])
    coefficients = transform.hermite_coefficients(field, _HERMITE_TERMS, threads)
    deviations = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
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
    """In the data's units, with NaN for the targets that are not `complete`."""
    matrix = np.empty((0, 0))
    if len(sites):
        matrix = (joint := Joint(predictor, kernel, sites)).covariance
        if predictor.transform.text:
            mean = joint.moments()[0]
            matrix = _in_data_units(predictor.transform, mean, matrix, predictor.threads)
    if complete.all():
        return matrix
    whole = np.full((len(complete),) * 2, np.nan)
    whole[np.ix_(complete, complete)] = matrix
    return whole
