"""What all the pictures share: axes, colour bars, dots and plain text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar

from ..arrays import Integers
from ..errors import KrigingError

MOST_DOTS = 20_000  # a judgement: more only hide each other, and are slow to draw

PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # for users' own words
SMALL_FONT = 8  # points


def axes_to_draw_on(
    given: Axes | Sequence[Axes] | None, count: int, size: tuple[float, float]
) -> list[Axes]:
    """The user's axes, or else a row of new ones in a figure of this size in inches."""
    if given is None:
        from matplotlib import pyplot

        _, given = pyplot.subplots(1, count, figsize=size, layout="constrained")
    axes = list(np.asarray(given, dtype=object).flat)
    if len(axes) != count or not all(isinstance(ax, Axes) for ax in axes):
        raise KrigingError(f"This plot needs {count} matplotlib axes, not {given!r}.")
    return axes


def dots_to_show(count: int) -> Integers:
    """The positions of all of so many dots or, if they are too many, of a fixed random part."""
    if count <= MOST_DOTS:
        return np.arange(count)
    return np.random.default_rng(0).permutation(count)[:MOST_DOTS]


def add_colour_bar(ax: Axes, colours: ScalarMappable) -> Colorbar:
    """Adds a bar that is as high as the axes, whatever their aspect."""
    return ax.figure.colorbar(colours, cax=ax.inset_axes((1.03, 0, 0.04, 1)))
