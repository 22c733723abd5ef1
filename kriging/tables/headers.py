"""Finds a table's header among its first rows, and accounts for the rows above it."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Booleans, Integers
from ..errors import KrigingError, listing
from .coordinate_names import pairs_among
from .geometries import GEOMETRY_NAMES
from .non_data_rows import FEWEST_NUMBERS, is_number, is_word


@dataclass(frozen=True, eq=False)
class FirstRows:
    """The first rows of a sheet that are not blank.

    Attributes
    ----------
    rows
        The text of their cells.
    numbers, words
        Whether each cell is a number, and whether it is a word, of shape (rows, columns).
    """

    rows: list[list[str]]
    numbers: Booleans
    words: Booleans

    @classmethod
    def of(cls, rows: list[list[str]]) -> "FirstRows":
        """Classes each cell as a number, a word, or neither."""
        numbers = np.array([[is_number(cell) for cell in row] for row in rows])
        words = np.array([[is_word(cell) for cell in row] for row in rows])
        return cls(rows, numbers, words)

    def _numeric_below(self, row: int) -> Booleans:
        """The columns that hold mostly numbers below a row."""
        return self.numbers[row + 1 :].sum(axis=0) > self.words[row + 1 :].sum(axis=0)

    def _could_be_header(self, row: int) -> bool:
        """A header has names over the coordinates. A sample with a lettered id has numbers."""
        numeric = self._numeric_below(row)
        if not numeric.any():  # as for a closing remark
            return bool((self.numbers[: row + 1].sum(axis=1) < FEWEST_NUMBERS).all())
        if self.numbers[row].sum() < FEWEST_NUMBERS and not self.numbers[row, numeric].any():
            return True
        if any(cell.lower() in GEOMETRY_NAMES for cell in self.rows[row]):
            return True
        return bool(self.words[row, numeric].sum() >= FEWEST_NUMBERS)

    def _first_with_coordinate_names(self) -> int | None:
        for number, row in enumerate(self.rows):
            names = [cell.lstrip("# ") for cell in row if cell]
            if len(names) <= 2 or not pairs_among(names):
                continue
            # The N and E of a sample's hemispheres are no names.
            if not self.numbers[number].any() or self._could_be_header(number):
                return number
        return None

    def _wordiest(self) -> int | None:
        """The row with the most different words over the columns in use, if it stands out."""
        cells = np.array(self.rows, dtype=object)
        filled = cells != ""
        in_use = filled[len(filled) // 2 :].any(axis=0)
        scores = [
            len(set(row[in_use & words])) - np.count_nonzero(row[~in_use] != "") / 2
            for row, words in zip(cells, self.words, strict=True)
        ]
        ranking = sorted(range(len(scores)), key=lambda number: -scores[number])
        best = next(filter(self._could_be_header, ranking), None)
        if best is None or 2 * filled[best].sum() <= in_use.sum():
            return None
        if scores[best] <= min(scores[best + 1 :], default=0):
            return None
        return best

    def header(self) -> int | None:
        """The header's position among the rows, or None if no row stands out from the data."""
        position = self._first_with_coordinate_names()
        if position is None:
            return self._wordiest()
        return position

    def skipped_above(self, header: int, labels: Integers) -> list[int]:
        """Of the rows' `labels`, those of the rows above the header that hold numbers.

        One row may number the columns, or describe the site. Several that are just like the data
        are refused.
        """
        numbers = self.numbers[:header]
        numeric = self._numeric_below(header)
        is_remark = np.array([row[0].startswith("#") for row in self.rows[:header]], bool)
        like_data = numbers[:, numeric].sum(axis=1) >= max(numeric.sum(), FEWEST_NUMBERS)
        like_data &= ~is_remark
        if like_data.sum() > 1:
            raise KrigingError(
                f"rows {listing(labels[:header][like_data].tolist())} look like data, but are "
                f"above the header, in row {labels[header]}. Move the header to the top, or start "
                "those rows with # to skip them"
            )
        return labels[:header][numbers.sum(axis=1) >= FEWEST_NUMBERS].tolist()
