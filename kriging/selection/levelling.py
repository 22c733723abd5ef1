"""Decides what the automatic model does about the errors of the samples' groups.

It may estimate each group's error and filter it out. Or it may fit the kernel across the lines,
which puts their disagreement into the nugget. Held-out lines decide.
"""

from dataclasses import replace

import numpy as np

from ..covariance.groups import SHAPES_OF, GroupVariances
from ..kernels import Matern, Nugget
from ..solvers.groups import with_group_rows
from ..solvers.samples import Samples
from ..statistics.group_terms import (
    estimable_kinds,
    needed_kinds,
    split_off_group_terms,
)
from . import policy
from .candidates import Candidate, CandidateFitter
from .ranking import Ranking, ScoredCandidate
from .splits import lines_to_hold_out

# What offsets and drifts must take off the pilot's loss on held-out lines and blocks, for lines
# without labels to be levelled. On 24 simulated surveys with level errors they took 0.04 to 1.0,
# and on the four with 6,600 samples at least 0.24. On ship tracks off Baja California they took up
# to 0.06, yet levelling raised the RMSE of other tracks by 18%.
MIN_GAIN_FROM_LEVELLING = 0.03
MIN_GAIN_FROM_LEVELLING_LARGE_DATA = 0.12
# Lines that the user has labelled are levelled unless that predicts them worse. A judgement.
MIN_GAIN_FROM_LEVELLING_LABELLED = -0.01
# What a fit across the lines must gain over the ordinary one. On simulated satellite tracks, whose
# errors change along them, it gained 0.01 to 0.06, and cut the map's RMSE by up to 42%. On splits
# of the ship tracks it gained at most 0.002 over the same kernel, and was now better, now worse.
MIN_GAIN_ACROSS_LINES = 0.01
# With this gain from levelling, the lines have no other errors to speak of, and no fit across them
# is tried. Tracks with level errors alone gained over 0.6, and those with other errors up to 0.11.
DECISIVE_GAIN_FROM_LEVELLING = 0.25
# Found lines whose levelling loses more than this are not levelled across the lines either. A
# judgement, which saves time.
MAX_LOSS_FOR_A_SECOND_TRY = 0.1
# Lines are parallel if the squared cosine of their angle to one direction has this mean. One tie
# line for every 30 others is then too few to make a difference. A judgement.
MIN_ALIGNMENT_OF_PARALLEL_LINES = 0.97
# The log-likelihood that the errors of parallel lines must gain over an anisotropy. On 18 simulated
# lines, level errors gained 78 to 159, and a field drawn out 10 to 1 along them gained up to 7.
MIN_GAIN_OVER_ANISOTROPY = 15.0
# Labels are themselves a sign of such errors. On real terrain, level errors gained as little as 5.
MIN_GAIN_OVER_ANISOTROPY_LABELLED = 2.0


def _are_parallel(samples: Samples) -> bool:
    """Whether the groups are lines that run in one direction, and so hardly ever cross."""
    assert samples.groups is not None
    assert samples.group_shapes is not None
    along = samples.group_shapes[SHAPES_OF["drift"].start]
    sizes = np.bincount(samples.groups)
    along = along - (np.bincount(samples.groups, along) / np.maximum(sizes, 1))[samples.groups]
    ground = samples.domain.ground(samples.positions)
    headings = np.array([np.bincount(samples.groups, axis * along) for axis in ground])
    lengths = np.linalg.norm(headings, axis=0)
    if not lengths.any() or len(headings) < 2:
        return False
    units = headings / np.where(lengths > 0, lengths, 1)
    spreads = np.linalg.eigvalsh(units * sizes @ units.T)
    return bool(spreads[-1] > MIN_ALIGNMENT_OF_PARALLEL_LINES * spreads.sum())


def _needed_by(fitter: CandidateFitter, candidate: Candidate) -> tuple[str, ...]:
    readings = with_group_rows(candidate.samples)
    spec = candidate.spec
    objective = fitter.objective(readings, balanced=spec.balanced, across_lines=spec.across_lines)
    return needed_kinds(objective, candidate.parameters.kernel_at(candidate.theta), readings.domain)


def _with_needed_errors(
    fitter: CandidateFitter, base: Candidate, kinds: tuple[str, ...], afresh: bool = False
) -> Candidate:
    """A variation of `base` with those kinds of error that the likelihood asks for, or itself.

    With `afresh`, it also climbs from a long range, as a short one may mimic the errors.
    """
    if kinds == base.spec.group_errors:
        return base
    spec = replace(base.spec, group_errors=kinds)
    levelled = fitter.fit_from(spec, base)
    if afresh:
        other = fitter.fit(spec, [policy.LONG_START])
        levelled = max(levelled, other, key=lambda candidate: candidate.log_posterior)
    if levelled.failed:
        return base
    needed = _needed_by(fitter, levelled)
    if needed == kinds:
        return levelled
    if not needed or needed == base.spec.group_errors:
        return base
    levelled = fitter.fit_from(replace(base.spec, group_errors=needed), levelled)
    return base if levelled.failed else levelled


