"""Cross-validation of one fitted model, with its notes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..io.inputs import with_inputs
from ..notes import collecting_notes
from ..posterior.cross_validation.procedure import cross_validate
from ..posterior.cross_validation.result import Validation
from ..tables.source import Source
from .directions import joined_validation
from .fitted import FittedModel
from .grouping import word_of


@dataclass(frozen=True, eq=False)
class FoldOptions:
    """The arguments of `Model.cross_validate`."""

    folds: int | str | ArrayLike | None = None
    block_size: float | None = None
    seed: int = 0
    keep_secondary: bool = False


def _source_for(fitted: FittedModel, folds: object) -> Source:
    """The samples' table, with the groups' column if `folds` names it. A saved model lacks it."""
    source = fitted.input_data.source
    raw = fitted.input_data.training.raw
    name = fitted.options.groups
    is_named = isinstance(folds, str) and isinstance(name, str) and folds == name
    if raw.groups is None or not is_named or word_of(name) is not None:
        return source
    labels = np.full(len(source.kept), -1)
    labels[np.flatnonzero(source.kept)[raw.rows]] = raw.groups
    frame = source.frame.copy(deep=False)
    frame[name] = labels
    return Source(frame, source.kept)


def validate(fitted: FittedModel, options: FoldOptions) -> Validation:
    """Predicts each sample from those outside its fold."""
    if fitted.compass is not None:
        first, second = (validate(component, options) for component in fitted.components)
        return joined_validation(fitted.compass.circle, fitted.input_data, first, second)
    with collecting_notes() as notes:
        validation = cross_validate(
            fitted.predictor,
            fitted.input_data.training,
            _source_for(fitted, options.folds),
            options.folds,
            options.block_size,
            options.seed,
            options.keep_secondary,
            fitted.bad_readings.rows,
        )
        fitted.predictor.report_conditioning()
    for table in validation.table, validation.outliers:
        with_inputs(table, fitted.input_files)
    return replace(validation, notes=(*validation.notes, *sorted(notes)))
