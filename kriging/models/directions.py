"""The option `period`: a model of directions is two models, one for each component."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Floats
from ..errors import KrigingError, listing, positive_number
from ..inputs.samples import InputData
from ..posterior.cross_validation.outliers import outlier_limit, worst_first
from ..posterior.cross_validation.result import Validation, rescored
from ..posterior.cross_validation.scoring import summary_of
from ..posterior.outputs import Outputs
from ..statistics.directions import FULL_CIRCLE, Circle, look_like_directions
from ..tables.observations import Observations
from .fitted import FittedModel
from .options import DEFAULTS, FitOptions

_NAMES = re.compile(
    r"(?i)direction|direcci[oó]n|richtung|azimuth|bearing|heading"
    r"|(?<![a-z])(?:w?dir|wind ?dir|wd|drct|aspect)(?![a-z])"
)
_MOST_CODES = 2  # more distinct values beyond a turn are phases that were counted on
_CRPS_LEVELS = (np.arange(40) + 0.5) / 40
# The options that a direction has no use for, with the values besides their defaults that say so.
_UNUSED = {
    "transform": (None, "none"),
    "secondary": (),
    "trials": (),
    "exposure": (),
    "distribution": ("normal",),
    "limits": (None,),
    "local_variance": (False,),
}


def _conflict_in(options: FitOptions) -> str | None:
    """The name of an option that does not go with directions, if any is given."""
    for name, harmless in _UNUSED.items():
        value = getattr(options, name)
        is_word = isinstance(value, str | bool | None)
        if not (is_word and value in (getattr(DEFAULTS, name), *harmless)):
            return name
    if not isinstance(options.trend, str):
        return "trend"
    return None


def check_period(options: FitOptions) -> None:
    """Refuses a wrong `period`, and the options that do not go with one."""
    if not isinstance(options.period, str | None):
        positive_number("period", options.period)
        if name := _conflict_in(options):
            raise KrigingError(f"Directions take no such {name}. Leave out {name}= or period=.")
    elif str(options.period).lower() not in ("auto", "none"):
        raise KrigingError(f"period must be a number, such as 360, not {options.period!r}.")


def _require_no_codes(input_data: InputData, period: float) -> None:
    """Weather records have such codes as 990 for a variable wind, and 999 for none."""
    values = input_data.observed.values
    is_beyond = np.abs(values) > 2 * period
    codes = np.unique(values[is_beyond])
    if 0 < len(codes) <= _MOST_CODES and not input_data.observed.read_options.keep_all_numbers:
        rows = listing(input_data.source.kept_labels[is_beyond].tolist())
        raise KrigingError(
            f"{input_data.observed.name!r} is {codes[-1]:g} in rows {rows}, which is over two full "
            f"turns and looks like a code. Give missing={codes[-1]:g} to leave such rows out, or "
            "missing=[] to keep them."
        )


def _is_named_and_spread_as_directions(observed: Observations) -> bool:
    values = observed.values
    is_in_degrees = values.min() >= -FULL_CIRCLE / 2 and values.max() <= FULL_CIRCLE
    is_spread = FULL_CIRCLE / 2 < np.ptp(values) <= FULL_CIRCLE
    return bool(is_in_degrees and is_spread and _NAMES.search(observed.name))


def circle_of(
    input_data: InputData, options: FitOptions, is_automatic: bool
) -> tuple[Circle | None, list[str]]:
    """The circle of the values, if they are directions; and a note if they were taken for such."""
    observed = input_data.observed
    training = input_data.training
    has_limits = training.observation.sides is not None
    if not isinstance(options.period, str | None):
        if has_limits:
            raise KrigingError("Directions cannot be limits such as '<5'. Give censored='omit'.")
        _require_no_codes(input_data, float(options.period))
        return Circle.around(observed.values, float(options.period)), []
    has_data_units = has_limits or observed.noise.any() or _conflict_in(options)
    may_be = options.period == "auto" and is_automatic and not has_data_units
    if not may_be:
        return None, []
    if _is_named_and_spread_as_directions(observed):
        reason = "its name and its range suggest"
    elif look_like_directions(training.raw, options.threads):
        reason = "its values meet at 0 and 360"
    else:
        return None, []
    note = f"Took {observed.name!r} for directions, as {reason}. If they are not, give period=None."
    return Circle.around(observed.values, FULL_CIRCLE), [note]


def with_component(input_data: InputData, component: Floats) -> InputData:
    """The same samples, whose training data has a component of their vectors as its values."""
    training = input_data.training
    raw = replace(training.raw, values=component[None, training.raw.rows])
    training = replace(training, raw=raw, measured=component).observed_as(values=component)
    return replace(input_data, training=training)


def check_outputs(outputs: Outputs) -> None:
    """Refuses the results that a direction does not have."""
    if outputs.exceeds or outputs.local_factor:
        raise KrigingError(
            "A direction has no larger or smaller values, and no local factor. Leave out exceeds "
            "and local_factor, or count the draws of simulate that fall in a sector."
        )


def layers_of(circle: Circle, vectors: Any, outputs: Outputs) -> Any:
    """The outputs along the first axis, from a NumPy or Dask array of two means and a variance."""

    def summary(block: Floats) -> Floats:
        return circle.summary(block[0], block[1], block[2], outputs.quantiles)

    if isinstance(vectors, np.ndarray):
        return summary(vectors)
    vectors = vectors.rechunk({0: -1})
    return vectors.map_blocks(summary, chunks=(len(outputs), *vectors.chunks[1:]), dtype=float)


def with_period(surface: xr.Dataset, fits: Iterable[FittedModel]) -> xr.Dataset:
    """Marks the layers that hold directions, for contours and pictures, if all the maps do."""
    periods = {None if fit.compass is None else fit.compass.circle.period for fit in fits}
    if len(periods) == 1 and None not in periods:
        for name in surface.data_vars.keys() - {"variance"}:
            surface[name].attrs["period"] = next(iter(periods))
    return surface


def joined_validation(
    circle: Circle, input_data: InputData, first: Validation, second: Validation
) -> Validation:
    """The validation of the directions, from those of their components in the same folds."""
    observed = input_data.observed.values
    vectors = (
        first.table["prediction"].to_numpy(),
        second.table["prediction"].to_numpy(),
        first.table["variance"].to_numpy(),
    )
    prediction, variance = circle.summary(*vectors, ())
    z = circle.normal_scores(*vectors, observed)
    table = first.table.assign(observed=observed, prediction=prediction, variance=variance, z=z)

    errors = circle.difference(prediction, observed)
    crps = np.zeros(len(errors))
    for level in _CRPS_LEVELS:
        misses = -errors - circle.errors_at(*vectors, level)
        crps += 2 * (level * misses - np.minimum(misses, 0)) / len(_CRPS_LEVELS)
    rows = np.flatnonzero(~np.isnan(z))
    scores: pd.Series = summary_of(
        errors[rows], crps[rows], z[rows], first.weights.to_numpy()[rows]
    )

    worst = worst_first(np.flatnonzero(np.abs(z) > outlier_limit(len(z))), z)
    labels = tuple(input_data.source.kept_labels[worst].tolist())
    return rescored(first, table, scores, worst, labels)
