"""The measurements in a user's table, checked, without the rows that are plainly missing."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import LARGEST_VALUE, Booleans, Floats, as_floats, require_finite
from ..errors import KrigingError, finite_number, listing
from ..statistics.trends import Columns
from .columns import covariate, numbers
from .locations import Locations
from .missing_codes import screened
from .plausibility import require_one_unit
from .pooling import notes_on_pooling
from .provenance import row_labels
from .read_options import ReadOptions


@dataclass(frozen=True, eq=False)
class Observations:
    name: str
    coordinates: Floats
    values: Floats
    noise: Floats
    columns: Columns
    read_options: ReadOptions
    notes: tuple[str, ...]
    kept: Booleans  # of the table's rows


def _require_one_each(frame: pd.DataFrame, shape: tuple[int, ...], role: str) -> None:
    if shape not in ((len(frame),), (len(frame), 1)):
        message = (
            f"{role} must have one number for each of the {len(frame)} points, not shape {shape}."
        )
        if len(frame.columns) == 0 and len(frame) <= 3:
            message += " For separate x and y, give np.column_stack([x, y]) as the points."
        raise KrigingError(message)


def _per_row(
    frame: pd.DataFrame, given: Any, role: str, read_options: ReadOptions
) -> tuple[Floats, list[str]]:
    """A named column, or an array with a number for each row."""
    if isinstance(given, Hashable) and not isinstance(given, tuple) and len(frame.columns):
        return numbers(frame, given, role, read_options)
    if isinstance(given, pd.Series):
        if len(frame.columns) and not given.index.equals(frame.index):
            raise KrigingError(f"The index of {role} differs from the table's. Align them first.")
        _require_one_each(frame, given.shape, role)
        return numbers(given.to_frame(role), role, role, read_options)
    if isinstance(given, str):
        raise KrigingError(f"{role}={given!r} names a column, but the data has no columns.")
    array = as_floats(given, role)
    _require_one_each(frame, array.shape, role)
    return array.ravel(), []


def observe(
    locations: Locations,
    value: Any,
    noise: Any,
    covariates: Sequence[Hashable],
    sampled: Columns,
    read_options: ReadOptions,
) -> Observations:
    """`sampled` holds the covariates that are no columns of the table."""
    frame = locations.frame
    if len(frame) == 0:
        raise KrigingError("The data is empty: there are no samples to interpolate.")
    values, notes = _per_row(frame, value, "value", read_options)
    name = value if isinstance(value, str) else str(getattr(value, "name", None) or "value")
    index = row_labels(frame)
    values, more = screened(values, repr(name), index, read_options)
    notes = [*locations.notes, *notes, *more]
    if isinstance(noise, Real):
        variances = np.full(len(frame), finite_number("noise", noise))
    else:
        variances = _per_row(frame, noise, "noise", read_options)[0]
    columns = {}
    for key in covariates:
        columns[key], more = (
            (sampled[key], []) if key in sampled else covariate(frame, key, read_options)
        )
        notes += more

    unplaced = "an empty geometry" if locations.layout.x is None else "no coordinates"
    gaps = {unplaced: ~locations.present, f"no {name!r}": np.isnan(values)}
    gaps |= {f"no {key!r}": pd.isna(entries) for key, entries in columns.items()}
    kept = np.ones(len(frame), bool)
    for reason, gap in gaps.items():
        if count := int(np.count_nonzero(gap & kept)):
            notes.append(f"Left out {count:,} row{'s' * (count > 1)} with {reason}.")
            kept &= ~gap
    if not kept.any():
        raise KrigingError(f"No samples are left to interpolate. {' '.join(notes)}")

    require_one_unit(frame, kept)
    index = index if kept.all() else index[kept]
    values, variances = values[kept], variances[kept]
    coordinates = locations.coordinates.compress(kept, axis=1)
    require_finite(coordinates, "The samples", index)
    if (bad := ~((variances >= 0) & (variances < np.inf))).any():
        raise KrigingError(
            f"noise is a variance, and must be finite and not negative, but is "
            f"{variances[bad][0]:g} in rows {listing(index[bad])}."
        )
    if (size := np.abs(values).max()) > LARGEST_VALUE or 0 < size < 1 / LARGEST_VALUE:
        raise KrigingError(f"{name!r} has values of size {size:g}. Rescale them to another unit.")
    notes += notes_on_pooling(locations, kept, coordinates, values, name)
    columns = {key: entries[kept] for key, entries in columns.items()}
    return Observations(
        name, coordinates, values, variances, columns, read_options, tuple(notes), kept
    )
