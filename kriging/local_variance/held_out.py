"""A model's errors at every distance from its samples, from blocks of many sizes."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers
from ..covariance.description import prior_variance
from ..selection.splits import gap_size, lines_to_hold_out
from ..solvers.base import Solver
from ..solvers.samples import Samples
from ..statistics.area_weights import area_weights, effective_count
from ..statistics.folds import blocks, deal_into_folds, number_labels, thinned, with_secondary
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
    values
        The samples' values, in transformed units.
    errors, variances, noise
        The errors, their kriging variances, and the variances of the measurements.
    weights
        The area that each stands for, so that a cluster does not speak for the map. They add up
        to the number of equally weighted errors that would tell as much.
    """

    folds: Integers
    rows: Integers
    values: Floats
    errors: Floats
    variances: Floats
    noise: Floats
    weights: Floats


def _units(samples: Samples, threads: int | None) -> Integers:
    """Numbers the sets that are held out whole: blocks of several sizes, any lines, and places."""
    extent = samples.domain.extent
    widest = min(
        policy.BLOCK_SIDE_IN_GAPS * gap_size(samples, threads), policy.MAX_BLOCK_SIDE * extent
    )
    finest = _ONE_PLACE * extent
    divisions = [blocks(samples, max(widest * share, finest)) for share in policy.BLOCK_SIDES]
    lines = lines_to_hold_out(samples)
    if lines is not None:
        divisions[-1:] = [lines] * policy.LINE_SHARES
    divisions.append(blocks(samples, finest))

    units = np.full(len(samples), -1)
    for number, labels in enumerate(divisions):
        is_drawn = deal_into_folds(labels, len(divisions) - number, seed=number) == 0
        is_taken = is_drawn & (units < 0)
        units[is_taken] = number * len(samples) + labels[is_taken]
    return number_labels(units)


def held_out_errors(solver: Solver) -> HeldOutErrors:
    """The errors of the main variable, whose samples are held out a few per cent at a time."""
    samples = solver.samples
    main = np.flatnonzero(samples.variables == 0)
    of_main = samples.subset(main)
    dealt = deal_into_folds(_units(of_main, solver.threads), policy.FOLDS, seed=0)
    if solver.max_folds is not None:  # it starts afresh for each
        wanted = np.ceil(policy.FOLDS * policy.WANTED_ERRORS / len(main))
        affordable = max(policy.MAX_SAMPLES_IN_ALL_FOLDS // len(samples), 1)
        dealt[dealt >= min(np.clip(wanted, *policy.FOLDS_OF_PATCHES), affordable)] = -1
    folds = with_secondary(samples, dealt, keep_secondary=False)
    scored, weights = thinned(area_weights(of_main) * (dealt >= 0), policy.MAX_ERRORS)
    means, variances = solver.hold_out(folds, main[scored])
    shares = variances[main[scored]] / prior_variance(solver.description)
    is_usable = (shares > _ROUND_OFF) & (shares < _UNDETERMINED)
    rows = main[scored[is_usable]]
    weights = weights[is_usable]
    if len(rows):
        weights *= effective_count(weights) / weights.sum()
    values = samples.values[0, rows]
    errors = values - means[0, rows]
    return HeldOutErrors(folds, rows, values, errors, variances[rows], samples.noise[rows], weights)
