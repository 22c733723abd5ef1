"""A model's errors at every distance from its samples, from blocks of many sizes."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers
from ..covariance.description import prior_variance
from ..selection.splits import gap_size
from ..solvers.base import Solver
from ..solvers.samples import Samples
from ..statistics.area_weights import area_weights
from ..statistics.folds import blocks, deal_into_folds, number_labels
from . import policy

_ONE_PLACE = 1e-6  # in extents: the side of a block that holds one place, at all its times
_UNDETERMINED = 1e12  # of the prior variance; more stands for a trend that the others leave open
_ROUND_OFF = 1e-12  # of the prior variance; an error with less says nothing of the field


@dataclass(frozen=True, eq=False)
class HeldOutErrors:
    """The errors at some samples, each kriged from the samples outside its fold.

    Attributes
    ----------
    folds
        The fold of every sample, or -1 if it is never held out.
    rows
        The samples that have an error. The other attributes have an entry for each of these.
    errors, variances, noise
        The errors, their kriging variances, and the variances of the measurements.
    """

    folds: Integers
    rows: Integers
    errors: Floats
    variances: Floats
    noise: Floats


def _units(samples: Samples, threads: int | None) -> Integers:
    """Numbers the sets that are held out whole: wide blocks, narrower ones, and single places."""
    extent = samples.domain.extent
    widest = min(
        policy.BLOCK_SIDE_IN_GAPS * gap_size(samples, threads), policy.MAX_BLOCK_SIDE * extent
    )
    finest = _ONE_PLACE * extent
    divisions = [blocks(samples, max(widest * share, finest)) for share in policy.BLOCK_SIDES]
    if samples.groups is not None:
        divisions[-1:] = [number_labels(samples.groups)] * 2
    divisions.append(blocks(samples, finest))

    units = np.full(len(samples), -1)
    for number, labels in enumerate(divisions):
        is_drawn = deal_into_folds(labels, len(divisions) - number, seed=number) == 0
        is_taken = is_drawn & (units < 0)
        units[is_taken] = number * len(samples) + labels[is_taken]
    return number_labels(units)


def held_out_errors(solver: Solver) -> HeldOutErrors:
    """Holds out a fifth of the main variable's samples at a time, for as long as that pays."""
    samples = solver.samples
    main = np.flatnonzero(samples.variables == 0)
    of_main = samples.subset(main)
    wanted_folds = np.ceil(policy.FOLDS * policy.WANTED_ERRORS / len(main))
    fold_count = int(np.clip(wanted_folds, policy.MIN_SCORED_FOLDS, policy.FOLDS))
    dealt = deal_into_folds(_units(of_main, solver.threads), policy.FOLDS, seed=0)
    folds = np.full(len(samples), -1)
    folds[main] = np.where(dealt < fold_count, dealt, -1)

    held = np.flatnonzero(dealt < fold_count)
    if len(held) > policy.MAX_ERRORS:
        # Of many, those are scored that stand for most of the map (Efraimidis and Spirakis 2006).
        keys = np.random.default_rng(0).exponential(size=len(held)) / area_weights(of_main)[held]
        held = np.sort(held[np.argsort(keys)[: policy.MAX_ERRORS]])
    rows = main[held]
    means, variances = solver.hold_out(folds, rows)
    prior = prior_variance(solver.description)
    rows = rows[(_ROUND_OFF * prior < variances[rows]) & (variances[rows] < _UNDETERMINED * prior)]
    errors = (samples.values - means)[0, rows]
    return HeldOutErrors(folds, rows, errors, variances[rows], samples.noise[rows])
