"""The user's options on how to read a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import KrigingError, finite_number

# What becomes of an entry such as <0.05, as a share of that limit.
CENSORED = {"half": 0.5, "limit": 1.0, "zero": 0.0, "omit": np.nan}
OPTIONS = "missing", "censored", "decimal", "layer", "encoding"


@dataclass(frozen=True)
class ReadOptions:
    codes: tuple[float, ...] = ()
    words: tuple[str, ...] = ()  # that mean a missing value, in lower case
    trusting: bool = False  # every number is a measurement
    censored: str | None = None
    decimal: str | None = None
    layer: str | None = None
    encoding: str | None = None
    verbatim: bool = False  # a text file's numbers stay as they are written

    @classmethod
    def of(
        cls,
        missing: Any = None,
        censored: Any = None,
        decimal: Any = None,
        layer: Any = None,
        encoding: Any = None,
    ) -> "ReadOptions":
        entries = np.ravel(np.asarray([] if missing is None else missing, dtype=object)).tolist()
        words = tuple(own.strip().lower() for own in entries if isinstance(own, str))
        numbers = [own for own in entries if not isinstance(own, str) and own == own]
        codes = tuple(finite_number("Each code in missing", own) for own in numbers)
        if censored not in (None, *CENSORED):
            raise KrigingError(
                f"censored must be 'half', 'limit', 'zero' or 'omit', not {censored!r}."
            )
        if decimal not in (None, ".", ","):
            raise KrigingError(f"decimal must be '.' or ',', not {decimal!r}.")
        trusting = missing is not None and not entries
        return cls(codes, words, trusting, censored, decimal, layer, encoding)

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> "ReadOptions":
        return cls.of(*map(options.get, OPTIONS))
