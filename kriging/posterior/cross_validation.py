"""Cross-validation of a model: its table, its scores and the samples that stand out."""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..arrays import Floats, Integers
from ..covariance.description import prior_variance
from ..errors import KrigingError, listing, positive_number, random_seed
from ..solvers.base import Solver
from ..solvers.patches import MOST_FOLDS, PatchSolver
from ..solvers.samples import Samples
from ..statistics.folds import blocks, dealt, numbered
from ..statistics.scores import Forecast
from ..statistics.training_data import TrainingData
from ..tables.provenance import row_labels
from ..tables.source import Source
from .predictor import Predictor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLOCKS_ACROSS = 8  # the diagonal, by default


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """What `Model.cross_validate` returns.

    `table` has `observed`, `prediction`, `variance`, the standardised error `z` and the `fold`
    of each sample. `scores` has `bias`, `mae`, `rmse`, `crps`, `coverage95` and `z_spread`.
    `outliers` has the rows, worst first, with a `z` so large that 1 in 20 tables would have any.
    """

    table: pd.DataFrame
    scores: pd.Series
    outliers: pd.DataFrame
    method: str
    notes: tuple[str, ...]
    outlier_rows: tuple[Any, ...]  # their numbers in the file, or else their index

    def plot(self, *, axes: Any = None) -> list["Axes"]:
        """On three axes: predicted against observed, the errors, and the intervals' coverage."""
        from .. import plots

        return plots.validation(self, axes=axes)

    def __repr__(self) -> str:
        scores, outliers = self.scores, self.outliers
        lines = [
            f"Cross-validation of {len(self.table):,} samples, {self.method}",
            ", ".join(f"{name} {scores[name]:.4g}" for name in ("bias", "mae", "rmse", "crps")),
            f"The 95% intervals hold {scores['coverage95']:.1%} of the samples. The standardised "
            f"errors have a spread of {scores['z_spread']:.2f}, where 1 is right.",
        ]
        if len(outliers):
            lines.append(f"Rows that look like outliers: {listing(self.outlier_rows, 10)}.")
        return "\n  ".join([*lines, *self.notes])


def _is_word(folds: Any, *words: str) -> bool:
    return isinstance(folds, str) and folds.lower() in words


def _divide(
    samples: Samples,
    originals: Integers,
    source: Source,
    folds: Any,
    block_size: float | None,
    seed: int,
) -> tuple[Integers, str]:
    """Each sample's fold, and the scheme in words. A copy goes with its original, unless the user
    gives the groups.
    """
    groups = numbered(originals)
    what = "samples"
    if block_size is not None or (_is_word(folds, "blocks") and not source.has(folds)):
        default = samples.domain.extent / BLOCKS_ACROSS
        size = default if block_size is None else positive_number("block_size", block_size)
        groups = numbered(blocks(samples, size)[originals])
        what = f"blocks of side {size:.4g}"
        folds = None if _is_word(folds, "blocks") else folds
    count = int(groups.max()) + 1
    if isinstance(folds, Integral):
        if not 2 <= int(folds) <= count:
            raise KrigingError(f"folds must be from 2 to the {count:,} {what}, not {folds!r}.")
        return dealt(groups, int(folds), seed), f"in {folds} random folds of {what}"
    if folds is not None:
        if block_size is not None:
            raise KrigingError("block_size makes groups of its own. Give folds a number, or none.")
        named = f" by {folds!r}" if isinstance(folds, str) else ""
        groups, what = numbered(source.labels(folds)[samples.rows]), f"groups{named}"
    if groups.max() == 0:
        raise KrigingError(f"Validation needs two {what} or more, and the samples make one.")
    one = "one at a time" if what == "samples" else f"each of {groups.max() + 1:,} {what} in turn"
    return groups, f"leaving out {one}"


def _owners(raw: Samples, samples: Samples) -> Integers:
    """For each row of the input, the sample that it is, or that it was averaged into."""
    owners, exact = np.full(len(raw), -1), np.flatnonzero(samples.noise == 0)
    owners[samples.rows] = np.arange(len(samples))
    merged = owners[raw.rows] < 0
    owners[raw.rows[merged]] = exact[np.searchsorted(samples.places[exact], raw.places[merged])]
    return owners


def _originals(training: TrainingData, samples: Samples, owners: Integers) -> Integers:
    """For each sample, the one that it is a copy of, or else itself."""
    original_rows = np.empty(len(owners), np.intp)
    original_rows[training.raw.rows] = training.raw.rows[training.originals]
    return owners[original_rows[samples.rows]]


