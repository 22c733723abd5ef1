"""The measurements in a user's table, checked, without the rows that are plainly missing."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import LARGEST_VALUE, Booleans, Floats, as_floats, require_finite
from ..errors import KrigingError, finite_number, listing, positive_number
from .censoring import Censoring
from .columns import column, covariate
from .groups import Groups
from .locations import Locations
from .missing_codes import screen_codes
from .numeric_columns import NumericColumn, numbers_in
from .plausibility import require_one_unit
from .pooling import notes_on_pooling
from .provenance import provenance_of, row_labels
from .read_options import ReadOptions


@dataclass(frozen=True, eq=False)
class Observations:
    """The samples of one variable.

    Attributes
    ----------
    name
        The variable's name.
    coordinates
        Of shape (axes, samples).
    values
        Each sample's value. A censored sample has its limit, or the substitute for that. A count
        is divided by its size.
    noise
        The variance of each sample's measurement error.
    columns
        Each covariate's entries: floats, or objects for classes.
    read_options
        How the table was read, and so how tables of targets are.
    notes
        All that was left out or altered.
    kept
        Which of the table's rows became samples.
    censoring
        Each sample's limit and its side, if the column has entries such as <0.05 that stay limits.
    value_notes
        Those of the notes that say how the values were altered.
    groups
        The samples' groups, if they have any.
    sizes
        The number of trials or the exposure of each count, if those were given.
    """

    name: str
    coordinates: Floats
    values: Floats
    noise: Floats
    columns: Mapping[Hashable, NDArray[Any]]
    read_options: ReadOptions
    notes: tuple[str, ...]
    kept: Booleans
    censoring: Censoring | None = None
    value_notes: tuple[str, ...] = ()
    groups: Groups | None = None
    sizes: Floats | None = None


def _require_one_per_row(locations: Locations, shape: tuple[int, ...], role: str) -> None:
    count = len(locations.frame)
    if shape in ((count,), (count, 1)):
        return
    message = f"{role} must have one number for each of the {count} points, not shape {shape}."
    if not locations.from_table and count <= 3:
        message += " For separate x and y, give np.column_stack([x, y]) as the points."
    raise KrigingError(message)


def _numbers_per_row(
    locations: Locations,
    given: Any,
    role: str,
    read_options: ReadOptions,
    takes_limits: bool = False,
) -> NumericColumn:
    """The numbers of a named column, or of an array that has one for each row."""
    frame = locations.frame
    if locations.from_table and isinstance(given, Hashable) and not isinstance(given, tuple):
        return numbers_in(column(frame, given, role), frame, role, read_options, takes_limits)
    if isinstance(given, pd.Series):
        if locations.from_table and not given.index.equals(frame.index):
            raise KrigingError(f"The index of {role} differs from the table's. Align them first.")
        _require_one_per_row(locations, given.shape, role)
        alone = given.to_frame(role)
        return numbers_in(column(alone, role, role), alone, role, read_options, takes_limits)
    if isinstance(given, str):
        raise KrigingError(f"{role}={given!r} names a column, but the data has no columns.")
    array = as_floats(given, role)
    _require_one_per_row(locations, array.shape, role)
    return NumericColumn(array.ravel())


def _sizes_per_row(
    locations: Locations, role: str, given: Any, values: Floats, read_options: ReadOptions
) -> Floats:
    """The trials or the exposures, with NaN in the rows where nothing was looked at."""
    if isinstance(given, Real):
        return np.full(len(values), positive_number(role, given))
    rows = row_labels(locations.frame)
    sizes = _numbers_per_row(locations, given, role, read_options).values
    sizes = np.where(np.isin(sizes, read_options.codes), np.nan, sizes)
    is_wrong = (sizes < 0) | (sizes > LARGEST_VALUE) | ((sizes == 0) & (values > 0))
    if is_wrong.any():
        raise KrigingError(
            f"{role} must be above 0, but is {sizes[is_wrong][0]:g} in rows "
            f"{listing(rows[is_wrong])}. Correct those rows, or leave them out."
        )
    return np.where(sizes == 0, np.nan, sizes)


def _name_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    name = getattr(value, "name", None)
    return str(name) if name else "value"


def _complete_rows(
    locations: Locations, name: str, values: Floats, columns: Mapping[Hashable, NDArray[Any]]
) -> tuple[Booleans, list[str]]:
    """The rows that have a place, a value and every covariate; and notes that count the others."""
    no_place = "no coordinates" if locations.layout.names_columns else "an empty geometry"
    gaps = {no_place: ~locations.present, f"no {name!r}": np.isnan(values)}
    for key, entries in columns.items():
        gaps[f"no {key!r}"] = pd.isna(entries)
    kept = np.ones(len(values), bool)
    notes = []
    for reason, gap in gaps.items():
        if count := int(np.count_nonzero(gap & kept)):
            noun = "row" if count == 1 else "rows"
            notes.append(f"Left out {count:,} {noun} with {reason}.")
            kept &= ~gap
    return kept, notes


def _require_variances(variances: Floats, rows: pd.Index) -> None:
    invalid = ~((variances >= 0) & (variances < np.inf))
    if invalid.any():
        raise KrigingError(
            f"noise is a variance, and must be finite and not negative, but is "
            f"{variances[invalid][0]:g} in rows {listing(rows[invalid])}."
        )


def _require_moderate_size(values: Floats, name: str) -> None:
    size = np.abs(values).max()
    if size > LARGEST_VALUE or 0 < size < 1 / LARGEST_VALUE:
        raise KrigingError(f"{name!r} has values of size {size:g}. Rescale them to another unit.")


def observe(
    locations: Locations,
    value: Any,
    noise: Any,
    covariates: Sequence[Hashable],
    sampled: Mapping[Hashable, NDArray[Any]],
    read_options: ReadOptions,
    takes_limits: bool = False,
    sizes: tuple[str, Any] | None = None,
) -> Observations:
    """Reads and checks the values at some locations.

    Parameters
    ----------
    value
        A column's name, or a number for each row.
    noise
        The variance of the errors: a number, a column's name, or a number for each row.
    covariates
        The names of all the covariates.
    sampled
        The entries of those covariates that are no columns of the table.
    takes_limits
        Whether an entry such as <0.05 may stay a limit.
    sizes
        For counts: "trials" or "exposure", and that argument of `fit`.
    """
    frame = locations.frame
    if len(frame) == 0:
        raise KrigingError("The data is empty: there are no samples to interpolate.")
    name = _name_of(value)
    rows = row_labels(frame)
    numbers = _numbers_per_row(locations, value, "value", read_options, takes_limits)
    values, notes_on_codes = screen_codes(numbers.values, repr(name), rows, read_options)
    value_notes = (*numbers.notes, *notes_on_codes)
    notes = list(dict.fromkeys((*provenance_of(frame).notes, *locations.notes, *value_notes)))

    if isinstance(noise, Real):
        variances = np.full(len(frame), finite_number("noise", noise))
    else:
        variances = _numbers_per_row(locations, noise, "noise", read_options).values
    columns = {}
    for key in covariates:
        if key in sampled:
            columns[key] = sampled[key]
        else:
            columns[key], notes_on_covariate = covariate(frame, key, read_options)
            notes += notes_on_covariate

    needed = dict(columns)
    divisors = None
    if sizes is not None:
        divisors = _sizes_per_row(locations, *sizes, values, read_options)
        needed[sizes[0]] = divisors
    kept, notes_on_gaps = _complete_rows(locations, name, values, needed)
    notes += notes_on_gaps
    if not kept.any():
        raise KrigingError(f"No samples are left to interpolate. {' '.join(notes)}")
    if not kept.all():
        rows = rows[kept]
    values = values[kept]
    if divisors is not None:
        divisors = divisors[kept]
        values = values / divisors
    variances = variances[kept]
    coordinates = locations.coordinates.compress(kept, axis=1)

    require_one_unit(frame, kept)
    require_finite(coordinates, "The samples", rows)
    _require_variances(variances, rows)
    _require_moderate_size(values, name)
    notes += notes_on_pooling(locations, kept, coordinates, values, name)
    return Observations(
        name=name,
        coordinates=coordinates,
        values=values,
        noise=variances,
        columns={key: entries[kept] for key, entries in columns.items()},
        read_options=read_options,
        notes=tuple(notes),
        kept=kept,
        censoring=None if numbers.censoring is None else numbers.censoring[kept],
        value_notes=value_notes,
        sizes=divisors,
    )
