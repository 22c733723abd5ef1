"""Local kriging of samples whose groups have errors of their own.

Given the errors' weights u, the field is kriged from y − Z u as ever. So its mean is the kriging of
the levelled values y − Z û, and its variance grows by that of λ' Z u, for the kriging weights λ.
With rows P for which P' P is the covariance of u, that is the sum of the squared krigings of Z P'.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Booleans, Floats, Integers
from ..core.once import once
from ..core.progress import progress
from . import limits
from .base import Solver
from .groups import GroupErrors
from .index import Index
from .levelling import Levelling
from .likelihood_terms import LikelihoodTerms
from .local import LocalSolver
from .samples import Samples
from .system import System
from .targets import Request, Scatter
from .vecchia import Conditioning
from .weighted_sets import WeightedSets

_TARGETS_AT_ONCE = 1 << 18  # whose krigings of the probes are held; it bounds the memory
_MOST_SAMPLES_FOR_MORE_NEIGHBOURS = 20_000  # which get twice as many; a judgement
_LARGEST_LEVERAGE = 0.999  # the probes' noise must not make a variance negative


@dataclass(frozen=True)
class Effort:
    """How precisely the errors are estimated.

    Attributes
    ----------
    samples
        The most samples that are used, which are an even cover, or None for all.
    neighbours
        Those of each of Vecchia's terms.
    probes
        The most sets of values that stand for the errors' uncertainty.
    """

    samples: int | None
    neighbours: int
    probes: int


# Both are judgements. The second is for comparing many models.
FULL_EFFORT = Effort(samples=None, neighbours=31, probes=48)
QUICK_EFFORT = Effort(samples=8000, neighbours=15, probes=8)


@dataclass(frozen=True, eq=False)
class _Parts:
    """What does not depend on the values."""

    errors: GroupErrors  # of the groups that have several samples
    lone_variances: Floats  # of the errors of the others, which are as good as noise
    field_samples: Samples  # with that noise, and without the groups' errors
    terms: Conditioning
    levelling: Levelling


class LevelledSolver(Solver):
    """Takes the groups' estimated errors from the values, and leaves the rest to a local solver."""

    def __init__(
        self, local: LocalSolver, effort: Effort = FULL_EFFORT, parts: _Parts | None = None
    ) -> None:
        super().__init__(local.description, local.samples, local.threads)
        self.method = local.method
        self.is_windowed = local.is_windowed
        self.window = local.window
        self._local = local
        self._effort = effort
        self._given_parts = parts

    @once
    def _parts(self) -> _Parts:
        if self._given_parts is not None:
            return self._given_parts
        samples = self.samples
        assert samples.groups is not None
        errors = GroupErrors.of(samples)
        is_lone = np.bincount(samples.groups)[errors.groups] == 1
        lone_variances = errors.subset(np.flatnonzero(is_lone)).variances
        errors = errors.subset(np.flatnonzero(~is_lone))
        field_samples = replace(samples, noise=samples.noise + lone_variances, group_variances=None)
        neighbours = self._effort.neighbours
        if self._effort.samples is None and len(samples) <= _MOST_SAMPLES_FOR_MORE_NEIGHBOURS:
            neighbours = 2 * neighbours + 1
        index = Index.along(self.description, field_samples)
        terms = Conditioning.build(index, self.threads, self._effort.samples, neighbours)
        levelling = Levelling.of(self.description, terms, samples.drift, errors)
        return _Parts(errors, lone_variances, field_samples, terms, levelling)

    def _weights_of(self, unknowns: Floats) -> Floats:
        return unknowns[:, len(self.samples.drift) :]

    def _levelled_values(self, levelling: Levelling) -> Floats:
        weights = self._weights_of(levelling.means(self.samples.residuals()))
        return self.samples.values - self._parts.errors.at_samples(weights)

    def _solver_of(self, *values: Floats) -> LocalSolver:
        return self._local.for_samples(replace(self._parts.field_samples, values=np.vstack(values)))

    @once
    def _levelled(self) -> LocalSolver:
        return self._solver_of(self._levelled_values(self._parts.levelling))

    @property
    def levelled(self) -> Solver:
        """The local solver of the values less their groups' estimated errors."""
        return self._levelled

    @once
    def _probes(self) -> Floats:
        """Each weight's probes are scaled to its variance, which is known more precisely."""
        levelling = self._parts.levelling
        probes = levelling.probes(self._effort.probes)
        return self._weights_of(
            probes * levelling.deviations(probes) / np.linalg.norm(probes, axis=0)
        )

    @once
    def _probed(self) -> LocalSolver:
        """The solver of the levelled values, and then of the probes."""
        errors = self._parts.errors.at_samples(self._probes)
        return self._solver_of(self._levelled.samples.values, errors)

    def predict(self, request: Request) -> None:
        """Fills the request's means and variances."""
        if not request.needs_variance:
            self._levelled.predict(request)
            return
        sets = len(request.mean)
        for targets, part in request.scattered(_TARGETS_AT_ONCE, request.targets.cells()):
            kriged = np.empty((len(self._probed.samples.values), *targets.shape))
            self._probed.predict(replace(part, mean=kriged))
            part.mean[:] = kriged[:sets]
            part.variance[:] += np.einsum("kij,kij->ij", kriged[sets:], kriged[sets:])

    def levelling_variances(self, nodes: WeightedSets, drift: Floats) -> Floats:
        """What the uncertainty of the groups' errors adds to the variance of each weighted sum."""
        totals = nodes.sums(np.ones(len(nodes.weights)))
        # Kriging is linear in the drift, so every node may have its set's mean of that.
        mean_drift = (drift / np.where(totals == 0, 1, totals))[:, nodes.owners]
        targets = Scatter(nodes.positions, features=nodes.features)
        kriged = np.empty((len(self._probed.samples.values), *targets.shape))
        unused = np.empty(targets.shape)
        self._probed.fill(
            Request(targets, list(mean_drift), kriged, unused, self.threads, needs_variance=False)
        )
        probes = np.nan_to_num(kriged[len(self.samples.values) :, 0])
        return np.sum(nodes.sums(probes) ** 2, axis=0)

    @property
    def max_folds(self) -> int:
        """The most folds that are validated, as the errors are estimated afresh for each."""
        return limits.MAX_LEVELLED_FOLDS

    def hold_out(self, folds: Integers, wanted: Integers | None = None) -> tuple[Floats, Floats]:
        """Estimates the groups' errors without each fold, and predicts the fold's readings."""
        labels = np.unique(folds[folds >= 0])
        if len(labels) == len(self.samples):
            return self._leave_one_out(folds, wanted)
        if wanted is None:
            wanted = np.arange(len(folds))
        results = np.full((len(self.samples.values) + 1, len(folds)), np.nan)
        with progress("Validating", len(labels)) as stage:
            for label in labels:
                rows = wanted[folds[wanted] == label]
                if len(rows) and (folds != label).any():
                    with stage.part(1):
                        results[:, rows] = self._hold_out_fold(folds == label, rows)[:, rows]
        return results[:-1], results[-1]

    def _hold_out_fold(self, held: Booleans, wanted: Integers) -> Floats:
        """Rows with the means of each set of values, and then the variances."""
        parts = self._parts
        assert self.samples.groups is not None
        levelling = parts.levelling.without(held, self.description, parts.terms)
        # The weights of a group that is held out whole keep their prior, and need no probes.
        is_seen = np.isin(parts.errors.groups, self.samples.groups[~held])
        probes = self._weights_of(levelling.probes(self._effort.probes)) * is_seen
        solver = self._solver_of(self._levelled_values(levelling), parts.errors.at_samples(probes))
        errors, variances, levelling_variances = self._misses(solver, np.where(held, 0, -1), wanted)
        variances += levelling_variances + parts.errors.subset(np.flatnonzero(~is_seen)).variances
        return np.vstack([self.samples.values - errors, variances])

    def _misses(
        self, solver: LocalSolver, folds: Integers, wanted: Integers | None
    ) -> tuple[Floats, Floats, Floats]:
        """The held-out errors, their variances given the weights, and those from the weights."""
        sets = len(self.samples.values)
        means, variances = solver.hold_out(folds, wanted)
        misses = solver.samples.values - means
        variances = variances + self._parts.lone_variances
        return misses[:sets], variances, np.sum(misses[sets:] ** 2, axis=0)

    def _leave_one_out(self, folds: Integers, wanted: Integers | None) -> tuple[Floats, Floats]:
        """The weights have seen each sample, and its leverage on them undoes that."""
        errors, variances, levelling_variances = self._misses(self._probed, folds, wanted)
        leverages = levelling_variances / np.maximum(variances + self.samples.noise, 1e-300)
        remaining = 1 - np.minimum(leverages, _LARGEST_LEVERAGE)
        return self.samples.values - errors / remaining, variances + levelling_variances / remaining

    def with_values(self, values: Floats) -> "LevelledSolver":
        """A solver for other values, which shares this one's least squares."""
        return LevelledSolver(self._local.with_values(values), self._effort, self._parts)

    def system_near(self, positions: Floats) -> System:
        """The dense system of the samples that matter at the positions, with their errors."""
        return self._local.system_near(positions)

    def coefficients(self, functions: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """The trend that is estimated along with the groups' errors."""
        if len(functions):
            return self._local.coefficients(functions, variances)
        levelling = self._parts.levelling
        means = levelling.means(self.samples.values[:1])[0]
        return means[: levelling.trend_size], levelling.trend_covariance()

    def group_weights(self) -> tuple[GroupErrors, Floats, Floats]:
        """The errors of the groups that have several samples, as `Solver.group_weights` says."""
        parts = self._parts
        means = self._weights_of(parts.levelling.means(self.samples.residuals()))[0]
        return parts.errors, means, np.linalg.norm(self._probes, axis=0)

    def likelihood_terms(self, max_dense_samples: int) -> LikelihoodTerms:
        """The terms for the readings, with their groups' errors."""
        return self._local.likelihood_terms(max_dense_samples)

    @property
    def caution(self) -> str:
        """That of the local solver."""
        return self._local.caution
