"""The note on areas of which a part has no prediction."""

from collections.abc import Hashable, Sequence

import numpy as np

from ...arrays import Floats
from ...errors import listing
from ...notes import add_note

# The share of an area that may be left out without a note. It is a judgement: the ragged edge of a
# raster that was cut to the area leaves out less.
NOTED_SHARE = 0.05


def note_partial_areas(coverage: Floats, labels: Sequence[Hashable] | None) -> None:
    """Adds one note if the means of some areas are over only a part of them.

    Parameters
    ----------
    coverage
        The share of each area that has a prediction, or NaN for an area without a result.
    labels
        The name of each area. Without them, the areas are taken to be some of a result's many,
        such as a chunk of a grid. The note then gives no numbers, so that all chunks share it.
    """
    partial = np.flatnonzero(coverage < 1 - NOTED_SHARE)
    if len(partial) == 0:
        return
    if labels is None:
        add_note("Parts of some areas have no prediction. Those areas' means are over the rest.")
        return

    worst_first = partial[np.argsort(np.round(coverage[partial], 2), kind="stable")]
    names = listing(labels[area] for area in worst_first.tolist())
    smallest = _percentage(coverage[partial].min())
    if len(partial) == 1:
        add_note(
            f"Part of 1 area (row {names}) has no prediction. Its mean is over the rest, which is "
            f"{smallest} of it."
        )
    else:
        add_note(
            f"Parts of {len(partial):,} areas (rows {names}) have no prediction. Their means are "
            f"over the rest, which is least for the first: {smallest} of it."
        )


def _percentage(share: float) -> str:
    if share < 0.01:
        return "under 1%"
    return f"about {share:.0%}"
