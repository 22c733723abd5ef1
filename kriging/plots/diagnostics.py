"""Pictures of a cross-validation."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import ndtri

from .drawing import axes_to_draw_on, dots_to_show

_IDEAL: dict[str, Any] = {"color": "black", "linewidth": 0.8}  # the line of a perfect model
_MANY_SAMPLES = 1000  # enough for a finer histogram, by eye


class ValidationLike(Protocol):
    """What the pictures need of a `kriging.Validation`."""

    @property
    def table(self) -> pd.DataFrame:
        """Each sample's `observed` value, its `prediction` and its standardised error `z`."""


def validation(result: ValidationLike, *, axes: Sequence[Axes] | None = None) -> list[Axes]:
    """Draws three checks of a cross-validation, each with a black line for a perfect model.

    They are the observed values against the predicted, a histogram of the standardised errors,
    and the share of the samples that lie within their intervals of each probability.

    Parameters
    ----------
    result
        A `Validation`, as from `Model.cross_validate`.
    axes
        Three axes to draw on. By default a new figure is made.

    Returns
    -------
    list of matplotlib.axes.Axes
        The three axes.

    Examples
    --------
    >>> import kriging as kg
    >>> from matplotlib.figure import Figure
    >>> model = kg.fit(kg.datasets.meuse(), "zinc", kernel=kg.Spherical(130_000, 900))
    >>> axes = kg.plots.validation(model.cross_validate(), axes=Figure().subplots(1, 3))
    >>> [ax.get_ylabel() for ax in axes]
    ['observed', 'density', 'samples within it (%)']
    """
    axes = axes_to_draw_on(axes, 3, (11, 3.6))
    table = result.table.dropna(subset="z")
    _draw_pairs(axes[0], table)
    _draw_errors(axes[1], table["z"])
    _draw_coverage(axes[2], table["z"])
    return axes


def _draw_pairs(ax: Axes, table: pd.DataFrame) -> None:
    shown = table.iloc[dots_to_show(len(table))]
    size = float(np.clip(3000 / len(shown), 0.5, 14))
    ax.scatter(
        shown["prediction"], shown["observed"], size, alpha=0.7, linewidths=0, rasterized=True
    )
    mean = table["observed"].mean()
    ax.axline((mean, mean), slope=1, **_IDEAL)
    ax.set(xlabel="predicted without the sample", ylabel="observed")


def _draw_errors(ax: Axes, errors: pd.Series) -> None:
    z = np.linspace(-4.5, 4.5, 181)
    edges = z[::10] if len(errors) < _MANY_SAMPLES else z[::4]
    ax.hist(errors.clip(-4.4, 4.4), edges.tolist(), density=True)  # outliers go in the end bins
    ax.plot(z, np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), **_IDEAL)
    ax.set(xlabel="error in standard deviations", ylabel="density")


def _draw_coverage(ax: Axes, errors: pd.Series) -> None:
    nominal = np.linspace(0, 0.99, 100)
    half_widths = ndtri(0.5 + nominal / 2)
    covered = np.searchsorted(np.sort(errors.abs()), half_widths) / len(errors)
    ax.plot(100 * nominal, 100 * covered)
    ax.axline((0, 0), slope=1, **_IDEAL)
    ax.set(xlabel="interval (%)", ylabel="samples within it (%)", xlim=(0, 100), ylim=(0, 100))
