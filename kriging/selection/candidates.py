"""Fits the candidates for the automatic model, all on one set of samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats
from ..covariance.description import prior_variance
from ..kernels import Kernel, Nugget, Sum
from ..kernels.space_time import with_speeds
from ..solvers.groups import among_readings, with_group_rows
from ..solvers.index import Index, leading_metric
from ..solvers.samples import Samples
from ..solvers.system import SingularSystemError
from ..solvers.vecchia import Conditioning
from ..statistics import limits
from ..statistics.estimation import require_information
from ..statistics.fisher_scoring import Optimum, maximise
from ..statistics.group_terms import GroupTerm, split_off_group_terms, with_group_terms
from ..statistics.likelihood import Objective, jitter_of, objective_of
from ..statistics.observation.propagation import Propagation
from ..statistics.parameters import Parameters
from ..statistics.priors import Prior
from ..statistics.training_data import TrainingData
from ..statistics.transforms import Identity, Limits, Transform
from ..statistics.trends import Trend
from . import policy

_THINNEST_SIDE = 1e-6  # in extents; it keeps the metric of a flat box finite


@dataclass(frozen=True, eq=False)
class CandidateSpec:
    """What a candidate is before it is fitted.

    Attributes
    ----------
    kernel : Kernel
        A kernel whose free parameters are to be estimated.
    trend : Trend
    transform : Transform
    balanced : bool
        Whether Vecchia's likelihood weighs all scales alike, in place of all samples.
    group_errors : tuple of str
        The kinds of the groups' errors whose variances are to be estimated.
    across_lines : bool
        Whether each term of the likelihood predicts a sample from other lines alone. Whatever the
        lines disagree about, even errors that change quickly along them, then goes to the nugget.
    """

    kernel: Kernel
    trend: Trend
    transform: Transform
    balanced: bool = False
    group_errors: tuple[str, ...] = ()
    across_lines: bool = False


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fitted candidate.

    Attributes
    ----------
    spec : CandidateSpec
    samples : Samples
        The samples under the candidate's trend and transform, with any variances of the groups.
    parameters : Parameters
        The meaning of `theta`. Their kernel ends with the terms of any errors of the groups.
    theta : array
        The estimates of the kernel's free parameters.
    log_posterior : float
        The log-likelihood plus the log prior at `theta`, or -inf if the fit failed.
    """

    spec: CandidateSpec
    samples: Samples
    parameters: Parameters
    theta: Floats
    log_posterior: float

    @property
    def kernel(self) -> Kernel:
        """The field's kernel, with all its parameters."""
        return split_off_group_terms(self.parameters.kernel_at(self.theta))[0]

    @property
    def failed(self) -> bool:
        """Whether the covariance matrix was singular at every start."""
        return not np.isfinite(self.log_posterior)

    def start_for(self, parameters: Parameters) -> Floats:
        """A start for another kernel's `parameters`, with the estimates that carry over to it."""
        fitted = self.parameters
        if parameters.terms == fitted.terms:
            return self.theta
        theta = _theta_at(policy.VARIATION_START, parameters)
        is_nested = sum(not isinstance(term, GroupTerm) for term in parameters.terms) > 2
        for index, term in enumerate(parameters.terms):
            source = len(self.spec.kernel.terms) - 1 if isinstance(term, Nugget) else 0
            names = ("anisotropy", "speed") if is_nested else term.free
            if isinstance(term, GroupTerm):
                if term not in fitted.terms:
                    continue
                source = fitted.terms.index(term)
                names = term.free
            for name in names:
                new_entries = parameters.positions_of(index, name)
                fitted_entries = fitted.positions_of(source, name)
                if new_entries and fitted_entries:
                    theta[new_entries] = self.theta[fitted_entries]
        if is_nested:
            spacing = len(self.samples) ** (-1 / fitted.domain.spatial_dims)
            theta[parameters.positions_of(0, "range")] = np.log(
                min(spacing, policy.MAX_NESTED_START_REACH)
            )
        return theta


def _theta_at(start: policy.Start, parameters: Parameters) -> Floats:
    return parameters.start(start.reach, start.nugget, 0)


def _shaped_like_box(theta: Floats, parameters: Parameters, sides: Floats) -> Floats:
    """A start whose first structure has ranges in proportion to `sides`, if it is anisotropic."""
    entries = parameters.positions_of(0, "anisotropy")
    if not entries:
        return theta
    middle = np.log(sides).mean()
    theta = theta.copy()
    theta[entries[: len(sides) - 1]] = (middle - np.log(sides))[:-1]
    theta[parameters.positions_of(0, "range")] += middle
    return theta


def _is_pure_nugget(spec: CandidateSpec) -> bool:
    """Such a candidate needs no sweeps, as the first pseudo-observations are already its own."""
    return len(spec.kernel.terms) == 1


