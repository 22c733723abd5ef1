"""Chooses the kernel, the trend and the transform. docs/automatic.md explains the method."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..core.progress import progress
from ..errors import KrigingError
from ..kernels import Exponential, Matern, Nugget, RationalQuadratic, Shared, Spherical
from ..kernels.base import Term
from ..kernels.coregion import coregionalised
from ..solvers import limits
from ..solvers.neighborhoods import Neighbors
from ..statistics.training_data import TrainingData
from ..statistics.transforms import BoxCox, Identity, NormalScore, Transform, TransformSpec
from ..statistics.trends import Trend
from .candidates import TERMS, Candidate, CandidateFitter, CandidateSpec
from .ranking import ENOUGH, Ranking, ScoredCandidate

STRUCTURE = 3.0  # in log-likelihood over a pure nugget; noise alone seldom gains as much
SLOPING = 0.85  # of the variance
FLAT = 4  # the longest side of the samples' box over the shortest
MOST_SCALES = 40
_STARTS = (0.2, 0.2, 0), (0.03, 0.05, 0)
_STEPS = 10


@dataclass(frozen=True, eq=False)
class Choice:
    ranking: list[ScoredCandidate]  # the chosen one first
    structured: bool


def _needs_floor(values: Floats) -> bool:
    """Whether the values are an amount: skewed, or often 0, and near enough to 0 to pass it."""
    deviations = (values - values.mean()) / values.std()
    piled = np.mean(deviations**3) > 0.3 or np.count_nonzero(values == 0) > 1
    return bool(values.min() >= 0 and piled and values.mean() < 6 * values.std())


def _transform_of(
    transform_spec: TransformSpec, values: Floats, power: float, known_mean: bool
) -> Transform:
    if transform_spec.name == "auto" and power == 1 and not _needs_floor(values):
        return Identity()
    if transform_spec.name in ("auto", "boxcox"):
        return BoxCox.over(values, power, transform_spec.shift, known_mean)
    if transform_spec.name == "log":
        return BoxCox.over(values, 0.0, 0.0, True, endless=True)
    return Identity() if transform_spec.name is None else NormalScore.over(values)


def _pilot(fitter: CandidateFitter, trend: Trend, transform_spec: TransformSpec) -> Candidate:
    """An isotropic Matérn, fitted in turn with the Box-Cox power if that is free."""
    values, known = fitter.all_values, trend.degree < 0
    free = (
        transform_spec.power is None
        and transform_spec.name in ("auto", "boxcox")
        and values.min() + transform_spec.shift >= 0
    )
    caution = 3.0 if transform_spec.name == "auto" else 0.5
    power = (
        fitter.likeliest_power(transform_spec.shift, None, caution)
        if free
        else transform_spec.power
    )
    pilot = None
    for _ in range(3):
        transform = _transform_of(transform_spec, values, 1 if power is None else power, known)
        pilot = fitter.fit(CandidateSpec(Matern() + Nugget(), trend, transform), pilot, _STARTS)
        if not free or power == (
            power := fitter.likeliest_power(transform_spec.shift, pilot, caution)
        ):
            break
    assert pilot is not None
    return pilot


def secondary_transform(
    training: TrainingData, transform_spec: TransformSpec, automatic: bool, threads: int | None
) -> Transform:
    """A Box-Cox power for a skewed variable, if the model is `automatic`."""
    trend = training.trend("constant")
    if transform_spec.name == "auto" and automatic and _needs_floor(training.raw.values[0]):
        transform_spec = TransformSpec("boxcox")
    return settle_transform(training, trend, transform_spec, threads)


def settle_transform(
    training: TrainingData, trend: Trend, transform_spec: TransformSpec, threads: int | None
) -> Transform:
    """The transform for a kernel that is not to be chosen."""
    power = transform_spec.power
    if transform_spec.name == "auto":
        return Identity()
    if transform_spec.name == "boxcox" and power is None:
        plain = trend if trend.degree >= 0 else training.trend("constant")
        quiet = replace(training, raw=replace(training.raw, noise=np.zeros(len(training.raw))))
        found = _pilot(CandidateFitter(quiet, plain, threads), plain, transform_spec).form.transform
        assert isinstance(found, BoxCox)
        power = found.power
    return _transform_of(transform_spec, training.raw.values[0], power or 0.0, trend.degree < 0)


def _try_anisotropy(contest: Ranking, pilot: Candidate) -> Candidate:
    fitter = contest.fitter
    form = replace(pilot.form, kernel=Matern(anisotropy="fit") + Nugget())
    turned, domain = fitter.fit(form, pilot), pilot.samples.domain
    sides = np.array(domain.spans[: domain.spatial_dims])
    if not domain.timed and 1e-5 * sides.max() < sides.min() < sides.max() / FLAT:
        layered = fitter.fit_to_box(form)
        turned = max(turned, layered, key=lambda candidate: candidate.value)
        fitter.forget_metric()
    return contest.enter(fitter.fit(form, turned) if fitter.adopt_metric(turned) else turned)


def _try_scales(contest: Ranking, single: Candidate) -> Candidate:
    """In many dimensions, the axes are seldom in one unit or of one importance."""
    form = replace(single.form, kernel=RationalQuadratic(length_scale="each") + Nugget())
    scaled = contest.fitter.fit_to_box(form)
    if contest.fitter.adopt_metric(scaled):
        scaled = contest.fitter.fit(form, scaled)
    return contest.enter(scaled)


def _try_transforms(
    contest: Ranking, single: Candidate, transform_spec: TransformSpec
) -> Candidate:
    """Returns the candidate with the best transform."""
    values, tried = contest.fitter.all_values, [single]
    if not single.form.transform.straight:
        tried.append(
            contest.vary(single, transform=_transform_of(transform_spec, values, 1.0, False))
        )
    if contest.count >= ENOUGH:
        tried.append(contest.vary(single, transform=NormalScore.over(values)))
    return min(tried, key=contest.loss)


def _try_kernels(contest: Ranking, single: Candidate) -> None:
    count, dims = contest.count, single.samples.domain.spatial_dims
    template, fitted = single.form.kernel.terms[0], single.kernel.terms[0]
    shape = template.parameters["anisotropy"]
    if count > TERMS / 4:
        contest.vary(single, balanced=True)
    if 0.3 < fitted.parameters["nu"] < 1:
        contest.vary(single, kernel=Exponential(anisotropy=shape) + Nugget())
    if count < ENOUGH:
        return
    if single.samples.domain.mixes_units:
        _try_products(contest, single)
        return
    contest.vary(single, kernel=template + Matern(nu=1.5, anisotropy=shape) + Nugget())
    if count <= limits.MAX_EXACT_SAMPLES:
        smooth, rough = Matern(nu=2.5, anisotropy=shape), Exponential(anisotropy=shape)
        contest.vary(single, kernel=smooth + rough + Nugget())
        if dims <= 3:
            contest.vary(single, kernel=Spherical(anisotropy=shape) + Nugget())


def _try_products(contest: Ranking, single: Candidate) -> None:
    """The separable model, and a sum of that, of a field in space alone and of one in time."""
    domain, fitter = single.samples.domain, contest.fitter
    ground, time = tuple(range(domain.ground_dims)), domain.ground_dims
    shape = single.kernel.terms[0].parameters["anisotropy"]
    separable = Matern(anisotropy=shape, axes=ground) * Matern(axes=(time,))
    lasting = Exponential(anisotropy=shape, axes=ground) + Shared(axes=ground)
    for kernel in separable, lasting + Exponential(axes=(time,)) + separable:
        form = replace(single.form, kernel=kernel + Nugget())
        contest.enter(fitter.fit(form, starts=_STARTS))


def _linear_trend(training: TrainingData) -> Trend | None:
    trend = training.trend("linear")
    drift = training.prepare(trend, Identity()).drift
    try:
        trend.require_independent(drift)
    except KrigingError:
        return None
    return trend if len(training.raw) >= 4 * len(drift) else None


def _is_sloping(training: TrainingData, constant: Trend, linear: Trend) -> bool:
    """Whether a plane explains nearly all. A long range mimics it only among the samples."""
    before, after = (
        np.sum(training.prepare(trend, Identity()).residuals() ** 2) for trend in (constant, linear)
    )
    return bool(1e-20 * before < after < (1 - SLOPING) * before)


def choose(
    training: TrainingData,
    trend: Trend,
    transform_spec: TransformSpec,
    *,
    free_trend: bool,
    turns: bool,
    may_be_flat: bool,
    neighbors: Neighbors,
    threads: int | None,
) -> Choice:
    """`turns` allows anisotropy, and `may_be_flat` a kernel of a nugget alone."""
    with progress("Choosing a model", _STEPS) as stage:
        fitter = CandidateFitter(training, trend, threads)
        linear = _linear_trend(fitter.training) if free_trend else None
        if (
            linear
            and transform_spec.name in (None, "auto")
            and _is_sloping(fitter.training, trend, linear)
        ):
            trend, linear, transform_spec = linear, None, replace(transform_spec, power=1.0)
        contest = Ranking(fitter, neighbors, stage)
        pilot = _pilot(fitter, trend, transform_spec)
        if training.raw.domain.timed and np.isfinite(pilot.value) and fitter.adopt_metric(pilot):
            pilot = fitter.fit(pilot.form, pilot)
        if not np.isfinite(contest.enter(pilot).value):
            raise KrigingError("No kernel could be fitted to these samples. Give one.")
        flat = fitter.fit(replace(pilot.form, kernel=Nugget()))
        single, dims = pilot, training.raw.domain.ground_dims
        if turns and contest.count >= 5 * dims:
            single = _try_anisotropy(contest, pilot)
        structured = max(pilot.value, single.value - STRUCTURE) - flat.value > STRUCTURE
        _try_kernels(
            contest,
            _try_transforms(contest, single, transform_spec)
            if transform_spec == TransformSpec("auto")
            else single,
        )
        if 3 < dims <= min(contest.count / 5, MOST_SCALES):
            _try_scales(contest, contest.best)
        # On the way back from a curved transform, a slope would grow without bound.
        if linear and contest.best.form.transform.straight:
            contest.vary(contest.best, trend=linear)

        # An anisotropy, a trend or other scores may show what the pilot could not see.
        if not structured:
            contest.enter(flat)
            gain = contest.loss(flat) - contest.loss(contest.best)
            structured = gain * contest.count > 4 * STRUCTURE
            first = not structured and may_be_flat and contest.count >= ENOUGH
            contest.results.sort(key=lambda result: (result[1] is flat) != first)

    return Choice(contest.ranking(), structured)


def choose_jointly(
    training: TrainingData, alone: Choice, neighbors: Neighbors, threads: int | None
) -> Choice:
    """A linear model of coregionalisation, with the trend, transform and anisotropy that the
    value has chosen by itself.
    """
    best, count = alone.ranking[0], len(training.raw.domain.scales)
    trend, leading = training.trend(best.trend.given), max(best.kernel.terms, key=_spatial_sill)
    shape = leading.parameters.get("anisotropy")
    single = Matern(anisotropy=shape) + Nugget()
    nested = Exponential(anisotropy=shape) + Matern(nu=1.5, anisotropy=shape) + Nugget()
    with progress("Choosing a model", 2) as stage:
        contest = Ranking(fitter := CandidateFitter(training, trend, threads), neighbors, stage)
        for kernel in [single, nested][: 1 + (contest.count >= ENOUGH * count)]:
            form = CandidateSpec(coregionalised(kernel, count), trend, best.transform)
            found = fitter.fit(form, starts=_STARTS[:1])
            contest.enter(fitter.fit(form, found) if fitter.adopt_metric(found) else found)
    if not contest.results:
        raise KrigingError("No kernel could be fitted to these variables together. Give one.")
    return Choice(contest.ranking(), alone.structured)


def _spatial_sill(term: Term) -> float:
    return (term.amplitude or 0) * ("anisotropy" in term.parameters)
