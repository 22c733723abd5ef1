"""Decides which errors of the samples' groups the automatic model filters out."""

from dataclasses import replace

from ..covariance.groups import GroupVariances
from ..solvers.groups import with_group_rows
from ..statistics.group_terms import estimable_kinds, needed_kinds, split_off_group_terms
from .candidates import Candidate, CandidateFitter
from .ranking import Ranking, ScoredCandidate


def _with_needed_errors(fitter: CandidateFitter, pilot: Candidate) -> Candidate:
    """The pilot with the kinds of error that the likelihood asks for, which may be none."""
    kinds = estimable_kinds(pilot.samples)
    levelled = pilot
    while kinds and kinds != levelled.spec.group_errors:
        levelled = fitter.fit_from(replace(pilot.spec, group_errors=kinds), levelled)
        if levelled.failed:
            return pilot
        readings = with_group_rows(levelled.samples)
        objective = fitter.objective(readings, balanced=False)
        kernel = levelled.parameters.kernel_at(levelled.theta)
        kinds = needed_kinds(objective, kernel, readings.domain)
    return levelled if kinds else pilot


def add_pilot(ranking: Ranking, pilot: Candidate) -> Candidate:
    """Ranks the pilot, with any errors of the groups, and returns what the others are to vary."""
    return ranking.add(_with_needed_errors(ranking.fitter, pilot))


def without_group_terms(
    results: list[ScoredCandidate],
) -> tuple[list[ScoredCandidate], GroupVariances | None]:
    """The candidates with the field's kernels alone, and the first one's errors of the groups."""
    _, variances = split_off_group_terms(results[0].kernel)
    fields = [replace(entry, kernel=split_off_group_terms(entry.kernel)[0]) for entry in results]
    return fields, variances or None
