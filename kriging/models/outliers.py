"""The readings that a model takes for outliers, and what it tells of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Integers
from ..errors import counted, listing
from ..inputs.samples import InputData
from ..posterior.predictor import Predictor
from ..statistics.observation.propagation import BadReadings
from ..statistics.observation.suspects import Screening


def bad_readings(input_data: InputData, predictor: Predictor) -> BadReadings:
    """The outliers under Student's errors. There are none under any other distribution."""
    training = input_data.training
    if training.observation.distribution != "student":
        return BadReadings(np.zeros(0, np.intp), np.zeros(0), np.zeros(0), np.zeros(0))
    samples = predictor.samples
    propagation = training.propagation(
        samples, predictor.trend, predictor.transform, predictor.threads
    )
    return propagation.bad_readings(predictor.description, samples)


def table_of_outliers(input_data: InputData, bad: BadReadings) -> pd.DataFrame:
    """The table of `Model.outliers`."""
    columns = {
        "observed": input_data.observed.values[bad.rows],
        "expected": bad.expected,
        "z": bad.scores,
        "probability": bad.chances,
    }
    source = input_data.source
    return pd.DataFrame(columns, source.frame.index[source.kept][bad.rows])


def _values_in_rows(input_data: InputData, rows: Integers) -> str:
    values = listing(float(f"{value:.6g}") for value in input_data.observed.values[rows])
    return f"{values}, in rows {listing(input_data.source.kept_labels[rows].tolist())}"


def with_note_on_peaks(input_data: InputData, screening: Screening) -> InputData:
    """The same samples, with a note on any gross suspects, which are kept as they stand."""
    if not screening.has_gross_slips:
        return input_data
    observed = input_data.observed
    rows = np.sort(screening.samples.rows[screening.suspects_and_supported()[0]])
    if len(rows) == 0:
        return input_data
    rows = rows[np.argsort(-np.abs(observed.values[rows] - np.median(observed.values)))]
    note = (
        f"Took the values of {observed.name!r} that lie far from their neighbours for real: "
        f"{_values_in_rows(input_data, rows)}. If they are slips, correct them or give "
        "distribution='student'."
    )
    return replace(input_data, observed=replace(observed, notes=(*observed.notes, note)))


def notes_on_outliers(input_data: InputData, bad: BadReadings) -> list[str]:
    """Names the high and the low outliers."""
    if len(bad.rows) == 0:
        return []
    findings = []
    for side, rows in ("high", bad.rows[bad.scores > 0]), ("low", bad.rows[bad.scores < 0]):
        if len(rows):
            findings.append(f"{len(rows):,} too {side} ({_values_in_rows(input_data, rows)})")
    return [
        f"Took {counted(len(bad.rows), 'reading')} of {input_data.observed.name!r} for outliers, "
        f"which the map all but ignores: {'; '.join(findings)}. If they are real, give "
        "distribution='normal'."
    ]
