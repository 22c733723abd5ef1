"""Cross-validation of one fitted model, with its notes."""

from dataclasses import dataclass, replace

from numpy.typing import ArrayLike

from ..io.inputs import with_inputs
from ..notes import collecting_notes
from ..posterior.cross_validation.procedure import cross_validate
from ..posterior.cross_validation.result import Validation
from .fitted import FittedModel


@dataclass(frozen=True, eq=False)
class FoldOptions:
    """The arguments of `Model.cross_validate`."""

    folds: int | str | ArrayLike | None = None
    block_size: float | None = None
    seed: int = 0
    keep_secondary: bool = False


def validate(fitted: FittedModel, options: FoldOptions) -> Validation:
    """Predicts each sample from those outside its fold."""
    with collecting_notes() as notes:
        validation = cross_validate(
            fitted.predictor,
            fitted.input_data.training,
            fitted.input_data.source,
            options.folds,
            options.block_size,
            options.seed,
            options.keep_secondary,
        )
        fitted.predictor.report_conditioning()
    for table in validation.table, validation.outliers:
        with_inputs(table, fitted.input_files)
    return replace(validation, notes=(*validation.notes, *sorted(notes)))
