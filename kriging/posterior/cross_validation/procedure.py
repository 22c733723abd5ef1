"""Cross-validation of a model: its table, its scores and the samples that stand out."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..arrays import Booleans, Floats, Integers
from ..covariance.description import prior_variance
from ..errors import KrigingError, listing, positive_number, random_seed
from ..solvers.base import Solver
from ..solvers.samples import Samples
from ..statistics.folds import blocks, deal_into_folds, number_labels
from ..statistics.scores import Forecast
from ..statistics.training_data import TrainingData
from ..tables.source import Source
from .predictor import Predictor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLOCKS_ACROSS = 8  # the samples' diagonal, by default; a judgement
OUTLIER_CHANCE = 0.05  # that a table without outliers has any sample listed as one
# Suspects are tried again only while they are fewer than this share of the samples, as the rest
# must still predict them. It is a judgement.
_MAX_SHARE_OF_SUSPECTS = 0.25
# A variance of this many times the prior's stands for a trend that the other samples leave open.
_NO_INFORMATION = 1e12


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """How well a model predicts samples that it is not shown. `Model.cross_validate` returns it.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each sample, on the samples' index. It has the `observed` value, the `prediction`
        and its `variance` from the samples outside its `fold`, and `z`, which is the observed value
        less the prediction, in standard deviations of the transformed field.
    scores : pandas.Series
        `bias`, `mae` and `rmse` are the mean, the mean absolute value and the root mean square of
        prediction − observed. `crps` is the mean continuous ranked probability score (Gneiting and
        Raftery, 2007). `coverage95` is the share of the samples within their 95% intervals.
        `z_spread` is the root mean square of `z`, which is 1 if the variances are right.
    outliers : pandas.DataFrame
        The rows of `table`, worst first, whose `z` is so large that only 1 table in 20 would have
        any such row by chance.
    method : str
        How the samples were divided into folds, in words.
    notes : tuple of str
        What was left out or altered.
    outlier_rows : tuple
        The outliers' row numbers in the file that was read, or else their labels in the index.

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

    def plot(self, *, axes: "Sequence[Axes] | None" = None) -> list["Axes"]:
        """Draws predicted against observed, the standardised errors, and the intervals' coverage.

        Parameters
        ----------
        axes : sequence of three matplotlib.axes.Axes, optional
            Where to draw. By default a new figure is made.

        Returns
        -------
        list of matplotlib.axes.Axes
            The three axes.
        """
        from .. import plots

        return plots.validation(self, axes=axes)

    def __repr__(self) -> str:
        scores = self.scores
        lines = [
            f"Cross-validation of {len(self.table):,} samples, {self.method}",
            ", ".join(f"{name} {scores[name]:.4g}" for name in ("bias", "mae", "rmse", "crps")),
            f"The 95% intervals hold {scores['coverage95']:.1%} of the samples. The standardised "
            f"errors have a spread of {scores['z_spread']:.2f}, where 1 is right.",
        ]
        if len(self.outliers):
            lines.append(f"Rows that look like outliers: {listing(self.outlier_rows, 10)}.")
        return "\n  ".join([*lines, *self.notes])


