"""A dense system of the samples that matter to some targets, where all would be too many."""

import numpy as np

from ..arrays import Floats
from ..covariance.description import Description
from ..errors import KrigingError
from . import limits
from .exact import factored
from .index import Index
from .samples import Samples
from .system import System

# These numbers are judgements. Each choice has the neighbours of a target, and the divisor of the
# limit that all of them together must then keep to: more neighbours are taken only if it is cheap.
_NEIGHBOUR_CHOICES = (128, 3), (48, 3), (16, 1)
_TREND_SAMPLES = 500  # from all over, which fix the trend


def nearby_system(
    description: Description, samples: Samples, positions: Floats, threads: int | None
) -> System:
    """The system of all the samples if they are few, or else of those near the positions."""
    most = limits.MAX_DENSE_POSTERIOR_SAMPLES
    if len(samples) <= most:
        return factored(description, samples, threads)
    index = Index.along(description, samples)
    spread = samples.spread_rows(_TREND_SAMPLES)
    for neighbours, divisor in _NEIGHBOUR_CHOICES:
        rows = np.union1d(index.nearest(positions, neighbours, threads), spread)
        if len(rows) <= most // divisor:
            return factored(description, samples.subset(rows), threads)
    raise KrigingError(
        f"These targets lie among more than {most:,} samples, too many for their joint "
        "posterior. Take a smaller area at a time, or use simulate."
    )
