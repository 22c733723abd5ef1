"""Chooses the kernel, the trend and the transform. docs/automatic.md explains the method."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..core.progress import progress
from ..errors import KrigingError
from ..kernels import Exponential, Matern, Nugget, RationalQuadratic, Shared, Spherical
from ..kernels.base import Term
from ..kernels.coregion import coregionalised
from ..neighborhoods import Neighbors
from ..solvers.choice import MOST_EXACT
from ..transforms import BoxCox, Identity, NormalScore, Transform, Wish
from ..trends import Trend
from .candidates import TERMS, Candidate, Form, Workshop
from .contest import ENOUGH, Contest, Entry
from .survey import Survey

STRUCTURE = 3.0  # in log-likelihood over a pure nugget; noise alone seldom gains as much
SLOPING = 0.85  # of the variance
FLAT = 4  # the longest side of the samples' box over the shortest
MOST_SCALES = 40
_STARTS = (0.2, 0.2, 0), (0.03, 0.05, 0)
_STEPS = 10


@dataclass(frozen=True, eq=False)
class Choice:
    ranking: list[Entry]  # the chosen one first
    structured: bool


def _needs_floor(values: Floats) -> bool:
    """Whether the values are an amount: skewed, or often 0, and near enough to 0 to pass it."""
    deviations = (values - values.mean()) / values.std()
    piled = np.mean(deviations**3) > 0.3 or np.count_nonzero(values == 0) > 1
    return bool(values.min() >= 0 and piled and values.mean() < 6 * values.std())


def _transform_of(wish: Wish, values: Floats, power: float, known_mean: bool) -> Transform:
    if wish.name == "auto" and power == 1 and not _needs_floor(values):
        return Identity()
    if wish.name in ("auto", "boxcox"):
        return BoxCox.over(values, power, wish.shift, known_mean)
    if wish.name == "log":
        return BoxCox.over(values, 0.0, 0.0, True, endless=True)
    return Identity() if wish.name is None else NormalScore.over(values)


def _pilot(shop: Workshop, trend: Trend, wish: Wish) -> Candidate:
    """An isotropic Matérn, fitted in turn with the Box-Cox power if that is free."""
    values, known = shop.all_values, trend.degree < 0
    free = wish.power is None and wish.name in ("auto", "boxcox") and values.min() + wish.shift >= 0
    caution = 3.0 if wish.name == "auto" else 0.5
    power = shop.likeliest_power(wish.shift, None, caution) if free else wish.power
    pilot = None
    for _ in range(3):
        transform = _transform_of(wish, values, 1 if power is None else power, known)
        pilot = shop.fit(Form(Matern() + Nugget(), trend, transform), pilot, _STARTS)
        if not free or power == (power := shop.likeliest_power(wish.shift, pilot, caution)):
            break
    assert pilot is not None
    return pilot


def secondary_transform(
    survey: Survey, wish: Wish, automatic: bool, threads: int | None
) -> Transform:
    """A Box-Cox power for a skewed variable, if the model is `automatic`."""
    trend = survey.trend("constant")
    if wish.name == "auto" and automatic and _needs_floor(survey.raw.values[0]):
        wish = Wish("boxcox")
    return settle_transform(survey, trend, wish, threads)


def settle_transform(survey: Survey, trend: Trend, wish: Wish, threads: int | None) -> Transform:
    """The transform for a kernel that is not to be chosen."""
    power = wish.power
    if wish.name == "auto":
        return Identity()
    if wish.name == "boxcox" and power is None:
        plain = trend if trend.degree >= 0 else survey.trend("constant")
        quiet = replace(survey, raw=replace(survey.raw, noise=np.zeros(len(survey.raw))))
        found = _pilot(Workshop(quiet, plain, threads), plain, wish).form.transform
        assert isinstance(found, BoxCox)
        power = found.power
    return _transform_of(wish, survey.raw.values[0], power or 0.0, trend.degree < 0)


def _try_anisotropy(contest: Contest, pilot: Candidate) -> Candidate:
    shop = contest.shop
    form = replace(pilot.form, kernel=Matern(anisotropy="fit") + Nugget())
    turned, domain = shop.fit(form, pilot), pilot.samples.domain
    sides = np.array(domain.spans[: domain.spatial_dims])
    if not domain.timed and 1e-5 * sides.max() < sides.min() < sides.max() / FLAT:
        layered = shop.fit_to_box(form)
        turned = max(turned, layered, key=lambda candidate: candidate.value)
        shop.forget_metric()
    return contest.enter(shop.fit(form, turned) if shop.adopt_metric(turned) else turned)


def _try_scales(contest: Contest, single: Candidate) -> Candidate:
    """In many dimensions, the axes are seldom in one unit or of one importance."""
    form = replace(single.form, kernel=RationalQuadratic(length_scale="each") + Nugget())
    scaled = contest.shop.fit_to_box(form)
    if contest.shop.adopt_metric(scaled):
        scaled = contest.shop.fit(form, scaled)
    return contest.enter(scaled)


def _try_transforms(contest: Contest, single: Candidate, wish: Wish) -> Candidate:
    """Returns the candidate with the best transform."""
    values, tried = contest.shop.all_values, [single]
    if not single.form.transform.straight:
        tried.append(contest.vary(single, transform=_transform_of(wish, values, 1.0, False)))
    if contest.count >= ENOUGH:
        tried.append(contest.vary(single, transform=NormalScore.over(values)))
    return min(tried, key=contest.loss)


def _try_kernels(contest: Contest, single: Candidate) -> None:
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
    if count <= MOST_EXACT:
        smooth, rough = Matern(nu=2.5, anisotropy=shape), Exponential(anisotropy=shape)
        contest.vary(single, kernel=smooth + rough + Nugget())
        if dims <= 3:
            contest.vary(single, kernel=Spherical(anisotropy=shape) + Nugget())


def _try_products(contest: Contest, single: Candidate) -> None:
    """The separable model, and a sum of that, of a field in space alone and of one in time."""
    domain, shop = single.samples.domain, contest.shop
    ground, time = tuple(range(domain.ground_dims)), domain.ground_dims
    shape = single.kernel.terms[0].parameters["anisotropy"]
    separable = Matern(anisotropy=shape, axes=ground) * Matern(axes=(time,))
    lasting = Exponential(anisotropy=shape, axes=ground) + Shared(axes=ground)
    for kernel in separable, lasting + Exponential(axes=(time,)) + separable:
        form = replace(single.form, kernel=kernel + Nugget())
        contest.enter(shop.fit(form, starts=_STARTS))


def _linear_trend(survey: Survey) -> Trend | None:
    trend = survey.trend("linear")
    drift = survey.posed(trend, Identity()).drift
    try:
        trend.require_independent(drift)
    except KrigingError:
        return None
    return trend if len(survey.raw) >= 4 * len(drift) else None


def _is_sloping(survey: Survey, constant: Trend, linear: Trend) -> bool:
    """Whether a plane explains nearly all. A long range mimics it only among the samples."""
    before, after = (
        np.sum(survey.posed(trend, Identity()).residuals() ** 2) for trend in (constant, linear)
    )
    return bool(1e-20 * before < after < (1 - SLOPING) * before)


def choose(
    survey: Survey,
    trend: Trend,
    wish: Wish,
    *,
    free_trend: bool,
    turns: bool,
    may_be_flat: bool,
    neighbors: Neighbors,
    threads: int | None,
) -> Choice:
    """`turns` allows anisotropy, and `may_be_flat` a kernel of a nugget alone."""
    with progress("Choosing a model", _STEPS) as stage:
        shop = Workshop(survey, trend, threads)
        linear = _linear_trend(shop.survey) if free_trend else None
        if linear and wish.name in (None, "auto") and _is_sloping(shop.survey, trend, linear):
            trend, linear, wish = linear, None, replace(wish, power=1.0)
        contest = Contest(shop, neighbors, stage)
        pilot = _pilot(shop, trend, wish)
        if survey.raw.domain.timed and np.isfinite(pilot.value) and shop.adopt_metric(pilot):
            pilot = shop.fit(pilot.form, pilot)
        if not np.isfinite(contest.enter(pilot).value):
            raise KrigingError("No kernel could be fitted to these samples. Give one.")
        flat = shop.fit(replace(pilot.form, kernel=Nugget()))
        single, dims = pilot, survey.raw.domain.ground_dims
        if turns and contest.count >= 5 * dims:
            single = _try_anisotropy(contest, pilot)
        structured = max(pilot.value, single.value - STRUCTURE) - flat.value > STRUCTURE
        _try_kernels(
            contest, _try_transforms(contest, single, wish) if wish == Wish("auto") else single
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
    survey: Survey, alone: Choice, neighbors: Neighbors, threads: int | None
) -> Choice:
    """A linear model of coregionalisation, with the trend, transform and anisotropy that the
    value has chosen by itself.
    """
    best, count = alone.ranking[0], len(survey.raw.domain.scales)
    trend, leading = survey.trend(best.trend.given), max(best.kernel.terms, key=_spatial_sill)
    shape = leading.parameters.get("anisotropy")
    single = Matern(anisotropy=shape) + Nugget()
    nested = Exponential(anisotropy=shape) + Matern(nu=1.5, anisotropy=shape) + Nugget()
    with progress("Choosing a model", 2) as stage:
        contest = Contest(shop := Workshop(survey, trend, threads), neighbors, stage)
        for kernel in [single, nested][: 1 + (contest.count >= ENOUGH * count)]:
            form = Form(coregionalised(kernel, count), trend, best.transform)
            found = shop.fit(form, starts=_STARTS[:1])
            contest.enter(shop.fit(form, found) if shop.adopt_metric(found) else found)
    if not contest.results:
        raise KrigingError("No kernel could be fitted to these variables together. Give one.")
    return Choice(contest.ranking(), alone.structured)


def _spatial_sill(term: Term) -> float:
    return (term.amplitude or 0) * ("anisotropy" in term.parameters)
