"""Entries such as <0.05, which give a limit in place of a value."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Booleans, Floats

BELOW = -1
MEASURED = 0
ABOVE = 1

# For each choice of `censored`: the share of a lower limit that stands for the value, and its name.
SUBSTITUTIONS = {
    "half": (0.5, "half their limit"),
    "limit": (1.0, "their limit"),
    "zero": (0.0, "0"),
    "omit": (np.nan, "missing"),
}

NON_DETECTS = "nd", "n.d.", "n.d", "bdl", "lod", "loq", "tr", "trace"  # that give no limit

_LIMIT_SIGN = r"(?i)^(?:nd|bdl|lod|dl)?\s*([<≤>≥])=?\s*"


@dataclass(frozen=True, eq=False)
class Censoring:
    """What was observed in the rows of a column that give a limit.

    Attributes
    ----------
    limits
        Each row's limit, or NaN if it has none.
    sides
        The side of its limit on which each row's value lies: `BELOW`, `ABOVE`, or `MEASURED` in a
        row that has no limit.
    """

    limits: Floats
    sides: NDArray[np.int8]

    def __getitem__(self, rows: Booleans) -> "Censoring":
        return Censoring(self.limits[rows], self.sides[rows])


def split_limit_signs(text: pd.Series) -> tuple[pd.Series, NDArray[np.int8]]:
    """Parts entries such as ND<0.5 into the text of their number, and their side of the limit."""
    sides = np.full(len(text), MEASURED, np.int8)
    signed = text.str.contains("[<≤>≥]").to_numpy(bool)
    if not signed.any():
        return text, sides
    signs = text[signed].str.extract(_LIMIT_SIGN)[0]
    rows = np.flatnonzero(signed)
    sides[rows[signs.isin(["<", "≤"]).to_numpy(bool)]] = BELOW
    sides[rows[signs.isin([">", "≥"]).to_numpy(bool)]] = ABOVE
    return text.str.replace(_LIMIT_SIGN, "", regex=True), sides


def substitution_for(side: int, choice: str) -> tuple[float, str]:
    """The share of a limit that stands for the value under a choice of `censored`, and its name.

    An upper limit stands as it is, unless its row is omitted.
    """
    if side == ABOVE and choice != "omit":
        return SUBSTITUTIONS["limit"]
    return SUBSTITUTIONS[choice]


def substitute(values: Floats, censoring: Censoring, choice: str) -> Floats:
    """The values, with a share of its limit in each censored row."""
    values = values.copy()
    for side in BELOW, ABOVE:
        rows = censoring.sides == side
        share, _ = substitution_for(side, choice)
        values[rows] = share * censoring.limits[rows]
    return values
