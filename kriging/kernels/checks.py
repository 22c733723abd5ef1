"""Checks of the numbers that a kernel is given."""

from ..errors import KrigingError, finite_number

# Parameters are squared and inverted, and within these limits that cannot overflow.
SMALLEST_PARAMETER = 1e-150
LARGEST_PARAMETER = 1e150


def checked_parameter(
    term: object, name: str, value: object, *, zero: bool = False, most: float = LARGEST_PARAMETER
) -> float:
    """The value of a term's parameter as a float: above 0 (or 0 if `zero`), and at most `most`."""
    label = f"{type(term).__name__}'s {name}"
    number = finite_number(label, value)
    if not (SMALLEST_PARAMETER <= number <= most or (zero and number == 0)):
        rule = "zero or more" if zero else "greater than 0"
        raise KrigingError(
            f"{label} must be {rule} and at most {most:g}, not {value!r}. "
            "Leave it out to have it estimated."
        )
    return number


def check_parameter(
    term: object, name: str, *, zero: bool = False, most: float = LARGEST_PARAMETER
) -> None:
    """Checks a parameter of a frozen term, unless it was left out, and stores it as a float."""
    value = getattr(term, name)
    if value is not None:
        object.__setattr__(term, name, checked_parameter(term, name, value, zero=zero, most=most))
