"""Chooses the kernel, the trend and the transform. docs/automatic.md explains the method."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..core.progress import Progress, progress
from ..errors import KrigingError
from ..kernels import Exponential, Kernel, Matern, Nugget, RationalQuadratic, Spherical
from ..neighborhoods import Neighbors
from ..solvers.choice import MOST_EXACT
from ..transforms import BoxCox, Identity, NormalScore, Transform, Wish
from ..trends import Trend
from .candidates import TERMS, Candidate, Form, Workshop
from .scores import EDGE
from .survey import Survey
from .trials import Trial, Trials

# What an addition must gain on the held-out blocks: so many times 1 / n of the loss, and for
# more than MOST_EXACT samples a share of it too, which is a tenth if they leave no wide gaps.
PRICES = {
    "smoothness": (0.5, 0.005),
    "anisotropy": (0.5, 0.0),
    "nested": (0.5, 0.05),
    "spherical": (2.0, 0.01),
    "linear": (3.0, 0.05),
    "power": (-3.0, 0.005),  # the likelihood has asked for it already
    "normal_score": (2.0, 0.1),
}
STRUCTURE = 3.0  # in log-likelihood over a pure nugget; noise alone seldom gains as much
ENOUGH = 30  # samples, for nesting, for normal scores and for a verdict of no structure
SLOPING = 0.85  # of the variance
FLAT = 4  # the longest side of the samples' box over the shortest
MOST_SCALES = 40
COVERAGE = 0.92, 0.97
_STARTS = (0.2, 0.2, 0), (0.03, 0.05, 0)
_STEPS = 10


@dataclass(frozen=True, eq=False)
class Entry:
    kernel: Kernel
    trend: Trend
    transform: Transform
    trial: Trial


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


class _Contest:
    """Candidates, each varied from the best so far."""

    def __init__(self, shop: Workshop, neighbors: Neighbors, stage: Progress) -> None:
        self.shop, self.stage, raw = shop, stage, shop.survey.raw
        # Repeats at a place, and the many zeros of a rare event, say little of the structure.
        commonest = np.unique(raw.values, return_counts=True)[1].max()
        self.count = int(min(len(np.unique(raw.places)), 2 * (len(raw) - commonest + 1)))
        self.trials = Trials(shop.survey.raw, neighbors, shop.threads)
        self.results: list[tuple[float, Candidate, Trial]] = []

    @property
    def best(self) -> Candidate:
        return self.results[0][1]

    def loss(self, candidate: Candidate) -> float:
        return next((loss for loss, other, _ in self.results if other is candidate), np.inf)

    def _price(self, form: Form) -> float:
        terms, transform = form.kernel.terms, form.transform
        features = {
            "smoothness": isinstance(terms[0], Matern | Spherical),
            "anisotropy": any({"anisotropy", "length_scale"} & {*term.free} for term in terms),
            "nested": len(terms) > 2,
            "spherical": isinstance(terms[0], Spherical),
            "linear": form.trend.degree > 0,
            "power": isinstance(transform, BoxCox) and not transform.straight,
            "normal_score": isinstance(transform, NormalScore),
        }
        shares = 1 / self.count, (self.count > MOST_EXACT) * (1 if self.trials.has_gaps else 0.1)
        return sum(float(np.dot(PRICES[name], shares)) for name in PRICES if features[name])

    def enter(self, candidate: Candidate) -> Candidate:
        if np.isfinite(candidate.value):
            trial = self.trials(candidate, self.shop.survey.known_mean(candidate.form.trend))
            loss = (2 * np.log(trial.crps + 1e-300) + np.log(trial.rmse + 1e-300)) / 3
            loss = np.nan_to_num(loss + self._price(candidate.form), nan=np.inf)
            self.results.append((loss, candidate, trial))
            self.results.sort(key=lambda result: result[0])
        self.stage.done += 1
        return candidate

    def vary(self, base: Candidate, **changes: Kernel | Trend | Transform | bool) -> Candidate:
        return self.enter(self.shop.fit(replace(base.form, **changes), base))  # type: ignore[arg-type]


def _try_anisotropy(contest: _Contest, pilot: Candidate) -> Candidate:
    shop = contest.shop
    form = replace(pilot.form, kernel=Matern(anisotropy="fit") + Nugget())
    turned, domain = shop.fit(form, pilot), pilot.samples.domain
    sides = np.array(domain.spans[: domain.spatial_dims])
    if 1e-5 * sides.max() < sides.min() < sides.max() / FLAT:
        layered = shop.fit_to_box(form)
        turned = max(turned, layered, key=lambda candidate: candidate.value)
        shop.forget_metric()
    return contest.enter(shop.fit(form, turned) if shop.adopt_metric(turned) else turned)


def _try_scales(contest: _Contest, single: Candidate) -> Candidate:
    """In many dimensions, the axes are seldom in one unit or of one importance."""
    form = replace(single.form, kernel=RationalQuadratic(length_scale="each") + Nugget())
    scaled = contest.shop.fit_to_box(form)
    if contest.shop.adopt_metric(scaled):
        scaled = contest.shop.fit(form, scaled)
    return contest.enter(scaled)


def _try_transforms(contest: _Contest, single: Candidate, wish: Wish) -> Candidate:
    """Returns the candidate with the best transform."""
    values, tried = contest.shop.all_values, [single]
    if not single.form.transform.straight:
        tried.append(contest.vary(single, transform=_transform_of(wish, values, 1.0, False)))
    if contest.count >= ENOUGH:
        tried.append(contest.vary(single, transform=NormalScore.over(values)))
    return min(tried, key=contest.loss)


def _try_kernels(contest: _Contest, single: Candidate) -> None:
    count, dims = contest.count, single.samples.domain.spatial_dims
    template, fitted = single.form.kernel.terms[0], single.kernel.terms[0]
    shape = template.parameters["anisotropy"]
    if count > TERMS / 4:
        contest.vary(single, balanced=True)
    if 0.3 < fitted.parameters["nu"] < 1:
        contest.vary(single, kernel=Exponential(anisotropy=shape) + Nugget())
    if count < ENOUGH:
        return
    contest.vary(single, kernel=template + Matern(nu=1.5, anisotropy=shape) + Nugget())
    if count <= MOST_EXACT:
        smooth, rough = Matern(nu=2.5, anisotropy=shape), Exponential(anisotropy=shape)
        contest.vary(single, kernel=smooth + rough + Nugget())
        if dims <= 3:
            contest.vary(single, kernel=Spherical(anisotropy=shape) + Nugget())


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


def _widened(candidate: Candidate, trial: Trial) -> Kernel:
    """Allows for the parameters' being estimates, and for intervals that miss the blocks."""
    if candidate.samples.noise.any():  # the sills would no longer be in proportion to it
        return candidate.kernel
    factor = 1 + 1.5 * len(candidate.theta) / len(candidate.samples)
    if len(trial.errors) >= 40 * ENOUGH:
        # Each third of the predictions, from the surest to the least sure, must be covered.
        sizes = (np.abs(trial.errors) / EDGE) ** 2
        least = max(np.quantile(third, COVERAGE[0]) for third in np.array_split(sizes, 3))
        factor = float(np.clip(max(min(factor, np.quantile(sizes, COVERAGE[1])), least), 0.25, 4))
    theta = candidate.theta + np.log(factor) * candidate.parameters.amplitudes
    return candidate.parameters.kernel_at(theta)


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
        contest = _Contest(shop, neighbors, stage)
        pilot = _pilot(shop, trend, wish)
        if not np.isfinite(contest.enter(pilot).value):
            raise KrigingError("No kernel could be fitted to these samples. Give one.")
        flat = shop.fit(replace(pilot.form, kernel=Nugget()))
        single, dims = pilot, survey.raw.domain.spatial_dims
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

    ranking = [
        Entry(_widened(candidate, trial), candidate.form.trend, candidate.form.transform, trial)
        for _, candidate, trial in contest.results
    ]
    return Choice(ranking, structured)
