"""Whether a raster's colour table paints classes, or shades amounts."""

from collections.abc import Mapping

import numpy as np

# In a ramp, each colour is close to the one before. Of 255 in a channel, 16 shades from black to
# white are 17 apart, and the colours of a legend are chosen to be much further apart than this.
_SMALL_STEP = 32
_LEAST_SHADES = 16
_SHARE_OF_SMALL_STEPS = 0.8  # a ramp often ends in a few odd colours, as for water and cloud

# In a stepped ramp, each colour covers a run of numbers. A legend has two such runs at most: the
# unused entries, in black or in white.
_LEAST_RUNS = 4
_SHORTEST_RUN = 3


def is_ramp(colours: Mapping[int, tuple[int, ...]]) -> bool:
    """Whether a colour table, from each number to its red, green and blue, shows amounts."""
    table = np.array([colours[number][:3] for number in sorted(colours)], dtype=int)
    steps = np.abs(np.diff(table, axis=0)).max(axis=1, initial=0)
    changes = steps[steps > 0]
    small = np.count_nonzero(changes <= _SMALL_STEP)
    if small >= max(_LEAST_SHADES - 1, _SHARE_OF_SMALL_STEPS * len(changes)):
        return True
    starts = np.flatnonzero(np.r_[True, steps > 0])
    long_runs = starts[np.diff(starts, append=len(table)) >= _SHORTEST_RUN]
    shades = len(np.unique(table[long_runs], axis=0))
    return shades >= max(_LEAST_RUNS, len(starts) / 2)
