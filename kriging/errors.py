"""What the package raises and warns with."""

import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from math import isfinite
from numbers import Integral, Real
from typing import Any

_WARNINGS_LOCK = threading.RLock()


class KrigingError(ValueError):
    """Bad input. The message names the cause and the remedy.

    It is a `ValueError`, and the only error that the package raises for unusable data or options.
    """


class ConstantValuesError(KrigingError):
    """The values are all the same, and say nothing of a kernel."""


class KrigingWarning(UserWarning):
    """A result that is right for the model given, but that its user should look at.

    Its text is among the notes too, so nothing is lost by silencing it.
    """


@contextmanager
def captured_warnings(category: type[Warning] = Warning) -> Iterator[list[str]]:
    """Collects the text of this thread's warnings of a category, in place of showing them.

    `warnings.catch_warnings` changes the whole process, and two threads that overlap in it leave
    the wrong state behind. So the package enters it only here, one thread at a time, and other
    threads' warnings are shown as usual meanwhile.
    """
    texts: list[str] = []
    thread = threading.get_ident()
    with _WARNINGS_LOCK, warnings.catch_warnings(action="always", category=category):
        show = warnings.showwarning

        def collect(message: Warning | str, category_shown: type[Warning], *place: Any) -> None:
            if threading.get_ident() == thread and issubclass(category_shown, category):
                texts.append(str(message))
            else:
                show(message, category_shown, *place)

        warnings.showwarning = collect  # type: ignore[assignment]
        yield texts


def finite_number(name: str, value: object) -> float:
    """The argument `name` as a float, unless it is no number or is infinite."""
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        raise KrigingError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def positive_number(name: str, value: object) -> float:
    """The argument `name` as a float, if it is finite and above 0."""
    number = finite_number(name, value)
    if number <= 0:
        raise KrigingError(f"{name} must be greater than 0, not {value!r}.")
    return number


def random_seed(value: object) -> int:
    """The argument `seed` as an int, if it is a whole number of at least 0."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise KrigingError(f"seed must be a whole number of at least 0, not {value!r}.")
    return int(value)


def positive_integer(name: str, value: object) -> int:
    """The argument `name` as an int, if it is a whole number of at least 1."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise KrigingError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)


def listing(items: Iterable[object], limit: int = 5) -> str:
    """The first `limit` items, quoted, and how many more there are."""
    items = list(items)
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(repr, items[:limit])) + more


def counted(number: int, noun: str) -> str:
    """A number of things, such as "1 row" or "2,000 rows"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def suggestion(name: object, choices: Iterable[object]) -> str:
    """' Did you mean ...?', if one of the choices is close."""
    spellings = {str(choice).lower(): choice for choice in choices}
    close = get_close_matches(str(name).lower(), spellings, n=1)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""