def _is_anisotropy(fitter: CandidateFitter, plain: Candidate, levelled: Candidate) -> bool:
    """Whether a field that is drawn out along parallel lines explains them as well as errors do."""
    kernel = Matern(anisotropy="fit") + Nugget()
    without, with_errors = (
        fitter.fit_from(replace(base.spec, kernel=kernel), base) for base in (plain, levelled)
    )
    least = MIN_GAIN_OVER_ANISOTROPY
    if fitter.training.has_labelled_groups:
        least = MIN_GAIN_OVER_ANISOTROPY_LABELLED
    return with_errors.log_posterior < without.log_posterior + least


def _levelled_pilot(ranking: Ranking, pilot: Candidate, allow_anisotropy: bool) -> Candidate:
    """The pilot with those errors of the groups that the likelihood asks for, or else itself."""
    fitter = ranking.fitter
    kinds = estimable_kinds(pilot.samples)
    if not fitter.training.has_labelled_groups:
        kinds = kinds[:1]  # the offsets, which are the quickest to fit, decide for found lines
    are_parallel = _are_parallel(pilot.samples)
    levelled = _with_needed_errors(fitter, pilot, kinds, are_parallel)
    if levelled is pilot or not (are_parallel and allow_anisotropy):
        return levelled
    return pilot if _is_anisotropy(fitter, pilot, levelled) else levelled


def _best_across_lines(ranking: Ranking, base: Candidate) -> Candidate:
    """Ranks a fit of `base` across the lines. Returns the better of the two, which alone stays."""
    spec = replace(base.spec, across_lines=True, group_errors=base.spec.group_errors[:1])
    across = ranking.add(ranking.fitter.fit(spec, [policy.LONG_START]))
    if ranking.loss(across) < ranking.loss(base) - MIN_GAIN_ACROSS_LINES:
        ranking.remove(base)
        return across
    ranking.remove(across)
    return base


def add_pilot(ranking: Ranking, pilot: Candidate, allow_anisotropy: bool) -> Candidate:
    """Ranks the pilot, with any errors of the groups, and returns what the others are to vary."""
    kinds = estimable_kinds(pilot.samples)
    if not kinds:
        return ranking.add(pilot)
    levelled = _levelled_pilot(ranking, pilot, allow_anisotropy)
    is_labelled = ranking.fitter.training.has_labelled_groups
    if lines_to_hold_out(pilot.samples) is None and (is_labelled or levelled is pilot):
        return ranking.add(levelled)  # no group can be held out, so the likelihood decides
    plain = ranking.add(pilot)
    if levelled is not pilot:
        ranking.add(levelled)
    if ranking.loss(levelled) > ranking.loss(pilot) - DECISIVE_GAIN_FROM_LEVELLING:
        plain = _best_across_lines(ranking, pilot)
        is_promising = ranking.loss(levelled) < ranking.loss(plain) + MAX_LOSS_FOR_A_SECOND_TRY
        if levelled is not pilot and (is_labelled or (is_promising and not ranking.is_large_data)):
            levelled = _best_across_lines(ranking, levelled)
    if levelled is pilot:
        return plain

    least = MIN_GAIN_FROM_LEVELLING_LARGE_DATA if ranking.is_large_data else MIN_GAIN_FROM_LEVELLING
    if is_labelled:
        least = MIN_GAIN_FROM_LEVELLING_LABELLED
    if not ranking.loss(levelled) < ranking.loss(plain) - least:
        ranking.remove(levelled)
        return plain
    ranking.remove(plain)
    if is_labelled or levelled.spec.across_lines:
        return levelled
    fuller = _with_needed_errors(ranking.fitter, levelled, kinds)
    if fuller is not levelled:
        ranking.remove(levelled)
        ranking.add(fuller)
    return fuller


def try_ordinary_fit(ranking: Ranking) -> None:
    """On large data, a winner that was fitted across lines must beat its kernel's ordinary fit."""
    across = ranking.best
    if not (across.spec.across_lines and ranking.is_large_data):
        return
    ordinary = ranking.add_variation(across, replace(across.spec, across_lines=False))
    if ranking.loss(ordinary) < ranking.loss(across) + MIN_GAIN_ACROSS_LINES:
        ranking.put_first(ordinary)


def results_of(ranking: Ranking) -> tuple[list[ScoredCandidate], GroupVariances | None]:
    """The candidates with the field's kernels alone, and the first one's errors of the groups.

    A kind of error that only made up for the pilot's kernel is dropped.
    """
    results = ranking.results()
    best = ranking.best
    if not best.samples.group_variances:
        return results, None
    variances = split_off_group_terms(results[0].kernel)[1] or best.samples.group_variances
    fields = [replace(entry, kernel=split_off_group_terms(entry.kernel)[0]) for entry in results]
    return fields, {kind: variances[kind] for kind in _needed_by(ranking.fitter, best)}
