"""The array types, and the conversion of users' arrays to them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import KrigingError, finite_number, listing

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Booleans = NDArray[np.bool_]

# Far beyond any measurement, and small enough for the powers that fitting takes of them to stay
# finite. The numbers are judgements.
LARGEST_COORDINATE = 1e25
LARGEST_VALUE = 1e60


def as_floats(values: Any, name: str) -> Floats:
    """Real numbers as float64, with NaN where a masked array is masked.

    `name` is what an error message calls the values.
    """
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        if np.ma.isMaskedArray(values):
            return np.ma.filled(values.astype(float), np.nan)
        return np.asarray(values, dtype=float)
    except MemoryError:
        raise KrigingError(f"{name} is too large for the memory. Use less at a time.") from None
    except (TypeError, ValueError) as error:
        raise KrigingError(f"{name} must be an array of real numbers: {error}.") from None


def finite_numbers(name: str, given: Any) -> list[float]:
    """The list that an argument stands for: one finite number, several, or None for none."""
    if given is None:
        return []
    entries = np.atleast_1d(np.asarray(given, dtype=object))
    return [finite_number(f"Each of {name}", entry) for entry in entries]


def as_coordinates(values: Any, name: str) -> Floats:
    """An (n, d) array, or n numbers on a line, as one row for each axis."""
    array = as_floats(values, name)
    if array.ndim not in (1, 2) or (array.ndim == 2 and array.shape[1] == 0):
        raise KrigingError(f"{name} must have shape (n, d), not {array.shape}.")
    return np.atleast_2d(array.T)


def require_finite(coordinates: Floats, name: str, labels: Any = None) -> None:
    """Refuses bad coordinates, naming their rows by `labels` or by number."""
    if coordinates.size == 0 or max(-coordinates.min(), coordinates.max()) < LARGEST_COORDINATE:
        return
    bad = np.flatnonzero(~(np.abs(coordinates) < LARGEST_COORDINATE).all(axis=0))
    rows = bad if labels is None else labels[bad]
    raise KrigingError(
        f"{name} have NaN, infinite or impossibly large coordinates in rows "
        f"{listing(rows.tolist())}, such as {tuple(coordinates[:, bad[0]].tolist())}. "
        "Correct or drop those rows."
    )
