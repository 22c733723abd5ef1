"""The pilot, which is the first candidate, and the transform that is estimated along with it."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..kernels import Matern, Nugget
from ..statistics.likelihood import VecchiaLikelihood
from ..statistics.transforms import BoxCox, Identity, NormalScore, Transform, TransformSpec
from ..statistics.trends import Trend
from . import policy
from .candidates import Candidate, CandidateFitter, CandidateSpec


def is_amount(values: Floats) -> bool:
    """Whether the values are skewed or often 0, and so near to 0 that a map might pass below it."""
    standardised = (values - values.mean()) / values.std()
    is_skewed = np.mean(standardised**3) > policy.AMOUNT_SKEWNESS
    has_zeros = np.count_nonzero(values == 0) >= policy.AMOUNT_ZEROS
    is_near_zero = values.mean() < policy.AMOUNT_MEAN_IN_DEVIATIONS * values.std()
    return bool(values.min() >= 0 and (is_skewed or has_zeros) and is_near_zero)


def build_transform(spec: TransformSpec, values: Floats, *, known_mean: bool) -> Transform:
    """The transform of `values` that `spec` stands for. An open Box-Cox power is taken as 1."""
    if spec.name is None:
        return Identity()
    if spec.name == "normal_score":
        return NormalScore.over(values)
    if spec.name == "log":
        return BoxCox.logarithm(values)
    power = 1 if spec.power is None else spec.power
    if spec.name == "auto" and power == 1 and not is_amount(values):
        return Identity()
    return BoxCox.over(values, power, spec.shift, known_mean)


def _likeliest_power(
    fitter: CandidateFitter, spec: TransformSpec, candidate: Candidate | None
) -> float:
    """The Box-Cox power under a candidate's correlations, or else for independent samples."""
    values = fitter.training.raw.values[0] + spec.shift
    positive = values[values > 0]
    powers = np.array(policy.POWERS)
    if len(positive) < len(values):
        powers = powers[powers >= policy.MIN_POWER_WITH_ZEROS]
    # Over the geometric mean, every power has a Jacobian of 1.
    logs = np.log(np.maximum(values, policy.ZERO_AS_SHARE_OF_LEAST * positive.min()))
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

    caution = policy.POWER_CAUTION if spec.name == "auto" else policy.POWER_CAUTION_IF_REQUESTED
    losses = freedom / 2 * np.log(np.maximum(quadratics, 1e-300)) + caution * (1 - powers) ** 2
    return float(powers[np.argmin(losses)])


def fit_pilot(fitter: CandidateFitter, trend: Trend, transform_spec: TransformSpec) -> Candidate:
    """Fits an isotropic Matérn and a nugget, in turn with the Box-Cox power if that is open."""
    values = fitter.all_values
    starts = (policy.LONG_START, policy.SHORT_START)

    def spec_with(power: float | None) -> CandidateSpec:
        settled = replace(transform_spec, power=power)
        transform = build_transform(settled, values, known_mean=trend.has_known_mean)
        return CandidateSpec(Matern() + Nugget(), trend, transform)

    if not transform_spec.has_open_power or values.min() + transform_spec.shift < 0:
        return fitter.fit(spec_with(transform_spec.power), starts)

    power = _likeliest_power(fitter, transform_spec, None)
    pilot = fitter.fit(spec_with(power), starts)
    for _ in range(policy.MAX_POWER_ROUNDS - 1):
        previous = power
        power = _likeliest_power(fitter, transform_spec, pilot)
        if power == previous:
            break
        pilot = fitter.fit_from(spec_with(power), pilot)
    return pilot
