"""Numbers and angles, as people write them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Booleans, Floats

# These say that there is no value. "ND" and "trace" say that there is a small one.
BLANKS = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "<na>", "<null>"])
NO_NUMBER = BLANKS | {
    *("none", "miss", "missing", "nodata", "no data", "n.a.", "n.a", "#nv", "?", "."),
    *("-", "--", "---", "–", "—", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
}

_EXPONENT = r"(?:[eEdD][-+]?[0-9]{1,3})?"
_PLAIN = rf"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}"
_SPACE = "[ '’\u00a0\u202f\u2009]"
_HEAD = "[-+]?[1-9][0-9]{0,2}"
_EITHER = rf"{_HEAD}[.,][0-9]{{3}}"  # 1.234 and 1,234 have two readings
_WITH = {
    mark: rf"[-+]?[0-9]*\{mark}[0-9]+{_EXPONENT}|{_HEAD}(?:\{other}[0-9]{{3}})+(?:\{mark}[0-9]*)?"
    for mark, other in (".,", ",.")
}
_PART = r"([0-9]+(?:[.,][0-9]+)?)"
_ANGLE = (
    rf"^([NSEW]?)\s*([-+]?)\s*{_PART}\s*(?:[°º˚d:]|DEG)?\s*"
    rf"(?:(?<![0-9]){_PART}\s*['′’´m:]?\s*(?:(?<![0-9]){_PART}\s*(?:[\"″”s]|['′’´]{{2}})?)?)?"
    r"\s*([NSEW]?)$"
)
LONGEST_ENTRY = 60


@dataclass(frozen=True)
class Notation:
    """The evidence on a table's decimal mark."""

    given: str | None = None
    separator: str = ""
    marks: frozenset[str] = frozenset()  # that are beyond doubt in some entry of the table

    def mark_for(self, own: frozenset[str], written: str) -> str | None:
        """The decimal mark of a column whose other entries show `own`, and whose doubtful ones
        are `written` with a point or a comma. None if there is no telling.
        """
        if len(own) == 1 or self.given or own:
            return next(iter(own)) if len(own) == 1 else self.given
        if self.marks == {written} or (self.marks == {"."} and self.separator == ","):
            return next(iter(self.marks))
        return "." if written == "." and not self.marks and self.separator != ";" else None


def tidied(cells: pd.Series) -> pd.Series:
    """As text without the outer spaces; empty where there is nothing."""
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype(object).map(str).where(cells.notna(), "")
    return cells.astype("string[pyarrow]").fillna("").str.strip()


def written_plainly(number: float) -> str:
    """With all its digits, and so that it has one reading: 1.234 becomes 1.2340."""
    text = repr(float(number)).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." else text


def _matching(text: pd.Series, pattern: str) -> Booleans:
    return text.str.fullmatch(f"(?:{pattern})").to_numpy(bool)


def _floats(text: pd.Series) -> Floats:
    return pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False).copy()


def _bare(text: pd.Series) -> pd.Series:
    """With a plain minus, and no spaces or apostrophes between the thousands."""
    text = text.str.replace("−", "-")
    spaced = _matching(text, rf"{_HEAD}(?:{_SPACE}[0-9]{{3}})+(?:[.,][0-9]*)?")
    return text.mask(spaced, text[spaced].str.replace(_SPACE, "", regex=True))


def marks_in(text: pd.Series) -> frozenset[str]:
    """The decimal marks that some entry shows beyond doubt."""
    text = _bare(text)
    sure = text[~_matching(text, _EITHER)]
    return frozenset(mark for mark, pattern in _WITH.items() if _matching(sure, pattern).any())


def read_numbers(text: pd.Series, notation: Notation) -> tuple[Floats, Booleans, Booleans]:
    """The numbers or NaN; the entries that are other text; and those that have two readings."""
    nothing = np.zeros(len(text), bool)
    if notation.given != "," and notation.mark_for(frozenset(), ".") == ".":
        try:
            return _floats(text.mask(text == "")), nothing, nothing
        except pa.ArrowInvalid:
            pass
    text = _bare(text)
    doubtful = _matching(text, _EITHER).copy()
    commas, points = (_matching(text, _WITH[mark]) & ~doubtful for mark in ",.")
    own = frozenset(mark for mark, seen in ((",", commas), (".", points)) if seen.any())
    for written in ".,":
        rows = doubtful & text.str.contains(written, regex=False).to_numpy(bool)
        if mark := notation.mark_for(own, written):
            (commas if mark == "," else points)[rows], doubtful[rows] = True, False
    written, unsure = text, _matching(text, _EITHER)
    text = text.mask(points, text[points].str.replace(",", ""))
    text = text.mask(commas, text[commas].str.replace(".", "", regex=False).str.replace(",", "."))
    numeric, values = _matching(text, _PLAIN) & ~doubtful, np.full(len(text), np.nan)
    values[numeric] = _floats(text[numeric].str.replace("[dD]", "e", regex=True))
    # One 1,234 among values of 5.5 to 95.5 is as likely a slip of the decimal mark.
    grouped = unsure & (np.abs(values) >= 1000)
    others = np.abs(values[numeric & ~grouped])
    if len(others) > 3 * grouped.sum() > 0 and np.abs(values[grouped]).min() > 10 * others.max():
        doubtful |= grouped & (notation.given is None)
        values[
            grouped & written.str.contains(notation.given or "?", regex=False).to_numpy(bool)
        ] /= 1000
    return (
        values,
        ~(numeric | doubtful | text.str.lower().isin(NO_NUMBER).to_numpy(bool)),
        doubtful,
    )


def read_angles(text: pd.Series) -> tuple[Floats, pd.Series]:
    """Degrees or NaN, from such as 7°44'30"E, N 47 04.5 or -7:44:30; and the hemispheres.

    >>> read_angles(pd.Series(["7°30'W", "-0 15 36", "7°61'"]))[0].tolist()
    [-7.5, -0.26, nan]
    """
    text = text.where(text.str.len() <= LONGEST_ENTRY, "").astype(object).str.replace("−", "-")
    # A last s is the seconds' only after a d or an m, and otherwise the south.
    lettered = text.str.contains(r"[0-9]\s*[dm]\s*[0-9]")
    text = (
        text.str.upper().str.replace(r"(?<=[0-9])\s*D(?!EG)", "d", regex=True).str.replace("M", "m")
    )
    text = text.mask(lettered, text.str.replace(r"(?<=[0-9])S", "s", regex=True))
    before, sign, *parts, after = (own for _, own in text.str.extract(_ANGLE).items())
    degrees, minutes, seconds = (
        own.astype(object).fillna("nan").str.replace(",", ".").to_numpy(float) for own in parts
    )
    side = before.fillna("") + after.fillna("")
    angles = degrees + np.nan_to_num(minutes) / 60 + np.nan_to_num(seconds) / 3600
    wrong = (minutes > 60) | (seconds > 60) | (degrees > 360) | (side.str.len() > 1)
    wrong |= ((degrees % 1 > 0) & (minutes >= 0)) | ((minutes % 1 > 0) & (seconds >= 0))
    wrong |= (sign == "-") & side.isin(["N", "E"])
    negative = (sign == "-") | side.isin(["S", "W"])
    return np.where(wrong, np.nan, np.where(negative, -angles, angles)), side
