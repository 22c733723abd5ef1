"""From the arguments of `cross_validate` to each sample's fold, and its weight in the scores."""

from dataclasses import dataclass
from enum import StrEnum
from numbers import Integral

import numpy as np

from ...arrays import Floats, Integers
from ...duplicates import label_places
from ...errors import KrigingError, positive_number
from ...geography.space import Space
from ...solvers.samples import Samples
from ...statistics.area_weights import area_weights
from ...statistics.folds import blocks, deal_into_folds, number_labels, on_the_ground
from ...statistics.gaps import gap_folds
from ...tables.source import Source
from .cells import cell_positions

BLOCKS_ACROSS = 8  # the samples' diagonal, by default; a judgement
NOTABLE_DISTANCE_RATIO = 1.5  # of the held-out samples' to the cells', either way; a judgement


class Scheme(StrEnum):
    """The ways of dividing that have a name.

    A column of the same name comes before the plain text, but never before a member of this class.
    """

    BLOCKS = "blocks"
    GAPS = "gaps"
    LEAVE_ONE_OUT = "loo"


@dataclass(frozen=True, eq=False)
class Division:
    """The folds of the main variable's samples.

    Attributes
    ----------
    labels : array of shape (n,)
        Each sample's fold, from 0.
    method : str
        The scheme in words.
    weights : array of shape (n,), or None
        Each sample's weight in the scores, or None if all count alike.
    notes : tuple of str
        What the user should know of the folds.
    distance_ratio : float or None
        For gaps, the held-out samples' mean distance from the others, over that of the cells.
    """

    labels: Integers
    method: str
    weights: Floats | None = None
    notes: tuple[str, ...] = ()
    distance_ratio: float | None = None


def scheme_named(folds: object, source: Source) -> Scheme | None:
    """The scheme that `folds` names, or None if it is anything else, such as a column."""
    if isinstance(folds, Scheme):
        return folds
    if isinstance(folds, str) and folds.lower() in tuple(Scheme) and not source.has(folds):
        return Scheme(folds.lower())
    return None


def divide(
    samples: Samples,
    originals: Integers,
    source: Source,
    folds: object,
    block_size: float | None,
    seed: int,
) -> Division:
    """The folds of any scheme but the gaps'.

    A duplicate goes with the sample that `originals` names, unless the user gives the groups.
    """
    scheme = scheme_named(folds, source)
    if block_size is not None and not (
        folds is None or isinstance(folds, Integral) or scheme is Scheme.BLOCKS
    ):
        raise KrigingError("block_size makes groups of its own. Give folds a number, or none.")
    groups = number_labels(originals)
    kind = "samples"
    if block_size is not None or scheme is Scheme.BLOCKS:
        size = samples.domain.extent / BLOCKS_ACROSS
        if block_size is not None:
            size = positive_number("block_size", block_size)
        groups = number_labels(blocks(samples, size)[originals])
        kind = f"blocks of side {size:.4g}"

    if isinstance(folds, Integral):
        count = int(groups.max()) + 1
        if not 2 <= int(folds) <= count:
            raise KrigingError(f"folds must be from 2 to the {count:,} {kind}, not {folds!r}.")
        labels = deal_into_folds(groups, int(folds), seed)
        return Division(labels, f"in {folds} random folds of {kind}")
    if folds is not None and scheme is None:
        groups = number_labels(source.labels(folds)[samples.rows])
        kind = f"groups by {folds!r}" if isinstance(folds, str) else "groups"
    if groups.max() == 0:
        raise KrigingError(f"Validation needs two {kind} or more, and the samples make one.")
    if kind == "samples":
        return Division(groups, "leaving out one at a time")
    return Division(groups, f"leaving out each of {groups.max() + 1:,} {kind} in turn")


def _notes_on_distances(held_out: float, cells: float) -> tuple[str, ...]:
    if held_out > NOTABLE_DISTANCE_RATIO * cells:
        consequence = "so the map's errors may be smaller"
    elif cells > NOTABLE_DISTANCE_RATIO * held_out:
        consequence = "so the map's errors may be larger"
    else:
        return ()
    return (
        f"A held-out sample was on average {held_out:,.4g} from its nearest samples, and a cell "
        f"of the map is {cells:,.4g} from its own, {consequence}.",
    )


def divide_like_gaps(
    samples: Samples,
    originals: Integers,
    space: Space,
    coordinates: Floats,
    seed: int,
    threads: int | None,
) -> Division:
    """Folds of the size of the map's gaps. `coordinates` (axes, n) are those of the `samples`.

    All the samples at one place on the ground are in one fold, unless there is no other place.
    """
    tolerance = samples.domain.tolerance
    sites = number_labels(label_places(on_the_ground(samples).positions, tolerance)[originals])
    if sites.max() == 0:
        return Division(
            number_labels(originals), "leaving out one at a time", np.ones(len(samples))
        )
    areas = area_weights(samples)
    cells = cell_positions(space, coordinates, areas, seed)
    folds = gap_folds(samples, sites, areas, cells, threads)
    count = folds.labels.max() + 1
    method = f"leaving out {count:,} gaps like the map's in turn, weighted by area"
    notes = _notes_on_distances(folds.held_out_distance, folds.cell_distance)
    ratio = folds.held_out_distance / folds.cell_distance
    return Division(folds.labels, method, folds.weights, notes, ratio)