def cross_validate(
    predictor: Predictor,
    training: TrainingData,
    source: Source,
    folds: object,
    block_size: float | None,
    seed: int,
    keep_secondary: bool,
) -> Validation:
    """Predicts each sample of the main variable from those outside its fold, and scores that.

    Parameters
    ----------
    predictor, training, source
        The model, its data before any repeats were averaged, and the table that they came from.
    folds, block_size, seed, keep_secondary
        As in `Model.cross_validate`.
    """
    solver = predictor.solver
    main_rows = np.flatnonzero(predictor.samples.variables == 0)
    samples = predictor.samples.subset(main_rows)
    training = training.variable(0)
    sample_of_row = _sample_of_each_row(training.raw, samples)
    originals = _originals(training, samples, sample_of_row)
    notes = []
    if len(samples) < len(predictor.samples):
        notes.append(_note_on_secondary(keep_secondary))

    labels, method = _divide(samples, originals, source, folds, block_size, random_seed(seed))
    fold_count = int(labels.max()) + 1
    if solver.max_folds is not None and solver.max_folds < fold_count < len(labels):
        fold_count = solver.max_folds
        labels = deal_into_folds(labels, fold_count, seed)
        notes.append(f"For speed, these were dealt whole into {fold_count} folds.")
    if len(samples) < len(training.raw):
        notes.append("Repeats that were averaged are left out together.")
    notes += _notes_on_duplicates(labels, originals)

    all_labels = _with_secondary(predictor.samples, labels, keep_secondary)
    means, variances = solver.hold_out(all_labels, main_rows)
    solver_rows = main_rows[sample_of_row]
    known_mean = predictor.trend.known_mean(training.coordinates[:, : len(sample_of_row)])
    mean = means[0, solver_rows] + known_mean
    variance = variances[solver_rows]
    is_predicted = variance < _NO_INFORMATION * prior_variance(solver.description)
    notes += _notes_on_unpredicted(is_predicted)
    mean[~is_predicted] = np.nan
    variance[~is_predicted] = np.nan

    observed = training.raw.values[0, np.argsort(training.raw.rows)]
    columns, scores = _score(predictor, mean, variance, samples.noise[sample_of_row], observed)
    table = source.table(columns | {"fold": pd.factorize(labels[sample_of_row])[0]})
    is_one_at_a_time = fold_count == np.count_nonzero(originals == np.arange(len(samples)))
    worst = _outliers(columns["z"], solver_rows, solver, is_one_at_a_time)
    outlier_rows = tuple(source.kept_labels[worst].tolist())
    return Validation(table, scores, table.iloc[worst], method, tuple(notes), outlier_rows)


def _sample_of_each_row(raw: Samples, samples: Samples) -> Integers:
    """For each row of the input, the sample that it is, or that it was averaged into."""
    sample_of_row = np.full(len(raw), -1)
    sample_of_row[samples.rows] = np.arange(len(samples))
    was_averaged = sample_of_row[raw.rows] < 0
    noiseless = np.flatnonzero(samples.noise == 0)
    at_same_place = np.searchsorted(samples.places[noiseless], raw.places[was_averaged])
    sample_of_row[raw.rows[was_averaged]] = noiseless[at_same_place]
    return sample_of_row


def _originals(training: TrainingData, samples: Samples, sample_of_row: Integers) -> Integers:
    """For each sample, the one that it is a duplicate of, or else itself."""
    original_rows = np.empty(len(sample_of_row), np.intp)
    original_rows[training.raw.rows] = training.raw.rows[training.originals]
    return sample_of_row[original_rows[samples.rows]]


def _divide(
    samples: Samples,
    originals: Integers,
    source: Source,
    folds: object,
    block_size: float | None,
    seed: int,
) -> tuple[Integers, str]:
    """Each sample's fold, and the scheme in words.

    A duplicate goes with its original, unless the user gives the groups.
    """
    groups = number_labels(originals)
    kind = "samples"
    asks_for_blocks = isinstance(folds, str) and folds.lower() == "blocks"
    if block_size is not None or (asks_for_blocks and not source.has(folds)):
        size = samples.domain.extent / BLOCKS_ACROSS
        if block_size is not None:
            size = positive_number("block_size", block_size)
        groups = number_labels(blocks(samples, size)[originals])
        kind = f"blocks of side {size:.4g}"
        if asks_for_blocks:
            folds = None

    if isinstance(folds, Integral):
        count = int(groups.max()) + 1
        if not 2 <= int(folds) <= count:
            raise KrigingError(f"folds must be from 2 to the {count:,} {kind}, not {folds!r}.")
        return deal_into_folds(groups, int(folds), seed), f"in {folds} random folds of {kind}"
    if folds is not None:
        if block_size is not None:
            raise KrigingError("block_size makes groups of its own. Give folds a number, or none.")
        groups = number_labels(source.labels(folds)[samples.rows])
        kind = f"groups by {folds!r}" if isinstance(folds, str) else "groups"
    if groups.max() == 0:
        raise KrigingError(f"Validation needs two {kind} or more, and the samples make one.")
    if kind == "samples":
        return groups, "leaving out one at a time"
    return groups, f"leaving out each of {groups.max() + 1:,} {kind} in turn"


