"""The steps of a cross-validation, from a model to its `Validation`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...arrays import Booleans, Floats, Integers
from ...errors import KrigingError, counted, random_seed
from ...solvers.samples import Samples
from ...statistics.folds import deal_into_folds, number_labels, with_secondary
from ...statistics.training_data import TrainingData
from ...tables.source import Source
from ..predictor import Predictor
from .calibration import Calibration
from .folds import Division, Scheme, divide, divide_like_gaps, scheme_named
from .held_out import predict_held_out
from .outliers import outlier_rows
from .result import Validation
from .scoring import Measurements

# A solver that starts afresh for each fold takes the gaps in this many batches. A gap is then
# joined by a given neighbour 1 time in 10. The number is a judgement.
MAX_GAP_BATCHES = 10


class _Rows:
    """The input's rows of the main variable, and the model's samples that they became."""

    def __init__(
        self,
        predictor: Predictor,
        training: TrainingData,
        source: Source,
        keep_secondary: bool,
        bad_rows: Integers,
    ) -> None:
        self._predictor = predictor
        self._source = source
        self._keep_secondary = keep_secondary
        self._bad_rows = bad_rows
        self._main_rows = np.flatnonzero(predictor.samples.variables == 0)
        self.samples = predictor.samples.subset(self._main_rows)
        training = training.variable(0)
        self._raw = training.raw
        self._sample_of_row = _sample_of_each_row(self._raw, self.samples)
        self.originals = _originals(training, self.samples, self._sample_of_row)
        count = len(self._raw)
        known_mean = predictor.trend.known_mean(training.coordinates[:, :count])
        self._measurements = Measurements(
            predictor, training, np.broadcast_to(np.ravel(known_mean), count)
        )

    def hold_out(self, labels: Integers) -> Floats:
        """The samples' held-out means and variances, in two rows. Those of fold -1 get NaN."""
        folds = with_secondary(self._predictor.samples, labels, self._keep_secondary)
        field = np.full((2, len(labels)), np.nan)
        is_held = labels >= 0
        field[:, is_held] = predict_held_out(self._predictor, folds, self._main_rows[is_held])
        return field

    def table(self, division: Division, field: Floats) -> tuple[pd.DataFrame, Floats]:
        """A row for each row of the input, from the samples' held-out `field`; and its surprise."""
        columns, surprises = self._measurements.columns(*field[:, self._sample_of_row])
        columns["fold"] = pd.factorize(division.labels[self._sample_of_row])[0]
        if division.weights is not None:
            shares = division.weights / np.bincount(self._sample_of_row)
            columns["weight"] = shares[self._sample_of_row] * len(self._raw) / shares.size
        if len(self._bad_rows):
            columns["weight"] = columns.get("weight", np.ones(len(surprises)))
            columns["weight"][self._bad_rows] = 0
        return self._source.table(columns), surprises

    def outliers(self, division: Division, surprises: Floats) -> Integers:
        """The positions in the table of the rows that stand out, worst first."""
        distinct = np.count_nonzero(self.originals == np.arange(len(self.samples)))
        is_one_at_a_time = division.labels.max() + 1 == distinct
        solver_rows = self._main_rows[self._sample_of_row]
        return outlier_rows(self._measurements, surprises, solver_rows, is_one_at_a_time)

    def _notes(self, division: Division, is_predicted: Booleans) -> tuple[str, ...]:
        notes = []
        if len(self.samples) < len(self._predictor.samples):
            notes.append(_note_on_secondary(self._keep_secondary))
        notes += division.notes
        if len(self.samples) < len(self._raw):
            notes.append("Repeats that were averaged are left out together.")
        notes += _notes_on_duplicates(division.labels, self.originals)
        notes += _notes_on_unpredicted(is_predicted)
        if len(self._bad_rows):
            outliers = counted(len(self._bad_rows), "reading")
            notes.append(f"The scores leave out the {outliers} that the model took for outliers.")
        return tuple(notes)

    def validation(
        self, division: Division, field: Floats, for_outliers: tuple[Division, Floats] | None = None
    ) -> Validation:
        """Scores the held-out `field`. The outliers may come from other folds and their field."""
        mean, variance = field[:, self._sample_of_row]
        is_predicted = ~np.isnan(variance)
        notes = self._notes(division, is_predicted)
        table, surprises = self.table(division, field)
        weights = is_predicted.astype(float)
        if "weight" in table:
            weights *= table["weight"].to_numpy()
        scores = self._measurements.scores(table, weights, mean, variance)

        if for_outliers is None:
            worst = self.outliers(division, surprises)
            outliers = table.iloc[worst]
        else:
            other_table, surprises = self.table(*for_outliers)
            worst = self.outliers(for_outliers[0], surprises)
            outliers = other_table.iloc[worst]
        labels = tuple(self._source.kept_labels[worst].tolist())

        order = self._raw.rows
        z = table["z"].to_numpy()[order]
        folds = division.labels[self._sample_of_row[order]]
        calibration = Calibration(self._raw, z, weights[order], folds, self._predictor.threads)
        return Validation(
            table,
            scores,
            outliers,
            division.method,
            notes,
            labels,
            division.distance_ratio,
            calibration,
        )


