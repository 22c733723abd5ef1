"""The user's options on how to read a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import KrigingError, finite_number
from .censoring import SUBSTITUTIONS

_ARGUMENTS = "missing", "censored", "decimal", "layer", "encoding"


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table.

    Attributes
    ----------
    codes
        The numbers that mean a missing value.
    words
        The words, in lower case, that mean a missing value.
    keep_all_numbers
        Whether every number is taken as it stands, as `missing=[]` asks.
    censored
        What stands for an entry such as <0.05. With None, it stays a limit in the column of values,
        and is refused in any other.
    decimal
        The decimal mark of entries that have two readings, such as 1,234.
    layer
        The layer or sheet of a file that has several.
    encoding
        The encoding of a file's text.
    verbatim
        Whether a text file's numbers stay as they are written, to be copied to an output.
    """

    codes: tuple[float, ...] = ()
    words: tuple[str, ...] = ()
    keep_all_numbers: bool = False
    censored: str | None = None
    decimal: str | None = None
    layer: str | None = None
    encoding: str | None = None
    verbatim: bool = False

    @classmethod
    def of(
        cls,
        missing: Any = None,
        censored: Any = None,
        decimal: Any = None,
        layer: Any = None,
        encoding: Any = None,
    ) -> "ReadOptions":
        """Checks the arguments of `fit` that have these names."""
        entries = []
        if missing is not None:
            entries = np.ravel(np.asarray(missing, dtype=object)).tolist()
        words = []
        codes = []
        for entry in entries:
            if isinstance(entry, str):
                words.append(entry.strip().lower())
            elif entry == entry:  # NaN is missing anyway
                codes.append(finite_number("Each code in missing", entry))
        if censored not in (None, "model", *SUBSTITUTIONS):
            raise KrigingError(
                f"censored must be 'model', 'half', 'limit', 'zero' or 'omit', not {censored!r}."
            )
        if decimal not in (None, ".", ","):
            raise KrigingError(f"decimal must be '.' or ',', not {decimal!r}.")
        if censored == "model":
            censored = None
        keep_all_numbers = missing is not None and not entries
        return cls(tuple(codes), tuple(words), keep_all_numbers, censored, decimal, layer, encoding)

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> "ReadOptions":
        """Picks the options on reading from a mapping of any of `fit`'s arguments."""
        return cls.of(**{name: options.get(name) for name in _ARGUMENTS})