def _without_free_nugget(kernel: Kernel) -> Kernel:
    """Single trials cannot tell a nugget: it gives the same chances as a smaller field does."""
    *structures, _ = Sum.parts_of(kernel)
    return Sum((*structures, Nugget(0.0))) if structures else kernel


def _without_few_ties(training: TrainingData) -> TrainingData:
    """The data with no limits, if so few samples lie at them that the search need not care."""
    observation = training.observation
    if observation.sides is None and not observation.has_many_bounds:
        return training.observed_as(limits=Limits())
    return training


class CandidateFitter:
    """Fits candidates to the same samples, which share the neighbours of Vecchia's likelihood.

    Any pseudo-observations are found along with the first candidate under each transform. The later
    ones take them over, which saves time and lets their likelihoods be compared.

    Attributes
    ----------
    training : TrainingData
        The data without its duplicate rows, which would be perfect evidence for a nugget of zero.
    all_values : array
        The credible values of all the rows, over which a transform is defined.
    limits : Limits
        Those that every transform keeps to.
    threads : int or None
    """

    def __init__(self, training: TrainingData, trend: Trend, threads: int | None) -> None:
        self.all_values = training.main_values
        self.limits = training.observation.limits
        training = training.subset(np.flatnonzero(~training.copies))
        self.training = _without_few_ties(training)
        self._latest: dict[Transform, Samples] = {}
        self.threads = threads
        require_information(self.training.prepare(trend, Identity()), None)
        self._conditioning: Conditioning | None = None
        self.forget_metric()

    def _find_neighbors(self, metric: Floats | None) -> None:
        raw = self.training.raw
        if len(raw) > limits.MAX_SAMPLES_FOR_EXACT_SEARCH:
            self._conditioning = None  # frees the old one before the next is allocated
            self._conditioning = Conditioning.build(Index(raw, metric), self.threads)

    def adopt_metric(self, candidate: Candidate) -> bool:
        """Finds neighbours afresh if the candidate is far from isotropic, and says if it did."""
        domain = candidate.samples.domain
        metric = leading_metric(candidate.kernel.describe(domain), domain.dims)
        if self._conditioning is None or metric is None:
            return False
        if not domain.timed and np.linalg.norm(metric, 2) < policy.MIN_ANISOTROPY_FOR_NEW_NEIGHBORS:
            return False
        self._find_neighbors(metric)
        return True

    def forget_metric(self) -> None:
        """Returns to the neighbours that no kernel has shaped."""
        self._find_neighbors(self.training.raw.domain.even_metric)

    def objective(
        self, samples: Samples, *, balanced: bool, across_lines: bool = False
    ) -> Objective:
        """The likelihood of `samples`, which are the training data under some trend and values.

        If they have `group_variances`, it takes a covariance that holds the groups' terms.
        """
        if samples.group_variances:
            samples = with_group_rows(samples)
        conditioning = self._across_lines if across_lines else self._conditioning
        if conditioning is None:
            return objective_of(samples, self.threads)
        terms = conditioning.over(samples)
        if samples.domain.group_rows:
            terms = replace(terms, points=terms.samples.points())
        if balanced:
            return objective_of(terms.balanced(policy.MAX_VECCHIA_TERMS), self.threads)
        return objective_of(terms.thinned(policy.MAX_VECCHIA_TERMS), self.threads)

    @cached_property
    def _across_lines(self) -> Conditioning:
        raw = self.training.raw
        index = Index(raw, raw.domain.even_metric)
        return Conditioning.build(
            index, self.threads, policy.MAX_TERMS_ACROSS_LINES, lines=raw.groups
        )

    def fit(self, spec: CandidateSpec, starts: Sequence[policy.Start]) -> Candidate:
        """Climbs from each of the starts, and keeps the best maximum."""
        samples, parameters = self._prepare(spec)
        thetas = [_theta_at(start, parameters) for start in starts]
        return self._climb(spec, samples, parameters, thetas)

    def fit_from(self, spec: CandidateSpec, similar: Candidate) -> Candidate:
        """Climbs from the estimates of a similar candidate."""
        samples, parameters = self._prepare(spec)
        return self._climb(spec, samples, parameters, [similar.start_for(parameters)])

    def fit_from_box(self, spec: CandidateSpec) -> Candidate:
        """Climbs from ranges in proportion to the sides of the samples' box, as in layered ground.

        The neighbours stay those of that shape, until `forget_metric` or `adopt_metric`.
        """
        domain = self.training.raw.domain
        sides = np.maximum(domain.spans[: domain.spatial_dims], _THINNEST_SIDE * domain.extent)
        stretches = np.ones(domain.dims)
        stretches[: len(sides)] = sides.max() / sides
        self._find_neighbors(np.diag(stretches))
        samples, parameters = self._prepare(spec)
        theta = _theta_at(policy.LONG_START, parameters)
        theta = _shaped_like_box(theta, parameters, sides / domain.extent)
        return self._climb(spec, samples, parameters, [theta])

    def refit_in_its_metric(self, candidate: Candidate) -> Candidate:
        """Fits a candidate again if its anisotropy calls for other neighbours, which then stay."""
        if self.adopt_metric(candidate):
            return self.fit_from(candidate.spec, candidate)
        return candidate

    def is_settled(self, candidate: Candidate) -> bool:
        """Whether a candidate's pseudo-observations were found under its own kernel."""
        return self._latest.get(candidate.spec.transform) is candidate.samples

    def settle(self, candidate: Candidate) -> Candidate:
        """Fits a candidate again, in turn with pseudo-observations of its own."""
        spec = candidate.spec
        samples = replace(candidate.samples, group_variances=None)
        return self._climb(spec, samples, candidate.parameters, [candidate.theta], in_turn=True)

    def evidence(self, candidate: Candidate) -> float:
        """The log posterior or, with pseudo-observations, the readings' own log-likelihood."""
        samples = candidate.samples
        if self.training.observation.is_plain or candidate.failed:
            return candidate.log_posterior
        description = candidate.kernel.describe(samples.domain)
        log_scale = self._propagation(candidate.spec, samples).log_scale(description, samples)
        description, readings = among_readings(description, samples)
        data = readings if self._conditioning is None else self._conditioning.over(readings)
        if isinstance(data, Conditioning):  # with all its terms, as the scale has all the samples
            data = replace(data, points=data.samples.points())
        jitter = jitter_of(prior_variance(description), readings.domain)
        try:
            return objective_of(data, self.threads)(description + jitter).value() + log_scale
        except SingularSystemError:
            return -np.inf

    def _propagation(self, spec: CandidateSpec, samples: Samples) -> Propagation:
        return self.training.propagation(samples, spec.trend, spec.transform, self.threads)

    def _samples_for(self, spec: CandidateSpec) -> tuple[Samples, float]:
        """The samples, with the latest pseudo-observations; and the field's variance."""
        samples = self.training.prepare(spec.trend, spec.transform)
        if self.training.observation.is_plain:
            return samples, float(np.mean(samples.residuals() ** 2))
        propagation = self._propagation(spec, samples)
        latest = None if _is_pure_nugget(spec) else self._latest.get(spec.transform)
        latest = latest or propagation.start()
        samples = replace(samples, values=latest.values, noise=latest.noise)
        return samples, propagation.marginal.variance

    def _prepare(self, spec: CandidateSpec) -> tuple[Samples, Parameters]:
        samples, variance = self._samples_for(spec)
        kernel = with_speeds(spec.kernel, samples.domain)
        if self.training.observation.is_binary:
            kernel = _without_free_nugget(kernel)
        domain = samples.domain
        if spec.group_errors:
            kernel = with_group_terms(kernel, spec.group_errors)
            domain = with_group_rows(samples).domain
        return samples, Parameters(kernel, domain, variance)

    def _climb(
        self,
        spec: CandidateSpec,
        samples: Samples,
        parameters: Parameters,
        thetas: list[Floats],
        in_turn: bool = False,
    ) -> Candidate:
        observation = self.training.observation
        readings = with_group_rows(samples) if spec.group_errors else samples
        prior = Prior(parameters, not (spec.transform.is_linear or observation.is_binary))
        profile = not (samples.noise.any() or prior.anchored)
        terms = min(len(samples), policy.MAX_VECCHIA_TERMS)
        tolerance = policy.TOLERANCE + policy.TOLERANCE_PER_TERM * terms

        def climb(data: Samples, theta: Floats) -> Optimum:
            objective = self.objective(data, balanced=spec.balanced, across_lines=spec.across_lines)
            return maximise(objective, parameters, theta, profile, tolerance, prior)

        best = Optimum(thetas[0], 0.0)
        if not in_turn:
            optima = [climb(readings, theta) for theta in thetas]
            best = max(optima, key=lambda optimum: optimum.value)
        is_first = not (observation.is_plain or spec.transform in self._latest)
        if in_turn or (is_first and not _is_pure_nugget(spec)):
            propagation = self._propagation(spec, readings)
            readings, best = propagation.in_turn(climb, parameters, readings, best)
            samples = replace(samples, values=readings.values, noise=readings.noise)
            self._latest[spec.transform] = samples
        if spec.group_errors:
            _, variances = split_off_group_terms(parameters.kernel_at(best.theta))
            samples = replace(samples, group_variances=variances)
        return Candidate(spec, samples, parameters, best.theta, best.value)