def _dealt_for_speed(division: Division, max_folds: int | None, seed: int) -> Division:
    """The same groups in no more folds than the solver serves."""
    labels = division.labels
    if max_folds is None or not max_folds < labels.max() + 1 < len(labels):
        return division
    note = f"For speed, these were dealt whole into {max_folds} folds."
    return replace(division, labels=deal_into_folds(labels, max_folds, seed), notes=(note,))


def _hold_out_shared(
    rows: _Rows, labels: Integers, is_shared: Booleans, max_folds: int | None, seed: int
) -> Floats:
    """The held-out field of the samples that share their folds, and NaN for the others."""
    if not is_shared.any():
        return np.full((2, len(labels)), np.nan)
    shared = number_labels(labels[is_shared])
    if max_folds is not None:
        shared = deal_into_folds(shared, min(max_folds, MAX_GAP_BATCHES), seed)
    folds = np.full(len(labels), -1)
    folds[is_shared] = shared
    return rows.hold_out(folds)


def _hold_out_singly(rows: _Rows, labels: Integers, max_folds: int | None, seed: int) -> Floats:
    """The held-out field, for folds that are each a sample with its duplicates."""
    if max_folds is None:
        return rows.hold_out(labels)
    has_duplicates = np.bincount(labels)[labels] > 1
    field = _hold_out_shared(rows, labels, has_duplicates, max_folds, seed)
    return np.where(has_duplicates, field, rows.hold_out(np.arange(len(labels))))


def _validate_in_gaps(
    rows: _Rows, singles: Division, gaps: Division, max_folds: int | None, seed: int
) -> Validation:
    """Leaving out one at a time serves for the outliers, and for the gaps that hold one sample."""
    single_field = _hold_out_singly(rows, singles.labels, max_folds, seed)
    is_original = rows.originals == np.arange(len(gaps.labels))
    is_shared = np.bincount(gaps.labels, is_original)[gaps.labels] > 1
    field = _hold_out_shared(rows, gaps.labels, is_shared, max_folds, seed)
    field = np.where(is_shared, field, single_field)
    return rows.validation(gaps, field, for_outliers=(singles, single_field))


def cross_validate(
    predictor: Predictor,
    training: TrainingData,
    source: Source,
    folds: object,
    block_size: float | None,
    seed: int,
    keep_secondary: bool,
    bad_rows: Integers,
) -> Validation:
    """Predicts each sample of the main variable from those outside its fold, and scores that.

    Parameters
    ----------
    predictor, training, source
        The model, its data before any repeats were averaged, and the table that they came from.
    folds, block_size, seed, keep_secondary
        As in `Model.cross_validate`.
    bad_rows
        The rows that the model took for outliers, which do not count in the scores.
    """
    seed = random_seed(seed)
    max_folds = predictor.solver.max_folds
    rows = _Rows(predictor, training, source, keep_secondary, bad_rows)
    samples = rows.samples
    if block_size is None and scheme_named(folds, source) is Scheme.GAPS:
        singles = divide(samples, rows.originals, source, None, None, seed)
        coordinates = training.coordinates[:, samples.rows]
        gaps = divide_like_gaps(
            samples, rows.originals, predictor.space, coordinates, seed, predictor.threads
        )
        return _validate_in_gaps(rows, singles, gaps, max_folds, seed)
    division = divide(samples, rows.originals, source, folds, block_size, seed)
    division = _dealt_for_speed(division, max_folds, seed)
    return rows.validation(division, rows.hold_out(division.labels))


def _sample_of_each_row(raw: Samples, samples: Samples) -> Integers:
    """For each row of the input, the sample that it is, or that it was averaged into."""
    sample_of_row = np.full(len(raw), -1)
    sample_of_row[samples.rows] = np.arange(len(samples))
    was_averaged = sample_of_row[raw.rows] < 0
    keys = raw.places
    if raw.groups is not None and samples.group_variances:  # each group is averaged by itself
        keys = keys * (raw.groups.max() + 1) + raw.groups
    sample_keys = keys[np.argsort(raw.rows)[samples.rows]]
    noiseless = np.flatnonzero(samples.noise == 0)
    noiseless = noiseless[np.argsort(sample_keys[noiseless], kind="stable")]
    at_same_place = np.searchsorted(sample_keys[noiseless], keys[was_averaged])
    sample_of_row[raw.rows[was_averaged]] = noiseless[at_same_place]
    return sample_of_row


def _originals(training: TrainingData, samples: Samples, sample_of_row: Integers) -> Integers:
    """For each sample, the one that it is a duplicate of, or else itself."""
    original_rows = np.empty(len(sample_of_row), np.intp)
    original_rows[training.raw.rows] = training.raw.rows[training.originals]
    return sample_of_row[original_rows[samples.rows]]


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
