"""The pilot, which is the first candidate, and the transform that is estimated along with it."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..kernels import Matern, Nugget
from ..statistics.likelihood import VecchiaLikelihood
from ..statistics.observation.model import Distribution
from ..statistics.transforms import (
    Bounded,
    BoxCox,
    Identity,
    Limits,
    NormalScore,
    Probit,
    Transform,
    TransformSpec,
)
from ..statistics.trends import Trend
from . import policy
from .candidates import Candidate, CandidateFitter, CandidateSpec


def _unbounded_transform(spec: TransformSpec, values: Floats, known_mean: bool) -> Transform:
    if spec.name is None:
        return Identity()
    if spec.name == "normal_score":
        return NormalScore.over(values)
    if spec.name == "log":
        return BoxCox.logarithm(values)
    power = 1 if spec.power is None else spec.power
    if spec.name == "auto" and power == 1:
        return Identity()
    return BoxCox.over(values, power, spec.shift, known_mean)


def build_transform(
    spec: TransformSpec,
    values: Floats,
    distribution: Distribution,
    limits: Limits,
    known_mean: bool,
) -> Transform:
    """The transform of `values` that `spec` stands for. An open Box-Cox power is taken as 1.

    For counts it is the link: the probit, or else a power that is 0 unless it is given.
    """
    transform: Transform
    if distribution == "binomial":
        transform = Probit()
    elif distribution != "poisson":
        transform = _unbounded_transform(spec, values, known_mean)
    elif spec.power is None:
        transform = BoxCox.logarithm(values)
    else:
        transform = BoxCox.over(values, spec.power, spec.shift, known_mean)
    return Bounded.around(transform, limits)


def transform_for(fitter: CandidateFitter, spec: TransformSpec, trend: Trend) -> Transform:
    """The transform of the fitter's samples that `spec` stands for."""
    distribution = fitter.training.observation.distribution
    known_mean = trend.has_known_mean
    return build_transform(spec, fitter.all_values, distribution, fitter.limits, known_mean)


def _caution(spec: TransformSpec) -> float:
    return policy.POWER_CAUTION if spec.name == "auto" else policy.POWER_CAUTION_IF_REQUESTED


def _likeliest_hidden_power(fitter: CandidateFitter, spec: TransformSpec, trend: Trend) -> float:
    """The Box-Cox power of a field behind bounds, counts or outliers, for independent samples."""
    training = fitter.training
    observation = training.observation
    samples = training.prepare(trend, Identity())
    powers = np.array(policy.POWERS)
    if not observation.is_of_counts and fitter.all_values.min() + spec.shift <= 0:
        powers = powers[powers >= policy.MIN_POWER_WITH_ZEROS]
    is_usually_logged = observation.is_of_counts or observation.has_non_detects  # in the field
    usual_power = 0 if is_usually_logged else 1

    def loss(power: float) -> float:
        transform = transform_for(fitter, replace(spec, name="boxcox", power=power), trend)
        propagation = training.propagation(samples, trend, transform, fitter.threads)
        doubt = _caution(spec) * (power - usual_power) ** 2
        if observation.is_of_counts:
            return -propagation.marginal.log_likelihood + doubt
        rows, weights = propagation.marginal_sample
        inputs = samples.rows[rows]
        is_exact = ~observation.is_censored[inputs]
        shifted = observation.values[inputs[is_exact]] + spec.shift
        logs = np.log(np.maximum(shifted, _least_positive(fitter.all_values + spec.shift)))
        jacobian = (power - 1) * float(weights[is_exact] @ logs)
        return -propagation.marginal.log_likelihood - jacobian + doubt

    return float(min(powers, key=loss))


def _least_positive(values: Floats) -> float:
    """What stands for a zero in the Jacobian."""
    return policy.ZERO_AS_SHARE_OF_LEAST * float(values[values > 0].min())


def _likeliest_power(
    fitter: CandidateFitter, spec: TransformSpec, candidate: Candidate | None
) -> float:
    """The Box-Cox power under a candidate's correlations, or else for independent samples."""
    values = fitter.training.main_values + spec.shift
    powers = np.array(policy.POWERS)
    if values.min() <= 0:
        powers = powers[powers >= policy.MIN_POWER_WITH_ZEROS]
    # Over the geometric mean, every power has a Jacobian of 1.
    logs = np.log(np.maximum(values, _least_positive(values)))
    ratios = values / np.exp(logs.mean())
    transformed = np.array(
        [BoxCox.over(ratios, power, shift=0, known_mean=True).forward(ratios) for power in powers]
    )

    if candidate is None:
        samples = replace(fitter.training.raw, values=transformed)
        quadratics = np.sum(samples.residuals() ** 2, axis=1)
        freedom = len(samples) - len(samples.drift)
    else:
        samples = replace(candidate.samples, values=transformed)
        description = candidate.parameters.setting(candidate.theta).description
        likelihood = fitter.objective(samples, balanced=True)(description)
        quadratics = likelihood.terms.quadratics
        freedom = likelihood.degrees_of_freedom
        if freedom < len(samples) - len(samples.drift):
            # Only some of Vecchia's terms count, and the Jacobian is that of their samples.
            assert isinstance(likelihood, VecchiaLikelihood)
            terms = likelihood.conditioning
            excess = logs[terms.ranks[terms.subjects]].mean() - logs.mean()
            quadratics = quadratics / np.exp(2 * powers * excess)

    losses = freedom / 2 * np.log(np.maximum(quadratics, 1e-300))
    losses += _caution(spec) * (1 - powers) ** 2
    return float(powers[np.argmin(losses)])


def fit_pilot(fitter: CandidateFitter, trend: Trend, transform_spec: TransformSpec) -> Candidate:
    """Fits an isotropic Matérn and a nugget, in turn with the Box-Cox power if that is open."""
    values = fitter.all_values
    starts = [policy.LONG_START, policy.SHORT_START]
    if fitter.training.observation.is_binary:  # which have no nugget to make a second maximum
        starts = starts[:1]

    def spec_with(power: float | None) -> CandidateSpec:
        transform = transform_for(fitter, replace(transform_spec, power=power), trend)
        return CandidateSpec(Matern() + Nugget(), trend, transform)

    if not transform_spec.has_open_power or values.min() + transform_spec.shift < 0:
        return fitter.fit(spec_with(transform_spec.power), starts)
    if not fitter.training.observation.is_plain:
        return fitter.fit(spec_with(_likeliest_hidden_power(fitter, transform_spec, trend)), starts)

    power = _likeliest_power(fitter, transform_spec, None)
    pilot = fitter.fit(spec_with(power), starts)
    for _ in range(policy.MAX_POWER_ROUNDS - 1):
        previous = power
        power = _likeliest_power(fitter, transform_spec, pilot)
        if power == previous:
            break
        pilot = fitter.fit_from(spec_with(power), pilot)
    return pilot
