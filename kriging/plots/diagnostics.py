"""Pictures of a cross-validation."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..arrays import Floats
from .drawing import SMALL_FONT, axes_to_draw_on, dots_to_show

_IDEAL: dict[str, Any] = {"color": "black", "linewidth": 0.8}  # the line of a perfect model
_MANY_SAMPLES = 1000  # enough for a finer histogram, by eye


class ValidationLike(Protocol):
    """What the pictures need of a `kriging.Validation`."""

    @property
    def table(self) -> pd.DataFrame:
        """Each sample's `observed` value, its `prediction` and its standardised error `z`."""

    @property
    def weights(self) -> pd.Series:
        """Each sample's weight in the scores."""

    @property
    def coverage_curve(self) -> pd.Series:
        """The share of the samples within their intervals, by the intervals' probability."""

    @property
    def coverage_by_roughness(self) -> pd.DataFrame:
        """The `coverage50` and `coverage95` of each class of roughness."""


def validation(result: ValidationLike, *, axes: Sequence[Axes] | None = None) -> list[Axes]:
    """Draws four checks of a cross-validation, each with a black line for a perfect model.

    They are the observed values against the predicted, a histogram of the standardised errors,
    the share of the samples that lie within their intervals of each probability, and that share
    for the 50% and 95% intervals from the quietest ground to the roughest.

    Parameters
    ----------
    result
        A `Validation`, as from `Model.cross_validate`.
    axes
        Four axes to draw on, or three for the first three checks. By default a new figure is made.

    Returns
    -------
    list of matplotlib.axes.Axes
        The axes.

    Examples
    --------
    >>> import kriging as kg
    >>> from matplotlib.figure import Figure
    >>> model = kg.fit(kg.datasets.meuse(), "zinc", kernel=kg.Spherical(130_000, 900))
    >>> axes = kg.plots.validation(model.cross_validate(), axes=Figure().subplots(1, 4))
    >>> [ax.get_ylabel() for ax in axes]
    ['observed', 'density', 'samples within it (%)', 'samples within it (%)']
    """
    count = 3 if np.size(np.asarray(axes, dtype=object)) == 3 else 4
    axes = axes_to_draw_on(axes, count, (14, 3.6))
    is_scored = result.table["z"].notna().to_numpy()
    table = result.table[is_scored]
    _draw_pairs(axes[0], table)
    _draw_errors(axes[1], table["z"].to_numpy(), result.weights.to_numpy()[is_scored])
    _draw_coverage(axes[2], result.coverage_curve)
    if count == 4:
        _draw_roughness(axes[3], result.coverage_by_roughness)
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


def _draw_errors(ax: Axes, errors: Floats, weights: Floats) -> None:
    z = np.linspace(-4.5, 4.5, 181)
    edges = z[::10] if len(errors) < _MANY_SAMPLES else z[::4]
    shown = errors.clip(-4.4, 4.4)  # outliers go in the end bins
    ax.hist(shown, edges.tolist(), weights=weights, density=True)
    ax.plot(z, np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), **_IDEAL)
    ax.set(xlabel="error in standard deviations", ylabel="density")


def _draw_coverage(ax: Axes, curve: pd.Series) -> None:
    ax.plot(100 * np.r_[0, curve.index], 100 * np.r_[0, curve])
    ax.axline((0, 0), slope=1, **_IDEAL)
    ax.set(xlabel="interval (%)", ylabel="samples within it (%)", xlim=(0, 100), ylim=(0, 100))


def _draw_roughness(ax: Axes, table: pd.DataFrame) -> None:
    steps = np.arange(len(table))
    for level in 95, 50:
        ax.plot(steps, 100 * table[f"coverage{level}"], "o-", label=f"{level}% interval")
        ax.axhline(level, **_IDEAL)
    ax.set_xticks(steps, list(table.index), fontsize=SMALL_FONT)
    ax.set(xlabel="ground around the sample", ylabel="samples within it (%)", ylim=(0, 103))
    ax.legend(fontsize=SMALL_FONT, loc="lower left")
