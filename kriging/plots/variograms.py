"""Pictures of empirical variograms."""

from typing import Protocol

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from ..arrays import Floats
from ..kernels import Kernel
from .drawing import PLAIN_TEXT, SMALL_FONT, add_colour_bar, axes_to_draw_on

_POINTS_ON_CURVE = 200


class VariogramLike(Protocol):
    """What the pictures need of a `kriging.Variogram`."""

    @property
    def table(self) -> pd.DataFrame:
        """The `distance` and `gamma` of each bin, and any `azimuth` and `dip`."""

    @property
    def name(self) -> str:
        """The name of the variable."""

    @property
    def cross(self) -> str | None:
        """The name of the other variable of a cross-variogram."""

    @property
    def cutoff(self) -> float:
        """The greatest distance."""

    @property
    def unit(self) -> str:
        """The unit of the distances."""

    def expected(self, kernel: Kernel | str, table: pd.DataFrame, /) -> Floats:
        """A kernel's semivariance at the distances and directions in a table."""

    def map(self, width: float | None, /) -> xr.Dataset:
        """`gamma` in square cells of the lag (dy, dx)."""


def variogram(
    empirical: VariogramLike, kernel: Kernel | str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draws an empirical variogram, with a colour for each direction.

    Parameters
    ----------
    empirical
        A `Variogram`, as from `kriging.variogram` or `Model.variogram`.
    kernel
        A kernel with all its parameters, whose curve is drawn in each direction.
    ax
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import kriging as kg
    >>> from matplotlib.figure import Figure
    >>> empirical = kg.variogram(kg.datasets.meuse(), "zinc")
    >>> ax = kg.plots.variogram(empirical, kg.Spherical(130_000, 900), ax=Figure().subplots())
    >>> ax.get_ylabel()
    'semivariance of zinc'
    """
    (ax,) = axes_to_draw_on(ax, 1, (6, 4))
    table = empirical.table
    angles = [name for name in ("azimuth", "dip") if name in table]
    if angles:
        for degrees, bins in table.groupby(angles, sort=False):
            direction = dict(zip(angles, degrees, strict=True))
            _draw_direction(ax, empirical, bins, direction, kernel)
        ax.legend(frameon=False, fontsize=SMALL_FONT)
    else:
        _draw_direction(ax, empirical, table, {}, kernel)
    names = empirical.name
    if empirical.cross:
        names = f"{names} and {empirical.cross}"
    ax.set_xlabel(f"distance ({empirical.unit})", **PLAIN_TEXT)
    ax.set_ylabel(f"semivariance of {names}", **PLAIN_TEXT)
    ax.set_xlim(0, empirical.cutoff)
    # The axis always reaches 0, and a cross-variogram may lie below it.
    ax.set_ylim(min(ax.dataLim.y0, 0) * 1.05, max(ax.get_ylim()[1], 0))
    return ax


def _draw_direction(
    ax: Axes,
    empirical: VariogramLike,
    bins: pd.DataFrame,
    direction: dict[str, float],
    kernel: Kernel | str | None,
) -> None:
    label = ", ".join(f"{name} {angle:g}°" for name, angle in direction.items())
    style = "o" if kernel else "o-"
    (dots,) = ax.plot(bins["distance"], bins["gamma"], style, markersize=4, label=label)
    if kernel:
        distances = np.linspace(0, empirical.cutoff, _POINTS_ON_CURVE)
        lags = pd.DataFrame({"distance": distances, **direction})
        ax.plot(distances, empirical.expected(kernel, lags), color=dots.get_color())


def variogram_map(
    empirical: VariogramLike, width: float | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draws the semivariance at each lag east and north.

    The field is most alike along the dark axis of the picture.

    Parameters
    ----------
    empirical
        A `Variogram`, as from `kriging.variogram` or `Model.variogram`.
    width
        The side of a cell, in the unit of the distances. The default is the width of a bin.
    ax
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    (ax,) = axes_to_draw_on(ax, 1, (5.5, 4.5))
    lags = empirical.map(width)
    mesh = ax.pcolormesh(lags["dx"], lags["dy"], lags["gamma"], rasterized=True)
    ax.set_aspect(1)
    ax.set_xlabel(f"lag east ({empirical.unit})", **PLAIN_TEXT)
    ax.set_ylabel(f"lag north ({empirical.unit})", **PLAIN_TEXT)
    add_colour_bar(ax, mesh).set_label(f"semivariance of {empirical.name}", **PLAIN_TEXT)
    return ax
