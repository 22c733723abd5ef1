"""Pictures, on matplotlib axes."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .errors import KrigingError
from .kernels import Kernel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .variography import Variogram


def _new_axes() -> "Axes":
    try:
        from matplotlib import pyplot
    except ImportError:
        raise KrigingError("Plots need the matplotlib package. Install it.") from None
    return pyplot.subplots(layout="constrained")[1]


def plot_variogram(
    variogram: "Variogram", kernel: Kernel | str | None, ax: "Axes | None"
) -> "Axes":
    ax, table = ax or _new_axes(), variogram.table
    angles = [name for name in ("azimuth", "dip") if name in table]
    for key, rows in table.groupby(angles, sort=False) if angles else [((), table)]:
        direction = dict(zip(angles, key, strict=True))
        label = ", ".join(f"{name} {angle:g}°" for name, angle in direction.items())
        style = "o" if kernel else "o-"
        (dots,) = ax.plot(rows["distance"], rows["gamma"], style, markersize=4, label=label)
        if kernel:
            lags = pd.DataFrame({"distance": np.linspace(0, variogram.cutoff, 200), **direction})
            ax.plot(lags["distance"], variogram.expected(kernel, lags), color=dots.get_color())
    ax.set_xlabel(f"distance ({variogram.unit})")
    ax.set_ylabel(f"semivariance of {variogram.name}", parse_math=False)
    ax.set_xlim(0, variogram.cutoff)
    ax.set_ylim(bottom=0)
    if angles:
        ax.legend(frameon=False)
    return ax
