"""The result of a cross-validation."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from ...arrays import Integers
from ...errors import listing
from .calibration import Calibration

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_IN_WORDS = ["coverage95", "z_spread"]


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """How well a model predicts samples that it is not shown. `Model.cross_validate` returns it.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each sample, on the samples' index. It has the `observed` value, the `prediction`
        and its `variance` from the samples outside its `fold`, and `z`, which is the observed value
        less the prediction, in standard deviations of the transformed field. With
        ``folds="gaps"``, it also has each sample's `weight` in the scores and the coverages.
        A count, a non-detect or a sample at a limit has the `probability` that it was given. Its
        `z` is the normal score at a random point of that probability.
    scores : pandas.Series
        `bias`, `mae` and `rmse` are the mean, the mean absolute value and the root mean square of
        prediction − observed. `crps` is the mean continuous ranked probability score (Gneiting and
        Raftery, 2007). `coverage95` is the share of the samples within their 95% intervals.
        `z_spread` is the root mean square of `z`, which is 1 if the variances are right.
        `log_loss` is the mean of minus the logarithm of `probability`, where there is one.
    outliers : pandas.DataFrame
        The rows of `table`, worst first, whose `z` is so large that only 1 table in 20 would have
        any such row by chance. With ``folds="gaps"``, they are found by leaving out one sample at a
        time, and have those predictions.
    method : str
        How the samples were divided into folds, in words.
    notes : tuple of str
        What was left out or altered.
    outlier_rows : tuple
        The outliers' row numbers in the file that was read, or else their labels in the index.
    distance_ratio : float or None
        With ``folds="gaps"``, the held-out samples' mean distance from their nearest samples, over
        that of the map's cells. It is near 1 unless the layout allows no such gaps.

    Examples
    --------
    >>> import kriging as kg
    >>> kernel = kg.Spherical(sill=0.59, range=900) + kg.Nugget(0.05)
    >>> model = kg.fit(kg.datasets.meuse(), "zinc", kernel=kernel, transform="log")
    >>> validation = model.cross_validate()
    >>> validation.method
    'leaving out one at a time'
    >>> print(validation.scores[["coverage95", "z_spread"]].round(2).to_dict())
    {'coverage95': 0.97, 'z_spread': 0.91}
    """

    table: pd.DataFrame
    scores: pd.Series
    outliers: pd.DataFrame
    method: str
    notes: tuple[str, ...]
    outlier_rows: tuple[Hashable, ...]
    distance_ratio: float | None
    _calibration: Calibration

    @property
    def weights(self) -> pd.Series:
        """Each sample's weight in the scores. All are 1, except with ``folds="gaps"``.

        A reading that the model took for an outlier has none.
        """
        if "weight" in self.table:
            return self.table["weight"]
        return pd.Series(1.0, self.table.index, name="weight")

    @cached_property
    def coverage_curve(self) -> pd.Series:
        """The share of the samples within their central intervals of each probability.

        The index is the probability, from 0.01 to 0.99. If the intervals are right, the two agree.
        """
        return self._calibration.curve()

    @cached_property
    def coverage_by_roughness(self) -> pd.DataFrame:
        """The coverage in five equal classes, from the "quietest" ground to the "roughest".

        `roughness` is the mean absolute difference between the samples around a held-out one and
        the means of their own 8 neighbours. Neither the model nor the held-out values affect it.
        `coverage50` and `coverage95` are the shares within the 50% and 95% intervals, and
        `effective_count` is the number of independent samples that the class is worth.
        """
        return self._calibration.by_roughness()

    @cached_property
    def effective_count(self) -> float:
        """The number of independent samples whose coverage would be as sure as these ones'.

        It is smaller than their number if the weights differ, or if a fold's errors are alike.
        """
        return self._calibration.effective_count()

    def plot(self, *, axes: "Sequence[Axes] | None" = None) -> list["Axes"]:
        """Draws predicted against observed, the standardised errors, and the intervals' coverage.

        The coverage is shown by the intervals' probability and, in a fourth panel, by roughness.

        Parameters
        ----------
        axes : sequence of four matplotlib.axes.Axes, optional
            Where to draw. With three, the last panel is left out. By default a new figure is
            made.

        Returns
        -------
        list of matplotlib.axes.Axes
            The axes.
        """
        from ... import plots

        return plots.validation(self, axes=axes)

    def __repr__(self) -> str:
        scores = self.scores
        lines = [
            f"Cross-validation of {len(self.table):,} samples, {self.method}",
            ", ".join(f"{name} {scores[name]:.4g}" for name in scores.index.drop(_IN_WORDS)),
            f"The 95% intervals hold {scores['coverage95']:.1%} of the samples. The standardised "
            f"errors have a spread of {scores['z_spread']:.2f}, where 1 is right.",
        ]
        if len(self.outliers):
            lines.append(f"Rows that look like outliers: {listing(self.outlier_rows, 10)}.")
        return "\n  ".join([*lines, *self.notes])


def rescored(
    validation: Validation,
    table: pd.DataFrame,
    scores: pd.Series,
    worst: Integers,
    labels: tuple[Hashable, ...],
) -> Validation:
    """The same folds with other results. `worst` has the outliers' positions in `table`."""
    calibration = validation._calibration  # noqa: SLF001, as this module is its home
    return replace(
        validation,
        table=table,
        scores=scores,
        outliers=table.iloc[worst],
        outlier_rows=labels,
        _calibration=replace(calibration, z=table["z"].to_numpy()[calibration.samples.rows]),
    )
