"""Chooses the kernel, the trend and the transform. docs/automatic.md explains the method."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.progress import progress
from ..covariance.groups import GroupVariances
from ..errors import KrigingError
from ..kernels import Exponential, Matern, Nugget
from ..kernels.base import Term
from ..kernels.coregion import coregionalised
from ..solvers.neighborhoods import Neighbors
from ..statistics.training_data import TrainingData
from ..statistics.transforms import BoxCox, Identity, Transform, TransformSpec
from ..statistics.trends import Trend
from . import levelling, policy, variations
from .candidates import Candidate, CandidateFitter, CandidateSpec
from .limits import is_amount
from .pilot import build_transform, fit_pilot
from .ranking import Ranking, ScoredCandidate

_TYPICAL_CANDIDATES = 10  # for the progress bar
_ROUND_OFF = 1e-20  # a smaller share of a sum of squares is left by rounding alone


@dataclass(frozen=True, eq=False)
class Choice:
    """The result of the automatic selection.

    Attributes
    ----------
    ranking : list of ScoredCandidate
        All the candidates, with the chosen one first.
    has_structure : bool
        Whether the samples show any spatial correlation.
    group_variances : mapping or None
        Those of the groups' errors under the chosen candidate, if it has any.
    """

    ranking: list[ScoredCandidate]
    has_structure: bool
    group_variances: GroupVariances | None = None


def settle_transform(
    training: TrainingData, trend: Trend, transform_spec: TransformSpec, threads: int | None
) -> Transform:
    """The transform to go with a given kernel. An open Box-Cox power is estimated with a pilot."""
    if transform_spec.name == "auto":
        transform_spec = TransformSpec(None)
    if transform_spec.has_open_power:
        # A known mean and the noise are in transformed units, which are not yet settled.
        pilot_trend = training.trend("constant") if trend.has_known_mean else trend
        noiseless = replace(training.raw, noise=np.zeros(len(training.raw)))
        quiet = replace(training, raw=noiseless)
        quiet = quiet.observed_as(noise=np.zeros(len(training.observation.noise)))
        fitter = CandidateFitter(quiet, pilot_trend, threads)
        estimated = fit_pilot(fitter, pilot_trend, transform_spec).spec.transform.unbounded
        assert isinstance(estimated, BoxCox)
        transform_spec = replace(transform_spec, power=estimated.power)
    observation = training.observation
    return build_transform(
        transform_spec,
        training.main_values,
        observation.distribution,
        observation.limits,
        trend.has_known_mean,
    )


def secondary_transform(
    training: TrainingData, transform_spec: TransformSpec, automatic: bool, threads: int | None
) -> Transform:
    """The transform of a secondary variable. In an `automatic` model, an amount gets a Box-Cox."""
    if transform_spec.name == "auto" and automatic and is_amount(training.raw.values[0]):
        transform_spec = TransformSpec("boxcox")
    return settle_transform(training, training.trend("constant"), transform_spec, threads)


def _linear_trend(training: TrainingData) -> Trend | None:
    """The linear trend, if the samples determine it well enough."""
    trend = training.trend("linear")
    drift = training.prepare(trend, Identity()).drift
    try:
        trend.require_independent(drift)
    except KrigingError:
        return None
    if len(training.raw) < policy.MIN_SAMPLES_PER_TREND_TERM * len(drift):
        return None
    return trend


def _plane_explains_most(training: TrainingData, constant: Trend, linear: Trend) -> bool:
    """Whether a plane explains nearly all the variance, and leaves some to fit a kernel to."""
    total = np.sum(training.prepare(constant, Identity()).residuals() ** 2)
    unexplained = np.sum(training.prepare(linear, Identity()).residuals() ** 2)
    most = (1 - policy.MIN_VARIANCE_EXPLAINED_BY_SLOPE) * total
    return bool(_ROUND_OFF * total < unexplained < most)


def _likelihood_shows_structure(
    fitter: CandidateFitter, pilot: Candidate, single: Candidate, nugget: Candidate
) -> bool:
    """Compares a nugget alone with the pilot, and with `single`, which may be anisotropic."""
    gain = policy.MIN_LIKELIHOOD_GAIN
    needed = fitter.evidence(nugget) + gain
    return fitter.evidence(pilot) > needed or fitter.evidence(single) - gain > needed


def _rank_pure_nugget(ranking: Ranking, nugget: Candidate, may_be_chosen: bool) -> bool:
    """Ranks a nugget alone. Returns whether the held-out blocks show structure.

    Without any, the nugget goes first or, among few samples, where its loss puts it.
    A trend or a transform may show there what the likelihood of the pilot did not.
    """
    ranking.add(nugget)
    count = ranking.informative_count
    gain = ranking.loss(nugget) - ranking.loss(ranking.best)
    has_structure = gain * count > policy.MIN_HOLDOUT_GAIN
    if has_structure or not may_be_chosen or count < policy.MIN_SAMPLES_FOR_ADDITIONS:
        ranking.put_last(nugget)
    elif count >= policy.MIN_SAMPLES_TO_OVERRULE_LOSS:
        ranking.put_first(nugget)
    return has_structure


def choose(
    training: TrainingData,
    trend: Trend,
    transform_spec: TransformSpec,
    *,
    free_trend: bool,
    allow_anisotropy: bool,
    allow_pure_nugget: bool,
    neighbors: Neighbors,
    threads: int | None,
) -> Choice:
    """Fits a pilot, varies it in one respect at a time, and ranks the candidates.

    Parameters
    ----------
    training : TrainingData
        The samples of one variable.
    trend : Trend
        The trend that was given, or else a constant one.
    transform_spec : TransformSpec
        The transform that was asked for. Others are tried only if it is "auto".
    free_trend : bool
        Whether a linear trend may replace `trend`.
    allow_anisotropy : bool
        Whether the kernel may be anisotropic.
    allow_pure_nugget : bool
        Whether the kernel may be a nugget alone.
    neighbors : Neighbors
        The model's neighbourhood. A moving window predicts the held-out blocks too.
    threads : int or None
    """
    with progress("Choosing a model", _TYPICAL_CANDIDATES) as stage:
        fitter = CandidateFitter(training, trend, threads)
        linear = _linear_trend(fitter.training) if free_trend else None
        if (
            linear is not None
            and not training.observation.is_of_counts
            and transform_spec.name in (None, "auto")
            and _plane_explains_most(fitter.training, trend, linear)
        ):
            trend = linear
            linear = None
            transform_spec = replace(transform_spec, power=1.0)

        ranking = Ranking(fitter, neighbors, stage)
        pilot = fit_pilot(fitter, trend, transform_spec)
        if training.raw.domain.timed and not pilot.failed:
            pilot = fitter.refit_in_its_metric(pilot)
        if pilot.failed:
            raise KrigingError("No kernel could be fitted to these samples. Give one with kernel=.")
        pilot = levelling.add_pilot(ranking, pilot, allow_anisotropy)
        nugget = fitter.fit(replace(pilot.spec, kernel=Nugget()), [policy.LONG_START])

        single = variations.try_anisotropy(ranking, pilot) if allow_anisotropy else pilot
        has_structure = _likelihood_shows_structure(fitter, pilot, single, nugget)
        if transform_spec == TransformSpec("auto"):
            single = variations.try_transforms(ranking, single)
        variations.try_balanced_fit(ranking, single)
        variations.try_kernels(ranking, single)
        variations.try_length_scales(ranking, ranking.best)
        if linear is not None:
            variations.try_trend(ranking, ranking.best, linear)
        levelling.try_ordinary_fit(ranking)
        if not (fitter.training.observation.is_plain or fitter.is_settled(ranking.best)):
            ranking.replace_best(fitter.settle(ranking.best))
        if not has_structure:
            has_structure = _rank_pure_nugget(ranking, nugget, allow_pure_nugget)
    results, group_variances = levelling.results_of(ranking)
    return Choice(results, has_structure, group_variances)


def _spatial_sill(term: Term) -> float:
    """The sill of a term that can have an anisotropy, and otherwise 0."""
    if "anisotropy" in term.parameters:
        return term.amplitude or 0.0
    return 0.0


def choose_jointly(
    training: TrainingData, alone: Choice, neighbors: Neighbors, threads: int | None
) -> Choice:
    """Chooses a linear model of coregionalisation, of one structure or two.

    It has the trend, the transform and the anisotropy that the main variable chose `alone`.
    """
    best = alone.ranking[0]
    variables = training.raw.domain.variable_count
    trend = training.trend(best.trend.given)
    anisotropy = max(best.kernel.terms, key=_spatial_sill).parameters.get("anisotropy")
    with progress("Choosing a model", 2) as stage:
        fitter = CandidateFitter(training, trend, threads)
        ranking = Ranking(fitter, neighbors, stage)
        kernels = [Matern(anisotropy=anisotropy) + Nugget()]
        if ranking.informative_count >= policy.MIN_SAMPLES_FOR_ADDITIONS * variables:
            long = Matern(nu=policy.NESTED_LONG_NU, anisotropy=anisotropy)
            kernels.append(Exponential(anisotropy=anisotropy) + long + Nugget())
        for kernel in kernels:
            spec = CandidateSpec(coregionalised(kernel, variables), trend, best.transform)
            ranking.add(fitter.refit_in_its_metric(fitter.fit(spec, [policy.LONG_START])))
    results = ranking.results()
    if not results:
        raise KrigingError(
            "No kernel could be fitted to these variables together. Give one with kernel=."
        )
    return Choice(results, alone.has_structure)
