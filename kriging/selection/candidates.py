"""Fits the candidates for the automatic model, all on one set of samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..kernels import Kernel, Nugget
from ..kernels.space_time import with_speeds
from ..solvers.index import Index, leading_metric
from ..solvers.samples import Samples
from ..solvers.vecchia import Conditioning
from ..statistics.estimation import FEW, require_information
from ..statistics.fisher_scoring import maximise
from ..statistics.likelihood import Objective, VecchiaLikelihood, objective_of
from ..statistics.parameters import Parameters
from ..statistics.priors import Prior
from ..statistics.training_data import TrainingData
from ..statistics.transforms import BoxCox, Identity, Transform
from ..statistics.trends import Trend

TERMS = 8000  # of Vecchia's likelihood; more would hardly move the estimates
POWERS = np.arange(11) / 10
LEAST_POWER_FOR_ZEROS = 0.2


@dataclass(frozen=True, eq=False)
class CandidateSpec:
    """What a candidate is before it is fitted."""

    kernel: Kernel
    trend: Trend
    transform: Transform
    balanced: bool = False  # the likelihood weighs every scale alike


@dataclass(frozen=True, eq=False)
class Candidate:
    form: CandidateSpec
    samples: Samples
    parameters: Parameters
    theta: Floats
    value: float  # the likelihood's logarithm, with the prior's

    @property
    def kernel(self) -> Kernel:
        return self.parameters.kernel_at(self.theta)

    def start_for(self, parameters: Parameters) -> Floats:
        """This fit's parameters, as far as they carry over to another kernel."""
        own, terms = self.parameters, parameters.terms
        if terms == own.terms:
            return self.theta
        theta = parameters.start(0.3, 0.1, 0)
        nested, spacing = len(terms) > 2, len(self.samples) ** (-1 / own.domain.spatial_dims)
        for index, term in enumerate(terms):
            source = len(own.terms) - 1 if isinstance(term, Nugget) else 0
            for name in ("anisotropy", "speed") if nested else term.free:
                if (slots := parameters.own(index, name)) and own.own(source, name):
                    theta[slots] = self.theta[own.own(source, name)]
        if nested:
            theta[parameters.own(0, "range")] = np.log(min(spacing, 0.075))
        return theta


class CandidateFitter:
    def __init__(self, training: TrainingData, trend: Trend, threads: int | None) -> None:
        # A row entered twice would be perfect evidence for a nugget of zero.
        self.training = training.subset(np.flatnonzero(~training.copies))
        self.all_values, self.threads = training.raw.values[0], threads
        require_information(self.training.prepare(trend, Identity()), None)
        self._conditioning: Conditioning | None = None
        self._condition(None)

    def _condition(self, metric: Floats | None) -> None:
        if len(self.training.raw) > FEW:
            self._conditioning = None  # before the next one is allocated
            metric = self.training.raw.domain.even_metric if metric is None else metric
            self._conditioning = Conditioning.build(Index(self.training.raw, metric), self.threads)

    def adopt_metric(self, candidate: Candidate) -> bool:
        """Finds neighbours afresh if the candidate is far from isotropic, and says if it did."""
        domain = candidate.samples.domain
        metric = leading_metric(candidate.kernel.describe(domain), domain.dims)
        if self._conditioning is None or metric is None:
            return False
        if not domain.timed and np.linalg.norm(metric, 2) < 4:
            return False
        self._condition(metric)
        return True

    def fit_to_box(self, form: CandidateSpec) -> Candidate:
        """From ranges in proportion to the sides of the samples' box, as in layered ground. The
        neighbours stay those of that shape.
        """
        domain = self.training.raw.domain
        sides = np.maximum(domain.spans[: domain.spatial_dims], 1e-6 * domain.extent)
        self._condition(np.diag(np.r_[sides.max() / sides, [1] * (domain.dims - len(sides))]))
        return self.fit(form, sides=sides / domain.extent)

    def forget_metric(self) -> None:
        self._condition(None)

    def _objective(self, samples: Samples, balanced: bool) -> Objective:
        if self._conditioning is None:
            return objective_of(samples, self.threads)
        terms = self._conditioning.over(samples)
        return objective_of(
            terms.balanced(TERMS) if balanced else terms.thinned(TERMS), self.threads
        )

    def fit(
        self,
        form: CandidateSpec,
        near: Candidate | None = None,
        starts: Sequence[tuple[float, float, float]] = ((0.2, 0.2, 0),),
        sides: Floats | None = None,
    ) -> Candidate:
        """Climbs from a like candidate, or else from each of the starts."""
        samples = self.training.prepare(form.trend, form.transform)
        parameters = Parameters(
            with_speeds(form.kernel, samples.domain),
            samples.domain,
            float(np.mean(samples.residuals() ** 2)),
        )
        objective, prior = (
            self._objective(samples, form.balanced),
            Prior(parameters, not form.transform.straight),
        )
        profile, tolerance = (
            not (samples.noise.any() or prior.anchored),
            0.02 + 2e-5 * min(len(samples), TERMS),
        )
        thetas = [near.start_for(parameters)] if near else [parameters.start(*s) for s in starts]
        if sides is not None and (own := parameters.own(0, "anisotropy")):
            middle = np.log(sides).mean()
            thetas[0][own[: len(sides) - 1]] = (middle - np.log(sides))[:-1]
            thetas[0][parameters.own(0, "range")] += middle
        optima = [maximise(objective, parameters, t, profile, tolerance, prior) for t in thetas]
        best = max(optima, key=lambda optimum: optimum.value)
        return Candidate(form, samples, parameters, best.theta, best.value)

    def likeliest_power(self, shift: float, near: Candidate | None, caution: float) -> float:
        """The Box-Cox power under a candidate's correlations, or with none. `caution` is the
        evidence, in log-likelihood, that takes the power from 1 to 0.
        """
        raw = self.training.raw if near is None else near.samples
        values = self.training.raw.values[0] + shift
        positive = values[values > 0]
        powers = POWERS[LEAST_POWER_FOR_ZEROS * (len(positive) < len(values)) <= POWERS]
        # Over the geometric mean, every power has a Jacobian of 1. A zero stands for a value
        # below those that were seen.
        logs = np.log(np.maximum(values, positive.min() / 2))
        ratios = values / np.exp(logs.mean())
        columns = [BoxCox.over(ratios, power, 0, True).forward(ratios) for power in powers]
        samples = replace(raw, values=np.array(columns))
        if near is None:
            quadratics, freedom = (
                np.sum(samples.residuals() ** 2, axis=1),
                len(raw) - len(raw.drift),
            )
        else:
            description = near.parameters.setting(near.theta).description
            likelihood = self._objective(samples, True)(description)
            quadratics, freedom = likelihood.quadratics, likelihood.freedom
            if freedom < len(raw) - len(raw.drift):  # the Jacobian is of these terms' samples
                assert isinstance(likelihood, VecchiaLikelihood)
                terms = likelihood.conditioning
                excess = logs[terms.ranks[terms.subjects]].mean() - logs.mean()
                quadratics = quadratics / np.exp(2 * powers * excess)
        losses = freedom / 2 * np.log(np.maximum(quadratics, 1e-300)) + caution * (1 - powers) ** 2
        return float(powers[np.argmin(losses)])
