"""Numbers and angles, as people write them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Booleans, Floats

# These say that there is no entry, in a column of any kind.
BLANKS = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "<na>", "<null>"])
# These say that there is no number. "ND" and "trace" are absent: they say that it is a small one.
NO_NUMBER = BLANKS | {
    *("none", "miss", "missing", "nodata", "no data", "n.a.", "n.a", "#nv", "?", "."),
    *("-", "--", "---", "–", "—", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
}

_EXPONENT = r"(?:[eEdD][-+]?[0-9]{1,3})?"
_PLAIN_NUMBER = rf"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}"
_THOUSANDS_SPACE = "[ '’\u00a0\u202f\u2009]"
_FIRST_GROUP = "[-+]?[1-9][0-9]{0,2}"
_TWO_READINGS = rf"{_FIRST_GROUP}[.,][0-9]{{3}}"  # such as 1.234 and 1,234
_NUMBER_WITH_MARK = {
    mark: (
        rf"[-+]?[0-9]*\{mark}[0-9]+{_EXPONENT}"
        rf"|{_FIRST_GROUP}(?:\{thousands}[0-9]{{3}})+(?:\{mark}[0-9]*)?"
    )
    for mark, thousands in (".,", ",.")
}
_ANGLE_PART = r"([0-9]+(?:[.,][0-9]+)?)"
_ANGLE = (
    rf"^([NSEW]?)\s*([-+]?)\s*{_ANGLE_PART}\s*(?:[°º˚d:]|DEG)?\s*"
    rf"(?:(?<![0-9]){_ANGLE_PART}\s*['′’´m:]?\s*"
    rf"(?:(?<![0-9]){_ANGLE_PART}\s*(?:[\"″”s]|['′’´]{{2}})?)?)?"
    r"\s*([NSEW]?)$"
)
_LONGEST_ANGLE = 60  # characters; the pattern is slow on long text, and no angle needs as many

# An entry such as 1,234 may be a slip of the decimal mark if the column's other numbers are this
# many times as numerous, and this many times as small. Both are judgements.
_SLIP_RARITY = 3
_SLIP_RATIO = 10


@dataclass(frozen=True)
class Notation:
    """The evidence on a table's decimal mark.

    Attributes
    ----------
    given
        The mark that the user gave, if any.
    separator
        What parts the fields, if the table is from a text file.
    marks
        The decimal marks that some entry of the table shows beyond doubt.
    """

    given: str | None = None
    separator: str = ""
    marks: frozenset[str] = frozenset()

    def mark_for(self, column_marks: frozenset[str], written: str) -> str | None:
        """The decimal mark of entries that have two readings, or None if there is no telling.

        Parameters
        ----------
        column_marks
            The decimal marks that the other entries of their column show.
        written
            The mark, a point or a comma, with which the entries are written.
        """
        if len(column_marks) == 1:
            return next(iter(column_marks))
        if self.given or column_marks:
            return self.given
        if self.marks == {written}:
            return written
        if self.marks == {"."} and self.separator == ",":
            return "."
        if written == "." and not self.marks and self.separator != ";":
            return "."
        return None


class ParsedNumbers(NamedTuple):
    """A column of text as numbers.

    Attributes
    ----------
    values
        The numbers, with NaN where there is none.
    unreadable
        The entries that are neither a number nor a mark for a missing one.
    ambiguous
        The entries, such as 1,234, that have two readings between which nothing decides.
    """

    values: Floats
    unreadable: Booleans
    ambiguous: Booleans


def stripped_text(cells: pd.Series) -> pd.Series:
    """The cells as text without outer spaces. A missing cell becomes the empty string."""
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype(object).map(str).where(cells.notna(), "")
    return cells.astype("string[pyarrow]").fillna("").str.strip()


def written_plainly(number: float) -> str:
    """A number with all its digits, written so that it has one reading.

    >>> written_plainly(1.234)
    '1.2340'
    """
    text = repr(float(number)).removesuffix(".0")
    if text[-4:-3] == ".":
        return f"{text}0"
    return text


def _matching(text: pd.Series, pattern: str) -> Booleans:
    return text.str.fullmatch(f"(?:{pattern})").to_numpy(bool)


def _containing(text: pd.Series, mark: str) -> Booleans:
    return text.str.contains(mark, regex=False).to_numpy(bool)


def _as_floats(text: pd.Series) -> Floats:
    return pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False).copy()


def _without_spacing(text: pd.Series) -> pd.Series:
    """The text with a plain minus, and no spaces or apostrophes between the thousands."""
    text = text.str.replace("−", "-")
    spaced = _matching(text, rf"{_FIRST_GROUP}(?:{_THOUSANDS_SPACE}[0-9]{{3}})+(?:[.,][0-9]*)?")
    return text.mask(spaced, text[spaced].str.replace(_THOUSANDS_SPACE, "", regex=True))


def have_two_readings(text: pd.Series) -> Booleans:
    """Which entries, such as 1,234, have a mark that could be for decimals or for thousands."""
    return _matching(text.str.replace("−", "-"), _TWO_READINGS)


def marks_in(text: pd.Series) -> frozenset[str]:
    """The decimal marks that some entry of a column shows beyond doubt."""
    text = _without_spacing(text)
    plain = text[~_matching(text, _TWO_READINGS)]
    return frozenset(
        mark for mark, pattern in _NUMBER_WITH_MARK.items() if _matching(plain, pattern).any()
    )


def _possible_slips(values: Floats, two_readings: Booleans) -> Booleans:
    """One 1,234 among values of 5.5 to 95.5 is as likely a slip of the decimal mark."""
    sizes = np.abs(values)
    as_thousands = two_readings & (sizes >= 1000)
    others = sizes[~(as_thousands | np.isnan(values))]
    are_rare = len(others) > _SLIP_RARITY * as_thousands.sum() > 0
    if are_rare and sizes[as_thousands].min() > _SLIP_RATIO * others.max():
        return as_thousands
    return np.zeros(len(values), bool)


def read_numbers(text: pd.Series, notation: Notation) -> ParsedNumbers:
    """Reads a column of stripped text as numbers, with either decimal mark."""
    if notation.given != "," and notation.mark_for(frozenset(), ".") == ".":
        try:
            values = _as_floats(text.mask(text == ""))
        except pa.ArrowInvalid:
            pass
        else:
            return ParsedNumbers(values, np.zeros(len(text), bool), np.zeros(len(text), bool))

    text = _without_spacing(text)
    two_readings = _matching(text, _TWO_READINGS)
    rows_by_mark = {
        mark: _matching(text, pattern) & ~two_readings
        for mark, pattern in _NUMBER_WITH_MARK.items()
    }
    column_marks = frozenset(mark for mark, rows in rows_by_mark.items() if rows.any())
    ambiguous = two_readings.copy()
    for written in ".,":
        if mark := notation.mark_for(column_marks, written):
            rows = two_readings & _containing(text, written)
            rows_by_mark[mark][rows] = True
            ambiguous[rows] = False

    points = rows_by_mark["."]
    commas = rows_by_mark[","]
    plain = text.mask(points, text[points].str.replace(",", ""))
    without_thousands = plain[commas].str.replace(".", "", regex=False)
    plain = plain.mask(commas, without_thousands.str.replace(",", "."))
    numeric = _matching(plain, _PLAIN_NUMBER) & ~ambiguous
    values = np.full(len(text), np.nan)
    values[numeric] = _as_floats(plain[numeric].str.replace("[dD]", "e", regex=True))

    slips = _possible_slips(values, two_readings)
    if notation.given is None:
        ambiguous |= slips
    elif slips.any():
        values[slips & _containing(text, notation.given)] /= 1000
    missing = plain.str.lower().isin(NO_NUMBER).to_numpy(bool)
    return ParsedNumbers(values, ~(numeric | ambiguous | missing), ambiguous)


def _angle_part(text: pd.Series) -> Floats:
    return text.astype(object).fillna("nan").str.replace(",", ".").to_numpy(float)


def read_angles(text: pd.Series) -> tuple[Floats, pd.Series]:
    """Reads angles such as 7°44'30"E, N 47 04.5 or -7:44:30.

    Returns
    -------
    degrees
        Signed, with NaN where the text is no angle.
    hemispheres
        The letter of each entry's hemisphere, or the empty string.

    Examples
    --------
    >>> read_angles(pd.Series(["7°30'W", "-0 15 36", "7°61'"]))[0].tolist()
    [-7.5, -0.26, nan]
    """
    text = text.where(text.str.len() <= _LONGEST_ANGLE, "").astype(object).str.replace("−", "-")
    # A last s is the seconds' only after a d or an m, and otherwise the south.
    lettered = text.str.contains(r"[0-9]\s*[dm]\s*[0-9]")
    text = text.str.upper().str.replace(r"(?<=[0-9])\s*D(?!EG)", "d", regex=True)
    text = text.str.replace("M", "m")
    text = text.mask(lettered, text.str.replace(r"(?<=[0-9])S", "s", regex=True))
    before, sign, *parts, after = (group for _, group in text.str.extract(_ANGLE).items())
    degrees, minutes, seconds = map(_angle_part, parts)
    hemispheres = before.fillna("") + after.fillna("")

    angles = degrees + np.nan_to_num(minutes) / 60 + np.nan_to_num(seconds) / 3600
    impossible = (minutes > 60) | (seconds > 60) | (degrees > 360) | (hemispheres.str.len() > 1)
    impossible |= ((degrees % 1 > 0) & (minutes >= 0)) | ((minutes % 1 > 0) & (seconds >= 0))
    impossible |= (sign == "-") & hemispheres.isin(["N", "E"])
    negative = (sign == "-") | hemispheres.isin(["S", "W"])
    return np.where(impossible, np.nan, np.where(negative, -angles, angles)), hemispheres
