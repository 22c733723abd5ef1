"""Finds a table's header among its first rows, and accounts for the rows above it."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Booleans, Integers
from ..errors import KrigingError, listing
from .coordinate_names import pairs_among
from .geometries import GEOMETRY_NAMES
from .non_data_rows import FEWEST_NUMBERS, is_number, is_word


@dataclass(frozen=True, eq=False)
class Head:
    """The first rows of a sheet that are not blank."""

    rows: list[list[str]]
    numbers: Booleans  # whether each cell is a number
    words: Booleans

    @classmethod
    def of(cls, rows: list[list[str]]) -> "Head":
        """With each cell classed as a number, a word, or neither."""
        numbers = np.array([[is_number(cell) for cell in row] for row in rows])
        words = np.array([[is_word(cell) for cell in row] for row in rows])
        return cls(rows, numbers, words)

    def numeric_below(self, row: int) -> Booleans:
        """The columns that hold mostly numbers below a row."""
        return self.numbers[row + 1 :].sum(axis=0) > self.words[row + 1 :].sum(axis=0)

    def _could_be_header(self, row: int) -> bool:
        """A header has names over the coordinates. A sample with a lettered id has numbers."""
        numeric = self.numeric_below(row)
        if not numeric.any():  # as for a closing remark
            return bool((self.numbers[: row + 1].sum(axis=1) < FEWEST_NUMBERS).all())
        if self.numbers[row].sum() < FEWEST_NUMBERS and not self.numbers[row, numeric].any():
            return True
        if any(cell.lower() in GEOMETRY_NAMES for cell in self.rows[row]):
            return True
        return bool(self.words[row, numeric].sum() >= FEWEST_NUMBERS)

    def header(self) -> int | None:
        """The first row with a pair of coordinates' names, or else the one with the most different
        words over the columns that are in use. None if no row stands out from the data.
        """
        for number, row in enumerate(self.rows):
            paired = sum(map(bool, row)) > 2 and pairs_among([cell.lstrip("# ") for cell in row])
            # The N and E of a sample's hemispheres are no names.
            if paired and (not self.numbers[number].any() or self._could_be_header(number)):
                return number
        cells = np.array(self.rows, dtype=object)
        filled = cells != ""
        used = filled[len(filled) // 2 :].any(axis=0)
        scores = [
            len(set(row[used & words])) - np.count_nonzero(row[~used] != "") / 2
            for row, words in zip(cells, self.words, strict=True)
        ]
        ranking = sorted(range(len(scores)), key=lambda number: -scores[number])
        best = next(filter(self._could_be_header, ranking), None)
        if best is None or 2 * filled[best].sum() <= used.sum():
            return None
        return best if scores[best] > min(scores[best + 1 :], default=0) else None

    def skipped_above(self, header: int, labels: Integers) -> list[int]:
        """The labels of the rows above the header that hold numbers.

        One row may number the columns, or describe the site. Several that are just like the data
        are refused.
        """
        numbers, numeric = self.numbers[:header], self.numeric_below(header)
        remarks = np.array([row[0].startswith("#") for row in self.rows[:header]], bool)
        like_data = (
            numbers[:, numeric].sum(axis=1) >= max(numeric.sum(), FEWEST_NUMBERS)
        ) & ~remarks
        if like_data.sum() > 1:
            raise KrigingError(
                f"rows {listing(labels[:header][like_data].tolist())} look like data, but are "
                f"above the header, in row {labels[header]}. Move the header to the top, or start "
                "those rows with # to skip them"
            )
        return labels[:header][numbers.sum(axis=1) >= FEWEST_NUMBERS].tolist()