def _with_secondary(samples: Samples, labels: Integers, keep: bool) -> Integers:
    """Each sample's fold, from those of the value. The others go with their site's, or stay."""
    folds, first = np.full(len(samples), -1), samples.variables == 0
    if not (keep or first.all()):
        sites = samples.site_numbers()
        folds[sites[first]] = labels
        folds = folds[sites]
    folds[first] = labels
    return folds


def _outliers(z: Floats, owners: Integers, solver: Solver, alone: bool) -> Integers:
    """A bad sample spoils its neighbours' predictions. So, if samples were left out `alone`, the
    suspects are tried again with all of them left out.
    """
    limit, samples = -ndtri(0.025 / len(z)), solver.samples
    rows = np.flatnonzero(np.abs(z) > limit)
    if alone and 1 < len(rows) < len(samples) / 4:
        suspects, folds = owners[rows], np.full(len(samples), -1)
        folds[suspects] = 0
        means, variances = solver.hold_out(folds)
        misses = np.abs(samples.values - means)[0, suspects]
        rows = rows[~(misses <= limit * np.sqrt(variances + samples.noise)[suspects])]
    return rows[np.argsort(-np.abs(z[rows]), kind="stable")]


def cross_validate(
    predictor: Predictor,
    training: TrainingData,
    source: Source,
    folds: Any,
    block_size: float | None,
    seed: int,
    keep_secondary: bool,
) -> Validation:
    first, solver, notes = np.flatnonzero(predictor.samples.variables == 0), predictor.solver, []
    samples, training = predictor.samples.subset(first), training.variable(0)
    if len(first) < len(predictor.samples):
        notes.append(
            "The secondary variables at each site stayed in: the scores hold where they are known."
            if keep_secondary
            else "The secondary variables at each site were left out with it, as between the sites."
        )
    owners = _owners(training.raw, samples)
    originals = _originals(training, samples, owners)
    labels, method = _divide(samples, originals, source, folds, block_size, random_seed(seed))
    if isinstance(solver, PatchSolver) and MOST_FOLDS <= labels.max() < len(labels) - 1:
        labels = dealt(labels, MOST_FOLDS, seed)
        notes.append(f"For speed, these were dealt whole into {MOST_FOLDS} folds.")
    if len(samples) < len(training.raw):
        notes.append("Repeats that were averaged are left out together.")
    if (copies := originals != np.arange(len(samples))).any():
        if np.array_equal(labels, labels[originals]):
            notes.append(
                f"Duplicates of rows ({copies.sum():,}) were left out with their originals."
            )
        else:
            notes.append(
                "Some rows are duplicates of rows in other groups, and flatter the scores."
            )

    everyone = _with_secondary(predictor.samples, labels, keep_secondary)
    means, variances = solver.hold_out(everyone, first)
    back = np.argsort(training.raw.rows)
    known = predictor.trend.known_mean(training.coordinates[:, : len(owners)])
    mean = means[0, first[owners]] + known
    variance, observed = variances[first[owners]], training.raw.values[0, back]
    found = variance < 1e12 * prior_variance(solver.description)
    if not found.any():
        raise KrigingError(
            "No sample can be predicted from those outside its fold: too few are left for the "
            "trend or the neighbourhood. Use more folds, or a simpler model."
        )
    if not found.all():
        notes.append(
            f"The scores leave out samples with no prediction ({np.count_nonzero(~found):,}), "
            "for want of neighbours or of samples that determine their trend."
        )
        mean[~found] = variance[~found] = np.nan

    transform, threads = predictor.transform, predictor.threads
    prediction, spread = Forecast(transform, mean, variance, observed, threads).moments()
    # A measurement has its noise, which the field's variance does not.
    noisy = (variance + samples.noise[owners])[found]
    forecast = Forecast(transform, mean[found], noisy, observed[found], threads)
    z = np.full(len(found), np.nan)
    z[found], errors = forecast.standardised(), (prediction - observed)[found]
    scores = {
        "bias": errors.mean(),
        "mae": np.abs(errors).mean(),
        "rmse": np.sqrt(np.mean(errors**2)),
        "crps": forecast.crps().mean(),
        "coverage95": forecast.covered().mean(),
        "z_spread": np.hypot.reduce(z[found]) / np.sqrt(len(errors)),
    }
    columns = {"observed": observed, "prediction": prediction, "variance": spread, "z": z}
    table = source.table(columns | {"fold": pd.factorize(labels[owners])[0]})
    worst = _outliers(z, first[owners], solver, labels.max() + 1 == np.sum(~copies))
    rows = tuple(row_labels(source.frame)[source.kept][worst].tolist())
    return Validation(table, pd.Series(scores), table.iloc[worst], method, tuple(notes), rows)