def _with_secondary(samples: Samples, labels: Integers, keep_secondary: bool) -> Integers:
    """The folds of all variables' samples, from the `labels` of the main variable's.

    A secondary sample goes with the main one at its site, or else stays in as fold -1.
    """
    folds = np.full(len(samples), -1)
    is_main = samples.variables == 0
    if not keep_secondary and not is_main.all():
        sites = samples.site_numbers()
        folds[sites[is_main]] = labels
        folds = folds[sites]
    folds[is_main] = labels
    return folds


def _note_on_secondary(keep_secondary: bool) -> str:
    if keep_secondary:
        return (
            "The secondary variables at each site stayed in: the scores hold where they are known."
        )
    return "The secondary variables at each site were left out with it, as between the sites."


def _notes_on_duplicates(labels: Integers, originals: Integers) -> list[str]:
    count = np.count_nonzero(originals != np.arange(len(originals)))
    if count == 0:
        return []
    if np.array_equal(labels, labels[originals]):
        return [f"Duplicates of rows ({count:,}) were left out with their originals."]
    return ["Some rows are duplicates of rows in other groups, and flatter the scores."]


def _notes_on_unpredicted(is_predicted: Booleans) -> list[str]:
    """Raises if no sample has a prediction."""
    if is_predicted.all():
        return []
    if not is_predicted.any():
        raise KrigingError(
            "No sample can be predicted from those outside its fold: too few are left for the "
            "trend or the neighbourhood. Use more folds, or a simpler model."
        )
    return [
        f"The scores leave out samples with no prediction ({np.count_nonzero(~is_predicted):,}), "
        "for want of neighbours or of samples that determine their trend."
    ]


def _score(
    predictor: Predictor, mean: Floats, variance: Floats, noise: Floats, observed: Floats
) -> tuple[dict[str, Floats], pd.Series]:
    """The table's columns and the scores, from the held-out field in transformed units."""
    field = Forecast(predictor.transform, mean, variance, observed, predictor.threads)
    prediction, prediction_variance = field.moments()
    # A measurement has its noise, which the field's variance does not.
    rows = ~np.isnan(variance)
    measurement = Forecast(
        predictor.transform, mean[rows], (variance + noise)[rows], observed[rows], predictor.threads
    )
    z = np.full(len(mean), np.nan)
    z[rows] = measurement.standardised()
    errors = (prediction - observed)[rows]
    scores = {
        "bias": errors.mean(),
        "mae": np.abs(errors).mean(),
        "rmse": np.sqrt(np.mean(errors**2)),
        "crps": measurement.crps().mean(),
        "coverage95": measurement.covered().mean(),
        "z_spread": np.hypot.reduce(z[rows]) / np.sqrt(len(errors)),  # which cannot overflow
    }
    columns = {
        "observed": observed,
        "prediction": prediction,
        "variance": prediction_variance,
        "z": z,
    }
    return columns, pd.Series(scores)


def _outliers(z: Floats, solver_rows: Integers, solver: Solver, is_one_at_a_time: bool) -> Integers:
    """The rows of the table whose `z` is too large, worst first.

    A bad sample spoils its neighbours' predictions. So, if the samples were left out one at a time,
    the suspects are tried again with all of them left out.
    """
    samples = solver.samples
    limit = -ndtri(OUTLIER_CHANCE / 2 / len(z))
    rows = np.flatnonzero(np.abs(z) > limit)
    if is_one_at_a_time and 1 < len(rows) < _MAX_SHARE_OF_SUSPECTS * len(samples):
        suspects = solver_rows[rows]
        folds = np.full(len(samples), -1)
        folds[suspects] = 0
        means, variances = solver.hold_out(folds)
        errors = np.abs(samples.values - means)[0, suspects]
        is_cleared = errors <= limit * np.sqrt(variances + samples.noise)[suspects]
        rows = rows[~is_cleared]
    return rows[np.argsort(-np.abs(z[rows]), kind="stable")]
